"""Designs the small controller that takes over while some sensors are dead: a debounce.

At each wake a short tree over the other sensors casts a vote. A vote against the standing answer
raises a counter, and a vote for it lowers the counter. The answer changes when the counter reaches
its limit, and the mote sleeps only while the counter is 0. Whatever its numbers are, such a
controller can always both raise and clear an alarm, which a searched one does not guarantee.
"""

from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, replace
from functools import cache
from itertools import product

import numpy as np

from mdrgen.common.arrays import Floats, divided
from mdrgen.network.problem.problem import Problem
from mdrgen.network.search.controller.backup import Outlook, best_trees
from mdrgen.network.search.controller.evaluation import Controller, Environment
from mdrgen.network.search.controller.plans import (
    Evaluator,
    Plan,
    Read,
    Stop,
    parts,
    plan_of,
    sensors_of,
)

_HIGHEST_COUNT = 8
"""The most votes that a change of answer may need: half the wakes allowed for a dead sensor."""

_BIASES = (1, 0.2, 5, 30)
"""The prior odds for the standing answer at which trees are grown."""

_LEAST_SKILL = 0.25
"""The least Youden's index, which is 0 for a guess. Below it MDR_NO_READING is more use."""


@dataclass(frozen=True)
class Counter:
    """How a debounce behaves while one answer stands."""

    vote: Plan
    limit: int
    sleep: int


@dataclass(frozen=True, eq=False)
class Debounce:
    counters: dict[int, Counter]
    """By the standing answer. An answer that the votes never name has a counter too."""

    figures: Controller
    """With the sensors dead. Its states are those of `states`, in that order."""

    loss: float

    @property
    def sensors(self) -> set[int]:
        return sensors_of(*(counter.vote for counter in self.counters.values()))

    @property
    def size(self) -> int:
        return sum(each.limit * len(list(parts(each.vote))) for each in self.counters.values())

    def wakes(self, answer: int) -> list[float]:
        """Return how often in a round the mote wakes at each count, while an answer stands."""
        figures, states = self.figures, _states(self.counters)
        places = {states[number]: place for place, number in enumerate(figures.states)}
        rows = [places[state] for state in states if state[0] == answer and state in places]
        rounds = (figures.visits[rows] * figures.rounds[rows]).sum()
        return divided(figures.visits[rows].sum(axis=1), rounds).tolist()


def counting(
    counters: dict[int, Counter],
    answer: int,
    count: int,
    stop: Callable[[Stop, int, int], Plan],
    on_silence: Callable[[int], Plan],
) -> Plan:
    """Return the plan of the state (answer, count).

    `stop` may replace each stop, given the count that is reached and the step to it. `on_silence`
    gives the plan for a sensor's silence.
    """
    counter = counters[answer]

    def counted(plan: Plan) -> Plan:
        if isinstance(plan, Read):
            return Read(plan.sensor, tuple(map(counted, plan.branches)), on_silence(plan.sensor))
        if plan is None:
            return None
        reached = max(count - 1, 0) if plan.answer == answer else count + 1
        said, kept = (plan.answer, 0) if reached == counter.limit else (answer, reached)
        sleep = 0 if kept else counters[said].sleep
        return stop(Stop(said, sleep, (said, kept)), reached, reached - count)

    return counted(counter.vote)


def loss_of(figures: Controller, usage: Floats) -> float:
    """Return what a fallback minimises, apart from its size.

    The cost counts overall and in each true state, and so do the wakes, so that the mote sleeps
    even during a rare event. The other sensors may be unable to keep the limits, so these are
    soft: the least loss is a little inside them where that is possible. The last term keeps a
    tight limit on false alarms from being met by a mote that hardly ever raises the alarm.
    """
    world, spent = figures.env.world, (figures.visits * figures.waking).sum(axis=0)
    by_truth = np.bincount(world.truth, spent, world.answers)[world.prior > 0]
    cost = np.log(figures.cost + 1e-12) + 0.5 * np.log(by_truth + 1e-100).mean()
    over = np.log1p(usage @ figures.errors[:-1]).sum()
    cost += 0.3 * np.log(figures.visits.sum())
    return float(cost + 3 * over - 10 * np.log(_recalls(figures)).sum())


