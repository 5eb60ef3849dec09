"""The weighted rows of readings that a tree is grown on, and checked against, under a risk."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import ceil

import numpy as np

from mdrgen.common.arrays import Floats, Ints, divided
from mdrgen.common.errors import GaveUpError
from mdrgen.common.text import rounded_up
from mdrgen.network.analysis.ranges import ruled_out
from mdrgen.network.analysis.situations import (
    Situation,
    least_risk,
    sample_size,
    samples,
    shares,
    situations,
)
from mdrgen.network.model.inference import posterior as prior_of
from mdrgen.network.problem.problem import Problem
from mdrgen.network.problem.reference import Reference, draw, evaluate, grid_readings
from mdrgen.network.search.accept import Coding, acceptable, refuse_unreachable_alarm
from mdrgen.network.search.extremes import extreme_reference
from mdrgen.network.search.task import Task

_SEED = 0x5EA2
"""It differs from the certifier's seed, so that a table is judged on other samples."""

_USUAL_RISK = 0.01
"""A higher risk needs fewer rows to certify, but about as many to grow a tree on."""

_MOST_ROWS = 2**19
"""More enumerated rows are subsampled. Growth is then quicker, but its rates are estimates."""

_CERTIFIER_DEVIATIONS = 5.6
"""How far above a sampled rate the certifier's limit lies, in standard deviations."""


@dataclass(frozen=True, eq=False)
class WeightedRows:
    coding: Coding
    branches: Ints
    """(rows, sensors) Each sensor's state; silence follows its last state."""

    mass: Floats
    weights: Floats
    """(rows, situations) Each column sums to 1."""

    posterior: Floats
    """(rows, outputs)"""

    low: Ints
    high: Ints

    def under(self, problem: Problem) -> "WeightedRows":
        """Return the same rows, for the same problem with another bound or margin."""
        accepted = acceptable(problem, self.posterior, self.posterior)
        return replace(self, coding=accepted.coding, low=accepted.low, high=accepted.high)


@dataclass(frozen=True, eq=False)
class RiskDataset:
    """Rows to fit a table to, and rows to judge it by. If enumerated, they are one object."""

    fit: WeightedRows
    check: WeightedRows
    noise: Floats
    """By situation: the margin for sampling error, as a multiple of the risk's square root."""

    risk: float
    calibrated: bool = False
    """See `Task.calibrated`."""

    def allowed(self) -> Floats:
        """Return the rates on `check` at which the certifier should accept a table."""
        return self.risk * (1 - 1e-9) - self.noise * np.sqrt(self.risk)

    def under(self, problem: Problem) -> "RiskDataset":
        return replace(self, fit=self.fit.under(problem), check=self.check.under(problem))


def dataset_of(task: Task) -> RiskDataset:
    """Return the rows of a problem that has a risk: enumerated if possible, or else sampled."""
    problem, risk = task.problem, task.problem.promise.risk
    assert risk is not None
    if task.enumerable:
        refuse_unreachable_alarm(problem, task.reference().posterior.max(axis=0))
        return enumerated_dataset(problem, task.reference(), risk)
    least = least_risk(problem)
    if least == 1:
        raise GaveUpError("a risk needs too many samples of a model that is so densely connected")
    if risk < least:
        raise GaveUpError(
            f"a risk below {rounded_up(least):g} needs too many samples of this model"
        )
    task.progress("sampling each situation")
    return sampled_dataset(problem, risk)


def _too_rare(problem: Problem, situation: Situation, seen: int) -> GaveUpError:
    message = (
        f"a risk cannot be established for when {situation.label}: that cannot be ruled out, "
        f"but is so rare that {f'only {seen}' if seen else 'no'} samples reached it"
    )
    for output, due in situation.decided:
        if due:
            message += f" (the highest posterior found is {extreme_reference(problem, output):.6g})"
    return GaveUpError(message)


