"""The counts that a table can pass through, level by level, and a policy's diagram over them."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from math import prod
from typing import TypeVar

import numpy as np

from mdrgen.common.arrays import Bools, Floats, Ints
from mdrgen.network.analysis.counts import Counts, Finals
from mdrgen.network.problem.problem import Problem
from mdrgen.program.diagram import IMPOSSIBLE, Answer, Diagram, DiagramBuilder, Node, Ref
from mdrgen.program.sensors import SILENT

STOP = -1
"""In a policy, in place of the group to read."""

Policy = list[Ints]
"""For each level and state, the group to read next, or `STOP`."""

Rows = TypeVar("Rows", Floats, Ints)


@dataclass(frozen=True, eq=False)
class Move:
    """Reading one more unit of a group, from some states of a level."""

    group: int
    rows: Ints
    children: Ints
    """(rows, outcomes) States of the next level."""

    chances: Floats
    prices: Floats


@dataclass(frozen=True, eq=False)
class Level:
    """The states that have read the same number of units."""

    keys: Ints
    log_mass: Floats
    """The log probability of any one combination of readings with these counts."""

    moves: tuple[Move, ...]


@dataclass(frozen=True, eq=False)
class Graph:
    counts: Counts
    levels: tuple[Level, ...]

    def folded(self, finals: Rows, combine: Callable[[Move, Rows], Rows]) -> list[Rows]:
        """Carry an array with a row per final state back to every level.

        `combine` gives the rows of a move's states from the rows of the next level. One move for
        each state is enough, since any one leads to all that can still be read.
        """
        found = [finals]
        for level in self.levels[-2::-1]:
            here = np.empty((len(level.keys), *finals.shape[1:]), finals.dtype)
            left = np.ones(len(level.keys), bool)
            for move in level.moves:
                if (new := left[move.rows]).any():
                    rows, children = move.rows[new], move.children[new]
                    part = Move(move.group, rows, children, move.chances[new], move.prices[new])
                    here[rows], left[rows] = combine(part, found[-1]), False
            found.append(here)
        return found[::-1]

    def flows(self, policy: Policy) -> tuple[list[Floats], list[Bools], float]:
        """Return each state's probability under a policy, whether it is reached, and the cost."""
        flows: list[Floats] = [np.ones(1)]
        reached: list[Bools] = [np.ones(1, bool)]
        cost = 0.0
        for level, later, actions in zip(self.levels, self.levels[1:], policy, strict=False):
            flow, seen = np.zeros(len(later.keys)), np.zeros(len(later.keys), bool)
            for move in level.moves:
                taken = (actions[move.rows] == move.group) & reached[-1][move.rows]
                here, children = flows[-1][move.rows[taken]], move.children[taken].ravel()
                cost += float((here * move.prices[taken]).sum())
                flow += np.bincount(
                    children, (here[:, None] * move.chances[taken]).ravel(), len(flow)
                )
                seen[children] = True
            flows.append(flow)
            reached.append(seen)
        return flows, reached, cost


def expected(move: Move, later: Floats) -> Floats:
    """Return the mean, over a move's outcomes, of an array with a row per next state."""
    return np.einsum("ro,ro...->r...", move.chances.astype(later.dtype), later[move.children])


def steps(counts: Counts, order: Sequence[int] | None) -> int:
    """Return about how many edges `graph_of` would make."""
    widths = [len(group.outcomes) for group in counts.groups]
    if order is None:
        unfinished = (1 - a / b for a, b in zip(counts.final_sizes, counts.sizes, strict=True))
        return int(prod(counts.sizes) * sum(a * b for a, b in zip(widths, unfinished, strict=True)))
    return sum(
        prod(counts.final_sizes[g] for g in order[:turn]) * counts.sizes[group] * widths[group]
        for turn, group in enumerate(order)
    )


def final_keys(counts: Counts) -> Ints:
    """Return the keys of the last level, ascending. The last group varies slowest."""
    keys = np.zeros(1, np.int64)
    for size, finals in zip(counts.sizes[::-1], counts.final_sizes[::-1], strict=True):
        keys = np.add.outer(keys * size, np.arange(size - finals, size)).ravel()
    return keys


