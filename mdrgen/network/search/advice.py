"""Explains a refusal or a constant answer, and names settings that were tried and do work."""

from bisect import bisect_left
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from math import log10, prod

import numpy as np

from mdrgen.common.errors import GaveUpError, PromiseError, TooLargeError
from mdrgen.common.progress import Progress, quiet
from mdrgen.common.text import rounded_up
from mdrgen.network.analysis.odds import odds_of
from mdrgen.network.analysis.ranges import overall_limits, part_of
from mdrgen.network.analysis.situations import least_risk, row_work, sample_size, situations
from mdrgen.network.problem.problem import Problem
from mdrgen.network.problem.reference import (
    MOST_COMBINATIONS,
    enumerable,
    grid_shape,
    listing_work,
    tabulate,
)
from mdrgen.network.search.accept import refuse_unreachable_alarm
from mdrgen.network.search.bounded import bounded_parts, by_swing, leading
from mdrgen.network.search.enumerated.cells import cells_of
from mdrgen.network.search.extremes import extreme_reference
from mdrgen.network.search.lagrangian.advice import other_promise, written
from mdrgen.network.search.risk.dataset import sampled_dataset
from mdrgen.network.search.risk.trees import reachable_risk
from mdrgen.network.search.scores.intervals import summed_candidates
from mdrgen.program.promise import TIE, Alarm, Bound, ErrorLimits

_MOST_WORK = 1e9
"""Entries of tables in the inference for one suggestion. More would make refusals slow."""

_FEWEST_ROWS = 4000
"""If that work gives fewer samples, a compile with a risk would take minutes, so none is named."""

_LEAST_RISK, _USEFUL_RISK, _MOST_RISK = 0.01, 0.05, 0.3
"""The range of risks that are suggested. Above the middle one, a looser promise is tried too."""

_ROUND_VALUES = (0.02, 0.05, 0.1, 0.2)
"""The bounds and margins at which the slower checks are made."""

_MORE_ERRORS = (1.2, 1.5, 2, 3, 5, 10, 100)
"""Factors on limits that need too much flash. Bisection tries three, each with a whole search."""


def refusal(problem: Problem, causes: Sequence[str], progress: Progress) -> PromiseError:
    """Return the error for a problem with no table, given why the strategies gave up."""
    promise, causes = problem.promise, list(dict.fromkeys(causes))
    if not promise.per_reading or problem.settings.search:
        return PromiseError("; ".join(causes) or "no table was found that keeps the promise")
    if isinstance(promise, Bound) and promise.bound < 0.5 / promise.scale:
        finer = ", or bits = 16" if promise.bits < 16 else ""
        return PromiseError(
            f"{promise.bits}-bit answers cannot keep the bound {promise.bound:g}: rounding alone "
            f"needs {rounded_up(0.5 / promise.scale):g}{finer}"
        )
    if promise.risk is not None:
        causes.insert(0, f"no table was found that keeps the promise at risk {promise.risk:g}")
    elif not enumerable(problem) and prod(grid_shape(problem)) <= MOST_COMBINATIONS:
        causes.insert(
            0,
            f"{len(problem.sensors)} sensors have {prod(grid_shape(problem)):,} combinations of "
            "readings, which are too many to check by inference on this model",
        )
    elif not enumerable(problem) or not causes:
        digits = sum(map(log10, grid_shape(problem)))
        causes.insert(
            0,
            f"no table keeps the promise for every combination of readings: {len(problem.sensors)} "
            f"sensors have about 10^{digits:.0f}, and too many matter",
        )
    progress("trying other settings")
    cause, ways = "; ".join(causes), [*_risks(problem), *_wider(problem), *_fewer_sensors(problem)]
    ways += other_promise(problem)
    if not ways:
        return PromiseError(f"{cause}; no nearby setting works either: use fewer sensors or peers")
    aside = "" if problem.settings.flash is None else ", given enough flash"
    return PromiseError("\n  ".join([f"{cause}. Any of these would work{aside}:", *ways]))


