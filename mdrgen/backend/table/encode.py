"""From a diagram, or the stages of a running score, to the tables that can stand for it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from mdrgen.backend.table.arrange import Arrangement, Kind, arrangements, tags_for
from mdrgen.backend.table.layout import MOST_EDGE_BITS, WEIGHT_BIAS, Layout, Score
from mdrgen.backend.table.pool import pools
from mdrgen.backend.table.table import MOST_ROUTINE_BYTES, Table, routine_bytes
from mdrgen.common.errors import TooLargeError
from mdrgen.program.diagram import Answer, Diagram
from mdrgen.program.signature import Signature


def encodings(diagram: Diagram, signature: Signature) -> list[Table]:
    """Return the tables worth having: first the least flash, then ever fewer bytes of data.

    The later ones need more code than they save, and serve a cap on the table's own bytes.
    """
    options = [
        (arranged, layout)
        for arranged in arrangements(diagram, signature)
        for layout in _widths(arranged.layout)
    ]
    if not options:
        raise TooLargeError(f"a table holds at most {2**MOST_EDGE_BITS:,} edges and answers")
    tables: list[Table] = []
    for arranged, layout in sorted(options, key=lambda option: _rank(option[1])):
        if not tables or layout.size < len(tables[-1].data):
            tables.append(packed(arranged, layout.edge_bits))
    return tables


def packed(arranged: Arrangement, edge_bits: int) -> Table:
    """Return an arrangement's table, with cells of a width that is at least its layout's."""
    layout = replace(arranged.layout, edge_bits=edge_bits)
    octets = arranged.cells.astype("<u4").view(np.uint8).reshape(-1, 4)
    bits = np.unpackbits(octets, axis=1, count=edge_bits, bitorder="little").ravel()
    data = arranged.directory + np.packbits(bits, bitorder="little").tobytes() + arranged.pool
    return Table(data.ljust(layout.size, b"\0"), layout, arranged.nodes)


def _widths(narrowest: Layout) -> list[Layout]:
    """Return the least width, and the next ones that need less code or fewer loads."""
    bits = narrowest.edge_bits
    widths = sorted({-(-bits // step) * step for step in (1, 2, 4, 8)})
    return [replace(narrowest, edge_bits=width) for width in widths if width <= MOST_EDGE_BITS]


def _rank(layout: Layout) -> tuple[bool, int, int]:
    routine = routine_bytes(layout)
    return routine > MOST_ROUTINE_BYTES, layout.size + routine, layout.size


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
