"""Users' text and numbers as they may stand in C."""

import re
import textwrap
from functools import lru_cache

from mdrgen.common.text import printable

_WIDTH = 100
_LONGEST_NAME = 200
_MEANINGFUL = re.compile(r"(?<=\*)(?=/)|(?<=/)(?=[*/])|(?<=\?)(?=\?)")


def commented(text: str, longest: int = _LONGEST_NAME) -> str:
    """Return text that cannot end a comment, open one, form a trigraph or start a line."""
    if len(text) > longest:
        text = f"{text[:longest]}..."
    return _MEANINGFUL.sub(" ", printable(text))


def wrapped(text: str) -> list[str]:
    """Return a paragraph as the lines of a block comment."""
    if len(text) <= _WIDTH - 3:
        return [text]
    return list(_lines(text))


@lru_cache(maxsize=256)
def _lines(text: str) -> list[str]:
    """The agents of a fleet have most of their paragraphs in common."""
    return textwrap.wrap(text, _WIDTH - 3, break_on_hyphens=False)


def uint_type(size: int) -> str:
    """Return the type that holds this many bytes."""
    return f"uint{8 * (size + (size == 3))}_t"


def unsigned(number: int) -> str:
    return f"{number}u" if number < 2**16 else f"{number}UL"


def int32(number: int) -> str:
    """Return a literal. The lowest value has none: its digits alone do not fit the type."""
    return "(-2147483647L - 1)" if number == -(2**31) else str(number)
