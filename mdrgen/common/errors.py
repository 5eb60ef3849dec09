"""The errors that users see, each with the exit status that it stands for."""

from collections.abc import Iterable
from dataclasses import dataclass
from difflib import get_close_matches
from unicodedata import normalize


@dataclass(frozen=True)
class Place:
    """Where in a user's file something stands."""

    file: str
    line: int | None = None

    def __str__(self) -> str:
        return self.file if self.line is None else f"{self.file}:{self.line}"


class MdrgenError(Exception):
    """A failure whose message is written for the user."""

    exit_status = 1

    def __init__(self, message: str, place: Place | None = None) -> None:
        super().__init__(message, place)
        self.message = message
        self.place = place

    def __str__(self) -> str:
        return self.message if self.place is None else f"{self.place}: {self.message}"


class InputError(MdrgenError):
    """Bad input or usage, input past a stated limit included."""

    exit_status = 2


class PromiseError(MdrgenError):
    """No table was found that keeps the promise. The message says what would work."""


class GaveUpError(PromiseError):
    """One search strategy has no table, for the reason given. Another may still have one."""


class TooLargeError(MdrgenError):
    """An exact computation would not fit in memory. Raised before anything is allocated."""


class CheckError(MdrgenError):
    """A check failed: a table, or the C made from it, does not do what was promised."""


class UnprovedError(CheckError):
    """The certifier could neither prove nor refute a table's promise."""


class MiscalibratedError(CheckError):
    """Some answers are not within the bound of the probability given that answer."""

    probabilities: dict[tuple[int, ...], list[float]]
    """For each such answer, each output's probability given it."""


def suggest(name: str, known: Iterable[str]) -> str:
    """Return "; did you mean 'x'?" for the known name nearest to `name`, or nothing."""
    by_lower_case = {candidate.lower(): candidate for candidate in known}
    near = get_close_matches(name.lower(), by_lower_case, n=1)
    if not near:
        return ""
    meant = by_lower_case[near[0]]
    looks_alike = meant != name and normalize("NFC", meant) == normalize("NFC", name)
    hint = f"; did you mean {meant!r}?"
    return f"{hint} Its accents are stored another way." if looks_alike else hint
