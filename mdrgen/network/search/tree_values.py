"""The value of the best tree below every partial assignment of readings, by dynamic programming.

A partial assignment has a digit per axis, and an unread axis takes the digit after its last
outcome, so one ascending sweep meets all children before their parent. Its value is the least
objective below it, less the cost of reading all that is left. That makes the value of a read the
plain sum of its children's, and probabilities are needed only where the tree may stop. A shared
cost is part of what is left exactly when all of its axes are unread.
"""

from collections.abc import Iterable, Sequence
from functools import cache
from math import prod
from typing import NamedTuple

import numpy as np

from mdrgen.common.arrays import Floats, Ints
from mdrgen.common.jit import helper, kernel
from mdrgen.network.search.accept import admits, assign, narrow

MOST_ASSIGNMENTS = 3**17
"""Each takes one float, so this many take 1 GB."""

_BLOCK = 100
"""The last axes form blocks of up to this many assignments, which other axes handle as vectors."""


class Stopping(NamedTuple):
    """Where a tree may stop, and at what price. Tables have a row per combination of readings."""

    joint: Floats
    """The probability of the readings together with each true state, or in one column alone."""

    low: Ints
    high: Ints
    sums: Ints
    """A leaf's answer must lie within all of its rows' intervals. With no columns, any will do."""

    error_prices: Floats
    """For each true state, the price of answering with another."""

    leaf_price: float
    silent: Ints
    """For each axis, the outcome that is a silence, or -1."""

    most_silent: int
    """After more silences than this a leaf has no answer, which is wrong in every state."""


def assignments(shape: Sequence[int]) -> int:
    return prod(radix + 1 for radix in shape)


def fill_values(
    values: Floats,
    shape: tuple[int, ...],
    charges: Sequence[tuple[float, Iterable[int]]],
    node_prices: Floats,
    stopping: Stopping,
    steps: float,
) -> None:
    """Write the value of each assignment. The last one has read nothing.

    A charge is a price that the first of some axes to be read pays. A node that reads an axis
    adds its `node_prices`, however rarely it is reached. `steps` is the size of the whole job.
    """
    inner = 1
    while inner < len(shape) and assignments(shape[-inner - 1 :]) <= _BLOCK:
        inner += 1
    spare = ((0, prod(shape) + assignments(shape[-inner:])), (0, 0))
    low, high = np.pad(stopping.low, spare), np.pad(stopping.high, spare)
    _sweep.sized(steps)(
        axis_table(shape),
        np.array([price for price, _ in charges], float),
        np.array([sum({1 << axis for axis in axes}) for _, axes in charges], np.int64),
        node_prices,
        inner,
        *_block(shape[-inner:]),
        stopping._replace(joint=np.pad(stopping.joint, spare), low=low, high=high),
        values,
    )


@cache
def axis_table(shape: tuple[int, ...]) -> Ints:
    """Return four rows, with a column for each axis and one more.

    They are the axis's outcomes, the cells and the assignments from that axis on, and the first
    scratch row for the sums over it.
    """
    rows = [prod(shape[axis:]) for axis in range(len(shape) + 1)]
    strides = [prod(radix + 1 for radix in shape[axis:]) for axis in range(len(shape) + 1)]
    return np.array([[*shape, 0], rows, strides, np.cumsum(rows)], np.int64)


@cache
def _block(shape: tuple[int, ...]) -> tuple[Ints, Ints]:
    """Return where a block's cells lie in it, and its reads in order: (assignment, axis, stride).

    Axes are counted from the end.
    """
    sizes = [radix + 1 for radix in shape]
    unread = np.equal(np.indices(sizes).reshape(len(shape), -1).T, shape)
    assignment, axis = np.nonzero(unread)
    strides = np.array([prod(sizes[i + 1 :]) for i in range(len(shape))])
    moves = np.column_stack([assignment, axis - len(shape), strides[axis]])
    return np.flatnonzero(~unread.any(1)), np.ascontiguousarray(moves, np.int64)


@helper
def _pool(rows: Stopping, row: int, first: int, step: int, count: int) -> None:
    """Make one row the union of `count` others."""
    for state in range(rows.joint.shape[1]):
        total = rows.joint[first, state]
        for i in range(1, count):
            total += rows.joint[first + i * step, state]
        rows.joint[row, state] = total
    assign(rows.low, rows.high, row, rows.low, rows.high, first)
    for i in range(1, count):
        narrow(rows.low, rows.high, row, rows.low, rows.high, first + i * step)


