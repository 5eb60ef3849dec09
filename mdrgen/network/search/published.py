"""Kim and Lesser's Algorithm 1, and their random baseline. Neither keeps the bound.

The tree grows a level at a time, so that one pass over the combinations of readings serves every
node of the level. Line numbers are the paper's; A is the readings on the path to a node.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache
from itertools import islice
from math import prod
from typing import NamedTuple

import numpy as np

from mdrgen.common.arrays import Bools, Floats, Ints, divided
from mdrgen.common.errors import PromiseError
from mdrgen.common.progress import Progress, quiet
from mdrgen.network.model.independence import connected
from mdrgen.network.model.network import Network, Variable
from mdrgen.network.problem.problem import Problem
from mdrgen.network.problem.reference import enumerable, grid_readings, tabulate
from mdrgen.network.search.accept import coding_of, refuse_unreachable_alarm
from mdrgen.network.search.choose import Candidate
from mdrgen.network.search.task import Task
from mdrgen.program.diagram import IMPOSSIBLE, Diagram, DiagramBuilder, Node, Ref
from mdrgen.program.sensors import SILENT

_MOST_SEPARATORS = 3
"""The size of Y in line 8."""

_MOST_NODES = 2**20
"""The most nodes and leaves in a tree. A larger one is refused, since it fits on no mote."""

_MOST_FORESEEN = 2**23
"""Probabilities that are held at once for the next readings of a level's nodes."""

_ROUNDING = 1e-12
"""Differences this small are ties, so that the order of a sum decides nothing."""

_LEAF = -1

# What a node knows of a sensor.
_UNREAD, _UNREAD_FALLIBLE, _ANSWERED, _NO_READING = range(4)


@dataclass(frozen=True, eq=False)
class Published:
    diagram: Diagram
    numcheck: int
    """How many distributions of X the algorithm asks for, each counted once at a node."""


@dataclass(frozen=True, eq=False)
class _Rows:
    """The possible combinations of readings that have not yet reached a leaf."""

    node: Ints
    """(rows,) Where each has got to, in the current level."""

    mass: Floats
    branch: Ints
    """(sensors, rows) The state that is read; silence follows the last one."""

    posterior: Floats
    """(states of X, rows)"""

    def only(self, rows: Ints, node: Ints) -> "_Rows":
        """Return some of the rows, at these nodes."""
        return _Rows(node, self.mass[rows], self.branch.take(rows, 1), self.posterior.take(rows, 1))


@dataclass(frozen=True, eq=False)
class _Outlook:
    """What each next reading would do to the nodes of one level."""

    posterior: Floats
    """(states of X, nodes) P(X | A)."""

    possible: Bools
    """(nodes, branches) Of every sensor in turn: whether that value can be read."""

    shift: Floats
    """(nodes, branches) Line 13: the largest change in a state of X."""

    divergence: Floats
    """(nodes, sensors) Equation 1, with its values unweighted, as printed."""


class _Frontier(NamedTuple):
    sensor: Ints
    """(nodes,) What each node reads, or `_LEAF`."""

    posterior: Floats
    """(nodes, states of X)"""

    children: Bools
    """(nodes that read, branches) Which values are possible; in order, they are the next level."""


def candidates(task: Task) -> list[Candidate]:
    """Return the tree that `settings.search` names. It has no rival, so its cost is left out."""
    return [Candidate(published_tree(task.problem, task.progress).diagram, 0.0)]


def published_tree(problem: Problem, progress: Progress = quiet, seed: int = 0) -> Published:
    """Grow the CPT-tree. `seed` is for the random baseline's choices."""
    name = f"search = {problem.settings.search!r}"
    if not enumerable(problem):
        raise PromiseError(
            f"{name} goes through every combination of readings, and {len(problem.sensors)} "
            "sensors have too many; use fewer sensors or peers, or the default search"
        )
    rows = _possible_rows(problem, progress)
    rng = np.random.default_rng(seed) if problem.settings.search == "random" else None
    separator = _separators(problem)
    known: Ints = np.full((1, len(problem.sensors)), _UNREAD, np.int8)
    levels: list[_Frontier] = []
    numcheck = 0
    while len(known):
        if len(known) + sum(len(level.sensor) for level in levels) > _MOST_NODES:
            raise PromiseError(
                f"{name} grows a tree of over a million nodes; "
                "allow a wider bound, or use fewer sensors or the default search"
            )
        progress(f"growing the published tree: {len(known):,} nodes at depth {len(levels)}")
        parts = []
        for their_rows, their_known in _batches(problem, rows, known):
            part, checks = _grow(problem, their_rows, their_known, separator, rng)
            parts.append(part)
            numcheck += checks
        levels.append(_Frontier(*map(np.concatenate, zip(*parts, strict=True))))
        rows, known = _descend(problem, rows, known, levels[-1])
    return Published(_diagram(problem, levels), numcheck)


