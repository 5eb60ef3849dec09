"""The controller's strategy: runs the search, and turns the best controllers into diagrams."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cache
from math import inf

from mdrgen.backend.table.encode import encodings
from mdrgen.common.arrays import divided
from mdrgen.common.errors import PromiseError, TooLargeError
from mdrgen.common.threads import one_blas_thread
from mdrgen.network.model.time import without_time
from mdrgen.network.problem.problem import COST_SLACK, Problem
from mdrgen.network.search.choose import Candidate, cost_comes_first
from mdrgen.network.search.controller.evaluation import Controller, Environment, environment_of
from mdrgen.network.search.controller.fallback import Fallbacks, Guarded
from mdrgen.network.search.controller.restarts import Restarts
from mdrgen.network.search.dead_inputs import within_limits
from mdrgen.network.search.lagrangian.advice import allowing, written
from mdrgen.network.search.task import Task
from mdrgen.program.diagram import Action
from mdrgen.program.promise import ErrorLimits

_TRIMMING, _SHRINKING = (1e-4, 2e-4, 4e-4), (1e-3, 4e-3, 1.6e-2, 6e-2)
"""The prices of size in the passes that look for a smaller table. The first three drop only what
saves very little, which in a large table is most of it."""

_USUAL_BYTES = 750
"""With its code, a table of this size takes about 1 KB of flash. By default a larger one is made
smaller, for up to 5% more cost."""

_NEAR_CHEAPEST = 1.005
"""A smaller controller may cost this much more, unless flash was asked to come first."""

_MOSTLY_AWAKE = 0.5
"""The share of rounds with a wake above which it is worth trying a table with no memory."""

_MARGINS = (1.2, 3)
"""The room that is left for the fallbacks' errors, as a multiple of them: at first, and again."""

_SLACKS = (1.05, 1.3, 3)
"""How far beyond the nearest controller the limits in a refusal are tried."""


def candidates(task: Task) -> list[Candidate]:
    with one_blas_thread():  # The search's path depends on the last digits of its solves.
        return list(_candidates(task))


def _candidates(task: Task) -> Iterator[Candidate]:
    problem, env = task.problem, environment_of(task.problem)
    found = Restarts(env, problem, task.progress)
    found.search()
    others = _memoryless(task) if _memory_may_lose(problem, found) else []
    controllers = _with_fallbacks(problem, env, found) if found.front else []
    if not controllers and not others:
        raise _refusal(task, env, found.nearest)
    yield from (*controllers, *others)


def _with_fallbacks(problem: Problem, env: Environment, found: Restarts) -> list[Candidate]:
    """Return the controllers to choose from, each with its fallbacks for a dead sensor.

    Passing silences set those off too, so the search first leaves room for their errors.
    """
    usage = found.usage
    fallbacks = Fallbacks(problem, env, usage)

    @cache
    def guarded(controller: Controller) -> Guarded | None:
        return next((each for each in fallbacks.variants(controller) if each.used.max() <= 1), None)

    def fits(controller: Controller) -> bool:
        """The usual size is for the searched states alone, so that no fallback costs energy."""
        if problem.settings.flash:
            whole = guarded(controller)
            return whole is not None and Candidate(whole.diagram, whole.cost).fits(problem)
        tables = encodings(fallbacks.bare(controller).diagram, problem)
        room = inf if problem.settings.minimize else _USUAL_BYTES
        return any(len(table.data) <= room for table in tables)

    for margin in _MARGINS:
        best = found.front[0]
        if first := next(fallbacks.variants(best), None):
            found.reserve(margin * (first.used - usage @ best.errors).round(9))
        if kept := [*filter(None, map(guarded, _sized(problem, found, cache(fits))))]:
            # One with no debounce is smaller, and so would always be chosen.
            kept = [each for each in kept if each.debounces] or kept
            return [Candidate(each.diagram, each.cost) for each in kept]
    return []


def _sized(
    problem: Problem, found: Restarts, fits: Callable[[Controller], bool]
) -> list[Controller]:
    """Grow or shrink the best controller as the settings ask, and return those to choose from."""
    settings = problem.settings

    def affordable() -> list[Controller]:
        slack = 1 + COST_SLACK if cost_comes_first(problem) else inf
        return [each for each in found.front if each.cost / slack <= found.front[0].cost]

    if settings.minimize in ("flash", "leaves"):
        for size_price in _SHRINKING:
            found.polish(size_price)
    elif fits(found.front[0]):
        found.refine()
    else:
        for size_price in (*_TRIMMING, *_SHRINKING):
            found.polish(size_price)
            smallest = affordable()[-1]
            if fits(smallest) or smallest is not found.front[-1]:
                break
    kept = affordable()
    if cost_comes_first(problem):
        chosen = next(filter(fits, kept), kept[-1])
        kept = [each for each in kept if each.cost <= chosen.cost * _NEAR_CHEAPEST]
    return kept


def _memory_may_lose(problem: Problem, found: Restarts) -> bool:
    """Say whether a table that draws on all the sensors in every round might do better."""
    if not found.front:
        return not (found.hopeless and found.nearest.env.readings.complete)
    best = found.front[0]
    if best.env.readings.complete or problem.settings.change_cost:
        return False
    return bool(best.visits.sum() > _MOSTLY_AWAKE)


def _memoryless(task: Task) -> list[Candidate]:
    """Return controllers with one state and no sleep, from the search for a single round."""
    problem, found = replace(task.problem, network=without_time(task.problem.network)), []
    with suppress(PromiseError, TooLargeError):
        for each in within_limits(Task(problem, task.progress, advise=False, attempt=1)):
            answers = tuple(tuple(Action(decision, 1, 0)) for (decision,) in each.diagram.answers)
            found.append(Candidate(replace(each.diagram, answers=answers), each.cost))
    return found


def _refusal(task: Task, env: Environment, nearest: Controller) -> PromiseError:
    """Name limits, a little beyond the nearest controller's rates, at which the search succeeds."""
    problem, prior = task.problem, env.world.prior
    promise, states = problem.promise, problem.inferred_states
    assert isinstance(promise, ErrorLimits)
    cause = f"no mote with memory was found that keeps {promise}"
    if problem.most_silent == 0:
        cause += ", since most_silent = 0 keeps it from reading any sensor that can be silent"
    rates = divided(nearest.errors, prior)
    for slack in _SLACKS:
        if wider := allowing(promise, states, prior, rates, slack):
            easier = problem.with_settings(errors=wider.errors, accuracy=wider.accuracy)
            found = Restarts(env, easier, task.progress, first_only=True)
            found.search()
            if found.front:
                return PromiseError(f"{cause}. These limits can be kept:\n  {written(wider)}")
    return PromiseError(f"{cause}; allow more errors, or add sensors")
