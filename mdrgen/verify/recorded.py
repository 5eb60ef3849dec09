"""Works out anew what a folder's certificates say, where no single answer can show it."""

from collections.abc import Iterator
from dataclasses import asdict
from math import isclose
from typing import Any

import numpy as np

from mdrgen.analysis.situations import log_chance, sample_size, samples, situations
from mdrgen.build import SharedTable
from mdrgen.certify import certify
from mdrgen.certify.calibration import AnswerMeans, checked_by_inference, must_calibrate
from mdrgen.errors import CheckError
from mdrgen.evaluate.decisions import Status, TableRunner


def recertify(table: SharedTable) -> None:
    """Certify a table again from its bytes. No one answer can show that its error rates hold."""
    try:
        found = certify(table.problem, table.solution.table)
    except CheckError as error:
        raise CheckError(f"{table.label}: {error.message}") from None
    for name, recorded, exact in _figures("", asdict(table.solution.certificate), asdict(found)):
        check_recorded(table.label, name, recorded, exact)


def check_answers(table: SharedTable, rng: np.random.Generator) -> None:
    """Under a risk, check that each answer is within the bound of the probability given it."""
    problem, means = table.problem, AnswerMeans(table.problem)
    runner = TableRunner(problem, table.diagram)
    try:
        if not must_calibrate(problem) or checked_by_inference(problem, table.diagram):
            return
        count = sample_size(problem, problem.promise.risk or 0.0) // 2
        for case in situations(problem, exact=False):
            weight = np.exp(log_chance(problem, case.truth))
            for sample in samples(problem, case, count, rng):
                found = runner.decide(sample.readings)
                weights = weight * (found.status == Status.OK)
                means.add(found.answers, weights, sample.reference.posterior)
        means.check(sampled=True)
    except CheckError as error:
        raise CheckError(f"{table.label}: {error.message}") from None


def check_recorded(agent: str, name: str, recorded: float, exact: float) -> None:
    if not isclose(recorded, exact, rel_tol=1e-6, abs_tol=1e-12):
        raise CheckError(f"{agent}: its {name} is {exact:.6g}, not the recorded {recorded:.6g}")


def _figures(name: str, recorded: Any, found: Any) -> Iterator[tuple[str, float, float]]:
    if isinstance(found, dict):
        for key, value in found.items():
            yield from _figures(key.replace("_", " "), (recorded or {}).get(key), value)
    elif isinstance(found, tuple):
        for index, value in enumerate(found):
            yield from _figures(f"{name}[{index}]", [*(recorded or ())[index:], None][0], value)
    elif isinstance(found, int | float):
        yield name, float("nan") if recorded is None else recorded, found
