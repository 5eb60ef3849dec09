"""One design as the files that a fit writes, and what the certifier says of them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from decimal import ROUND_CEILING, Context, Decimal

import numpy as np
import tomlkit

from mdrgen.codegen.files import fill
from mdrgen.compiler import compile_deployment
from mdrgen.deployment import load_deployment
from mdrgen.files import scratch_folder
from mdrgen.logs.fit.designs import Design
from mdrgen.logs.fit.earlier import Earlier
from mdrgen.logs.fit.features import LoggedSensor
from mdrgen.logs.fit.fitted import DEPLOYMENT_FILE, FittedSensor, failure_rate
from mdrgen.logs.fit.model import (
    Tested,
    class_prior,
    mean_durations,
    tested_features,
    tree_network,
    unique_name,
)
from mdrgen.logs.fit.sample import Dataset, Sample
from mdrgen.logs.fit.tree import Tree, leaves
from mdrgen.logs.fit.write_rules import rule_steps
from mdrgen.schemata.write import network_schemata, write_schemata
from mdrgen.text import duration_text, toml_key

MODEL_FILE = "model.kb"

ASSUMED_FAILURE = 0.001
"""Any sensor can fail, though a log may never show it. This much leaves the cost as it is."""

_MOST_COMBINATIONS = 5000
"""The most combinations of readings for a table of probabilities. More take kilobytes."""


@dataclass(frozen=True)
class Subject:
    """What the files say beside the design."""

    label: str
    classes: tuple[str, ...]
    agent: str
    earlier: Earlier
    time: str | None = None
    period: float | None = None


@dataclass(frozen=True)
class Drafted:
    files: Mapping[str, str]
    sensors: tuple[FittedSensor, ...]
    cost: float
    """Under the model, as `compile` will report it."""


def draft(
    design: Design, data: Dataset, sample: Sample, subject: Subject, calibrated: bool
) -> Drafted:
    """Compile the design once with no limits, to find the limits that it keeps.

    A `calibrated` model errs as often as the design did on held-out rows.
    """
    tree, classes = design.tree, subject.classes
    taken = {subject.label, *(column.name for column in data.columns)}
    tested = tested_features(tree, sample, taken)
    label, case = class_prior(subject.label, classes, data.sizes), unique_name("case", taken)
    recalls = (design.tree_alone or design).recalls if calibrated else np.ones(len(classes))
    network = tree_network(tree, sample, tested, label, case, recalls)
    comment = (
        f"A model of {label.name!r}, from {data.sizes.sum():,} rows. The hidden variable {case!r} "
        "is a leaf of a decision tree:\nit is a range of each reading, in which rows had like "
        "labels. Each row below lists the\nprobabilities of a variable's states, in declared "
        f"order. The thresholds are in {DEPLOYMENT_FILE}."
    )
    prior, lasts = data.sizes / data.sizes.sum(), {}
    if subject.period:
        for state, rounds in mean_durations(data.durations, prior).items():
            lasts[f"{label.name}={classes[state]}"] = duration_text(rounds * subject.period)
    sensors = _sensors(list(tested.values()))
    view = {
        "model": MODEL_FILE,
        "period": subject.period and f"{Decimal(f'{subject.period:.6g}'):f}s",
        "time": subject.time,
        "lasts": lasts,
        "sensors": sensors,
        "unused": _unused(data.columns, {sensor.name for sensor in sensors}, subject.earlier),
        "agent": subject.agent,
        "label": label.name,
        "readable": [each.name for each in tested.values()],
        "reference": _reference_sensors(tree, sample, tested),
        "wake_cost": data.wake_cost,
        "rules": rule_steps(tree, design.debounces, tested, classes),
    }
    model = write_schemata(network_schemata(network), comment)

    def files(promise: str) -> dict[str, str]:
        toml = fill("fitted.toml.j2", **view, promise=promise, toml=_toml)
        return {MODEL_FILE: model, DEPLOYMENT_FILE: toml}

    rates, cost = _certified(files(f"errors = {_toml(dict.fromkeys(classes, 1))}"))
    if data.balanced:
        worst = (
            max(rates[c], 1 - recall) for c, recall in zip(classes, design.recalls, strict=True)
        )
        promise = f"errors = {_toml(dict(zip(classes, map(_limit, worst), strict=True)))}"
    else:
        wrong = float(network[label.name].table @ [rates[state] for state in classes])  # type: ignore[operator]
        promise = f"accuracy = {1 - _limit(max(wrong, 1 - design.accuracy))}"
    return Drafted(files(promise), sensors, cost)


def _reference_sensors(tree: Tree, sample: Sample, tested: Mapping[int, Tested]) -> list[str]:
    """Return the most used sensors, if all of them are too many for a promise on every reading."""
    use = dict.fromkeys(tested, 0.0)
    for _, rows, path, _ in leaves(tree, sample.bins, np.arange(len(sample.labels))):
        for feature in set(path):
            use[feature] += float(sample.weights[rows].sum())
    kept, combinations = [], 1
    for each in (tested[feature] for feature in sorted(use, key=lambda f: -round(use[f], 9))):
        if combinations * (len(each.states) + 1) <= _MOST_COMBINATIONS:
            kept.append(each.name)
            combinations *= len(each.states) + 1
    return kept if len(kept) < len(tested) else []


def _certified(files: Mapping[str, str]) -> tuple[dict[str, float], float]:
    """Return each class's error rate, and the mean cost."""
    with scratch_folder() as folder:
        for name, text in files.items():
            (folder / name).write_text(text, "utf-8")
        (mote,) = compile_deployment(load_deployment(folder / DEPLOYMENT_FILE)).motes
    assert mote.problem and mote.solution
    states, certificate = mote.problem.inferred_states, mote.solution.certificate
    return dict(zip(states, certificate.error_rates, strict=True)), certificate.expected_cost


def _limit(rate: float) -> Decimal:
    """Round up to two digits, with room for the rounding of the model's own numbers."""
    return min(
        Context(2, ROUND_CEILING).create_decimal(repr(float(rate) * 1.001 + 1e-9)), Decimal(1)
    )


def _sensors(tested: Sequence[Tested]) -> tuple[FittedSensor, ...]:
    """Return the columns that are read, and then the signals that are derived from them."""
    direct = {each.feature.columns[0]: each for each in tested if not each.feature.derived}
    physical = (
        FittedSensor(
            column.name,
            direct[column].states if column in direct else (),
            direct[column].thresholds if column in direct else (),
            None if column.states else f"{column.scale:f}",
            max(failure_rate(int(column.gaps.sum()), len(column.raw)), ASSUMED_FAILURE),
            column.cost,
            column.markers,
        )
        for column in dict.fromkeys(c for each in tested for c in each.feature.columns)
    )
    derived = (
        FittedSensor(each.name, each.states, each.thresholds, signal=each.feature.signal)
        for each in tested
        if each.feature.derived
    )
    return (*physical, *derived)


def _unused(
    columns: Sequence[LoggedSensor], used: set[str], earlier: Earlier
) -> dict[str, dict[str, object]]:
    """Return what a refit must know of the columns that this design does not read."""
    costs = earlier.costs | {column.name: column.cost for column in columns}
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
        pairs = (f"{toml_key(key)} = {_toml(each)}" for key, each in value.items())
        return f"{{ {', '.join(pairs)} }}"
    if isinstance(value, Sequence):
        return f"[{', '.join(map(_toml, value))}]"
    return f"{value:f}" if isinstance(value, Decimal) else f"{value:.15g}"
