"""The situations that a risk holds in, each separately, and exact samples of each."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from math import ceil, prod

import numpy as np

from mdrgen.common.arrays import Floats, Ints
from mdrgen.common.errors import TooLargeError
from mdrgen.network.model.batches import prepare
from mdrgen.network.model.inference import log_joint
from mdrgen.network.problem.problem import Problem
from mdrgen.network.problem.reference import Reference, draw, evaluate
from mdrgen.program.promise import TIE, Alarm
from mdrgen.program.settings import Target
from mdrgen.program.signature import Output

_MOST_JOINT = 32
"""With more combinations of true states or of alarms, each variable has situations of its own."""

_FAILURES_SEEN = 2000
"""Sample until a table at its risk would fail this often. The limit is then 1/8 above the rate."""

_FEWEST_FAILURES_SEEN = 100
"""With fewer, the confidence limit lies so far above the rate that few tables would pass."""

_USUAL_SHARE = 0.15
"""The share of the most work that is usually spent. More goes only to a sample that is small."""

_MOST_READINGS = 1e8
"""Readings in all of one certificate's samples. More would show smaller risks, and take longer."""

_BLOCK_READINGS = 2**22
"""Readings that are drawn at once. More take more memory, and fewer more calls of numpy."""

_MOST_WORK = 1e10
"""Entries of tables, in inferring the references of one certificate's samples."""


@dataclass(frozen=True)
class Situation:
    """A true state of what is inferred, or a reference decision."""

    label: str
    """Completes "when ...": "fire=true", "the alarm for fire=true is due"."""

    truth: Output = ()
    decided: tuple[tuple[int, bool], ...] = ()
    """Outputs, each with whether the reference raises its alarm, or holds it most likely."""


@dataclass(frozen=True, eq=False)
class SampleBlock:
    readings: Ints
    reference: Reference


def situations(problem: Problem, exact: bool) -> list[Situation]:
    """Return the situations in the order of a certificate's `failure_rates`. Some may never arise.

    Where rates are `exact`, each combination of a few alarms is a situation. Samples could not
    show that a combination never arises, so for them each alarm is due or not by itself.
    """
    if not problem.promise.decides:
        return [Situation(problem.event_name(truth), truth) for truth in _truths(problem).outputs]
    names = [problem.event_name(output) for output in problem.outputs]
    if problem.promise.answer == "index":
        return [Situation(f"{n} is most likely", (), ((i, True),)) for i, n in enumerate(names)]
    events = range(len(names))
    patterns: list[tuple[tuple[int, bool], ...]]
    if exact and 2 ** len(events) <= _MOST_JOINT:
        patterns = [tuple((i, bool(n >> i & 1)) for i in events) for n in range(2 ** len(events))]
    else:
        patterns = [((i, due),) for i in events for due in (False, True)]
    return [
        Situation(
            " and ".join(f"the alarm for {names[i]} is {'not ' * (not due)}due" for i, due in bits),
            decided=bits,
        )
        for bits in patterns
    ]


def shares(
    problem: Problem, cases: Sequence[Situation], readings: Ints, posterior: Floats
) -> Floats:
    """Return (rows, situations): each one's probability given a row of possible readings."""
    if problem.promise.decides:
        decisions = problem.promise.decided(posterior)
        holds = [np.all([decisions[:, i] == due for i, due in c.decided], axis=0) for c in cases]
        return np.column_stack(holds).astype(float)
    truths = _truths(problem)
    if truths.outputs == problem.outputs:
        return posterior
    return evaluate(truths, readings).posterior


def sample_size(problem: Problem, risk: float) -> int:
    """Return how many rows of each situation a certificate is to rest on."""
    tries = _most_tries(problem)
    wanted = min(_FAILURES_SEEN / risk, _USUAL_SHARE * tries)
    useful = min(4 * _FEWEST_FAILURES_SEEN / risk, tries / 2)
    return ceil(max(wanted, useful, _FEWEST_FAILURES_SEEN / risk))


def least_risk(problem: Problem) -> float:
    """Return the smallest risk that a sample can be large enough to show; 1 if there is none."""
    try:
        return _FEWEST_FAILURES_SEEN / max(_most_tries(problem), _FEWEST_FAILURES_SEEN)
    except TooLargeError:
        return 1.0


def _most_tries(problem: Problem) -> int:
    pairs = max(len(situations(problem, exact=False)) / 2, 1)
    rows = min(_MOST_READINGS / max(len(problem.sensors), 8), _MOST_WORK / row_work(problem))
    return int(rows / pairs)


