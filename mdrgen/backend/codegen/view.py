"""All that the templates print for an agent, finished: no text in it needs escaping."""

from collections.abc import Iterator
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property

from mdrgen.backend.codegen import prose
from mdrgen.backend.codegen.names import AgentNames, agent_names, constant_names
from mdrgen.backend.codegen.step.checksum import Checksums, checksums
from mdrgen.backend.codegen.step.converter import Converter, converter
from mdrgen.backend.codegen.step.memory import Memory
from mdrgen.backend.codegen.step.trace import mark, step_id, trace_bytes
from mdrgen.backend.codegen.step.view import StepView, memory_of, raw_sensors, step_of
from mdrgen.backend.codegen.table_view import TableView, table_view
from mdrgen.backend.codegen.text import commented, wrapped
from mdrgen.backend.table.compiled import CompiledAgent, Fleet, Solution
from mdrgen.common.text import decimal_text, significant
from mdrgen.program.program import Program
from mdrgen.program.signals import HIGHEST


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


def agent_views(build: Fleet) -> Iterator[AgentView]:
    """Yield a view of each mote, in order."""
    tables: dict[Solution, TableView] = {}
    all_names = agent_names([mote.agent.name for mote in build.motes])
    for mote, names in zip(build.motes, all_names, strict=True):
        program, solution, table, step = mote.program, mote.solution, None, None
        paragraphs = ["This agent infers nothing: it only serves readings to its peers."]
        if program and solution:
            step = step_of(mote)
            if solution not in tables:
                tables[solution] = table_view(solution.table, program, step.logic.longest_path)
            table = tables[solution]
            paragraphs = prose.paragraphs(mote.wording, step.flash_bytes)
        sensors = _sensors(mote, names.prefix)
        convert, period = converter(raw_sensors(mote)), mote.agent.settings.period
        title = f"Agent {commented(mote.agent.name)}, from {commented(mote.source)}."
        yield AgentView(
            names,
            wrapped(title),
            [wrapped(paragraph) for paragraph in paragraphs],
            sensors,
            _inputs(program, names.prefix) if program else [],
            convert if convert.measures or (step and step.logic.converter) else None,
            mote.agent.settings.promise.answer,
            _outputs(program, names.prefix) if program else [],
            mote.agent.settings.scale,
            table,
            step,
            step_id(mote) if step else None,
            _milliseconds(period, step.logic.longest_sleep) if period and step else None,
            memory_of(build, mote),
            memory_of(build, mote, in_fleet=True),
        )


def _sensors(mote: CompiledAgent, prefix: str) -> list[SensorView]:
    wording = mote.wording if mote.program else None
    pairs = [(spec.variable, state) for spec in mote.specs for state in spec.states]
    state_words = dict(zip(pairs, constant_names(pairs), strict=True))
    words = constant_names([(name,) for name in mote.sensors])
    views = []
    for index, (spec, word) in enumerate(zip(mote.specs, words, strict=True)):
        name = spec.variable
        raw: dict[int, str] = {}
        for found in spec.conversion.ranges() if spec.conversion else ():
            raw[found.state] = raw.get(found.state, "") + f", raw {found}"
        states = [
            Constant(
                f"{prefix}_STATE_{state_words[name, state]}", i, commented(state) + raw.get(i, "")
            )
            for i, state in enumerate(spec.states)
        ]
        notes = prose.sensor_notes(spec, index, wording)
        lines = [line for note in notes for line in wrapped(note)]
        views.append(SensorView(f"{prefix}_SENSOR_{word}", index, lines, states))
    return views


def _inputs(program: Program, prefix: str) -> list[InputView]:
    specs = program.inputs
    words = constant_names([(spec.variable,) for spec in specs])
    return [
        InputView(
            f"{prefix}_INPUT_{word}",
            index,
            wrapped(prose.input_note(spec, spec.owner == program.name)),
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


def _outputs(program: Program, prefix: str) -> list[Constant]:
    events = [program.event(output) for output in program.outputs]
    words = constant_names([tuple(part for pair in event for part in pair) for event in events])
    return [
        Constant(
            f"{prefix}_OUTPUT_{word}",
            index,
            ", ".join(f"{commented(name)} = {commented(state)}" for name, state in event),
        )
        for index, (word, event) in enumerate(zip(words, events, strict=True))
    ]
