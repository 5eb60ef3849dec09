"""What a controller is measured against: a hand-tuned loop, and a floor under every controller."""

from dataclasses import dataclass
from itertools import product

import numpy as np
from scipy.optimize import linprog

from mdrgen.common.arrays import Floats, Ints
from mdrgen.network.problem.problem import Problem
from mdrgen.network.search.controller.readings import Readings, readings_of
from mdrgen.network.search.controller.world import World, world_of

_MOST_AGREEING = 8
_BELIEFS = 301


@dataclass(frozen=True)
class Loop:
    cost: float
    period: int
    to_raise: int
    to_clear: int


def _best_reads(readings: Readings, beliefs: Floats, stopping: Floats) -> tuple[Floats, Floats]:
    """Solve each belief's tree. Return its expected cost, and which rows it stops at.

    `stopping` is (rows, beliefs), and already weighed by each row's probability.
    """
    mass, value = readings.likelihoods @ beliefs.T, stopping.copy()
    chosen = np.full(value.shape, -1)
    for number, reads in enumerate(readings.reads):
        onward = value[reads.children].sum(axis=1) + reads.costs[:, None] * mass[reads.rows]
        chosen[reads.rows] = np.where(onward < value[reads.rows], number, chosen[reads.rows])
        value[reads.rows] = np.minimum(onward, value[reads.rows])
    here, cost = np.zeros(value.shape), np.zeros(beliefs.shape)
    here[0] = 1
    for number, reads in reversed(list(enumerate(readings.reads))):
        reading = here[reads.rows] * (chosen[reads.rows] == number)
        cost += (reading.T * reads.costs) @ readings.likelihoods[reads.rows]
        here[reads.children] += reading[:, None]
    return cost, here * (chosen < 0)


def _memoryless_trees(world: World, readings: Readings) -> tuple[Floats, Floats]:
    """Return (trees, hidden) twice: the cost of each tree, and how often it answers true."""
    dearest = max(reads.costs.max() for reads in readings.reads)
    grid = product(
        np.linspace(-9, 5, 29), dearest * np.logspace(-2.5, 2, 19), np.linspace(-4, 4, 9)
    )
    odds, price, tilt = np.array(list(grid)).T
    true = (world.truth == 1) * world.shares / world.prior[1] / (1 + np.exp(-odds))[:, None]
    false = (world.truth == 0) * world.shares / world.prior[0] / (1 + np.exp(odds))[:, None]
    missed = readings.likelihoods @ true.T * price * np.exp(tilt)
    raised = readings.likelihoods @ false.T * price
    cost, ends = _best_reads(readings, true + false, np.minimum(missed, raised))
    alarms = (ends * (raised < missed)).T @ readings.likelihoods
    cost, alarms = np.hsplit(np.unique(np.hstack([cost, alarms]).round(12), axis=0), 2)
    useful = np.ptp(alarms, axis=1) > 1e-9
    return cost[useful], alarms[useful]


def hand_tuned(problem: Problem, limits: Floats) -> Loop | None:
    """Return the best loop of one tree, one period, and a debounce that checks again at once."""
    world = world_of(problem).up_to(problem.settings.longest_sleep)
    cost, alarms = _memoryless_trees(world, readings_of(problem, world))
    hidden, best = len(world.shares), None
    for sleep in range(len(world.sleeps))[::-1]:
        for to_raise, to_clear in product(range(1, _MOST_AGREEING + 1), repeat=2):
            least = (cost @ world.shares + problem.settings.wake_cost) / world.sleeps[sleep]
            kept = np.flatnonzero(least / 2 < (best.cost if best else np.inf))
            # States count the answers in a row that disagree: first while clear, then while raised.
            count = to_raise + to_clear
            moves = np.zeros((len(kept), count, hidden, count, hidden))
            rounds, wrong = (
                np.zeros((len(kept), count, hidden)),
                np.zeros((count, len(kept), hidden, 2)),
            )
            for state in range(count):
                raised = state >= to_raise
                agrees = alarms[kept] if raised else 1 - alarms[kept]
                for chance, then in (
                    (agrees, to_raise * raised),
                    (1 - agrees, (state + 1) % count),
                ):
                    wait, right = (sleep if then in (0, to_raise) else 0), int(then < to_raise)
                    moves[:, state, :, then] += chance[:, :, None] * world.after[wait]
                    rounds[:, state] += chance * world.sleeps[wait]
                    wrong[state, :, :, right] += chance * world.spent[wait, :, right]
            size = count * hidden
            system = np.eye(size) - moves.reshape(-1, size, size) + 1
            visits = np.linalg.solve(system.transpose(0, 2, 1), np.ones(size)).reshape(rounds.shape)
            visits /= (visits * rounds).sum(axis=(1, 2), keepdims=True)
            rates = np.einsum("tsh,stha->ta", visits, wrong) / world.prior
            costs = np.einsum("tsh,th->t", visits, cost[kept] + problem.settings.wake_cost)
            costs = costs[(rates <= limits).all(axis=1)]
            if len(costs) and (best is None or costs.min() < best.cost):
                best = Loop(float(costs.min()), int(world.sleeps[sleep]), to_raise, to_clear)
    return best


