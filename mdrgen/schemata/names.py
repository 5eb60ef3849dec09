"""The names of ground variables, such as `hears(ann,lab)`, and atoms as users type them.

A ground name has no spaces of its own and spells each individual as it is: `temp(Room 1)`,
`temp(n-1)`, `temp(café)`. Only a name that could be misread is put in single quotes: one that is
empty, holds a comma or a parenthesis, starts with a quote, or starts or ends with a space.
"""

import re
from collections.abc import Sequence
from typing import NamedTuple

QUOTED = r"""'(?:[^'\\\n]|\\.)*+'|"(?:[^"\\\n]|\\.)*+\""""
"""A regular expression for a name in either kind of quotes."""

_LETTER = r"[\w\u0300-\u036f]"  # With combining accents, which \w leaves out.
WORD = rf"{_LETTER}++(?:-{_LETTER}++)*+"
# A point after digits ends the statement, unless what follows shows that it does not: `[1., 0.]`.
_DIGITS = r"[0-9]++(?:\.[0-9]++|\.(?=[,\].]))?+|\.[0-9]++"
NUMBER = rf"[+-]?(?:{_DIGITS})(?:[eE][+-]?[0-9]++)?+(?!-?{_LETTER})"
_IS_BARE = re.compile(f"{NUMBER}|{WORD}").fullmatch

_PLAIN = r"""[^,()'"\s](?:\s*+[^,()\s])*+"""
_IS_PLAIN = re.compile(_PLAIN).fullmatch
_PIECE = re.compile(rf"\s*+({QUOTED}|{_PLAIN})\s*+([(,)])")
_ESCAPES = {"\\": "\\\\", "'": "\\'", "\n": "\\n", "\r": "\\r"}
_UNESCAPES = {escape: sign for sign, escape in _ESCAPES.items()} | {'\\"': '"'}


class Argument(NamedTuple):
    name: str
    is_parameter: bool


def quote(name: str) -> str:
    return "'" + name.translate(str.maketrans(_ESCAPES)) + "'"


def spell(name: str) -> str:
    """Return a name as .kb text: in quotes unless it is one word or number."""
    return name if _IS_BARE(name) else quote(name)


def spell_individual(name: str) -> str:
    """Like `spell`, but never so that it would be read as a parameter."""
    return quote(name) if name[:1].isupper() else spell(name)


def unquote(text: str) -> str:
    """Return the name that `text` spells, with or without quotes."""
    if text[0] not in "'\"":
        return text
    return re.sub(r"\\.", lambda escape: _UNESCAPES.get(escape[0], escape[0]), text[1:-1])


def argument(text: str) -> Argument:
    """Read one argument: a parameter if it is capitalised, and so not in quotes."""
    return Argument(unquote(text), text[0].isupper())


def ground_name(functor: str, arguments: Sequence[str]) -> str:
    """Return the one name of a ground variable. With no arguments it is the functor itself."""
    if not arguments:
        return functor
    first, *rest = (name if _IS_PLAIN(name) else quote(name) for name in (functor, *arguments))
    return f"{first}({','.join(rest)})"


def parse_atom(text: str) -> tuple[str, tuple[Argument, ...]]:
    """Split `hears(X, 'Lab')` into its functor and arguments. Any other text is a bare functor."""
    text = text.strip()
    pieces, signs, position = [], [], 0
    while piece := _PIECE.match(text, position):
        pieces.append(piece[1])
        signs.append(piece[2])
        position = piece.end()
    if position < len(text) or signs != ["(", *[","] * (len(signs) - 2), ")"]:
        return text, ()
    return unquote(pieces[0]), tuple(map(argument, pieces[1:]))


def normal_name(text: str) -> str:
    """Return the ground name for `hears( ann, "lab" )`, with every argument an individual."""
    functor, arguments = parse_atom(text)
    return ground_name(functor, [name for name, _ in arguments])


def is_word(parameter: str) -> bool:
    """Whether a parameter could be a mistyped individual, unlike `R`, `Rm` and `X1`."""
    return len(parameter.rstrip("0123456789")) > 2
