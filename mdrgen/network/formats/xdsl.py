"""Reads GeNIe's XDSL: table, deterministic and noisy-MAX nodes, and temporal plates.

Submodels only group the drawing, under <extensions>: every node is listed under <nodes>.
"""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import pairwise
from pathlib import Path

import numpy as np

from mdrgen.common import limits
from mdrgen.common.arrays import Floats, Ints
from mdrgen.common.errors import InputError
from mdrgen.network.formats.rows import certain_rows, listed_rows, normalised, sized, state_indices
from mdrgen.network.formats.scanner import quoted
from mdrgen.network.formats.validator import (
    DeclaredNode,
    Family,
    TableDefinition,
    checked_network,
    refuse_kind,
    refuse_reversed_parents,
)
from mdrgen.network.formats.xml_tree import Element, read_xml
from mdrgen.network.model.network import Network
from mdrgen.network.model.time import long_run

_TABLES = {"cpt": "probabilities", "deterministic": "resultingstates", "noisymax": "parameters"}
_KINDS = {"equation": "continuous equation", "mau": "multi-attribute utility"}
_IDENTIFIER = re.compile(r"\S+")


def read(path: Path) -> Network:
    root = read_xml(path)
    if root.tag != "smile":
        raise InputError(f"expected <smile>, found {quoted(f'<{root.tag}>')}", root.place)
    elements = root.one("nodes").children
    nodes = [_node(element) for element in elements]
    definitions = [_definition(e, node) for e, node in zip(elements, nodes, strict=True)]
    if dynamic := root.optional("dynamic"):
        nodes, definitions = _with_plate(elements, dynamic, nodes, definitions)
    for extensions in root.all("extensions"):
        for genie in extensions.all("genie"):
            by_agrum = genie.attributes.get("app", "").startswith("aGrUM")
            if by_agrum and any(len(definition.parents) > 1 for definition in definitions):
                refuse_reversed_parents(genie.place)
    network = checked_network(nodes, definitions, str(path))
    with suppress(InputError):  # A deployment's [given] may yet settle what never changes.
        return long_run(network)
    return network


def _with_plate(
    elements: list[Element],
    dynamic: Element,
    nodes: list[DeclaredNode],
    definitions: list[TableDefinition],
) -> tuple[list[DeclaredNode], list[TableDefinition]]:
    """Replace the tables of the first time slice by those that hold from the second on.

    Such a table's parents are the node's own, then those in the slice before. A node outside the
    plate that feeds into it never changes, and an anchor bears on the first slice only.
    """
    kinds = {
        node.name: element.attributes.get("dynamic", "contemporal")
        for node, element in zip(nodes, elements, strict=True)
    }
    declared = {node.name: node for node in nodes}
    defined = {definition.child: definition for definition in definitions}
    carried: dict[str, None] = {}
    for element in dynamic.children:
        name, order = element.attributes.get("id", ""), element.attributes.get("order", "1")
        if name not in declared or element.tag not in _TABLES:
            raise InputError(f"{quoted(name)} is no chance node under <nodes>", element.place)
        if order != "1":
            raise InputError(
                f"{quoted(name)} has a temporal arc of order {quoted(order)}, and only order 1 can "
                "be read; carry the earlier state in a node of its own",
                element.place,
            )
        later = _definition(element, declared[name])
        if unknown := [parent for parent in later.parents if parent not in declared]:
            raise InputError(
                f"the temporal parent {quoted(unknown[0])} is not declared", later.place
            )
        own = [parent for parent in defined[name].parents if kinds.get(parent) != "anchor"]
        defined[name] = replace(later, parents=(*own, *(f"previous {p}" for p in later.parents)))
        carried |= dict.fromkeys(later.parents)
    for child in [each for each in defined.values() if kinds[each.child] == "plate"]:
        for name in [parent for parent in child.parents if kinds.get(parent, "plate") != "plate"]:
            if kinds[name] == "anchor" or (defined[name].parents and name not in carried):
                raise InputError(
                    f"{quoted(name)} is a parent of {quoted(child.child)}, but its part "
                    "in later rounds is not defined; move it into the plate",
                    child.place,
                )
            unchanged = TableDefinition(
                name, (f"previous {name}",), declared[name].place, _unchanged
            )
            defined[name], carried[name] = unchanged, None
    earlier = [
        replace(declared[name], name=f"previous {name}", previous_of=name) for name in carried
    ]
    evenly = (TableDefinition(node.name, (), node.place, _even) for node in earlier)
    return [*nodes, *earlier], [*defined.values(), *evenly]


