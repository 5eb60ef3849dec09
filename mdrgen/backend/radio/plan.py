"""Encodes a mote's links as a *plan*: the 16-bit words that the radio's C reads from flash.

firmware/mdr_plan.h describes the layout.
No word holds a node id or anything else of a mote's own, so motes in like places share a plan.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import zip_longest
from typing import Generic, TypeVar

from mdrgen.backend.radio.policy import Link, MoteLinks
from mdrgen.backend.radio.wire import individuals_hash
from mdrgen.backend.table.compiled import CompiledAgent, Fleet
from mdrgen.common import limits
from mdrgen.common.errors import InputError
from mdrgen.program.sensors import SensorSpec
from mdrgen.program.settings import Radio

Words = tuple[int, ...]

OWN, VITAL = 0x8000, 0x4000
NOTHING, PUSHED, REQUESTED = range(3)

T = TypeVar("T")


class WordPool(Generic[T]):
    """An array that is built from runs of words, in which equal runs are stored only once."""

    def __init__(self) -> None:
        self.places: dict[tuple[T, ...], int] = {}
        self.size = 0

    def place(self, words: Iterable[T]) -> int:
        """Add a run, unless it is there already, and return the index at which it starts."""
        run = tuple(words)
        if run not in self.places:
            self.places[run] = self.size
            self.size += len(run)
        return self.places[run]

    def pointer(self, words: Iterable[T]) -> int:
        """Like `place`, for a run that other words point to."""
        start = self.place(words)
        if self.size > limits.RADIO_WORDS:
            raise InputError(
                "the radio's description of all unlike sensors and replies is over the limit of "
                f"{limits.RADIO_WORDS:,} words; give agents fewer peers, or split the deployment"
            )
        return start


def slots(node: MoteLinks) -> list[tuple[int, Link | None, Link | None]]:
    """Pair up a mote's links, as (neighbour, a link from it, a link to it).

    A neighbour whose readings travel in several requests has several slots.
    """
    links: dict[int, tuple[list[Link], list[Link]]] = defaultdict(lambda: ([], []))
    for link in node.asks:
        links[link.owner][0].append(link)
    for link in node.serves:
        links[link.asker][1].append(link)
    return [(other, *pair) for other in sorted(links) for pair in zip_longest(*links[other])]


def mote_hash(mote: CompiledAgent) -> int:
    """Return the part of a mote's link hashes that differs between motes of the same kind."""
    return individuals_hash(mote.agent.sensors[:1])


def vital(radio: Radio, sensor: SensorSpec) -> bool:
    """Say whether a peer's sensor never fails, so that it is silent only if its reply is lost."""
    return radio.loss > 0 and sensor.failure == 0


def plan(build: Fleet, nodes: Sequence[MoteLinks], place: int, pool: WordPool[int]) -> Words:
    """Return one mote's plan. The descriptions that it points to are added to `pool`."""
    mote, node = build.motes[place], nodes[place]
    index = {name: sensor for sensor, name in enumerate(mote.sensors)}

    def describe(spec: SensorSpec) -> int:
        flags = OWN if spec.owner == mote.agent.name else VITAL * vital(mote.radio, spec)
        return len(spec.states) | flags

    def payload(link: Link | None) -> Words:
        if link is None:
            return NOTHING, 0, 0, 0
        high, low = divmod(link.hash ^ mote_hash(build.motes[link.owner]), 2**16)
        mode = PUSHED if link.pushed else REQUESTED
        return mode, low, high, len(link.sensors), *(index[name] for name in link.sensors)

    words = [pool.pointer([len(index), *map(describe, mote.specs)]), len(slots(node))]
    for other, inward, outward in slots(node):
        offset = build.motes[other].node - mote.node
        words += [offset % 2**16, pool.pointer(payload(inward) + payload(outward))]
    return tuple(words)
