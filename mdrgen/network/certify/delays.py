"""Computes exactly how many spells of a state a controller detects, and after what delay.

A spell that is still undetected moves through an absorbing Markov chain, from one wake to the next,
until it is detected or ends. The chain's state is that of the memory together with the *carried*
variables, which are those that the next round depends on.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from mdrgen.common.arrays import Floats
from mdrgen.program.diagram import Action

_MOST_ROUNDS = 300_000
"""How far the distribution of delays is followed to find its 95th percentile: a few seconds."""


@dataclass(frozen=True, eq=False)
class Outcome:
    """One way for a wake to end."""

    state: int
    """The state of memory in which the mote woke."""

    action: Action
    chances: Floats
    """(carried before, carried now, true state) Given the round before, the probability that the
    world moves to that state and the wake ends this way."""


def detection(
    outcomes: Sequence[Outcome], wakes: Floats, step: Floats, event: int
) -> tuple[float, float | None, int | None]:
    """Return the share of spells that are detected, and their mean and 95th-percentile delay.

    A spell is a run of rounds in which the true state is `event`. It is detected in the first of
    them in which that is the answer. `wakes` is (memory, carried before): how often in a round the
    mote wakes in each. `step` is the world's move, with the axes of `Outcome.chances`.
    """
    states, carried = wakes.shape
    longest = max(outcome.action.sleep for outcome in outcomes)
    # waiting[d] has the spells that meet a wake d rounds after they began, still undetected.
    waiting = np.zeros((longest + 1, states, carried))
    detecting, missing = np.zeros((states, carried)), []
    at_once = onsets = 0.0
    for outcome in outcomes:
        decision, sleep, state = outcome.action
        ending = np.tensordot(wakes[outcome.state], outcome.chances, 1)
        world = _each_later(np.tile(ending.sum(axis=1), (sleep - 1, 1)), step.sum(axis=2))
        elsewhere = np.delete(step, event, axis=2).sum(axis=2)
        clear = np.vstack([np.delete(ending, event, axis=1).sum(axis=1), world @ elsewhere])
        # clear[i] is the world i rounds after the wake with no spell on, and begun[i] is the
        # spells that start in the round after that.
        begun = clear @ step[:, :, event]
        onsets += begun.sum()
        waiting[0, state] += clear[-1]
        if decision == event:
            at_once += begun[:-1].sum()
            detecting[outcome.state] += outcome.chances[:, :, event].sum(axis=1)
        else:
            waiting[1:sleep, state] += _each_later(begun[:-1][::-1], step[:, :, event])
            lasting = np.linalg.matrix_power(step[:, :, event], sleep - 1)
            missing.append((outcome.state, sleep, state, outcome.chances[:, :, event] @ lasting))

    ever, later = _eventually(detecting, missing)
    by_delay = (waiting * ever).sum(axis=(1, 2))
    detected = at_once + by_delay.sum()
    if not detected > 1e-12 * onsets:
        return 0.0, None, None
    mean = (by_delay @ np.arange(longest + 1) + (waiting * later).sum()) / detected
    percentile = _rounds_until(0.95 * detected - at_once, waiting, detecting, missing)
    return min(float(detected / onsets), 1.0), float(mean), percentile


_Miss = tuple[int, int, int, Floats]
"""A wake that misses a spell: its state, its sleep, the next state, and the world's move."""


def _eventually(detecting: Floats, missing: Sequence[_Miss]) -> tuple[Floats, Floats]:
    """Return, for a spell at a wake, the chance of its detection, and that times the mean delay."""
    states, carried = detecting.shape
    inside = np.flatnonzero(sum((move.sum(axis=0) for *_, move in missing), np.zeros(carried)))
    moves = np.zeros((2, states, carried, states, len(inside)))
    for state, sleep, following, move in missing:
        moves[:, state, :, following] += np.multiply.outer([1, sleep], move[:, inside])
    count = states * len(inside)
    onward, timed = moves.reshape(2, states, carried, count)
    system = np.eye(count) - onward[:, inside].reshape(count, count)
    ever = detecting + onward @ np.linalg.solve(system, detecting[:, inside].ravel())
    slept = timed @ ever[:, inside].ravel()
    return ever, slept + onward @ np.linalg.solve(system, slept[:, inside].ravel())


def _rounds_until(
    needed: float, waiting: Floats, detecting: Floats, missing: Sequence[_Miss]
) -> int | None:
    """Return the delay by which `needed` spells are detected. `waiting` becomes a ring buffer."""
    states, sleeps, following = np.array([miss[:3] for miss in missing], int).reshape(-1, 3).T
    moves = np.array([miss[3] for miss in missing]).reshape(-1, *detecting.shape[1:] * 2)
    for delay in range(_MOST_ROUNDS):
        here = waiting[delay % len(waiting)]
        needed -= float(np.vdot(here, detecting))
        if needed <= 0:
            return delay
        onward = (here[states, None] @ moves)[:, 0]
        here[:] = 0
        np.add.at(waiting, ((delay + sleeps) % len(waiting), following), onward)
    return None


def _each_later(rows: Floats, moves: Floats) -> Floats:
    """Return each row i times the i-th power of `moves`, by repeated squaring."""
    rows, numbers = rows.copy(), np.arange(len(rows))
    for bit in range(max(len(rows) - 1, 0).bit_length()):
        moved = np.flatnonzero(numbers >> bit & 1)
        rows[moved] = rows[moved] @ moves
        moves = moves @ moves
    return rows
