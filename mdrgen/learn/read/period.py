"""Turn the times of a log's rows into rounds: their period, and where memory starts afresh."""

import numpy as np

from mdrgen.common import limits
from mdrgen.common.arrays import Bools, Floats, Ints
from mdrgen.common.errors import InputError
from mdrgen.common.text import duration_text

_PAUSE = 5
"""A step of more than this many usual ones is a pause in the logging."""


def steps_of(seconds: Floats, groups: Ints) -> Floats:
    """Return the time from each row to the next, or NaN before a step back or another group."""
    timed, steps = np.flatnonzero(~np.isnan(seconds)), np.full(len(seconds), np.nan)
    steps[timed[:-1]] = np.diff(seconds[timed]) / np.diff(timed)
    return np.where((np.roll(groups, -1) != groups) | (steps < 0), np.nan, steps)


def usual_step(steps: Floats) -> float:
    """Return the median of the steps in which the clock advances."""
    if not (steps > 0).any():
        raise InputError("the time column never advances; give another column with --time")
    return round(float(np.median(steps[steps > 0])), 6) or 1e-6


def is_even(steps: Floats, classes: Ints, step: float = 0) -> bool:
    """Say whether each class has a row for every `step`, and pauses only part recordings."""
    usual, known = usual_step(steps), ~np.isnan(steps)
    steps, classes = steps[known], classes[known]
    paused, rows = steps > _PAUSE * usual, np.maximum(np.bincount(classes), 50)
    excess = np.bincount(classes, np.where(paused, 0, steps / (step or usual) - 1))
    # A logger that writes only changes mostly waits in one class, for an event or a lone reading.
    pauses, at = np.bincount(classes, paused), np.flatnonzero(paused)
    event = classes.take(at + 5, mode="clip") != pauses.argmax()
    waits = (classes[at] == pauses.argmax()) & (event | (np.diff(at, append=np.inf) <= 5))
    of_changes = waits.sum() > max(3, 0.75 * len(at)) and 2 * steps[at].sum() > steps.sum()
    return not of_changes and bool(np.all((pauses <= rows / 10) & (np.abs(excess) <= rows / 5)))


def uneven(steps: Floats) -> str:
    """Return the cause for a log whose rows cannot be taken for rounds."""
    low, usual, high = np.nanquantile(steps, [0.01, 0.5, 0.99], method="nearest")
    texts = (duration_text(float(step)) for step in (low, high, usual, np.nanmean(steps)))
    return (
        "the rows are not evenly spaced: steps are from {} to {}, with a median of {} and a mean "
        "of {}; give the length of a round with --period, and each value will stand until the next"
    ).format(*texts)


def restarts(seconds: Floats, groups: Ints, step: float) -> Bools:
    """Return each group's first row, and those that follow a step back or a pause."""
    steps = steps_of(seconds, groups)
    timed, fresh = np.flatnonzero(~np.isnan(seconds)), np.diff(groups, prepend=-1) != 0
    fresh[timed[1:]] |= ~(steps[timed[:-1]] <= _PAUSE * step)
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
