"""Draws consecutive rounds of a model with time.

Only the variables that link one round to the next are drawn round by round. All others are drawn
for a whole block of rounds at once.
"""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from math import prod

import numpy as np

from mdrgen.common.arrays import Floats, Ints
from mdrgen.common.jit import kernel
from mdrgen.network.model.chains import closed_classes
from mdrgen.network.model.elimination import conditionals, factored
from mdrgen.network.model.network import Count, Evidence, Network, Variable
from mdrgen.network.model.ordering import Elimination, elimination_order
from mdrgen.network.model.sampling import draw_rest, parents_first, sample
from mdrgen.network.model.time import after_any_round, carried, companions, timed, transition


class Trajectory:
    """One world, which starts in the model's long-run distribution. `given` holds in each round."""

    def __init__(
        self, network: Network, given: Evidence, names: Iterable[str], rng: np.random.Generator
    ) -> None:
        self._wanted, self._rng = list(names), rng
        before = [each.name for each in companions(network)]
        start = sample(network, 1, rng, given, before)
        network = _conditioned(after_any_round(network), given)
        self._network = network.part([*self._wanted, *before, *carried(network)])
        changing, linking = timed(self._network), network.part([*before, *carried(network)])
        self._timeless = [name for name in self._network.names() if name not in changing]
        self._columns = {name: column for column, name in enumerate(linking.names())}
        stepped = [v for v in parents_first(linking) if v.name in changing and not v.previous_of]
        self._program = _program(stepped, linking)
        self._carry = np.array(
            [[linking.position[n] for n in ns] for ns in (carried(network), before)]
        )
        self._before = np.array([start[name][0] for name in before], np.int16)

    def draw(self, count: int) -> dict[str, Ints]:
        """Return each wanted variable's states in the next `count` rounds."""
        drawn = sample(self._network, count, self._rng, names=self._timeless)
        states = np.zeros((count, len(self._columns)), np.int16)
        for name in self._columns.keys() & drawn.keys():
            states[:, self._columns[name]] = drawn[name]
        chances = self._rng.random((count, len(self._program[0])))
        _advance.sized(states.size)(states, chances, self._before, self._carry, *self._program)
        drawn |= zip(self._columns, np.ascontiguousarray(states.T), strict=True)
        return draw_rest(self._network, drawn, count, self._rng, self._wanted)


def relaxation_rounds(network: Network, given: Evidence) -> float:
    """Return about how many rounds a world takes to forget its past: 0 if it has no time."""
    if not companions(network):
        return 0.0
    network = after_any_round(network)
    moves = transition(network, companions(network), given)
    occurring = closed_classes(moves)[0]
    gaps = np.sort(np.abs(1 - np.linalg.eigvals(moves[np.ix_(occurring, occurring)])))
    return float(1 / max(gaps[1], 1e-15)) if len(gaps) > 1 else 0.0


def _conditioned(network: Network, given: Evidence) -> Network:
    """Return a network with no evidence that has the same posterior, for any round before."""
    model = factored(network, (), given)
    part, before = model.network, {each.name for each in companions(network)}
    names = list(part.names())
    last = [part.position[name] for name in names if name in before]
    last = [number for number in last if number not in model.known]
    scopes = [tuple(axis for axis in each.scope if axis not in last) for each in model.factors]
    order = [
        *elimination_order(scopes, model.sizes, ()),
        *(Elimination(number, frozenset(), 0) for number in last),
    ]
    variables = dict(network.variables)
    for (first, *others), table in conditionals(model, order, given):
        if first not in last:
            parents = tuple(names[other] for other in others)
            variable = replace(part[names[first]], parents=parents, table=np.moveaxis(table, 0, -1))
            variables[variable.name] = variable
    for number, state in model.known.items():
        certain = np.eye(model.sizes[number])[state]
        variables[names[number]] = replace(part[names[number]], parents=(), table=certain)
    return Network(variables)


def _program(variables: Sequence[Variable], network: Network) -> tuple[Ints, Ints, Ints, Floats]:
    """Lay out tables for `_advance`. Each parent's state adds an offset, which leads to a row."""
    steps, parents, offsets, sums = [], [], [0], [np.zeros(0)]
    start = 0
    for variable in variables:
        table, states = variable.table, len(variable.states)
        sizes = [len(network[parent].states) for parent in variable.parents]
        for index, parent in enumerate(variable.parents):
            parents.append((network.position[parent], len(offsets)))
            if isinstance(table, Count):
                offsets += [2 * (state in table.matching[index]) for state in range(sizes[index])]
            else:
                offsets += (np.arange(sizes[index]) * prod(sizes[index + 1 :]) * states).tolist()
        if isinstance(table, Count):
            table = np.eye(2)[(np.arange(len(sizes) + 1) >= table.at_least).astype(int)]
        rows = table.reshape(-1, states).cumsum(axis=1, dtype=float)
        sums.append(
            np.divide(rows, rows[:, -1:], np.ones_like(rows), where=rows[:, -1:] > 0).ravel()
        )
        steps.append((network.position[variable.name], len(parents), start))
        start += rows.size
    return (
        np.array(steps, np.int64).reshape(-1, 3),
        np.array(parents, np.int64).reshape(-1, 2),
        np.array(offsets, np.int64),
        np.concatenate(sums),
    )


@kernel
def _advance(
    states: Ints,
    chances: Floats,
    before: Ints,
    carry: Ints,
    steps: Ints,
    parents: Ints,
    offsets: Ints,
    sums: Floats,
) -> None:
    """Fill in (rounds, variables) of states, and leave the last carried ones in `before`."""
    for row in range(len(states)):
        for index in range(len(before)):
            states[row, carry[1, index]] = before[index]
        first = 0
        for step in range(len(steps)):
            place = steps[step, 2]
            for parent in range(first, steps[step, 1]):
                place += offsets[parents[parent, 1] + states[row, parents[parent, 0]]]
            first, state = steps[step, 1], 0
            while chances[row, step] >= sums[place + state]:
                state += 1
            states[row, steps[step, 0]] = state
        for index in range(len(before)):
            before[index] = states[row, carry[0, index]]
