"""The ways to store answers: in a pool of planes of bytes, or in the pointers themselves."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from mdrgen.backend.table.layout import Leaves, bytes_for
from mdrgen.common.arrays import Ints
from mdrgen.program.diagram import Answer
from mdrgen.program.signature import Signature

_DERIVING_BYTES = 6
"""The code that derives the last of three or more states. That of two needs none."""

_MOST_GAPS = 256
"""Pointers that may go unused between answers that are stored in them."""


@dataclass(frozen=True)
class Pool:
    leaves: Leaves
    data: bytes
    places: Ints
    """For each of the diagram's answers, its index among the table's."""


def planes(numbers: Sequence[int] | Ints, size: int) -> bytes:
    """Return the lowest byte of every number, then the next byte of every number, up to `size`."""
    octets = np.ascontiguousarray(numbers, "<u4").view(np.uint8).reshape(-1, 4)
    return octets[:, :size].T.tobytes()


def pools(answers: Sequence[Answer], impossible: bool, signature: Signature) -> list[Pool]:
    """Return the ways to store these answers. The best depends on how many pointers nodes need."""
    bound = not signature.promise.decides
    codes = np.array(answers, np.int64).reshape(len(answers), signature.answer_columns)
    size = signature.settings.bits // 8 if bound else bytes_for(int(codes.max(initial=0)))
    whole = _whole(codes, signature) if bound else 0
    kept = [column for i, column in enumerate(codes.T) if not whole or (i + 1) % whole]
    leaves = Leaves(len(codes), impossible, len(kept), size, whole)
    found = [Pool(leaves, b"".join(planes(column, size) for column in kept), np.arange(len(codes)))]
    if len(kept) == 1 and len(codes):
        bias = _after_widest_gap(kept[0], 256**size) if bound else int(codes.min())
        places = (kept[0] - bias) % 256**size
        if (span := int(places.max()) + 1) <= len(codes) + _MOST_GAPS:
            found.append(Pool(replace(leaves, answers=span, values=0, bias=bias), b"", places))
    return found


def _after_widest_gap(codes: Ints, modulus: int) -> int:
    """Return the code to count from, around a circle, so that nodes get the most pointers."""
    ordered = np.sort(codes)
    return int(ordered[np.diff(ordered, prepend=ordered[-1] - modulus).argmax()])


def _whole(codes: Ints, signature: Signature) -> int:
    """Return the length of the runs whose last code is worth deriving from the scale, or 0."""
    runs = signature.distributions
    length = len(runs[0]) if runs else 0
    if length < 2 or [len(run) for run in runs] != [length] * (codes.shape[1] // length):
        return 0
    if len(runs) * length != codes.shape[1]:
        return 0
    if length > 2 and len(codes) * len(runs) * signature.settings.bits // 8 <= _DERIVING_BYTES:
        return 0
    sums = codes.reshape(-1, length).sum(axis=1)
    return length if (sums == signature.settings.scale).all() else 0
