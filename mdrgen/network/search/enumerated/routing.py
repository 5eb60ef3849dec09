"""Sends every cell through a plan, to learn what it costs and what each of its ends must answer."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from mdrgen.common.arrays import Bools, Floats, Ints
from mdrgen.common.jit import helper, kernel
from mdrgen.network.problem.problem import Problem
from mdrgen.network.search.accept import narrow
from mdrgen.network.search.enumerated.cells import Axis, Cells
from mdrgen.network.search.enumerated.plan import DEAD_END, NO_BRANCH, STOP, Plan


class PackedCells(NamedTuple):
    """The cells in any order, each with all of its readings packed into one word."""

    word: Ints
    mass: Floats
    low: Ints
    high: Ints
    posterior: Floats
    sums: Ints
    total: int

    def taken(self, at: Ints) -> "PackedCells":
        return PackedCells(
            self.word[at], self.mass[at], self.low[at], self.high[at], self.posterior[at], *self[5:]
        )

    def scattered(self) -> "PackedCells":
        """In a scattered order, the first few rows are enough to refuse most moves."""
        return self.taken(np.argsort(np.arange(len(self.word)) * 2654435761 % 2**32))


class BitFields(NamedTuple):
    """Where each sensor lies in a word. A last sensor, with no bits, is read by node 0."""

    shift: Ints
    bits: Ints
    channel: Ints
    """The bits of all that arrives with it, for one price."""

    price: Floats
    silence: Ints
    """Its branch for no reading."""

    only_lost: Bools
    """Whether it is silent only when its whole reply is."""

    all_silent: int
    shared_bits: Ints
    shared_price: Floats
    """For each shared cost: the bits of the sensors that incur it, and its price."""

    partly_read: bool
    """Whether some words leave sensors unread, with a code after that for silence. No path that
    such a row takes may read them."""


def packed(cells: Cells) -> tuple[PackedCells, BitFields]:
    coding, word = cells.coding, np.zeros(1, np.int64)
    fields, codes, _ = fields_of(coding.problem, cells.axes, partly_read=False)
    for outcomes in codes:
        word = np.add.outer(word, outcomes).ravel()
    rows = PackedCells(
        word, cells.mass, cells.low, cells.high, cells.posterior, coding.sums, coding.total
    )
    return rows, fields


def fields_of(
    problem: Problem, axes: Sequence[Axis], partly_read: bool
) -> tuple[BitFields, list[Ints], list[int]]:
    """Also return, for each axis, its part of a word after each outcome, and when it is unread."""
    count = len(problem.sensors) + 1
    shift, bits, channel = (np.zeros(count, np.int64) for _ in range(3))
    price, silence, used = np.zeros(count), np.array([*problem.arities, 1]), 0
    codes, unread, sharing = [], [], dict[int, int]()
    for axis in axes:
        sensors = list(axis.sensors)
        for sensor in sensors:
            width = (problem.arities[sensor] + partly_read).bit_length()
            shift[sensor], bits[sensor] = used, (1 << width) - 1 << used
            used += width
        channel[sensors], price[sensors] = bits[sensors].sum(), axis.price
        codes.append((axis.outcomes << shift[sensors]).sum(1))
        unread.append(int(bits[sensors].sum()))
        for charge in sorted(axis.shared):
            sharing[charge] = sharing.get(charge, 0) | unread[-1]
    only_lost = np.array([*(s.peer is not None and not s.failure for s in problem.sensors), False])
    all_silent = int((silence << shift & bits).sum())
    shared = np.array([*sharing.values()], np.int64), problem.costs.prices[[*sharing]]
    fields = BitFields(
        shift, bits, channel, price, silence, only_lost, all_silent, *shared, partly_read
    )
    return fields, codes, unread


@helper
def branch_of(fields: BitFields, sensor: int, word: int) -> int:
    return (word & fields.bits[sensor]) >> fields.shift[sensor]


@helper
def price_of(fields: BitFields, sensor: int, seen: int) -> float:
    """Return what a reading adds to the cost, after the sensors whose bits are in `seen`."""
    price = 0.0 if seen & fields.channel[sensor] else fields.price[sensor]
    for shared in range(len(fields.shared_bits)):
        bits = fields.shared_bits[shared]
        if bits & fields.bits[sensor] and not bits & seen:
            price += fields.shared_price[shared]
    return price


@helper
def seen_after(fields: BitFields, sensor: int, branch: int, seen: int) -> int:
    """Return the bits of all that is known after a reading: a lost reply has no more to tell."""
    if fields.only_lost[sensor] and branch == fields.silence[sensor]:
        return seen | fields.channel[sensor]
    return seen | fields.bits[sensor]


@dataclass(frozen=True, eq=False)
class RoutedPlan:
    """A plan with no unused node, each node before its children, and what the cells do in it."""

    plan: Plan
    low: Ints
    high: Ints
    """What each end accepts, by its place in `plan.branches.ravel()`."""

    end: Ints
    paid: Floats
    """Each cell's end, and its cost."""

    cost: float


