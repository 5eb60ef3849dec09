"""All that the templates print for an agent, finished: no text in it needs escaping."""

from collections.abc import Iterator
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property

from mdrgen.build import Build, Mote, Solution
from mdrgen.codegen import prose
from mdrgen.codegen.conversion import decimal_text, raw_ranges
from mdrgen.codegen.names import AgentNames, agent_names, constant_names
from mdrgen.codegen.step.checksum import Checksums, checksums
from mdrgen.codegen.step.converter import Converter, converter
from mdrgen.codegen.step.memory import Memory
from mdrgen.codegen.step.trace import mark, step_id, trace_bytes
from mdrgen.codegen.step.view import StepView, memory_of, raw_sensors, step_of
from mdrgen.codegen.table_view import TableView, table_view
from mdrgen.codegen.text import commented, wrapped
from mdrgen.deployment.deployment import Deployment
from mdrgen.deployment.inputs import inputs_of
from mdrgen.deployment.signals import HIGHEST
from mdrgen.problem.problem import Problem
from mdrgen.text import significant


@dataclass(frozen=True)
class Constant:
    name: str
    value: int
    note: str


@dataclass(frozen=True)
class SensorView:
    name: str
    index: int
    notes: list[str]
    states: list[Constant]


@dataclass(frozen=True)
class InputView:
    name: str
    index: int
    notes: list[str]
    scale_name: str
    scale: str | None
    """None for an input that gives a state."""


@dataclass(frozen=True)
class AgentView:
    names: AgentNames
    title: list[str]
    paragraphs: list[list[str]]
    sensors: list[SensorView]
    inputs: list[InputView]
    converter: Converter | None
    """If `NAME_state` or `NAME_step` needs one."""

    answer: str
    outputs: list[Constant]
    scale: int
    table: TableView | None
    step: StepView | None
    step_id: str | None
    period_ms: str | None
    memory: Memory
    fleet_memory: Memory
    """Its node's memory in the fleet's image."""

    @property
    def converts(self) -> bool:
        """Whether it has `NAME_state`, because some sensor has thresholds."""
        return self.converter is not None and self.converter.measures

    @property
    def decides(self) -> bool:
        """Whether it has `NAME_decide` and that call's resumable form."""
        return self.step is not None and self.step.decides

    @property
    def walks_table(self) -> bool:
        return self.step is not None and (self.step.decides or bool(self.step.logic.converter))

    @cached_property
    def checksums(self) -> Checksums:
        assert self.table and self.step
        return checksums(self.table.data if self.walks_table else b"", self.converter, self.step)

    @property
    def step_mark(self) -> str:
        """What the trace of a step begins with."""
        assert self.step_id
        return f"0x{mark(self.step_id, of_round=False):04X}u"

    @property
    def round_mark(self) -> str:
        """What the trace of a radio's round begins with."""
        assert self.table
        return f"0x{mark(self.table.digest, of_round=True):04X}u"

    @property
    def round_trace_bytes(self) -> int:
        """That trace has the answer, the node, a controller's state, and each sensor's state."""
        assert self.table
        return trace_bytes(1, 2 + self.table.sensors)

    @property
    def sleeps(self) -> bool:
        """Whether it has `result.sleep`."""
        return self.table is not None and self.table.sleep_type is not None

    @property
    def state_type(self) -> str | None:
        """The C type of a controller's state; None for any other agent."""
        return self.memory.state_type if self.memory.states else None

    @property
    def constants(self) -> list[tuple[str, int]]:
        """The header's name and value of each sensor, state and output."""
        named = [*(state for sensor in self.sensors for state in sensor.states), *self.outputs]
        return [(sensor.name, sensor.index) for sensor in self.sensors] + [
            (constant.name, constant.value) for constant in named
        ]


