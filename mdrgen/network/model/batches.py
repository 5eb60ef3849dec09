"""Runs one query on many rows of evidence, vectorised over blocks of rows."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from math import prod

import numpy as np

from mdrgen.common.arrays import Floats, Ints
from mdrgen.network.model.elimination import (
    eliminate,
    factored,
    layout_of,
    log_evidence,
    restricted,
)
from mdrgen.network.model.factors import Factor, Layout, Scope, aligned, multiply
from mdrgen.network.model.network import Evidence, Network
from mdrgen.network.model.ordering import Elimination, elimination_order

_BLOCK_ENTRIES = 2**18
"""The size of the largest product in a block. Larger blocks call numpy less often, but no longer
fit in the processor's cache."""

_BLOCK_INPUT_ENTRIES = 2**23
"""The total size of the factors that a block starts from. It bounds a block's memory, at 64 MB."""

_NOMINAL_ROWS = 8
"""The number of rows that the elimination order is planned for. Above 1, the order prefers steps
that do not depend on the rows, which then run only once."""


@dataclass(frozen=True, eq=False)
class _Lookup:
    """A table that each row of evidence indexes on some axes. State -1 picks the last entry."""

    scope: Scope
    table: Floats
    """The axes of `scope`, but with all the picked ones flattened in place of the rows."""

    columns: tuple[int, ...]
    shape: tuple[int, ...]

    def factor(self, columns: Ints) -> Factor:
        if len(self.columns) == 1:
            index = columns[self.columns[0]]
        else:
            picks = tuple(columns[column] for column in self.columns)
            index = np.ravel_multi_index(picks, self.shape, mode="wrap")
        return Factor(self.scope, self.table.take(index, axis=-1, mode="wrap"))


@dataclass(frozen=True, eq=False)
class PreparedQuery:
    """A query, with the work that is the same for every row already done."""

    scope: Scope
    """The axes of an answer: the variables that were asked for, then the rows."""

    widest: int
    """The most entries that a product has for each row."""

    _settled: list[Factor]
    _lookups: list[_Lookup]
    _steps: list[Elimination]
    _layout: Layout
    _log_given: float

    @property
    def work(self) -> int:
        """The entries of all products, for each row."""
        return max(self.widest, sum(step.entries for step in self._steps) // _NOMINAL_ROWS)

    def blocks(self, rows: Ints) -> Iterator[tuple[slice, Factor]]:
        """Yield P(variables, row | given) for runs of rows, with the rows on the last axis."""
        inputs = sum(prod(lookup.table.shape[:-1]) for lookup in self._lookups)
        length = min(_BLOCK_ENTRIES // self.widest, _BLOCK_INPUT_ENTRIES // inputs, 2**13)
        if length < 8:
            length = 1  # Numpy is slow along a short last axis, but skips one of length 1.
        for start in range(0, len(rows), length):
            block = rows[start : start + length]
            # The last column is all zeros, for a question that observes nothing.
            columns = np.zeros((block.shape[1] + 1, len(block)), np.intp)
            columns[:-1] = np.maximum(block, -1).T
            factors = [*self._settled, *(lookup.factor(columns) for lookup in self._lookups)]
            joint = multiply(eliminate(factors, self._steps, self._layout), self._layout)
            values = aligned(joint.values, joint.scope, self.scope)
            shift = joint.shift - self._log_given
            yield (
                slice(start, start + len(block)),
                replace(joint, scope=self.scope, values=values, shift=shift),
            )


def has_gaps(rows: Ints) -> list[bool]:
    """Say for each column whether some row leaves it unobserved."""
    return (rows.min(axis=0, initial=0) < 0).tolist()


def prepare(
    network: Network,
    variables: Sequence[str],
    observed: Sequence[str],
    gaps: Sequence[bool],
    given: Evidence,
) -> PreparedQuery:
    """Plan for rows with a column per observed name. Only a column with `gaps` may hold -1."""
    model = factored(network, [*variables, *observed], given)
    sizes, factors = list(model.sizes), list(model.factors)
    inner = {model.network.position[parent] for v in model.network for parent in v.parents}
    # A name that is observed twice gets a copy as its child.
    inner |= {model.network.position[name] for name, n in Counter(observed).items() if n > 1}
    claimed = set(model.known)

    def claim(name: str, as_leaf: bool = False) -> int:
        """Return a variable's axis. If that is taken, or must be a leaf and is not, add a copy."""
        axis = model.network.position[name]
        if axis not in claimed and not (as_leaf and axis in inner):
            claimed.add(axis)
            return axis
        factors.append(restricted((axis, len(sizes)), np.eye(sizes[axis]), model.known))
        sizes.append(sizes[axis])
        return len(sizes) - 1

    kept = [claim(name) for name in variables]
    picked = [claim(name, gap) for name, gap in zip(observed, gaps, strict=True)]
    column_of = {axis: column for column, axis in enumerate(picked)}
    for axis, gap in zip(picked, gaps, strict=True):
        if gap:  # An unobserved leaf sums to 1 whatever its parents are.
            table = factors[axis].values
            padded = np.concatenate([table, np.ones_like(table[..., :1])], axis=-1)
            factors[axis] = Factor(factors[axis].scope, padded)

    rows = len(sizes)
    sizes.append(_NOMINAL_ROWS if observed else 1)
    fixed = [factor for factor in factors if column_of.keys().isdisjoint(factor.scope)]
    lookups = [
        _lookup(factor, column_of, rows)
        for factor in factors
        if not column_of.keys().isdisjoint(factor.scope)
    ] or [_Lookup((rows,), np.ones(1), (-1,), (1,))]
    scopes = [factor.scope for factor in fixed] + [lookup.scope for lookup in lookups]
    steps = elimination_order(scopes, sizes, [*kept, rows])
    # Leaves go last but for the rows: each is in one factor, so their axes stay together.
    layout = layout_of(steps) | {axis: int(axis not in inner) for axis in kept} | {rows: 2}
    settled = eliminate(fixed, [step for step in steps if rows not in step.rest], layout)
    constant = sum(float(factor.logs()) for factor in settled if not factor.scope)
    steps = [step for step in steps if rows in step.rest]
    answer = prod(sizes[axis] for axis in kept)
    evidence = factored(network, (), given)
    order = elimination_order([factor.scope for factor in evidence.factors], evidence.sizes, ())
    return PreparedQuery(
        (*kept, rows),
        max([answer, *(step.entries // sizes[rows] for step in steps)]),
        [factor for factor in settled if factor.scope],
        lookups,
        steps,
        layout,
        log_evidence(evidence, order, given) - constant,
    )


def _lookup(factor: Factor, column_of: dict[int, int], rows: int) -> _Lookup:
    free = tuple(axis for axis in factor.scope if axis not in column_of)
    picked = tuple(axis for axis in factor.scope if axis in column_of)
    table = aligned(factor.values, factor.scope, free + picked)
    return _Lookup(
        (*free, rows),
        np.ascontiguousarray(table).reshape(*table.shape[: len(free)], -1),
        tuple(column_of[axis] for axis in picked),
        table.shape[len(free) :],
    )
