"""A risk over counts: the policy that best trades cost against failures, by dynamic programming."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from mdrgen.common.arrays import Bools, Floats, Ints
from mdrgen.network.analysis.situations import situations
from mdrgen.network.search.accept import Accepted, Coding, acceptable, refuse_unreachable_alarm
from mdrgen.network.search.answers import columns_of, most_accepted, within
from mdrgen.network.search.choose import Candidate
from mdrgen.network.search.counts.always import orders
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
from mdrgen.network.search.risk.pruning import Relaxation, first_prices, node_charges, tuned
from mdrgen.network.search.task import Task
from mdrgen.program.diagram import Answer

_MOST_STEPS = 1.5e6
"""The most edges in the graph. Tuning the prices goes over them about a hundred times."""

_MOST_LOSSES = 4e7
"""The most edges times answers times situations. More allow more answers, and take more memory."""

_MOST_ANSWERS = 48
"""The most answers to choose from. More fail less often under a tight bound, and take longer."""


_Plan = tuple[Policy, list[Ints]]
"""With each state's best answer."""


def candidates(task: Task) -> Iterator[Candidate]:
    """Yield diagrams whose exact rates of failure are within the risk, if there are few counts."""
    problem, counts, risk = task.problem, task.counts, task.problem.promise.risk
    assert counts and risk
    keys = final_keys(counts)
    if len(keys) > _MOST_STEPS / 4:
        return
    finals = counts.finals(keys, situations(problem, exact=True))
    refuse_unreachable_alarm(problem, finals.reference.posterior.max(axis=0))
    ways = orders(counts, finals, _MOST_STEPS)
    if not ways:
        return
    task.progress("trading cost against risk, over counts of readings")
    graph = graph_of(counts, finals, ways[0])
    log_chances = _log_chances(graph)
    with np.errstate(divide="ignore"):
        log_arising = np.logaddexp.reduce(np.log(finals.shares) + log_chances[-1][:, None], axis=0)
    arising = log_arising > -np.inf
    # How much likelier each final state is in each situation than overall.
    likelier = finals.shares[:, arising] * np.exp(-log_arising[arising].clip(-500))
    accepted = acceptable(problem, finals.reference.posterior, finals.reference.posterior)
    room = int(_MOST_LOSSES / steps(counts, ways[0]) / arising.sum())
    weights = np.exp(log_chances[-1]) * likelier.sum(axis=1)
    answers = _covering_answers(accepted, weights, min(max(room, 2), _MOST_ANSWERS))
    fails = ~within(columns_of(accepted.coding, answers), accepted.low, accepted.high)
    losses = graph.folded(fails[:, :, None] * likelier[:, None, :], expected)
    barred = _far_from_mean(task, graph, accepted.coding, answers, finals.reference.posterior)
    allowed = np.full(arising.sum(), risk * (1 - 1e-9))
    prices = first_prices(problem, risk, len(allowed))
    for charge in node_charges(problem):
        fees = [charge * np.exp(-logs.clip(-600)) for logs in log_chances]
        best = tuned(partial(_best_plan, graph, losses, barred, fees), prices, allowed)
        if (best.rates <= allowed).all():
            (policy, picks), prices = best.plan, best.prices
            _, reached, cost = graph.flows(policy)
            serves = partial(_serves, losses, barred, picks)
            yield Candidate(
                covering_diagram(graph, policy, reached, answers, serves), cost, risky=True
            )


def _log_chances(graph: Graph) -> list[Floats]:
    """Return the probability of each state's counts, if its units are the ones that are read."""
    found = [np.zeros(1)]
    for level, later in zip(graph.levels, graph.levels[1:], strict=False):
        ways = np.zeros(len(later.keys))
        for move in level.moves:
            arriving = np.full(len(ways), -np.inf)
            np.logaddexp.at(arriving, move.children, found[-1][move.rows, None])
            ways = np.maximum(ways, arriving)
        found.append(ways)
    return [ways + level.log_mass for ways, level in zip(found, graph.levels, strict=True)]


def _covering_answers(accepted: Accepted, weights: Floats, most: int) -> list[Answer]:
    """Greedy weighted set cover. A row that is covered keeps an eighth of its weight."""
    coding, low, high = accepted.coding, accepted.low, accepted.high
    weights = weights * coding.feasible(low, high)
    answers: dict[Answer, None] = {}
    for _ in range(2 * most):
        answer = most_accepted(coding, low, high, weights)
        served = within(columns_of(coding, [answer]), low, high)[:, 0]
        weights = np.where(served, 0 if answer in answers else weights / 8, weights)
        answers[answer] = None
        if len(answers) == most or not weights.any():
            break
    return list(answers)


def _far_from_mean(
    task: Task, graph: Graph, coding: Coding, answers: list[Answer], posterior: Floats
) -> list[Bools]:
    """Say for each level, as (states, answers), which answers a state may not stop with.

    A calibrated answer must be near the posterior given the counts so far. The last level has
    to stop, so there the nearest answer is always allowed.
    """
    problem, points = coding.problem, columns_of(coding, answers)
    if not task.calibrated:
        return [np.zeros((len(level.keys), len(answers)), bool) for level in graph.levels]
    barred = []
    for means, level in zip(graph.folded(posterior, expected), graph.levels, strict=True):
        near = acceptable(problem, means, means)
        barred.append(~within(points, near.low, near.high) & (level.log_mass > -np.inf)[:, None])
    ideal = posterior[:, coding.outputs] * coding.total
    distances = [np.abs(ideal - point).max(axis=1) for point in points]
    barred[-1][np.arange(len(ideal)), np.argmin(distances, axis=0)] = False
    return barred


def _best_plan(
    graph: Graph, losses: list[Floats], barred: list[Bools], fees: list[Floats], prices: Floats
) -> Relaxation[_Plan]:
    """Carry up each state's objective and its rates of failure, as the columns of one array."""
    policy, picks, later = [], [], np.zeros((0, 0))
    worth = np.concatenate([[1.0], prices])
    for level, loss, far, fee in reversed([*zip(graph.levels, losses, barred, fees, strict=True)]):
        states = np.arange(len(loss))
        priced = np.einsum("ras,s->ra", loss, prices)
        priced[far] = np.inf
        pick = priced.argmin(axis=1)
        value, actions = priced[states, pick], np.full(len(loss), STOP)
        here = np.column_stack([np.zeros(len(loss)), loss[states, pick]])
        for move in level.moves:
            onward = expected(move, later)
            onward[:, 0] += move.prices + fee[move.rows]
            total = np.einsum("rc,c->r", onward, worth)
            better = total < value[move.rows] * (1 - 1e-12)
            rows = move.rows[better]
            actions[rows], value[rows], here[rows] = move.group, total[better], onward[better]
        policy.append(actions)
        picks.append(pick)
        later = here
    return Relaxation((policy[::-1], picks[::-1]), prices, float(later[0, 0]), later[0, 1:])


def _serves(
    losses: list[Floats], barred: list[Bools], picks: list[Ints], depth: int, rows: Ints
) -> Bools:
    """An answer serves a state if it fails no more often than the best, in any situation."""
    loss = losses[depth][rows]
    best = loss[np.arange(len(rows)), picks[depth][rows], None]
    return np.logical_and.reduce(loss <= best, 2) & ~barred[depth][rows]
