"""Read a table from a file into a grid of text, for both logs and a deployment's lists."""

import re
from functools import cached_property
from pathlib import Path
from typing import Any

import duckdb
import numpy as np

from mdrgen import limits
from mdrgen.arrays import Floats, Ints
from mdrgen.errors import InputError, Place
from mdrgen.files import scratch_folder
from mdrgen.logs.read.as_csv import WORKBOOKS, as_csv, quoted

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


def connect() -> duckdb.DuckDBPyConnection:
    """Return a database in memory that writes no files of its own and fetches no extension."""
    offline = {"autoinstall_known_extensions": False, "autoload_known_extensions": False}
    database = duckdb.connect(config={**offline})
    return database.execute("SET enable_progress_bar=false;SET temp_directory='';SET TimeZone=UTC")


class Grid:
    """A DuckDB table with a row for every record, and the text columns c0, c1 and so on.

    A row that ends early has NULL in the remaining columns.
    """

    def __init__(
        self,
        path: Path,
        database: duckdb.DuckDBPyConnection,
        encoding: str | None = None,
        is_list: bool = False,
    ) -> None:
        """A deployment's list has lower limits than a log, and spaces never separate its fields."""
        self.file, self.is_workbook = str(path), path.suffix.lower() in WORKBOOKS
        self._database, self.table = database, f"grid{id(self)}"
        self._floats, self._first_alike = ("", np.empty(0)), ("", np.empty(0, int))
        most_bytes = limits.SOURCE_FILE_BYTES if is_list else limits.LOG_FILE_BYTES
        # DuckDB reads only this copy, so it never takes a user's path for a pattern or a URL.
        with scratch_folder() as folder:
            try:
                data, self._first_line = as_csv(path, most_bytes, encoding, database, folder)
                self._load(data, folder / "grid.csv", is_list)
            except duckdb.Error as error:
                cause = str(error).splitlines()[0].replace(str(folder), "")
                raise InputError(f"cannot be read as a table: {cause}", Place(self.file)) from None

    def _load(self, data: bytes, copy: Path, is_list: bool) -> None:
        self.ends_in_newline, self._line_count = data.endswith(b"\n"), data.count(b"\n")
        if self._line_count > (most_lines := limits.LIST_LINES if is_list else limits.LOG_CELLS):
            raise InputError(f"is over the limit of {most_lines:,} lines", Place(self.file))
        if _TERMINAL_TIME.search(data, 0, 2**12):
            data = _TERMINAL_TIME.sub(b"", data)
        if b"\0" in data:
            data = re.sub(rb"\0+", b"\0", data)
        self.top_lines = data[: 2**22].decode(errors="ignore").split("\n")[:TOP_LINES]
        lines = [line for line in self.top_lines if line.strip()]
        if 2 * sum(bool(re.search(r"[\0-\x08]", line)) for line in lines) > len(self.top_lines):
            cause = (
                "is not a table; give CSV, JSON, Parquet or a workbook, or the text's --encoding"
            )
            raise InputError(cause, Place(self.file))
        self.separator = _separator(lines)
        spaced = sum(" " in line.strip() and self.separator not in line for line in lines)
        if not is_list and 2 * spaced > len(lines):
            self.separator, data = " ", re.sub(rb"(?m)^ +| +$|(?<= ) +", b"", data)
            lines = [" ".join(line.split()) for line in lines]
        elif _TIME_THEN_SPACE.search(data, 0, 2**12):
            data = _TIME_THEN_SPACE.sub(rb"\1" + self.separator.encode(), data)
        counts = sorted(line.count(self.separator) for line in lines) or [0]
        self.width = counts[-1] + 3  # The spare columns show which later rows are too long.
        if self.width > limits.LOG_COLUMNS + 2 or self.width * self._line_count > limits.LOG_CELLS:
            limit = f"{limits.LOG_COLUMNS} columns or {limits.LOG_CELLS:,} cells"
            raise InputError(f"is over the limit of {limit}", Place(self.file))
        self.cells = [f"c{index}" for index in range(self.width)]
        # DuckDB skips empty lines. With a space in each, rows keep their line numbers.
        if data[:1] == b"\n" or b"\n\n" in data:
            data = re.sub(rb"(?m)^\n", b" \n", data)
        self._parse(data, copy)
        if self.count < self._line_count:
            most = max(counts[len(counts) // 2], 1)
            whole_row = quoted(rf"\n(.*[{self.separator}]){{{min(most, 500)}}}")
            if self.where(
                " OR ".join(f"regexp_matches({c}, {whole_row})" for c in self.cells)
            ).size:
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

    def first_alike(self, text: str) -> Ints:
        """Return for each row the first one in which an SQL expression has the same text.

        Where it is NULL, and at index -1, this is the number of rows.
        """
        if self._first_alike[0] != text:
            cells = f"(SELECT rowid AS row, {text} AS text FROM {self.table} WHERE {text} NOTNULL)"
            different = f"(SELECT min(row) AS first, text FROM {cells} GROUP BY text)"
            query = f"SELECT row, first FROM {cells} JOIN {different} USING (text)"
            rows, first = self._database.execute(query).fetchnumpy().values()
            self._first_alike = text, np.full(self.count + 1, self.count)
            self._first_alike[1][rows] = first
        return self._first_alike[1]

    def where(self, condition: str) -> Ints:
        """Return the rows that meet an SQL condition."""
        return self._array("rowid", condition)

    def damaged_rows(self) -> Ints:
        damaged = f"contains(concat({', '.join(self.cells)}), chr(0))"
        return self.where(damaged if self._has_damage else "false")

    def rows(self, rows: Ints | range, cells: str = "*") -> list[list[str]]:
        """Return the unpadded fields of some rows, which must be in ascending order."""
        listed = f"SELECT unnest(string_split('{','.join(map(str, [-1, *rows]))}', ','))::BIGINT"
        found = self.select(cells, f"rowid IN ({listed}) ORDER BY rowid")
        return [[unpadded(cell) for cell in row if cell is not None] for row in found]

    @cached_property
    def lines(self) -> Ints:
        """The line on which each row starts. A quoted cell may span several."""
        heights = np.ones(self.count, int)
        if self.count != self._line_count + (not self.ends_in_newline):
            heights = self._array(f"len(string_split(concat({', '.join(self.cells)}), chr(10)))")
        return np.maximum(np.cumsum(heights) - heights + self._first_line, 1)

    def place(self, row: int) -> Place:
        return Place(self.file, int(self.lines[row]))


def _separator(lines: list[str]) -> str:
    """Return the separator that most lines have. A comma between digits may be a decimal mark."""
    bare = [re.sub(r'".*?"|(?<=\d),(?=\d)|(?<=,)\t', "", line) for line in lines]
    counts = {sign: sum(sign in line for line in bare) for sign in ";\t|,"}
    best = max(counts, key=counts.__getitem__)
    return best if 2 * counts[best] > sum("," in line for line in lines) else ","


def unpadded(cell: str) -> str:
    cell = cell.strip()
    # The parser keeps quotes that follow padding.
    return cell[1:-1].strip() if len(cell) > 1 and cell[0] == cell[-1] == '"' else cell
