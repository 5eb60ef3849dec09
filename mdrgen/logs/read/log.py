"""Read several files as one log, whose columns are read by name as numbers or as states."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from decimal import Decimal
from fnmatch import fnmatchcase
from functools import cached_property
from pathlib import Path

import numpy as np

from mdrgen.arrays import Bools, Floats, Ints
from mdrgen.deployment.log_options import NO_OPTIONS, LogOptions
from mdrgen.errors import InputError, Place, suggest
from mdrgen.formats.grid import quoted
from mdrgen.logs.read.column import NO_STATE, Column, find_markers, state_key
from mdrgen.logs.read.header import Header, fold
from mdrgen.logs.read.header import listed as listed
from mdrgen.logs.read.joining import joined
from mdrgen.logs.read.period import period_and_restarts
from mdrgen.logs.read.sheet import Sheet, read_sheet
from mdrgen.logs.read.times import clock_reason, read_seconds
from mdrgen.model.state_names import true_index, truth
from mdrgen.problem.problem import SILENT
from mdrgen.text import printable

UNKNOWN = -2
"""Text that is no state of its variable."""

_MOST_NOTES = 20
_NUMBER = re.compile(r"-?[0-9]+(\.[0-9]+)?(e[-+]?[0-9]{1,2})?")


@dataclass(frozen=True, eq=False)
class Log:
    """Rows run through the files in turn. A file that lacks a column has no readings in it."""

    sheets: tuple[Sheet, ...]
    missing: frozenset[str]
    options: LogOptions
    """Those that read a later log of this form in the same way."""

    _notes: list[str]
    _numbers: dict[str, tuple[Floats, tuple[float, ...]]] = field(default_factory=dict)

    def __len__(self) -> int:
        return sum(map(len, self.sheets))

    def __contains__(self, name: str) -> bool:
        return bool(self._columns(name))

    def _columns(self, name: str) -> list[Column]:
        return [column for sheet in self.sheets if (column := sheet.get(name))]

    @property
    def place(self) -> Place:
        return Place(self.sheets[0].header.place.file)

    @property
    def names(self) -> list[str]:
        """The columns that every file has, but for that of the groups."""
        group = fold(self.options.hold_out_by or "")
        names = (name for name in self.sheets[0].header.names if fold(name) not in ("", group))
        return [name for name in names if len(self._columns(name)) == len(self.sheets)]

    @property
    def file_starts(self) -> Bools:
        return np.concatenate([np.arange(len(sheet)) == 0 for sheet in self.sheets])

    @cached_property
    def groups(self) -> Ints | None:
        """Each row's group under --hold-out-by, numbered from 0 in order of appearance."""
        column = self.options.hold_out_by
        return self.texts(self.require(column))[1] if column else None

    @property
    def period(self) -> float | None:
        """The length of a round in seconds, if the rows have times."""
        return self._timing[0]

    @property
    def fresh(self) -> Bools:
        """The rows at which a mote's memory starts afresh."""
        return self._timing[1]

    @cached_property
    def _timing(self) -> tuple[float | None, Bools]:
        seconds = self.seconds(self.options.time) if self.options.time else None
        if seconds is None or len(self) == len(self.sheets):  # One row has no step.
            return None, self.file_starts
        return period_and_restarts(seconds, self.file_starts)

    @property
    def notes(self) -> tuple[str, ...]:
        """What was passed over. Reading a column can add to it."""
        notes = list(dict.fromkeys(self._notes))
        more = len(notes) - _MOST_NOTES
        return (*notes[:_MOST_NOTES], *([f"and {more} more such notes"] if more > 0 else []))

    def rows_with(self, name: str) -> int:
        """Return how many rows are in the files that have a column."""
        return sum(len(column.rows) for column in self._columns(name))

    def require(self, name: str) -> str:
        """Return a column's name as the first file spells it. Every file must have it."""
        for sheet in self.sheets:
            if not sheet.get(name):
                raise sheet.header.lacks(name)
        return self._columns(name)[0].name

    def matching(self, patterns: Sequence[str]) -> list[str]:
        """Return the columns with these names, in which * and ? stand for any text."""
        found: list[str] = []
        # A name with commas in it arrives in pieces, if it was given as part of a list.
        text = "\0".join(patterns)
        for name in sorted((n for n in self.names if "," in n), key=len, reverse=True):
            pieces = re.sub(r"\\ *,(\\ )*|,(\\ )*", " *[,\0] *", re.escape(name))
            text = re.sub(pieces, name.replace("\\", "\\\\"), text, flags=re.IGNORECASE)
        for pattern in filter(None, text.split("\0")):
            wild = fold(pattern).replace("[", "[[]")
            names = () if pattern in self else self.names
            found += [n for n in names if fnmatchcase(fold(n), wild)] or [self.require(pattern)]
        return list(dict.fromkeys(found))

    def _locate(self, row: int) -> tuple[Sheet, int]:
        for sheet in self.sheets:
            if row < len(sheet):
                return sheet, row
            row -= len(sheet)
        raise IndexError(row)

    def row_place(self, row: int) -> Place:
        sheet, row = self._locate(row)
        return sheet.columns[0].grid.place(sheet.columns[0].rows[row])

    def row_lines(self) -> tuple[list[str], Ints, Ints]:
        """Return the files, each row's index into them, and each row's line."""
        firsts = [sheet.columns[0] for sheet in self.sheets]
        files = np.repeat(np.arange(len(firsts)), list(map(len, self.sheets)))
        lines = np.concatenate([column.grid.lines[column.rows] for column in firsts])
        return [column.grid.file for column in firsts], files, lines

    def error(self, name: str, row: int, cause: str) -> InputError:
        """Return an error that names a cell's file, line, text and column, then the cause."""
        sheet, row = self._locate(row)
        return column.error(row, cause) if (column := sheet.get(name)) else sheet.header.lacks(name)

    def is_numeric(self, name: str) -> bool:
        """Say whether most of a column's readings are numbers."""
        votes = (len(c.sample) * (-1 if c.unit is None else 1) for c in self._columns(name))
        return sum(votes) > 0

    def numbers(self, name: str) -> Floats:
        """Return a column's values, with NaN where there is no reading."""
        return self._read_numbers(name)[0].copy()

    def markers(self, name: str) -> tuple[float, ...]:
        """Return the numbers that mean no reading in a column: those found, and those given."""
        return self._read_numbers(name)[1]

    def _read_numbers(self, name: str) -> tuple[Floats, tuple[float, ...]]:
        if name not in self._numbers:
            parts = ((sheet.get(name), len(sheet)) for sheet in self.sheets)
            values = np.concatenate(
                [c.numbers(self._notes) if c else np.full(rows, np.nan) for c, rows in parts]
            )
            given = [float(text) for text in self.missing if _NUMBER.fullmatch(text)]
            markers = sorted({*given, *find_markers(values[~np.isin(values, given)])})
            for marker in markers:
                if (own := values == marker).any():
                    cause = f"was taken for a marker of no reading ({own.sum():,} in all)"
                    self._notes.append(str(self.error(name, int(own.argmax()), cause)))
                    values[own] = np.nan
            self._numbers[name] = values, tuple(markers)
        return self._numbers[name]

    def clock_reason(self, name: str) -> str | None:
        """Return why a column is a clock or a counter, if it is one."""
        values = self.numbers(name) if self.is_numeric(name) else None
        return clock_reason(self._columns(name)[0], values)

    def seconds(self, name: str) -> Floats:
        """Return a column's dates or times as seconds, or NaN."""
        pairs = zip(self._columns(self.require(name)), self.sheets, strict=True)
        return np.concatenate([read_seconds(column, sheet.columns) for column, sheet in pairs])

    def texts(self, name: str) -> tuple[list[str], Ints]:
        """Return a column's different texts, in order of appearance, and each row's index."""
        known: dict[str, int] = {}
        parts = []
        for sheet in self.sheets:
            column = sheet.get(name)
            texts, rows = column.texts() if column else ([""], np.zeros(len(sheet), int))
            parts.append(np.array([known.setdefault(text, len(known)) for text in texts])[rows])
        return list(known), np.concatenate(parts)

    def _coded(self, name: str, texts: list[str], rows: Ints, codes: list[int]) -> Ints:
        """Return each row's code, and note the words that were taken for no reading."""
        gaps = np.array([bool(t) and c == SILENT for t, c in zip(texts, codes, strict=True)])[rows]
        if gaps.any():
            cause = f"was taken for no reading ({gaps.sum():,} in all)"
            self._notes.append(str(self.error(name, int(gaps.argmax()), cause)))
        return np.array(codes, np.int32)[rows]

    def own_states(self, name: str) -> tuple[tuple[str, ...], Ints]:
        """Return a column's states, each in its commonest spelling, and each row's or `SILENT`.

        False comes before true, numbers ascend, and other states keep their order of appearance.
        """
        texts, rows = self.texts(name)
        counts, keys = np.bincount(rows, minlength=len(texts)), list(map(state_key, texts))
        spellings: dict[str, int] = {}
        gaps = NO_STATE | self.missing | _cut_short(keys, counts)
        for index, key in enumerate(keys):
            if key not in gaps and counts[index] > counts[spellings.setdefault(key, index)]:
                spellings[key] = index
        order = list(spellings)
        if all(map(_NUMBER.fullmatch, order)):
            order.sort(key=Decimal)
        elif true_index(order) == 0:
            order.reverse()
        position = {key: index for index, key in enumerate(order)}
        states = tuple(" ".join(texts[spellings[key]].split()) for key in order)
        return states, self._coded(name, texts, rows, [position.get(key, SILENT) for key in keys])

    def lenient_states(self, name: str, states: Sequence[str]) -> Ints:
        """Return each row's index into `states`, `SILENT` or `UNKNOWN`."""
        keys, true = list(map(state_key, states)), true_index(states)
        texts, rows = self.texts(name)
        found, counts = list(map(state_key, texts)), np.bincount(rows, minlength=len(texts))
        known = dict.fromkeys(NO_STATE | _cut_short(found, counts), SILENT)
        known |= {key: i if keys.count(key) == 1 else UNKNOWN for i, key in enumerate(keys)}
        codes = []
        for text, key in zip(texts, found, strict=True):
            means = True if key == "-1" else truth(key)  # Campbell loggers write true as -1.
            code = UNKNOWN if true is None or means is None else int(means == bool(true))
            code = states.index(text) if text in states else known.get(key, code)
            codes.append(SILENT if key in self.missing else code)
        return self._coded(name, texts, rows, codes)

    def states(self, name: str, states: Sequence[str]) -> Ints:
        """Return each row's index into `states`, or `SILENT`. Other text is an error."""
        found = self.lenient_states(name, states)
        if (found == UNKNOWN).any():
            row = int(np.argmax(found == UNKNOWN))
            texts, rows = self.texts(name)
            fix = suggest(texts[rows[row]], states) or "; if it means no reading, use --missing"
            raise self.error(name, row, f"is none of the states {listed(states)}{fix}")
        return found


