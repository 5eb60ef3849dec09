"""Markov chains, given as a matrix whose rows are the distributions of the next state."""

import numpy as np

from mdrgen.common.arrays import Bools, Floats, Ints

_PANEL = 64
"""States that are eliminated between matrix products. Wider panels do more work in Python."""


def reachable(moves: Bools, starts: Ints | list[int]) -> Bools:
    """Return which states can be reached from these, themselves included."""
    reached = np.zeros(len(moves), bool)
    frontier = reached.copy()
    frontier[starts] = True
    while frontier.any():
        reached |= frontier
        frontier = moves[frontier].any(axis=0) & ~reached
    return reached


def closed_classes(matrix: Floats) -> list[Ints]:
    """Return the sets of states in which the chain can end up, and which it then never leaves."""
    forward = matrix > 0
    backward = np.ascontiguousarray(forward.T)
    classes: list[Ints] = []
    undecided = np.ones(len(matrix), bool)
    while undecided.any():
        state = [int(undecided.argmax())]
        later, earlier = reachable(forward, state), reachable(backward, state)
        if not (later & ~earlier).any():
            classes.append(np.flatnonzero(later))
        # Each state that leads here is either in this closed class or in none.
        undecided &= ~earlier
    return classes


def stationary(matrix: Floats, members: Ints) -> Floats:
    """Return the long-run distribution of a chain that is in the closed class `members`.

    This is the elimination of Grassmann, Taksar and Heyman. It never subtracts, so a probability
    of 1e-12 comes out with as many right digits as one of 0.5.
    """
    moves = matrix[np.ix_(members, members)]
    for end in range(len(moves), 1, -_PANEL):
        start = max(1, end - _PANEL)
        for state in range(end - 1, start - 1, -1):
            done = slice(state + 1, end)
            moves[state, :state] += moves[state, done] @ moves[done, :state]
            moves[:state, state] += moves[:state, done] @ moves[done, state]
            moves[:state, state] /= moves[state, :state].sum()
        moves[:start, :start] += moves[:start, start:end] @ moves[start:end, :start]
    weights = np.ones(len(moves))
    for state in range(1, len(moves)):
        weights[state] = weights[:state] @ moves[:state, state]
        if weights[state] > 1:  # Rescaling keeps a long run of likelier states from overflowing.
            weights[: state + 1] /= weights[state]
    shares = np.zeros(len(matrix))
    shares[members] = weights / weights.sum()
    return shares
