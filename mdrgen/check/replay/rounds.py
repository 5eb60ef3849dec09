"""Turn logs into the rounds that a deployment's motes see: raw values, true states and restarts."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from mdrgen.common.arrays import Bools, Ints
from mdrgen.common.text import counted, duration_text
from mdrgen.learn.raw import in_units, to_inputs, to_states
from mdrgen.learn.read.log import UNKNOWN, Log, read_log
from mdrgen.learn.read.options import LogOptions
from mdrgen.learn.read.period import resampled
from mdrgen.program.program import Program
from mdrgen.program.sensors import SILENT, SensorSpec
from mdrgen.program.signals import NO_VALUE
from mdrgen.project.deployment.deployment import Deployment

_SAME_PERIOD = 0.1
"""A log whose rows are within this share of a period apart has a row for each round. A smaller
share would take a logger's drifting clock for another period."""


@dataclass(frozen=True, eq=False)
class Rounds:
    """Each array has an entry for each round."""

    log: Log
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

    def inputs(self, program: Program) -> Ints:
        """Return (rounds, inputs) of raw values. An input that cannot matter has no reading."""
        raw = np.empty((len(self), len(program.inputs)), np.int32)
        for index, spec in enumerate(program.inputs):
            raw[:, index] = self.raw.get(spec.variable, NO_VALUE)
        return raw

    def first(self, marked: Bools) -> str:
        """Return the file and line of the first round that is marked."""
        return str(self.log.row_place(int(self.rows[marked.argmax()])))


def read_rounds(
    deployment: Deployment, programs: Sequence[Program], paths: Sequence[Path], options: LogOptions
) -> Rounds:
    """Read all that these programs need. The labels' columns may be absent."""
    inputs = deployment.inputs_of(s for each in programs for s in each.sensors[: each.readable])
    labels = [
        replace(
            deployment.sensors.get(name)
            or deployment.labels.get(name)
            or SensorSpec(name, "", name),
            states=states,
        )
        for name, states in dict(pair for each in programs for pair in each.classes.items()).items()
    ]
    wanted = [spec.column for spec in (*inputs, *labels)]
    recorded = replace(deployment.log_options, time=deployment.time_column)
    only_label = None if labels[1:] or labels[0].conversion else labels[0].column
    log = read_log(paths, wanted, options, recorded, only_label, labels[0].states)
    for spec in inputs:
        log.require(spec.column)

    notes: list[str] = []
    raw = {spec.variable: _raw(log, spec, notes) for spec in inputs}
    states = {spec.variable: _states(log, spec, notes) for spec in labels}
    has_memory = any(program.remembers or program.averages for program in programs)
    rows, fresh, step = _schedule(log, deployment.period if has_memory else None, notes)
    if has_memory and log.options.time is None:
        notes.append(
            "each row was taken for the next round; to allow for gaps in the log, name its "
            "column of times with --time"
        )
    raw, states = ({name: own[rows] for name, own in each.items()} for each in (raw, states))
    period = step or deployment.period
    return Rounds(log, rows, fresh, period, raw, states, (*log.notes, *notes))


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


def _raw(log: Log, spec: SensorSpec, notes: list[str]) -> Ints:
    if (conversion := spec.conversion) is None:
        states = log.states(spec.column, spec.states)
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
    at_threshold = np.flatnonzero(np.isin(raw, conversion.thresholds))
    top, bottom = map(float, conversion.scale.as_integer_ratio())
    if len(moved := at_threshold[values[at_threshold] < raw[at_threshold] * bottom / top]):
        threshold = in_units(int(raw[moved[0]]), conversion.scale)
        cause = (
            f"is below the threshold {threshold}, but rounding at scale {conversion.scale:f} moves "
            f"it over ({counted(len(moved), 'row')} in all); a larger `scale` keeps the decimals"
        )
        notes.append(str(log.error(spec.column, int(moved[0]), cause)))
    return raw


def _states(log: Log, spec: SensorSpec, notes: list[str]) -> Ints:
    if spec.column not in log:
        return np.full(len(log), SILENT)
    if spec.conversion:
        return to_states(log.numbers(spec.column), spec.conversion)
    labels = log.lenient_states(spec.column, spec.states)
    if len(unknown := np.flatnonzero(labels == UNKNOWN)):
        if not (labels >= 0).any():
            return log.states(
                spec.column, spec.states
            )  # This raises the error that lists the states.
        cause = f"is no class that the mote knows; {len(unknown):,} such rows count as wrong"
        notes.append(str(log.error(spec.column, int(unknown[0]), cause)))
    return labels
