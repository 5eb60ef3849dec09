"""The `radio` of manifest.json: node ids, the radio's files, and who sends what to whom."""

from collections.abc import Sequence
from typing import Any

from mdrgen.codegen.fleet_view import FLEET_HEADER, FLEET_SOURCE
from mdrgen.codegen.names import AgentNames
from mdrgen.codegen.radio_view import RADIO_SOURCE, longest_packet, radio_files
from mdrgen.radio.policy import Link, MoteLinks, wire_format
from mdrgen.radio.timing import listening_ms, most_turns, serving_turns
from mdrgen.table.compiled import CompiledAgent, Fleet


def radio_manifest(
    build: Fleet, nodes: Sequence[MoteLinks], names: Sequence[AgentNames]
) -> dict[str, Any]:
    def entry(link: Link) -> dict[str, Any]:
        return {
            "from": build.motes[link.owner].agent.name,
            "to": build.motes[link.asker].agent.name,
            "sensors": list(link.sensors),
            "bytes": link.size,
            "hash": f"{link.hash:08x}",
            "rate": link.rate,
        }

    radio = build.motes[0].radio
    turns = serving_turns(build, nodes)
    links = [link for node in nodes for link in node.asks]
    return {
        "format": wire_format(build),
        "cost": float(radio.cost),
        "loss": float(radio.loss),
        "guard_ms": radio.guard_ms,
        "patience_ms": radio.patience_ms,
        "longest_packet": longest_packet(nodes),
        "fleet": {"header": FLEET_HEADER, "sources": [FLEET_SOURCE, RADIO_SOURCE]},
        "nodes": [_node(*parts) for parts in zip(build.motes, nodes, names, turns, strict=True)],
        "pushes": [entry(link) for link in links if link.pushed],
        "requests": [entry(link) for link in links if not link.pushed],
    }


def _node(mote: CompiledAgent, node: MoteLinks, names: AgentNames, turns: int) -> dict[str, Any]:
    header, source = radio_files(names.stem)
    requests = node.expected_requests
    return {
        "node": mote.node,
        "name": mote.agent.name,
        "header": header,
        "sources": [names.source, source, RADIO_SOURCE],
        "ports": list(mote.agent.sensors),
        "pushes_awaited": node.pushes,
        "expected_requests": round(float(requests), 12),
        "expected_steps": round(float(node.steps(requests)), 12),
        "most_steps": node.steps(len(node.asks) - node.pushes),
        "most_turns": most_turns(mote, node),
        "serving_ms": listening_ms(mote.radio, node, turns, requests) if turns else 0,
    }
