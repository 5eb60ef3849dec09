"""The grid that the searches work on: a cell for every combination of readings."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from mdrgen.common.arrays import Bools, Floats, Ints, divided
from mdrgen.network.problem.problem import Problem
from mdrgen.network.problem.reference import channel_outcomes
from mdrgen.network.search.accept import Coding, acceptable, refuse_unreachable_alarm, unanswerable
from mdrgen.program.sensors import SILENT


@dataclass(frozen=True, eq=False)
class Axis:
    """Sensors whose readings the search takes as one, at one price."""

    sensors: tuple[int, ...]
    price: float
    outcomes: Ints
    """(outcomes, sensors) The branch that each sensor takes; silence follows its last state."""

    shared: frozenset[int] = frozenset()
    """The problem's charges that it incurs beside its price, unless another axis already has."""

    def silent(self, problem: Problem) -> Bools:
        """Say for each outcome whether any of its sensors is silent."""
        return (self.outcomes == [problem.arities[sensor] for sensor in self.sensors]).any(axis=1)


def axes_of(problem: Problem) -> tuple[Axis, ...]:
    """Return an axis for each channel."""
    axes = []
    for channel in problem.channels:
        outcomes = channel_outcomes(problem, channel)
        silence = np.array([problem.arities[sensor] for sensor in channel])
        branches = np.where(outcomes == SILENT, silence, outcomes)
        own, *shared = problem.costs.of_sensor[channel[0]]
        axes.append(Axis(channel, problem.costs.charges[own].price, branches, frozenset(shared)))
    return tuple(axes)


def rest_after(axes: tuple[Axis, ...], read: int) -> tuple[Axis, ...]:
    """Return the other axes, without the shared costs that reading one of them has paid."""
    others, paid = axes[:read] + axes[read + 1 :], axes[read].shared
    return tuple(replace(other, shared=other.shared - paid) for other in others) if paid else others


