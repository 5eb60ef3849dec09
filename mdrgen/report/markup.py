"""The page's templates, its tables, and the room that a label takes in a picture."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from math import ceil
from typing import NamedTuple
from unicodedata import east_asian_width

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup

from mdrgen.common.files import read_text, shipped
from mdrgen.common.text import counted, listing, number_text, percent, printable

_LONGEST_LABEL = 48


def fill_markup(template: str, **view: object) -> str:
    """Fill a template. Every value is text, unless it is marked as `Markup`."""
    return _environment().get_template(template).render(view)


def asset(name: str) -> Markup:
    """Return a style sheet or a script, to go into a page as it is."""
    return Markup(read_text(shipped("templates") / "report" / name))


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=FileSystemLoader(shipped("templates") / "report"),
        autoescape=True,
        finalize=lambda value: printable(value) if type(value) is str else value,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters.update(
        counted=counted, listing=listing, number=number_text, percent=percent
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    return environment


@dataclass(frozen=True)
class Cell:
    text: str = ""
    note: str = ""
    """Smaller, and under the text."""

    bar: float | None = None
    """The length of a bar beside the text, from 0 to 1."""

    motes: Sequence[str] = ()
    """Names that come before the text, each as a link."""

    style: str = ""
    """A class of page.css, such as "warning" or "code"."""

    def __bool__(self) -> bool:
        return bool(self.text or self.note or self.motes)


Row = dict[str, Cell | str]
"""Cells by their headings. The first names the row."""


class HtmlTable(NamedTuple):
    kind: str
    """Its class in page.css."""

    headings: list[str]
    rows: list[list[Cell]]
    text: str
    """The paragraph that introduces it, if any."""


def html_table(kind: str, rows: Iterable[Mapping[str, Cell | str]], text: str = "") -> HtmlTable:
    """Return a table without the columns that are empty in every row."""
    cells = [{key: Cell(c) if isinstance(c, str) else c for key, c in row.items()} for row in rows]
    named = dict.fromkeys(key for row in cells for key in row)
    headings = [key for key in named if any(row.get(key) for row in cells)]
    return HtmlTable(
        kind, headings, [[row.get(key, Cell()) for key in headings] for row in cells], text
    )


def share_cell(share: float) -> Cell:
    return Cell(percent(share), bar=share)


def motes_cell(names: Sequence[str]) -> Cell:
    """Return "a and 5 more", with the first name as a link."""
    return Cell(f"and {len(names) - 1:,} more" if names[1:] else "", motes=names[:1])


def clipped(text: str) -> str:
    """Shorten a label in its middle, since ground names differ at their ends."""
    text, half = printable(text), _LONGEST_LABEL // 2
    return text if len(text) <= _LONGEST_LABEL else f"{text[:half]}…{text[1 - half :]}"


def text_width(*lines: str) -> int:
    """Return an even number of pixels that holds any of these lines in a sans-serif of 12 px."""
    return 2 * ceil(max(sum(map(_char_width, line)) for line in lines) / 2)


def _char_width(char: str) -> float:
    if char in "mwMW@%…" or east_asian_width(char) in "WF":
        return 12
    return 4.4 if char in " fijlrtI.,:;()'/" else 8.4 if char.isupper() else 7.4
