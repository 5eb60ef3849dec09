"""Turn the times of a log's rows into rounds: their period, and where memory starts afresh."""

import numpy as np

from mdrgen import limits
from mdrgen.arrays import Bools, Floats, Ints
from mdrgen.errors import InputError
from mdrgen.text import duration_text

_PAUSE = 5
"""A step of more than this many usual ones is a pause in the logging."""


def steps_of(seconds: Floats, starts: Bools) -> Floats:
    """Return the time from each row to the next, or NaN before a step back or one of `starts`."""
    timed, steps = np.flatnonzero(~np.isnan(seconds)), np.full(len(seconds), np.nan)
    steps[timed[:-1]] = np.diff(seconds[timed]) / np.diff(timed)
    return np.where(np.roll(starts, -1) | (steps < 0), np.nan, steps)


def usual_step(steps: Floats) -> float:
    """Return the median of the steps in which the clock advances."""
    if not (steps > 0).any():
        raise InputError("the time column never advances; give another column with --time")
    return round(float(np.median(steps[steps > 0])), 6) or 1e-6


def is_even(steps: Floats, classes: Ints | None = None) -> bool:
    """Say whether the rows of each class last about one usual step, and few end in a pause."""
    known = ~np.isnan(steps)
    rounds = steps[known] / usual_step(steps)
    kinds = np.zeros(len(rounds), int) if classes is None else classes[known]
    rows, pauses = np.maximum(np.bincount(kinds), 50), np.bincount(kinds, rounds > _PAUSE)
    excess = np.bincount(kinds, np.where(rounds > _PAUSE, 0, rounds - 1))
    return bool(np.all((pauses <= rows / 10) & (np.abs(excess) <= rows / 5)))


def uneven(steps: Floats) -> str:
    """Return the cause for a log whose rows cannot be taken for rounds."""
    low, usual, high = np.nanquantile(steps, [0.01, 0.5, 0.99], method="nearest")
    texts = (duration_text(float(step)) for step in (low, high, usual, np.nanmean(steps)))
    return (
        "the rows are not evenly spaced: steps are from {} to {}, with a median of {} and a mean "
        "of {}; give the length of a round with --period, and each value will stand until the next"
    ).format(*texts)


def restarts(seconds: Floats, step: float) -> Bools:
    """Return the first row, and those that follow a step back or a pause."""
    steps = steps_of(seconds, np.zeros(len(seconds), bool))
    timed, fresh = np.flatnonzero(~np.isnan(seconds)), np.arange(len(seconds)) == 0
    fresh[timed[1:]] = ~(steps[timed[:-1]] <= _PAUSE * step)
    return fresh


def resampled(
    seconds: Floats, fresh: Bools, step: float, period: float, slack: float = 0
) -> tuple[Ints, Bools]:
    """Return the latest row in each round of `period` seconds, and which rounds start afresh.

    A row lasts until the next. Before a fresh start, or with no time, it lasts the usual `step`.
    A row that comes up to `slack` after the start of a round still counts for it.
    """
    lengths = np.append(np.where(fresh[1:], step, np.nan_to_num(np.diff(seconds), nan=step)), step)
    if lengths.sum() / period > limits.REPLAY_ROUNDS:
        raise InputError(
            f"the log lasts over {limits.REPLAY_ROUNDS:,} rounds of {duration_text(period)}, which "
            "is the limit; give a shorter part, or a longer period"
        )
    stretches, ends = np.cumsum(fresh) - 1, np.cumsum(lengths)
    ends -= (ends - lengths)[fresh][stretches]
    # The rounds that have begun by the end of each row. The shortest stretch still has one.
    begun = np.maximum(np.ceil((ends - slack) / period - 1e-4).astype(int), np.roll(fresh, -1))
    rows = np.repeat(np.arange(len(fresh)), np.where(fresh, begun, np.diff(begun, prepend=0)))
    return rows, np.diff(stretches[rows], prepend=-1) > 0
