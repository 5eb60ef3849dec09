"""Reads the parts of a deployment file that need no model: keys, individuals and relations."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from mdrgen.common import limits
from mdrgen.common.errors import InputError, suggest
from mdrgen.project.deployment.entry import Entry, read_toml
from mdrgen.project.deployment.listings import ListedRow, read_names, read_pairs
from mdrgen.project.deployment.power import POWER_KEYS
from mdrgen.project.deployment.sensors import SENSOR_KEYS, check_sensor_table
from mdrgen.project.deployment.settings import SETTING_KEYS

Relation = Mapping[str, Sequence[str]]

_TOP_KEYS = (
    *("model", "individuals", "relations", "given", "sensors", "radio", "agents"),
    *("time_column", "log", "lasts", "groups", "nodes", "power", "unused"),
)
_LIST_FILES = (".csv", ".tsv", ".txt")
_AGENT_KEYS = ("each", "name", "infer", "sensors", "peers", "rules", "reference_sensors")


@dataclass(frozen=True, eq=False)
class Source:
    top: Entry
    model_path: Path
    """The deployment's own path, if it has only fitted rules and no model."""

    individuals: Mapping[str, Sequence[str]]
    relations: Mapping[str, Relation]
    files: tuple[Path, ...]
    """Every file that the deployment is read from, for build systems."""


def read_source(path: Path) -> Source:
    top = read_toml(path)
    _check_keys(top)
    files, blocks = [path], top.get("agents").items()
    if not top.get("model"):
        if not any(block.get("rules") or block.get("classes") for block in blocks):
            raise top.get("model").expected('the name of a file, as in model = "fire.kb"')
        for block in blocks:
            if not block.get("rules"):
                raise block.error("with no model, each agent needs `rules`; mdrgen fit writes them")
    model_path = _file(top.get("model"), files) if top.get("model") else path
    types, tables = top.get("individuals").table(), top.get("relations").table()
    declaring = {
        kind: entry.get("relation")
        for kind, entry in types.items()
        if isinstance(entry.value, Mapping) and entry.get("relation")
    }
    individuals = {
        kind: [] if kind in declaring else _individuals(kind, entry, files)
        for kind, entry in types.items()
    }
    relations: dict[str, Relation] = {}
    for kind, entry in declaring.items():
        types[kind].table(["relation"])
        name = entry.name()
        if name not in tables:
            raise entry.error(f"there is no relation {name!r}{suggest(name, tables)}")
        relations[name], individuals[kind] = _relation(tables[name], None, types, files)
    for kind, members in individuals.items():
        if len(members) > limits.INDIVIDUALS:
            raise types[kind].error(f"is over the limit of {limits.INDIVIDUALS:,} individuals")
    known = dict.fromkeys(name for group in individuals.values() for name in group)
    for name, entry in tables.items():
        if name not in relations:
            relations[name], _ = _relation(entry, known, types, files)
    return Source(top, model_path, individuals, relations, tuple(dict.fromkeys(files)))


def _check_keys(top: Entry) -> None:
    top.table((*_TOP_KEYS, *SETTING_KEYS, *POWER_KEYS))
    _refuse_misplaced_settings(top)
    top.get("radio").table(("cost", "loss", "guard", "patience", "split"))
    for key, entry in top.get("sensors").table().items():
        if key in SENSOR_KEYS and not isinstance(entry.value, Mapping):
            raise entry.error('belongs under a name or a pattern, as in [sensors."temp(R)"]')
        check_sensor_table(entry)
    for block in top.get("agents").items():
        fitted = () if top.get("model") else ("classes", "measured")
        block.table((*_AGENT_KEYS, *fitted, *SETTING_KEYS, *POWER_KEYS))


