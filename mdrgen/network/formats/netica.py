"""Reads Netica's DNET-1 text format: chance and deterministic nodes, discrete or discretised."""

import re
from bisect import bisect_right
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from math import isclose
from pathlib import Path

import numpy as np

from mdrgen.common import limits
from mdrgen.common.arrays import Floats
from mdrgen.common.errors import InputError, Place
from mdrgen.network.formats.fields import (
    ANY_STRING,
    filled_in,
    flat,
    intervals,
    names,
    read_field,
    read_fields,
)
from mdrgen.network.formats.rows import certain_rows, listed_rows, normalised, state_indices
from mdrgen.network.formats.scanner import (
    NUMBER,
    WORD,
    Scanner,
    Span,
    network_text,
    quoted,
    without_c_comments,
)
from mdrgen.network.formats.validator import (
    DeclaredNode,
    Family,
    TableDefinition,
    check_limit,
    check_variables,
    checked_network,
    numbered_states,
    refuse_kind,
)
from mdrgen.network.model.network import Network

_Fields = Mapping[str, Span]

_MEANINGFUL = (
    *("kind", "discrete", "states", "statetitles", "numstates", "levels"),
    *("parents", "delays", "probs", "functable", "equation"),
)
_BNET = re.compile(r"bnet\s++\w++\s*+\{", re.IGNORECASE)
_NODE = re.compile(r"(define\s++)?node\s++(\w++)\s*+(?:\(([\w\s,]*+)\))?", re.IGNORECASE)
_REAL = re.compile(rf"{NUMBER.pattern}|[+-]?infinity", re.IGNORECASE | re.ASCII)
_ROW = re.compile(r"\(([^()]*+)\)")
_COUNT = re.compile(r"[0-9]{1,18}")


def read(path: Path) -> Network:
    scanner = Scanner(without_c_comments(network_text(path), ANY_STRING), str(path))
    nodes, definitions, constants = [], [], {}
    for name, fields, place in _nodes(scanner):
        kind = _word(fields, "kind") or "nature"
        if kind == "constant":
            # Titles, notes and the parameters of equations: none is a random variable.
            constants[name] = place
            continue
        if kind != "nature":
            refuse_kind(name, kind, place)
        nodes.append(DeclaredNode(name, _states(name, fields, place), place))
        definitions.append(_definition(nodes[-1], fields))
    for definition in definitions:
        for parent in filter(constants.__contains__, definition.parents):
            refuse_kind(parent, "constant", constants[parent])
    return checked_network(nodes, definitions, str(path))


def _nodes(scanner: Scanner) -> Iterator[tuple[str, _Fields, Place]]:
    """Each node's name and fields, with those that it inherits from a `define node`."""
    scanner.expect(_BNET, "'bnet NAME {' (Netica's text format, not .neta)")
    classes: dict[str, _Fields] = {}
    count = inherited = 0
    while not scanner.take_sign("}"):
        place = scanner.place
        match = scanner.take(_NODE)
        if not match:
            read_field(scanner, {})
            continue
        count += 1
        check_variables(count, place)
        fields: dict[str, Span] = {}
        for base in names(Span(match[3] or "", place), limits.PARENTS, "classes"):
            if base not in classes:
                raise InputError(f"no 'define node' above declares {quoted(base)}", place)
            fields |= classes[base]
        inherited += sum(len(span.text) for span in fields.values())
        check_limit(inherited, limits.NETWORK_FILE_BYTES, "bytes of inherited fields", place)
        fields |= {key: span for key, span in read_fields(scanner).items() if key in _MEANINGFUL}
        if match[1]:
            classes[match[2]] = fields
        else:
            yield match[2], fields, place
    scanner.take_sign(";")
    if not scanner.done:
        scanner.fail("one network alone")


def _word(fields: _Fields, key: str) -> str:
    return fields[key].text.lower() if key in fields else ""


def _is_continuous(fields: _Fields) -> bool:
    return _word(fields, "discrete") == "false"


def _levels(fields: _Fields) -> list[str]:
    """The value of each state or, for a continuous node, the edges between its states."""
    levels = names(fields.get("levels"), limits.STATES + 1, "levels")
    for level in levels:
        if not _REAL.fullmatch(level):
            raise InputError(f"expected a number, found {quoted(level)}", fields["levels"].place)
    return levels


