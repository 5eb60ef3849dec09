"""The search over many sensors that can fail, which never enumerates all of their silences.

Near the root it follows the optimal tree for sensors that always answer, and finds such a tree
again below each silence. Where few sensors are left, it solves them exactly, silence included.
Annealing then merges nodes, with a row for each leaf of the tree. See analysis/silence.py.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from math import prod

import numpy as np

from mdrgen.common.arrays import Floats, Ints, divided
from mdrgen.common.errors import GaveUpError
from mdrgen.network.analysis.silence import (
    joint_table,
    lone_silences,
    posterior_of,
    without_lone_silences,
)
from mdrgen.network.problem.problem import COST_SLACK, Problem
from mdrgen.network.problem.reference import grid_shape
from mdrgen.network.search.choose import Candidate, cost_comes_first
from mdrgen.network.search.enumerated.anneal import annealed
from mdrgen.network.search.enumerated.cells import (
    Axis,
    Cells,
    axes_of,
    cells_of,
    grid_of,
    rest_after,
)
from mdrgen.network.search.enumerated.leaves import diagram_of
from mdrgen.network.search.enumerated.optimal_tree import Objective, optimal_tree
from mdrgen.network.search.enumerated.plan import MOST_NODES, STOP, Plan, by_sensor
from mdrgen.network.search.enumerated.precompile import compile_ahead
from mdrgen.network.search.enumerated.routing import PackedCells, fields_of, routed
from mdrgen.network.search.task import Task

_EXACT_ASSIGNMENTS = 4**8
"""Parts up to this size are solved with their silences. Larger parts make a slightly better tree
and take longer to solve; smaller ones are too many for Python's overhead."""

_BRANCH_PRICE = 2e-7
"""A branch's price, as a share of the cost of reading everything. More trades reads for flash."""

_WORK = 2e8
"""Annealing's work, in steps of a row through a node: about two seconds. More saves flash."""

_STEPS = 1e9
"""The job is always large enough to compile its kernels."""


@dataclass(frozen=True, eq=False)
class _Part:
    """What is left to decide below one branch of the tree."""

    edge: tuple[int, int]
    axes: tuple[Axis, ...]
    joint: Floats
    """Over the axes, less the silence of lone sensors, and then 1 + outputs."""

    chance: float = 1.0
    """That just these of the lone sensors above it were silent."""

    silent: int = 0
    guide: tuple[Plan, int, tuple[Axis, ...]] | None = None
    """A tree that ignores silence, the node of it to follow here, and its axes."""


def candidates(task: Task) -> list[Candidate]:
    problem, answering = task.problem, without_lone_silences(task.problem)
    compile_ahead(_STEPS, layered=False)
    joint = joint_table(answering, task.progress)
    coding = cells_of(answering, joint[:, 0], posterior_of(joint)).coding
    task.progress("finding the best tree below each silent sensor")
    axes = axes_of(problem)
    builder = _TreeBuilder(problem, axes)
    builder.grow(_Part((0, 0), axes, joint.reshape(*grid_shape(answering), -1)))
    plan = builder.plan.first(builder.nodes)
    edges, mass, low, high, posterior = map(np.concatenate, zip(*builder.leaves, strict=True))
    fields, codes, unread = fields_of(problem, axes, partly_read=True)
    words, silences = _paths(problem, plan, axes, codes, unread)
    rows = PackedCells(words[edges], mass, low, high, posterior, coding.sums, coding.total)
    if problem.most_silent is not None:
        rows = rows.taken(np.flatnonzero(silences[edges] <= problem.most_silent))
    rows = rows._replace(mass=rows.mass / rows.mass.sum()).scattered()

    task.progress("merging nodes")
    tree = routed(by_sensor(plan, problem, axes), rows, fields, _STEPS)
    costs = tree.cost, tree.cost * (1 + COST_SLACK)
    best = annealed(tree, rows, fields, costs, _WORK, _STEPS)[0]
    diagram = diagram_of(best, rows, coding, fewest_answers=True)
    return [Candidate(diagram, best.cost, cheapest_seen=tree.cost)]


