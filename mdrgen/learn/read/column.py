"""Read one column of a log as text or as numbers, and tell readings from signs of no reading."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from functools import cached_property, lru_cache
from unicodedata import normalize

import numpy as np

from mdrgen.common.arrays import Bools, Floats, Ints
from mdrgen.common.errors import InputError
from mdrgen.common.text import truth
from mdrgen.learn.read.grid import Grid
from mdrgen.learn.read.header import fold
from mdrgen.learn.read.options import LogOptions

NO_STATE = {"", "na", "n/a", "#n/a", "<na>", "nan", "null", "?", "unavailable", "-127", "-999"}
NO_STATE |= {"-9999"}
NO_NUMBER = NO_STATE | {"-nan", "none", "nil", "missing", "n.a.", "-", "--", "---", "–", "—", "."}
NO_NUMBER |= {"unknown", "ovf", "inf", "-inf", "+inf", "infinity", "-infinity"}

_MARKERS = {-127, -196.6, -200, -273.15, -99.9, -999, -999.9, -6999, -7999, -9999, -99999}
_MARKERS |= {-(2**31), 2**31 - 1, 2**32 - 1, 9.9e37, -9.9e37}
"""What drivers and loggers commonly write for no reading. No sensor saturates at these."""

_OTHER = {".": ",", ",": "."}
_EITHER = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")  # 1.234 may be about one, or a thousand.
_PLAIN = re.compile(r"[+-]?[0-9]+([.,][0-9]*)?")
_MEASURE = re.compile(
    r"(?:[^\W\d][\w ]*[:=]|[<>≤≥])? *([-+]?[.,]?\d(?:[\d.,]|[ '’](?=\d))*(?:[eE][-+]?\d+)?)"
    r" *((?:[^\W\d]|[°%/^*])(?:[^\W\d]|[°%/ ^()·]|(?<=H)2)*[23]?)?"
)
_WRITTEN_WITH = {
    mark: re.compile(
        rf"[+-]?((\d+|[1-9]\d{{0,2}}([{other} '’]\d{{3}})+)([{mark}]\d*)?|[{mark}]\d+)"
        r"([eE][+-]?\d+)?"
    )
    for mark, other in _OTHER.items()
}


def most_damaged(rows: int) -> int:
    """Return how many damaged rows or cells are passed over. With more, the log is refused."""
    return max(5, rows // 100)


def state_key(text: str) -> str:
    """Return what all spellings of a state share: " On" and "ON", or "1" and "1.0"."""
    if _PLAIN.fullmatch(text):
        digits = format(Decimal(text.replace(",", ".")), "f")
        return digits.rstrip("0").rstrip(".") if "." in digits else digits
    return fold(text)


def same_class(one: str, other: str) -> bool:
    """Say whether two texts name one class, as "On" and "on" do, or "yes" and "true"."""
    return state_key(one) == state_key(other) or truth(one) is truth(other) is not None


@lru_cache(maxsize=1024)
def _number_and_unit(text: str) -> tuple[str, str]:
    """Split "21.5 °C", "temp:21.5" or ">1000". Text that holds no number gives two empty parts."""
    found = _MEASURE.fullmatch(normalize("NFKC", text).replace("−", "-"))
    return (found[1], found[2] or "") if found else ("", "")


def shown_mark(texts: Sequence[str]) -> str | None:
    """Return the decimal mark that most of these cells must have, if any of them must."""
    numbers = [_number_and_unit(text)[0] for text in texts]
    fits = ([mark for mark in ".," if _WRITTEN_WITH[mark].fullmatch(number)] for number in numbers)
    votes = Counter(marks[0] for marks in fits if len(marks) == 1)
    return max(".,", key=votes.__getitem__) if votes else None


@dataclass(frozen=True, eq=False)
class Column:
    name: str
    grid: Grid
    cell: str
    """An SQL expression for its text."""

    rows: Ints
    """The grid's row for each row of the log, or -1 where there is none."""

    file_mark: str | None
    """The decimal mark that the file's first rows show."""

    options: LogOptions

    @cached_property
    def key(self) -> str:
        return fold(self.name)

    def given(self, values: Sequence[str]) -> list[str]:
        """Return those values of an option, VALUE or COLUMN=VALUE, that apply to this column."""
        parts = (text.rpartition("=") for text in values)
        return [value.strip() for name, _, value in parts if fold(name) in ("", self.key)]

    @cached_property
    def missing(self) -> set[str]:
        """The `state_key` of each value that the user or the exporter means as no reading."""
        return set(map(state_key, self.given(self.options.missing)))

    def at(self, rows: Ints) -> "Column":
        return replace(self, rows=self.rows[rows])

    def cells(self, rows: Ints) -> list[str]:
        """Return the text in some of the grid's rows."""
        blank = [*self.given(self.options.blank), ""][0]
        return ["".join(row) or blank for row in self.grid.rows(rows, self.cell)]

    def error(self, row: int, cause: str) -> InputError:
        """Return an error that names a cell's file, line, text and column, then the cause."""
        (text,), place = self.cells(self.rows[[row]]), self.grid.place(max(self.rows[row], 0))
        return InputError(f"{text[:60]!r} in column {self.name!r} {cause}", place)

    @cached_property
    def sample(self) -> list[str]:
        """The readings in evenly spaced rows, or all different ones if those rows have none."""
        texts = self.cells(self.rows[:: len(self.rows) // 200 + 1])
        return self._readings(texts) or self._readings(self.texts()[0])

    def _readings(self, texts: list[str]) -> list[str]:
        gaps = NO_NUMBER | self.missing
        return [text for text in texts if state_key(text) not in gaps]

    @cached_property
    def unit(self) -> str | None:
        """The unit of most readings: empty for bare numbers, and None for other text."""
        units = Counter(
            unit
            for number, unit in map(_number_and_unit, self.sample)
            if any(form.fullmatch(number) for form in _WRITTEN_WITH.values())
        )
        return max(units, key=units.__getitem__) if 2 * units.total() > len(self.sample) else None

    def _hashes(self) -> Floats:
        """Return a number for each row's text, and NaN for an empty cell."""
        number = f"if(trim({self.cell}) != '', hash({self.cell}) >> 11, NULL)::DOUBLE"
        return self.grid.floats(number, self.rows)

    def filled(self) -> Bools:
        return ~np.isnan(self._hashes())

    def texts(self) -> tuple[list[str], Ints]:
        """Return the different texts in order of appearance, and each row's index into them."""
        _, first, codes = np.unique(self._hashes(), return_index=True, return_inverse=True)
        return self.cells(self.rows[np.sort(first)]), np.argsort(np.argsort(first))[codes]

    def numbers(self, notes: list[str]) -> Floats:
        """Return the values, with NaN where there is no reading. Markers are still among them."""
        mark = self._decimal_mark(self.sample)
        # DuckDB converts the plain numbers, and each different text of the rest is parsed here.
        text = self.cell if mark == "." else f"replace({self.cell}, '.', 'x')"
        text = f"replace({text}, ',', '.')" if mark == "," else text
        values = self.grid.floats(f"TRY_CAST({text} AS DOUBLE)", self.rows)
        if not len(odd := np.flatnonzero(~np.isfinite(values))):
            return values
        texts, codes = (rest := self.at(odd)).texts()
        mark = mark or self._decimal_mark([*self.sample, *texts]) or "."
        parsed, stray = np.full(len(texts), np.nan), np.zeros(len(texts), bool)
        readings = set(self._readings(texts))
        for index, text in ((i, text) for i, text in enumerate(texts) if text in readings):
            number, unit = _number_and_unit(text)
            if _WRITTEN_WITH[mark].fullmatch(number) and unit in ("", self.unit):
                parsed[index] = float(re.sub(f"[{_OTHER[mark]} '’]", "", number).replace(",", "."))
            elif (unit and self.unit) or _WRITTEN_WITH[_OTHER[mark]].fullmatch(number + unit):
                like = f"12{mark}5 {self.unit or ''}".strip()
                raise rest.error(int(np.argmax(codes == index)), f"is not a number like {like}")
            else:
                stray[index] = True
        if (count := int(stray[codes].sum())) > most_damaged(len(values)):
            cause = f"is not a number, like {count:,} cells in all; if it means no reading, "
            raise rest.error(int(stray[codes].argmax()), cause + "name it with --missing")
        values[odd] = np.where(np.isinf(parsed), np.nan, parsed)[codes]
        if (gaps := np.isnan(values[odd]) & np.array(list(map(bool, texts)))[codes]).any():
            cause = f"was taken for no reading ({gaps.sum():,} in all)"
            notes.append(str(rest.error(int(gaps.argmax()), cause)))
        return values

    def _decimal_mark(self, texts: list[str]) -> str | None:
        """Return the mark that the cells show, or else the file. None if no cell has a mark."""
        numbers = [_number_and_unit(text)[0] for text in texts]
        doubtful = next(filter(_EITHER.fullmatch, numbers), None)
        if (shown := shown_mark(texts)) or not doubtful:
            return shown
        # Thousands stand beside smaller whole numbers; a fixed three decimals do not.
        mark, fixed = doubtful[-4], not any(number.lstrip("+-").isdigit() for number in numbers)
        usual = "," if self.grid.separator == ";" and (mark == "," or not fixed) else "."
        is_shown = mark == (self.file_mark or usual) or (self.file_mark and not fixed)
        if is_shown and not any(_OTHER[mark] in number for number in numbers):
            return self.file_mark or mark
        found, codes = self.texts()
        raise self.error(
            int(np.argmax(codes == found.index(texts[numbers.index(doubtful)]))),
            f"is ambiguous: {mark!r} may be a decimal mark or stand between thousands; "
            "save the log with one decimal mark and no thousands separators",
        )


def find_markers(values: Floats) -> list[float]:
    """Return the well-known markers among these values that lie far outside all the others."""
    # The low end of 16 bits is also the full scale of a signed sensor, such as an accelerometer.
    suspects = np.isin(values, [*_MARKERS, -32768, -3276.8])
    rest = values[~suspects & ~np.isnan(values)] if suspects.any() else values[:0]
    low, middle = np.quantile(rest, [0, 0.5]) if len(rest) else (0, 0)
    found = []
    for marker in np.unique(values[suspects]).tolist():
        is_far = marker in _MARKERS and low - marker > max(-marker / 2, 2 * (middle - low))
        if is_far or low >= 0 or marker > 0:
            found.append(marker)
    return found
