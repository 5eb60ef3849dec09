"""The tokens of a .kb file, and its statements as they were written, before names are resolved."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from mdrgen.common.errors import InputError, Place
from mdrgen.schemata.names import NUMBER, QUOTED, WORD, Argument


@dataclass(frozen=True, slots=True)
class WrittenAtom:
    """`fire(R)`; also a set, `room` or `adjacent(R)`."""

    name: str
    arguments: tuple[Argument, ...]
    line: int
    previous: bool = False
    """Whether it is written `previous fire(R)`, which means the round before."""


@dataclass(frozen=True, slots=True)
class Literal:
    """`fire(R)`, `~fire(R)`, `temp(R) = hot` or `temp(R) != hot`."""

    call: WrittenAtom
    state: str | None
    negated: bool


@dataclass(frozen=True, slots=True)
class Quantified:
    """`exists S in adjacent(R): fire(S)`, or its negation."""

    at_least: int | None
    """None for `forall`."""

    parameter: str
    over: WrittenAtom
    literal: Literal
    negated: bool


Condition = Literal | Quantified


@dataclass(frozen=True, slots=True)
class Declare:
    """`variable temp(room): cold, warm, hot.`"""

    head: WrittenAtom
    states: tuple[str, ...]


@dataclass(frozen=True, slots=True)
class Arrow:
    """`fire(R), heater(R) -> temp(R).`"""

    head: WrittenAtom
    parents: tuple[Condition, ...]


@dataclass(frozen=True, slots=True)
class Row:
    """`p(temp(R) | fire(R)) = [0.02, 0.13, 0.85].`"""

    subject: Literal
    conditions: tuple[Condition, ...]
    numbers: float | tuple[float, ...]

    @property
    def head(self) -> WrittenAtom:
        return self.subject.call


@dataclass(frozen=True, slots=True)
class Define:
    """`any_fire = exists R in room: fire(R).`"""

    head: WrittenAtom
    combination: Quantified


Statement = Declare | Arrow | Row | Define


_TOKEN = re.compile(
    rf"(?P<space>(?:\s++|%.*)++)|(?P<number>{NUMBER})|(?P<word>{WORD})|(?P<quoted>{QUOTED})"
    r"|(?P<sign>--?>|!=|[.,:|=~()\[\]→⟶¬∃∀∈·⋅≠])|(?P<other>.)"
)

_SYNONYMS = {"-->": "->", "→": "->", "⟶": "->", "¬": "~", "·": ":", "⋅": ":", "≠": "!="}

NAMES = ("word", "number", "quoted")
"""The kinds of token that can name a variable, a state or an individual."""


class Token(NamedTuple):
    kind: str
    """One of `NAMES`, "end", or the sign itself."""

    text: str
    line: int


def tokens(text: str, file: str) -> Iterator[Token]:
    """Yield the tokens of `text`, and then an endless run of "end" tokens."""
    line = 1
    for found in _TOKEN.finditer(text):
        kind, spelling = str(found.lastgroup), found[0]
        if kind == "space":
            line += spelling.count("\n")
        elif kind == "other":
            raise InputError(_stray(spelling), Place(file, line))
        else:
            yield Token(
                _SYNONYMS.get(spelling, spelling) if kind == "sign" else kind, spelling, line
            )
    while True:
        yield Token("end", "", line)


def _stray(sign: str) -> str:
    if sign in "'\"":
        return f"the quote {sign} is not closed on this line"
    advice = "a comment starts with %, and " if sign in "#/" else ""
    return f"unexpected {sign!r}; {advice}a name with such a sign goes in straight quotes"
