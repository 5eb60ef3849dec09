"""Certifies a diagram over interchangeable sensors, by following counts instead of readings.

No path reads a unit twice, so what can follow a node depends only on the counts so far. Each pair
of a place in the diagram and counts is followed until all units are counted: past an answer, as if
the mote read on. The final pairs then hold every answer that any readings get.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from math import prod

import numpy as np

from mdrgen.common.arrays import Bools, Floats, Ints
from mdrgen.common.errors import CheckError, TooLargeError
from mdrgen.network.analysis.counts import Counts
from mdrgen.network.analysis.situations import situations
from mdrgen.network.certify.calibration import AnswerMeans
from mdrgen.network.certify.certificate import certificate_of, within_risk
from mdrgen.network.certify.crosscheck import check_counts
from mdrgen.network.evaluate.answers import broken, errors
from mdrgen.network.evaluate.batch import describe_readings
from mdrgen.network.evaluate.tally import Tally
from mdrgen.network.problem.reference import Reference
from mdrgen.program.diagram import IMPOSSIBLE, Diagram, Ref
from mdrgen.program.evidence import Certificate
from mdrgen.program.interpreter import answer_table

_MOST_STEPS = 6e7
"""Edges between pairs of a node and counts. More would take over a gigabyte."""


@dataclass(frozen=True, eq=False)
class _Units:
    """The diagram a unit at a time. Arrays have a row per node, for a unit that begins there."""

    group: Ints
    unit: Ints
    onward: Ints
    """(nodes, outcomes) Where each outcome of the unit leads."""

    read: Bools
    """(nodes, outcomes, sensors of the unit)"""

    no_branch: Ref
    """Where a silence with no branch leads: past `most_silent`, a place after the last answer."""


@dataclass(frozen=True, eq=False)
class _Level:
    """The pairs that have counted the same number of units."""

    refs: Ints
    keys: Ints
    log_ways: Floats
    """How many combinations of the counted units' readings lead to each pair."""

    steps: Sequence[tuple[int, Ints, Ints]]
    """A group, the pairs that count one of it next, and (pairs, outcomes) in the next level."""


def certify_counted(counts: Counts, diagram: Diagram) -> Certificate:
    """Raises `TooLargeError` if the diagram does not lend itself to counting."""
    problem = counts.problem
    units = _by_units(counts, diagram)
    check_counts(counts)
    levels = list(_levels(counts, diagram, units))
    last = levels[-1]
    keys, rows = np.unique(last.keys, return_inverse=True)
    cases = [] if problem.promise.risk is None else situations(problem, exact=True)
    finals = counts.finals(keys, cases)
    answered, log_mass = last.refs != units.no_branch, finals.log_mass[rows]
    reference = Reference(finals.reference.mass[rows] * answered, finals.reference.posterior[rows])
    answers = answer_table(problem, diagram)[np.where(answered, last.refs, IMPOSSIBLE)]
    flows = _flows(units, levels, log_mass)
    wrong = broken(problem, reference, answers)
    if not cases and wrong.any():
        row = wrong.argmax()
        readings = describe_readings(problem, enumerate(counts.readings(last.keys[[row]])[0]))
        raise CheckError(
            f"the table breaks its promise: for {readings}, in some order of the interchangeable "
            f"sensors, it answers {answers[row].tolist()}, but the reference is "
            + ", ".join(f"{chance:.6g}" for chance in reference.posterior[row])
        )
    log_weights, tally = last.log_ways + log_mass, Tally(problem)
    tally.add_answers(np.exp(log_weights), answers, reference.posterior, answered)
    certificate = certificate_of(
        tally,
        diagram,
        "risk-exact" if cases else "always",
        f"on all {len(keys):,} counts of interchangeable readings",
        float(errors(problem, reference, answers).max()),
        _rates(counts, units, flows, levels, log_weights),
    )
    rates = np.array(
        [_share(wrong, log_weights, held[rows] * answered) for held in finals.shares.T]
    )
    failure_rates = within_risk(problem, cases, rates) if cases else ()
    means = AnswerMeans(problem)
    means.add(answers, np.exp(log_weights) * answered, reference.posterior)
    means.check()
    return replace(certificate, failure_rates=failure_rates)


def _share(wrong: Bools, log_weights: Floats, held: Floats) -> float:
    """Return how often the promise breaks in a situation, however rare that is."""
    rows = (held > 0) & (log_weights > -np.inf)
    if not rows.any():
        return 0.0
    logs = log_weights[rows] + np.log(held[rows])
    weights = np.exp(logs - logs.max())
    return float(weights[wrong[rows]].sum() / weights.sum())


def _by_units(counts: Counts, diagram: Diagram) -> _Units:
    """A path that leaves a unit may not return to it, so the rest of the unit is counted then."""
    homes = counts.places
    nodes, outcomes = diagram.nodes, [group.outcomes.tolist() for group in counts.groups]
    shape = np.max([group.outcomes.shape for group in counts.groups], axis=0)
    onward = np.full((len(nodes), shape[0]), IMPOSSIBLE)
    read = np.zeros((len(nodes), *shape), bool)
    may_give_up = counts.problem.most_silent is not None or counts.problem.falls_back
    no_branch = diagram.no_answer if may_give_up else IMPOSSIBLE
    below: list[int] = []
    for ref, node in enumerate(nodes):
        index, number, _ = homes[node.sensor]
        unit = counts.groups[index].units[number]
        own = later = 1 << unit[0]
        for ahead in node.children:
            if ahead >= 0:
                later |= below[ahead]
                if below[ahead] & own and nodes[ahead].sensor not in unit:
                    raise TooLargeError("the table returns to a unit, so it cannot be counted")
        below.append(later)
        for column, outcome in enumerate(outcomes[index]):
            at = ref
            while at >= 0 and nodes[at].sensor in unit:
                place = homes[nodes[at].sensor][2]
                read[ref, column, place] = True
                child = (
                    nodes[at].silent if outcome[place] < 0 else nodes[at].branches[outcome[place]]
                )
                at = no_branch if child is None else child
            onward[ref, column] = at
    located = np.array([homes[node.sensor] for node in nodes], np.int64).reshape(-1, 3)
    return _Units(located[:, 0], located[:, 1], onward, read, no_branch)


