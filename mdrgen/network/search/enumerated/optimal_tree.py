"""The optimal tree for a grid of readings, and a greedy one where the grid is too large for it."""

from dataclasses import dataclass, replace

import numpy as np

from mdrgen.common.arrays import Floats, Ints
from mdrgen.common.jit import kernel
from mdrgen.network.search.accept import admits, assign, narrow
from mdrgen.network.search.enumerated.cells import Cells
from mdrgen.network.search.enumerated.plan import STOP, Plan, room_for_nodes
from mdrgen.network.search.tree_values import (
    MOST_ASSIGNMENTS,
    Stopping,
    assignments,
    axis_table,
    fill_values,
)

_ROUGH_FROM = 10**7
"""Assignments past which a tree that need not be proved optimal is found in single precision."""

_ROUGH_BRANCH = 3e-6
"""The least price of a branch in a rough objective, as a share of the cheapest read. A lower one is
lost in rounding, and so no longer picks the smaller of two trees that cost the same."""

_GREEDY_WORK = 4e8
"""Assignments, over all parts that `greedy_tree` solves exactly. More make a cheaper tree."""

_LEAST_PER_CELL = 1.5**12
"""However large the grid, parts with this many assignments to a cell are solved exactly."""


@dataclass(frozen=True)
class Objective:
    """What a tree pays per unit of expected cost, per branch, and per leaf that can happen."""

    cost: float
    branch: float
    leaf: float = 0.0
    rough: bool = False
    """Whether seven digits of it will do. That halves the memory, and much of the time."""

    def sized_for(self, cells: Cells) -> "Objective":
        """Make it rough for a large grid, unless some read costs too little to tell from none."""
        cheapest = min((axis.price for axis in cells.axes), default=0) * self.cost
        if assignments(cells.shape) <= _ROUGH_FROM or cheapest <= 1e-3:
            return self
        return replace(self, rough=True, branch=max(self.branch, _ROUGH_BRANCH * cheapest))


def optimal_tree(cells: Cells, objective: Objective, steps: float) -> tuple[Plan, Ints] | None:
    """Return the best tree and where each cell ends, as a place in its `branches.ravel()`.

    Return None if it has too many nodes. `steps` is the size of the whole job.
    """
    plan = Plan.empty(room_for_nodes(cells), max(cells.shape, default=1))
    ends = np.zeros(len(cells.mass), np.int32)
    if cells.may_stop():
        plan.branches[0, 0] = STOP
        return plan.first(1), ends
    charges = [*((axis.price, [i]) for i, axis in enumerate(cells.axes)), *cells.shared]
    charges = [(price * objective.cost, axes) for price, axes in charges]
    weights, never = np.array(cells.shape) * float(objective.branch), np.full(len(cells.shape), -1)
    intervals = cells.low, cells.high, cells.coding.sums
    stopping = Stopping(cells.mass[:, None], *intervals, np.zeros(1), objective.leaf, never, 0)
    value = np.empty(assignments(cells.shape), np.float32 if objective.rough else float)
    fill_values(value, cells.shape, charges, weights, stopping, steps)
    tie = 4 * float(np.finfo(value.dtype).eps)
    low, high = (np.pad(rows, ((0, 1), (0, 0))) for rows in (cells.low, cells.high))
    sums, table = cells.coding.sums, axis_table(cells.shape)
    nodes = _extract.sized(steps)(
        table, weights, tie, value, low, high, sums, plan.reads, plan.branches, ends
    )
    return (plan.first(nodes), ends) if nodes else None


@kernel
def _extract(
    table: Ints,
    weights: Floats,
    tie: float,
    value: Floats,
    low: Ints,
    high: Ints,
    sums: Ints,
    reads: Ints,
    branches: Ints,
    ends: Ints,
) -> int:
    """Write the best tree, and return its nodes, or 0 if they do not fit. Ties go to early axes."""
    radix, rows, strides = table[0, :-1], table[1], table[2]
    axes = len(radix)
    spare, nodes = len(low) - 1, 1
    offsets = np.zeros(rows[0], np.int64)
    waiting = [(len(value) - 1, 0, 0, 0)]
    while waiting:
        at, first_row, parent, branch = waiting.pop()
        count, chosen, least = 1, -1, np.inf
        for axis in range(axes):
            stride = strides[axis + 1]
            if at // stride % (radix[axis] + 1) == radix[axis]:
                read = weights[axis]
                for outcome in range(1, radix[axis] + 1):
                    read += value[at - outcome * stride]
                if read < least - tie * abs(read):
                    chosen, least = axis, read
                for i in range(count, count * radix[axis]):
                    offsets[i] = offsets[i - count] + rows[axis + 1]
                count *= radix[axis]
        assign(low, high, spare, low, high, first_row)
        for i in range(count):
            narrow(low, high, spare, low, high, first_row + offsets[i])
        if admits(low, high, spare, sums):
            branches[parent, branch] = STOP
            for i in range(count):
                ends[first_row + offsets[i]] = parent * branches.shape[1] + branch
            continue
        if nodes == len(reads):
            return 0
        branches[parent, branch], reads[nodes] = nodes, chosen
        for outcome in range(radix[chosen]):
            child = at - (radix[chosen] - outcome) * strides[chosen + 1]
            waiting.append((child, first_row + outcome * rows[chosen + 1], nodes, outcome))
        nodes += 1
    return nodes


def greedy_tree(cells: Cells, objective: Objective) -> Plan | None:
    """Read the most influential axis until what is left is small. None if it grows too large."""
    per_cell = max(_GREEDY_WORK / len(cells.mass), _LEAST_PER_CELL)
    plan, nodes = Plan.empty(room_for_nodes(cells), max(cells.shape)), 1
    waiting = [(cells, list(range(len(cells.axes))), 0, 0)]
    while waiting:
        part, axes, parent, branch = waiting.pop()
        if part.may_stop() or assignments(part.shape) <= min(
            per_cell * len(part.mass), MOST_ASSIGNMENTS
        ):
            tree, _ = optimal_tree(part, objective, _GREEDY_WORK) or (None, None)
            if tree is None or nodes + len(tree.reads) > len(plan.reads):
                return None
            plan.graft(tree, axes, (parent, branch), nodes)
            nodes += len(tree.reads) - 1
        elif nodes == len(plan.reads):
            return None
        else:
            axis = int(np.argmax(part.influence()))
            plan.reads[nodes], plan.branches[parent, branch] = axes[axis], nodes
            rest = axes[:axis] + axes[axis + 1 :]
            waiting += [(child, rest, nodes, i) for i, child in enumerate(part.split(axis))]
            nodes += 1
    return plan.first(nodes)
