"""The strategy for `errors` and `accuracy`: the cheapest diagram, and smaller ones beside it."""

from collections.abc import Callable, Iterator
from math import inf, sqrt

from mdrgen.common.errors import PromiseError
from mdrgen.common.text import rounded_down
from mdrgen.network.problem.problem import Problem
from mdrgen.network.search.choose import Candidate, cost_comes_first
from mdrgen.network.search.lagrangian.advice import refusal
from mdrgen.network.search.lagrangian.prices import LimitRows
from mdrgen.network.search.lagrangian.rounding import RatedDiagram
from mdrgen.network.search.lagrangian.search import LagrangianSearch
from mdrgen.network.search.task import Task
from mdrgen.program.promise import ErrorLimits

_SLACK, _MOST_OVER_FLOOR = 0.01, 0.0195
"""By default a smaller table may cost 1% more than the cheapest, while it stays within 2% of the
floor. More slack would trade energy for flash."""

_FEW_NODES = 6
"""A diagram this small would save only a few bytes by shrinking."""


def candidates(task: Task, advise: bool = True) -> Iterator[Candidate]:
    """Without `advise`, limits that cannot be kept give no candidate in place of a refusal."""
    problem, promise = task.problem, task.problem.promise
    assert isinstance(promise, ErrorLimits)
    search = LagrangianSearch(problem, task.progress)
    limits = search.limits(promise)
    if not (best := search.cheapest(limits)):
        if advise and not task.advise:
            raise PromiseError("no table was found that keeps these limits")
        if advise:
            raise refusal(search, promise, task.progress)
        return
    # The search gives free sensors a tiny price, which the floor must not count.
    floor = max(search.floor - search.graph.least_price * len(problem.sensors), 0.0)
    floor_or_none = None
    if search.enumerated and not problem.trimmed:
        # Files give the floor, so it is cut to digits that do not vary by processor.
        floor_or_none = rounded_down(floor + problem.costs.fixed, 5)
    optimal = problem.settings.minimize in (None, "cost") and not best.diagram.nodes
    found = [Candidate(best.diagram, best.cost, optimal, floor=floor_or_none)]

    def dearest(cheapest: float) -> float:
        """Return what a table may cost for being smaller."""
        if floor_or_none is not None and cheapest <= floor * (1 + _MOST_OVER_FLOOR):
            return min(cheapest * (1 + _SLACK), floor * (1 + _MOST_OVER_FLOOR))
        return cheapest * (1 + _SLACK)

    if _size_matters(problem, found[0]):
        task.progress("looking for a smaller table")
        smaller = _smaller(search, limits, best, dearest(best.cost))
        found += [Candidate(one.diagram, one.cost, floor=floor_or_none) for one in smaller]
    # A diagram that was sought for its size can turn out to be the cheapest too.
    most = dearest(min(one.cost for one in found)) if cost_comes_first(problem) else inf
    yield from (one for one in found if one.cost <= most)


def _size_matters(problem: Problem, cheapest: Candidate) -> bool:
    settings, nodes = problem.settings, len(cheapest.diagram.nodes)
    if settings.minimize in ("flash", "leaves") or not cheapest.fits(problem):
        return nodes > 1
    return settings.minimize is None and settings.flash is None and nodes > _FEW_NODES


def _smaller(
    search: LagrangianSearch, limits: LimitRows, best: RatedDiagram, most: float
) -> Iterator[RatedDiagram]:
    """Yield diagrams that pay a price for each leaf, as the settings ask."""
    problem, settings = search.problem, search.problem.settings
    leaf_price = _SLACK * max(best.cost, search.graph.typical_price) / len(best.diagram.nodes)

    def at(leaf_price: float) -> RatedDiagram | None:
        return search.smaller(limits, best, leaf_price, keep_prefix=cost_comes_first(problem))

    if cost_comes_first(problem):
        yield from _bisected(at, leaf_price * 3, 5, lambda one: one.cost > most)
    elif settings.minimize in ("flash", "leaves"):
        yield from filter(None, (at(leaf_price * 8**power) for power in range(1, 8)))
    else:
        yield from _bisected(
            at, leaf_price * 8, 9, lambda one: Candidate(one.diagram, 0).fits(problem)
        )


def _bisected(
    at: Callable[[float], RatedDiagram | None],
    leaf_price: float,
    steps: int,
    high: Callable[[RatedDiagram], bool],
) -> Iterator[RatedDiagram]:
    """Yield the diagrams met in seeking the price of a leaf at which they become `high`."""
    lower, upper = 0.0, 0.0
    for _ in range(steps):
        if found := at(leaf_price):
            yield found
        lower, upper = (lower, leaf_price) if not found or high(found) else (leaf_price, upper)
        leaf_price = sqrt(lower * upper) or lower * 6 or upper / 6
