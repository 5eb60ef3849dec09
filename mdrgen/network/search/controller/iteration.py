"""Policy iteration for a finite-state controller, under limits on its error rates.

Each step gathers proposed changes (*offers*), and keeps those that an exact evaluation confirms.
The limits enter as an augmented Lagrangian. Each has a multiplier (*price*), which rises while the
limit is broken and falls while it has slack, and a penalty whose weight (*stiffness*) keeps rising.
"""

from collections.abc import Iterator, Mapping
from itertools import count

import numpy as np

from mdrgen.common.arrays import Floats, divided
from mdrgen.network.search.controller.evaluation import Controller, Environment, Tree, reached
from mdrgen.network.search.controller.offers import Offer, propose
from mdrgen.network.search.controller.spares import Spare, kept_spares, seed_beliefs

_STEPS_AT_A_PRICE = 3
"""Improvement steps for each update of the multipliers. More converge better, but take longer."""

_PRICE_STEP = 1.5
"""The largest factor by which a multiplier moves. Larger steps make the search oscillate."""

_FAR_OVER = 2
"""A controller that exceeds a limit by this factor is far from feasible. All multipliers then rise
together, or the search would oscillate between never and always raising the alarm."""

_PATIENCE = 3
"""Backtrack to the last nearly feasible controller after this many far from feasible ones. No local
change improves a mote that sleeps for much longer than the world keeps its state."""

_LEAST_PRESSURE = 0.2
"""The least slope of a limit's penalty, as a share of its multiplier."""

_JITTER = 0.15
"""The relative noise in the multipliers for which changes are proposed, to escape local optima."""

_WORK_IN_A_STEP = 3e9
"""Floating-point operations for trying one step's offers: about a tenth of a second."""

_TRIAL_WORK, _ROW_WORK = 1.5e7, 6e3
"""Python's overhead, in those operations: for one evaluation, and for one row of one backup."""

_USUAL_SIZE, _NODE_WORK = 1000, 4e4
"""An evaluation's further overhead for each node or leaf past the first thousand."""

_FIRST_LIMIT, _TIGHTENING, _NEAR_ENOUGH = 0.5, 0.6, 1.4
"""Continuation for weak sensors: start from limits of 0.5, and multiply them by 0.6 whenever the
controller is within 1.4 times each. Without it, limits that can be kept are refused."""

_MOST_TRIALS = 40
"""Evaluations in one step. With 8, weak sensors cost up to twice as much; 64 gains nothing."""


