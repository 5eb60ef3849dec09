"""Grows the graph where the readings are too many to enumerate.

Each open leaf gets the sensor that tells most for its price. Nodes that the best policy uses also
try their next best sensors, each with a subtree of its own, which is how the search looks ahead.
"""

from math import pi, sqrt

import numpy as np

from mdrgen.common.arrays import Bools, Floats, Ints
from mdrgen.network.search.lagrangian.graph import NOWHERE, ROOT, ReadingGraph
from mdrgen.network.search.lagrangian.policy import Policy, stopping

_NEAR = 0.02
"""Options within this share of their node's value are improved too, as they may overtake."""

_MOST_TRIED = 8
"""Sensors at one node. Ones that rank lower seldom win, and each costs a subtree."""

_OPTIMISM = 1.5
"""Growth goes on as if errors cost this much more, as prices move and estimates are rough."""

_LEAST_POTENTIAL = 0.003
"""The share of a node's errors that sensors are assumed to remove together, if none helps alone."""


class Greedy:
    def __init__(self, graph: ReadingGraph) -> None:
        self.graph = graph
        self._potential = np.zeros(0)
        """By node: an estimate of what reading on could save, at the prices `_judged_at`."""

        self._judged_at: Floats = np.zeros(graph.states)

    def grow(self, policy: Policy, least_gain: float, least_value: float, width: int) -> None:
        """Extend leaves that may save `least_gain`, and vary nodes that are worth `least_value`.

        At most `width` nodes of each depth get a new option.
        """
        graph, weights = self.graph, policy.weights
        moved = (np.abs(weights - self._judged_at) * graph.prior).sum()
        if moved > (weights * graph.prior).sum() / 3:
            self._potential, self._judged_at = np.zeros(0), weights
        visits, in_use = np.zeros(graph.nodes), np.zeros(graph.nodes, bool)
        visits[ROOT], in_use[ROOT] = 1, True
        for depth in range(len(graph.problem.sensors)):
            nodes = np.flatnonzero((visits > 0) & (graph.depth[: graph.nodes] == depth))
            if not len(nodes):
                continue
            self._potential = np.pad(
                self._potential, (0, graph.nodes - len(self._potential)), constant_values=np.inf
            )
            tried = (graph.option_of[nodes] >= 0).sum(axis=1)
            untried = graph.may_read(nodes) & (graph.option_of[nodes] < 0)
            cheapest = np.where(graph.may_read(nodes), graph.prices(nodes), 1e200).min(axis=1)
            losses = _OPTIMISM * stopping(graph, nodes, weights)[1].sum(axis=1)
            gain = losses - cheapest * graph.joint[nodes].sum(axis=1)
            gain = visits[nodes] * np.minimum(gain, np.where(tried, np.inf, self._potential[nodes]))
            value = visits[nodes] * policy.value.take(nodes, mode="clip") * in_use[nodes]
            priority = np.where(
                tried, value / least_value / np.maximum(tried, 1), gain / least_gain
            )
            priority *= untried.any(axis=1) & (tried < _MOST_TRIED) & (gain > least_gain)
            most = min(width, int(np.count_nonzero(priority > 1)))
            chosen = np.argsort(-priority, kind="stable")[:most]
            fresh: list[Ints] = [np.zeros(0, np.intp)]
            for block in graph.blocks(chosen):
                if not graph.full:
                    some = nodes[chosen[block]]
                    fresh.append(self._extend(some, weights, least_gain / visits[some]))
            old, near = self._worth_following(nodes[gain > least_gain], policy, in_use)
            options = np.concatenate([old, *fresh])
            visits = np.pad(visits, (0, graph.nodes - len(visits)))
            in_use = np.pad(in_use, (0, graph.nodes - len(in_use)))
            in_use[graph.children[near]] = True
            self._pass_on(options, visits)

    def _worth_following(self, nodes: Ints, policy: Policy, in_use: Bools) -> tuple[Ints, Ints]:
        """Return each node's best option and its near rivals, and those of them that are in use."""
        nodes = nodes[nodes < len(policy.value)]
        options = self.graph.option_of[nodes]
        known = (options >= 0) & (options < len(policy.option_value))
        values = np.append(policy.option_value, np.inf)[np.where(known, options, -1)]
        near = in_use[nodes, None] & (values <= policy.value[nodes, None] * (1 + _NEAR))
        best = known & (values.argmin(axis=1)[:, None] == np.arange(values.shape[1]))
        near &= best | (values > values.min(axis=1, keepdims=True) * (1 + 1e-9))  # Skip twins.
        return options[near | best], options[near]

    def _pass_on(self, options: Ints, visits: Floats) -> None:
        """Count how many paths, in effect, reach each child. Rival options do not add up."""
        graph = self.graph
        children, parent = graph.children[options], graph.parent[options]
        if graph.resolution:
            mass = graph.joint[children]
            share = (graph.ratio[options] * mass).sum(axis=2) / np.maximum(mass.sum(axis=2), 1e-300)
            _, group, rivals = np.unique(parent, return_inverse=True, return_counts=True)
            np.add.at(visits, children, share * (visits[parent] / rivals[group])[:, None])
        else:
            visits[children] = 1
        visits[NOWHERE] = 0

    def _extend(self, nodes: Ints, weights: Floats, least_gain: Floats) -> Ints:
        """Add the best untried sensor where that looks worth it, and return those new options."""
        graph, starts = self.graph, self.graph.predictor.starts[:-1]
        predicted = graph.predict(nodes)
        shape = (len(nodes), graph.states, -1, predicted.shape[2])
        after = predicted.reshape(shape).sum(axis=2) * weights[:, None]
        before = graph.by_state(graph.joint[nodes]) * weights
        heard = (1 - graph.silence(nodes)) * graph.may_read(nodes)
        spent = graph.prices(nodes) * graph.joint[nodes].sum(axis=1, keepdims=True)

        left = np.add.reduceat(_entropy(after), starts, axis=1)
        information = np.maximum(_entropy(before[:, :, None]) - left, 0) * heard
        saving = np.add.reduceat(after.max(axis=1), starts, axis=1) - before.max(axis=1)[:, None]
        saving = saving * heard - spent
        potential = _estimated_saving(before, after, starts, heard, spent)
        self._potential[nodes] = np.maximum(
            potential, (saving + (_OPTIMISM - 1) * (saving + spent)).max(axis=1)
        )

        untried = graph.may_read(nodes) & (graph.option_of[nodes] < 0)
        merit = self._merit(information, spent, untried)
        rows, best = np.arange(len(nodes)), np.where(untried, merit, -1).argmax(axis=1)
        going = (self._potential[nodes] > least_gain) | (graph.option_of[nodes] >= 0).any(axis=1)
        wanted = np.zeros(untried.shape, bool)
        wanted[rows[going], best[going]] = True
        # Also add the sensor that saves most if the walk stops right after reading it.
        last = (saving - 1e-9 * np.abs(saving) * np.arange(len(starts))).argmax(axis=1)
        wanted[rows, last] |= saving[rows, last] > 0
        graph.add(nodes, wanted, predicted)
        return graph.option_of[nodes[going], best[going]].astype(np.intp)

    def _merit(self, information: Floats, spent: Floats, untried: Bools) -> Floats:
        """Return information for the price. A shared cost is split among those who would use it."""
        merit = information / spent
        for charge in self.graph.shared_charges:
            members = list(charge.sensors)
            own = information[:, members]
            users = own.sum(axis=1) / np.maximum(own.max(axis=1), 1e-300)
            merit[:, members] *= np.sqrt(users)[:, None]
        return merit * (1 - 1e-9 * np.arange(merit.shape[1]))  # Ties go to the first sensor.


