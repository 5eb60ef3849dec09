"""The [sensors] tables: each variable's cost, failure rate, column and thresholds."""

import json
import math
from collections.abc import Container, Iterable, Mapping, Sequence
from dataclasses import replace
from decimal import ROUND_HALF_UP, Decimal
from fractions import Fraction
from itertools import pairwise

from mdrgen.common.state_names import low_to_high, out_of_order
from mdrgen.common.text import listing, significant
from mdrgen.network.model.network import Network, Variable
from mdrgen.program.sensors import Conversion, SensorSpec
from mdrgen.program.signals import KINDS, Signal
from mdrgen.project.deployment import derived
from mdrgen.project.deployment.entry import Entry
from mdrgen.project.deployment.patterns import (
    Names,
    PatternMatch,
    filled_name,
    most_specific,
    rules_by_variable,
)
from mdrgen.project.deployment.states import state_of, states_in_c

SENSOR_KEYS = (
    *("cost", "failure", "thresholds", "states", "scale", "valid", "missing", "column"),
    *(*KINDS, "rounds"),
)

MOST_COST = 1e15
_RAW = range(-(2**31), 2**31)

LEAST_FAILURE = 1e-6
"""The failure rate of a sensor that states none, yet has values that mean no reading.

Any rate above 0 gives the table a branch for silence. This one is too small to change its costs.
"""


def read_cost(entry: Entry) -> float:
    return entry.number(0, MOST_COST)


def read_rate(entry: Entry) -> float:
    return entry.number(0, 1, exclude=[1])


