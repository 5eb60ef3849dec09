"""Lists of individuals and of pairs, in CSV files as people save them."""

import re
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import NamedTuple

from mdrgen.common.errors import InputError, Place, suggest

_ENDS = (("from", "to"), ("source", "target"))
_HEADINGS = ("name", "id", "neighbour", "neighbor", *(word for ends in _ENDS for word in ends))
_NUMBER = re.compile(r"[+-]?[0-9]*[.,]?[0-9]*")


class ListedRow(NamedTuple):
    place: Place
    cells: list[str]

    @property
    def names(self) -> list[str]:
        return [cell for cell in self.cells if cell]


def _rows(path: Path) -> list[ListedRow]:
    """Return the rows that hold something other than a comment."""
    from mdrgen.learn.read.grid import Grid, connect

    grid = Grid(path, connect(), None, is_list=True)
    rows = [
        ListedRow(grid.place(at), cells) for at, cells in enumerate(grid.rows(range(grid.count)))
    ]
    if damaged := grid.damaged_rows().tolist():
        raise InputError("has a zero byte, or a quote that is never closed", rows[damaged[0]].place)
    return [row for row in rows if row.names and not row.names[0].startswith(("# ", "sep=", "```"))]


def read_names(path: Path, column: str | None, kind: str) -> list[str]:
    """Return the names under a column's heading or, with no column, those of a plain list."""
    rows = _rows(path)
    if column is not None:
        names = _under(column, rows, path)
    elif wide := next((row for row in rows if len(row.names) > 1), None):
        message = f'has {len(wide.names)} fields; say which holds the names with column = "HEADING"'
        raise InputError(message, wide.place)
    else:
        names = [row.names[0] for row in rows]
        if names and _is_heading(names[0], kind):
            del names[0]
    if not names:
        raise InputError("lists no names", Place(str(path)))
    return list(dict.fromkeys(names))


def _is_heading(text: str, kind: str) -> bool:
    """Whether a first line only says what the list holds, as "Rooms", "room_id" and "Name" do."""
    word = f"(?:{re.escape(kind)}|name|id)s?"
    return bool(re.fullmatch(rf"{word}(?:[\s_-]*{word})?", text, re.IGNORECASE))


def _under(column: str, rows: list[ListedRow], path: Path) -> list[str]:
    for start, row in enumerate(rows, 1):
        headings = [cell.lower() for cell in row.cells]
        if column.strip().lower() in headings:
            at = headings.index(column.strip().lower())
            last = rows[-1].names
            body = rows[start : -1 if last[0].lower() == "total" and last[1:] else None]
            return [name for row in body for name in row.cells[at : at + 1] if name]
    near = suggest(column, (name for row in rows[:5] for name in row.names))
    raise InputError(f"has no column {column!r}{near}", Place(str(path)))


def read_pairs(
    path: Path, header: bool | None, known: Collection[str] | None, kinds: Collection[str]
) -> list[ListedRow]:
    """Return rows of two names, or of one that has no partner, without any title or header.

    `known` holds the individuals, unless this file is what declares them.
    """
    rows = _rows(path)
    if columns := _headed_columns(rows, known or ()) or _naming_columns(rows, known):
        kept = (
            ListedRow(place, [cells[i] for i in columns if i < len(cells)]) for place, cells in rows
        )
        rows = [row for row in kept if row.names]
    first = next((index for index, row in enumerate(rows) if len(row.names) > 1), None)
    if first is None:
        raise InputError("holds no pairs; write two names a line, as in lab,hall", Place(str(path)))
    if header is None:
        header = _is_header(rows[first], rows[first + 1 :], known, kinds)
    # Above the first pair, a lone name is a title unless it is known to be an individual.
    above = [row for row in rows[:first] if header is False and row.names[0] in (known or ())]
    if known is None and first and not header:
        message = f"{rows[0].names[0]!r} may be a title or an individual; remove it or move it down"
        raise InputError(message, rows[0].place)
    body = above + rows[first + header :]
    for row in body:
        if len(row.names) > 2:
            raise InputError(
                f"has {len(row.names)} fields, and a pair has 2; name its columns from and to",
                row.place,
            )
    if not body:
        raise InputError("holds no pairs of individuals, only a header", rows[first].place)
    return body


def _headed_columns(rows: Sequence[ListedRow], known: Collection[str]) -> list[int]:
    """Return the columns that a header calls from and to, wherever they stand."""
    first = next((row.cells for row in rows if len(row.names) > 1), [])
    headings = ["" if cell in known else cell.lower() for cell in first]
    ends = next((ends for ends in _ENDS if set(ends) <= set(headings)), ())
    return [headings.index(word) for word in ends]


def _naming_columns(rows: Sequence[ListedRow], known: Collection[str] | None) -> list[int]:
    """Return the two columns of individuals, if the rest are row numbers, distances or the like."""
    if known is not None:
        columns = sorted({at for row in rows for at, cell in enumerate(row.cells) if cell in known})
        return columns if len(columns) == 2 else []
    wide = [row for row in rows if len(row.names) > 1]
    worded = {
        at
        for row in wide[1:] or wide  # The first may be a header.
        for at, cell in enumerate(row.cells)
        if not _NUMBER.fullmatch(cell)
    }
    return [0, 1] if worded == {0, 1} and all(any(row.cells[:2]) for row in rows) else []


def _is_header(
    row: ListedRow, rest: list[ListedRow], known: Collection[str] | None, kinds: Collection[str]
) -> bool:
    if known is not None:
        return not any(name in known for name in row.names)
    if any(name in row.names for other in rest for name in other.names):
        return False
    if any(name.lower() in (*_HEADINGS, *kinds) for name in row.names):
        return True
    raise InputError(
        f"{', '.join(row.names)} may be a header or a pair; set header = true or false", row.place
    )
