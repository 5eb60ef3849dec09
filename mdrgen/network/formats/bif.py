"""Reads BIF, as JavaBayes defines it and as bnlearn, pgmpy and pyAgrum write it."""

import re
from array import array
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from urllib.parse import unquote

import numpy as np

from mdrgen.common import limits
from mdrgen.common.arrays import Floats
from mdrgen.common.errors import InputError, Place
from mdrgen.network.formats.bif_writer import NAME_PROPERTY, STATES_PROPERTY
from mdrgen.network.formats.rows import listed_columns, normalised, sized, state_indices
from mdrgen.network.formats.scanner import Scanner, Span, network_text, quoted, without_c_comments
from mdrgen.network.formats.validator import (
    DeclaredNode,
    Family,
    TableDefinition,
    check_limit,
    check_variables,
    checked_network,
    refuse_kind,
)
from mdrgen.network.model.network import Network

_STRING = r'"[^"\n]*+"'
_BLOCK = re.compile(r"(?:network|variable|probability)\b", re.IGNORECASE)
_TITLE = re.compile(rf"(?:{_STRING}|[^{{}};\n])*+")
# Some tools leave out a property's semicolon, so it also ends where a line starts a statement.
_PROPERTY = re.compile(
    rf"property\b((?:{_STRING}|\{{[^{{}}\n]*+\}}|[^;}}\n]"
    r"|\n(?![ \t]*+(?:\(|(?:property|type|table|default)\b)))*+);?",
    re.IGNORECASE,
)
_SEMICOLONS = re.compile(r";[;\s]*+")
_TYPE = re.compile(r"type\s+(\w+)", re.IGNORECASE)
_COUNT = re.compile(r"\[\s*([0-9]{1,18})\s*\]")
_STATES = re.compile(rf"(?:{_STRING}|[^{{}}])*+")
_HEAD = re.compile(rf"\(((?:{_STRING}|[^{{}};])*+)")
_BAR = re.compile(rf"((?:{_STRING}|[^|])*+)\|(.*)", re.DOTALL)
_LIST = re.compile(r"(table|default)\b([^;{}()]*+)", re.IGNORECASE)
# Brackets may stand in a row's states, as in `((0,5), high)`, so only the last one closes them.
_KEY = rf'(?:[^;{{}})"]++|{_STRING}|"|\)(?=[ \t]*+,|[^;()\n]*+\)))*+'
_ROW = re.compile(rf"\(({_KEY})\)([^;{{}}()]*+)")
_ROWS = re.compile(rf"(?:\({_KEY}\)[^;{{}}()]*+[;\s]*+)++")
_INTERVAL = r"[\[(][^,()\[\]]*+,[^,()\[\]]*+[\])]"
_FIELD = re.compile(rf"(?:{_STRING}|{_INTERVAL}|[^,])++")
_ORIGINAL = re.compile(rf'({NAME_PROPERTY}|{STATES_PROPERTY})\s*=\s*"([^"]*)"')
_WORD = re.compile(rf"{_STRING}|[^\s,]+")


@dataclass(frozen=True)
class _ProbabilityBlock:
    """A probability block as it was written. It is interpreted once all variables are known."""

    head: Span
    lists: dict[str, Span] = field(default_factory=dict)
    """The `table` and the `default`."""
    runs: list[Span] = field(default_factory=list)
    """The spans of text that hold its rows."""
    properties: list[str] = field(default_factory=list)


_Declared = Mapping[str, tuple[DeclaredNode, DeclaredNode]]
"""Each variable as the file spells it, and under the names that it had before an export."""


