"""Sound limits on the reference, over all readings and silences of the sensors that are not read.

The far sensors' likelihoods lie in a cone, and a posterior is a ratio of two linear functions of
them, so its extremes are on the cone's rays. Variables are summed out with a few rays standing for
each factor. Silence needs no ray of its own: its likelihood is the sum of the states'.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import product
from math import prod

import numpy as np

from mdrgen.common.arrays import Floats, Ints
from mdrgen.common.errors import TooLargeError
from mdrgen.network.analysis.situations import Situation, never_true, posterior_needed, row_work
from mdrgen.network.model.combinations import tabular
from mdrgen.network.model.factors import Scope, aligned
from mdrgen.network.model.inference import log_joint_rows
from mdrgen.network.model.network import Count
from mdrgen.network.model.ordering import elimination_order
from mdrgen.network.problem.problem import Problem
from mdrgen.network.problem.reference import grid_shape
from mdrgen.program.promise import TIE

_MOST_RAYS = 256
"""The most rays in one factor. More are replaced by a box, which is quicker but less tight."""

_MOST_ENTRIES = 2**22
"""The most entries in one product of factors: 32 MB."""

_MOST_WORK = 2**22
"""Entries of all the products together, beside an allowance for each variable."""

_ALLOWANCE = 2**10
"""Further work for each variable that is summed out, so that long, easy chains are not refused."""

_ENTANGLED = "the far sensors depend on each other in too many ways to bound their effect"
_ROUNDING = 1e-11
"""Added to each range, for the error of summing in another order."""


@dataclass(frozen=True, eq=False)
class _Cone:
    """A factor that depends on far readings. Arrays are logarithms, each up to a constant."""

    scope: Scope
    silent: Floats
    """The factor when no far sensor answers."""

    rays: Floats
    """(rays, *states) Whatever they read, the factor is a sum of multiples of these."""


@dataclass(frozen=True, eq=False)
class Ranges:
    near: Problem
    """The problem with only the near sensors."""

    sensors: tuple[int, ...]
    """Their indices in the whole problem."""

    separator: tuple[str, ...]
    likelihoods: Floats
    """(rays, states of the separator) Logarithms."""

    def work(self) -> int:
        """Estimate the entries of tables in taking the limits for all near readings."""
        each = self.likelihoods.size * len(self.near.outputs) + row_work(self.near) // 8
        return prod(grid_shape(self.near)) * each

    def limits(self, readings: Ints) -> tuple[Floats, Floats]:
        """Return the least and greatest reference, (rows, outputs), for possible near readings."""
        near = self.near
        names = [sensor.variable for sensor in near.sensors]
        low = np.empty((len(readings), len(near.outputs)))
        high = np.empty_like(low)
        asked = dict.fromkeys(tuple(dict(output)) for output in near.outputs)
        for targets in asked:
            states = prod(len(near.network[name].states) for name in targets)
            block = max(_MOST_ENTRIES // (states * self.likelihoods.size), 1)
            for start in range(0, len(readings), block):
                rows = slice(start, start + block)
                logs = log_joint_rows(
                    near.network, targets + self.separator, names, readings[rows], near.given
                )
                least, most = self._extremes(logs.reshape(len(logs), states, -1))
                for column, output in enumerate(near.outputs):
                    if tuple(event := dict(output)) == targets:
                        cell = np.ravel_multi_index(
                            (*event.values(),), logs.shape[1:][: len(event)]
                        )
                        whole = len(set(output)) == len(event)
                        low[rows, column], high[rows, column] = least[cell], most[cell]
                        low[rows, column] *= whole
        return np.maximum(low - _ROUNDING, 0), np.minimum(high + _ROUNDING, 1)

    def _extremes(self, logs: Floats) -> tuple[Floats, Floats]:
        """From (rows, states, separator), return two of (states, rows)."""
        terms = logs.T[:, :, None, :] + self.likelihoods.T[:, None, :, None]
        top = terms.max(axis=(0, 1))
        possible = top > -np.inf
        joint = np.exp(terms - np.where(possible, top, 0)).sum(axis=0)
        posterior = joint / np.where(possible, joint.sum(axis=0), 1)
        return posterior.min(1, where=possible, initial=1), posterior.max(1, initial=0)


def part_of(problem: Problem, sensors: Sequence[int]) -> Problem:
    """Return the problem with only these sensors, which are whole channels in ascending order."""
    kept = [problem.sensors[index] for index in sensors]
    peers = sorted({sensor.peer for sensor in kept if sensor.peer is not None})
    needed = [*(s.variable for s in kept), *(t.variable for t in problem.targets), *problem.given]
    return replace(
        problem,
        network=problem.network.part(needed),
        sensors=tuple(s if s.peer is None else replace(s, peer=peers.index(s.peer)) for s in kept),
        peers=tuple(problem.peers[peer] for peer in peers),
    )


def ranges_of(problem: Problem, sensors: Sequence[int]) -> Ranges:
    """Bound all sensors but these and their replies. `TooLargeError` if they are too entangled."""
    near = tuple(s for c in problem.channels if not set(c).isdisjoint(sensors) for s in c)
    network = tabular(problem.network)
    kept = set(problem.inferred)
    for index in near:
        variable = network[problem.sensors[index].variable]
        kept.update([variable.name, *variable.parents])
    cones, position = [], network.position
    with np.errstate(divide="ignore"):
        for variable in network:
            assert not isinstance(variable.table, Count)
            logs = np.log(variable.table)
            if variable.name in problem.given:
                logs = logs + np.log(np.eye(len(variable.states))[problem.given[variable.name]])
            scope = tuple(position[name] for name in (*variable.parents, variable.name))
            cones.append(_Cone(scope, logs, logs[None]))
        for index in sorted(set(range(len(problem.sensors))) - set(near)):
            name, states = problem.sensors[index].variable, problem.arities[index]
            cones.append(_Cone((position[name],), np.zeros(states), np.log(np.eye(states))))
    sizes, names = [len(variable.states) for variable in network], list(network.names())
    by_scope = defaultdict(list)
    for cone in _summed_out(cones, sizes, {position[name] for name in kept}):
        if cone.scope and not np.array_equal(cone.rays, cone.silent[None]):
            by_scope[frozenset(cone.scope)].append(cone)
    whole, _ = _product([_product(alike)[0] for alike in by_scope.values()], thin=False)
    possible = whole.silent > -np.inf
    likelihoods = np.where(possible, whole.rays - np.where(possible, whole.silent, 0), -np.inf)
    part = replace(part_of(problem, near), network=network)
    separator = tuple(names[axis] for axis in whole.scope)
    return Ranges(part, near, separator, likelihoods.reshape(len(likelihoods), -1))


def _summed_out(cones: list[_Cone], sizes: Sequence[int], kept: set[int]) -> list[_Cone]:
    """Sum out all variables but those kept, in an order that folds the far ends inward."""
    # The kept variables need not end in one table, so their sizes do not count.
    sizes = [1 if axis in kept else size for axis, size in enumerate(sizes)]
    steps = elimination_order([cone.scope for cone in cones], sizes, kept)
    turn, last = {step.variable: index for index, step in enumerate(steps)}, len(steps)
    buckets: list[list[_Cone]] = [[] for _ in range(last + 1)]

    def place(cone: _Cone) -> None:
        buckets[min((turn.get(axis, last) for axis in cone.scope), default=last)].append(cone)

    for cone in cones:
        place(cone)
    budget = _MOST_WORK + _ALLOWANCE * len(steps)
    for step, parts in zip(steps, buckets, strict=False):
        whole, work = _product(sorted(parts, key=lambda cone: len(cone.scope)))
        if (budget := budget - work) < 0:
            raise TooLargeError(_ENTANGLED)
        axis = whole.scope.index(step.variable)
        scope = whole.scope[:axis] + whole.scope[axis + 1 :]
        silent = np.logaddexp.reduce(whole.silent, axis)
        place(_thinned(_Cone(scope, silent, np.logaddexp.reduce(whole.rays, axis + 1))))
    return buckets[last]


def _product(cones: Sequence[_Cone], thin: bool = True) -> tuple[_Cone, int]:
    """Return the product, and how many entries were made on the way."""
    whole, work = _Cone((), np.zeros(()), np.zeros(1)), 0
    for cone in cones:
        sizes = dict(
            zip(whole.scope + cone.scope, whole.silent.shape + cone.silent.shape, strict=True)
        )
        if len(whole.rays) * len(cone.rays) * prod(sizes.values()) > _MOST_ENTRIES:
            raise TooLargeError(_ENTANGLED)
        scope, parts = (*sizes,), (whole, cone)
        one, other = (aligned(part.silent, part.scope, scope) for part in parts)
        ones, others = (aligned(part.rays, (-1, *part.scope), (-1, *scope)) for part in parts)
        rays = (ones[:, None] + others[None]).reshape(-1, *sizes.values())
        whole, work = _Cone(scope, one + other, rays), work + rays.size
        if thin:
            whole = _thinned(whole)
    return whole, work


def _thinned(cone: _Cone) -> _Cone:
    """Return a cone with few rays that holds this one. Over two states it is the same cone."""
    if len(cone.rays) == 1:
        return cone
    rays = cone.rays.reshape(len(cone.rays), -1)
    rays = rays[rays.max(axis=1) > -np.inf]
    rays = rays - rays.max(axis=1, keepdims=True)
    if rays.shape[1] <= 2:
        odds = rays[:, -1] - rays[:, 0]
        rays = rays[[odds.argmin(), odds.argmax()]]
    elif len(rays) > _MOST_RAYS:
        rays = np.unique(rays, axis=0)
        if len(rays) > _MOST_RAYS and 2 ** (rays.shape[1] - 1) < len(rays):
            rays = _box(rays)
    return replace(cone, rays=rays.reshape(-1, *cone.silent.shape))


def _box(rays: Floats) -> Floats:
    """Return the corners of the box of ratios to one state, or else to the greatest."""
    never_zero = np.flatnonzero(rays.min(axis=0) > -np.inf)
    boxes = [rays - rays[:, [state]] for state in never_zero]
    rays = min(boxes, key=lambda box: np.ptp(box.clip(-1e3), axis=0).sum(), default=rays)
    ends = zip(rays.min(axis=0).tolist(), rays.max(axis=0).tolist(), strict=True)
    return np.array(list(product(*(sorted(set(pair)) for pair in ends))))


def overall_limits(problem: Problem) -> tuple[Floats, Floats]:
    """Return limits on each output's reference, over all readings of all sensors."""
    try:
        low, high = ranges_of(problem, ()).limits(np.zeros((1, 0), np.int16))
    except TooLargeError:
        return np.zeros(len(problem.outputs)), np.ones(len(problem.outputs))
    return low[0], high[0]


def ruled_out(problem: Problem, situation: Situation) -> bool:
    """Say whether it can be proved that a situation never arises."""
    if situation.truth:
        return never_true(problem, situation)
    low, high = overall_limits(problem)
    rival = low.max() if problem.promise.answer == "index" else 0.0
    needed = max(rival, posterior_needed(problem)) - TIE
    return any(high[i] < needed if due else low[i] >= needed for i, due in situation.decided)
