"""Tell one file's rows of data from its header and other lines, and label them by its name."""

import re
from collections import Counter
from collections.abc import Sequence, Set
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from mdrgen.common.arrays import Floats, Ints
from mdrgen.common.errors import InputError, Place, suggest
from mdrgen.common.text import counted, printable
from mdrgen.learn.read.column import (
    NO_NUMBER,
    Column,
    most_damaged,
    same_class,
    shown_mark,
    state_key,
)
from mdrgen.learn.read.grid import DAMAGE, TOP_LINES, Grid, quoted
from mdrgen.learn.read.header import (
    NUMERIC,
    find_header,
    fold,
    header_names,
    listed,
    names_in_cells,
)
from mdrgen.learn.read.options import LogOptions

_DATA, _BLANK, _TITLE, _DAMAGED = range(4)
"""The kinds of row. Comments, units and totals count as titles, and a repeated header as blank."""

_TOTALS = re.compile(r"(totals?|grand total|sum|mean|average):?")
_TWO_NUMBERS = r"\s*-?\d+[.,]\d+ +-?[\d.,]+\s*|\s*-?\d+ +-?(\d{1,2}|\d{4,})([.,]\d+)?\s*"
_DATE_OR_TIME = re.compile(r"\d+[-/:]\d.*")

STACKED = "; several files are stacked, not joined by time, so each needs that column"

_CLASS = r"([^\W\d_]+\d{0,3}(?:[-_ ]+[^\W\d_]+\d{0,3})*)"
"""Words, with no date and no number that stands apart."""


@dataclass(frozen=True, eq=False)
class Sheet:
    place: Place
    """The header's."""

    columns: Sequence[Column]
    seconds: Floats | None = None
    """Each row's time, if the times were needed."""

    def __len__(self) -> int:
        return len(self.columns[0].rows)

    @property
    def names(self) -> list[str]:
        return [column.name for column in self.columns if column.name]

    def get(self, name: str | None) -> Column | None:
        """Return a column by its exact name, or else in any letter case."""
        key = name and fold(name)
        alike = [at for at, column in enumerate(self.columns) if column.key == key]
        found = [at for at in alike if self.columns[at].name == str(name).strip()] or alike
        if len(found) > 1:
            cause = f"columns {found[0] + 1} and {found[1] + 1} are both named {name!r}"
            raise InputError(f"{cause}; rename one, or name all columns with --columns", self.place)
        return self.columns[found[0]] if found else None

    def lacks(self, name: str, advice: str = "") -> InputError:
        """Return the error for a column that is needed and absent."""
        cause = f"the log has no column {name!r} (it has {listed(self.names, 24)})"
        return InputError(cause + (suggest(name, self.names) or advice), self.place)


def read_sheet(grid: Grid, wanted: Sequence[str], options: LogOptions, notes: list[str]) -> Sheet:
    """Read one log. With --columns it needs no header. Note whatever is passed over."""
    top = grid.rows(range(min(TOP_LINES, grid.count)))
    if not any(map(any, top)):
        raise grid.error("is empty; a log has a header, then a row for each time")
    given = options.columns or names_in_cells(top, wanted)
    at = -1 if given else find_header(top, wanted)
    if at is None:
        first = next(index for index, row in enumerate(top) if any(row))
        cause = f"has no header; name its {_usual_width(top)} columns with --columns A,B,C"
        raise InputError(cause, grid.place(first))
    place, names = grid.place(max(at, 0)), given or header_names(top[at])
    data = [row for row in top[at + 1 :] if len(row) >= len(names)]
    if given and not data:
        cause = f"the rows have {_usual_width(top)} fields, but --columns gives {len(names)} names"
        raise InputError(cause, place)
    offset = _row_names(grid, place, names, data)
    data = [row[offset:] for row in data]
    missing = {state_key(text.rpartition("=")[2].strip()) for text in options.missing}
    kinds = _row_kinds(grid, names, at, offset, data, NO_NUMBER | missing)
    notes += grid.notes
    kinds[[row for row in range(at) if any(top[row])]] = _TITLE
    rows = _data_rows(grid, place, len(names), kinds, notes)
    mark = shown_mark([cell for row in data[:100] for cell in row[:64]])
    cells = zip(names, grid.cells[offset:], strict=False)
    return Sheet(place, [Column(name, grid, cell, rows, mark, options) for name, cell in cells])


