"""Runs each search on each drawn network, and takes the paper's measures."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import product
from statistics import fmean
from typing import Literal, NamedTuple

import numpy as np

from benchmarks.cores import on_all_cores
from mdrgen.backend.table.decode import decode
from mdrgen.network.certify.enumeration import certify_enumerated
from mdrgen.network.problem.problem import Problem, Sensor
from mdrgen.network.problem.reference import grid_readings
from mdrgen.network.search.published import published_tree
from mdrgen.program.settings import Settings, Target
from mdrgen.program.walk import walk
from mdrgen.project.compiler import solve
from tests.common.networks import grid

SIZES = (1, 2, 3, 4, 8)
JOINT_SIZES = SIZES[:-1]
"""The 256 joint states of net8 would take longer than all other experiments together."""

BOUND = 0.05
SWEPT_SIZE = 4
SWEPT_BOUNDS = (0.01, 0.025, 0.05, 0.075, 0.1, 0.15, 0.2)

SEARCHES = {
    # The paper does not round its answers, and 16 bits are as good as that.
    "random": Settings(search="random", bits=16),
    "paper": Settings(search="paper", bits=16),
    "default": Settings(),
    "leaves": Settings(minimize="leaves"),
}

LABELS = {
    "printed": "printed in the paper",
    "random": "random baseline",
    "paper": "published search",
    "default": "default search",
    "leaves": "fewest leaves",
}


class Setup(NamedTuple):
    search: str
    causes: int
    bound: float = BOUND
    infer: Literal["in turn", "first", "joint"] = "in turn"
    """Which cause X is: each draw takes the next, or all take the first; or the joint of all."""


@dataclass(frozen=True)
class Measures:
    maxdiff: float
    r: float
    """The share of the sensors that are read, averaged uniformly over their combinations."""

    numcheck: float
    treesize: float

    def re(self, causes: int) -> float:
        return self.treesize / combinations(causes)

    def rc(self, causes: int) -> float:
        return self.numcheck / combinations(causes)


TABLE_1 = {
    1: Measures(0.012, 0.719, 13.250, 2.958),
    2: Measures(0.046, 0.624, 80.667, 9.000),
    3: Measures(0.047, 0.527, 227.000, 18.500),
    4: Measures(0.059, 0.456, 327.417, 25.292),
    8: Measures(0.0565, 0.503, 30029.667, 1013),
}

MESSAGES = {3: 1.766, 4: 2.320, 8: 6.340}
"""Section 5.2."""

Runs = Mapping[Setup, Sequence[Measures]]
"""Every draw's measures."""


def combinations(causes: int) -> int:
    """Return the entries of the full table: each cause has two binary sensors."""
    return 4**causes


def mean(runs: Runs, setup: Setup) -> Measures:
    """Return the average over the draws; the search "printed" stands for the paper's Table 1."""
    if setup.search == "printed":
        return TABLE_1[setup.causes]
    draws = [(one.maxdiff, one.r, one.numcheck, one.treesize) for one in runs[setup]]
    return Measures(*map(fmean, zip(*draws, strict=True)))


def errors(runs: Runs, setup: Setup) -> list[float]:
    return [one.maxdiff for one in runs[setup]]


def run_all(draws: int) -> Runs:
    setups = [Setup(*pair) for pair in product(SEARCHES, SIZES)]
    setups += [Setup(s, SWEPT_SIZE, b) for s, b in product(("paper", "default"), SWEPT_BOUNDS)]
    setups += [Setup("paper", causes, infer="first") for causes in SIZES]
    setups += [Setup("paper", causes, infer="joint") for causes in JOINT_SIZES]
    results = on_all_cores(measure, product(setups, range(draws)))
    return {setup: [results[setup, draw] for draw in range(draws)] for setup in setups}


def measure(job: tuple[Setup, int]) -> Measures:
    setup, draw = job
    problem, rows = _problem(setup, draw), combinations(setup.causes)
    if problem.settings.search:
        tree = published_tree(problem, seed=draw)
        diagram, numcheck = tree.diagram, tree.numcheck
        certificate = certify_enumerated(problem, diagram)
    else:
        solution = solve(problem)
        diagram, numcheck = decode(solution.table, problem), rows
        certificate = solution.certificate
    read = walk(diagram, grid_readings(problem, np.arange(rows))).read
    return Measures(certificate.worst_error or 0, float(read.mean()), numcheck, certificate.leaves)


def _problem(setup: Setup, draw: int) -> Problem:
    causes = setup.causes
    inferred = {"in turn": [draw % causes], "first": [0], "joint": list(range(causes))}
    settings = replace(SEARCHES[setup.search], bound=setup.bound, joint=setup.infer == "joint")
    targets = tuple(Target(f"h{cause}") for cause in inferred[setup.infer])
    sensors = tuple(Sensor(f"o{index}") for index in range(2 * causes))
    return Problem(grid(causes, draw), {}, targets, sensors, (), settings)
