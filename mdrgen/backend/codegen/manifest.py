"""manifest.json: what each agent's C reads, answers and promises, for other programs."""

import json
from collections.abc import Callable, Sequence
from dataclasses import asdict
from functools import partial
from typing import Any

import msgspec

from mdrgen.backend.battery import battery_life, life_figures
from mdrgen.backend.codegen.fleet_view import FLEET_HEADER, FLEET_SOURCE
from mdrgen.backend.codegen.names import AgentNames, agent_names
from mdrgen.backend.codegen.radio_view import RADIO_SOURCE, longest_packet, radio_files
from mdrgen.backend.codegen.step.trace import step_id
from mdrgen.backend.codegen.step.view import memory_of, step_of
from mdrgen.backend.radio.policy import Link, MoteLinks, policy, wire_format
from mdrgen.backend.radio.timing import listening_ms, most_turns, serving_turns
from mdrgen.backend.table.compiled import CompiledAgent, Fleet
from mdrgen.common.text import SECONDS, YEAR_SECONDS, significant
from mdrgen.program.evidence import Certificate, LongRun, Measured
from mdrgen.program.program import Program
from mdrgen.program.sensors import SensorSpec
from mdrgen.program.signature import Output
from mdrgen.program.walk import answer_paths
from mdrgen.program.wording import Wording

FORMAT = 1

_SETTINGS = ("joint", "minimize", "flash", "search", "most_silent")

_SERVING_ONLY: dict[str, Any] = {
    "inputs": [],
    "outputs": [],
    "guarantee": "always",
    "optimal": False,
    **dict.fromkeys(["worst_error", "cost_floor", "strategy", "table", "step_id"]),
    **dict.fromkeys(["table_bytes", "flash_bytes", "memory_bytes", "nodes", "leaves"], 0),
    **dict.fromkeys(["expected_reads", "expected_messages", "expected_cost", "worst_cost"], 0.0),
}


def manifest(build: Fleet) -> dict[str, Any]:
    names = agent_names([mote.agent.name for mote in build.motes])
    lives = [life_figures(life) for life in battery_life(build)]
    return {
        "generator": "mdrgen",
        "format": FORMAT,
        "model": build.motes[0].source,
        "period_seconds": build.motes[0].agent.settings.period,
        "agents": [_agent(build, *pair) for pair in zip(build.motes, names, strict=True)],
        **({"radio": radio_manifest(build, policy(build), names)} if len(names) > 1 else {}),
        **({"batteries": lives, "first_to_die": lives[0]["agent"]} if lives else {}),
    }


def manifest_text(content: dict[str, Any]) -> str:
    # With an indent, json falls back on its encoder in Python, which a fleet would wait for.
    return msgspec.json.format(json.dumps(content, allow_nan=False), indent=2) + "\n"


def _agent(build: Fleet, mote: CompiledAgent, names: AgentNames) -> dict[str, Any]:
    return {
        "name": mote.agent.name,
        "prefix": names.prefix,
        "header": names.header,
        "sources": [names.source],
        "sensors": [_sensor(spec) for spec in mote.specs],
        "groups": _groups(mote),
        "scale": mote.agent.settings.scale,
        **(_decision(build, mote) if mote.program else _SERVING_ONLY),
    }


def _groups(mote: CompiledAgent) -> list[dict[str, Any]]:
    members: dict[tuple[str, str], list[str]] = {}
    for spec in mote.program.inputs if mote.program else mote.specs:
        for group in spec.groups:
            members.setdefault((spec.owner, group), []).append(spec.variable)
    return [
        {"name": name, "owner": owner, "cost": mote.groups[name], "sensors": sensors}
        for (owner, name), sensors in members.items()
    ]


def _sensor(spec: SensorSpec) -> dict[str, Any]:
    entry = {"variable": spec.variable, "states": list(spec.states), **_reading(spec)}
    return {**entry, "signal": asdict(spec.signal)} if spec.signal else entry


def _input(spec: SensorSpec) -> dict[str, Any]:
    entry = {"name": spec.variable, "column": spec.column, **_reading(spec)}
    if spec.conversion is None:
        entry["states"] = list(spec.states)
    return entry


def _reading(spec: SensorSpec) -> dict[str, Any]:
    entry: dict[str, Any] = {
        "owner": spec.owner,
        "scale": 1,
        "cost": float(spec.cost),
        "failure": float(spec.failure),
    }
    if conversion := spec.conversion:
        scale = conversion.scale
        entry |= {
            "scale": int(scale) if scale == int(scale) else float(scale),
            "raw_thresholds": list(conversion.thresholds),
            "raw_states": list(conversion.states),
            "raw_valid": conversion.valid and list(conversion.valid),
            "raw_missing": list(conversion.missing),
        }
    return entry