def _branch_starts(problem: Problem) -> Ints:
    """Return where each sensor's branches start among those of all sensors, and their number."""
    counts = (arity + problem.may_be_silent(i) for i, arity in enumerate(problem.arities))
    return np.cumsum([0, *counts])


def _possible_rows(problem: Problem, progress: Progress) -> _Rows:
    """X has a state for each output, and one for the rest where outputs are single events."""
    reference = tabulate(problem, progress)
    refuse_unreachable_alarm(problem, reference.posterior.max(0))
    possible = np.flatnonzero(reference.mass)
    posterior = reference.posterior[possible].T
    if not problem.settings.joint:
        whole = [output for run in problem.distributions for output in run]
        posterior = np.vstack([posterior, 1 - np.delete(posterior, whole, axis=0)])
    elif not problem.distributions:
        posterior = np.vstack([posterior, 1 - posterior.sum(0)])
    arities = np.array(problem.arities, int)
    branch = np.empty((len(arities), len(possible)), np.min_scalar_type(arities.max(initial=0)))
    for start in range(0, len(possible), 2**16):
        readings = grid_readings(problem, possible[start : start + 2**16])
        branch[:, start : start + 2**16] = np.where(readings == SILENT, arities, readings).T
    node = np.zeros(len(possible), np.intp)
    return _Rows(node, reference.mass[possible], branch, posterior.clip(0, 1))