def _usual_width(rows: Sequence[Sequence[str]]) -> int:
    """Return the commonest number of fields, less the empty ones that end every such row."""
    widths = Counter(len(row) for row in rows if any(row))
    usual = [row for row in rows if len(row) == max(widths, key=widths.__getitem__, default=-1)]
    return max((at + 1 for row in usual for at, cell in enumerate(row) if cell), default=0)


def _row_names(grid: Grid, place: Place, names: Sequence[str], data: list[list[str]]) -> int:
    """Return 1 if each row starts with a row name that has no heading, as R writes, or else 0."""
    width, named = _usual_width(data), len(names)
    if width <= named:
        return 0
    data = [row for row in data if len(row) > named]
    firsts = [row[0] for row in data]
    if width == named + 1 and 2 * len(set(firsts)) >= len(firsts):
        # R quotes its row names. Without quotes, only a time in second place settles it.
        line = next((text for text in grid.top_lines if text.startswith(f'"{firsts[-1]}"')), "")
        is_r = 0 < line.count('"') < 2 * width and re.fullmatch(r"\d+|[^\W\d][^:]*", firsts[-1])
        timed = re.search("time|date", fold(names[0])) and _DATE_OR_TIME.match(data[0][1])
        if is_r or (timed and all(map(str.isdigit, firsts))):
            return 1
    raise InputError(
        f"the rows have {width} fields, but there are {named} names, so the columns cannot be "
        f"told apart; name all {width} with --columns, and quote values that hold "
        f"{grid.separator!r}",
        place,
    )


