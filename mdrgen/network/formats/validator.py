"""The checks that all readers share: what a file declares goes in, a valid `Network` comes out."""

from collections import Counter
from collections.abc import Callable, Container, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from math import prod
from typing import NoReturn

import numpy as np

from mdrgen.common import limits
from mdrgen.common.arrays import Floats
from mdrgen.common.errors import InputError, Place, suggest
from mdrgen.network.formats.scanner import quoted
from mdrgen.network.model.graph import cycle_text, find_cycle
from mdrgen.network.model.network import Count, Network, Variable


@dataclass(frozen=True)
class DeclaredNode:
    """A variable's declaration."""

    name: str
    states: tuple[str, ...]
    place: Place
    previous_of: str | None = None
    terminal: bool = False


@dataclass(frozen=True)
class Family:
    """A variable with its parents, which together give the shape of its table.

    Rows are numbered with the last parent varying fastest.
    """

    child: DeclaredNode
    parents: tuple[DeclaredNode, ...]
    place: Place

    @property
    def width(self) -> int:
        return len(self.child.states)

    @property
    def height(self) -> int:
        return prod(len(parent.states) for parent in self.parents)

    def row_name(self, row: int) -> str:
        """Name a row for a message, as in `P(wet | rain=yes)`."""
        given = []
        for parent in reversed(self.parents):
            row, state = divmod(row, len(parent.states))
            given.append(f"{parent.name}={parent.states[state]}")
        return f"P({self.child.name}{' | ' if given else ''}{', '.join(reversed(given))})"


Fill = Callable[[Family], Floats]
"""Returns a family's normalised rows. It is called only once the limits are known to hold."""


@dataclass(frozen=True)
class TableDefinition:
    """A variable's parents, and the function that builds its table."""

    child: str
    parents: tuple[str, ...]
    place: Place
    fill: Fill | Count | None
    """None where the file has no table."""


@dataclass(frozen=True, eq=False)
class IncompleteNetwork(Network):
    """A network in which some roots have no table. A uniform one stands in for each."""

    lacking: Mapping[str, Place]


def require_tables(network: object, given: Container[str] = ()) -> None:
    """Refuse a root that has no table, unless its state is given, so that no table is needed."""
    if isinstance(network, IncompleteNetwork):
        for name, place in network.lacking.items():
            if name not in given:
                raise InputError(
                    f"{quoted(name)} has no probability table; give it one, fix its state with "
                    "--given or [given], or learn it with `mdrgen fit --deployment`",
                    place,
                )


def checked_network(
    nodes: Sequence[DeclaredNode], definitions: Iterable[TableDefinition], file: str
) -> Network:
    """Check names, structure and sizes, and only then build the tables."""
    declared = _declared(nodes, file)
    families: dict[str, tuple[Family, Fill | Count | None]] = {}
    entries = 0
    for definition in definitions:
        family = _family(definition, declared)
        if definition.child in families:
            raise InputError(f"{quoted(definition.child)} has two tables; keep one", family.place)
        families[definition.child] = family, definition.fill
        if not isinstance(definition.fill, Count):
            entries += _checked_entries(family)
            check_limit(entries, limits.MODEL_ENTRIES, "entries in all tables", family.place)
    _check_acyclic({name: family for name, (family, _) in families.items()})
    parents = {parent.name for family, _ in families.values() for parent in family.parents}
    lacking = {}
    for node in nodes:
        family, fill = families.setdefault(node.name, (Family(node, (), node.place), None))
        if fill is None:
            # Only a root with children may lack a table. A lone node suggests a truncated file.
            if family.parents or node.name not in parents:
                message = f"{quoted(node.name)} has no probability table; give it one"
                raise InputError(message, family.place)
            lacking[node.name] = family.place
    network = Network.of(_variable(*families[node.name]) for node in nodes)
    return IncompleteNetwork(network.variables, lacking) if lacking else network


def check_limit(count: int, limit: int, what: str, place: Place) -> None:
    if count > limit:
        raise InputError(f"found {count:,} {what}, which is over the limit of {limit:,}", place)


def check_variables(count: int, place: Place) -> None:
    check_limit(count, limits.GROUND_VARIABLES, "variables", place)