def _batches(problem: Problem, rows: _Rows, known: Ints) -> Iterator[tuple[_Rows, Ints]]:
    """Yield a level's rows and nodes, in parts if sensors of many states would fill the memory."""
    branches = int(_branch_starts(problem)[-1]) + max(problem.arities, default=1) * len(
        rows.posterior
    )
    size = max(_MOST_FORESEEN // branches, 1)
    if len(known) <= size:
        yield rows, known
        return
    for first in range(0, len(known), size):
        inside = np.flatnonzero((rows.node >= first) & (rows.node < first + size))
        yield rows.only(inside, rows.node[inside] - first), known[first : first + size]


def _grow(
    problem: Problem,
    rows: _Rows,
    known: Ints,
    separator: Callable[[bytes], int],
    rng: np.random.Generator | None,
) -> tuple[_Frontier, int]:
    """Return some nodes of a level, and how many distributions they took."""
    starts = _branch_starts(problem)
    outlook = _outlook(rows, len(known), starts)
    _note_silence(problem, known, outlook.possible)
    sensor, checks = _decide(problem, rows, known, outlook, separator, rng)
    inner = np.flatnonzero(sensor != _LEAF)[:, None]
    branches = starts[sensor[inner]] + np.arange(np.diff(starts).max(initial=0))
    children = branches < starts[sensor[inner] + 1]
    children &= outlook.possible[inner, branches * children]
    return _Frontier(sensor, outlook.posterior.T, children), checks


def _outlook(rows: _Rows, nodes: int, starts: Ints) -> _Outlook:
    weighted = rows.posterior * rows.mass

    def posterior_by(group: Ints, count: int) -> tuple[Bools, Floats]:
        mass = np.bincount(group, rows.mass, count)
        sums = np.array([np.bincount(group, state, count) for state in weighted])
        return mass > 0, divided(sums, mass)

    before = posterior_by(rows.node, nodes)[1][:, :, None]
    possible, shift = np.empty((nodes, starts[-1]), bool), np.empty((nodes, starts[-1]))
    divergence = np.empty((nodes, len(rows.branch)))
    for sensor, branch in enumerate(rows.branch):
        run = slice(starts[sensor], starts[sensor + 1])
        values = run.stop - run.start
        found, after = posterior_by(rows.node * values + branch, nodes * values)
        after = after.reshape(-1, nodes, values)
        possible[:, run] = found.reshape(nodes, values)
        shift[:, run] = np.abs(after - before).max(0)
        ratio = np.divide(after, before, np.ones_like(after), where=(after > 0) & (before > 0))
        divergence[:, sensor] = (after * np.log(ratio)).sum((0, 2))
    return _Outlook(before[:, :, 0], possible, shift, divergence)


def _note_silence(problem: Problem, known: Ints, possible: Bools) -> None:
    """Note which unread sensors can be silent: once a reply is lost, the rest of it must be."""
    starts = _branch_starts(problem)
    for sensor in filter(problem.may_be_silent, range(len(problem.sensors))):
        values = possible[:, starts[sensor] : starts[sensor + 1]]
        status = np.where(values[:, -1], _UNREAD_FALLIBLE, _UNREAD)
        status[~values[:, :-1].any(1)] = _NO_READING
        np.copyto(known[:, sensor], status, where=known[:, sensor] < _ANSWERED)


def _separators(problem: Problem) -> Callable[[bytes], int]:
    """Return line 8, as a function from what a node knows to how many values Y has; 0 for no Y.

    The smallest Y is unique, so there is nothing to search: it is the unread sensors that are
    d-connected to X even when all of the others are known.
    """
    # A reading that may not come is a child of its variable, and so blocks no path.
    network, targets = problem.network, [target.variable for target in problem.targets]
    names = [sensor.variable for sensor in problem.sensors]
    tag = "?" * max(map(len, network.names()))
    readings = [Variable(name + tag, (), (name,), np.empty(0)) for name in names]
    network = Network.of([*network, *readings])

    @cache
    def matters(name: str, observed: frozenset[str]) -> bool:
        return name in connected(network, targets, [*problem.given, *observed - {name}])

    @cache
    def values(known: bytes) -> int:
        seen = [
            name + tag * (status == _UNREAD_FALLIBLE)
            for name, status in zip(names, known, strict=True)
        ]
        observed = frozenset(n for n, k in zip(seen, known, strict=True) if k != _NO_READING)
        separator = (
            problem.arities[sensor] + (status == _UNREAD_FALLIBLE)
            for sensor, status in enumerate(known)
            if status < _ANSWERED and matters(seen[sensor], observed)
        )
        counts = list(islice(separator, _MOST_SEPARATORS + 1))
        return prod(counts) if len(counts) <= _MOST_SEPARATORS else 0

    return values


def _decide(
    problem: Problem,
    rows: _Rows,
    known: Ints,
    outlook: _Outlook,
    separator: Callable[[bytes], int],
    rng: np.random.Generator | None,
) -> tuple[Ints, int]:
    """Return what each node of a level reads, and how many distributions that took."""
    bound, unread = problem.settings.bound, known < _ANSWERED
    # Lines 8 to 10. Given A and Y the other readings change nothing, so the values of
    # P(X | A, Y) are just the references of the node's rows.
    values = np.array([separator(row.tobytes()) for row in known])
    error = np.abs(rows.posterior - outlook.posterior[:, rows.node]).max(0)
    wrong = np.bincount(rows.node[error > bound + _ROUNDING], minlength=len(known)) > 0
    separated = (values > 0) & ~wrong
    checks = len(known) + int(values[values > 1].sum())
    if separated.all():
        return np.full(len(known), _LEAF), checks

    # Lines 12 to 20, which end at the first value that moves X too far.
    position = np.array([problem.network.position[one.variable] for one in problem.sensors])
    owners = np.repeat(np.arange(len(position)), np.diff(_branch_starts(problem)))
    order = np.argsort(position[owners], kind="stable")
    tried = (outlook.possible & unread[:, owners] & ~separated[:, None])[:, order]
    allowed = bound / np.maximum(unread.sum(1, keepdims=True), 1) + _ROUNDING
    too_far = tried & (outlook.shift[:, order] > allowed)
    splits = too_far.any(1)

    # Line 22 needs all of the values that line 15 skipped, and the baseline none of them.
    if rng is None:
        merit = np.where(unread, outlook.divergence, -np.inf)
    else:
        merit = np.where(unread, rng.random(unread.shape), -np.inf)
        tried &= too_far.cumsum(1) - too_far == 0
    best = merit >= merit.max(1, keepdims=True) - _ROUNDING
    sensor = np.where(best, position, len(problem.network)).argmin(1)
    return np.where(splits, sensor, _LEAF), checks + int(tried.sum())


def _descend(problem: Problem, rows: _Rows, known: Ints, level: _Frontier) -> tuple[_Rows, Ints]:
    """Lines 23 to 25: return the rows and the nodes of the next level."""
    inner = level.sensor != _LEAF
    parents, values = np.nonzero(level.children)
    read = level.sensor[inner][parents]
    silent = values == np.array(problem.arities, int)[read]
    known = known[inner][parents]
    known[np.arange(len(known)), read] = np.where(silent, _NO_READING, _ANSWERED)

    going = np.flatnonzero(inner[rows.node])
    node = rows.node[going]
    child = level.children.cumsum().reshape(level.children.shape) - 1
    taken = rows.branch[level.sensor[node], going]
    return rows.only(going, child[inner.cumsum()[node] - 1, taken]), known


def _diagram(problem: Problem, levels: list[_Frontier]) -> Diagram:
    """Store equal subtrees once. No node is dropped, so that `leaves` is the paper's tree size."""
    builder, coding = DiagramBuilder(), coding_of(problem)
    low, high = np.zeros(len(coding.outputs), int), np.full(len(coding.outputs), coding.total)
    below: Iterator[Ref] = iter(())
    for level in reversed(levels):
        refs, children = [], iter(level.children)
        for sensor, posterior in zip(level.sensor.tolist(), level.posterior, strict=True):
            if sensor == _LEAF:
                refs.append(builder.answer(coding.answer(low, high, posterior[coding.outputs])))
                continue
            possible, arity = next(children), problem.arities[sensor]
            branches = tuple(next(below) if one else IMPOSSIBLE for one in possible[:arity])
            silent = next(below) if possible[arity:].any() else None
            refs.append(builder.node(Node(sensor, branches, silent)))
        below = iter(refs)
    return builder.finish(next(below))
