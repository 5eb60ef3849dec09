"""Reads a trace, runs the same step in the interpreter, and says why it ended as it did."""

import re
from bisect import bisect_right
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from mdrgen.backend.codegen.step.raw_nodes import RawNode, RawSensor
from mdrgen.backend.codegen.step.trace import MARK_BYTES, mark, step_id, trace_values
from mdrgen.check.explain.chances import chances
from mdrgen.common.errors import CheckError, InputError
from mdrgen.common.text import counted, listing
from mdrgen.program.diagram import Node, Ref
from mdrgen.program.interpreter import Interpreter, Memory, Status
from mdrgen.program.program import Program
from mdrgen.program.sensors import SILENT, SensorSpec
from mdrgen.program.signals import NO_VALUE, STEPS
from mdrgen.program.walk import Walker
from mdrgen.project.build import Build, Mote
from mdrgen.project.output import read_output

_DAMAGED = (
    "this build would not have written that trace. If it was logged whole, with `trace.size` "
    "bytes, then the mote's flash may be damaged: NAME_intact checks that"
)


@dataclass(frozen=True)
class Reading:
    """One sensor that the step consulted, which may be a derived signal."""

    sensor: str
    value: float | None
    """In the unit of its thresholds, or a state's index. None for `MDR_NO_VALUE`."""

    state: str | None
    """None if the value is no reading."""

    condition: str
    """All that would have led the same way, such as "is at least 55"."""


@dataclass(frozen=True)
class Explanation:
    agent: str
    table: str
    status: str
    """Its name in C, such as "MDR_OK"."""

    answer: str | None
    """In words. None unless the status is MDR_OK."""

    result: list[int]
    """`result.p`, or `result.decision` alone."""

    sleep: int | None
    memory_state: int | None
    """The state in which a controller woke."""

    inputs: dict[str, float | None]
    """Each physical sensor that was read, in order, with its value."""

    readings: list[Reading]
    chances: dict[str, list[float]]
    """Each output's probability before any reading, and after each one that is possible.

    It is empty for a mote that has no model.
    """

    unread: list[str]


def explain_trace(
    source: Build | Path | str, trace: bytes | str, agent: str | None = None
) -> Explanation:
    """Explain a trace, given as bytes or in hexadecimal, by a build or by its output folder.

    `agent` is needed only if several agents run the same code.
    """
    build = source if isinstance(source, Build) else read_output(source)
    data = _from_hex(trace) if isinstance(trace, str) else bytes(trace)
    values = trace_values(data)
    if not values:
        raise InputError(f"the trace is cut short: it has only {counted(len(data), 'byte')}")
    of_round = bool(data[MARK_BYTES - 1] & 1)
    mote = _author(build, data, agent, values.pop(0) if of_round else None)
    assert mote.program and mote.solution
    program, ending = mote.program, _take(values, -1)
    state = _take(values) if program.remembers else 0
    if not 0 <= state < len(program.entries):
        raise CheckError(_DAMAGED)
    if of_round:  # The radio knows only states.
        plain = tuple(replace(spec, conversion=None, signal=None) for spec in program.sensors)
        program = replace(program, inputs=plain, sensors=plain)
    step = _LoggedStep(program, values, state, of_round)
    found = step.interpreter.decide(step.raw, step.memory).decisions
    status, answer = Status(found.status[0]), found.answers[0].tolist()
    if values or (ending - (-status if status else answer[0])) % 2**32:
        raise CheckError(_DAMAGED)
    result = [] if status else answer[:1] if program.remembers else answer
    events = [program.event_name(output) for output in program.outputs]
    states = {reading.sensor: reading.state for reading in step.readings}
    return Explanation(
        mote.agent.name,
        mote.solution.table.digest,
        status.in_c,
        program.promise.describe(result, events) if result else None,
        result,
        answer[1] if result and program.remembers else None,
        state if program.remembers else None,
        step.inputs,
        step.readings,
        chances(mote.problem, program.diagram, state, states) if mote.problem else {},
        [spec.variable for spec in program.inputs if spec.variable not in step.inputs],
    )


def inferring(build: Build, agent: str | None) -> list[Mote]:
    """Return the motes that have a program: all of them, or the one that is named."""
    motes = {mote.agent.name: mote for mote in build.motes if mote.program}
    if agent is not None and agent not in motes:
        raise InputError(
            f"no agent called {agent!r} infers anything; these do: {listing([*motes])}"
        )
    return [*motes.values()] if agent is None else [motes[agent]]


