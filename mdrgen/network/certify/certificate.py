"""Works out a table's costs, and puts what the certifier has added up into a `Certificate`."""

from collections import defaultdict
from collections.abc import Sequence

from mdrgen.common.arrays import Floats
from mdrgen.common.errors import CheckError
from mdrgen.network.analysis.situations import Situation
from mdrgen.network.evaluate.tally import Tally
from mdrgen.network.problem.problem import Problem
from mdrgen.program.diagram import Diagram, Ref
from mdrgen.program.evidence import AlarmRates, Certificate, Guarantee
from mdrgen.program.walk import answer_paths

_MOST_HISTORIES = 64
"""Kept apart at one node. More would keep the result exact for more tangled groups, but slowly."""


def certificate_of(
    tally: Tally,
    diagram: Diagram,
    guarantee: Guarantee,
    method: str,
    worst_error: float | None,
    rates: tuple[Sequence[float], Sequence[float]] | None = None,
) -> Certificate:
    """`rates` say how often each sensor is read and each charge is paid, if the tally does not."""
    problem = tally.problem
    reads, paid = rates or (tally.read_rates, tally.charge_rates)
    asks = [paid[charge] for charge in problem.requests]
    alarms = tally.choice_rates.tolist() if problem.promise.answer == "bits" else []
    return Certificate(
        guarantee,
        method,
        None if problem.promise.decides else worst_error,
        answer_paths(diagram)[diagram.root],
        expected_reads=sum(reads, 0.0),
        expected_messages=sum(asks, 0.0),
        expected_cost=problem.costs.expected(paid),
        read_rates=tuple(reads),
        ask_rates=tuple(asks),
        alarm_rates=tuple(AlarmRates(true, false) for false, true in alarms),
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


def charges_ahead(problem: Problem, diagram: Diagram) -> dict[Ref, frozenset[int]]:
    """Return, for each node or end, the charges of several sensors that a walk may yet incur."""
    costs, ahead = problem.costs, defaultdict[Ref, frozenset[int]](frozenset)
    for ref, node in enumerate(diagram.nodes):
        here = (c for c in _charges(problem, node.sensor) if len(costs.charges[c].sensors) > 1)
        ahead[ref] = frozenset(here).union(*(ahead[child] for child in node.children))
    return ahead


def worst_cost(problem: Problem, diagram: Diagram) -> float:
    """Return the cost of the dearest path, or where paths are too many, an upper limit on it."""
    costs, ahead, worst = problem.costs, charges_ahead(problem, diagram), 0.0
    arriving: dict[Ref, dict[frozenset[int], float]] = defaultdict(dict)
    arriving[diagram.root][frozenset()] = 0.0
    for ref in range(diagram.root, -1, -1):
        node, histories = diagram.nodes[ref], arriving.pop(ref)
        if len(histories) > _MOST_HISTORIES:
            histories = {frozenset.intersection(*histories): max(histories.values())}
        charges = _charges(problem, node.sensor)
        for paid, spent in histories.items():
            total = spent + sum(costs.charges[c].price for c in charges if c not in paid)
            worst = max(worst, total)
            for child in node.children:
                if child >= 0:
                    kept = paid.union(charges) & ahead[child]
                    arriving[child][kept] = max(arriving[child].get(kept, 0.0), total)
    return costs.fixed + worst + (problem.settings.change_cost if problem.remembers else 0.0)


def _charges(problem: Problem, sensor: int) -> list[int]:
    """A controller reads its memory as one more sensor, which is free."""
    return problem.costs.of_sensor[sensor] if sensor < len(problem.sensors) else []
