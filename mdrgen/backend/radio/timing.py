"""How long each mote keeps its receiver on in a round. firmware/mote/mote.c follows these times.

Time is counted in turns. A turn is the `patience` of [radio]: time enough for a mote to sample its
sensors and to answer. A round begins with a `guard` time, in which nobody sends.
"""

from collections.abc import Sequence

from mdrgen.backend.radio.policy import MoteLinks
from mdrgen.backend.table.compiled import CompiledAgent, Fleet
from mdrgen.program.settings import Radio


def most_turns(mote: CompiledAgent, node: MoteLinks) -> int:
    """Return the longest that a decision can take, counted from the end of the guard time.

    Its own sensors take a turn, and so does each link. The first push that does not come takes one
    more, after which the mote stops waiting for pushes and asks for them.
    """
    return bool(mote.agent.sensors) + len(node.asks) + (node.pushes > 0)


def serving_turns(build: Fleet, nodes: Sequence[MoteLinks]) -> list[int]:
    """Return how long each mote listens for requests: until it and all its askers have decided.

    It is 0 for a mote that nobody asks, which can turn its radio off as soon as it has decided.
    """
    turns = [most_turns(*pair) for pair in zip(build.motes, nodes, strict=True)]
    return [
        max(own, *(turns[link.asker] for link in node.serves)) if node.serves else 0
        for own, node in zip(turns, nodes, strict=True)
    ]


def listening_ms(radio: Radio, node: MoteLinks, serving: int, requests: float) -> float:
    """Return the mean time for which the receiver is on in a round in which the mote wakes.

    `requests` is the mean number that it sends. Each wait is taken to last its whole turn.
    """
    if serving:  # The second guard time is for an asker whose clock is behind.
        return 2 * radio.guard_ms + serving * radio.patience_ms
    return radio.guard_ms + (node.pushes + requests) * radio.patience_ms if node.asks else 0
