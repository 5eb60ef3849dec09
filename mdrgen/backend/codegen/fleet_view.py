"""The image of a whole fleet as templates/radio/fleet.*.j2 print it. Nothing is stored twice."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from mdrgen.backend.codegen.names import constant_names
from mdrgen.backend.codegen.radio_view import ArrayView, hash_array, longest_packet, word_array
from mdrgen.backend.codegen.step.memory import Memory
from mdrgen.backend.codegen.text import int32, unsigned
from mdrgen.backend.codegen.view import AgentView
from mdrgen.backend.radio.plan import WordPool, mote_hash, plan, slots
from mdrgen.backend.radio.policy import MoteLinks
from mdrgen.backend.radio.timing import serving_turns
from mdrgen.backend.table.compiled import CompiledAgent, Fleet
from mdrgen.program.sensors import Conversion, SensorSpec
from mdrgen.program.settings import Radio
from mdrgen.program.signals import HIGHEST

FLEET_HEADER, FLEET_SOURCE = "mdr_fleet.h", "mdr_fleet.c"

_SERVING = 1
"""In place of a table's number. 0 stands for an unknown node, and tables follow."""

_NO_PORT = 0xFFFF
_ARGUMENTS = re.compile(r"\(.*\)$", re.DOTALL)


@dataclass(frozen=True)
class FleetTable:
    number: int
    prefix: str
    agent: AgentView
    """The first that has this table."""

    text: str


@dataclass(frozen=True)
class FleetView:
    nodes: int
    mtu: int
    ports: list[tuple[str, int]]
    fields: list[str]
    tables: list[FleetTable]
    readings: int
    links: int
    role_bits: int
    arrays: list[ArrayView]
    signals: bool
    """Whether some agent has derived signals."""

    lowest_id: int
    ids: ArrayView | None
    """Ascending, as every array of nodes is. None if they have no gaps."""

    radio: Radio
    most_turns: int
    turn_bits: int
    turns: ArrayView
    """For each node, 0 if it has no links, and otherwise 1 more than its `serving_turns`."""

    @property
    def controllers(self) -> list[FleetTable]:
        return [table for table in self.tables if table.agent.state_type]

    @property
    def walkers(self) -> list[FleetTable]:
        """The tables that have the resumable calls."""
        return [table for table in self.tables if not table.agent.state_type]


def fleet_view(
    build: Fleet, nodes: Sequence[MoteLinks], agents: Sequence[AgentView], texts: Mapping[int, str]
) -> FleetView:
    """`texts` has the C of each table and its walker, by the `id` of its view."""
    tables: dict[tuple[str, str, int], FleetTable] = {}
    pool, roles, starts = WordPool[int](), WordPool[int](), []
    pool.pointer([0])
    sensors = _Sensors(pool)
    ids = [mote.node for mote in build.motes]
    order = sorted(range(len(ids)), key=ids.__getitem__)
    serving = serving_turns(build, nodes)
    turns = [1 + serving[at] if nodes[at].asks or nodes[at].serves else 0 for at in order]
    for place in order:
        mote, agent, number = build.motes[place], agents[place], _SERVING
        if agent.table:
            text, fresh = texts[id(agent.table)], _SERVING + 1 + len(tables)
            table = FleetTable(fresh, f"mdr_table{fresh}", agent, text)
            number = tables.setdefault((text, agent.answer, len(agent.outputs)), table).number
        role = [number, sensors.pointer(mote), *plan(build, nodes, place, pool)]
        starts.append(roles.place(role))
    role_bits = next(bits for bits in (8, 16, 32) if max(starts) >> bits == 0)
    rows = [f"{{ {row} }}," for run in sensors.ranges.places for row in run]
    return FleetView(
        len(nodes),
        longest_packet(nodes),
        port_constants(build),
        _fields([table.agent for table in tables.values()]),
        list(tables.values()),
        max(1, *(len(mote.sensors) for mote in build.motes)),
        max(1, *(len(slots(node)) for node in nodes)),
        role_bits,
        [
            word_array("mdr_fleet_nodes", [starts], role_bits),
            hash_array("mdr_fleet_hashes", [mote_hash(build.motes[place]) for place in order]),
            word_array("mdr_fleet_roles", roles.places),
            word_array("mdr_fleet_pool", pool.places),
            ArrayView("mdr_range", "mdr_fleet_ranges", len(rows), rows),
        ],
        any(spec.signal for mote in build.motes for spec in mote.specs),
        min(ids),
        word_array("ids", [sorted(ids)]) if max(ids) - min(ids) >= len(ids) else None,
        build.motes[0].radio,
        max(serving),
        8 if max(turns) < 2**8 else 32,
        word_array("turns", [turns], 8 if max(turns) < 2**8 else 32),
    )


