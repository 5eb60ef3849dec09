"""One step of policy improvement: the best tree for each of some beliefs, given what follows."""

from dataclasses import dataclass

import numpy as np

from mdrgen.common.arrays import Floats, Ints
from mdrgen.network.search.controller.evaluation import Environment, Tree

_ENTRIES_AT_ONCE = 2**18
"""The most entries in a temporary array. This many stay in the processor's cache."""


@dataclass(frozen=True, eq=False)
class Outlook:
    """What it costs to stop reading. To stop is to choose an answer, a sleep and a next state."""

    states: Ints
    sleeping: Floats
    """(answers, sleeps, hidden) The priced errors of a sleep, less the mean cost of its rounds."""

    waking: Floats
    """(answers or 1, sleeps, states, hidden) The value of the next state, from before the sleep."""

    opening: Floats
    """(states,) What a state's bytes cost, if the controller does not have it yet."""

    def best(self, weights: Floats) -> Ints:
        """Return the best (answer, sleep, index of state) for each row of weights."""
        chosen, hidden = [], weights.shape[1]
        flat = self.waking.reshape(-1, hidden).T
        at_once = max(1, _ENTRIES_AT_ONCE // flat.shape[1])
        for part in np.split(weights, range(at_once, len(weights), at_once)):
            later = (part @ flat).reshape(len(part), *self.waking.shape[:3])
            later += self.opening
            states = later.argmin(axis=3)
            total = np.take_along_axis(later, states[..., None], 3)[..., 0]
            total = total + np.tensordot(part, self.sleeping, (1, 2))
            answer, sleep = np.divmod(total.reshape(len(part), -1).argmin(axis=1), total.shape[2])
            state = states[np.arange(len(part)), answer % len(self.waking), sleep]
            chosen.append(np.column_stack([answer, sleep, state]))
        return np.vstack(chosen)

    def vectors(self, stops: Ints) -> Floats:
        answer, sleep, state = stops.T
        return self.sleeping[answer, sleep] + self.waking[answer % len(self.waking), sleep, state]


def outlook_of(
    env: Environment,
    prices: Floats,
    mean: float,
    states: list[int],
    values: Floats,
    answer_chances: Floats,
    opening: Floats,
) -> Outlook:
    world = env.world
    mistaken = prices * (1 - np.eye(world.answers))
    sleeping = np.einsum("six,ax->asi", world.spent, mistaken) - mean * world.sleeps[:, None]
    sleeping += env.wake_cost * world.idle_wakes[:, None]
    later = values[None]
    if env.change_cost:
        later = later + env.change_cost * (1 - answer_chances.transpose(1, 0, 2))
    waking = later[:, None] @ world.after.transpose(0, 2, 1)
    return Outlook(np.array(states), sleeping, waking, opening)


def best_trees(
    env: Environment, outlook: Outlook, stops: Ints, standing: Floats, size_price: float
) -> tuple[list[Tree], Floats]:
    """Return the best tree for each belief, and its value, by dynamic programming over readings.

    `standing` is (beliefs, answers, hidden), in wakes a round. Leaves choose among `stops`.
    """
    likelihoods, beliefs = env.readings.likelihoods, standing.sum(axis=1)
    mass = likelihoods @ beliefs.T
    value, stop = _best_stops(env, outlook, stops, standing)
    value += size_price
    read = np.full(value.shape, -1)
    for number, reads in enumerate(env.readings.reads):
        onward = value[reads.children].sum(axis=1) + reads.costs[:, None] * mass[reads.rows]
        onward += size_price
        better = onward < value[reads.rows]
        value[reads.rows] = np.where(better, onward, value[reads.rows])
        read[reads.rows] = np.where(better, number, read[reads.rows])
    named = np.column_stack([stops[:, :2], outlook.states[stops[:, 2]]])
    trees = [_tree(env, read[:, b], stop[:, b], named) for b in range(len(beliefs))]
    return trees, value[0] + env.wake_cost * mass[0]


def _best_stops(
    env: Environment, outlook: Outlook, stops: Ints, standing: Floats
) -> tuple[Floats, Ints]:
    likelihoods, vectors = env.readings.likelihoods, outlook.vectors(stops)
    value = np.empty((len(likelihoods), len(standing)))
    choice = np.empty(value.shape, np.intp)
    rows = np.arange(len(likelihoods))
    for index, by_answer in enumerate(standing):
        belief = by_answer.sum(axis=0)
        weighed = belief * vectors
        if env.change_cost:
            weighed += env.change_cost * (belief - by_answer[stops[:, 0]])
        totals = likelihoods @ weighed.T
        totals += outlook.opening[stops[:, 2]]
        choice[:, index] = totals.argmin(axis=1)
        value[:, index] = totals[rows, choice[:, index]]
    return value, choice


def _tree(env: Environment, read: Ints, stop: Ints, stops: Ints) -> Tree:
    likelihoods = env.readings.likelihoods
    reads, ends, cost = {}, [], np.zeros(likelihoods.shape[1])
    rows = [0]
    for row in rows:
        if read[row] >= 0:
            step = env.readings.reads[read[row]]
            place = step.rows.searchsorted(row)
            reads[row] = step.sensor, tuple(step.children[place].tolist())
            cost += step.costs[place] * likelihoods[row]
            rows += reads[row][1]
        elif env.readings.possible[row]:
            ends.append(row)
    return Tree(reads, np.column_stack([ends, stops[stop[ends]]]), cost)
