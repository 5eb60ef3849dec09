"""From a log's columns to a label and the sensors that a design may choose from."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from mdrgen.common import limits
from mdrgen.common.arrays import Bools, Floats, Ints
from mdrgen.common.errors import InputError
from mdrgen.common.progress import Progress
from mdrgen.common.text import true_index
from mdrgen.learn.fit.features import LoggedSensor
from mdrgen.learn.fit.fitted import Earlier
from mdrgen.learn.fit.sample import FOLDS, Dataset
from mdrgen.learn.raw import choose_scale, to_inputs, to_raw
from mdrgen.learn.read.header import listed
from mdrgen.learn.read.log import Log
from mdrgen.program.signals import NO_VALUE

_GAP_RATIO, _GAP_EVIDENCE = 5, 12
"""Gaps are informative if one class has them this many times as often as another, and their G
statistic is above the second number, which chance exceeds about once in 1,000 logs."""

_TREND, _TREND_REACH = 0.5, 3
"""A column trends if it correlates with time above the first number. The trend may steepen, so it
explains a change of up to the second number times its own."""

_STEP_ROWS = 10
"""A jump is measured between this many rows on each side. More average out noise, but blur it."""


def read_labels(log: Log, label: str, earlier: Earlier) -> tuple[tuple[str, ...], Ints]:
    """Return the classes, in the order of an earlier fit, and each row's class or -1."""
    classes, labels = log.own_states(label)
    if len(classes) < 2:
        found = f"only {listed(classes)}" if classes else "no values"
        raise InputError(f"column {label!r} has {found}; log at least two of its states", log.place)
    if len(classes) > limits.LOG_STATES or len(classes) == np.sum(labels >= 0):
        advice = "give the same text to all rows of one class"
        if log.is_numeric(label):
            middle = f"{np.nanmedian(log.numbers(label)):g}"
            advice = (
                "fit does not predict numbers, so add a column that names ranges of them, such as "
                f"'low' below {middle} and 'high' from there, and give that to --infer"
            )
        raise InputError(
            f"column {label!r} has {len(classes):,} different values ({listed(classes, 4)}) in "
            f"{len(labels):,} rows, but a label needs classes: at most {limits.LOG_STATES}, with "
            f"several rows of each; {advice}",
            log.place,
        )
    return _reordered(classes, labels, [s for s in earlier.states.get(label, ()) if s in classes])


def _reordered(
    states: Sequence[str], rows: Ints, first: Sequence[str]
) -> tuple[tuple[str, ...], Ints]:
    order = list(dict.fromkeys([*first, *states]))
    order = order[::-1] if true_index(order) == 0 else order  # In C, false comes first.
    place = {state: index for index, state in enumerate(order)}
    return tuple(place), np.array([*map(place.get, states), -1], np.intp)[rows]


def read_costs(log: Log, costs: Mapping[str, float], earlier: Earlier) -> dict[str, float]:
    """Return the cost of each column that has one. A name wins over a pattern."""
    found = dict(earlier.costs)
    for pattern in sorted(costs, key=lambda pattern: pattern in log):
        check_cost(f"the cost of {pattern}", costs[pattern])
        found |= dict.fromkeys(log.matching([pattern]), costs[pattern])
    return found


def check_cost(what: str, cost: float) -> None:
    if not (math.isfinite(cost) and 0 <= cost <= 1e15):
        raise InputError(f"{what} must be a number from 0 to 1e15, not {cost:g}")


def read_sensors(
    log: Log,
    names: Sequence[str],
    labels: Ints,
    costs: Mapping[str, float],
    earlier: Earlier,
    notes: list[str],
    progress: Progress,
) -> list[LoggedSensor]:
    """Return the columns that can be sensors, and add a note on each of the others."""
    sensors, reasons, labelled = [], [], labels >= 0
    for name in names:
        progress(f"reading column {name}")
        if clock := log.clock_reason(name):
            reasons.append(f"{name!r} {clock}")
            continue
        if log.is_numeric(name):
            sensor = _measured(log, name, earlier, notes)
        else:
            states, rows = log.own_states(name)
            if len(states) > limits.LOG_STATES or 2 * len(states) > labelled.sum() > 8:
                reasons.append(
                    f"{name!r} has {len(states):,} different texts ({listed(states, 2)}), "
                    "which are neither plain numbers nor a few states"
                )
                continue
            before = () if name in earlier.scales else earlier.states.get(name, ())
            states, rows = _reordered(states, rows, before)
            raw, ranks = np.where(rows < 0, NO_VALUE, rows), tuple(range(len(states)))
            sensor = LoggedSensor(name, raw, states=states, ranks=ranks)
        seen = sensor.raw[labelled & ~sensor.gaps]
        informative = _gaps_are_informative(sensor.gaps[labelled], labels[labelled])
        if len(seen) and (seen.min() < seen.max() or (informative and not sensor.states)):
            sensors.append(replace(sensor, cost=costs.get(name, 1.0)))
        else:
            reasons.append(f"{name!r} never changes")
    if not sensors:
        cause = "; ".join(reasons) or "there is only the label"
        raise InputError(f"no column can be a sensor: {cause}", log.place)
    notes += [f"left out a column: {reason}" for reason in reasons]
    return sensors


def prepared(data: Dataset, notes: list[str]) -> Dataset:
    """Return the data with all that its labels decide about its columns."""
    labels, labelled, sensors = data.labels, data.labels >= 0, []
    for sensor in data.columns:
        informative = _gaps_are_informative(sensor.gaps[labelled], labels[labelled])
        ordered = _ranked(sensor, labels) if sensor.states else sensor
        sensors.append(replace(ordered, informative_gaps=informative))
    return replace(data, columns=_without_trends(sensors, labels, data.timed, notes))


