"""One annealing pass over a plan: each branch in turn is offered another target.

A *cell* is one combination of readings, with the interval of answers that would keep the promise
for it. An *end* is a branch that stops reading. It holds the answers that all its cells accept.

The new target is an end, any node that exists, or a few new nodes above such targets. It is tried
on the cells that take the branch, and accepted by the Metropolis rule. A node can take in cells
that it was not built for, by narrowing its ends.

Nodes are visited parents first, and the cells are handed down as the pass goes. A change therefore
always sees every cell that it affects. Cells that leave a node still narrow its ends until the next
pass, which errs on the safe side.
"""

from math import log, log10
from typing import NamedTuple

import numpy as np

from mdrgen.common.arrays import Ints
from mdrgen.common.jit import helper, kernel
from mdrgen.network.search.accept import assign
from mdrgen.network.search.enumerated.anneal_state import (
    LOGGED,
    MOST_NEW,
    NODES,
    RANDOM,
    REFUSED,
    WORK,
    State,
    link,
    state_of,
    try_cells,
    undo,
    uniform,
)
from mdrgen.network.search.enumerated.plan import DEAD_END, NO_BRANCH, STOP, Plan
from mdrgen.network.search.enumerated.routing import (
    BitFields,
    PackedCells,
    RoutedPlan,
    branch_of,
    price_of,
    routed,
    seen_after,
)

_MOST_TRIED = 2048
"""The existing nodes that are tried for one branch. More find more sharing, in slower passes."""

_SAMPLED_CELLS = 48
"""A new node's sensor is chosen on this many cells. More choose better, but take longer."""

_FAMILIAR_SHARE = 0.7
"""How often a move's first new node reads a sensor that the old target could also come to read.
A higher share stays nearer to the present plan, and a lower one lets more new sensors in."""

_MOST_PASSES = 400
"""A small plan stops here, before its work is spent: more passes rarely shrink it."""

_KEPT = 12
"""The best plans that are kept. Their bytes differ, and each takes time to encode."""

_CROWDING = 0.4
"""How strongly moves prefer shared nodes. More empties rare nodes sooner, but accepts growth."""

_REBUILDS = 0.3
"""The share of moves that build a new node first. More explores further, but merges less."""

_MOST_INTERVALS = 2**24
"""The most nodes times branches times columns in a plan that is annealed. Each kept plan
holds them all, so many states in both a sensor and the answer would fill the memory."""


class Weights(NamedTuple):
    """The energy that annealing lowers is the number of a plan's branches, plus two terms."""

    cost: float
    """The weight of the expected cost."""

    crowding: float
    """The weight of log(parents) for each node. It moves branches away from nodes that have few
    parents, until those nodes can be deleted."""

    temperature: float
    rebuilds: float
    """The share of moves that start with a new node, even where one that exists would do."""


@helper
def _gather(
    state: State,
    rows: PackedCells,
    fields: BitFields,
    sensor: int,
    branch: int,
    first: int,
    last: int,
) -> int:
    """Move the cells that take a branch to the front of a range; return where they end."""
    for i in range(first, last):
        cell = state.group[i]
        if branch_of(fields, sensor, rows.word[cell]) == branch:
            state.group[i], state.group[first] = state.group[first], cell
            first += 1
    return first


