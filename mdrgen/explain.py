"""Retraces one step of a mote from the bytes that it logged, and gives its reason."""

import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from mdrgen.build import Build, Mote
from mdrgen.certify.controller import networks_at_wake
from mdrgen.codegen.step.raw_nodes import RawNode, RawSensor
from mdrgen.codegen.step.trace import MARK_BYTES, mark, step_id, trace_values
from mdrgen.deployment.deployment import Deployment, SensorSpec
from mdrgen.deployment.inputs import input_spec, inputs_of, sources_of, usable
from mdrgen.deployment.signals import NO_VALUE, STEPS
from mdrgen.errors import CheckError, InputError
from mdrgen.evaluate.decisions import Status
from mdrgen.model.inference import log_joint_rows
from mdrgen.model.network import Network
from mdrgen.output import read_output
from mdrgen.problem.problem import SILENT, Problem
from mdrgen.table.controller import Action, state_diagrams
from mdrgen.table.decode import decode
from mdrgen.table.diagram import IMPOSSIBLE, Answer, Diagram, Node, answer_index
from mdrgen.text import counted, listing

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
    """Each output's probability before any reading, and after each one that is possible."""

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
    assert mote.problem and mote.solution
    problem, diagram = mote.problem, decode(mote.solution.table, mote.problem)
    deployment = _with_states(build.deployment, mote) if of_round else build.deployment
    starts, step = state_diagrams(problem, diagram), _Retracer(deployment, mote, values)
    state = step.take() if problem.remembers else 0
    if not 0 <= state < len(starts):
        raise CheckError(_DAMAGED)
    if of_round:
        step.kept = {sensor.variable: step.take() for sensor in problem.sensors}
    status, answer = step.retrace(starts[state])
    action = Action(*answer) if answer and problem.remembers else None
    result = [action.decision] if action else list(answer)
    events = [problem.event_name(output) for output in problem.outputs]
    network = problem.network
    if problem.remembers:
        _, network = networks_at_wake(problem, diagram)[state]
    return Explanation(
        mote.agent.name,
        mote.solution.table.digest,
        status.in_c,
        problem.promise.describe(result, events) if result else None,
        result,
        action.sleep if action else None,
        state if problem.remembers else None,
        {name: _value(input_spec(deployment, name), raw) for name, raw in step.raw.items()},
        step.readings,
        dict(zip(events, _chances(problem, network, step.readings), strict=True)),
        [s.variable for s in inputs_of(deployment, mote.sensors) if s.variable not in step.raw],
    )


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
    names = [mote.agent.name for mote in build.motes if mote.problem]
    if agent is not None and agent not in names:
        raise InputError(f"no agent called {agent!r} infers anything; these do: {listing(names)}")
    found, logged = [], int.from_bytes(trace[:MARK_BYTES])
    for mote, node_id in zip(build.motes, build.deployment.node_ids, strict=True):
        if mote.solution and agent in (None, mote.agent.name) and node in (None, node_id):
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


def _with_states(deployment: Deployment, mote: Mote) -> Deployment:
    """Return the deployment as a radio sees it, where every sensor gives a state."""
    specs = {n: replace(deployment.sensors[n], conversion=None, signal=None) for n in mote.sensors}
    return replace(deployment, sensors=specs)


