"""After an install, compiles the two slowest groups of kernels in processes of their own.

Each process runs its kernels on the smallest problem, which leaves them in numba's cache.
"""

import sys

import numpy as np

from mdrgen.common.collector import uncollected
from mdrgen.common.jit import WORTH_COMPILING
from mdrgen.common.threads import usable_cores
from mdrgen.network.model.network import Network, Variable
from mdrgen.network.problem.problem import Problem, Sensor
from mdrgen.network.problem.reference import tabulate
from mdrgen.network.search.enumerated.anneal import Weights, anneal
from mdrgen.network.search.enumerated.anneal_state import state_of
from mdrgen.network.search.enumerated.cells import cells_of
from mdrgen.network.search.enumerated.layered import LayeredBuilder, split_layer
from mdrgen.network.search.enumerated.plan import NO_BRANCH, STOP, Plan
from mdrgen.network.search.enumerated.routing import packed, routed
from mdrgen.program.settings import Target


def compile_ahead(steps: float, layered: bool) -> None:
    """Call this as a job of so many steps begins. It returns at once."""
    if steps > WORTH_COMPILING and usable_cores() > 1:
        anneal.compile_ahead(__name__, "anneal")
        if layered:
            split_layer.compile_ahead(__name__, "layered")


def _run(kernels: str) -> None:
    network = Network.of([Variable("x", ("false", "true"), (), np.full(2, 0.5))])
    problem = Problem(network, {}, (Target("x", 1),), (Sensor("x"),))
    reference = tabulate(problem)
    cells = cells_of(problem, reference.mass, reference.posterior)
    if kernels == "layered":
        LayeredBuilder(cells, np.inf).build([0], [0])
        return
    rows, fields = packed(cells)
    plan = Plan(np.zeros(2, np.int32), np.array([[1, NO_BRANCH], [STOP, STOP]], np.int32))
    state = state_of(routed(plan, rows, fields, steps=0), rows, limit=1.0)
    anneal.sized(np.inf)(state, rows, fields, Weights(1.0, 1.0, 1.0, 1.0), 2, 1)


if __name__ == "__main__":
    with uncollected():
        _run(sys.argv[1])
