"""Each agent as a caller of its C sees it, and the harness that calls it."""

import re
from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from mdrgen.backend.codegen.files import fill
from mdrgen.backend.codegen.fleet_view import FLEET_SOURCE, fleet_memory, port_constants
from mdrgen.backend.codegen.step.memory import Memory
from mdrgen.backend.codegen.view import AgentView, agent_views
from mdrgen.check.verify.compilers import preprocess
from mdrgen.common.errors import CheckError, Place
from mdrgen.common.files import scratch_folder, shipped
from mdrgen.program.program import Program
from mdrgen.program.sensors import SensorSpec
from mdrgen.project.build import Build, Mote

AGENTS_PER_FILE = 50
"""Past this many, agents' sources are compiled together, which halves a fleet's build."""

_MARK = "mdr_next_agent"
"""No agent's identifier begins like this, so it separates one agent's text from the next."""


@dataclass(frozen=True, eq=False)
class CAgent:
    mote: Mote
    view: AgentView
    name: str
    prefix: str
    header: str
    sources: tuple[Path, ...]
    constants: tuple[tuple[str, int], ...]
    """What its header must define."""

    converts: bool
    """Whether it has `NAME_state`."""

    decides: bool
    """Whether it has `NAME_decide`."""

    memory: Memory | None
    """The layout of `NAME_memory`; None if it has no `NAME_step`."""

    resumes: bool = True
    """Whether `NAME_resume` is tried beside `NAME_step`."""

    original: "CAgent | None" = None
    """An earlier agent whose C is the same program, and is built and run in place of this one's."""

    @property
    def program(self) -> Program:
        """Only for an agent that infers something."""
        assert self.mote.program
        return self.mote.program

    @property
    def sensors(self) -> tuple[SensorSpec, ...]:
        """The sensors that `NAME_decide` may read."""
        return self.mote.specs[: self.program.readable] if self.mote.program else ()

    @property
    def inputs(self) -> tuple[str, ...]:
        """The inputs that `NAME_step` may read."""
        return tuple(spec.variable for spec in self.program.inputs) if self.mote.program else ()

    @property
    def field(self) -> str:
        """Column i of the result, in C."""
        return "p[i]" if self.mote.program and not self.program.promise.decides else "decision"

    @property
    def columns(self) -> int:
        """How many columns the result has; 0 for an agent that only serves readings."""
        return len(self.view.outputs) if self.field == "p[i]" else int(bool(self.mote.program))

    @property
    def memory_bytes(self) -> int:
        return self.memory.size if self.memory else 0

    @property
    def has_two_forms(self) -> bool:
        """Whether `MDR_STEP_IN_CODE` chooses between two forms of its `NAME_step`."""
        logic = self.view.step.logic if self.memory and self.view.step else None
        return bool(logic and logic.branches and (logic.comparisons or logic.converter))

    @property
    def shape(self) -> Hashable:
        """All that the harness knows of it."""
        sizes = len(self.sensors), len(self.inputs), self.columns, self.memory_bytes
        return sizes, self.field, self.converts, self.decides, self.view.sleeps


def c_agents(folder: Path, build: Build) -> list[CAgent]:
    """Return each of the build's motes, with its files in `folder`."""
    agents = []
    for mote, view in zip(build.motes, agent_views(build), strict=True):
        program, names = mote.program, view.names
        require_files([folder / names.header, folder / names.source])
        sizes, steps = {"SENSORS": len(mote.sensors)}, program and build.format > 1
        if program:
            sizes["OUTPUTS"] = len(view.outputs)
        if program and not program.promise.decides:
            sizes["SCALE"] = view.scale
        if steps:
            sizes["INPUTS"] = len(view.inputs)
        constants = [(f"{names.prefix}_{word}", size) for word, size in sizes.items()]
        constants += [*((each.name, each.index) for each in view.inputs if steps), *view.constants]
        files = names.prefix, names.header, (folder / names.source,)
        calls = view.converts, view.decides, view.memory if steps else None
        agents.append(CAgent(mote, view, mote.agent.name, *files, tuple(constants), *calls))
    return agents