def _entropy(weights: Floats) -> Floats:
    """Return the entropy over axis 1, times the total weight."""
    total = weights.sum(axis=1, keepdims=True)
    logs = np.divide(total, weights, out=np.ones_like(weights), where=weights > 1e-290)
    return np.einsum("nko,nko->no", weights, np.log(logs, out=logs))


def _estimated_saving(
    before: Floats, after: Floats, starts: Ints, heard: Floats, spent: Floats
) -> Floats:
    """Estimate what a run of the best sensors would save, as if their evidence were Gaussian.

    Each sensor separates the leading answer from the rest by its Bhattacharyya distance.
    """
    rows, leader = np.arange(len(before)), before.argmax(axis=1)
    right, for_leader = before[rows, leader, None], after[rows, leader]
    wrong = np.maximum(before.sum(axis=1, keepdims=True) - right, 1e-300)
    against = np.maximum(after.sum(axis=1) - for_leader, 0)
    overlap = np.add.reduceat(np.sqrt(for_leader / right * (against / wrong)), starts, axis=1)
    distance = -np.log(np.clip(1 - heard * (1 - overlap), 1e-9, 1 - 1e-12))
    order = np.argsort(spent / distance, axis=1, kind="stable")
    spread = np.sqrt(8 * np.take_along_axis(distance, order, axis=1).cumsum(axis=1))
    lead = np.log(right) - np.log(wrong)
    left = right * _tail(spread / 2 + lead / spread) + wrong * _tail(spread / 2 - lead / spread)
    # A run stops early once the answer is clear, so it pays for only some of its reads.
    cost = np.take_along_axis(spent, order, axis=1).cumsum(axis=1)
    cost = cost[:, :1] + (cost - cost[:, :1]) / 2
    return np.maximum(
        (_OPTIMISM * (wrong - left) - cost).max(axis=1), _LEAST_POTENTIAL * wrong[:, 0]
    )


def _tail(z: Floats) -> Floats:
    """Approximate the upper tail of the normal distribution, to within 0.4% of its value."""
    size = np.minimum(np.abs(z), 37)
    beyond = (
        np.exp(-(size**2) / 2) / sqrt(2 * pi) / (0.661 * size + 0.339 * np.sqrt(size**2 + 5.51))
    )
    return np.where(z > 0, beyond, 1 - beyond)
