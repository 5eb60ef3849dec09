"""Checks each mote's radio against the policy and the wire format, by acting as its neighbours."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import chain
from pathlib import Path

import numpy as np

from mdrgen.backend.codegen.fleet_view import FLEET_SOURCE
from mdrgen.backend.radio import wire
from mdrgen.backend.radio.plan import vital
from mdrgen.backend.radio.policy import Link, MoteLinks, policy, wire_format
from mdrgen.check.verify.host import Child, HostRunner
from mdrgen.check.verify.motes import Gives, fleet_program, own_programs, running_programs
from mdrgen.check.verify.readings import edge_paths
from mdrgen.check.verify.runner import StoppedError
from mdrgen.common import limits
from mdrgen.common.arrays import Ints
from mdrgen.common.errors import CheckError
from mdrgen.program.counterexample import describe_reading
from mdrgen.program.interpreter import TableRunner
from mdrgen.program.sensors import SILENT, UNREAD
from mdrgen.project.build import Build, Mote, shared_tables

# These mirror host/mdr_rounds.c.
_SENSOR = np.dtype([("driver", np.int16), ("known", np.int16), ("port", np.int16)])
_PACKET = np.dtype([("to", np.uint16), ("length", np.uint16), ("bytes", f"S{limits.PACKET_BYTES}")])

_FIRST_ROUND = 0x89ABCDEF
"""Its four bytes differ, so that a wrong byte order shows."""

_SERVING = 5
"""The status MDR_SERVING."""

_NOT_ITS_OWN = 2**15 - 1

_EDGE_ROUNDS = 10_000
"""The most for a table's first agent, and for all the others together. Each takes about 0.1 ms."""

_Packet = tuple[int, bytes]
"""Its addressee, and its bytes."""


def check_links(
    folder: Path,
    build: Build,
    runners: Mapping[str, HostRunner],
    sanitize: bool,
    rng: np.random.Generator,
) -> int:
    """Try every link from both ends, in the agents' own C and in the image. Return their number."""
    nodes, agents = policy(build), [runner.agent for runner in runners.values()]
    walks: dict[int, tuple[Ints, TableRunner]] = {}
    for table in shared_tables(build):
        # The radio of an agent with no `NAME_decide` has its own copy of the table to be tried.
        copies, width = not agents[table.nodes[0]].decides, table.program.readable + 1
        edges = edge_paths(table.diagram, width) if copies else np.zeros((0, width), np.int16)
        runner, most = TableRunner(table.program, table.diagram), _EDGE_ROUNDS
        for node in table.nodes:
            walks[node] = edges[rng.permutation(len(edges))[:most]], runner
            most = _EDGE_ROUNDS // len(agents)
    scripts = [
        _Script(build, build.motes[n], node, rng, *walks.get(n, (np.zeros((0, 1), np.int16), None)))
        for n, node in enumerate(nodes)
    ]
    programs = [*own_programs(agents, tables_built=True), fleet_program(agents)]
    size, tables = max(s.size for s in scripts), [runners[agents[0].name].child.library]
    with running_programs("mdr_rounds.c", programs, folder, size, sanitize, tables) as child:
        for place, (agent, script) in enumerate(zip(agents, scripts, strict=True)):
            for in_fleet, who in enumerate((agent.name, f"{FLEET_SOURCE} as {agent.name}")):
                for fault in script.faults(child, in_fleet, place):
                    raise CheckError(f"{who}: the radio {fault}")
    return sum(len(node.asks) for node in nodes)