@helper
def _pick_sensor(
    state: State,
    rows: PackedCells,
    fields: BitFields,
    first: int,
    last: int,
    among: int,
    greedy: bool,
) -> int:
    """Return a sensor from the bit mask `among`, or -1 if none can be read here.

    It is random or, if `greedy`, the one after which the cells' intervals disagree least.
    """
    chosen, least, widest = -1, np.inf, state.branches.shape[1]
    column = int(uniform(state) * rows.low.shape[1])
    for sensor in range(len(fields.bits)):
        known = fields.bits[sensor] & among != 0
        for i in range(first, last if known and fields.partly_read else first):
            if branch_of(fields, sensor, rows.word[state.group[i]]) > fields.silence[sensor]:
                known = False
                break
        if known:
            score = uniform(state)
            if greedy:
                for branch in range(widest):
                    state.stack[branch], state.stack[widest + branch] = 0, rows.total
                for i in range(first, min(last, first + _SAMPLED_CELLS)):
                    cell = state.group[i]
                    branch = branch_of(fields, sensor, rows.word[cell])
                    state.stack[branch] = max(state.stack[branch], rows.low[cell, column])
                    branch += widest
                    state.stack[branch] = min(state.stack[branch], rows.high[cell, column])
                state.counters[WORK] += min(last - first, _SAMPLED_CELLS) // 2
                spread = 0
                for branch in range(widest):
                    spread += max(int(state.stack[branch] - state.stack[widest + branch]), 0)
                score = (spread + 1) * (1 + score / 2)
            if score < least:
                chosen, least = sensor, score
    return chosen


@helper
def _reuse(
    state: State,
    rows: PackedCells,
    fields: BitFields,
    weights: Weights,
    slot: tuple[int, int, int, int, int],
    old: int,
    allowance: float,
    ends_only: bool,
) -> float:
    """Lead a branch to an end or an existing node, and return the energy that this adds.

    If every target would add more than `allowance`, return `REFUSED`.
    """
    # The branch, its cells as a range of `state.group`, and the bits of all that they have read.
    node, branch, first, last, above = slot
    lowest, highest, mass = rows.total, 0, 0.0
    for i in range(first, last):
        cell = state.group[i]
        lowest, highest = min(lowest, rows.high[cell, 0]), max(highest, rows.low[cell, 0])
        mass += rows.mass[cell]
    edge = node * state.branches.shape[1] + branch
    for column in range(rows.low.shape[1]):
        state.low[edge, column], state.high[edge, column] = 0, rows.total
    count = state.counters[NODES]
    tries = 0 if ends_only else min(count, _MOST_TRIED)
    state.counters[WORK] += (last - first + tries) // 4
    other, mark = int(uniform(state) * count), state.counters[LOGGED]
    for attempt in range(0 if highest <= lowest else 1, tries + 1):
        if attempt:
            other = other + 1 if other + 1 < count else 0
            if (
                (state.below[other] & above != 0)
                | (state.reach[other, 0] > lowest)
                | (state.reach[other, 1] < highest)
                | (other == old)
            ):
                continue
        target = other if attempt else STOP if mass > 0 else DEAD_END
        state.branches[node, branch] = target
        added = try_cells(state, rows, fields, first, last, old, (allowance + 1) / weights.cost)
        if added < REFUSED:
            energy = added * weights.cost + link(state, target, 1, weights.crowding)
            if energy <= allowance:
                return energy
            link(state, target, -1, 0.0)
        undo(state, mark)
    state.branches[node, branch] = STOP
    return REFUSED


