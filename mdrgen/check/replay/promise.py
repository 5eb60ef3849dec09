"""Compare a mote's answers with the full model, and test whether its promise held on a log."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from mdrgen.check.replay.rounds import Rounds
from mdrgen.common.arrays import Bools, Floats, Ints, distinct_rows
from mdrgen.common.text import counted
from mdrgen.network.analysis.situations import shares, situations
from mdrgen.network.evaluate.batch import Batch
from mdrgen.network.problem.problem import Problem
from mdrgen.network.problem.reference import evaluate
from mdrgen.program.interpreter import Decisions, Interpreter
from mdrgen.program.sensors import SILENT
from mdrgen.program.significance import lower_limit
from mdrgen.project.build import Mote

SIGNIFICANCE = 0.001
"""How often, at most, an agent that keeps its promise fails on independent rows."""


@dataclass(frozen=True)
class RiskTest:
    situation: str
    rows: int
    failures: int
    least_rate: float
    """The exact lower confidence limit on the rate of failure."""

    risk: float
    passed: bool


@dataclass(frozen=True, eq=False)
class Verdict:
    complaint: str | None
    """How the promise was broken, if it was."""

    failed: Bools
    """The rounds in which the promise did not hold."""

    modelled: Bools
    """The rounds that are possible under the model. Nothing is promised for the others."""

    posterior: Floats | None
    """(rounds, outputs) given one round's readings. None for a mote that remembers earlier ones."""

    situations: tuple[RiskTest, ...] = ()


def judge(mote: Mote, rounds: Rounds, decisions: Decisions) -> Verdict:
    """Limits on errors are rates under the model, so no row of a log can break them."""
    assert mote.problem and mote.program and mote.solution
    problem, guarantee = mote.problem, mote.solution.evidence.guarantee
    if problem.remembers:
        return Verdict(None, np.zeros(len(rounds), bool), np.ones(len(rounds), bool), None)
    readings = (
        Interpreter(mote.program)
        .readings(rounds.inputs(mote.program), rounds.fresh)
        .astype(np.int16)
    )
    columns = (*readings.T, decisions.status, *decisions.answers.T)
    examples, kinds = distinct_rows((column.astype(np.int64) for column in columns), len(rounds))
    distinct = readings[examples]
    batch = Batch(problem, distinct, decisions.rows(examples), evaluate(problem, distinct))
    posterior = batch.reference.posterior.copy()
    if not batch.possible.all():
        # A gap that the model rules out still leaves a posterior to compare with.
        lenient = evaluate(problem.with_any_silence(), distinct[~batch.possible])
        posterior[~batch.possible] = lenient.posterior
    posterior, modelled = posterior[kinds], batch.possible[kinds]
    failed = batch.failures[kinds]
    tests: tuple[RiskTest, ...] = ()
    if problem.promise.risk is not None and modelled.any():
        labels = {name: rounds.labels[name][modelled] for name in problem.inferred}
        judged = readings[modelled], posterior[modelled], failed[modelled], labels
        tests = _risk_tests(problem, guarantee == "risk-exact", *judged)
    if guarantee == "always" and failed.any():
        advice = "the C is not what was certified, so compile again"
    elif guarantee.startswith("risk") and not all(test.passed for test in tests):
        advice = "the model does not fit this log, so fit it again or compile without a risk"
    else:
        return Verdict(None, failed, modelled, posterior, tests)
    complaint = (
        f"fails on {counted(int(failed.sum()), 'row')}, first at {rounds.first(failed)}, which "
        f"is more than its promise allows; {advice}"
    )
    return Verdict(complaint, failed, modelled, posterior, tests)


def _risk_tests(
    problem: Problem,
    exact: bool,
    readings: Ints,
    posterior: Floats,
    failed: Bools,
    labels: Mapping[str, Ints],
) -> tuple[RiskTest, ...]:
    """Test each situation on rows that the model allows. Together they share one significance."""
    risk = problem.promise.risk or 0.0
    cases = situations(problem, exact)
    draws = np.random.default_rng(0).random(len(readings))
    chances = shares(problem, cases, readings, posterior)
    tests, below = [], np.zeros(len(readings))
    for case, chance in zip(cases, chances.T, strict=True):
        # Under the model, a state drawn from the posterior is as good as the true one.
        inside = (draws - below) % 1 < chance
        below += chance
        if case.truth:
            labelled = np.all([labels[name] != SILENT for name, _ in case.truth], 0)
            true = np.all([labels[name] == state for name, state in case.truth], 0)
            inside = np.where(labelled, true, inside)
        rows, failures = int(inside.sum()), int(np.sum(inside & failed))
        least = lower_limit(failures, rows, SIGNIFICANCE / len(cases))
        tests.append(RiskTest(case.label, rows, failures, least, risk, least <= risk))
    return tuple(tests)