class _TreeBuilder:
    def __init__(self, problem: Problem, axes: tuple[Axis, ...]) -> None:
        self._problem, self._silences = problem, lone_silences(problem)
        self._place = {axis.sensors: place for place, axis in enumerate(axes)}
        self._unit = 1 / (float(problem.costs.prices.sum()) or 1)
        self._branch_price = _BRANCH_PRICE if cost_comes_first(problem) else 1e3 * _BRANCH_PRICE
        widest = max(len(axis.outcomes) for axis in axes)
        self.plan, self.nodes = Plan.empty(min(MOST_NODES, 2**25 // widest), widest), 1
        self.leaves: list[tuple[np.ndarray, ...]] = []
        """For each part: the edges that end it, with their mass, intervals and mean posterior."""

    def grow(self, root: _Part) -> None:
        waiting = [root]
        while waiting:
            part = waiting.pop()
            spent = part.silent == self._problem.most_silent
            if spent or prod(len(a.outcomes) + 1 for a in part.axes) <= _EXACT_ASSIGNMENTS:
                self._solve(part, self._cells(part, with_silence=not spent))
                continue
            if part.guide is None:
                tree = self._tree(self._cells(part, with_silence=False))[0]
                part = replace(part, guide=(tree, tree.branches[0, 0], part.axes))
            assert part.guide
            if part.guide[1] == STOP:
                self._solve(part, self._cells(part, with_silence=False))
            else:
                waiting += self._read(part)

    def _read(self, part: _Part) -> Iterator[_Part]:
        """Add the guide's node, and yield the parts below it."""
        assert part.guide
        tree, at, guide_axes = part.guide
        axis = guide_axes[tree.reads[at]]
        place = [one.sensors for one in part.axes].index(axis.sensors)
        node, rest = self._room(1), rest_after(part.axes, place)
        self.plan.reads[node], self.plan.branches[part.edge] = self._place[axis.sensors], node
        silence, silent = self._silences.get(axis.sensors[0], 0.0), axis.silent(self._problem)
        for branch, joint in enumerate(np.moveaxis(part.joint, place, 0)):
            guide = tree, tree.branches[at, branch], guide_axes
            chance, count = part.chance * (1 - silence), part.silent + silent[branch]
            yield _Part((node, branch), rest, joint, chance, count, guide)
        if silence:
            edge, joint = (node, len(axis.outcomes) - 1), part.joint.sum(axis=place)
            yield _Part(edge, rest, joint, part.chance * silence, part.silent + 1)

    def _cells(self, part: _Part, with_silence: bool) -> Cells:
        joint, chances, axes = part.joint, np.full(1, part.chance), list(part.axes)
        for place, axis in reversed(list(enumerate(axes))):
            silence, weights = self._silences.get(axis.sensors[0]), [1.0] * joint.shape[place]
            if silence and with_silence:
                joint = np.concatenate([joint, joint.sum(axis=place, keepdims=True)], axis=place)
                weights = [*(1 - silence for _ in weights), silence]
            elif silence:
                axes[place] = replace(axis, outcomes=axis.outcomes[:-1])
            chances = np.multiply.outer(weights, chances).ravel()
        joint = joint.reshape(len(chances), -1)
        mass = np.maximum(chances * joint[:, 0], 1e-300) * (joint[:, 0] > 0)
        return grid_of(self._problem, tuple(axes), mass, posterior_of(joint), silent=part.silent)

    def _tree(self, cells: Cells) -> tuple[Plan, Ints]:
        objective = Objective(self._unit, self._branch_price).sized_for(cells)
        if found := optimal_tree(cells, objective, _STEPS):
            return found
        raise _too_many_nodes()

    def _solve(self, part: _Part, cells: Cells) -> None:
        """Graft the optimal tree of some cells, and note what each of its leaves must answer."""
        tree, ends = self._tree(cells)
        first = self._room(len(tree.reads) - 1)
        self.plan.graft(tree, [self._place[axis.sensors] for axis in part.axes], part.edge, first)
        ends, leaf = np.unique(ends, return_inverse=True)
        nodes, branches = np.divmod(ends, tree.branches.shape[1])
        edges = np.where(nodes, [nodes + first - 1, branches], np.array(part.edge)[:, None])
        mass = np.bincount(leaf, cells.mass)
        means = [np.bincount(leaf, cells.mass * column) for column in cells.posterior.T]
        low = np.zeros((cells.low.shape[1], len(ends)), np.int32)
        high = np.full_like(low, cells.coding.total)
        for column in range(len(low)):
            np.maximum.at(low[column], leaf, cells.low[:, column])
            np.minimum.at(high[column], leaf, cells.high[:, column])
        posterior = divided(means, mass).T.astype(np.float32)
        edges = edges[0] * self.plan.branches.shape[1] + edges[1]
        self.leaves.append((edges, mass, low.T, high.T, posterior))

    def _room(self, count: int) -> int:
        """Return the first of so many new nodes."""
        self.nodes += count
        if self.nodes > len(self.plan.reads):
            raise _too_many_nodes()
        return self.nodes - count


def _too_many_nodes() -> GaveUpError:
    return GaveUpError(f"a case for each silent sensor needs over {MOST_NODES:,} nodes")


def _paths(
    problem: Problem, tree: Plan, axes: tuple[Axis, ...], codes: list[Ints], unread: list[int]
) -> tuple[Ints, Ints]:
    """Return, for each edge of a tree, the word of the readings down to it and their silences."""
    widest = tree.branches.shape[1]
    change, silent = np.zeros((2, len(axes), widest), np.int64)
    for place, axis in enumerate(axes):
        change[place, : len(axis.outcomes)] = codes[place] - unread[place]
        silent[place, : len(axis.outcomes)] = axis.silent(problem)
    words, silences = np.zeros((2, *tree.branches.shape), np.int64)
    words[0] = sum(unread)
    parents: Ints = np.zeros(1, np.intp)
    while len(parents):
        rows, branches = np.nonzero(tree.branches[parents] >= 0)
        edges = parents[rows], branches
        parents = tree.branches[edges]
        words[parents] = words[edges][:, None] + change[tree.reads[parents]]
        silences[parents] = silences[edges][:, None] + silent[tree.reads[parents]]
    return words.ravel(), silences.ravel()
