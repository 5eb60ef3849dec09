"""Improves a table that takes a risk: by searching again around its failures, or moving answers."""

from dataclasses import replace

import numpy as np

from mdrgen.common.arrays import Ints
from mdrgen.network.problem.problem import Problem
from mdrgen.network.problem.reference import grid_readings
from mdrgen.network.search.accept import acceptable
from mdrgen.network.search.answers import columns_of, nearest
from mdrgen.network.search.choose import Candidate
from mdrgen.network.search.enumerated.candidates import diagrams
from mdrgen.network.search.enumerated.cells import cells_of
from mdrgen.network.search.risk.dataset import WeightedRows, dataset_of
from mdrgen.network.search.task import Task
from mdrgen.program.diagram import Answer, Diagram, DiagramBuilder, Ref, answer_ref
from mdrgen.program.walk import walk

_BOUND_USED = 0.9
"""A moved answer stays this far inside the bound, since its probability may be an estimate."""


def candidates(task: Task) -> list[Candidate]:
    """Mark rare readings as don't-care, and run the enumerated search on the rest.

    Those are the readings on which the cheapest table so far fails, and then the rarest others
    until the risk is spent. That search merges nodes far better than pruning can.
    """
    if not (start := task.cheapest(risky=True)):
        return []
    problem, reference, dataset = task.problem, task.reference(), task.once(dataset_of)
    rows, diagram, allowed = dataset.fit, start.diagram, dataset.allowed()
    possible = np.flatnonzero(reference.mass)
    readings = grid_readings(problem, possible)
    ends = walk(diagram, readings).ends
    points = columns_of(rows.coding, diagram.answers)[answer_ref(0) - ends]
    forgiven = np.logical_or.reduce((points < rows.low) | (rows.high < points), axis=1)
    left = allowed - rows.weights[forgiven].sum(axis=0)
    others = np.flatnonzero(~forgiven)
    shares = (rows.weights[others] / np.maximum(left, 1e-300)).max(axis=1)
    others = others[np.argsort(shares, kind="stable")]
    forgiven[others[(rows.weights[others].cumsum(axis=0) < left).all(axis=1)]] = True
    # A reference that is at least 1 and at most 0 accepts every answer.
    low, high = reference.posterior.copy(), reference.posterior.copy()
    low[possible[forgiven]], high[possible[forgiven]] = 1, 0
    cells = cells_of(
        problem.with_settings(most_silent=None), reference.mass, reference.posterior, low, high
    )
    return [
        Candidate(one.diagram, one.cost, risky=True)
        for one in diagrams(problem, cells, task.progress)
        if not task.calibrated or _near_their_means(problem, one.diagram, readings, rows)
    ]


def _near_their_means(
    problem: Problem, diagram: Diagram, readings: Ints, rows: WeightedRows
) -> bool:
    """Say whether each answer is within the bound of the probability given that answer."""
    labels = answer_ref(0) - walk(diagram, readings).ends
    sums = np.column_stack([np.bincount(labels, rows.mass * p) for p in rows.posterior.T])
    means = sums / np.bincount(labels, rows.mass)[:, None]
    errors = np.abs(np.array(diagram.answers) / problem.promise.scale - means)
    return bool(errors.max() <= problem.promise.tolerance)


def recalibrated(
    problem: Problem, candidate: Candidate, probabilities: dict[Answer, list[float]]
) -> Candidate:
    """Move each such answer just far enough. Rare ones then add next to nothing to the risk."""
    inner = max(_BOUND_USED * problem.promise.tolerance, 1 / problem.promise.scale)
    means = np.array([*probabilities.values()])
    near = acceptable(problem.with_tolerance(inner), means, means)
    coding, moved = near.coding, {}
    for answer, low, high in zip(probabilities, near.low, near.high, strict=True):
        moved[answer] = nearest(coding, low, high, np.take(answer, coding.outputs) / coding.total)
    builder, diagram, refs = DiagramBuilder(), candidate.diagram, dict[Ref, Ref]()
    for index, answer in enumerate(diagram.answers):
        refs[answer_ref(index)] = builder.answer(moved.get(answer, answer))
    for ref, node in enumerate(diagram.nodes):
        branches = tuple(refs.get(child, child) for child in node.branches)
        silent = None if node.silent is None else refs.get(node.silent, node.silent)
        refs[ref] = builder.useful_node(replace(node, branches=branches, silent=silent))
    return Candidate(builder.finish(refs[diagram.root]), candidate.cost, risky=True)
