"""Finds each mote's links: readings that its table always needs are pushed, and others requested.

This is the policy of Kim and Lesser's section 5.2.
"""

from dataclasses import dataclass

from mdrgen.backend.radio import wire
from mdrgen.backend.table.compiled import Fleet, Solution
from mdrgen.common import limits
from mdrgen.common.errors import InputError
from mdrgen.program.costs import Item
from mdrgen.program.diagram import IMPOSSIBLE
from mdrgen.program.program import Program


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
    """Its index in the `requests` of the asker's program."""

    item: Item
    """What the asker's account calls it."""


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


def wire_format(build: Fleet) -> int:
    """Return the format of the packets that a build's C sends."""
    return 1 if build.format == 1 else wire.FORMAT


def policy(build: Fleet) -> list[MoteLinks]:
    """Return each mote's links, leaving out any request that its table never makes."""
    motes = build.motes
    if len(motes) > limits.NODES:
        raise InputError(f"{len(motes):,} agents are over the limit of {limits.NODES:,} node ids")
    ids = {mote.agent.name: node for node, mote in enumerate(motes)}
    needs: dict[Solution, dict[int, bool]] = {}
    asks: list[list[Link]] = [[] for _ in motes]
    serves: list[list[Link]] = [[] for _ in motes]
    for asker, mote in enumerate(motes):
        program, solution = mote.program, mote.solution
        if not (program and solution and program.requests):
            continue
        if solution not in needs:
            needs[solution] = needed_requests(program)
        items = [item for item in program.account.items if item.kind == "request"]
        for request, pushed in needs[solution].items():
            specs = [program.sensors[index] for index in program.requests[request]]
            owner = ids[specs[0].owner]
            if wire_format(build) == 1:
                identity = wire.format1_hash(motes[owner], specs, pushed)
            else:
                specs.sort(key=lambda spec: spec.variable)
                identity = wire.link_hash(specs)
            sensors = tuple(spec.variable for spec in specs)
            size = wire.packet_bytes(len(spec.states) for spec in specs)
            rate, item = solution.published.ask_rates[request], items[request]
            link = Link(owner, asker, sensors, pushed, rate, identity, size, request, item)
            _refuse_signals(build, link)
            _refuse_oversize(build, link)
            asks[asker].append(link)
            serves[owner].append(link)
    return [
        MoteLinks(tuple(asked), tuple(served)) for asked, served in zip(asks, serves, strict=True)
    ]


def needed_requests(program: Program) -> dict[int, bool]:
    """Return each request that a program makes, and whether every path to an answer makes it."""
    always: list[int] = []
    ever = 0
    diagram = program.diagram
    owners = {sensor: peer for peer, request in enumerate(program.requests) for sensor in request}
    for node in diagram.nodes:
        peer = owners.get(node.sensor)
        here, below = 0 if peer is None else 1 << peer, -1
        for child in node.children:
            if child != IMPOSSIBLE:
                below &= always[child] if child >= 0 else 0
        always.append(here | below)
        ever |= here
    pushed = always[diagram.root] if diagram.root >= 0 else 0
    if program.remembers and any(sleep > 1 for _, sleep, _ in diagram.answers):
        pushed = 0  # A peer cannot know when this mote is awake, so it waits to be asked.
    return {
        peer: bool(pushed >> peer & 1) for peer in range(len(program.requests)) if ever >> peer & 1
    }


def _refuse_signals(build: Fleet, link: Link) -> None:
    """Only `NAME_step` works out derived signals, and a round on the radio does not call it."""
    owner, asker = (build.motes[node].agent for node in (link.owner, link.asker))
    for spec in build.motes[link.asker].specs:
        if spec.signal and ((name := spec.variable) in link.sensors or spec.owner == asker.name):
            raise InputError(
                f"agent {asker.name} needs both the radio, to ask {owner.name}, and the derived "
                f"signal {name}, which the radio's code does not work out. Make {name} a plain "
                f"sensor that your firmware computes, or leave {owner.name} out of the peers of "
                f"{asker.name}"
            )


def _refuse_oversize(build: Fleet, link: Link) -> None:
    if link.size > limits.PACKET_BYTES:
        owner, asker = (build.motes[node].agent.name for node in (link.owner, link.asker))
        raise InputError(
            f"agent {asker} needs {len(link.sensors):,} sensors of {owner}, whose reply would take "
            f"{link.size:,} bytes ({wire.HEADER_BYTES} of them its header), and an IEEE 802.15.4 "
            f"frame has room for {limits.PACKET_BYTES}; share those sensors among more agents, or "
            f"leave {owner} out of the peers of {asker}"
        )
