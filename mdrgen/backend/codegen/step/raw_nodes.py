"""A diagram's nodes restated as tests of raw values: first for a reading, then against thresholds.

Neighbouring states that take the same branch need no threshold between them. For a sensor that
gives a state, the raw value is that state's index.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache
from itertools import groupby

from mdrgen.backend.codegen.step.rows import StructArray
from mdrgen.program.diagram import Node, Ref
from mdrgen.program.sensors import Conversion, SensorSpec
from mdrgen.program.signals import HIGHEST, NO_VALUE


@dataclass(frozen=True)
class RawLimits:
    low: int
    high: int
    missing: tuple[int, ...]
    """Values between the two that are no reading."""

    gives_state: bool
    """Whether the raw value is a state's index. One above `high` is then an error, not silence."""


@dataclass(frozen=True)
class LimitChecks:
    """The limits of several sensors, to be tested by code that they share."""

    rows: StructArray

    @classmethod
    def of(cls, name: str, limits: Mapping[int, RawLimits], **more: list[int]) -> "LimitChecks":
        """Index the rows by sensor. `more` has further columns for the same rows."""
        filler = next(iter(limits.values()))
        rows = [limits.get(sensor, filler) for sensor in range(max(limits) + 1)]
        missing = {
            f"missing{n}": [(*row.missing[n : n + 1], NO_VALUE)[0] for row in rows]
            for n in range(max(len(row.missing) for row in rows))
        }
        columns = {
            "low": [row.low for row in rows],
            "high": [row.high for row in rows],
            "gives_state": [int(row.gives_state) for row in rows],
        }
        return cls(StructArray(name, columns | missing | more))

    @property
    def gives_state(self) -> list[str] | None:
        """The conditions for a sensor that gives a state; None if no sensor does."""
        if self.rows.constant("gives_state") is None:
            return [f"{self.rows.unsigned('gives_state')} != 0u"]
        return [] if self.rows.constant("gives_state") else None

    @property
    def bad(self) -> list[str]:
        """If there are any, `raw` is out of range when all of these hold."""
        if self.gives_state is None:
            return []
        return [f"raw > {self.rows.signed('high')}", *self.gives_state]

    @property
    def silent(self) -> list[str]:
        """After `bad`, `raw` is no reading when any of these holds."""
        rows = self.rows
        open_below = rows.constant("low") == NO_VALUE + 1
        tests = ["raw == MDR_NO_VALUE" if open_below else f"raw < {rows.signed('low')}"]
        if rows.constant("high") != HIGHEST and not rows.constant("gives_state"):
            tests.append(f"raw > {rows.signed('high')}")
        missing = (name for name in rows.columns if name.startswith("missing"))
        return tests + [f"raw == {rows.signed(name)}" for name in missing]

    @property
    def flash_bytes(self) -> int:
        """The estimated flash that these checks add to a plain test for MDR_NO_VALUE."""
        lookup = self.rows.size + 12 + 4 * len(self.rows.members) if self.rows.members else 0
        return lookup + 4 * (len(self.bad) + len(self.silent) - 1)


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
