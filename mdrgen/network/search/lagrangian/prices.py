"""Finds the prices of errors at which the best policies just keep the limits.

This is the Lagrangian dual, solved by column generation: a linear program mixes the policies met
so far, and its dual values are the next prices to try.
"""

from dataclasses import dataclass

import numpy as np

from mdrgen.common.arrays import Floats, divided
from mdrgen.network.search.lagrangian.policy import Policy, Solver
from mdrgen.network.search.lagrangian.program import LinearProgram
from mdrgen.program.promise import TIE

_GAP = 3e-4
"""Tuning ends when the best mixture is this near its lower bound, as a share of the cost."""

_SMOOTHING = 0.6
"""The share of the best prices so far in the next ones. It damps swings among many limits."""

_WORK = 1.5e8
"""Array entries that one tuning may handle: about a second. More settles many limits better."""


@dataclass(frozen=True, eq=False)
class LimitRows:
    """The promise as linear constraints: `rows @ error_rates <= 1 + slack * excess`.

    The promise holds when the excess is 0. Otherwise the excess measures how far it is missed.
    """

    rows: Floats
    slack: Floats
    """For each limit, how far one unit of excess raises it."""

    def excess(self, rates: Floats) -> float:
        over = (self.rows * rates).sum(axis=1) - 1
        return float(np.where(over > TIE / 2, over / self.slack, 0).max(initial=0))

    def weights(self, prices: Floats, prior: Floats) -> Floats:
        """Turn a price for each limit into a price for a wrong answer in each true state."""
        # The small addition makes a state with no price the answer where no other is possible.
        prices = (prices[:, None] * self.rows).sum(axis=0)
        return divided(prices, prior) + 1e-30


@dataclass(frozen=True, eq=False)
class Mixture:
    """The best random mixture of policies. No single policy of the graph costs less."""

    prices: Floats
    cost: float
    excess: float
    policy: Policy
    """The best at these prices."""

    bound: float
    """The dual value: no policy of the graph that keeps the limits costs less."""


class DualSolver:
    """Keeps the policies' outcomes from one tuning to the next, as the graph grows."""

    def __init__(self, limits: LimitRows, prices: Floats | None = None) -> None:
        self.limits = limits
        self.prices = np.zeros(len(limits.rows)) if prices is None else prices
        self.kept: tuple[float, Mixture] | None = None
        """The cost of the cheapest single policy that keeps the limits, and that policy."""

        self._outcomes: list[tuple[float, Floats]] = []

    def tune(self, solver: Solver, penalty: float, target: float = 1.0) -> Mixture:
        """`penalty` is the price of excess, and `target` the share of each limit to aim at."""
        count, unit = len(self.prices), solver.graph.typical_price
        program = LinearProgram([-np.inf] * count + [1], [target] * count + [1])
        program.add(penalty / unit, dict(enumerate(-self.limits.slack)))

        def offer(cost: float, rates: Floats) -> None:
            used = (self.limits.rows * rates).sum(axis=1)
            program.add(cost / unit, dict(enumerate([*used, 1.0])))

        for outcome in self._outcomes:
            offer(*outcome)
        best: tuple[float, Floats, Policy] | None = None
        prices = self.prices * min(1, penalty / ((self.prices * self.limits.slack).sum() or 1))
        mixed, excess = np.inf, np.inf
        for _ in range(int(np.clip(_WORK / solver.work, 12, 40 + 8 * count))):
            policy = solver.solve(self.limits.weights(prices, solver.graph.prior))
            cost, rates = solver.outcome(policy)
            bound = cost + float((prices * ((self.limits.rows * rates).sum(axis=1) - target)).sum())
            if not self.limits.excess(rates) and (not self.kept or cost < self.kept[0]):
                self.kept = cost, Mixture(prices, cost, 0.0, policy, bound)
            if not best or bound > best[0]:
                best = bound, prices, policy
            self._outcomes.append((cost, rates))
            offer(cost, rates)
            if not (solved := program.solve()):
                break
            stalled = solved.objective * unit >= mixed * (1 - 1e-9)
            mixed, excess = solved.objective * unit, float(solved.values[0])
            if mixed - best[0] <= _GAP * mixed:
                break
            smoothing = 0 if count == 1 or stalled else _SMOOTHING
            duals = np.maximum(-solved.duals[:count], 0) * unit
            if np.array_equal(duals, prices):
                break
            prices = smoothing * best[1] + (1 - smoothing) * duals
        assert best
        bound, self.prices, policy = best
        cost = mixed - penalty * excess if solved else cost
        return Mixture(self.prices, cost, excess if excess > 1e-7 else 0.0, policy, bound)