def over_flash(
    problem: Problem, error: PromiseError, has_table: Callable[[Problem], bool], progress: Progress
) -> PromiseError:
    """Add to the error the tightest promise at which a table fits, found by bisection."""
    promise = problem.promise
    if isinstance(promise, ErrorLimits):
        searched, scaled = replace(problem, rules=()), map(promise.scaled, _MORE_ERRORS)
        looser = {
            written(one): searched.with_settings(errors=one.errors, accuracy=one.accuracy)
            for one in scaled
        }
        nothing, found = "no nearby limits", "these limits were found to fit:"
    else:
        key, values = promise.tolerance_key, [rounded_up(max(promise.tolerance, 0.001) * 1.001)]
        while values[-1] < 0.99:
            values.append(rounded_up(values[-1] * 1.001))
        looser = {f"{value:g}": problem.with_tolerance(value) for value in values}
        nothing, found = f"no {key}", f"the tightest {key} found to fit is"

    def fits(words: str) -> bool:
        progress(f"trying {looser[words].promise}")
        return has_table(looser[words])

    first = bisect_left(list(looser), True, key=fits)
    if first == len(looser):
        return PromiseError(f"{error}; {nothing} would fit; allow more flash")
    return PromiseError(f"{error}; {found} {list(looser)[first]}")


def refuse_by_limits(problem: Problem) -> None:
    """Refuse an alarm that is proved to be out of reach, without listing the readings."""
    assert isinstance(problem.promise, Alarm)
    limits = overall_limits(problem)[1]
    reached = limits.copy()
    unreachable = np.flatnonzero(limits < problem.promise.threshold - TIE).tolist()
    if unreachable:
        reached[unreachable[0]] = extreme_reference(problem, unreachable[0])
        refuse_unreachable_alarm(problem, reached, limits)


def _risks(problem: Problem) -> Iterator[str]:
    """Grow small trees on samples: for the promise as asked, then looser until the risk is low."""
    try:
        rows = sample_size(problem, _LEAST_RISK) * len(situations(problem, exact=False))
        share = min(0.4, _MOST_WORK / row_work(problem) / rows)
        if share * rows < _FEWEST_ROWS:
            return
        dataset = sampled_dataset(problem, _LEAST_RISK, share)
    except (GaveUpError, TooLargeError):
        return
    promise, most = problem.promise, _MOST_RISK
    looser = [value for value in _ROUND_VALUES[1:] if value > 1.5 * promise.tolerance]
    for value in [promise.tolerance, *looser[:2]]:
        least, change = 2 * least_risk(problem), f" with {promise.tolerance_key} = {value:g}"
        if value == promise.tolerance:
            least, change = max(least, 1.5 * (promise.risk or 0)), ""
        reachable = reachable_risk(problem.with_tolerance(value), dataset)
        if (risk := rounded_up(max(reachable, least))) <= most:
            most = 0.8 * risk
            yield f"risk = {risk:g}{change}"
        if risk <= _USEFUL_RISK:
            return


def _wider(problem: Problem) -> Iterator[str]:
    """Find the tightest bound or margin at which some table never fails."""
    parts = [part for part, _ in bounded_parts(problem, quiet, (2**12,), skip_hopeless=False)]
    odds, value = odds_of(problem), rounded_up(max(problem.promise.tolerance, 0.002) * 1.05)
    while value < 0.4:
        looser = problem.with_tolerance(value)
        summed = odds and value in _ROUND_VALUES and summed_candidates(looser, odds)
        if summed or any(part.answerable(looser) for part in parts):
            aside = "" if problem.promise.risk is None else ", with no risk"
            yield f"{problem.promise.tolerance_key} = {value:g}{aside}"
            return
        value = min([rounded_up(value * 1.05), *(v for v in _ROUND_VALUES if v > value)])


def _fewer_sensors(problem: Problem) -> Iterator[str]:
    """Name the most telling sensors that can be enumerated, if they can keep the promise."""
    ranking = by_swing(problem)
    try:
        for rows in (2**16, 2**14, 2**12, 2**8):
            part = part_of(problem, leading(problem, ranking, rows))
            if listing_work(part) <= _MOST_WORK / 4:
                break
        reference = tabulate(part)
        cells_of(part, reference.mass, reference.posterior)
    except (PromiseError, TooLargeError):
        return
    if 0 < len(part.sensors) < len(problem.sensors):
        own = ",".join(sensor.variable for sensor in part.sensors if sensor.peer is None)
        words = f"only the sensors {own or 'of peers'}"
        if part.peers:
            words += ", and the peers " + ", ".join(dict.fromkeys(p.name for p in part.peers))
        elif problem.peers:
            words += ", and no peers"
        yield words
