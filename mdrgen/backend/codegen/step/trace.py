"""The traces that motes log for `mdrgen explain`, and the ids that tie them to their builds.

A trace is a mark of two bytes, and then values as firmware/mdr_trace.h writes them.
docs/c-api.md gives their order.
"""

from collections.abc import Iterator
from hashlib import sha256

from mdrgen.backend.table.compiled import CompiledAgent
from mdrgen.program.sensors import SensorSpec
from mdrgen.program.signals import NO_VALUE

MARK_BYTES = 2


def step_id(mote: CompiledAgent) -> str:
    """Return eight hex digits that cover the table, and how raw values become its readings."""
    assert mote.program and mote.solution
    inputs = mote.program.inputs
    index = {spec.variable: number for number, spec in enumerate(inputs)}

    def facts(spec: SensorSpec) -> Iterator[object]:
        if each := spec.conversion:
            yield each.thresholds, each.states, float(each.scale), each.valid, each.missing
        if spec.signal:
            yield spec.signal.kind, spec.signal.rounds, [index[name] for name in spec.sources]

    specs = [*inputs, *mote.specs]
    text = repr(
        (mote.solution.table.digest, mote.program.most_silent, [[*facts(s)] for s in specs])
    )
    return sha256(text.encode()).hexdigest()[:8]


def mark(identity: str, of_round: bool) -> int:
    """Return a trace's first 16 bits: those of an id, but the lowest says which kind it is."""
    return int(identity[:4], 16) & ~1 | of_round


def trace_bytes(long_values: int, short_values: int = 0) -> int:
    """Return the most bytes that a trace takes, with this many values of 32 bits and of 16."""
    return MARK_BYTES + (11 * long_values + 6 * short_values + 1) // 2


def trace_values(trace: bytes) -> list[int]:
    """Return the raw values that follow the mark."""
    values, number, shift = [], 0, 0
    for digit in (int(char, 16) for char in trace[MARK_BYTES:].hex()):
        number, shift = number | (digit & 7) << shift, shift + 3
        if digit < 8:
            number %= 2**32
            values.append(number // 2 if number % 2 else -number // 2 or NO_VALUE)
            number = shift = 0
    return values
