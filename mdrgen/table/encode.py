"""From a diagram to the tables that can stand for it."""

from dataclasses import replace

import numpy as np

from mdrgen.errors import TooLargeError
from mdrgen.program.signature import Signature
from mdrgen.table.arrange import Arrangement, arrangements
from mdrgen.table.diagram import Diagram
from mdrgen.table.layout import MOST_EDGE_BITS, Layout
from mdrgen.table.routine import MOST_ROUTINE_BYTES, routine_bytes
from mdrgen.table.table import Table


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
