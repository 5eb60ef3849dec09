"""Puts each mote's C, radio and all, behind the `mdr_program` of host/mdr_mote.h."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum
from pathlib import Path

from mdrgen.build import Mote
from mdrgen.codegen.files import firmware_file
from mdrgen.codegen.fleet_view import FLEET_SOURCE, fleet_memory
from mdrgen.codegen.radio_view import radio_files
from mdrgen.codegen.step.memory import Memory
from mdrgen.deployment.deployment import Deployment
from mdrgen.deployment.inputs import states_of
from mdrgen.verify.agents import AGENTS_PER_FILE, CAgent, require_files, write_harness
from mdrgen.verify.thresholds import edge_values


class Gives(IntEnum):
    """The kinds of answer in host/mdr_mote.h."""

    PROBABILITIES = 0
    DECISION = 1
    ACTION = 2

    @classmethod
    def of(cls, mote: Mote) -> "Gives":
        if mote.problem and mote.problem.remembers:
            return cls.ACTION
        return cls(mote.agent.settings.promise.decides)


@dataclass(frozen=True)
class MoteProgram:
    """What one mote runs, or all of them."""

    prefix: str
    agents: Sequence[CAgent]
    files: Sequence[str]
    duplicate: CAgent | None = None
    """The agent, if it walks the table of its `original`."""

    lone: CAgent | None = None
    """The agent, if it has no radio."""

    raw_values: Sequence[Sequence[int]] = ()
    """For a lone agent: a raw value for each state of each sensor."""

    @property
    def is_fleet(self) -> bool:
        return len(self.agents) > 1

    @property
    def mtu(self) -> str:
        return "0" if self.lone else "MDR_FLEET_MTU" if self.is_fleet else f"{self.prefix}_MTU"

    @property
    def fields(self) -> list[str]:
        """Column i of an answer, in C: under a bound, then for a decision."""
        used = {agent.field for agent in self.agents if agent.columns}
        return [field for field in ("p[i]", "decision") if field in used]

    @property
    def remembers(self) -> bool:
        return any(agent.view.state_type for agent in self.agents)

    @property
    def memory(self) -> Memory:
        """The layout of its memory, if it `remembers`."""
        views = [agent.view for agent in self.agents]
        return fleet_memory(views) if self.is_fleet else views[0].memory

    @property
    def walks_table(self) -> bool:
        """Whether the harness has a copy of the table, because the agent takes no states."""
        return self.files == [self.agents[0].header]


def lone_program(deployment: Deployment, mote: Mote, agent: CAgent) -> MoteProgram:
    if agent.view.step and agent.view.step.signals:
        return MoteProgram(agent.prefix, [agent], [agent.header], lone=agent)
    raw_values = []
    for name in mote.sensors if agent.view.state_type else ():
        edges = edge_values(deployment, deployment.sensors[name])
        states = states_of(deployment, deployment.sensors[name], edges)
        raw = dict(zip(states.tolist(), edges.tolist(), strict=True))
        count = len(deployment.network[name].states)
        raw_values.append([raw.get(state, int(edges[0])) for state in range(count)])
    return MoteProgram(agent.prefix, [agent], _own_files(agent), lone=agent, raw_values=raw_values)


def own_programs(agents: Sequence[CAgent], tables_built: bool) -> list[MoteProgram]:
    """Return each agent's. With `tables_built`, the agents' own sources come from a library."""
    programs = []
    for agent in agents:
        # The radio of an agent with no `NAME_decide` has its own copy of the table.
        duplicate = agent if agent.original and agent.decides else None
        files = _own_files(agent) if agent.decides and not (tables_built or duplicate) else []
        files += radio_files(Path(agent.header).stem)
        programs.append(MoteProgram(agent.prefix, [agent], files, duplicate))
    return programs


def fleet_program(agents: Sequence[CAgent]) -> MoteProgram:
    return MoteProgram("mdr_fleet", agents, [FLEET_SOURCE])


def program_sources(programs: Sequence[MoteProgram], folder: Path, work: Path) -> list[Path]:
    """Write into `work` the C that includes these programs from `folder`, and lists them."""
    require_files(folder / name for program in programs for name in program.files)
    if any(program.walks_table for program in programs):
        for name in ("mdr_table.h", "mdr_walker.h"):  # The folder's may be an earlier release's.
            (work / name).write_text(firmware_file(name), encoding="utf-8")
    # An agent's file must not be hidden by one of these, so their names begin like no agent's.
    return [
        write_harness(work / "mdr_programs.c", "mote_list.c.j2", count=len(programs)),
        *(
            write_harness(
                work / f"mdr_programs{first}.c",
                "motes.c.j2",
                motes=programs[first : first + AGENTS_PER_FILE],
                first=first,
            )
            for first in range(0, len(programs), AGENTS_PER_FILE)
        ),
    ]


def _own_files(agent: CAgent) -> list[str]:
    return [path.name for path in agent.sources]
