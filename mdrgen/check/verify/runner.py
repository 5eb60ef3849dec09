"""How Python calls an agent's C wherever it runs, and how misbehaving C is reported."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mdrgen.check.verify.agents import CAgent
from mdrgen.check.verify.compilers import excerpt
from mdrgen.common.arrays import Bools, Ints
from mdrgen.common.errors import CheckError
from mdrgen.program.counterexample import describe_reading
from mdrgen.program.interpreter import Decisions
from mdrgen.program.signals import NO_VALUE

DECIDE, CONVERT, STEP, RUN, INTACT = range(5)
"""The commands of host/mdr_batch.c."""

FAULT, STATUS, MISSING, ANSWER = range(4)
"""The words of a trial: see host/mdr_trial.h."""

FAULTS = {
    1: "asks for a sensor that it does not have",
    2: "reads a sensor twice",
    3: "acts differently in its blocking and resumable forms",
    4: "does not do what its header says of a decision that has failed, ended or not yet ended",
}

Arrays = Sequence[NDArray[Any]]


@dataclass(frozen=True, eq=False)
class Steps(Decisions):
    """Calls of `NAME_step`, one for each row. `read` has a column for each input."""

    sleep: Ints
    """Rounds until the next call: 1 if there is no period, or no answer."""

    memory: Ints
    """(rows, bytes) `NAME_memory` after the call."""

    awake: Bools
    """Whether the call was made. In a round that is slept through, the last answer stands."""


class StoppedError(Exception):
    """The C crashed, did not return or broke the calling rules, on one row of a batch."""

    def __init__(self, row: int, what: str, output: str = "") -> None:
        super().__init__(row, what, output)
        self.row, self.what = row, what
        self.detail = f"\n{excerpt(output)}" if output.strip() else ""


class Runner(ABC):
    """One agent's C, ready to run. C that crashes, hangs or breaks the rules is a `CheckError`."""

    agent: CAgent

    @abstractmethod
    def _call(self, command: int, arrays: Arrays) -> None:
        """Run a command on each row, and update the arrays. A failure is a `StoppedError`."""

    def decide(self, readings: Ints) -> Decisions:
        """Run `NAME_decide` on (rows, sensors) of states; a negative one is no reading."""
        words = np.zeros((len(readings), ANSWER + self.agent.columns), np.uint32)
        flags = np.zeros(readings.shape, np.uint8)
        with self.reporting("the C", partial(self.show_readings, readings)):
            self._call(DECIDE, [words, readings.astype(np.int16), flags])
            return Decisions(*_outcomes(words, flags))

    def states(self, sensors: Ints | int, raw: Ints) -> Ints:
        """Run `NAME_state` on each raw int32, for one sensor or for a sensor each."""
        rows = np.zeros((len(raw), 3), np.int32)
        rows[:, 0], rows[:, 1] = sensors, raw
        with self.reporting("NAME_state", lambda row: f" on {tuple(rows[row, :2].tolist())}"):
            self._call(CONVERT, [rows])
        return rows[:, 2]

    def step(self, raw: Ints, memory: Ints | None = None) -> Steps:
        """Run `NAME_step` and `NAME_resume` on (rows, inputs) of raw values, each row by itself.

        `memory` is (rows, bytes) of `NAME_memory` before each call, by default all zeros.
        """
        return self._steps(STEP, raw, memory)

    def _steps(self, command: int, raw: Ints, memory: Ints | None, *more: Ints) -> Steps:
        words = np.zeros((len(raw), ANSWER + self.agent.columns + 1), np.uint32)
        after = np.zeros((len(raw), self.agent.memory_bytes), np.uint8)
        after[:] = 0 if memory is None else memory
        before, flags = after if command == RUN else after.copy(), np.zeros(raw.shape, np.uint8)
        with self.reporting("NAME_step", partial(self.show_step, raw, before)):
            self._call(command, [words, raw.astype(np.int32), after, flags, *more])
            outcomes = _outcomes(words[:, :-1], flags)
        return Steps(*outcomes, words[:, -1], after, np.ones(len(raw), bool))

    def named(self, call: str) -> str:
        """Return the start of a message about a call, such as "lab: lab_step" for "NAME_step"."""
        prefix = self.agent.prefix.replace("mdr_node", "mdr_fleet")
        return f"{self.agent.name}: {call.replace('NAME', prefix)}"

    @contextmanager
    def reporting(self, call: str, show: Callable[[int], str]) -> Iterator[None]:
        """Turn a stop in a call into a counter-example, in which `show` describes the row."""
        try:
            yield
        except StoppedError as stop:
            shown = show(stop.row) + stop.detail
            raise CheckError(f"{self.named(call)} {stop.what}{shown}") from None

    def show_readings(self, readings: Ints, row: int) -> str:
        shown = map(describe_reading, self.agent.sensors, readings[row].tolist())
        return f"\n  readings:  {', '.join(shown) or 'none'}"

    def show_step(self, raw: Ints, memory: Ints, row: int) -> str:
        values = ("MDR_NO_VALUE" if value == NO_VALUE else value for value in raw[row].tolist())
        inputs = ", ".join(f"{n}={v}" for n, v in zip(self.agent.inputs, values, strict=True))
        kept = memory[row].tobytes().hex(" ")
        return f"\n  raw values:  {inputs or 'none'}\n  memory:      {kept}"


def _outcomes(words: Ints, flags: Ints) -> tuple[Ints, Ints, Bools, Bools]:
    """Return the fields of `Decisions`. C that broke the calling rules is a `StoppedError`."""
    if words[:, FAULT].any():
        row = int((words[:, FAULT] != 0).argmax())
        raise StoppedError(row, FAULTS.get(words[row, FAULT], "writes over memory"))
    return words[:, STATUS], words[:, ANSWER:], words[:, MISSING] != 0, flags != 0