def _row_kinds(
    grid: Grid, header: Sequence[str], at: int, offset: int, data: list[list[str]], gaps: Set[str]
) -> Ints:
    """Return what each row is. SQL picks out the unusual rows, which are then judged one by one."""
    width, names = len(header), list(map(fold, header))
    # Home Assistant ends a row after its time, unless the entity has attributes.
    fewest = 3 if names[:3] == ["entity_id", "state", "last_changed"] else width
    cells = [*grid.cells[offset:], *["NULL"] * (width + 1)]
    numeric = [
        index
        for index, texts in zip(range(fewest), zip(*data[:100], strict=False), strict=False)
        if 2 * sum(bool(re.match(NUMERIC, text)) for text in texts)
        > sum(text.lower() not in gaps for text in texts)
    ]
    last, beyond = cells[fewest - 1], ", ".join(cells[width : width + 3])
    no_number = [f"NOT regexp_matches({cells[i]}, '^[\\s\"]*{NUMERIC}')" for i in numeric[:8]]
    is_header = f"{last} = {quoted(header[fewest - 1].replace(DAMAGE, ''))}"
    unusual = (
        f"{last} ISNULL OR trim(concat({beyond})) != '' OR starts_with(c0, '#') OR "
        f"{is_header} OR rowid >= {grid.count - 9} OR "
    ) + (" AND ".join(no_number) or "trim(c0) = ''")

    kinds = np.full(grid.count, _DATA, np.int8)
    # Two numbers in one cell, and an empty one near the end, show that a separator was lost.
    single = (i for i in numeric[:64] if 10 * sum(" " in row[i] for row in data) < len(data))
    broken = " OR ".join(f"regexp_full_match({cells[i]}, '{_TWO_NUMBERS}')" for i in single)
    shifted = f"CASE WHEN '' IN ({', '.join(cells[:width][-3:])}) THEN {broken or 'false'} END"
    kinds[grid.where(shifted)] = kinds[grid.damaged_rows()] = _DAMAGED
    kinds[grid.where("c1 ISNULL AND trim(c0) = ''")] = kinds[: at + 1] = _BLANK
    firsts = Counter(row[0] for row in data if any(row[1:]))

    def kind(row: int, fields: list[str]) -> int:
        found, own = list(map(fold, header_names(fields))), fields[offset:]
        if not found or found == names:
            return _BLANK
        if sorted(found) == sorted(names):
            cause = "this header orders the columns unlike the first"
            raise InputError(f"{cause}; save each part as a log of its own", grid.place(row))
        comment = fields[0].startswith("#") and not re.match(r"#\d", fields[0])
        rule = all(re.fullmatch("[-=`]*", field) for field in fields)
        if comment or rule or (_TOTALS.fullmatch(found[0]) and firsts[fields[0]] <= 1):
            return _TITLE
        if len(own) < fewest or any(own[width:]) or found[-2:] == names[-2:]:
            return _DAMAGED
        if any(re.match(NUMERIC, own[index]) for index in numeric):
            return _DATA
        if len(found) == 1 and width > 1 and own[0] not in firsts:
            return _TITLE
        worded = any(state_key(own[index]) not in gaps for index in numeric)
        return _DAMAGED if worded and width > 1 else _DATA

    suspects = grid.where(unusual)
    suspects = suspects[kinds[suspects] == _DATA]
    for batch in np.array_split(suspects, len(suspects) * width // 200_000 + 1):
        kinds[batch] = list(map(kind, batch.tolist(), grid.rows(batch)))
        if np.sum(kinds == _DAMAGED) > most_damaged(grid.count) + TOP_LINES:
            break
    if not grid.ends_in_newline and kinds[-1] == _DATA and _ends_early(grid, last):
        kinds[-1] = _DAMAGED
    return kinds


def _ends_early(grid: Grid, cell: str) -> bool:
    """Say whether the file's last cell is cut short, as when the power failed during a write."""
    ((text,),) = grid.rows(range(grid.count - 1, grid.count), cell)
    if not text or DAMAGE in text:
        return False
    ((seen, begun, shortest),) = grid.select(
        f"bool_or(trim({cell}) = {quoted(text)}), "
        f"bool_or(starts_with(trim({cell}), {quoted(text)})), quantile_disc(len({cell}), 0.02)",
        f"rowid < {grid.count - 1} AND trim({cell}) != ''",
    )
    return bool(begun and not seen and (not re.match(NUMERIC, text) or len(text) < shortest))


def _data_rows(grid: Grid, header: Place, width: int, kinds: Ints, notes: list[str]) -> Ints:
    """Return the rows of data and count the others in notes. Refuse a badly damaged log."""
    rows = np.flatnonzero(kinds == _DATA)
    if len(rows):
        above = kinds[: min(rows[0], TOP_LINES)]
        above[above == _DAMAGED] = _TITLE  # Rows of units stand here.
    for kind, what in ((_TITLE, "title or comment line"), (_DAMAGED, "damaged line")):
        if len(found := np.flatnonzero(kinds == kind)):
            text = grid.separator.join(grid.rows(found[:1])[0]).replace(DAMAGE, "\ufffd")[:80]
            if kind == _DAMAGED and (len(found) > most_damaged(grid.count) or not len(rows)):
                raise InputError(
                    f"{len(found):,} or more lines are damaged, which is too many to pass over. "
                    f"The first is {text!r}; a row needs {width} fields, as on line "
                    f"{header.line}, with quotes around any value that holds "
                    f"{grid.separator!r}",
                    grid.place(found[0]),
                )
            lines = counted(len(found), what)
            notes.append(f"{grid.place(found[0])}: passed over {lines}, first {text!r}")
    if not len(rows):
        raise InputError("has no rows of data below its header", header)
    return rows


def labelled_by_name(
    sheets: list[Sheet], label: str, classes: Sequence[str], notes: list[str]
) -> list[Sheet]:
    """Add a label from names such as on.01.csv, on.csv or on/01.csv.

    With a model's `classes`, the log may do without one.
    """

    def found(form: str, names: list[str]) -> list[str]:
        texts = [match[1] for name in names if (match := re.fullmatch(form, name))]
        known = all(any(same_class(text, each) for each in classes) for text in texts)
        is_label = known if classes else len({*texts}) > 1 and fold(label) not in map(fold, texts)
        return texts if is_label and len(texts) == len(names) else []

    paths = [Path(sheet.place.file.removesuffix(".gz")).absolute() for sheet in sheets]
    stems = [path.stem for path in paths]
    files = found(rf"(?=\D\D+$|.*\.){_CLASS}(\..+)?", stems)
    folders = found(_CLASS, [path.parent.name for path in paths])
    splits = all(re.fullmatch(r"(?i)(train|test|valid)\w*|.*\d", name) for name in folders)
    if files and folders and files != folders and not (splits and all("." in s for s in stems)):
        files = folders = []  # Either could be the classes.
    if labels := files or folders:
        notes.append(f"took {label!r} from the files' names: {listed(sorted(set(labels)))}")
        cells = (quoted(printable(text)) for text in labels)
        return [
            replace(s, columns=(*s.columns, replace(s.columns[0], name=label, cell=cell)))
            for s, cell in zip(sheets, cells, strict=True)
        ]
    if classes:
        return sheets
    forms = ", unless names give its classes in one clear way: on.csv, on.01.csv or on/01.csv"
    raise sheets[0].lacks(label, (STACKED + forms) * (len(sheets) > 1))
