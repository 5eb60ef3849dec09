"""Make a log's rows into rounds: in order, one device at a time, and evenly spaced."""

import re
from collections.abc import Sequence
from itertools import chain

import numpy as np

from mdrgen import limits
from mdrgen.arrays import Bools, Floats, Ints
from mdrgen.errors import InputError
from mdrgen.logs.read.column import Column
from mdrgen.logs.read.header import fold, listed
from mdrgen.logs.read.options import LogOptions
from mdrgen.logs.read.period import is_even, resampled, restarts, steps_of, uneven, usual_step
from mdrgen.logs.read.series import DEVICE, Series, long_series, sparse_series
from mdrgen.logs.read.sheet import Sheet
from mdrgen.logs.read.times import TIME_NAME, holds_dates, read_seconds
from mdrgen.text import duration_text, significant


def in_rounds(
    sheet: Sheet, wanted: Sequence[str], label: str | None, options: LogOptions, notes: list[str]
) -> tuple[Sheet, float | None]:
    """Return a sheet with a row for each round, and its period if the rows were put on a grid."""
    named = [c for c in sheet.columns if TIME_NAME.fullmatch(fold(c.name))]
    time = sheet.get(options.time) or next(
        chain(named, filter(holds_dates, sheet.columns[:3])), None
    )
    group, keys = sheet.get(options.hold_out_by), set(map(fold, wanted))
    others = [column for column in sheet.columns if column not in (time, group)]
    series = time and (long_series(sheet, others, keys) or sparse_series(others))
    if not (time and (series or sheet.get(options.time))):
        return sheet, None
    seconds, period = read_seconds(time, sheet.columns, options.time_unit), options.period_seconds
    groups = group.texts()[1] if group else np.zeros(len(sheet), int)
    order = np.lexsort((seconds, groups) if series else (groups,))
    if np.nansum(np.sign(np.diff(seconds[order]))) < 0:  # The newest row comes first.
        order = order[::-1]
    if series or period:
        order = order[~np.isnan(seconds[order])]
    seconds, starts = seconds[order], np.diff(groups[order], prepend=-1) != 0
    spare = [column.at(order) for column in others if fold(column.name) not in keys]
    if series:
        rank = np.full(len(sheet), -1)
        rank[order] = np.arange(len(order))
        ranks = ((column, np.sort(rank[rows])) for column, rows in series)
        ranks = ((column, own[own >= 0]) for column, own in ranks)
        series = [(column.at(order[own]), own) for column, own in ranks if len(own)]
        rows, seconds, period = _rounds_of_series(
            sheet, seconds, starts, series, spare, label, period
        )
        columns = [column.at(order[rows]) for column in (time, group) if column]
        for column, own in series:
            latest = np.searchsorted(own, rows, "right") - 1
            is_own = groups[order[own[latest]]] == groups[order[rows]]
            columns.append(column.at(np.where(is_own, latest, -1)))
    else:
        steps = steps_of(seconds, starts)
        _refuse_mixed_devices(spare, steps)
        if not period or _is_coarse(steps, period):
            return Sheet(sheet.place, tuple(c.at(order) for c in sheet.columns), seconds), None
        step, classes = usual_step(steps), sheet.get(label)
        polled = _is_polled(steps, classes and classes.at(order))
        fresh = restarts(seconds, step if polled else np.inf) | starts
        rows, seconds = _on_grid(seconds, fresh, step, period, len(sheet.columns))
        columns = [column.at(order[rows]) for column in sheet.columns]
    notes.append(
        f"{sheet.place.file}: joined {len(order):,} readings into {len(rows):,} rows with a period "
        f"of {duration_text(period)}; each value stands until the next, at most for "
        + duration_text(period * np.bincount(rows).max())
    )
    return Sheet(sheet.place, tuple(columns), seconds), period


def _is_polled(steps: Floats, label: Column | None) -> bool:
    """Say whether readings come at a steady rate, so that a pause means that the logger was off."""
    return is_even(np.where(steps > 0, steps, np.nan), label.texts()[1] if label else None)


def _is_coarse(steps: Floats, period: float) -> bool:
    """Say whether rows are one period apart under a clock that is too coarse to show it."""
    repeated = float(np.mean(steps == 0))
    return repeated > 0.25 and abs(usual_step(steps) * (1 - repeated) - period) < period / 10


def _refuse_mixed_devices(columns: Sequence[Column], steps: Floats) -> None:
    """Raise if a column's few values take turns from row to row, as no sensor's do."""
    for column in columns:
        named = re.fullmatch(DEVICE, fold(column.name))
        if (named or column.unit is None or np.mean(steps == 0) > 0.25) and not holds_dates(column):
            texts, codes = column.texts()
            by_chance = np.sum(np.bincount(codes) ** 2) / len(codes)
            fewest_repeats = 0.75 * len(codes) if named else by_chance / 4
            if by_chance > 10 and np.sum(np.diff(codes) == 0) < fewest_repeats:
                cause = f"is one of several devices ({listed(texts, 3)}) whose rows alternate"
                fix = f"give --hold-out-by {column.name!r}, or name it in --sensors if it is one"
                raise column.error(0, f"{cause}; {fix}")


def _rounds_of_series(
    sheet: Sheet,
    seconds: Floats,
    starts: Bools,
    series: Series,
    spare: Sequence[Column],
    label: str | None,
    period: float | None,
) -> tuple[Ints, Floats, float]:
    """Return each round's latest reading and its time, and the period."""
    busiest = max((rows for _, rows in series), key=len, default=np.zeros(1, int))
    named = (own for own in series if fold(own[0].name) == fold(label or ""))
    classes, labels = next(named, (None, busiest))
    # Before the label begins, an export may hold months of hourly statistics.
    seconds = np.maximum(seconds, max(seconds[busiest].min(), seconds[labels].min()))
    steps, spells = (
        steps_of(seconds[rows], np.zeros(len(rows), bool)) for rows in (busiest, labels)
    )
    cells = {column.cell for column, _ in series}
    _refuse_mixed_devices([c.at(busiest) for c in spare if c.cell not in cells], steps)
    step = usual_step(steps)
    polled = all(2 * len(rows) >= len(busiest) for _, rows in series)
    polled = polled and not sheet.get("last_changed") and _is_polled(spells, classes)
    if not period:
        short = np.quantile(spells[spells > 0], 0.1, method="lower") if (spells > 0).any() else step
        period = significant(float(short) if short < step / 2 else step, 4 if polled else 2)
        if not polled and np.ptp(seconds) / period > max(2**20, len(seconds)):
            raise InputError(uneven(steps), sheet.place)
    fresh = restarts(seconds, step if polled else np.inf) | starts
    return *_on_grid(seconds, fresh, min(step, period), period, len(series)), period


def _on_grid(
    seconds: Floats, fresh: Bools, step: float, period: float, width: int
) -> tuple[Ints, Floats]:
    """Return each round's latest row, and its time. Half a step allows for a clock's jitter."""
    rows, begins = resampled(seconds, fresh, step, period, min(step, period) / 2)
    if len(rows) * width > limits.LOG_CELLS:
        raise InputError(f"the log is over the limit of {limits.LOG_CELLS:,} cells at this period")
    stretches = np.cumsum(begins) - 1
    rounds = np.arange(len(rows)) - np.flatnonzero(begins)[stretches]
    return rows, seconds[fresh][stretches] + period * rounds
