"""Spare states of memory: trees for beliefs that the mote could come to hold, but does not use yet.

They let one step of the search see a gain that takes several rounds, such as checking twice.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import numpy as np

from mdrgen.common.arrays import Floats, Ints
from mdrgen.network.search.controller.evaluation import ANSWER, SLEEP, Environment, Tree, reached

_APART = 0.5
"""The least distance between spare beliefs, in log probability. Nearer ones add time, not gain."""

_SEED_ODDS = np.exp([0, 3, 6, 1.5, 4.5])
"""The odds for each answer at which a belief is always tried, whether or not a leaf leads there."""


@dataclass(frozen=True, eq=False)
class Spare:
    tree: Tree
    belief: Floats
    """(answers, hidden) Its expected wakes in a round, by the answer that stands on waking."""


def seed_beliefs(env: Environment) -> Floats:
    """Return a belief at each of the odds for each answer, weighted by how often that begins."""
    world, seeds = env.world, []
    for odds in _SEED_ODDS:
        for answer in np.flatnonzero(world.prior):
            inside = world.shares * (world.truth == answer)
            outside = world.shares - inside
            onsets = outside @ world.after[0] @ (world.truth == answer)
            belief = odds * inside / inside.sum() + outside / max(outside.sum(), 1e-300)
            belief *= max(onsets, 1e-100) / belief.sum()
            seeds.append(np.outer(np.eye(world.answers)[answer], belief))
    return np.array(seeds)


def new_beliefs(
    env: Environment, known: Floats, seeds: Floats, leaves: Ints, ends: Floats
) -> Floats:
    """Return those of the seeds, and of the beliefs that follow leaves, that are not known yet.

    `ends` is (leaves, hidden): how often a wake ends at each leaf.
    """
    world, room = env.world, env.most_states // 2
    following = np.einsum("li,lij->lj", ends, world.after[leaves[:, SLEEP]])
    importance = following @ (1 / world.prior[world.truth])
    order = np.argsort(-importance, kind="stable")[: np.count_nonzero(importance > 1e-50)]
    said = np.eye(world.answers)[leaves[order, ANSWER]]
    beliefs = np.vstack([known, seeds[:room], said[:, :, None] * following[order, None, :]])
    shares = beliefs.sum(axis=1) / beliefs.sum(axis=(1, 2))[:, None]
    places = np.log(shares + np.minimum(world.shares, 1e-3) / 100)
    if env.change_cost:
        places = np.column_stack([places, beliefs.sum(axis=2).argmax(axis=1)])
    far, taken = np.ones(len(beliefs), bool), list[int]()
    for index, place in enumerate(places):
        if index < len(known) or (far[index] and len(taken) < room):
            far &= np.abs(places - place).max(axis=1) > _APART
            taken += [index] if index >= len(known) else []
    return beliefs[taken]


def kept_spares(
    trees: Mapping[int, Tree], used: Iterable[int], wanted: Iterable[int], room: int
) -> list[int]:
    """Return as many of the wanted states as there is room for, with all that they lead to."""
    in_use = dict.fromkeys(used)
    kept = in_use
    for state in dict.fromkeys(wanted):
        if state not in kept:
            more = kept | dict.fromkeys(reached(trees, [state], kept))
            if len(more) - len(in_use) <= room:
                kept = more
    return [state for state in kept if state not in in_use]
