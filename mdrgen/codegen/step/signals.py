"""How `NAME_step` gets each sensor's value when some of the sensors are derived signals."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from mdrgen.build import Mote
from mdrgen.codegen.step.limits import LimitChecks
from mdrgen.codegen.step.raw_nodes import RawSensor
from mdrgen.codegen.step.rows import StructArray
from mdrgen.deployment.deployment import Deployment
from mdrgen.deployment.inputs import inputs_of, sources_of
from mdrgen.table.controller import state_diagrams
from mdrgen.table.diagram import Diagram, Node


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
    """For each sensor, its slot, and a slot to subtract from that or else the same one again."""

    subtracts: bool
    checks: LimitChecks | None
    """For the inputs of signals, unless every value but MDR_NO_VALUE is a reading."""

    @property
    def arrays(self) -> list[StructArray]:
        return [self.rows, self.checks.rows] if self.checks else [self.rows]

    @property
    def flash_bytes(self) -> int:
        kinds = [kind for average in self.averages for _, kind in average.signals]
        size = self.rows.size + 80 * self.subtracts + 108 * bool(self.slots)
        size += self.checks.flash_bytes + 18 if self.checks else 0
        size += 270 * bool(kinds) + 70 * ("deviation" in kinds)
        return size + 22 * len(self.averages) + 30 * len(kinds)


def signals(deployment: Deployment, mote: Mote, diagram: Diagram | None) -> Signals | None:
    """Return None if there is no derived signal. With no `diagram`, any sensor may be read."""
    if not any(deployment.sensors[name].signal for name in mote.sensors):
        return None
    inputs = inputs_of(deployment, mote.sensors)
    index = {spec.variable: number for number, spec in enumerate(inputs)}
    specs = [deployment.sensors[name] for name in mote.sensors]
    sources = [[index[name] for name in sources_of(spec)] for spec in specs]
    nodes = state_diagrams(mote.problem, diagram)[0].nodes if mote.problem and diagram else None
    read = range(len(specs)) if nodes is None else {node.sensor for node in nodes}
    averages: dict[tuple[int, int], Average] = {}
    pairs, slots, operands = [], len(inputs), set()
    for sensor, (spec, used) in enumerate(zip(specs, sources, strict=True)):
        if spec.signal and spec.signal.averages:
            key = used[0], spec.signal.shift
            averages.setdefault(key, Average(*key, [])).signals.append((slots, spec.signal.kind))
            pairs.append((slots, slots))
            slots += 1
            operands.update(used)
        else:
            pairs.append((used[0], used[-1]))
            operands.update(used if spec.signal and sensor in read else ())
    first, second = zip(*pairs, strict=True)
    subtracts = any(a != b for sensor, (a, b) in enumerate(pairs) if sensor in read)
    # To a signal, a state that is out of range is no reading.
    limits = {
        number: replace(RawSensor.of(deployment, inputs[number]).limits, gives_state=False)
        for number in sorted(operands)
    }
    checks = LimitChecks.of("bound", limits) if limits else None
    return Signals(
        slots if averages or nodes is None or _reads_twice(nodes, sources) else 0,
        list(averages.values()),
        StructArray(
            "source", {"first": first, "second": second} if subtracts else {"first": first}
        ),
        subtracts,
        checks if checks and checks.silent != ["raw == MDR_NO_VALUE"] else None,
    )


def _reads_twice(nodes: Sequence[Node], sources: Sequence[Sequence[int]]) -> bool:
    """Return whether two sensors on one path need the same input."""
    needed: list[set[int]] = []
    for node in nodes:
        own = sources[node.sensor]
        later = set[int]().union(*(needed[child] for child in node.children if child >= 0))
        if later.intersection(own):
            return True
        needed.append(later.union(own))
    return False
