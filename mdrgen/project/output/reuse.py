"""Lets a compile take certified tables from an earlier output folder, in place of searching.

A table is reused only if its *seal* is right. That is a hash of the problem that it was made for,
the code that made it, and the table with its certificate. Only a compile makes seals, as each
table is certified. They are in a file of their own, so that the other files do not change with
mdrgen's code.
"""

from collections.abc import Mapping
from functools import cache
from hashlib import sha256
from pathlib import Path

import msgspec
import numpy as np

from mdrgen.backend.table.compiled import Solution
from mdrgen.project.output.record import recorded_solutions
from mdrgen.project.output.stored import to_record

SEALS = "mdrgen-seals.json"


class _Seals(msgspec.Struct, frozen=True):
    generator: str
    seals: dict[str, str]
    """By the problem's fingerprint, in the order of the record's solutions."""


def seal(fingerprint: str, solution: Solution) -> str:
    record = msgspec.json.encode(to_record(solution))
    return sha256(_code_hash() + fingerprint.encode() + record).hexdigest()


def seals_bytes(seals: Mapping[str, str]) -> bytes:
    return msgspec.json.encode(_Seals("mdrgen", dict(seals))) + b"\n"


def sealed_solutions(folder: Path) -> dict[str, Solution]:
    """Return a folder's solutions by their problems' fingerprints, less any whose seal is wrong."""
    try:
        seals = msgspec.json.decode((folder / SEALS).read_bytes(), type=_Seals).seals
    except (OSError, ValueError, RecursionError):
        return {}
    pairs = zip(seals, recorded_solutions(folder), strict=False)
    return {key: solution for key, solution in pairs if seal(key, solution) == seals[key]}


@cache
def _code_hash() -> bytes:
    """Cover all that a table depends on: mdrgen's source, and numpy for its random numbers."""
    package, digest = Path(__file__).parents[2], sha256(np.__version__.encode())
    sources = [*package.rglob("*.py")] or [*package.rglob("*.pyc")]
    for name in sorted(path.relative_to(package).as_posix() for path in sources):
        digest.update(name.encode() + (package / name).read_bytes().replace(b"\r\n", b"\n"))
    return digest.digest()