@dataclass(frozen=True, eq=False)
class Cells:
    """Arrays with a row per cell, the last axis fastest. An impossible cell accepts any answer."""

    coding: Coding
    axes: tuple[Axis, ...]
    mass: Floats
    low: Ints
    high: Ints
    posterior: Floats
    """Per column, as `low` and `high` are."""

    @cached_property
    def shape(self) -> tuple[int, ...]:
        return tuple(len(axis.outcomes) for axis in self.axes)

    @cached_property
    def shared(self) -> list[tuple[float, list[int]]]:
        """The price of each shared cost, with the axes that incur it."""
        charges = self.coding.problem.costs.charges
        return [
            (
                charges[charge].price,
                [i for i, axis in enumerate(self.axes) if charge in axis.shared],
            )
            for charge in sorted({charge for axis in self.axes for charge in axis.shared})
        ]

    def prices(self, order: Sequence[int]) -> Floats:
        """Return what each axis costs if all are read in this order."""
        prices = np.array([axis.price for axis in self.axes], float)
        for price, axes in self.shared:
            prices[min(axes, key=order.index)] += price
        return prices

    def may_stop(self) -> bool:
        """Say whether one answer does for all of the cells."""
        return bool(self.coding.feasible(self.low.max(0), self.high.min(0)))

    def reordered(self, order: Sequence[int]) -> "Cells":
        rows = np.arange(len(self.mass), dtype=np.int32).reshape(self.shape).transpose(order)
        return self._rows(tuple(self.axes[i] for i in order), rows.ravel())

    def split(self, axis: int) -> list["Cells"]:
        """Return the cells that are left after each outcome of one axis."""
        rows = np.arange(len(self.mass), dtype=np.int32).reshape(self.shape)
        rest = rest_after(self.axes, axis)
        return [self._rows(rest, part.ravel()) for part in np.moveaxis(rows, axis, 0)]

    def _rows(self, axes: tuple[Axis, ...], rows: Ints) -> "Cells":
        low, high = self.low.take(rows, axis=0), self.high.take(rows, axis=0)
        return Cells(
            self.coding, axes, self.mass[rows], low, high, self.posterior.take(rows, axis=0)
        )

    def without(self, axes: Sequence[int]) -> "Cells":
        """Return the grid of a table that never reads these axes."""
        if not axes:
            return self
        columns, over = self.low.shape[1], tuple(axes)
        shape = (*self.shape, columns)
        mass = self.mass.reshape(self.shape).sum(over).ravel()
        weighted = (self.posterior * self.mass[:, None]).reshape(shape).sum(over)
        return Cells(
            self.coding,
            tuple(axis for i, axis in enumerate(self.axes) if i not in axes),
            mass,
            self.low.reshape(shape).max(over).reshape(-1, columns),
            self.high.reshape(shape).min(over).reshape(-1, columns),
            divided(weighted.reshape(-1, columns), mass[:, None]),
        )

    def by_sensor(self) -> "Cells":
        """Return the grid with an axis per sensor. What no reply can hold is impossible in it."""
        axes, places = [], np.zeros(1, np.int64)
        for axis in self.axes:
            radix = axis.outcomes.max(0) + 1
            axes += [
                Axis((sensor,), axis.price, np.arange(count)[:, None], axis.shared)
                for sensor, count in zip(axis.sensors, radix, strict=True)
            ]
            within = np.ravel_multi_index(tuple(axis.outcomes.T), radix)
            places = np.add.outer(places * radix.prod(), within).ravel()
        rows = np.zeros(np.prod([len(axis.outcomes) for axis in axes], dtype=int), np.int32)
        rows[places] = np.arange(len(places))
        spread = self._rows(tuple(axes), rows)
        mass = np.zeros(len(rows))
        mass[places] = self.mass
        spread.low[mass == 0], spread.high[mass == 0] = 0, self.coding.total
        return replace(spread, mass=mass)

    def influence(self) -> Floats:
        """Estimate how far each axis moves the answer when all others are known, per unit price."""
        total = np.cumsum(self.mass)
        count = 1024
        typical = np.searchsorted(total, (np.arange(count) + 0.5) / count * total[-1])
        # A promise covers unlikely readings too, so some cells are taken whatever their mass.
        rows = np.concatenate([typical, np.arange(count // 8) * 2654435761 % len(total)])
        here, stride, moved = self.posterior[rows], len(total), []
        for radix in self.shape:
            stride //= radix
            digit = rows // stride % radix
            others = (
                rows + ((digit + 1 + np.arange(len(rows)) % (radix - 1)) % radix - digit) * stride
            )
            share = self.mass[others] / (self.mass[others] + self.mass[rows] + 1e-300)
            moved.append(np.abs(self.posterior[others] - here).sum(1) @ np.sqrt(share))
        prices = np.array([axis.price for axis in self.axes], float)
        for price, axes in self.shared:
            prices[axes] += price / len(axes)
        return np.array(moved) / (prices + 1e-9 * (prices.sum() or 1))


def cells_of(
    problem: Problem,
    mass: Floats,
    posterior: Floats,
    low: Floats | None = None,
    high: Floats | None = None,
) -> Cells:
    """Return the grid for `tabulate`'s rows, whose references are `posterior` or lie in a range."""
    highest = posterior if high is None else high
    refuse_unreachable_alarm(problem, highest.max(0, where=mass[:, None] > 0, initial=0))
    cells = grid_of(problem, axes_of(problem), mass, posterior, low, high)
    return cells.without([i for i, radix in enumerate(cells.shape) if radix == 1])


def grid_of(
    problem: Problem,
    axes: tuple[Axis, ...],
    mass: Floats,
    posterior: Floats,
    low: Floats | None = None,
    high: Floats | None = None,
    silent: int = 0,
) -> Cells:
    """Return the grid over some axes, after `silent` other axes were read and silent.

    A cell with more than `most_silent` silent axes accepts any answer. Either the walker gives up
    on it, or it leaves some of them unread, and then it is an average of cells with fewer.
    """
    low, high = (posterior if low is None else low), (posterior if high is None else high)
    accepted, free = acceptable(problem, low, high), mass == 0
    if problem.most_silent is not None:
        counts = np.full(1, silent, np.int16)
        for axis in reversed(axes):
            counts = np.add.outer(axis.silent(problem), counts).ravel()
        free |= counts > problem.most_silent
    if not (free | accepted.answerable()).all():
        raise unanswerable(problem, low[~free], high[~free])
    accepted.low[free], accepted.high[free] = 0, accepted.coding.total
    columns = posterior[:, accepted.coding.outputs].astype(np.float32, order="C")
    return Cells(accepted.coding, axes, mass, accepted.low, accepted.high, columns)
