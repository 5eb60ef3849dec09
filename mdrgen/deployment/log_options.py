"""The options that say how to read logs, and the `[log]` table in which `fit` records them."""

from dataclasses import asdict, dataclass, fields, replace
from typing import Any

from mdrgen.deployment.entry import Entry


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
        return None if self.period is None else Entry(self.period, ("period",)).seconds()

    @classmethod
    def of(
        cls, columns: Any = (), missing: Any = (), blank: Any = (), **texts: Any
    ) -> "LogOptions":
        """Take a caller's values, in which a list may be one text and a marker may be a number."""
        if isinstance(columns, str):
            columns = [name.strip() for name in columns.split(",")]
        for key, value in (("columns", columns), ("missing", missing), ("blank", blank)):
            texts[key] = tuple(str(item.value) for item in Entry(value).items())
        return cls(**texts)

    def over(self, recorded: "LogOptions") -> "LogOptions":
        """Return these options, with the recorded ones in place of those that are not given."""
        both = replace(recorded, **{key: value for key, value in asdict(self).items() if value})
        return replace(both, missing=tuple(dict.fromkeys(recorded.missing + self.missing)))


NO_OPTIONS = LogOptions()


def read_log_options(top: Entry) -> LogOptions:
    """Return what a deployment file says under `[log]`, and its `time_column`."""
    table = top.get("log").table([field.name for field in fields(LogOptions)][1:])
    lists = {key: table.pop(key).value for key in ("columns", "missing", "blank") if key in table}
    time = top.get("time_column").name() if top.get("time_column") else None
    return LogOptions.of(time=time, **lists, **{key: entry.name() for key, entry in table.items()})


def with_log_options(deployment_text: str, options: LogOptions) -> str:
    """Return the text of a deployment file, with the options under `[log]` if there are any."""
    import tomlkit  # It is slow to load, and most runs write no TOML.

    document = tomlkit.parse(deployment_text)
    if table := {key: value for key, value in asdict(options).items() if value and key != "time"}:
        document["log"] = table
    return document.as_string()
