"""Draws what every sensor of a deployment would read, round after round."""

from collections.abc import Iterator, Sequence

import numpy as np

from mdrgen.arrays import Ints
from mdrgen.deployment.deployment import Deployment
from mdrgen.model.sampling import sample
from mdrgen.model.trajectories import Trajectory
from mdrgen.problem.problem import SILENT
from mdrgen.progress import Progress
from mdrgen.simulate.conditions import Conditions

_BLOCK_STATES = 2**25
_MOST_ROUNDS = 2**17
"""The most states and rounds in one block. More take memory, and fewer take calls of numpy."""


def worlds(
    deployment: Deployment, truths: Sequence[str], conditions: Conditions, progress: Progress
) -> Iterator[Ints]:
    """Yield blocks of (rounds, the deployment's sensors and then `truths`) of int16 states.

    A sensor that fails is `SILENT`. `truths` are what controllers infer: if there are any, each
    round follows from the one before. Otherwise nothing remembers, so rounds are independent.
    """
    network, specs, rounds = deployment.network, deployment.sensors, conditions.rounds
    given = {name: state for name, state in deployment.given.items() if name in network}
    rng, names = np.random.default_rng([conditions.seed, 0]), [*specs, *truths]
    trajectory = Trajectory(network, given, names, rng) if truths else None
    block = max(1, min(_BLOCK_STATES // len(network) // (4 if truths else 1), _MOST_ROUNDS))
    for start in range(0, rounds, block):
        progress(f"simulating round {start + 1:,} of {rounds:,}")
        count = min(block, rounds - start)
        states = trajectory.draw(count) if trajectory else sample(network, count, rng, given, names)
        columns = np.empty((len(names), count), np.int16)
        for column, name in zip(columns, names, strict=True):
            column[:] = states[name]
        for column, spec in zip(columns, specs.values(), strict=False):
            if spec.failure:
                column[rng.random(count) < spec.failure] = SILENT
            if not {*spec.sources}.isdisjoint(conditions.dead_sensors):
                column[:] = SILENT
        yield columns.T
