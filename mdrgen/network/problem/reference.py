"""The reference: the exact posterior of a problem's outputs, given every sensor that answers."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from math import prod
from weakref import WeakKeyDictionary

import numpy as np

from mdrgen.common.arrays import Floats, Ints
from mdrgen.common.errors import InputError, TooLargeError
from mdrgen.common.progress import Progress, quiet
from mdrgen.network.model.batches import PreparedQuery, has_gaps, prepare
from mdrgen.network.model.factors import Factor
from mdrgen.network.model.network import Evidence
from mdrgen.network.model.sampling import sample
from mdrgen.network.problem.problem import Problem
from mdrgen.program.sensors import SILENT
from mdrgen.program.settings import Target

MOST_COMBINATIONS = 2**24
"""Up to here, every combination of readings is enumerated."""

_MOST_POSTERIORS = 2**26
"""The most combinations times outputs that are listed: half a gigabyte."""

_LEAST_MASS = 1e-300
"""Keeps possible readings from underflowing to 0, which would mean that they are impossible."""


_MOST_LISTING_WORK = 6e9
"""The most table entries that `tabulate` may compute, which takes about 15 s."""

_ALWAYS_LISTED = 2**16
"""Up to this many combinations are enumerated at any cost, since sampling is no quicker."""

_listing_work: WeakKeyDictionary[Problem, float] = WeakKeyDictionary()

_Group = tuple[int, ...]
"""Sensors whose outcomes are listed together: a channel, or part of one that is never lost."""


@dataclass(frozen=True, eq=False)
class Reference:
    """The reference for some combinations of readings, one to a row."""

    mass: Floats
    """(rows,) Probability under the model, silence included. 0 exactly where the readings are
    impossible: a possible row that would underflow is held at 1e-300."""

    posterior: Floats
    """(rows, outputs) Zeros where the readings are impossible."""


def channel_outcomes(problem: Problem, channel: tuple[int, ...]) -> Ints:
    """Return all that one channel can deliver, as (outcomes, sensors) of states or `SILENT`.

    Each sensor runs through its states, then silence if it can fail; the last varies fastest. A
    lost reply is the all-silent row, which comes last and only once.
    """
    return _readings(problem, [channel], np.arange(_outcome_count(problem, channel)))


def grid_shape(problem: Problem) -> tuple[int, ...]:
    """Return how many outcomes each channel has, without listing them."""
    return tuple(_outcome_count(problem, channel) for channel in problem.channels)


def enumerable(problem: Problem) -> bool:
    """Say whether `tabulate` would fit in memory, and take seconds and not minutes."""
    rows = prod(grid_shape(problem))
    if rows > MOST_COMBINATIONS or rows * len(problem.outputs) > _MOST_POSTERIORS:
        return False
    return rows <= _ALWAYS_LISTED or listing_work(problem) <= _MOST_LISTING_WORK


def listing_work(problem: Problem) -> float:
    """Estimate how many entries of tables the inference in `tabulate` goes through."""
    if problem not in _listing_work:
        try:
            splits = [_split(problem, targets) for targets, _ in _queries(problem)]
            _listing_work[problem] = sum(
                batch.work * prod(_outcome_count(problem, group) for group in head)
                for head, _, batch in splits
            )
        except TooLargeError:
            _listing_work[problem] = np.inf
    return _listing_work[problem]


def grid_readings(problem: Problem, rows: Ints) -> Ints:
    """Return the readings, (rows, sensors) of int16, that some rows of `tabulate` stand for."""
    return _readings(problem, problem.channels, rows)


def tabulate(problem: Problem, progress: Progress = quiet) -> Reference:
    """Return the reference for every combination: `grid_shape` flattened, last channel fastest."""
    rows = prod(grid_shape(problem))
    if not enumerable(problem):
        raise TooLargeError(f"{len(problem.sensors)} sensors have too many combinations to list")
    reference = Reference(np.empty(rows), np.empty((rows, len(problem.outputs))))
    progress("computing the reference")
    queries = _queries(problem)
    for number, (targets, columns) in enumerate(queries):
        for done in _fill(reference.mass, reference.posterior[:, columns], problem, targets):
            twentieths = 20 * (number * rows + done) // (len(queries) * rows)
            progress(f"computing the reference: {5 * twentieths}%")
    return reference


def evaluate(problem: Problem, readings: Ints) -> Reference:
    """Return the reference for (rows, sensors) of readings, however many sensors there are."""
    rows = len(readings)
    reference = Reference(np.empty(rows), np.empty((rows, len(problem.outputs))))
    sensors = [sensor.variable for sensor in problem.sensors]
    gaps = has_gaps(readings)
    silence = log_silence(problem, problem.channels, readings)
    for targets, columns in _queries(problem):
        names = [target.variable for target in targets]
        batch = prepare(problem.network, names, sensors, gaps, problem.given)
        for run, joint in batch.blocks(readings):
            found = _condition(joint, targets, silence[run])
            reference.mass[run], reference.posterior[run, columns] = found
    return reference


def draw(
    problem: Problem, count: int, rng: np.random.Generator, situation: Evidence | None = None
) -> Ints:
    """Return (count, sensors) of int16 readings drawn exactly from the model, silence included.

    They are conditioned on `problem.given`, and on `situation` as well.
    """
    for name, state in (situation or {}).items():
        if problem.given.get(name, state) != state:
            raise InputError(f"the situation is impossible: {name} is given in another state")
    names = [sensor.variable for sensor in problem.sensors]
    states = sample(problem.network, count, rng, {**problem.given, **(situation or {})}, names)
    return with_silence(problem, states, count, rng)


def with_silence(
    problem: Problem, states: Mapping[str, Ints], count: int, rng: np.random.Generator
) -> Ints:
    """Return the sensors' states as (count, sensors) of readings, some of them silent."""
    names = [sensor.variable for sensor in problem.sensors]
    columns = np.empty((len(names), count), np.int16)
    for channel in problem.channels:
        loss = problem.loss(channel[0])
        lost = rng.random(count) < loss if loss else None
        for sensor in channel:
            columns[sensor] = states[names[sensor]]
            if failure := problem.sensors[sensor].failure:
                columns[sensor][rng.random(count) < failure] = SILENT
            if lost is not None:
                columns[sensor][lost] = SILENT
    return np.ascontiguousarray(columns.T)


