"""Finds the line of a key in valid TOML, which `tomllib` does not report."""

import re
import tomllib
from collections.abc import Iterator

KeyPath = tuple[str | int, ...]
"""The keys and list positions that lead to a value."""

_TOKEN = re.compile(
    r'"""(?:[^"\\]|\\.|"(?!""))*+"{3,5}'
    r"|'''.*?'{3,5}"
    r'|"(?:[^"\\]|\\.)*+"'
    r"|'[^']*+'"
    r"|#[^\n]*+"
    r"|[\[\]{}=,\n]"
    r"""|[^\s\[\]{}=,#"']++""",
    re.DOTALL,
)


def line_of(text: str, path: KeyPath) -> int | None:
    """Return the first line that mentions `path`, or else the nearest table around it."""
    best, offset = 0, None
    for found, position in _keys(text):
        shared = min(len(found), len(path))
        if shared > best and found[:shared] == path[:shared]:
            best, offset = shared, position
            if best == len(path):
                break
    return None if offset is None else text.count("\n", 0, offset) + 1


def _keys(text: str) -> Iterator[tuple[KeyPath, int]]:
    """Yield the path and offset of each header, key and list item."""
    tokens = (token for token in _TOKEN.finditer(text) if token[0][0] != "#")
    table: KeyPath = ()
    path: KeyPath = ()
    blocks: dict[KeyPath, int] = {}
    # An open list is held as the path of its current item, which ends in a number.
    brackets: list[KeyPath] = []
    in_value = False
    for token in tokens:
        sign, in_list = token[0], bool(brackets) and isinstance(brackets[-1][-1], int)
        if sign == "\n":
            in_value = in_value and bool(brackets)
        elif sign in "]}":
            brackets.pop()
            in_value = True
        elif sign == ",":
            *around, last = brackets[-1]
            brackets[-1] = (*around, last + 1 if isinstance(last, int) else last)
            in_value = in_list
        elif in_value:
            if in_list:
                path = brackets[-1]
                yield path, token.start()
            if sign in "[{":
                brackets.append((*path, 0 if sign == "[" else ""))
                in_value = sign == "["
        elif sign == "[":
            end = next((later.start() for later in tokens if later[0] == "\n"), len(text))
            table = _header(text[token.start() : end], blocks)
            yield table, token.start()
        else:
            end = next(later.end() for later in tokens if later[0] == "=")
            path = (*(brackets[-1][:-1] if brackets else table), *_parts(text[token.start() : end]))
            yield path, token.start()
            in_value = True


def _header(line: str, blocks: dict[KeyPath, int]) -> KeyPath:
    """Return a header's path. `blocks` counts how often each [[name]] has occurred."""
    path: KeyPath = ()
    parts = _parts(line)
    for depth, part in enumerate(parts, 1):
        path = (*path, part)
        if depth == len(parts) and line.startswith("[["):
            blocks[path] = blocks.get(path, -1) + 1
        if path in blocks:
            path = (*path, blocks[path])
    return path


def _parts(start: str) -> list[str]:
    """Split the dotted key of a header, or of `key =`."""
    parts, value = [], tomllib.loads(start if start.startswith("[") else f"{start} 0")
    while isinstance(value, dict) and value:
        ((part, value),) = value.items()
        parts.append(part)
    return parts
