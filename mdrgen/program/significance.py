"""Statistical tests of a rate of failure that was observed on samples."""

from math import log, log1p

import numpy as np

from mdrgen.common.arrays import Floats

DOUBT = 1e-6
"""The chance that samples mislead one certificate, one `verify` or one `simulate`."""

_TILTS = np.geomspace(0.002, 16, 32)
"""Small tilts notice a slight excess in many trials, and large ones a gross excess in a few."""

_DEVIATIONS = 7.0
"""For normal sums, 4.8 would give `DOUBT`. The rest allows for the skew of rare, long spells."""

_SLACK = 1.05
"""A state of the world that a whole run misses can make it up to about 3% worse than the mean."""


def upper_limit(failures: int, trials: int, alpha: float) -> float:
    """Return the exact (Clopper-Pearson) upper confidence limit on a rate, rounded up."""
    if failures >= trials:
        return 1.0
    seen = np.arange(failures + 1)
    log_ways = np.concatenate([[0.0], np.log((trials - seen[:-1]) / seen[1:]).cumsum()])
    low, high = failures / trials, 1.0
    for _ in range(50):
        rate = (low + high) / 2
        terms = log_ways + seen * log(rate) + (trials - seen) * log1p(-rate)
        top = terms.max()
        if top + log(np.exp(terms - top).sum()) > log(alpha):
            low = rate
        else:
            high = rate
    return high


def lower_limit(failures: int, trials: int, alpha: float) -> float:
    return 1 - upper_limit(trials - failures, trials, alpha)


def exceeds(failures: float, trials: float, limit: float, motes: int, doubt: float) -> bool:
    """Say whether failures are too many for a rate of `limit`, at a chance of `doubt` or less.

    Rounds must be independent, but the `motes` of one round need not be. For any tilt t > 0,
    exp(t failures - trials log(1 - limit + limit e^t)) has mean at most 1 for one mote. Averaging
    the exponent over motes keeps that, by Jensen's inequality. So do trials that are weighted by a
    posterior, and a mean over tilts. Markov's inequality then gives the test.
    """
    exponents = (_TILTS * failures - trials * np.log1p(limit * np.expm1(_TILTS))) / motes
    with np.errstate(under="ignore"):
        return bool(np.logaddexp.reduce(exponents) - np.log(len(_TILTS)) > -np.log(doubt))


def exceeds_in_stretches(amounts: Floats, trials: Floats, limit: float) -> bool:
    """Say whether a rate is above `limit`, from its sums over consecutive stretches of rounds.

    This is the method of batch means, for rounds that depend on each other. Each stretch must be
    far longer than the world's memory, so that stretches are nearly independent. The sum of their
    excesses is divided by the root of the sum of squares, which a few bad stretches cannot make
    large. The test is one-sided, because a run can miss the rare bursts that make up a rate.
    """
    excess = amounts - limit * _SLACK * trials
    return bool(excess.sum() > _DEVIATIONS * np.sqrt(np.square(excess).sum()))
