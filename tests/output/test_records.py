"""The format of mdrgen-build.json changes only on purpose, and leaves out no field of a build."""

import dataclasses
import re
from pathlib import Path

import msgspec
import pytest

import mdrgen
from mdrgen.backend.table.compiled import FORMAT
from mdrgen.project.output import records
from mdrgen.project.output.stored import stored

HERE = Path(__file__).parent
PINNED = HERE / f"format_{FORMAT}.txt"

NOT_STORED = {"sources"}
"""Their paths are absolute."""


def described():
    """Return a line for each key that a record has, with its type and any default."""
    lines = []
    for name, record in sorted(vars(records).items()):
        if isinstance(record, type) and record.__module__ == records.__name__:
            for field in msgspec.structs.fields(record):
                kind = re.sub(r"<class '|'>|(\w+\.)+", "", repr(field.type))
                default = (
                    field.default_factory() if field.default_factory is dict else field.default
                )
                shown = "" if field.required else f" = {msgspec.json.encode(default).decode()}"
                lines.append(f"{name}.{field.encode_name}: {kind}{shown}\n")
    return "".join(lines)


def test_the_written_format_is_the_pinned_one():
    assert described() == PINNED.read_text(), (
        "If this format is not yet released, run `python -m tests.output.test_records`. "
        "If it is, raise build.FORMAT first, and see that output.older still opens the old one."
    )


@pytest.mark.parametrize("kind", records.RECORDS, ids=lambda kind: kind.__name__)
def test_a_record_has_all_of_its_classs_fields(kind):
    fields = {field.name for field in dataclasses.fields(kind)} - NOT_STORED
    assert fields == set(records.RECORDS[kind].__struct_fields__)


@pytest.mark.parametrize("name", ["fleet", "controller", "signals", "fitted_time", "scored"])
def test_a_build_comes_back_as_it_was_written(name, tmp_path):
    mdrgen.write_output(mdrgen.read_output(HERE / "release_0.2" / name), tmp_path)
    written = msgspec.json.decode((tmp_path / "mdrgen-build.json").read_bytes())["build"]
    again = msgspec.json.encode(stored(mdrgen.read_output(tmp_path)))
    assert msgspec.json.decode(again) == written


if __name__ == "__main__":
    PINNED.write_text(described())
