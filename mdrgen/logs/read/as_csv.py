"""Turn text, a workbook, JSON or Parquet into CSV in UTF-8."""

import csv
import gzip
import io
import re
import zlib
from collections.abc import Iterator
from pathlib import Path
from zipfile import BadZipFile, ZipFile, is_zipfile

from duckdb import DuckDBPyConnection
from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from mdrgen.errors import InputError, Place
from mdrgen.files import read_bytes

WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods")

_NOT_ASCII = re.compile(rb"(?m)^(?=.*[,;\t| ])(?=.*[\x80-\xff])[\t\r -\xfe]+$")
"""A line of fields that is not all ASCII. Noise on a serial line has control characters too."""

_NOT_WESTERN = re.compile(rb"[\x80-\xfe]{3}|(?<![A-Za-z])[\xc0-\xfe]{2}(?![A-Za-z])")
"""A word of another alphabet. Words in Windows-1252 are mostly ASCII."""

_INFLUX_HEADER = re.compile(rb"(?m)^,result,table,.*")
_JSON_OPTIONS = "sample_size=-1, map_inference_threshold=-1, field_appearance_threshold=0"
_JSON_OPTIONS += ", dateformat='%Y-%m-%d', timestampformat='%Y-%m-%d %H:%M:%S'"


def quoted(text: str) -> str:
    """Return text as an SQL literal."""
    return "'" + text.replace("'", "''") + "'"


def as_csv(
    path: Path, limit: int, encoding: str | None, database: DuckDBPyConnection, scratch: Path
) -> tuple[bytes, int]:
    """Return the CSV, and the number of its first line: 0 where the file has no line of names."""
    data, suffix, place = read_bytes(path, limit), path.suffix.lower(), Place(str(path))
    too_large = InputError(f"is over the limit of {limit // 2**20} MiB when unpacked", place)
    try:
        if suffix == ".gz":
            data = gzip.GzipFile(fileobj=io.BytesIO(data)).read(limit + 1)
        elif suffix in WORKBOOKS:
            data, encoding = _csv(_first_sheet(data, limit), limit), "utf-8"
        if len(data) > limit:
            raise too_large
        is_parquet = data.startswith(b"PAR1\x15")
        data = data if is_parquet else _utf8(data, encoding, place)
        if is_parquet or re.match(rb'\s*\[?\s*\{\s*"', data):
            return _converted(data, is_parquet, limit, database, scratch), 0
        if b",result,table," in data[: 2**12] and len({*_INFLUX_HEADER.findall(data)}) > 1:
            data = _csv(_under_one_header(data), limit)
        return data, 1
    except OverflowError:
        raise too_large from None
    except (OSError, EOFError, zlib.error, BadZipFile, CalamineError, csv.Error) as error:
        raise InputError(f"cannot be read as a {suffix} file: {error}", place) from None


def _utf8(data: bytes, encoding: str | None, place: Place) -> bytes:
    """Return text in UTF-8 with plain line ends."""
    usual = "utf-16" if data[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8"
    lines = [] if usual == "utf-16" or data.isascii() else _NOT_ASCII.findall(data, 0, 2**22)
    if not encoding and lines and lines[0].decode(errors="ignore").encode() != lines[0]:
        usual = "cp1252"
        if any(map(_NOT_WESTERN.search, lines)):
            raise InputError("is not UTF-8; save it so, or give its --encoding, as cp1251", place)
    try:
        data = data.decode(encoding or usual, "strict" if encoding else "replace").encode()
    except (LookupError, ValueError) as error:
        raise InputError(f"cannot be read with --encoding {encoding}: {error}", place) from None
    return data.replace(b"\xef\xbb\xbf", b"").replace(b"\r\n", b"\n").replace(b"\r", b"\n")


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
    index = next(
        (at for at, s in enumerate(book.sheets_metadata) if (s.typ, s.visible) == shown), 0
    )
    sheet = book.get_sheet_by_index(index, load_merged_cells=False)
    if sheet.total_height * sheet.total_width > limit // 16:
        raise OverflowError  # One stray cell far from the rest makes millions of empty ones.
    for row in sheet.to_python(skip_empty_area=False):
        # Past 24 hours, a duration that is formatted as a time of day comes as a date in 1900.
        yield [
            re.sub(r"^1900-01-(\d\d)(?: |$)", r"\1 days ", str(c)).removesuffix(".0") for c in row
        ]


def _converted(
    data: bytes, is_parquet: bool, limit: int, database: DuckDBPyConnection, scratch: Path
) -> bytes:
    """Return Parquet or JSON as CSV. A nested field gets a name such as `DHT11.Humidity`."""
    (source := scratch / "source").write_bytes(data)
    is_lines = bool(re.match(rb"\s*\{.*\} *\n", data))
    options = "" if is_parquet else f", ignore_errors={is_lines}, {_JSON_OPTIONS}"
    table = database.sql(
        "SELECT unnest(_record, recursive:=true, keep_parent_names:=true) FROM "
        f"read_{'parquet' if is_parquet else 'json'}({quoted(str(source))}, "
        f"hive_partitioning=false{options}) AS _record"
    )
    if len(table) * len(table.columns) > limit // 4:
        raise OverflowError
    table.write_csv(str(copy := scratch / "converted.csv"))
    # A line of JSON that is damaged gives a row with no values.
    return re.sub(rb"(?m)^,+$", b"\0" if is_lines else b"", read_bytes(copy, limit))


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