def _decision(build: Fleet, mote: CompiledAgent) -> dict[str, Any]:
    """Return the keys of an agent that infers something."""
    program, solution = mote.program, mote.solution
    assert program and solution
    proved = isinstance(solution.evidence, Certificate)
    return {
        "outputs": [_output(program, output) for output in program.outputs],
        **program.promise.stated(),
        **{key: getattr(program.settings, key) for key in _SETTINGS},
        "guarantee": solution.evidence.guarantee,
        "optimal": solution.optimal,
        "cost_floor": solution.cost_floor,
        "strategy": solution.strategy,
        "table": solution.table.digest,
        "table_bytes": len(solution.table.data),
        "nodes": solution.table.nodes,
        "inputs": [_input(spec) for spec in program.inputs],
        "step_id": step_id(mote),
        "flash_bytes": step_of(mote).flash_bytes,
        "memory_bytes": memory_of(build, mote).size,
        **(_proved(program, solution.published) if proved else _measured(mote.wording)),
    }


def _output(program: Program, output: Output) -> dict[str, Any]:
    variables, states = map(list, zip(*program.event(output), strict=True))
    entry = {"variable": ",".join(variables), "state": ",".join(states)}
    return {**entry, "variables": variables, "states": states} if program.settings.joint else entry


def _proved(program: Program, certificate: Certificate) -> dict[str, Any]:
    figures: dict[str, Any] = {
        "shown": certificate.method,
        "worst_error": certificate.worst_error,
        "leaves": certificate.leaves,
        "expected_reads": certificate.expected_reads,
        "expected_messages": certificate.expected_messages,
        "expected_cost": certificate.expected_cost,
        "worst_cost": certificate.worst_cost,
    }
    if certificate.alarm_rates:
        figures["alarm_rates"] = [asdict(rates) for rates in certificate.alarm_rates]
    if certificate.failure_rates:
        figures["failure_rates"] = list(certificate.failure_rates)
    if rates := certificate.error_rates:
        figures["error_rates"] = dict(zip(program.inferred_states, rates, strict=True))
        figures["expected_accuracy"] = certificate.accuracy
    if run := certificate.long_run:
        period = program.settings.period

        def per(seconds: float, rate: float) -> float | None:
            return period and significant(rate * seconds / period, 12)

        figures |= _timing(program, run, "false_alarms_per_year", partial(per, YEAR_SECONDS))
        figures["wakes_per_day"] = per(SECONDS["d"], run.wakes)
        figures["changes_per_day"] = per(SECONDS["d"], run.changes)
    return figures


def _measured(wording: Wording) -> dict[str, Any]:
    """Return the figures of a mote with no model. They are null if nothing was measured."""
    program, evidence, means = wording.program, wording.evidence, wording.means
    figures: dict[str, Any] = {
        "measured": None,
        "worst_error": None,
        "leaves": answer_paths(program.graph)[program.graph.root],
        "expected_reads": means and significant(means.reads, 12),
        "expected_messages": 0.0,
        "expected_cost": means and significant(means.cost, 12),
    }
    if isinstance(evidence, Measured):
        figures["measured"] = {
            "balanced_accuracy": evidence.balanced_accuracy,
            "range": list(evidence.range),
            "classes": [asdict(each) for each in evidence.classes],
            "held_out": evidence.method,
            "rounds": evidence.rounds,
        }
        if run := wording.run:  # A count, since a rate for a year would reach past the log.
            rounds = evidence.rounds
            figures["measured"] |= _timing(
                program, run, "false_alarms", lambda r: round(r * rounds)
            )
    return figures


def _timing(
    program: Program, run: LongRun, key: str, alarms: Callable[[float], float | None]
) -> dict[str, Any]:
    """Return a controller's figures. `alarms` turns false alarms in a round into those of `key`."""
    period = program.settings.period

    def delay(name: str, rounds: float | None) -> dict[str, float | None]:
        seconds = None if rounds is None else period and significant(rounds * period, 12)
        return {f"{name}_rounds": rounds, f"{name}_seconds": seconds}

    return {
        "memory_states": run.states,
        "longest_sleep": program.settings.longest_sleep,
        "wakes_per_round": run.wakes,
        "changes_per_round": run.changes,
        key: alarms(sum(event.false_alarms for event in run.events)),
        "events": {
            program.inferred_states[event.output]: {
                "false_alarms_per_round": event.false_alarms,
                key: alarms(event.false_alarms),
                "detected": event.detected,
                **delay("mean_delay", event.mean_delay),
                **delay("p95_delay", event.p95_delay),
            }
            for event in run.events
        },
    }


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
