"""Under a risk, a running score: a sequential test for many sensors that each say little.

A tree doubles with each such reading. Here the reference's log-odds are fitted as a sum with a term
per reading, and the terms are rounded to weights. The score's bin gives the answer, and after each
reading the walk stops in the outermost bins.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from math import ceil, log2

import numpy as np

from mdrgen.backend.table.encode import Stage, scored_table
from mdrgen.backend.table.layout import BINS, WEIGHT_BIAS, Score
from mdrgen.common.arrays import Floats, Ints, divided
from mdrgen.network.analysis.partial import tied_sensors
from mdrgen.network.problem.problem import Problem
from mdrgen.network.search.accept import acceptable
from mdrgen.network.search.answers import columns_of, most_accepted, within
from mdrgen.network.search.choose import Candidate
from mdrgen.network.search.risk.dataset import RiskDataset, WeightedRows
from mdrgen.network.search.risk.pruning import Relaxation
from mdrgen.network.search.scores.always import scored_candidate, trimmed_pool
from mdrgen.program.diagram import Answer, Diagram, DiagramBuilder, Node
from mdrgen.program.promise import Alarm

_MOST_NODES = 24_000
"""Pairs of a stage and a score. More round the weights less, and take longer to certify."""

_NARROWEST_BIN = 0.08
"""In log-odds. Narrower bins give finer answers, but span too little for a rare event."""

_CENTRES = (0.0, -0.5, 0.5)
"""A walk stops equally far on both sides of a centre. More shifts of it save reads, slowly."""


@dataclass(frozen=True, eq=False)
class _Step:
    """One reading. Its statistics are of the rows to fit, with a row for each score before it."""

    sensor: int
    weights: Ints
    price: float
    totals: Floats
    """The mass of the rows, and then their weight in each situation."""

    chances: Floats
    """(scores, branches, 1 + situations) Each branch's share of those."""

    failures: Floats
    """As `totals`, with the share for which the score's answer is wrong, after the reading."""


