"""A diagram over sums of log-odds, for the sensors that are too many for a scored table.

Sensors are read in one order, the strongest first. A node stands for an interval of the sum so far,
and neighbours merge while the interval stays within a width that grows from layer to layer.
"""

import numpy as np

from mdrgen.common.arrays import Floats, Ints
from mdrgen.network.analysis.odds import Odds
from mdrgen.network.problem.problem import Problem
from mdrgen.network.search.accept import Accepted, acceptable
from mdrgen.network.search.answers import few_answers
from mdrgen.network.search.choose import Candidate
from mdrgen.program.diagram import DiagramBuilder, Node

MOST_EDGES = 120_000
"""A diagram with more is too large for a mote, and takes seconds to certify."""

_ROUNDING = 1e-9
"""Added to each range of sums. It exceeds the certifier's allowance, so the proof succeeds."""

_SPENT = (0.95, 0.7, 0.4)
"""The share of the width that goes to merging. The rest lets a walk stop with sensors unread."""


def summed_candidates(
    problem: Problem, odds: Odds, most_edges: int = MOST_EDGES
) -> list[Candidate]:
    """Return diagrams that always keep the promise; none if they would be too large."""
    width = widest_interval(problem, odds)
    found = (
        _layered(problem, odds, share * width, most_edges) for share in _SPENT[: 3 if width else 1]
    )
    return [candidate for candidate in found if candidate]


def accepted_over(problem: Problem, odds: Odds, low: Floats, high: Floats) -> Accepted:
    """Return the answers that suit both ends of each interval, and so all of it."""
    ends = (odds.reference(sums) for sums in (low - _ROUNDING, high + _ROUNDING))
    one, other = (acceptable(problem, end, end) for end in ends)
    return Accepted(one.coding, np.maximum(one.low, other.low), np.minimum(one.high, other.high))


def widest_interval(problem: Problem, odds: Odds) -> float:
    """Return the width of an interval of sums that has an answer wherever it lies."""
    starts = np.arange(-12, 12, 0.002) - np.log(odds.prior[1] / odds.prior[0])
    fitting, too_wide = 0.0, 8.0
    for _ in range(12):
        width = (fitting + too_wide) / 2
        accepted = accepted_over(problem, odds, starts, starts + width)
        fits = accepted.answerable().all()
        fitting, too_wide = (width, too_wide) if fits else (fitting, width)
    return max(fitting - 0.002, 0)


def reading_order(odds: Odds) -> tuple[list[int], Floats, Floats]:
    """Return the sensors, strongest first, and the least and most that those from each on add."""
    order = sorted(range(len(odds.terms)), key=lambda sensor: -np.ptp(odds.terms[sensor]))
    least, most = (
        np.cumsum([0, *(end(odds.terms[sensor]) for sensor in order[::-1])])[::-1]
        for end in (np.min, np.max)
    )
    return order, least, most


def _layered(problem: Problem, odds: Odds, width: float, most_edges: int) -> Candidate | None:
    order, least, most = reading_order(odds)
    # Width is spent where the sums would be many: once they have spread, and while they matter.
    crowding = np.sqrt(np.minimum(most - least, (most - least)[0] - (most - least)))
    crowding[:8] = 0
    widths = width * crowding.cumsum() / (crowding.sum() or 1)
    low: Floats = np.zeros(1)
    high, flows = low, odds.prior[None]
    layers: list[tuple[Ints, Ints]] = []
    ends, cost, edges = [], 0.0, 0
    for depth, sensor in enumerate([*order, -1]):
        accepted = accepted_over(problem, odds, low + least[depth], high + most[depth])
        stops = accepted.answerable()
        ends.append((accepted.low[stops], accepted.high[stops], flows[stops]))
        labels, low, high = _merged(low[~stops], high[~stops], widths[depth])
        layers.append((np.flatnonzero(~stops), labels))
        edges += len(low) * len(odds.terms[sensor])
        if not len(low):
            break
        if sensor < 0 or edges > most_edges:
            return None
        flows = np.column_stack([np.bincount(labels, flow) for flow in flows[~stops].T])
        cost += float(flows.sum()) * problem.costs.next_read(sensor, order[:depth])
        flows = (flows[:, None] * odds.chances[sensor].T).reshape(-1, 2)
        low, high = (np.add.outer(sums, odds.terms[sensor]).ravel() for sums in (low, high))

    builder = DiagramBuilder()
    floors, ceilings, flows = map(np.concatenate, zip(*ends, strict=True))
    mass, coding = flows.sum(axis=1), accepted.coding
    means = np.einsum("rh,ho->ro", flows + 1e-300, odds.outputs) / (mass[:, None] + 2e-300)
    answers = few_answers(coding, floors, ceilings, means[:, coding.outputs], mass)
    leaves = np.array([builder.answer(answer) for answer in answers])
    refs = np.zeros(0, np.int64)
    for depth, (going, labels) in reversed(list(enumerate(layers))):
        made = []
        if len(going):
            sensor, arity = order[depth], problem.arities[order[depth]]
            for children in refs.reshape(-1, len(odds.terms[sensor])).tolist():
                made.append(
                    builder.useful_node(Node(sensor, (*children[:arity],), *children[arity:]))
                )
        leaves, stopped = np.split(leaves, [len(leaves) - len(ends[depth][0])])
        refs = np.insert(stopped, going - np.arange(len(going)), np.array(made, np.int64)[labels])
    return Candidate(builder.finish(int(refs[0])), cost)


def _merged(low: Floats, high: Floats, width: float) -> tuple[Ints, Floats, Floats]:
    """Group intervals from left to right; return each one's group, and the groups' intervals."""
    labels, order = np.empty(len(low), np.int64), np.argsort(low, kind="stable")
    starts: list[float] = []
    stops: list[float] = []
    for row, start, stop in zip(order, low[order].tolist(), high[order].tolist(), strict=True):
        if starts and stop <= max(starts[-1] + width, stops[-1]) + _ROUNDING / 1000:
            stops[-1] = max(stops[-1], stop)
        else:
            starts.append(start)
            stops.append(stop)
        labels[row] = len(starts) - 1
    return labels, np.array(starts), np.array(stops)
