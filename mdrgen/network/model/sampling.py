"""Draws worlds from a network, exactly, with or without evidence."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from mdrgen.common.arrays import Floats, Ints
from mdrgen.network.model.elimination import conditionals, factored, full_order
from mdrgen.network.model.network import NO_EVIDENCE, Count, Evidence, Network, Variable


def sample(
    network: Network,
    count: int,
    rng: np.random.Generator,
    given: Evidence = NO_EVIDENCE,
    names: Iterable[str] | None = None,
) -> dict[str, Ints]:
    """Return `count` states of each named variable (by default all), as int8 or int16.

    The ancestors of the evidence are drawn from their posterior, and the rest from their own
    tables, so nothing is rejected or weighted.
    """
    wanted = list(network.names() if names is None else names)
    part = network.part([*wanted, *given])
    return draw_rest(part, _draw_ancestors(part, count, rng, given), count, rng, wanted)


def draw_rest(
    part: Network, drawn: dict[str, Ints], count: int, rng: np.random.Generator, wanted: list[str]
) -> dict[str, Ints]:
    """Draw each variable that is not yet in `drawn` from its own table. Return those wanted."""
    rest = [variable for variable in parents_first(part) if variable.name not in drawn]
    uses = Counter([*wanted, *(parent for variable in rest for parent in variable.parents)])
    for variable in rest:
        parents = [drawn[parent] for parent in variable.parents]
        if isinstance(variable.table, Count):
            drawn[variable.name] = _combine(variable.table, parents, count)
        else:
            drawn[variable.name] = _choose(variable.table, parents, count, rng)
        for parent in variable.parents:
            uses[parent] -= 1
            if not uses[parent]:
                del drawn[parent]
    return {name: drawn[name] for name in wanted}


def _draw_ancestors(
    network: Network, count: int, rng: np.random.Generator, given: Evidence
) -> dict[str, Ints]:
    model = factored(network, (), given)
    drawn = {
        variable: np.full(count, state, _state_type(model.sizes[variable]))
        for variable, state in model.known.items()
    }
    for (variable, *others), table in conditionals(model, full_order(model), given):
        conditions = [drawn[other] for other in others]
        drawn[variable] = _choose(np.moveaxis(table, 0, -1), conditions, count, rng)
    return {name: drawn[model.network.position[name]] for name in network.part(given).names()}


def parents_first(network: Network) -> Iterator[Variable]:
    missing = {variable.name: len(variable.parents) for variable in network}
    ready = [name for name, parents in missing.items() if not parents][::-1]
    while ready:
        name = ready.pop()
        yield network[name]
        for child in network.children[name]:
            missing[child] -= 1
            if not missing[child]:
                ready.append(child)


def _state_type(states: int) -> np.dtype[np.signedinteger]:
    return np.min_scalar_type(-states)


def _combine(rule: Count, parents: Sequence[Ints], count: int) -> Ints:
    matches = np.zeros(count, np.int32)
    for states, matching in zip(parents, rule.matching, strict=True):
        for state in matching:
            matches += states == state
    return (matches >= rule.at_least).astype(np.int8)


def _choose(table: Floats, parents: Sequence[Ints], count: int, rng: np.random.Generator) -> Ints:
    """Draw from the table's row for each world, by bisection. A zero entry is never drawn."""
    states = table.shape[-1]
    halvings = (states - 1).bit_length()
    sums = table.reshape(-1, states).cumsum(axis=1, dtype=float)
    edges = np.ones((len(sums), 1 << halvings))
    np.divide(sums, sums[:, -1:], out=edges[:, :states], where=sums[:, -1:] > 0)
    place = np.zeros(count, np.intp)
    for parent, size in zip(parents, table.shape, strict=False):
        place *= size
        place += parent
    place <<= halvings
    chance = rng.random(count)
    for stride in (1 << bit for bit in reversed(range(1, halvings))):
        place += stride * (chance >= edges.ravel()[stride - 1 :].take(place))
    passed = chance >= edges.take(place)
    return (place & ((1 << halvings) - 1)).astype(_state_type(states)) + passed
