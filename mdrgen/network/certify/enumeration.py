"""Certifies a diagram by walking every combination of readings."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from math import prod

import numpy as np

from mdrgen.common.arrays import Ints
from mdrgen.common.errors import CheckError
from mdrgen.common.progress import Progress, quiet
from mdrgen.network.analysis.situations import situations
from mdrgen.network.certify.calibration import AnswerMeans
from mdrgen.network.certify.certificate import certificate_of, within_risk
from mdrgen.network.evaluate.batch import Batch, describe_readings, describe_row
from mdrgen.network.evaluate.tally import Tally
from mdrgen.network.problem.problem import Problem
from mdrgen.network.problem.reference import Reference, grid_readings, grid_shape, tabulate
from mdrgen.program.diagram import Diagram
from mdrgen.program.evidence import Certificate, Guarantee
from mdrgen.program.interpreter import Status, TableRunner
from mdrgen.program.sensors import SILENT
from mdrgen.program.walk import answer_paths

_BLOCK_ROWS = 2**14
"""Rows that are walked at once. More leave the processor's cache, and fewer take more calls."""


def certify_enumerated(
    problem: Problem, diagram: Diagram, progress: Progress = quiet
) -> Certificate:
    """Certify a diagram whose structure has been checked, for an enumerable problem.

    The published searches promise nothing, so their answers are only measured.
    """
    guarantee: Guarantee = "always" if problem.promise.risk is None else "risk-exact"
    if problem.settings.search:
        guarantee = "none"
    tally = Tally(problem, situations(problem, exact=True) if guarantee == "risk-exact" else ())
    means = AnswerMeans(problem)
    for batch in possible_blocks(problem, diagram, progress):
        if guarantee == "always":
            batch.refuse(batch.failures, f"the table breaks its promise ({problem.promise})")
        mass, posterior = batch.reference.mass, batch.reference.posterior
        tally.add(batch, mass)
        means.add(batch.decisions.answers, mass * batch.answered, posterior)
    method = f"on all {prod(grid_shape(problem)):,} combinations of readings"
    certificate = certificate_of(tally, diagram, guarantee, method, tally.worst_error)
    if not tally.situations:
        return certificate
    rates = within_risk(problem, tally.situations, tally.failure_rates)
    means.check()
    return replace(certificate, failure_rates=rates)


def possible_blocks(
    problem: Problem, diagram: Diagram, progress: Progress = quiet
) -> Iterator[Batch]:
    """Yield every possible combination of readings, with what the diagram does on it."""
    whole = tabulate(problem, progress)
    return checked_blocks(problem, diagram, whole, partial(grid_readings, problem))


def checked_blocks(
    problem: Problem, diagram: Diagram, whole: Reference, readings_of: Callable[[Ints], Ints]
) -> Iterator[Batch]:
    """Yield the possible rows of a reference, and check that just the impossible paths say so.

    A possible combination must reach an answer. And once all are walked, each path to an answer
    must have been taken, or else its own readings have probability zero.
    """
    runner = TableRunner(problem, diagram)
    rows = len(whole.mass)
    # With more paths than rows, one of the first rows + 1 is sure to be left.
    taken = np.zeros(min(answer_paths(diagram)[diagram.root], rows + 1), bool)
    for start in range(0, rows, _BLOCK_ROWS):
        possible = start + np.flatnonzero(whole.mass[start : start + _BLOCK_ROWS])
        if not len(possible):
            continue
        readings = readings_of(possible)
        decisions = runner.decide(readings)
        if (refused := decisions.status == Status.IMPOSSIBLE).any():
            row = refused.argmax()
            read = describe_row(problem, readings[row], decisions.read[row])
            raise CheckError(f"the table takes {read} to be impossible, but the model allows that")
        paths = decisions.paths
        taken[paths[(paths < len(taken)) & (decisions.status == Status.OK)]] = True
        reference = Reference(whole.mass.take(possible), whole.posterior.take(possible, axis=0))
        yield Batch(problem, readings, decisions, reference)
    if not taken.all():
        path = describe_readings(problem, _path(diagram, int(taken.argmin())))
        raise CheckError(f"the table answers for {path}, but the model makes that impossible")


def _path(diagram: Diagram, number: int) -> Iterator[tuple[int, int]]:
    """Yield the readings on the path that `TableDecisions.paths` gives this number."""
    counts, at = answer_paths(diagram), diagram.root
    while at >= 0:
        node = diagram.nodes[at]
        branch = 0
        while number >= counts[node.children[branch]]:
            number -= counts[node.children[branch]]
            branch += 1
        yield node.sensor, branch if branch < len(node.branches) else SILENT
        at = node.children[branch]
