"""Finds a table that never fails, by dynamic programming over counts of readings."""

from collections.abc import Sequence
from math import prod

import numpy as np

from mdrgen.common.arrays import Bools, Floats, Ints
from mdrgen.common.progress import Progress
from mdrgen.network.analysis.counts import Counts, Finals
from mdrgen.network.search.accept import (
    Accepted,
    acceptable,
    refuse_unreachable_alarm,
    unanswerable,
)
from mdrgen.network.search.answers import columns_of, few_answers, within
from mdrgen.network.search.choose import Candidate
from mdrgen.network.search.counts.graph import (
    STOP,
    Graph,
    Policy,
    covering_diagram,
    expected,
    final_keys,
    graph_of,
    steps,
)
from mdrgen.network.search.task import Task

_MOST_STEPS = 2e7
"""The most edges times columns in a graph. More allow a freer order of reads, but take longer."""

_MOST_NODES = 400_000
"""A larger diagram fits on no mote, and takes long to build in Python."""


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
        if candidate := _candidate(graph, accepted, posterior[:, coding.outputs], proved):
            found.append(candidate)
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


def _candidate(
    graph: Graph, accepted: Accepted, posterior: Floats, proved: bool
) -> Candidate | None:
    """Return the cheapest diagram that stops once any answer serves, unless it is too large."""
    coding = accepted.coding
    # For each state, the intervals that serve all the readings that it can still lead to.
    low = graph.folded(accepted.low, lambda move, later: later[move.children.T].max(axis=0))
    high = graph.folded(accepted.high, lambda move, later: later[move.children.T].min(axis=0))
    policy = _cheapest(graph, [coding.feasible(*pair) for pair in zip(low, high, strict=True)])
    flows, reached, cost = graph.flows(policy)
    seen, stops = np.concatenate(reached), np.concatenate(policy) == STOP
    if np.count_nonzero(seen & ~stops) > _MOST_NODES:
        return None
    ends = seen & stops & (np.concatenate([level.log_mass for level in graph.levels]) > -np.inf)
    means = graph.folded(posterior, expected)
    rows = (np.concatenate(each)[ends] for each in (low, high, means, flows))
    answers = sorted({*few_answers(coding, *rows)})
    points = columns_of(coding, answers)

    def serves(depth: int, rows: Ints) -> Bools:
        return within(points, low[depth][rows], high[depth][rows])

    return Candidate(covering_diagram(graph, policy, reached, answers, serves), cost, proved)


def _cheapest(graph: Graph, may_stop: Sequence[Bools]) -> Policy:
    """Return the policy of least expected cost. Ties go to the first group, which helps sharing."""
    policy, later = [], np.zeros(0)
    for level, stops in zip(graph.levels[::-1], may_stop[::-1], strict=True):
        actions, costs = np.full(len(stops), STOP), np.where(stops | (not level.moves), 0, np.inf)
        for move in level.moves:
            cost = move.prices + expected(move, later)
            better = cost * (1 + 1e-12) < costs[move.rows]
            actions[move.rows[better]], costs[move.rows[better]] = move.group, cost[better]
        policy.append(actions)
        later = costs
    return policy[::-1]
