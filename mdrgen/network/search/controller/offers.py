"""The improvement step of policy iteration: proposes changes, each with its predicted gain.

There are three kinds: a new tree for a state of memory, another state in its place, and a new stop
for one leaf. The package's docstring explains the terms.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from mdrgen.common.arrays import Floats, Ints
from mdrgen.network.search.controller.backup import Outlook, best_trees, outlook_of
from mdrgen.network.search.controller.evaluation import ANSWER, NEXT, ROW, Chain, Controller, Tree
from mdrgen.network.search.controller.spares import Spare, new_beliefs

_DOUBT = 1e-12
"""This share of the long-run distribution is mixed into each belief, so that even a reading that
the belief rules out gets a sensible answer."""


@dataclass(frozen=True, eq=False)
class Offer:
    """A new tree for a state of memory, or else another state to take its place."""

    gain: float
    state: int
    change: Tree | int

    @property
    def key(self) -> tuple[int, object]:
        change = self.change
        return self.state, change if isinstance(change, int) else change.leaves.tobytes()


@dataclass(frozen=True, eq=False)
class Proposal:
    offers: list[Offer]
    """The largest gain first."""

    start: int
    """The best state for a fresh start."""

    spares: dict[int, Spare]
    """For every state, in use or not, the best tree for its belief."""

    wanted: list[int]
    """The states that those trees lead to, and then the new ones."""


def propose(
    controller: Controller,
    spares: Mapping[int, Spare],
    seeds: Floats,
    prices: Floats,
    size_price: float,
    numbers: Iterator[int],
) -> Proposal:
    """Return the changes that promise a gain, and the spare states for the next step.

    `prices` has the price of a wrong round for each true state, and `size_price` is that of a node
    or a leaf. `seeds` are beliefs from which new spares may start, and `numbers` yields their ids.
    """
    env, used = controller.env, len(controller.states)
    # Arrays have a row for each state in use, and then one for each spare.
    mean, values = controller.values(prices)
    states, answer_chances = [*controller.states, *spares], controller.answer_chances
    leaves, owners = controller.leaves, controller.owners
    standing = np.vstack([controller.standing() + 1e-100, *([s.belief] for s in spares.values())])
    if spares:
        chain = Chain(env, {state: spare.tree for state, spare in spares.items()}, [*spares])
        answer_chances = np.vstack([answer_chances, chain.answer_chances])
        values = np.vstack(
            [values, _spare_values(chain, states, values, answer_chances, prices, mean)]
        )
        leaves, owners = np.vstack([leaves, chain.leaves]), np.append(owners, chain.owners + used)
    # A leaf that leads to a spare has to pay for that spare's tree.
    opening = size_price * np.array([0] * used + [spare.tree.size for spare in spares.values()])
    outlook = outlook_of(env, prices, mean, states, values, answer_chances, opening)

    # ends[leaf, hidden] is how often in a round a wake ends at that leaf.
    ends = standing.sum(axis=1)[owners] * env.readings.likelihoods[leaves[:, ROW]]
    new = new_beliefs(env, standing[used:], seeds, leaves, ends)
    standing = np.vstack([standing, new])
    # Trees choose among the stops that are best for some leaf or belief, which are few.
    best = outlook.best(np.vstack([ends, standing.sum(axis=1)]))
    present = np.column_stack([controller.leaves[:, ANSWER:NEXT], controller.next_indices(states)])
    stops = np.unique(np.vstack([best, present]), axis=0)
    doubting = standing + _DOUBT * standing.sum(axis=2, keepdims=True) * env.world.shares
    trees, worth = best_trees(env, outlook, stops, doubting, size_price)

    # held[i, j] is the value of meeting the wakes of state i with the tree of state j.
    held = doubting[:used].sum(axis=1) @ values[:used].T
    held += env.change_cost * np.einsum("iah,jah->ij", doubting[:used], 1 - answer_chances[:used])
    now = held.diagonal() + size_price * np.array([t.size for t in controller.trees.values()])
    np.fill_diagonal(held, np.inf)
    offers = [Offer(now[i] - worth[i], states[i], trees[i]) for i in range(used)]
    offers += [
        Offer(now[i] - held[i, j], states[i], states[j]) for i, j in enumerate(held.argmin(1))
    ]
    offers += _leaf_offers(controller, outlook, ends, present, best, size_price / 4)
    # Near a limit the best sleep is often a step too far, where the next one along is not.
    nudged = present.copy()
    nudged[:, 1] += np.sign(best[: len(present), 1] - present[:, 1])
    offers += _leaf_offers(controller, outlook, ends, present, nudged, size_price / 4)
    offers = [offer for offer in offers if offer.gain > size_price / 4]

    recurring = controller.visits.sum(axis=1) > 1e-9 * controller.visits.sum()
    start = states[np.where(recurring, values[:used] @ env.world.shares, np.inf).argmin()]
    added = [next(numbers) for _ in new]
    return Proposal(
        sorted(offers, key=lambda offer: -offer.gain),
        start,
        dict(zip(states + added, map(Spare, trees, standing), strict=True)),
        [state for tree in trees for state in tree.successors] + added,
    )


def _spare_values(
    chain: Chain,
    states: Sequence[int],
    used: Floats,
    answer_chances: Floats,
    prices: Floats,
    mean: float,
) -> Floats:
    """Return the values of the spare states, given those of the states in use."""
    following = chain.next_indices(states)
    later = np.vstack([used, np.zeros(chain.waking.shape)])[following]
    later += chain.env.change_cost * (1 - answer_chances[following, chain.leaves[:, ANSWER]])
    known = chain.priced(prices, later) - mean * chain.rounds
    return np.linalg.solve(chain.system(), known.ravel()).reshape(known.shape)


def _leaf_offers(
    controller: Controller, outlook: Outlook, ends: Floats, present: Ints, best: Ints, least: float
) -> Iterator[Offer]:
    """Offer to change one leaf's stop, and no more. So small a change rarely upsets the beliefs."""
    ends, best = ends[: len(present)], best[: len(present)]
    gains = (ends * (outlook.vectors(present) - outlook.vectors(best))).sum(axis=1)
    gains -= outlook.opening[best[:, 2]]
    if controller.env.change_cost:  # These gains leave out what a new answer would cost.
        gains[best[:, 0] != present[:, 0]] = 0
    for leaf in np.flatnonzero(gains > least):
        state = controller.states[controller.owners[leaf]]
        leaves = controller.trees[state].leaves.copy()
        stop = *best[leaf, :2], outlook.states[best[leaf, 2]]
        leaves[leaves[:, ROW] == controller.leaves[leaf, ROW], ANSWER:] = stop
        yield Offer(gains[leaf], state, replace(controller.trees[state], leaves=leaves))
