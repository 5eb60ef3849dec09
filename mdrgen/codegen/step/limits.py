"""Which raw values of a sensor are readings, and the C conditions that test for that."""

from collections.abc import Mapping
from dataclasses import dataclass

from mdrgen.codegen.step.rows import StructArray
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
