"""manifest.json: what each agent's C reads, answers and promises, for other programs."""

import json
from dataclasses import asdict
from typing import Any

import msgspec

from mdrgen.battery.life import battery_life
from mdrgen.battery.words import life_figures
from mdrgen.codegen.names import AgentNames, agent_names
from mdrgen.codegen.radio_manifest import radio_manifest
from mdrgen.codegen.step.trace import step_id
from mdrgen.codegen.step.view import memory_of, step_of
from mdrgen.program.evidence import Certificate, LongRun, Measured
from mdrgen.program.program import Program
from mdrgen.program.sensors import SensorSpec
from mdrgen.program.signature import Output
from mdrgen.program.walk import answer_paths
from mdrgen.program.wording import Wording
from mdrgen.radio.policy import policy
from mdrgen.table.compiled import CompiledAgent, Fleet, Solution
from mdrgen.text import SECONDS, YEAR_SECONDS, significant

FORMAT = 1

Span = tuple[str, float | None]
"""A key's ending and its length in rounds, if known. With no ending, it is a count in a log."""

_SERVING_ONLY: dict[str, Any] = {
    "inputs": [],
    "outputs": [],
    "guarantee": "always",
    "worst_error": None,
    "optimal": False,
    "cost_floor": None,
    "strategy": None,
    "table": None,
    "step_id": None,
    "table_bytes": 0,
    "flash_bytes": 0,
    "memory_bytes": 0,
    "nodes": 0,
    "leaves": 0,
    "expected_reads": 0.0,
    "expected_messages": 0.0,
    "expected_cost": 0.0,
    "worst_cost": 0.0,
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
    solved = _SERVING_ONLY
    if mote.program and mote.solution:
        solved = _promise(mote.program) | _solution(mote.solution) | _step(build, mote)
        if isinstance(mote.solution.evidence, Certificate):
            solved |= _proved(mote.program, mote.solution.published)
        else:
            solved |= _measured(mote.wording)
    return {
        "name": mote.agent.name,
        "prefix": names.prefix,
        "header": names.header,
        "sources": [names.source],
        "sensors": [_sensor(spec) for spec in mote.specs],
        "groups": _groups(mote),
        "scale": mote.agent.settings.scale,
        **solved,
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


def _step(build: Fleet, mote: CompiledAgent) -> dict[str, Any]:
    assert mote.program
    return {
        "inputs": [_input(spec) for spec in mote.program.inputs],
        "step_id": step_id(mote),
        "flash_bytes": step_of(mote).flash_bytes,
        "memory_bytes": memory_of(build, mote).size,
    }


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


def _promise(program: Program) -> dict[str, Any]:
    settings = program.settings
    return {
        "outputs": [_output(program, output) for output in program.outputs],
        **program.promise.stated(),
        "joint": settings.joint,
        "minimize": settings.minimize,
        "flash": settings.flash,
        "search": settings.search,
        "most_silent": settings.most_silent,
    }


def _output(program: Program, output: Output) -> dict[str, Any]:
    variables, states = map(list, zip(*program.event(output), strict=True))
    entry = {"variable": ",".join(variables), "state": ",".join(states)}
    return {**entry, "variables": variables, "states": states} if program.settings.joint else entry


def _solution(solution: Solution) -> dict[str, Any]:
    return {
        "guarantee": solution.evidence.guarantee,
        "optimal": solution.optimal,
        "cost_floor": solution.cost_floor,
        "strategy": solution.strategy,
        "table": solution.table.digest,
        "table_bytes": len(solution.table.data),
        "nodes": solution.table.nodes,
    }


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
        day, year = (period and seconds / period for seconds in (SECONDS["d"], YEAR_SECONDS))
        figures |= _timing(program, run, ("_per_day", day), ("_per_year", year))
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
        run, whole_log = evidence.long_run, ("", evidence.rounds)
        figures["measured"] = {
            "balanced_accuracy": evidence.balanced_accuracy,
            "range": list(evidence.range),
            "classes": [asdict(each) for each in evidence.classes],
            "held_out": evidence.method,
            "rounds": evidence.rounds,
            **(_timing(program, run, whole_log, whole_log) if run else {}),
        }
    return figures


def _timing(program: Program, run: LongRun, short: Span, long: Span) -> dict[str, Any]:
    """Return a controller's figures, with false alarms over `long` and the rest over `short`."""
    period = program.settings.period

    def over(span: Span, key: str, rate: float) -> dict[str, float | None]:
        ending, rounds = span
        if ending:
            return {key + ending: rounds and significant(rate * rounds, 12)}
        return {key: rounds and round(rate * rounds)}

    def delay(key: str, rounds: float | None) -> dict[str, float | None]:
        seconds = None if rounds is None else period and significant(rounds * period, 12)
        return {f"{key}_rounds": rounds, f"{key}_seconds": seconds}

    return {
        "memory_states": run.states,
        "longest_sleep": program.settings.longest_sleep,
        "wakes_per_round": run.wakes,
        **over(short, "wakes", run.wakes),
        "changes_per_round": run.changes,
        **over(short, "changes", run.changes),
        **over(long, "false_alarms", sum(event.false_alarms for event in run.events)),
        "events": {
            program.inferred_states[event.output]: {
                "false_alarms_per_round": event.false_alarms,
                **over(long, "false_alarms", event.false_alarms),
                "detected": event.detected,
                **delay("mean_delay", event.mean_delay),
                **delay("p95_delay", event.p95_delay),
            }
            for event in run.events
        },
    }