def _levels(counts: Counts, diagram: Diagram, units: _Units) -> Iterator[_Level]:
    span = prod(counts.sizes)
    refs, keys, log_ways, work = np.array([diagram.root]), np.zeros(1, np.int64), np.zeros(1), 0
    for _ in range(counts.units):
        inner = refs >= 0
        chosen = np.empty(len(refs), np.int64)
        chosen[inner] = units.group[refs[inner]]
        chosen[~inner] = _next_unread(counts, keys[~inner])
        moves = []
        for group in np.flatnonzero(np.bincount(chosen)).tolist():
            rows = np.flatnonzero(chosen == group)
            after = counts.after(keys[rows], group)
            onward = np.repeat(refs[rows, None], after.shape[1], axis=1)
            onward[inner[rows]] = units.onward[refs[rows[inner[rows]]], : after.shape[1]]
            moves.append((group, rows, onward * span + after))
            work += after.size
        if work > _MOST_STEPS:
            raise TooLargeError("the table meets too many counts to follow")
        pairs = np.unique(np.concatenate([pair.ravel() for _, _, pair in moves]))
        steps = [(group, rows, np.searchsorted(pairs, pair)) for group, rows, pair in moves]
        yield _Level(refs, keys, log_ways, steps)
        arriving = np.full(len(pairs), -np.inf)
        for _, rows, targets in steps:
            np.logaddexp.at(arriving, targets.ravel(), log_ways[rows].repeat(targets.shape[1]))
        (refs, keys), log_ways = np.divmod(pairs, span), arriving
    yield _Level(refs, keys, log_ways, [])


def _next_unread(counts: Counts, keys: Ints) -> Ints:
    """Finish a group that is begun before beginning another, which keeps the pairs few."""
    urgency = []
    for index, group in enumerate(counts.groups):
        read = counts.read(keys, index)
        urgency.append((read < len(group.units)) * (1 + (read > 0)))
    return np.argmax(urgency, axis=0)


def _flows(units: _Units, levels: list[_Level], log_mass: Floats) -> Floats:
    """Return (nodes, outcomes): how often a unit that begins at each node has each outcome.

    Also check that the table calls readings impossible exactly where the model does.
    """
    flows = np.zeros(units.onward.shape)
    for later, level in pairwise(reversed(levels)):
        here = np.empty(len(level.refs))
        for _, rows, targets in level.steps:
            here[rows] = np.logaddexp.reduce(log_mass[targets], axis=1)
            inner = level.refs[rows] >= 0
            rows, targets = rows[inner], targets[inner]
            ends, logs = later.refs[targets], log_mass[targets]
            ended = (ends == IMPOSSIBLE) | (ends < 0) & (ends != units.no_branch)
            if (ended & ((ends == IMPOSSIBLE) != (logs == -np.inf))).any():
                raise CheckError("the table and the model differ on which readings are possible")
            flow = np.exp(level.log_ways[rows, None] + logs)
            np.add.at(flows[:, : targets.shape[1]], level.refs[rows], flow)
        log_mass = here
    if levels[0].refs[0] == IMPOSSIBLE:
        raise CheckError("the table takes all readings to be impossible")
    return flows


def _rates(
    counts: Counts, units: _Units, flows: Floats, levels: list[_Level], log_weights: Floats
) -> tuple[list[float], list[float]]:
    """Return how often each sensor is read, and how often each charge is paid."""
    problem = counts.problem
    sensors = np.full(units.read.shape[::2], -1)
    for index, group in enumerate(counts.groups):
        nodes = units.group == index
        sensors[nodes, : len(group.units[0])] = np.array(group.units)[units.unit[nodes]]
    reads = np.zeros(len(problem.sensors) + 1)
    np.add.at(reads, sensors, np.einsum("no,nos->ns", flows, units.read))
    paid = []
    for charge in problem.costs.charges:
        if len(charge.sensors) == 1:
            paid.append(float(reads[charge.sensors[0]]))
            continue
        incurs = np.logical_or.reduce(units.read & np.isin(sensors, charge.sensors)[:, None], 2)
        if len({counts.places[sensor][:2] for sensor in charge.sensors}) == 1:
            paid.append(float(flows[incurs].sum()))
        else:
            paid.append(float((np.exp(log_weights) * _incurred(incurs, levels)).sum()))
    return reads[:-1].tolist(), paid


def _incurred(incurs: Bools, levels: list[_Level]) -> Floats:
    """Return, for each last pair, the share of the ways to it that take a step in `incurs`."""
    shares = np.zeros(1)
    for level, later in pairwise(levels):
        arriving = np.zeros(len(later.refs))
        for _, rows, targets in level.steps:
            inner, width = level.refs[rows] >= 0, targets.shape[1]
            after = shares[rows, None].repeat(width, axis=1)
            after[inner] = np.maximum(after[inner], incurs[level.refs[rows[inner]], :width])
            weights = np.exp(level.log_ways[rows, None] - later.log_ways[targets])
            arriving += np.bincount(targets.ravel(), (weights * after).ravel(), len(arriving))
        shares = arriving
    return shares
