"""The exactly best tree at some prices, where all partial readings can be enumerated.

Its value is a floor under every table's cost, and it shows where the graph should grow.
"""

import numpy as np

from mdrgen.common.arrays import Bools, Floats, Ints
from mdrgen.network.problem.problem import Problem
from mdrgen.network.problem.reference import channel_outcomes, enumerable, grid_shape, tabulate
from mdrgen.network.search.lagrangian.graph import NOWHERE, ReadingGraph
from mdrgen.network.search.lagrangian.policy import Prefix, stopping
from mdrgen.network.search.tree_values import MOST_ASSIGNMENTS, Stopping, assignments, fill_values
from mdrgen.program.sensors import SILENT, UNREAD

_MOST_STEPS = 3e9
"""The work of one sweep over all assignments: a few seconds. A search makes several."""

_WIDEST = 10_000
"""The most nodes of one depth that may read on. A wider tree would be too large for a mote."""


def can_sweep(problem: Problem) -> bool:
    size = assignments(grid_shape(problem))
    steps = size * (len(problem.channels) + len(problem.outputs))
    small = size <= MOST_ASSIGNMENTS and steps <= _MOST_STEPS
    return bool(problem.sensors) and small and enumerable(problem)


class AllTrees:
    """The value of every partial assignment at some prices: see search/tree_values.py."""

    def __init__(self, problem: Problem) -> None:
        self._problem, self._radix = problem, np.array(grid_shape(problem), np.int64)
        self._strides = np.append(np.cumprod(self._radix[:0:-1] + 1)[::-1], 1)
        reference = tabulate(problem)
        self._joint = np.ascontiguousarray(reference.posterior * reference.mass[:, None])
        self._outcomes = [channel_outcomes(problem, channel) for channel in problem.channels]
        self.values = np.empty(assignments(grid_shape(problem)))
        self._weights: Floats = np.zeros(0)
        self._leaf_price = 0.0

    def value(self, weights: Floats, leaf_price: float) -> float:
        """Return the least cost plus priced errors of any tree, with a price for each leaf."""
        problem, costs, axes = self._problem, self._problem.costs, len(self._radix)
        if leaf_price != self._leaf_price or not np.array_equal(weights, self._weights):
            self._weights, self._leaf_price = weights, leaf_price
            charges = [(c.price, [costs.of_sensor[s][0] for s in c.sensors]) for c in costs.charges]
            # A reply that is only partly silent counts as no silence, which keeps the floor valid.
            silent = [len(o) - 1 if (o[-1] == SILENT).all() else -1 for o in self._outcomes]
            most = axes if problem.most_silent is None else problem.most_silent
            free, sums = np.zeros((len(self._joint), 0), np.int32), np.zeros((0, 3), np.int64)
            stopping = Stopping(self._joint, free, free, sums, weights, 0.0, np.array(silent), most)
            leaves, steps = leaf_price * (self._radix - 1.0), 5 * axes * len(self.values)
            fill_values(self.values, grid_shape(problem), charges, leaves, stopping, steps)
        # The sum cancels, so a floor that rests on it keeps clear of the rounding.
        return float(self.values[-1] + costs.prices.sum() * (1 - 1e-14))

    def unspent(self, graph: ReadingGraph, nodes: Ints) -> Floats:
        """Return the expected cost of all that each node has not read, which `values` omit."""
        unread = graph.readings[nodes] == UNREAD
        left = sum(c.price * unread[:, c.sensors].all(axis=1) for c in self._problem.costs.charges)
        return left * graph.joint[nodes].sum(axis=1)

    def grow(self, graph: ReadingGraph, prefix: Prefix, allowance: float, rivals: int) -> None:
        """Add the best tree of the last sweep, and the options that would add under `allowance`.

        It grows below `prefix`, with at most `rivals` options at each depth beside the best.
        """
        scale = self.value(self._weights, self._leaf_price)
        regret = np.full(graph.nodes, np.inf)
        """By node: the least that the choices on a way there add to the best value."""

        regret[list(prefix.open)] = 0
        for depth in range(len(self._problem.sensors)):
            nodes = np.flatnonzero((regret < np.inf) & (graph.depth[: graph.nodes] == depth))
            stop = stopping(graph, nodes, self._weights)[1].sum(axis=1)
            value, extra = self._regrets(graph, nodes, stop)
            # Where reading on saves next to nothing, it is only a rival to stopping.
            reading = (stop - value > 1e-8 * scale) & (extra.min(axis=1) < np.inf)
            reading[np.argsort(value - stop, kind="stable")[_WIDEST:]] = False
            wanted = np.zeros(extra.shape, bool)
            wanted[reading, (extra[reading] <= 1e-11 * value[reading, None]).argmax(axis=1)] = True
            total = regret[nodes, None] + extra
            at, sensor = np.nonzero((total <= allowance) & ~wanted)
            priority = (total[at, sensor] + 1e-3 * scale) / np.maximum(value[at], 1e-200)
            first = np.argsort(priority, kind="stable")[:rivals]
            wanted[at[first], sensor[first]] = True
            lacking = np.flatnonzero((wanted & (graph.option_of[nodes] < 0)).any(axis=1))
            for rows in (lacking[block] for block in graph.blocks(lacking)):
                if not graph.full:
                    graph.add(nodes[rows], wanted[rows], graph.predict(nodes[rows]))
            at, sensor = np.nonzero(wanted & (graph.option_of[nodes] >= 0))
            regret = np.pad(regret, (0, graph.nodes - len(regret)), constant_values=np.inf)
            children = graph.children[graph.option_of[nodes[at], sensor]]
            np.minimum.at(regret, children, total[at, sensor, None])
            regret[NOWHERE] = np.inf

    def index(self, readings: Ints) -> tuple[Ints, Ints]:
        """Return where rows of readings stand in `values`, and how many channels each has read."""
        digits = np.array([self._digit(readings, axis) for axis in range(len(self._radix))]).T
        return (digits * self._strides).sum(axis=1), (digits < self._radix).sum(axis=1)

    def shallow(self, most: int) -> tuple[Ints, int]:
        """Return the assignments down to the greatest depth that has at most `most`, and that."""
        counts = np.ones(1)
        for radix in self._radix:
            counts = np.convolve(counts, [1, radix])
        deepest = max(int(np.count_nonzero(counts.cumsum() <= most)) - 1, 0)
        index, depth = np.zeros((2, 1), np.int64)
        for radix in self._radix:
            digits = np.arange(radix + 1)
            index = np.add.outer(index * (radix + 1), digits).ravel()
            depth = np.add.outer(depth, digits < radix).ravel()
            index, depth = index[depth <= deepest], depth[depth <= deepest]
        return index, deepest

    def _regrets(self, graph: ReadingGraph, nodes: Ints, stop: Floats) -> tuple[Floats, Floats]:
        """Return each node's value, and how much more each next read leads to.

        A reply is paid for as a whole, so once it is begun, its next sensor is the one choice.
        """
        readings, channels = graph.readings[nodes], self._problem.channels
        index, _ = self.index(readings)
        reads = np.full(readings.shape, np.inf)
        begun: Bools = np.zeros(readings.shape, bool)
        for axis, channel in enumerate(channels):
            unread, radix = readings[:, channel] == UNREAD, self._radix[axis]
            rows = np.flatnonzero(unread.all(axis=1))
            below = index[rows, None] - np.arange(1, radix + 1) * self._strides[axis]
            reads[rows, channel[0]] = self.values[below].sum(axis=1)
            reads[rows, channel[0]] += self._leaf_price * (radix - 1)
            rows = np.flatnonzero(unread.any(axis=1) & ~unread.all(axis=1))
            begun[rows, channel[0] + unread[rows].argmax(axis=1)] = True
        reads += self.unspent(graph, nodes)[:, None]
        # The graph gives a free sensor a tiny price, so that it is read only where it helps.
        free = graph.prices(nodes) == graph.least_price
        reads += graph.least_price * free * graph.joint[nodes].sum(axis=1, keepdims=True)
        reads[~graph.may_read(nodes)] = np.inf
        value = np.minimum(stop, reads.min(axis=1))
        inside = begun.any(axis=1)
        extra = reads - value[:, None]
        extra[inside] = np.where(begun[inside] & graph.may_read(nodes[inside]), 0, np.inf)
        return np.where(inside, stop / 2, value), extra  # That value only ranks the node.

    def _digit(self, readings: Ints, axis: int) -> Ints:
        channel, outcomes = self._problem.channels[axis], self._outcomes[axis]
        sizes = [self._problem.arities[sensor] + 1 for sensor in channel]
        codes = np.ravel_multi_index(tuple(outcomes.T), sizes, mode="wrap")  # These ascend.
        found = codes.searchsorted(
            np.ravel_multi_index(tuple(readings[:, channel].T), sizes, "wrap")
        )
        return np.where((readings[:, channel] == UNREAD).any(axis=1), len(outcomes), found)
