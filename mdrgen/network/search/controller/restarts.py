"""Runs policy iteration from several starts, and keeps the best controllers that it meets."""

from dataclasses import replace

import numpy as np

from mdrgen.common.arrays import Floats, divided
from mdrgen.common.progress import Progress
from mdrgen.network.problem.problem import Problem
from mdrgen.network.search.controller.evaluation import Controller, Environment
from mdrgen.network.search.controller.iteration import Iteration
from mdrgen.program.promise import ErrorLimits

_EXPLORING = np.geomspace(0.05, 15, 40)
"""The penalty weight at each update. It starts low, so that the search can break the limits."""

_POLISHING = np.geomspace(1, 40, 12)
"""The same for each later pass, which starts from the best controller so far."""

_SIZE_PRICE, _LAST_SIZE_PRICE = 5e-5, 2e-5
"""The share of the cost that a node or a leaf has to save: 5e-5 is about 1% for 600 bytes. The
higher price keeps the search quick, and the lower one is for the last passes."""

_PROGRESS = 0.999
"""Refinement stops when a pass no longer brings the cost below this share of what it was."""

_SAFETY = 1 + 1e-6
"""Keeps the rates clear of the limits by more than the search's rounding."""

_MOST_STARTS = 4
"""One start in ten ends 5 to 20% above the best of four. More starts gain under 1%."""

_HOPELESS = 3
"""Give up if a start that never sleeps still exceeds a limit by this factor. A lower figure refuses
sooner, but may refuse limits that another start would keep."""

_MOST_EXTRA_PASSES = 3
"""Further passes for a start that is still infeasible. Weak sensors need them."""

_ENOUGH_WORK, _MOST_WORK = 1.5e11, 3e11
"""Floating-point operations after which no further start is made, and no further pass: about four
and eight seconds."""


def usage_of(problem: Problem, env: Environment) -> Floats:
    """Return (limits, answers) of weights. Times `Controller.errors`, they give 1 at each limit."""
    assert isinstance(problem.promise, ErrorLimits)
    rows = problem.promise.rows(problem.inferred_states, env.world.prior)
    return divided(_SAFETY * rows, env.world.prior)


class Restarts:
    def __init__(
        self, env: Environment, problem: Problem, progress: Progress, first_only: bool = False
    ) -> None:
        """With `first_only`, the search ends at the first controller that keeps the limits."""
        self._first_only = first_only
        self.usage = usage_of(problem, env)
        self._env, self._progress, self._work = env, progress, 0.0
        self._leader = Iteration(env, self.usage, 0)
        """The iteration that found the cheapest controller, and so has the best prices."""
        self.nearest = self._leader.controller
        """The controller that exceeds the limits least."""
        self.front: list[Controller] = []
        """The feasible controllers on the Pareto front of cost and size, the cheapest first."""

    def search(self) -> None:
        """Start in turn from a mote that always sleeps, and from one that never does.

        The first suits rare events. The second finds its way where the world changes quickly or
        the limits are tight, for then no small change to a sleeping mote pays.
        """
        asleep_works = True
        for seed in range(_MOST_STARTS):
            awake = seed % 2 == 1 or not asleep_works
            iteration = Iteration(self._env, self.usage, seed, must_read=not asleep_works)
            if awake:
                iteration.use(replace(self._env, world=self._env.world.up_to(1)), fresh=True)
                self._run(iteration, _EXPLORING[::2], _SIZE_PRICE)
                iteration.use(self._env)
            self._run(iteration, _EXPLORING, _SIZE_PRICE)
            for _ in range(_MOST_EXTRA_PASSES if awake else 0):
                if not (self.front or self.hopeless):
                    self._run(iteration, _POLISHING, _SIZE_PRICE)
            asleep_works &= bool(self.front)
            if self.front and self._first_only:
                return
            if self.front and self._leader is iteration:
                self.polish(_SIZE_PRICE)
            tried_each_kind = bool(self.front) or seed >= 2
            if (awake and self.hopeless) or (tried_each_kind and self._work > _ENOUGH_WORK):
                break

    @property
    def hopeless(self) -> bool:
        return self._excess(self.nearest) > _HOPELESS

    def refine(self) -> None:
        """Let the best controller grow for as long as that lowers its cost."""
        cost = np.inf
        while self.front and self.front[0].cost < cost * _PROGRESS and self._work < _MOST_WORK:
            cost = self.front[0].cost
            self.polish(_LAST_SIZE_PRICE)

    def reserve(self, shares: Floats) -> None:
        """Keep a further share of each limit free from now on, if some controller can."""
        usage, front = self.usage, self.front
        self.usage = usage / (1 - shares.clip(0, 0.9))[:, None]
        self.front = [each for each in front if self._excess(each) <= 1]
        if front[0] not in self.front:
            self.polish(_SIZE_PRICE, front[0])
        if not self.front:
            self.usage, self.front = usage, front

    def polish(self, size_price: float, start: Controller | None = None) -> None:
        """Make one more pass, by default from the best controller at this price of size."""
        start = start or min(self.front, key=lambda each: each.cost * (1 + size_price * each.size))
        self._leader.set_limits(self.usage)
        self._leader.return_to(start)
        self._run(self._leader, _POLISHING, size_price)

    def _run(self, iteration: Iteration, stiffnesses: Floats, size_price: float) -> None:
        self._work -= iteration.work
        for controller in iteration.run(stiffnesses, size_price):
            excess = self._excess(controller)
            better = not any(
                each.cost <= controller.cost and each.size <= controller.size for each in self.front
            )
            wanted = better if excess <= 1 else excess < self._excess(self.nearest)
            # The figures of a controller with several long runs are only their average.
            if wanted and controller.has_one_long_run():
                self.nearest = min(self.nearest, controller, key=self._excess)
                if excess <= 1:
                    self._keep(controller, iteration)
            best = f": the best costs {self.front[0].cost:.3g}" if self.front else ""
            self._progress(f"improving the controller{best}")
            if self.front and self._first_only:
                break
        self._work += iteration.work

    def _excess(self, controller: Controller) -> float:
        return float((self.usage @ controller.errors).max(initial=0))

    def _keep(self, controller: Controller, iteration: Iteration) -> None:
        kept = [c for c in self.front if c.cost < controller.cost or c.size < controller.size]
        self.front = sorted([*kept, controller], key=lambda each: each.cost)
        if self.front[0] is controller:
            self._leader = iteration