def _refuse_misplaced_settings(top: Entry) -> None:
    """TOML puts a key in the table above it, where `flash = 200` would be a type of individual."""
    for table in ("individuals", "relations", "radio"):
        for key, entry in top.get(table).table().items():
            is_file = isinstance(entry.value, str) and entry.value.lower().endswith(_LIST_FILES)
            is_list = is_file or isinstance(entry.value, list | Mapping)
            if key in (*SETTING_KEYS, *POWER_KEYS) and not is_list:
                raise entry.error("is a setting; move it above the first [table] of the file")


def _file(entry: Entry, files: list[Path]) -> Path:
    """Return the path that an entry names, relative to the deployment file, and record it."""
    path = files[0].parent / entry.name()
    if not entry.name().isprintable() or not path.is_file():
        beside = sorted(other.name for other in files[0].parent.iterdir())
        raise entry.error(f"there is no file {str(path)!r}{suggest(path.name, beside)}")
    files.append(path)
    return path


def _individuals(kind: str, entry: Entry, files: list[Path]) -> list[str]:
    if isinstance(entry.value, Mapping):
        keys = entry.table(("file", "column", "relation", "count", "prefix"))
        if "count" in keys:
            entry.table(("count", "prefix"))
            prefix = keys["prefix"].name() if "prefix" in keys else ""
            return [f"{prefix}{n + 1}" for n in range(keys["count"].integer(0, limits.INDIVIDUALS))]
        entry.table(("file", "column"))
        column = keys["column"].name() if "column" in keys else None
        return read_names(_file(entry.get("file"), files), column, kind)
    if isinstance(entry.value, str) and entry.value.lower().endswith(_LIST_FILES):
        return read_names(_file(entry, files), None, kind)
    names: dict[str, None] = {}
    for item in entry.items():
        if item.name() in names:
            raise item.error(f"lists {item.name()!r} twice")
        names[item.name()] = None
    return list(names)


def _relation(
    table: Entry, known: Collection[str] | None, kinds: Collection[str], files: list[Path]
) -> tuple[Relation, list[str]]:
    """Return a relation, and its individuals in order of appearance.

    An option is told from an individual of the same name by its value, which is never a list.
    """
    entries = {"file": table} if isinstance(table.value, str) else table.table()
    options = {
        key: entries.pop(key)
        for key in ("symmetric", "header", "file")
        if key in entries and not isinstance(entries[key].value, list)
    }
    if "file" in options and options["file"] is not table and "file" in (known or ()):
        raise options["file"].error(
            "is also an individual: write its members as a list, or the file as "
            f'{table.path[-1]} = "PAIRS.csv" under [relations]'
        )
    rows = list(_written_rows(entries, known))
    if "file" in options:
        header = options["header"].flag() if "header" in options else None
        pairs = read_pairs(_file(options["file"], files), header, known, kinds)
        rows = [*(_checked(row, known) for row in pairs), *rows]
    members: dict[str, dict[str, None]] = {name: {} for row in rows for name in row}
    links = [(first, other) for first, *others in rows for other in others]
    if "symmetric" in options and options["symmetric"].flag():
        links += [(other, first) for first, other in links]
    for first, other in links:
        members[first][other] = None
    return {name: tuple(others) for name, others in members.items() if others}, list(members)


def _written_rows(
    entries: Mapping[str, Entry], known: Collection[str] | None
) -> Iterator[list[str]]:
    for key, entry in entries.items():
        if known is not None and key not in known:
            raise entry.error(_unknown(key, [*known, "symmetric", "header", "file"]))
        for item in entry.items():
            if known is not None and item.name() not in known:
                raise item.error(_unknown(item.name(), known))
        yield [key, *(item.name() for item in entry.items())]


def _checked(row: ListedRow, known: Collection[str] | None) -> list[str]:
    for name in row.names:
        if known is not None and name not in known:
            raise InputError(_unknown(name, known), row.place)
    return row.names


def _unknown(name: str, known: Collection[str]) -> str:
    return f"{name!r} is not under [individuals]{suggest(name, known)}"
