"""The best choice at each node of the graph when errors have prices, by dynamic programming."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from mdrgen.common.arrays import Floats, Ints, divided
from mdrgen.network.search.lagrangian.graph import NOWHERE, ROOT, ReadingGraph

STOP = -1
"""The choice to read no more."""

NO_ANSWER = -1
"""The answer of a node that is past `most_silent`."""


_TIE = 1e-11
"""Relative. Ties go to stopping and then to the first sensor, so alike subtrees come out equal."""


@dataclass(frozen=True, eq=False)
class Policy:
    """Arrays by node or option, for the graph as it was. A value is cost plus priced errors."""

    weights: Floats
    """By state: the price of a wrong answer when that state is true."""

    choice: Ints
    """An option, or `STOP`."""

    answer: Ints
    """The best answer if the walk stops here, or `NO_ANSWER` past `most_silent`."""

    value: Floats
    stop_value: Floats
    option_value: Floats


@dataclass(frozen=True)
class Prefix:
    """The choices nearest the root of a tree, which branch and bound holds fixed."""

    reads: tuple[int, ...] = ()
    """The options that are taken."""

    stops: tuple[tuple[int, int], ...] = ()
    """Each node that stops, with its answer."""

    open: tuple[int, ...] = (ROOT,)
    """The nodes that they lead to, which are still free."""


def rates_of(graph: ReadingGraph, joint: Floats, answer: Ints) -> Floats:
    """Return (rows, states): what giving these answers adds to each state's error rate."""
    wrong = graph.by_state(joint) * (answer[:, None] != np.arange(graph.states))
    return divided(wrong, graph.prior)


def stopping(graph: ReadingGraph, nodes: Ints, weights: Floats) -> tuple[Ints, Floats]:
    """Return each node's best answer, and the price of its errors by true state."""
    losses = graph.by_state(graph.joint[nodes]) * weights
    answer = losses.argmax(axis=1)
    answering = ~graph.given_up(nodes)
    losses[answering, answer[answering]] = 0
    return np.where(answering, answer, NO_ANSWER), losses


