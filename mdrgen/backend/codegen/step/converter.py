"""From a raw value to a state, for `NAME_state` and for a `NAME_step` that walks the table."""

from dataclasses import dataclass
from functools import lru_cache

from mdrgen.backend.codegen.step.raw_nodes import LimitChecks, RawLimits, RawSensor
from mdrgen.backend.codegen.step.rows import StructArray

NO_SUCH_STATE = 32767
"""What the walker is given for a state that is out of range. It fits a 16-bit int."""


@dataclass(frozen=True)
class Converter:
    checks: LimitChecks
    """Its rows also have each sensor's first threshold, their count, and its lowest state."""

    edges: StructArray
    """The thresholds, each with the state from there up. Sensors that are alike share theirs."""

    measures: bool
    """Whether some sensor has thresholds."""

    @property
    def flash_bytes(self) -> int:
        if not self.measures:
            return 16
        return self.checks.flash_bytes + self.edges.size + 30 + 8 * bool(self.edges.members)


@lru_cache(maxsize=256)
def converter(sensors: tuple[RawSensor, ...]) -> Converter:
    limits = {index: sensor.limits for index, sensor in enumerate(sensors)}
    if not any(sensor.starts for sensor in sensors):
        # The walker itself knows each sensor's number of states.
        shared = RawLimits(0, NO_SUCH_STATE, (), True)
        return Converter(LimitChecks.of("scale", {0: shared}), StructArray("edge", {}), False)
    firsts: dict[tuple[tuple[int, int], ...], int] = {(): 0}
    edges: list[tuple[int, int]] = []
    for run in (sensor.starts[1:] for sensor in sensors):
        if run not in firsts:
            firsts[run] = len(edges)
            edges += run
    columns = {"threshold": [raw for raw, _ in edges] or [0]}
    if not all(state == n for s in sensors for n, (_, state) in enumerate(s.starts)):
        columns["state"] = [state for _, state in edges] or [0]
    checks = LimitChecks.of(
        "scale",
        limits,
        first=[firsts[sensor.starts[1:]] for sensor in sensors],
        count=[len(sensor.starts[1:]) for sensor in sensors],
        lowest=[sensor.starts[0][1] if sensor.starts else 0 for sensor in sensors],
    )
    return Converter(checks, StructArray("edge", columns), True)
