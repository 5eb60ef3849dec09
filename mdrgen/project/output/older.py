"""Reads the output folders of earlier releases, and brings them up to today's classes.

Format 1 is from mdrgen 0.1, and format 2 from 0.2. Where their records only lack a key, its default
in `records` says what they meant. This module holds every other difference. The largest is that
they may have tables in three layouts that are no longer written.
"""

from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from itertools import accumulate
from typing import Any

from mdrgen.backend.table.compiled import FORMAT
from mdrgen.backend.table.decode import Place, cell_at, linked_diagram, number_at
from mdrgen.backend.table.encode import encodings
from mdrgen.backend.table.table import Table
from mdrgen.program.signature import Signature
from mdrgen.project.build import Build
from mdrgen.project.output import records
from mdrgen.project.output.stored import from_record


def migrated(record: records.Build) -> records.Build:
    """Correct an older record in place, so that `restored` can read it, and return it."""
    deployment = record.deployment  # It has a sensor's states only in the network.
    variables = (record.variables[index] for index in record.networks[deployment.network])
    states = {variable.name: variable.states for variable in variables}
    for name, spec in [*deployment.sensors.items(), *deployment.labels.items()]:
        spec.states = states[name]
    for solution in record.solutions:
        if (table := solution.table).layout.lookup in ("inline", "layered", "chained"):
            retired: Any = _RetiredTable(table.data, from_record(table.layout), table.nodes)
            solution.table = retired  # `from_record` leaves it as it is.
    return record


def upgraded(build: Build) -> Build:
    """Return a build as it is written today, with new C and with tables that this C can walk."""
    if build.format == FORMAT:
        return build
    programs = {mote.solution: mote.program for mote in build.motes}
    new = {
        each: replace(each, table=each.table.current(program))
        for each, program in programs.items()
        if each and program
    }
    motes = (replace(mote, solution=mote.solution and new[mote.solution]) for mote in build.motes)
    return replace(build, motes=tuple(motes), format=FORMAT)


class _RetiredTable(Table):
    """It keeps the bytes and the digest that are in the folder's C, and in motes in the field."""

    def current(self, signature: Signature) -> Table:
        layout = self.layout
        find = partial(_chained if layout.lookup == "chained" else _inline, self)
        if layout.lookup == "layered":
            groups = range(layout.groups)
            sizes = (number_at(self, at, layout.groups, layout.entry_bytes) for at in groups)
            find = partial(_layered, self, list(accumulate(sizes)))
        return encodings(linked_diagram(self, signature, find), signature)[0]


def _inline(table: Table, at: int) -> Place:
    """There is no directory. A node's first cell is its tag, and its pointers follow."""
    return Place(0, cell_at(table, at), lambda branch: cell_at(table, at + 1 + branch))


def _layered(table: Table, ends: Sequence[int], at: int) -> Place:
    """The directory has each group's size, from the first up, and edges lead to later groups.

    A cell counts the leaves first, and then the pointers from the end of its own group.
    """
    layout, group = table.layout, bisect_right(ends, at)

    def pointer(branch: int) -> int:
        edge, leaves = cell_at(table, (at << layout.shift) + branch), layout.leaves.count
        return edge + (layout.first_leaf if edge < leaves else ends[group] - leaves)

    tag = number_at(table, layout.tags_at + group, layout.groups, layout.tag_bytes)
    return Place(group, tag, pointer)


def _chained(table: Table, at: int) -> Place:
    """A node is one cell, and has two branches. A cell that is too high for a node is a jump.

    From its low bits up, a node has its sensor, the state that leads to the next cell, and the
    cell that the other state leads to.
    """
    sensor_bits = table.layout.sensor_bits
    rest, sensor = divmod(cell_at(table, at), 1 << sensor_bits)
    other, next_state = divmod(rest, 2)

    def pointer(branch: int) -> int:
        cell = at + 1 if branch == next_state else other
        jump = cell_at(table, cell) - (table.layout.first_leaf << sensor_bits + 1)
        return cell if jump < 0 else jump

    return Place(0, sensor, pointer)
