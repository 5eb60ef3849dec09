"""The `[log]` table, in which `fit` records how it read its logs."""

from dataclasses import asdict, fields

from mdrgen.learn.read.options import LogOptions
from mdrgen.project.deployment.entry import Entry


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
