"""Read text, a workbook, JSON or Parquet into a grid of text, for logs and a deployment's lists."""

import csv
import gzip
import io
import re
import zlib
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import Any
from zipfile import BadZipFile, ZipFile, is_zipfile

import duckdb
import numpy as np
from duckdb import DuckDBPyConnection as Database
from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from mdrgen.common import limits
from mdrgen.common.arrays import Floats, Ints
from mdrgen.common.errors import InputError, Place
from mdrgen.common.files import read_bytes, scratch_folder

TOP_LINES = 400
"""The layout is judged from this many lines. More would find later headers, and take longer."""

DAMAGE = "\0"
"""A row that holds this character is damaged: it had zero bytes, or a quote that never closes."""

_TERMINAL_TIME = re.compile(
    rb"(?m)^(\d\d:\d\d:\d\d[.:]\d{3} -?> |\[[\d -]*\d:\d\d:[\d.:]+\] (?=\S))"
)
"""What Arduino's and PlatformIO's monitors, Tera Term and minicom put before every line."""

_TIME_THEN_SPACE = re.compile(rb"(?m)^([\d/.-]+[ T]\d\d?:\d\d:\d\d) (?=-?\d+\.\d)")
"""A sketch may print its clock and a space, and only then values with separators between them."""

_NOT_ASCII = re.compile(rb"(?m)^(?=.*[,;\t| ])(?=.*[\x80-\xff])[\t\r -\xfe]+$")
"""A line of fields that is not all ASCII. Noise on a serial line has control characters too."""

_NOT_WESTERN = re.compile(rb"[\x80-\xfe]{3}|(?<![A-Za-z])[\x80-\xfe]{2}(?![A-Za-z])")
"""A word of another alphabet. Words in Windows-1252 are mostly ASCII."""

_INFLUX_HEADER = re.compile(rb"(?m)^,result,table,.*")
_JSON_OPTIONS = ", sample_size=-1, map_inference_threshold=-1, field_appearance_threshold=0"
_JSON_OPTIONS += ", dateformat='%Y-%m-%d', timestampformat='%Y-%m-%d %H:%M:%S'"
_UNREADABLE = OSError, EOFError, zlib.error, BadZipFile, CalamineError, csv.Error, duckdb.Error


def quoted(text: str) -> str:
    """Return text as an SQL literal."""
    return "'" + text.replace("'", "''") + "'"


def connect() -> Database:
    """Return a database in memory that writes no files of its own and fetches no extension."""
    offline = {"autoinstall_known_extensions": False, "autoload_known_extensions": False}
    database = duckdb.connect(config={**offline})
    return database.execute("SET enable_progress_bar=false;SET temp_directory='';SET TimeZone=UTC")