def row_work(problem: Problem) -> int:
    """Estimate the entries of tables that inference goes through for one row of readings."""
    names = [sensor.variable for sensor in problem.sensors]
    gaps = [problem.may_be_silent(index) for index in range(len(names))]
    inferred = [target.variable for target in problem.targets]
    asked = inferred if problem.settings.joint else inferred[:1]
    batch = prepare(problem.network, asked, names, gaps, problem.given)
    return batch.work * len(inferred) // len(asked)


def samples(
    problem: Problem, situation: Situation, count: int, rng: np.random.Generator
) -> Iterator[SampleBlock]:
    """Yield blocks of independent rows, drawn exactly from the model given the situation.

    There are `count` rows, or fewer if the situation is too rare for the work allowed. Their number
    is independent of their values, so a binomial confidence limit holds either way.
    """
    width, tries = max(len(problem.sensors), 8), _most_tries(problem)
    if never_true(problem, situation):
        return
    block = count
    while count > 0 and tries > 0:
        block = min(block, tries, max(_BLOCK_READINGS // width, 1))
        if situation.truth:
            readings = draw(problem, block, rng, dict(situation.truth))
            sample = SampleBlock(readings, evaluate(problem, readings))
        else:
            sample = _of_decision(problem, situation, block, count, rng)
        found = len(sample.readings)
        if found:
            yield sample
        count, tries = count - found, tries - block
        if found * tries < block * min(count, _FEWEST_FAILURES_SEEN) / 4 and block > 10_000:
            return
        block = ceil(1.1 * count * block / max(found, 1)) + 16


def never_true(problem: Problem, situation: Situation) -> bool:
    """Say whether a situation is a true state that the model rules out."""
    return bool(situation.truth) and log_chance(problem, situation.truth) == -np.inf


def _of_decision(
    problem: Problem, situation: Situation, tries: int, most: int, rng: np.random.Generator
) -> SampleBlock:
    """Draw readings given a reference decision, by rejection.

    The decision implies a posterior of at least `floor` for some event. Given that event, readings
    come in proportion to their probability times that posterior, which keeping each with chance
    floor / posterior undoes. For a rare event, far more are kept than of plain draws.
    """
    ((output, due),) = situation.decided
    event, needed = problem.outputs[output], posterior_needed(problem)
    floor = (needed if due else 1 - needed) - 2 * TIE
    names = list(dict(event))
    logs = log_joint(problem.network, names, problem.given)
    inside = np.zeros(logs.shape, bool)
    inside[tuple(dict(event).values())] = len(set(event)) == len(names)
    logs = np.where(inside == due, logs, -np.inf).ravel()
    total = np.logaddexp.reduce(logs)
    tilted = -np.inf < total < np.log(max(floor, 1e-300))
    if tilted:
        counts = rng.multinomial(tries, np.exp(logs - total) / np.exp(logs - total).sum())
        parts = []
        for cell in np.flatnonzero(counts):
            states = map(int, np.unravel_index(cell, inside.shape))
            parts.append(draw(problem, counts[cell], rng, dict(zip(names, states, strict=True))))
        readings = rng.permutation(np.concatenate(parts))
    else:
        readings = draw(problem, tries, rng)
    reference = evaluate(problem, readings)
    kept = problem.promise.decided(reference.posterior)[:, output] == due
    if tilted:
        chance = reference.posterior[:, output]
        kept &= rng.random(tries) * (chance if due else 1 - chance) < floor
    rows = np.flatnonzero(kept)[:most]
    return SampleBlock(readings[rows], Reference(reference.mass[rows], reference.posterior[rows]))


def posterior_needed(problem: Problem) -> float:
    """Return the least posterior at which the reference can decide for an output."""
    promise = problem.promise
    return promise.threshold if isinstance(promise, Alarm) else 1 / len(problem.outputs)


def _truths(problem: Problem) -> Problem:
    """Return the problem whose outputs are the true states of this one's inferred variables."""
    names = problem.inferred
    states = prod(len(problem.network[name].states) for name in names)
    settings = replace(problem.settings, joint=problem.settings.joint or states <= _MOST_JOINT)
    return replace(problem, targets=tuple(map(Target, names)), settings=settings)


def log_chance(problem: Problem, event: Output) -> float:
    """Return the log of an event's probability before any reading."""
    names, states = zip(*event, strict=True)
    return float(log_joint(problem.network, names, problem.given)[states])
