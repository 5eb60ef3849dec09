"""Derived signals, in the integer arithmetic of firmware/mdr_signal.h.

Values are raw int32, in which `NO_VALUE` stands for no reading. A signal has no reading in a round
in which one of its inputs has none, and a moving average then stays as it is.

To add a kind of signal, write its class here, and its kernel `mdr_KIND_of` in mdr_signal.h.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

import numpy as np

from mdrgen.common.arrays import Bools, Ints
from mdrgen.common.jit import helper, kernel

NO_VALUE = -(2**31)
"""MDR_NO_VALUE in C."""

HIGHEST = 2**31 - 1

MOST_ROUNDS = 4096
"""An average keeps 16 bits after the point, so over this many rounds it errs by under 1/16."""

STEPS = 256
"""An average, and a deviation from it, count in this many steps for each raw unit of the input."""

MOST_THRESHOLD = HIGHEST - 2 * STEPS
"""A signal saturates only beyond plus or minus this, so saturation never changes its state."""

NOT_BEGUN = NO_VALUE << 16
"""An average that has had no reading yet. Its first reading sets it."""

KINDS: dict[str, "SignalKind"] = {}
"""Each kind of signal, by its key in a deployment file."""


class SignalKind(ABC):
    """Defining a subclass adds it to `KINDS`, under its name in lower case."""

    meaning: str
    """What it is in words. `{0}` and `{1}` stand for its inputs, and `{rounds}` for its length."""

    operands = 1
    """How many inputs it takes. Its kernel gets their raw values, after any average."""

    averages = False
    """Whether it keeps a moving average of its input, which is then read at every wake."""

    kernel_bytes = 0
    """About how much flash its kernel takes on a Cortex-M0."""

    def __init_subclass__(cls) -> None:
        KINDS[cls.__name__.lower()] = cls()

    @abstractmethod
    def compute(self, raw: Sequence[Ints], average: Ints) -> Ints:
        """Return the raw value, as its kernel does, from int64 inputs that are all readings."""


class Average(SignalKind):
    meaning = "the moving average of {0} over {rounds} rounds"
    averages = True

    def compute(self, raw: Sequence[Ints], average: Ints) -> Ints:
        return _in_steps(average >> 16, average >> 8 & STEPS - 1)


class Deviation(SignalKind):
    meaning = "{0} minus its moving average over {rounds} rounds"
    averages = True
    kernel_bytes = 70

    def compute(self, raw: Sequence[Ints], average: Ints) -> Ints:
        return _in_steps(raw[0] - (average >> 16), -(average >> 8 & STEPS - 1))


class Difference(SignalKind):
    meaning = "{0} minus {1}"
    operands = 2
    kernel_bytes = 80

    def compute(self, raw: Sequence[Ints], average: Ints) -> Ints:
        return np.clip(raw[0] - raw[1], -HIGHEST, HIGHEST)


@dataclass(frozen=True)
class Signal:
    """A sensor's value that is computed from physical inputs."""

    kind: str
    inputs: tuple[str, ...]
    rounds: int = 1
    """A power of two. Each reading moves the average by 1 / rounds of its distance from it."""

    @property
    def averages(self) -> bool:
        return KINDS[self.kind].averages

    @property
    def meaning(self) -> str:
        """What it is in words, with the names of its inputs, which the caller must escape."""
        return KINDS[self.kind].meaning.format(*self.inputs, rounds=self.rounds)

    @property
    def shift(self) -> int:
        return self.rounds.bit_length() - 1

    def scale(self, input_scale: Decimal) -> Decimal:
        """Return how many raw units of the signal make one unit of the log."""
        return input_scale * STEPS if self.averages else input_scale

    def value(self, raw: Sequence[Ints], average: Ints | None) -> Ints:
        """Return the signal from its inputs, and any average after their round, times 65,536."""
        wide = [column.astype(np.int64) for column in raw]
        values = KINDS[self.kind].compute(wide, wide[0] if average is None else average)
        for column in raw:
            values = np.where(column == NO_VALUE, NO_VALUE, values)
        return values.astype(np.int32)

    def values(self, columns: Sequence[Ints], fresh: Bools | None = None) -> Ints:
        """Return the signal in consecutive rounds, from a raw column for each of its inputs.

        The first row is a fresh start, and so is each row that is marked in `fresh`.
        """
        if not self.averages:
            return self.value(columns, None)
        first, average = columns[0].astype(np.int64), np.zeros(len(columns[0]), np.int64)
        starts = np.zeros(len(first), bool) if fresh is None else np.ascontiguousarray(fresh)
        _average.sized(len(first))(first, starts, self.shift, average)
        return self.value(columns, average)


def _in_steps(whole: Ints, steps: Ints) -> Ints:
    return np.clip(whole, -(HIGHEST // STEPS), HIGHEST // STEPS) * STEPS + steps


def updated_averages(averages: Ints, values: Ints, shift: int) -> Ints:
    """Return separate averages, times 65,536, each after one more raw int64 value."""
    moved = np.where(
        averages >> 16 == NO_VALUE, values << 16, moved_average(averages, values, shift)
    )
    return np.where(values == NO_VALUE, averages, moved)


@helper
def moved_average(average: Any, value: Any, shift: int) -> Any:
    return average + (value << (16 - shift)) - (average >> shift)


@kernel
def _average(raw: Ints, fresh: Bools, shift: int, averages: Ints) -> None:
    """Write one average after each of some consecutive rounds."""
    average, begun = 0, False
    for row in range(len(raw)):
        if fresh[row]:
            begun = False
        value = int(raw[row])
        if value != NO_VALUE:
            average, begun = moved_average(average, value, shift) if begun else value << 16, True
        averages[row] = average