@helper
def _retarget(
    state: State,
    rows: PackedCells,
    fields: BitFields,
    weights: Weights,
    slots: Ints,
    cells: int,
    old: int,
) -> int:
    """Look for another target for the group, in place of `old`; return the one to use.

    `slots` is a stack of the branches that still need a target, each as `_reuse` takes it.
    """
    trial, widest, existing = len(state.reads) - 1, state.branches.shape[1], state.counters[NODES]
    above = 0
    for i in range(cells):
        above |= state.seen[state.group[i]]
    allowance = link(state, old, -1, weights.crowding) - weights.temperature * log(uniform(state))
    rebuild = uniform(state) < weights.rebuilds
    state.counters[LOGGED] = 0
    slots[0, 0], slots[0, 1], slots[0, 2], slots[0, 3], slots[0, 4] = trial, 0, 0, cells, above
    waiting, added = 1, 0
    while waiting:
        waiting -= 1
        node, branch, first = slots[waiting, 0], slots[waiting, 1], slots[waiting, 2]
        last, above = slots[waiting, 3], slots[waiting, 4]
        slot, top = (node, branch, first, last, above), node == trial
        energy = _reuse(state, rows, fields, weights, slot, old, allowance, top and rebuild)
        if energy < REFUSED:
            allowance -= energy
            continue
        new = existing + added
        among = (state.below[old] if top and uniform(state) < _FAMILIAR_SHARE else -1) & ~above
        sensor = -1
        # A new node has two branches or more, and each adds 1 to the energy.
        if allowance >= 2 and added < MOST_NEW and new < trial:
            sensor = _pick_sensor(state, rows, fields, first, last, among, not top)
        if sensor < 0:
            waiting = -1
            break
        added += 1
        state.branches[node, branch], state.reads[new], state.parents[new] = new, sensor, 1
        state.counters[WORK] += last - first
        for branch in range(widest):
            stop = _gather(state, rows, fields, sensor, branch, first, last)
            state.branches[new, branch] = STOP if stop > first else NO_BRANCH
            if stop > first:
                slots[waiting, 0], slots[waiting, 1], slots[waiting, 2] = new, branch, first
                slots[waiting, 3], slots[waiting, 4] = (
                    stop,
                    seen_after(fields, sensor, branch, above),
                )
                waiting, first, allowance = waiting + 1, stop, allowance - 1
    dearer = 0.0
    for i in range(cells if waiting == 0 else 0):
        cell = state.group[i]
        dearer += rows.mass[cell] * (state.offer[cell] - state.paid[cell])
    if waiting or dearer > max(state.slack[0], 0.0):
        link(state, state.branches[trial, 0], -1, 0.0)
        undo(state, 0)
        link(state, old, 1, 0.0)
        return old
    state.slack[0] -= dearer
    state.counters[NODES] += added
    for new in range(existing + added - 1, existing - 1, -1):
        _summarise(state, fields, new)
    for i in range(cells):
        state.paid[state.group[i]] = state.offer[state.group[i]]
    return state.branches[trial, 0]


@helper
def _summarise(state: State, fields: BitFields, node: int) -> None:
    """Fill `below` and `reach`. They only save trials, so they may grow stale."""
    below, lowest, highest = fields.bits[state.reads[node]], 1 << 30, 0
    for branch in range(state.branches.shape[1]):
        child, edge = state.branches[node, branch], node * state.branches.shape[1] + branch
        if child >= 0:
            below |= state.below[child]
            lowest, highest = (
                min(lowest, state.reach[child, 0]),
                max(highest, state.reach[child, 1]),
            )
        elif child == STOP:
            lowest, highest = min(lowest, state.low[edge, 0]), max(highest, state.high[edge, 0])
    state.below[node], state.reach[node, 0], state.reach[node, 1] = below, lowest, highest


@helper
def _adopt(state: State, node: int, branch: int, target: int) -> None:
    """Give a branch the target that the trial node found, and if that is an end, its intervals."""
    widest, trial = state.branches.shape[1], len(state.reads) - 1
    state.branches[node, branch] = target
    assign(state.low, state.high, node * widest + branch, state.low, state.high, trial * widest)


