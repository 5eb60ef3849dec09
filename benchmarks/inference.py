"""Exact inference beside pyAgrum's lazy propagation: `python -m benchmarks.inference`."""

from collections.abc import Callable
from time import process_time
from typing import Any

import numpy as np
import pyagrum

from benchmarks.tables import print_table
from mdrgen.network.model.inference import marginals
from mdrgen.network.problem.reference import draw, evaluate
from mdrgen.program.settings import Settings
from tests.common.agrum import to_pyagrum
from tests.common.networks import Case, detectors, grid, pipeline

ROWS = 400_000
PEER_ROWS = 200
"""pyAgrum takes evidence one row at a time, so it is timed on fewer."""


def _race(name: str, ours: Callable[[], Any], theirs: Callable[[], Any]) -> list[object]:
    """Return a row of: name, CPU microseconds per answer for each, and their largest difference."""
    times, answers = [], []
    for run in (ours, theirs):
        start = process_time()
        answers.append(np.array(run()))
        times.append(f"{(process_time() - start) / len(answers[-1]) * 1e6:,.2f}")
    return [name, *times, f"{np.abs(answers[0][: len(answers[1])] - answers[1]).max():.0e}"]


def _all_marginals(sections: int) -> list[object]:
    network, given = pipeline(sections, 0), {f"flow{sections - 1}": 1}
    made = to_pyagrum(network)

    def theirs() -> list[Any]:
        engine = pyagrum.LazyPropagation(made)
        engine.setEvidence(given)
        return [engine.posterior(name).toarray() for name in network.names()]

    return _race(
        f"pipeline of {len(network):,} variables",
        lambda: list(marginals(network, network.names(), given).values()),
        theirs,
    )


def _many_rows(case: Case) -> list[object]:
    problem = case.problem(Settings())
    readings = draw(problem, ROWS, np.random.default_rng(0))
    engine = pyagrum.LazyPropagation(to_pyagrum(case.network))
    engine.addTarget(case.variable)

    def their_row(row: list[int]) -> float:
        engine.updateEvidence(dict(zip(case.sensors, row, strict=True)))
        return engine.posterior(case.variable)[1]

    return _race(
        case.name,
        lambda: evaluate(problem, readings).posterior[:, 0],
        lambda: [their_row(row) for row in readings[:PEER_ROWS].tolist()],
    )


def main() -> None:
    columns = ["mdrgen, µs each", "pyAgrum, µs each", "Largest difference"]
    print_table(["Every marginal of", *columns], map(_all_marginals, (167, 1667)))
    cases = [
        Case("detectors64", detectors(64, 0), "x", "true"),
        Case("pipeline31", pipeline(31, 0), "leak15", "true"),
        Case("net8", grid(8, 0), "h1", "true"),
    ]
    print_table(["A posterior per row of readings", *columns], map(_many_rows, cases))


if __name__ == "__main__":
    main()