def routed(plan: Plan, rows: PackedCells, fields: BitFields, steps: float) -> RoutedPlan:
    order, stack, tried = np.zeros((3, len(plan.reads)), np.int32)
    order = order[_parents_first.sized(steps)(plan.branches, order, stack, tried) :]
    place = np.zeros(len(plan.reads), np.int32)
    place[order] = np.arange(len(order))
    reads, branches = plan.reads[order], plan.branches[order]
    reads[0] = len(fields.bits) - 1
    branches = np.where(branches >= 0, place[np.maximum(branches, 0)], branches)
    low = np.zeros((branches.size, rows.low.shape[1]), np.int32)
    high = np.full_like(low, rows.total)
    end, paid = np.empty(len(rows.word), np.int32), np.empty(len(rows.word))
    taken = np.zeros(branches.size, np.int8)
    cost = _route.sized(steps)(reads, branches, rows, fields, low, high, end, paid, taken)
    return RoutedPlan(Plan(reads, branches), low, high, end, paid, float(cost))


@kernel
def _parents_first(branches: Ints, order: Ints, stack: Ints, tried: Ints) -> int:
    """Sort the nodes that node 0 reaches into the end of `order`, and return where they begin."""
    nodes, widest = branches.shape
    stack[0], depth, first = 0, 1, nodes
    while depth:
        node = stack[depth - 1]
        if tried[node] == widest:
            depth, first = depth - 1, first - 1
            order[first] = node
            continue
        child = branches[node, tried[node]]
        tried[node] += 1
        if child >= 0 and tried[child] == 0:
            stack[depth] = child
            depth += 1
    return first


@kernel
def _route(
    reads: Ints,
    branches: Ints,
    rows: PackedCells,
    fields: BitFields,
    low: Ints,
    high: Ints,
    end: Ints,
    paid: Floats,
    taken: Ints,
) -> float:
    """Fill the last five arrays, relabel ends that no possible cell takes, and return the cost."""
    widest, cost = branches.shape[1], 0.0
    for cell in range(len(end)):
        word, node, edge, seen, spent = rows.word[cell], branches[0, 0], 0, 0, 0.0
        while node >= 0:
            sensor = reads[node]
            branch = branch_of(fields, sensor, word)
            spent += price_of(fields, sensor, seen)
            seen |= fields.bits[sensor]
            edge = node * widest + branch
            node = branches[node, branch]
        end[cell], paid[cell] = edge, spent
        cost += spent * rows.mass[cell]
        taken[edge] |= 3 if rows.mass[cell] > 0 else 1
        narrow(low, high, edge, rows.low, rows.high, cell)
    for node in range(len(reads)):
        for branch in range(widest):
            if branches[node, branch] == STOP and taken[node * widest + branch] < 3:
                unheard_of = (
                    branch == fields.silence[reads[node]] and not taken[node * widest + branch]
                )
                branches[node, branch] = NO_BRANCH if unheard_of else DEAD_END
    return cost
