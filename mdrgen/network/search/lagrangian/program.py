"""Linear and integer programs, solved by HiGHS on one thread so that results repeat."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import count
from typing import Any

import highspy
import numpy as np

from mdrgen.common.arrays import Floats
from mdrgen.common.errors import MdrgenError

_NEGLIGIBLE_COST = 1e-8
"""Costs are near 1. Those below HiGHS's tolerances can make its simplex method cycle for ever."""

_MOST_CHECKS = 10_000
"""An integer program ends with its best solution once HiGHS has asked this often whether to stop.
That counts work and not seconds, so the result is the same on any machine."""

_OPTIONS = {"threads": 1, "simplex_iteration_limit": 1_000_000, "time_limit": 600.0}
"""HiGHS counts no work inside an integer program's relaxations, so time is the only limit there.
Reaching it is an error, and so it never changes a table."""

_PRIMAL_SIMPLEX = 4
_STATUS = highspy.HighsModelStatus
_FAILURES = (_STATUS.kNotset, _STATUS.kLoadError, _STATUS.kModelError, _STATUS.kSolveError)


@dataclass(frozen=True, eq=False)
class Solved:
    values: Floats
    objective: float
    duals: Floats


class LinearProgram:
    """Minimises a cost over variables that are at least 0, added one column at a time."""

    def __init__(self, lower: Sequence[float], upper: Sequence[float], **options: float) -> None:
        self._highs = highspy.Highs()
        self._highs.silent()
        for name, value in (_OPTIONS | options).items():
            self._highs.setOptionValue(name, value)
        none = np.zeros(0, np.int32)
        self._highs.addRows(len(lower), np.array(lower), np.array(upper), 0, none, none, [])

    def add(self, cost: float, column: dict[int, float], most: float = np.inf) -> None:
        """Add a variable. With a `most`, it is a whole number."""
        rows, entries = np.array(list(column), np.int32), np.array(list(column.values()), float)
        self._highs.addCol(
            cost if abs(cost) >= _NEGLIGIBLE_COST else 0.0, 0, most, len(rows), rows, entries
        )
        if most < np.inf:
            last = self._highs.getNumCol() - 1
            self._highs.changeColIntegrality(last, highspy.HighsVarType.kInteger)

    def solve(self) -> Solved | None:
        """Return the best solution that was found, if any."""
        if (status := self._run()) in _FAILURES:
            # With costs far apart, the dual simplex method can fail where the primal one works.
            self._highs.setOptionValue("simplex_strategy", _PRIMAL_SIMPLEX)
            self._highs.clearSolver()
            status = self._run()
        if status in (*_FAILURES, _STATUS.kTimeLimit):
            cause = self._highs.modelStatusToString(status)
            raise MdrgenError(f"the solver HiGHS failed ({cause}); please report this")
        info, solution = self._highs.getInfo(), self._highs.getSolution()
        if info.primal_solution_status != highspy.kSolutionStatusFeasible:
            return None
        values, duals = np.array(solution.col_value), np.array(solution.row_dual)
        return Solved(values, info.objective_function_value, duals)

    def _run(self) -> highspy.HighsModelStatus:
        checks = count()

        def check(event: Any) -> None:
            if next(checks) >= _MOST_CHECKS:
                event.interrupt()

        # HiGHS fixes a number of threads for each thread that calls it. On a new one, that number
        # neither meets nor changes the caller's, and Ctrl-C reaches the thread that waits.
        self._highs.cbMipInterrupt.subscribe(check)
        thread = ThreadPoolExecutor(1)
        try:
            thread.submit(self._highs.run).result()
        finally:
            checks = count(_MOST_CHECKS)  # After Ctrl-C, the solver stops at its next check.
            thread.shutdown(wait=False)
        self._highs.cbMipInterrupt.unsubscribe(check)
        return self._highs.getModelStatus()
