"""Compares simulated decisions with the certified table and with inference, and adds them up."""

from collections.abc import Sequence
from dataclasses import replace
from math import ceil

import numpy as np

from mdrgen.analysis.situations import situations
from mdrgen.arrays import Floats, Ints, distinct_rows
from mdrgen.build import Build, SharedTable
from mdrgen.errors import CheckError
from mdrgen.evaluate.batch import Batch
from mdrgen.evaluate.decisions import Decisions, TableRunner
from mdrgen.evaluate.tally import Tally
from mdrgen.model.trajectories import relaxation_rounds
from mdrgen.problem.problem import SILENT, Problem
from mdrgen.problem.reference import Reference, evaluate
from mdrgen.program.significance import exceeds
from mdrgen.radio.policy import MoteLinks, needed_peers
from mdrgen.simulate.engine import ANSWER, COUNT, MISSING, MOTE, REQUESTS, ROUND, STATUS, Collected
from mdrgen.simulate.result import COST, ERROR_RATE, Effort, Figure, SituationResult, TableResult
from mdrgen.text import counted
from mdrgen.verify.checker import beside_table

_RELAXATIONS = 10
"""A stretch of this many relaxation times has all but forgotten the one before."""


class Audit:
    """The decisions of some live motes that share one table."""

    def __init__(
        self,
        build: Build,
        table: SharedTable,
        members: Sequence[int],
        as_modelled: bool,
        through_time: bool,
        dead_sensors: bool = False,
    ) -> None:
        """`as_modelled` says that their peers are silent exactly as often as the model has it."""
        self._build, self.members, self._certificate = build, members, table.solution.published
        # The posterior is the same at any loss, but at a loss of 0 silence would be impossible.
        lossy = tuple(replace(peer, loss=0.5) for peer in table.problem.peers)
        self._problem = problem = replace(table.problem, peers=lossy)
        if dead_sensors:
            self._problem = problem = problem.with_any_silence()
        self._guarantee = guarantee = self._certificate.guarantee
        self._table = TableRunner(problem, table.diagram)
        self._pushed = [peer for peer, push in needed_peers(problem, table.diagram).items() if push]
        risky = guarantee in ("risk-exact", "risk-sampled")
        by_rates = risky or not problem.promise.per_reading
        self._tested = as_modelled if by_rates else guarantee == "always"
        self.tally = Tally(problem, situations(problem, guarantee == "risk-exact") if risky else [])
        self._requests = 0
        relaxation = relaxation_rounds(problem.network, problem.given) if through_time else 0
        self._stretch = max(1, ceil(_RELAXATIONS * relaxation))
        """So many rounds count as one trial."""

    def add(self, collected: Collected, rows: Ints) -> None:
        """Take these rows of the engine's records, or raise `CheckError` at the first wrong one."""
        if not len(records := collected.records[rows]):
            return
        problem, (readings, found) = self._problem, self._decisions(records)
        batch = Batch(problem, readings, found, self._reference(readings, found))
        if self._guarantee == "always" and batch.failures.any():
            row = int(batch.failures.argmax())
            place, named = self._place(records[row])
            lines = replace(batch, problem=named).example(row)
            raise CheckError(f"{place}: the C breaks its promise ({problem.promise}){lines}")
        self._compare_with_table(records, readings, found)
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

    def _decisions(self, records: Ints) -> tuple[Ints, Decisions]:
        """Return the readings that were due, and what the C made of them."""
        problem, start = self._problem, ANSWER + self._problem.answer_columns
        readings = records[:, start : start + len(problem.sensors) + problem.remembers]
        readings = readings.astype(np.int32 if problem.remembers else np.int16)
        answers, read = records[:, ANSWER:start].astype(np.int64), self._table.decide(readings).read
        return readings, Decisions(records[:, STATUS], answers, records[:, MISSING] != 0, read)

    def _compare_with_table(self, records: Ints, readings: Ints, found: Decisions) -> None:
        problem, due = self._problem, self._table.decide(readings)
        requests = np.zeros(len(records), int)
        for channel in problem.channels:
            if problem.sensors[channel[0]].peer not in (None, *self._pushed):
                requests += due.read[:, list(channel)].any(axis=1)
        if (differs := found.differ_from(due)).any():
            row, what = int(differs.argmax()), "does not follow the certified table"
            if found.status[row] and not due.status[row]:
                what = "ends without an answer"
        elif (differs := requests != records[:, REQUESTS]).any():
            row = int(differs.argmax())
            what = f"sends {counted(int(records[row, REQUESTS]), 'request')}, not {requests[row]}"
        else:
            self._requests += int(requests @ records[:, COUNT])
            return
        place, named = self._place(records[row])
        raise CheckError(f"{place}: the C {what}{beside_table(named, readings, found, due, row)}")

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
                    f"{self._names()[0]}: when {case.label}, the promise fails in "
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
            f"{self._names()[0]}: its {figure.name}{when} is {figure.observed:.4g} over "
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
        states = self._problem.inferred_states
        by_state = zip(
            states, errors.tolist(), trials.tolist(), certificate.error_rates, strict=True
        )
        return [
            *(
                Figure(ERROR_RATE, s, wrong / n if n else None, due, n)
                for s, wrong, n, due in by_state
            ),
            Figure(
                ERROR_RATE, None, float(errors.sum()) / rounds, 1 - certificate.accuracy, rounds
            ),
            Figure(COST, None, self._cost(), certificate.expected_cost, rounds),
        ]

    def _cost(self) -> float:
        return self.tally.cost

    def effort(self, node: MoteLinks) -> Effort:
        tally, requests = self.tally, self._requests / self.tally.weight
        messages = requests + len(self._pushed)
        return Effort(sum(tally.read_rates), messages, node.steps(requests), self._cost())

    def result(self) -> TableResult:
        tally, promise = self.tally, self._problem.promise
        bound, compared = not promise.decides, tally.answered and promise.per_reading
        seen = zip(tally.situations, tally.arising.tolist(), tally.failing.tolist(), strict=True)
        return TableResult(
            self._names(),
            str(promise),
            self._guarantee,
            round(tally.weight),
            round(tally.weight - tally.answered),
            round(tally.missing),
            round(tally.failed),
            tally.mean_error if compared and bound else None,
            tally.worst_error if compared and bound else None,
            tally.agreement if compared and not bound else None,
            self._tested,
            tuple(SituationResult(case.label, *figures) for case, *figures in seen),
            tuple(self._figures()),
        )

    def _names(self) -> tuple[str, ...]:
        return tuple(self._build.motes[node].agent.name for node in self.members)

    def _place(self, record: Ints) -> tuple[str, Problem]:
        """Return where a record first came, and the problem in that mote's own names."""
        mote = self._build.motes[record[MOTE]]
        assert mote.problem
        return f"{mote.agent.name}, round {int(record[ROUND]) + 1:,}", mote.problem
