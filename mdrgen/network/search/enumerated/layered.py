"""Builds an ordered decision diagram, by merging similar cases one layer at a time.

A case is the run of cells that the readings so far leave open. Merging two cases intersects their
intervals, which uses up some of the bound, so each layer keeps a reserve for the later ones.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from math import prod
from random import Random
from typing import NamedTuple

import numpy as np

from mdrgen.common.arrays import Bools, Floats, Ints
from mdrgen.common.jit import helper, kernel
from mdrgen.network.search.enumerated.cells import Cells
from mdrgen.network.search.enumerated.plan import NO_BRANCH, STOP, Plan

_MOST_COMPARED = 400
"""Each new case is compared with this many of the latest. More find more merges, but slowly."""

_MOST_COLUMNS_COMPARED = 256 * _MOST_COMPARED
"""The same limit in columns, since an answer with thousands of states is slow to compare."""

_CHUNK = 64
"""Cells that are compared as one vector, between chances to give up."""

_MOST_TRIES = 600
"""The most steps of hill climbing. A small problem could afford thousands, but to no gain."""

_SCHEDULES = ((0.9, 0.5), (0.4, 1.0), (0.0, 1.0))
"""First guesses: the share of an interval that is kept at first, and how late it is spent."""

_OVERHEAD = 300
"""The work of a layer that does not depend on its cells."""


class _Runs(NamedTuple):
    """Cases end to end. Intervals are (columns, cells), so that loops run over vectors."""

    mass: Floats
    low: Ints
    high: Ints
    sums: Ints
    total: int


@dataclass(frozen=True, eq=False)
class Layered:
    plan: Plan
    cost: float
    work: int
    """What it took to build, in cells handled."""


class LayeredBuilder:
    """Builds layered diagrams of one grid, reusing its buffers."""

    def __init__(self, cells: Cells, steps: float) -> None:
        self._cells = cells
        self._split, self._merge = split_layer.sized(steps), _merge_layer.sized(steps)
        sums, total = cells.coding.sums, cells.coding.total
        mass = np.where(cells.mass > 0, np.maximum(cells.mass, 1e-30), 0).astype(np.float32)
        self._grid = _Runs(mass, cells.low.T.copy(), cells.high.T.copy(), sums, total)
        room = len(mass) * 3 // 2
        low, high = np.empty((2, 2, cells.low.shape[1], room), np.int32)
        self._buffers = [
            _Runs(np.empty(room, np.float32), low[i], high[i], sums, total) for i in range(2)
        ]

    def build(self, order: Sequence[int], reserves: Sequence[int]) -> Layered:
        """Read the axes in this order, keeping `reserves[i]` codes of each interval in layer i."""
        shape, widest = list(self._cells.shape), max(self._cells.shape)
        reads, layers = [np.zeros(1, np.int32)], [np.full((1, widest), NO_BRANCH, np.int32)]
        layers[0][0, 0] = 1
        starts: Ints = np.zeros(1, np.int64)
        prices = self._cells.prices(order).tolist()
        source, nodes, cost, work = self._grid, 1, 0.0, 0
        for depth, (axis, reserve) in enumerate(zip(order, reserves, strict=True)):
            radix, shape[axis], into = shape[axis], 1, self._buffers[depth % 2]
            targets = np.full((len(starts), widest), NO_BRANCH, np.int32)
            reads.append(np.full(len(starts), axis, np.int32))
            layers.append(targets)
            nodes += len(starts)
            size, keys = prod(shape), np.full((len(starts), radix), np.inf)
            idle, common = np.ones(len(starts), bool), np.empty((2, len(into.low)), np.int64)
            stride = prod(shape[axis:])
            mass = self._split(source, into, starts, size, stride, reserve, keys, idle, common)
            targets[:, :radix] = STOP
            edges = np.argsort(keys, axis=None, kind="stable")[: np.count_nonzero(keys < np.inf)]
            starts = np.empty(len(edges), np.int64)
            count, compared = self._merge(into, edges, radix, size, reserve, nodes, starts, targets)
            targets[idle, :radix] = targets[idle, :1]
            source, starts, cost = into, starts[:count], cost + mass * prices[axis]
            work += keys.size * size + compared
        plan = _without_idle_reads(Plan(np.concatenate(reads), np.concatenate(layers)))
        return Layered(plan, cost, work)


def _without_idle_reads(plan: Plan) -> Plan:
    """Bypass and blank the nodes whose branches all lead to one node."""
    branches = plan.branches
    idle = ((branches == branches[:, :1]) | (branches == NO_BRANCH)).all(1) & (branches[:, 0] >= 0)
    idle[0] = False
    onward = np.where(idle, branches[:, 0], np.arange(len(branches), dtype=np.int32))
    while idle[onward].any():
        onward = onward[onward]
    branches = np.where(branches >= 0, onward[np.maximum(branches, 0)], branches)
    branches[idle] = NO_BRANCH
    return Plan(plan.reads, branches)


@helper
def _copy(source: _Runs, start: int, into: _Runs, to: int, size: int) -> None:
    masses, copies = source.mass[start:], into.mass[to:]
    for i in range(size):
        copies[i] = masses[i]
    for column in range(len(source.low)):
        low, high = source.low[column, start:], source.high[column, start:]
        to_low, to_high = into.low[column, to:], into.high[column, to:]
        for i in range(size):
            to_low[i], to_high[i] = low[i], high[i]


@helper
def _absorb(runs: _Runs, to: int, start: int, size: int) -> None:
    masses, merged = runs.mass[start:], runs.mass[to:]
    for i in range(size):
        merged[i] += masses[i]
    for column in range(len(runs.low)):
        low, high = runs.low[column, start:], runs.high[column, start:]
        to_low, to_high = runs.low[column, to:], runs.high[column, to:]
        for i in range(size):
            to_low[i], to_high[i] = max(to_low[i], low[i]), min(to_high[i], high[i])


@helper
def _clash(runs: _Runs, one: int, other: int, size: int, reserve: int, alike: bool) -> bool:
    """Say whether two runs cannot merge. `alike` asks that the same cells be impossible in both."""
    clash = False
    for column in range(len(runs.low)):
        low, high = runs.low[column, one:], runs.high[column, one:]
        other_low, other_high = runs.low[column, other:], runs.high[column, other:]
        for i in range(size):
            least, most = max(low[i], other_low[i]), min(high[i], other_high[i])
            # An interval that is cut off at an end of the scale is roomier than it looks.
            clash |= (most - least < reserve) & (least > 0) & (most < runs.total) | (most < least)
        if clash:
            return True
    for i in range(size if alike else 0):
        clash |= (runs.mass[one + i] > 0) != (runs.mass[other + i] > 0)
    for run in range(0 if clash else len(runs.sums)):
        for i in range(size):
            least = most = 0
            for column in range(runs.sums[run, 0], runs.sums[run, 1]):
                least += max(runs.low[column, one + i], runs.low[column, other + i])
                most += min(runs.high[column, one + i], runs.high[column, other + i])
            clash |= least > runs.sums[run, 2] or most < runs.sums[run, 2]
    return clash


@helper
def _first_clash(
    runs: _Runs, one: int, other: int, size: int, reserve: int, alike: bool, hint: int
) -> int:
    """Return a chunk in which two cases clash, looking from `hint` on, or -1."""
    chunks = (size + _CHUNK - 1) // _CHUNK
    for step in range(chunks):
        chunk = hint + step if hint + step < chunks else hint + step - chunks
        at = chunk * _CHUNK
        if _clash(runs, one + at, other + at, min(_CHUNK, size - at), reserve, alike):
            return chunk
    return -1


@helper
def _rank(runs: _Runs, start: int, size: int, common: Ints) -> float:
    """Return a key that puts alike cases together, or infinity for one that may stop."""
    key, stops = 0, True
    for column in range(len(runs.low) - 1, -1, -1):
        low, high = runs.low[column, start:], runs.high[column, start:]
        least, most, key = low[0], high[0], 0
        for i in range(size):
            least, most, key = max(least, low[i]), min(most, high[i]), key + int(low[i] + high[i])
        common[0, column], common[1, column], stops = least, most, stops and least <= most
    for run in range(len(runs.sums)):
        least = most = 0
        for column in range(runs.sums[run, 0], runs.sums[run, 1]):
            least, most = least + common[0, column], most + common[1, column]
        stops = stops and least <= runs.sums[run, 2] <= most
    return np.inf if stops else float(key)


@kernel
def split_layer(
    source: _Runs,
    runs: _Runs,
    starts: Ints,
    size: int,
    stride: int,
    reserve: int,
    keys: Floats,
    skips: Bools,
    common: Ints,
) -> float:
    """Split the cases at `starts` into `runs`, as children of `size` cells; return the mass read.

    Fill `keys` for the children. A parent whose children all merge needs no read, and is left true
    in `skips`.
    """
    radix, spare, reading = keys.shape[1], len(runs.mass) - size, 0.0
    for parent in range(len(starts)):
        first = parent * radix * size
        for outcome in range(radix):
            for done in range(0, size, stride):
                start = starts[parent] + done * radix + outcome * stride
                _copy(source, start, runs, first + outcome * size + done, stride)
        for outcome in range(1, radix):
            child = first + outcome * size
            if (
                _first_clash(runs, spare if outcome > 1 else first, child, size, reserve, False, 0)
                >= 0
            ):
                skips[parent] = False
                break
            if outcome == 1:
                _copy(runs, first, runs, spare, size)
            _absorb(runs, spare, child, size)
        if skips[parent]:
            _copy(runs, spare, runs, first, size)
        else:
            for i in range(first, first + radix * size):
                reading += float(runs.mass[i])
        for outcome in range(1 if skips[parent] else radix):
            keys[parent, outcome] = _rank(runs, first + outcome * size, size, common)
    return reading


@kernel
def _merge_layer(
    runs: _Runs,
    edges: Ints,
    radix: int,
    size: int,
    reserve: int,
    first_node: int,
    merged: Ints,
    targets: Ints,
) -> tuple[int, int]:
    """Merge each child into a recent one that it fits, and fill `merged` and `targets`.

    Return how many cases are left, and the work.
    """
    count = hint = work = 0
    compared = min(_MOST_COMPARED, _MOST_COLUMNS_COMPARED // len(runs.low))
    for edge in edges:
        chosen = count
        for other in range(count - 1, max(count - compared, 0) - 1, -1):
            work += min(size, _CHUNK) // 4 + 2
            chunk = _first_clash(runs, edge * size, merged[other], size, reserve, True, hint)
            if chunk < 0:
                chosen = other
                break
            hint = chunk
        if chosen == count:
            merged[count], count = edge * size, count + 1
        else:
            _absorb(runs, merged[chosen], edge * size, size)
        targets[edge // radix, edge % radix] = first_node + chosen
    return count, work


def start_score(size: int, cost: float, limit: float) -> float:
    """Score a start for annealing, lower being better. Annealing can often mend too high a cost."""
    return size * (cost / limit) ** 2 if cost > limit > 0 else size


def best_layered(
    cells: Cells, limit: float, to_beat: float, work: float, steps: float
) -> list[Layered]:
    """Hill-climb from the grid's own order, and return three of the diagrams that were built.

    They are the cheapest, the smallest within the `limit` on cost, and the best start to anneal.
    Give up early if the scores stay above `to_beat`.
    """
    promise, count = cells.coding.problem.promise, len(cells.axes)
    width = 0 if promise.decides else int(2 * promise.tolerance * promise.scale)
    builder, random = LayeredBuilder(cells, steps), Random(0)
    order, reserves = list(range(count)), [0] * count
    best, cheapest, smallest, lowest, spent = None, None, None, float("inf"), 0
    for attempt in range(min(8 + 4 * count**2, _MOST_TRIES)):
        new_order, new_reserves, at = order.copy(), reserves.copy(), random.randrange(count)
        if attempt < len(_SCHEDULES):
            share, power = _SCHEDULES[attempt]
            new_reserves = [int(width * share * (1 - ((i + 1) / count) ** power)) for i in order]
        elif width and random.random() < 0.3:
            change = round(random.gauss(0, width / 8))
            for i in range(at, min(at + random.randint(1, 4), count)):
                new_reserves[i] = min(max(reserves[i] + change, 0), width)
        else:
            to = max(at + random.choice((-4, -3, -2, -1, -1, 1, 1, 2, 3, 4)), 0)
            new_order.insert(to, new_order.pop(at))
        if best and (new_order, new_reserves) == (order, reserves):
            continue
        built = builder.build(new_order, new_reserves)
        if (score := start_score(built.plan.size, built.cost, limit)) <= lowest:
            order, reserves, best, lowest = new_order, new_reserves, built, score
        if cheapest is None or built.cost < cheapest.cost:
            cheapest = built
        if built.cost <= limit and (smallest is None or built.plan.size < smallest.plan.size):
            smallest = built
        spent += built.work + _OVERHEAD * count
        if spent > (work if lowest < to_beat else work / 10):
            break
    return [one for one in dict.fromkeys((cheapest, best, smallest)) if one]
