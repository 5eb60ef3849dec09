"""Make a log's rows into rounds: in order, one device at a time, and evenly spaced."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from mdrgen.common import limits
from mdrgen.common.arrays import Floats, Ints
from mdrgen.common.errors import InputError
from mdrgen.common.text import duration_text, significant
from mdrgen.learn.read.column import Column
from mdrgen.learn.read.header import fold, listed
from mdrgen.learn.read.options import LogOptions
from mdrgen.learn.read.period import is_even, resampled, restarts, steps_of, uneven, usual_step
from mdrgen.learn.read.sheet import Sheet
from mdrgen.learn.read.times import TIME_NAME, clock_reason, holds_dates, read_seconds

_NAME = r"entity_id|_?field|name|key|topic|type|item|measurement|series"
_NAME += r"|(sensor|signal|variable|parameter|metric|channel|feed|tag)([ _]?(name|id|type))?"
_VALUE = r"_?value|state|reading|val|payload"
_INFLUX_TAG = r"(?!(table|_start|_stop|_value)$).+"
_DEVICE = r"id|(device|node|mote|station|sensor|host|room|location|site|mac|animal|subject|person)"
_DEVICE += r"([ _]?(name|id|address|no|number))?|(dev_?)?(eui|addr|address|serial)|unit|ch|channel"


def in_rounds(
    sheet: Sheet, wanted: Sequence[str], label: str | None, options: LogOptions, notes: list[str]
) -> tuple[Sheet, float | None]:
    """Return a sheet with a row for each round, and its period unless that is the median step."""
    named = [column for column in sheet.columns if TIME_NAME.fullmatch(column.key)]
    dated = iter(named) if named else filter(holds_dates, sheet.columns[:3])
    time, group = sheet.get(options.time) or next(dated, None), sheet.get(options.hold_out_by)
    keys, others = set(map(fold, wanted)), [c for c in sheet.columns if c not in (time, group)]
    series = (_long_series(sheet, others, keys) or _sparse_series(others)) if time else []
    if not (time and (series or sheet.get(options.time))):
        return sheet, None
    seconds, period = read_seconds(time, sheet.columns, options.time_unit), options.period_seconds
    order = _in_order(seconds, groups := _codes(group, len(sheet)), bool(series))
    order = order[~np.isnan(seconds[order])] if series or period else order
    seconds, groups, rows = seconds[order], groups[order], time.rows[order]
    rank = np.full(time.grid.count, -1)
    rank[rows] = np.arange(len(rows))
    # For each column, the rows in which it has a new value.
    ranks = ((column, np.sort(rank[column.rows])) for column in series or others * bool(period))
    readings = {column: own[own >= 0] for column, own in ranks if own[-1] >= 0}
    # A label in a column of its own may stand beside the readings of several series.
    sensors = [own for column, own in readings.items() if column.name not in sheet.names]
    busiest = max(sensors or readings.values(), key=len, default=np.arange(len(rows)))
    steps = steps_of(seconds[busiest], groups[busiest])
    spare = (c for c in others if c.key not in keys and all(c.cell != s.cell for s in series))
    _refuse_mixed_devices((column.at(order[busiest]) for column in spare), steps)
    if not series:
        sheet = Sheet(sheet.place, [column.at(order) for column in sheet.columns], seconds)
        if (step := _coarse_period(sheet, steps, label, period)) or not period:
            return sheet, step
    classes = next((column for column in readings if column.key == fold(label or "")), None)
    labels = readings[classes] if classes else busiest
    # Before the label begins, an export may hold months of hourly statistics.
    seconds = np.maximum(seconds, max(seconds[busiest].min(), seconds[labels].min()))
    steps, spells = (steps_of(seconds[own], groups[own]) for own in (busiest, labels))
    # If all readings come at a steady rate, a pause means that the logger was off.
    codes = _codes(classes and replace(classes, rows=rows[labels]), len(labels))
    polled = all(2 * len(own) >= len(busiest) for own in readings.values())
    polled = polled and not sheet.get("last_changed")
    polled = polled and is_even(np.where(spells > 0, spells, np.nan), codes)
    changes = labels[np.diff(codes, prepend=-1) != 0]
    period = period or _grid_period(sheet, steps, np.diff(seconds[changes]), polled)
    latest, seconds = _on_grid(seconds, groups, usual_step(steps), period, polled, len(readings))
    columns = [replace(column, rows=rows[latest]) for column in (time, group) if column]
    for column, own in readings.items():
        last = own[np.searchsorted(own, latest, "right") - 1]
        stands = (last <= latest) & (groups[last] == groups[latest])
        columns.append(replace(column, rows=np.where(stands, rows[last], -1)))
    notes.append(
        f"{sheet.place.file}: joined {len(rows):,} readings into {len(latest):,} rows with a "
        f"period of {duration_text(period)}; each value stands until the next, at most for "
        + duration_text(period * np.bincount(latest).max())
    )
    return Sheet(sheet.place, columns, seconds), period


def _codes(column: Column | None, rows: int) -> Ints:
    return column.texts()[1] if column else np.zeros(rows, int)


def _in_order(seconds: Floats, groups: Ints, by_time: bool) -> Ints:
    """Return the rows of each group from oldest to newest. A rare step back stays, as a reset."""
    order = np.argsort(groups, kind="stable")
    signs = np.sign(np.diff(seconds[order]))
    rises, falls = np.sum(signs > 0), np.sum(signs < 0)
    order = np.argsort(-groups, kind="stable")[::-1] if falls > rises else order
    is_shuffled = min(rises, falls) > max(5, (rises + falls) / 3)
    return order[np.lexsort((seconds[order], groups[order]))] if by_time or is_shuffled else order


def _refuse_mixed_devices(columns: Iterable[Column], steps: Floats) -> None:
    """Raise if a column's few values take turns from row to row, as no sensor's do."""
    shared = np.mean(steps == 0) > 0.25
    for column in columns:
        named = re.fullmatch(_DEVICE, column.key)
        if (named or column.unit is None or shared) and not holds_dates(column):
            texts, codes = column.texts()
            repeats = np.diff(codes)[steps[:-1] == 0 if shared else ...] == 0
            by_chance = np.sum((np.bincount(codes) / len(codes)) ** 2)
            fewest = 0.9 if named and (len(texts) <= 8 or column.unit is None) else by_chance / 4
            if by_chance * len(codes) > 10 and repeats.mean() < fewest:
                cause = f"is one of several devices ({listed(texts, 3)}) whose rows alternate"
                fix = f"give --hold-out-by {column.name!r}, or name it in --sensors if it is one"
                raise column.error(0, f"{cause}; {fix}")


def _coarse_period(sheet: Sheet, steps: Floats, label: str | None, given: float | None) -> float:
    """Return the period of rows whose clock is too coarse to tell them apart, or else 0."""
    if np.mean(steps == 0) < 0.2 or np.sum(steps > 0) < 2:
        return 0
    tick, ticks = usual_step(steps), np.flatnonzero(steps > 0)
    whole = steps[ticks[0] + 1 : ticks[-1] + 1]
    step = significant(float(np.mean(whole[whole <= 5 * tick])), 3)
    if given:
        return given * (abs(step - given) < given / 10)
    # Such a clock counts seconds or minutes. Copies of a packet share most of their values too.
    columns = (column for column in sheet.columns if column is not sheet.get(label))
    changes = np.sum([np.diff(column.texts()[1]) != 0 for column in columns], 0) - (steps[:-1] > 0)
    differ = tick in (1, 60) and changes[steps[:-1] == 0].mean() > 0.6 * changes[ticks].mean()
    return step * bool(differ and is_even(steps, _codes(sheet.get(label), len(steps)), step))


def _grid_period(sheet: Sheet, steps: Floats, spells: Floats, polled: bool) -> float:
    """Return the busiest series' usual step, or less if the label has much shorter spells."""
    step = usual_step(steps)
    short = np.quantile(spells[spells > 0], 0.1, method="lower") if (spells > 0).any() else step
    period = significant(float(short) if short < step / 2 else step, 4 if polled else 2)
    if not polled and np.nansum(steps) / period > max(2**20, len(sheet)):
        raise InputError(uneven(steps), sheet.place)
    return period


