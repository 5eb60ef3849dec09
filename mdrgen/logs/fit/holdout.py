"""Which rows of a log a trial mote learns from, and which rows it is then scored on."""

from typing import NamedTuple

import numpy as np

from mdrgen.arrays import Bools, Ints
from mdrgen.logs.fit.sample import Dataset, assign_folds

_BLOCKS = 4
"""Each block of held-out rows takes one more whole fit."""

_CUTS = (0.4, 0.55, 0.7, 0.85)
"""The shares of a series that the trial motes learn from. Each is scored up to the next."""


class Holdout(NamedTuple):
    learned: Bools
    scored: Bools


def holdouts(data: Dataset) -> tuple[list[Holdout], str]:
    """Return the holdouts, which score no row twice, and what they hold out in words."""
    if data.series and not data.grouped:
        blocks = _later_blocks(data)
        found = [_apart(data, blocks < block, blocks == block) for block in range(_BLOCKS)]
        method = "later blocks of time" if data.timed else "later rows"
    else:
        blocks = assign_folds(data, _BLOCKS)
        found = [Holdout(blocks != block, blocks == block) for block in range(_BLOCKS)]
        method = "other groups" if data.grouped else "other rows"
    return [each for each in found if (data.labels[each.scored] >= 0).any()], method


def _later_blocks(data: Dataset) -> Ints:
    """Return each row's block, or -1 before the first.

    The cuts are moved for each class, so that it is on both sides and its spells stay whole.
    """
    labelled, blocks = np.flatnonzero(data.labels >= 0), np.full(len(data.labels), -1)
    for rows in data.class_rows:
        starts = np.flatnonzero(np.diff(data.spell_numbers[rows])) + 1
        starts = starts[starts >= len(rows) * _CUTS[0] / 4]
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
