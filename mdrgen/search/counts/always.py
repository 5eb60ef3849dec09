"""For interchangeable sensors and no risk: dynamic programming over counts of readings."""

from collections.abc import Iterator, Sequence
from math import prod

import numpy as np

from mdrgen.analysis.counts import Counts, Finals
from mdrgen.arrays import Bools, Floats, Ints
from mdrgen.progress import Progress
from mdrgen.search.accept import (
    Accepted,
    acceptable,
    refuse_unreachable_alarm,
    unanswerable,
)
from mdrgen.search.answers import columns_of, few_answers, within
from mdrgen.search.choose import Candidate
from mdrgen.search.counts.graph import (
    STOP,
    Graph,
    Policy,
    covering_diagram,
    expected,
    final_keys,
    first_moves,
    graph_of,
    steps,
)
from mdrgen.search.task import Task

_MOST_STEPS = 2e7
"""Edges of a graph, times the columns that are carried along them."""

_MOST_NODES = 400_000
"""A larger diagram fits on no mote, and takes long to build in Python."""

_CHEAP_NODES = 30_000
"""Up to here a second diagram is worth trying."""

_SAME_COST = 1 + 1e-12


def candidates(task: Task) -> list[Candidate]:
    assert task.counts
    return counted_candidates(task.counts, task.progress)


def counted_candidates(counts: Counts, progress: Progress) -> list[Candidate]:
    """Return diagrams that always keep the promise; none if they would be too large."""
    problem = counts.problem
    progress(f"computing the reference for {prod(counts.final_sizes):,} counts of readings")
    keys = final_keys(counts)
    finals = counts.finals(keys)
    posterior, possible = finals.reference.posterior, finals.reference.mass > 0
    if problem.most_silent is not None:  # Such counts accept any answer, as in `grid_of`.
        firsts = [channel[0] for channel in problem.channels]
        silent = np.logical_or.reduceat(counts.readings(keys) < 0, firsts, axis=1)
        possible &= silent.sum(axis=1) <= problem.most_silent
    refuse_unreachable_alarm(problem, posterior.max(axis=0))
    accepted = acceptable(problem, posterior, posterior)
    coding = accepted.coding
    if not accepted.answerable()[possible].all():
        raise unanswerable(problem, posterior[possible], posterior[possible])
    accepted.low[~possible], accepted.high[~possible] = 0, coding.total
    found: list[Candidate] = []
    for order in orders(counts, finals, _MOST_STEPS / max(len(coding.outputs) / 2, 1)):
        progress("finding the best policy over counts of readings")
        graph = graph_of(counts, finals, order)
        free = order is None or len(order) == 1
        whole = all(len(group.units[0]) == 1 for group in counts.groups)
        proved = free and whole and problem.settings.minimize == "cost"
        found += _candidates(graph, accepted, posterior[:, coding.outputs], proved)
        if found and (proved and problem.settings.flash is None):
            break
    return found


def orders(counts: Counts, finals: Finals, most_steps: float) -> list[Sequence[int] | None]:
    """Return the ways to order the groups that are worth their work. None leaves it open."""
    groups = range(len(counts.groups))
    telling = sorted(groups, key=lambda group: -_influence(counts, finals, group))
    few_first = sorted(telling, key=lambda group: len(counts.groups[group].units) > 1)
    ways = dict.fromkeys([None if len(groups) > 1 else (0,), (*telling,), (*few_first,)])
    return [order for order in ways if steps(counts, order) <= most_steps]


def _influence(counts: Counts, finals: Finals, group: int) -> float:
    """Estimate how far one unit moves the log-odds, for its price."""
    logs = np.log(finals.reference.posterior.clip(1e-300))
    logs -= np.log((1 - finals.reference.posterior).clip(1e-16))
    logs = logs.clip(-30, 30).reshape(
        -1, counts.final_sizes[group], prod(counts.final_sizes[:group]), logs.shape[1]
    )
    price = counts.problem.costs.of(counts.groups[group].units[0])
    return float(np.abs(np.diff(logs, axis=1)).max(axis=1, initial=0).mean()) / (price + 1e-12)


def _candidates(
    graph: Graph, accepted: Accepted, posterior: Floats, proved: bool
) -> Iterator[Candidate]:
    """Stop as soon as any answer serves; or a little later, so that a few answers serve all."""
    coding = accepted.coding
    low, high = _intersections(graph, accepted)
    means = graph.means(posterior)
    may_stop = [coding.feasible(*pair) for pair in zip(low, high, strict=True)]
    answers = None
    while True:
        policy = _cheapest(graph, may_stop)
        flows, reached, cost = graph.flows(policy)
        nodes = sum((r & (p != STOP)).sum() for r, p in zip(reached, policy, strict=True))
        if nodes > _MOST_NODES:
            return
        if answers is None:
            stops = [
                seen & (actions == STOP) & (level.log_mass > -np.inf)
                for seen, actions, level in zip(reached, policy, graph.levels, strict=True)
            ]
            answers = sorted(
                {*few_answers(coding, *(_taken(a, stops) for a in (low, high, means, flows)))}
            )
        points = columns_of(coding, answers)

        def serves(depth: int, rows: Ints, points: Ints = points) -> Bools:
            return within(points, low[depth][rows], high[depth][rows])

        yield Candidate(covering_diagram(graph, policy, reached, answers, serves), cost, proved)
        if proved or nodes > _CHEAP_NODES:
            return
        last = graph.levels[-1].log_mass > -np.inf
        rows = low[-1][last], high[-1][last], posterior[last], last[last]
        fewer = sorted({*few_answers(coding, *rows)})
        if len(fewer) >= len(answers) or len(fewer) > 64:
            return
        answers, points = fewer, columns_of(coding, fewer)
        may_stop = [
            np.logical_or.reduce(within(points, *pair), axis=1)
            for pair in zip(low, high, strict=True)
        ]


def _taken(arrays: Sequence[np.ndarray], rows: Sequence[Bools]) -> np.ndarray:
    return np.concatenate([array[taken] for array, taken in zip(arrays, rows, strict=True)])


def _intersections(graph: Graph, accepted: Accepted) -> tuple[list[Ints], list[Ints]]:
    """Return for each level the intervals that serve all that its states can still become."""
    low, high = [accepted.low], [accepted.high]
    for level in graph.levels[-2::-1]:
        least = np.empty((len(level.keys), accepted.low.shape[1]), np.int32)
        most = np.empty_like(least)
        for move in first_moves(level):
            least[move.rows] = low[-1][move.children.T].max(axis=0)
            most[move.rows] = high[-1][move.children.T].min(axis=0)
        low.append(least)
        high.append(most)
    return low[::-1], high[::-1]


def _cheapest(graph: Graph, may_stop: Sequence[Bools]) -> Policy:
    """Return the policy of least expected cost. Ties go to the first group, which helps sharing."""
    policy, later = [], np.zeros(0)
    for level, stops in zip(graph.levels[::-1], may_stop[::-1], strict=True):
        actions, costs = np.full(len(stops), STOP), np.where(stops | (not level.moves), 0, np.inf)
        for move in level.moves:
            cost = move.prices + expected(move, later)
            better = cost * _SAME_COST < costs[move.rows]
            actions[move.rows[better]], costs[move.rows[better]] = move.group, cost[better]
        policy.append(actions)
        later = costs
    return policy[::-1]
