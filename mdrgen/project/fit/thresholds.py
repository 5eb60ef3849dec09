"""Thresholds for the numeric sensors of a given model, one set for all individuals of a schema."""

from collections.abc import Mapping, Sequence
from decimal import Decimal

import numpy as np

from mdrgen.common.arrays import Floats, Ints, distinct_rows
from mdrgen.common.errors import InputError
from mdrgen.learn.fit.features import candidate_thresholds
from mdrgen.learn.raw import in_units, to_raw
from mdrgen.learn.read.log import UNKNOWN, Log
from mdrgen.network.model.network import Variable
from mdrgen.project.deployment.entry import Entry
from mdrgen.schemata.grounding import Structure

_SAMPLE = 200_000
_MOST_CONTEXTS = 256


def lacks_thresholds(
    log: Log, column: str, variable: Variable, options: Mapping[str, Entry]
) -> bool:
    """Say whether a column holds measurements, and not the variable's states with a few slips."""
    if "thresholds" in options or column not in log or not log.is_numeric(column):
        return False
    states = log.lenient_states(column, variable.states)
    meant = not options.keys().isdisjoint(("scale", "states", "valid"))
    return meant or bool(np.sum(states == UNKNOWN) > 0.01 * np.sum(states >= 0))


def choose_thresholds(
    log: Log,
    structure: Structure,
    known: Mapping[str, Ints],
    columns: Mapping[str, str],
    options: Mapping[str, Entry],
    scale: Decimal,
) -> tuple[str, ...]:
    """Return the thresholds that best tell apart what these variables depend on.

    `columns` has each variable's column, and `known` the states that need no thresholds.
    """
    first = structure.network[next(iter(columns))]
    count = len(options["states"].items() if "states" in options else first.states) - 1
    values = {column: valid_values(log.numbers(column), options) for column in columns.values()}
    pooled = np.concatenate([values[column] for column in columns.values()])
    contexts = _contexts([_neighbours(structure, name, known, len(log)) for name in columns])
    rows = np.flatnonzero(~np.isnan(pooled))
    if len(rows) > _SAMPLE:
        rows = np.random.default_rng(0).choice(rows, _SAMPLE, replace=False)
    pooled, contexts = pooled[rows], contexts[rows]
    if len(np.unique(contexts)) == 1:
        # With nothing to tell apart, each state gets an equal share of the readings.
        shares = np.quantile(pooled, np.arange(1, count + 1) / (count + 1))
        contexts = np.searchsorted(shares, pooled)
    raw = to_raw(pooled, scale)
    edges = candidate_thresholds(raw, contexts)
    if len(edges) < count:
        raise InputError(
            f"{first.name} has {count + 1} states, but column {columns[first.name]!r} has too few "
            f"different values at scale {scale:f} to tell them apart; write its thresholds",
            log.place,
        )
    cuts = _cuts(np.searchsorted(edges, raw, "right"), len(edges) + 1, contexts, count)
    return tuple(in_units(int(edges[cut]), scale) for cut in cuts)


def valid_values(values: Floats, options: Mapping[str, Entry]) -> Floats:
    ends = [float(end.decimal()) for end in options["valid"].items()] if "valid" in options else []
    return np.where((values < min(ends)) | (values > max(ends)), np.nan, values) if ends else values


def _neighbours(
    structure: Structure, name: str, known: Mapping[str, Ints], rows: int
) -> list[Ints]:
    """Return the states of a variable's parents, or failing those, of its children."""
    network = structure.network
    parents = structure.uses[name].parents if name in structure.uses else ()
    for names in (parents, network.children[name]):
        if any((known[other] >= 0).any() for other in names):
            return [known[other] for other in names]
    return [np.full(rows, -1)]


def _contexts(neighbours: Sequence[list[Ints]]) -> Ints:
    """Number the combinations of neighbours' states, for all variables' rows end to end."""
    width, rows = max(map(len, neighbours)), len(neighbours[0][0])
    absent = np.full(rows, -1, np.int16)
    axes = (
        np.concatenate([own[axis] if axis < len(own) else absent for own in neighbours])
        for axis in range(width)
    )
    kinds = distinct_rows(axes, rows * len(neighbours))[1]
    rank = np.argsort(np.argsort(-np.bincount(kinds), kind="stable"))
    return np.minimum(rank, _MOST_CONTEXTS)[kinds]


def _cuts(bins: Ints, size: int, contexts: Ints, count: int) -> list[int]:
    """Return the cuts between fine bins whose ranges are purest by Gini's measure.

    Contexts weigh more alike than their rows do, or a rare event would get no state of its own.
    """
    squares, totals = np.zeros((2, size + 1, size + 1))
    for context in np.unique(contexts):
        own = bins[contexts == context]
        below = np.append(0, np.cumsum(np.bincount(own, minlength=size))) / np.sqrt(len(own))
        within = below - below[:, None]
        squares, totals = squares + within**2, totals + within
    # Dynamic programming over the ranges from fine bin i up to, but not including, j.
    purity = np.where(totals > 0, squares / np.maximum(totals, 1e-12), -np.inf)
    best, starts = purity[0], []
    for _ in range(count):
        options = (best[:, None] + purity).round(9)
        best = options.max(0)
        starts.append(options.argmax(0))
    ends = [size]
    for start in reversed(starts):
        ends.append(int(start[ends[-1]]))
    return [end - 1 for end in reversed(ends[1:])]
