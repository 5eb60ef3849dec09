"""What a fitted mote can test: a log's columns, and signals derived from them, in fine bins."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property
from itertools import combinations, pairwise

import numpy as np

from mdrgen.common.arrays import Bools, Ints
from mdrgen.program.signals import MOST_THRESHOLD, NO_VALUE, Signal

GAP = 255
"""The fine bin of a row with no reading."""

_EDGES = 200
"""Candidate thresholds of a feature. More place a threshold better, and slow the search."""

_TAILS = (0.002, 0.005, 0.995, 0.998)
_MOST_DIFFERENCES = 32
"""Each further pair is a further chance for noise to look like a feature."""

_LEFT_OF_ALIKE, _LEFT_OF_OTHERS = 0.7, 0.2
"""The part of two columns' variance that may be left in their difference, with like names and
without. Columns such as `light` and `co2` often rise together, but their difference means nothing.
"""

_ROUNDS: dict[str, tuple[int, ...]] = {"average": (8, 32), "deviation": (16, 64, 256)}
"""The lengths of moving average that are tried."""


@dataclass(frozen=True, eq=False)
class LoggedSensor:
    """A column of the log that can be an input of the mote."""

    name: str
    raw: Ints
    """Values at `scale`, or for text each state's rank; `NO_VALUE` for no reading."""

    cost: float = 1.0
    scale: Decimal = Decimal(1)
    states: tuple[str, ...] = ()
    ranks: tuple[int, ...] = ()
    """Each state's place in an order that puts states with like labels together."""

    missing: tuple[int, ...] = ()
    """The raw values of the log's markers for no reading."""

    informative_gaps: bool = False
    """Whether having no reading is itself a sign of some classes."""

    @cached_property
    def gaps(self) -> Bools:
        return self.raw == NO_VALUE

    @property
    def passed(self) -> Ints:
        """The values that the firmware passes: for text, the index of each row's state."""
        if not self.states:
            return self.raw
        return np.append(np.argsort(self.ranks), NO_VALUE)[np.where(self.gaps, -1, self.raw)]


@dataclass(frozen=True)
class Feature:
    """One column, or a signal that is derived from one or two."""

    columns: tuple[LoggedSensor, ...]
    derived: str | None = None
    rounds: int = 1

    @property
    def remembers(self) -> bool:
        """Whether it keeps a moving average, whose sensor must be read in every round."""
        return self.rounds > 1

    @property
    def informative_gaps(self) -> bool:
        return any(column.informative_gaps for column in self.columns)

    @property
    def signal(self) -> Signal | None:
        names = tuple(column.name for column in self.columns)
        return Signal(self.derived, names, self.rounds) if self.derived else None

    def values(self, fresh: Bools, rows: Ints) -> Ints:
        """Return the raw value in these rows, as the generated C computes it."""
        if self.signal is None:
            return self.columns[0].raw[rows]
        if self.remembers:
            return self.signal.values([self.columns[0].raw], fresh)[rows]
        return self.signal.values([column.raw[rows] for column in self.columns])


def differences(columns: Sequence[LoggedSensor], rows: Ints) -> list[Feature]:
    """Return the differences of like sensors that most nearly move together."""
    measured = [c for c in columns[:256] if not c.states and len(np.unique(c.raw[rows])) > 4]
    if len(measured) < 2:
        return []
    covariance = np.ma.cov(  # type: ignore[no-untyped-call]
        np.ma.masked_array([c.raw[rows] for c in measured], [c.gaps[rows] for c in measured])
    ).filled(0)
    left, words = {}, [set(re.findall(r"[^\W\d_]+", c.name.lower())) for c in measured]
    for (i, one), (j, other) in combinations(enumerate(measured), 2):
        least, most = sorted((covariance[i, i], covariance[j, j]))
        if one.scale == other.scale and 0 < most < 9 * least:
            part = 1 - 2 * covariance[i, j] / (least + most)
            if part < (_LEFT_OF_ALIKE if words[i] & words[j] else _LEFT_OF_OTHERS):
                left[Feature((one, other), "difference")] = part
    return sorted(left, key=left.__getitem__)[:_MOST_DIFFERENCES]


def moving(columns: Sequence[LoggedSensor]) -> Iterator[Feature]:
    """Yield each measured column's moving averages, and its value less them."""
    for column in columns:
        for kind, lengths in () if column.states else _ROUNDS.items():
            yield from (Feature((column,), kind, rounds) for rounds in lengths)


def fine_bins(values: Ints, edges: Ints) -> Ints:
    bins = np.where(values == NO_VALUE, GAP, np.searchsorted(edges, values, "right"))
    return bins.astype(np.uint8)


def candidate_thresholds(raw: Ints, classes: Ints) -> Ints:
    """Return ascending thresholds between the quantiles of each class, so rare ones get theirs."""
    raw, classes = raw[raw != NO_VALUE], classes[raw != NO_VALUE]
    anchors = np.unique(raw)
    if len(anchors) > _EDGES:
        present = np.unique(classes)
        levels = np.linspace(0, 1, max(_EDGES // len(present), 3))
        if len(present) <= 8:
            levels = np.concatenate([levels, _TAILS])
        own = (np.sort(raw[classes == c]) for c in present)
        anchors = np.unique([one[np.rint(levels * (len(one) - 1)).astype(int)] for one in own])
    edges = np.array([_roundest(low, high) for low, high in pairwise(anchors.tolist())], np.int64)
    return edges[np.abs(edges) <= MOST_THRESHOLD]


def _roundest(low: int, high: int) -> int:
    """Return the roundest number that parts `low` from `high` and is not close to either."""
    room = (high - low) // 3
    middle = (low + high + 1) // 2
    for power in range(len(str(high - low)), -1, -1):
        for step in (5 * 10**power, 10**power):
            nearest = (middle + step // 2) // step * step
            if low + room < nearest <= high - room:
                return nearest
    return high
