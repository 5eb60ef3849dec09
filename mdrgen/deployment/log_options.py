"""The options that say how to read logs, and the `[log]` table in which `fit` records them."""

from dataclasses import asdict, dataclass, fields, replace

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

    @classmethod
    def of(cls, columns: object = (), missing: object = (), **texts: str | None) -> "LogOptions":
        """Take a Python caller's values: a list may be one text, and a marker may be a number."""
        if isinstance(columns, str):
            columns = [name.strip() for name in columns.split(",")]
        names, markers = (
            tuple(str(item.value) for item in Entry(each).items()) for each in (columns, missing)
        )
        return cls(columns=names, missing=markers, **texts)

    def over(self, recorded: "LogOptions") -> "LogOptions":
        """Return these options, with the recorded ones in place of those that are not given."""
        both = replace(recorded, **{key: value for key, value in asdict(self).items() if value})
        return replace(both, missing=tuple(dict.fromkeys(recorded.missing + self.missing)))


NO_OPTIONS = LogOptions()


def read_log_options(top: Entry) -> LogOptions:
    """Return what a deployment file says under `[log]`, and its `time_column`."""
    table = top.get("log").table([field.name for field in fields(LogOptions)][1:])
    columns, missing = (
        # A column that is of no use may have an empty name.
        tuple(item.name() if item.value != "" else "" for item in table.pop(key, Entry([])).items())
        for key in ("columns", "missing")
    )
    texts = {key: entry.name() for key, entry in table.items()}
    time = top.get("time_column").name() if top.get("time_column") else None
    return LogOptions(time, columns=columns, missing=missing, **texts)


def with_log_options(deployment_text: str, options: LogOptions) -> str:
    """Return the text of a deployment file, with the options under `[log]` if there are any."""
    import tomlkit  # It is slow to load, and most runs write no TOML.

    document = tomlkit.parse(deployment_text)
    if table := {key: value for key, value in asdict(options).items() if value and key != "time"}:
        document["log"] = table
    return document.as_string()
