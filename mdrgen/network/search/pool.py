"""Runs the strategies that apply, pools their candidates, and offers the best to the certifier."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from math import prod

import numpy as np

from mdrgen.backend.table.table import Table
from mdrgen.common.errors import (
    CheckError,
    GaveUpError,
    MiscalibratedError,
    PromiseError,
    TooLargeError,
)
from mdrgen.common.progress import Progress, quiet
from mdrgen.common.text import significant
from mdrgen.network.model.network import Count
from mdrgen.network.problem.problem import Problem
from mdrgen.network.problem.reference import grid_shape
from mdrgen.network.search.choose import Candidate, OverFlashError, choose
from mdrgen.network.search.dead_inputs import never_blind
from mdrgen.network.search.strategies import STRATEGIES, Strategy
from mdrgen.network.search.task import Task
from mdrgen.program.promise import Alarm

_RETRIES = 3
"""How often the strategies that rest on estimates may try again. Each try takes a second or two,
and is more cautious than the last."""

_MOST_WITNESSES = 2046
"""Sensors that depend on an inferred variable directly. No more can be counted, and so many matter
too much together to be left unread."""

_MOST_SAMPLED_WITNESSES = 5000
"""The same under a risk. With more, the samples take minutes."""

_MOST_COUNT_STATES = 10**6
"""The most members times counts in one `atleast`. Every inference goes through them all."""

_WIDE_GRID, _FEW_AXES = 2**22, 4
"""So many combinations of so few readings mean sensors with hundreds of states. A table has a
branch for each state at each node, so it would have millions."""


@dataclass(frozen=True)
class Found:
    table: Table
    strategy: str = ""
    optimal: bool = False
    """Whether it is proved to be the optimum of `cost` or `leaves`."""

    may_be_rejected: bool = False
    """If not, the search claims that the table keeps the promise."""

    floor: float | None = None
    """What every table that keeps the promise is proved to cost at least, if that is known."""

    rejections: list[CheckError] = field(default_factory=list)
    """The caller adds the certifier's error here before it asks for another table."""


def search(problem: Problem, progress: Progress = quiet, advise: bool = True) -> Iterator[Found]:
    """Yield the best table, and another each time that the certifier rejects one.

    When there are no more, raise a `PromiseError`. With `advise` it says what would work, which
    takes further searches.
    """
    _refuse_oversize(problem)
    task, causes = Task(problem, progress, advise), list[str]()
    try:
        yield from _offers(task, causes)
    except OverFlashError as error:
        if not advise:
            raise
        from mdrgen.network.search.advice import over_flash

        raise over_flash(problem, error, _has_table, progress) from None
    except PromiseError as error:
        if not (advise and isinstance(problem.promise, Alarm)):
            raise
        from mdrgen.network.search.lagrangian.advice import other_promise

        ways = (f"This would work too: {way}" for way in other_promise(problem))
        raise PromiseError("\n".join([error.message, *ways])) from None
    if not advise:
        raise PromiseError("; ".join(causes))
    from mdrgen.network.search.advice import refusal

    raise refusal(problem, causes, progress)


def _offers(task: Task, causes: list[str]) -> Iterator[Found]:
    problem = task.problem
    if isinstance(problem.promise, Alarm) and not task.enumerable and not problem.settings.search:
        from mdrgen.network.search.advice import refuse_by_limits

        refuse_by_limits(problem)
    waiting, recalibrations = _gather(task, STRATEGIES, causes), set()
    while task.found:
        # Strategies build on each other's tables, which must therefore keep all their branches.
        sighted = {never_blind(task, one): one for one in task.found}
        best, table = choose(problem, sighted)
        best = sighted[best]
        if (margin := _narrower_margin(problem, best)) is not None:
            narrower = Task(problem.with_tolerance(margin), task.progress)
            causes.append(f"an alarm would never change unless margin = {margin:g}")
            for found in _offers(narrower, causes):
                yield Found(found.table, found.strategy, False, found.may_be_rejected)
            return
        winner = task.found[best]
        # Under a risk, the searches do not count the decisions that `most_silent` ends, and do not
        # look at the probability given each answer.
        unsure = best.risky and (problem.most_silent is not None or not problem.promise.decides)
        may_be_rejected = best.unchecked or winner.may_be_rejected or unsure
        offer = Found(
            table, winner.name, _is_optimal(problem, sighted), may_be_rejected, best.floor
        )
        yield offer

        error = offer.rejections[-1] if offer.rejections else None
        if isinstance(error, MiscalibratedError) and best not in recalibrations:
            from mdrgen.network.search.risk.refine import recalibrated

            recalibrations.add(moved := recalibrated(problem, best, error.probabilities))
            task.found[moved] = task.found.pop(best)
            continue
        if best in recalibrations and not task.calibrated:
            task.calibrated = True
        else:
            task.attempt += 1
        dropped = {winner}
        if may_be_rejected and task.attempt <= _RETRIES:
            # Candidates that take a risk rest on the same samples, so they are all made again.
            dropped.update(by for one, by in task.found.items() if one.risky and best.risky)
            waiting = [one for one in STRATEGIES if one in waiting or one in dropped]
        task.found = {one: by for one, by in task.found.items() if by not in dropped}
        waiting = _gather(task, waiting, causes)