def refuse_kind(name: str, kind: str, place: Place) -> NoReturn:
    """Refuse a node that is not a discrete chance variable."""
    raise InputError(
        f"{quoted(name)} is a node of the kind {quoted(kind)}, which cannot be read; "
        "remove it, or make it a discrete chance node with a table",
        place,
    )


def refuse_reversed_parents(place: Place) -> NoReturn:
    """Refuse an XDSL or UAI file of pyAgrum's, whose tables could be meant either way round."""
    raise InputError(
        "pyAgrum wrote this file, and it lays out tables with the parents in the reverse of this "
        "format's order; have it save BIF instead",
        place,
    )


@lru_cache(maxsize=limits.STATES)
def numbered_states(count: int) -> tuple[str, ...]:
    """Names for states that a file only counts."""
    if count == limits.STATES:
        return tuple(map(str, range(count)))
    return numbered_states(limits.STATES)[:count]  # All lengths share their strings.


def _declared(nodes: Sequence[DeclaredNode], file: str) -> dict[str, DeclaredNode]:
    if not nodes:
        raise InputError("declares no variables", Place(file))
    check_variables(len(nodes), nodes[-1].place)
    states = sum(len(node.states) for node in nodes)
    check_limit(states, limits.MODEL_ENTRIES, "states of all variables", nodes[-1].place)
    declared: dict[str, DeclaredNode] = {}
    for node in nodes:
        name = quoted(node.name)
        if not node.name:
            raise InputError("a variable has no name; give it one", node.place)
        if node.name in declared:
            raise InputError(f"{name} is declared twice; rename or remove one", node.place)
        if not node.states:
            raise InputError(f"{name} has no states; list them", node.place)
        check_limit(len(node.states), limits.STATES, f"states of {name}", node.place)
        if "" in node.states:
            raise InputError(f"a state of {name} has no name; give it one", node.place)
        _check_distinct(node.states, f"{name} has the state", node.place)
        declared[node.name] = node
    for node in nodes:
        if now := node.previous_of:
            named = node.name == f"previous {now}" and now in declared
            if not named or declared[now].states != node.states or declared[now].previous_of:
                raise InputError(
                    f"{quoted(node.name)} must be named {quoted(f'previous {now}')}, and have the "
                    f"states of a variable {quoted(now)} in the present round",
                    node.place,
                )
    return declared


def _check_distinct(names: Sequence[str], what: str, place: Place) -> None:
    if len(set(names)) < len(names):
        raise InputError(f"{what} {quoted(Counter(names).most_common(1)[0][0])} twice", place)


def _family(definition: TableDefinition, declared: Mapping[str, DeclaredNode]) -> Family:
    child, place = quoted(definition.child), definition.place
    for name in (definition.child, *definition.parents):
        if name not in declared:
            role = "has a table" if name == definition.child else f"is a parent of {child}"
            near = suggest(name[:80], declared)
            raise InputError(f"{quoted(name)} {role} but is not declared{near}", place)
    _check_distinct(definition.parents, f"{child} has the parent", place)
    parents = tuple(declared[name] for name in definition.parents)
    return Family(declared[definition.child], parents, place)


def _checked_entries(family: Family) -> int:
    child, place = quoted(family.child.name), family.place
    check_limit(len(family.parents), limits.PARENTS, f"parents of {child}", place)
    entries = family.height * family.width
    check_limit(entries, limits.TABLE_ENTRIES, f"entries in the table of {child}", place)
    return entries


def _check_acyclic(families: Mapping[str, Family]) -> None:
    graph = {name: [parent.name for parent in family.parents] for name, family in families.items()}
    if cycle := find_cycle(graph):
        raise InputError(
            f"the network has a cycle: {cycle_text(cycle)}; remove one of these arcs",
            families[cycle[0]].place,
        )


def _variable(family: Family, fill: Fill | Count | None) -> Variable:
    shape = [len(node.states) for node in (*family.parents, family.child)]
    parents = tuple(parent.name for parent in family.parents)
    child = family.child
    if fill is None:
        return Variable(child.name, child.states, (), np.full(shape, 1 / shape[0]))
    table = fill if isinstance(fill, Count) else fill(family).reshape(shape)
    return Variable(child.name, child.states, parents, table, child.previous_of, child.terminal)