@kernel
def anneal(
    state: State, rows: PackedCells, fields: BitFields, weights: Weights, nodes: int, seed: int
) -> int:
    """Make one pass over the state's first `nodes` nodes, and return the work that it took."""
    widest = state.branches.shape[1]
    state.counters[NODES], state.counters[WORK], state.counters[RANDOM] = nodes, 0, seed
    for node in range(nodes - 1, -1, -1):
        _summarise(state, fields, node)
    state.reach[0, 0] = 1 << 30  # Node 0 only leads to the root, so no branch may take it.
    link(state, 0, 1, 0.0)
    slots = np.empty((MOST_NEW * widest + 1, 5), np.int64)
    # Linked lists of the cells that wait at each node, and then at each branch of the current one.
    heads, tails = np.empty(len(state.reads) + widest, np.int32), np.empty(len(rows.word), np.int32)
    for queue in range(len(heads)):
        heads[queue] = -1
    for cell in range(len(tails)):
        tails[cell], state.seen[cell], state.spent[cell] = cell - 1, 0, 0.0
    heads[0] = len(tails) - 1
    for node in range(nodes):
        sensor = state.reads[node]
        for branch in range(-1, widest):  # -1 stands for all the branches into the node at once
            queue = node if branch < 0 else len(state.reads) + branch
            old = node if branch < 0 else state.branches[node, branch]
            cell, cells, heads[queue] = heads[queue], 0, -1
            while cell >= 0:
                state.group[cells], cell, cells = cell, tails[cell], cells + 1
            if not cells:
                continue
            state.counters[WORK] += 2 * cells
            target, shares = old, state.parents[old] if branch < 0 else 1
            if branch >= 0 or shares > 1:
                state.parents[old] -= shares - 1
                target = _retarget(state, rows, fields, weights, slots, cells, old)
                if target >= 0:
                    state.parents[target] += shares - 1
            if target != old and branch >= 0:
                _adopt(state, node, branch, target)
            elif target != old:
                for at in range(state.counters[NODES]):
                    # Most of a row is padding where one sensor has far more states than the rest.
                    for way in range(min(fields.silence[state.reads[at]] + 1, widest)):
                        if state.branches[at, way] == old:
                            _adopt(state, at, way, target)
            for i in range(cells):
                cell, at, queue = state.group[i], target, -1
                while at >= 0 and queue < 0:
                    if node < at < nodes:
                        queue = at
                        break
                    sensor = state.reads[at]
                    way = branch_of(fields, sensor, rows.word[cell])
                    state.spent[cell] += price_of(fields, sensor, state.seen[cell])
                    state.seen[cell] = seen_after(fields, sensor, way, state.seen[cell])
                    if at == node and state.branches[at, way] >= 0:
                        queue = len(state.reads) + way
                    at = state.branches[at, way]
                if queue >= 0:
                    tails[cell], heads[queue] = heads[queue], cell
    return state.counters[WORK]


def annealed(
    start: RoutedPlan,
    rows: PackedCells,
    fields: BitFields,
    costs: tuple[float, float],
    work: float,
    steps: float,
) -> list[RoutedPlan]:
    """Return the best few plans met, in order of `rank`. `costs` are the least known and the limit.

    `work` is in steps of one cell through one node.
    """
    least, limit = costs
    best, current, done, passes, heat = [start], start, 0.0, 0, 0.0
    usual = cost_weight = start.plan.size / (least or 1)
    while done < 1 and len(current.plan.reads) > 1 and current.low.size <= _MOST_INTERVALS:
        passes += 1
        weights = Weights(cost_weight, _CROWDING, heat * (1 - done) + 0.05, _REBUILDS)
        state, nodes = state_of(current, rows, limit), len(current.plan.reads)
        spent = anneal.sized(steps)(state, rows, fields, weights, nodes, passes * 7919 + 1)
        share = max(spent / work, 1 / min(20 + 2 * start.plan.size, _MOST_PASSES))
        # Heat helps only if there are passes enough to cool again.
        done, heat = done + share, max(0.4 * log10(0.1 / share), 0.1)
        current = routed(Plan(state.reads, state.branches), rows, fields, steps)
        best = sorted([current, *best], key=lambda one: rank(one, limit))[:_KEPT]
        # Cost is priced so that most of the slack is used, and the rest is there for good moves.
        cost_weight *= 1.4 if current.cost - least > 0.8 * (limit - least) else 0.6
        cost_weight = min(max(cost_weight, usual / 100), usual * 100)
    return best


def rank(one: RoutedPlan, limit: float) -> tuple[float, int]:
    """Order plans: those within the limit first, and of those the smallest."""
    return max(one.cost, limit), one.plan.size
