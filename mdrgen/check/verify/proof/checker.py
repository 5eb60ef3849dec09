"""Compares the decisions of the agents that share a table with inference."""

from collections.abc import Iterator
from math import isclose

import numpy as np

from mdrgen.check.verify.agents import CAgent
from mdrgen.check.verify.decide import DecideChecker
from mdrgen.common.arrays import Bools, Ints, distinct_rows
from mdrgen.common.errors import CheckError
from mdrgen.network.evaluate.batch import Batch
from mdrgen.network.model.inference import log_joint_rows
from mdrgen.network.problem.problem import Problem
from mdrgen.network.problem.reference import Reference, evaluate
from mdrgen.program.interpreter import Decisions, Status
from mdrgen.program.promise import TIE
from mdrgen.program.sensors import SILENT, UNREAD
from mdrgen.project.build import SharedTable


class Checker:
    """The agents' problems differ only in names, so inference is done once for all of them.

    Where derived signals leave them without `NAME_decide`, it is the table that is compared.
    """

    def __init__(self, table: SharedTable, runs: DecideChecker) -> None:
        self.certificate, self.diagram = table.solution.certificate, table.diagram
        self.problem, self.name, self.against_table = table.problem, table.names[0], runs.check

    def against_reference(self, readings: Ints, reference: Reference) -> Batch:
        def diagnose(agent: CAgent, found: Decisions) -> None:
            assert agent.mote.problem
            self._check(agent.name, Batch(agent.mote.problem, readings, found, reference))

        batch = Batch(self.problem, readings, self.against_table(readings, diagnose), reference)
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


def check_recorded(agent: str, name: str, recorded: float, exact: float) -> None:
    if not isclose(recorded, exact, rel_tol=1e-6, abs_tol=1e-12):
        raise CheckError(f"{agent}: its {name} is {exact:.6g}, not the recorded {recorded:.6g}")


def _taken_are_possible(batch: Batch, rows: Ints) -> Bools:
    if not len(rows):
        return np.zeros(0, bool)
    taken = np.where(batch.decisions.read[rows], batch.readings[rows], SILENT).astype(np.int16)
    firsts, inverse = distinct_rows(taken.T, len(taken))  # Few paths stand behind many rows.
    problem = batch.problem
    sensors = [sensor.variable for sensor in problem.sensors]
    logs = log_joint_rows(problem.network, [], sensors, taken[firsts], problem.given)
    return (logs > -np.inf)[inverse]


def complete(problem: Problem, paths: Ints, filling: Ints) -> Ints:
    """Fill in what paths do not read, keeping each peer's reply whole or wholly lost."""
    unread = paths == UNREAD
    readings = np.where(unread, filling, paths).astype(np.int16)
    for reply, sure in _replies(problem):
        lost = ((paths[:, reply] == SILENT) & sure).any(axis=1, keepdims=True)
        delivered = np.where(sure, np.maximum(readings[:, reply], 0), readings[:, reply])
        filled = np.where(lost, SILENT, delivered)
        readings[:, reply] = np.where(unread[:, reply], filled, paths[:, reply])
    return readings


def allowed_silence(problem: Problem, readings: Ints) -> Bools:
    """Say which rows are silent only where the model lets sensors be."""
    allowed = np.tile([sensor.failure > 0 for sensor in problem.sensors], (len(readings), 1))
    for reply, _ in _replies(problem):
        allowed[:, reply] |= (readings[:, reply] < 0).all(axis=1, keepdims=True)
    return np.logical_or(allowed, readings >= 0).all(axis=1)


def _replies(problem: Problem) -> Iterator[tuple[list[int], Bools]]:
    """Yield each reply that can be lost, and which of its sensors never fail by themselves."""
    for channel in problem.channels:
        if problem.loss(channel[0]):
            yield list(channel), np.array([problem.sensors[s].failure == 0 for s in channel])
