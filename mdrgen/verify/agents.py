"""Each agent as a caller of its C sees it, and the harness that calls it."""

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from mdrgen.arrays import Ints
from mdrgen.build import Build, Mote
from mdrgen.codegen.files import fill
from mdrgen.codegen.step.memory import Memory
from mdrgen.codegen.view import AgentView, agent_views
from mdrgen.deployment.inputs import inputs_of
from mdrgen.deployment.signals import NO_VALUE
from mdrgen.errors import CheckError, Place
from mdrgen.evaluate.batch import describe_reading
from mdrgen.files import shipped
from mdrgen.program.sensors import SensorSpec

AGENTS_PER_FILE = 50
"""Past this many, agents' sources are compiled together, which halves a fleet's build."""


@dataclass(frozen=True, eq=False)
class CAgent:
    view: AgentView
    name: str
    prefix: str
    header: str
    sources: tuple[Path, ...]
    sensors: tuple[SensorSpec, ...]
    """The sensors that `NAME_decide` may read."""

    columns: int
    """Numbers in an answer; 0 for an agent that only serves readings."""

    field: str
    """Column i of the result, in C."""

    converts: bool
    """Whether it has `NAME_state`."""

    constants: tuple[tuple[str, int], ...]
    """What its header must define."""

    decides: bool
    """Whether it has `NAME_decide`."""

    inputs: tuple[str, ...]
    """The inputs that `NAME_step` may read."""

    memory: Memory | None
    """The layout of `NAME_memory`; None if it has no `NAME_step`."""

    sleeps: bool
    """Whether it has `result.sleep`."""

    resumes: bool = True
    """Whether `NAME_resume` is tried beside `NAME_step`."""

    original: "CAgent | None" = None
    """An earlier agent whose C is the same program, and is built and run in place of this one's."""

    @property
    def memory_bytes(self) -> int:
        return self.memory.size if self.memory else 0

    @property
    def has_two_forms(self) -> bool:
        """Whether `MDR_STEP_IN_CODE` chooses between two forms of its `NAME_step`."""
        logic = self.view.step.logic if self.memory_bytes and self.view.step else None
        return bool(logic and logic.branches and (logic.comparisons or logic.converter))

    @property
    def shape(self) -> Hashable:
        """All that the harness knows of it."""
        calls = self.converts, self.decides, self.sleeps
        return (
            len(self.sensors),
            len(self.inputs),
            self.columns,
            self.field,
            self.memory_bytes,
            calls,
        )

    def show(self, readings: Ints) -> str:
        """Return one row of readings in the user's names."""
        return ", ".join(map(describe_reading, self.sensors, readings.tolist())) or "none"

    def show_step(self, raw: Ints, memory: Ints) -> str:
        """Return the arguments of one step, as indented lines to follow a message."""
        values = ("MDR_NO_VALUE" if value == NO_VALUE else value for value in raw.tolist())
        inputs = ", ".join(f"{n}={v}" for n, v in zip(self.inputs, values, strict=True))
        return f"\n  raw values:  {inputs or 'none'}\n  memory:      {memory.tobytes().hex(' ')}"


def c_agents(folder: Path, build: Build) -> list[CAgent]:
    """Return each of the build's motes, with its files in `folder`."""
    parts = zip(build.motes, agent_views(build), strict=True)
    agents = [_c_agent(build, mote, view, [folder / view.names.source]) for mote, view in parts]
    require_files(path for agent in agents for path in (folder / agent.header, *agent.sources))
    return agents


def require_files(paths: Iterable[Path]) -> None:
    for path in paths:
        if not path.is_file():
            raise CheckError("is missing; compile again", Place(str(path)))


def _c_agent(build: Build, mote: Mote, view: AgentView, sources: Sequence[Path]) -> CAgent:
    program, prefix = mote.program, view.names.prefix
    bound = program is not None and not program.promise.decides
    sizes = [(f"{prefix}_SENSORS", len(mote.sensors))]
    steps = program is not None and build.format > 1
    if program:
        sizes.append((f"{prefix}_OUTPUTS", len(view.outputs)))
    if bound:
        sizes.append((f"{prefix}_SCALE", view.scale))
    if steps:
        sizes += [(f"{prefix}_INPUTS", len(view.inputs)), *((i.name, i.index) for i in view.inputs)]
    return CAgent(
        view,
        mote.agent.name,
        prefix,
        view.names.header,
        tuple(sources),
        mote.specs[: program.readable] if program else (),
        len(view.outputs) if bound else int(program is not None),
        "p[i]" if bound else "decision",
        view.converts,
        (*sizes, *view.constants),
        view.decides,
        tuple(spec.variable for spec in inputs_of(build.deployment, mote.sensors)),
        view.memory if steps else None,
        view.sleeps,
    )


def write_harness(path: Path, template: str, **values: object) -> Path:
    path.write_text(fill(f"verify/{template}", **values), encoding="utf-8")
    return path


def trial_sources(agents: Sequence[CAgent], work: Path) -> list[Path]:
    """Return all the C that `mdr_trial` needs to run these agents, writing some into `work`."""
    together = len(agents) > AGENTS_PER_FILE
    places = {agent: index for index, agent in enumerate(agents)}
    indices = [places[agent.original or agent] for agent in agents]
    adapters = [
        write_harness(
            work / f"mdr_agents{first}.c",
            "agents.c.j2",
            agents=agents[first : first + AGENTS_PER_FILE],
            first=first,
            together=together,
        )
        for first in range(0, len(agents), AGENTS_PER_FILE)
    ]
    return [
        *(source for agent in agents for source in agent.sources if not together),
        *adapters,
        write_harness(work / "mdr_list.c", "list.c.j2", indices=indices),
        shipped("host") / "mdr_trial.c",
        shipped("host") / "mdr_step_trial.c",
    ]
