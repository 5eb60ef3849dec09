"""The settings that say what powers each mote. They give its battery life, and change no table."""

import re
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import replace
from decimal import Decimal, InvalidOperation
from fnmatch import fnmatchcase
from typing import Any, NamedTuple

from mdrgen.common.errors import suggest
from mdrgen.program.settings import Battery
from mdrgen.project.deployment.deployment import Deployment
from mdrgen.project.deployment.entry import Entry
from mdrgen.project.deployment.sensors import read_cost

_PREFIXES = {"p": 1e-12, "n": 1e-9, "u": 1e-6, "m": 1e-3, "": 1.0, "k": 1e3}

_UNITS = {
    "C": ("C", 1.0),
    "As": ("C", 1.0),
    "Ah": ("C", 3600.0),
    "J": ("J", 1.0),
    "Ws": ("J", 1.0),
    "Wh": ("J", 3600.0),
    "A": ("A", 1.0),
    "W": ("W", 1.0),
    "V": ("V", 1.0),
}
"""Each unit as a multiple of its SI unit."""

_QUANTITY = re.compile(
    r"\s*((?:[0-9]{1,18}\.?[0-9]{0,18}|\.[0-9]{1,18})(?:[eE][-+]?[0-9]{1,2})?)?"
    rf"\s*([pnumk]?)({'|'.join(_UNITS)})\s*",
    re.IGNORECASE,
)


class Quantity(NamedTuple):
    value: float
    unit: str
    """The SI unit: C, J, A, W or V."""


def _quantity(entry: Entry, units: Collection[str], what: str, zero: bool = False) -> Quantity:
    """Read a quantity as a data sheet writes it, such as "2400mAh" or "1.5 uA".

    It must convert to one of the SI `units`, which `what` describes for a message.
    """
    text = re.sub("[µμ]", "u", entry.value) if isinstance(entry.value, str) else ""
    found = _QUANTITY.fullmatch(text)
    # "2400mah" is plain enough, but a capital M is mega, and never a slip for milli.
    if found and found[1] and found[2] in _PREFIXES:
        unit, size = _UNITS[found[3].capitalize()]
        value = float(found[1]) * _PREFIXES[found[2]] * size
        if unit in units and (value or zero):
            return Quantity(value, unit)
    raise entry.expected(what)


_Written = Mapping[str, Entry]


def _cost_unit(entry: Entry) -> Quantity:
    if isinstance(entry.value, str) and entry.value.strip().isalpha():  # "uJ" is "1uJ".
        entry = replace(entry, value=f"1{entry.value}")
    return _quantity(entry, "JC", 'an energy or a charge above 0, such as "1uJ" or "10uC"')


def _current(entry: Entry) -> Quantity:
    return _quantity(entry, "AW", 'a current or a power, such as "2uA" or "6uW"', zero=True)


def _self_discharge(entry: Entry) -> float:
    """A bare 1 could be 1% or all of it, so the sign is needed."""
    text = entry.value.strip() if isinstance(entry.value, str) else ""
    try:
        if text.endswith("%") and 0 <= (percent := Decimal(text[:-1])) <= 1200:
            return float(percent / 100)
    except InvalidOperation:
        pass
    raise entry.expected('the share of the capacity that is lost in a year, such as "1%"')


_READERS: dict[str, Callable[[Entry], Any]] = {
    "battery": lambda e: _quantity(e, "CJ", 'a capacity above 0, such as "2400mAh" or "7.2Wh"'),
    "voltage": lambda entry: _quantity(entry, "V", 'a voltage above 0, such as "3V"').value,
    "cost_unit": _cost_unit,
    "sleep_current": _current,
    "listen_current": _current,
    "listen_cost": read_cost,
    "self_discharge": _self_discharge,
    "mains": Entry.flag,
}

POWER_KEYS = tuple(_READERS)

_NEEDED = {
    "cost_unit": 'what a cost of 1 stands for, as in cost_unit = "1uJ"',
    "sleep_current": 'what the mote draws while it sleeps, as in sleep_current = "2uA"',
}


