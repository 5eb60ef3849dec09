"""The hidden world of a problem with time, as a Markov chain."""

from dataclasses import dataclass, replace
from math import prod

import numpy as np

from mdrgen.common import limits
from mdrgen.common.arrays import Floats, Ints
from mdrgen.common.errors import InputError
from mdrgen.common.text import listing
from mdrgen.network.model.chains import closed_classes, stationary
from mdrgen.network.model.independence import connected
from mdrgen.network.model.inference import log_joint, log_joint_rows
from mdrgen.network.model.network import Network
from mdrgen.network.model.time import after_any_round, carried, companions
from mdrgen.network.problem.problem import Problem

_SLEEP_RATIO = 1.08
"""The ratio between the lengths of sleep that are tried. Finer steps save almost nothing."""

_MOST_JOINED, _LEAST_REACH = 4, 32
"""A mote can outlast `longest_sleep` by waking only to sleep again, which takes a state of memory
each time. Sleeps are tried up to this many times the longest, and to at least this many rounds."""

_MOST_COMBINATIONS = 2**14
"""The most joint states of the hidden variables, counting those that cannot occur."""


@dataclass(frozen=True, eq=False)
class World:
    """A hidden state holds all that one round's readings and the next round depend on."""

    network: Network
    """With every state of the round before equally likely."""

    variables: tuple[str, ...]
    occurring: Ints
    """The joint states of `variables` that occur in the long run: the hidden states."""

    shares: Floats
    """(hidden,) The long-run distribution."""

    truth: Ints
    """(hidden,) The right answer."""

    sleeps: Ints
    """The lengths of sleep that are tried, from 1 up."""

    idle_wakes: Ints
    """(sleeps,) How often the mote must wake during a sleep, only to sleep again."""

    after: Floats
    """(sleeps, hidden, hidden) Where the world is at the end of a sleep."""

    spent: Floats
    """(sleeps, hidden, answers) For how many rounds of a sleep each answer is the right one."""

    @property
    def answers(self) -> int:
        return self.spent.shape[2]

    @property
    def prior(self) -> Floats:
        """(answers,) How often each answer is right."""
        return self.shares @ self.spent[0]

    @property
    def longest(self) -> int:
        """The index of the longest sleep that has no wake within it."""
        return int(np.count_nonzero(self.idle_wakes == 0)) - 1

    def up_to(self, longest: int) -> "World":
        """Return the same world with only the sleeps of at most this many rounds."""
        kept = self.sleeps <= longest
        sleeps, idle = self.sleeps[kept], self.idle_wakes[kept]
        after, spent = self.after[kept], self.spent[kept]
        return replace(self, sleeps=sleeps, idle_wakes=idle, after=after, spent=spent)

    def likelihoods(self, problem: Problem, sensors: list[int], rows: Ints) -> Floats:
        """Return P(row | hidden state) for rows of these sensors' states, or -1 for no state."""
        names = [problem.sensors[sensor].variable for sensor in sensors]
        rows = np.vstack([np.full(len(names), -1), rows])
        logs = log_joint_rows(self.network, self.variables, names, rows, problem.given)
        logs = logs.reshape(len(rows), -1)[:, self.occurring]
        return np.exp(logs[1:] - logs[0])


def world_of(problem: Problem) -> World:
    network, (target,) = after_any_round(problem.network), problem.inferred
    before, now = [each.name for each in companions(network)], carried(network)
    hidden = list(dict.fromkeys([*now, target]))
    sensors = [sensor.variable for sensor in problem.sensors if sensor.variable not in hidden]
    seen = connected(network, sensors, [*hidden, *problem.given])
    hidden += [name for name in before if name in seen]
    shape = [len(network[name].states) for name in hidden]
    _check_size(hidden, prod(shape), _MOST_COMBINATIONS)

    step = np.exp(log_joint(network, [*before, *hidden], problem.given)).reshape(-1, prod(shape))
    step[~step.any(axis=1)] = step.sum(axis=0)
    possible = np.flatnonzero(step.any(axis=0))
    _check_size(hidden, len(possible), 4 * limits.CARRIED_STATES)
    step = step[:, possible] / step.sum(axis=1, keepdims=True)
    moves = step[possible // prod(shape[len(now) :])]
    members = closed_classes(moves)[0]
    _check_size(hidden, len(members), 4 * limits.CARRIED_STATES)

    occurring = possible[members]
    truth = np.unravel_index(occurring, shape)[hidden.index(target)]
    sleeps = _sleeps(problem.settings.longest_sleep)
    idle = (sleeps - 1) // problem.settings.longest_sleep
    right = np.eye(len(network[target].states))[truth]
    after, spent = _during_sleeps(moves[np.ix_(members, members)], right, sleeps)
    shares = stationary(moves, members)[members]
    return World(network, tuple(hidden), occurring, shares, truth, sleeps, idle, after, spent)


def _check_size(hidden: list[str], count: int, most: int) -> None:
    if count > most:
        raise InputError(
            f"a mote with memory would have to follow {count:,} joint states of {listing(hidden)}, "
            f"which is over the limit of {most:,}; give time to fewer variables"
        )


def _sleeps(longest: int) -> Ints:
    sleeps = [1]
    while (last := sleeps[-1]) < max(_MOST_JOINED * longest, _LEAST_REACH):
        next_multiple = (last // longest + 1) * longest
        sleeps.append(min(next_multiple, max(last + 1, round(last * _SLEEP_RATIO))))
    return np.array(sleeps)


def _during_sleeps(moves: Floats, right: Floats, sleeps: Ints) -> tuple[Floats, Floats]:
    """Return `World.after` and `World.spent`, by repeated squaring."""
    doubled = [(moves, right)]
    while 2 ** len(doubled) <= sleeps[-1]:
        power, total = doubled[-1]
        doubled.append((power @ power, total + power @ total))
    after, spent = [np.eye(len(moves))], [np.zeros(right.shape)]
    for gap in np.diff(sleeps, prepend=0):
        reached, rounds = after[-1], spent[-1]
        for bit, (power, total) in enumerate(doubled):
            if gap >> bit & 1:
                reached, rounds = reached @ power, rounds + reached @ total
        after.append(reached)
        spent.append(rounds)
    return np.array(after[1:]), np.array(spent[1:])
