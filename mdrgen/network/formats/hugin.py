"""Reads Hugin's NET language, as Hugin, GeNIe, SamIam, bnlearn, pgmpy and pyAgrum write it."""

import re
from collections.abc import Mapping
from functools import partial
from pathlib import Path

from mdrgen.common import limits
from mdrgen.common.errors import InputError
from mdrgen.network.formats.fields import (
    ANY_STRING,
    filled_in,
    flat,
    intervals,
    names,
    read_field,
    read_fields,
)
from mdrgen.network.formats.rows import listed_rows
from mdrgen.network.formats.scanner import Scanner, Span, network_text, quoted, without_comments
from mdrgen.network.formats.validator import (
    DeclaredNode,
    TableDefinition,
    check_variables,
    checked_network,
    numbered_states,
    refuse_kind,
)
from mdrgen.network.model.network import Network

_NET = re.compile(r"net\b", re.IGNORECASE)
_CLASS = re.compile(r"class\s++\w++\s*+\{", re.IGNORECASE)
_NODE = re.compile(
    r"(?:(discrete|continuous)\s++)?(node|decision|utility|function|instance)\s++([^\s{}():;=]++)",
    re.IGNORECASE,
)
_CLONE = re.compile(r"temporal\s++(\w++)\s*+:\s*+(\w++)", re.IGNORECASE)
_POTENTIAL = re.compile(r"potential\s*+\(([^(){}|]*+)(?:\|([^(){}|]*+))?\)", re.IGNORECASE)


def read(path: Path) -> Network:
    scanner = Scanner(without_comments(network_text(path), r"%[^\n]*", ANY_STRING), str(path))
    nodes: list[DeclaredNode] = []
    potentials = []
    in_class = bool(scanner.take(_CLASS))
    while not (scanner.take_sign("}") if in_class else scanner.done):
        place = scanner.place
        if match := scanner.take(_NODE):
            kind = "continuous" if (match[1] or "").lower() == "continuous" else match[2].lower()
            if kind != "node":
                refuse_kind(match[3], kind, place)
            nodes.append(DeclaredNode(match[3], _states(read_fields(scanner)), place))
        elif match := scanner.take(_POTENTIAL):
            head = Span(match[1], place), Span(match[2] or "", place)
            potentials.append(_definition(*head, read_fields(scanner)))
        elif match := scanner.take(_CLONE):
            raise InputError(
                f"{quoted(match[1])} is a temporal clone, and temporal clones cannot be read; "
                f"write the model as schemata, with `previous {match[2]}` in its place",
                place,
            )
        elif scanner.take(_NET):
            read_fields(scanner)
        elif in_class:
            read_field(scanner, {})
        else:
            scanner.fail("'net', 'node' or 'potential ( child | parents )'")
        check_variables(max(len(nodes), len(potentials)), place)
    if not scanner.done:
        scanner.fail("one class alone (have Hugin save the flat network)")
    return checked_network(nodes, potentials, str(path))


def _states(fields: Mapping[str, Span]) -> tuple[str, ...]:
    """Return the labels. A state whose label is empty is named by its value, or its index."""
    labels = names(fields.get("states"), limits.STATES, "states")
    subtype = fields["subtype"].text.lower() if "subtype" in fields else "label"
    values = names(fields.get("state_values"), limits.STATES + 1, "states")
    if subtype == "boolean":
        values = ["false", "true"]
    elif subtype == "interval":
        values = intervals(values)
    return filled_in(labels, values or numbered_states(len(labels)))


def _definition(child: Span, given: Span, fields: Mapping[str, Span]) -> TableDefinition:
    place = child.place
    children = names(child, limits.PARENTS, "variables")
    if len(children) != 1:
        raise InputError(f"expected one variable, found {quoted(child.text.strip())}", place)
    name = children[0]
    if "data" not in fields and "model_data" in fields:
        raise InputError(
            f"{quoted(name)} has expressions and no table; have Hugin generate its table", place
        )
    fill = partial(listed_rows, flat(fields["data"])) if "data" in fields else None
    return TableDefinition(name, tuple(names(given, limits.PARENTS, "parents")), place, fill)
