"""How states run from low to high, as far as their names say."""

import re
from collections.abc import Iterator, Sequence

from mdrgen.common.text import bare_word, true_index

# Each scale runs from low values to high. Words that are joined by a slash have the same rank.
_USUAL = "normal/nominal/ok/medium/med/mid/middle/moderate/average/neutral"
_SCALES = tuple(
    {word: rank for rank, words in enumerate(scale.split()) for word in words.split("/")}
    for scale in (
        f"none/zero/off/absent lowest/min low/lo {_USUAL} elevated/raised high/hi highest/max",
        f"frozen/freezing cold cool mild/comfortable/{_USUAL} warm hot boiling",
        f"dark dim {_USUAL} light/lit bright",
        f"dry {_USUAL} damp/moist/humid wet flooded/saturated",
        f"silent quiet {_USUAL} loud/noisy",
        f"stopped/still slow {_USUAL} fast",
        f"none/zero tiny small/short/shallow {_USUAL} big/large/long/deep huge",
        f"none/zero/absent slight/mild/weak/light {_USUAL} strong/heavy/severe extreme",
        f"empty low half/{_USUAL} high full",
        f"near/close {_USUAL} far",
        f"below/under/less {_USUAL} above/over/more",
        "none/zero one two few/some many",
        "negative zero positive",
    )
)
_NUMBER = re.compile(r"(?:(?<![\w.])-|minus_?)?(?:\d+(?:\.\d+)?(?:e[-+]?\d+)?|\binf\b)")
_BELOW = re.compile(r"[<≤]|below|under|less|up.?to|(?<![a-z])l[te](?![a-z])")
_ABOVE = re.compile(r"[>≥+]|above|over|more|greater|from|plus|up\b|(?<![a-z])g[te](?![a-z])")
_FILLER = re.compile(r"(?<![a-z])(?:to|than|or|and)(?![a-z])|[\W_]")


def low_to_high(states: Sequence[str]) -> tuple[str, ...] | None:
    """Return the states in ascending order, or None if their names do not settle it."""
    for ranks in _rankings(states):
        if len(set(ranks.values())) == len(states):
            return tuple(sorted(states, key=ranks.__getitem__))
    return None


def out_of_order(states: Sequence[str]) -> bool:
    """Return whether the names show that some state is lower than one before it."""
    if ascending := low_to_high(states):
        return ascending != tuple(states)
    return any([*ranks.values()] != sorted(ranks.values()) for ranks in _rankings(states))


def _rankings(states: Sequence[str]) -> Iterator[dict[str, tuple[float, int]]]:
    """Yield, for each way of reading the names, the ranks of the states that it understands."""
    if (true := true_index(states)) is not None:
        yield {state: (at == true, 0) for at, state in enumerate(states)}
    # Numbers are compared only where the rest of the names, such as a unit, is the same.
    by_unit: dict[str, dict[str, tuple[float, int]]] = {}
    for state in states:
        if number := _NUMBER.search(state.lower()):
            rest = _NUMBER.sub(" ", state.lower())
            side = bool(_ABOVE.search(rest)) - bool(_BELOW.search(rest))
            unit = _FILLER.sub("", _ABOVE.sub(" ", _BELOW.sub(" ", rest)))
            by_unit.setdefault(unit, {})[state] = float(re.sub("minus_?", "-", number[0])), side
    yield from by_unit.values()
    for scale in _SCALES:
        ranks: dict[str, tuple[float, int]] = {}
        for state in states:
            word, very = re.subn("^(?:very|too|extra)", "", bare_word(state))
            if word in scale:
                ranks[state] = scale[word], very if 2 * scale[word] > max(scale.values()) else -very
        yield ranks
