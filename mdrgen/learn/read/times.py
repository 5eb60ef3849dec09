"""Read a column of dates or times as seconds, and recognise columns that only count time."""

import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import compress, permutations

import numpy as np

from mdrgen.common.arrays import Floats
from mdrgen.common.errors import InputError
from mdrgen.learn.read.column import Column, most_damaged
from mdrgen.learn.read.grid import quoted
from mdrgen.learn.read.header import fold

_DAYS = (
    *("%d/%m/%y", "%m/%d/%y", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%y", "%d.%m.%Y", "%d-%m-%Y"),
    *("%m-%d-%Y", "%d %b %Y", "%d-%b-%y", "%d-%b-%Y", "%b %d, %Y", "%b %d %Y", "%d %B %Y", ""),
    *("%Y.%m.%d", "%y.%m.%d", "%Y/%m/%d", "%Y-%m-%d"),
)
_HOURS = ("%H:%M:%S", "%H:%M", "%H:%M:%S.%f", "%I:%M:%S %p", "%I:%M %p", "%H.%M.%S", "")
_DATE = re.compile(r"\d{1,4}[-/. ](\d\d?|[A-Za-z]{3})[-/. ]\d{1,4}")
_TIME_OF_DAY = re.compile(r"\d\d?(:\d\d?[\d:.]*|\.\d\d\.\d\d)( [AP]M)?")
_DATE_OR_TIME = re.compile(rf".*\d:\d\d.*|{_DATE.pattern}\b.*|20\d{{6}}[T_ ]?\d{{6}}Z?")
TIME_NAME = re.compile(
    r"(.*[ _])?(time|timestamp|date|datetime|millis|micros|uptime|epoch|utc|ts|created_at"
    r"|last_changed|last_updated)\b(?!_).*"
)
_COUNTER_NAME = re.compile(r"(entry_|row_?)?(id|index|record|row|no|seq|year|month|day|hour)")
_ZONE = r"(?i)(:[\d.]+(?: ?[AP]M)?) ?\(?(Z|[A-Z]{3,5}|(?:UTC|GMT)? ?[+-][\d:]{1,5})(?:[ )\[].*)?$"
_SPELLINGS = (
    (r"^(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun)[a-z]*,? ", ""),
    (r"^(\w+) +(\d+) (\d+:.*) (\d{4})$", r"\1 \2 \4 \3"),  # C's ctime has the year last.
    (r"^(20\d\d)(\d\d)(\d\d)[T_ ]?(\d\d)(\d\d)(\d\d)", r"\1-\2-\3 \4:\5:\6"),
    (r"(\d)(?:[t_,]|, )(\d\d?:)", r"\1 \2"),
    (r"(:\d\d),(\d)", r"\1.\2"),
    (_ZONE, r"\1"),
)
"""Patterns and their replacements, which bring other spellings of a date to the usual ones."""

_UNITS = {
    1e-9: "ns|nsecs?|nanos|nanoseconds?",
    1e-6: "[uμ]s|[uμ]secs?|micros|microsec(ond)?s?",
    1e-3: "ms|msecs?|millis|millisec(ond)?s?",
    1: "s|secs?|seconds?",
    60: "mins?|minutes?",
    3600: "h|hrs?|hours?",
    86_400: "d|days?",
}


def holds_dates(column: Column) -> bool:
    return _mostly(_DATE_OR_TIME, column)


def _mostly(form: re.Pattern[str], column: Column) -> bool:
    return 2 * sum(bool(form.fullmatch(text)) for text in column.sample) > len(column.sample)


def clock_reason(column: Column, values: Floats | None) -> str | None:
    """Return why a column is a clock or a counter, if it is. `values` is None for text."""
    if values is None:
        return "holds dates or times" if holds_dates(column) else None
    values = values[~np.isnan(values)]
    steps = np.diff(values)
    rises, falls = np.sum(steps > 0), np.sum(steps < 0)
    is_named = any(form.fullmatch(column.key) for form in (TIME_NAME, _COUNTER_NAME))
    if is_named and max(rises, falls) > 2 * min(rises, falls):
        return "counts time or rows"
    if rises >= max(20, len(steps) / 4) and falls <= rises / 500:
        return "only rises, like a clock"
    # A reading such as tool wear also rises and starts again, but not in even steps.
    if rises >= 20 and np.mean(np.abs(steps - np.median(steps)) < 0.1 * np.median(steps)) > 0.9:
        return "rises evenly and starts again, like a clock after a reset"
    return None


def read_seconds(column: Column, columns: Sequence[Column], unit: str | None) -> Floats:
    """Return each row's time in seconds, or NaN. Dates and times of day may have a column each."""
    at = columns.index(column)
    for day, hour in permutations(columns[max(at - 1, 0) : at + 2], 2):
        if column in (day, hour) and _mostly(_DATE, day) and _mostly(_TIME_OF_DAY, hour):
            return _dates(day) + _dates(hour) % 86_400
    return _dates(column) if holds_dates(column) else _counted(column, unit)


def _unit_seconds(*words: str) -> float | None:
    """Return the length of the unit of time that these words name, if they name just one."""
    found = {s for s, form in _UNITS.items() for word in words if re.fullmatch(form, fold(word))}
    return found.pop() if len(found) == 1 else None


def _counted(column: Column, given: str | None) -> Floats:
    """Return a column of numbers as seconds. A unit that the file states comes before `given`."""
    if column.unit is None:
        raise column.error(0, "is neither a date nor a number of seconds")
    if given and not _unit_seconds(given):
        raise InputError(f"--time-unit must be ns, us, ms, s, min, h or d, not {given!r}")
    values = column.numbers([])
    name = fold(re.sub("(?<=[a-z]{2})(?=[A-Z])|(?<=^t)(?=[A-Z])", " ", column.name))
    # "10 ms" is not a unit that we know, and the "s" of "logger's" is none at all.
    stated = [*re.split(r"(?:\b\d+ ?|')\w+|[\W_]|time|stamp|epoch|elapsed", name), column.unit]
    stated += [cell.strip("()[]") for cell in column.cells(column.rows.min(keepdims=True) - 1)]
    if unit := _unit_seconds(*stated) or _unit_seconds(given or ""):
        return np.round(values * unit, 1 if unit == 86_400 else 9)
    middle = np.nanmedian(values)
    for unit in (1, 1e-3, 1e-6, 1e-9):
        if 9e8 < middle * unit < 4e9:  # Unix time, from 1998 to 2096.
            return values * unit
    # A spreadsheet counts days since 1900, and as CSV it leaves them with many decimals.
    may_be_days = 36_000 < np.nanmin(values) < 60_000
    if may_be_days and column.grid.is_workbook and (values % 1 > 0).any():
        return np.round(values * 86_400, 1)
    may_be_days &= bool(np.any(np.abs(values - values.round(3)) > 1e-7))
    if name in ("time", "t") and middle < 4e9 and not may_be_days:
        return values
    raise column.error(0, "has no unit; give it with --time-unit, as s, ms or d")


def _dates(column: Column) -> Floats:
    """Return a column of dates, times of day or durations as seconds."""
    text, ahead = f"trim({column.cell}, ' \"')", np.zeros(1)
    sample = column.sample
    for form, usual in _SPELLINGS:
        if any(re.search(form, cell) for cell in sample):
            if form == _ZONE:
                zones, codes = replace(column, cell=f"regexp_extract({text}, '{form}', 2)").texts()
                ahead = np.array(list(map(_zone_seconds, zones)))[codes]
            text = f"regexp_replace({text}, '{form}', '{usual}')"
            sample = [re.sub(form, usual, cell) for cell in sample]
    example = next(filter(_DATE_OR_TIME.fullmatch, sample), "")
    if re.match(r"\d{4}[-/](?!.*[AP]M)", example):
        readings = [f"TRY_CAST({text} AS TIMESTAMPTZ)"]
    elif re.fullmatch(r"(\d+ days?,? )?\d+:\d\d:\d\d[.\d]*", example):
        readings = [f"TRY_CAST(replace({text}, ',', '') AS INTERVAL)"]
    else:
        fits = ", ".join(f"try_strptime({quoted(example)}, {_formats(day)})" for day in _DAYS)
        days = compress(_DAYS, column.grid.select(fits, "rowid = 0")[0])
        readings = [f"try_strptime({text}, {_formats(day)})" for day in days] or ["NULL::TIMESTAMP"]
    options = [column.grid.floats(f"epoch({time})", column.rows) - ahead for time in readings]
    # 01/02 may be in January or February. A log's rows lie close together, which settles it.
    seconds = min(options, key=lambda s: (np.isnan(s).sum(), np.nansum(np.abs(np.diff(s)))))
    known = ~np.isnan(seconds)
    if np.sum(~known & (column.rows >= 0)) > most_damaged(len(seconds)) or not known.any():
        raise column.error(int(known.argmin()), "is not a date like 2026-03-01 08:00:00")
    if _TIME_OF_DAY.fullmatch(example) and np.ptp(seconds[known]) < 86_400:
        seconds[known] = np.unwrap(seconds[known], period=86_400)  # It starts again at midnight.
    return seconds


def _zone_seconds(zone: str) -> int:
    """Return a zone's offset. Only steps matter, so a name need only tell summer from winter."""
    if found := re.search(r"([+-])(\d\d?):?(\d\d)?", zone):
        return int(found[1] + "60") * (60 * int(found[2]) + int(found[3] or 0))
    return 3600 * bool(re.fullmatch(".*DT|[CEMW]EST|MESZ|BST", zone.upper()))


def _formats(day: str) -> list[str]:
    return [text for hour in _HOURS if (text := f"{day} {hour}".strip())]
