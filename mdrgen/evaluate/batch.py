"""Rows of readings with their decisions and their reference, and any row as a counter-example."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from mdrgen.arrays import Bools, Floats, Ints
from mdrgen.errors import CheckError
from mdrgen.evaluate.answers import broken, errors
from mdrgen.evaluate.decisions import Decisions, Status
from mdrgen.model.network import Variable
from mdrgen.problem.problem import SILENT, Problem
from mdrgen.problem.promise import describe_chances
from mdrgen.problem.reference import Reference
from mdrgen.program.sensors import SensorSpec


@dataclass(frozen=True, eq=False)
class Batch:
    problem: Problem
    readings: Ints
    decisions: Decisions
    reference: Reference

    def rows(self, rows: Ints) -> "Batch":
        reference = Reference(self.reference.mass[rows], self.reference.posterior[rows])
        return Batch(self.problem, self.readings[rows], self.decisions.rows(rows), reference)

    @cached_property
    def possible(self) -> Bools:
        return self.reference.mass > 0

    @cached_property
    def answered(self) -> Bools:
        return self.decisions.status == Status.OK

    @cached_property
    def failures(self) -> Bools:
        """Which rows have an answer that breaks the promise."""
        return self.answered & broken(self.problem, self.reference, self.decisions.answers)

    @cached_property
    def errors(self) -> Floats:
        """Under a bound, each answer's largest distance from the reference. Otherwise 0."""
        return errors(self.problem, self.reference, self.decisions.answers) * self.answered

    def refuse(self, wrong: Bools, message: str) -> None:
        """If any row is wrong, raise `CheckError` with the likeliest as an example."""
        if wrong.any():
            row = int(np.argmax(np.where(wrong, self.reference.mass, -1)))
            raise CheckError(message + self.example(row))

    def example(self, row: int) -> str:
        inferred = "impossible readings"
        if self.possible[row]:
            inferred = describe_chances(self.reference.posterior[row], _events(self.problem))
        return example(self.problem, self.readings, self.decisions, row, {"inference": inferred})


def example(
    problem: Problem, readings: Ints, decisions: Decisions, row: int, more: dict[str, str]
) -> str:
    """Return one row as indented lines to follow a message, with `more` lines after them."""
    lines = {"from state": str(readings[row, -1])} if problem.remembers else {}
    lines |= {
        "it reads": describe_row(problem, readings[row], decisions.read[row]),
        "unread": describe_row(problem, readings[row], ~decisions.read[row]),
        "it gives": describe_decision(problem, decisions, row),
    }
    return "".join(f"\n  {label + ':':13}{line}" for label, line in (lines | more).items())


def describe_decision(problem: Problem, decisions: Decisions, row: int) -> str:
    status = Status(min(int(decisions.status[row]), Status.UNKNOWN))
    if status != Status.OK:
        return "an unknown status" if status == Status.UNKNOWN else status.in_c
    answer = decisions.answers[row].tolist()
    text = problem.promise.describe(answer[:1] if problem.remembers else answer, _events(problem))
    if problem.remembers:
        text += f", sleep {answer[1]}, next state {answer[2]}"
    return f"{text}, with missing set" if decisions.missing[row] else text


def describe_row(problem: Problem, readings: Ints, shown: Bools) -> str:
    sensors = np.flatnonzero(shown[: len(problem.sensors)]).tolist()
    return describe_readings(problem, ((sensor, int(readings[sensor])) for sensor in sensors))


def describe_readings(problem: Problem, readings: Iterable[tuple[int, int]]) -> str:
    """Return (sensor, state) pairs in the user's names."""
    words = (describe_reading(problem.network[problem.sensors[s].variable], r) for s, r in readings)
    return ", ".join(words) or "no readings"


def describe_reading(sensor: Variable | SensorSpec, reading: int) -> str:
    if reading < 0:
        return f"{sensor.name} silent" if reading == SILENT else f"{sensor.name} silent ({reading})"
    if reading >= len(sensor.states):
        return f"{sensor.name}={reading} (out of range)"
    return f"{sensor.name}={sensor.states[reading]}"


def _events(problem: Problem) -> list[str]:
    return list(map(problem.event_name, problem.outputs))
