"""Computes a diagram's exact error rates and cost, by following probability from its root.

Where a few common causes make the sensors independent, all paths to a node are summed as they
meet, so the work grows with the nodes. Otherwise each path takes one inference.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from math import prod
from typing import NamedTuple

import numpy as np

from mdrgen.common.arrays import Floats, divided
from mdrgen.common.errors import CheckError, TooLargeError
from mdrgen.network.analysis.partial import as_rows, common_causes, log_joint_with
from mdrgen.network.certify.certificate import certificate_of, charges_ahead
from mdrgen.network.evaluate.tally import Tally
from mdrgen.network.model.inference import posterior
from mdrgen.network.model.time import carried, companions
from mdrgen.network.problem.problem import Problem
from mdrgen.program.diagram import IMPOSSIBLE, Answer, Diagram, Ref, answer_index
from mdrgen.program.evidence import Certificate
from mdrgen.program.promise import TIE, ErrorLimits
from mdrgen.program.walk import answer_paths

_MOST_CAUSE_STATES = 4096
"""Each visit to a node holds this many floats. Past it, inference by path takes less memory."""

_MOST_JOINT_STATES = 2**23
"""Of the causes together with the variables that are asked about. They make one array."""

_MOST_VISITS = 2**21
"""The most visits to all nodes together: about half a minute and a gigabyte."""

_MOST_PATHS = 2**14
"""Each path takes an inference. `change_rate` takes a larger table to change in every round."""


class _History(NamedTuple):
    """What the rest of a walk depends on. Walks that reach a node with one history are summed."""

    readings: tuple[tuple[int, int], ...] = ()
    """(sensor, state). It stays empty where there are common causes."""

    replies: tuple[tuple[int, float], ...] = ()
    """(channel, the chance that its reply was lost), for as long as more of it may be read."""

    paid: frozenset[int] = frozenset()
    """The charges that are paid, and that a later reading could have incurred."""


@dataclass(frozen=True, eq=False)
class _Visit:
    ref: Ref
    history: _History
    weight: Floats
    """The chance of the silences met, and of the readings given each state of the causes."""


def certify_error_rates(problem: Problem, diagram: Diagram) -> Certificate:
    """Return the certificate of a diagram of sound structure, if it keeps its limits."""
    certificate = measure_error_rates(problem, diagram)
    check_error_limits(problem, certificate)
    return certificate


def check_error_limits(problem: Problem, certificate: Certificate) -> None:
    """Raise `CheckError` unless the measured rates keep the problem's `errors` and `accuracy`."""
    promise, states = problem.promise, problem.inferred_states
    assert isinstance(promise, ErrorLimits) and certificate.accuracy is not None
    limits = promise.state_limits(states)
    for state, rate, limit in zip(states, certificate.error_rates, limits, strict=True):
        if not rate <= limit * (1 + TIE):
            raise CheckError(
                f"when {problem.inferred[0]}={state}, the table is wrong with probability "
                f"{rate:.6g}, which is over the limit {limit:g}"
            )
    if promise.accuracy and not 1 - certificate.accuracy <= (1 - promise.accuracy) * (1 + TIE):
        raise CheckError(
            f"the table's accuracy is {certificate.accuracy:.6g}, "
            f"which is below {promise.accuracy:g}"
        )


def measure_error_rates(problem: Problem, diagram: Diagram) -> Certificate:
    """Return the exact rates and cost of any diagram that answers with a state, limits aside."""
    causes = sums_over_causes(problem, problem.inferred)
    prior = posterior(problem.network, problem.inferred, problem.given)
    reads, paid = np.zeros(len(problem.sensors)), np.zeros(len(problem.costs.charges))
    wrong = np.zeros(len(prior))
    visits = list(_visits(problem, diagram, causes))
    for visit, joint in _joints(problem, visits, causes, problem.inferred):
        if visit.ref >= 0:
            sensor = diagram.nodes[visit.ref].sensor
            reads[sensor] += joint.sum()
            paid[list(set(problem.costs.of_sensor[sensor]) - visit.history.paid)] += joint.sum()
        elif visit.ref == diagram.no_answer:
            wrong += joint
        elif visit.ref != IMPOSSIBLE:
            wrong += joint * (np.arange(len(prior)) != diagram.answers[answer_index(visit.ref)][0])
        elif joint.any():
            raise CheckError("the table calls some readings impossible that the model allows")
    method = "by exact inference along every path of the table"
    spent = reads.tolist(), paid.tolist()
    return replace(
        certificate_of(Tally(problem), diagram, "always", method, None, spent),
        error_rates=tuple(np.minimum(divided(wrong, prior), 1).tolist()),
        accuracy=1 - float(wrong.sum()),
    )


def answer_chances(
    problem: Problem, diagram: Diagram, asked: Sequence[str], unanswered: Answer | None = None
) -> dict[Answer, Floats]:
    """Return the probability of each answer together with each state of the `asked` variables.

    The decisions that end with MDR_NO_READING are listed under `unanswered`, if that is given.
    """
    causes = sums_over_causes(problem, asked)
    answers = diagram.answers if unanswered is None else (*diagram.answers, unanswered)
    visits = _visits(problem, diagram, causes)
    ends = [visit for visit in visits if 0 <= answer_index(visit.ref) < len(answers)]
    chances: dict[Answer, Floats] = {}
    for visit, joint in _joints(problem, ends, causes, asked):
        answer = answers[answer_index(visit.ref)]
        chances[answer] = chances.get(answer, 0.0) + joint
    return chances


