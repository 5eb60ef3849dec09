"""Which rows of a log a trial mote learns from, and which rows it is then scored on."""

from typing import NamedTuple

import numpy as np

from mdrgen.common.arrays import Bools, Ints
from mdrgen.learn.fit.sample import Dataset, assign_folds, group_folds

_CUTS = (0.55, 0.7, 0.85)
"""The shares of a series that the trial motes learn from. Each takes one more whole fit, and one
that learns from less understates the final mote."""

_LEAST_LEARNED = 0.1
"""A first spell with a smaller share of its class's rows is too little to learn from."""

_FOLDS = 4
"""How many trial motes there are for groups, or for rows that have no order."""


class Holdout(NamedTuple):
    learned: Bools
    scored: Bools


def holdouts(data: Dataset) -> tuple[list[Holdout], str]:
    """Return the holdouts, and what they hold out in words.

    In a series, a trial mote is scored on all later rows, since a real one must last as long.
    """
    if data.series and not data.grouped:
        blocks = _later_blocks(data)
        found = [_apart(data, blocks < block, blocks >= block) for block in np.unique(blocks)[1:]]
        return found, "later blocks of time" if data.timed else "later rows"
    folds = group_folds(data, _FOLDS) if data.grouped else assign_folds(data, _FOLDS)
    found = [Holdout(folds != fold, folds == fold) for fold in np.unique(folds[data.labels >= 0])]
    return found, "other groups" if data.grouped else "other rows"


def _later_blocks(data: Dataset) -> Ints:
    """Return how many cuts lie before each row.

    The cuts are moved for each class, so that it is on both sides and its spells stay whole.
    """
    labelled, blocks = np.flatnonzero(data.labels >= 0), np.zeros(len(data.labels), np.intp)
    for rows in data.class_rows:
        starts = np.flatnonzero(np.diff(data.spell_numbers[rows])) + 1
        starts = starts[starts >= len(rows) * _LEAST_LEARNED]
        for share in _CUTS:
            cut = int(np.searchsorted(rows, labelled[int(share * len(labelled))]))
            cut = int(np.clip(cut, share / 2 * len(rows), (1 + share) / 2 * len(rows)))
            cut = starts[np.abs(starts - cut).argmin()] if len(starts) else int(share * len(rows))
            blocks[rows[max(cut, 1) :]] += 1
    return blocks[data.latest_labelled]


def _apart(data: Dataset, learned: Bools, scored: Bools) -> Holdout:
    """Leave out the rows to learn from that are neighbours of scored ones."""
    gap = max(min(len(scored) // 100, data.sizes.min() // 10), 1)
    before = np.cumsum(np.pad(scored, (gap + 1, gap)))
    return Holdout(learned & (before[2 * gap + 1 :] == before[: len(scored)]), scored)