def graph_of(counts: Counts, finals: Finals, order: Sequence[int] | None) -> Graph:
    """Read the groups one after another in an order, or with None, in any way."""
    turns = [group for group in order or () for _ in counts.groups[group].units]
    keys, edges = [np.zeros(1, np.int64)], []
    for turn in range(counts.units):
        moves = []
        for group in range(len(counts.groups)) if order is None else [turns[turn]]:
            rows = np.flatnonzero(counts.read(keys[-1], group) < len(counts.groups[group].units))
            moves.append((group, rows, counts.after(keys[-1][rows], group)))
        keys.append(np.unique(np.concatenate([after.ravel() for _, _, after in moves])))
        edges.append([(g, rows, np.searchsorted(keys[-1], after)) for g, rows, after in moves])
    levels = [Level(keys.pop(), finals.log_mass, ())]
    while keys:
        here, made = keys.pop(), []
        log_mass = np.empty(len(here))
        for group, rows, children in edges.pop():
            logs = levels[-1].log_mass[children]
            total = log_mass[rows] = np.logaddexp.reduce(logs, axis=1)
            chances = np.exp(logs - np.where(total > -np.inf, total, 0)[:, None])
            made.append(Move(group, rows, children, chances, counts.price(here[rows], group)))
        levels.append(Level(here, log_mass, tuple(made)))
    return Graph(counts, tuple(levels[::-1]))


def covering_diagram(
    graph: Graph,
    policy: Policy,
    reached: Sequence[Bools],
    answers: Sequence[Answer],
    serves: Callable[[int, Ints], Bools],
) -> Diagram:
    """Return a small diagram for a policy, by covering its states with few nodes.

    From the last level up, each state lists the nodes or answers that would serve it. States that
    are about to read the same unit after the same others share a node wherever their lists allow.
    `serves(level, rows)` says, as (rows, answers), which answers states that stop may give.
    """
    counts, builder = graph.counts, DiagramBuilder()
    leaves = [builder.answer(answer) for answer in answers]
    outcomes = [group.outcomes.tolist() for group in counts.groups]
    later: dict[int, list[Ref]] = {}
    for depth, level in reversed(list(enumerate(graph.levels))):
        here: dict[int, list[Ref]] = defaultdict(list)
        stops = reached[depth] & (policy[depth] == STOP)
        for row in np.flatnonzero(stops & (level.log_mass == -np.inf)).tolist():
            here[row].append(IMPOSSIBLE)
        rows = np.flatnonzero(stops & (level.log_mass > -np.inf))
        places, served = np.nonzero(serves(depth, rows))
        for row, answer in zip(rows[places].tolist(), served.tolist(), strict=True):
            here[row].append(leaves[answer])
        for move in level.moves:
            taken = reached[depth][move.rows] & (policy[depth][move.rows] == move.group)
            rows = move.rows[taken]
            read = [counts.read(level.keys[rows], g).tolist() for g in range(len(counts.groups))]
            layers: dict[tuple[int, ...], dict[int, list[list[Ref]]]] = defaultdict(dict)
            for row, children, *layer in zip(
                rows.tolist(), move.children[taken].tolist(), *read, strict=True
            ):
                layers[tuple(layer)][row] = [later[child] for child in children]
            for done, states in layers.items():
                unit = counts.groups[move.group].units[done[move.group]]
                for picks, members in _cover(states):
                    ends = list(zip(outcomes[move.group], picks, strict=True))
                    ref = _unit_tree(counts.problem, builder, unit, ends)
                    for row in members:
                        here[row].append(ref)
        later = here
    return builder.finish(later[0][0])


def _cover(states: dict[int, list[list[Ref]]]) -> list[tuple[list[Ref], set[int]]]:
    """Return choices of a child per outcome, each with all of the states that it serves."""
    suits: dict[tuple[int, Ref], set[int]] = defaultdict(set)
    for row, options in states.items():
        for outcome, refs in enumerate(options):
            for ref in refs:
                suits[outcome, ref].add(row)
    left, found = set(states), []
    for row, options in states.items():
        if row in left:
            gained, picks = left, []
            for outcome, refs in enumerate(options):
                overlaps = [gained & suits[outcome, ref] for ref in refs]
                gained = max(overlaps, key=len)
                picks.append(refs[overlaps.index(gained)])
            left -= gained
            found.append((picks, set.intersection(*(suits[pick] for pick in enumerate(picks)))))
    return found


def _unit_tree(
    problem: Problem,
    builder: DiagramBuilder,
    unit: Sequence[int],
    ends: list[tuple[list[int], Ref]],
) -> Ref:
    """Read a unit's few sensors in turn, and go on to where its outcome leads."""
    if not unit or not ends:
        return ends[0][1] if ends else IMPOSSIBLE

    def branch(state: int) -> Ref:
        rest = [(outcome[1:], ref) for outcome, ref in ends if outcome[0] == state]
        return _unit_tree(problem, builder, unit[1:], rest)

    branches, silent = tuple(map(branch, range(problem.arities[unit[0]]))), branch(SILENT)
    if all(ref == IMPOSSIBLE for ref in branches):
        return silent
    return builder.useful_node(Node(unit[0], branches, None if silent == IMPOSSIBLE else silent))