class _Sensors:
    """Stores each mote's list of ports and raw ranges."""

    def __init__(self, pool: WordPool[int]) -> None:
        self._pool = pool
        self._spans: dict[tuple[Conversion | None, int], tuple[int, int]] = {}
        self.ranges = WordPool[str]()
        self.ranges.pointer(["0, 0u, MDR_NONE"])  # C has no empty arrays.

    def pointer(self, mote: CompiledAgent) -> int:
        ports = {name: port for port, name in enumerate(mote.agent.sensors)}
        abouts = ([ports.get(spec.variable, _NO_PORT), *self._span(spec)] for spec in mote.specs)
        return self._pool.pointer([len(mote.sensors), *map(self._pool.pointer, abouts)])

    def _span(self, spec: SensorSpec) -> tuple[int, int]:
        key = spec.conversion, len(spec.states)
        if key not in self._spans:
            rows = [f"{int32(start)}, 0u, {state}" for start, state in _range_starts(spec)]
            self._spans[key] = self.ranges.pointer(rows), len(rows)
        return self._spans[key]


def _range_starts(spec: SensorSpec) -> list[tuple[int, str]]:
    """Return a sensor's rows of `mdr_range`: a raw value, and the state from there up, in C."""
    if spec.conversion is None:
        return [(0, "MDR_RAW"), (len(spec.states), "MDR_NONE")]
    starts: dict[int, str] = {}
    for found in spec.conversion.ranges():
        starts |= {found.low: unsigned(found.state), found.high + 1: "MDR_NONE"}
    return [(raw, state) for raw, state in starts.items() if raw <= HIGHEST]


def port_constants(build: Fleet) -> list[tuple[str, int]]:
    """Return a constant's name for each kind of sensor, such as temp, that has one port on all."""
    places: dict[str, set[int]] = {}
    for mote in build.motes:
        for port, name in enumerate(mote.agent.sensors):
            places.setdefault(_ARGUMENTS.sub("", name), set()).add(port)
    words = constant_names([(kind,) for kind in places])
    named = zip(words, places.values(), strict=True)
    return [(f"MDR_FLEET_PORT_{word}", min(ports)) for word, ports in named if len(ports) == 1]


def _fields(agents: Sequence[AgentView]) -> list[str]:
    """Return the members of a result that has room for any of these agents' answers."""
    types: dict[bool, list[str]] = {True: [], False: []}
    for agent in agents:
        assert agent.table
        types[agent.answer == "probabilities"].append(agent.table.answer_type)
    outputs = max(
        (len(agent.outputs) for agent in agents if agent.answer == "probabilities"), default=0
    )
    fields = [
        f"{_widest(types[bound])} {member}"
        for bound, member in ((True, f"p[{outputs}]"), (False, "decision"))
        if types[bound]
    ]
    sleeps = [agent.table.sleep_type for agent in agents if agent.table and agent.table.sleep_type]
    return [*fields, f"{_widest(sleeps)} sleep"] if sleeps else fields


def fleet_memory(agents: Sequence[AgentView]) -> Memory:
    """Return the widest of the nodes' memories in the fleet's image."""
    return max((agent.fleet_memory for agent in agents), key=lambda memory: memory.state_bytes)


def _widest(types: Sequence[str]) -> str:
    return max(types, key=lambda name: (len(name), name))
