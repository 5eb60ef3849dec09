"""Predicts every sensor's reading from the readings so far, by exact inference."""

from collections import defaultdict
from math import prod

import numpy as np

from mdrgen.common.arrays import Floats, Ints, divided
from mdrgen.network.analysis.partial import common_causes
from mdrgen.network.model.elimination import eliminate, factored, layout_of
from mdrgen.network.model.factors import Factor, Scope, aligned
from mdrgen.network.model.inference import posterior
from mdrgen.network.model.ordering import elimination_order
from mdrgen.network.problem.problem import Problem

_MOST_CAUSE_STATES = 64
"""Common causes make inference a product, and let nodes merge, but each node holds a float for
each of their joint states."""

_BLOCK_ENTRIES = 2**21
"""Table entries for one block of rows. More saves calls to numpy, and fewer stay in the cache."""

_Table = tuple[Scope, Floats]


class Predictor:
    """Predicts readings for each joint state of the causes.

    The causes are the inferred variable, and a few more if those make the sensors independent.
    """

    def __init__(self, problem: Problem) -> None:
        most_states = max(_MOST_CAUSE_STATES, len(problem.outputs))
        causes = common_causes(problem, most_states, problem.inferred)
        self.independent = causes is not None
        """Whether the sensors are independent given the causes."""

        self.prior = posterior(problem.network, causes or problem.inferred, problem.given).ravel()
        self.starts = np.cumsum([0, *problem.arities])
        """Where each sensor's states begin in a prediction."""

        self.work = 0.0
        """The table entries computed so far."""

        self.work_per_node = 10 * len(self.prior) * int(self.starts[-1]) + 3000
        if causes is None:
            self._tree = _JunctionTree(problem)
            self.work_per_node += self._tree.entries * min(len(self.prior), 8)
        else:
            tables: list[Floats] = [np.empty((len(self.prior), 0))]
            for sensor in problem.sensors:
                joint = posterior(problem.network, [*causes, sensor.variable], problem.given)
                joint = joint.reshape(len(self.prior), -1)
                tables.append(divided(joint, joint.sum(axis=1, keepdims=True)))
            self._table = np.hstack(tables)

    def joint(self, readings: Ints, mass: Floats) -> Floats:
        """Return (rows, causes, sensors' states): the chance of a row, a cause and a next reading.

        `readings` is negative for no reading, and `mass` is each row's chance with each cause.
        """
        self.work += 3 * mass.size * self.starts[-1] + 3000 * len(mass)
        if self.independent:
            return mass[:, :, None] * self._table
        joint = np.zeros((*mass.shape, self.starts[-1]))
        rows, states = np.nonzero(mass)
        self.work += len(rows) * self._tree.entries
        length = max(_BLOCK_ENTRIES // self._tree.entries, 1)
        length = min(length, 4096) if length >= 16 else 1  # Numpy is slow along a short last axis.
        for start in range(0, len(rows), length):
            row, state = rows[start : start + length], states[start : start + length]
            joint[row, state] = (self._tree.marginals(readings[row], state) * mass[row, state]).T
        return joint


class _JunctionTree:
    """Two passes over the network give all the sensors' marginals, for many cases at once.

    The inferred variable is evidence, which narrows the tables and skips states that are ruled out.
    """

    def __init__(self, problem: Problem) -> None:
        names = [sensor.variable for sensor in problem.sensors]
        model = factored(problem.network, [*problem.inferred, *names], problem.given)
        self._sensors = [model.network.position[name] for name in names]
        self._target = model.network.position[problem.inferred[0]]
        self._sizes, self._known, self._cases = model.sizes, model.known, len(model.sizes)
        fixed = [factor for factor in model.factors if self._target not in factor.scope]
        self._by_state = []
        for factor in model.factors:
            if self._target in factor.scope and len(factor.scope) > 1:
                rest = tuple(axis for axis in factor.scope if axis != self._target)
                table = aligned(factor.values, factor.scope, (*rest, self._target))
                self._by_state.append(((*rest, self._cases), np.ascontiguousarray(table)))
        self._hidden = {axis for axis in self._sensors if axis not in (self._target, *model.known)}
        scopes = [factor.scope for factor in fixed] + [scope for scope, _ in self._by_state]
        scopes += [(axis, self._cases) for axis in sorted(self._hidden)]
        steps = elimination_order(scopes, [*model.sizes, 8], [self._cases])
        self._rank = layout_of(steps) | {self._cases: 0}
        settled = eliminate(fixed, [s for s in steps if self._cases not in s.rest], self._rank)
        self._fixed = [(f.scope, _plain(f)) for f in settled if f.scope]
        self._steps = [step for step in steps if self._cases in step.rest]
        self.entries = max(sum(step.entries for step in self._steps) // 8, 1)

    def marginals(self, readings: Ints, states: Ints) -> Floats:
        """Return (sensors' states, cases) of P(reading | readings so far, true state)."""
        tables = self._fixed + [(s, table.take(states, axis=-1)) for s, table in self._by_state]
        for axis, column in zip(self._sensors, readings.T, strict=True):
            if axis in self._hidden:
                allowed = (np.arange(self._sizes[axis])[:, None] == column) | (column < 0)
                tables.append(((axis, self._cases), allowed.astype(float)))
        found = self._propagate(tables)
        for axis in set(self._sensors) - self._hidden:
            state = states if axis == self._target else np.full(len(states), self._known[axis])
            found[axis] = (np.arange(self._sizes[axis])[:, None] == state).astype(float)
        return np.vstack([found[axis] for axis in self._sensors])

    def _propagate(self, tables: list[_Table]) -> dict[int, Floats]:
        rank = self._rank.__getitem__
        buckets: dict[int, list[_Table]] = defaultdict(list)
        for scope, values in tables:
            buckets[min(scope, key=rank)].append((scope, values))
        cliques: dict[int, tuple[Scope, Floats, Floats]] = {}
        below: dict[int, list[int]] = defaultdict(list)
        for step in self._steps:
            scope = (step.variable, *sorted(step.rest, key=rank))
            terms = sorted(buckets.pop(step.variable), key=lambda table: table[1].size)
            product = aligned(terms[0][1], terms[0][0], scope)
            for axes, values in terms[1:]:
                product = np.multiply(product, aligned(values, axes, scope), order="C")
            total = product.sum(axis=0)
            peak = total.reshape(-1, total.shape[-1]).max(axis=0)
            buckets[scope[1]].append((scope[1:], divided(total, peak)))
            if step.variable in self._hidden or below[step.variable]:
                cliques[step.variable] = scope, product, total
                below[scope[1]].append(step.variable)
        found: dict[int, Floats] = {}
        above: dict[int, Floats] = dict.fromkeys(below[self._cases], np.ones(1))
        for variable in reversed(list(cliques)):
            scope, product, total = cliques.pop(variable)
            belief = product * divided(above.pop(variable), total)
            if variable in self._hidden:
                middle = prod(belief.shape[1:-1])
                found[variable] = belief.reshape(len(belief), middle, -1).sum(axis=1)
            sums: dict[Scope, Floats] = {}
            for child in below[variable]:
                kept = cliques[child][0][1:]
                if kept not in sums:
                    sums[kept] = belief.sum(tuple(i for i, a in enumerate(scope) if a not in kept))
                above[child] = sums[kept]
        return found


def _plain(factor: Factor) -> Floats:
    """Return a factor's values up to a constant, which marginals do not depend on."""
    return factor.shares(len(factor.scope))[0]
