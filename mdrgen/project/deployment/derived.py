"""Reads the derived signals under [sensors]: which inputs each has, and its raw thresholds."""

import math
from collections.abc import Iterator, Mapping, Sequence
from decimal import Decimal
from fractions import Fraction

from mdrgen.common.errors import suggest
from mdrgen.program.sensors import SensorSpec
from mdrgen.program.signals import KINDS, MOST_ROUNDS, MOST_THRESHOLD, Signal
from mdrgen.project.deployment.entry import Entry
from mdrgen.project.deployment.patterns import Binding, Names, PatternMatch, filled

_KEYS_OF_INPUTS = ("cost", "scale", "valid", "missing", "column")


def check_signal_keys(table: Entry) -> None:
    """Refuse keys that do not go together in one entry of [sensors]."""
    keys = table.table()
    kinds = [kind for kind in KINDS if kind in keys]
    if len(kinds) > 1:
        raise keys[kinds[1]].error(f"a sensor is one kind of signal, and this one has `{kinds[0]}`")
    for key in _KEYS_OF_INPUTS:
        if kinds and key in keys:
            raise keys[key].error(
                "a derived signal takes this from its inputs; move it to the input's own entry"
            )
    if kinds and "rounds" in keys and not KINDS[kinds[0]].averages:
        averaging = " or ".join(f"`{name}`" for name, kind in KINDS.items() if kind.averages)
        raise keys["rounds"].error(f"belongs to {averaging}, not to `{kinds[0]}`")


def declared_inputs(table: Entry, names: Names) -> Iterator[str]:
    """Yield each input that a derived signal names. It need not be a variable of the model."""
    for key, entry in table.table().items():
        for kind in KINDS:
            if entry.get(kind):
                with entry.blamed():
                    bindings = names.matches(names.pattern(key, {})).values()
                for binding in bindings:
                    yield from (_input(item, binding, names) for item in entry.get(kind).items())


def _input(item: Entry, binding: Binding, names: Names) -> str:
    with item.blamed():
        pattern = names.pattern(item.name(), binding)
    # An input is one sensor, so a name such as "Temp (C)" is plain text.
    return filled(item.name(), binding) if pattern.parameters else pattern.name({})


def read_signal(variable: str, rules: Mapping[str, PatternMatch], names: Names) -> Signal | None:
    """Return the signal that a variable's keys declare, if they declare one."""
    kinds = [kind for kind in KINDS if kind in rules]
    if not kinds:
        return None
    kind, rule = kinds[0], rules[kinds[0]]
    if len(kinds) > 1:
        raise rules[kinds[1]].entry.error(f"{variable} is also a signal by {rule.entry.where}")
    inputs = tuple(_input(item, rule.binding, names) for item in rule.entry.items())
    if "thresholds" not in rules:
        raise rule.entry.error(f"the signal {variable} needs `thresholds` to give it a state")
    if not len(inputs) == len(set(inputs)) == KINDS[kind].operands:
        two = 'two different inputs, as in ["inside", "outside"]'
        raise rule.entry.expected("the name of one input" if KINDS[kind].operands == 1 else two)
    if not KINDS[kind].averages:
        return Signal(kind, inputs)
    if "rounds" not in rules:
        raise rule.entry.error("needs `rounds`, the length of the moving average, as in rounds = 8")
    return Signal(kind, inputs, _rounds(rules["rounds"].entry))


def _rounds(entry: Entry) -> int:
    rounds = entry.integer(2, MOST_ROUNDS)
    if rounds & rounds - 1:
        lower = 1 << rounds.bit_length() - 1
        raise entry.expected(f"a power of two, such as {lower} or {2 * lower}")
    return rounds


def check_input(name: str, described: Mapping[str, object], names: Names, entry: Entry) -> None:
    """Refuse an input that the file says nothing else about, which is probably mistyped."""
    if name not in described and name not in names.model:
        hint = suggest(name, described) or f'; describe it under [sensors."{name}"]'
        raise entry.error(f"there is no sensor {name!r}{hint}")


def input_scale(inputs: Sequence[SensorSpec], entry: Entry) -> Decimal:
    """Return the scale that a signal's inputs have in common."""
    first, *rest = (spec.conversion.scale if spec.conversion else Decimal(1) for spec in inputs)
    if rest and rest[0] != first:
        raise entry.error(
            f"{inputs[0].variable} has scale {first} and {inputs[1].variable} has scale {rest[0]}; "
            "give them the same scale"
        )
    return first


def signal_thresholds(items: Sequence[Entry], scale: Decimal) -> tuple[int, ...]:
    """Return the least raw value of a signal that reaches each threshold."""
    raws: list[int] = []
    for item in items:
        raw = math.ceil(Fraction(item.decimal()) * Fraction(scale))
        if abs(raw) > MOST_THRESHOLD:
            raise item.error(f"{item.value} is too large for this signal; lower its input's scale")
        if raw in raws[-1:]:
            raise item.error(f"{item.value} is too near the one before; raise its input's scale")
        raws.append(raw)
    return tuple(raws)