class _Retracer:
    """Takes a trace's values in the order in which `NAME_step` asked for them."""

    def __init__(self, deployment: Deployment, mote: Mote, values: list[int]) -> None:
        self._deployment, self._mote, self._values = deployment, mote, values
        self._averages: dict[tuple[str, int], int] = {}
        self.kept: dict[str, int] = {}
        """The values of a radio's round, which has them by sensor and not in the order of reads."""
        self.raw: dict[str, int] = {}
        self.readings: list[Reading] = []

    def take(self, place: int = 0) -> int:
        if not self._values:
            raise CheckError(_DAMAGED)
        return self._values.pop(place)

    def retrace(self, diagram: Diagram) -> tuple[Status, Answer]:
        """Return the status and the answer, which must be those that the mote logged."""
        logged = self.take(-1)
        self._take_averages()
        status, answer = self._walk(diagram)
        if self._values or (logged - (answer[0] if answer else -status)) % 2**32:
            raise CheckError(_DAMAGED)
        return status, answer

    def _take_averages(self) -> None:
        program = self._mote.program
        assert program
        averaged = any(self._deployment.sensors[name].signal for name in self._mote.sensors)
        keys = [(program.inputs[i].variable, 2**shift) for i, shift in program.averages if averaged]
        for name, _ in keys:
            self._read(name)
        for key in reversed(keys):
            self._averages[key] = self.take(-1) + STEPS * self.take(-1)

    def _walk(self, diagram: Diagram) -> tuple[Status, Answer]:
        ref = diagram.root
        while ref >= 0:
            node = diagram.nodes[ref]
            spec = self._deployment.sensors[self._mote.sensors[node.sensor]]
            sensor, raw = RawSensor.of(spec), self._sensor_value(spec)
            if not self._is_reading(spec, raw):
                bad = sensor.limits.gives_state and raw > sensor.limits.high
                self._note(spec, raw, None, "has no such state" if bad else "gave no reading")
                if bad or node.silent is None:
                    return Status.BAD_READING if bad else Status.NO_READING, ()
                ref = node.silent
                continue
            states, conversion = self._deployment.network[spec.variable].states, spec.conversion
            state = (
                conversion.states[bisect_right(conversion.thresholds, raw)] if conversion else raw
            )
            self._note(spec, raw, states[state], _condition(spec, sensor, node, raw, states))
            ref = node.branches[state]
        if ref == IMPOSSIBLE:
            return Status.IMPOSSIBLE, ()
        return Status.OK, diagram.answers[answer_index(ref)]

    def _note(self, spec: SensorSpec, raw: int, state: str | None, condition: str) -> None:
        self.readings.append(Reading(spec.variable, _value(spec, raw), state, condition))

    def _read(self, name: str) -> int:
        if name not in self.raw:
            self.raw[name] = self.kept[name] if self.kept else self.take()
        return self.raw[name]

    def _is_reading(self, spec: SensorSpec, raw: int) -> bool:
        return bool(usable(self._deployment, spec, np.array(raw)) != NO_VALUE)

    def _sensor_value(self, spec: SensorSpec) -> int:
        raw = [self._read(name) for name in sources_of(spec)]
        if not (signal := spec.signal):
            return raw[0]
        inputs = [input_spec(self._deployment, name) for name in signal.inputs]
        if not all(map(self._is_reading, inputs, raw)):
            return NO_VALUE
        if not signal.averages:
            return int(signal.values([np.array([value]) for value in raw])[0])
        average = self._averages[signal.inputs[0], signal.rounds]
        value = average if signal.kind == "average" else STEPS * raw[0] - average
        return max(NO_VALUE + 1, min(value, -NO_VALUE - 1))


def _value(spec: SensorSpec, raw: int) -> float | None:
    if raw == NO_VALUE:
        return None
    return spec.conversion.value(raw) if spec.conversion else raw


def _condition(
    spec: SensorSpec, sensor: RawSensor, node: Node, raw: int, states: Sequence[str]
) -> str:
    """Describe the values around `raw` that take the same branch of a node."""
    if not spec.conversion:
        alike = [s for s, to in zip(states, node.branches, strict=True) if to == node.branches[raw]]
        return f"is {' or '.join(alike)}"
    thresholds = RawNode.of(node, sensor).thresholds
    above = bisect_right(thresholds, raw)
    limits = [f"at least {_value(spec, low):.10g}" for low in thresholds[:above][-1:]]
    limits += [f"below {_value(spec, high):.10g}" for high in thresholds[above:][:1]]
    return f"is {' and '.join(limits)}" if limits else "gave a reading"


def _chances(problem: Problem, network: Network, readings: list[Reading]) -> Iterator[list[float]]:
    """Yield each output's probability, given none of the readings, the first, and so on."""
    names = [reading.sensor for reading in readings]
    states = [
        SILENT if r.state is None else network[r.sensor].state_index(r.state) for r in readings
    ]
    rows = np.where(np.tri(len(names) + 1, len(names), -1, bool), np.array(states, int), SILENT)
    joints = {}
    for output in problem.outputs:
        variables, event = zip(*output, strict=True)
        if variables not in joints:
            logs = log_joint_rows(network, variables, names, rows, problem.given)
            totals = np.logaddexp.reduce(logs.reshape(len(logs), -1), axis=1)
            joints[variables] = np.moveaxis(logs, 0, -1), totals, np.isfinite(totals)
        logs, totals, possible = joints[variables]
        yield np.exp(logs[event][possible] - totals[possible]).tolist()
