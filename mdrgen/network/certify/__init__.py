"""Checks a table's final bytes against inference, with no code from the search."""

from contextlib import suppress
from dataclasses import replace
from math import prod

from mdrgen.backend.table.decode import decode
from mdrgen.backend.table.table import Table
from mdrgen.common.errors import TooLargeError
from mdrgen.common.progress import Progress, quiet
from mdrgen.network.certify.certificate import worst_cost
from mdrgen.network.certify.enumeration import certify_enumerated
from mdrgen.network.certify.error_rates import certify_error_rates
from mdrgen.network.certify.structure import check_structure
from mdrgen.network.problem.problem import Problem
from mdrgen.network.problem.reference import enumerable, grid_shape
from mdrgen.program.diagram import Diagram
from mdrgen.program.evidence import Certificate
from mdrgen.program.promise import ErrorLimits

__all__ = ["Certificate", "certify"]

_FEW_COMBINATIONS = 2**16
"""Up to here, listing every silence takes no longer than following the table's paths."""


def certify(
    problem: Problem, table: Table, attempt: int = 0, progress: Progress = quiet
) -> Certificate:
    """Return what holds of a table, or raise `CheckError` with a counter-example.

    `attempt` counts the tables that were refused before this one: under a risk, each attempt has
    fresh samples and its own share of the confidence.
    """
    diagram = decode(table, problem)
    check_structure(problem, diagram)
    worst = worst_cost(problem, diagram)
    return replace(_proved(problem, diagram, attempt, progress), worst_cost=worst)


def _proved(problem: Problem, diagram: Diagram, attempt: int, progress: Progress) -> Certificate:
    if problem.remembers:
        from mdrgen.network.certify.controller import certify_controller

        return certify_controller(problem, diagram)
    if isinstance(problem.promise, ErrorLimits):
        return certify_error_rates(problem, diagram)
    if prod(grid_shape(problem)) > _FEW_COMBINATIONS:
        from mdrgen.network.certify.failing import certify_failing, worth_following

        if worth_following(problem, diagram):
            with suppress(TooLargeError):
                return certify_failing(problem, diagram, progress)
    if enumerable(problem):
        return certify_enumerated(problem, diagram, progress)
    from mdrgen.network.certify.large import certify_large

    return certify_large(problem, diagram, attempt)