def floor(problem: Problem, limits: Floats) -> float | None:
    """Return a lower limit on the cost of any controller with the same choice of sleeps.

    It is for two hidden states. The best value of a belief is concave, so interpolating on a grid
    can only flatter. Each choice of prices gives a floor, and cutting planes find the highest.
    """
    world = world_of(problem).up_to(problem.settings.longest_sleep)
    if len(world.shares) != 2:
        return None
    relaxed = _Interpolated(world, readings_of(problem, world), problem.settings.wake_cost)
    prices, reach, highest, planes = np.ones(2), 4.0, -np.inf, []
    centre = prices
    for _ in range(60):
        cost, errors = relaxed.solve(prices / limits / world.prior)
        excess = errors / world.prior / limits - 1
        planes.append([1, *-excess, cost])
        if cost + prices @ excess > highest:
            highest, centre = float(cost + prices @ excess), prices
        rows = np.array(planes)
        box = [(None, None), *((each / reach, each * reach) for each in centre)]
        found = linprog([-1, 0, 0], rows[:, :3], rows[:, 3], bounds=box)
        if 0 <= -found.fun - highest < 1e-3 * highest:
            break
        prices = found.x[1:]
    return float(highest)


class _Interpolated:
    """Policy iteration over a grid of beliefs, which splits a belief between its neighbours."""

    def __init__(self, world: World, readings: Readings, wake_cost: float) -> None:
        self.world, self.readings, self.wake_cost = world, readings, wake_cost
        self.grid = 1 / (1 + np.exp(-np.array([-np.inf, *np.linspace(-16, 12, _BELIEFS), np.inf])))
        self.beliefs = np.column_stack([1 - self.grid, self.grid])
        self.mass = readings.likelihoods @ self.beliefs.T
        self.seen = self._split(readings.likelihoods[:, 1:] * self.grid / self.mass.clip(1e-300))
        self.slept = self._split(self.beliefs @ world.after[:, :, 1].T)
        self.spent = np.einsum("bh,sha->bsa", self.beliefs, world.spent)
        self.mean, self.values = 0.0, np.zeros(len(self.grid))

    def _split(self, chances: Floats) -> tuple[Ints, Floats]:
        below = (np.searchsorted(self.grid, chances) - 1).clip(0, len(self.grid) - 2)
        return below, (chances - self.grid[below]) / np.diff(self.grid)[below]

    def solve(self, prices: Floats) -> tuple[float, Floats]:
        """Return the cost and the errors of the policy with the least priced cost."""
        count, each = len(self.grid), np.arange(len(self.grid))
        for _ in range(60):
            below, share = self.slept
            later = (1 - share) * self.values[below] + share * self.values[below + 1]
            total = later - self.mean * self.world.sleeps + (self.spent * prices).min(axis=2)
            sleep, stop = total.argmin(axis=1), total.min(axis=1)
            sleeping = np.zeros((count, count))
            sleeping[each, below[each, sleep]] = 1 - share[each, sleep]
            sleeping[each, below[each, sleep] + 1] = share[each, sleep]
            wrong = self.spent[each, sleep]
            wrong = wrong * np.eye(2)[(wrong * prices).argmin(axis=1)]

            below, share = self.seen
            stopping = self.mass * ((1 - share) * stop[below] + share * stop[below + 1])
            cost, ends = _best_reads(self.readings, self.beliefs, stopping)
            seeing = np.zeros((count, count))
            np.add.at(seeing, (each, below), ends * self.mass * (1 - share))
            np.add.at(seeing, (each, below + 1), ends * self.mass * share)

            system = np.eye(count) - (1 - 1e-12) * seeing @ sleeping
            system[:, count // 2] += seeing @ self.world.sleeps[sleep]
            paid = (cost * self.beliefs).sum(axis=1) + self.wake_cost
            parts = np.linalg.solve(system, np.column_stack([paid, seeing @ wrong]))
            before, self.values = self.values, parts @ [1, *prices]
            self.mean = self.values[count // 2]
            if np.allclose(before, self.values, rtol=1e-7):
                break
        return float(parts[count // 2, 0]), parts[count // 2, 1:]