def enumerated_dataset(problem: Problem, reference: Reference, risk: float) -> RiskDataset:
    """Take every possible combination; or of very many, the heavy ones and some of the rest."""
    cases, possible = situations(problem, exact=True), np.flatnonzero(reference.mass)

    def weights_of(rows: Ints) -> Floats:
        readings = grid_readings(problem, rows)
        held = shares(problem, cases, readings, reference.posterior[rows])
        return held * reference.mass[rows, None]

    def rows_of(rows: Ints, chance: Floats | float) -> WeightedRows:
        weights = (weights_of(rows).T / chance).T
        mass, posterior = reference.mass[rows] / chance, reference.posterior[rows]
        return _rows(problem, grid_readings(problem, rows), mass, weights, posterior)

    if len(possible) <= _MOST_ROWS:
        every = rows_of(possible, 1.0)
        arising = np.flatnonzero(every.weights.any(axis=0))
        every = replace(every, weights=every.weights[:, arising])
        return RiskDataset(every, every, np.zeros(len(arising)), risk)
    blocks = np.array_split(possible, 2 * len(possible) // _MOST_ROWS)
    totals = sum(weights_of(block).sum(axis=0) for block in blocks)
    scale = 1 / np.where(totals, totals, 1)
    importance = np.concatenate([(weights_of(block) * scale).sum(axis=1) for block in blocks])
    chance = np.minimum(importance * _MOST_ROWS, 1)
    rng = np.random.default_rng(_SEED)
    parts = []
    for _ in range(2):
        taken = rng.random(len(chance)) < chance
        rows = rows_of(possible[taken], chance[taken])
        parts.append(replace(rows, weights=rows.weights[:, np.flatnonzero(totals)]))
    return RiskDataset(
        parts[0], parts[1], np.full(np.count_nonzero(totals), 2 / np.sqrt(_MOST_ROWS)), risk
    )


def sampled_dataset(problem: Problem, risk: float, share: float = 1.0) -> RiskDataset:
    """Sample each situation by itself: a `share` of as many rows as the certifier will take."""
    every = situations(problem, exact=False)
    cases = [case for case in every if not ruled_out(problem, case)]
    size = sample_size(problem, risk)
    wanted = ceil(share * max(size, sample_size(problem, _USUAL_RISK) / 2))
    drawn = []
    for index, case in enumerate(cases):
        blocks = list(samples(problem, case, wanted, np.random.default_rng([_SEED, index])))
        if (seen := sum(len(block.readings) for block in blocks)) * risk < 45 * share:
            raise _too_rare(problem, case, seen)
        readings = np.concatenate([block.readings for block in blocks])
        drawn.append((readings, np.concatenate([block.reference.posterior for block in blocks])))
    chances = _chances(problem, cases)
    halves = []
    for half in (slice(0, None, 2), slice(1, None, 2)):
        sizes = np.array([len(readings[half]) for readings, _ in drawn])
        weights = np.repeat(np.eye(len(cases), dtype=np.float32), sizes, axis=0)
        readings = np.concatenate([readings[half] for readings, _ in drawn])
        posterior = np.concatenate([posterior[half] for _, posterior in drawn])
        mass = np.repeat(chances / sizes, sizes)
        halves.append(_rows(problem, readings, mass, weights, posterior))
    # A situation that ran out of tries here does so for the certifier too.
    certified = np.where(2 * sizes + 2 < wanted, np.minimum(2 * sizes, size), size)
    noise = _CERTIFIER_DEVIATIONS / np.sqrt(certified) + np.sqrt(1 / sizes + 1 / certified)
    return RiskDataset(halves[0], halves[1], noise, risk)


def _chances(problem: Problem, cases: Sequence[Situation]) -> Floats:
    """Return how often each situation arises. It only weighs costs, so an estimate will do."""
    if not problem.promise.decides:
        truths = (tuple(zip(*case.truth, strict=True)) for case in cases)
        return np.array([prior_of(problem.network, n, problem.given)[s] for n, s in truths])
    readings = draw(problem, 20_000, np.random.default_rng(_SEED))
    held = shares(problem, cases, readings, evaluate(problem, readings).posterior)
    return (held.sum(axis=0) + 0.5) / len(readings)


def _rows(
    problem: Problem, readings: Ints, mass: Floats, weights: Floats, posterior: Floats
) -> WeightedRows:
    kind = np.int8 if max(problem.arities, default=0) < 128 else np.int16
    branches = np.where(readings < 0, np.array(problem.arities, kind), readings.astype(kind))
    weights, mass = divided(weights, weights.sum(axis=0, dtype=float)), mass / mass.sum()
    accepted = acceptable(problem, posterior, posterior)
    return WeightedRows(
        accepted.coding, branches, mass, weights, posterior, accepted.low, accepted.high
    )
