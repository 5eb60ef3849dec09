"""Raw values and memories that take `NAME_step` down given paths, and to each threshold's edge."""

import numpy as np

from mdrgen.check.verify.readings import edge_values, node_paths
from mdrgen.common.arrays import Ints
from mdrgen.program.interpreter import Memory
from mdrgen.program.program import Program
from mdrgen.program.sensors import UNREAD
from mdrgen.program.signals import NO_VALUE, NOT_BEGUN

StepRows = tuple[Ints, Memory]
"""(rows, inputs) of raw values, and the memory before each step."""

_AVERAGES = NOT_BEGUN + (1 << 16), -NOT_BEGUN - 1
"""The lowest and the highest moving average that has begun, times 65,536."""

_MODERATE = 30_000
"""Inputs up to this size leave a derived signal far from saturation."""


class RowMaker:
    """Solves for the unknowns of a row: its inputs, followed by its averages after the step.

    Derived signals that share an input cannot all have any value, so a row may miss its path. That
    is harmless: what the C must do is worked out afterwards from the row itself.
    """

    def __init__(self, program: Program, rng: np.random.Generator) -> None:
        self._program, self._rng, self._sensors = program, rng, program.sensors[: program.readable]
        self._edges = [edge_values(spec) for spec in self._sensors]
        self._limits = [spec.limits for spec in program.inputs] + [_AVERAGES] * len(
            program.averages
        )
        derived = [sensor for sensor, spec in enumerate(self._sensors) if spec.signal]
        self._unknowns = {sensor: self._moved_by(sensor) for sensor in derived}

    def along(self, paths: Ints) -> StepRows:
        """Give each reading on a path one of its raw values, and each unread sensor any."""
        return self._rows(paths, self._values(paths))

    def at_thresholds(self, most: int, tries: int) -> StepRows:
        """Return rows that reach each node, and there give each raw value at an edge."""
        program = self._program
        sensors = np.array([node.sensor for node in program.diagram.nodes])
        counts = np.array([*map(len, self._edges), 0])[sensors]
        ends, size = counts.cumsum(), min(most // tries, counts.sum())
        picks = np.ravel([self._rng.choice(ends[-1], size, replace=False) for _ in range(tries)])
        refs = np.searchsorted(ends, picks, "right")
        paths = node_paths(program.diagram, program.readable + program.remembers)[refs]
        values, picks = self._values(paths), picks - (ends - counts)[refs]
        for sensor, edges in enumerate(self._edges):
            here = sensors[refs] == sensor
            values[here, sensor], paths[here, sensor] = edges[picks[here]], 0
        return self._rows(paths, values)

    def extremes(self, count: int) -> StepRows:
        """Return inputs at the edges of their ranges, with averages of any size or not begun."""
        program, rng = self._program, self._rng
        raw = np.column_stack([rng.choice(edge_values(spec), count) for spec in program.inputs])
        shape = count, len(program.averages)
        spread = rng.integers(*_AVERAGES, shape) >> rng.integers(56, size=shape)
        averages = np.clip(
            rng.choice([NOT_BEGUN, 0, *_AVERAGES], shape) + spread, NOT_BEGUN, _AVERAGES[1]
        )
        return raw, Memory(rng.integers(len(program.entries), size=count), averages)

    def _values(self, paths: Ints) -> Ints:
        values = np.zeros((len(paths), len(self._edges)), np.int64)
        for sensor, edges in enumerate(self._edges):
            states = self._sensors[sensor].states_of(edges)
            order, wanted = np.argsort(states, kind="stable"), paths[:, sensor]
            low, high = (np.searchsorted(states[order], wanted, end) for end in ("left", "right"))
            free = low == high
            picks = self._rng.integers(np.where(free, 0, low), np.where(free, len(order), high))
            values[:, sensor] = edges[order[picks]]
        return values

    def _rows(self, paths: Ints, values: Ints) -> StepRows:
        """Give the sensors their values in turn. Signals with fewer unknowns come earlier."""
        program, count, unknowns = self._program, len(paths), self._unknowns
        rows = np.zeros((count, len(self._limits)), np.int64)
        raw, averages = np.hsplit(rows, [len(program.inputs)])
        for column, limits in zip(raw.T, self._limits, strict=False):
            low, high = np.clip([-_MODERATE, _MODERATE], *limits)
            column[:] = self._rng.integers(low, high + 1, count)
        averages[:] = raw[:, [number for number, _ in program.averages]] << 16
        fixed = np.zeros(rows.shape, bool)
        operands = {number for sensor in unknowns for number in program.operands[sensor]}
        averaged = {s for s in unknowns if program.average_of(s) is not None}
        derived = sorted(unknowns, key=lambda s: (s in averaged, len(unknowns[s])))
        for sensor in [*(s for s in range(program.readable) if s not in unknowns), *derived]:
            value, first = values[:, sensor], program.operands[sensor][0]
            own = unknowns.get(sensor, [])
            needed = (paths[:, sensor] != UNREAD) | (first not in operands)
            direct = needed & ((value == NO_VALUE) | (not own))
            raw[direct, first], fixed[direct, first] = value[direct], True
            for unknown in own:  # The last one is moved even if an earlier sensor needs it.
                free = ~fixed[:, unknown] | (unknown == own[-1])
                moved = needed & ~direct & free & (self._signal(sensor, rows) != value)
                rows[moved, unknown] = self._bisect(sensor, rows[moved], unknown, value[moved])
            fixed[:, own] |= needed[:, None]
        for column, (number, shift) in zip(averages.T, program.averages, strict=True):
            column -= raw[:, number] << (16 - shift)  # These two lines undo the step's update.
            column += column // ((1 << shift) - 1)
        states = np.maximum(paths[:, -1], 0) if program.remembers else np.zeros(count, int)
        return raw, Memory(states, np.clip(averages, *_AVERAGES))

    def _signal(self, sensor: int, rows: Ints) -> Ints:
        program, signal = self._program, self._sensors[sensor].signal
        assert signal
        place = program.average_of(sensor)
        average = None if place is None else rows[:, len(program.inputs) + place]
        return signal.value([rows[:, number] for number in program.operands[sensor]], average)

    def _moved_by(self, sensor: int) -> list[int]:
        """Return the unknowns that a signal depends on."""
        ones = np.ones((len(self._limits),) * 2, np.int64)
        moved = ones + (np.eye(len(ones), dtype=np.int64) << 20)
        return np.flatnonzero(self._signal(sensor, moved) != self._signal(sensor, ones)).tolist()

    def _bisect(self, sensor: int, rows: Ints, unknown: int, wanted: Ints) -> Ints:
        """Return the value of one unknown at which a signal crosses its wanted value."""

        def signal(at: Ints) -> Ints:
            rows[:, unknown] = at
            return self._signal(sensor, rows)

        low, high = (np.full(len(rows), limit) for limit in self._limits[unknown])
        rising = signal(low) <= signal(high)
        while (low < high).any():
            found = signal(middle := (low + high) >> 1)
            short = np.where(rising, found < wanted, found > wanted) & (low < high)
            low, high = np.where(short, middle + 1, low), np.where(short, high, middle)
        return high
