"""How `NAME_step` gets each sensor's value when some of the sensors are derived signals."""

from dataclasses import dataclass, replace

from mdrgen.backend.codegen.step.raw_nodes import LimitChecks, RawSensor
from mdrgen.backend.codegen.step.rows import StructArray
from mdrgen.program.program import Program
from mdrgen.program.signals import KINDS


@dataclass(frozen=True)
class Average:
    """A moving average in `NAME_memory`, which every step updates before it decides."""

    input: int
    shift: int
    signals: list[tuple[int, str]]
    """The slot and the kind of each signal that comes from it."""


@dataclass(frozen=True)
class Signals:
    """A step keeps values in slots: one for each input, then one for each averaged signal."""

    slots: int
    """0 if nothing is needed twice, so that no value has to be kept."""

    averages: list[Average]
    rows: StructArray
    """For each sensor, the slots of its operands, and its kernel: a place in `kernels`, plus 1."""

    kernels: list[tuple[str, int]]
    """The kinds that are worked out only when they are needed, each with its number of inputs."""

    checks: LimitChecks | None
    """For the inputs of signals, unless every value but MDR_NO_VALUE is a reading."""

    @property
    def arrays(self) -> list[StructArray]:
        return [self.rows, self.checks.rows] if self.checks else [self.rows]

    @property
    def operands(self) -> int:
        """The most inputs that one sensor needs."""
        return max((count for _, count in self.kernels), default=1)

    @property
    def flash_bytes(self) -> int:
        averaged = [kind for average in self.averages for _, kind in average.signals]
        kinds = {*averaged, *(kind for kind, _ in self.kernels)}
        size = self.rows.size + sum(KINDS[kind].kernel_bytes for kind in kinds)
        size += self.checks.flash_bytes + 18 if self.checks else 0
        size += 108 * bool(self.slots) + 270 * bool(averaged)
        return size + 22 * len(self.averages) + 30 * len(averaged)


def signals(program: Program) -> Signals | None:
    """Return None if there is no derived signal."""
    if not any(spec.signal for spec in program.sensors):
        return None
    averages = [Average(*key, []) for key in program.averages]
    kernels: dict[str, int] = {}
    rows, slots, operands = [], len(program.inputs), set[int]()
    for sensor, (spec, used) in enumerate(zip(program.sensors, program.operands, strict=True)):
        kernel, place = 0, program.average_of(sensor)
        if spec.signal and place is not None:
            operands.update(used)
            averages[place].signals.append((slots, spec.signal.kind))
            used, slots = (slots,), slots + 1
        elif spec.signal and sensor in program.sensors_read:
            operands.update(used)
            kernel = kernels.setdefault(spec.signal.kind, len(kernels) + 1)
        rows.append((used, kernel))
    counts = [(kind, KINDS[kind].operands) for kind in kernels]
    columns = {
        f"slot{n}": [used[min(n, len(used) - 1)] for used, _ in rows]
        for n in range(max((count for _, count in counts), default=1))
    }
    if kernels:
        columns["kernel"] = [kernel for _, kernel in rows]
    # To a signal, a state that is out of range is no reading.
    limits = {
        number: replace(RawSensor.of(program.inputs[number]).limits, gives_state=False)
        for number in sorted(operands)
    }
    checks = LimitChecks.of("bound", limits) if limits else None
    return Signals(
        slots if averages or _reads_twice(program) else 0,
        averages,
        StructArray("source", columns),
        counts,
        checks if checks and checks.silent != ["raw == MDR_NO_VALUE"] else None,
    )


def _reads_twice(program: Program) -> bool:
    """Return whether two sensors on one path need the same input."""
    needed: list[set[int]] = []
    for node in program.diagram.nodes:
        own = program.operands[node.sensor] if node.sensor < program.readable else ()
        later = set[int]().union(*(needed[child] for child in node.children if child >= 0))
        if later.intersection(own):
            return True
        needed.append(later.union(own))
    return False
