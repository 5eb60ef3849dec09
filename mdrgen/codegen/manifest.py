"""manifest.json: what each agent's C reads, answers and promises, for other programs."""

import json
from dataclasses import asdict
from typing import Any

import msgspec

from mdrgen.battery.life import battery_life
from mdrgen.battery.words import life_figures
from mdrgen.build import Build, Mote, Solution
from mdrgen.codegen.names import AgentNames, agent_names
from mdrgen.codegen.radio_manifest import radio_manifest
from mdrgen.codegen.step.trace import step_id
from mdrgen.codegen.step.view import memory_of, step_of
from mdrgen.codegen.timing import timing_figures
from mdrgen.deployment.deployment import Deployment, SensorSpec
from mdrgen.deployment.inputs import inputs_of
from mdrgen.problem.problem import Output, Problem
from mdrgen.radio.policy import policy

FORMAT = 1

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


def manifest(build: Build) -> dict[str, Any]:
    names = agent_names([mote.agent.name for mote in build.motes])
    lives = [life_figures(life) for life in battery_life(build)]
    return {
        "generator": "mdrgen",
        "format": FORMAT,
        "model": build.deployment.model_name,
        "period_seconds": build.deployment.period,
        "agents": [_agent(build, *pair) for pair in zip(build.motes, names, strict=True)],
        **({"radio": radio_manifest(build, policy(build), names)} if len(names) > 1 else {}),
        **({"batteries": lives, "first_to_die": lives[0]["agent"]} if lives else {}),
    }


def manifest_text(content: dict[str, Any]) -> str:
    # With an indent, json falls back on its encoder in Python, which a fleet would wait for.
    return msgspec.json.format(json.dumps(content, allow_nan=False), indent=2) + "\n"


def _agent(build: Build, mote: Mote, names: AgentNames) -> dict[str, Any]:
    deployment, solved = build.deployment, _SERVING_ONLY
    if mote.problem and mote.solution:
        solved = _promise(mote.problem) | _solution(mote.solution) | _step(build, mote)
        if rates := mote.solution.published.error_rates:
            solved["error_rates"] = dict(zip(mote.problem.inferred_states, rates, strict=True))
            solved["expected_accuracy"] = mote.solution.published.accuracy
        if run := mote.solution.published.long_run:
            solved |= timing_figures(mote.problem, run)
    return {
        "name": mote.agent.name,
        "prefix": names.prefix,
        "header": names.header,
        "sources": [names.source],
        "sensors": [_sensor(deployment, name) for name in mote.sensors],
        "groups": _groups(deployment, mote),
        "scale": mote.agent.settings.scale,
        **solved,
    }


def _groups(deployment: Deployment, mote: Mote) -> list[dict[str, Any]]:
    members: dict[tuple[str, str], list[str]] = {}
    for spec in inputs_of(deployment, mote.sensors) if deployment.groups else ():
        for group in spec.groups:
            members.setdefault((spec.owner, group), []).append(spec.variable)
    return [
        {"name": name, "owner": owner, "cost": deployment.groups[name], "sensors": sensors}
        for (owner, name), sensors in members.items()
    ]


def _sensor(deployment: Deployment, name: str) -> dict[str, Any]:
    spec = deployment.sensors[name]
    entry = {"variable": name, "states": list(deployment.network[name].states), **_reading(spec)}
    return {**entry, "signal": asdict(spec.signal)} if spec.signal else entry


def _step(build: Build, mote: Mote) -> dict[str, Any]:
    deployment = build.deployment
    return {
        "inputs": [_input(deployment, spec) for spec in inputs_of(deployment, mote.sensors)],
        "step_id": step_id(deployment, mote),
        "flash_bytes": step_of(deployment, mote).flash_bytes,
        "memory_bytes": memory_of(build, mote).size,
    }


def _input(deployment: Deployment, spec: SensorSpec) -> dict[str, Any]:
    entry = {"name": spec.variable, "column": spec.column, **_reading(spec)}
    if spec.conversion is None:
        entry["states"] = list(deployment.network[spec.variable].states)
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


def _promise(problem: Problem) -> dict[str, Any]:
    settings = problem.settings
    return {
        "outputs": [_output(problem, output) for output in problem.outputs],
        **problem.promise.stated(),
        "joint": settings.joint,
        "minimize": settings.minimize,
        "flash": settings.flash,
        "search": settings.search,
        "most_silent": settings.most_silent,
    }


def _output(problem: Problem, output: Output) -> dict[str, Any]:
    variables = [name for name, _ in output]
    states = [problem.network[name].states[state] for name, state in output]
    entry = {"variable": ",".join(variables), "state": ",".join(states)}
    return {**entry, "variables": variables, "states": states} if problem.settings.joint else entry


def _solution(solution: Solution) -> dict[str, Any]:
    table, certificate = solution.table, solution.published
    rates = {
        "alarm_rates": [asdict(rates) for rates in certificate.alarm_rates],
        "failure_rates": list(certificate.failure_rates),
    }
    return {
        "guarantee": certificate.guarantee,
        "shown": certificate.method,
        "worst_error": certificate.worst_error,
        "optimal": solution.optimal,
        "cost_floor": solution.cost_floor,
        "strategy": solution.strategy,
        "table": table.digest,
        "table_bytes": len(table.data),
        "nodes": table.nodes,
        "leaves": certificate.leaves,
        "expected_reads": certificate.expected_reads,
        "expected_messages": certificate.expected_messages,
        "expected_cost": certificate.expected_cost,
        "worst_cost": certificate.worst_cost,
        **{key: value for key, value in rates.items() if value},
    }
