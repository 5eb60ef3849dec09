"""Grows a tree over weighted rows, always at the leaf whose failures cost most."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from heapq import heappop, heappush

import numpy as np

from mdrgen.common.arrays import Floats, Ints
from mdrgen.network.analysis.partial import posterior_given
from mdrgen.network.problem.problem import Problem
from mdrgen.network.search.accept import acceptable
from mdrgen.network.search.answers import columns_of, most_accepted, nearest, within
from mdrgen.network.search.risk.dataset import RiskDataset, WeightedRows
from mdrgen.program.diagram import IMPOSSIBLE, Answer, Diagram, Ref
from mdrgen.program.sensors import SILENT

_SPLIT_READINGS = 2**18
"""A split is chosen on a subsample of about this many readings."""

_HEADROOM = 3.0
"""Growth goes on as if failures cost this much more, since pruning may raise their prices."""

_BATCH_SHARE = 8
"""For calibrated leaves, one node in this many is split at once. Each batch needs an inference,
and a larger one splits more leaves out of their turn."""

_Path = tuple[tuple[int, int], ...]
"""The readings on the way to a node, as (sensor, state or `SILENT`)."""


@dataclass(eq=False)
class GrownNode:
    """A node of a growing tree. Pairs are for the rows to fit, and then the rows to check."""

    parent: int
    path: _Path
    point: Ints
    """(columns,) The answer that it gives if the walk stops here."""

    low: Ints
    high: Ints
    """How far the answer could move, and still serve the same rows."""

    failures: Floats
    """(2, situations)"""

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
    path: _Path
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
        self.channel = np.array([charges[0] for charges in problem.costs.of_sensor], np.intp)
        self.firsts = [channel[0] for channel in problem.channels]
        self.price = self.prices_after(())

    def nodes_for(self, leaves: list[_Open]) -> list[GrownNode]:
        """Give each leaf the answer that serves the most rows."""
        problem, coding = self.problem, self.dataset.fit.coding
        if not self.dataset.calibrated:
            return [self._node(leaf, self._best_answer(leaf), 0, coding.total) for leaf in leaves]
        means = posterior_given(problem, [leaf.path for leaf in leaves])
        near = acceptable(problem, means, means)
        free = ~near.answerable()
        near.low[free], near.high[free] = 0, coding.total
        limits = zip(leaves, near.low, near.high, means[:, coding.outputs], strict=True)
        return [
            self._node(leaf, self._answer_within(leaf, least, most, mean), least, most)
            for leaf, least, most, mean in limits
        ]

    def _best_answer(self, leaf: _Open) -> Answer | None:
        fit, rows = self.dataset.fit, leaf.rows[0]
        if not len(rows):
            return None
        return most_accepted(fit.coding, fit.low[rows], fit.high[rows], self.penalty[rows])

    def _answer_within(self, leaf: _Open, least: Ints, most: Ints, mean: Floats) -> Answer:
        fit, coding, rows = self.dataset.fit, self.dataset.fit.coding, leaf.rows[0]
        low, high = np.maximum(fit.low[rows], least), np.minimum(fit.high[rows], most)
        if (usable := coding.feasible(low, high)).any():
            return most_accepted(coding, low[usable], high[usable], self.penalty[rows[usable]])
        return nearest(coding, least, most, mean)

    def _node(
        self, leaf: _Open, answer: Answer | None, least: Ints | int, most: Ints | int
    ) -> GrownNode:
        """A leaf with no answer of its own takes its parent's."""
        fit, check, promise = self.dataset.fit, self.dataset.check, self.problem.promise
        point = columns_of(fit.coding, [answer])[0] if answer else self.nodes[leaf.parent].point
        room = 0
        if answer and not promise.decides:
            # Rows that were not sampled are likelier to accept an answer near the chosen one.
            room = int(promise.scale * (1 if check is fit else promise.tolerance / 4))
        low, high = np.maximum(point - room, least), np.minimum(point + room, most)
        fitted = _failures(fit, leaf.rows[0], point, low, high)
        checked = fitted if check is fit else _failures(check, leaf.rows[1], point, low, high)
        mass = float(fit.mass[leaf.rows[0]].sum()), float(check.mass[leaf.rows[1]].sum())
        failures, seen = np.array([fitted, checked]), any(map(len, leaf.rows))
        return GrownNode(leaf.parent, leaf.path, point, low, high, failures, mass, seen)

    def prices_after(self, path: _Path) -> Floats:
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

    def fan(self, sensor: int, path: _Path) -> int:
        """Return how many branches a sensor has here, that for silence included."""
        problem = self.problem
        replied = self.channel[sensor] in [self.channel[s] for s, state in path if state != SILENT]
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
            state = branch if branch < problem.arities[sensor] else SILENT
            yield _Open(index, rows, (*leaf.path, (sensor, state)), onward)

    everything = np.arange(len(fit.mass)), np.arange(len(check.mass))
    leaves = [_Open(-1, everything, (), guide.root if guide else 0)]
    while leaves:
        for leaf, node in zip(leaves, grower.nodes_for(leaves), strict=True):
            loss = float((node.failures[0] * prices).sum())
            if loss > 0 and leaf.guide >= 0:
                heappush(queue, (-loss, len(nodes), leaf))
            nodes.append(node)
        wanted = 1 + len(nodes) // _BATCH_SHARE if dataset.calibrated else 1
        leaves, wanted = [], min(wanted, most_nodes - len(nodes))
        while queue and len(leaves) < wanted and problem.sensors:
            saving, index, leaf = heappop(queue)
            leaves += split(index, leaf, -saving * _HEADROOM - charge, len(nodes) + len(leaves))
    return nodes


def _failures(rows: WeightedRows, taken: Ints, point: Ints, least: Ints, most: Ints) -> Floats:
    """Return an answer's failures by situation, and narrow its room to the rows that it serves."""
    low, high = rows.low[taken], rows.high[taken]
    served = within(point[None], low, high)[:, 0]
    if rows.coding.total > 1 and served.any():
        np.maximum(least, low[served].max(axis=0), out=least)
        np.minimum(most, high[served].min(axis=0), out=most)
    return rows.weights[taken[~served]].sum(axis=0)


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
