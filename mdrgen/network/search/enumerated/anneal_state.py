"""The annealer's working arrays, and the test of whether a move keeps the promise."""

from typing import NamedTuple

import numpy as np

from mdrgen.common.arrays import Floats, Ints
from mdrgen.common.jit import helper
from mdrgen.network.search.accept import admits, assign, narrow
from mdrgen.network.search.enumerated.plan import DEAD_END, NO_BRANCH, STOP, Plan
from mdrgen.network.search.enumerated.routing import (
    BitFields,
    PackedCells,
    RoutedPlan,
    branch_of,
    price_of,
    seen_after,
)

MOST_NEW = 6
"""The most nodes that one move may add. More allow larger changes, which are slower to try."""

NODES, LOGGED, WORK, RANDOM, _STAMP = range(5)
"""The places in `State.counters`."""

REFUSED = 1e30
"""The energy of a move that is not allowed."""


class State(NamedTuple):
    """The plan being changed, with room to grow. Its last node is where a move is tried."""

    reads: Ints
    branches: Ints
    low: Ints
    high: Ints
    """Per end. Rows past the ends' own keep old values, to undo narrowing."""

    logged: Ints
    """The end that each of those rows belongs to."""

    parents: Ints
    below: Ints
    """Bits of the sensors that each node may come to read."""

    reach: Ints
    """(nodes, 2) The lowest and highest code that a node can give in column 0."""

    paid: Floats
    """Per cell: its cost now."""

    offer: Floats
    """Its cost after the move being tried."""

    seen: Ints
    spent: Floats
    """What it has read and paid so far in this pass."""

    group: Ints
    """The cells that the move is about."""

    path: Ints
    paths: Ints
    """Each cell's readings taken, and a hash set of (stamp, path) for those that can happen."""

    stack: Ints
    counters: Ints
    slack: Floats
    """(1,) How much the expected cost may still rise."""


def state_of(current: RoutedPlan, rows: PackedCells, limit: float) -> State:
    nodes, widest = current.plan.branches.shape
    room, cells, log = 3 * nodes + 4 * MOST_NEW, len(rows.word), 4096
    plan = Plan.empty(room, widest)
    plan.reads[:nodes], plan.branches[:nodes] = current.plan.reads, current.plan.branches
    low, high = np.empty((2, room * widest + log, rows.low.shape[1]), np.int32)
    low[: nodes * widest], high[: nodes * widest] = current.low, current.high
    return State(
        reads=plan.reads,
        branches=plan.branches,
        low=low,
        high=high,
        logged=np.empty(log, np.int32),
        parents=np.zeros(room, np.int32),
        below=np.zeros(room, np.int64),
        reach=np.zeros((room, 2), np.int32),
        paid=current.paid.copy(),
        offer=np.empty(cells),
        seen=np.empty(cells, np.int64),
        spent=np.empty(cells),
        group=np.empty(cells, np.int32),
        path=np.empty(cells, np.int64),
        paths=np.zeros((2 * cells + 1 if rows.mass.min() == 0 else 1, 2), np.int64),
        stack=np.empty(64 * widest, np.int32),
        counters=np.zeros(5, np.int64),
        slack=np.array([limit * (1 - 1e-13) - current.cost]),
    )


@helper
def uniform(state: State) -> float:
    seed = int(state.counters[RANDOM]) * 48271 % 2147483647
    state.counters[RANDOM] = seed
    return seed / 2147483647


@helper
def link(state: State, node: int, change: int, crowding: float) -> float:
    """Give a target one parent more or less, and return the energy that this adds or frees."""
    energy, depth = 0.0, int(node >= 0)
    state.stack[0] = node
    while depth:
        depth -= 1
        node = state.stack[depth]
        fewer = state.parents[node] + min(change, 0)
        state.parents[node] += change
        if fewer:
            energy += crowding / (fewer + 0.5)
            continue
        for branch in range(state.branches.shape[1]):
            child = state.branches[node, branch]
            energy += child != NO_BRANCH
            if child >= 0:
                state.stack[depth] = child
                depth += 1
    return energy


