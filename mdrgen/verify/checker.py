"""Runs the C of the agents that share a table, and compares it with that table and inference."""

from collections.abc import Sequence

import numpy as np

from mdrgen.arrays import Bools, Ints
from mdrgen.build import SharedTable
from mdrgen.errors import CheckError
from mdrgen.evaluate.batch import Batch, describe_decision, describe_row, example
from mdrgen.evaluate.decisions import Decisions, Status, TableRunner
from mdrgen.model.inference import log_joint_rows
from mdrgen.problem.problem import SILENT, TIE, Problem
from mdrgen.problem.reference import Reference, evaluate
from mdrgen.verify.agents import CAgent
from mdrgen.verify.readings import allowed_silence
from mdrgen.verify.runner import Decider


class Checker:
    """Its members' problems differ only in names, so inference is done once for all of them.

    Each method raises `CheckError`, with a counter-example, if any member's C is wrong.
    """

    def __init__(self, table: SharedTable, members: Sequence[tuple[Problem, Decider]]) -> None:
        self.certificate, self.diagram = table.solution.certificate, table.diagram
        self.problem, self.name = members[0][0], members[0][1].agent.name
        self._table = TableRunner(self.problem, self.diagram)
        # Agents whose C is the same program are run once.
        self._programs: dict[CAgent, tuple[Problem, Decider]] = {}
        for problem, runner in members:
            self._programs.setdefault(runner.agent.original or runner.agent, (problem, runner))

    def against_table(self, readings: Ints, reference: Reference | None = None) -> Decisions:
        """Return the decisions on any readings, even those that the model does not describe."""
        expected = self._table.decide(readings)
        for problem, runner in self._programs.values():
            name, found = runner.agent.name, runner.decide(readings)
            if (differs := found.differ_from(expected)).any():
                if reference:  # A broken promise tells a user more than a difference does.
                    self._check(name, Batch(problem, readings, found, reference))
                lines = beside_table(problem, readings, found, expected, int(differs.argmax()))
                raise CheckError(f"{name}: the C does not follow the certified table{lines}")
        return expected

    def against_reference(self, readings: Ints, reference: Reference) -> Batch:
        batch = Batch(self.problem, readings, self.against_table(readings, reference), reference)
        self._check(self.name, batch)
        return batch

    def against_inference(self, readings: Ints) -> Batch:
        """Rows with a silence that the model rules out are compared only with the table."""
        described = allowed_silence(self.problem, readings)
        if not described.all():
            self.against_table(readings[~described])
            readings = readings[described]
        return self.against_reference(readings, evaluate(self.problem, readings))

    def _check(self, name: str, batch: Batch) -> None:
        def refuse(wrong: Bools, what: str) -> None:
            batch.refuse(wrong, f"{name}: the C {what}")

        found, problem, answered = batch.decisions, batch.problem, batch.answered
        silences = (found.read & (batch.readings < 0)).sum(axis=1)
        too_many = silences > (
            len(problem.sensors) if problem.most_silent is None else problem.most_silent
        )
        refuse(too_many & (found.status != Status.NO_READING), "goes on past most_silent")
        excused = too_many
        if problem.settings.period is not None or problem.rules:  # The table says which silences.
            excused = too_many | (found.status == Status.NO_READING) & (silences > 0)
        refuse(~answered & batch.possible & ~excused, "gives no answer on possible readings")
        doubtful = np.flatnonzero(~batch.possible & ~excused)
        wrong = np.zeros(len(answered), bool)
        due = np.where(_taken_are_possible(batch, doubtful), Status.OK, Status.IMPOSSIBLE)
        wrong[doubtful] = found.status[doubtful] != due
        refuse(wrong & answered, "answers, though the readings that it took are impossible")
        refuse(wrong, "gives the wrong status for the readings that it took")

        refuse(answered & (found.missing != (silences > 0)), "sets result.missing wrongly")
        scale, most = problem.promise.scale, problem.highest_answer
        refuse(found.answers.max(axis=1) > most, "gives an answer that is out of range")
        for run in () if problem.promise.decides else problem.distributions:
            total = found.answers[:, run.start : run.stop].sum(axis=1)
            refuse(answered & (total != scale), f"gives states that do not sum to {scale}")
        if self.certificate.guarantee == "always":
            refuse(batch.failures, f"breaks its promise ({problem.promise})")
        if (recorded := self.certificate.worst_error) is not None:
            over = batch.errors > recorded + TIE
            refuse(over, f"errs by more than the recorded worst error of {recorded:.4f}")


def beside_table(
    problem: Problem, readings: Ints, found: Decisions, expected: Decisions, row: int
) -> str:
    """Return a counter-example that shows what the table does with the same row."""
    table = {"the table": describe_decision(problem, expected, row)}
    if expected.status[row] != Status.BAD_READING:
        table["which reads"] = describe_row(problem, readings[row], expected.read[row])
    return example(problem, readings, found, row, table)


def _taken_are_possible(batch: Batch, rows: Ints) -> Bools:
    if not len(rows):
        return np.zeros(0, bool)
    taken = np.where(batch.decisions.read[rows], batch.readings[rows], SILENT).astype(np.int16)
    # Few paths stand behind many rows, and numpy finds equal rows fastest as single values.
    packed = np.ascontiguousarray(taken).view(f"V{taken[0].nbytes}").ravel()
    _, firsts, inverse = np.unique(packed, return_index=True, return_inverse=True)
    problem = batch.problem
    sensors = [sensor.variable for sensor in problem.sensors]
    logs = log_joint_rows(problem.network, [], sensors, taken[firsts], problem.given)
    return (logs > -np.inf)[inverse]
