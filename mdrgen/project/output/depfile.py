"""Writes a depfile, which lists for a build system the files behind an output folder."""

import re
from collections.abc import Sequence
from pathlib import Path

from mdrgen.backend.codegen.files import MANIFEST
from mdrgen.common.errors import InputError, Place
from mdrgen.project.output.atomic import refuse_inputs, replace_file
from mdrgen.project.output.ownership import is_generated

_UNSPELLABLE = re.compile(r"[;|\\\x00-\x1f]")
"""No escape for these works in both the target and the prerequisites of a rule."""


def write_depfile(path: Path, folder: Path, inputs: Sequence[Path], for_make: bool) -> None:
    """Write the rule that a folder's manifest depends on the input files."""
    refuse_inputs([path], inputs)
    if is_generated(path):
        raise InputError("is a generated file; give --depfile another name", Place(str(path)))
    replace_file(path, _rules(folder / MANIFEST, inputs, for_make))


def _rules(target: Path, inputs: Sequence[Path], for_make: bool) -> str:
    """Return one rule for Make, or else for Ninja and CMake, which know fewer escapes."""
    made, *read = (_escaped(path, for_make) for path in (target, *inputs))
    if not for_make:  # CMake before 3.23 ignores a depfile that has an empty rule.
        return f"{made}: {' '.join(read)}\n"
    # Each input also gets an empty rule, so that removing one does not stop Make.
    rules = [(made, "".join(f" {path}" for path in read)), *((path, "") for path in read)]
    return "\n".join(path.replace("%", r"\%") + f":{needs}\n" for path, needs in rules)


def _escaped(path: Path, for_make: bool) -> str:
    text = path.as_posix()
    if found := _UNSPELLABLE.search(text):
        raise InputError(
            f"a depfile cannot name a path that has {found[0]!r}; rename the file or its folder",
            Place(str(path)),
        )
    text = re.sub(r"[ #:*?[]" if for_make else "[ #]", r"\\\g<0>", text).replace("$", "$$")
    # Make takes a line with `=` for an assignment, unless a function gives that sign.
    return text.replace("=", "$(strip =)") if for_make else text
