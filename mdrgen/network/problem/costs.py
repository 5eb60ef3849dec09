"""What a decision pays for its readings."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from mdrgen.common.arrays import Bools, Floats


@dataclass(frozen=True)
class Charge:
    """A price that a decision pays once if it reads any of these sensors, answered or not."""

    price: float
    sensors: tuple[int, ...]


@dataclass(frozen=True, eq=False)
class Costs:
    """A problem's charges: one for each of `Problem.channels`, then one for each shared cost."""

    charges: tuple[Charge, ...]
    sensors: int
    fixed: float = 0.0
    """What every decision pays, whatever it reads: waking, and keeping moving averages."""

    @cached_property
    def prices(self) -> Floats:
        return np.array([charge.price for charge in self.charges], float)

    @cached_property
    def of_sensor(self) -> list[list[int]]:
        """For each sensor, the charges that reading it incurs. Its channel's comes first."""
        incurred: list[list[int]] = [[] for _ in range(self.sensors)]
        for index, charge in enumerate(self.charges):
            for sensor in charge.sensors:
                incurred[sensor].append(index)
        return incurred

    @cached_property
    def _pairs(self) -> tuple[np.ndarray, np.ndarray]:
        pairs = [(s, charge) for s, charges in enumerate(self.of_sensor) for charge in charges]
        sensors, charges = np.array(pairs, np.intp).reshape(-1, 2).T
        return sensors, charges

    def of(self, read: Iterable[int]) -> float:
        """Return what reading these sensors costs, without `fixed`."""
        return sum(self.charges[charge].price for charge in sorted(self._incurred(read)))

    def next_read(self, sensor: int, read: Iterable[int] = ()) -> float:
        """Return what reading one more sensor costs, once those in `read` have been read."""
        paid = self._incurred(read)
        return sum(self.charges[c].price for c in self.of_sensor[sensor] if c not in paid)

    def next_reads(self, read: Iterable[int] = ()) -> Floats:
        """Return `next_read` for every sensor."""
        unpaid = self.prices.copy()
        unpaid[list(self._incurred(read))] = 0
        sensors, charges = self._pairs
        return np.bincount(sensors, unpaid[charges], self.sensors).astype(float)

    def of_rows(self, read: Bools) -> Floats:
        """Return the cost of each row of (rows, sensors) of what was read, without `fixed`."""
        paid = np.empty((len(self.charges), len(read)), bool)
        for row, charge in zip(paid, self.charges, strict=True):
            row[:] = read[:, charge.sensors].any(axis=1)
        # einsum, unlike a matrix product, rounds the same way on any number of cores.
        return np.einsum("rc,c->r", paid.T, self.prices)

    def expected(self, rates: Sequence[float] | Floats) -> float:
        """Return the mean cost of a decision, from how often each charge is paid."""
        paid = sum(c.price * rate for c, rate in zip(self.charges, rates, strict=True))
        return self.fixed + float(paid)

    def _incurred(self, read: Iterable[int]) -> set[int]:
        return {charge for sensor in read for charge in self.of_sensor[sensor]}
