"""Grows a tree over weighted rows, always at the leaf whose failures cost most."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from heapq import heappop, heappush

import numpy as np

from mdrgen.analysis.partial import posterior_given
from mdrgen.arrays import Bools, Floats, Ints
from mdrgen.problem.problem import SILENT, Problem
from mdrgen.search.accept import acceptable
from mdrgen.search.answers import columns_of, most_accepted, nearest, within
from mdrgen.search.risk.dataset import RiskDataset, WeightedRows
from mdrgen.table.diagram import IMPOSSIBLE, Diagram, Ref

_SPLIT_READINGS = 2**18
"""A split is chosen on a subsample of about this many readings."""

_HEADROOM = 3.0
"""Growth goes on as if failures cost this much more, since pruning may raise their prices."""

_BATCH_SHARE = 8
"""For calibrated leaves, one node in this many is split at once. Each batch needs an inference,
and a larger one splits more leaves out of their turn."""


@dataclass(eq=False)
class GrownNode:
    """A node of a growing tree. Pairs are for the rows to fit, and then the rows to check."""

    parent: int
    depth: int
    points: Ints
    """(options, columns) The answers that it could give."""

    low: Ints
    high: Ints
    """(options, columns) How far each could move, and still serve the same rows."""

    failures: Floats
    """(2, options, situations)"""

    mass: tuple[float, float]
    seen: bool
    """Whether any row came here, which shows that its readings are possible."""

    sensor: int = -1
    price: float = 0.0
    children: range = range(0)


@dataclass(frozen=True, eq=False)
class _Open:
    """What a leaf needs in order to be split."""

    parent: int
    rows: tuple[Ints, Ints]
    path: tuple[tuple[int, int], ...]
    guide: Ref


@dataclass(eq=False)
class _Grower:
    problem: Problem
    dataset: RiskDataset
    prices: Floats
    by_decision: bool
    nodes: list[GrownNode] = field(default_factory=list)

    def __post_init__(self) -> None:
        problem, fit = self.problem, self.dataset.fit
        self.penalty = np.einsum("rs,s->r", fit.weights, self.prices)
        self.labels = _labels(fit, self.by_decision)
        self.offsets = np.cumsum([0, *(arity + 1 for arity in problem.arities)])
        self.channel = np.zeros(len(problem.sensors), np.intp)
        for index, channel in enumerate(problem.channels):
            self.channel[list(channel)] = index
        self.firsts = [channel[0] for channel in problem.channels]
        self.price = self.prices_after(())

    def add_all(self, leaves: list[_Open]) -> list[GrownNode]:
        problem, coding = self.problem, self.dataset.fit.coding
        if not self.dataset.calibrated:
            return [self._add(leaf, *self._options(leaf)) for leaf in leaves]
        paths = [
            [(s, branch if branch < problem.arities[s] else SILENT) for s, branch in leaf.path]
            for leaf in leaves
        ]
        means = posterior_given(problem, paths)
        near = acceptable(problem, means, means)
        free = ~near.answerable()
        near.low[free], near.high[free] = 0, coding.total
        limits = zip(leaves, near.low, near.high, means[:, coding.outputs], strict=True)
        return [self._add(leaf, *self._near_mean(leaf, *rest)) for leaf, *rest in limits]

    def _add(self, leaf: _Open, points: Ints, low: Ints, high: Ints) -> GrownNode:
        fit, check, parent, rows = self.dataset.fit, self.dataset.check, leaf.parent, leaf.rows
        above = self.nodes[parent] if self.nodes else None
        failures = [_failures(fit, rows[0], points, low, high)]
        failures.append(
            failures[0] if check is fit else _failures(check, rows[1], points, low, high)
        )
        mass = float(fit.mass[rows[0]].sum()), float(check.mass[rows[1]].sum())
        depth, seen = above.depth + 1 if above else 0, bool(len(rows[0]) or len(rows[1]))
        self.nodes.append(
            GrownNode(parent, depth, points, low, high, np.array(failures), mass, seen)
        )
        return self.nodes[-1]

    def _options(self, leaf: _Open) -> tuple[Ints, Ints, Ints]:
        """Return the answer that serves the most rows; for a decision, the next best as well."""
        fit, rows = self.dataset.fit, leaf.rows[0]
        if self.nodes and not len(rows):
            above = self.nodes[leaf.parent].points
            return (above[[0] * len(above)],) * 3
        coding, low, high, penalty = fit.coding, fit.low[rows], fit.high[rows], self.penalty[rows]
        points = columns_of(coding, [most_accepted(coding, low, high, penalty)])
        if not self.problem.promise.decides:
            return self._with_room(points, 0, coding.total)
        others = penalty * ~within(points, low, high)[:, 0]
        second = (
            columns_of(coding, [most_accepted(coding, low, high, others)])
            if others.any()
            else points
        )
        points = np.concatenate([points, second])
        return points, points.copy(), points.copy()

    def _near_mean(
        self, leaf: _Open, least: Ints, most: Ints, mean: Floats
    ) -> tuple[Ints, Ints, Ints]:
        """Return the answer from `least` to `most` that serves the most rows."""
        fit, coding, rows = self.dataset.fit, self.dataset.fit.coding, leaf.rows[0]
        low, high = np.maximum(fit.low[rows], least), np.minimum(fit.high[rows], most)
        if (usable := coding.feasible(low, high)).any():
            answer = most_accepted(coding, low[usable], high[usable], self.penalty[rows[usable]])
        else:
            answer = nearest(coding, least, most, mean)
        return self._with_room(columns_of(coding, [answer]), least, most)

    def _with_room(
        self, points: Ints, least: Ints | int, most: Ints | int
    ) -> tuple[Ints, Ints, Ints]:
        """Rows that were not sampled are likelier to accept an answer near the chosen one."""
        promise, exact = self.problem.promise, self.dataset.check is self.dataset.fit
        room = int(promise.scale * (1 if exact else promise.tolerance / 4))
        return points, np.maximum(points - room, least), np.minimum(points + room, most)

    def prices_after(self, path: tuple[tuple[int, int], ...]) -> Floats:
        """Return each channel's price, now that some are paid for."""
        return self.problem.costs.next_reads(sensor for sensor, _ in path)[self.firsts]

    def best_sensor(self, leaf: _Open) -> int:
        """Return the sensor that says most about the reference for its price, or -1."""
        rows, sensors = leaf.rows[0], len(self.channel)
        weights = self.penalty[rows]
        if len(rows) > (most := max(_SPLIT_READINGS // sensors, 512)):
            running = weights.cumsum()
            picks = np.searchsorted(running, (np.arange(most) + 0.5) / most * running[-1])
            picks, times = np.unique(picks, return_counts=True)
            rows, weights = rows[picks], times.astype(float)
        weights = weights / weights.sum()
        cells = (self.dataset.fit.branches[rows] + self.offsets[:-1]).ravel()
        totals = np.bincount(cells, weights.repeat(sensors), self.offsets[-1])
        gains = np.zeros(sensors)
        for label in self.labels[rows].T:
            label = label * weights
            sums = np.bincount(cells, label.repeat(sensors), self.offsets[-1])
            left = np.add.reduceat(_entropy(sums, totals), self.offsets[:-1])
            gains += _entropy(label.sum(), 1.0) - left
        splits = np.add.reduceat(totals > 0, self.offsets[:-1], dtype=int) > 1
        gains = np.where(splits, np.maximum(gains, 0) + 1e-15, 0)
        prices = self.prices_after(leaf.path) + 1e-3 * (self.price.mean() or 1)
        channel = (np.bincount(self.channel, gains) / prices).argmax()
        return int((gains * (self.channel == channel)).argmax()) if splits.any() else -1

    def fan(self, sensor: int, path: tuple[tuple[int, int], ...]) -> int:
        """Return how many branches a sensor has here, that for silence included."""
        problem = self.problem
        replied = any(
            self.channel[other] == self.channel[sensor] and branch < problem.arities[other]
            for other, branch in path
        )
        silent = problem.sensors[sensor].failure > 0 or (problem.loss(sensor) > 0 and not replied)
        return problem.arities[sensor] + silent


def grown(
    problem: Problem,
    dataset: RiskDataset,
    prices: Floats,
    charge: float,
    most_nodes: int,
    by_decision: bool = False,
    guide: Diagram | None = None,
) -> list[GrownNode]:
    """Return a tree, parents first. With a `guide`, it is the part of that which is worth having.

    `prices` are of failure in each situation, and `charge` is what a node has to save.
    """
    grower = _Grower(problem, dataset, prices, by_decision)
    fit, check, nodes = dataset.fit, dataset.check, grower.nodes
    queue: list[tuple[float, int, _Open]] = []

    def split(index: int, leaf: _Open, worth: float, first_child: int) -> Iterator[_Open]:
        node, left = nodes[index], grower.prices_after(leaf.path)
        if worth < node.mass[0] * (0 if problem.peers else problem.costs.prices[: len(left)].min()):
            return
        sensor = guide.nodes[leaf.guide].sensor if guide else grower.best_sensor(leaf)
        if sensor < 0:
            return
        node.sensor, node.price = sensor, float(left[grower.channel[sensor]])
        node.children = range(first_child, first_child + grower.fan(sensor, leaf.path))
        fitted = fit.branches[leaf.rows[0], sensor]
        checked = fitted if check is fit else check.branches[leaf.rows[1], sensor]
        for branch in range(len(node.children)):
            rows = leaf.rows[0][fitted == branch], leaf.rows[1][checked == branch]
            # Past `most_silent`, a guide has no branch for silence.
            onward = (*guide.nodes[leaf.guide].children, IMPOSSIBLE)[branch] if guide else 0
            yield _Open(index, rows, (*leaf.path, (sensor, branch)), onward)

    everything = np.arange(len(fit.mass)), np.arange(len(check.mass))
    leaves = [_Open(-1, everything, (), guide.root if guide else 0)]
    while leaves:
        for index, (leaf, node) in enumerate(
            zip(leaves, grower.add_all(leaves), strict=True), len(nodes) - len(leaves)
        ):
            loss = float((node.failures[0] * prices).sum(axis=1).min())
            if loss > 0 and leaf.guide >= 0:
                heappush(queue, (-loss, index, leaf))
        wanted = 1 + len(nodes) // _BATCH_SHARE if dataset.calibrated else 1
        leaves, wanted = [], min(wanted, most_nodes - len(nodes))
        while queue and len(leaves) < wanted and problem.sensors:
            saving, index, leaf = heappop(queue)
            leaves += split(index, leaf, -saving * _HEADROOM - charge, len(nodes) + len(leaves))
    return nodes


def _failures(rows: WeightedRows, taken: Ints, points: Ints, least: Ints, most: Ints) -> Floats:
    """Return (options, situations), and narrow each option's room to the rows that it serves."""
    low, high = rows.low[taken], rows.high[taken]
    served: Bools = within(points, low, high).T
    if rows.coding.total > 1 and served[0].any():
        np.maximum(least, low[served[0]].max(axis=0), out=least)
        np.minimum(most, high[served[0]].min(axis=0), out=most)
    return np.array([rows.weights[taken[~kept]].sum(axis=0) for kept in served])


def _labels(rows: WeightedRows, by_decision: bool) -> Floats:
    """Return what splits should predict: the reference, or the decision that it leads to."""
    if not by_decision:
        return rows.posterior[:, rows.coding.outputs]
    if rows.coding.problem.promise.answer == "index":
        return rows.high.astype(float)
    return (rows.low + rows.high) / (2 * rows.coding.total)


def _entropy(ones: np.ndarray, totals: np.ndarray | float) -> Floats:
    zeros = totals - ones
    terms = np.maximum(np.array([totals, ones, zeros]), 1e-300)
    terms *= np.log(terms)
    return terms[0] - terms[1] - terms[2]
