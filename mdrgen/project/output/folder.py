"""Writing and checking an output folder, which may hold the user's own files as well."""

from collections.abc import Container
from pathlib import Path

from mdrgen.backend.codegen.files import render
from mdrgen.common.collector import uncollected
from mdrgen.common.errors import InputError, Place
from mdrgen.common.text import listing
from mdrgen.project.build import Build
from mdrgen.project.output.atomic import locked, refuse_inputs, replace_files
from mdrgen.project.output.numbering import check_node_ids
from mdrgen.project.output.older import upgraded
from mdrgen.project.output.ownership import (
    REPORT,
    contents,
    is_generated,
    is_report,
    is_untouched,
    refuse_a_users_file,
    refuse_another_deployment,
)
from mdrgen.project.output.record import RECORD, record_bytes, recorded_files
from mdrgen.project.output.reuse import SEALS, seals_bytes
from mdrgen.project.output.sources import SOURCES, changed_sources, sources_bytes


def write_output(build: Build, folder: Path | str, renumber: bool = False) -> list[str]:
    """Bring a folder up to date: all of it, or on any failure none of it.

    A file that would not change is not touched, so make rebuilds only what it has to. Return the
    notes for the user, such as which files were removed. A build that would move the node ids of
    the folder's earlier one is refused, unless `renumber` is set.
    """
    folder = Path(folder)
    wanted, notes = _files(build, folder), []
    with locked(folder):
        recorded = set(recorded_files(folder))
        changed = {name: data for name, data in wanted.items() if contents(folder / name) != data}
        for name in changed:
            refuse_a_users_file(folder / name, name in recorded)
        if removed := [name for name in _left_over(folder, wanted) if name in recorded]:
            refuse_another_deployment(build, folder, removed)
            notes.append(f"Removed, as no agent needs them now: {listing(removed, most=40)}")
        if not renumber and RECORD in changed:
            notes += check_node_ids(build.deployment, folder)
        report = contents(folder / REPORT) or b""
        if is_report(report) and _as_text(contents(folder / RECORD) or b"") != wanted[RECORD]:
            fate = "is out of date"
            if is_untouched(report) and not (folder / REPORT).is_symlink():
                removed.append(REPORT)
                fate = "was removed"
            notes.append(
                f"{REPORT} showed an earlier compile, so it {fate}: run `mdrgen report` again."
            )
        inputs = [source.path for source in build.deployment.sources]
        refuse_inputs((folder / name for name in [*changed, *removed]), inputs)
        if changed or removed:
            replace_files(folder, changed, removed)
    return notes


def check_output(build: Build, folder: Path | str) -> list[str]:
    """Return a line for each stale, missing or left-over file. Line ends do not count.

    Any edit of a source counts, as it does for `verify` and `simulate`.
    """
    folder = Path(folder)
    wanted = _files(build, folder)
    differences = [f"{path} has changed since the compile" for path in changed_sources(folder)]
    for name, data in wanted.items():
        if name in (SOURCES, SEALS):  # A moved folder or a newer mdrgen need not change the C.
            continue
        held = contents(folder / name)
        if held is None:
            differences.append(f"{name} is missing")
        elif _as_text(held) != data:
            differences.append(f"{name} is stale")
    recorded = set(recorded_files(folder))
    for name in _left_over(folder, wanted):
        advice = "" if name in recorded else " from another compile: delete it"
        differences.append(f"{name} is left over{advice}")
    return differences


@uncollected()
def _files(build: Build, folder: Path) -> dict[str, bytes]:
    build = upgraded(build)
    files = {name: text.encode() for name, text in render(build).items()}
    files[SOURCES] = sources_bytes(build.deployment.sources, folder)
    files[SEALS] = seals_bytes(build.seals)
    files[RECORD] = record_bytes(build, files)
    return files


def _left_over(folder: Path, wanted: Container[str]) -> list[str]:
    """Return the generated C files that the build lacks. Only the folder's listing is trusted."""
    try:
        present = sorted(folder.iterdir())
    except FileNotFoundError:
        return []
    except OSError as error:
        raise InputError(f"cannot be the output: {error.strerror}", Place(str(folder))) from None
    return [
        path.name
        for path in present
        if path.name not in wanted and path.suffix in (".c", ".h") and is_generated(path)
    ]


def _as_text(data: bytes) -> bytes:
    return data.replace(b"\r\n", b"\n")