def _is_optimal(problem: Problem, found: Iterable[Candidate]) -> bool:
    if problem.trimmed or problem.promise.risk is not None:
        return False
    # The exact search takes a reply as a whole, and counts leaves that `most_silent` removes.
    has_replies = len(problem.channels) < len(problem.sensors)
    if problem.most_silent is not None and (has_replies or problem.settings.minimize == "leaves"):
        return False
    return any(one.optimal and one.fits(problem) for one in found)


def _gather(task: Task, strategies: Iterable[Strategy], causes: list[str]) -> list[Strategy]:
    """Run the strategies that apply, and return the others."""
    skipped = []
    for strategy in strategies:
        try:
            if strategy.applies(task):
                task.found.update(dict.fromkeys(strategy.candidates(task), strategy))
            else:
                skipped.append(strategy)
        except (GaveUpError, TooLargeError) as error:
            causes.append(error.message)
    return skipped


def _has_table(problem: Problem) -> bool:
    try:
        return any(_offers(Task(problem), []))
    except PromiseError:
        return False


def _narrower_margin(problem: Problem, best: Candidate) -> float | None:
    """Return a margin that makes every alarm both rise and clear, if this table's do not.

    A margin allows either answer near the threshold. Where no readings go beyond it, an alarm
    that never changes would keep the promise, and be of no use.
    """
    alarm = problem.promise
    if not isinstance(alarm, Alarm) or not alarm.margin or problem.settings.search:
        return None
    bits = alarm.codes(np.array(best.diagram.answers), len(problem.outputs))
    for output in np.flatnonzero(bits.min(axis=0) == bits.max(axis=0)).tolist():
        from mdrgen.network.search.extremes import extreme_reference

        if bits[0, output]:
            room = alarm.threshold - extreme_reference(problem, output, highest=False)
        else:
            room = max(extreme_reference(problem, output) - alarm.threshold, 0)
        if room >= 0:
            return significant(min(room, alarm.margin) / 2, 2)
    return None


def _refuse_oversize(problem: Problem) -> None:
    """Refuse at once a problem on which every strategy would only give up, and slowly."""
    if problem.rules:
        return
    for variable in problem.network:
        if isinstance(count := variable.table, Count):
            members = len(count.matching)
            if members * min(count.at_least, members - count.at_least + 1) > _MOST_COUNT_STATES:
                raise PromiseError(
                    f"{variable.name} counts {count.at_least:,} of {members:,} members, so "
                    f"inference is too slow to search with; keep the product of the two under "
                    f"{_MOST_COUNT_STATES:,}, for example by counting in groups"
                )
    if not problem.promise.per_reading:
        return
    inferred, risky = set(problem.inferred), problem.promise.risk is not None
    parents = (problem.network[sensor.variable].parents for sensor in problem.sensors)
    witnesses = sum(not inferred.isdisjoint(names) for names in parents)
    if witnesses > (_MOST_SAMPLED_WITNESSES if risky else _MOST_WITNESSES):
        raise PromiseError(
            f"{witnesses:,} sensors each tell of {', '.join(problem.inferred)} directly, and no "
            f"table can cover so many. Give the agent a few hundred of them at most, and set "
            f"`risk`, `errors` or `accuracy` to let it stop once the evidence is clear"
        )
    shape = grid_shape(problem)
    if not risky and prod(shape) > _WIDE_GRID and len(shape) == len(problem.sensors) <= _FEW_AXES:
        widest = problem.sensors[shape.index(max(shape))].variable
        raise PromiseError(
            f"{len(shape)} sensors have {prod(shape):,} combinations of readings, and a table "
            f"would need a branch for most of them. Use fewer states: the sensor {widest} has "
            f"{max(shape):,}, and some dozens usually say as much"
        )
