"""A short run of a controller, for a picture. It follows the table in Python, and needs no C."""

import numpy as np

from mdrgen.arrays import Bools
from mdrgen.model.trajectories import Trajectory
from mdrgen.problem.problem import Problem
from mdrgen.problem.reference import with_silence
from mdrgen.program.diagram import Diagram
from mdrgen.program.interpreter import Status, TableRunner
from mdrgen.program.timeline import NONE, Timeline

_BLOCK_ROUNDS, _MOST_BLOCKS = 2**16, 64
"""The search for a change of the truth ends after about four million rounds: a second or so."""


def example_run(
    problem: Problem, diagram: Diagram, rounds: int, seed: int = 0
) -> tuple[Timeline, Bools]:
    """Return consecutive rounds from a fresh start, and (rounds, sensors) of what was read.

    Events are rare, so the rounds are chosen to have the truth change a quarter of the way in.
    """
    rng, inferred = np.random.default_rng(seed), problem.inferred[0]
    names = [inferred, *(sensor.variable for sensor in problem.sensors)]
    world, lead = Trajectory(problem.network, problem.given, names, rng), rounds // 4
    for _ in range(_MOST_BLOCKS):
        states = world.draw(_BLOCK_ROUNDS + rounds)
        truth = states[inferred][lead : lead + _BLOCK_ROUNDS]
        begins = np.diff(truth, prepend=truth[0]).astype(bool)
        if (begins := begins & (truth != np.bincount(truth).argmax())).any():
            break
    first = int(begins.argmax())
    states = {name: column[first : first + rounds] for name, column in states.items()}
    readings = with_silence(problem, states, rounds, rng)
    found, awake = TableRunner(problem, diagram).follow(readings, np.zeros(rounds, bool))
    answers = np.where(found.status == Status.OK, found.answers[:, 0], NONE)
    return Timeline(states[inferred], answers, awake), found.read
