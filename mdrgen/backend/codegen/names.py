"""C identifiers and file names for users' names: valid, distinct, and independent of order.

An agent's functions, types and arrays are PREFIX_word, with no underscore in the word, so those of
two agents cannot meet. Its constants are PREFIX_WORD or PREFIX_KIND_..., and no prefix has a KIND.
"""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from hashlib import sha256

_C = """
alignas alignof asm auto bool break case char const constexpr continue default do double else enum
extern false float for goto if inline int long nullptr register restrict return short signed sizeof
static static_assert struct switch thread_local true typedef typeof typeof_unqual union unsigned
void volatile while
"""

_CPLUSPLUS = """
and and_eq bitand bitor catch char16_t char32_t char8_t class co_await co_return co_yield compl
concept const_cast consteval constinit decltype delete dynamic_cast explicit export friend mutable
namespace new noexcept not not_eq operator or or_eq private protected public reinterpret_cast
requires static_cast template this throw try typeid typename using virtual wchar_t xor xor_eq
"""

# The radio of an agent with this prefix would declare va_start.
KEYWORDS = frozenset([*(_C + _CPLUSPLUS).split(), "va"])

# With the output folder on the include path, an agent's header would hide any of these.
_HEADERS = """
alloca arduino assert complex ctype dirent dlfcn endian errno fcntl features fenv float inttypes
iso646 limits locale malloc math memory msp430 newlib poll pthread reent sched semaphore setjmp
signal stdalign stdarg stdatomic stdbit stdbool stdckdint stddef stdint stdio stdlib stdnoreturn
string strings termios tgmath threads time uchar unistd wchar wctype
"""

_WINDOWS_DEVICES = ["aux", "con", "nul", "prn"] + [
    f"{port}{number}" for port in ("com", "lpt") for number in range(10)
]

FILE_STEMS = frozenset([*_HEADERS.split(), *_WINDOWS_DEVICES, "main"])
"""In lower case."""


_LONGEST = 48
"""The most characters in one name. C99 tells identifiers apart by their first 63 characters."""

_PLAIN = re.compile(r"[A-Za-z][A-Za-z0-9]*(_[A-Za-z0-9]+)*")
_OURS = re.compile(r"(?i:mdr)(_|$)")
_KIND = re.compile(r"_(INPUT|SCALE|SENSOR|STATE|OUTPUT)(_|$)")
_MINUS = re.compile(r"(?<![A-Za-z0-9])-(?=[0-9])")
_SIGNS = {"<=": "le", ">=": "ge", "<": "lt", ">": "gt", "+": "plus"}


@dataclass(frozen=True)
class AgentNames:
    prefix: str
    stem: str
    """The name of its files, without their extension."""

    @property
    def header(self) -> str:
        return f"{self.stem}.h"

    @property
    def source(self) -> str:
        return f"{self.stem}.c"


def agent_names(names: Sequence[str]) -> list[AgentNames]:
    """Return the prefix and the file names of each of a deployment's agents.

    A prefix depends on the agent's own name alone. Otherwise adding an agent could hand an old
    prefix to it, and the firmware would go on compiling against the wrong table.
    """
    prefixes = _distinct([_prefix(name) for name in names], names, str)
    stems = [
        f"{prefix}_{_mark(prefix)}" if prefix.lower() in FILE_STEMS else prefix
        for prefix in prefixes
    ]
    return list(map(AgentNames, prefixes, _distinct(stems, names, str.lower)))


def constant_names(names: Sequence[tuple[str, ...]]) -> list[str]:
    """Return a distinct upper-case word for each name, which may be of several parts."""
    words = ["_".join(_slug(part) or _mark(part) for part in name).upper() for name in names]
    counts = Counter(words)
    marked = [
        word if counts[word] == 1 else f"{word}_{_mark(repr(name)).upper()}"
        for word, name in zip(words, names, strict=True)
    ]
    return [word.upper() for word in _distinct(marked, [repr(name) for name in names], str)]


def _mark(text: str, digits: int = 4) -> str:
    return sha256(text.encode(errors="backslashreplace")).hexdigest()[:digits]


@lru_cache(maxsize=4096)
def _slug(name: str) -> str:
    text = _MINUS.sub(" minus ", name)
    for sign, word in _SIGNS.items():
        text = text.replace(sign, f" {word} ")
    letters = "".join(
        c for c in unicodedata.normalize("NFKD", text) if not unicodedata.combining(c)
    )
    return "_".join(re.findall("[A-Za-z0-9]+", letters))[:_LONGEST].rstrip("_")


def _prefix(name: str) -> str:
    taken = name in KEYWORDS or _OURS.match(name) or _KIND.search(name)
    if len(name) <= _LONGEST and _PLAIN.fullmatch(name) and not taken:
        return name
    slug = _slug(name).lower()
    if not slug[:1].isalpha() or _OURS.match(slug):
        slug = f"agent_{slug}"
    return f"{slug[: _LONGEST - 5].rstrip('_')}_{_mark(name)}"


def _distinct(words: list[str], names: Sequence[str], key: Callable[[str], str]) -> list[str]:
    """Mark the words that have the same key, but for one that is both its key and its name."""
    for attempt in range(len(words)):
        counts = Counter(map(key, words))
        if len(counts) == len(words):
            break
        words = [
            word
            if counts[key(word)] == 1 or word == key(word) == name
            else f"{word}_{_mark(f'{attempt} {name}', 8)}"
            for word, name in zip(words, names, strict=True)
        ]
    return words
