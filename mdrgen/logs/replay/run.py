"""Run a folder's generated C on logs, from raw values, and sum up what it did."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from os import PathLike
from pathlib import Path

import numpy as np

from mdrgen.arrays import Bools
from mdrgen.battery.life import BatteryLife, battery_life
from mdrgen.build import Mote
from mdrgen.certify.certificate import Certificate
from mdrgen.deployment.log_options import LogOptions
from mdrgen.errors import InputError, Place
from mdrgen.evaluate.decisions import Status
from mdrgen.logs.replay.gates import MOST_UNANSWERED, Gates
from mdrgen.logs.replay.promise import RiskTest, Verdict, judge
from mdrgen.logs.replay.rounds import Rounds, read_rounds
from mdrgen.logs.replay.rows_file import Cells, agent_columns, csv_text, place_columns
from mdrgen.logs.replay.scores import QuestionScore, questions, score
from mdrgen.logs.replay.spending import (
    Expense,
    Payments,
    cost_of_all_inputs,
    payments,
    round_costs,
)
from mdrgen.output import read_output, refuse_inputs, replace_file
from mdrgen.output.record import RECORD, recorded_files
from mdrgen.output.sources import recorded_sources
from mdrgen.problem.problem import Problem
from mdrgen.progress import Progress, quiet
from mdrgen.text import counted
from mdrgen.verify.host import load_output
from mdrgen.verify.runner import Steps

PathName = str | PathLike[str]


@dataclass(frozen=True)
class AgentReplay:
    """Means and shares are of all rounds, those slept through included."""

    name: str
    guarantee: str
    passed: bool
    reasons: tuple[str, ...]
    """Why it did not pass."""

    promise_kept: bool | None
    """None under `errors` or `accuracy`, which no single row can break."""

    failures: int
    """Rows on which the promise did not hold."""

    first_failure: str | None
    """Its file and line."""

    outside_model: int
    """Rows that the model holds impossible, such as a gap in a sensor that never fails."""

    statuses: Mapping[str, int]
    missing: int
    """Rows answered through a branch for silence."""

    reads: float
    expected_reads: float | None
    sensors: int
    reads_saved: float
    """The share of all sensors that it did not read."""

    cost: float
    expected_cost: float
    full_cost: float
    cost_saved: float
    expenses: tuple[Expense, ...]
    wakes: float
    expected_wakes: float | None
    changes: int
    """How often its answer changed."""

    expected_changes: float | None
    """What the model expects in as many rounds. It is known only for a mote with memory."""

    scores: tuple[QuestionScore, ...]
    situations: tuple[RiskTest, ...]
    """The test of each situation, if the promise has a risk."""


@dataclass(frozen=True)
class Replay:
    rows: int
    passed: bool
    agents: tuple[AgentReplay, ...]
    notes: tuple[str, ...]
    rounds: int
    """As many as the rows, unless the log has another period than the deployment."""

    fresh_starts: int
    period: float | None
    """The length of a round in seconds, if the deployment or the log's times give it."""

    batteries: tuple[BatteryLife, ...] = ()
    """How long each would last if the log went on like this, the shortest first."""


def replay_log(
    folder: PathName,
    log: PathName | Sequence[PathName],
    progress: Progress = quiet,
    *,
    time: str | None = None,
    columns: Sequence[str] = (),
    missing: Sequence[str] = (),
    hold_out_by: str | None = None,
    time_unit: str | None = None,
    period: str | None = None,
    encoding: str | None = None,
    min_recall: float | Mapping[str, float] | None = None,
    max_cost: float | None = None,
    rows_file: PathName | None = None,
) -> Replay:
    """Run each agent that `compile` wrote to `folder` on one log, or on several in order of time.

    The options from `time` to `encoding` are as in `fit_logs`, and default to those that it
    recorded. An agent does not pass if a class's recall is below `min_recall`, which is one number
    or one for each named class, or if its mean cost is over `max_cost`. `rows_file` gets each
    row's answer and reads, as CSV.
    """
    folder, gates = Path(folder), Gates(min_recall, max_cost)
    paths = [Path(path) for path in ([log] if isinstance(log, str | PathLike) else log)]
    build = read_output(folder)
    if rows_file is not None:
        compiled = [folder / name for name in (RECORD, *recorded_files(folder))]
        sources = [source.path for source in recorded_sources(folder)]
        refuse_inputs([Path(rows_file)], [*paths, *compiled, *sources])
    motes = [(m, m.problem, m.solution.published) for m in build.motes if m.problem and m.solution]
    if not motes:
        raise InputError("has no agent that infers anything", Place(str(folder)))
    progress("reading the log")
    problems = [problem for _, problem, _ in motes]
    options = LogOptions.of(
        columns,
        missing,
        time=time,
        hold_out_by=hold_out_by,
        time_unit=time_unit,
        period=period,
        encoding=encoding,
    )
    rounds = read_rounds(build.deployment, problems, paths, options)

    agents, measured = [], {}
    cells: list[Cells] = []
    powered = any(agent.battery for agent in build.deployment.agents)
    progress("building the C")
    with load_output(folder, build, [mote.agent.name for mote, _, _ in motes]) as runners:
        for mote, problem, certificate in motes:
            progress(f"replaying {mote.agent.name}")
            runner = runners[mote.agent.name]
            steps = runner.run(rounds.inputs(runner.agent.inputs), rounds.fresh)
            run = _Run(rounds, mote, problem, certificate, steps)
            agents.append(run.summary(gates))
            if powered and mote.program:
                account = mote.program.account
                measured[mote.agent.name] = account.activity(steps.read, steps.awake, run.changed)
            if rows_file is not None:
                cells += run.columns(runner.agent.inputs, named=len(motes) > 1)
    gates.require_rows([own for agent in agents for own in agent.scores])
    if rows_file is not None:
        progress("writing the rows")
        replace_file(Path(rows_file), csv_text([*place_columns(rounds), *cells]))
    return Replay(
        rows=len(rounds.log),
        passed=all(agent.passed for agent in agents),
        agents=tuple(agents),
        notes=rounds.notes,
        rounds=len(rounds),
        fresh_starts=int(rounds.fresh.sum()),
        period=rounds.period,
        batteries=tuple(battery_life(build, measured)),
    )