def _gaps_are_informative(gaps: Bools, labels: Ints) -> bool:
    """Say whether some classes have gaps far more often than others, and not by chance.

    An outage falls in some class, so each run of gaps counts as one observation in a G-test. A
    few runs are enough only if they fill a class.
    """
    sizes, counts = np.bincount(labels), np.bincount(labels, gaps)
    rates, some = counts / sizes, counts > 0
    if rates.max() <= _GAP_RATIO * rates.min():
        return False
    runs = np.sum(gaps & np.append(True, ~gaps[:-1] | (np.diff(labels) != 0)))
    divergence = counts[some] @ np.log(rates[some] / gaps.mean()) / counts.sum()
    filled = (rates > 0.9) & (counts > counts.sum() / 2) & (counts >= FOLDS)
    return bool(2 * runs * divergence > _GAP_EVIDENCE or filled.any())


def _without_trends(
    sensors: Sequence[LoggedSensor], labels: Ints, timed: bool, notes: list[str]
) -> Sequence[LoggedSensor]:
    """Leave out the columns that tell a class with one spell only as a clock would, if any remain.

    No validation can expose them, since every fold of that class comes from the same spell.
    """
    trending = [sensor for sensor in sensors if _only_trends(sensor, labels, timed)]
    if not trending or len(trending) == len(sensors):
        return sensors
    notes.append(
        f"left out {listed([sensor.name for sensor in trending])}: a steady trend cannot be told "
        "from a sign of a class that occurs only once; log a second spell of each class"
    )
    return [sensor for sensor in sensors if sensor not in trending]


def _only_trends(sensor: LoggedSensor, labels: Ints, timed: bool) -> bool:
    """Say whether a column's trend outside a class's only spell explains its values inside."""
    rows = np.flatnonzero((labels >= 0) & ~sensor.gaps)
    if not len(rows):
        return False
    values, labels = sensor.raw[rows].astype(float), labels[rows]
    sorted_by_it = not timed and (np.diff(values) >= 0).all()
    if sensor.states or sensor.informative_gaps or sorted_by_it:
        return False
    starts = np.flatnonzero(np.diff(labels, prepend=-1))
    for label in np.flatnonzero(np.bincount(labels[starts]) == 1):
        inside = labels == label
        outside = labels == np.bincount(labels, ~inside).argmax()
        if outside.sum() < 3 * _STEP_ROWS:
            continue
        slope, noise = _line(rows[outside], values[outside])
        if slope * rows[outside].std() <= _TREND * values[outside].std():
            continue
        # A column that is level in the spell has not just gone on with its trend.
        length = np.ptp(rows[inside]) + 1
        slope = min(slope, _line(rows[inside], values[inside])[0] + 4 * noise / length)
        reach = abs(rows[inside].mean() - rows[outside].mean()) + length / 2
        if abs(values[inside].mean() - values[outside].mean()) < _TREND_REACH * slope * reach:
            return not _steps_with_label(values, labels, starts)
    return False


def _line(rows: Ints, values: Floats) -> tuple[float, float]:
    """Return the steepness of the least-squares line, and the standard deviation around it."""
    times = rows - rows.mean()
    slope = times @ values / (times @ times or 1)
    return abs(slope), float(np.std(values - slope * times))


def _steps_with_label(values: Floats, labels: Ints, starts: Ints) -> bool:
    """Say whether the values jump where some class begins, by far more than they do elsewhere."""
    sums, width = np.append(0, np.cumsum(values)), _STEP_ROWS
    steps = sums[2 * width :] - 2 * sums[width:-width] + sums[: -2 * width]
    starts = starts[(starts >= width) & (starts <= len(values) - width)]
    totals = np.bincount(labels[starts], steps[starts - width] - steps.mean())
    return bool((np.abs(totals) > 4 * steps.std() * np.sqrt(np.bincount(labels[starts]))).any())


def _measured(log: Log, name: str, earlier: Earlier, notes: list[str]) -> LoggedSensor:
    values = log.numbers(name)
    scale = earlier.scale(name, choose_scale(log, {name: values}), notes)
    missing = tuple(np.unique(to_raw(np.array(log.markers(name)), scale)).tolist())
    return LoggedSensor(name, to_inputs(values, scale), scale=scale, missing=missing)


def _ranked(sensor: LoggedSensor, labels: Ints) -> LoggedSensor:
    """Order states along the first principal component of their labels, for cuts to part."""
    states, rows = sensor.states, np.where(sensor.gaps, -1, sensor.passed)
    counts, both = np.zeros((len(states) + 1, labels.max() + 1)), (rows >= 0) & (labels >= 0)
    np.add.at(counts, (rows[both], labels[both]), 1)
    mixes = counts[:-1] / np.maximum(counts.sum(0), 1)
    mixes /= np.maximum(mixes.sum(1, keepdims=True), 1e-12)
    ranks = np.arange(len(states))
    if len(states) > 2:
        axis = np.linalg.svd(mixes - mixes.mean(0), full_matrices=False)[2][0].round(6)
        places = (mixes @ axis * np.sign(axis[np.abs(axis).argmax()])).round(9)
        ranks = np.argsort(np.argsort(places, kind="stable"))
    raw = np.append(ranks, NO_VALUE).astype(np.int32)[rows]
    return replace(sensor, raw=raw, ranks=tuple(ranks.tolist()))