def fleet_nodes(build: Build, agents: Sequence[CAgent]) -> list[CAgent]:
    """Return the agents as host/mdr_node.h presents them: as nodes of the fleet's image.

    Nodes of one shape share the harness that calls them, which is that of their `original`.
    """
    constants = (("MDR_FLEET_NODES", len(agents)), *port_constants(build))
    steps = not any(spec.signal for mote in build.motes for spec in mote.specs)
    state_bytes = fleet_memory([agent.view for agent in agents]).state_bytes
    firsts: dict[Hashable, CAgent] = {}
    nodes: list[CAgent] = []
    for agent in agents:
        view, name = agent.view, f"{FLEET_SOURCE} as {agent.name}"
        memory = replace(view.fleet_memory, state_bytes=state_bytes if view.state_type else 0)
        files = "mdr_node", "mdr_node.h", (), () if nodes else constants
        decides = bool(view.step) and not view.state_type
        calls = True, decides, memory if agent.memory and steps else None
        node = CAgent(agent.mote, view, name, *files, *calls, resumes=False)
        nodes.append(_sharing(node, firsts.setdefault(node.shape, node)))
    return nodes


def deduplicated(agents: Sequence[CAgent], folder: Path) -> list[CAgent]:
    """Return the agents, each with its `original` if an earlier one has the same program.

    After the preprocessor, their texts then differ in the prefix alone. So an agent whose files
    were edited is built by itself, unless the edit changes nothing.
    """
    if len(agents) <= AGENTS_PER_FILE:
        return list(agents)
    firsts: dict[Hashable, CAgent] = {}
    found = []
    for agent, text in zip(agents, _preprocessed(agents, folder), strict=True):
        # Continued lines are indented by the length of the prefix, so spaces do not count.
        program = " ".join(re.sub(rf"\b{agent.prefix}_", "@", text).split())
        found.append(_sharing(agent, firsts.setdefault((program, agent.shape), agent)))
    return found


def _sharing(agent: CAgent, first: CAgent) -> CAgent:
    return agent if first is agent else replace(agent, original=first)


def _preprocessed(agents: Sequence[CAgent], folder: Path) -> Iterator[str]:
    # An edit may be in the form of NAME_step that only some processors get.
    forms = range(2 if any(agent.has_two_forms for agent in agents) else 1)
    with scratch_folder() as work:
        for source in write_in_parts(work, "deduplicate", agents, mark=_MARK):
            texts = (preprocess(source, [folder], [f"-DMDR_STEP_IN_CODE={n}"]) for n in forms)
            yield from map("".join, zip(*(text.split(_MARK)[1:] for text in texts), strict=True))


def require_files(paths: Iterable[Path]) -> None:
    for path in paths:
        if not path.is_file():
            raise CheckError("is missing; compile again", Place(str(path)))


def write_harness(work: Path, template: str, prefix: str = "", /, **values: object) -> Path:
    """Fill in templates/verify/TEMPLATE.j2. No agent's files begin with mdr_, so it hides none."""
    path = work / f"mdr_{prefix}{template}"
    path.write_text(fill(f"verify/{template}.j2", **values), encoding="utf-8")
    return path


def write_in_parts(work: Path, name: str, agents: Sequence[object], **values: object) -> list[Path]:
    """Write the harness NAME.c once for every `AGENTS_PER_FILE` agents."""
    starts = range(0, len(agents), AGENTS_PER_FILE)
    parts = {first: agents[first : first + AGENTS_PER_FILE] for first in starts}
    return [
        write_harness(work, f"{name}.c", f"{first}_", agents=some, first=first, **values)
        for first, some in parts.items()
    ]


def trial_sources(agents: Sequence[CAgent], work: Path) -> list[Path]:
    """Return all the C that `mdr_trial` needs to run these agents, writing some into `work`."""
    together = len(agents) > AGENTS_PER_FILE
    places = {agent: index for index, agent in enumerate(agents)}
    return [
        *(source for agent in agents for source in agent.sources if not together),
        *write_in_parts(work, "agents", agents, together=together),
        write_harness(work, "list.c", indices=[places[a.original or a] for a in agents]),
        shipped("host") / "mdr_trial.c",
        shipped("host") / "mdr_step_trial.c",
    ]
