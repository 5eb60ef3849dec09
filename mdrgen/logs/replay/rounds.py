"""Turn logs into the rounds that a deployment's motes see: raw values, true states and restarts."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from mdrgen.arrays import Bools, Floats, Ints
from mdrgen.deployment.deployment import Conversion, Deployment, SensorSpec
from mdrgen.deployment.inputs import input_spec, inputs_of, raw_states, sources_of, usable
from mdrgen.deployment.log_options import LogOptions
from mdrgen.deployment.signals import NO_VALUE
from mdrgen.logs.raw import in_units, to_inputs, to_states
from mdrgen.logs.read.log import UNKNOWN, Log, read_log
from mdrgen.logs.read.period import resampled
from mdrgen.problem.problem import SILENT, Problem
from mdrgen.text import counted, duration_text

_SAME_PERIOD = 0.1
"""A log whose rows are within this share of a period apart has a row for each round. A smaller
share would take a logger's drifting clock for another period."""


@dataclass(frozen=True, eq=False)
class Rounds:
    """Each array has an entry for each round."""

    deployment: Deployment
    log: Log
    time_column: str | None
    rows: Ints
    """The log's row. Where the log has another period, rows are repeated or left out."""

    fresh: Bools
    period: float | None
    raw: dict[str, Ints]
    """What firmware would pass to `NAME_step`, for each input that can matter."""

    labels: dict[str, Ints]
    """Each inferred variable's logged state, `SILENT` or `UNKNOWN`."""

    notes: tuple[str, ...]

    def __len__(self) -> int:
        return len(self.rows)

    def inputs(self, names: Sequence[str]) -> Ints:
        """Return (rounds, inputs) of raw values. An input that cannot matter has no reading."""
        raw = np.empty((len(self), len(names)), np.int32)
        for index, name in enumerate(names):
            raw[:, index] = self.raw.get(name, NO_VALUE)
        return raw

    def readings(self, problem: Problem) -> Ints:
        """Return (rounds, sensors) of states, worked out here and not by the C."""
        readings = np.empty((len(self), len(problem.sensors)), np.int16)
        for index, sensor in enumerate(problem.sensors):
            spec = self.deployment.sensors[sensor.variable]
            sources = (input_spec(self.deployment, name) for name in sources_of(spec))
            columns = [usable(self.deployment, s, self.raw[s.variable]) for s in sources]
            raw = spec.signal.values(columns, self.fresh) if spec.signal else columns[0]
            states = raw_states(raw, spec.conversion) if spec.conversion else raw
            readings[:, index] = np.maximum(states, SILENT)
        return readings


def read_rounds(
    deployment: Deployment, problems: Sequence[Problem], paths: Sequence[Path], options: LogOptions
) -> Rounds:
    """Read all that these problems' agents need. The labels' columns may be absent."""
    sensors = [sensor.variable for problem in problems for sensor in problem.sensors]
    inputs = inputs_of(deployment, sensors)
    labels = {name: _label(deployment, name) for problem in problems for name in problem.inferred}
    wanted = [spec.column for spec in (*inputs, *labels.values())]
    recorded = replace(deployment.log_options, time=deployment.time_column)
    (inferred, label), *others = labels.items()
    classes = deployment.network[inferred].states
    log = read_log(
        paths,
        wanted,
        options,
        recorded,
        None if others or label.conversion else label.column,
        classes,
    )
    for spec in inputs:
        log.require(spec.column)
    time = log.options.time

    notes: list[str] = []
    raw = {spec.variable: _raw(log, deployment, spec, notes) for spec in inputs}
    states = {name: _states(log, deployment, spec, notes) for name, spec in labels.items()}
    signals = (deployment.sensors[name].signal for name in sensors)
    has_memory = any(p.remembers for p in problems) or any(s and s.averages for s in signals)
    rows, fresh, step = _schedule(log, deployment.period if has_memory else None, notes)
    if has_memory and time is None:
        notes.append(
            "each row was taken for the next round; to allow for gaps in the log, name its "
            "column of times with --time"
        )
    raw, states = ({name: own[rows] for name, own in each.items()} for each in (raw, states))
    period = step or deployment.period
    return Rounds(deployment, log, time, rows, fresh, period, raw, states, (*log.notes, *notes))


def _label(deployment: Deployment, name: str) -> SensorSpec:
    return deployment.sensors.get(name) or deployment.labels.get(name) or SensorSpec(name, "", name)


def _schedule(log: Log, period: float | None, notes: list[str]) -> tuple[Ints, Bools, float | None]:
    """Return each round's row, which rounds start afresh, and their length if the log shows it."""
    time, step, fresh = log.options.time, log.period, log.fresh
    if not (time and step and period) or abs(step - period) <= _SAME_PERIOD * period:
        return np.arange(len(log)), fresh, step
    notes.append(
        f"the log has a row every {duration_text(step)}, and the period is "
        f"{duration_text(period)}, so each round takes the latest row"
    )
    return *resampled(log.seconds(time), fresh, step, period), period


def _raw(log: Log, deployment: Deployment, spec: SensorSpec, notes: list[str]) -> Ints:
    if (conversion := spec.conversion) is None:
        states = log.states(spec.column, deployment.network[spec.variable].states)
        return np.where(states == SILENT, NO_VALUE, states)
    values, markers = log.numbers(spec.column), np.array(log.markers(spec.column))
    unknown = markers[to_states(markers, conversion) != SILENT]
    if len(unknown) and np.isnan(values).any():
        listed = ", ".join(f"{marker:.15g}" for marker in unknown)
        notes.append(
            f"the C would take {listed} in {spec.column!r} for a reading; if the firmware can pass "
            f"it, add `missing = [{listed}]` to that sensor and compile again"
        )
    raw = to_inputs(values, conversion.scale)
    if len(moved := _rounded_over_a_threshold(values, raw, conversion)):
        threshold = in_units(int(raw[moved[0]]), conversion.scale)
        cause = (
            f"is below the threshold {threshold}, but rounding at scale {conversion.scale:f} moves "
            f"it over ({counted(len(moved), 'row')} in all); a larger `scale` keeps the decimals"
        )
        notes.append(str(log.error(spec.column, int(moved[0]), cause)))
    return raw


def _rounded_over_a_threshold(values: Floats, raw: Ints, conversion: Conversion) -> Ints:
    """Return the rows that lie below a threshold, though their raw values equal it."""
    rows = np.flatnonzero(np.isin(raw, conversion.thresholds))
    top, bottom = map(float, conversion.scale.as_integer_ratio())
    return rows[values[rows] < raw[rows] * bottom / top]


def _states(log: Log, deployment: Deployment, spec: SensorSpec, notes: list[str]) -> Ints:
    if spec.column not in log:
        return np.full(len(log), SILENT)
    if spec.conversion:
        return to_states(log.numbers(spec.column), spec.conversion)
    states = deployment.network[spec.variable].states
    labels = log.lenient_states(spec.column, states)
    if len(unknown := np.flatnonzero(labels == UNKNOWN)):
        if not (labels >= 0).any():
            return log.states(spec.column, states)  # This raises the error that lists the states.
        cause = f"is no state of the model; {len(unknown):,} such rows count as wrong"
        notes.append(str(log.error(spec.column, int(unknown[0]), cause)))
    return labels
