"""A simulation from end to end."""

from collections.abc import Sequence
from dataclasses import astuple
from pathlib import Path

import numpy as np

from mdrgen.backend.radio.policy import policy
from mdrgen.check.simulate.audit import Audit
from mdrgen.check.simulate.conditions import Conditions, what_is_dead, worlds
from mdrgen.check.simulate.controllers import ControllerAudit
from mdrgen.check.simulate.engine import GROUP, Engine
from mdrgen.check.simulate.result import Effort, Simulation
from mdrgen.check.verify.agents import c_agents, deduplicated
from mdrgen.check.verify.dead_inputs import DeadInputs
from mdrgen.check.verify.motes import fleet_program, lone_program, own_programs, running_programs
from mdrgen.common.errors import InputError, Place
from mdrgen.common.progress import Progress, quiet
from mdrgen.program.program import Program
from mdrgen.program.significance import DOUBT
from mdrgen.project.build import Build, shared_tables
from mdrgen.project.output import read_output
from mdrgen.project.output.sources import check_sources

_ROUNDS = 10_000
_MOTE_ROUNDS = 2_000_000
"""Events are rare, so motes with memory get this many rounds between them: a second or two."""


def simulate_output(
    folder: Path | str,
    *,
    rounds: int | None = None,
    seed: int = 0,
    loss: float | None = None,
    delay: float = 0.0,
    duplicate: float = 0.0,
    dead: int | Sequence[str] = 0,
    fleet: bool = False,
    progress: Progress = quiet,
) -> Simulation:
    """Run the C that is in a folder, all agents together, on worlds drawn from their model.

    `rounds` is by default 10,000, or more for a few motes with memory. `loss` is by default the
    deployment's. `dead` names agents and physical sensors, or says how many agents to draw. With
    `fleet`, the motes run the fleet's image. A broken promise, a mote that goes blind, or C that
    misbehaves, is a `CheckError`. The folder is only read.
    """
    folder = Path(folder)
    build = read_output(folder)
    check_sources(folder)
    if not build.deployment.has_model:
        raise InputError(
            "was fitted to a log, so it has no model to draw worlds from. To see how it does, run "
            "it on a log with mdrgen replay",
            Place(str(folder)),
        )
    loss = build.deployment.radio.loss if loss is None else loss
    gone, dead_sensors = what_is_dead(build, dead, seed)
    fleet = fleet and len(build.motes) > 1
    problems = (mote.problem for mote in build.motes if mote.problem and mote.problem.remembers)
    truths = list(dict.fromkeys(problem.inferred[0] for problem in problems))
    if rounds is None:
        rounds = max(_ROUNDS, _MOTE_ROUNDS // len(build.motes) if truths else 0)
    conditions = Conditions(rounds, seed, loss, delay, duplicate, gone, fleet, dead_sensors)
    nodes, audits = policy(build), _audits(build, conditions, truths)
    groups = {node: group for group, audit in enumerate(audits) for node in audit.members}
    progress("building the C")
    agents = c_agents(folder, build)
    if fleet or len(agents) == 1:
        programs = [fleet_program(agents) if fleet else lone_program(agents[0])]
    else:
        programs = own_programs(deduplicated(agents, folder), tables_built=False)
    engine = Engine(build, nodes, groups, conditions, len(truths))
    with running_programs("mdr_simulate.c", programs, folder, engine.shared_bytes) as child:
        for collected in engine.run(child, worlds(build.deployment, truths, conditions, progress)):
            for group, audit in enumerate(audits):
                audit.add(collected, np.flatnonzero(collected.records[:, GROUP] == group))
    tests = 1 + sum(audit.tests for audit in audits)
    for audit in audits:
        audit.check_rates(DOUBT / tests)
    tables = tuple(audit.result() for audit in audits)
    efforts = [astuple(audit.effort(nodes[audit.members[0]])) for audit in audits]
    return Simulation(
        conditions,
        len(nodes),
        sum(table.decisions for table in tables),
        sum(table.no_reading for table in tables),
        max((t.worst_error for t in tables if t.worst_error is not None), default=None),
        Effort(*np.average(efforts, 0, [len(audit.members) for audit in audits]).tolist()),
        _everything(build, list(groups)),
        engine.traffic,
        tables,
    )


def _audits(build: Build, conditions: Conditions, truths: Sequence[str]) -> list[Audit]:
    """Group live motes by table. For a promise about rates, those that hear less go apart."""
    dead, audits = set(conditions.dead), list[Audit]()
    same_radio = conditions.loss == build.deployment.radio.loss and not conditions.delay
    for table in shared_tables(build):
        promise, members = table.program.promise, dict[bool, list[int]]()
        by_rates = promise.risk or not promise.per_reading
        for node in table.nodes:
            if (program := build.motes[node].program) and program.name not in dead:
                peers = {program.sensors[request[0]].owner for request in program.requests}
                silenced = (dead or conditions.dead_sensors) and _check_dead(program, conditions)
                hears_less = silenced or (peers and (peers & dead or not same_radio))
                members.setdefault(not (by_rates and hears_less), []).append(node)
        kind = ControllerAudit if table.program.remembers else Audit
        audits += [kind(build, nodes, like, conditions, truths) for like, nodes in members.items()]
    return sorted(audits, key=lambda audit: audit.members[0])


def _check_dead(program: Program, conditions: Conditions) -> bool:
    """Refuse a mote with a period that goes blind, and say whether it has lost any sensor."""
    mote = DeadInputs(program)
    lost = {name: mote.inputs.get(name) for name in conditions.dead_sensors}
    lost |= {name: sensors for name, sensors in mote.peers.items() if name in conditions.dead}
    names = [name for name, sensors in lost.items() if sensors]
    # A promise about each reading is checked in each round. With several inputs gone, a table may
    # rightly give one answer for all that the others can read.
    several = len(names) > 1 and program.promise.per_reading
    if names and program.settings.period is not None and not several:
        mote.check(names, frozenset().union(*filter(None, lost.values())))
    return bool(names)


def _everything(build: Build, deciding: Sequence[int]) -> Effort:
    """Count all that each mote can reach, as `compile` does: a dead peer's price is paid too."""
    deployment = build.deployment
    owned = {}
    for agent in deployment.agents:
        items = deployment.sampling_items(deployment.specs(agent.sensors))
        owned[agent.name] = [len(agent.sensors), bool(agent.sensors), sum(i.price for i in items)]
    of_all, totals = np.sum(list(owned.values()), axis=0), np.zeros(4)
    for node in deciding:
        agent = build.motes[node].agent
        reached = of_all
        if agent.peers is not None:
            reached = np.sum([owned[n] for n in dict.fromkeys([agent.name, *agent.peers])], axis=0)
        reads, owners, cost = reached
        messages = owners - bool(agent.sensors)
        cost += agent.settings.wake_cost + messages * deployment.radio.cost
        totals += reads, messages, messages > 0, cost
    return Effort(*(totals / len(deciding)).tolist())
