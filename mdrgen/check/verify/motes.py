"""Puts each mote's C, radio and all, behind the `mdr_program` of host/mdr_mote.h."""

from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from enum import IntEnum
from pathlib import Path

import numpy as np

from mdrgen.backend.codegen.files import firmware_file
from mdrgen.backend.codegen.fleet_view import FLEET_SOURCE, fleet_memory
from mdrgen.backend.codegen.radio_view import RADIO_SOURCE, radio_files
from mdrgen.backend.codegen.step.memory import Memory
from mdrgen.check.verify.agents import CAgent, require_files, write_harness, write_in_parts
from mdrgen.check.verify.compilers import include_options
from mdrgen.check.verify.host import Child, running
from mdrgen.check.verify.readings import edge_values
from mdrgen.common.files import shipped
from mdrgen.project.build import Mote


class Gives(IntEnum):
    """The kinds of answer in host/mdr_mote.h."""

    PROBABILITIES = 0
    DECISION = 1
    ACTION = 2

    @classmethod
    def of(cls, mote: Mote) -> "Gives":
        if mote.program and mote.program.remembers:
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

    @property
    def raw_values(self) -> Iterator[list[int]]:
        """For a lone agent: a raw value for each state of each sensor."""
        for spec in self.agents[0].mote.specs:
            edges = edge_values(spec)
            yield [
                int(edges[np.argmax(spec.states_of(edges) == s)]) for s in range(len(spec.states))
            ]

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


def lone_program(agent: CAgent) -> MoteProgram:
    derived = agent.view.step and agent.view.step.signals
    files = [agent.header] if derived else [path.name for path in agent.sources]
    return MoteProgram(agent.prefix, [agent], files, lone=agent)


def own_programs(agents: Sequence[CAgent], tables_built: bool) -> list[MoteProgram]:
    """Return each agent's. With `tables_built`, the agents' own sources come from a library."""
    programs = []
    for agent in agents:
        # The radio of an agent with no `NAME_decide` has its own copy of the table.
        duplicate = agent if agent.original and agent.decides else None
        included = agent.decides and not (tables_built or duplicate)
        files = [path.name for path in agent.sources if included]
        files += radio_files(Path(agent.header).stem)
        programs.append(MoteProgram(agent.prefix, [agent], files, duplicate))
    return programs


def fleet_program(agents: Sequence[CAgent]) -> MoteProgram:
    return MoteProgram("mdr_fleet", agents, [FLEET_SOURCE])


def running_programs(
    driver: str,
    programs: Sequence[MoteProgram],
    folder: Path,
    size: int,
    sanitize: bool = False,
    libraries: Sequence[Path] = (),
) -> AbstractContextManager[Child]:
    """Build these programs from `folder` with a `driver`, and load them as `running` does."""
    # The drivers call the radio in any case, and a lone agent's folder has none.
    radio = (shipped("firmware") if programs[0].lone else folder) / RADIO_SOURCE
    require_files([radio, *(folder / name for program in programs for name in program.files)])

    def sources(work: Path) -> list[Path]:
        if programs[0].walks_table:  # The folder's walker may be an earlier release's.
            for name in ("mdr_table.h", "mdr_walker.h"):
                (work / name).write_text(firmware_file(name), encoding="utf-8")
        listed = write_harness(work, "mote_list.c", count=len(programs))
        return [listed, *write_in_parts(work, "motes", programs), radio]

    options = include_options([radio.parent])
    return running(driver, sources, folder, size, sanitize, options, libraries)
