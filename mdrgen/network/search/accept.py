"""Acceptable answers: every kind of promise, as an interval of integers per column.

Readings may share an answer exactly when their intervals intersect, so bounds, alarms and most
likely states need only one search. A most likely state is a distribution whose codes sum to 1.
"""

from dataclasses import dataclass
from functools import singledispatch

import numpy as np

from mdrgen.common.arrays import Bools, Floats, Ints
from mdrgen.common.errors import GaveUpError, PromiseError
from mdrgen.common.jit import helper
from mdrgen.common.text import rounded_up
from mdrgen.network.problem.problem import Problem
from mdrgen.program.diagram import Answer
from mdrgen.program.promise import TIE, Alarm, Bound, MostLikely, Promise

_GUARD = 1e-12
"""Kept clear of each limit, so that the promise also holds by another program's arithmetic."""


@dataclass(frozen=True, eq=False)
class Coding:
    """How columns stand for outputs. Of a two-state distribution, only state 1 has a column."""

    problem: Problem
    total: int
    """The highest code, and what a distribution's codes sum to."""

    outputs: list[int]
    """Each column's output."""

    sums: Ints
    """(runs, 3) The start, stop and total of each run of columns that must sum to `total`."""

    def feasible(self, low: Ints, high: Ints) -> Bools:
        """Say for each row of intervals whether it admits an answer."""
        fits = np.all(low <= high, axis=-1)
        for start, stop, total in self.sums:
            fits &= low[..., start:stop].sum(-1) <= total
            fits &= high[..., start:stop].sum(-1) >= total
        return fits

    def answer(self, low: Ints, high: Ints, posterior: Floats) -> Answer:
        """Return the answer within one row of intervals that is nearest a posterior per column."""
        ideal = self.problem.promise.ideal(posterior)
        columns = np.clip(np.rint(ideal), low, high).astype(np.int64)
        for start, stop, total in self.sums:
            run = slice(start, stop)
            while excess := int(columns[run].sum() - total):
                sign = -1 if excess > 0 else 1
                room = abs(columns[run] - (low if excess > 0 else high)[run])
                column = np.argmax(np.where(room, sign * (ideal[run] - columns[run]), -np.inf))
                share = max(abs(excess) // int(np.count_nonzero(room)), 1)
                columns[start + column] += sign * min(share, int(room[column]))
        codes = dict(zip(self.outputs, columns.tolist(), strict=True))
        every = range(len(self.problem.outputs))
        full = [codes[i] if i in codes else self.total - codes[i + 1] for i in every]
        return self.problem.promise.pack(full)


@dataclass(frozen=True, eq=False)
class Accepted:
    """For each row, the codes from `low` to `high` in each column. Both are (rows, columns)."""

    coding: Coding
    low: Ints
    high: Ints

    def answerable(self) -> Bools:
        """Say for each row whether it has an answer."""
        return self.coding.feasible(self.low, self.high)


def coding_of(problem: Problem) -> Coding:
    total, runs = problem.promise.scale, problem.summed_outputs
    implied = {run.start for run in runs if len(run) == 2}
    outputs = [i for i in range(len(problem.outputs)) if i not in implied]
    starts = [(outputs.index(run.start), len(run)) for run in runs if len(run) != 2]
    sums = np.array([(start, start + size, total) for start, size in starts], np.int64)
    return Coding(problem, total, outputs, sums.reshape(-1, 3))


def acceptable(problem: Problem, low: Floats, high: Floats) -> Accepted:
    """Return the answers that keep the promise for all references from `low` to `high`.

    Both are (rows, outputs). A row may be left with no answer: see `Accepted.answerable`.
    """
    coding = coding_of(problem)
    least = np.empty((len(low), len(coding.outputs)), np.int32)
    most = np.empty_like(least)
    chunk = max(2**18 // low.shape[1], 1)
    for start in range(0, len(low), chunk):
        rows = slice(start, start + chunk)
        floors, ceilings = _codes(problem.promise, low[rows], high[rows])
        for implied in set(range(low.shape[1])) - set(coding.outputs):
            other = implied + 1
            floors[:, other] = np.maximum(floors[:, other], coding.total - ceilings[:, implied])
            ceilings[:, other] = np.minimum(ceilings[:, other], coding.total - floors[:, implied])
        least[rows], most[rows] = floors[:, coding.outputs], ceilings[:, coding.outputs]
    return Accepted(coding, least, most)


@singledispatch
def _codes(promise: Promise, low: Floats, high: Floats) -> tuple[Floats, Floats]:
    """Return the lowest and highest acceptable code of each output."""
    raise TypeError(f"{promise} does not limit the answer to each reading")


@_codes.register
def _bound_codes(promise: Bound, low: Floats, high: Floats) -> tuple[Floats, Floats]:
    bound, scale = max(promise.bound - _GUARD, 0.0), promise.scale
    return (
        np.maximum(np.ceil((high - bound) * scale), 0),
        np.minimum(np.floor((low + bound) * scale), scale),
    )


@_codes.register
def _alarm_codes(promise: Alarm, low: Floats, high: Floats) -> tuple[Floats, Floats]:
    threshold, leeway = promise.threshold, max(TIE, promise.margin - _GUARD)
    may_clear = high < threshold - TIE
    if promise.margin:
        may_clear |= high <= threshold + promise.margin - _GUARD
    return np.where(may_clear, 0.0, 1.0), np.where(low >= threshold - leeway, 1.0, 0.0)


@_codes.register
def _likeliest_codes(promise: MostLikely, low: Floats, high: Floats) -> tuple[Floats, Floats]:
    leeway = max(TIE, promise.margin) - _GUARD
    ranked = np.sort(np.column_stack([np.zeros(len(high)), high]), axis=1)
    best, second = ranked[:, -1:], ranked[:, -2:-1]
    rival = np.where(high == best, second, best)
    return np.zeros(low.shape), np.where(low >= rival - leeway, 1.0, 0.0)


def refuse_unreachable_alarm(
    problem: Problem, highest: Floats, limits: Floats | None = None
) -> None:
    """Refuse an alarm that no readings can raise, given each output's highest reference.

    Where those are only the highest that were found, `limits` are proved to lie above them.
    """
    if not isinstance(alarm := problem.promise, Alarm):
        return
    unreachable = highest < alarm.threshold - TIE
    if not unreachable.any():
        return
    output = int(unreachable.argmax())
    message = (
        f"no readings can raise the alarm for {problem.event_name(problem.outputs[output])} at "
        f"{alarm.threshold:g}: the highest posterior that can be reached is {highest[output]:.6g}"
    )
    if limits is not None and limits[output] > highest[output] + 1e-6:
        message += f" (no readings pass {limits[output]:.6g})"
    message += "; lower the alarm or add sensors"
    if not unreachable.all():
        events = [problem.event_name(problem.outputs[i]) for i in np.flatnonzero(~unreachable)]
        message += ", or infer only the states that matter, as in " + " or ".join(events[:8])
    raise PromiseError(message)


def unanswerable(problem: Problem, low: Floats, high: Floats) -> PromiseError:
    """Return the refusal for rows that accept no answer, with the settings under which all do."""
    promise = problem.promise
    error = PromiseError if promise.risk is None else GaveUpError
    if not isinstance(promise, Bound):
        return error("the decision is not known for some readings; allow a margin or a risk")

    def works(bound: float, bits: int) -> bool:
        accepted = acceptable(problem.with_settings(bound=bound, bits=bits), low, high)
        return bool(accepted.answerable().all())

    bound = max(promise.bound, 0.1 / promise.scale)
    while not works(bound, promise.bits):
        bound = rounded_up(bound * 1.05)
    finer = ", or bits = 16" if promise.bits < 16 and works(promise.bound, 16) else ""
    return error(
        f"{promise.bits}-bit answers cannot keep the bound {promise.bound:g}; "
        f"bound = {bound:g} would work{finer}"
    )


@helper
def admits(low: Ints, high: Ints, row: int, sums: Ints) -> bool:
    """Say whether a row holds an answer, as `Coding.feasible` does."""
    for column in range(low.shape[1]):
        if low[row, column] > high[row, column]:
            return False
    for run in range(sums.shape[0]):
        least = most = 0
        for column in range(sums[run, 0], sums[run, 1]):
            least += int(low[row, column])
            most += int(high[row, column])
        if least > sums[run, 2] or most < sums[run, 2]:
            return False
    return True


@helper
def assign(low: Ints, high: Ints, row: int, from_low: Ints, from_high: Ints, source: int) -> None:
    for column in range(low.shape[1]):
        low[row, column] = from_low[source, column]
        high[row, column] = from_high[source, column]


@helper
def narrow(low: Ints, high: Ints, row: int, by_low: Ints, by_high: Ints, source: int) -> None:
    """Intersect one row with another."""
    for column in range(low.shape[1]):
        low[row, column] = max(low[row, column], by_low[source, column])
        high[row, column] = min(high[row, column], by_high[source, column])
