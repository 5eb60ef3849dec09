"""Chooses the form of an agent's `NAME_step`, and estimates the flash that it takes.

Sizes are for a Cortex-M0. Their terms are fitted to what arm-none-eabi-gcc 12 links at -Os, and
tests/codegen/test_step.py keeps them near it.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from weakref import WeakKeyDictionary

from mdrgen.backend.codegen.step.answers import Member, answer_codes
from mdrgen.backend.codegen.step.branches import MOST_COMPARISONS, Branches, branches
from mdrgen.backend.codegen.step.comparisons import (
    Comparisons,
    comparisons,
    highest_code,
    row_count,
)
from mdrgen.backend.codegen.step.converter import Converter, converter
from mdrgen.backend.codegen.step.memory import Memory
from mdrgen.backend.codegen.step.raw_nodes import RawNode, RawSensor
from mdrgen.backend.codegen.step.signals import Signals, signals
from mdrgen.backend.codegen.step.trace import step_id, trace_bytes
from mdrgen.backend.codegen.table_view import answer_type, sleep_type
from mdrgen.backend.codegen.text import uint_type
from mdrgen.backend.table.compiled import CompiledAgent, Fleet, Solution
from mdrgen.backend.table.layout import bytes_for
from mdrgen.backend.table.table import Table
from mdrgen.program.diagram import Action, Diagram, Node, Ref
from mdrgen.program.program import Program

_MOST_NODES = 2000
"""A larger diagram stays a table, whose loads reach all of an AVR's flash."""

_MOST_COMPARISON_BYTES = 8192
"""Comparisons must lie in the first 64 KB of an AVR's flash, so this leaves room for others."""

_MOST_MEMBERS = 8
"""Only the walker writes an answer in a loop, so longer answers are left to it."""

_BYTES_FOR_SPEED = 4
"""`if` statements are the fastest form, so they may be this much larger, which is within the
error of the estimates."""


@dataclass(frozen=True, eq=False)
class Logic:
    """The part of a step that walks the diagram. Agents that are alike share it."""

    states: int
    """How many states a controller's memory has; 0 for any other agent."""

    longest_sleep: int
    """In rounds; 1 for an agent that is no controller."""

    depth: int
    """The most sensors that one walk can read."""

    silences: bool
    """Whether some node has a branch for silence."""

    branches: Branches | None
    """If another form is smaller, this one is still there for processors that prefer speed."""

    comparisons: Comparisons | None
    converter: Converter | None
    """For a step that walks the table."""

    flash_bytes: int

    @property
    def longest_path(self) -> int:
        """The most nodes on one walk of the table. A controller's root reads its state."""
        return self.depth + (self.states > 1)


@dataclass(frozen=True, eq=False)
class StepView:
    logic: Logic
    signals: Signals | None
    most_reads: int
    """The most calls of `read` in one step, which holds even if flash is damaged."""

    @property
    def decides(self) -> bool:
        """Whether the agent also has `NAME_decide` and its resumable calls."""
        return not self.logic.states and not self.signals

    @property
    def averages(self) -> int:
        return len(self.signals.averages) if self.signals else 0

    @property
    def trace_bytes(self) -> int:
        """The most that `NAME_record` writes."""
        return trace_bytes(bool(self.logic.states) + self.most_reads + 2 * self.averages + 1)

    @property
    def flash_bytes(self) -> int:
        """All that calling `NAME_step` links in: code, thresholds and any table."""
        return self.logic.flash_bytes + (self.signals.flash_bytes if self.signals else 0)


_known: WeakKeyDictionary[Solution, dict[tuple[RawSensor, ...], Logic]] = WeakKeyDictionary()


def raw_sensors(mote: CompiledAgent) -> tuple[RawSensor, ...]:
    return tuple(map(RawSensor.of, mote.specs))


def step_of(mote: CompiledAgent) -> StepView:
    """Return the step of an agent that infers."""
    assert mote.program and mote.solution
    sensors, known = raw_sensors(mote), _known.setdefault(mote.solution, {})
    if sensors not in known:
        known[sensors] = _Forms(mote.program, mote.solution.table, sensors).smallest()
    logic = known[sensors]
    derived = signals(mote.program)
    # A damaged table can read a sensor in place of a controller's state.
    most_reads = logic.longest_path if logic.converter else logic.depth
    if derived and derived.slots:
        most_reads = len(mote.program.inputs)
    elif derived:
        most_reads *= derived.operands
    return StepView(logic, derived, most_reads)


