"""Read several files as one log, whose columns are read by name as numbers or as states."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from decimal import Decimal
from fnmatch import fnmatchcase
from pathlib import Path

import numpy as np

from mdrgen.common.arrays import Bools, Floats, Ints
from mdrgen.common.errors import InputError, Place, suggest
from mdrgen.common.text import true_index, truth
from mdrgen.learn.read.column import NO_STATE, Column, find_markers, state_key
from mdrgen.learn.read.grid import Grid, connect
from mdrgen.learn.read.header import fold, listed
from mdrgen.learn.read.joining import in_rounds
from mdrgen.learn.read.options import NO_OPTIONS, LogOptions
from mdrgen.learn.read.period import is_even, restarts, steps_of, uneven, usual_step
from mdrgen.learn.read.sheet import STACKED, Sheet, labelled_by_name, read_sheet
from mdrgen.learn.read.times import clock_reason
from mdrgen.program.sensors import SILENT

UNKNOWN = -2
"""Text that is no state of its variable."""

_MOST_NOTES = 20
_FULL_SCALES = (999.9, 9999, 9999.9, 99999, 32767, 3276.7, 65535, 6553.5, 655.35)
_NUMBER = re.compile(r"-?[0-9]+(\.[0-9]+)?(e[-+]?[0-9]{1,2})?")


@dataclass(frozen=True, eq=False)
class Log:
    """Rows run through the files in turn. A file that lacks a column has no readings in it."""

    sheets: tuple[Sheet, ...]
    options: LogOptions
    """Those that read a later log of this form in the same way."""

    _notes: list[str]
    _given_missing: Sequence[str]
    """The values of --missing, without the recorded ones."""

    period: float | None = None
    """The length of a round in seconds, if the rows have times."""

    fresh: Bools = field(default_factory=lambda: np.zeros(0, bool))
    """The rows at which a mote's memory starts afresh."""

    groups: Ints | None = None
    """Each row's group under --hold-out-by, numbered from 0 in order of appearance."""

    _label: str | None = None
    """The column that a model is to be learned for."""

    _numbers: dict[str, tuple[Floats, tuple[float, ...]]] = field(default_factory=dict)

    def __len__(self) -> int:
        return sum(map(len, self.sheets))

    def __contains__(self, name: str) -> bool:
        return bool(self._columns(name))

    def _columns(self, name: str) -> list[Column]:
        return [column for sheet in self.sheets if (column := sheet.get(name))]

    @property
    def place(self) -> Place:
        return Place(self.sheets[0].place.file)

    @property
    def names(self) -> list[str]:
        """The columns that every file has, but for that of the groups."""
        group = fold(self.options.hold_out_by or "")
        names = (name for name in self.sheets[0].names if fold(name) != group)
        return [name for name in names if len(self._columns(name)) == len(self.sheets)]

    @property
    def file_starts(self) -> Bools:
        return np.concatenate([np.arange(len(sheet)) == 0 for sheet in self.sheets])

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
                raise sheet.lacks(name, STACKED * (len(self.sheets) > 1))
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

    def row_place(self, row: int) -> Place:
        files, indexes, lines = self.row_lines()
        return Place(files[indexes[row]], int(lines[row]))

    def row_lines(self) -> tuple[list[str], Ints, Ints]:
        """Return the files, each row's index into them, and each row's line."""
        firsts = [sheet.columns[0] for sheet in self.sheets]
        files = np.repeat(np.arange(len(firsts)), list(map(len, self.sheets)))
        lines = np.concatenate([column.grid.lines[column.rows] for column in firsts])
        return [column.grid.file for column in firsts], files, lines

    def error(self, name: str, row: int, cause: str) -> InputError:
        """Return an error that names a cell's file, line, text and column, then the cause."""
        starts = np.flatnonzero(self.file_starts[: row + 1])
        sheet, row = self.sheets[len(starts) - 1], row - int(starts[-1])
        return column.error(row, cause) if (column := sheet.get(name)) else sheet.lacks(name)

    def is_numeric(self, name: str) -> bool:
        """Say whether most of a column's readings are numbers."""
        votes = (len(c.sample) * (-1 if c.unit is None else 1) for c in self._columns(name))
        return sum(votes) > 0

    def numbers(self, name: str) -> Floats:
        """Return a column's values, with NaN where there is no reading."""
        self._refuse_shared_marker(name)
        self._refuse_doubtful_full_scale(name)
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
            given = [float(text) for text in self._missing(name) if _NUMBER.fullmatch(text)]
            markers = sorted({*given, *find_markers(values[~np.isin(values, given)])})
            for marker in markers:
                self._note(name, values == marker, "was taken for a marker of no reading")
                values[values == marker] = np.nan
            if (top := np.fmax.reduce(values)) in _FULL_SCALES:
                self._note(name, values == top, "was taken for full scale; if not, use --missing")
            self._numbers[name] = values, tuple(markers)
        return self._numbers[name]

    def _missing(self, name: str) -> set[str]:
        return {key for column in self._columns(name) for key in column.missing}

    def _note(self, name: str, rows: Bools, cause: str) -> None:
        if rows.any():
            error = self.error(name, int(rows.argmax()), f"{cause} ({rows.sum():,} in all)")
            self._notes.append(str(error))

    def _refuse_shared_marker(self, name: str) -> None:
        """Raise if a number that --missing gives for all columns is a usual value of this one."""
        for text in filter(_NUMBER.fullmatch, map(state_key, self._given_missing)):
            values, marker = self._read_numbers(name)[0], float(text)
            usual = values[~np.isnan(values)]
            low, high = np.quantile(usual, [0.01, 0.99]) if len(usual) else (np.nan, np.nan)
            margin = max((high - low) / 20, np.all(usual % 1 == 0))
            if low - margin <= marker <= high + margin and not marker < 0 <= low:
                others = (n for n in self.names if self.is_numeric(n) and not self.clock_reason(n))
                columns = (c for n in others if fold(n) != fold(name) for c in self._columns(n))
                if any(marker in column.numbers([]) for column in columns):
                    cause = f"--missing {text} lies among the usual values of {name!r}"
                    raise InputError(f"{cause}; write --missing COLUMN={text}", self.place)

    def _refuse_doubtful_full_scale(self, name: str) -> None:
        """Raise if full scale lies far above all else, even in the class that reads lowest."""
        values = self._read_numbers(name)[0]
        top, told = np.fmax.reduce(values), (t.rpartition("=")[0] for t in self.options.missing)
        if top in _FULL_SCALES and self._label and fold(name) not in map(fold, told):
            labels, full = self.own_states(self._label)[1], values == top
            rest = np.flatnonzero((values < top) & (labels >= 0))
            if len(rest) and values[rest].max() < top / 2:
                lowest = labels[rest[np.argsort(values[rest])[: len(rest) // 20 + 1]]]
                if 2 * full[labels == np.bincount(lowest).argmax()].mean() > full.mean():
                    fix = f"--missing {f'{name}={top:g}'!r}, or --missing {f'{name}='!r} to keep it"
                    raise self.error(name, int(full.argmax()), f"may mean no reading; give {fix}")

    def clock_reason(self, name: str) -> str | None:
        """Return why a column is a clock or a counter, if it is one."""
        values = self._read_numbers(name)[0] if self.is_numeric(name) else None
        return clock_reason(self._columns(name)[0], values)

    def seconds(self, name: str) -> Floats:
        """Return the times in seconds, or NaN. `name` must be the column of --time."""
        assert fold(name) == fold(self.options.time or "")
        return np.concatenate([sheet.seconds for sheet in self.sheets if sheet.seconds is not None])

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
        self._note(name, gaps, "was taken for no reading")
        return np.array(codes, np.int32)[rows]

    def own_states(self, name: str) -> tuple[tuple[str, ...], Ints]:
        """Return a column's states, each in its commonest spelling, and each row's or `SILENT`.

        False comes before true, numbers ascend, and other states keep their order of appearance.
        """
        texts, rows = self.texts(name)
        counts, keys = np.bincount(rows), list(map(state_key, texts))
        spellings: dict[str, int] = {}
        gaps = self._missing(name) | _no_states(keys, counts)
        for index, key in enumerate(keys):
            if key not in gaps and counts[index] > counts[spellings.setdefault(key, index)]:
                spellings[key] = index
        order = list(spellings)
        if all(map(_NUMBER.fullmatch, order)):
            order.sort(key=Decimal)
            self._refuse_shared_marker(name)
        elif true_index(order) == 0:
            order.reverse()
        position = {key: index for index, key in enumerate(order)}
        states = tuple(" ".join(texts[spellings[key]].split()) for key in order)
        return states, self._coded(name, texts, rows, [position.get(key, SILENT) for key in keys])

    def lenient_states(self, name: str, states: Sequence[str]) -> Ints:
        """Return each row's index into `states`, `SILENT` or `UNKNOWN`."""
        keys, true = list(map(state_key, states)), true_index(states)
        texts, rows = self.texts(name)
        found, counts = list(map(state_key, texts)), np.bincount(rows)
        known = dict.fromkeys(_no_states(found, counts), SILENT)
        known |= {key: i if keys.count(key) == 1 else UNKNOWN for i, key in enumerate(keys)}
        codes, missing = [], self._missing(name)
        for text, key in zip(texts, found, strict=True):
            means = True if key == "-1" else truth(key)  # Campbell loggers write true as -1.
            code = UNKNOWN if true is None or means is None else int(means == bool(true))
            code = states.index(text) if text in states else known.get(key, code)
            codes.append(SILENT if key in missing else code)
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


def _no_states(keys: Sequence[str], counts: Ints) -> set[str]:
    """Return the texts that mean no reading in a column of states.

    Among them are words that occur once and begin a common one, as "of" does after a power cut.
    """
    seen = dict.fromkeys(keys, 0)
    for key, count in zip(keys, counts.tolist(), strict=True):
        seen[key] += count
    starts = {key[:end] for key in seen if seen[key] >= 20 for end in range(min(len(key), 40))}
    gaps = {key for key in starts if seen.get(key) == 1 and key.isalpha() and truth(key) is None}
    if "available" in seen:
        return gaps | NO_STATE - {"unavailable"}
    # Home Assistant writes both words when it restarts.
    is_exporters = seen.get("unknown", 0) < 10 * seen.get("unavailable", 0)
    return gaps | NO_STATE | ({"unknown"} if is_exporters else set())


def read_log(
    paths: Sequence[Path],
    wanted: Sequence[str],
    options: LogOptions = NO_OPTIONS,
    recorded: LogOptions = NO_OPTIONS,
    label: str | None = None,
    classes: Sequence[str] = (),
) -> Log:
    """Read the files. Each must have one of the `wanted` columns, which help to find its header.

    The `recorded` options of an earlier fit apply where they suit these files. If no file has the
    column `label`, the names of the files or their folders give it: one of `classes`, if given.
    """
    paths = [file for path in paths for file in _files(path)]
    if not paths:
        raise InputError("no log was given; name at least one CSV file")
    if not all("=" in text for text in options.blank):
        raise InputError("--blank must be COLUMN=STATE, as in label=idle")
    both, database, sheets, notes = options.over(recorded), connect(), [], list[str]()
    names = [name for name in wanted if "*" not in name and "?" not in name]
    wanted = [*names, *filter(None, [both.time])]
    for path in paths:
        sheet = read_sheet(Grid(path, database, both.encoding, False), wanted, both, notes)
        sheet, taken = in_rounds(sheet, wanted, label, both, notes)
        if taken and not both.period:  # Later files, and later logs, get the same grid.
            both = replace(both, period=np.format_float_positional(taken, trim="-") + "s")
        sheets.append(sheet)
    if label and not any(s.get(label) or suggest(label, s.names) for s in sheets):
        sheets = labelled_by_name(sheets, label, classes, notes)
    for sheet in sheets:
        if names and not any(map(sheet.get, names)):
            raise sheet.lacks(names[0], STACKED * (len(sheets) > 1))
    time, group = (
        n if all(s.get(n) for s in sheets) else None for n in (both.time, both.hold_out_by)
    )
    log = Log(tuple(sheets), replace(both, time=time, hold_out_by=group), notes, options.missing)
    named = [text.rpartition("=")[0] for text in options.missing + options.blank]
    for name in filter(None, [options.time, options.hold_out_by, *named]):
        log.require(name)
    if options.period and any(sheet.seconds is None for sheet in sheets):
        raise InputError("--period needs --time, which names the column of times", log.place)
    texts, labels = log.texts(label or "\0")
    if not classes and len({*map(state_key, texts)}) == 2 and "" in texts:
        cause = f"column {label!r} has only {max(texts)!r} and blank cells, which are no label"
        fix = f"to make them a class, give --blank {f'{label}=none'!r}"
        raise InputError(f"{cause}; {fix}", log.place)
    return _timed(replace(log, _label=None if classes else label), labels)


def _files(path: Path) -> list[Path]:
    """Return a file, or all those under a folder but for hidden ones and a README."""
    if not path.is_dir():
        return [path]
    shown = sorted(file for file in path.glob("[!.]*") if file.stem.lower() != "readme")
    return [file for each in shown for file in _files(each) if file.suffix]


def _timed(log: Log, labels: Ints) -> Log:
    """Add the period, the fresh starts and the groups. Without --period, the rows must be even."""
    time, group, period = log.options.time, log.options.hold_out_by, log.options.period_seconds
    groups = log.texts(group)[1] if group else np.zeros(len(log), int)
    starts = log.file_starts | (np.diff(groups, prepend=0) != 0)
    log = replace(log, fresh=starts, groups=groups if group else None)
    if not time or len(log) == len(log.sheets):  # One row has no step.
        return log
    steps = steps_of(seconds := log.seconds(time), np.cumsum(starts))
    if not (period or is_even(steps, labels)):
        raise InputError(uneven(steps), log.place)
    period = period or usual_step(steps)
    tick = usual_step(steps) if (steps == 0).any() and (steps > 0).any() else 0
    return replace(log, period=period, fresh=restarts(seconds, groups, max(period, tick)))
