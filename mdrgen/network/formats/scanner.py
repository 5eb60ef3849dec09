"""The tokenising that all text formats share. It keeps track of line numbers for messages."""

import re
from array import array
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import NoReturn

import numpy as np

from mdrgen.common import limits
from mdrgen.common.arrays import Floats
from mdrgen.common.errors import InputError, Place
from mdrgen.common.files import read_text

_SPACE = re.compile(r"\s*")
_FOUND = re.compile(r"\w+|\S")
WORD = re.compile(r"[^\s,]+")
NUMBER = re.compile(r"[+-]?(?:[0-9]++\.?[0-9]*+|\.[0-9]++)(?:[eE][+-]?[0-9]++)?")
_FOREIGN = re.compile(r"[^0-9.,eE+\-\s]")  # float() alone would take nan, inf and 1_0.
_PIECE = re.compile(r".{1,65536}[^\s,]*", re.DOTALL)  # Bounds the strings in memory at once.


def network_text(path: Path) -> str:
    """Return a file's text. Refuse one with too many statements before any is parsed."""
    text = read_text(path, limits.NETWORK_FILE_BYTES)
    if sum(map(text.count, '\n;{("/%#')) > limits.NETWORK_SIGNS:
        raise InputError(
            f"is over the limit of {limits.NETWORK_SIGNS:,} lines, statements, lists, quotes and "
            "comments together",
            Place(str(path)),
        )
    return text


def quoted(text: str) -> str:
    """Quote a piece of a user's file for a message, cut short if it is long."""
    return repr(text if len(text) <= 80 else f"{text[:77]}...")


def without_comments(text: str, comment: str, kept: str) -> str:
    """Blank out what matches `comment` outside what matches `kept`, keeping every line end."""

    def blank(match: re.Match[str]) -> str:
        return match[1] or " " + "\n" * match[0].count("\n")

    return re.sub(f"{comment}|({kept})", blank, text, flags=re.DOTALL)


def without_c_comments(text: str, string: str) -> str:
    """Blank out `//` and `/* */` comments. One left open stays, for the grammar to refuse."""
    # After a colon, two slashes are part of a bare web address.
    return without_comments(text, r"/(?<!:/)/[^\n]*|/\*.*?\*/", rf"{string}|/\*.*")


class Scanner:
    """Matches patterns at the current position in a text, and skips the space after each."""

    def __init__(self, text: str, file: str) -> None:
        self._text = text.rstrip()  # So the file ends on its last line with something on it.
        self._file = file
        self._offset = 0
        self.line = 1
        self._move(0)

    @property
    def place(self) -> Place:
        return Place(self._file, self.line)

    @property
    def done(self) -> bool:
        return self._offset == len(self._text)

    def take(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        """Step over the pattern, if it is next."""
        match = pattern.match(self._text, self._offset)
        if match:
            self._move(match.end())
        return match

    def expect(self, pattern: re.Pattern[str], what: str) -> re.Match[str]:
        return self.take(pattern) or self.fail(what)

    def take_sign(self, sign: str) -> bool:
        found = self._text.startswith(sign, self._offset)
        if found:
            self._move(self._offset + len(sign))
        return found

    def expect_sign(self, sign: str) -> None:
        if not self.take_sign(sign):
            self.fail(repr(sign))

    def fail(self, what: str) -> NoReturn:
        match = _FOUND.match(self._text, self._offset)
        found = quoted(match[0]) if match else "the end of the file"
        raise InputError(f"expected {what}, found {found}", self.place)

    def _move(self, offset: int) -> None:
        space = _SPACE.match(self._text, offset)
        assert space
        self.line += self._text.count("\n", self._offset, space.end())
        self._offset = space.end()


@dataclass(frozen=True)
class Span:
    """A piece of a file and where it begins. It is parsed in bulk, yet errors name their line."""

    text: str
    place: Place

    def items(self, pattern: re.Pattern[str], limit: int, what: str) -> list[str]:
        """Return each match of a pattern, refusing more than `limit` before keeping them all."""
        items = [match[0] for match in islice(pattern.finditer(self.text), limit + 1)]
        if len(items) > limit:
            raise InputError(f"found more {what} than the limit of {limit:,}", self.place)
        return items

    def numbers(self) -> Floats:
        """Convert a list of numbers, separated by space or commas."""
        values = array("d")
        try:
            if _FOREIGN.search(self.text):
                raise ValueError
            for piece in _PIECE.finditer(self.text):
                values.extend(map(float, piece[0].replace(",", " ").split()))
        except ValueError:
            word = next(w for w in WORD.finditer(self.text) if not NUMBER.fullmatch(w[0]))
            raise InputError(
                f"expected a number, found {quoted(word[0])}", self.place_at(word.start())
            ) from None
        return np.asarray(values)

    def place_of(self, index: int) -> Place:
        """Where the word with this index stands, or the last one if there are fewer."""
        offset = 0
        for word in islice(WORD.finditer(self.text), index + 1):
            offset = word.start()
        return self.place_at(offset)

    def place_at(self, offset: int) -> Place:
        return Place(self.place.file, (self.place.line or 1) + self.text.count("\n", 0, offset))