def _states(name: str, fields: _Fields, place: Place) -> tuple[str, ...]:
    """The states' names or, where there are none, their titles, their levels or their indices."""
    levels = _levels(fields)
    if _is_continuous(fields):
        levels = intervals(levels)
        if not levels:
            refuse_kind(name, "continuous", place)
    counted: tuple[str, ...] = ()
    if "numstates" in fields:
        text, here = fields["numstates"].text, fields["numstates"].place
        if not _COUNT.fullmatch(text):
            raise InputError(f"expected the number of states, found {quoted(text)}", here)
        check_limit(int(text), limits.STATES, f"states of {quoted(name)}", here)
        counted = numbered_states(int(text))
    states = names(fields.get("states"), limits.STATES, "states")
    if len({len(listed) for listed in (states, levels, counted) if listed}) > 1:
        raise InputError(
            f"the states, levels and numstates of {quoted(name)} disagree on how many it has", place
        )
    titles = names(fields.get("statetitles"), limits.STATES, "states")
    untitled = levels or counted
    titles = list(filled_in(titles, untitled))
    if not all(titles) or len(set(titles)) != len(untitled or titles):
        titles = []
    return tuple(states or titles or untitled)


def _definition(node: DeclaredNode, fields: _Fields) -> TableDefinition:
    if re.search("[1-9]", _word(fields, "delays")):
        raise InputError(
            f"{quoted(node.name)} has a time-delay link; expand the network in Netica, and save it",
            fields["delays"].place,
        )
    if "probs" in fields:
        fill = partial(_probabilities, fields["probs"])
    elif "functable" in fields:
        fill = partial(certain_rows, flat(fields["functable"]), _result_index(node, fields))
    elif "equation" in fields:
        raise InputError(
            f"{quoted(node.name)} has an equation and no table; use Netica's Equation to Table",
            node.place,
        )
    else:
        fill = None
    parents = tuple(names(fields.get("parents"), limits.PARENTS, "parents"))
    return TableDefinition(
        node.name, parents, fields["parents"].place if parents else node.place, fill
    )


def _probabilities(probs: Span, family: Family) -> Floats:
    """Fill a table whose rows may leave out the last state, which then has what remains."""
    span, width = flat(probs), family.width
    values = span.numbers()
    if len(values) == family.height * width:
        return listed_rows(span, family)
    sizes = np.array([len(WORD.findall(row)) for row in _ROW.findall(probs.text)], int)
    if len(sizes) == 1 and len(values) == family.height * (width - 1):  # One list, not nested.
        sizes = np.full(family.height, width - 1)
    short = sizes == width - 1
    if (len(sizes), sizes.sum()) != (family.height, len(values)) or any(sizes[~short] != width):
        return listed_rows(span, family)  # Which says how many numbers the table needs.
    ends = np.cumsum(sizes)
    rows = np.insert(values, ends[short], 0.0).reshape(-1, width)
    rows[short, -1] = np.maximum(np.round(1 - rows[short].sum(axis=1), 14), 0)
    return normalised(rows, family.row_name, lambda row: span.place_of(ends[row] - sizes[row]))


def _result_index(node: DeclaredNode, fields: _Fields) -> Callable[[str, Place], int]:
    """Return a parser for a functable's entry: a state's name, `#` and its index, or a value."""
    by_name = state_indices(node)
    levels = [float(level) for level in _levels(fields)]
    by_index = {f"#{index}": index for index in range(len(node.states))}

    def index(entry: str, place: Place) -> int:
        if entry in by_index:
            return by_index[entry]
        if not _REAL.fullmatch(entry):
            return by_name(entry, place)
        find = _interval if _is_continuous(fields) else _level
        found = find(levels or list(range(len(node.states))), float(entry))
        if found is None:
            raise InputError(f"{quoted(node.name)} has no state for {quoted(entry)}", place)
        return found

    return index


def _level(levels: list[float], value: float) -> int | None:
    return next((i for i, level in enumerate(levels) if isclose(level, value, rel_tol=1e-9)), None)


def _interval(edges: list[float], value: float) -> int | None:
    """The state that holds a value. Each includes its lower edge, and the highest both edges."""
    rising = sorted(edges)
    if not rising[0] <= value <= rising[-1]:
        return None
    last = len(edges) - 2
    state = min(bisect_right(rising, value) - 1, last)
    if state and rising[state - 1] == value:
        state -= 1  # An edge that is listed twice makes a state of that one value.
    return state if edges[0] <= edges[-1] else last - state
