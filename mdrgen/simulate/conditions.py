"""The conditions of a simulation, checked: its length, its radio, and what is dead."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from mdrgen import limits
from mdrgen.build import Build
from mdrgen.errors import InputError, suggest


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
