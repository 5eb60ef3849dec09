"""Per-agent settings: the file's defaults, then an agent's own, then the overrides."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from decimal import Decimal
from typing import Any

from mdrgen.common import limits
from mdrgen.common.text import duration_text, listing
from mdrgen.network.model.network import Variable
from mdrgen.program.promise import PROMISES, StateLimits
from mdrgen.program.settings import Settings
from mdrgen.project.deployment.entry import Entry
from mdrgen.project.deployment.sensors import read_cost
from mdrgen.project.deployment.states import state_of

Level = Mapping[str, Entry]
"""The settings that are written in one place."""


def _optional_choice(*choices: str) -> Callable[[Entry], str | None]:
    """Read one of some words, or "default", which undoes an inherited choice."""

    def read(entry: Entry) -> str | None:
        word = entry.choice((*choices, "default"))
        return None if word == "default" else word

    return read


def read_errors(entry: Entry) -> float | StateLimits:
    """Read one limit for all states, or a table of limits, in which 1 leaves a state free."""
    if not isinstance(entry.value, Mapping):
        return entry.number(0, 1, exclude=[0, 1])
    # From Python, a key may be True or 3.
    named = {str(k).lower() if isinstance(k, bool) else str(k): v for k, v in entry.value.items()}
    rates = replace(entry, value=named).table()
    if not rates:
        raise entry.error("needs a limit for each state, as in { true = 0.02, false = 1e-5 }")
    if not entry.file:  # A message about an option shows only the last part of its path.
        rates = {key: replace(each, path=entry.path) for key, each in rates.items()}
    return tuple((key, each.number(0, 1, exclude=[0])) for key, each in rates.items())


READERS: dict[str, Callable[[Entry], Any]] = {
    "bound": lambda entry: entry.number(0, 1, exclude=[0]),
    "alarm": lambda entry: entry.number(0, 1, exclude=[0]),
    "most_likely": Entry.flag,
    "errors": read_errors,
    "accuracy": lambda entry: entry.number(0, 1, exclude=[0, 1]),
    "margin": lambda entry: entry.number(0, 1, exclude=[1]),
    "risk": lambda entry: entry.number(0, 1, exclude=[1]) or None,
    "bits": lambda entry: int(entry.choice(("8", "16"))),
    "minimize": _optional_choice("cost", "flash", "leaves"),
    "flash": lambda entry: entry.integer(1, 2**31 - 1),
    "search": _optional_choice("paper", "random"),
    "joint": Entry.flag,
    "most_silent": lambda entry: entry.integer(0, 255),  # The walker counts in one byte.
    "period": Entry.seconds,
    "wake_cost": read_cost,
    "change_cost": read_cost,
}

_USUAL_LONGEST_SLEEP = 255

SETTING_KEYS = (*READERS, "longest_sleep")
_PROMISE_OF = {key: promise for promise in PROMISES for key in promise.keys}
_UNPUBLISHED = (*(key for key in _PROMISE_OF if key != "bound"), "risk")
"""The settings that the published searches do not support."""


def level_of(table: Entry) -> Level:
    return {key: entry for key, entry in table.table().items() if key in SETTING_KEYS}


def resolve(
    top: Level, blocks: Sequence[Level], overrides: Level, has_model: bool
) -> list[Settings]:
    """Return the settings of each block of agents."""
    default = _applied(Settings(classifies=not has_model), top)
    own = [_applied(default, block) for block in blocks]
    final = [
        _with_sleep(_applied(settings, overrides), block, {**top, **block, **overrides})
        for settings, block in zip(own, blocks, strict=True)
    ]
    _check_reach(top, [default, *own, *final])
    for block, *stages in zip(blocks, own, final, strict=True):
        _check_reach(block, stages)
        _check_search(stages[-1], {**top, **block, **overrides})
    _check_reach(overrides, final)
    # An inherited margin or risk is for the agents whose promises have one.
    final = [each if each.promise.per_reading else replace(each, risk=None) for each in final]
    return [each if _has_margin(each) else replace(each, margin=0.0) for each in final]


def _applied(inherited: Settings, level: Level) -> Settings:
    """Apply one level. A promise that it sets replaces an inherited one of another kind."""
    values = {key: READERS[key](entry) for key, entry in level.items() if key in READERS}
    asked = [key for key in values if key in _PROMISE_OF and values[key]]
    for key in asked:
        if _PROMISE_OF[key] is not _PROMISE_OF[asked[0]]:
            raise level[key].error(
                f"contradicts {level[asked[0]].where}; keep one of {asked[0]} and {key}"
            )
    if asked:
        others = (key for key in _PROMISE_OF if _PROMISE_OF[key] is not _PROMISE_OF[asked[0]])
        values = {key: getattr(Settings(), key) for key in others} | values
    # The published searches keep no promise, so `search` and `risk` each cancel the other.
    if values.get("search"):
        values.setdefault("risk", None)
    if any(values.get(key) for key in _UNPUBLISHED):
        values.setdefault("search", None)
    return replace(inherited, **values)


def _with_sleep(settings: Settings, block: Level, written: Level) -> Settings:
    """Turn `longest_sleep` into rounds. With no period, a mote is called in every round."""
    entry, period = written.get("longest_sleep"), settings.period
    if "period" in block:
        raise block["period"].error("is the same for all agents; move it to the top of the file")
    if entry is None:
        return replace(settings, longest_sleep=_USUAL_LONGEST_SLEEP if period else 1)
    if period is None:
        raise entry.error('needs the length of a round; add period = "10s" at the top')
    if not isinstance(entry.value, str):
        return replace(settings, longest_sleep=entry.integer(1, limits.LONGEST_SLEEP))
    rounds = int(Decimal(str(entry.seconds())) / Decimal(str(period)))
    if rounds < 1:
        raise entry.error(f"is shorter than the period, {duration_text(period)}")
    if rounds > limits.LONGEST_SLEEP:
        raise entry.error(f"is {rounds:,} rounds, over the limit of {limits.LONGEST_SLEEP:,}")
    return replace(settings, longest_sleep=rounds)


def _has_margin(settings: Settings) -> bool:
    return settings.promise.tolerance_key == "margin"


def _check_reach(level: Level, reached: Sequence[Settings]) -> None:
    """Refuse a margin or a risk that applies to none of the agents that inherit it."""
    if _applied(Settings(), level).margin and not any(map(_has_margin, reached)):
        raise level["margin"].error("needs a decision: set alarm or most_likely, or remove it")
    if _applied(Settings(), level).risk and not any(each.promise.per_reading for each in reached):
        raise level["risk"].error("does not go with errors or accuracy; remove it")


def _check_search(settings: Settings, written: Level) -> None:
    for key in _UNPUBLISHED:
        if settings.search and getattr(settings, key):
            raise written["search"].error(
                f"{settings.search!r} contradicts {written[key].where}: "
                "the published searches take only a bound"
            )


def with_named_states(settings: Settings, variable: Variable, written: Sequence[Entry]) -> Settings:
    """Return the settings with a limit for each of the variable's states, by its name in the model.

    `written` holds the places that the limits may have come from, for messages.
    """
    if not isinstance(settings.errors, tuple):
        return settings
    places = (each for each in written if each and read_errors(each) == settings.errors)
    entry = next(places, Entry(None, ("errors",)))
    rates: dict[int, float] = {}
    for key, limit in settings.errors:
        state = state_of(replace(entry, value=key), variable)
        if state in rates:
            raise entry.error(f"has two limits for {variable.name}={variable.states[state]}")
        rates[state] = limit
    if missing := [name for state, name in enumerate(variable.states) if state not in rates]:
        shown = listing(missing, 12)
        raise entry.error(f"needs a limit for every state of {variable.name}, and lacks {shown}")
    return replace(settings, errors=tuple((variable.states[s], rates[s]) for s in sorted(rates)))
