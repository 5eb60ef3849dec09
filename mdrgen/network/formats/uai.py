"""Reads the BAYES files of the UAI inference competitions, which only number their variables."""

import re
from functools import partial
from pathlib import Path

from mdrgen.common import limits
from mdrgen.common.arrays import Floats
from mdrgen.common.errors import InputError, Place
from mdrgen.network.formats.rows import listed_columns, listed_rows
from mdrgen.network.formats.scanner import Scanner, Span, network_text, without_comments
from mdrgen.network.formats.validator import (
    DeclaredNode,
    Family,
    TableDefinition,
    check_limit,
    checked_network,
    numbered_states,
    refuse_reversed_parents,
)
from mdrgen.network.model.network import Network

_KIND = re.compile(r"(?:BAYES|MARKOV)\b", re.IGNORECASE)
_INTEGER = re.compile(r"[0-9]{1,18}(?!\S)")
# pyAgrum follows each scope with its variable's name, in just this way.
_PYAGRUM_SCOPE = re.compile(r"^(?:[3-9]|[1-9][0-9])(?: [0-9]++)++   # \S", re.MULTILINE)


def read(path: Path) -> Network:
    text = network_text(path)
    scanner = Scanner(without_comments(text, r"#[^\n]*", "(?!)"), str(path))
    start = scanner.place
    if scanner.expect(_KIND, "'BAYES'")[0].upper() != "BAYES":
        raise InputError("is a Markov network; only BAYES files can be read", start)
    nodes = []
    for index in range(_count(scanner, "variables", limits.GROUND_VARIABLES)):
        place = scanner.place
        states = _count(scanner, f"states of variable {index}", limits.STATES)
        nodes.append(DeclaredNode(str(index), numbered_states(states), place))
    scopes = [
        (scanner.place, _scope(scanner))
        for _ in range(_count(scanner, "tables", limits.GROUND_VARIABLES))
    ]
    definitions = [
        TableDefinition(child, tuple(parents), place, partial(_rows, _table(scanner, child)))
        for place, (*parents, child) in scopes
    ]
    if not scanner.done:
        scanner.fail("the end of the file after the last table")
    if scope := _PYAGRUM_SCOPE.search(text):
        refuse_reversed_parents(Span(text, Place(str(path), 1)).place_at(scope.start()))
    return checked_network(nodes, definitions, str(path))


def _count(scanner: Scanner, what: str, limit: int) -> int:
    place = scanner.place
    count = int(scanner.expect(_INTEGER, f"the number of {what}")[0])
    check_limit(count, limit, what, place)
    return count


def _scope(scanner: Scanner) -> list[str]:
    """A table's variables: the parents, and then the child."""
    place = scanner.place
    size = _count(scanner, "variables of a table", limits.PARENTS + 1)
    if not size:
        raise InputError("a table has no variables; remove it", place)
    return [str(int(scanner.expect(_INTEGER, "a variable's index")[0])) for _ in range(size)]


def _table(scanner: Scanner, child: str) -> Span:
    size = _count(scanner, f"entries in the table of {child!r}", limits.TABLE_ENTRIES)
    place = scanner.place
    entries = scanner.take(re.compile(rf"(?:\S++\s*+){{{size}}}+"))
    if not entries:
        raise InputError(f"the file ends before the {size:,} entries of {child!r} do", place)
    return Span(entries[0], place)


def _rows(span: Span, family: Family) -> Floats:
    try:
        return listed_rows(span, family)
    except InputError as error:
        try:
            listed_columns(span, family)
        except InputError:
            raise error from None
        # pgmpy also lists the parents in another order than the table's, so nothing is guessed.
        raise InputError(
            f"{error.message}. The rows do sum to 1 in pgmpy's order, with the child varying "
            "slowest, which is not UAI's; save the network as BIF instead",
            error.place,
        ) from None
