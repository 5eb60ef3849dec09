"""Find a log's header, and match the names of its columns."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from statistics import median

from mdrgen.common.text import listing

NUMERIC = r"[-+−]?[.,]?\d"
"""How a number, a date or a time begins."""

_NAMED_NUMBER = re.compile(rf"([^\W\d][\w ]*)[:=] *{NUMERIC}")


def listed(texts: Sequence[str], most: int = 8) -> str:
    """Return the first few of some users' texts, quoted for a message."""
    return listing([repr(text[:60]) for text in texts], most)


def fold(text: str) -> str:
    """Return a name or a state without its padding and letter case."""
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())


def without_empty_end(fields: Sequence[str]) -> list[str]:
    return list(fields[: max((at + 1 for at, field in enumerate(fields) if field), default=0)])


def header_names(fields: Sequence[str]) -> list[str]:
    """Return the names in a row. A header may be written as a comment."""
    return without_empty_end([fields[0].lstrip("#").strip() or fields[0], *fields[1:]])


def find_header(rows: Sequence[Sequence[str]], wanted: Sequence[str]) -> int | None:
    """Return the row that has the most wanted names, or else the most words, if it is a header."""
    keys = set(map(fold, wanted))
    filled = [sum(map(bool, row)) for row in rows]
    usual = median(count for count in filled if count)
    first_full = next(at for at, count in enumerate(filled) if count >= usual)
    ranks = {}
    for at, row in enumerate(rows):
        names = set(map(fold, header_names(row))) - {""}
        matches, words = len(keys & names), sum(not re.match(NUMERIC, name) for name in names)
        # Rows of data can hold a wanted name too: as a state, or where each row is one reading.
        only_words = words == len(names) and 2 * words > usual
        if matches > 1 or only_words or (at == first_full and (matches or words > 0.8 * usual)):
            ranks[at] = matches, only_words, words
    best = max(ranks, key=ranks.__getitem__, default=None)
    return None if best is None or (not ranks[best][0] and _is_data(rows[best], rows)) else best


def _is_data(row: Sequence[str], rows: Sequence[Sequence[str]]) -> bool:
    """Say whether a row's words are states, because most of them recur in their columns."""
    others = Counter(cell for other in rows if other != row for cell in enumerate(other) if cell[1])
    return 2 * sum(others[cell] > 2 for cell in enumerate(row)) > len(row)


def names_in_cells(rows: Sequence[Sequence[str]], wanted: Sequence[str]) -> Sequence[str]:
    """Return the names of a log whose rows are like `temp:21.5,rh:40`, as for Arduino's plotter."""
    if {fold(cell) for row in rows[:20] for cell in row} & set(map(fold, wanted)):
        return ()  # It has a header as well.
    found = ([_NAMED_NUMBER.match(cell) for cell in without_empty_end(row)] for row in rows)
    names = Counter(tuple(cell[1].strip() if cell else "" for cell in row) for row in found if row)
    commonest = max(names, key=names.__getitem__, default=())
    return commonest if all(commonest) and 2 * names[commonest] > names.total() else ()
