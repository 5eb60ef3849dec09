"""Ordering nodes so that one's last edges are the next one's first, and are stored once."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

from mdrgen.program.diagram import Ref

_LONGEST_OVERLAP = 4
"""Longer ones are rare, and looking for them would take time quadratic in a sensor's states."""


@dataclass(frozen=True, slots=True)
class Strip:
    """A row of cells, and where in it each of some nodes starts."""

    cells: list[Ref]
    nodes: list[int]
    starts: list[int]


def strips(nodes: Sequence[int], children: Sequence[tuple[Ref, ...]]) -> list[Strip]:
    """Join nodes of one width into few cells: greedily, the longest overlaps first."""
    width = len(children[nodes[0]])
    following: dict[int, tuple[int, int]] = {}
    last_of = {node: node for node in nodes}
    first_of = dict(last_of)
    for overlap in range(min(width - 1, _LONGEST_OVERLAP), 0, -1):
        waiting: dict[tuple[Ref, ...], list[int]] = {}
        for first in last_of:
            waiting.setdefault(children[first][:overlap], []).append(first)
        for last in list(first_of):
            fitting = waiting.get(children[last][-overlap:])
            if not fitting:
                continue
            # A strip that was joined to its own start would be a ring.
            pick = -2 if fitting[-1] == first_of[last] else -1
            if len(fitting) >= -pick:
                first = fitting.pop(pick)
                following[last] = first, overlap
                head, tail = first_of.pop(last), last_of.pop(first)
                last_of[head], first_of[tail] = tail, head
    return [_strip(first, following, children) for first in last_of]


def _strip(
    node: int, following: dict[int, tuple[int, int]], children: Sequence[tuple[Ref, ...]]
) -> Strip:
    cells, nodes, starts = list(children[node]), [node], [0]
    while node in following:
        node, overlap = following[node]
        nodes.append(node)
        starts.append(len(cells) - overlap)
        cells += children[node][overlap:]
    return Strip(cells, nodes, starts)


def dovetailed(groups: Sequence[list[Strip]]) -> list[list[Strip]]:
    """Reorder each group's strips so that, where it can be, a group ends as the next begins."""
    ordered = [list(group) for group in groups]
    start_is_fixed = False
    for group, following in pairwise(ordered):
        starts = {strip.cells[0]: index for index, strip in enumerate(following)}
        movable = range(start_is_fixed and len(group) > 1, len(group))
        end = next((index for index in movable if group[index].cells[-1] in starts), None)
        start_is_fixed = end is not None
        if end is not None:
            group.append(group.pop(end))
            following.insert(0, following.pop(starts[group[-1].cells[-1]]))
    return ordered
