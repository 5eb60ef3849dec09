"""Checks a table's final bytes against inference, with no code from the search."""

from contextlib import suppress
from dataclasses import replace
from math import prod

from mdrgen.certify.certificate import Certificate, worst_cost
from mdrgen.certify.enumeration import certify_enumerated
from mdrgen.certify.error_rates import certify_error_rates
from mdrgen.certify.structure import check_structure
from mdrgen.errors import TooLargeError
from mdrgen.problem.problem import Problem
from mdrgen.problem.promise import ErrorLimits
from mdrgen.problem.reference import enumerable, grid_shape
from mdrgen.progress import Progress, quiet
from mdrgen.table.decode import decode
from mdrgen.table.diagram import Diagram
from mdrgen.table.table import Table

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
        from mdrgen.certify.controller import certify_controller

        return certify_controller(problem, diagram)
    if isinstance(problem.promise, ErrorLimits):
        return certify_error_rates(problem, diagram)
    if prod(grid_shape(problem)) > _FEW_COMBINATIONS:
        from mdrgen.certify.failing import certify_failing, worth_following

        if worth_following(problem, diagram):
            with suppress(TooLargeError):
                return certify_failing(problem, diagram, progress)
    if enumerable(problem):
        return certify_enumerated(problem, diagram, progress)
    from mdrgen.certify.large import certify_large

    return certify_large(problem, diagram, attempt)
