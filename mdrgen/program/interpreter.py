"""The one Python interpreter of programs. It does for many rows at once what the C does for one."""

from dataclasses import dataclass
from enum import IntEnum

import numpy as np

from mdrgen.common.arrays import Bools, Ints, distinct_rows
from mdrgen.common.jit import kernel
from mdrgen.program.diagram import IMPOSSIBLE, Graph
from mdrgen.program.program import Program
from mdrgen.program.signals import updated_averages
from mdrgen.program.signature import Signature
from mdrgen.program.walk import Walker


class Status(IntEnum):
    OK = 0
    NO_READING = 1
    BAD_READING = 2
    IMPOSSIBLE = 3
    UNKNOWN = 4
    """A number that is none of the four."""

    @property
    def in_c(self) -> str:
        """Its name in mdr.h, such as MDR_OK."""
        return f"MDR_{self.name}"


@dataclass(frozen=True, eq=False)
class Decisions:
    """One decision for each row. Where the status is not OK, `answers` and `missing` are zero."""

    status: Ints
    answers: Ints
    """(rows, columns): a code for each output under a bound, or else the one `decision`."""

    missing: Bools
    read: Bools
    """(rows, sensors)"""

    def rows(self, rows: Ints) -> "Decisions":
        return Decisions(self.status[rows], self.answers[rows], self.missing[rows], self.read[rows])

    def differ_from(self, expected: "Decisions") -> Bools:
        """Say which rows differ. After a bad reading it does not matter which sensors were read."""
        differs = (self.status != expected.status) | (self.missing != expected.missing)
        if not np.array_equal(self.answers, expected.answers):
            differs |= (self.answers != expected.answers).any(axis=1)
        if not np.array_equal(self.read, expected.read):
            cut_short = expected.status == Status.BAD_READING
            differs |= (self.read != expected.read).any(axis=1) & ~cut_short
        return differs


@dataclass(frozen=True, eq=False)
class TableDecisions(Decisions):
    paths: Ints
    """For each answered row, the number of the path that it took through the graph."""


def answer_table(signature: Signature, graph: Graph) -> Ints:
    """Return an array that, indexed by the ends of walks, gives their answers; 0s if impossible."""
    columns = signature.answer_columns
    table = np.zeros((len(graph.answers) + 1, columns), np.int64)
    table[:IMPOSSIBLE] = np.reshape(graph.answers[::-1], (-1, columns))
    return table


class TableRunner:
    """Decides from the sensors' states, as `NAME_decide` does."""

    def __init__(self, signature: Signature, graph: Graph) -> None:
        self._states = len(graph.entries(len(signature.arities)))
        self._remembers = signature.remembers
        self._arities = np.array([*signature.arities, *[self._states] * self._remembers], np.int32)
        self._walker, self._answers = Walker(graph), answer_table(signature, graph)

    def decide(self, readings: Ints) -> TableDecisions:
        """Decide on (rows, sensors) of states. A negative one is no reading.

        A controller has the state of its memory in one more column, and answers with an `Action`.
        """
        bad = readings >= self._arities
        any_bad = bad.any()
        walked = self._walker.walk(np.where(bad, 0, readings) if any_bad else readings)
        status = np.where(walked.ends == IMPOSSIBLE, Status.IMPOSSIBLE.value, Status.OK.value)
        status[walked.stuck] = Status.NO_READING
        if any_bad:
            status[(bad & walked.read).any(axis=1)] = Status.BAD_READING
        answered = status == Status.OK
        answers = self._answers.take(np.where(answered, walked.ends, IMPOSSIBLE), axis=0)
        return TableDecisions(status, answers, walked.missing & answered, walked.read, walked.paths)

    def follow(self, readings: Ints, fresh: Bools) -> tuple[Decisions, Bools]:
        """Run consecutive rounds in closed loop. Return each one's decision, and which were awake.

        While the mote sleeps it reads nothing, and its last decision stands.
        """
        if not self._remembers:
            return self.decide(readings), np.ones(len(readings), bool)
        examples, kinds = distinct_rows(readings.T.astype(np.int64), len(readings))
        states = np.tile(np.arange(self._states), len(examples))
        found = self.decide(np.column_stack([readings[examples].repeat(self._states, 0), states]))
        answered, (_, sleeps, following) = found.status == Status.OK, found.answers.T
        moves = np.where(answered, sleeps, 1), np.where(answered, following, states)
        standing, awake = closed_loop(kinds * self._states, fresh, *moves)
        rounds = found.rows(standing)
        read = rounds.read[:, :-1] & awake[:, None]
        return Decisions(rounds.status, rounds.answers, rounds.missing, read), awake


