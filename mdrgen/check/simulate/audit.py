"""Compares simulated decisions with the certified table and with inference, and adds them up."""

from collections.abc import Sequence
from dataclasses import replace
from math import ceil

import numpy as np

from mdrgen.backend.radio.policy import MoteLinks, needed_requests
from mdrgen.check.simulate.conditions import Conditions
from mdrgen.check.simulate.engine import (
    ANSWER,
    COUNT,
    MISSING,
    MOTE,
    REQUESTS,
    ROUND,
    STATUS,
    Collected,
)
from mdrgen.check.simulate.result import (
    COST,
    ERROR_RATE,
    Effort,
    Figure,
    SituationResult,
    TableResult,
)
from mdrgen.common.arrays import Floats, Ints, distinct_rows
from mdrgen.common.errors import CheckError
from mdrgen.common.text import counted
from mdrgen.network.analysis.situations import situations
from mdrgen.network.evaluate.batch import Batch
from mdrgen.network.evaluate.tally import Tally
from mdrgen.network.model.trajectories import relaxation_rounds
from mdrgen.network.problem.reference import Reference, evaluate
from mdrgen.program.counterexample import beside_table
from mdrgen.program.interpreter import Decisions, Interpreter, TableRunner
from mdrgen.program.sensors import SILENT
from mdrgen.program.significance import exceeds
from mdrgen.project.build import Build, Mote, SharedTable

_RELAXATIONS = 10
"""A stretch of this many relaxation times has all but forgotten the one before."""