class Grid:
    """A DuckDB table with a row for every record, and the text columns c0, c1 and so on.

    A row that ends early has NULL in the remaining columns.
    """

    def __init__(self, path: Path, database: Database, encoding: str | None, is_list: bool) -> None:
        """A deployment's list has lower limits than a log, and spaces never separate its fields."""
        self.file, self.notes, self._first_line = str(path), list[str](), 1
        self.is_workbook = path.suffix.lower() in (".xlsx", ".xlsm", ".xls", ".ods")
        self._database, self.table = database, f"grid{id(self)}"
        self._floats = "", np.empty(0)
        limit = limits.SOURCE_FILE_BYTES if is_list else limits.LOG_FILE_BYTES
        # DuckDB reads only a copy, so it never takes a user's path for a pattern or a URL.
        with scratch_folder() as folder:
            try:
                data = self._as_csv(path, limit, encoding, folder / "grid")
                self._load(data, folder / "grid.csv", is_list)
            except OverflowError:
                raise self.error(f"is over the limit of {limit >> 20} MiB when unpacked") from None
            except _UNREADABLE as error:
                cause = str(error).split("\n")[0].replace(str(folder), "")
                raise self.error(f"cannot be read as a table: {cause}") from None

    def error(self, cause: str) -> InputError:
        return InputError(cause, Place(self.file))

    def _as_csv(self, path: Path, limit: int, encoding: str | None, copy: Path) -> bytes:
        """Return the file as CSV in UTF-8. OverflowError means that it grows past the limit."""
        data = read_bytes(path, limit)
        if self.is_workbook:
            return _csv(_first_sheet(data, limit), limit)
        if path.suffix.lower() == ".gz":
            data = gzip.GzipFile(fileobj=io.BytesIO(data)).read(limit + 1)
        if len(data) > limit:
            raise OverflowError
        if data.startswith(b"PAR1\x15"):
            return self._records(data, "parquet", "", limit, copy)
        data = self._utf8(data, encoding)
        if re.match(rb'(?!\s*\[\s*\{)(.*\n){0,20} *\{ *".*\} *\n', data[: 2**16]):
            options = f"{_JSON_OPTIONS}, format=nd, ignore_errors=true"
            # A damaged line gives a row with no values.
            return re.sub(rb"(?m)^,+$", b"\0", self._records(data, "json", options, limit, copy))
        if re.match(rb'\s*\[?\s*\{\s*"', data):
            return self._records(data, "json", _JSON_OPTIONS, limit, copy)
        is_mixed = b",result,table," in data[: 2**12] and len({*_INFLUX_HEADER.findall(data)}) > 1
        return _csv(_under_one_header(data), limit) if is_mixed else data

    def _utf8(self, data: bytes, encoding: str | None) -> bytes:
        """Return text in UTF-8 with plain line ends."""
        usual = "utf-16" if data[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8"
        lines = [] if usual == "utf-16" or data.isascii() else _NOT_ASCII.findall(data, 0, 2**22)
        if not encoding and lines and lines[0].decode(errors="ignore").encode() != lines[0]:
            if any(map(_NOT_WESTERN.search, lines)):
                raise self.error("is not UTF-8; save it so, or give its --encoding, as cp1251")
            usual = "cp1252"
            self.notes.append(f"{self.file}: read as Windows-1252; if it is not, give --encoding")
        try:
            data = data.decode(encoding or usual, "strict" if encoding else "replace").encode()
        except (LookupError, ValueError) as error:
            raise self.error(f"cannot be read with --encoding {encoding}: {error}") from None
        return data.replace(b"\xef\xbb\xbf", b"").replace(b"\r\n", b"\n").replace(b"\r", b"\n")

    def _records(self, data: bytes, kind: str, options: str, limit: int, copy: Path) -> bytes:
        """Return Parquet or JSON as CSV. A nested field gets a name such as `DHT11.Humidity`."""
        copy.write_bytes(data)
        table = self._database.sql(
            "SELECT unnest(_record, recursive:=true, keep_parent_names:=true) FROM "
            f"read_{kind}({quoted(str(copy))}, hive_partitioning=false{options}) AS _record"
        )
        if len(table) * len(table.columns) > limit // 4:
            raise OverflowError
        table.write_csv(f"{copy}.csv")
        self._first_line = 0  # The names stand on no line of the file.
        return read_bytes(copy.with_suffix(".csv"), limit)

    def _load(self, data: bytes, copy: Path, is_list: bool) -> None:
        self.ends_in_newline, self._line_count = data.endswith(b"\n"), data.count(b"\n")
        if self._line_count > (most_lines := limits.LIST_LINES if is_list else limits.LOG_CELLS):
            raise self.error(f"is over the limit of {most_lines:,} lines")
        if _TERMINAL_TIME.search(data, 0, 2**12):
            data = _TERMINAL_TIME.sub(b"", data)
        data = re.sub(rb"\0\0+", b"\0", data)
        self.top_lines = data[: 2**22].decode(errors="ignore").split("\n")[:TOP_LINES]
        lines = [line for line in self.top_lines if line.strip()]
        if 2 * sum(bool(re.search(r"[\0-\x08]", line)) for line in lines) > len(self.top_lines):
            raise self.error("is not a table; give CSV, JSON, Parquet, a workbook or --encoding")
        self.separator = _separator(lines, not is_list)
        if self.separator == " ":
            data = re.sub(rb"(?m)^ +| +$|(?<= ) +", b"", data)
            lines = [" ".join(line.split()) for line in lines]
        elif _TIME_THEN_SPACE.search(data, 0, 2**12):
            data = _TIME_THEN_SPACE.sub(rb"\1" + self.separator.encode(), data)
        counts = sorted(line.count(self.separator) for line in lines) or [0]
        self.width = counts[-1] + 3  # The spare columns show which later rows are too long.
        if self.width > limits.LOG_COLUMNS + 2 or self.width * self._line_count > limits.LOG_CELLS:
            limit = f"{limits.LOG_COLUMNS} columns or {limits.LOG_CELLS:,} cells"
            raise self.error(f"is over the limit of {limit}")
        self.cells = [f"c{index}" for index in range(self.width)]
        # DuckDB skips empty lines. With a space in each, rows keep their line numbers.
        if data[:1] == b"\n" or b"\n\n" in data:
            data = re.sub(rb"(?m)^\n", b" \n", data)
        self._parse(data, copy)
        separators = f"{{{min(max(counts[len(counts) // 2], 1), 500)}}}"
        whole_row = quoted(rf"\n(.*[{self.separator}]){separators}")
        holds_row = " OR ".join(f"regexp_matches({cell}, {whole_row})" for cell in self.cells)
        if self.count < self._line_count and self.where(holds_row).size:
            # A quote that was never closed took in the rows below it.
            parts = (b"\0" if part.count(b'"') % 2 else part for part in data.split(b"\n"))
            self._parse(b"\n".join(parts), copy)

    def _parse(self, data: bytes, copy: Path) -> None:
        copy.write_bytes(data)
        self._has_damage = b"\0" in data
        self._database.execute(
            f"CREATE OR REPLACE TABLE {self.table} AS FROM read_csv({quoted(str(copy))}, "
            "header=false, auto_detect=false, quote='\"', escape='\"', strict_mode=false, "
            f"delim={quoted(self.separator)}, columns={dict.fromkeys(self.cells, 'VARCHAR')}, "
            "hive_partitioning=false, null_padding=true, nullstr=chr(1), "
            f"parallel={bytes([34]) not in data})"
        )
        self.count: int = self.select("count(*)")[0][0]

    def select(self, values: str, condition: str = "true") -> list[tuple[Any, ...]]:
        query = f"SELECT {values} FROM {self.table} WHERE {condition}"
        return self._database.execute(query).fetchall()

    def _array(self, value: str, condition: str = "true") -> Any:
        """Return an SQL expression's values, none of which may be NULL, as a numpy array."""
        query = f"SELECT {value} AS value FROM {self.table} WHERE {condition}"
        return np.asarray(self._database.execute(query).fetchnumpy()["value"])

    def floats(self, number: str, rows: Ints) -> Floats:
        """Return an SQL expression's value in some rows. NULL and row -1 give NaN."""
        if self._floats[0] != number:  # Series that share a column ask for the same again.
            self._floats = number, np.append(self._array(f"coalesce({number}, 'nan')"), np.nan)
        return self._floats[1][rows]

    def where(self, condition: str) -> Ints:
        """Return the rows that meet an SQL condition."""
        return self._array("rowid", condition)

    def damaged_rows(self) -> Ints:
        damaged = f"contains(concat({', '.join(self.cells)}), chr(0))"
        return self.where(damaged if self._has_damage else "false")

    def rows(self, rows: Ints | range, cells: str = "*") -> list[list[str]]:
        """Return the unpadded fields of some rows. A row that does not exist has none."""
        listed = f"SELECT unnest(string_split('{','.join(map(str, [-1, *rows]))}', ','))::BIGINT"
        found = {row: own for row, *own in self.select(f"rowid, {cells}", f"rowid IN ({listed})")}
        return [
            [_unpadded(cell) for cell in found.get(row, ()) if cell is not None] for row in rows
        ]

    @cached_property
    def lines(self) -> Ints:
        """The line on which each row starts. A quoted cell may span several."""
        heights = np.ones(self.count, int)
        if self.count != self._line_count + (not self.ends_in_newline):
            heights = self._array(f"len(string_split(concat({', '.join(self.cells)}), chr(10)))")
        return np.maximum(np.cumsum(heights) - heights + self._first_line, 1)

    def place(self, row: int) -> Place:
        return Place(self.file, int(self.lines[row]))


def _separator(lines: list[str], may_be_space: bool) -> str:
    """Return the separator that most lines have. A comma between digits may be a decimal mark."""
    bare = [re.sub(r'".*?"|(?<=\d),(?=\d)|(?<=,)\t', "", line) for line in lines]
    counts = {sign: sum(sign in line for line in bare) for sign in ";\t|,"}
    best = max(counts, key=counts.__getitem__)
    best = best if 2 * counts[best] > sum("," in line for line in lines) else ","
    spaced = sum(" " in line.strip() and best not in line for line in lines)
    has_decimal_commas = spaced and not counts[best] and len({len(s.split()) for s in lines}) == 1
    return " " if may_be_space and (2 * spaced > len(lines) or has_decimal_commas) else best


def _unpadded(cell: str) -> str:
    cell = cell.strip()
    # The parser keeps quotes that follow padding.
    return cell[1:-1].strip() if len(cell) > 1 and cell[0] == cell[-1] == '"' else cell


def _csv(rows: Iterator[list[str]], limit: int) -> bytes:
    writer = csv.writer(text := io.StringIO(), lineterminator="\n")
    for row in rows:
        writer.writerow(row)
        if text.tell() > limit:
            raise OverflowError
    return text.getvalue().encode()


def _first_sheet(data: bytes, limit: int) -> Iterator[list[str]]:
    """Yield the rows of a workbook's first visible sheet of cells."""
    packed = io.BytesIO(data)
    if is_zipfile(packed) and sum(file.file_size for file in ZipFile(packed).filelist) > limit:
        raise OverflowError
    book = CalamineWorkbook.from_filelike(io.BytesIO(data))
    shown = SheetTypeEnum.WorkSheet, SheetVisibleEnum.Visible
    names = (s.name for s in book.sheets_metadata if (s.typ, s.visible) == shown)
    sheets = (book.get_sheet_by_name(name, load_merged_cells=False) for name in names)
    if (sheet := next((sheet for sheet in sheets if sheet.height), None)) is None:
        return
    if sheet.total_height * sheet.total_width > limit // 16:
        raise OverflowError  # One stray cell far from the rest makes millions of empty ones.
    for row in sheet.to_python(skip_empty_area=False):
        # Past 24 hours, a duration that is formatted as a time of day comes as a date in 1900.
        yield [
            re.sub(r"^1900-01-(\d\d)(?: |$)", r"\1 days ", str(c)).removesuffix(".0") for c in row
        ]


def _under_one_header(data: bytes) -> Iterator[list[str]]:
    """Yield the lines of an InfluxDB export whose tables differ, each with all their columns."""
    headers = csv.reader(line.decode() for line in _INFLUX_HEADER.findall(data))
    names, own = list(dict.fromkeys(name for header in headers for name in header)), []
    for row in csv.reader(io.StringIO(data.decode())):
        if row[1:3] == ["result", "table"]:
            own = row
            yield names
        elif len(row) == len(own) and row[:1] == [""]:
            yield [dict(zip(own, row, strict=True)).get(name, "") for name in names]
        else:
            yield row
