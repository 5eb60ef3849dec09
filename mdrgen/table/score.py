"""The scored layout: a table that adds a weight for each reading, and stops by the total."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from mdrgen.program.signature import Signature
from mdrgen.table.arrange import Arrangement, Kind, tags_for
from mdrgen.table.diagram import Answer
from mdrgen.table.encode import packed
from mdrgen.table.layout import WEIGHT_BIAS, Layout, Score
from mdrgen.table.pool import pools
from mdrgen.table.table import Table


@dataclass(frozen=True)
class Stage:
    """Read a sensor, add its state's weight to the score, and go on to the next stage or stop."""

    sensor: int
    weights: Sequence[int]
    """From -128 to 127: one for each state, then one for silence if the sensor can be silent."""

    margin: int
    """The walk stops in this many bins at each end of the range of scores, and beyond them."""


def scored_table(
    stages: Sequence[Stage], score: Score, answers: Sequence[Answer], signature: Signature
) -> Table | None:
    """Return the table, with an answer for each bin from `score.first_bin`, if all fits in bytes.

    Its `nodes` is left at 0, since only decoding shows which scores lead to the same decisions.
    """
    arities = [signature.arities[stage.sensor] for stage in stages]
    kinds = [
        Kind(stage.sensor, states - 1, len(stage.weights) > states)
        for stage, states in zip(stages, arities, strict=True)
    ]
    tags, cells, last = tags_for(kinds), list[int](), 0
    for stage, kind in zip(stages, kinds, strict=True):
        last = len(cells)
        cells += [kind.tag(tags), stage.margin]
        cells += [weight + WEIGHT_BIAS for weight in stage.weights]
    if not 0 <= min(cells) <= max(cells) <= 255:
        return None
    pool = pools(answers, False, signature)[0]
    layout = Layout("scored", pool.leaves, tags, 0, last + 1, len(cells), 8, score=score)
    return packed(Arrangement(layout, b"", np.array(cells, np.int64), pool.data, 0), 8)