def _from_hex(text: str) -> bytes:
    words = re.sub(r"0[xX]|[,:-]", " ", text).split()
    try:
        # Arduino's Serial.print(byte, HEX) drops a leading zero.
        return b"".join(bytes.fromhex(word.zfill(2)) for word in words)
    except ValueError:
        raise InputError(
            f"the trace must be hexadecimal with two digits to a byte, but it is {text[:60]!r}"
        ) from None


def _author(build: Build, trace: bytes, agent: str | None, node: int | None) -> Mote:
    """Return the mote that wrote a trace. Only that of a radio's round has the `node`."""
    found, logged = [], int.from_bytes(trace[:MARK_BYTES])
    for mote in inferring(build, agent):
        if mote.solution and node in (None, mote.node):
            own = step_id(mote) if node is None else mote.solution.table.digest
            if mark(own, of_round=node is not None) == logged:
                found.append(mote)
    if not found:
        constant = "NAME_STEP_ID" if node is None else "NAME_TABLE_ID"
        who = agent or ("any agent" if node is None else f"node {node}")
        raise InputError(
            f"the trace is from firmware whose {constant} starts with 0x{logged >> 4:03x}, which "
            f"does not match {who} here. Give the folder that it was built from"
        )
    if len(found) > 1:
        alike = listing([mote.agent.name for mote in found])
        raise InputError(f"{alike} run the same code; name the one that logged this with --agent")
    return found[0]


def _take(values: list[int], place: int = 0) -> int:
    if not values:
        raise CheckError(_DAMAGED)
    return values.pop(place)


class _LoggedStep:
    """Takes a trace's values as the program asks for them, which is the order that they are in.

    Only the trace of a radio's round has a value for each sensor, by its index.
    """

    def __init__(self, program: Program, values: list[int], state: int, of_round: bool) -> None:
        self._program, self._values, self._of_round = program, values, of_round
        self.interpreter, self.raw = (
            Interpreter(program),
            np.full((1, len(program.inputs)), NO_VALUE),
        )
        self.inputs: dict[str, float | None] = {}
        self.readings: list[Reading] = []
        if of_round:
            self.raw[0, : program.readable] = [_take(values) for _ in range(program.readable)]
        for number, _ in program.averages:
            self._read(number)
        in_steps = [_take(values, -1) + STEPS * _take(values, -1) for _ in program.averages]
        self.memory = Memory(np.array([state]), np.array([in_steps[::-1]], np.int64) << 8)
        self._states, self._ended = np.array([[SILENT] * program.readable + [state]]), False
        Walker(program.diagram).walk(self._states, self._visit)

    def _read(self, number: int) -> None:
        if (spec := self._program.inputs[number]).variable not in self.inputs:
            if not self._of_round:
                self.raw[0, number] = _take(self._values)
            self.inputs[spec.variable] = _value(spec, int(self.raw[0, number]))

    def _visit(self, ref: Ref) -> None:
        program, node = self._program, self._program.diagram.nodes[ref]
        if node.sensor == program.readable or self._ended:
            return
        for number in program.operands[node.sensor]:
            self._read(number)
        spec, values = (
            program.sensors[node.sensor],
            self.interpreter.value(node.sensor, self.raw, self.memory),
        )
        raw, state = int(values[0]), int(spec.states_of(values)[0])
        if state == len(spec.states):  # The C ends the step here, with MDR_BAD_READING.
            name, condition, self._ended = None, "has no such state", True
        elif state == SILENT:
            name, condition = None, "gave no reading"
        else:
            name, condition = spec.states[state], _condition(spec, node, raw)
        self._states[0, node.sensor] = SILENT if name is None else state
        self.readings.append(Reading(spec.variable, _value(spec, raw), name, condition))


def _value(spec: SensorSpec, raw: int) -> float | None:
    if raw == NO_VALUE:
        return None
    return spec.conversion.value(raw) if spec.conversion else raw


def _condition(spec: SensorSpec, node: Node, raw: int) -> str:
    """Describe the values around `raw` that take the same branch of a node."""
    if not spec.conversion:
        alike = [
            s for s, to in zip(spec.states, node.branches, strict=True) if to == node.branches[raw]
        ]
        return f"is {' or '.join(alike)}"
    thresholds = RawNode.of(node, RawSensor.of(spec)).thresholds
    above = bisect_right(thresholds, raw)
    limits = [f"at least {_value(spec, low):.10g}" for low in thresholds[:above][-1:]]
    limits += [f"below {_value(spec, high):.10g}" for high in thresholds[above:][:1]]
    return f"is {' and '.join(limits)}" if limits else "gave a reading"
