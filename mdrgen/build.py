"""A compiled deployment: every agent with its certified table."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields, is_dataclass, replace
from functools import cached_property
from typing import Any, cast

from mdrgen.certify.certificate import Certificate
from mdrgen.deployment.deployment import Agent, Deployment
from mdrgen.problem.problem import Problem
from mdrgen.problem.requests import UNSPLIT, Requests
from mdrgen.table.decode import decode
from mdrgen.table.diagram import Diagram
from mdrgen.table.table import Table
from mdrgen.text import listing, significant

FORMAT = 3
"""The format of an output folder. Raise it when the record, the tables or the C's calls change.

Format 1 is from mdrgen 0.1: its C has no `NAME_step`, and its radio speaks wire format 1.
Format 2 is from mdrgen 0.2: its `NAME_memory` has a shorter check, and none on moving averages.
"""


@dataclass(frozen=True, eq=False)
class Solution:
    """A certified table. Agents whose problems are equal up to renaming share one object."""

    table: Table
    certificate: Certificate
    optimal: bool
    """Whether the optimum of `cost` or `leaves` was proved."""

    strategy: str = ""
    """The name of the search strategy that found the table."""

    cost_floor: float | None = None
    """No table that keeps the promise with the same requests costs less. None if not known."""

    requests: Requests = UNSPLIT
    """How the compiler split the peers' sensors. `Mote.problem` is already split that way."""

    @cached_property
    def published(self) -> Certificate:
        """The certificate as files give it: to 12 digits, for the last ones vary by processor."""
        return cast(Certificate, _rounded(self.certificate))


@dataclass(frozen=True, eq=False)
class Mote:
    """One compiled agent. One that only serves readings has no problem and no solution."""

    agent: Agent
    problem: Problem | None
    solution: Solution | None

    @cached_property
    def sensors(self) -> tuple[str, ...]:
        """The sensors by their index in C: the problem's, then the rest of the agent's own."""
        used = [sensor.variable for sensor in self.problem.sensors] if self.problem else []
        return tuple(dict.fromkeys([*used, *self.agent.sensors]))


@dataclass(frozen=True, eq=False)
class Build:
    deployment: Deployment
    motes: tuple[Mote, ...]
    format: int = FORMAT
    """The format of the folder that it was read from, which says what C is in that folder."""

    seals: Mapping[str, str] = field(default_factory=dict)
    """What lets a later compile reuse each solution: see `output.reuse`."""


@dataclass(frozen=True, eq=False)
class SharedTable:
    """Agents whose problems are equal up to renaming, and the one table that they all run."""

    names: list[str]
    nodes: list[int]
    """Their places among the build's motes."""

    problem: Problem
    """The problem of the first agent, with its names."""

    solution: Solution

    @property
    def label(self) -> str:
        return listing(self.names, 1)

    @cached_property
    def diagram(self) -> Diagram:
        return decode(self.solution.table, self.problem)

    @property
    def sensors_read(self) -> list[int]:
        """The sensors that some path reads. A controller's root reads its memory, which is none."""
        read = {node.sensor for node in self.diagram.nodes}
        return sorted(read - {len(self.problem.sensors)})


def shared_tables(build: Build) -> list[SharedTable]:
    """Group the agents that infer by their table, in the order of the deployment."""
    tables: dict[Solution, SharedTable] = {}
    for node, mote in enumerate(build.motes):
        if mote.problem and (solution := mote.solution):
            table = tables.setdefault(solution, SharedTable([], [], mote.problem, solution))
            table.names.append(mote.agent.name)
            table.nodes.append(node)
    return list(tables.values())


def _rounded(value: Any) -> Any:
    if isinstance(value, float):
        return significant(value, 12)
    if isinstance(value, tuple):
        return tuple(map(_rounded, value))
    if is_dataclass(value) and not isinstance(value, type):
        return replace(value, **{f.name: _rounded(getattr(value, f.name)) for f in fields(value)})
    return value