class Iteration:
    """The state of one search. `run` yields every controller that it evaluates."""

    def __init__(self, env: Environment, usage: Floats, seed: int, must_read: bool = False) -> None:
        """`usage` is (limits, answers): times `Controller.errors`, it is 1 at each limit.

        With weak sensors the search can swing between never and always alarming, and read nothing.
        `must_read` rules both out. With an odd seed it also approaches the limits from loose ones.
        """
        self._must_read = must_read
        world = env.world
        self.controller = _constant(env)
        self.work = 0.0
        """The work done so far, in floating-point operations or their equal in time."""
        self._env, self._usage = env, usage
        self._seeds, self._numbers = seed_beliefs(env), count(1)
        self._spares: dict[int, Spare] = {}
        self._refused: set[object] = set()
        self._rng = np.random.default_rng(seed)
        # Prices are relative to `_scale`, a typical cost. It starts high, so that the first
        # controllers read freely, and follows the cost down.
        costs = [reads.costs[0] for reads in env.readings.reads if 0 in reads.rows[:1]]
        self._scale = env.wake_cost + sum(costs) or 1.0
        self._most_scale = 1000 * self._scale
        cheapest = env.wake_cost or min(filter(None, costs), default=1.0)
        self._least_scale = cheapest / world.sleeps[-1] / 10
        self._prices = np.full(len(usage), 0.3)
        self._true_usage, self._loosest = usage, _FIRST_LIMIT if must_read and seed % 2 else 0.0
        self._tighten()
        self._stiffness = self._size_price = 0.0
        self._last_near: Controller | None = None
        self._prices_far = 0

    def used(self, controller: Controller) -> Floats:
        """Return the share of each limit that a controller uses."""
        return np.maximum(self._usage @ controller.errors, 1e-300)

    def run(self, stiffnesses: Floats, size_price: float) -> Iterator[Controller]:
        """`size_price` is the share of the cost that a node or a leaf has to save."""
        yield self.controller
        for self._stiffness in stiffnesses:
            self._size_price = size_price
            self._refused.clear()
            for step in range(_STEPS_AT_A_PRICE):
                yield from self._step(_JITTER if step else 0.0)
            change = self.used(self.controller).clip(1e-3, 1e3) ** (max(1, self._stiffness) / 2)
            self._prices = (self._prices * change.clip(1 / _PRICE_STEP, _PRICE_STEP)).clip(
                1e-3, 1e4
            )
            self._rescale()
            if self._loosest and self.used(self.controller).max() <= _NEAR_ENOUGH:
                self._tighten()

    def use(self, env: Environment, fresh: bool = False) -> None:
        """Continue with another set of sleeps, keeping the multipliers."""
        self._env = env
        self.return_to(_constant(env) if fresh else self.controller)

    def set_limits(self, usage: Floats) -> None:
        self._true_usage = self._usage = usage

    def return_to(self, controller: Controller) -> None:
        self.controller = Controller(self._env, controller.trees, controller.states[0])
        self._spares, self._numbers = {}, count(max(controller.states) + 1)

    def _tighten(self) -> None:
        """Move tight limits a step towards their true values, so the controller grows with them."""
        self._loosest *= _TIGHTENING
        eased = np.maximum(self._true_usage @ self._env.world.prior * self._loosest, 1)
        self._usage = self._true_usage / eased[:, None]

    def _rescale(self) -> None:
        """Scale the multipliers down with the cost, or up while far from feasible."""
        cost = max(self.controller.cost, self._least_scale)
        if self.used(self.controller).max() <= _FAR_OVER:
            self._scale = max(cost, self._scale / 2)
            self._last_near, self._prices_far = self.controller, 0
            return
        self._scale = max(cost, min(self._scale * _PRICE_STEP, self._most_scale))
        self._prices_far += 1
        if self._last_near and self._prices_far % _PATIENCE == 0:
            self.return_to(self._last_near)

    def _pressure(self, controller: Controller) -> Floats:
        """Return the slope of each limit's penalty, in units of its price."""
        return np.maximum(1 + self._stiffness * np.log(self.used(controller)), _LEAST_PRESSURE)

    def _merit(self, controller: Controller) -> float:
        """Return what the search minimises: cost, size, and the integral of each pressure."""
        used, knee = self.used(controller), np.exp((_LEAST_PRESSURE - 1) / self._stiffness)
        penalties = self._pressure(controller) * used - self._stiffness * np.maximum(used, knee)
        size = self._size_price * controller.size
        if self._must_read and _reads_nothing(controller):
            return np.inf
        return float(controller.cost / self._scale + size + self._prices @ penalties)

    def _step(self, jitter: float) -> Iterator[Controller]:
        before = self.controller
        varied = self._prices * np.exp(jitter * self._rng.normal(size=len(self._prices)))
        prices = self._scale * (varied * self._pressure(before)) @ self._usage
        if self._must_read and _reads_nothing(before):  # At these prices any sensor is of use.
            prices = divided(np.full(len(prices), self._most_scale), self._env.world.prior)
        size_price = self._scale * self._size_price
        proposal = propose(before, self._spares, self._seeds, prices, size_price, self._numbers)
        self.work += _ROW_WORK * len(proposal.spares) * len(self._env.readings.likelihoods)
        trees = {state: spare.tree for state, spare in proposal.spares.items()} | before.trees
        offers = [offer for offer in proposal.offers if offer.key not in self._refused]
        yield from self._try(offers, trees, proposal.start)
        trees |= self.controller.trees
        room = self._env.most_states * 3 // 2
        self._spares = {
            state: Spare(trees[state], proposal.spares[state].belief)
            for state in kept_spares(trees, self.controller.states, proposal.wanted, room)
        }

    def _try(self, offers: list[Offer], trees: dict[int, Tree], start: int) -> Iterator[Controller]:
        """Take the offers that lower the merit: all at once if possible, or else by bisection."""
        waiting, work = [offers] if offers else [], 0.0
        for trial in range(_MOST_TRIALS):
            if not waiting or (trial > 3 and work > _WORK_IN_A_STEP):
                return
            batch = waiting.pop()
            changed, first = _applied(batch, trees | self.controller.trees, start)
            if len(reached(changed, [first])) <= self._env.most_states:
                tried = Controller(self._env, changed, first)
                spent = tried.visits.size**3 + _NODE_WORK * max(0, tried.size - _USUAL_SIZE)
                work += spent
                self.work += spent + _TRIAL_WORK
                if tried.idle_states <= self._env.most_idle_states:
                    yield tried
                    if self._merit(tried) < self._merit(self.controller) - 1e-9:
                        self.controller, start = tried, first
                        continue
            if len(batch) == 1:
                self._refused.add(batch[0].key)
            else:
                waiting += [batch[len(batch) // 2 :], batch[: len(batch) // 2]]


def _reads_nothing(controller: Controller) -> bool:
    return not any(tree.reads for tree in controller.trees.values())


def _constant(env: Environment) -> Controller:
    """Return the mote that reads nothing, gives the commonest answer, and sleeps longest."""
    world = env.world
    leaves = np.array([[0, world.prior.argmax(), world.longest, 0]])
    return Controller(env, {0: Tree({}, leaves, np.zeros(len(world.shares)))}, 0)


def _applied(
    offers: list[Offer], trees: Mapping[int, Tree], start: int
) -> tuple[dict[int, Tree], int]:
    """Return the trees and the start after these offers. Of two that clash, the first wins."""
    changed = {o.state: o.change for o in reversed(offers) if isinstance(o.change, Tree)}
    substitutes: dict[int, int] = {}
    for offer in offers:
        chained = offer.change in substitutes or offer.state in substitutes.values()
        if isinstance(offer.change, int) and not chained:
            substitutes[offer.state] = offer.change
    redirected = {
        state: tree.redirected(substitutes) for state, tree in {**trees, **changed}.items()
    }
    return redirected, substitutes.get(start, start)
