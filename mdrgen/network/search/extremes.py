"""What the least and the greatest reference show: for advice, and to spare a search."""

from itertools import combinations
from math import comb, prod

import numpy as np

from mdrgen.common.text import rounded_down
from mdrgen.network.problem.problem import Problem
from mdrgen.network.problem.reference import Reference, draw, evaluate, grid_shape, tabulate
from mdrgen.network.search.accept import acceptable
from mdrgen.program.promise import Alarm, Bound

_MOST_ENUMERATED = 2**18
"""The most combinations times outputs for an exact extreme. Past it, hill climbing is quicker."""

_MOST_READINGS = 2**24
"""The most readings in one climb. More would suit thousands of sensors, but take longer."""

_MOST_ASSIGNMENTS = 2**21
"""With more partial assignments, a proof of cost takes as long as the search that it spares."""

_MOST_OUTPUTS = 8
"""The outputs that are looked at. Each takes a search for its extremes."""


def extreme_reference(problem: Problem, output: int, highest: bool = True) -> float:
    """Return the highest or lowest reference that some readings are found to give.

    Where they are too many to enumerate, climb from samples by changing readings that help.
    """
    sign = 1 if highest else -1
    if prod(grid_shape(problem)) * len(problem.outputs) <= _MOST_ENUMERATED:
        reference = tabulate(problem)
        return sign * float((sign * reference.posterior[reference.mass > 0, output]).max())
    rng, sensors = np.random.default_rng(0), len(problem.sensors)
    most_rows = max(_MOST_READINGS // sensors // 8, 64)
    changes = np.array([(s, v) for s, arity in enumerate(problem.arities) for v in range(arity)])
    rows, best, work = draw(problem, min(2000, most_rows), rng), -np.inf, 0
    while work < _MOST_READINGS:
        reference = evaluate(problem, rows)
        scores = np.where(reference.mass > 0, sign * reference.posterior[:, output], -np.inf)
        if scores.max() <= best:
            break
        best, work = float(scores.max()), work + rows.size
        tried = rng.permutation(changes)[:most_rows]
        rows = np.repeat(rows[[scores.argmax()]], len(tried), axis=0)
        rows[np.arange(len(tried)), tried[:, 0]] = tried[:, 1]
    return sign * best


def never_failing_costs_more(problem: Problem, reference: Reference, cost: float) -> bool:
    """Show that no few readings are enough to stop at, or return False.

    They are not, if the other sensors can complete them in two ways that share no answer. The ways
    tried are those of the least and the greatest reference.
    """
    shape = grid_shape(problem)
    prices = np.sort(problem.costs.prices[: len(shape)]).cumsum()  # Shared costs only add to it.
    few = int(np.searchsorted(prices, cost, side="right"))
    if few >= len(shape) or comb(len(shape), few) * max(shape) ** few > _MOST_ASSIGNMENTS:
        return False
    possible = np.flatnonzero(reference.mass)
    chances = reference.posterior[possible, -1]
    extremes = possible[[chances.argmin(), chances.argmax()]]
    digits = np.unravel_index(extremes, shape)
    moves = [
        (np.arange(size) - digits[channel][:, None]) * prod(shape[channel + 1 :])
        for channel, size in enumerate(shape)
    ]
    completions = []
    for channels in combinations(range(len(shape)), few):
        rows = extremes[:, None]
        for channel in channels:
            rows = (rows[:, :, None] + moves[channel][:, None]).reshape(2, -1)
        completions.append(rows)
    rows = np.hstack(completions)
    if not reference.mass[rows].all():
        return False
    one, other = (acceptable(problem, ends, ends) for ends in reference.posterior[rows])
    low, high = np.maximum(one.low, other.low), np.minimum(one.high, other.high)
    return not one.coding.feasible(low, high).any()


def why_constant(problem: Problem) -> str:
    """Return a sentence for the summary, for a problem whose table has one answer."""
    promise = problem.promise
    ranges = [
        (extreme_reference(problem, output, False), extreme_reference(problem, output), output)
        for output in range(min(len(problem.outputs), _MOST_OUTPUTS))
    ]
    low, high, output = max(reversed(ranges), key=lambda one: round(one[1] - one[0], 12))
    if high - low < 1e-9:
        return "no sensor matters, so the answer is constant"
    moves = f"the sensors move P({problem.event_name(problem.outputs[output])})"
    moves += f" from {low:.3g} to {high:.3g}"
    ways = [f"alarm = {(low + high) / 2:.3g}"]
    if isinstance(promise, Bound):
        cause = f"the bound {promise.bound:g} is too wide to tell the readings apart"
        bound = rounded_down(min((high - low) / 4, promise.bound / 2), 1)
        if bound >= 1 / promise.scale:
            ways.insert(0, f"bound = {bound:g}")
        elif bound >= 1 / 65535:
            ways.insert(0, f"bound = {bound:g} with bits = 16")
    elif isinstance(promise, Alarm):
        cause = f"all readings allow the same answer at {promise}"
    else:
        cause = f"one state is a good enough answer to all readings under {promise}"
    if promise.risk is not None:
        cause += ", or they differ more rarely than the risk"
    if not isinstance(promise, Alarm) and problem.distributions:
        ways[-1] += f" on {problem.event_name(problem.outputs[output])}"
    return f"the answer is constant, because {cause}: {moves}; {' or '.join(ways)} would use them"
