"""A mote's sensors, and how their raw values become states.

An *input* is a physical sensor, which the firmware reads. A *sensor* is what a decision branches
on: an input, or a signal that is derived from inputs. `SensorSpec` describes both.
"""

from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from mdrgen.common.arrays import Ints
from mdrgen.program.signals import HIGHEST, NO_VALUE, Signal

SILENT = -1
"""The reading of a sensor that gave none."""

UNREAD = -2
"""Stands for a sensor that has not been read, in a row that holds only some readings."""

LOWEST = NO_VALUE + 1
"""The lowest raw value that can be a reading."""


class RawRange(NamedTuple):
    """Raw values from `low` to `high`, inclusive, and their state."""

    low: int
    high: int
    state: int

    def __str__(self) -> str:
        if self.low == LOWEST:
            return "any" if self.high == HIGHEST else f"up to {self.high}"
        return f"from {self.low}" if self.high == HIGHEST else f"{self.low} to {self.high}"


@dataclass(frozen=True)
class Conversion:
    """From a sensor's raw int32, round(value * scale), to its state."""

    thresholds: tuple[int, ...]
    """Raw and ascending. A value equal to one goes up."""

    states: tuple[int, ...]
    """The state below the first threshold, then the state from each threshold up."""

    scale: Decimal = Decimal(1)
    valid: tuple[int, int] | None = None
    """Raw and inclusive. Outside it there is no reading."""

    missing: tuple[int, ...] = ()
    """Raw and ascending. Each means no reading, as -127 does for an unplugged probe."""

    def value(self, raw: int) -> float:
        """Return a raw value in the units of a log."""
        return float(raw / self.scale)

    @property
    def limits(self) -> tuple[int, int]:
        """The lowest and the highest raw value that can be a reading."""
        low, high = self.valid or (LOWEST, HIGHEST)
        return max(low, LOWEST), high

    def ranges(self) -> list[RawRange]:
        """Return the ranges that give a reading, in ascending order."""
        lowest, highest = self.limits
        after_missing = (raw + 1 for raw in self.missing)
        edges = {lowest, highest + 1, *self.thresholds, *self.missing, *after_missing}
        return [
            RawRange(low, end - 1, self.states[bisect_right(self.thresholds, low)])
            for low, end in pairwise(sorted(edges))
            if lowest <= low <= highest and low not in self.missing
        ]

    def states_of(self, raw: Ints) -> Ints:
        """Return the state for each raw value, or `SILENT`."""
        low, high = self.limits
        states = np.array(self.states)[np.searchsorted(self.thresholds, raw, "right")]
        return np.where((raw < low) | (raw > high) | np.isin(raw, self.missing), SILENT, states)


@dataclass(frozen=True)
class SensorSpec:
    variable: str
    owner: str
    column: str
    """Its column in logs."""

    cost: float = 1.0
    failure: float = 0.0
    conversion: Conversion | None = None
    """None for an input whose raw value is the index of a state."""

    signal: Signal | None = None
    """For a derived signal. Its inputs have the costs, and its own is 0."""

    groups: tuple[str, ...] = ()
    """The groups that it is in. Each is paid for once in a decision, for each owner."""

    states: tuple[str, ...] = ()
    """Their names, in the order that C uses. An input that only signals read has none."""

    @property
    def name(self) -> str:
        return self.variable

    @property
    def sources(self) -> tuple[str, ...]:
        """The inputs that are read to get its value."""
        return self.signal.inputs if self.signal else (self.variable,)

    @property
    def limits(self) -> tuple[int, int]:
        """The lowest and the highest raw value that is a reading."""
        return self.conversion.limits if self.conversion else (0, len(self.states) - 1)

    def states_of(self, raw: Ints) -> Ints:
        """Return the state for each raw value, or `SILENT`.

        For an input that gives a state, any index that is too high becomes the number of states.
        """
        if self.conversion:
            return self.conversion.states_of(raw)
        return np.clip(raw, SILENT, len(self.states))

    def usable(self, raw: Ints) -> Ints:
        """Return raw values as signals take them: `NO_VALUE` for each that is no reading."""
        low, high = self.limits
        missing = np.isin(raw, self.conversion.missing if self.conversion else ())
        return np.where((raw < low) | (raw > high) | missing, NO_VALUE, raw)

    @cached_property
    def mapping(self) -> str:
        """Which measured values give which state: "quiet below 42.5, loud from 42.5"."""
        if not (found := self.conversion):
            return ""

        def value(raw: int) -> str:
            return f"{found.value(raw):.10g}"

        starts, names = [*map(value, found.thresholds)], [self.states[s] for s in found.states]
        ranges = [f"below {starts[0]}" if starts else "always", *(f"from {s}" for s in starts)]
        if not (starts and tuple(names) == range_names(starts)):
            names = [f"{name} {where}" for name, where in zip(names, ranges, strict=True)]
        silent = [f"at {value(raw)}" for raw in found.missing]
        for side, raw in zip(("below", "above"), found.limits, strict=True):
            if abs(raw) < HIGHEST:
                silent.append(f"{side} {value(raw)}")
        return ", ".join(names) + (f"; no reading {' or '.join(silent)}" if silent else "")


def merged_ranges(names: Sequence[str], ends: Sequence[int]) -> list[tuple[str, int]]:
    """Pair states with their `ends`. Neighbouring `range_names` with one end become one range."""
    cuts = [name.removeprefix("from ").split(" to ")[0] for name in names[1:]]
    if cuts and tuple(names) == range_names(cuts):
        starts = [state for state in range(1, len(ends)) if ends[state] != ends[state - 1]]
        names = range_names([cuts[state - 1] for state in starts]) if starts else ("any",)
        ends = [ends[state] for state in (0, *starts)]
    return list(zip(names, ends, strict=True))


def range_names(thresholds: Sequence[str]) -> tuple[str, ...]:
    """Return the names that `fit` gives to the states of a sensor with these thresholds."""
    between = (f"{low} to {high}" for low, high in pairwise(thresholds))
    return (f"below {thresholds[0]}", *between, f"from {thresholds[-1]}")