class Audit:
    """The decisions of some live motes that share one table."""

    def __init__(
        self,
        build: Build,
        members: Sequence[int],
        as_modelled: bool,
        conditions: Conditions,
        truths: Sequence[str],
    ) -> None:
        """`as_modelled` says that their sensors are silent exactly as often as in the model."""
        self._motes, self.members = build.motes, members
        self._names = tuple(build.motes[node].agent.name for node in members)
        self._shared = table = SharedTable([*self._names], [*members], build.motes[members[0]])
        self._certificate = table.solution.published
        # The posterior is the same at any loss, but at a loss of 0 silence would be impossible.
        lossy = tuple(replace(peer, loss=0.5) for peer in table.problem.peers)
        self._problem = problem = replace(table.problem, peers=lossy)
        if conditions.dead_sensors:
            self._problem = problem = problem.with_any_silence()
        self._guarantee = guarantee = self._certificate.guarantee
        self._program = program = table.program
        self._table, self._interpreter = TableRunner(program, program.graph), Interpreter(program)
        items = [item for item in program.account.items if item.kind == "request"]
        self._requested = [items[n] for n, pushed in needed_requests(program).items() if not pushed]
        risky = guarantee in ("risk-exact", "risk-sampled")
        by_rates = risky or not problem.promise.per_reading
        self._tested = as_modelled if by_rates else guarantee == "always"
        self.tally = Tally(problem, situations(problem, guarantee == "risk-exact") if risky else [])
        self._totals = np.zeros(6)
        """Decisions, those with no answer, those that met silence, reads, requests and cost."""

        relaxation = relaxation_rounds(problem.network, problem.given) if truths else 0
        self._stretch = max(1, ceil(_RELAXATIONS * relaxation))
        """So many rounds count as one trial."""

    def add(self, collected: Collected, rows: Ints) -> None:
        """Take these rows of the engine's records, or raise `CheckError` at the first wrong one."""
        if not len(records := collected.records[rows]):
            return
        problem, (readings, found, due) = self._problem, self._decisions(records)
        batch = Batch(problem, readings, found, self._reference(readings, found))
        for row in np.flatnonzero(batch.failures).tolist() if self._guarantee == "always" else ():
            place, mote = self._place(records[row])
            lines = replace(batch, problem=mote.problem or problem).example(row)
            raise CheckError(f"{place}: the C breaks its promise ({problem.promise}){lines}")
        self._count(records, readings, found, due)
        self.tally.add(batch, records[:, COUNT].astype(float))

    def _reference(self, readings: Ints, found: Decisions) -> Reference:
        """Error rates need only the posterior of what was read, so one inference for each path."""
        problem = self._problem
        if problem.promise.per_reading or not problem.sensors:
            return evaluate(problem, readings)
        taken = np.where(found.read, readings, SILENT)
        examples, rows = distinct_rows(taken.T, len(taken))
        by_path = evaluate(problem.with_any_silence(), taken[examples])
        return Reference(by_path.mass[rows], by_path.posterior[rows])

    def _decisions(self, records: Ints) -> tuple[Ints, Decisions, Decisions]:
        """Return the readings that were due, and what the C and the table make of them."""
        program, start = self._program, ANSWER + self._program.answer_columns
        readings = records[:, start : start + program.readable + program.remembers]
        readings = readings.astype(np.int32 if program.remembers else np.int16)
        answers, due = records[:, ANSWER:start].astype(np.int64), self._table.decide(readings)
        found = Decisions(records[:, STATUS], answers, records[:, MISSING] != 0, due.read)
        return readings, found, due

    def _count(self, records: Ints, readings: Ints, found: Decisions, due: Decisions) -> Floats:
        """Compare records with the table and add them up. Return what each one's wake costs."""
        program, awake = self._program, np.ones(len(records), bool)
        paid = program.account.paid(self._interpreter.inputs_read(due.read, awake), awake, ~awake)
        requests = sum((paid[item] for item in self._requested), np.zeros(len(records), int))
        differs = found.differ_from(due)
        for row in np.flatnonzero(differs | (requests != records[:, REQUESTS])).tolist():
            what = f"sends {counted(int(records[row, REQUESTS]), 'request')}, not {requests[row]}"
            if differs[row]:
                unanswered = found.status[row] and not due.status[row]
                what = "ends without an answer" if unanswered else "does not follow its table"
            place, mote = self._place(records[row])
            lines = beside_table(mote.program or program, readings, found, due, row)
            raise CheckError(f"{place}: the C {what}{lines}")
        costs = sum((item.price * when for item, when in paid.items()), np.zeros(len(records)))
        reads = due.read[:, : program.readable].sum(axis=1)
        columns = awake, found.status != 0, found.missing, reads, requests, costs
        self._totals += np.einsum("cr,r->c", np.array(columns, float), records[:, COUNT])
        return costs

    @property
    def tests(self) -> int:
        """How many rates `check_rates` may test."""
        return len(self.tally.situations) + len(self._certificate.error_rates)

    def check_rates(self, doubt: float) -> None:
        """Raise `CheckError` if there are too many failures for the risk, or too many errors."""
        tally, risk = self.tally, self._problem.promise.risk or 0.0
        together = len(self.members) * self._stretch
        for index, case in enumerate(tally.situations if self._tested else ()):
            failures, trials = tally.failing[index], tally.arising[index]
            if exceeds(failures, trials, risk, together, doubt):
                raise CheckError(
                    f"{self._names[0]}: when {case.label}, the promise fails in "
                    f"{failures / trials:.2%} of {trials:,.0f} decisions, which is over the risk "
                    f"{risk:g}; for example{tally.examples[index].example(0)}"
                )
        for figure in self._figures() if self._tested else ():
            if figure.name == ERROR_RATE and figure.observed and figure.certified is not None:
                errors = figure.observed * figure.count
                if exceeds(errors, figure.count, figure.certified, together, doubt):
                    raise self._worse(figure)

    def _worse(self, figure: Figure) -> CheckError:
        when = f" when {self._problem.inferred[0]}={figure.state}" if figure.state else ""
        return CheckError(
            f"{self._names[0]}: its {figure.name}{when} is {figure.observed:.4g} over "
            f"{figure.count:,.0f} rounds, and chance cannot explain how far that is above the "
            f"certified {figure.certified:.4g}"
        )

    def _figures(self) -> list[Figure]:
        """Each decision counts by the posterior of a state, which has less noise than the truth."""
        if self._problem.promise.per_reading:
            return []
        return self._error_figures(self.tally.outcomes[:, 1, 0], self.tally.outcomes[:, 1].sum(1))

    def _error_figures(self, errors: Floats, trials: Floats) -> list[Figure]:
        certificate, rounds = self._certificate, float(trials.sum())
        assert certificate.accuracy is not None
        states = [*self._problem.inferred_states, None]
        wrongs, counts = [*errors.tolist(), float(errors.sum())], [*trials.tolist(), rounds]
        certified = [*certificate.error_rates, 1 - certificate.accuracy]
        figures = [
            Figure(ERROR_RATE, state, wrong / count if count else None, due, count)
            for state, wrong, count, due in zip(states, wrongs, counts, certified, strict=True)
        ]
        return [*figures, Figure(COST, None, self._cost(), certificate.expected_cost, rounds)]

    def _cost(self) -> float:
        return float(self._totals[-1] / self._totals[0])

    def effort(self, node: MoteLinks) -> Effort:
        reads, requests = (self._totals[3:5] / self._totals[0]).tolist()
        return Effort(reads, requests + node.pushes, node.steps(requests), self._cost())

    def result(self) -> TableResult:
        tally, promise = self.tally, self._problem.promise
        bound, compared = not promise.decides, tally.answered and promise.per_reading
        seen = zip(tally.situations, tally.arising.tolist(), tally.failing.tolist(), strict=True)
        decisions, unanswered, missing = map(round, self._totals[:3].tolist())
        return TableResult(
            self._names,
            str(promise),
            self._guarantee,
            decisions,
            unanswered,
            missing,
            round(tally.failed),
            tally.mean_error if compared and bound else None,
            tally.worst_error if compared and bound else None,
            tally.agreement if compared and not bound else None,
            self._tested,
            tuple(SituationResult(case.label, *figures) for case, *figures in seen),
            tuple(self._figures()),
        )

    def _place(self, record: Ints) -> tuple[str, Mote]:
        """Return where a record first came, and the mote in whose names to describe it."""
        mote = self._motes[record[MOTE]]
        return f"{mote.agent.name}, round {int(record[ROUND]) + 1:,}", mote