def with_batteries(
    deployment: Deployment, top: Entry, blocks: Sequence[Entry], overrides: Entry
) -> Deployment:
    """Give each agent its battery. `blocks` has the [[agents]] block of each.

    The later place wins: the top of the file, the block, [power.NAME], and the overrides.
    """
    first, last = _written(top), _written(overrides)
    in_blocks = [_written(block) for block in blocks]
    named = _by_name(top.get("power"), [agent.name for agent in deployment.agents])
    if not (first or last or named or any(in_blocks)):
        return deployment
    agents, has_radio = [], len(blocks) > 1 and any(each.peers != () for each in deployment.agents)
    for agent, in_block in zip(deployment.agents, in_blocks, strict=True):
        written = {**first, **in_block, **named.get(agent.name, {}), **last}
        agents.append(replace(agent, battery=_battery(written, deployment.period, has_radio)))
    notes = deployment.notes
    if not any(agent.battery for agent in agents):
        notes += ('No agent has a battery, so there is no battery life: add battery = "2400mAh".',)
    return replace(deployment, agents=tuple(agents), notes=notes)


def _written(table: Entry) -> dict[str, Entry]:
    """Return the power settings of one place, checked even if a later place replaces them."""
    entries = {key: entry for key, entry in table.table().items() if key in _READERS}
    for key, entry in entries.items():
        _READERS[key](entry)
    return entries


def _by_name(table: Entry, names: Sequence[str]) -> dict[str, dict[str, Entry]]:
    """Read the [power.NAME] tables. A full name wins over a `*`, and otherwise the later wins."""
    found: dict[str, dict[str, Entry]] = {}
    known = set(names)
    for pattern, entry in sorted(table.table().items(), key=lambda item: item[0] in known):
        if pattern in _READERS and not isinstance(entry.value, Mapping):
            raise entry.error("belongs at the top of the file, or under [power.AGENT]")
        entry.table(POWER_KEYS)
        plain = re.sub(r"[?[]", r"[\g<0>]", pattern)  # Only `*` is special, as in other patterns.
        matches = [pattern] if pattern in known else [n for n in names if fnmatchcase(n, plain)]
        if not matches:
            raise entry.error(f"there is no agent {pattern!r}{suggest(pattern, names)}")
        written = _written(entry)
        for name in matches:
            found.setdefault(name, {}).update(written)
    return found


def _battery(written: _Written, period: float | None, has_radio: bool) -> Battery | None:
    values = {key: _READERS[key](entry) for key, entry in written.items()}
    if values.get("mains") or "battery" not in values:
        return None
    missing = [what for key, what in _NEEDED.items() if key not in values]
    if period is None:
        missing.append('the time from one decision to the next, as in period = "10s"')
    if has_radio and not values.keys() & {"listen_current", "listen_cost"}:
        missing.append('what the radio takes to listen, as in listen_current = "5mA"')
    if missing:
        raise written["battery"].error(f"a battery life also needs {'; and '.join(missing)}")
    capacity: Quantity = values["battery"]

    def in_its_unit(key: str) -> float:
        """Convert between charge and energy, or between current and power, by the voltage."""
        quantity: Quantity = values.get(key, Quantity(0.0, capacity.unit))
        if (quantity.unit in "CA") == (capacity.unit == "C") or not quantity.value:
            return quantity.value
        if "voltage" not in values:
            raise written[key].error(
                f"cannot be compared with {written['battery'].where}, which is "
                f'{written["battery"].value}, without the voltage; add voltage = "3V"'
            )
        volts: float = values["voltage"]
        return quantity.value / volts if capacity.unit == "C" else quantity.value * volts

    return Battery(
        "C" if capacity.unit == "C" else "J",
        capacity.value,
        in_its_unit("cost_unit"),
        in_its_unit("sleep_current"),
        in_its_unit("listen_current"),
        values.get("listen_cost", 0.0),
        values.get("self_discharge", 0.0),
    )
