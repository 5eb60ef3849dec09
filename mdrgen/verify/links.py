"""Checks each mote's radio against the policy and the wire format, by acting as its neighbours."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from mdrgen import limits
from mdrgen.arrays import Ints
from mdrgen.build import Build, Mote, shared_tables
from mdrgen.codegen.fleet_view import FLEET_SOURCE
from mdrgen.codegen.radio_view import RADIO_SOURCE
from mdrgen.errors import CheckError
from mdrgen.evaluate.batch import describe_reading
from mdrgen.evaluate.decisions import TableRunner
from mdrgen.files import scratch_folder, shipped
from mdrgen.problem.problem import SILENT, UNREAD
from mdrgen.radio import wire
from mdrgen.radio.plan import vital
from mdrgen.radio.policy import Link, MoteLinks, policy, wire_format
from mdrgen.verify.agents import CAgent
from mdrgen.verify.compilers import build_library
from mdrgen.verify.host import HEAD_BYTES, Child, HostRunner, started
from mdrgen.verify.motes import Gives, fleet_program, own_programs, program_sources
from mdrgen.verify.readings import edge_paths
from mdrgen.verify.runner import StoppedError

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


@dataclass(frozen=True, eq=False)
class _Walks:
    table: TableRunner | None
    paths: Ints
    """Paths to try, one in each further round. The last column is a controller's state."""


@dataclass(frozen=True, eq=False)
class _Script:
    """A mote's rounds, a row each: what it is given, and what it must make of that."""

    mote: Mote
    sensors: NDArray[np.void]
    words: Ints
    """The status, `missing` and the answer."""

    memory: Ints
    """The state that a controller starts in."""

    inbox: list[list[_Packet]]
    outbox: list[list[_Packet]]


def check_links(
    folder: Path,
    build: Build,
    runners: Mapping[str, HostRunner],
    sanitize: bool,
    rng: np.random.Generator,
) -> int:
    """Try every link from both ends, in the agents' own C and in the image. Return their number."""
    nodes, agents = policy(build), [runner.agent for runner in runners.values()]
    tables = runners[agents[0].name].child.library
    programs = [*own_programs(agents, tables_built=True), fleet_program(agents)]
    walks = _walks(build, agents, rng)
    room = max(
        (_rounds(node) + len(walk.paths)) * (_row_bytes(mote, node) + 4 * agent.columns + 8)
        for mote, node, agent, walk in zip(build.motes, nodes, agents, walks, strict=True)
    )
    with scratch_folder() as work:
        host = shipped("host")
        sources = [*program_sources(programs, folder, work), folder / RADIO_SOURCE]
        library = build_library(
            [*sources, host / "mdr_rounds.c"], [host, folder], work, sanitize, [tables]
        )
        with started(library, HEAD_BYTES + room, sanitize) as child:
            for place, runner in enumerate(runners.values()):
                script = _script(build, nodes, place, walks[place], rng)
                for in_fleet in (False, True):
                    if fault := next(_faults(build, script, child, in_fleet, place), None):
                        name = runner.agent.name
                        who = f"{FLEET_SOURCE} as {name}" if in_fleet else name
                        raise CheckError(f"{who}: the radio {fault}")
    return sum(len(node.asks) for node in nodes)


def _walks(build: Build, agents: Sequence[CAgent], rng: np.random.Generator) -> list[_Walks]:
    """The radio of an agent with no `NAME_decide` has its own copy of the table to be tried."""
    walks = [_Walks(None, np.zeros((0, 1), np.int16))] * len(agents)
    for table in shared_tables(build):
        runner = TableRunner(table.problem, table.diagram)
        copies = [node for node in table.nodes if not agents[node].decides]
        width = len(table.problem.sensors) + 1
        edges = edge_paths(table.diagram, width) if copies else np.zeros((0, width), np.int16)
        for node in table.nodes:
            most = _EDGE_ROUNDS // (1 if node in copies[:1] else len(agents))
            picks = rng.permutation(0 if agents[node].decides else len(edges))[:most]
            walks[node] = _Walks(runner, edges[picks])
    return walks


def _rounds(node: MoteLinks) -> int:
    """In two, all sensors answer. Then each place in a packet has a round of no reading."""
    return 2 + max((len(link.sensors) for link in (*node.asks, *node.serves)), default=0)


def _row_bytes(mote: Mote, node: MoteLinks) -> int:
    slots = len(node.asks) + len(node.serves) + 1
    return 40 + len(mote.sensors) * _SENSOR.itemsize + 2 * slots * _PACKET.itemsize


