"""Records which files a folder was compiled from, so that later edits to them are noticed.

This is the only output that depends on where the folder is. It is a file of its own, so that the
others have the same bytes anywhere.
"""

import json
import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

import msgspec

from mdrgen.common.errors import CheckError, Place
from mdrgen.common.files import SourceFile, source_file

SOURCES = "mdrgen-sources.json"


class _SourceEntry(msgspec.Struct, frozen=True):
    path: list[str]
    """The steps from the output folder to the file. A list reads the same on every system."""

    sha256: str


class _SourceList(msgspec.Struct, frozen=True):
    generator: str
    sources: list[_SourceEntry]


def sources_bytes(sources: Iterable[SourceFile], folder: Path) -> bytes:
    entries = []
    for source in sources:
        with suppress(ValueError):  # On Windows, no relative path leads to another drive.
            steps = Path(os.path.relpath(source.path, os.path.realpath(folder))).parts
            entries.append(_SourceEntry(list(steps), source.digest))
    # Unlike msgspec's, the standard library's JSON can hold a file name that is not UTF-8.
    return json.dumps(msgspec.to_builtins(_SourceList("mdrgen", entries))).encode() + b"\n"


def recorded_sources(folder: Path) -> list[SourceFile]:
    """Return the sources as they were at the compile. A folder of release 0.1 records none."""
    try:
        entries = msgspec.convert(json.loads((folder / SOURCES).read_bytes()), _SourceList).sources
    except (OSError, ValueError, RecursionError):
        return []
    base = Path(os.path.realpath(folder))
    return [SourceFile(Path(os.path.normpath(base.joinpath(*e.path))), e.sha256) for e in entries]


def changed_sources(folder: Path) -> list[Path]:
    """Return the sources that are still where they were, and have changed since the compile."""
    return [
        recorded.path
        for recorded in recorded_sources(folder)
        if (now := source_file(recorded.path)) and now.digest != recorded.digest
    ]


def check_sources(folder: Path) -> None:
    for path in changed_sources(folder):
        raise CheckError(
            f"has changed since {folder} was compiled from it, so its C may be out of date; "
            "run `mdrgen compile` again",
            Place(str(path)),
        )
