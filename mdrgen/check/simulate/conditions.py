"""What the motes of a simulation meet: their radio, what is dead, and each round's world."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from mdrgen.common import limits
from mdrgen.common.arrays import Ints
from mdrgen.common.errors import InputError, suggest
from mdrgen.common.progress import Progress
from mdrgen.network.model.sampling import sample
from mdrgen.network.model.trajectories import Trajectory
from mdrgen.program.sensors import SILENT
from mdrgen.project.build import Build
from mdrgen.project.deployment.deployment import Deployment

_BLOCK_STATES = 2**25
_MOST_ROUNDS = 2**17
"""The most states and rounds in one block. More take memory, and fewer take calls of numpy."""


@dataclass(frozen=True)
class Conditions:
    rounds: int
    seed: int
    loss: float
    """How often an exchange is lost: a push, or a request and its reply together."""

    delay: float
    """How often one that is not lost comes after its timeout, or in a later round."""

    duplicate: float
    """How often a packet that arrives in time comes again, at once or in a later round."""

    dead: tuple[str, ...]
    fleet: bool
    """Whether the motes run the fleet's image, and not each its own C."""

    dead_sensors: tuple[str, ...] = ()
    """Inputs that never give a reading. Every signal that is derived from one is silent too."""

    def __post_init__(self) -> None:
        if not 1 <= self.rounds <= limits.ROUNDS:
            raise InputError(f"--rounds is {self.rounds:,}; give from 1 to {limits.ROUNDS:,}")
        if self.seed < 0:
            raise InputError(f"--seed is {self.seed}; give 0 or more")
        for option in ("loss", "delay", "duplicate"):
            if not 0 <= (chance := getattr(self, option)) <= 1:
                raise InputError(f"--{option} is {chance:g}; give a probability, from 0 to 1")


def what_is_dead(
    build: Build, dead: int | Sequence[str], seed: int
) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """Return the dead agents and the dead inputs. A number draws that many agents at random."""
    names = [mote.agent.name for mote in build.motes]
    inputs = dict.fromkeys(name for mote in build.motes for s in mote.specs for name in s.sources)
    chosen, sensors, more = set[str](), set[str](), 0
    for word in [str(dead)] if isinstance(dead, int | str) else dead:
        if word in names and not isinstance(dead, int):
            chosen.add(word)
        elif word.isascii() and word.isdigit() and len(word) < 10:
            more += int(word)
        elif word in inputs:
            sensors.add(word)
        else:
            raise InputError(
                "--dead takes the name of an agent or of a physical sensor, or a number of motes, "
                f"and {word!r} is neither{suggest(word, [*names, *inputs])}"
            )
    alive = [name for name in names if name not in chosen]
    order = np.random.default_rng([abs(seed), 1]).permutation(len(alive))
    chosen.update(alive[index] for index in order[:more])
    if not any(mote.problem and mote.agent.name not in chosen for mote in build.motes):
        cause = "--dead leaves no mote that infers" if chosen else "no agent infers"
        raise InputError(f"{cause} anything, so there is nothing to simulate")
    return tuple(name for name in names if name in chosen), tuple(sorted(sensors))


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
