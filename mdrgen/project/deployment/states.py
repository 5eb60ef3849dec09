"""States as users type them, and their order in C, where false or no comes first."""

from dataclasses import replace
from decimal import Decimal

import numpy as np

from mdrgen.common.arrays import Floats
from mdrgen.common.text import true_index, truth
from mdrgen.network.model.network import Count, Network, Variable
from mdrgen.project.deployment.entry import Entry


def state_of(entry: Entry, variable: Variable) -> int:
    """Return the index of a state that is written as text, a number or a TOML boolean.

    Where the two states mean false and true, so does any other word for them.
    """
    text = str(entry.value).lower() if isinstance(entry.value, bool | Decimal) else entry.name()
    true, means = true_index(variable.states), truth(text)
    if true is not None and means is not None and text not in variable.states:
        return true if means else 1 - true
    with entry.blamed():
        return variable.state_index(text if text in variable.states else text.strip())


def states_in_c(variable: Variable) -> tuple[str, ...]:
    return variable.states[::-1] if true_index(variable.states) == 0 else variable.states


def false_first(network: Network) -> Network:
    """Return the same distribution with states in the order of C. Shared tables stay shared."""
    turned = {variable.name for variable in network if states_in_c(variable) != variable.states}
    tables: dict[tuple[int, tuple[int, ...]], Floats] = {}

    def reordered(variable: Variable) -> Variable:
        family = (*variable.parents, variable.name)
        axes = tuple(axis for axis, name in enumerate(family) if name in turned)
        table = variable.table
        if not axes:
            return variable
        if isinstance(table, Count):
            matching = tuple(
                tuple(sorted(1 - state for state in states)) if parent in turned else states
                for parent, states in zip(variable.parents, table.matching, strict=True)
            )
            count = Count(table.at_least, matching)
            if variable.name in turned:
                count = count.negated(len(network[parent].states) for parent in variable.parents)
            return replace(variable, states=states_in_c(variable), table=count)
        if (id(table), axes) not in tables:
            tables[id(table), axes] = np.flip(table, axes).copy()
        return replace(variable, states=states_in_c(variable), table=tables[id(table), axes])

    return Network.of(map(reordered, network))
