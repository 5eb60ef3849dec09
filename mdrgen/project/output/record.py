"""The record in an output folder: the whole build, and the names of the files written with it."""

from collections.abc import Iterable
from dataclasses import replace
from hashlib import sha256
from pathlib import Path

import msgspec

from mdrgen.backend.table.compiled import FORMAT, Solution
from mdrgen.common.errors import InputError, Place
from mdrgen.project.build import Build
from mdrgen.project.output import older, records
from mdrgen.project.output.stored import from_record, restored, stored

RECORD = "mdrgen-build.json"

_AGAIN = "run `mdrgen compile` again"


class _Envelope(msgspec.Struct, frozen=True):
    """The part of a record that every format has."""

    generator: str
    format: int
    files: list[str] = msgspec.field(default_factory=list)
    checksum: str = ""
    build: msgspec.Raw = msgspec.field(default_factory=msgspec.Raw)


class _Solutions(msgspec.Struct, frozen=True):
    """The one part of a `records.Build` that a recompile needs."""

    solutions: list[records.Solution]


def record_bytes(build: Build, files: Iterable[str]) -> bytes:
    body = msgspec.json.encode(stored(build))
    envelope = _Envelope("mdrgen", FORMAT, list(files), _checksum(body), msgspec.Raw(body))
    return msgspec.json.encode(envelope) + b"\n"


def recorded_files(folder: Path) -> list[str]:
    """Return the names that a folder's record lists, which may be anything, or else none."""
    try:
        return _envelope(folder).files
    except InputError:
        return []


def recorded_solutions(folder: Path) -> list[Solution]:
    """Return a record's solutions, unchecked, or none if they cannot be read."""
    try:
        found = msgspec.json.decode(_envelope(folder).build, type=_Solutions).solutions
        return [from_record(solution) for solution in found]
    except (InputError, ValueError, RecursionError):
        return []


def read_output(folder: Path | str) -> Build:
    """Return the build that `write_output` put in a folder. It needs no other file."""
    envelope, place = _envelope(Path(folder)), Place(str(Path(folder, RECORD)))
    if not 1 <= envelope.format <= FORMAT:
        advice = f"upgrade mdrgen, or {_AGAIN}" if envelope.format > FORMAT else _AGAIN
        raise InputError(f"has format {envelope.format}, and this is {FORMAT}; {advice}", place)
    try:
        if _checksum(bytes(envelope.build)) != envelope.checksum:
            raise ValueError("its checksum is wrong")
        record = msgspec.json.decode(envelope.build, type=records.Build)
        build = restored(older.migrated(record) if envelope.format < FORMAT else record)
        return replace(build, format=envelope.format)
    except (msgspec.DecodeError, ValueError, IndexError) as error:
        raise InputError(f"is damaged ({error}); {_AGAIN}", place) from None


def _envelope(folder: Path) -> _Envelope:
    path = folder / RECORD
    try:
        return msgspec.json.decode(path.read_bytes(), type=_Envelope)
    except (FileNotFoundError, NotADirectoryError):
        cause = f"holds no {RECORD}" if folder.is_dir() else "is not a folder"
        advice = "name the folder that `mdrgen compile -o` wrote"
        raise InputError(f"{cause}; {advice}", Place(str(folder))) from None
    except OSError as error:
        raise InputError(f"cannot be read: {error.strerror}", Place(str(path))) from None
    except (msgspec.DecodeError, ValueError, RecursionError) as error:
        raise InputError(f"is damaged ({error}); {_AGAIN}", Place(str(path))) from None


def _checksum(body: bytes) -> str:
    """White space does not count, so a formatter or a change of line ends does no harm."""
    return sha256(msgspec.json.format(body, indent=-1)).hexdigest()