@helper
def undo(state: State, mark: int) -> None:
    """Widen the ends that were narrowed since the log stood at `mark`."""
    for entry in range(state.counters[LOGGED] - 1, mark - 1, -1):
        saved = state.branches.size + entry
        assign(state.low, state.high, state.logged[entry], state.low, state.high, saved)
    state.counters[LOGGED] = mark


@helper
def _take_in(state: State, rows: PackedCells, edge: int, cell: int) -> bool:
    """Narrow an end to what a cell accepts, and say whether an answer is left."""
    inside = True
    for column in range(rows.low.shape[1]):
        low, high = state.low[edge, column], state.high[edge, column]
        if rows.low[cell, column] > high or rows.high[cell, column] < low:
            return False
        inside = inside and rows.low[cell, column] <= low and high <= rows.high[cell, column]
    if inside:
        return True
    entry = state.counters[LOGGED]
    if entry == len(state.logged):
        return False
    state.logged[entry] = edge
    state.counters[LOGGED] += 1
    assign(state.low, state.high, state.branches.size + entry, state.low, state.high, edge)
    narrow(state.low, state.high, edge, rows.low, rows.high, cell)
    return admits(state.low, state.high, edge, rows.sums)


@helper
def _paths_can_happen(state: State, rows: PackedCells, first: int, last: int) -> bool:
    """Say whether each impossible cell that gets an answer shares its path with a possible one."""
    state.counters[_STAMP] += 1
    stamp, size = state.counters[_STAMP], 2 * (last - first) + 1
    for possible in (True, False):
        for i in range(first, last):
            cell = state.group[i]
            path = state.path[cell]
            if path >= 0 and (rows.mass[cell] > 0) == possible:
                slot = path % 1000003 * 7919 % size
                while state.paths[slot, 0] == stamp and state.paths[slot, 1] != path:
                    slot = (slot + 1) % size
                if not possible and state.paths[slot, 0] != stamp:
                    return False
                state.paths[slot, 0], state.paths[slot, 1] = stamp, path
    return True


@helper
def try_cells(
    state: State, rows: PackedCells, fields: BitFields, first: int, last: int, old: int, most: float
) -> float:
    """Send part of the group through the trial node; return the added cost, or a refusal."""
    widest, trial = state.branches.shape[1], len(state.reads) - 1
    added, steps, doubtful = 0.0, 0, False
    for i in range(first, last):
        cell = state.group[i]
        word, seen, spent = rows.word[cell], state.seen[cell], state.spent[cell]
        node, edge = state.branches[trial, 0], trial * widest
        while node >= 0:
            sensor = state.reads[node]
            branch = branch_of(fields, sensor, word)
            if node == old or seen & fields.bits[sensor] or branch > fields.silence[sensor]:
                break
            if fields.only_lost[sensor] and fields.silence[sensor] < widest:
                answered = (word ^ fields.all_silent) & seen & fields.channel[sensor]
                if answered and state.branches[node, fields.silence[sensor]] != NO_BRANCH:
                    break
            spent += price_of(fields, sensor, seen)
            seen = seen_after(fields, sensor, branch, seen)
            edge = node * widest + branch
            node = state.branches[node, branch]
            steps += 1
        mass = rows.mass[cell]
        added += mass * (spent - state.paid[cell])
        if node == STOP and added <= most and _take_in(state, rows, edge, cell):
            state.path[cell] = word & seen
            doubtful = doubtful or mass == 0
        elif node == DEAD_END and mass == 0:
            state.path[cell] = -1
        else:
            # A cell that refused one target is likely to refuse the next.
            front = first + (i - first) // 4
            state.group[i], state.group[front] = state.group[front], cell
            state.counters[WORK] += steps + i - first + 2
            return REFUSED
        state.offer[cell] = spent
    state.counters[WORK] += steps + last - first
    return REFUSED if doubtful and not _paths_can_happen(state, rows, first, last) else added
