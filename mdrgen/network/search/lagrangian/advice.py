"""Finds limits on errors that can be kept, for a refusal to offer. Each offer has been tried."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np

from mdrgen.common.arrays import Floats
from mdrgen.common.errors import PromiseError, TooLargeError
from mdrgen.common.progress import Progress, quiet
from mdrgen.common.text import rounded_up, toml_key
from mdrgen.network.model.time import without_time
from mdrgen.network.problem.problem import Problem
from mdrgen.network.search.lagrangian.prices import LimitRows
from mdrgen.network.search.lagrangian.search import LagrangianSearch
from mdrgen.program.promise import ErrorLimits
from mdrgen.program.settings import Target

_MARGINS = (1.0, 1.04, 1.12, 1.3, 2.0)
"""The lowest rates that were found are multiplied by each of these in turn, until a fresh search
keeps them. Finer steps give tighter offers, and each step can take one more search."""

_USELESS_RATE = 0.5
"""If an offer lets a state be missed more often than this, an accuracy is offered as well."""

_ADVICE_EFFORT = 0.02
"""The effort for an offer in another promise's refusal. More gives tighter limits, but later."""


def refusal(search: LagrangianSearch, promise: ErrorLimits, progress: Progress) -> PromiseError:
    """Return the error for limits that a search has failed to keep."""
    progress("finding limits that can be kept")
    problem, rows = search.problem, search.limits(promise).rows
    proved = search.enumerated and search.floor >= search.dearest
    # The first offer raises all limits by the same amount. With two limits, and where searches
    # are quick, two more offers each keep one limit as it is and raise the other.
    slacks = [rows.sum(axis=1) / rows.sum(axis=1).min()]
    quick = search.enumerated or search.graph.predictor.independent
    if len(rows) == 2 and not isinstance(promise.errors, float) and quick:
        slacks += [np.array([1e-3, 1]), np.array([1, 1e-3])]
    margins = _MARGINS if search.enumerated else _MARGINS[1:]
    first, *others = (_loosened(search, promise, LimitRows(rows, each), margins) for each in slacks)
    offers = [first, *(one for one in others if one and _loosest(problem, one) < 1)]
    if not first or _loosest(problem, first) > _USELESS_RATE:
        offers.append(_best_accuracy(search, _MARGINS))
    ways = dict.fromkeys(written(one) for one in offers if one)
    verb = "can keep" if proved or not problem.sensors else "was found that keeps"
    cause = f"no table {verb} {written(promise)}"
    if not problem.sensors:
        cause += f", since no sensor tells of {problem.inferred[0]}"
    if not ways:
        return PromiseError(f"{cause}; use better sensors, or allow more silent ones")
    return PromiseError("\n  ".join([f"{cause}. These limits can be kept:", *ways]))


def other_promise(problem: Problem) -> Iterator[str]:
    """Yield limits that work, for a problem whose other promise was refused."""
    if len(problem.inferred) != 1 or not problem.sensors:
        return
    # With time, the controller search falls back on a table with no memory, so these limits hold.
    network = without_time(problem.network)
    whole = replace(problem, network=network, targets=(Target(problem.inferred[0]),))
    whole = whole.with_settings(alarm=None, most_likely=False, margin=0.0, risk=None, joint=False)
    with suppress(TooLargeError):
        search, tight = LagrangianSearch(whole, quiet, _ADVICE_EFFORT), ErrorLimits(errors=0.001)
        offer = _loosened(search, tight, search.limits(tight), _MARGINS[2:])
        if not offer or _loosest(whole, offer) > _USELESS_RATE:
            offer = _best_accuracy(search, _MARGINS[2:])
        if offer:
            advice = f"{written(offer)}, which limits how often the answer is not the truth"
            same = whole.targets == problem.targets
            yield advice if same else f"{advice}, inferring all of {problem.inferred[0]}"


def _best_accuracy(search: LagrangianSearch, margins: tuple[float, ...]) -> ErrorLimits | None:
    tight = ErrorLimits(accuracy=0.999)
    return _loosened(search, tight, search.limits(tight), margins)


def _loosened(
    search: LagrangianSearch, promise: ErrorLimits, limits: LimitRows, margins: tuple[float, ...]
) -> ErrorLimits | None:
    """Return the nearest promise of the same form that `compile` is shown to keep."""
    if not (nearest := search.nearest(limits)):
        return None
    states = search.problem.inferred_states
    tried = {promise} if promise == search.problem.promise else set()
    for margin in margins:
        looser = allowing(promise, states, search.graph.prior, nearest.rates, margin)
        if looser and looser not in tried:
            tried.add(looser)
            problem = search.problem.with_settings(errors=looser.errors, accuracy=looser.accuracy)
            fresh = LagrangianSearch(problem, quiet)
            if fresh.cheapest(fresh.limits(looser), any_one=True):
                return looser
    return None


def allowing(
    promise: ErrorLimits, states: Sequence[str], prior: Floats, rates: Floats, margin: float
) -> ErrorLimits | None:
    """Return the promise with each limit that these rates break raised to them, times a margin."""

    def raised(limit: float, rate: float) -> float:
        return limit if rate <= limit else min(rounded_up(rate * margin), 1.0)

    errors, accuracy = promise.errors, promise.accuracy
    if isinstance(errors, float) and raised(errors, rates.max()) < 1:
        errors = raised(errors, rates.max())
    elif errors:
        each = map(raised, promise.state_limits(states).tolist(), rates.tolist())
        errors = tuple(zip(states, each, strict=True))
    if accuracy:
        wrong = float((rates * prior).sum())
        accuracy = round(1 - raised(1 - accuracy, wrong), 12)
    return None if accuracy == 0 else ErrorLimits(errors, accuracy)


def _loosest(problem: Problem, promise: ErrorLimits) -> float:
    return float(promise.state_limits(problem.inferred_states).max()) if promise.errors else 0.0


def written(promise: ErrorLimits) -> str:
    """Return the settings as a deployment file has them."""
    settings = []
    if isinstance(promise.errors, tuple):
        pairs = (f"{toml_key(state)} = {limit:g}" for state, limit in promise.errors)
        settings.append(f"errors = {{ {', '.join(pairs)} }}")
    elif promise.errors:
        settings.append(f"errors = {promise.errors:g}")
    if promise.accuracy:
        settings.append(f"accuracy = {promise.accuracy:.12g}")
    return " with ".join(settings)