def sums_over_causes(problem: Problem, asked: Sequence[str]) -> list[str] | None:
    """Return the common causes that let paths be summed as they meet, if there are few enough."""
    own = [sensor.variable for sensor in problem.sensors if sensor.variable in asked]
    causes = common_causes(problem, _MOST_CAUSE_STATES, own)
    states = prod(len(problem.network[name].states) for name in {*asked, *(causes or ())})
    return causes if causes and states <= _MOST_JOINT_STATES else None


def _visits(problem: Problem, diagram: Diagram, causes: list[str] | None) -> Iterator[_Visit]:
    """Yield every node and every end of a walk, once for each history that reaches it."""
    ahead = charges_ahead(problem, diagram)
    read = {node.sensor for node in diagram.nodes}
    likelihoods = {sensor: _likelihoods(problem, sensor, causes) for sensor in read}
    arriving: dict[Ref, dict[_History, Floats]] = defaultdict(dict)
    arriving[diagram.root][_History()] = np.ones(1)
    count = 0
    for ref in range(max(diagram.root, IMPOSSIBLE), diagram.no_answer - 1, -1):
        for history, weight in arriving.pop(ref, {}).items():
            yield _Visit(ref, history, weight)
            if ref < 0:
                continue
            node = diagram.nodes[ref]
            if (count := count + len(node.children)) > _MOST_VISITS:
                raise TooLargeError("the table has too many paths to compute its error rates")
            charges, replies = problem.costs.of_sensor[node.sensor], dict(history.replies)
            channel = charges[0]
            lost = replies.get(channel, problem.loss(node.sensor))
            silence = lost + (1 - lost) * problem.sensors[node.sensor].failure
            silent = diagram.no_answer if node.silent is None else node.silent
            for state, child in enumerate((*node.branches, silent)):
                readings = history.readings
                if state < len(node.branches):
                    chance, replies[channel] = (1 - silence) * likelihoods[node.sensor][state], 0.0
                    readings = readings if causes else (*readings, (node.sensor, state))
                else:
                    chance, replies[channel] = silence, lost / (silence or 1)
                if (onward := weight * chance).any():
                    kept = sorted(pair for pair in replies.items() if pair[0] in ahead[child])
                    after = _History(
                        readings, tuple(kept), history.paid.union(charges) & ahead[child]
                    )
                    arriving[child][after] = arriving[child].get(after, 0.0) + onward


def _likelihoods(problem: Problem, sensor: int, causes: list[str] | None) -> Floats:
    """Return P(reading | causes) as (readings, joint states), or ones if there are no causes."""
    if not causes:
        return np.ones((problem.arities[sensor], 1))
    names = [problem.sensors[sensor].variable, *causes]
    joint = posterior(problem.network, names, problem.given).reshape(problem.arities[sensor], -1)
    return divided(joint, joint.sum(axis=0))


def _joints(
    problem: Problem, visits: Sequence[_Visit], causes: list[str] | None, asked: Sequence[str]
) -> Iterator[tuple[_Visit, Floats]]:
    """Yield each visit, with its probability together with each state of the `asked` variables."""
    if causes:
        yield from _joints_by_causes(problem, visits, causes, asked)
        return
    distinct = list(dict.fromkeys(visit.history.readings for visit in visits))
    logs = log_joint_with(problem, as_rows(problem, distinct), asked)
    joints = dict(zip(distinct, np.exp(logs), strict=True))
    for visit in visits:
        yield visit, joints[visit.history.readings] * visit.weight


def _joints_by_causes(
    problem: Problem, visits: Sequence[_Visit], causes: list[str], asked: Sequence[str]
) -> Iterator[tuple[_Visit, Floats]]:
    """A variable may be both a cause and asked about, and may be asked about twice."""
    others = [name for name in dict.fromkeys(asked) if name not in causes]
    names = [*others, *causes]
    prior = posterior(problem.network, names, problem.given)
    weight_shape = prior.shape[len(others) :]
    summed = tuple(axis for axis, name in enumerate(names) if name not in asked)
    kept = [name for name in names if name in asked]
    grid = np.indices([prior.shape[names.index(name)] for name in kept], sparse=True)
    places = tuple(grid[kept.index(name)] for name in asked)
    for visit in visits:
        joint = np.zeros([place.size for place in places])
        weight = visit.weight.reshape(weight_shape) if visit.weight.size > 1 else visit.weight
        joint[places] = (prior * weight).sum(axis=summed)
        yield visit, joint


def change_rate(problem: Problem, diagram: Diagram) -> float:
    """Return how often a table with no memory gives another answer than in the round before.

    Two answers in a row are independent once the variables that carry over are known. A model with
    no time has none, so its rounds are independent.
    """
    if answer_paths(diagram)[diagram.root] > _MOST_PATHS:
        return 1.0
    asked = [*(each.name for each in companions(problem.network)), *carried(problem.network)]
    if not all(name in problem.network for name in asked):
        asked = []
    chances = answer_chances(problem, diagram, asked)
    joints = np.array([np.ravel(each) for each in chances.values()])
    states = round(joints.shape[1] ** 0.5)
    joints = joints.reshape(-1, states, states)  # (answer, the round before, this round)
    prior = joints.sum(axis=(0, 2))
    following = divided(joints.sum(axis=2), prior)
    return max(0.0, 1 - float((joints.sum(axis=1) * following).sum()))