def closed_loop(cases: Ints, fresh: Bools, sleeps: Ints, following: Ints) -> tuple[Ints, Bools]:
    """Run a state machine that sleeps. Return the move that stands in each round, and its wakes.

    In a round in which it wakes, its move is that round's case plus its state. A move gives a sleep
    and the following state. The first round is a fresh start in state 0, as is each in `fresh`.
    """
    standing, awake = np.zeros(len(cases), np.int64), np.zeros(len(cases), bool)
    cases, sleeps, following = (np.array(each, np.int64) for each in (cases, sleeps, following))
    _closed_loop.sized(len(cases))(cases, sleeps, following, np.array(fresh), standing, awake)
    return standing, awake


@kernel
def _closed_loop(
    cases: Ints, sleeps: Ints, following: Ints, fresh: Bools, standing: Ints, awake: Bools
) -> None:
    state = move = due = 0
    for now in range(len(cases)):
        if fresh[now]:
            state, due = 0, now
        if now >= due:
            move = cases[now] + state
            state, due, awake[now] = following[move], now + sleeps[move], True
        standing[now] = move


@dataclass(frozen=True, eq=False)
class Memory:
    """What a mote keeps from one step to the next, for each of many rows."""

    states: Ints
    averages: Ints
    """(rows, the program's averages), times 65,536."""


@dataclass(frozen=True, eq=False)
class Step:
    readings: Ints
    """(rows, readable sensors) of states. A controller has one more column, its memory's state."""

    decisions: TableDecisions
    inputs_read: Bools
    memory: Memory
    """After the step. One that gives no answer moves the averages, but keeps its state."""


class Interpreter:
    """Runs a program from raw values, as `NAME_step` does."""

    def __init__(self, program: Program) -> None:
        self.program, self._table = program, TableRunner(program, program.graph)

    def step(self, raw: Ints, memory: Memory) -> Step:
        """Run one step for each row of (rows, inputs), each with its own memory."""
        averages = memory.averages.copy()
        for column, (number, shift) in zip(averages.T, self.program.averages, strict=True):
            column[:] = updated_averages(column, self._usable(raw, number), shift)
        return self.decide(raw, Memory(memory.states, averages))

    def decide(self, raw: Ints, memory: Memory) -> Step:
        """Finish the steps whose averages these raw values have already moved."""
        program = self.program
        readings = np.zeros((len(raw), program.readable + program.remembers), np.int32)
        for sensor, spec in enumerate(program.sensors[: program.readable]):
            readings[:, sensor] = spec.states_of(self.value(sensor, raw, memory))
        states = memory.states
        if program.remembers:
            readings[:, -1] = states
        found = self._table.decide(readings)
        if program.remembers:
            states = np.where(found.status == Status.OK, found.answers[:, -1], states)
        read = self.inputs_read(found.read, np.ones(len(raw), bool))
        return Step(readings, found, read, Memory(states, memory.averages))

    def value(self, sensor: int, raw: Ints, memory: Memory) -> Ints:
        """Return a sensor's raw value in each row, given averages that have already moved."""
        operands, place = self.program.operands[sensor], self.program.average_of(sensor)
        if not (signal := self.program.sensors[sensor].signal):
            return raw[:, operands[0]]
        average = None if place is None else memory.averages[:, place]
        return signal.value([self._usable(raw, number) for number in operands], average)

    def readings(self, raw: Ints, fresh: Bools) -> Ints:
        """Return (rounds, readable sensors) of states, for a mote that wakes in every round."""
        program = self.program
        readings = np.zeros((len(raw), program.readable), np.int32)
        for sensor, spec in enumerate(program.sensors[: program.readable]):
            values = raw[:, program.operands[sensor][0]]
            if spec.signal:
                usable = [self._usable(raw, number) for number in program.operands[sensor]]
                values = spec.signal.values(usable, fresh)
            readings[:, sensor] = spec.states_of(values)
        return readings

    def run(self, raw: Ints, fresh: Bools) -> tuple[Decisions, Bools]:
        """Run consecutive rounds, as `TableRunner.follow` does. The decisions' `read` has inputs.

        Averages move in every round, so this does not suit a mote that has one and also sleeps.
        """
        found, awake = self._table.follow(self.readings(raw, fresh), fresh)
        read = self.inputs_read(found.read, awake)
        return Decisions(found.status, found.answers, found.missing, read), awake

    def _usable(self, raw: Ints, number: int) -> Ints:
        return self.program.inputs[number].usable(raw[:, number]).astype(np.int64)

    def inputs_read(self, sensors_read: Bools, awake: Bools) -> Bools:
        """Turn (rows, sensors) of what the graph read into (rows, inputs)."""
        program = self.program
        read = np.zeros((len(awake), len(program.inputs)), bool)
        read[:, [number for number, _ in program.averages]] = awake[:, None]
        for sensor in program.sensors_read:
            read[:, program.operands[sensor]] |= sensors_read[:, [sensor]]
        return read
