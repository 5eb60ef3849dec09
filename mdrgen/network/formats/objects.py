"""Checks networks that are in memory: built by hand, or by pgmpy or pyAgrum.

Neither library is imported.
"""

from collections.abc import Iterable, Sequence
from functools import partial
from typing import Any

import numpy as np

from mdrgen.common.arrays import Floats
from mdrgen.common.errors import InputError, Place
from mdrgen.network.formats.rows import normalised
from mdrgen.network.formats.scanner import quoted
from mdrgen.network.formats.validator import (
    DeclaredNode,
    Family,
    TableDefinition,
    checked_network,
    refuse_kind,
)
from mdrgen.network.model.network import Count, Network, Variable

_PGMPY, _PYAGRUM = Place("the pgmpy model"), Place("the pyAgrum model")
_PLACE = Place("the network")

_ROUNDING = 1e-12
"""Rows this near to normalised are kept bit for bit, so that checking twice changes nothing."""


def from_object(source: object) -> Network:
    """Return the checked network for a `Network`, or for a pgmpy or pyAgrum model."""
    if isinstance(source, Network):
        return _from_variables(source)
    if _classes(source, "pgmpy"):
        return from_pgmpy(source)
    if _classes(source, "pyagrum"):
        return from_pyagrum(source)
    raise InputError(
        "expected a network, the path of a network file, or a pgmpy or pyAgrum model, "
        f"found a {type(source).__name__}"
    )


def from_pgmpy(model: Any) -> Network:
    """Take a `DiscreteBayesianNetwork`. Names and states that are not text become text."""
    if not hasattr(model, "get_cpds") or "DynamicBayesianNetwork" in _classes(model, "pgmpy"):
        raise InputError(f"expected a DiscreteBayesianNetwork, found a {type(model).__name__}")
    cpds = {cpd.variable: cpd for cpd in model.get_cpds()}
    for name, cpd in cpds.items():
        if "TabularCPD" not in _classes(cpd, "pgmpy"):
            refuse_kind(str(name), "continuous", _PGMPY)
    nodes, definitions = [], []
    for name in model.nodes():
        if name not in cpds:
            raise InputError(f"{str(name)!r} has no probability table; add its CPD", _PGMPY)
        cpd, parents = cpds[name], cpds[name].variables[1:]
        if set(parents) != set(model.predecessors(name)):
            raise InputError(f"the CPD of {str(name)!r} and its arcs name other parents", _PGMPY)
        nodes.append(DeclaredNode(str(name), tuple(map(str, cpd.state_names[name])), _PGMPY))
        fill = partial(_pgmpy_table, cpd)
        definitions.append(TableDefinition(str(name), tuple(map(str, parents)), _PGMPY, fill))
    return checked_network(nodes, definitions, _PGMPY.file)


def from_pyagrum(model: Any) -> Network:
    """Take a `BayesNet`, or an `InfluenceDiagram` that has only chance nodes."""
    if not hasattr(model, "cpt"):
        raise InputError(f"expected a BayesNet, found a {type(model).__name__}")
    nodes, definitions = [], []
    for index in sorted(model.nodes()):
        variable = model.variable(index)
        name = variable.name()
        if hasattr(model, "isChanceNode") and not model.isChanceNode(index):
            refuse_kind(name, "decision" if model.isDecisionNode(index) else "utility", _PYAGRUM)
        tensor = model.cpt(index)
        nodes.append(DeclaredNode(name, tuple(variable.labels()), _PYAGRUM))
        parents = tuple(parent for parent in tensor.names if parent != name)
        fill = partial(_pyagrum_table, tensor)
        definitions.append(TableDefinition(name, parents, _PYAGRUM, fill))
    return checked_network(nodes, definitions, _PYAGRUM.file)


def _classes(model: object, library: str) -> Sequence[str]:
    """The names of the classes of one library that an object belongs to."""
    classes = type(model).__mro__
    return [c.__name__ for c in classes if c.__module__.partition(".")[0].lower() == library]


def _pgmpy_table(cpd: Any, family: Family) -> Floats:
    table = np.moveaxis(np.asarray(cpd.values, dtype=float), 0, -1)
    for axis, (name, parent) in enumerate(zip(cpd.variables[1:], family.parents, strict=True)):
        # Each CPD has its own list of a parent's states, which may be in another order.
        listed = {str(state): index for index, state in enumerate(cpd.state_names[name])}
        if listed.keys() != set(parent.states):
            raise InputError(
                f"the CPDs of {family.child.name!r} and {parent.name!r} disagree about the states "
                f"of {parent.name!r}; give both the same state_names",
                family.place,
            )
        table = table.take([listed[state] for state in parent.states], axis)
    return _rows(table, family)


def _pyagrum_table(tensor: Any, family: Family) -> Floats:
    # On a gate or a noisy-OR, toarray() returns uninitialised memory; reorganize() computes the
    # numbers. The array's axes are the reverse of the tensor's variables.
    names = [node.name for node in (family.child, *reversed(family.parents))]
    return _rows(tensor.reorganize(names).toarray(), family)


def _from_variables(variables: Iterable[Variable]) -> Network:
    """Return a checked network. Lists may stand for tuples, and nested lists for arrays."""
    nodes, definitions = [], []
    for variable in variables:
        name, table = variable.name, variable.table
        if not isinstance(name, str):
            raise InputError(f"a variable's name must be a string, found {name!r}", _PLACE)
        states = _strings(variable.states, "states", name)
        nodes.append(DeclaredNode(name, states, _PLACE, variable.previous_of))
        fill = table if isinstance(table, Count) else partial(_rows, table)
        parents = _strings(variable.parents, "parents", name)
        definitions.append(TableDefinition(name, parents, _PLACE, fill))
    return checked_network(nodes, definitions, _PLACE.file)


def _strings(listed: object, what: str, name: str) -> tuple[str, ...]:
    if isinstance(listed, tuple | list) and all(isinstance(each, str) for each in listed):
        return tuple(listed)
    raise InputError(
        f"the {what} of {quoted(name)} must be a tuple or list of strings, found {listed!r:.80}",
        _PLACE,
    )


def _rows(table: Floats, family: Family) -> Floats:
    axes = (*family.parents, family.child)
    shape = tuple(len(node.states) for node in axes)
    needed = (
        f"the table of {quoted(family.child.name)} must be numbers of the shape {shape}, "
        f"with an axis for each of {', '.join(node.name for node in axes)}"
    )
    try:
        numbers = np.array(table, dtype=float)
    except (TypeError, ValueError):
        raise InputError(f"{needed}; found uneven rows, or no numbers", family.place) from None
    if numbers.shape != shape:
        raise InputError(f"{needed}; found the shape {numbers.shape}", family.place)
    rows = numbers.reshape(-1, family.width)
    scaled = normalised(rows, family.row_name, lambda _: family.place)
    return np.abs(rows, order="C") if np.abs(scaled - rows).max() <= _ROUNDING else scaled
