"""Builds the optimal tree over all readings, then merges nodes within a limit on cost."""

from dataclasses import dataclass, replace
from functools import cached_property
from math import inf, prod
from typing import Literal

import numpy as np

from mdrgen.common.errors import GaveUpError
from mdrgen.common.jit import WORTH_COMPILING
from mdrgen.common.progress import Progress
from mdrgen.network.problem.problem import COST_SLACK, Problem
from mdrgen.network.search.choose import Candidate, choose
from mdrgen.network.search.enumerated.anneal import annealed, rank
from mdrgen.network.search.enumerated.cells import Cells, cells_of
from mdrgen.network.search.enumerated.layered import best_layered, start_score
from mdrgen.network.search.enumerated.leaves import diagram_of
from mdrgen.network.search.enumerated.optimal_tree import Objective, greedy_tree, optimal_tree
from mdrgen.network.search.enumerated.plan import MOST_NODES, Plan, by_sensor
from mdrgen.network.search.enumerated.precompile import compile_ahead
from mdrgen.network.search.enumerated.routing import (
    BitFields,
    PackedCells,
    RoutedPlan,
    packed,
    routed,
)
from mdrgen.network.search.task import Task
from mdrgen.network.search.tree_values import MOST_ASSIGNMENTS, assignments

_WORK = 1e8
"""What one round of shrinking may spend, in steps of a cell through a node: under a second."""

_INTERPRETED_WORK = 2.5e4
"""The same for a small job. It goes by the job's size alone, whichever form of a kernel runs."""

_ENCODED = 2000
"""The most branches over all nearly tied plans that are encoded. More may save a few bytes."""


