"""Adds up consecutive rounds: wakes, changes of answer, false alarms and delays.

The definitions are those of the certificate. A *spell* is a run of rounds with one true state. It
is *detected* in the first of those rounds in which that state is the standing answer.
"""

from dataclasses import dataclass

import numpy as np

from mdrgen.common.arrays import Bools, Ints

NONE = -1
"""In place of a state: the truth is unknown, or the mote has no answer."""


@dataclass(frozen=True, eq=False)
class Timeline:
    """Consecutive rounds. Each array is (rounds,) for one mote, or (motes, rounds) for several."""

    truth: Ints
    answers: Ints
    """The answer that stands, also in a round that is slept through."""

    awake: Bools
    fresh: Bools | None = None
    """Rounds that do not follow from the one before, as after a gap in a log."""


@dataclass(frozen=True)
class Spells:
    """How a mote did with the spells of one state. Delays are in rounds, and can be 0."""

    count: int
    detected: int
    mean_delay: float | None
    p95_delay: int | None
    false_alarms: int
    """How often the answer changed to this state while another was true."""


class TimelineTally:
    """Takes a run piece by piece. Each piece has the same motes, and goes on from the last."""

    def __init__(self, states: int) -> None:
        self.rounds = self.wakes = 0
        """These count the rounds and the wakes of all motes together."""

        self.changes = 0
        """Changes from one answer to another, even with unanswered rounds in between."""

        self._spells, self._false_alarms = np.zeros((2, states), np.int64)
        self._delays: list[tuple[Ints, Ints]] = []
        # Of each mote's latest round: its truth, the last answer given, for how many rounds the
        # spell has lasted, and whether it has been detected.
        self._truth = self._answer = np.full(1, NONE)
        self._age, self._detected = np.zeros(1, np.int64), np.zeros(1, bool)

    def add(self, timeline: Timeline) -> Bools:
        """Add a piece, and return (motes, rounds) of whether the answer changed."""
        truth, answers = np.atleast_2d(timeline.truth, timeline.answers)
        fresh = np.broadcast_to(False if timeline.fresh is None else timeline.fresh, truth.shape)
        if not truth.size:
            return fresh
        self.rounds += truth.size
        self.wakes += int(np.count_nonzero(timeline.awake))
        states, known = len(self._spells), truth >= 0
        given = held(np.maximum(answers, NONE), (answers >= 0) | fresh, self._answer)
        before = _shifted(given, self._answer)
        changed = (given != before) & (before >= 0) & ~fresh
        self.changes += int(np.count_nonzero(changed))
        self._false_alarms += np.bincount(given[changed & known & (given != truth)], None, states)
        self._answer = given[:, -1]
        self._add_spells(truth, known & (answers == truth), fresh)
        return changed

    def _add_spells(self, truth: Ints, right: Bools, fresh: Bools) -> None:
        """Cut the rounds where a spell begins, and where a mote's piece does."""
        motes, rounds = truth.shape
        begins = (truth != _shifted(truth, self._truth)) | fresh
        self._spells += np.bincount(truth[begins & (truth >= 0)], None, len(self._spells))
        going_on = ~begins[:, 0]
        begins[:, 0] = True
        starts = np.flatnonzero(begins)
        ends = np.append(starts[1:], truth.size)
        firsts = np.searchsorted(starts, np.arange(motes) * rounds)
        age, detected = np.zeros(len(starts), np.int64), np.zeros(len(starts), bool)
        age[firsts], detected[firsts] = self._age * going_on, self._detected & going_on

        rights = np.append(np.flatnonzero(right), truth.size)
        found = rights[np.searchsorted(rights, starts)]
        new = (found < ends) & ~detected
        self._delays.append((truth.ravel()[starts[new]], (age + found - starts)[new]))
        lasts = np.append(firsts[1:], len(starts)) - 1
        self._truth, self._age = truth[:, -1], (age + ends - starts)[lasts]
        self._detected = (detected | new)[lasts]

    def spells(self, state: int) -> Spells:
        pieces = [delays[states == state] for states, delays in self._delays]
        delays = np.concatenate([np.zeros(0, np.int64), *pieces])
        return Spells(
            int(self._spells[state]),
            len(delays),
            float(delays.mean()) if len(delays) else None,
            int(np.quantile(delays, 0.95, method="inverted_cdf")) if len(delays) else None,
            int(self._false_alarms[state]),
        )


def held(values: Ints, taken: Bools, before: Ints) -> Ints:
    """Return (motes, rounds) in which each value that is `taken` stands until the next one."""
    if taken.all():
        return values
    latest = np.maximum.accumulate(np.where(taken, np.arange(values.shape[1]), -1), axis=1)
    return np.where(latest < 0, before[:, None], np.take_along_axis(values, latest, axis=1))


def _shifted(values: Ints, before: Ints) -> Ints:
    """Return each round's value in the round before."""
    return np.column_stack([np.broadcast_to(before, len(values)), values[:, :-1]])
