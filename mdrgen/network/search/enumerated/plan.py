"""A diagram while it is searched for: arrays of branches, with no answers chosen yet."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from mdrgen.common.arrays import Ints
from mdrgen.network.problem.problem import Problem
from mdrgen.network.search.enumerated.cells import Axis, Cells

DEAD_END = -1
"""A branch that only impossible readings take."""

STOP = -2
"""A branch that ends in an answer: any that all of the cells which come there accept."""

NO_BRANCH = -3
"""Padding, in the row of a node with fewer branches than the widest."""

MOST_NODES = 500_000
"""A larger diagram fits on no mote, and takes minutes to encode and certify."""


@dataclass(frozen=True, eq=False)
class Plan:
    """Node 0 reads nothing, and its branch 0 leads to the root."""

    reads: Ints
    """(nodes,) What each node reads: an axis of the grid, or after `by_sensor` a sensor."""

    branches: Ints
    """(nodes, widest) A node's index, or one of the ends above."""

    @classmethod
    def empty(cls, nodes: int, widest: int) -> "Plan":
        return cls(np.zeros(nodes, np.int32), np.full((nodes, widest), NO_BRANCH, np.int32))

    def first(self, nodes: int) -> "Plan":
        return Plan(self.reads[:nodes].copy(), self.branches[:nodes].copy())

    def graft(self, tree: "Plan", reads: Sequence[int], edge: tuple[int, int], first: int) -> None:
        """Hang a tree from a branch, as the nodes from `first` on. `reads` renumbers its axes."""
        added = slice(first, first + len(tree.reads) - 1)
        moved = np.where(tree.branches >= 0, tree.branches + first - 1, tree.branches)
        self.reads[added] = np.take(reads, tree.reads[1:])
        self.branches[added, : moved.shape[1]], self.branches[edge] = moved[1:], moved[0, 0]

    @property
    def size(self) -> int:
        """The branches in all, to which a table's bytes are nearly proportional."""
        return int(np.count_nonzero(self.branches != NO_BRANCH))


def room_for_nodes(cells: Cells) -> int:
    """Return the most nodes that a plan may have: what a full tree needs, within a memory limit."""
    widest = max(cells.shape, default=1)
    return min(len(cells.mass) + 1, 2**25 // widest, MOST_NODES)


def by_sensor(plan: Plan, problem: Problem, axes: Sequence[Axis]) -> Plan:
    """Turn each node that reads a whole reply into a small tree that reads its sensors in turn."""
    widest = max((int(axis.outcomes.max()) + 1 for axis in axes), default=1)
    if all(len(axis.sensors) == 1 for axis in axes):
        sensors = np.array([axis.sensors[0] for axis in axes] or [0], np.int32)
        return Plan(sensors[plan.reads], plan.branches)
    arities = problem.arities
    reads = plan.reads.tolist()
    branches = [[int(plan.branches[0, 0])], *([] for _ in reads[1:])]
    for node in range(1, len(reads)):
        axis = axes[reads[node]]
        waiting = [(node, 0, list(range(len(axis.outcomes))))]
        while waiting:
            at, depth, outcomes = waiting.pop()
            reads[at] = axis.sensors[depth]
            taken: list[list[int]] = [[] for _ in range(arities[reads[at]] + 1)]
            for outcome in outcomes:
                taken[axis.outcomes[outcome, depth]].append(outcome)
            for group in filter(None, taken):
                ends = set(plan.branches[node, group].tolist())
                if len(group) == 1 or (len(ends) == 1 and STOP not in ends):
                    branches[at].append(ends.pop())
                else:
                    branches[at].append(len(reads))
                    waiting.append((len(reads), depth + 1, group))
                    reads.append(0)
                    branches.append([])
    padded = [row + [NO_BRANCH] * (widest - len(row)) for row in branches]
    return Plan(np.array(reads, np.int32), np.array(padded, np.int32))
