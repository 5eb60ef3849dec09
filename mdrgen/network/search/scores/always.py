"""A table that adds up the log-odds itself, where each sensor contributes a term of its own.

Each term is rounded to a whole weight, and the mote keeps their sum: the score. Scores fall into
bins, each with one answer. The walk stops in a bin whose answer keeps the promise whatever the
unread sensors say. So the table grows with the number of sensors, and not with their combinations.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import islice

import numpy as np

from mdrgen.backend.table.decode import decode
from mdrgen.backend.table.encode import Stage, scored_table
from mdrgen.backend.table.layout import BINS, Score
from mdrgen.backend.table.table import Table
from mdrgen.common.arrays import Floats, Ints
from mdrgen.network.analysis.odds import Odds
from mdrgen.network.problem.problem import COST_SLACK, Problem
from mdrgen.network.search.answers import columns_of, nearest, within
from mdrgen.network.search.choose import Candidate, cost_comes_first
from mdrgen.network.search.scores.intervals import (
    MOST_EDGES,
    accepted_over,
    reading_order,
    summed_candidates,
    widest_interval,
)
from mdrgen.network.search.task import Task
from mdrgen.program.diagram import Answer

_BIN_SHARES = (0.7, 0.55, 0.4, 0.25)
"""A bin's width, as a share of the widest interval of sums that always has an answer. Wider bins
need fewer answers. Narrower ones stop sooner, and leave more room for the weights' rounding."""

_FINEST_SHIFT = 5
"""A bin holds at most 2 to this power scores. More round the weights less, but are slower to
certify, since each score at each stage is a node of the decoded diagram."""

_SPARES = (0.4, 0.2, 0.0)
"""How many log-odds a walk goes on past the earliest possible stop. The first that costs little
enough is taken. At 0, the usual answer for a rare event would be wrong by the whole bound."""

_MOST_SUM = 40.0
"""Log-odds this far apart give references of 0 and 1, for every purpose here."""


@dataclass(frozen=True, eq=False)
class _Bins:
    """Ranges of the sum of all terms, in which each unread sensor counts with its middle term."""

    lowest: float
    width: float
    answers: list[Answer]
    codes: Ints
    """(bins, columns) The answers, as `Accepted` has them."""


def candidates(task: Task) -> list[Candidate]:
    """Return a scored table, and diagrams over intervals of the same sums."""
    assert task.odds
    task.progress("adding up the log-odds")
    rivals, found = [one for one in task.found if not one.risky], []
    # With one group of two outcomes, each count is a sum already.
    if not task.counts or [len(group.outcomes) for group in task.counts.groups] != [2]:
        most_edges = min([MOST_EDGES, *(2 * one.branches for one in rivals)])
        found = summed_candidates(task.problem, task.odds, most_edges)
    least = min((one.least_cost for one in rivals + found), default=np.inf)
    return found + scored_candidates(task.problem, task.odds, least)


def scored_candidates(problem: Problem, odds: Odds, least_cost: float = np.inf) -> list[Candidate]:
    """Return the smallest table whose cost can be accepted, if the rounding leaves any."""
    for spare in (0.0,) if problem.promise.decides else _SPARES:
        found = list(_tables(problem, odds, spare))
        if not found:
            return []
        least_cost = min(least_cost, *(cost for _, cost in found))
        limit = (1 + COST_SLACK) * least_cost if cost_comes_first(problem) else np.inf
        if found := [(table, cost) for table, cost in found if cost <= limit]:
            break
    else:
        return []
    table, cost = min(found, key=lambda one: (one[0].flash_bytes, one[1]))
    return [scored_candidate(problem, table, cost)]


def scored_candidate(problem: Problem, table: Table, cost: float, risky: bool = False) -> Candidate:
    diagram = decode(table, problem)
    return Candidate(diagram, cost, risky=risky, table=replace(table, nodes=len(diagram.nodes)))


def trimmed_pool(score: Score, answers: list[Answer]) -> tuple[Score, list[Answer]]:
    """Store a run of equal answers at either end once: a bin outside takes the nearest answer."""
    changes = [at for at in range(1, len(answers)) if answers[at] != answers[at - 1]]
    first, last = (changes[0] - 1, changes[-1]) if changes else (len(answers) - 1,) * 2
    return replace(score, first_bin=score.first_bin + first), answers[first : last + 1]


def _tables(problem: Problem, odds: Odds, spare: float) -> Iterator[tuple[Table, float]]:
    # The bins must span all sums that the sensors read can give, and the unread ones can undo.
    _, least, most = reading_order(odds)
    unread = most - least
    span, widest = np.minimum(unread, unread[0] - unread).max(), widest_interval(problem, odds)
    widths = [share * min(widest, 1) for share in _BIN_SHARES]
    for width in (width for width in widths if width * BINS > span):
        for bins in _bins(problem, odds, width, spare):
            tries = (_table(problem, odds, bins, shift) for shift in range(2, _FINEST_SHIFT + 1))
            yield from islice(filter(None, tries), 1)


