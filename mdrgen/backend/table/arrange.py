"""The ways to place a diagram's nodes in a row of cells, before a cell's width is chosen."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from mdrgen.backend.table.layout import Layout, Silence, Tags, bytes_for
from mdrgen.backend.table.overlap import Strip, dovetailed, strips
from mdrgen.backend.table.pool import Pool, planes, pools
from mdrgen.common.arrays import Ints
from mdrgen.program.diagram import IMPOSSIBLE, Diagram, Ref
from mdrgen.program.signature import Signature


@dataclass(frozen=True, eq=False)
class Arrangement:
    """A table but for the packing of its cells. Its layout has the least width that holds them."""

    layout: Layout
    directory: bytes
    cells: Ints
    pool: bytes
    nodes: int


class Kind(NamedTuple):
    """What the nodes of one group have in common."""

    sensor: int
    top_state: int
    silent: bool

    def tag(self, tags: Tags) -> int:
        return (
            (self.silent and tags.silence == "tagged")
            | (self.top_state * tags.states_vary) << tags.state_shift
            | (self.sensor * tags.has_sensor) << tags.sensor_shift
        )


@dataclass(frozen=True, eq=False)
class _Placement:
    """Groups of nodes in a row of cells that still hold `Ref`s."""

    kinds: Sequence[Kind]
    cells: Ints
    pointers: Ints
    ends: list[int]
    """Of each group, the pointer after its last node's."""

    shift: int


def arrangements(diagram: Diagram, signature: Signature) -> Iterator[Arrangement]:
    """Yield each arrangement that can hold the diagram and may turn out the smallest."""
    children = [node.children for node in diagram.nodes]
    impossible = diagram.root == IMPOSSIBLE or any(IMPOSSIBLE in refs for refs in children)
    stores = pools(diagram.answers, impossible, signature)
    groups = _groups(diagram)
    tags = tags_for(list(groups))
    if not children:
        for pool in stores:
            root = int(_pointers(np.zeros(0, np.int64), 0, pool)[diagram.root])
            layout = Layout("grouped", pool.leaves, tags, root, first_leaf=0, cells=0, edge_bits=8)
            yield Arrangement(layout, b"", np.zeros(0, np.int64), pool.data, 0)
        return

    packings = [(0, {kind: strips(nodes, children) for kind, nodes in groups.items()})]
    if all(kind.top_state + kind.silent == 1 for kind in groups):
        packings.append((1, {kind: [_pairs(nodes, children)] for kind, nodes in groups.items()}))
    orders = [sorted(groups, reverse=True)]
    if tags.sensor_shift:
        # Tags are stored in any case, so the scan may as well begin with the root's group.
        orders.insert(0, sorted(groups, key=lambda kind: -groups[kind][-1]))
    for kinds in orders:
        for shift, packed in packings:
            placed = _place(kinds, [packed[kind] for kind in kinds], len(children), shift)
            for pool in stores:
                yield from _with_directory(placed, diagram.root, tags, pool)


def _groups(diagram: Diagram) -> dict[Kind, list[int]]:
    groups: dict[tuple[int, int, bool], list[int]] = {}
    for index, node in enumerate(diagram.nodes):
        kind = node.sensor, len(node.branches) - 1, node.silent is not None
        groups.setdefault(kind, []).append(index)
    return {Kind(*kind): nodes for kind, nodes in groups.items()}


def tags_for(kinds: list[Kind]) -> Tags:
    """Return the fields that a tag needs to tell these kinds of node apart."""
    silent = [kind.silent for kind in kinds]
    silence: Silence = "never" if not any(silent) else "always" if all(silent) else "tagged"
    tops = {kind.top_state for kind in kinds}
    return Tags(silence, max(tops, default=1), len(tops) > 1, has_sensor=True)


def _pairs(nodes: list[int], children: list[tuple[Ref, ...]]) -> Strip:
    cells = [ref for node in nodes for ref in children[node]]
    return Strip(cells, nodes, list(range(0, len(cells), 2)))


def _pointers(nodes: Ints, first_leaf: int, pool: Pool) -> Ints:
    """Return the pointer of every `Ref`, as an array that a negative one indexes from the end."""
    answers = pool.places[::-1] + first_leaf + pool.leaves.impossible
    return np.concatenate([nodes, answers, [first_leaf]])


def _place(kinds: list[Kind], groups: list[list[Strip]], count: int, shift: int) -> _Placement:
    """Lay groups end to end. With no shift, one's last cell may also be the next one's first."""
    cells: list[Ref] = []
    ends: list[int] = []
    pointers = [0] * count
    for group in groups if shift else dovetailed(groups):
        if not shift and ends and ends[-1] < len(cells) and cells[-1] == group[0].cells[0]:
            cells.pop()
        for strip in group:
            for node, start in zip(strip.nodes, strip.starts, strict=True):
                pointers[node] = (len(cells) + start) >> shift
            cells += strip.cells
        ends.append(pointers[group[-1].nodes[-1]] + 1)
    return _Placement(kinds, np.array(cells), np.array(pointers), ends, shift)


def _with_directory(placed: _Placement, root: Ref, tags: Tags, pool: Pool) -> Iterator[Arrangement]:
    first_leaf = placed.ends[-1]
    pointers = _pointers(placed.pointers, first_leaf, pool)
    cells = pointers[placed.cells]
    start, bits = int(pointers[root]), max(1, int(cells.max()).bit_length())
    base = Layout("grouped", pool.leaves, tags, start, first_leaf, len(cells), bits, placed.shift)

    def arranged(tags: Tags, entries: list[int], marks: list[int]) -> Arrangement:
        entry_bytes = bytes_for(max(entries))
        tag_bytes = bytes_for(max(marks)) if tags.has_sensor or tags.sensor_shift else 0
        layout = replace(
            base, tags=tags, groups=len(entries), entry_bytes=entry_bytes, tag_bytes=tag_bytes
        )
        directory = planes(entries, entry_bytes) + planes(marks, tag_bytes)
        return Arrangement(layout, directory, cells, pool.data, len(placed.pointers))

    # The walker scans the directory from its end.
    kinds = placed.kinds[::-1]
    entries = (np.diff(placed.ends, prepend=0).tolist() if base.summed else placed.ends)[::-1]
    yield arranged(tags, entries, [kind.tag(tags) for kind in kinds])

    # Where the groups are in the order of their sensors, a group's number can be its sensor. One
    # that is never read then gets an entry of 0, which a scan passes over.
    sensors = [kind.sensor for kind in kinds]
    if sensors == sorted(set(sensors)):
        plain = replace(tags, has_sensor=False)
        spread, marks = [0] * (sensors[-1] + 1), [0] * (sensors[-1] + 1)
        for kind, entry in zip(kinds, entries, strict=True):
            spread[kind.sensor], marks[kind.sensor] = entry, kind.tag(plain)
        yield arranged(plain, spread, marks)
