"""Shows one row of readings, and what was decided from it, in the user's names."""

from collections.abc import Mapping, Sequence
from typing import Protocol

import numpy as np

from mdrgen.common.arrays import Bools, Ints
from mdrgen.program.interpreter import Decisions, Status
from mdrgen.program.program import Program
from mdrgen.program.sensors import SILENT
from mdrgen.program.signature import Signature


class Named(Protocol):
    """A sensor of a program, or a variable of a model."""

    @property
    def name(self) -> str: ...

    @property
    def states(self) -> tuple[str, ...]: ...


def describe_reading(sensor: Named, reading: int) -> str:
    if reading < 0:
        return f"{sensor.name} silent" if reading == SILENT else f"{sensor.name} silent ({reading})"
    if reading >= len(sensor.states):
        return f"{sensor.name}={reading} (out of range)"
    return f"{sensor.name}={sensor.states[reading]}"


def describe_shown(sensors: Sequence[Named], readings: Ints, shown: Bools) -> str:
    indices = np.flatnonzero(shown[: len(sensors)]).tolist()
    return (
        ", ".join(describe_reading(sensors[i], int(readings[i])) for i in indices) or "no readings"
    )


def example(
    signature: Signature,
    sensors: Sequence[Named],
    readings: Ints,
    decisions: Decisions,
    row: int,
    more: Mapping[str, str],
) -> str:
    """Return one row as indented lines to follow a message, with `more` lines after them."""
    lines = {"from state": str(readings[row, -1])} if signature.remembers else {}
    lines["it reads"] = describe_shown(sensors, readings[row], decisions.read[row])
    lines["unread"] = describe_shown(sensors, readings[row], ~decisions.read[row])
    lines["it gives"] = _describe_decision(signature, decisions, row)
    return "".join(f"\n  {label + ':':13}{line}" for label, line in {**lines, **more}.items())


def beside_table(
    program: Program, readings: Ints, found: Decisions, expected: Decisions, row: int
) -> str:
    """Return a counter-example that also shows what the table does with the same row."""
    sensors = program.sensors[: program.readable]
    table = {"the table": _describe_decision(program, expected, row)}
    if expected.status[row] != Status.BAD_READING:
        table["which reads"] = describe_shown(sensors, readings[row], expected.read[row])
    return example(program, sensors, readings, found, row, table)


def _describe_decision(signature: Signature, decisions: Decisions, row: int) -> str:
    status = Status(min(int(decisions.status[row]), Status.UNKNOWN))
    if status != Status.OK:
        return "an unknown status" if status == Status.UNKNOWN else status.in_c
    answer, events = (
        decisions.answers[row].tolist(),
        [*map(signature.event_name, signature.outputs)],
    )
    text = signature.promise.describe(answer[:1] if signature.remembers else answer, events)
    if signature.remembers:
        text += f", sleep {answer[1]}, next state {answer[2]}"
    return f"{text}, with missing set" if decisions.missing[row] else text
