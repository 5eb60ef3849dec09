"""Readings of interchangeable sensors, known only by how many units gave each outcome."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from math import comb, prod

import numpy as np

from mdrgen.common.arrays import Floats, Ints
from mdrgen.network.analysis.situations import Situation, shares
from mdrgen.network.analysis.symmetry import AlikeUnits, groups_of
from mdrgen.network.model.inference import log_joint_rows
from mdrgen.network.problem.problem import Problem
from mdrgen.network.problem.reference import Reference, evaluate, log_silence

_MOST_TALLIES = 2**21
"""The most distinct counts that one group can have, part way through reading it."""

_MOST_KEYS = 2**38
"""A key and a node's number must fit in one 64-bit integer together."""

_MOST_FINAL_READINGS = 6e7
"""Final counts times sensors. Their inference takes a few seconds."""

_BLOCK_READINGS = 2**22
"""Readings in one call of inference. Larger blocks take more memory, and are no quicker."""


@dataclass(frozen=True, eq=False)
class _Tallies:
    """Every way in which some of one group's units can have come out, fewest units first."""

    counts: Ints
    """(tallies, outcomes)"""

    read: Ints
    after: Ints
    """(tallies, outcomes) The tally after one more unit."""


@dataclass(frozen=True, eq=False)
class Finals:
    """What is known of counts in which every unit has been read."""

    log_mass: Floats
    """The log probability of any one combination of readings with these counts."""

    reference: Reference
    shares: Floats
    """(rows, situations), for the situations that were asked about."""


@dataclass(frozen=True, eq=False)
class Counts:
    """A key is one integer that holds a tally for each group. Key 0 has read nothing."""

    problem: Problem
    groups: tuple[AlikeUnits, ...]

    @cached_property
    def sizes(self) -> list[int]:
        """How many tallies each group has."""
        return [comb(len(g.units) + len(g.outcomes), len(g.units)) for g in self.groups]

    @cached_property
    def final_sizes(self) -> list[int]:
        """How many of those have all of the group's units read."""
        return [comb(len(g.units) + len(g.outcomes) - 1, len(g.units)) for g in self.groups]

    @cached_property
    def units(self) -> int:
        return sum(len(group.units) for group in self.groups)

    @cached_property
    def _tallies(self) -> list[_Tallies]:
        return [_tallies(len(group.units), len(group.outcomes)) for group in self.groups]

    def _tally(self, keys: Ints, group: int) -> Ints:
        return keys // prod(self.sizes[:group]) % self.sizes[group]

    def read(self, keys: Ints, group: int) -> Ints:
        """Return how many of a group's units each key has read."""
        return self._tallies[group].read[self._tally(keys, group)]

    def after(self, keys: Ints, group: int) -> Ints:
        """Return (keys, outcomes): the keys after one more of a group's units."""
        tally = self._tally(keys, group)
        moved = self._tallies[group].after[tally] - tally[:, None]
        return keys[:, None] + moved * prod(self.sizes[:group])

    def price(self, keys: Ints, group: int) -> Floats:
        """Return what reading one more of a group's units costs after each key.

        Units are read in their order, so a key tells which of the next unit's charges are paid.
        The first unit's charges stand for the next one's, as the units are interchangeable.
        """
        costs, units = self.problem.costs, self.groups[group].units
        prices = np.zeros(len(keys))
        for charge in sorted({charge for sensor in units[0] for charge in costs.of_sensor[sensor]}):
            places = sorted({self.places[sensor][:2] for sensor in costs.charges[charge].sensors})
            paid = np.zeros(len(keys), bool)
            for other, first in dict(reversed(places)).items():
                if other != group or (group, 1) in places:
                    paid |= self.read(keys, other) > first
            prices += costs.charges[charge].price * ~paid
        return prices

    @cached_property
    def places(self) -> dict[int, tuple[int, int, int]]:
        """Each sensor's group, its unit in that group, and its place in that unit."""
        return {
            sensor: (index, number, place)
            for index, group in enumerate(self.groups)
            for number, unit in enumerate(group.units)
            for place, sensor in enumerate(unit)
        }

    def readings(self, keys: Ints) -> Ints:
        """Return (keys, sensors): one combination of readings for each final key."""
        readings = np.empty((len(keys), len(self.problem.sensors)), np.int16)
        for index, group in enumerate(self.groups):
            counts = self._tallies[index].counts[self._tally(keys, index)]
            outcomes = np.repeat(np.tile(group.outcomes, (len(keys), 1)), counts.ravel(), axis=0)
            readings[:, np.ravel(group.units)] = outcomes.reshape(len(keys), -1)
        return readings

    def finals(self, keys: Ints, cases: Sequence[Situation] = ()) -> Finals:
        log_mass, mass, posterior, held = map(
            np.concatenate, zip(*self._blocks(keys, cases), strict=True)
        )
        return Finals(log_mass, Reference(mass, posterior), held)

    def _blocks(self, keys: Ints, cases: Sequence[Situation]) -> Iterator[tuple[Floats, ...]]:
        problem = self.problem
        names = [sensor.variable for sensor in problem.sensors]
        block = max(_BLOCK_READINGS // max(len(names), 1), 1)
        for start in range(0, len(keys), block):
            readings = self.readings(keys[start : start + block])
            reference = evaluate(problem, readings)
            with np.errstate(divide="ignore"):
                logs = np.log(reference.mass)
            if (tiny := (reference.mass > 0) & (reference.mass < 1e-290)).any():
                logs[tiny] = log_silence(problem, problem.channels, readings[tiny])
                logs[tiny] += log_joint_rows(
                    problem.network, (), names, readings[tiny], problem.given
                )
            held: Floats = np.empty((len(readings), 0))
            if cases:
                held = shares(problem, cases, readings, reference.posterior)
            yield logs, reference.mass, reference.posterior, held


def counts_of(problem: Problem) -> Counts | None:
    """Return a problem's counts, or None if they are too many to list."""
    counts = Counts(problem, tuple(groups_of(problem)))
    width = len(problem.sensors) + len(problem.outputs)
    if max(counts.sizes, default=0) > _MOST_TALLIES or prod(counts.sizes) > _MOST_KEYS:
        return None
    return counts if prod(counts.final_sizes) * width <= _MOST_FINAL_READINGS else None


def _tallies(units: int, outcomes: int) -> _Tallies:
    """Number tallies by their running sums s, as the sum over j of C(s[j] + j, j + 1)."""
    counts = np.zeros((comb(units + outcomes, units), outcomes), np.int32)
    after = np.zeros(counts.shape, np.int64)
    steps = np.array([[comb(s + j, j) for j in range(outcomes)] for s in range(units)], np.int64)
    for read in range(units):
        rows = np.arange(comb(read + outcomes - 1, outcomes), comb(read + outcomes, outcomes))
        moves = steps[counts[rows].cumsum(axis=1), np.arange(outcomes)]
        after[rows] = rows[:, None] + moves[:, ::-1].cumsum(axis=1)[:, ::-1]
        for outcome in range(outcomes):
            counts[after[rows, outcome]] = counts[rows] + (np.arange(outcomes) == outcome)
    return _Tallies(counts, counts.sum(axis=1), after)
