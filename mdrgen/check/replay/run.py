"""Run a folder's generated C on logs, from raw values, and sum up what it did."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path

import numpy as np

from mdrgen.backend.battery import BatteryLife, battery_life
from mdrgen.check.replay.gates import Gates, unanswered
from mdrgen.check.replay.promise import RiskTest, judge
from mdrgen.check.replay.rounds import Rounds, read_rounds
from mdrgen.check.replay.rows_file import Cells, agent_columns, csv_text, place_columns
from mdrgen.check.replay.scores import QuestionScore, questions, score
from mdrgen.check.replay.spending import Expense, expenses
from mdrgen.check.verify.host import load_output
from mdrgen.check.verify.runner import Steps
from mdrgen.common.arrays import Bools
from mdrgen.common.errors import InputError, Place
from mdrgen.common.progress import Progress, quiet
from mdrgen.learn.read.options import LogOptions
from mdrgen.program.costs import full_cost
from mdrgen.program.evidence import Unmeasured
from mdrgen.program.interpreter import Status
from mdrgen.project.build import Mote
from mdrgen.project.output import read_output, refuse_inputs, replace_file
from mdrgen.project.output.record import RECORD, recorded_files
from mdrgen.project.output.sources import recorded_sources

PathName = str | PathLike[str]


@dataclass(frozen=True)
class AgentReplay:
    """Means and shares are of all rounds, those slept through included.

    An `expected` figure is the model's or, for a mote with no model, the one that `fit` measured.
    """

    name: str
    guarantee: str
    passed: bool
    reasons: tuple[str, ...]
    """Why it did not pass."""

    promise_kept: bool | None
    """None under `errors` or `accuracy`, which no single row can break, and with no model."""

    failures: int | None
    """Rows on which the promise did not hold."""

    first_failure: str | None
    """Its file and line."""

    outside_model: int | None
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
    expected_cost: float | None
    full_cost: float
    cost_saved: float
    expenses: tuple[Expense, ...]
    wakes: float
    expected_wakes: float | None
    changes: int
    """How often its answer changed."""

    expected_changes: float | None
    """In as many rounds. It is known only for a mote with memory."""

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
    programs = {mote: mote.program for mote in build.motes if mote.program}
    if not programs:
        raise InputError("has no agent that infers anything", Place(str(folder)))
    progress("reading the log")
    options = LogOptions.of(
        columns,
        missing,
        time=time,
        hold_out_by=hold_out_by,
        time_unit=time_unit,
        period=period,
        encoding=encoding,
    )
    rounds = read_rounds(build.deployment, [*programs.values()], paths, options)

    agents, measured = [], {}
    cells: list[Cells] = []
    progress("building the C")
    with load_output(folder, build, [mote.agent.name for mote in programs]) as runners:
        for mote, program in programs.items():
            progress(f"replaying {program.name}")
            steps = runners[program.name].run(rounds.inputs(program), rounds.fresh)
            summary, changed = _summary(mote, steps, rounds, gates)
            agents.append(summary)
            measured[program.name] = program.account.activity(steps.read, steps.awake, changed)
            if rows_file is not None:
                prefix = f"{program.name} " if len(programs) > 1 else ""
                for heading, texts, codes in agent_columns(program, steps, changed, rounds.labels):
                    cells.append((prefix + heading, texts, codes))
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


def _summary(mote: Mote, steps: Steps, rounds: Rounds, gates: Gates) -> tuple[AgentReplay, Bools]:
    """Sum up what one agent's C did. Also return the rounds in which its answer changed."""
    assert mote.program and mote.solution
    program, verdict = mote.program, judge(mote, rounds, steps) if mote.problem else None
    proof = mote.solution.published if verdict else None
    evidence, expected = proof or mote.solution.evidence, mote.activity
    posterior = verdict.posterior if verdict else None
    scored = [score(each, evidence, steps, rounds, posterior) for each in questions(program)]
    scores, changed = tuple(own for own, _ in scored), np.any([when for _, when in scored], axis=0)
    seen = program.account.activity(steps.read, steps.awake, changed)
    spent = tuple(expenses(program, seen, expected))
    rates = [each.expected_rate for each in spent if each.kind == "sensor"]
    sensors = len(set().union(*program.account.items.values()))
    reads = float(steps.read.sum() / len(rounds))
    everything = full_cost(seen.rates, program.name, program.radio_cost)
    expected_reads = None if None in rates else sum(filter(None, rates), 0.0)
    long_run = None if isinstance(evidence, Unmeasured) else evidence.long_run
    reasons = [verdict.complaint] if verdict and verdict.complaint else []
    reasons += [*unanswered(mote, steps.status, rounds), *gates.exceeded(scores, seen.cost)]
    summary = AgentReplay(
        name=program.name,
        guarantee=evidence.guarantee,
        passed=not reasons,
        reasons=tuple(reasons),
        promise_kept=not verdict.complaint if verdict and program.promise.per_reading else None,
        failures=int(verdict.failed.sum()) if verdict else None,
        first_failure=rounds.first(verdict.failed) if verdict and verdict.failed.any() else None,
        outside_model=int(np.sum(~verdict.modelled)) if verdict else None,
        statuses={s.in_c: int(np.sum(steps.status == s)) for s in Status if s < Status.UNKNOWN},
        missing=int(steps.missing.sum()),
        reads=reads,
        # A peer samples all that a request brings, though the table may read only some of it.
        expected_reads=proof.expected_reads if proof and program.requests else expected_reads,
        sensors=sensors,
        reads_saved=max(1 - reads / sensors, 0.0) if sensors else 0.0,
        cost=seen.cost,
        expected_cost=proof.expected_cost if proof else expected.cost if expected else None,
        full_cost=everything,
        cost_saved=max(1 - seen.cost / everything, 0.0) if everything else 0.0,
        expenses=spent,
        wakes=seen.wakes,
        expected_wakes=long_run.wakes if long_run else None,
        changes=int(changed.sum()),
        expected_changes=long_run.changes * len(rounds) if long_run else None,
        scores=scores,
        situations=verdict.situations if verdict else (),
    )
    return summary, changed
