"""Names, numbers and durations, as people read and write them."""

import re
from collections.abc import Sequence
from decimal import ROUND_CEILING, ROUND_FLOOR, Context, Decimal

_PAIRS = (
    "false/true no/yes off/on 0/1 f/t n/y absent/present inactive/active disabled/enabled "
    "negative/positive undetected/detected notdetected/detected notpresent/present "
    "notoccurred/occurred"
)
_TRUTH = {word: bool(at) for pair in _PAIRS.split() for at, word in enumerate(pair.split("/"))}
_DURATION = re.compile(r"\s*([0-9]{1,18}(?:\.[0-9]{0,18})?|\.[0-9]{1,18})\s*([a-z]+)\s*")


def printable(text: str) -> str:
    """Spell out control characters, so that a name cannot steer a terminal or break a line."""
    if text.isprintable():
        return text
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)


def listing(names: Sequence[str], most: int = 8) -> str:
    """Return "a, b, c and 5 more"."""
    shown = ", ".join(map(printable, names[:most]))
    return shown if len(names) <= most else f"{shown} and {len(names) - most:,} more"


def truth(word: str) -> bool | None:
    """Return what a word such as "Yes", "off" or "1" means, or None for any other word."""
    return _TRUTH.get(bare_word(word))


def true_index(states: Sequence[str]) -> int | None:
    """Return the index of the state that means true, if the only other state means false."""
    if len(states) != 2:
        return None
    for true, (yes, no) in enumerate((states, states[::-1])):
        if (truth(yes), truth(no)) == (True, False) or bare_word(no) == f"no{bare_word(yes)}":
            return true
    return None


def bare_word(word: str) -> str:
    """Return a state's name in lower case, without the signs between its words."""
    return re.sub(r"(?<=[a-z])[\s_-]+", "", word.strip().lower())


def counted(count: int, noun: str, plural: str = "") -> str:
    """Return "1 path", "1,024 paths" or "about 1.3e30 paths"."""
    digits = str(count)
    if len(digits) > 12:
        return f"about {digits[0]}.{digits[1]}e{len(digits) - 1} {plural or noun + 's'}"
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def percent(share: float) -> str:
    """Return a share in few digits, but 0% and 100% only for never and always."""
    if share <= 0 or share >= 1 - 1e-12:
        return "0%" if share <= 0 else "100%"
    if share < 1e-4 or share > 1 - 1e-4:
        return "<0.01%" if share < 1e-4 else ">99.99%"
    near_an_end = min(share, 1 - share)
    return f"{share:.{0 if near_an_end >= 0.1 else 1 if near_an_end >= 0.01 else 2}%}"


def mean_text(value: float) -> str:
    """Return a mean with two decimals or, if that would hide it, with two digits."""
    return f"{value:.2g}" if 0 < value < 0.095 else f"{value:.2f}"


def number_text(value: float) -> str:
    """Return three digits, but all of a large number's: "0.0123", "12.3" or "12,345"."""
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"


def decimal_text(number: Decimal) -> str:
    return f"{number.normalize():f}"


def error_text(error: float) -> str:
    """Return a worst error to four digits, never understated."""
    return f"{rounded_up(error, 4):g}"


def percentage(rate: float) -> str:
    """Return an error rate to four digits, never understated."""
    return f"{rounded_up(100 * rate, 4):g}%"


def accuracy_text(accuracy: float) -> str:
    """Return an accuracy to four digits, never overstated."""
    return f"{rounded_down(100 * accuracy, 4):g}%"


def significant(value: float, digits: int) -> float:
    """Round to so many significant digits."""
    return float(f"{value:.{digits}g}")


def rounded_up(value: float, digits: int = 2) -> float:
    """Round to so many significant digits, so that an upper limit still holds as it is shown."""
    return _rounded(value, digits, ROUND_CEILING)


def rounded_down(value: float, digits: int = 2) -> float:
    return _rounded(value, digits, ROUND_FLOOR)


def _rounded(value: float, digits: int, direction: str) -> float:
    """Digits past the eleventh are noise, which must not turn 0.05 into 0.051."""
    return float(Context(digits, direction).create_decimal(f"{value:.11g}"))


SECONDS = {"ms": 0.001, "s": 1, "min": 60, "h": 3600, "d": 86_400}
"""The units of a duration."""

A_DURATION = f'a duration above 0, such as "10s", in {", ".join(SECONDS)}'

YEAR_SECONDS = 365.25 * SECONDS["d"]


def duration_seconds(text: object) -> float | None:
    """Return a duration such as "10s" or "1.5h" in seconds, or None for anything else."""
    found = _DURATION.fullmatch(text.lower()) if isinstance(text, str) else None
    if not found or found[2] not in SECONDS:
        return None
    return float(Decimal(found[1]) * Decimal(str(SECONDS[found[2]])))


def duration_text(seconds: float) -> str:
    """Return a duration to three digits, in the largest unit that it fills, as in "2.5min"."""
    unit = max(SECONDS, key=lambda name: SECONDS[name] if SECONDS[name] <= seconds else 0)
    return f"{significant(seconds / SECONDS[unit], 3):g}{unit}"


def life_text(years: float) -> str:
    """Return "2.41 years" or "37.5 days", rounded down to three digits."""
    if years == float("inf"):
        return "no limit"
    amount, unit = (years, "years") if years >= 1 else (years * 365.25, "days")
    return f"{rounded_down(amount, 3):,.10g} {unit}"


def rounds_text(rounds: float, period: float | None) -> str:
    """Return a number of rounds as a duration or, where there is no period, as "2.5 rounds"."""
    return duration_text(rounds * period) if period else f"{rounds:.3g} rounds"


def toml_key(name: str) -> str:
    """Return a name as a key in a deployment file, with quotes if TOML needs them."""
    import tomlkit  # It is slow to load, and most runs write no TOML.

    return tomlkit.key(name).as_string()
