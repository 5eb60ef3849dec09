"""Chooses answers for rows of intervals: the nearest, the most accepted, or a few for all."""

from collections.abc import Sequence

import numpy as np

from mdrgen.common.arrays import Bools, Floats, Ints
from mdrgen.network.search.accept import Coding
from mdrgen.program.diagram import Answer

_MOST_COMPARED = 2048
"""Each row is compared with this many of the latest shared answers. More would be slower."""


def columns_of(coding: Coding, answers: Sequence[Answer]) -> Ints:
    """Return (answers, columns): the inverse of `Coding.answer`."""
    problem = coding.problem
    codes = problem.promise.codes(np.array(answers, np.int64), len(problem.outputs))
    return codes[:, coding.outputs]


def within(points: Ints, low: Ints, high: Ints) -> Bools:
    """Return (rows, points): whether each point lies in each row's intervals."""
    inside = np.ones((len(points), len(low)), bool)
    for codes, least, most in zip(points.T[:, :, None], low.T, high.T, strict=True):
        inside &= (least <= codes) & (codes <= most)
    return inside.T


def most_accepted(coding: Coding, low: Ints, high: Ints, weights: Floats) -> Answer:
    """Return an answer that serves a large weight of rows: the largest, if there is one column.

    Columns are settled one after another, each among the rows that the earlier ones serve.
    """
    point = np.zeros(low.shape[1], np.int64)
    rows = slice(None) if low.shape[1] == 1 else np.arange(len(low))
    for column in range(low.shape[1]):
        starts, stops = low[rows, column], high[rows, column] + 1
        point[column] = _stabbed(starts, stops, weights[rows])
        if not isinstance(rows, slice):
            served = (starts <= point[column]) & (point[column] < stops)
            rows = rows[served] if served.any() else rows
    if not len(coding.sums):
        return coding.answer(point, point, point / coding.total)
    if coding.total == 1:
        votes = np.einsum("r,rc->c", weights, high)
        return coding.answer(0 * point, 0 * point + 1, np.arange(len(point)) == votes.argmax())
    # The codes must also sum to the total: keep the heaviest rows that leave room for that.
    order = np.arange(len(low))[rows][np.argsort(-weights[rows], kind="stable")]
    least, most = np.maximum.accumulate(low[order]), np.minimum.accumulate(high[order])
    if kept := int(coding.feasible(least, most).sum()):
        return nearest(coding, least[kept - 1], most[kept - 1], point / coding.total)
    return nearest(coding, 0 * point, 0 * point + coding.total, point / coding.total)


def nearest(coding: Coding, low: Ints, high: Ints, posterior: Floats) -> Answer:
    """`Coding.answer`, for a posterior that may be far from summing to 1 within the intervals."""
    if coding.total == 1:
        return coding.answer(low, high, posterior)
    codes = np.clip(posterior * coding.total, low, high)
    for start, stop, total in coding.sums:
        run = slice(start, stop)
        lacking = total - codes[run].sum()
        room = (high if lacking > 0 else low)[run] - codes[run]
        codes[run] += lacking * room / (room.sum() or 1)
    return coding.answer(low, high, codes / coding.total)


def _stabbed(starts: Ints, stops: Ints, weights: Floats) -> int:
    """Return the middle of the first run of codes that the greatest weight of ranges holds."""
    size = int(max(starts.max(), stops.max())) + 1
    codes = None
    if size > 1024:
        codes, places = np.unique(np.concatenate([starts, stops]), return_inverse=True)
        starts, stops, size = places[: len(starts)], places[len(starts) :], len(codes)
    held = (np.bincount(starts, weights, size) - np.bincount(stops, weights, size)).cumsum()
    best = held >= held.max() * (1 - 1e-9)
    best[-1] = False
    first = int(best.argmax())
    stop = first + max(int(best[first:].argmin()), 1)
    if codes is not None:
        first, stop = int(codes[first]), int(codes[min(stop, size - 1)])
    return max((first + stop - 1) // 2, first)


def few_answers(
    coding: Coding, low: Ints, high: Ints, posterior: Floats, mass: np.ndarray
) -> list[Answer]:
    """Return each row's answer. Rows share one where they can, near their mean posterior."""
    labels, least, most = shared_answers(coding, low, high)
    weights = mass + 1e-300
    sums = np.column_stack([np.bincount(labels, weights * column) for column in posterior.T])
    means = sums / np.bincount(labels, weights)[:, None]
    answers = [nearest(coding, *row) for row in zip(least, most, means, strict=True)]
    return [answers[label] for label in labels]


def shared_answers(coding: Coding, low: Ints, high: Ints) -> tuple[Ints, Ints, Ints]:
    """Group rows that can share an answer; return each row's group, and the groups' intervals.

    First fit in the order of upper ends gives the fewest groups when there is one column.
    """
    distinct, inverse = np.unique(np.hstack([high, low]), axis=0, return_inverse=True)
    high, low = np.hsplit(distinct, 2)
    labels, count = np.empty(len(low), np.int64), 0
    for row in range(len(low)):
        first = max(count - _MOST_COMPARED, 0)
        groups = first + np.flatnonzero(_may_share(coding, high[first:count], low[row], high[row]))
        least, most = np.maximum(low[groups], low[row]), np.minimum(high[groups], high[row])
        fitting = np.flatnonzero(coding.feasible(least, most))
        if len(fitting):
            labels[row] = group = groups[fitting[0]]
            low[group], high[group] = least[fitting[0]], most[fitting[0]]
        else:
            labels[row], low[count], high[count] = count, low[row], high[row]
            count += 1
    return labels[inverse.ravel()], low[:count], high[:count]


def _may_share(coding: Coding, highs: Ints, low: Ints, high: Ints) -> Bools:
    """Rule out most groups by the columns that tell most, since there may be thousands."""
    if coding.total == 1 and len(coding.sums):  # Both must allow some most likely state.
        return np.any(highs[:, high > 0], axis=1)
    column = low.argmax()
    return highs[:, column] >= low[column]
