"""Tests what a proof takes from the model's structure against plain inference on all sensors.

The search rests on the same counts, sums and limits, so a fault in finding them would otherwise
hide in both. A false identity between probabilities fails on almost any readings, so a few will do.
"""

import numpy as np

from mdrgen.common.arrays import Ints
from mdrgen.common.errors import CheckError
from mdrgen.network.analysis.counts import Counts
from mdrgen.network.analysis.odds import Odds
from mdrgen.network.analysis.ranges import Ranges
from mdrgen.network.problem.problem import Problem
from mdrgen.network.problem.reference import Reference, draw, evaluate

_SEED = 0xC405
_ROWS = 64
"""Rows of each kind of test readings. Each takes one inference on all sensors."""

_TOLERANCE = 1e-7
"""Relative. It allows for rounding in a product over thousands of sensors."""


def check_counts(counts: Counts) -> None:
    """Shuffling the units of each group must change no probability."""
    readings, reference = _probes(counts.problem)
    rng, shuffled = np.random.default_rng(_SEED), readings.copy()
    for group in counts.groups:
        units = np.array(group.units)
        for row in shuffled:
            row[units] = row[rng.permutation(units)]
    other = evaluate(counts.problem, shuffled)
    same = _near(other.mass, reference.mass) and _near(other.posterior, reference.posterior)
    _require(same, "some sensors are interchangeable")


def check_odds(problem: Problem, odds: Odds) -> None:
    """The sum of the terms must give the reference. Silence, -1, picks a sensor's last term."""
    readings, reference = _probes(problem)
    sums = np.sum([term[states] for term, states in zip(odds.terms, readings.T, strict=True)], 0)
    _require(_near(odds.reference(sums), reference.posterior), "the sensors' log-odds add up")


def check_ranges(problem: Problem, ranges: Ranges) -> None:
    """The reference must lie within the limits that the near readings set."""
    readings, reference = _probes(problem)
    low, high = ranges.limits(readings[:, ranges.sensors])
    inside = _near(reference.posterior.clip(low, high), reference.posterior)
    _require(inside, "the far sensors can change only so much")


def _probes(problem: Problem) -> tuple[Ints, Reference]:
    """Return possible readings: usual ones, and ones where ever more sensors are high or low."""
    rng = np.random.default_rng(_SEED)
    usual = draw(problem, _ROWS, rng)
    changed = (rng.random(usual.shape) < np.linspace(0, 1, _ROWS)[:, None]) & (usual >= 0)
    ends = np.arange(_ROWS)[:, None] % 2 * (np.array(problem.arities, np.int16) - 1)
    readings = np.concatenate([usual, np.where(changed, ends, usual)])
    reference = evaluate(problem, readings)
    rows = reference.mass > 0
    return readings[rows], Reference(reference.mass[rows], reference.posterior[rows])


def _near(one: np.ndarray, other: np.ndarray) -> bool:
    return np.allclose(one, other, rtol=_TOLERANCE, atol=1e-100)


def _require(holds: bool, claim: str) -> None:
    if not holds:
        raise CheckError(f"the proof assumes that {claim}, but exact inference disagrees")