def _radices(problem: Problem, group: _Group) -> list[int]:
    return [problem.arities[sensor] + (problem.sensors[sensor].failure > 0) for sensor in group]


def _has_lost_row(problem: Problem, group: _Group) -> bool:
    """Say whether a lost reply is an outcome that failures alone cannot give."""
    return problem.loss(group[0]) > 0 and any(problem.sensors[s].failure == 0 for s in group)


def _outcome_count(problem: Problem, group: _Group) -> int:
    return prod(_radices(problem, group)) + _has_lost_row(problem, group)


def _readings(problem: Problem, groups: Sequence[_Group], rows: Ints) -> Ints:
    """Return the readings in some rows of the grid of these groups alone."""
    column = sum(map(len, groups))
    columns = np.empty((column, len(rows)), np.int16)
    for group in reversed(groups):
        rows, outcome = np.divmod(rows, _outcome_count(problem, group))
        for sensor, radix in zip(group[::-1], _radices(problem, group)[::-1], strict=True):
            column -= 1
            outcome, state = np.divmod(outcome, radix)
            columns[column] = state
            if radix > problem.arities[sensor]:
                columns[column][state == radix - 1] = SILENT
        if _has_lost_row(problem, group):
            columns[column : column + len(group), outcome > 0] = SILENT
    return np.ascontiguousarray(columns.T)


def log_silence(problem: Problem, groups: Sequence[_Group], readings: Ints) -> Floats:
    """Return the log probability of each row's pattern of silent and answering sensors."""
    total, start = np.zeros(len(readings)), 0
    any_silent = has_gaps(readings)
    for group in groups:
        columns = slice(start, start + len(group))
        start += len(group)
        if not (any(any_silent[columns]) or any(map(problem.may_be_silent, group))):
            continue
        silent = readings[:, columns] < 0
        failure = np.array([problem.sensors[sensor].failure for sensor in group])
        loss = problem.loss(group[0])
        with np.errstate(divide="ignore"):
            logs = np.where(silent, np.log(failure), np.log1p(-failure)).sum(axis=1)
            if loss:
                logs += np.log1p(-loss)
                nothing = silent.all(axis=1)
                logs[nothing] = np.logaddexp(logs[nothing], np.log(loss))
        total += logs
    return total


def _queries(problem: Problem) -> list[tuple[tuple[Target, ...], slice]]:
    """Return the targets whose joint posterior is needed, each with its run of outputs."""
    if problem.settings.joint or not problem.targets:
        return [(problem.targets, slice(None))]
    queries: list[tuple[tuple[Target, ...], slice]] = []
    start = 0
    for target in problem.targets:
        width = len(problem.network[target.variable].states) if target.state is None else 1
        queries.append(((target,), slice(start, start + width)))
        start += width
    return queries