def memory_of(build: Fleet, mote: CompiledAgent, in_fleet: bool = False) -> Memory:
    """Return the layout of an agent's memory, or that of its node in the fleet's image.

    The image has no averages, and one key for all the nodes that share a table.
    """
    if not (mote.program and mote.solution):
        return Memory(0, 0, 0, False, 0)
    step, digest = step_of(mote), mote.solution.table.digest
    sizes = 0 if in_fleet else step.averages, step.logic.states
    if build.format < 3:
        return Memory.of_format_2(*sizes, digest)
    return Memory.of(*sizes, digest if in_fleet else step_id(mote))


@dataclass(frozen=True, eq=False)
class _Forms:
    program: Program
    table: Table
    sensors: tuple[RawSensor, ...]

    @cached_property
    def diagram(self) -> Diagram | None:
        small = self.table.nodes <= _MOST_NODES or self.program.remembers
        return self.program.diagram if small else None

    def smallest(self) -> Logic:
        diagram, remembers = self.diagram, self.program.remembers
        states = len(self._parts(diagram)[1]) if diagram and remembers else 0
        code, rows = self._on_raw_values(diagram, states) if diagram else (None, None)
        walking = converter(self.sensors)
        walker_bytes = self.table.flash_bytes + walking.flash_bytes
        size = min(walker_bytes, rows.flash_bytes) if rows else walker_bytes
        in_code = code is not None and code.flash_bytes <= size + _BYTES_FOR_SPEED
        in_rows = rows is not None and rows.flash_bytes == size and not in_code
        if code and in_code:
            size = code.flash_bytes
        remembering = 22 * remembers + 40 * (states > 1)
        return Logic(
            states,
            max(Action(*each).sleep for each in diagram.answers) if diagram and states else 1,
            _depth(self._parts(diagram)[0]) if diagram else self.program.readable,
            self.table.layout.tags.silence != "never",
            code,
            rows if in_rows else None,
            None if in_code or in_rows else walking,
            size + remembering + 4 * bool(sleep_type(self.program) and not remembers),
        )

    def _parts(self, diagram: Diagram) -> tuple[tuple[Node, ...], tuple[Ref, ...]]:
        """Return the nodes that read sensors, and where each state of the memory starts."""
        starts = diagram.entries(self.program.readable)
        return diagram.nodes if starts == (diagram.root,) else diagram.nodes[:-1], starts

    def _members(self, states: int) -> list[Member]:
        program, kind = self.program, answer_type(self.program)
        if not program.promise.decides:
            return [Member(f"result->p[{i}]", kind, f"p{i}") for i in range(len(program.outputs))]
        members = [Member("result->decision", kind, "decision")]
        if states:
            members.append(Member("result->sleep", sleep_type(program) or "", "sleep"))
            members.append(Member("state", uint_type(bytes_for(states - 1)), "state"))
        return members

    def _on_raw_values(
        self, diagram: Diagram, states: int
    ) -> tuple[Branches | None, Comparisons | None]:
        members = self._members(states)
        if len(members) > _MOST_MEMBERS or not diagram.answers:
            return None, None
        nodes, roots = self._parts(diagram)
        raw_nodes = [RawNode.of(node, self.sensors[node.sensor]) for node in nodes]
        read = {node.sensor: self.sensors[node.sensor].limits for node in raw_nodes}
        code = rows = None
        if not states and sum(map(row_count, raw_nodes)) <= MOST_COMPARISONS:
            answers = answer_codes(diagram.answers, members, 65535)
            code = branches(raw_nodes, diagram.root, read, answers)
        if raw_nodes:
            highest = highest_code(raw_nodes, len(diagram.answers))
            rows = comparisons(
                raw_nodes, roots, read, answer_codes(diagram.answers, members, highest)
            )
        return code, rows if rows and rows.flash_bytes <= _MOST_COMPARISON_BYTES else None


def _depth(nodes: Sequence[Node]) -> int:
    depths: list[int] = []
    for node in nodes:
        depths.append(1 + max((depths[child] for child in node.children if child >= 0), default=0))
    return max(depths, default=0)
