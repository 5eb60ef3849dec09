"""One agent's radio as templates/radio/node.*.j2 print it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from mdrgen.backend.codegen.names import AgentNames
from mdrgen.backend.codegen.text import unsigned
from mdrgen.backend.radio.plan import WordPool, mote_hash, plan, slots
from mdrgen.backend.radio.policy import MoteLinks
from mdrgen.backend.radio.wire import HEADER_BYTES
from mdrgen.backend.table.compiled import CompiledAgent, Fleet

RADIO_SOURCE = "mdr_radio.c"


@dataclass(frozen=True)
class ArrayView:
    """A constant array in flash."""

    type: str
    name: str
    size: int
    rows: list[str]


@dataclass(frozen=True)
class NodeView:
    names: AgentNames
    header: str
    id: int
    lines: list[str]
    mtu: int
    readings: int
    links: int
    arrays: list[ArrayView]


def radio_files(stem: str) -> tuple[str, str]:
    """Return an agent's radio header and source. No agent's own files begin with mdr_."""
    return f"mdr_radio_{stem}.h", f"mdr_radio_{stem}.c"


def node_view(
    build: Fleet, nodes: Sequence[MoteLinks], names: Sequence[AgentNames], place: int
) -> NodeView:
    mote, node, pool = build.motes[place], nodes[place], WordPool[int]()
    others = [other for other, _, _ in slots(node)]
    words = plan(build, nodes, place, pool)
    return NodeView(
        names[place],
        radio_files(names[place].stem)[0],
        mote.node,
        _describe(node, names, build.motes),
        longest_packet([node]),
        max(1, len(mote.sensors)),
        max(1, len(others)),
        [
            word_array("plan", [words]),
            word_array("pool", pool.places),
            hash_array("hashes", [mote_hash(build.motes[other]) for other in (place, *others)]),
        ],
    )


def longest_packet(nodes: Iterable[MoteLinks]) -> int:
    sizes = (link.size for node in nodes for link in (*node.asks, *node.serves))
    return max(sizes, default=HEADER_BYTES)


def word_array(name: str, runs: Iterable[Sequence[int]], bits: int = 16) -> ArrayView:
    """Each run starts a row."""
    literals = [[unsigned(word) for word in run] for run in runs]
    rows = [row for run in literals for row in _rows(run, 11)]
    return ArrayView(f"uint{bits}_t", name, sum(map(len, literals)), rows)


def hash_array(name: str, hashes: Sequence[int]) -> ArrayView:
    return ArrayView("uint32_t", name, len(hashes), _rows([f"0x{h:08X}UL" for h in hashes], 6))


def _rows(literals: Sequence[str], width: int) -> list[str]:
    return [", ".join(literals[at : at + width]) + "," for at in range(0, len(literals), width)]


def _describe(
    node: MoteLinks, names: Sequence[AgentNames], motes: Sequence[CompiledAgent]
) -> list[str]:
    ends = [
        *((link, link.owner, ("Requests from", "Waits for a push from")) for link in node.asks),
        *((link, link.asker, ("Replies to", "Pushes to")) for link in node.serves),
    ]
    return [
        f"{verbs[link.pushed]} {names[other].prefix} (node {motes[other].node}): {link.size} bytes."
        for link, other, verbs in ends
    ] or ["It needs no peer's readings, and no peer needs its own."]