def agent_views(build: Build) -> Iterator[AgentView]:
    """Yield a view of each mote, in order."""
    tables: dict[Solution, TableView] = {}
    all_names = agent_names([mote.agent.name for mote in build.motes])
    for mote, names in zip(build.motes, all_names, strict=True):
        problem, solution, table, step = mote.problem, mote.solution, None, None
        paragraphs = ["This agent infers nothing: it only serves readings to its peers."]
        if problem and solution:
            step = step_of(build.deployment, mote)
            if solution not in tables:
                tables[solution] = table_view(solution.table, problem, step.logic.longest_path)
            table = tables[solution]
            paragraphs = [
                prose.promise(problem.settings, solution),
                prose.reference(problem, solution),
                *prose.timing(problem, solution),
                prose.effort(problem, solution, step),
            ]
        sensors = _sensors(build.deployment, mote, names.prefix)
        convert, period = converter(raw_sensors(build.deployment, mote)), build.deployment.period
        title = (
            f"Agent {commented(mote.agent.name)}, from {commented(build.deployment.model_name)}."
        )
        yield AgentView(
            names,
            wrapped(title),
            [wrapped(paragraph) for paragraph in paragraphs],
            sensors,
            _inputs(build.deployment, mote, names.prefix) if step else [],
            convert if convert.measures or (step and step.logic.converter) else None,
            mote.agent.settings.promise.answer,
            _outputs(problem, names.prefix) if problem else [],
            mote.agent.settings.scale,
            table,
            step,
            step_id(build.deployment, mote) if step else None,
            _milliseconds(period, step.logic.longest_sleep) if period and step else None,
            memory_of(build, mote),
            memory_of(build, mote, in_fleet=True),
        )


def _sensors(deployment: Deployment, mote: Mote, prefix: str) -> list[SensorView]:
    rates = dict(enumerate(mote.solution.published.read_rates if mote.solution else ()))
    pairs = [(name, state) for name in mote.sensors for state in deployment.network[name].states]
    state_words = dict(zip(pairs, constant_names(pairs), strict=True))
    words = constant_names([(name,) for name in mote.sensors])
    views = []
    for index, (name, word) in enumerate(zip(mote.sensors, words, strict=True)):
        spec = deployment.sensors[name]
        raw: dict[int, str] = {}
        for found in raw_ranges(spec.conversion) if spec.conversion else ():
            raw[found.state] = raw.get(found.state, "") + f", raw {found}"
        states = [
            Constant(
                f"{prefix}_STATE_{state_words[name, state]}", i, commented(state) + raw.get(i, "")
            )
            for i, state in enumerate(deployment.network[name].states)
        ]
        notes = prose.sensor_notes(spec, rates.get(index), mote.problem)
        lines = [line for note in notes for line in wrapped(note)]
        views.append(SensorView(f"{prefix}_SENSOR_{word}", index, lines, states))
    return views


def _inputs(deployment: Deployment, mote: Mote, prefix: str) -> list[InputView]:
    specs = inputs_of(deployment, mote.sensors)
    words = constant_names([(spec.variable,) for spec in specs])
    return [
        InputView(
            f"{prefix}_INPUT_{word}",
            index,
            wrapped(prose.input_note(spec, spec.owner == mote.agent.name)),
            f"{prefix}_SCALE_{word}",
            _scale(spec.conversion.scale) if spec.conversion else None,
        )
        for index, (spec, word) in enumerate(zip(specs, words, strict=True))
    ]


def _scale(scale: Decimal) -> str:
    """Return a literal. A whole scale is a long, so a product with a 16-bit int cannot overflow."""
    if scale == int(scale) and scale <= HIGHEST:
        return f"{decimal_text(scale)}L"
    return repr(float(scale))


def _milliseconds(seconds: float, longest_sleep: int) -> str:
    """Return a literal of a type in which its product with any sleep fits."""
    exact = significant(1000 * seconds, 12)
    if not exact.is_integer() or exact * longest_sleep >= 2**64:
        return repr(exact)
    return f"{exact:.0f}{'UL' if exact * longest_sleep < 2**32 else 'ULL'}"


def _outputs(problem: Problem, prefix: str) -> list[Constant]:
    events = [
        [(name, problem.network[name].states[state]) for name, state in output]
        for output in problem.outputs
    ]
    words = constant_names([tuple(part for pair in event for part in pair) for event in events])
    return [
        Constant(
            f"{prefix}_OUTPUT_{word}",
            index,
            ", ".join(f"{commented(name)} = {commented(state)}" for name, state in event),
        )
        for index, (word, event) in enumerate(zip(words, events, strict=True))
    ]