def read(path: Path) -> Network:
    scanner = Scanner(without_c_comments(network_text(path), _STRING), str(path))
    variables, blocks = [], []
    while not scanner.done:
        place = scanner.place
        keyword = scanner.expect(_BLOCK, "'network', 'variable' or 'probability'")[0].lower()
        if keyword == "probability":
            blocks.append(_probability(scanner, place))
        elif keyword == "variable":
            variables.append(_variable(scanner, place))
        else:
            scanner.take(_TITLE)
            for _ in _statements(scanner, []):
                scanner.fail("'property' or '}'")
        check_variables(max(len(variables), len(blocks)), place)
    declared = {written.name: (written, node) for written, node in variables}
    definitions = (_definition(block, declared) for block in blocks)
    return checked_network([node for _, node in variables], definitions, str(path))


def _statements(scanner: Scanner, properties: list[str]) -> Iterator[Place]:
    """Step through a block in braces, stopping at each statement that is not a property."""
    scanner.expect_sign("{")
    while not scanner.take_sign("}"):
        if match := scanner.take(_PROPERTY):
            properties.append(match[1].strip())
        elif not scanner.take(_SEMICOLONS):
            yield scanner.place
    scanner.take(_SEMICOLONS)


def _variable(scanner: Scanner, place: Place) -> tuple[DeclaredNode, DeclaredNode]:
    name = _unquoted(scanner.expect(_TITLE, "a name")[0])
    states: list[str] = []
    properties: list[str] = []
    for here in _statements(scanner, properties):
        kind = scanner.expect(_TYPE, "'type discrete', 'property' or '}'")[1].lower()
        if kind != "discrete":
            refuse_kind(name, kind, here)
        if states:
            raise InputError(f"{quoted(name)} has two lists of states; keep one", here)
        count = int(scanner.expect(_COUNT, "the number of states, as in '[ 2 ]'")[1])
        check_limit(count, limits.STATES, f"states of {quoted(name)}", here)
        scanner.expect_sign("{")
        states = _names(Span(scanner.expect(_STATES, "states")[0], here), count)
        scanner.expect_sign("}")
        if len(states) != count:
            raise InputError(f"{quoted(name)} declares {count} states, lists {len(states)}", here)
    written = DeclaredNode(name, tuple(states), place)
    kept = {match[1]: match[2] for match in map(_ORIGINAL.fullmatch, properties) if match}
    if STATES_PROPERTY in kept:
        states = list(map(unquote, kept[STATES_PROPERTY].split(",")))
        if len(states) != len(written.states):
            raise InputError(
                f"the property {STATES_PROPERTY} of {quoted(name)} does not have one name for "
                "each state; correct it, or remove it",
                place,
            )
    original = unquote(kept[NAME_PROPERTY]) if NAME_PROPERTY in kept else name
    return written, DeclaredNode(original, tuple(states), place)


def _probability(scanner: Scanner, place: Place) -> _ProbabilityBlock:
    head = scanner.expect(_HEAD, "'('")[1].rstrip()
    if not head.endswith(")"):
        scanner.fail("')'")
    block = _ProbabilityBlock(Span(head[:-1], place))
    for here in _statements(scanner, block.properties):
        if run := scanner.take(_ROWS):
            block.runs.append(Span(run[0], here))
            continue
        keyword, numbers = scanner.expect(_LIST, "a row, 'table', 'default' or '}'").groups()
        if keyword.lower() in block.lists:
            raise InputError(f"found a second {keyword!r}; keep one", here)
        block.lists[keyword.lower()] = Span(numbers, here)
    return block


def _unquoted(text: str) -> str:
    text = text.strip()
    return text[1:-1] if text[:1] == text[-1:] == '"' and text.count('"') == 2 else text


def _split(span: Span, pattern: re.Pattern[str]) -> list[str]:
    parts = span.items(pattern, limits.STATES, "names in one list")
    return [_unquoted(part) for part in parts if not part.isspace()]


def _names(span: Span, count: int) -> list[str]:
    """Split at commas, or at spaces too: the count tells `very low, high` from `low high`."""
    if '"' not in span.text and span.text.count(",") + 1 == count:
        plain = list(map(str.strip, span.text.split(",")))
        if all(plain):
            return plain
    fields = _split(span, _FIELD)
    return fields if len(fields) == count or len(fields) > 1 else _split(span, _WORD)