def _unchanged(family: Family) -> Floats:
    return np.eye(family.width)


def _even(family: Family) -> Floats:
    return np.full(family.width, 1 / family.width)


def _node(element: Element) -> DeclaredNode:
    name = element.attributes.get("id", "")
    if element.tag not in _TABLES:
        refuse_kind(name, _KINDS.get(element.tag, element.tag), element.place)
    states = tuple(state.attributes.get("id", "") for state in element.all("state"))
    terminal = element.attributes.get("dynamic") == "terminal"
    return DeclaredNode(name, states, element.place, terminal=terminal)


def _definition(element: Element, node: DeclaredNode) -> TableDefinition:
    table = element.optional(_TABLES[element.tag])
    listed = element.optional("parents")
    parents = listed.span.items(_IDENTIFIER, limits.PARENTS, "parents") if listed else []
    for other in element.all(*_TABLES.values()):
        if other is not table:
            raise InputError(f"<{other.tag}> does not belong in <{element.tag}>", other.place)
    if table is None:
        fill = None
    elif element.tag == "cpt":
        fill = partial(listed_rows, table.span)
    elif element.tag == "deterministic":
        fill = partial(certain_rows, table.span, state_indices(node))
    else:
        fill = partial(_noisy_max, element)
    return TableDefinition(node.name, tuple(parents), (listed or element).place, fill)


def _noisy_max(element: Element, family: Family) -> Floats:
    """Expand net parameters: each parent and the leak raise a state, and the first of them wins.

    A parent has a row for each of its states, from the strongest to the one that does nothing.
    """
    span, width = element.one("parameters").span, family.width
    orders = list(_strengths(element.optional("strengths"), family))
    causes = [
        f"{parent.name}={parent.states[state]}"
        for parent, order in zip(family.parents, orders, strict=True)
        for state in order
    ] + ["the leak"]
    name = family.child.name
    parameters = normalised(
        sized(span, len(causes), width, f"the noisy-MAX node {quoted(name)}").reshape(-1, width),
        lambda row: f"P({name} | {causes[row]})",
        lambda row: span.place_of(row * width),
    )
    rows, start = parameters[-1:], 0
    for order in orders:
        effects = parameters[start : start + len(order)][np.argsort(order)]
        start += len(order)
        # Sums of products, where differences of cumulative ones would blur small probabilities.
        rows = rows[:, None] * (effects + _weaker(effects)) + _weaker(rows)[:, None] * effects
        rows = rows.reshape(-1, width)
    return normalised(rows, family.row_name, lambda _: span.place)


def _weaker(rows: Floats) -> Floats:
    """For each state, the probability of a later one."""
    later = np.zeros_like(rows)
    later[:, :-1] = np.cumsum(rows[:, :0:-1], axis=1)[:, ::-1]
    return later


def _strengths(element: Element | None, family: Family) -> Iterator[Ints]:
    """For each parent, the indices of its states from the strongest to the weakest."""
    sizes = [len(parent.states) for parent in family.parents]
    if element is None:
        yield from map(np.arange, sizes)
        return
    what = f"<strengths> of {quoted(family.child.name)}"
    values = sized(element.span, 1, sum(sizes), what)
    for parent, (start, end) in zip(family.parents, pairwise(np.cumsum([0, *sizes])), strict=True):
        if sorted(values[start:end]) != list(range(end - start)):
            raise InputError(
                f"{what} must list each state of {quoted(parent.name)} once, by its index from 0",
                element.place,
            )
        yield values[start:end].astype(int)
