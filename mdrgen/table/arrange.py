"""The ways to place a diagram's nodes in a row of cells, before a cell's width is chosen."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from graphlib import CycleError, TopologicalSorter
from typing import NamedTuple

import numpy as np

from mdrgen.arrays import Ints
from mdrgen.program.signature import Signature
from mdrgen.table.chain import chained_cells
from mdrgen.table.diagram import IMPOSSIBLE, Diagram, Ref
from mdrgen.table.layout import Layout, Lookup, Silence, Tags, bytes_for
from mdrgen.table.overlap import Strip, dovetailed, strips
from mdrgen.table.pool import Pool, planes, pools

_MOST_INLINE_NODES = 256
"""Far past the size at which a directory repays its code."""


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

    sizes: list[int]
    """Of each group, its cells."""

    shift: int


def arrangements(diagram: Diagram, signature: Signature) -> Iterator[Arrangement]:
    """Yield each arrangement that can hold the diagram and may turn out the smallest."""
    children = [node.children for node in diagram.nodes]
    impossible = diagram.root == IMPOSSIBLE or any(IMPOSSIBLE in refs for refs in children)
    stores = pools(diagram.answers, impossible, signature)
    groups = _groups(diagram)
    tags = tags_for(list(groups))
    if len(children) <= _MOST_INLINE_NODES:
        yield from (_inline(diagram, groups, tags, pool) for pool in stores)
    if not children:
        return

    packings = [(0, {kind: strips(nodes, children) for kind, nodes in groups.items()})]
    if all(kind.top_state + kind.silent == 1 for kind in groups):
        packings.append((1, {kind: [_pairs(nodes, children)] for kind, nodes in groups.items()}))
    layers = _layers(groups, children)
    orders: list[tuple[Lookup, list[Kind]]] = [("grouped", sorted(groups, reverse=True))]
    if tags.sensor_shift:
        # Tags are stored in any case, so the scan may as well begin with the root's group.
        nearest_first = sorted(groups, key=lambda kind: -groups[kind][-1])
        orders.insert(0, ("grouped", nearest_first))
    if layers and len(layers) > 1:
        orders.append(("layered", layers))
    for lookup, kinds in orders:
        for shift, packed in packings:
            joined = lookup == "grouped" and not shift
            placed = _place(kinds, [packed[kind] for kind in kinds], len(children), shift, joined)
            for pool in stores:
                yield from _with_directory(lookup, placed, diagram.root, tags, pool)
    if all(kind.top_state == 1 and not kind.silent for kind in groups):
        # Leaves take no room among the pointers here, so the smallest pool is the best.
        yield _chained(diagram, tags, min(stores, key=lambda pool: len(pool.data)))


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


def _layers(groups: dict[Kind, list[int]], children: list[tuple[Ref, ...]]) -> list[Kind] | None:
    """Return the groups in an order in which every edge leads forward, if there is one."""
    kinds = list(groups)
    group_of = {node: group for group, nodes in enumerate(groups.values()) for node in nodes}
    later = {
        group: sorted({group_of[ref] for node in nodes for ref in children[node] if ref >= 0})
        for group, nodes in enumerate(groups.values())
    }
    try:
        return [kinds[group] for group in TopologicalSorter(later).static_order()][::-1]
    except CycleError:
        return None


def _pointers(nodes: Ints, first_leaf: int, pool: Pool) -> Ints:
    """Return the pointer of every `Ref`, as an array that a negative one indexes from the end."""
    answers = pool.places[::-1] + first_leaf + pool.leaves.impossible
    return np.concatenate([nodes, answers, [first_leaf]])


def _bits(cells: Ints) -> int:
    return max(1, int(cells.max(initial=0)).bit_length())


def _inline(diagram: Diagram, groups: dict[Kind, list[int]], tags: Tags, pool: Pool) -> Arrangement:
    tag_of = {node: kind.tag(tags) for kind, nodes in groups.items() for node in nodes}
    sizes = np.array([1 + len(node.children) for node in diagram.nodes], np.int64)
    starts = sizes.cumsum() - sizes
    first_leaf = int(starts.max(initial=-1)) + 1
    pointers = _pointers(starts, first_leaf, pool).tolist()
    row: list[int] = []
    for index, node in enumerate(diagram.nodes):
        row += [tag_of[index], *(pointers[ref] for ref in node.children)]
    cells = np.array(row, np.int64)
    bits = _bits(cells) if row else 8
    layout = Layout("inline", pool.leaves, tags, pointers[diagram.root], first_leaf, len(row), bits)
    return Arrangement(layout, b"", cells, pool.data, len(diagram.nodes))


def _chained(diagram: Diagram, tags: Tags, pool: Pool) -> Arrangement:
    sensor_bits = max(node.sensor for node in diagram.nodes).bit_length()
    cells, root = chained_cells(diagram, _pointers(np.zeros(0, np.int64), 0, pool), sensor_bits)
    count, bits = len(cells), _bits(cells)
    if bits < 16:
        # Packed, such cells would straddle three bytes, which doubles an 8-bit processor's cycles.
        bits = 8 * bytes_for(int(cells.max()))
    layout = Layout("chained", pool.leaves, tags, root, count, count, bits, sensor_bits=sensor_bits)
    return Arrangement(layout, b"", cells, pool.data, len(diagram.nodes))


def _place(
    kinds: list[Kind], groups: list[list[Strip]], count: int, shift: int, joined: bool
) -> _Placement:
    """Lay groups end to end. If `joined`, one's last cell may also be the next one's first."""
    cells: list[Ref] = []
    ends: list[int] = []
    pointers, sizes = [0] * count, []
    for group in dovetailed(groups) if joined else groups:
        if joined and ends and ends[-1] < len(cells) and cells[-1] == group[0].cells[0]:
            cells.pop()
        before = len(cells)
        for strip in group:
            for node, start in zip(strip.nodes, strip.starts, strict=True):
                pointers[node] = (len(cells) + start) >> shift
            cells += strip.cells
        ends.append(pointers[group[-1].nodes[-1]] + 1)
        sizes.append(len(cells) - before)
    return _Placement(kinds, np.array(cells), np.array(pointers), ends, sizes, shift)


def _with_directory(
    lookup: Lookup, placed: _Placement, root: Ref, tags: Tags, pool: Pool
) -> Iterator[Arrangement]:
    first_leaf = placed.ends[-1]
    pointers = _pointers(placed.pointers, first_leaf, pool)
    cells = pointers[placed.cells]
    if lookup == "layered":
        ahead = cells - np.repeat(placed.ends, placed.sizes) + pool.leaves.count
        cells = np.where(placed.cells < 0, cells - first_leaf, ahead)
    start, bits = int(pointers[root]), _bits(cells)
    base = Layout(lookup, pool.leaves, tags, start, first_leaf, len(cells), bits, placed.shift)

    def arranged(tags: Tags, entries: list[int], marks: list[int]) -> Arrangement:
        entry_bytes = bytes_for(max(entries))
        tag_bytes = bytes_for(max(marks)) if tags.has_sensor or tags.sensor_shift else 0
        layout = replace(
            base, tags=tags, groups=len(entries), entry_bytes=entry_bytes, tag_bytes=tag_bytes
        )
        directory = planes(entries, entry_bytes) + planes(marks, tag_bytes)
        return Arrangement(layout, directory, cells, pool.data, len(placed.pointers))

    # Layers are scanned from the directory's start, and other groups from its end.
    step = 1 if lookup == "layered" else -1
    kinds = placed.kinds[::step]
    entries = (np.diff(placed.ends, prepend=0).tolist() if base.summed else placed.ends)[::step]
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
