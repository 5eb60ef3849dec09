"""The requests that the compiler chooses, beside one for all of a peer's sensors and one for each.

The first cases are a peer with a cheap motion sensor and a dear CO2 sensor. The others are drawn
at random: one to three peers, with costs that span three decades, and sometimes a shared rail.
"""

import argparse
from collections.abc import Iterator
from math import inf
from pathlib import Path
from statistics import geometric_mean
from tempfile import TemporaryDirectory
from time import process_time

from benchmarks.tables import print_table
from mdrgen.common.errors import PromiseError
from mdrgen.network.problem.problem import Problem
from mdrgen.network.problem.requests import PosedProblem
from mdrgen.project.compiler import solve, solve_posed
from mdrgen.project.deployment.problems import posed_problems
from tests.common.peers import PROMISES, drawn_peers, office


def _cost(problem: Problem) -> float:
    try:
        return solve(problem, advise=False).certificate.expected_cost
    except PromiseError:
        return inf


def _compared(posed: PosedProblem) -> tuple[float, float, float, float]:
    """Return the cost of one request for all, of one for each and of the choice, and its time."""
    singly = tuple((sensor,) for sensors in posed.by_peer for sensor in sensors)
    each, start = _cost(posed.split(singly)), process_time()
    unsplit, middle = _cost(posed.unsplit), process_time()
    chosen = solve_posed(posed).certificate.expected_cost
    return unsplit, each, chosen, (process_time() - middle) / (middle - start)


def _office_rows(work: Path) -> Iterator[list[object]]:
    for name, promise in PROMISES.items():
        for loss in (0, 0.05):
            (one_node,) = posed_problems(office(work, promise, loss, one_node=True))
            posed = next(posed_problems(office(work, promise, loss)))
            assert one_node
            assert posed
            costs = _cost(one_node.unsplit), *_compared(posed)[:3]
            yield [name, loss, *(f"{cost:,.1f}" for cost in costs)]


def _drawn_rows(work: Path, draws: int) -> Iterator[list[object]]:
    for name, promise in PROMISES.items():
        found = []
        for seed in range(draws):
            posed = next(posed_problems(drawn_peers(work, promise, seed)))
            assert posed
            try:
                found.append(_compared(posed))
            except PromiseError:
                continue
        ratios = [chosen / min(unsplit, each) for unsplit, each, chosen, _ in found if chosen]
        gains = [unsplit / chosen for unsplit, _, chosen, _ in found if 0 < chosen <= unsplit < inf]
        yield [
            name,
            len(found),
            f"{max(ratios):.3f}",
            f"{geometric_mean(ratios):.3f}",
            f"{geometric_mean(gains):.2f}",
            f"{geometric_mean(time for *_, time in found):.1f}",
        ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--draws", type=int, default=3, help="for each promise")
    draws = parser.parse_args().draws
    with TemporaryDirectory() as work:
        print("Mean cost of a decision, with a motion sensor and a CO2 sensor at the peer:\n")
        headers = ["promise", "loss", "one node", "one for all", "one for each", "chosen"]
        print_table(headers, _office_rows(Path(work)))
        print("Drawn peers. Means are geometric, and the goal for the worst ratio is 1.05:\n")
        headers = ["promise", "cases", "worst ratio to the better", "mean ratio"]
        print_table(
            [*headers, "times cheaper than one for all", "times its CPU time"],
            _drawn_rows(Path(work), draws),
        )


if __name__ == "__main__":
    main()