class SensorRules:
    """What the file says of any variable. Each key comes from the most specific entry with it."""

    def __init__(
        self, table: Entry, names: Names, labels: Container[str] = (), has_model: bool = True
    ) -> None:
        """`labels` are inferred and never read, so the entry for all sensors, "*", skips them."""
        self._names = names
        self._in_schemata = not (has_model and isinstance(names.model, Network))
        inputs = derived.declared_inputs(table, names)
        others = dict.fromkeys(name for name in inputs if name not in names.model)
        self._rules = {
            name: kept
            for name, rules in rules_by_variable(table, names, others).items()
            if (kept := [r for r in rules if name not in labels or r.entry.path[-1] != "*"])
        }

    def __contains__(self, variable: str) -> bool:
        return variable in self._rules

    def _winners(self, variable: str) -> dict[str, PatternMatch]:
        offers: dict[str, list[PatternMatch]] = {}
        for rule in self._rules.get(variable, ()):
            for key, entry in rule.entry.table().items():
                offers.setdefault(key, []).append(replace(rule, entry=entry))
        return {key: most_specific(rules, variable) for key, rules in offers.items()}

    def options(self, variable: str) -> dict[str, Entry]:
        return {key: rule.entry for key, rule in self._winners(variable).items()}

    def column(self, variable: str) -> str:
        rule = self._winners(variable).get("column")
        return filled_name(rule.entry, rule.binding) if rule else variable

    def idle(self, sensors: Iterable[str]) -> tuple[str, ...]:
        """Return a note on each key that does nothing for some sensors, which lack thresholds."""
        unconverted: dict[str, list[str]] = {}
        for sensor in sensors:
            options = self.options(sensor)
            for key in () if "thresholds" in options else ("states", "scale", "valid", "missing"):
                if key in options:
                    unconverted.setdefault(key, []).append(sensor)
        return tuple(
            f"`{key}` has no effect without thresholds, so the firmware itself must give the state "
            f"of {listing(names)}"
            for key, names in unconverted.items()
        )

    def spec(self, variable: Variable, owner: str) -> SensorSpec:
        """`variable` has its states in the model's order, and the result in the order of C."""
        options = self.options(variable.name)
        conversion = _conversion(options, variable, self._in_schemata)
        spec = self._physical(variable.name, owner, options, conversion)
        return replace(spec, states=states_in_c(variable))

    def signal(self, variable: str) -> Signal | None:
        return derived.read_signal(variable, self._winners(variable), self._names)

    def specs(
        self, owners: Mapping[str, str], network: Network
    ) -> tuple[dict[str, SensorSpec], dict[str, SensorSpec]]:
        """Return the agents' sensors, and the inputs that only their derived signals read."""
        signals = {name: signal for name in owners if (signal := self.signal(name))}
        specs = {
            name: self.spec(network[name], owner)
            for name, owner in owners.items()
            if name not in signals
        }
        for name, signal in signals.items():
            entry = self.options(name)[signal.kind]
            for source in signal.inputs:
                derived.check_input(source, self._rules, self._names, entry)
                if self.signal(source):
                    raise entry.error(f"{source} is a derived signal; name a physical sensor")
                if source not in specs:
                    specs[source] = self._input(source, owners[name])
                if (owner := specs[source].owner) != owners[name]:
                    raise entry.error(f"{name} belongs to {owners[name]}, but {source} to {owner}")
            inputs = [specs[source] for source in signal.inputs]
            specs[name] = self._derived(network[name], signal, inputs)
        for name in owners:
            self._check_unconverted(network[name])
        sensors = {name: specs.pop(name) for name in owners}
        return sensors, specs

    def _input(self, name: str, owner: str) -> SensorSpec:
        options = self.options(name)
        return self._physical(name, owner, options, _measurement(options))

    def _derived(
        self, variable: Variable, signal: Signal, inputs: Sequence[SensorSpec]
    ) -> SensorSpec:
        """A signal is silent at least as often as one of its inputs is."""
        options = self.options(variable.name)
        scale = signal.scale(derived.input_scale(inputs, options[signal.kind]))
        thresholds = derived.signal_thresholds(_ascending(options["thresholds"]), scale)
        stated = read_rate(options["failure"]) if "failure" in options else 0.0
        failure = max(stated, significant(1 - math.prod(1 - each.failure for each in inputs), 9))
        conversion = Conversion(thresholds, _states(options, variable, self._in_schemata), scale)
        name, states = variable.name, states_in_c(variable)
        return SensorSpec(name, inputs[0].owner, name, 0.0, failure, conversion, signal, (), states)

    def _physical(
        self, name: str, owner: str, options: Mapping[str, Entry], conversion: Conversion | None
    ) -> SensorSpec:
        spec = SensorSpec(name, owner, self.column(name))
        cost = read_cost(options["cost"]) if "cost" in options else spec.cost
        failure = read_rate(options["failure"]) if "failure" in options else spec.failure
        if conversion and (conversion.valid or conversion.missing):
            failure = failure or LEAST_FAILURE
        return replace(spec, cost=cost, failure=failure, conversion=conversion)

    def _check_unconverted(self, variable: Variable) -> None:
        """Refuse `states` with no thresholds, where it seems to renumber the states for C."""
        options = self.options(variable.name)
        if "states" in options and "thresholds" not in options:
            in_c = states_in_c(variable)
            if _listed_states(options["states"], variable) != in_c:
                numbers = listing([f"{index} for {state}" for index, state in enumerate(in_c)])
                raise options["states"].error(
                    f"needs `thresholds`. Without them the firmware gives {variable.name} as "
                    f"{numbers}; add thresholds, or remove `states`"
                )


def check_sensor_table(table: Entry) -> None:
    """Refuse a bad key or number, even in an entry that no agent's sensor ends up using."""
    readers = {"cost": read_cost, "failure": read_rate, "scale": _scale, "thresholds": _ascending}
    for key, entry in table.table(SENSOR_KEYS).items():
        if key in readers:
            readers[key](entry)
    derived.check_signal_keys(table)


def _conversion(
    options: Mapping[str, Entry], variable: Variable, in_schemata: bool
) -> Conversion | None:
    if "thresholds" not in options:
        if "states" in options:
            _listed_states(options["states"], variable)
        return None
    measured = _measurement(options)
    scale, valid = measured.scale, measured.valid
    thresholds = tuple(_raw_threshold(item, scale) for item in _ascending(options["thresholds"]))
    if valid and thresholds and not valid[0] <= thresholds[0] <= thresholds[-1] <= valid[1]:
        raise options["valid"].error(f"must include all of {options['thresholds'].where}")
    return replace(measured, thresholds=thresholds, states=_states(options, variable, in_schemata))


