"""Typed access to what a user wrote, with errors that name the file, the line and the key."""

import math
import re
import tomllib
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from decimal import Decimal
from numbers import Integral, Real
from pathlib import Path

from mdrgen.common import limits
from mdrgen.common.errors import InputError, Place, suggest
from mdrgen.common.files import read_text
from mdrgen.common.text import A_DURATION, duration_seconds, toml_key
from mdrgen.project.deployment.lines import KeyPath, line_of

# `tomllib` takes quadratic time and memory in the parts of a dotted key.
_DEEP_KEY = re.compile(
    rf"""(?:\.[ \t]*+(?:[\w-]++|"[^"\n]*+"|'[^'\n]*+')[ \t]*+){{{limits.NESTING}}}"""
)

_SURROGATE = re.compile("[\ud800-\udfff]")


@dataclass(frozen=True)
class Entry:
    """A value from a TOML file or, with no `file`, from the command line or the Python API."""

    value: object
    """None where the key is absent."""

    path: KeyPath = ()
    file: str | None = None
    file_text: str = ""

    def __bool__(self) -> bool:
        return self.value is not None

    @property
    def key(self) -> str:
        # An option belongs to no table.
        names = [part for part in self.path if isinstance(part, str)][0 if self.file else -1 :]
        return ".".join(map(toml_key, names))

    @property
    def place(self) -> Place | None:
        return Place(self.file, line_of(self.file_text, self.path)) if self.file else None

    @property
    def where(self) -> str:
        """The key and its line, for a message about another key."""
        place = self.place
        return f"{self.key} (line {place.line})" if place else self.key

    def error(self, cause: str) -> InputError:
        return InputError(f"{self.key}: {cause}" if self.path else cause, self.place)

    def expected(self, what: str) -> InputError:
        if not self:
            return self.error(f"is missing; it must be {what}")
        return self.error(f"must be {what}, not {_described(self.value)}")

    @contextmanager
    def blamed(self) -> Iterator[None]:
        """Attribute to this entry any error that has no place of its own."""
        try:
            yield
        except InputError as error:
            raise (error if error.place else self.error(error.message)) from None

    def _table(self) -> Mapping[str, object]:
        if self and not isinstance(self.value, Mapping):
            raise self.expected("a table")
        return self.value if isinstance(self.value, Mapping) else {}

    def get(self, key: str) -> "Entry":
        return Entry(self._table().get(key), (*self.path, key), self.file, self.file_text)

    def table(self, known: Collection[str] | None = None) -> dict[str, "Entry"]:
        """Return the entries that are present, refusing any key outside `known`."""
        entries = {key: self.get(key) for key in self._table()}
        for key, entry in entries.items():
            if known is not None and key not in known:
                hint = suggest(key, known) or f"; the keys here are {', '.join(known)}"
                raise entry.error(f"unknown key{hint}")
        return {key: entry for key, entry in entries.items() if entry}

    def items(self) -> list["Entry"]:
        """Return the items of a list. A lone value stands for a list of one."""
        if isinstance(self.value, list | tuple):
            return [
                replace(self, value=item, path=(*self.path, index))
                for index, item in enumerate(self.value)
            ]
        return [self] if self else []

    def flag(self) -> bool:
        if not isinstance(self.value, bool):
            raise self.expected("true or false")
        return self.value

    def name(self) -> str:
        """Return text; a whole number stands for its digits."""
        if isinstance(self.value, bool) or not isinstance(self.value, str | Integral):
            raise self.expected("a name in quotes")
        if not str(self.value).strip():
            raise self.error("must not be empty")
        if _SURROGATE.search(str(self.value)):  # How Python passes on an argument's stray bytes.
            raise self.error(f"{self.value!r} is not UTF-8 text")
        return str(self.value)

    def decimal(self) -> Decimal:
        if isinstance(self.value, bool) or not isinstance(self.value, Real | Decimal):
            raise self.expected("a number")
        number = Decimal(str(self.value))
        if not (number.is_finite() and math.isfinite(number)):
            raise self.expected("a finite number")
        if number and not float(number):
            raise self.error(f"{number} is too near 0")
        return number

    def number(self, least: float, most: float, exclude: Collection[float] = ()) -> float:
        """Return a number from `least` to `most`, either of which `exclude` may hold."""
        number = float(self.decimal()) + 0.0  # Adding 0.0 turns -0.0 into 0.0.
        if not least <= number <= most or number in exclude:
            low = "above" if least in exclude else "at least"
            high = "below" if most in exclude else "at most"
            raise self.expected(f"{low} {least:g} and {high} {most:g}")
        return number

    def integer(self, least: int, most: int) -> int:
        number = self.decimal()
        if not least <= number <= most or number != int(number):
            raise self.expected(f"a whole number from {least} to {most:,}")
        return int(number)

    def seconds(self) -> float:
        """Return a duration such as "10s" or "1.5h", in seconds."""
        if not (seconds := duration_seconds(self.value)):
            raise self.expected(A_DURATION)
        return seconds

    def choice(self, choices: Collection[str]) -> str:
        word = str(self.value).lower()
        if word not in choices:
            expected = self.expected(f"one of {', '.join(choices)}")
            raise InputError(expected.message + suggest(word, choices), expected.place)
        return word


def read_toml(path: Path) -> Entry:
    text = read_text(path, limits.SOURCE_FILE_BYTES)
    if key := _DEEP_KEY.search(text):
        place = Place(str(path), text.count("\n", 0, key.start()) + 1)
        raise InputError(f"has a key that nests past the limit of {limits.NESTING}", place)
    try:
        return Entry(tomllib.loads(text, parse_float=Decimal), (), str(path), text)
    except tomllib.TOMLDecodeError as error:
        lines = text.rstrip().split("\n")
        at = re.search(r"\(at line (\d+), column \d+\)$", str(error))
        line = min(int(at[1]), len(lines)) if at else len(lines)
        message = f"is not valid TOML: {error}, in {lines[line - 1].strip()[:60]!r}"
        raise InputError(message, Place(str(path), line)) from None
    except RecursionError:
        raise InputError(f"nests past the limit of {limits.NESTING}", Place(str(path))) from None
    except (ValueError, ArithmeticError):
        raise InputError("holds a number with too many digits", Place(str(path))) from None


def _described(value: object) -> str:
    if isinstance(value, Mapping):
        return "a table"
    if isinstance(value, list | tuple):
        return f"a list of {len(value)}"
    if isinstance(value, str):
        return f"the text {value[:60]!r}"
    return str(value).lower()