def _condition(joint: Factor, targets: Sequence[Target], silence: Floats) -> tuple[Floats, Floats]:
    """Return mass and posterior, from a table with an axis per target and then one of rows."""
    shares, logs = joint.shares(len(targets))
    logs += silence
    possible = logs > -np.inf
    events = tuple(slice(None) if target.state is None else target.state for target in targets)
    with np.errstate(under="ignore"):
        mass = np.maximum(np.exp(logs), _LEAST_MASS) * possible
    return mass, (shares[events].reshape(-1, len(logs)) * possible).T


def _fill(
    mass: Floats, posterior: Floats, problem: Problem, targets: Sequence[Target]
) -> Iterator[int]:
    """Fill the grid in blocks, and yield after each how many rows are done.

    The first sensors are evidence, and the last are axes of a table.
    """
    head, tail, batch = _split(problem, targets)
    tail_rows = prod(_outcome_count(problem, group) for group in tail)
    # Silence makes each row's table longer, so fewer rows fit in a block.
    batch = replace(batch, widest=max(batch.widest, tail_rows * posterior.shape[1]))
    tail_silence = np.zeros(1)
    for group in reversed(tail):
        logs = log_silence(problem, [group], channel_outcomes(problem, group))
        tail_silence = np.add.outer(logs, tail_silence).ravel()
    head_rows, slab = len(mass) // tail_rows, 2**16
    for start in range(0, head_rows, slab):
        readings = _readings(problem, head, np.arange(start, min(start + slab, head_rows)))
        head_silence = log_silence(problem, head, readings)
        for run, joint in batch.blocks(readings):
            silence = np.add.outer(head_silence[run], tail_silence).ravel()
            rows = slice((start + run.start) * tail_rows, (start + run.stop) * tail_rows)
            outcomes = _add_silent_outcomes(problem, tail, joint, len(targets))
            mass[rows], posterior[rows] = _condition(outcomes, targets, silence)
            yield rows.stop


def _split(
    problem: Problem, targets: Sequence[Target]
) -> tuple[list[_Group], list[_Group], PreparedQuery]:
    """Return the groups that are evidence, those that are axes, and the query for them.

    An axis shares work among its rows, so as many groups become axes as keep the products small.
    """
    groups = [
        group
        for channel in problem.channels
        for group in ([channel] if problem.loss(channel[0]) else [(s,) for s in channel])
    ]
    most_rows = 2**16
    while True:
        cut, rows = len(groups), 1
        while cut and rows * _weight(problem, groups[cut - 1]) <= most_rows:
            cut -= 1
            rows *= _weight(problem, groups[cut])
        first = groups[cut][0] if cut < len(groups) else len(problem.sensors)
        names = [sensor.variable for sensor in problem.sensors]
        axes = [target.variable for target in targets] + names[first:]
        gaps = [problem.may_be_silent(sensor) for sensor in range(first)]
        try:
            batch = prepare(problem.network, axes, names[:first], gaps, problem.given)
            if rows == 1 or batch.widest <= 2**22:
                return groups[:cut], groups[cut:], batch
        except TooLargeError:
            if rows == 1:
                raise
        most_rows = rows // 2


def _weight(problem: Problem, group: _Group) -> int:
    """Return a group's outcomes, but at least 2 for each sensor, as numpy allows few axes."""
    return max(_outcome_count(problem, group), 2 ** len(group))


def _add_silent_outcomes(
    problem: Problem, tail: Sequence[_Group], joint: Factor, targets: int
) -> Factor:
    """Turn (*targets, *sensors, rows) into (*targets, outcomes): silence sums over the states."""
    add = np.logaddexp if joint.logarithmic else np.add
    shape = joint.values.shape[:targets]
    values: Floats = np.moveaxis(joint.values, -1, targets).reshape(1, -1)
    after = 1
    for group in reversed(tail):
        lost = None
        if _has_lost_row(problem, group):
            states = prod(problem.arities[sensor] for sensor in group)
            lost = add.reduce(values.reshape(-1, states, after), axis=1, keepdims=True)
        within = after
        for sensor in reversed(group):
            values = values.reshape(-1, problem.arities[sensor], within)
            if problem.sensors[sensor].failure > 0:
                values = np.concatenate([values, add.reduce(values, 1, keepdims=True)], axis=1)
            within *= values.shape[1]
        if lost is not None:
            values = np.concatenate([values.reshape(len(lost), -1, after), lost], axis=1)
        after *= _outcome_count(problem, group)
    return replace(joint, scope=joint.scope[: targets + 1], values=values.reshape(*shape, -1))
