"""Rows of readings with their decisions and their reference, and any row as a counter-example."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from mdrgen.common.arrays import Bools, Floats, Ints
from mdrgen.common.errors import CheckError
from mdrgen.network.evaluate.answers import broken, errors
from mdrgen.network.model.network import Variable
from mdrgen.network.problem.problem import Problem
from mdrgen.network.problem.reference import Reference
from mdrgen.program.counterexample import describe_reading, describe_shown, example
from mdrgen.program.interpreter import Decisions, Status
from mdrgen.program.promise import describe_chances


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
        problem, inferred = self.problem, "impossible readings"
        if self.possible[row]:
            events = [*map(problem.event_name, problem.outputs)]
            inferred = describe_chances(self.reference.posterior[row], events)
        more = {"inference": inferred}
        return example(problem, _sensors(problem), self.readings, self.decisions, row, more)


def describe_row(problem: Problem, readings: Ints, shown: Bools) -> str:
    return describe_shown(_sensors(problem), readings, shown)


def describe_readings(problem: Problem, readings: Iterable[tuple[int, int]]) -> str:
    """Return (sensor, state) pairs in the user's names."""
    sensors = _sensors(problem)
    return ", ".join(describe_reading(sensors[s], state) for s, state in readings) or "no readings"


def _sensors(problem: Problem) -> list[Variable]:
    return [problem.network[sensor.variable] for sensor in problem.sensors]
