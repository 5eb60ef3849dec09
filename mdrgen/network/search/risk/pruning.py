"""Cost-complexity pruning, and the Lagrange multipliers at which the best cut keeps its risk."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

import numpy as np

from mdrgen.common.arrays import Bools, Floats, Ints
from mdrgen.network.analysis.partial import possible
from mdrgen.network.problem.problem import Problem
from mdrgen.network.search.accept import Coding
from mdrgen.network.search.answers import few_answers
from mdrgen.network.search.choose import Candidate
from mdrgen.network.search.risk.dataset import RiskDataset
from mdrgen.network.search.risk.growth import GrownNode
from mdrgen.program.diagram import IMPOSSIBLE, DiagramBuilder, Node

T = TypeVar("T")

_STEPS = 24
"""Steps of adjusting the prices. More come nearer to the risk, and each prunes the diagram once."""

_LONGEST_STRIDE = 20
"""The longest step in the log of a price. If that does not keep the risk, no price will."""


@dataclass(frozen=True, eq=False)
class Relaxation(Generic[T]):
    """The plan that is best at some prices of failure."""

    plan: T
    prices: Floats
    objective: float
    """Its expected cost, and the charge for its nodes."""

    rates: Floats


def tuned(
    solve: Callable[[Floats], Relaxation[T]], prices: Floats, allowed: Floats
) -> Relaxation[T]:
    """Return the cheapest plan met that keeps within `allowed`, or else the nearest to that.

    Each price moves by a factor that shrinks whenever its rate crosses the limit. Plans change in
    jumps, so the limits may never all hold at once; the last steps therefore only raise prices.
    """

    def rank(one: Relaxation[T]) -> tuple[float, float]:
        return max(float((one.rates / allowed).max()), 1), one.objective

    latest = best = solve(prices)
    strides, before = np.full(len(prices), 1.0), latest.rates > allowed
    for _ in range(_STEPS):
        over = latest.rates > allowed
        strides = np.minimum(strides * np.where(over == before, 1.15, 0.45), 3)
        latest = solve(latest.prices * np.exp(np.where(over, strides, -strides)))
        best, before = min(best, latest, key=rank), over
        if strides.max() < 0.01:
            break
        if (latest.rates > 1.5 * allowed).any() and latest.prices.max() > 1e4 * prices.max():
            return best
    stride = 0.02
    while (over := latest.rates > allowed).any() and stride < _LONGEST_STRIDE:
        latest = solve(latest.prices * np.exp(stride * over))
        best, stride = min(best, latest, key=rank), stride * 1.7
    return best


def node_charges(problem: Problem) -> list[float]:
    """Return the costs that a node must save to be kept, for ever smaller diagrams."""
    typical = (
        float(np.mean([problem.costs.of(channel) for channel in problem.channels] or [0])) or 1
    )
    settings = problem.settings
    shares = [1e-5, 1e-4, 1e-3]
    if settings.minimize in ("flash", "leaves") or settings.flash is not None:
        shares += [1e-2, 1e-1, 10]
    return [typical * share for share in shares]


def first_prices(problem: Problem, risk: float, situations: int) -> Floats:
    """Guess that halving the failures in one situation takes a part of one more reading."""
    return np.full(situations, 1e5 * node_charges(problem)[0] / risk / situations)


@dataclass(frozen=True, eq=False)
class GrownTree:
    """A grown tree as arrays."""

    coding: Coding
    nodes: Sequence[GrownNode]
    failures: Floats
    """(nodes, 2, situations)"""

    costs: Floats
    """(nodes, 2)"""

    generations: Sequence[tuple[Ints, Ints, Ints]]
    """Deepest first: parents, all of their children, and where each parent's begin among those."""

    @classmethod
    def of(cls, dataset: RiskDataset, nodes: Sequence[GrownNode]) -> "GrownTree":
        parents = np.array([grown.parent for grown in nodes])
        depths = np.array([len(grown.path) for grown in nodes])
        generations = []
        for depth in range(depths.max(), 0, -1):
            children = np.flatnonzero(depths == depth)
            starts = np.flatnonzero(np.diff(parents[children], prepend=-1))
            generations.append((parents[children[starts]], children, starts))
        costs = np.array([grown.mass for grown in nodes]) * [[grown.price] for grown in nodes]
        failures = np.array([grown.failures for grown in nodes])
        return cls(dataset.fit.coding, nodes, failures, costs, generations)

    def pruned(self, charge: float, prices: Floats) -> Relaxation[Bools]:
        """Prune by the rows to fit; the objective and the rates are those of the rows to check."""
        priced = np.einsum("ts,s->t", self.failures[:, 0], prices)
        sums = np.column_stack([priced, np.zeros(len(priced)), self.failures[:, 1]])
        reads = np.zeros(len(priced), bool)
        for parents, children, starts in self.generations:
            below = np.add.reduceat(sums[children], starts)
            below[:, :2] += self.costs[parents] + charge
            better = below[:, 0] < sums[parents, 0]
            sums[parents[better]], reads[parents] = below[better], better
        return Relaxation(reads, prices, float(sums[0, 1]), sums[0, 2:])

    def candidate(self, reads: Bools) -> Candidate:
        """Return the diagram in which just these nodes read on."""
        coding, nodes, kept = self.coding, self.nodes, [0]
        for index in kept:
            kept += nodes[index].children if reads[index] else ()
        ends = [index for index in kept if not reads[index]]
        unseen = [index for index in ends if not nodes[index].seen]
        allowed = possible(coding.problem, [nodes[index].path for index in unseen])
        refs = {index: IMPOSSIBLE for index, real in zip(unseen, allowed, strict=True) if not real}
        ends = [index for index in ends if index not in refs]
        answering = [(nodes[i].point, nodes[i].low, nodes[i].high) for i in ends]
        points, low, high = np.array(answering).transpose(1, 0, 2)
        mass, builder = np.array([nodes[index].mass[0] for index in ends]), DiagramBuilder()
        answers = few_answers(coding, low, high, points / coding.total, mass)
        refs |= dict(zip(ends, map(builder.answer, answers), strict=True))
        cost = 0.0
        for index in reversed(kept):
            if reads[index]:
                sensor, children = nodes[index].sensor, [refs[i] for i in nodes[index].children]
                arity = coding.problem.arities[sensor]
                node = Node(sensor, tuple(children[:arity]), *children[arity:])
                refs[index] = builder.useful_node(node)
                cost += self.costs[index, 1]
        return Candidate(builder.finish(refs[0]), float(cost), risky=True)
