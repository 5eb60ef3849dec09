"""Builds the fleet's image, and runs each of its nodes as if that were an agent's own C."""

from collections.abc import Hashable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import numpy as np

from mdrgen.build import Build
from mdrgen.codegen.fleet_view import FLEET_HEADER, FLEET_SOURCE, fleet_memory, port_constants
from mdrgen.codegen.radio_view import RADIO_SOURCE
from mdrgen.problem.reference import draw
from mdrgen.verify.agents import CAgent, require_files
from mdrgen.verify.checker import Checker
from mdrgen.verify.host import HostRunner, load_agents
from mdrgen.verify.readings import complete, edge_paths


@contextmanager
def load_fleet(
    folder: Path, build: Build, agents: Sequence[CAgent], sanitize: bool
) -> Iterator[dict[str, HostRunner]]:
    """Yield a runner of mdr_fleet.c for each agent's name. A lone agent has no fleet."""
    if len(agents) == 1:
        yield {}
        return
    sources = [folder / FLEET_SOURCE, folder / RADIO_SOURCE]
    require_files([folder / FLEET_HEADER, *sources])
    constants = (("MDR_FLEET_NODES", len(agents)), *port_constants(build))
    steps = not any(spec.signal for spec in build.deployment.sensors.values())
    state_bytes = fleet_memory([agent.view for agent in agents]).state_bytes
    firsts: dict[Hashable, CAgent] = {}
    nodes: list[CAgent] = []
    for agent in agents:
        node = replace(agent, prefix="mdr_node", header="mdr_node.h", sources=(), converts=True)
        view = agent.view
        memory = replace(view.fleet_memory, state_bytes=state_bytes if view.state_type else 0)
        node = replace(node, decides=bool(view.step) and not view.state_type, resumes=False)
        node = replace(node, memory=memory if agent.memory and steps else None)
        node = replace(node, original=firsts.get(node.shape), constants=() if nodes else constants)
        firsts.setdefault(node.shape, node)
        nodes.append(node)
    with load_agents(nodes, folder, sanitize, sources) as runners:
        yield {
            name: _as_node(runners[name], node)
            for name, node in zip(runners, build.deployment.node_ids, strict=True)
        }


def _as_node(runner: HostRunner, node: int) -> HostRunner:
    """Nodes share only the harness that calls them, so none stands for another."""
    name = f"{FLEET_SOURCE} as {runner.agent.name}"
    return replace(
        runner, node=node, agent=replace(runner.agent, name=name, prefix="mdr_fleet", original=None)
    )


def check_nodes(checker: Checker, rng: np.random.Generator) -> None:
    """Show that the image gives each of these nodes its table, by taking it down every edge."""
    problem = checker.problem
    edges = edge_paths(checker.diagram, len(problem.sensors))
    drawn = draw(problem, len(edges) + 1, rng)
    rows = np.concatenate([complete(problem, edges, drawn[1:]), drawn[:1]])
    checker.against_table(rows)
