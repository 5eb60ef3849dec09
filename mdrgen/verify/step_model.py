"""What `NAME_step` must do, in Python: from raw values and memory to an answer and new memory."""

from dataclasses import dataclass
from zlib import crc32

import numpy as np

from mdrgen.arrays import Bools, Ints
from mdrgen.build import Mote
from mdrgen.codegen.step.memory import Memory
from mdrgen.deployment.deployment import Deployment, SensorSpec
from mdrgen.deployment.inputs import inputs_of, sources_of, states_of, usable
from mdrgen.deployment.signals import NO_VALUE, moved_average
from mdrgen.evaluate.decisions import Decisions, Status, TableRunner

OFFSET = 1 << 47
"""`NAME_memory` holds an average, times 65,536, with this added."""

_WORD_SHIFTS = np.array([32, 16, 0])
"""Where each of the three 16-bit words of an `mdr_average` stands in its value."""


@dataclass(frozen=True)
class ValueSource:
    """Where one of the problem's sensors gets its value."""

    spec: SensorSpec
    inputs: list[int]
    average: int | None
    """Its place among the memory's averages."""


@dataclass(frozen=True, eq=False)
class Expected:
    readings: Ints
    """(rows, sensors) of states. A controller has one more column, the state of its memory."""

    decisions: Decisions
    inputs_read: Bools
    memory: Ints


class StepModel:
    """A memory that is not intact acts as all zero bytes, which is a fresh start."""

    def __init__(
        self, deployment: Deployment, mote: Mote, table: TableRunner, states: int, layout: Memory
    ) -> None:
        assert mote.problem
        self.deployment, self.problem = deployment, mote.problem
        self.states, self.layout = states, layout
        self.inputs, self._table = inputs_of(deployment, mote.sensors), table
        index = {spec.variable: number for number, spec in enumerate(self.inputs)}
        self.averages: list[tuple[int, int]] = []
        """The input of each, and the logarithm of its length."""

        self.sources: list[ValueSource] = []
        for sensor in mote.problem.sensors:
            spec, place = deployment.sensors[sensor.variable], None
            inputs = [index[name] for name in sources_of(spec)]
            if spec.signal and spec.signal.averages:
                if (key := (inputs[0], spec.signal.shift)) not in self.averages:
                    self.averages.append(key)
                place = self.averages.index(key)
            self.sources.append(ValueSource(spec, inputs, place))
        self.state_at, self.state_bytes = layout.state_at, layout.state_bytes

    def memory(self, states: Ints, averages: Ints) -> Ints:
        """Return (rows, bytes) of a memory with the right check. `averages` have `OFFSET` added."""
        memory = np.zeros((len(states), self.layout.size), np.uint8)
        words = (averages[:, :, None] >> _WORD_SHIFTS).astype("<u2", order="C")
        memory[:, : self.state_at] = words.view(np.uint8).reshape(len(states), self.state_at)
        _put(memory, self.state_at, self.state_bytes, states)
        _put(memory, self.layout.check_at, self.layout.check_bytes, self._checks(memory))
        return memory

    def stored_states(self, memory: Ints) -> Ints:
        return _get(memory, self.state_at, self.state_bytes)

    def _checks(self, memory: Ints) -> Ints:
        layout = self.layout
        if not layout.has_crc:
            return self.stored_states(memory) ^ layout.key
        return np.array([crc32(row[: layout.check_at].tobytes(), layout.key) for row in memory])

    def _recalled(self, memory: Ints) -> Ints:
        """Return the memory with zeros in place of whatever fails its check."""
        layout, recalled = self.layout, memory.copy()
        if layout.check_bytes:
            damaged = _get(memory, layout.check_at, layout.check_bytes) != self._checks(memory)
            damaged |= self.stored_states(memory) >= self.states
            recalled[damaged, 0 if layout.has_crc else self.state_at :] = 0
        return recalled

    def expected(self, raw: Ints, memory: Ints) -> Expected:
        recalled = self._recalled(memory)
        averages, states = self._updated_averages(raw, recalled), self.stored_states(recalled)
        readings = np.zeros((len(raw), len(self.sources) + self.problem.remembers), np.int32)
        for sensor, source in enumerate(self.sources):
            values = raw[:, source.inputs[0]]
            if signal := source.spec.signal:
                average = None if source.average is None else averages[:, source.average] - OFFSET
                values = signal.value([self._usable(raw, i) for i in source.inputs], average)
            readings[:, sensor] = states_of(self.deployment, source.spec, values)
        if self.state_bytes:
            readings[:, -1] = states
        decisions = self._table.decide(readings)

        read = np.zeros(raw.shape, bool)
        read[:, [averaged for averaged, _ in self.averages]] = True
        for sensor, source in enumerate(self.sources):
            read[:, source.inputs] |= decisions.read[:, [sensor]]
        failed = decisions.status != Status.OK
        after = self.memory(np.where(failed, states, decisions.answers[:, -1]), averages)
        if not self.layout.has_crc:
            after[failed, self.state_at :] = memory[failed, self.state_at :]
        return Expected(readings, decisions, read, after)

    def _usable(self, raw: Ints, index: int) -> Ints:
        return usable(self.deployment, self.inputs[index], raw[:, index]).astype(np.int64)

    def _updated_averages(self, raw: Ints, memory: Ints) -> Ints:
        """An average whose whole part is stored as 0 has not begun."""
        words = memory[:, : self.state_at].copy().view("<u2").astype(np.int64)
        averages = (words.reshape(len(raw), len(self.averages), 3) << _WORD_SHIFTS).sum(axis=2)
        for stored, (index, shift) in zip(averages.T, self.averages, strict=True):
            values = self._usable(raw, index)
            moved = moved_average(stored - OFFSET, values, shift)
            updated = np.where(stored >> 16 == 0, values << 16, moved) + OFFSET
            stored[:] = np.where(values == NO_VALUE, stored, updated)
        return averages


def _get(memory: Ints, at: int, size: int) -> Ints:
    """Return the little-endian number of `size` bytes in each row."""
    return (memory[:, at : at + size].astype(np.int64) << 8 * np.arange(size)).sum(axis=1)


def _put(memory: Ints, at: int, size: int, numbers: Ints) -> None:
    memory[:, at : at + size] = numbers.astype(np.int64)[:, None] >> 8 * np.arange(size) & 255