@dataclass(frozen=True, eq=False)
class _Run:
    """What one agent's C did in each round."""

    rounds: Rounds
    mote: Mote
    problem: Problem
    certificate: Certificate
    steps: Steps

    @cached_property
    def verdict(self) -> Verdict:
        return judge(self.problem, self.certificate.guarantee, self.rounds, self.steps)

    @cached_property
    def scored(self) -> list[tuple[QuestionScore, Bools]]:
        problem, posterior = self.problem, self.verdict.posterior
        return [
            score(problem, self.certificate, question, self.steps, self.rounds, posterior)
            for question in questions(problem)
        ]

    @cached_property
    def changed(self) -> Bools:
        return np.any([changed for _, changed in self.scored], axis=0)

    @cached_property
    def payments(self) -> list[Payments]:
        return payments(self.rounds.deployment, self.mote, self.steps, self.changed)

    def columns(self, inputs: Sequence[str], named: bool) -> Iterator[Cells]:
        costs, labels = round_costs(self.payments, len(self.rounds)), self.rounds.labels
        for heading, texts, codes in agent_columns(self.problem, inputs, self.steps, costs, labels):
            yield f"{self.mote.agent.name} {heading}" if named else heading, texts, codes

    def summary(self, gates: Gates) -> AgentReplay:
        problem, certificate = self.problem, self.certificate
        rounds, steps = self.rounds, self.steps
        verdict, scores = self.verdict, tuple(own for own, _ in self.scored)
        expenses = tuple(each.expense() for each in self.payments)
        sensors = [expense for expense in expenses if expense.kind == "sensor"]
        predicted = [s.expected_rate for s in sensors if s.expected_rate is not None]
        reads, cost = sum((s.rate for s in sensors), 0.0), sum((e.cost for e in expenses), 0.0)
        reasons = [] if verdict.kept else [self._broken_promise(verdict.failed)]
        reasons += [*self._unanswered(), *gates.exceeded(scores, cost)]
        full_cost, long_run = cost_of_all_inputs(rounds.deployment, self.mote), certificate.long_run
        statuses = (status for status in Status if status < Status.UNKNOWN)
        return AgentReplay(
            name=self.mote.agent.name,
            guarantee=certificate.guarantee,
            passed=not reasons,
            reasons=tuple(reasons),
            promise_kept=verdict.kept if problem.promise.per_reading else None,
            failures=int(verdict.failed.sum()),
            first_failure=self._first(verdict.failed) if verdict.failed.any() else None,
            outside_model=int(np.sum(~verdict.modelled)),
            statuses={s.in_c: int(np.sum(steps.status == s)) for s in statuses},
            missing=int(steps.missing.sum()),
            reads=reads,
            expected_reads=sum(predicted, 0.0) if len(predicted) == len(sensors) else None,
            sensors=len(sensors),
            reads_saved=max(1 - reads / len(sensors), 0.0) if sensors else 0.0,
            cost=cost,
            expected_cost=certificate.expected_cost,
            full_cost=full_cost,
            cost_saved=max(1 - cost / full_cost, 0.0) if full_cost else 0.0,
            expenses=expenses,
            wakes=float(steps.awake.mean()),
            expected_wakes=long_run.wakes if long_run else None,
            changes=int(self.changed.sum()),
            expected_changes=long_run.changes * len(rounds) if long_run else None,
            scores=scores,
            situations=verdict.situations,
        )

    def _first(self, marked: Bools) -> str:
        return str(self.rounds.log.row_place(int(self.rounds.rows[marked.argmax()])))

    def _broken_promise(self, failed: Bools) -> str:
        advice = (
            "the C is not what was certified, so compile again"
            if self.certificate.guarantee == "always"
            else "the model does not fit this log, so fit it again or compile without a risk"
        )
        return (
            f"fails on {counted(int(failed.sum()), 'row')}, first at {self._first(failed)}, which "
            f"is more than its promise allows; {advice}"
        )

    def _unanswered(self) -> Iterator[str]:
        unanswered = self.steps.status != Status.OK
        # A fitted mote with no input left gives no answer, about as often as its sensors fail.
        silent = self.steps.status == Status.NO_READING
        failures = sum(sensor.failure for sensor in self.problem.sensors)
        if self.problem.rules and silent.mean() <= min(2 * failures, 0.5):
            unanswered &= ~silent
        if unanswered.sum() > MOST_UNANSWERED * len(unanswered):
            advice = (
                "a sensor had no reading, so check its column and its `failure`"
                if self.steps.status[unanswered.argmax()] == Status.NO_READING
                else "the model holds those readings impossible, so fit it again"
            )
            yield (
                f"gives no answer on {unanswered.sum():,} of {len(unanswered):,} rows, which is "
                f"over {MOST_UNANSWERED:.0%}, first at {self._first(unanswered)}; {advice}"
            )
