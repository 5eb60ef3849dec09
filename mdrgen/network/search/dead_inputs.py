"""Keeps a table with no memory from going blind, in a mote with a `period`.

Such a table cannot tell a dead sensor from a passing silence, so it treats them alike. Where it
would give one answer whatever the other sensors read, it decides from those or gives no answer.
`controller/fallback` does the same job for a mote with memory.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace
from functools import cache
from math import prod

import numpy as np

from mdrgen.backend.table.silence import limited
from mdrgen.common import limits
from mdrgen.common.arrays import Floats, divided
from mdrgen.common.errors import PromiseError
from mdrgen.network.model.inference import posterior
from mdrgen.network.problem.problem import Problem
from mdrgen.network.search.choose import Candidate
from mdrgen.network.search.task import Task
from mdrgen.program.blindness import Behaviour, Verdict
from mdrgen.program.diagram import (
    IMPOSSIBLE,
    Answer,
    Diagram,
    DiagramBuilder,
    Node,
    Ref,
    answer_index,
)
from mdrgen.program.promise import ErrorLimits
from mdrgen.program.sensors import SILENT

_Readings = frozenset[tuple[int, int]]
"""The sensors that were read, each with its state or `SILENT`."""

_MOST_NODES = 200
"""A larger table gives no answer in an outage, since fallbacks would multiply its size."""

_MOST_SEARCHES = 4
"""A table for tighter limits may need other fallbacks, and so more room again."""


def never_blind(task: Task, candidate: Candidate) -> Candidate:
    """Take away the branches for silence that lead to an answer which rests on no reading.

    That suits a promise about each reading, which a decision with no answer cannot break. A table
    that takes a risk may neglect silences, as they are rare, so one that takes none stands in then.
    """
    problem, diagram = task.problem, candidate.diagram
    if not (problem.falls_back and problem.promise.per_reading) or problem.settings.search:
        return candidate
    small = prod(problem.arities) <= limits.FALLBACK_UNDER_A_RISK
    if candidate.risky and small and (safe := task.cheapest(risky=False)):
        fallible = filter(problem.may_be_silent, range(len(problem.sensors)))
        diagram = _grafted(diagram, dict.fromkeys(fallible, safe.diagram))
    diagram, _ = _cut(problem, diagram)
    if diagram == candidate.diagram:
        return candidate
    return replace(candidate, diagram=diagram, table=None, optimal=False)


def within_limits(task: Task) -> Iterable[Candidate]:
    """Search under `errors` or `accuracy`, and give each table its fallbacks.

    These add errors. If the certifier rejects the first attempt, the next leaves room for them.
    """
    from mdrgen.network.search.lagrangian.candidates import candidates

    problem, promise = task.problem, task.problem.promise
    assert isinstance(promise, ErrorLimits)
    if not problem.falls_back:
        return candidates(task)
    found = [_with_fallbacks(problem, each) for each in candidates(task)]
    if not task.attempt or not found:
        return [each for each, _ in found]
    room = np.zeros(len(problem.outputs))
    for _ in range(_MOST_SEARCHES):
        if kept := [each for each, added in found if (added <= room).all()]:
            return kept
        room = np.max([room, *(added for _, added in found)], axis=0)
        searched = candidates(Task(_tightened(problem, promise, room), task.progress), advise=False)
        found = [_with_fallbacks(problem, replace(each, floor=None)) for each in searched]
    raise _refusal(promise, room)


def _tightened(problem: Problem, promise: ErrorLimits, room: Floats) -> Problem:
    """Return the problem whose limits leave this much room in each true state's error rate."""
    states = problem.inferred_states
    prior = posterior(problem.network, problem.inferred, problem.given)
    rates = promise.state_limits(states)
    rates = np.where(rates < 1, rates - room, 1)
    accuracy = promise.accuracy and promise.accuracy + float(prior @ room)
    if rates.min() <= 0 or (accuracy or 0) >= 1:
        raise _refusal(promise, room)
    errors = tuple(zip(states, rates.tolist(), strict=True)) if promise.errors else None
    return problem.with_settings(errors=errors, accuracy=accuracy)


def _refusal(promise: ErrorLimits, room: Floats) -> PromiseError:
    return PromiseError(
        f"no table was found that keeps {promise}. A mote with a period gives no answer when it "
        f"has nothing left to read, and that counts as wrong: here it adds up to {room.max():.2g} "
        "to an error rate. Allow more errors, add a sensor, or give the model time, so that the "
        "mote can wait out a passing silence"
    )


