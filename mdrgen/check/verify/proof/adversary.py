"""Hunts for the readings that a table did not take and that would most change its answer."""

import numpy as np

from mdrgen.common.arrays import Floats, Ints
from mdrgen.network.evaluate.answers import alarm_bits
from mdrgen.network.problem.problem import Problem
from mdrgen.network.problem.reference import evaluate
from mdrgen.program.interpreter import Decisions

ROUNDS = 4
"""Steps of hill climbing. More get further from the start, and each takes as long again."""

ROUND_READINGS = 2**24
"""How many readings go through inference in one round."""


def climbers(problem: Problem) -> int:
    """Return how many rows `climb` can afford."""
    return int(np.clip(ROUND_READINGS // (sum(problem.arities) * len(problem.sensors)), 8, 2048))


def climb(problem: Problem, starts: Ints, decisions: Decisions, rng: np.random.Generator) -> Ints:
    """Change unread sensors so as to push one output of each row away from that row's answer.

    Silence is not tried: its posterior lies between those of the states that it hides.
    """
    rows = np.arange(len(starts))
    outputs = rng.integers(len(problem.outputs), size=len(starts))
    signs = _directions(problem, decisions.answers, outputs, rng)
    free = ~decisions.read & (starts >= 0)

    def heights(tries: Ints) -> Floats:
        """Score (rows, tries, sensors) of readings by how far they push each row's output."""
        reference = evaluate(problem, tries.reshape(-1, starts.shape[1]))
        posterior = reference.posterior.reshape(*tries.shape[:2], -1)[rows, :, outputs]
        possible = reference.mass.reshape(tries.shape[:2]) > 0
        return np.where(possible, signs[:, None] * posterior, -np.inf)

    sensors = np.repeat(np.arange(starts.shape[1]), problem.arities)
    states = np.concatenate([np.arange(arity) for arity in problem.arities])
    cuts = np.cumsum(problem.arities)[:-1]
    current = starts
    for _ in range(ROUNDS):
        steps = np.repeat(current[:, None], len(sensors), axis=1)
        moved = np.where(free[:, sensors], states, current[:, sensors])
        steps[:, np.arange(len(sensors)), sensors] = moved
        reached = heights(steps)
        # Each sensor's best state at once gets far in a round; the best single step is surer.
        bests = np.stack([part.argmax(axis=1) for part in np.split(reached, cuts, axis=1)], axis=1)
        leap = np.where(free, bests, current).astype(np.int16)
        choices = np.stack([steps[rows, reached.argmax(axis=1)], leap], axis=1)
        current = choices[rows, heights(choices).argmax(axis=1)]
    return current


def _directions(problem: Problem, answers: Ints, outputs: Ints, rng: np.random.Generator) -> Ints:
    """Return 1 where an output is to go up, and -1 where down."""
    if not problem.promise.decides:
        return rng.choice([-1, 1], len(outputs))
    return np.where(alarm_bits(problem, answers)[np.arange(len(outputs)), outputs], -1, 1)
