"""What `NAME_intact` checks: every constant array in an agent's source."""

from dataclasses import dataclass
from zlib import crc32

from mdrgen.backend.codegen.step.converter import Converter
from mdrgen.backend.codegen.step.rows import StructArray
from mdrgen.backend.codegen.step.view import StepView


@dataclass(frozen=True)
class Checksum:
    arrays: list[StructArray]
    crc: int
    """The CRC-32 of these arrays and all that comes before them."""


@dataclass(frozen=True)
class Checksums:
    common: Checksum
    """The arrays that follow the table in every build."""

    forms: list[Checksum]
    """What follows those. There are two if `MDR_STEP_IN_CODE` chooses, and the first is for 1."""


def checksums(table: bytes, converter: Converter | None, step: StepView) -> Checksums:
    """`table` is empty if the source does not hold it."""
    logic, shared = step.logic, list[StructArray]()
    if converter:
        shared += [converter.checks.rows, converter.edges]
    if step.signals:
        shared += step.signals.arrays
    forms = [[logic.branches.answers.rows]] if logic.branches else []
    if logic.comparisons or logic.converter:
        forms.append(logic.comparisons.arrays if logic.comparisons else [])
    common = _after(crc32(table), shared)
    ends = [_after(common.crc, arrays) for arrays in forms]
    return Checksums(common, ends if any(end.arrays for end in ends) else ends[:1])


def _after(crc: int, arrays: list[StructArray]) -> Checksum:
    stored = [rows for rows in arrays if rows.members]
    return Checksum(stored, crc32(b"".join(rows.data for rows in stored), crc))
