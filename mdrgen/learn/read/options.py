"""The options that say how to read logs."""

from dataclasses import asdict, dataclass, replace
from typing import Any

from mdrgen.common.errors import InputError
from mdrgen.common.text import A_DURATION, duration_seconds


@dataclass(frozen=True)
class LogOptions:
    """Each is as on the command line. `fit_logs` describes them."""

    time: str | None = None
    hold_out_by: str | None = None
    time_unit: str | None = None
    period: str | None = None
    encoding: str | None = None
    columns: tuple[str, ...] = ()
    missing: tuple[str, ...] = ()
    blank: tuple[str, ...] = ()

    @property
    def period_seconds(self) -> float | None:
        if not (seconds := duration_seconds(self.period)) and self.period is not None:
            raise InputError(f"--period must be {A_DURATION}, not {self.period!r}")
        return seconds

    @classmethod
    def of(
        cls, columns: Any = (), missing: Any = (), blank: Any = (), **texts: Any
    ) -> "LogOptions":
        """Take a caller's values, in which a list may be one text and a marker may be a number."""
        if isinstance(columns, str):
            columns = [name.strip() for name in columns.split(",")]
        for key, value in (("columns", columns), ("missing", missing), ("blank", blank)):
            items = value if isinstance(value, list | tuple) else [value] * (value is not None)
            texts[key] = tuple(map(str, items))
        return cls(**texts)

    def over(self, recorded: "LogOptions") -> "LogOptions":
        """Return these options, with the recorded ones in place of those that are not given."""
        both = replace(recorded, **{key: value for key, value in asdict(self).items() if value})
        return replace(both, missing=tuple(dict.fromkeys(recorded.missing + self.missing)))


NO_OPTIONS = LogOptions()