def _centre(problem: Problem, odds: Odds) -> float:
    """Return the middle of the sums around which the answer is most in doubt."""
    sums = np.arange(-_MOST_SUM, _MOST_SUM, 0.02)
    doubtful = sums[~accepted_over(problem, odds, sums - 2, sums + 2).answerable()]
    return float(doubtful[0] + doubtful[-1]) / 2 if len(doubtful) else 0.0


def _bins(problem: Problem, odds: Odds, width: float, spare: float) -> Iterator[_Bins]:
    """Give each bin the answer that suits the widest interval of sums around its middle.

    Then yield the same with the two outermost answers in all bins that they suit. That needs
    fewer answers, but some walks stop later.
    """
    lowest = _centre(problem, odds) - width * BINS / 2
    middles, radii = lowest + width * (np.arange(BINS) + 0.5), np.zeros(BINS)
    for step in _MOST_SUM / 2.0 ** np.arange(1, 14):
        wider = radii + step
        fits = accepted_over(problem, odds, middles - wider, middles + wider).answerable()
        radii = np.where(fits, wider, radii)
    radii = np.maximum(radii - spare, np.minimum(radii, width))
    accepted = accepted_over(problem, odds, middles - radii, middles + radii)
    coding = accepted.coding
    rows = zip(accepted.low, accepted.high, odds.reference(middles)[:, coding.outputs], strict=True)
    answers = [nearest(coding, *row) for row in rows]
    codes = columns_of(coding, answers)
    yield _Bins(lowest, width, answers, codes)

    near = accepted_over(problem, odds, middles - width, middles + width)
    suits = within(codes[[0, -1]], near.low, near.high)
    taken = np.select([suits[:, 0], suits[:, 1]], [0, BINS - 1], np.arange(BINS))
    yield _Bins(lowest, width, [answers[index] for index in taken], codes[taken])


def _table(problem: Problem, odds: Odds, bins: _Bins, shift: int) -> tuple[Table, float] | None:
    """Return the table with 2**shift scores to a bin and its expected cost, if there is one."""
    order, least, most = reading_order(odds)
    unit, middles = bins.width / 2**shift, (least + most) / 2
    exact = (middles[0] - bins.lowest) / unit - 0.5
    start, drift = round(exact), exact - round(exact)
    if not 0 <= start < BINS << shift:
        return None
    # For each score that the walk can have: the true sum's range, and the chance for each cause.
    scores, low, high, flows = np.array([start]), np.zeros(1), np.zeros(1), odds.prior[None]
    stages, ends, cost, edges = [], [], 0.0, 0
    for depth, sensor in enumerate(order, 1):
        terms = odds.terms[sensor]
        weights, drift = _rounded((terms + middles[depth] - middles[depth - 1]) / unit, drift)
        cost += float(flows.sum()) * problem.costs.next_read(sensor, order[: depth - 1])
        edges += len(scores) * len(terms)
        scores, merged = np.unique(np.add.outer(scores, weights).ravel(), return_inverse=True)
        if scores[0] < 0 or edges > MOST_EDGES:
            return None
        lows, highs = np.add.outer(low, terms).ravel(), np.add.outer(high, terms).ravel()
        low, high = np.full(len(scores), np.inf), np.full(len(scores), -np.inf)
        np.minimum.at(low, merged, lows)
        np.maximum.at(high, merged, highs)
        flows = (flows[:, None] * odds.chances[sensor].T).reshape(-1, 2)
        flows = np.column_stack([np.bincount(merged, flow) for flow in flows.T])

        at = scores >> shift
        accepted = accepted_over(problem, odds, low + least[depth], high + most[depth])
        codes = bins.codes[np.minimum(at, BINS - 1)]
        unsure = at[~((accepted.low <= codes) & (codes <= accepted.high)).all(axis=1)]
        margin = int(np.minimum(unsure, BINS - 1 - unsure).min(initial=BINS // 2))
        stages.append(Stage(sensor, weights.tolist(), margin))
        goes = (margin <= at) & (at < BINS - margin)
        ends += np.minimum(at[~goes], BINS - 1).tolist()
        scores, low, high, flows = scores[goes], low[goes], high[goes], flows[goes]
        if not len(scores):
            break
    else:
        return None

    pool = trimmed_pool(Score(start, shift, min(ends)), bins.answers[min(ends) : max(ends) + 1])
    table = scored_table(stages, *pool, problem)
    return (table, cost) if table else None


def _rounded(terms: Floats, drift: float) -> tuple[Ints, float]:
    """Round terms so that their errors lie close together, and make up for the drift so far.

    The drift is how far the score lags behind the true sum. Return the weights and the new drift.
    """
    options = np.rint(terms + drift + np.linspace(-0.5, 0.5, 17)[:, None])
    errors = terms + drift - options
    middles = (errors.min(axis=1) + errors.max(axis=1)) / 2
    best = np.lexsort([abs(middles), np.ptp(errors, axis=1).round(9)])[0]
    return options[best].astype(np.int64), float(middles[best])
