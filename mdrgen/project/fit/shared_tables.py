"""Counting tables that many ground variables share, and finding which of them a log can settle."""

from collections.abc import Mapping, Sequence, Set
from dataclasses import dataclass
from math import prod

import numpy as np

from mdrgen.common.arrays import Bools, Floats, Ints
from mdrgen.network.model.network import Count, Network
from mdrgen.network.model.sampling import parents_first
from mdrgen.program.sensors import SILENT
from mdrgen.schemata.grounding import Structure

PSEUDO_COUNT = 0.5
"""Added to every count, so that what was not seen is not impossible."""

_BATCH = 2000
"""Rows that are compared with each state of a hidden variable at once. More take more memory."""


def normalised(counts: Floats) -> Floats:
    return counts / counts.sum(-1, keepdims=True)


@dataclass(frozen=True, eq=False)
class TableCounts:
    """One shared table's counts, over the cases where a whole family was logged."""

    counts: Floats
    variables: int


def with_combinations(network: Network, logged: Mapping[str, Ints], rows: int) -> dict[str, Ints]:
    """Return every variable's state in each row, or `SILENT`; combinations follow from members."""
    unknown = np.full(rows, SILENT, np.int16)
    known = {name: logged.get(name, unknown) for name in network.names()}
    for variable in parents_first(network):
        if isinstance(count := variable.table, Count):
            sure, open_ = np.zeros(rows, np.int32), np.zeros(rows, np.int32)
            for parent, matching in zip(variable.parents, count.matching, strict=True):
                sure += np.isin(known[parent], matching)
                open_ += known[parent] < 0
            undecided = np.where(sure + open_ < count.at_least, 0, known[variable.name])
            known[variable.name] = np.where(sure >= count.at_least, 1, undecided).astype(np.int16)
    return known


def settled(network: Network, logged: Mapping[str, Ints], name: str) -> Ints | None:
    """Return a hidden variable's state in each row, if its children's readings always settle it.

    That holds for the `case` of a fitted tree. Where gaps leave it open, its state is `SILENT`.
    """
    children = [network[child] for child in network.children[name] if child in logged]
    tables = {c.name: c.table for c in children if c.parents == (name,)}
    allows = {c: t.T > 0 for c, t in tables.items() if not isinstance(t, Count) and not t.all()}
    if not allows or not (whole := whole_rows(logged, list(allows))).any():
        return None
    readings = np.column_stack([logged[child] for child in allows])
    states = np.full(len(readings), SILENT, np.int16)
    for start in range(0, len(readings), _BATCH):
        own = readings[start : start + _BATCH].T
        possible = np.logical_and.reduce(
            [
                each[read] | (read < 0)[:, None]
                for each, read in zip(allows.values(), own, strict=True)
            ]
        )
        states[start : start + _BATCH] = np.where(possible.sum(1) == 1, possible.argmax(1), SILENT)
    return states if (states[whole] >= 0).all() else None


def tally(
    structure: Structure, known: Mapping[str, Ints], counted: Sequence[str]
) -> dict[int, TableCounts]:
    """Count the whole families of these variables, by the index of their shared table."""
    tallies: dict[int, TableCounts] = {}
    for name in counted:
        use = structure.uses[name]
        family = (*use.parents, name)
        shape = [len(structure.network[member].states) for member in family]
        whole = whole_rows(known, family)
        cells = np.ravel_multi_index([known[member][whole] for member in family], shape)
        counts = np.bincount(cells, minlength=prod(shape)).reshape(shape).astype(float)
        before = tallies.get(use.schema, TableCounts(np.zeros(shape), 0))
        tallies[use.schema] = TableCounts(before.counts + counts, before.variables + 1)
    return tallies


def whole_rows(known: Mapping[str, Ints], family: Sequence[str]) -> Bools:
    return np.logical_and.reduce([known[member] >= 0 for member in family])


def learnable(
    structure: Structure,
    known: Mapping[str, Ints],
    tallies: Mapping[int, TableCounts],
    written: Sequence[Floats | None],
) -> dict[int, Floats]:
    """Return the counts of each table that the log can settle.

    A table whose family is never logged in full can be learned if other tables say what its hidden
    parents are. Those must be learned from the log too, unless it has no written numbers to keep.
    """
    direct = {index for index, own in tallies.items() if own.counts.any()}
    found = set(direct)
    numbered = {index for index, table in enumerate(written) if table is not None}
    for firm in (direct, direct | numbered):
        open_ = tallies.keys() - found - firm
        hinted = _hinted(structure, known, firm) if open_ else {}
        for name, use in structure.uses.items():
            if (
                use.schema in open_
                and np.all([known[name] >= 0, *(hinted[p] for p in use.parents)], 0).any()
            ):
                found.add(use.schema)
    return {index: tallies[index].counts for index in sorted(found)}


def _hinted(structure: Structure, known: Mapping[str, Ints], firm: Set[int]) -> dict[str, Bools]:
    """Say for each variable in which rows it is known, or one of the `firm` tables tells of it."""
    hinted = {name: known[name] >= 0 for name in structure.network.names()}
    for name, use in structure.uses.items():
        for parent in use.parents if use.schema in firm else ():
            hinted[parent] |= known[name] >= 0
    for variable in parents_first(structure.network):
        tabled = variable.name in structure.uses
        if variable.parents and (not tabled or structure.uses[variable.name].schema in firm):
            hinted[variable.name] |= np.all([hinted[parent] for parent in variable.parents], 0)
    return hinted


def smoothed(counts: Floats, written: Floats | None) -> Floats:
    """Return a table from counts. Rows with few cases lean to the numbers that were written."""
    states = counts.shape[-1]
    lean = 1 / states if written is None else 0.999 * written + 0.001 / states
    return normalised(counts + PSEUDO_COUNT * states * lean)
