"""Blocks of `name = value;` with lists in round brackets, which Hugin and Netica files share."""

import re
from collections.abc import Sequence
from itertools import pairwise

from mdrgen.common import limits
from mdrgen.common.errors import InputError
from mdrgen.network.formats.scanner import Scanner, Span, quoted
from mdrgen.network.formats.validator import check_limit

_OPEN_STRING = r'"(?:[^"\\]++|\\.)*+'
ANY_STRING = rf'{_OPEN_STRING}"?'
"""A string, even one that is never closed, so that looking for strings takes linear time."""

_FIELD = re.compile(r"(\w++)\s*+=")
# A lone `=` belongs to the next field, which shows where a semicolon is missing.
_VALUE = re.compile(
    rf'(?:{_OPEN_STRING}"|\([^(){{}}"]*+\)|[=<>!]=|[^;{{}}"=()<>!]++|[()<>!])*+', re.DOTALL
)
_BLOCK = re.compile(r"\w[\w\s]*+(?:\([\w\s,]*+\)\s*+)?(?=\{)")
_BRACE = re.compile(rf'(?:{_OPEN_STRING}"|[^{{}}"]++)*+([{{}}])', re.DOTALL)
_TABLE = re.compile(r"\b(?:probs|functable)\s*+=")
_ITEM = re.compile(rf'{_OPEN_STRING}"|[^\s,()"]+', re.DOTALL)
_BRACKET = re.compile(rf"{ANY_STRING}|[()]", re.DOTALL)
_ESCAPE = re.compile(r"\\\n[ \t]*|\\(.)")


def read_fields(scanner: Scanner) -> dict[str, Span]:
    """Read a block in braces. Blocks inside it only describe the drawing, and are passed over."""
    scanner.expect_sign("{")
    fields: dict[str, Span] = {}
    while not scanner.take_sign("}"):
        read_field(scanner, fields)
    scanner.take_sign(";")
    return fields


def read_field(scanner: Scanner, fields: dict[str, Span]) -> None:
    """Add the next field to `fields`, or pass over the next block."""
    place = scanner.place
    name = scanner.take(_FIELD)
    if head := scanner.take(_BLOCK):
        _skip_block(scanner, Span(head[0].strip(), place))
    elif name:
        start = scanner.place
        value = Span(scanner.expect(_VALUE, "a value")[0].rstrip(), start)
        if not scanner.take_sign(";"):
            scanner.fail(f"';' after the value of {quoted(name[1])}")
        # Tools repeat their own attributes, such as Hugin's HR_Desc, which have capitals.
        if fields.setdefault(name[1].lower(), value).text != value.text and name[1].islower():
            raise InputError(f"found a second {quoted(name[1])}; keep one", place)
    elif not scanner.take_sign(";"):
        scanner.fail("'name = value;' or '}'")


def flat(span: Span) -> Span:
    """Return a nested list without its brackets."""
    depth = 0
    for bracket in _BRACKET.finditer(span.text):
        depth += (bracket[0] == "(") - (bracket[0] == ")")
        if not 0 <= depth <= limits.NESTING:
            place = span.place_at(bracket.start())
            check_limit(depth, limits.NESTING, "levels of nesting", place)
            raise InputError("found a ')' that closes nothing", place)
    if depth:
        raise InputError("a '(' in this list is never closed", span.place)
    return Span(span.text.replace("(", " ").replace(")", " "), span.place)


def names(span: Span | None, limit: int, what: str) -> list[str]:
    """Return the words and strings of a list, or none if the field is absent."""
    items = span.items(_ITEM, limit, what) if span else []
    return [_ESCAPE.sub(r"\1", item[1:-1]) if item[0] == '"' else item for item in items]


def intervals(edges: Sequence[str]) -> list[str]:
    """Name the states between some edges."""
    return [f"{low} to {high}" for low, high in pairwise(edges)]


def filled_in(labels: Sequence[str], stand_ins: Sequence[str]) -> tuple[str, ...]:
    """Return the labels, with a stand-in for each that is empty."""
    if len(labels) != len(stand_ins):
        return tuple(labels if any(labels) else stand_ins)
    return tuple(label or other for label, other in zip(labels, stand_ins, strict=True))


def _skip_block(scanner: Scanner, head: Span) -> None:
    scanner.expect_sign("{")
    depth = 1
    while depth:
        stretch = scanner.expect(_BRACE, "a block that is closed by '}'")
        if _TABLE.search(stretch[0]):
            raise InputError(
                f"{quoted(head.text)} holds a table and is not read as a node; "
                "check its spelling, and the braces above it",
                head.place,
            )
        depth += 1 if stretch[1] == "{" else -1
        check_limit(depth, limits.NESTING, "levels of nesting", scanner.place)
