"""Tests a table's certificate, and works out anew the figures that no single answer can show."""

from collections.abc import Iterator
from dataclasses import asdict
from typing import Any

import numpy as np

from mdrgen.check.verify.decide import Coverage, DecideChecker
from mdrgen.check.verify.proof.checker import Checker, check_recorded
from mdrgen.check.verify.proof.coverage import cover
from mdrgen.common.arrays import Ints
from mdrgen.common.errors import CheckError
from mdrgen.network.analysis.situations import sample_size, situations
from mdrgen.network.certify import certify
from mdrgen.network.certify.sampled import means_to_sample, sample_failures
from mdrgen.network.problem.problem import Problem
from mdrgen.network.problem.reference import draw
from mdrgen.program.interpreter import TableRunner
from mdrgen.project.build import Build, SharedTable


def likely_readings(problem: Problem, count: int, rng: np.random.Generator) -> Ints:
    """Return readings on which to time a call, so that the mean is that under the model."""
    return draw(problem, count, rng)


def check_proof(
    build: Build, table: SharedTable, runs: DecideChecker, rng: np.random.Generator
) -> tuple[Coverage | None, dict[str, float] | None]:
    """Return what the C was tried on beside inference, and any error rates by true state."""
    problem, certificate = table.problem, table.solution.certificate
    coverage = None if problem.remembers else cover(Checker(table, runs), rng)
    try:
        if build.format > 1:  # mdrgen 0.1 did not promise this.
            _check_answers(table, rng)
        if problem.promise.per_reading:
            return coverage, None
        found = certify(problem, table.solution.table)
    except CheckError as error:
        raise CheckError(f"{table.label}: {error.message}") from None
    for name, recorded, exact in _figures("", asdict(certificate), asdict(found)):
        check_recorded(table.label, name, recorded, exact)
    return coverage, dict(zip(problem.inferred_states, certificate.error_rates, strict=True))


def _check_answers(table: SharedTable, rng: np.random.Generator) -> None:
    """Under a risk, check that each answer is within the bound of the probability given it."""
    problem = table.problem
    if means := means_to_sample(problem, table.diagram):
        count = sample_size(problem, problem.promise.risk or 0.0) // 2
        decide = TableRunner(problem, table.diagram).decide
        for case in situations(problem, exact=False):
            sample_failures(problem, case, count, rng, decide, means)
        means.check(sampled=True)


def _figures(name: str, recorded: Any, found: Any) -> Iterator[tuple[str, float, float]]:
    if isinstance(found, dict):
        for key, value in found.items():
            yield from _figures(key.replace("_", " "), (recorded or {}).get(key), value)
    elif isinstance(found, tuple):
        for index, value in enumerate(found):
            yield from _figures(f"{name}[{index}]", [*(recorded or ())[index:], None][0], value)
    elif isinstance(found, int | float):
        yield name, float("nan") if recorded is None else recorded, found
