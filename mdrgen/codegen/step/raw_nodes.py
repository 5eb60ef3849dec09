"""A diagram's nodes restated as comparisons of raw values.

Neighbouring states that take the same branch need no threshold between them. For a sensor that
gives a state, the raw value is that state's index.
"""

from dataclasses import dataclass
from functools import lru_cache
from itertools import groupby

from mdrgen.codegen.step.limits import RawLimits
from mdrgen.program.diagram import Node, Ref
from mdrgen.program.sensors import Conversion, SensorSpec


@dataclass(frozen=True)
class RawSensor:
    """How a sensor's raw values become states. It has no name, so that agents can share it."""

    limits: RawLimits
    starts: tuple[tuple[int, int], ...]
    """For a measured sensor: ascending raw values, each with the state from there up."""

    @classmethod
    def of(cls, spec: SensorSpec) -> "RawSensor":
        return _raw_sensor(spec.conversion, *spec.limits)


@lru_cache(maxsize=256)
def _raw_sensor(conversion: Conversion | None, low: int, high: int) -> RawSensor:
    if conversion is None:
        return RawSensor(RawLimits(low, high, (), True), ())
    missing = tuple(raw for raw in conversion.missing if low <= raw <= high)
    runs = groupby(conversion.ranges(), lambda found: found.state)
    starts = tuple((next(run).low, state) for state, run in runs)
    return RawSensor(RawLimits(low, high, missing, False), starts or ((low, 0),))


@dataclass(frozen=True)
class RawNode:
    """A node: below the first threshold go to the first target, and so on upwards."""

    sensor: int
    thresholds: tuple[int, ...]
    targets: tuple[Ref, ...]
    silent: Ref | None

    @classmethod
    def of(cls, node: Node, sensor: RawSensor) -> "RawNode":
        starts = sensor.starts or [(state, state) for state in range(len(node.branches))]
        runs = groupby(starts, lambda start: node.branches[start[1]])
        lows, targets = zip(*((next(run)[0], target) for target, run in runs), strict=True)
        return cls(node.sensor, lows[1:], targets, node.silent)

    @property
    def children(self) -> tuple[Ref, ...]:
        return self.targets if self.silent is None else (*self.targets, self.silent)