@dataclass(frozen=True, eq=False)
class Job:
    cells: Cells
    steps: float
    """The job's size, which says whether its kernels are compiled."""

    @classmethod
    def of(cls, cells: Cells) -> "Job":
        """The most influential axes go first: that is the first order tried, and it breaks ties."""
        cells = cells.reordered(np.argsort(-cells.influence(), kind="stable").tolist())
        return cls(cells, max(10 * assignments(cells.shape), 150 * len(cells.mass)))

    @property
    def _work(self) -> float:
        work = min(max(_WORK, 8 * self._pass_work), 6 * _WORK)
        step_time = max(self.cells.low.shape[1] / 12, 1)  # Many columns make each step slower.
        return (work if self.steps > WORTH_COMPILING else _INTERPRETED_WORK) / step_time

    @property
    def _pass_work(self) -> float:
        """About what it takes to send all cells through a plan and try to improve it."""
        return 4.0 * len(self.cells.mass) * max(len(self.cells.axes), 1)

    @cached_property
    def _packed(self) -> tuple[PackedCells, BitFields]:
        rows, fields = packed(self.cells)
        return (rows if self._pass_work > 4 * self._work else rows.scattered()), fields

    def routed(self, plan: Plan) -> RoutedPlan:
        return routed(plan, *self._packed, self.steps)

    def candidate(self, one: RoutedPlan, fewest_answers: bool = True) -> Candidate:
        diagram = diagram_of(one, self._packed[0], self.cells.coding, fewest_answers)
        return Candidate(diagram, one.cost)

    def best_tree(
        self, aim: Literal["cost", "roughly", "leaves"], progress: Progress
    ) -> tuple[Plan | None, bool]:
        """Return the tree of least cost, roughly that, or fewest leaves, and if that is proved."""
        cells, exact = self.cells, True
        unit = 1 / (float(cells.prices(range(len(cells.axes))).sum()) or 1)
        objective = Objective(cost=unit, branch=1e-15)
        if aim == "roughly":
            objective = objective.sized_for(cells)
        if aim == "leaves":
            objective = Objective(cost=unit / 64, branch=1e-9, leaf=1.0)
            # A reply is paid for once, but each of its sensors adds leaves.
            highest = [top for axis in cells.axes for top in axis.outcomes.max(0).tolist()]
            if prod(top + 2 for top in highest) <= MOST_ASSIGNMENTS:
                cells = cells.by_sensor()
            exact = all(len(axis.sensors) == 1 for axis in cells.axes)
        if assignments(cells.shape) <= MOST_ASSIGNMENTS:
            progress(f"finding the best tree for {len(cells.mass):,} combinations of readings")
            steps = max(self.steps, 10 * assignments(cells.shape))
            tree, _ = optimal_tree(cells, objective, steps) or (None, None)
        else:
            progress(f"growing a tree for {len(cells.mass):,} combinations of readings")
            tree, exact = greedy_tree(cells, objective), False
        return (by_sensor(tree, cells.coding.problem, cells.axes), exact) if tree else (None, False)

    def narrowed_to(self, tree: Plan) -> "Job":
        """Where cells are too many to anneal at length, leave out what a tree never reads."""
        read = set(tree.reads[1:].tolist())
        unread = [i for i, axis in enumerate(self.cells.axes) if read.isdisjoint(axis.sensors)]
        if not unread or self._pass_work < self._work / 100:
            return self
        return Job(self.cells.without(unread), self.steps)

    def layered_starts(self, tree: RoutedPlan | None) -> list[RoutedPlan]:
        if self.cells.may_stop():
            return []
        limit, size = (tree.cost * (1 + COST_SLACK), tree.plan.size) if tree else (inf, inf)
        found = best_layered(self.cells, limit, size, self._work, self.steps)
        plans = (one.plan for one in found if len(one.plan.reads) <= MOST_NODES)
        return [
            self.routed(by_sensor(plan, self.cells.coding.problem, self.cells.axes))
            for plan in plans
        ]

    def shrink(
        self, starts: list[RoutedPlan], least: float, limit: float, effort: float
    ) -> list[RoutedPlan]:
        """Anneal a few starts briefly, and the best of them further. Return the best first."""
        affordable = min(starts, key=lambda one: rank(one, limit))
        work, best = self._work * effort, [affordable]
        if self._pass_work > 4 * work:
            return best
        cheapest = min(starts, key=lambda one: one.cost)
        promising = min(starts, key=lambda one: start_score(one.plan.size, one.cost, limit))
        rivals = dict.fromkeys([affordable, promising, cheapest])
        rivals = {one: None for one in rivals if one.plan.size <= 3 * affordable.plan.size}
        if len(rivals) > 1 and self._pass_work < work / 8:
            work /= 2
            for rival in rivals:
                best += annealed(
                    rival, *self._packed, (least, limit), work / len(rivals), self.steps
                )
        leader = min(best, key=lambda one: rank(one, limit))
        best += annealed(leader, *self._packed, (least, limit), work, self.steps)
        best = sorted((one for one in best if one.cost <= limit), key=lambda one: rank(one, limit))
        # Answers and overlaps also count in a table's bytes, so the encoder compares the near ties.
        return best[: min(_ENCODED // best[0].plan.size + 1, 12)]


def candidates(task: Task) -> list[Candidate]:
    reference = task.reference()
    cells = cells_of(task.problem, reference.mass, reference.posterior)
    del reference
    return diagrams(task.problem, cells, task.progress)


class _Shrinker:
    """Anneals under one limit on cost after another, each time from the best plans so far."""

    def __init__(self, job: Job, tree: Plan | None, layered: bool, progress: Progress) -> None:
        progress("merging nodes")
        self._job = job.narrowed_to(tree) if tree else job
        self._starts = [self._job.routed(tree)] if tree else []
        if layered:
            self._starts += self._job.layered_starts(self._starts[0] if tree else None)
        if not self._starts:
            raise GaveUpError(f"no table was found with under {MOST_NODES:,} nodes")
        self._unoffered = self._starts[1:] if tree else self._starts.copy()
        self.least = min(one.cost for one in self._starts)

    def within(self, limit: float, effort: float) -> list[Candidate]:
        """Annealing counts branches, but a layered diagram encodes densely, so it competes too."""
        best = self._job.shrink(self._starts, self.least, limit, effort)
        layered = [one for one in self._unoffered if one.cost <= limit]
        self._unoffered = [one for one in self._unoffered if one.cost > limit]
        self._starts.append(best[0])
        found = map(self._job.candidate, dict.fromkeys(best + layered))
        return [replace(one, cheapest_seen=self.least) for one in found]


def diagrams(problem: Problem, cells: Cells, progress: Progress) -> list[Candidate]:
    """Return diagrams to choose from. One that is `optimal` is the optimum over `cells`.

    Under `flash`, each objective is tried as it would be without the cap, the cheapest first. So a
    cap at the size of a table that mdrgen has made is always met.
    """

    def fitting(found: list[Candidate]) -> list[Candidate]:
        return [one for one in found if one.fits(problem)]

    minimize, capped = problem.settings.minimize, problem.settings.flash is not None
    job, found = Job.of(cells), []
    compile_ahead(job.steps, layered=minimize not in ("cost", "leaves"))
    if minimize in ("cost", "leaves") or (capped and minimize is None):
        found = _optimum(job, minimize, progress)
        if fitting(found):
            return found

    tree, _ = job.best_tree("roughly", progress)
    shrinker = _Shrinker(job, tree, True, progress)
    found += shrinker.within(shrinker.least * (1 + COST_SLACK - 1e-5), effort=1)
    if not fitting(found):
        found += shrinker.within(inf, effort=3)
    elif minimize == "flash":
        # Bytes that move from the routine into the table would make `table_bytes` grow.
        most, smallest = len(choose(problem, found)[1].data), shrinker.within(inf, effort=3)
        found += [one for one in smallest if len(one.tables(problem)[0].data) <= most]
    if capped and minimize != "flash" and fitting(found):
        too_cheap, enough = shrinker.least, min(one.cost for one in fitting(found))
        for _ in range(4):
            progress("looking for a cheaper table that fits")
            limit = too_cheap + 0.4 * (enough - too_cheap)
            found += (tried := shrinker.within(limit, effort=0.5))
            too_cheap, enough = (too_cheap, limit) if fitting(tried) else (limit, enough)
    return found


def _optimum(job: Job, minimize: str | None, progress: Progress) -> list[Candidate]:
    tree, exact = job.best_tree("leaves" if minimize == "leaves" else "cost", progress)
    if tree and minimize == "leaves":
        found = [job.candidate(job.routed(tree), fewest_answers=False)]
    else:
        shrinker = _Shrinker(job, tree, not exact, progress)
        found = shrinker.within(shrinker.least * (1 + 1e-12), effort=0.3)
    return [replace(one, optimal=exact and minimize is not None) for one in found]
