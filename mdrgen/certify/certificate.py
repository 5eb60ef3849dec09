"""Puts what the certifier has added up into a `Certificate`."""

from collections.abc import Sequence
from dataclasses import replace

from mdrgen.analysis.situations import Situation
from mdrgen.arrays import Floats
from mdrgen.errors import CheckError
from mdrgen.evaluate.tally import Tally
from mdrgen.problem.problem import Problem
from mdrgen.program.evidence import AlarmRates as AlarmRates
from mdrgen.program.evidence import Certificate as Certificate
from mdrgen.program.evidence import EventFigures as EventFigures
from mdrgen.program.evidence import Guarantee as Guarantee
from mdrgen.program.evidence import LongRun as LongRun
from mdrgen.table.diagram import Diagram
from mdrgen.table.walk import answer_paths


def certificate_of(
    tally: Tally, diagram: Diagram, guarantee: Guarantee, method: str, worst_error: float | None
) -> Certificate:
    problem = tally.problem
    alarms = tally.choice_rates.tolist() if problem.promise.answer == "bits" else []
    certificate = Certificate(
        guarantee,
        method,
        None if problem.promise.decides else worst_error,
        answer_paths(diagram)[diagram.root],
        *(0.0, 0.0, 0.0, (), ()),
        alarm_rates=tuple(AlarmRates(true, false) for false, true in alarms),
    )
    return with_rates(problem, certificate, tally.read_rates, tally.charge_rates)


def with_rates(
    problem: Problem, certificate: Certificate, reads: Sequence[float], paid: Sequence[float]
) -> Certificate:
    """Put in how often sensors are read and each of the problem's charges is paid."""
    asks = [paid[charge] for charge in problem.requests]
    return replace(
        certificate,
        expected_reads=sum(reads, 0.0),
        expected_messages=sum(asks, 0.0),
        expected_cost=problem.costs.expected(paid),
        read_rates=tuple(reads),
        ask_rates=tuple(asks),
        shared_rates=tuple(paid[len(problem.channels) :]),
    )


def within_risk(problem: Problem, cases: Sequence[Situation], rates: Floats) -> tuple[float, ...]:
    """Return the rates of failure, unless one is over the risk."""
    risk, worst = problem.promise.risk or 0.0, int(rates.argmax())
    if not rates[worst] <= risk:
        raise CheckError(
            f"when {cases[worst].label}, the table may break its promise with probability "
            f"{rates[worst]:.3g}, which is over the risk {risk:g}"
        )
    return tuple(rates.tolist())
