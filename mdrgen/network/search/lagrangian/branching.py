"""Branch and bound over the first choices of a tree, for problems whose readings can be enumerated.

The floor from prices alone is the cost of a random mixture of trees. A real tree must make one
choice at each node, so it can cost much more. Fixing the choices near the root, a prefix, raises
the floor and shows where the best tree is.
"""

from collections.abc import Iterator
from heapq import heappop, heappush
from itertools import count

import numpy as np

from mdrgen.common.arrays import Floats
from mdrgen.network.search.lagrangian.all_trees import AllTrees
from mdrgen.network.search.lagrangian.graph import NOWHERE, ReadingGraph
from mdrgen.network.search.lagrangian.policy import NO_ANSWER, Prefix, rates_of
from mdrgen.network.search.lagrangian.prices import LimitRows
from mdrgen.program.sensors import UNREAD

_MOST_ENTRIES = 2**25
"""The values kept from all sweeps together: 256 MB. More lets branching go deeper."""


class Branching:
    """A priority queue of prefixes. Each has the highest floor that any prices so far give it."""

    def __init__(
        self, graph: ReadingGraph, all_trees: AllTrees, limits: LimitRows, sweeps: int
    ) -> None:
        self._graph, self._all_trees, self._limits = graph, all_trees, limits
        self._shallow, self._depth = all_trees.shallow(_MOST_ENTRIES // sweeps)
        self._values = np.empty((sweeps, len(self._shallow)))
        self._prices = np.zeros((0, len(limits.rows)))
        self._turn = count()
        self._queue: list[tuple[float, int, Prefix, float, Floats]] = []
        """The floor, a tie-breaker, the prefix, and its choices' cost and share of the limits."""

        self._position: dict[int, int] = {}
        self._unspent: dict[int, float] = {}
        self._choices: dict[int, list[tuple[Prefix, float, Floats]]] = {}
        self._set_aside = np.inf
        self._push(0.0, Prefix(), 0.0, np.zeros(len(limits.rows)))

    @property
    def floor(self) -> float:
        return min(self._set_aside, self._queue[0][0] if self._queue else np.inf)

    @property
    def may_learn(self) -> bool:
        return len(self._prices) < len(self._values)

    def learn(self, prices: Floats) -> None:
        """Sweep at some more prices, and keep the values as floors under all subtrees."""
        if self.may_learn:
            self._all_trees.value(self._limits.weights(prices, self._graph.prior), 0.0)
            self._values[len(self._prices)] = self._all_trees.values[self._shallow]
            self._prices = np.vstack([self._prices, prices])

    def advance(self, steps: int, goal: float) -> Prefix | None:
        """Branch for some steps. Return the prefix with the lowest floor, unless that is `goal`."""
        while self._queue and self._queue[0][0] < goal:
            old, _, prefix, cost, used = heappop(self._queue)
            values = self._open_values(prefix)
            floors = cost + (self._prices * (used - 1)).sum(axis=1) + values.sum(axis=1)
            floor = max(old, cost, float(floors.max()))
            steps -= 1
            if floor > old:
                self._push(floor, prefix, cost, used)
                continue
            if steps < 0:
                self._push(floor, prefix, cost, used)
                return prefix
            # Where the values are only rounding, the node with most left to read goes first.
            weights = values[floors.argmax()] + [1e-12 * self._unspent[n] for n in prefix.open]
            weights = weights.clip(0) * self._may_branch(prefix)
            if not prefix.open or self._graph.full or not self._may_branch(prefix).any():
                self._set_aside = min(self._set_aside, floor)
                return prefix
            at = int((weights + 1e-300 * self._may_branch(prefix)).argmax())
            rest = prefix.open[:at] + prefix.open[at + 1 :]
            for choice, price, share in self._choices_at(prefix.open[at]):
                if ((used + share) <= 1 + 1e-9).all():
                    more = self._open_values(choice).sum(axis=1) - values[:, at]
                    higher = floors + price + (self._prices * share).sum(axis=1) + more
                    longer = Prefix(
                        prefix.reads + choice.reads, prefix.stops + choice.stops, rest + choice.open
                    )
                    bound = max(floor, float(higher.max()))
                    if bound < goal:
                        self._push(bound, longer, cost + price, used + share)
                    else:
                        self._set_aside = min(self._set_aside, bound)
        return None

    def _push(self, floor: float, prefix: Prefix, cost: float, used: Floats) -> None:
        heappush(self._queue, (floor, next(self._turn), prefix, cost, used))

    def _may_branch(self, prefix: Prefix) -> Floats:
        return np.array([self._position[node] >= 0 for node in prefix.open], float)

    def _open_values(self, prefix: Prefix) -> Floats:
        """Return (prices, open nodes). A position is negative if no deeper values are kept."""
        if new := [node for node in prefix.open if node not in self._position]:
            index, depth = self._all_trees.index(self._graph.readings[new])
            found = self._shallow.searchsorted(index)
            inner = (depth < self._depth) | (self._graph.readings[new] != UNREAD).all(axis=1)
            self._position.update(zip(new, np.where(inner, found, ~found).tolist(), strict=True))
            self._unspent.update(
                zip(new, self._all_trees.unspent(self._graph, np.array(new)), strict=True)
            )
        columns = [max(at, ~at) for at in map(self._position.__getitem__, prefix.open)]
        unspent = [self._unspent[node] for node in prefix.open]
        return self._values[: len(self._prices), columns] + unspent

    def _choices_at(self, node: int) -> list[tuple[Prefix, float, Floats]]:
        """Return each answer and each whole reply, with its cost and its share of the limits."""
        if node not in self._choices:
            distinct: dict[bytes, tuple[Prefix, float, Floats]] = {}
            for choice, price, share in self._all_choices(node):
                # Interchangeable sensors give choices that agree in every figure. One will do.
                figures = [np.array([price]), share, self._graph.joint[list(choice.open)].ravel()]
                figures.append(self._open_values(choice).ravel())
                key = np.concatenate(figures).astype(np.float32).tobytes()
                distinct.setdefault(key, (choice, price, share))
            self._choices[node] = list(distinct.values())
        return self._choices[node]

    def _all_choices(self, node: int) -> Iterator[tuple[Prefix, float, Floats]]:
        graph, nodes = self._graph, np.array([node])
        for answer in np.flatnonzero(graph.by_state(graph.joint[node])).tolist():
            yield Prefix((), ((node, answer),), ()), 0.0, self._share(nodes, answer)
        firsts = np.zeros((1, len(graph.problem.sensors)), bool)
        firsts[0, [channel[0] for channel in graph.problem.channels]] = True
        graph.add(nodes, firsts, graph.predict(nodes))
        for channel in graph.problem.channels:
            if not graph.may_read(nodes)[0, channel[0]]:
                continue
            reads, ends = [], nodes
            for sensor in channel:
                going = graph.may_read(ends)[:, sensor]
                if (graph.option_of[ends[going], sensor] < 0).any():
                    wanted = np.arange(firsts.shape[1]) == np.full((going.sum(), 1), sensor)
                    graph.add(ends[going], wanted, graph.predict(ends[going]))
                options = graph.option_of[ends[going], sensor]
                reads += options.tolist()
                ends = np.concatenate([ends[~going], graph.children[options].ravel()])
                ends = ends[ends != NOWHERE]
            price = float((graph.price[reads] * graph.joint[graph.parent[reads]].sum(axis=1)).sum())
            lost = graph.given_up(ends)
            choice = Prefix(tuple(reads), (), tuple(ends[~lost].tolist()))
            yield choice, price, self._share(ends[lost], NO_ANSWER)

    def _share(self, nodes: np.ndarray, answer: int) -> Floats:
        rates = rates_of(self._graph, self._graph.joint[nodes], np.full(len(nodes), answer))
        return (self._limits.rows * rates.sum(axis=0)).sum(axis=1)