def _measurement(options: Mapping[str, Entry]) -> Conversion:
    """Return a conversion with no thresholds: the scale, and which values are readings."""
    scale = _scale(options["scale"]) if "scale" in options else Decimal(1)
    valid = _valid(options["valid"], scale) if "valid" in options else None
    missing = _missing(options["missing"], scale) if "missing" in options else ()
    return Conversion((), (0,), scale, valid, missing)


def _missing(entry: Entry, scale: Decimal) -> tuple[int, ...]:
    """Return the raw values, rounded and limited to int32 as any logged value is."""
    rounded = ((item.decimal() * scale).to_integral_value(ROUND_HALF_UP) for item in entry.items())
    return tuple(sorted({min(max(int(raw), _RAW[0]), _RAW[-1]) for raw in rounded}))


def _scale(entry: Entry) -> Decimal:
    if entry.decimal() <= 0:
        raise entry.expected("above 0")
    return entry.decimal()


def _ascending(entry: Entry) -> list[Entry]:
    items = entry.items()
    for low, high in pairwise(items):
        if low.decimal() >= high.decimal():
            raise high.error(f"must be ascending, but {high.value} follows {low.value}")
    return items


def _raw(entry: Entry, scale: Decimal) -> Fraction:
    return Fraction(entry.decimal()) * Fraction(scale)


def _raw_threshold(entry: Entry, scale: Decimal) -> int:
    raw, finer = _raw(entry, scale), scale
    if not _RAW[0] <= raw <= _RAW[-1]:
        raise entry.error(f"{entry.value} at scale {scale} does not fit an int32; lower the scale")
    if raw.denominator == 1:
        return raw.numerator
    while (raw := raw * 10).denominator > 1:
        finer *= 10
    raise entry.error(
        f"scale {scale} cannot represent {entry.value}; "
        f"use a finer scale, such as {finer * 10}, or round the threshold"
    )


def _valid(entry: Entry, scale: Decimal) -> tuple[int, int]:
    if len(entry.items()) != 2:
        raise entry.expected("[lowest, highest]")
    # An end that is infinite, or beyond int32, leaves that side open.
    low, high = entry.items()
    least = _RAW[0] if low.value == -math.inf else math.ceil(_raw(low, scale))
    most = _RAW[-1] if high.value == math.inf else math.floor(_raw(high, scale))
    if low.value != -math.inf and high.value != math.inf:
        _ascending(entry)
    return max(least, _RAW[0]), min(most, _RAW[-1])


def _listed_states(listed: Entry, variable: Variable) -> tuple[str, ...]:
    names = tuple(variable.states[state_of(item, variable)] for item in listed.items())
    if left_out := set(variable.states).difference(names):
        first = min(left_out, key=variable.states.index)
        raise listed.error(f"leaves out the state {first!r} of {variable.name}")
    return names


def _states(options: Mapping[str, Entry], variable: Variable, in_schemata: bool) -> tuple[int, ...]:
    """Return the state in C of each range of values, from low to high."""
    names = _listed_states(options["states"], variable) if "states" in options else variable.states
    count = len(options["thresholds"].items())
    if count != len(names) - 1:
        raise options["thresholds"].error(
            f"the {len(names)} states of {variable.name} need {len(names) - 1} "
            f"threshold(s), not {count}"
        )
    if "states" not in options and count:
        _check_ascending(options["thresholds"], variable, in_schemata)
    return tuple(map(states_in_c(variable).index, names))


def _check_ascending(thresholds: Entry, variable: Variable, in_schemata: bool) -> None:
    """Schemata are written for mdrgen, from low to high. Other tools list states in any order."""
    states, ascending = variable.states, low_to_high(variable.states)
    if ascending == states or (in_schemata and not out_of_order(states)):
        return
    line = f"states = {json.dumps(ascending or states, ensure_ascii=False)}"
    if ascending:
        cause = f"the model lists the states of {variable.name} as {listing(states)}"
        advice = "Say how they run from low values to high, most likely with this line"
    else:
        cause = f"the names of the states of {variable.name} do not show which values are which"
        advice = "Add this line, with the states put in order from low values to high"
    raise thresholds.error(f"needs `states` beside it, because {cause}. {advice}:\n  {line}")
