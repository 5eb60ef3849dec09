"""A controller as the search holds it, and its exact long-run cost and error rates."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from mdrgen.common.arrays import Floats, Ints
from mdrgen.network.model.chains import closed_classes
from mdrgen.network.problem.problem import Problem
from mdrgen.network.search.controller.readings import Readings, readings_of
from mdrgen.network.search.controller.world import World, world_of

_RESTART = 1e-11
"""The chance of a fresh start after each wake. It is too small to show in any rate, and gives
every controller a single long run, even one whose memory can get stuck in two places."""

_MOST_STATES = 48
"""The most states of memory. At about 12 bytes each, this many keep a table within a kilobyte."""

_MOST_UNKNOWNS = 1024
"""States of the memory times hidden states. An evaluation takes time as the cube of this."""

ROW, ANSWER, SLEEP, NEXT = range(4)
"""The columns of `Tree.leaves`."""


@dataclass(frozen=True, eq=False)
class Environment:
    """The POMDP: how the world moves, what can be read, and what waking and changing cost."""

    world: World
    readings: Readings
    wake_cost: float
    change_cost: float

    @property
    def most_states(self) -> int:
        return max(4, min(_MOST_STATES, _MOST_UNKNOWNS // len(self.world.shares)))

    @property
    def most_idle_states(self) -> int:
        """States that only count down a long sleep are small, and cost the search no time."""
        return min(64, 4 * self.most_states)


def environment_of(problem: Problem) -> Environment:
    world, change_cost = world_of(problem), problem.settings.change_cost
    return Environment(world, readings_of(problem, world), problem.costs.fixed, change_cost)


@dataclass(frozen=True, eq=False)
class Tree:
    """What the mote does on waking in one state of its memory."""

    reads: Mapping[int, tuple[int, tuple[int, ...]]]
    """For each row of readings at which it reads on: the sensor, and the rows that follow."""

    leaves: Ints
    """For each row at which it stops: the row, the answer, the sleep's index, the next state."""

    cost: Floats
    """(hidden,) The expected cost of its reads."""

    @cached_property
    def successors(self) -> list[int]:
        return sorted(set(self.leaves[:, NEXT].tolist()))

    @property
    def size(self) -> int:
        return len(self.reads) + len(self.leaves)

    def redirected(self, substitutes: Mapping[int, int]) -> "Tree":
        if substitutes.keys().isdisjoint(self.successors):
            return self
        leaves = self.leaves.copy()
        leaves[:, NEXT] = [substitutes.get(state, state) for state in leaves[:, NEXT].tolist()]
        return replace(self, leaves=leaves)


def reached(trees: Mapping[int, Tree], starts: list[int], known: Iterable[int] = ()) -> list[int]:
    """Return these states of memory and all that can follow them, short of the `known` ones."""
    found, seen = list(starts), {*starts, *known}
    for state in found:
        fresh = [each for each in trees[state].successors if each not in seen]
        seen.update(fresh)
        found += fresh
    return found