def _head_names(span: Span, declared: _Declared) -> list[str]:
    """Split at commas, and at spaces too, as JavaBayes does, unless a declared name holds them."""
    names = []
    for part in span.items(_FIELD, limits.STATES, "names in one list"):
        whole = _unquoted(part)
        names += [whole] if whole in declared else _split(Span(part, span.place), _WORD)
        check_limit(len(names) - 1, limits.PARENTS, "parents", span.place)
    return names


def _definition(block: _ProbabilityBlock, declared: _Declared) -> TableDefinition:
    place = block.head.place
    bar = _BAR.match(block.head.text)
    before, after = bar.groups() if bar else (block.head.text, "")
    names = _head_names(Span(before, place), declared)
    if not names or (bar and len(names) > 1):
        raise InputError(f"expected one declared variable, found {quoted(before.strip())}", place)
    names += _head_names(Span(after, place), declared)
    child, *parents = (declared[name][1].name if name in declared else name for name in names)
    written = [declared[name][0] for name in names[1:] if name in declared]
    fill = partial(_fill, block, written) if block.runs or block.lists else None
    return TableDefinition(child, tuple(parents), place, fill)


def _fill(block: _ProbabilityBlock, parents: list[DeclaredNode], family: Family) -> Floats:
    if "table" not in block.lists:
        return _keyed_rows(block, parents, family)
    table = block.lists["table"]
    if block.runs or "default" in block.lists:
        name = quoted(family.child.name)
        raise InputError(f"{name} has both a 'table' and rows; keep one or the other", table.place)
    return listed_columns(table, family)


def _rows(block: _ProbabilityBlock) -> Iterator[tuple[Span, Span]]:
    """Each row's states and its numbers."""
    for run in block.runs:
        line, offset = run.place.line or 1, 0
        for row in _ROW.finditer(run.text):
            line += run.text.count("\n", offset, row.start())
            offset = row.start()
            place = Place(run.place.file, line)
            yield Span(row[1], place), Span(row[2], place)


def _keyed_rows(block: _ProbabilityBlock, parents: list[DeclaredNode], family: Family) -> Floats:
    """Put each row where its parents' states say, and the default in the other places."""
    name = quoted(family.child.name)
    axes = [(len(parent.states), state_indices(parent)) for parent in parents]
    rows = np.empty((family.height, family.width))
    lines = array("i", [0]) * family.height
    default = block.lists.get("default")
    if default:
        rows[:] = sized(default, 1, family.width, f"the default row of {name}")
    for key, numbers in _rows(block):
        states, place = _names(key, len(axes)), key.place
        if len(states) != len(axes):
            raise InputError(
                f"{name} has {len(axes)} parents, and the row {quoted(key.text.strip())} "
                f"names {len(states)} states",
                place,
            )
        row = 0
        for state, (size, index) in zip(states, axes, strict=True):
            row = row * size + index(state, place)
        if lines[row]:
            raise InputError(f"the row {family.row_name(row)} is on line {lines[row]} too", place)
        lines[row] = place.line or 1
        values = numbers.numbers()
        if len(values) != family.width:
            raise InputError(
                f"the row {family.row_name(row)} needs {family.width} numbers, found {len(values)}",
                place,
            )
        rows[row] = values
    if not default and 0 in lines:
        advice = "add it, or a 'default' row"
        if any(text.split() == ["function", "max"] for text in block.properties):
            advice = "BIF does not define 'property function max', so write the table out in full"
        missing = family.row_name(lines.index(0))
        raise InputError(f"the row {missing} is missing; {advice}", family.place)
    file, line = family.place.file, (default or block.head).place.line
    return normalised(rows, family.row_name, lambda row: Place(file, lines[row] or line))