class _Script:
    """A mote's rounds, a row each: what it is given, and what it must make of that.

    In two rounds all sensors answer. Then each place in a packet has a round of no reading, and
    each of the `paths` has a round. Their last column is the state that a controller starts in.
    """

    def __init__(
        self,
        build: Build,
        mote: Mote,
        node: MoteLinks,
        rng: np.random.Generator,
        paths: Ints,
        table: TableRunner | None,
    ) -> None:
        index = {name: sensor for sensor, name in enumerate(mote.sensors)}
        arities = np.array([len(spec.states) for spec in mote.specs], int)
        links = {k: [index[name] for name in k.sensors] for k in (*node.asks, *node.serves)}
        before = 2 + max(map(len, links.values()), default=0)
        world = rng.integers(arities, size=(before + len(paths), len(arities)))
        world[0] = arities - 1
        for carried in links.values():
            world[2 + np.arange(len(carried)), carried] = SILENT
        used = paths.shape[1] - 1
        paths = np.pad(paths, [(before, 0), (0, 0)], constant_values=UNREAD)
        np.copyto(world[:, :used], paths[:, :used], where=paths[:, :used] != UNREAD)
        self._mote, self._states = mote, np.maximum(paths[:, -1], 0)

        self._sensors = sensors = np.empty(world.shape, _SENSOR)
        own = [index[name] for name in mote.agent.sensors]
        sensors[...] = _NOT_ITS_OWN, SILENT, -1
        sensors["driver"][:, own] = sensors["known"][:, own] = world[:, own]
        sensors["port"][:, own] = range(len(own))
        for carried in map(links.__getitem__, node.asks):
            needed = [vital(mote.radio, mote.specs[sensor]) for sensor in carried]
            lost = ((world[:, carried] == SILENT) & needed).any(axis=1, keepdims=True)
            sensors["known"][:, carried] = np.where(lost, SILENT, world[:, carried])

        self._words = np.tile([_SERVING, 0], (len(world), 1))
        """The status, `missing` and the answer."""
        if table and mote.program:
            readings = np.column_stack([sensors["known"][:, :used], self._states])
            due = table.decide(readings[:, : used + mote.program.remembers])
            self._words = np.column_stack([due.status, due.missing, due.answers])
        self._packets: list[list[_Packet]] = []
        for number, row in enumerate(world.tolist(), _FIRST_ROUND):
            fields = list(zip(row, arities.tolist(), strict=True))
            sent = (_packets(build, k, number, [fields[i] for i in links[k]]) for k in links)
            self._packets.append([*chain.from_iterable(sent)])
        self._slots = len(links) + 1
        mailboxes = 2 * len(world) * self._slots * _PACKET.itemsize
        self.size = 32 + self._words.nbytes + sensors.nbytes + mailboxes

    def faults(self, child: Child, in_fleet: int, place: int) -> Iterator[str]:
        """Run the rounds, and describe what goes otherwise."""
        mote, (rounds, width) = self._mote, self._words.shape
        arriving = [[packet for packet in row if packet[0] == mote.node] for row in self._packets]
        inbox, outbox = np.zeros((2, rounds, self._slots), _PACKET)
        for row, packets in zip(inbox, arriving, strict=True):
            row[: len(packets)] = [(to, len(data), data) for to, data in packets]
        sizes = len(mote.specs), self._slots, width - 2
        job = [rounds, _FIRST_ROUND, *sizes, Gives.of(mote), mote.node]
        words, sensors = np.zeros((rounds, width), np.uint32), self._sensors.copy()
        words[:, 0] = self._states
        try:
            child.run(in_fleet, place, [np.array(job, np.uint32), words, sensors, inbox, outbox])
        except StoppedError as stop:
            yield stop.what + stop.detail
        for row, packets in zip(outbox.tolist(), self._packets, strict=True):
            # numpy drops the zeros that end a string.
            sent = [(to, data.ljust(length, b"\0")) for to, length, data in row if length]
            if sorted(sent) != sorted(due := [p for p in packets if p[0] != mote.node]):
                yield f"sends other packets than the policy's\n{_beside(sent, due)}"
        for row, slot in np.argwhere(inbox["length"]):
            yield f"does not accept a packet of the policy: {arriving[row][slot][1].hex(' ')}"
        for row, sensor in np.argwhere(sensors != self._sensors):
            spec, (_, known, port) = mote.specs[sensor], sensors[row, sensor]
            _, truth, right_port = self._sensors[row, sensor]
            if port != right_port:
                yield f"is told that {spec.name} has port {port}, not {right_port}"
            yield f"has {describe_reading(spec, known)} in place of {describe_reading(spec, truth)}"
        if not np.array_equal(words, self._words):
            yield "does not end in the decision that its table gives on the same readings"


def _packets(
    build: Build, link: Link, number: int, fields: Sequence[tuple[int, int]]
) -> Iterator[_Packet]:
    kind, version = wire.PUSH if link.pushed else wire.REPLY, wire_format(build)
    owner, asker = (build.motes[place].node for place in (link.owner, link.asker))
    yield asker, wire.packet(kind, owner, asker, number, link.hash, fields, version)
    if not link.pushed:
        yield owner, wire.packet(wire.REQUEST, asker, owner, number, link.hash, (), version)


def _beside(sent: Sequence[_Packet], due: Sequence[_Packet]) -> str:
    lines = [
        f"  it sends to node {to}: {data.hex(' ')}" for to, data in sent if (to, data) not in due
    ]
    lines += [f"  due to node {to}: {data.hex(' ')}" for to, data in due if (to, data) not in sent]
    return "\n".join(lines[:6]) or "  it sends one twice"