class Chain:
    """The Markov chain of (memory, hidden state) from one wake to the next.

    Arrays have an axis for each of `states`. A leaf may lead to a state outside them.
    """

    def __init__(self, env: Environment, trees: Mapping[int, Tree], states: Sequence[int]) -> None:
        self.env, self.states = env, list(states)
        self.trees = {state: trees[state] for state in states}
        own = list(self.trees.values())
        counts = [len(tree.leaves) for tree in own]
        self.leaves = np.vstack([tree.leaves for tree in own])
        self.owners = np.repeat(np.arange(len(own)), counts)
        self.chances = env.readings.likelihoods[self.leaves[:, ROW]]
        """(leaves, hidden) How likely a wake is to end at each leaf of its state's tree."""
        self._firsts = np.cumsum([0, *counts[:-1]])
        self._next = self.next_indices(self.states)
        idle = env.world.idle_wakes[self.leaves[:, SLEEP]]
        countdowns = np.zeros((env.world.answers, len(own) + 1), int)
        np.maximum.at(countdowns, (self.leaves[:, ANSWER], self._next), idle)
        self.idle_states = int(countdowns.sum())
        """The further states of memory that count down long sleeps."""
        self.size = sum(tree.size for tree in own) + self.idle_states
        wakes = 1 + self.by_state(self.chances * idle[:, None])
        self.waking = np.array([tree.cost for tree in own]) + env.wake_cost * wakes
        said = np.eye(env.world.answers)[self.leaves[:, ANSWER]]
        self.answer_chances = self.by_state(self.chances[:, None, :] * said[:, :, None])
        """(states, answers, hidden) How likely a wake is to give each answer."""

    def by_state(self, by_leaf: Floats) -> Floats:
        return np.add.reduceat(by_leaf, self._firsts)

    def next_indices(self, states: Sequence[int]) -> Ints:
        """Return the place of each leaf's next state among these states, or else their number."""
        index = {state: place for place, state in enumerate(states)}
        return np.array([index.get(state, len(index)) for state in self.leaves[:, NEXT].tolist()])

    @cached_property
    def after(self) -> Floats:
        """(leaves, hidden, hidden) The world's move during each leaf's sleep."""
        return self.env.world.after[self.leaves[:, SLEEP]]

    @cached_property
    def wrong(self) -> Floats:
        """(leaves, hidden, answers) The rounds of a sleep with a wrong answer, by the right one."""
        spent = self.env.world.spent[self.leaves[:, SLEEP]]
        spent[np.arange(len(spent)), :, self.leaves[:, ANSWER]] = 0
        return spent

    @cached_property
    def rounds(self) -> Floats:
        """(states, hidden) The mean sleep."""
        sleeps = self.env.world.sleeps[self.leaves[:, SLEEP]]
        return self.by_state(self.chances * sleeps[:, None])

    def system(self) -> Floats:
        """Return the identity less the transition matrix among `states`."""
        count, hidden = len(self.states), self.chances.shape[1]
        pairs = self.owners * (count + 1) + self._next
        order = np.argsort(pairs, kind="stable")
        distinct, firsts = np.unique(pairs[order], return_index=True)
        blocks = np.add.reduceat((self.chances[:, :, None] * self.after)[order], firsts)
        source, target = np.divmod(distinct, count + 1)
        inside = target < count
        matrix = np.zeros((count, hidden, count, hidden))
        matrix[source[inside], :, target[inside], :] = (_RESTART - 1) * blocks[inside]
        system = matrix.reshape(count * hidden, -1)
        system.flat[:: count * hidden + 1] += 1
        return system

    def priced(self, prices: Floats, later: Floats) -> Floats:
        """Return (states, hidden): a wake's cost and priced errors, plus `later` for each leaf."""
        ahead = np.einsum("lij,lj->li", self.after, later)
        return self.waking + self.by_state(self.chances * (self.wrong @ prices + ahead))


class Controller(Chain):
    """The states that follow a fresh start, with their long-run figures for each round."""

    def __init__(self, env: Environment, trees: Mapping[int, Tree], start: int) -> None:
        super().__init__(env, trees, reached(trees, [start]))
        self._fresh = np.zeros(self.waking.shape)
        self._fresh[0] = env.world.shares
        visits = np.linalg.solve(self.system().T, self._fresh.ravel()).reshape(self._fresh.shape)
        self.visits = np.abs(visits / (visits * self.rounds).sum())
        """(states, hidden) Wakes in a round."""
        endings = self.visits[self.owners] * self.chances
        self.errors = np.einsum("li,lia->a", endings, self.wrong)
        """(answers,) The share of all rounds in which this answer is right and another stands."""
        self.arrivals = np.einsum("li,lij->lj", endings, self.after)
        """(leaves, hidden) The wakes that follow each leaf."""
        self._changing = env.change_cost * (
            1 - self.answer_chances[self._next, self.leaves[:, ANSWER]]
        )
        self.cost = float(
            (self.visits * self.waking).sum() + (self.arrivals * self._changing).sum()
        )

    def has_one_long_run(self) -> bool:
        moves = -self.system()
        np.fill_diagonal(moves, 1)
        return len(closed_classes(moves)) == 1

    def standing(self) -> Floats:
        """Return (states, answers, hidden): the visits, by the answer that stands on waking."""
        standing = np.zeros(self.answer_chances.shape)
        np.add.at(standing, (self._next, self.leaves[:, ANSWER]), self.arrivals)
        return standing

    def values(self, prices: Floats) -> tuple[float, Floats]:
        """Return the mean priced cost of a round, and how much more each state and world adds."""
        system = self.system()
        system[:, : len(self._fresh[0])] += np.outer(self.rounds, self._fresh[0])
        values = np.linalg.solve(system, self.priced(prices, self._changing).ravel())
        values = values.reshape(self._fresh.shape)
        return float(values[0] @ self._fresh[0]), values
