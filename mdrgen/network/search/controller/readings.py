"""The partial readings that one round's tree can pass through, and what each further read costs."""

import heapq
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from math import prod

import numpy as np

from mdrgen.common.arrays import Bools, Floats, Ints
from mdrgen.network.problem.problem import Problem
from mdrgen.network.search.controller.world import World
from mdrgen.program.sensors import SILENT, UNREAD

_MOST_ROWS, _MOST_ROWS_IN_A_SMALL_WORLD = 1500, 4500
"""Partial readings to consider. Each step of the search takes time in proportion."""

_SMALL_WORLD = 4
"""Hidden states."""

_RANK_WEIGHT = 0.25
"""How much deeper a tree may go with the best sensors than with the others, once rows run out."""


@dataclass(frozen=True, eq=False)
class Reads:
    """One sensor, read after each of some rows that have the same number of readings."""

    sensor: int
    rows: Ints
    children: Ints
    """(rows, outcomes) The row that follows each state, and then silence if it can be silent."""

    costs: Floats


@dataclass(frozen=True, eq=False)
class Readings:
    """Row 0 has no readings, and rows with more readings come later."""

    likelihoods: Floats
    """(rows, hidden) The probability of a row's readings and silences in each hidden state."""

    reads: list[Reads]
    """Those after the most readings come first."""

    possible: Bools
    """(rows,) Whether a row can occur."""

    complete: bool
    """Whether every combination of the sensors is among the rows."""


def readings_of(problem: Problem, world: World) -> Readings:
    """List all partial readings or, if they are too many, those of the most useful sensors."""
    outcomes = [count + problem.may_be_silent(s) for s, count in enumerate(problem.arities)]
    most = _MOST_ROWS_IN_A_SMALL_WORLD if len(world.shares) <= _SMALL_WORLD else _MOST_ROWS
    subsets = sorted(_subsets(_ranked(problem, world), outcomes, most), key=len)
    numbers, blocks, start = {}, [], 0
    for subset in subsets:
        shape = [outcomes[sensor] for sensor in subset]
        numbers[subset] = np.arange(start, start + prod(shape)).reshape(shape)
        blocks.append(np.full((prod(shape), len(outcomes)), UNREAD))
        blocks[-1][:, subset] = np.indices(shape).reshape(len(shape), prod(shape)).T
        start += prod(shape)
    rows = np.vstack(blocks)
    rows[rows == problem.arities] = SILENT
    likelihoods = likelihoods_of(problem, world, rows)

    most_silent = problem.most_silent
    found: dict[tuple[int, int], list[tuple[Ints, Ints, Floats]]] = defaultdict(list)
    for subset, block in numbers.items():
        for axis, sensor in enumerate(subset):
            before = subset[:axis] + subset[axis + 1 :]
            parents = numbers[before].ravel()
            children = np.moveaxis(block, axis, -1).reshape(len(parents), -1)
            if most_silent is not None and problem.may_be_silent(sensor):
                # The mote stops before a silence could leave it with no answer and no sleep.
                allowed = (rows[parents] == SILENT).sum(axis=1) < most_silent
                parents, children = parents[allowed], children[allowed]
            costs = np.full(len(parents), problem.costs.next_read(sensor, before))
            found[len(before), sensor].append((parents, children, costs))
    reads = [
        Reads(sensor, *map(np.concatenate, zip(*found[depth, sensor], strict=True)))
        for depth, sensor in sorted(found, key=lambda key: (-key[0], key[1]))
    ]
    return Readings(
        likelihoods, reads, likelihoods.sum(axis=1) > 0, len(subsets[-1]) == len(outcomes)
    )


def likelihoods_of(problem: Problem, world: World, rows: Ints) -> Floats:
    """Return (rows, hidden): the probability of each row's readings and silences."""
    chance = np.ones(len(rows))
    for together in problem.channels:
        part, loss = rows[:, together], problem.loss(together[0])
        failure = np.array([problem.sensors[sensor].failure for sensor in together])
        each = np.select([part == UNREAD, part == SILENT], [1.0, failure], 1 - failure)
        chance *= (1 - loss) * each.prod(axis=1) + loss * (part < 0).all(axis=1)
    used = np.flatnonzero((rows != UNREAD).any(axis=0)).tolist()
    return world.likelihoods(problem, used, rows[:, used].clip(SILENT)) * chance[:, None]


def _ranked(problem: Problem, world: World) -> list[int]:
    """Rank the sensors, alternately by information for their cost and by information alone."""
    weights = world.shares / world.prior[world.truth]
    telling = np.zeros(len(problem.sensors))
    for sensor, count in enumerate(problem.arities):
        chances = world.likelihoods(problem, [sensor], np.arange(count)[:, None])
        by_answer = (chances * weights) @ world.spent[0][:, world.prior > 0]
        # Hellinger distances: between the answers, and a little for the other hidden variables.
        telling[sensor] = np.sqrt(by_answer).var(axis=1).sum()
        telling[sensor] += 0.1 * np.sqrt(chances).var(axis=1).sum()
    costs = problem.costs.next_reads()
    thrifty = telling / (costs + problem.costs.fixed + 1e-300)
    orders = [np.argsort(-score, kind="stable").tolist() for score in (thrifty, telling)]
    return list(dict.fromkeys(sensor for pair in zip(*orders, strict=True) for sensor in pair))


def _subsets(ranked: list[int], outcomes: list[int], most: int) -> Iterator[tuple[int, ...]]:
    """Yield sets of sensors, each after all of its subsets, until they have enough rows."""
    waiting: list[tuple[float, tuple[int, ...]]] = [(0.0, ())]
    rows = 0
    while waiting:
        weight, ranks = heapq.heappop(waiting)
        rows += prod(outcomes[ranked[rank]] for rank in ranks)
        if rows > most and ranks != (0,):
            return
        yield tuple(sorted(ranked[rank] for rank in ranks))
        for rank in range(ranks[-1] + 1 if ranks else 0, min(len(ranked), most)):
            heapq.heappush(waiting, (weight + 1 + _RANK_WEIGHT * rank, (*ranks, rank)))
