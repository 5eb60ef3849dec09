"""Alternates between tuning the prices of errors and growing the graph, then rounds the result."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np

from mdrgen.common.progress import Progress
from mdrgen.network.problem.problem import Problem
from mdrgen.network.problem.reference import grid_shape
from mdrgen.network.search.lagrangian.all_trees import AllTrees, can_sweep
from mdrgen.network.search.lagrangian.branching import Branching
from mdrgen.network.search.lagrangian.graph import ROOT, ReadingGraph
from mdrgen.network.search.lagrangian.greedy import Greedy
from mdrgen.network.search.lagrangian.policy import Prefix, Solver
from mdrgen.network.search.lagrangian.prediction import Predictor
from mdrgen.network.search.lagrangian.prices import DualSolver, LimitRows, Mixture
from mdrgen.network.search.lagrangian.rounding import RatedDiagram, Rounding, diagram_of
from mdrgen.network.search.tree_values import assignments
from mdrgen.program.promise import ErrorLimits

_WORK = 2e9
"""Table entries of inference for greedy growth: about 12 s. More gives ever smaller savings."""

_RESOLUTION = 0.1
"""Paths whose log-likelihoods are this close share a node. Halving it doubles a large diagram, and
saves under 1% of the cost."""

_QUICK_SWEEP = 10**6
"""A sweep is one pass over all partial assignments of readings. With more assignments than this,
greedy growth first finds rough prices, so that few sweeps are needed."""

_BRANCHING_WORK = 4e8
"""Assignments that branch and bound may sweep in all: about 10 s. More proves more floors."""

_HIGHEST_PENALTY = 1e4
"""The highest price for making twice the errors that the limits allow, as a multiple of the cost of
reading everything. A higher one would reach tighter limits, but upset the linear programs."""

_CLOSE_ENOUGH = 0.012
"""The search ends this near the floor. What is left of the 2% it aims for may go to flash."""


class LagrangianSearch:
    """The graph of one problem, which serves any limits and any price for leaves.

    `effort` scales the work.
    """

    def __init__(self, problem: Problem, progress: Progress, effort: float = 1.0) -> None:
        self.problem, self._progress, self._effort = problem, progress, effort
        self._assignments = assignments(grid_shape(problem))
        self.enumerated = can_sweep(problem) and (effort >= 1 or self._assignments <= _QUICK_SWEEP)
        self.graph = ReadingGraph(
            problem, Predictor(problem), 0.0 if self.enumerated else _RESOLUTION
        )
        self._greedy = Greedy(self.graph)
        self._everything = problem.costs.of(range(len(problem.sensors))) or 1.0
        self._highest = _HIGHEST_PENALTY * self._everything
        self.dearest = (self._everything + self.graph.least_price * len(problem.sensors)) * 1.000001
        """More than any diagram costs, with the tiny price that the search gives a free reading."""
        self.floor = 0.0
        """After `cheapest`: what every diagram that keeps the limits is proved to cost."""

    @cached_property
    def _all_trees(self) -> AllTrees:
        return AllTrees(self.problem)

    def limits(self, promise: ErrorLimits) -> LimitRows:
        rows = promise.rows(self.problem.inferred_states, self.graph.prior)
        return LimitRows(rows, np.ones(len(rows)))

    def cheapest(self, limits: LimitRows, any_one: bool = False) -> RatedDiagram | None:
        """Return the cheapest diagram found that keeps the limits, or with `any_one` the first.

        With `any_one` it only stops sooner, so a full search keeps whatever limits that one keeps.
        """
        tuner, self.floor = DualSolver(limits), 0.0
        for mixture in self._grown(tuner):  # noqa: B007
            if (any_one and tuner.kept) or self.floor > self.dearest:
                break  # Reading everything costs less than such a floor, so no tree is left.
        best = tuner.kept and diagram_of(self.graph, tuner.kept[1])
        if mixture.excess or (any_one and best):
            return best
        least = self.floor if self.enumerated else mixture.bound
        for width, near in ((30, 0.002), (150, _CLOSE_ENOUGH / 2)):
            if not best or best.cost > least * (1 + near):
                self._progress("choosing among nearly equal options")
                best = self._rounded(limits, mixture, best, width, Prefix())
                if any_one and best:
                    return best
        for target in (0.99, 0.95, 0.8):
            if not best:
                tuner.tune(Solver(self.graph), self._highest, target)
                best = tuner.kept and diagram_of(self.graph, tuner.kept[1])
        proved = best and best.cost <= self.floor * (1 + _CLOSE_ENOUGH)
        if self.enumerated and not proved and not any_one:
            best = self._branched(limits, mixture, best)
        return best

    def smaller(
        self, limits: LimitRows, like: RatedDiagram, leaf_price: float, keep_prefix: bool
    ) -> RatedDiagram | None:
        """Return the graph's best diagram when each leaf costs `leaf_price` as well."""
        prefix, tuner = like.prefix if keep_prefix else Prefix(), DualSolver(limits, like.prices)
        penalty = _HIGHEST_PENALTY * (self._everything + 100 * leaf_price)
        mixture = tuner.tune(Solver(self.graph, leaf_price, prefix, like.visits), penalty)
        if self.enumerated and not keep_prefix and self._assignments <= 10 * _QUICK_SWEEP:
            value = self._all_trees.value(mixture.policy.weights, leaf_price)
            self._all_trees.grow(self.graph, prefix, 0.05 * value, 30)
            mixture = tuner.tune(Solver(self.graph, leaf_price), penalty)
        solver = Solver(self.graph, leaf_price, prefix, like.visits)
        found = Rounding(solver, mixture, np.inf, 30).solve(limits)
        return found or (tuner.kept and diagram_of(self.graph, tuner.kept[1]))

    def nearest(self, limits: LimitRows) -> RatedDiagram | None:
        """Return a diagram that exceeds the limits by as little as can be found."""
        # A graph that has just failed to keep the limits has little left to gain from growth.
        *_, mixture = self._grown(DualSolver(limits), 0.25 if self.graph.options else 1.0)
        if self.enumerated:
            self._all_trees.grow(self.graph, Prefix(), np.inf, 100)
            del self._all_trees  # It can take 1 GB, and so can the search that tries an offer.
        return Rounding(Solver(self.graph), mixture, np.inf, 100).solve(limits, self._highest)

    def _grown(self, tuner: DualSolver, share: float = 1.0) -> Iterator[Mixture]:
        """Yield the best mixture after each growth. The penalty rises while a limit is broken."""
        graph, penalty = self.graph, self.graph.typical_price

        def tuned(rise: float) -> Mixture:
            nonlocal penalty
            self._progress(f"pricing errors over {graph.nodes:,} sets of readings")
            solver = Solver(graph)
            mixture = tuner.tune(solver, penalty)
            if mixture.excess and penalty < self._highest:
                penalty = min(penalty * rise, self._highest)
                mixture = tuner.tune(solver, penalty)
            return mixture

        yield (mixture := tuned(1))
        greedy = not self.enumerated or self._assignments > _QUICK_SWEEP
        share /= 20 if self.enumerated else 1
        budget = graph.predictor.work + _WORK * self._effort * share
        costs, fineness = list[float](), 1.0
        while greedy and self.problem.sensors and graph.predictor.work < budget and not graph.full:
            scale = max(mixture.cost, graph.typical_price)
            width = (budget - graph.predictor.work) / graph.predictor.work_per_node / 20
            # Until the limits hold, all work goes to the leaves, since only that removes errors.
            self._greedy.grow(
                mixture.policy,
                least_gain=scale * max(1e-3 * fineness, 1e-5),
                least_value=np.inf if mixture.excess else scale * max(0.3 * fineness, 1e-3),
                width=int(np.clip(width * (2 if mixture.excess else 1), 16, 2000)),
            )
            yield (mixture := tuned(3))
            costs.append(mixture.cost + mixture.excess * self._highest)
            fineness *= 0.8 if mixture.excess and penalty < 10 * self._everything else 0.5
            stalled = len(costs) > 4 and costs[-1] >= costs[-3] * (1 - 0.003 / self._effort)
            if mixture.excess:
                greedy = not (stalled and penalty > 100 * self._everything) and len(costs) < 40
            else:
                greedy = not self.enumerated and not (stalled and fineness < 0.02)
        for _ in range(30 if self.enumerated else 0):
            value, options = self._all_trees.value(mixture.policy.weights, 0.0), graph.options
            self.floor = max(self.floor, value - float(mixture.prices.sum()))
            settled = value >= mixture.policy.value[ROOT] - 2e-3 * mixture.cost
            if settled and not mixture.excess:
                return
            self._all_trees.grow(graph, Prefix(), 0.003 * value, 30)
            last = settled or graph.options == options
            if last and (penalty >= self._highest or not mixture.excess):
                return
            yield (mixture := tuned(10))

    def _rounded(
        self,
        limits: LimitRows,
        mixture: Mixture,
        best: RatedDiagram | None,
        width: int,
        prefix: Prefix,
    ) -> RatedDiagram | None:
        """Return the better of `best` and a diagram near the mixture."""
        allowance = best.cost / 1.001 - mixture.bound if best else np.inf
        if self.enumerated:
            self._all_trees.grow(self.graph, prefix, allowance, width)
        found = Rounding(Solver(self.graph, prefix=prefix), mixture, allowance, width).solve(limits)
        return found if found and (not best or found.cost < best.cost) else best

    def _branched(
        self, limits: LimitRows, mixture: Mixture, best: RatedDiagram | None
    ) -> RatedDiagram | None:
        """Branch, and now and then tune prices for the best prefix and round the result."""
        sweeps = int(np.clip(_BRANCHING_WORK * self._effort / self._assignments, 3, 60))
        branching = Branching(self.graph, self._all_trees, limits, sweeps)
        branching.learn(mixture.prices)
        prices, steps = mixture.prices, 1.0
        while branching.may_learn:
            goal = best.cost / (1 + _CLOSE_ENOUGH) if best else self.dearest
            self._progress(f"raising the floor from {max(branching.floor, self.floor):.4g}")
            if (prefix := branching.advance(int(steps), goal)) is None:
                break
            steps, tuner = min(steps * 1.3 + 1, 400), DualSolver(limits, prices)
            # With this penalty, a prefix that cannot keep the limits gets a high floor.
            mixture = tuner.tune(Solver(self.graph, prefix=prefix), 100 * self._everything)
            branching.learn(mixture.prices)
            if not mixture.excess and mixture.cost < goal * (1 + _CLOSE_ENOUGH / 2):
                best = self._rounded(limits, mixture, best, 20, prefix)
            else:
                self._all_trees.grow(self.graph, prefix, 0.0, 0)
        if best:
            branching.advance(4000, best.cost / (1 + _CLOSE_ENOUGH))
        self.floor = max(self.floor, min(branching.floor, best.cost if best else np.inf))
        return best