def _cut_short(keys: Sequence[str], counts: Ints) -> set[str]:
    """Return the words that occur once and begin a common one, as "of" does after a power cut."""
    common = (key for key, count in zip(keys, counts, strict=True) if count >= 20)
    starts = {key[:end] for key in common for end in range(1, min(len(key), 40))}
    found = [(key, count) for key, count in zip(keys, counts, strict=True) if key in starts]
    seen = Counter(key for key, count in found for _ in range(min(count, 2)))
    return {key for key in seen if seen[key] == 1 and key.isalpha() and truth(key) is None}


def read_log(
    paths: Sequence[Path],
    wanted: Sequence[str],
    options: LogOptions = NO_OPTIONS,
    recorded: LogOptions = NO_OPTIONS,
    label: str | None = None,
) -> Log:
    """Read the files. Each must have one of the `wanted` columns, which help to find its header.

    The `recorded` options, from an earlier fit, apply where they suit these files.
    If no file has the column `label`, files named like on.01.csv give it.
    """
    if not paths:
        raise InputError("no log was given; name at least one CSV file")
    notes: list[str] = []
    both, columns = options.over(recorded), options.columns
    gaps = frozenset(state_key(value.strip()) for value in both.missing)
    wanted = [*wanted, *filter(None, [both.time])]
    wanted = [name for name in wanted if "*" not in name and "?" not in name] or wanted
    sheets = [joined(read_sheet(p, wanted, columns, gaps, notes), wanted, notes) for p in paths]
    if label and not any(s.get(label) or suggest(label, s.header.names) for s in sheets):
        labels = [file_label(path) for path in paths]
        if all(labels):
            sheets = [_labelled(s, label, text) for s, text in zip(sheets, labels, strict=True)]
            notes.append(f"took {label!r} from the files' names: {listed(sorted(set(labels)))}")
    for sheet in sheets:
        if wanted and not any(map(sheet.get, wanted)):
            raise sheet.header.lacks(wanted[0])
    log = Log(tuple(sheets), gaps, both, notes)
    time = both.time if both.time and both.time in log else options.time
    return replace(log, options=replace(both, time=time))


def file_label(path: Path) -> str:
    """Return the label in a name such as on.01.csv, as Edge Impulse writes them, or nothing."""
    parts = path.name.removesuffix(".gz").split(".")
    return parts[0] if len(parts) > 2 and parts[0][:1].isalpha() else ""


def _labelled(sheet: Sheet, name: str, text: str) -> Sheet:
    column = replace(sheet.columns[0], name=name, cell=quoted(printable(text)))
    header = Header(sheet.header.place, (*sheet.header.names, name))
    return Sheet(header, (*sheet.columns, column))
