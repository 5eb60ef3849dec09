"""Turns `exists`, `forall` and `atleast` into chains of small tables that keep a running count."""

from collections.abc import Iterator
from functools import lru_cache
from math import isqrt

import numpy as np

from mdrgen.common import limits
from mdrgen.common.arrays import Floats
from mdrgen.common.errors import TooLargeError
from mdrgen.network.model.network import Count, Network, Variable

_MOST_IN_ONE_DIGIT = 64
"""A higher count k is kept in two digits, so that a link costs k^1.5 in place of k^2."""


def tabular(network: Network) -> Network:
    """Return the same distribution with a table for every variable.

    A combination keeps its name and states, and its links are declared just before it.
    """
    if not any(isinstance(variable.table, Count) for variable in network):
        return network
    taken = set(network.names())
    variables: list[Variable] = []
    for variable in network:
        if isinstance(variable.table, Count):
            variables += _chain(network, variable, variable.table, taken)
        else:
            variables.append(variable)
    return Network.of(variables)


def _chain(
    network: Network, variable: Variable, count: Count, taken: set[str]
) -> Iterator[Variable]:
    members = len(variable.parents)
    if not 0 < count.at_least <= members:
        yield Variable(variable.name, variable.states, (), np.eye(2)[int(count.at_least <= 0)])
        return
    fatal_misses = members - count.at_least + 1
    by_misses = fatal_misses < count.at_least
    goal = min(fatal_misses, count.at_least)
    radix = 1 if goal <= _MOST_IN_ONE_DIGIT else isqrt(goal)
    top = -(-goal // radix)
    labels, unit_labels = (tuple(f"n{n}" for n in range(size)) for size in (top + 1, radix))
    previous: tuple[str, ...] = ()
    units: tuple[str, ...] = ()
    for index, (parent, matching) in enumerate(zip(variable.parents, count.matching, strict=True)):
        states = range(len(network[parent].states))
        if len(states) * radix * (top + 1) ** 2 > limits.TABLE_ENTRIES:
            raise TooLargeError(
                f"{variable.name} has to count to {goal:,}, which needs a table of more than "
                f"{limits.TABLE_ENTRIES:,} entries; ask for a number nearer to none or to all"
            )
        steps = tuple((state in matching) != by_misses for state in states)
        if radix > 1:
            name = _unused_name(f"{variable.name}_units{index + 1}", taken)
            table = _units_table(radix, steps, None if units else top * radix - goal)
            yield Variable(name, unit_labels, (*units, parent), table)
            units = (name,)
        last = index == members - 1
        table = _link_table(top, radix, steps, not previous, last, by_misses)
        name = variable.name if last else _unused_name(f"{variable.name}_count{index + 1}", taken)
        yield Variable(
            name, variable.states if last else labels, (*previous, *units, parent), table
        )
        previous = (name,)


def _unused_name(name: str, taken: set[str]) -> str:
    while name in taken:
        name += "_"
    taken.add(name)
    return name


@lru_cache(maxsize=32)
def _units_table(radix: int, steps: tuple[bool, ...], start: int | None) -> Floats:
    """Add one member's step to the low digit, which starts so that it wraps just at the goal."""
    before = np.arange(radix) if start is None else start
    return np.eye(radix)[np.add.outer(before, np.array(steps)) % radix]


@lru_cache(maxsize=32)
def _link_table(
    top: int, radix: int, steps: tuple[bool, ...], first: bool, last: bool, by_misses: bool
) -> Floats:
    """Add one member's step, or the low digit's carry, to a count that stops at `top`."""
    added = np.array(steps) if radix == 1 else np.outer(np.arange(radix) == 0, steps)
    after = np.minimum(np.add.outer(0 if first else np.arange(top + 1), added), top)
    if last:
        return np.eye(2)[((after == top) != by_misses).astype(int)]
    return np.eye(top + 1)[after]
