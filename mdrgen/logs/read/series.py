"""Find the series in a log that has one reading to a row."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from mdrgen import limits
from mdrgen.arrays import Bools, Ints
from mdrgen.errors import InputError
from mdrgen.logs.read.column import Column
from mdrgen.logs.read.header import fold, listed
from mdrgen.logs.read.sheet import Sheet
from mdrgen.logs.read.times import clock_reason

_NAME = r"entity_id|_?field|name|key|topic|type|item|measurement|series"
_NAME += r"|(sensor|variable|parameter|metric|channel|feed|tag)([ _]?(name|id|type))?"
_VALUE = r"_?value|state|reading|val|payload"
_INFLUX_TAG = r"(?!(table|_start|_stop|_value)$).+"
DEVICE = r"id|(device|node|mote|station|sensor|host|room|location|site|mac|animal|subject|person)"
DEVICE += r"([ _]?(name|id|address))?"

Series = list[tuple[Column, Ints]]
"""Columns, each with the rows of the sheet in which it has a new value."""


def long_series(sheet: Sheet, columns: Sequence[Column], wanted: set[str]) -> Series:
    """Return the series of a log whose rows each hold a time, a name and a value.

    A series has a path of names: its devices or tags, its own, and perhaps that of an attribute.
    """
    others = [column for column in columns if fold(column.name) not in wanted]
    absent = {key for key in wanted if sheet.get(key) is None}

    def headed(pattern: str) -> list[Column]:
        return [column for column in others if re.fullmatch(pattern, fold(column.name))]

    holding = [c for c in others[:16] if absent and absent & set(map(fold, c.sample))]
    names = holding or [c for c in headed(_NAME) if c.unit is None]
    values = headed(_VALUE) or (others if holding and len(others) == 2 else [])
    values = [column for column in values if column not in names[:1]]
    has_attributes = bool(sheet.get("last_changed"))
    if not (names and values and (absent or len(others) <= 4 or has_attributes)):
        return []
    texts, codes = names[0].texts()
    paths: list[tuple[str, ...]] = [(text,) for text in texts]
    tags = []
    for tag in headed(_INFLUX_TAG if headed("_field") else f"(?!id$)({DEVICE})"):
        texts, own = tag.texts()
        pairs, paired = np.unique(codes * len(texts) + own, return_inverse=True)
        if len(pairs) > len(paths):  # It tells apart readings that have the same name.
            paths, codes = [(texts[p % len(texts)], *paths[p // len(texts)]) for p in pairs], paired
            tags.append(tag.name)
    if len(paths) > limits.LOG_COLUMNS:
        raise InputError(f"is over the limit of {limits.LOG_COLUMNS} series", sheet.place)
    rows = np.split(np.argsort(codes, kind="stable"), np.cumsum(np.bincount(codes)))
    found = [(path, values[0], own) for path, own in zip(paths, rows, strict=False) if path[-1]]
    for column in (column for column in columns if column not in (names[0], values[0])):
        if has_attributes:
            owners = np.unique(codes[_filled(column)])
            found += [((*paths[at], column.name), column, rows[at]) for at in owners]
        elif fold(column.name) in wanted:
            own = np.flatnonzero(np.isin(codes, codes[_filled(column)]))
            found.append(((column.name,), column, own))
    series: Series = []
    unknown = {"unknown"} if headed("entity_id") else set()  # Home Assistant's word for no value.
    for path, column, own in found:
        is_wanted = fold(path[-1]) in wanted
        if is_wanted and len(alike := [".".join(p) for p, *_ in found if p[-1] == path[-1]]) > 1:
            fix = f", or give --hold-out-by {tags[-1]!r}" if tags else ""
            cause = f"several devices report {path[-1]!r}; name one of {listed(alike)}{fix}"
            raise InputError(cause, sheet.place)
        name = path[-1] if is_wanted else ".".join(filter(None, path))
        series.append((replace(column, name=name, missing=column.missing | unknown), own))
    return series


def sparse_series(columns: Sequence[Column]) -> Series:
    """Return the columns of a log in which some columns are never filled in the same row."""
    series: Series = []
    for column in columns:
        is_filled = _filled(column)
        if len(set(column.sample)) < 2 and (is_filled.all() or len(column.texts()[0]) < 3):
            continue  # It holds a device's name, nothing, or one word that marks an event.
        if not is_filled.all():
            series.append((column, np.flatnonzero(is_filled)))
        elif not clock_reason(column, None if column.unit is None else column.numbers([])):
            return []
    fullest = max((rows for _, rows in series), key=len, default=np.zeros(0, int))
    return series if any(np.isin(rows, fullest).mean() < 0.01 for _, rows in series) else []


def _filled(column: Column) -> Bools:
    return column.grid.floats(f"len(trim({column.cell}))::DOUBLE", column.rows) > 0
