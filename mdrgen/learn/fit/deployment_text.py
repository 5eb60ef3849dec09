"""A fitted mote as the text of a deployment file."""

from collections.abc import Iterator, Mapping, Sequence
from decimal import Decimal

import msgspec
import tomlkit
from jinja2 import StrictUndefined, Template

from mdrgen.common.files import read_text, shipped
from mdrgen.common.text import toml_key
from mdrgen.learn.fit.fitted import Earlier, FittedSensor
from mdrgen.learn.fit.lowering import FittedMote
from mdrgen.learn.fit.sample import Dataset
from mdrgen.learn.raw import in_units
from mdrgen.program.evidence import Measured


def deployment_text(
    mote: FittedMote, measured: Measured, data: Dataset, time: str | None, earlier: Earlier
) -> str:
    source = read_text(shipped("templates") / "fitted.toml.j2")
    template = Template(
        source, undefined=StrictUndefined, trim_blocks=True, keep_trailing_newline=True
    )
    sensors = fitted_sensors(mote)
    return template.render(
        data=data,
        period=data.period and f"{Decimal(f'{data.period:.6g}'):f}s",
        time=time,
        sensors=sensors,
        unused=_unused(data, {sensor.name for sensor in sensors}, earlier),
        readable=[each.spec.name for each in mote.tested],
        rules=_steps(mote, data.classes),
        measured={k: v for k, v in msgspec.to_builtins(measured).items() if v is not None},
        toml=_toml,
    )


def fitted_sensors(mote: FittedMote) -> tuple[FittedSensor, ...]:
    """Return the columns that are read, and then the signals that are derived from them."""
    thresholds = {each.spec.name: each.thresholds for each in mote.tested}
    found = []
    for spec in (*mote.program.inputs, *(spec for spec in mote.program.sensors if spec.signal)):
        scale, missing = None, tuple[float, ...]()
        if (conversion := spec.conversion) and not spec.signal:
            scale = f"{conversion.scale:f}"
            missing = tuple(float(in_units(raw, conversion.scale)) for raw in conversion.missing)
        own = thresholds.get(spec.name, ())
        found.append(
            FittedSensor(spec.name, spec.states, own, scale, 0.0, spec.cost, missing, spec.signal)
        )
    return tuple(found)


def _steps(mote: FittedMote, classes: Sequence[str]) -> Iterator[dict[str, object]]:
    """Yield each rule with its keys in a deployment, where steps count from 1."""
    for step, rule in enumerate(mote.rules, 1):
        keys: dict[str, object]
        if rule.sensor is None:
            keys = {"answer": classes[rule.answer], "sleep": rule.sleep, "next": rule.next + 1}
            keys["rows"] = rule.rows
        else:
            then = [branch + 1 for branch in rule.branches]
            keys = {"read": mote.tested[rule.sensor].spec.name, "then": then}
            keys["silent"] = None if rule.silent is None else rule.silent + 1
        yield {"step": step} | {k: value for k, value in keys.items() if value not in (1, (), None)}


def _unused(data: Dataset, used: set[str], earlier: Earlier) -> dict[str, dict[str, object]]:
    """Return what a refit must know of the columns that this design does not read."""
    costs = earlier.costs | {column.name: column.cost for column in data.columns}
    unused: dict[str, dict[str, object]] = {}
    for name in (name for name in costs | earlier.scales if name not in used):
        if costs.get(name, 1) != 1:
            unused.setdefault(name, {})["cost"] = costs[name]
        if name in earlier.scales:
            unused.setdefault(name, {})["scale"] = earlier.scales[name]
    return unused


def _toml(value: object) -> str:
    """Return a value as TOML on one line."""
    if isinstance(value, str):
        return tomlkit.string(value).as_string()
    if isinstance(value, Mapping):
        pairs = [f"{toml_key(k)} = {_toml(each)}" for k, each in value.items() if each is not None]
        return f"{{ {', '.join(pairs)} }}"
    if isinstance(value, Sequence):
        return f"[{', '.join(map(_toml, value))}]"
    return f"{value:f}" if isinstance(value, Decimal) else f"{value:.15g}"