def _with_fallbacks(problem: Problem, candidate: Candidate) -> tuple[Candidate, Floats]:
    """Return the table with fallbacks, and the most that they add to each state's error rate."""
    from mdrgen.network.search.controller.debounce import best_vote
    from mdrgen.network.search.controller.evaluation import environment_of
    from mdrgen.network.search.controller.plans import Evaluator, table_of
    from mdrgen.network.search.controller.restarts import usage_of

    diagram, env = candidate.diagram, environment_of(problem)
    mote, usage = Behaviour(limited(diagram, problem.most_silent)), usage_of(problem, env)
    votes: dict[int, Diagram] = {}
    errors, cost = np.zeros(env.world.answers), candidate.cost
    for outage in problem.outages if len(diagram.nodes) <= _MOST_NODES else ():
        unprepared = not all(map(problem.may_be_silent, outage & mote.sensors))
        if not (unprepared or mote.verdict(outage) is Verdict.BLIND):
            continue
        if vote := best_vote(problem, env, usage, outage):
            votes = dict.fromkeys(outage, table_of(vote)) | votes
            figures = Evaluator(problem, env, outage)({0: vote})
            chance = _any_silence(problem, outage)
            errors, cost = errors + chance * figures.errors[:-1], cost + chance * figures.cost
    diagram, unanswered = _cut(problem, _grafted(diagram, votes))
    if diagram == candidate.diagram:
        return candidate, errors * 0
    added = divided(errors, env.world.prior)
    for (answer,), share in unanswered.items():  # In the other states it was wrong already.
        added[answer] += share
    return Candidate(diagram, cost, floor=candidate.floor, unchecked=bool(added.any())), added


def _grafted(diagram: Diagram, fallbacks: Mapping[int, Diagram]) -> Diagram:
    """Let a sensor's silence lead into its fallback, which goes on from the readings so far."""
    builder = DiagramBuilder(diagram.answers)
    wanted = {node.sensor for each in fallbacks.values() for node in each.nodes}

    @cache
    def copied(ref: Ref | None, known: _Readings, dead: int | None = None) -> Ref | None:
        """Copy from the table or, once a sensor is `dead`, from its fallback. None is no answer."""
        source = diagram if dead is None else fallbacks[dead]
        if ref is None or ref == IMPOSSIBLE:
            return ref
        if ref < 0:
            return builder.answer(source.answers[answer_index(ref)])
        node = source.nodes[ref]
        if (state := dict(known).get(node.sensor)) is not None:
            return copied(node.silent if state == SILENT else node.branches[state], known, dead)

        def after(state: int) -> _Readings:
            is_news = dead is None and node.sensor in wanted
            return known | {(node.sensor, state)} if is_news else known

        if dead is None and node.sensor in fallbacks:
            silent = copied(fallbacks[node.sensor].root, after(SILENT), node.sensor)
        else:
            silent = copied(node.silent, after(SILENT), dead)
        onward = [copied(child, after(state), dead) for state, child in enumerate(node.branches)]
        branches = tuple(each for each in onward if each is not None)
        whole = len(branches) == len(onward)
        return builder.node(Node(node.sensor, branches, silent)) if whole else None

    root = copied(diagram.root, frozenset()) if fallbacks else None
    return diagram if root is None else builder.finish(root)


def _cut(problem: Problem, diagram: Diagram) -> tuple[Diagram, dict[Answer, float]]:
    """End blind outages, and the silence of all sensors, with MDR_NO_READING.

    Also return, for each answer that is taken away, at most what share of decisions gave it.
    """
    unanswered: dict[Answer, float] = defaultdict(float)
    mote = Behaviour(limited(diagram, problem.most_silent))
    while blind := [each for each in problem.outages if mote.verdict(each) is Verdict.BLIND]:
        unanswered[mote.first_answer(blind[0])] += _any_silence(problem, blind[0])
        diagram = _without_silence(diagram, blind[0])
        mote = Behaviour(limited(diagram, problem.most_silent))
    if mote.verdict(mote.sensors) is not Verdict.BLIND:
        return diagram, unanswered
    # Other paths may share the nodes of the all-silent path, so that path gets copies of them.
    path = [diagram.nodes[diagram.root]]
    while (ref := path[-1].silent) is not None and ref >= 0:
        path.append(diagram.nodes[ref])
    builder = DiagramBuilder(diagram.answers)
    for node in diagram.nodes:
        builder.node(node)
    copy: Ref | None = None
    for node in reversed(path):
        copy = builder.node(replace(node, silent=copy))
    assert copy is not None
    firsts = {problem.costs.of_sensor[node.sensor][0]: node.sensor for node in reversed(path)}
    share = prod(_any_silence(problem, [sensor]) for sensor in firsts.values())
    unanswered[mote.first_answer(mote.sensors)] += share
    return builder.finish(copy), unanswered


def _without_silence(diagram: Diagram, sensors: Collection[int]) -> Diagram:
    builder, refs = DiagramBuilder(diagram.answers), dict[Ref, Ref]()
    for ref, node in enumerate(diagram.nodes):
        kept = node.silent is not None and node.sensor not in sensors
        *branches, last = (refs.get(child, child) for child in (*node.branches, node.children[-1]))
        refs[ref] = builder.node(Node(node.sensor, tuple(branches), last if kept else None))
    return builder.finish(refs[diagram.root])


def _any_silence(problem: Problem, sensors: Collection[int]) -> float:
    """Return how often at least one of these sensors gives no reading."""
    requests = {problem.sensors[sensor].peer: problem.loss(sensor) for sensor in sensors}
    failures = (problem.sensors[sensor].failure for sensor in sensors)
    return 1 - prod(1 - chance for chance in (*requests.values(), *failures))
