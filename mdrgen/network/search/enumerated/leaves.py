"""Turns a plan into a diagram, by choosing the answer at each of its ends."""

from collections.abc import Iterable

import numpy as np

from mdrgen.backend.table.encode import encodings
from mdrgen.common.arrays import Ints
from mdrgen.network.problem.problem import Problem
from mdrgen.network.search.accept import Coding
from mdrgen.network.search.answers import few_answers
from mdrgen.network.search.enumerated.plan import DEAD_END, NO_BRANCH, STOP, Plan
from mdrgen.network.search.enumerated.routing import PackedCells, RoutedPlan
from mdrgen.program.diagram import IMPOSSIBLE, Answer, Diagram, DiagramBuilder, Node, Ref

_COMMON, _COMMON_LEEWAY = 0.25, 0.2
"""A leaf that takes the first share of all decisions may move its answer by only the second share
of the bound, in order to share it. Users see that answer most, so its accuracy is worth a byte."""

_WORTH_A_GAP = 4
"""Bytes that must be saved before answers are pushed aside to make room for nodes."""


def diagram_of(
    routed: RoutedPlan, rows: PackedCells, coding: Coding, fewest_answers: bool
) -> Diagram:
    """Return the plan with answers. Each is the acceptable one nearest the posterior there."""
    ends = np.flatnonzero(routed.plan.branches.ravel() == STOP)
    low, high = routed.low[ends], routed.high[ends]
    place = np.zeros(routed.plan.branches.size, np.int64)
    place[ends] = np.arange(len(ends))
    reached = place[routed.end]
    mass = np.bincount(reached, rows.mass, len(ends))
    weighted = [np.bincount(reached, rows.mass * p, len(ends)) for p in rows.posterior.T]
    posterior, problem = np.column_stack(weighted) / mass[:, None], coding.problem
    if not fewest_answers:
        return _diagram(routed.plan, problem, map(coding.answer, low, high, posterior))

    def shared(low: Ints, high: Ints) -> Diagram:
        return _diagram(routed.plan, problem, few_answers(coding, low, high, posterior, mass))

    if problem.promise.decides:
        return shared(low, high)
    least, most = low.copy(), high.copy()
    leeway = int(_COMMON_LEEWAY * problem.promise.tolerance * coding.total)
    for end in np.flatnonzero(mass >= _COMMON):
        own = np.take(coding.answer(low[end], high[end], posterior[end]), coding.outputs)
        least[end], most[end] = np.clip([own - leeway, own + leeway], low[end], high[end])
    usual = shared(least, most)
    if low.shape[1] > 1 or routed.plan.size > coding.total:
        return usual
    gapped = shared(*_with_widest_gap(low, high, coding.total))
    saved = encodings(usual, problem)[0].flash_bytes - encodings(gapped, problem)[0].flash_bytes
    return gapped if saved > _WORTH_A_GAP else usual


def _with_widest_gap(low: Ints, high: Ints, total: int) -> tuple[Ints, Ints]:
    """Narrow one column of intervals to leave the longest run of codes unused, around a circle.

    A table whose nodes fit in such a run keeps its answers in its edges, and needs no pool.
    """
    before = np.unique(low)
    after = np.array([high[low > code].min(initial=total + 1 + high.min()) for code in before])
    widest = np.argmax(after - before)
    last, first = before[widest], after[widest] % (total + 1)
    least = np.where((low > last) | (after[widest] > total), np.clip(first, low, high), low)
    return least, np.where(low > last, high, np.clip(last, least, high))


def _diagram(plan: Plan, problem: Problem, answers: Iterable[Answer]) -> Diagram:
    """Finish a plan, given an answer for each of its ends in turn."""
    builder, ends = DiagramBuilder(), np.flatnonzero(plan.branches.ravel() == STOP).tolist()
    leaves = dict(zip(ends, map(builder.answer, answers), strict=True))
    refs: dict[int, Ref] = {DEAD_END: IMPOSSIBLE}
    for node, targets in reversed(list(enumerate(plan.branches.tolist()))):
        children = tuple(
            leaves[edge] if target == STOP else refs[target]
            for edge, target in enumerate(targets, node * len(targets))
            if target != NO_BRANCH
        )
        if node:
            sensor = int(plan.reads[node])
            arity = problem.arities[sensor]
            refs[node] = builder.useful_node(Node(sensor, children[:arity], *children[arity:]))
    return builder.finish(children[0])