@helper
def _stop(rows: Stopping, row: int, saved: float, silences: int) -> float:
    """Return the value of a leaf that gives the best answer, and leaves `saved` unspent."""
    mass = errors = right = 0.0
    for state in range(rows.joint.shape[1]):
        mass += rows.joint[row, state]
        loss = rows.joint[row, state] * rows.error_prices[state]
        errors, right = errors + min(loss, right), max(loss, right)
    errors += right if silences > rows.most_silent else 0.0
    return (rows.leaf_price if mass > 0 else 0.0) - mass * saved + errors


@kernel
def _sweep(
    table: Ints,
    prices: Floats,
    payers: Ints,
    node_prices: Floats,
    inner: int,
    slots: Ints,
    moves: Ints,
    stopping: Stopping,
    value: Floats,
) -> None:
    """Fill `value`. Rows past the cells' own are scratch: a pool per outer axis, then a block.

    A price is paid by the first axis to be read of those whose bits are in its `payers`.
    """
    radix, rows, strides, pools = table[0, :-1], table[1], table[2], table[3]
    axes, size = len(radix), int(moves[-1, 0]) + 1
    outer = axes - inner
    joint, low, high, sums = stopping.joint, stopping.low, stopping.high, stopping.sums
    block = len(joint) - size
    unread, unread_price, outer_bits = np.zeros(size, np.int64), np.zeros(size), (1 << outer) - 1
    silences = np.zeros(size, np.int64)
    for move in range(len(moves)):
        at, axis, stride = moves[move, 0], axes + int(moves[move, 1]), moves[move, 2]
        unread[at] |= 1 << axis
        if stopping.silent[axis] >= 0:
            silences[at - (radix[axis] - stopping.silent[axis]) * stride] += 1
    for charge in range(len(prices)):
        for i in range(size):
            if payers[charge] & ~unread[i] == 0:
                unread_price[i] += prices[charge]
    digits, starts = np.zeros(axes + 1, np.int64), np.zeros(axes + 1, np.int64)
    best, total = np.empty(size), np.empty(size)
    changed = 0
    for base in range(0, len(value), size):
        for axis in range(changed, outer):
            count = rows[axis + 1]
            if digits[axis] < radix[axis]:
                starts[axis + 1] = starts[axis] + digits[axis] * count
            else:
                starts[axis + 1] = pools[axis]
                for i in range(count):
                    _pool(stopping, pools[axis] + i, starts[axis] + i, count, radix[axis])

        for i in range(size):
            best[i] = np.inf
        some_stop = False
        for i in range(len(slots)):
            some_stop = some_stop or admits(low, high, starts[outer] + i, sums)
        if some_stop:
            for i in range(len(slots)):
                _pool(stopping, block + slots[i], starts[outer] + i, 0, 1)
            for move in range(len(moves)):
                at, axis, stride = block + moves[move, 0], moves[move, 1], moves[move, 2]
                if move == 0 or moves[move - 1, 0] != moves[move, 0]:
                    _pool(stopping, at, at - stride, -stride, radix[axis])
            saved, outer_read, silent = 0.0, 0, 0
            for axis in range(outer):
                silent += digits[axis] == stopping.silent[axis]
                if digits[axis] < radix[axis]:
                    outer_read |= 1 << axis
            for i in range(size):
                total[i] = unread_price[i]
            for charge in range(len(prices)):
                if payers[charge] & outer_bits and not payers[charge] & outer_read:
                    inner_bits = payers[charge] & ~outer_bits
                    if not inner_bits:
                        saved += prices[charge]
                    for i in range(size if inner_bits else 0):
                        if inner_bits & ~unread[i] == 0:
                            total[i] += prices[charge]
            for i in range(size):
                if admits(low, high, block + i, sums):
                    best[i] = _stop(stopping, block + i, saved + total[i], silent + silences[i])

        # Where errors have no price, a stop that is allowed is always best.
        if best[size - 1] == np.inf or joint.shape[1] > 1:
            for axis in range(outer):
                if digits[axis] == radix[axis]:
                    child = value[base - strides[axis + 1] :]
                    for i in range(size):
                        total[i] = child[i] + node_prices[axis]
                    for outcome in range(2, radix[axis] + 1):
                        child = value[base - outcome * strides[axis + 1] :]
                        for i in range(size):
                            total[i] += child[i]
                    for i in range(size):
                        best[i] = total[i] if total[i] < best[i] else best[i]
            for move in range(len(moves)):
                at, axis, stride = moves[move, 0], axes + moves[move, 1], moves[move, 2]
                read = node_prices[axis] + best[at - stride] + best[at - 2 * stride]
                for outcome in range(3, radix[axis] + 1):
                    read += best[at - outcome * stride]
                best[at] = min(best[at], read)
        done = value[base:]
        for i in range(size):
            done[i] = best[i]

        changed = outer - 1
        while changed >= 0 and digits[changed] == radix[changed]:
            digits[changed] = 0
            changed -= 1
        digits[changed] += 1
