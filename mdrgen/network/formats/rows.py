"""The layouts in which files list a table's rows, and the check that each is a distribution."""

from array import array
from collections.abc import Callable

import numpy as np

from mdrgen.common.arrays import Floats
from mdrgen.common.errors import InputError, Place, suggest
from mdrgen.common.limits import ROW_TOLERANCE
from mdrgen.network.formats.scanner import WORD, Span, quoted
from mdrgen.network.formats.validator import DeclaredNode, Family


def state_indices(node: DeclaredNode) -> Callable[[str, Place], int]:
    """Return a function from the name of one of a node's states to its index."""
    indices = {state: index for index, state in enumerate(node.states)}

    def index(state: str, place: Place) -> int:
        if state not in indices:
            near = suggest(state[:80], indices)
            raise InputError(f"{quoted(node.name)} has no state {quoted(state)}{near}", place)
        return indices[state]

    return index


def normalised(rows: Floats, name: Callable[[int], str], place: Callable[[int], Place]) -> Floats:
    """Scale each row to sum to 1. `name` and `place` describe a row that is no distribution."""
    with np.errstate(all="ignore"):
        sums = rows.sum(axis=1)
    near = np.abs(sums - 1) <= ROW_TOLERANCE + 1e-9
    if near.all() and rows.min() >= 0:
        return np.abs(rows / sums[:, None], order="C")  # A file may hold -0.0.
    valid = np.isfinite(rows) & (rows >= 0)
    row = int(np.argmin(near & valid.all(axis=1)))
    if valid[row].all():
        fault = f"sums to {sums[row]:.6g}; it must be within {ROW_TOLERANCE} of 1"
    else:
        fault = f"holds {rows[row][~valid[row]][0]:g}, which is no probability"
    raise InputError(f"the row {name(row)} {fault}", place(row))


def sized(span: Span, height: int, width: int, what: str) -> Floats:
    """Return the values of a list that must fill `height` rows of `width`."""
    values = span.numbers()
    if len(values) != height * width:
        rows = f" ({height:,} rows of {width})" if height > 1 else ""
        raise InputError(
            f"{what} needs {height * width:,} numbers{rows}, found {len(values):,}",
            span.place_of(0),
        )
    return values


def listed_rows(span: Span, family: Family) -> Floats:
    """Fill a table from a list in which the child varies fastest, then the last parent."""
    width = family.width
    values = sized(span, family.height, width, f"the table of {quoted(family.child.name)}")
    return normalised(
        values.reshape(-1, width), family.row_name, lambda row: span.place_of(row * width)
    )


def listed_columns(span: Span, family: Family) -> Floats:
    """Fill a table from a list in which the last parent varies fastest, and the child slowest."""
    values = sized(span, family.height, family.width, f"the table of {quoted(family.child.name)}")
    return normalised(values.reshape(family.width, -1).T, family.row_name, span.place_of)


def certain_rows(span: Span, index: Callable[[str, Place], int], family: Family) -> Floats:
    """Fill the table of a deterministic variable from a list of its state in each row."""
    known: dict[str, int] = {}
    states = array("i")
    for word in WORD.finditer(span.text):
        if word[0] not in known:
            try:
                known[word[0]] = index(word[0], span.place)
            except InputError as error:
                raise InputError(error.message, span.place_at(word.start())) from None
        states.append(known[word[0]])
    if len(states) != family.height:
        raise InputError(
            f"{quoted(family.child.name)} needs {family.height:,} resulting states, one for each "
            f"combination of its parents, found {len(states):,}",
            span.place,
        )
    rows = np.zeros((family.height, family.width))
    rows[np.arange(family.height), states] = 1
    return rows
