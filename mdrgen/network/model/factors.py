"""Factor products and sums that never underflow, so that zero always means impossible.

Arithmetic is on plain floats for as long as the processor reports no underflow. A step that would
lose an entry is done again on logarithms. Only elementwise operations are used: BLAS would hide
the report, and would round differently on another number of cores.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from mdrgen.common.arrays import Floats, divided

Scope = tuple[int, ...]
"""The variable that each axis of an array stands for."""

Layout = Mapping[int, int]
"""A rank for each variable. Products put axes of lower rank first."""


@dataclass(frozen=True, eq=False, slots=True)
class Factor:
    """The numbers `values * exp(shift)`, or if `logarithmic`, `exp(values + shift)`."""

    scope: Scope
    values: Floats
    shift: float = 0.0
    logarithmic: bool = False

    def logs(self) -> Floats:
        return self.unshifted_logs() + self.shift

    def unshifted_logs(self) -> Floats:
        if self.logarithmic:
            return self.values
        with np.errstate(divide="ignore"):
            return np.log(self.values)

    def shares(self, axes: int) -> tuple[Floats, Floats]:
        """Normalise over the first `axes` axes. Return the result, and the log of each total.

        Where a total is zero, so is the result.
        """
        first = tuple(range(axes))
        values, peak = _from_logs(self.values, first) if self.logarithmic else (self.values, 0.0)
        total = values.sum(first)
        with np.errstate(divide="ignore", under="ignore"):
            return divided(values, total), np.log(total) + (peak + self.shift)


def multiply(factors: Sequence[Factor], layout: Layout, sum_first: bool = False) -> Factor:
    """Return the product, summed over the variable of lowest rank if that is asked for."""
    shift = sum(factor.shift for factor in factors)
    factors = sorted(factors, key=lambda factor: factor.values.size)
    if not any(factor.logarithmic for factor in factors):
        try:
            with np.errstate(under="raise", over="raise"):
                scope, values = _fold(np.multiply, [(f.scope, f.values) for f in factors], layout)
                if sum_first:
                    scope, values = scope[1:], np.add.reduce(values)
                return Factor(scope, values, shift)
        except FloatingPointError:
            pass
    scope, logs = _fold(np.add, [(f.scope, f.unshifted_logs()) for f in factors], layout)
    if sum_first:
        scope, logs = scope[1:], Factor(scope, logs, logarithmic=True).shares(1)[1]
    return _plain_if_possible(scope, logs, shift)


def _fold(
    operation: np.ufunc, terms: list[tuple[Scope, Floats]], layout: Layout
) -> tuple[Scope, Floats]:
    scope, values = terms[0] if terms else ((), np.ones(()))
    if len(terms) == 1:
        ranked = tuple(sorted(scope, key=layout.__getitem__))
        return ranked, aligned(values, scope, ranked)
    for other_scope, other in terms[1:]:
        # Among equal ranks the larger array's axes stay together at the end, which keeps numpy's
        # inner loop long even when every axis has two states.
        axes = other_scope + scope if other.size < values.size else scope + other_scope
        union = tuple(sorted(dict.fromkeys(axes), key=layout.__getitem__))
        left, right = aligned(values, scope, union), aligned(other, other_scope, union)
        scope, values = union, operation(left, right, order="C")
    return scope, values


def aligned(values: Floats, scope: Scope, wider: Scope) -> Floats:
    """Return a view of an array that broadcasts against one over a wider scope."""
    if scope == wider:
        return values
    in_order = values.transpose([scope.index(axis) for axis in wider if axis in scope])
    return in_order[tuple([slice(None) if axis in scope else None for axis in wider])]


def _from_logs(logs: Floats, axes: tuple[int, ...]) -> tuple[Floats, Floats]:
    """Return plain values whose largest along some axes is 1, and the log that was taken out."""
    peak = logs.max(axes)
    peak = np.where(peak > -np.inf, peak, 0.0)
    with np.errstate(under="ignore"):
        return np.exp(logs - peak), peak


def _plain_if_possible(scope: Scope, logs: Floats, shift: float) -> Factor:
    peak = float(logs.max())
    if peak == -np.inf:
        return Factor(scope, np.zeros_like(logs))
    logs = logs - peak
    # Half of a float's range is left spare, so that the next product is likely to fit too.
    if logs.min(where=logs > -np.inf, initial=0.0) > -350:
        return Factor(scope, np.exp(logs), shift + peak)
    return Factor(scope, logs, shift + peak, logarithmic=True)