def _script(
    build: Build, nodes: Sequence[MoteLinks], place: int, walks: _Walks, rng: np.random.Generator
) -> _Script:
    deployment, mote, node = build.deployment, build.motes[place], nodes[place]
    index = {name: sensor for sensor, name in enumerate(mote.sensors)}
    arities = np.array([len(deployment.network[name].states) for name in mote.sensors], int)
    places = {link: [index[name] for name in link.sensors] for link in (*node.asks, *node.serves)}
    world = rng.integers(arities, size=(_rounds(node) + len(walks.paths), len(arities)))
    world[0] = arities - 1
    for carried in places.values():
        world[2 + np.arange(len(carried)), carried] = SILENT
    paths = np.pad(walks.paths, [(_rounds(node), 0), (0, 0)], constant_values=UNREAD)
    used, memory = paths.shape[1] - 1, np.maximum(paths[:, -1], 0)
    np.copyto(world[:, :used], paths[:, :used], where=paths[:, :used] != UNREAD)

    sensors, own = np.empty(world.shape, _SENSOR), [index[name] for name in mote.agent.sensors]
    sensors[...] = _NOT_ITS_OWN, SILENT, -1
    sensors["driver"][:, own] = sensors["known"][:, own] = world[:, own]
    sensors["port"][:, own] = range(len(own))
    for link in node.asks:
        sent = world[:, places[link]]
        lost = (
            (sent == SILENT)
            & [vital(mote.radio, deployment.sensors[name]) for name in link.sensors]
        ).any(1)
        sensors["known"][:, places[link]] = np.where(lost[:, None], SILENT, sent)

    words = np.tile([_SERVING, 0], (len(world), 1))
    if walks.table and mote.problem:
        readings = np.column_stack([sensors["known"][:, :used], memory])
        due = walks.table.decide(readings[:, : used + mote.problem.remembers])
        words = np.column_stack([due.status, due.missing, due.answers])
    inbox, outbox, states = [], [], arities.tolist()
    for number, row in enumerate(world.tolist(), _FIRST_ROUND):
        packets = [
            packet
            for link, carried in places.items()
            for packet in _packets(build, link, number, [(row[i], states[i]) for i in carried])
        ]
        inbox.append([packet for packet in packets if packet[0] == deployment.node_ids[place]])
        outbox.append([packet for packet in packets if packet[0] != deployment.node_ids[place]])
    return _Script(mote, sensors, words, memory, inbox, outbox)


def _packets(
    build: Build, link: Link, number: int, fields: Sequence[tuple[int, int]]
) -> Iterator[_Packet]:
    kind, version = wire.PUSH if link.pushed else wire.REPLY, wire_format(build)
    owner, asker = (build.deployment.node_ids[place] for place in (link.owner, link.asker))
    yield asker, wire.packet(kind, owner, asker, number, link.hash, fields, version)
    if not link.pushed:
        yield owner, wire.packet(wire.REQUEST, asker, owner, number, link.hash, (), version)


def _faults(
    build: Build, script: _Script, child: Child, in_fleet: bool, place: int
) -> Iterator[str]:
    """Run a script, and describe what goes otherwise."""
    mote, (rounds, width) = script.mote, script.words.shape
    slots = max(len(script.inbox[0]), len(script.outbox[0])) + 1
    inbox, outbox = np.zeros((2, rounds, slots), _PACKET)
    for row, packets in zip(inbox, script.inbox, strict=True):
        row[: len(packets)] = [(to, len(data), data) for to, data in packets]
    kind = Gives.of(mote)
    job = np.array(
        [
            rounds,
            _FIRST_ROUND,
            len(mote.sensors),
            slots,
            width - 2,
            kind,
            build.deployment.node_ids[place],
        ],
        np.uint32,
    )
    words, sensors = np.zeros((rounds, width), np.uint32), script.sensors.copy()
    words[:, 0] = script.memory
    try:
        child.run(in_fleet, place, [job, words, sensors, inbox, outbox])
    except StoppedError as stop:
        yield stop.what + stop.detail
        return

    for row, due in zip(outbox.tolist(), script.outbox, strict=True):
        # numpy drops the zeros that end a string.
        sent = [(to, data.ljust(length, b"\0")) for to, length, data in row if length]
        if sorted(sent) != sorted(due):
            yield f"sends other packets than the policy's\n{_beside(sent, due)}"
    for row, slot in np.argwhere(inbox["length"]):
        yield f"does not accept a packet of the policy: {script.inbox[row][slot][1].hex(' ')}"
    for row, sensor in np.argwhere(sensors != script.sensors):
        variable = build.deployment.network[mote.sensors[sensor]]
        (_, known, port), (_, truth, right_port) = sensors[row, sensor], script.sensors[row, sensor]
        if port != right_port:
            yield f"is told that {variable.name} has port {port}, not {right_port}"
        has, right = describe_reading(variable, known), describe_reading(variable, truth)
        yield f"has {has} in place of {right}"
    if not np.array_equal(words, script.words):
        yield "does not end in the decision that the certified table gives on the same readings"


def _beside(sent: Sequence[_Packet], due: Sequence[_Packet]) -> str:
    lines = [
        f"  it sends to node {to}: {data.hex(' ')}" for to, data in sent if (to, data) not in due
    ]
    lines += [f"  due to node {to}: {data.hex(' ')}" for to, data in due if (to, data) not in sent]
    return "\n".join(lines[:6]) or "  it sends one twice"