class Solver:
    """Solves one state of the graph at many prices.

    Each leaf costs `leaf_price`. Where nodes are merged, the paths that `visits` counts share it.
    """

    def __init__(
        self,
        graph: ReadingGraph,
        leaf_price: float = 0.0,
        prefix: Prefix = Prefix(),
        visits: Floats | None = None,
    ) -> None:
        self.graph, self.prefix, self._nodes = graph, prefix, np.arange(graph.nodes)
        count = graph.options
        parent, depth = graph.parent[:count], graph.depth[graph.parent[:count]]
        order = np.lexsort((graph.sensor[:count], parent, -depth))
        self._levels = np.split(order, np.flatnonzero(np.diff(depth[order])) + 1) if count else []
        self._joint = graph.joint[: graph.nodes]
        self._mass = self._joint if graph.resolution else self._joint.sum(axis=1, keepdims=True)
        self.paid = graph.price[:count, None] * self._mass[parent]
        """The expected cost of each option, in the graph's `columns`."""

        leaves = np.maximum((graph.children[:count] != NOWHERE).sum(axis=1) - 1, 0.5)
        if graph.resolution and visits is not None:
            leaves /= np.maximum(visits.take(parent, mode="clip"), 1)
        share = self._mass[parent] / self._mass[parent].sum(axis=1, keepdims=True)
        self.spent = self.paid + leaf_price * leaves[:, None] * share
        """The same plus the price of its leaves, or infinite where the prefix rules it out."""

        self._reading = parent[list(prefix.reads)]
        self._stopping, self._answers = np.array(prefix.stops, np.intp).reshape(-1, 2).T
        ruled_out = np.isin(parent, np.concatenate([self._reading, self._stopping]))
        ruled_out[list(prefix.reads)] = False
        self.spent[ruled_out] = np.inf

    @cached_property
    def work(self) -> int:
        """The entries that one call of `solve` handles, with an allowance for each level."""
        graph = self.graph
        return (
            self._joint.size + graph.options * graph.fan * graph.columns + 5000 * len(self._levels)
        )

    def solve(self, weights: Floats) -> Policy:
        graph = self.graph
        answer, losses = stopping(graph, self._nodes, weights)
        stop_value = losses.sum(axis=1)
        answer[self._stopping], stop_value[self._reading] = self._answers, np.inf
        fixed = rates_of(graph, self._joint[self._stopping], self._answers)
        stop_value[self._stopping] = (fixed * graph.prior * weights).sum(axis=1)
        value = stop_value[:, None].copy()
        if graph.resolution:
            value = self._joint * self._by_cause((losses > 0) * weights)
        choice, option_value = np.full(len(answer), STOP), np.empty(len(self.spent))
        for options in self._levels:
            values = self.spent[options] + self._below(options, value)
            option_value[options] = total = values.sum(axis=1)
            parent = graph.parent[options]
            starts = np.flatnonzero(np.diff(parent, prepend=-1))
            least = np.minimum.reduceat(total, starts).repeat(np.diff(starts, append=len(parent)))
            best = np.flatnonzero((total <= least * (1 + _TIE)) & (total < stop_value[parent]))
            best = best[np.diff(parent[best], prepend=-1) > 0]
            choice[parent[best]], value[parent[best]] = options[best], values[best]
        return Policy(weights, choice, answer, value.sum(axis=1), stop_value, option_value)

    def flow(self, policy: Policy) -> Floats:
        """Return (nodes, columns): the factor on each node's probabilities under a policy."""
        graph, flow = self.graph, np.zeros(self._mass.shape)
        flow[ROOT] = 1
        for options in reversed(self._levels):
            options = options[policy.choice[graph.parent[options]] == options]
            options = options[flow[graph.parent[options]].any(axis=1)]
            arriving = flow[graph.parent[options], None]
            np.add.at(flow, graph.children[options], arriving * graph.ratio[options])
        return flow

    def visits(self, policy: Policy) -> Floats:
        """Return how many paths, in effect, reach each node."""
        return (self.flow(policy) * self._mass).sum(1) / np.maximum(self._mass.sum(1), 1e-300)

    def outcome(self, policy: Policy) -> tuple[float, Floats]:
        """Return a policy's expected cost with the price of its leaves, and its error rates."""
        flow = self.flow(policy)
        reached = np.flatnonzero(flow.any(axis=1))
        ends, inner = (reached[(policy.choice[reached] == STOP) == end] for end in (True, False))
        rates = rates_of(self.graph, flow[ends] * self._joint[ends], policy.answer[ends])
        return float((flow[inner] * self.spent[policy.choice[inner]]).sum()), rates.sum(axis=0)

    def outcomes_below(self, policy: Policy) -> tuple[Floats, Floats, Floats]:
        """Return, for a walk from each node, what it spends and pays by column, and its errors."""
        graph = self.graph
        wrong = self._joint * self._by_cause(policy.answer[:, None] != np.arange(graph.states))
        spent, paid = np.zeros((2, *self._mass.shape))
        for options in self._levels:
            options = options[policy.choice[graph.parent[options]] == options]
            parent = graph.parent[options]
            spent[parent] = self.spent[options] + self._below(options, spent)
            paid[parent] = self.paid[options] + self._below(options, paid)
            wrong[parent] = self._below(options, wrong)
        return spent, paid, wrong

    def _below(self, options: Ints, by_node: Floats) -> Floats:
        values = by_node[self.graph.children[options]]
        if self.graph.resolution:
            values *= self.graph.ratio[options]
        return np.einsum("obc->oc", values)

    def _by_cause(self, by_state: np.ndarray) -> Floats:
        return by_state.repeat(self._joint.shape[1] // self.graph.states, axis=1)