def best_debounce(
    problem: Problem, env: Environment, usage: Floats, dead: Collection[int], size_price: float
) -> Debounce | None:
    """Choose each answer's vote, limit and sleep by coordinate descent, with exact evaluation.

    Return None if the other sensors tell too little.
    """
    votes = _votes(problem, env, dead)
    if not all(votes.values()):
        return None
    evaluate, longest = Evaluator(problem, env, dead), env.world.longest
    highest = int(np.clip(env.most_states // len(votes), 1, _HIGHEST_COUNT))

    @cache
    def tried(choice: tuple[Counter, ...]) -> tuple[float, Debounce]:
        counters = dict(zip(votes, choice, strict=True))

        def plan(answer: int, count: int) -> Plan:
            restart = Stop(answer, 0, (answer, 0))
            return counting(counters, answer, count, lambda stop, *_: stop, lambda *_: restart)

        figures = evaluate({state: plan(*state) for state in _states(counters)})
        found = Debounce(counters, figures, loss_of(figures, usage))
        return found.loss + size_price * found.size, found

    def neighbours(answer: int, counter: Counter) -> Iterator[Counter]:
        sleeps = np.unique((counter.sleep + np.array([-12, -4, -1, 0, 1, 4, 12])).clip(0, longest))
        yield from (replace(counter, sleep=sleep) for sleep in sleeps.tolist())
        limits = sorted({max(counter.limit - 1, 1), counter.limit, min(counter.limit + 1, highest)})
        yield from (Counter(*each, counter.sleep) for each in product(votes[answer], limits))

    def descended(best: tuple[Counter, ...]) -> tuple[float, Debounce]:
        before = None
        while best != before:
            before = best
            for at, answer in enumerate(votes):
                others = [(*best[:at], c, *best[at + 1 :]) for c in neighbours(answer, best[at])]
                best = min([best, *others], key=lambda choice: round(tried(choice)[0], 3))
        return tried(best)

    # One start has the most careful votes and a low limit, and the other the opposite.
    starts = (
        tuple(
            Counter(each[vote], min(limit, highest), min(sleep, longest)) for each in votes.values()
        )
        for vote, limit, sleep in [(-1, 2, 4), (0, 4, 0)]
    )
    _, found = min(map(descended, starts), key=lambda pair: pair[0])
    return found if _is_useful(found.figures) else None


def best_vote(problem: Problem, env: Environment, usage: Floats, dead: Collection[int]) -> Plan:
    """Return the tree that does best with no memory, or None if the others tell too little."""
    evaluate = Evaluator(problem, env, dead)
    votes = (vote for each in _votes(problem, env, dead).values() for vote in each)
    figures = {vote: evaluate({0: vote}) for vote in votes}
    useful = (vote for vote in figures if _is_useful(figures[vote]))
    return min(useful, key=lambda vote: loss_of(figures[vote], usage), default=None)


def _votes(problem: Problem, env: Environment, dead: Collection[int]) -> dict[int, list[Plan]]:
    """Return, for each standing answer, trees that can confirm or dispute it, the cheapest first.

    Each is the best tree for one round, at some price of an error and some prior odds.
    """
    world, alive = env.world, [each for each in env.readings.reads if each.sensor not in dead]
    env = Environment(world, replace(env.readings, reads=alive), 0.0, 0.0)
    answers = np.flatnonzero(world.prior).tolist()
    right = world.truth == np.arange(world.answers)[:, None]
    nothing_later = np.zeros((1, 1, 1, right.shape[1])), np.zeros(1)
    stops = np.array([(answer, 0, 0) for answer in answers])
    even, cases = world.shares / world.prior[world.truth], list(product(answers, _BIASES))
    beliefs = np.array([[even * np.where(right[answer], odds, 1)] for answer, odds in cases])
    costs = [cost for reads in alive for cost in reads.costs[:1] if cost] or [1.0]
    found: dict[int, dict[Plan, None]] = {answer: {} for answer in answers}
    for price in np.geomspace(10 * min(costs), 300 * max(costs), 6):
        outlook = Outlook(np.zeros(1, int), price * ~right[:, None], *nothing_later)
        trees, _ = best_trees(env, outlook, stops, beliefs, price / 200)
        for (answer, _), tree in zip(cases, trees, strict=True):
            plan = _without_silence(plan_of(problem, tree))
            said = {part.answer for part in parts(plan) if isinstance(part, Stop)}
            if answer in said and len(said) > 1:
                found[answer][plan] = None
    # Where the votes cannot name an answer, any of them moves the mote on from it.
    any_vote = [plan for plans in found.values() for plan in plans][-1:]
    return {answer: [*plans] or any_vote for answer, plans in found.items()}


def _without_silence(plan: Plan) -> Plan:
    if not isinstance(plan, Read):
        return plan
    branches = tuple(map(_without_silence, plan.branches))
    return branches[0] if len(set(branches)) == 1 else Read(plan.sensor, branches, None)


def _states(counters: dict[int, Counter]) -> list[tuple[int, int]]:
    return [(answer, count) for answer, each in counters.items() for count in range(each.limit)]


def _recalls(figures: Controller) -> Floats:
    prior = figures.env.world.prior
    return (1 - figures.errors[prior > 0] / prior[prior > 0]).clip(1e-3)


def _is_useful(figures: Controller) -> bool:
    return bool(_recalls(figures).sum() - 1 >= _LEAST_SKILL)
