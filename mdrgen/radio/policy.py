"""Finds each mote's links: readings that its table always needs are pushed, and others requested.

This is the policy of Kim and Lesser's section 5.2.
"""

from dataclasses import dataclass

from mdrgen import limits
from mdrgen.build import Build, Solution
from mdrgen.errors import InputError
from mdrgen.problem.problem import Problem
from mdrgen.radio import wire
from mdrgen.table.decode import decode
from mdrgen.table.diagram import IMPOSSIBLE, Diagram


@dataclass(frozen=True)
class Link:
    """Readings that travel together from one mote to another."""

    owner: int
    asker: int
    """These two are places in `build.motes`, and not node ids."""

    sensors: tuple[str, ...]
    """In the order of a packet's fields."""

    pushed: bool
    rate: float
    """How often the asker's table needs them."""

    hash: int
    """Two builds can share the link if they agree on this and on the two node ids."""

    size: int
    """The length of its push or reply, in bytes."""

    request: int
    """Its index in the `peers` of the asker's problem."""


@dataclass(frozen=True)
class MoteLinks:
    """The links on which one mote gets readings, and those on which it sends its own."""

    asks: tuple[Link, ...]
    serves: tuple[Link, ...]

    @property
    def expected_requests(self) -> float:
        return sum(link.rate for link in self.asks if not link.pushed)

    @property
    def pushes(self) -> int:
        """How many it waits for in each round."""
        return sum(link.pushed for link in self.asks)

    def steps(self, requests: float) -> float:
        """All pushes travel in one step. Each request then takes one, and its reply another."""
        return (self.pushes > 0) + 2 * requests


def wire_format(build: Build) -> int:
    """Return the format of the packets that a build's C sends."""
    return 1 if build.format == 1 else wire.FORMAT


def policy(build: Build) -> list[MoteLinks]:
    """Return each mote's links, leaving out any request that its table never makes."""
    motes = build.motes
    if len(motes) > limits.NODES:
        raise InputError(f"{len(motes):,} agents are over the limit of {limits.NODES:,} node ids")
    ids = {mote.agent.name: node for node, mote in enumerate(motes)}
    needs: dict[Solution, dict[int, bool]] = {}
    asks: list[list[Link]] = [[] for _ in motes]
    serves: list[list[Link]] = [[] for _ in motes]
    for asker, mote in enumerate(motes):
        problem, solution = mote.problem, mote.solution
        if not (problem and solution and problem.peers):
            continue
        if solution not in needs:
            needs[solution] = needed_peers(problem, decode(solution.table, problem))
        for request, pushed in needs[solution].items():
            channel = problem.channels[problem.requests[request]]
            owner = ids[problem.peers[request].name]
            sensors = [problem.sensors[index].variable for index in channel]
            if wire_format(build) == 1:
                identity = wire.format1_hash(build.deployment, motes[owner].agent, sensors, pushed)
            else:
                sensors.sort()
                identity = wire.link_hash(build.deployment, sensors)
            size = wire.packet_bytes(problem.arities[index] for index in channel)
            rate = solution.published.ask_rates[request]
            link = Link(owner, asker, tuple(sensors), pushed, rate, identity, size, request)
            _refuse_signals(build, link)
            _refuse_oversize(build, link)
            asks[asker].append(link)
            serves[owner].append(link)
    return [
        MoteLinks(tuple(asked), tuple(served)) for asked, served in zip(asks, serves, strict=True)
    ]


def needed_peers(problem: Problem, diagram: Diagram) -> dict[int, bool]:
    """Return each request that a diagram makes, and whether every path to an answer makes it."""
    always: list[int] = []
    ever = 0
    owners = [*(sensor.peer for sensor in problem.sensors), None]  # The last is a memory's.
    for node in diagram.nodes:
        peer = owners[node.sensor]
        here, below = 0 if peer is None else 1 << peer, -1
        for child in node.children:
            if child != IMPOSSIBLE:
                below &= always[child] if child >= 0 else 0
        always.append(here | below)
        ever |= here
    pushed = always[diagram.root] if diagram.root >= 0 else 0
    if problem.remembers and any(sleep > 1 for _, sleep, _ in diagram.answers):
        pushed = 0  # A peer cannot know when this mote is awake, so it waits to be asked.
    return {
        peer: bool(pushed >> peer & 1) for peer in range(len(problem.peers)) if ever >> peer & 1
    }


def _refuse_signals(build: Build, link: Link) -> None:
    """Only `NAME_step` works out derived signals, and a round on the radio does not call it."""
    owner, asker = (build.motes[node].agent for node in (link.owner, link.asker))
    own = [name for name in build.motes[link.asker].sensors if name in asker.sensors]
    for name in (*link.sensors, *own):
        if build.deployment.sensors[name].signal:
            raise InputError(
                f"agent {asker.name} needs both the radio, to ask {owner.name}, and the derived "
                f"signal {name}, which the radio's code does not work out. Make {name} a plain "
                f"sensor that your firmware computes, or leave {owner.name} out of the peers of "
                f"{asker.name}"
            )


def _refuse_oversize(build: Build, link: Link) -> None:
    if link.size > limits.PACKET_BYTES:
        owner, asker = (build.motes[node].agent.name for node in (link.owner, link.asker))
        raise InputError(
            f"agent {asker} needs {len(link.sensors):,} sensors of {owner}, whose reply would take "
            f"{link.size:,} bytes ({wire.HEADER_BYTES} of them its header), and an IEEE 802.15.4 "
            f"frame has room for {limits.PACKET_BYTES}; share those sensors among more agents, or "
            f"leave {owner} out of the peers of {asker}"
        )