def _on_grid(
    seconds: Floats, groups: Ints, step: float, period: float, polled: bool, width: int
) -> tuple[Ints, Floats]:
    """Return each round's latest row, and its time. Half a step allows for a clock's jitter."""
    fresh, short = restarts(seconds, groups, step if polled else np.inf), min(step, period)
    rows, begins = resampled(seconds, fresh, step if polled else short, period, short / 2)
    if len(rows) * width > limits.LOG_CELLS:
        raise InputError(f"the log is over the limit of {limits.LOG_CELLS:,} cells at this period")
    stretches = np.cumsum(begins) - 1
    rounds = np.arange(len(rows)) - np.flatnonzero(begins)[stretches]
    return rows, seconds[fresh][stretches] + period * rounds


def _long_series(sheet: Sheet, columns: Sequence[Column], wanted: set[str]) -> list[Column]:
    """Return the series of a log whose rows each hold a time, a name and a value.

    A series has a path of names: its devices or tags, its own, and perhaps that of an attribute.
    """
    others = [column for column in columns if column.key not in wanted]
    absent = {key for key in wanted if sheet.get(key) is None}

    def headed(pattern: str) -> list[Column]:
        return [column for column in others if re.fullmatch(pattern, column.key)]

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
    for tag in headed(_INFLUX_TAG if headed("_field") else f"(?!(id|unit)$)({_DEVICE})"):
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
            owners = np.unique(codes[column.filled()])
            found += [((*paths[at], column.name), column, rows[at]) for at in owners]
        elif column.key in wanted:
            own = np.flatnonzero(np.isin(codes, codes[column.filled()]))
            found.append(((column.name,), column, own))
    series, options = [], values[0].options
    if headed("entity_id"):  # Home Assistant has its own word for no value.
        options = replace(options, missing=(*options.missing, "unknown"))
    for path, column, own in found:
        is_wanted = fold(path[-1]) in wanted
        if is_wanted and len(alike := [".".join(p) for p, *_ in found if p[-1] == path[-1]]) > 1:
            fix = f", or give --hold-out-by {tags[-1]!r}" if tags else ""
            cause = f"several devices report {path[-1]!r}; name one of {listed(alike)}{fix}"
            raise InputError(cause, sheet.place)
        name = path[-1] if is_wanted else ".".join(filter(None, path))
        series.append(replace(column.at(own), name=name, options=options))
    return series


def _sparse_series(columns: Sequence[Column]) -> list[Column]:
    """Return the columns of a log in which some columns are never filled in the same row."""
    series = []
    for column in columns:
        is_filled = column.filled()
        if len(set(column.sample)) < 2 and (is_filled.all() or len(column.texts()[0]) < 3):
            continue  # It holds a device's name, nothing, or one word that marks an event.
        if not is_filled.all():
            series.append(column.at(np.flatnonzero(is_filled)))
        elif not clock_reason(column, None if column.unit is None else column.numbers([])):
            return []
    fullest = max((column.rows for column in series), key=len, default=np.zeros(0, int))
    return series if any(np.isin(column.rows, fullest).mean() < 0.01 for column in series) else []