@dataclass(frozen=True, eq=False)
class RunningScore:
    problem: Problem
    check: WeightedRows
    start: int
    shift: int
    """A bin holds 2 to this power scores."""

    answers: list[Answer]
    steps: list[_Step]

    def pruned(self, charge: float, prices: Floats) -> Relaxation[list[int]]:
        """Choose each step's margin, taking a score's future not to depend on how it came about."""
        scores, worth = np.arange(BINS << self.shift), np.concatenate([[1.0], prices])
        depths = np.minimum(scores >> self.shift, BINS - 1 - (scores >> self.shift))
        margins, later = [BINS // 2], self.steps[-1].failures
        for before, step in zip(self.steps[-2::-1], self.steps[:0:-1], strict=True):
            onward = later.take(scores[:, None] + step.weights, axis=0, mode="clip")
            going = np.einsum("sbc,sbc->sc", step.chances, onward)
            going[:, 0] += step.price
            gains = (before.failures - going) * step.totals @ worth
            gains = np.bincount(depths, gains - charge * step.totals.any(axis=1))
            # The margin also keeps the next weight from taking the score below zero.
            least = min(-(int(step.weights.clip(max=0).min()) >> self.shift), BINS // 2)
            saved = np.append(0, gains[least:][::-1].cumsum())
            margins.append(BINS // 2 - int(saved.argmax()))
            later = np.where(depths[:, None] >= margins[-1], going, before.failures)
        return Relaxation(margins[::-1], prices, *self._checked(margins[::-1]))

    def _checked(self, margins: list[int]) -> tuple[float, Floats]:
        """Return the expected cost, and the rate of failure in each situation."""
        check, cost = self.check, 0.0
        rows, scores = np.arange(len(check.mass)), np.full(len(check.mass), self.start)
        for step, margin in zip(self.steps, margins, strict=True):
            cost += step.price * float(check.mass[rows].sum())
            scores[rows] += step.weights[check.branches[rows, step.sensor]]
            bins = scores[rows] >> self.shift
            rows = rows[(margin <= bins) & (bins < BINS - margin)]
        codes = columns_of(check.coding, self.answers).take(scores >> self.shift, mode="clip")
        return cost, check.weights[(codes < check.low[:, 0]) | (check.high[:, 0] < codes)].sum(0)

    def candidate(self, margins: list[int]) -> Candidate:
        """Return a scored table if possible, or else a diagram with a node for each score."""
        problem, cost = self.problem, self._checked(margins)[0]
        used = zip(self.steps, margins[: margins.index(BINS // 2) + 1], strict=False)
        stages = [Stage(step.sensor, step.weights.tolist(), margin) for step, margin in used]
        if not must_unroll(problem):
            score = Score(self.start, self.shift, 0)
            if table := scored_table(stages, *trimmed_pool(score, self.answers), problem):
                return scored_candidate(problem, table, cost, risky=True)
        return Candidate(self._unrolled(stages), cost, risky=True)

    def _unrolled(self, stages: list[Stage]) -> Diagram:
        """Within a reply each score has three nodes: if it may yet be lost, came, or was lost."""
        builder, problem = DiagramBuilder(), self.problem
        scores = np.arange(BINS << self.shift)
        leaves = [builder.answer(self.answers[score >> self.shift]) for score in scores]
        unsure = heard = lost = leaves
        for before, stage in reversed([*zip([None, *stages], stages, strict=False)]):
            sensor, here = stage.sensor, [leaves.copy() for _ in range(3)]
            arity, fails = problem.arities[sensor], problem.sensors[sensor].failure > 0
            opens = not before or not any({sensor, before.sensor} <= {*c} for c in problem.channels)
            edge = before.margin << self.shift if before else 0
            for score in range(edge, len(scores) - edge) if before else [self.start]:
                onward = scores.take(np.add(stage.weights, score), mode="clip").tolist()
                answered = tuple(heard[index] for index in onward[:arity])
                silent = [(unsure if fails else lost)[index] for index in onward[arity:]]
                here[0][score] = builder.useful_node(Node(sensor, answered, *silent))
                if not opens:
                    failed = heard[onward[-1]] if fails else None
                    here[1][score] = builder.useful_node(Node(sensor, answered, failed))
                    here[2][score] = lost[onward[-1]]
            unsure, heard, lost = here[:1] * 3 if opens else here
        return builder.finish(unsure[self.start])


def must_unroll(problem: Problem) -> bool:
    """A scored table could not refuse a reply of several sensors that is half lost."""
    return any(channel[1:] and problem.loss(channel[0]) for channel in problem.channels)


def running_scores(
    problem: Problem, dataset: RiskDataset, prices: Floats
) -> Iterator[RunningScore]:
    """Yield a score for each of a few centres; none unless there is one probability to follow.

    Only sensors that make no readings impossible are read, so that every path can share.
    """
    fit, tied, promise = dataset.fit, tied_sensors(problem), problem.promise
    channels = {s: channel for channel in problem.channels for s in channel if s not in tied}
    if len(fit.coding.outputs) != 1 or not channels:
        return
    penalty = np.einsum("rs,s->r", fit.weights, prices)
    prior, terms = _terms(problem, fit, penalty, list(channels))
    spread = {sensor: float(term[fit.branches[:, sensor]].std()) for sensor, term in terms.items()}
    worth = {
        channel: sum(spread.get(s, 0) ** 2 for s in channel) / (problem.costs.of(channel) + 1e-12)
        for channel in problem.channels
    }
    order = sorted(channels, key=lambda s: (-worth[channels[s]], channels[s][0], -spread[s]))
    widths = 8 * np.sqrt(np.cumsum([spread[sensor] ** 2 for sensor in order]))
    largest = max(np.abs(term).max() for term in terms.values())
    unit = max(widths.sum() / _MOST_NODES, largest / (WEIGHT_BIAS - 1), _NARROWEST_BIN / 8)
    unit = max(unit, _NARROWEST_BIN) if must_unroll(problem) else unit
    shift = max(ceil(log2(_NARROWEST_BIN / unit)), 0)
    rounded = {sensor: np.rint(terms[sensor] / unit).astype(np.int64) for sensor in order}
    weights: dict[int, Ints] = {sensor: each for sensor, each in rounded.items() if np.ptp(each)}
    doubtful = float(_log_odds(promise.threshold if isinstance(promise, Alarm) else 0.5))
    for centre in _CENTRES if weights else ():
        start = (BINS << shift) // 2 + round(((prior - doubtful) / 2 - centre) / unit)
        if start + next(iter(weights.values())).min() >= 0 and start < BINS << shift:
            yield _running_score(problem, dataset, penalty, weights, start, shift)


def _terms(
    problem: Problem, fit: WeightedRows, penalty: Floats, sensors: list[int]
) -> tuple[float, dict[int, Floats]]:
    """Return the log-odds before any reading, and what each reading adds to them.

    Start from what each reading says alone, then fit by least squares, a sensor at a time. Rows
    count for more where there is doubt. If nearly all references are 0 or 1, the start stays.
    """
    rows = slice(None, None, len(penalty) // 50_000 + 1 | 1)
    chance = fit.posterior[rows, fit.coding.outputs[0]]
    left = _log_odds(chance)
    weights = penalty[rows] * (np.abs(left) < 30) * (chance * (1 - chance) + 0.02)
    columns = np.ascontiguousarray(fit.branches[rows].T).astype(np.intp)
    sides = np.array([1 - chance, chance]).clip(0) * fit.mass[rows]
    prior = float(_log_odds(sides[1].sum() / sides.sum()))
    sides, left = divided(sides, sides.sum(axis=1, keepdims=True)), left - prior
    terms: dict[int, Floats] = {}
    for sensor in sensors:
        branches = problem.arities[sensor] + problem.may_be_silent(sensor)
        false, true = _sums(columns[sensor], sides, branches).T + 1 / len(chance)
        terms[sensor] = np.log(true / false)
        left -= terms[sensor][columns[sensor]]
    # With few doubtful rows for each sensor, least squares would fit noise.
    for _ in range(6 if np.count_nonzero(weights) > 20 * len(sensors) else 0):
        for sensor, term in terms.items():
            totals = np.bincount(columns[sensor], weights, len(term))
            change = divided(np.bincount(columns[sensor], weights * left, len(term)), totals)
            left -= change[columns[sensor]]
            term += np.where(totals > 0, change - np.average(change, weights=totals), 0)
    return prior, terms


def _running_score(
    problem: Problem,
    dataset: RiskDataset,
    penalty: Floats,
    weights: dict[int, Ints],
    start: int,
    shift: int,
) -> RunningScore:
    fit, size, steps = dataset.fit, BINS << shift, list[_Step]()
    last = start + np.sum([each[fit.branches[:, s]] for s, each in weights.items()], axis=0)
    answers = _answers(fit, penalty, (last >> shift).clip(0, BINS - 1))
    codes = columns_of(fit.coding, answers)[:, 0].repeat(1 << shift)
    masses, scores = np.column_stack([fit.mass, fit.weights]).T.copy(), np.full(len(last), start)
    for sensor, each in weights.items():
        cells = scores.clip(0, size - 1) * len(each) + fit.branches[:, sensor]
        flows = _sums(cells, masses, size * len(each)).reshape(size, len(each), -1)
        scores += each[fit.branches[:, sensor]]
        after, totals = scores.clip(0, size - 1), flows.sum(axis=1)
        wrong = (codes[after] < fit.low[:, 0]) | (fit.high[:, 0] < codes[after])
        failures = divided(_sums(after[wrong], masses[:, wrong], size), _sums(after, masses, size))
        failures[:, 0] = 0  # This column carries the cost, and a stop has none.
        price = problem.costs.next_read(sensor, (step.sensor for step in steps))
        steps.append(_Step(sensor, each, price, totals, divided(flows, totals[:, None]), failures))
    return RunningScore(problem, dataset.check, start, shift, answers, steps)


def _answers(fit: WeightedRows, penalty: Floats, bins: Ints) -> list[Answer]:
    """Return each bin's answer, from the rows that end in it, or else in the nearest bin.

    A walk that stops early would mostly have gone on to a reference near 0 or 1. So the answers
    that only just suit those two stand in every bin where they suit most rows.
    """
    coding, certain = fit.coding, np.eye(2)[:, -len(fit.coding.problem.outputs) :]
    ends = acceptable(coding.problem, certain, certain)
    outer, answers, used = np.array([ends.high[0], ends.low[1]]), [], np.unique(bins)
    for rows in (np.flatnonzero(bins == at) for at in used):
        low, high, weights = fit.low[rows], fit.high[rows], penalty[rows]
        suited = weights @ within(outer, low, high)
        if suited.max() > 0.9 * weights.sum():
            low = high = outer[[suited.argmax()] * len(rows)]
        answers.append(most_accepted(coding, low, high, weights))
    return [answers[np.abs(used - at).argmin()] for at in range(BINS)]


def _log_odds(chance: Floats | float) -> Floats:
    return np.log(np.maximum(chance, 1e-300)) - np.log(np.maximum(1 - chance, 1e-300))


def _sums(labels: Ints, weights: Floats, count: int) -> Floats:
    return np.column_stack([np.bincount(labels, column, count) for column in weights])
