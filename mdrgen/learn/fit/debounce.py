"""Sleeps and debouncing for a tree, chosen by closed-loop replay on held-out time."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from itertools import product

import numpy as np

from mdrgen.common import limits
from mdrgen.common.arrays import Bools, Floats, Ints
from mdrgen.common.jit import helper, kernel
from mdrgen.common.progress import Progress
from mdrgen.learn.fit.designs import Debounce, Design, frontier, standard_error
from mdrgen.learn.fit.features import fine_bins
from mdrgen.learn.fit.sample import FOLDS, Dataset, Sample
from mdrgen.learn.fit.tree import (
    NO_ANSWER,
    Results,
    Tree,
    averaged_columns,
    cuts_by_feature,
    run_trees,
)

_SLEEPS = (*range(1, 13), 14, 16, 20, 24, 32, 48, 64, 96, 128, 192, 255)
_RECHECKS = (1, 2, 3, 4, 6, 8, 12, 16, 32, 64)
_PATIENCES = (1, 2, 3, 4, 6, 8, 12, 16, 24)
_MOST_STATES = 100

_COST_PRICES = (0.002, 0.01, 0.04, 0.15, 0.6)
"""The accuracy that waking in every round must gain. Each price gives a point of the frontier."""

_TREES = 6
"""How many trees get a search for their debounce, with moving averages and again without."""

_STRETCH = 2500
_MOST_STRETCHES = 32
"""A longer log is replayed only in this many stretches of rows."""

_ENOUGH_ROWS = 80_000
_MOST_PASSES = 16
"""A shorter log is replayed several times with jitter on the sleeps, so that none wins by luck in
its timing. A log often has only a dozen changes of state."""

_JITTER = 0.5
"""The width of that uniform jitter, as a fraction of the sleep."""

_STATE_SIZE, _SMALL_TREE = 0.25, 50
"""Each further state of memory has a copy of the tree. Its first so many comparisons count only
this part, since the copies share their thresholds and signals, which are most of a small tree."""

_GAP_PATIENCE = 3
"""Results in a row that a fallback needs to change the answer. Each takes a copy of the tree."""

_MOST_GAP_COPIES = 1000
"""The comparisons that those copies may take, about 6 KB. A larger tree gets less patience."""


@dataclass(frozen=True, eq=False)
class _Stretches:
    """Consecutive rows to replay."""

    data: Dataset
    rows: Ints
    labels: Ints
    folds: Ints
    fresh: Bools
    ends: Ints
    """For each row, the next at which the label or the fold changes, or the mote restarts."""

    @classmethod
    def of(cls, data: Dataset, folds: Ints, rows: Ints) -> "_Stretches":
        labels, folds = data.replay_labels[rows], folds[rows]
        fresh = data.fresh[rows] | (np.diff(rows, prepend=-2) > 1)
        changes = np.flatnonzero((np.diff(labels) != 0) | (np.diff(folds) != 0) | fresh[1:]) + 1
        bounds = np.append(changes, len(rows))
        return cls(data, rows, labels, folds, fresh, np.repeat(bounds, np.diff(bounds, prepend=0)))

    def replay(
        self, results: Results, debounces: Sequence[Debounce], passes: int = 0
    ) -> tuple[Floats, Floats]:
        """From a tree's results, return the right answers by fold and class, and cost by fold.

        They are the mean of `passes` replays with jitter. With none, they are what the mote does.
        """
        right, paid = np.zeros((FOLDS, len(debounces))), np.zeros(FOLDS)
        table = np.array(debounces)
        run = _closed_loop.sized(1000 * len(self.rows))
        seeds = range(1, passes + 1) or [0]
        for seed in seeds:
            run(
                *results, self.labels, self.folds, self.fresh, self.ends,
                table, seed, right, paid,
            )  # fmt: skip
        return right / len(seeds), paid / len(seeds)


def with_debounce(
    data: Dataset, sample: Sample, folds: Ints, designs: Sequence[Design], progress: Progress
) -> list[Design]:
    """Return the frontier of sleeps and debounces for each of the most promising trees."""
    stretches = _Stretches.of(data, folds, _rows_to_replay(data))

    @cache
    def bins(index: int) -> Ints:
        values = sample.features[index].values(data.fresh, stretches.rows)
        return fine_bins(values, sample.edges[index])

    def results(trees: Sequence[Tree]) -> Results:
        own = {feature: bins(feature) for tree in trees for feature in cuts_by_feature(tree)}
        found = run_trees(trees, sample.features, own, stretches.folds)
        return found._replace(costs=found.costs + data.wake_cost)

    found = []
    for may_sleep in (True, False):
        alike = [
            design
            for design in designs
            if may_sleep != bool(averaged_columns(design.tree, sample.features))
        ]
        for design in frontier(alike, _TREES):
            progress("replaying sleeps and debounces")
            final = results([design.tree] * FOLDS)
            held_out = results(design.trials)._replace(costs=final.costs)
            tried = _searched(stretches, design, held_out, may_sleep and data.shows_changes)
            affordable = (each for each in tried if each.fits(data.budget))
            for held in dict.fromkeys(frontier(tried, 40) + frontier(affordable, 40)):
                paid = stretches.replay(final, held.debounces)[1]
                found.append(replace(held, cost=float(paid.sum()) / len(stretches.rows)))
    return found


def _rows_to_replay(data: Dataset) -> Ints:
    """Return all rows of a short log, and of a long one stretches that have every class."""
    rows = np.arange(len(data.labels))
    if len(rows) <= _STRETCH * _MOST_STRETCHES:
        return rows
    chosen, each = np.zeros(len(rows) // _STRETCH + 1, bool), _MOST_STRETCHES // len(data.sizes) + 1
    for label in range(len(data.sizes)):
        own = np.flatnonzero(data.replay_labels == label)
        chosen[own[np.linspace(0, len(own) - 1, each).astype(int)] // _STRETCH] = True
    return rows[chosen[rows // _STRETCH]]


def _searched(
    stretches: _Stretches, design: Design, results: Results, may_sleep: bool
) -> list[Design]:
    """Return what coordinate descent tries. All answers but the commonest share a debounce."""
    data, rows, tried = stretches.data, len(stretches.rows), {}
    sizes, lengths = (
        np.bincount(stretches.labels + 1)[1:],
        np.bincount(stretches.folds, None, FOLDS),
    )
    worth, common = data.worth * data.sizes / sizes, int(data.sizes.argmax())
    passes = min(_ENOUGH_ROWS // rows + 1, _MOST_PASSES) if may_sleep else 0
    copy = design.size - (1 - _STATE_SIZE) * min(design.size, _SMALL_TREE)
    # Waiting must neither fill the flash nor outlast a good part of a spell.
    room = min(_MOST_GAP_COPIES / (len(sizes) * design.size or 1), data.durations.min() / 2)
    gap_patience = int(np.clip(room, 1, _GAP_PATIENCE))

    def replayed(pair: tuple[Debounce, Debounce]) -> Design:
        if pair not in tried:
            debounces = tuple(
                pair[label != common]._replace(gap_patience=gap_patience)
                for label in range(len(sizes))
            )
            right, paid = stretches.replay(results, debounces, passes)
            cost, alike = float(paid.sum()) / rows, pair[0] == pair[1]
            states = 1 if alike and pair[0].patience == 1 else sum(d.patience for d in debounces)
            tried[pair] = replace(
                design,
                size=design.size + copy * (states - 1),
                cost=cost,
                recalls=right.sum(0) / sizes,
                accuracies=right @ worth,
                cost_error=FOLDS * standard_error(paid - cost * lengths) / rows,
                debounces=debounces,
                tree_alone=design,
            )
        return tried[pair]

    def priced(price: float, pair: tuple[Debounce, Debounce]) -> float:
        return replayed(pair).merit - price * replayed(pair).cost / (design.cost or 1)

    def within_budget(pair: tuple[Debounce, Debounce]) -> float:
        return replayed(pair).merit if replayed(pair).fits(data.budget) else -replayed(pair).cost

    if not data.shows_changes:
        return [replayed((Debounce(), Debounce()))]
    longest = limits.LONGEST_SLEEP_SECONDS / (data.period or 1) if may_sleep else 1
    sleeps = [sleep for sleep in _SLEEPS if sleep <= max(longest, 1)]
    for sleep, patience in product(sleeps, (1, 2, 4)):
        replayed((Debounce(sleep, sleep if patience == 1 else 1, patience),) * 2)
    descend = partial(_descend, sleeps=sleeps, classes=len(sizes))
    for price in _COST_PRICES if may_sleep else (0,):
        descend(max(tried, key=partial(priced, price)), partial(priced, price))
    if data.budget is not None:
        for start in sorted(tried, key=within_budget, reverse=True)[:3]:
            descend(start, within_budget)
    return list(tried.values())


def _descend(
    pair: tuple[Debounce, Debounce],
    merit: Callable[[tuple[Debounce, Debounce]], float],
    sleeps: Sequence[int],
    classes: int,
) -> None:
    """Improve one answer's sleep, or its recheck and patience together, until nothing helps."""
    before = None
    while pair != before:
        before = pair
        for side in (0, 1):
            for moves in (_sleep_moves, _patience_moves):
                options = moves(pair[side], sleeps)
                pairs = [(pair[0], each) if side else (each, pair[1]) for each in options]
                small = (p for p in pairs if p[0].patience + p[1].patience * classes < _MOST_STATES)
                pair = max([pair, *small], key=merit)


def _sleep_moves(old: Debounce, sleeps: Sequence[int]) -> list[Debounce]:
    return [Debounce(s, old.recheck if old.patience > 1 else s, old.patience) for s in sleeps]


def _patience_moves(old: Debounce, sleeps: Sequence[int]) -> list[Debounce]:
    rechecks = [recheck for recheck in _RECHECKS if recheck <= old.sleep]
    others = [Debounce(old.sleep, *each) for each in product(rechecks, _PATIENCES[1:])]
    return [Debounce(old.sleep, old.sleep), *others]


@helper
def next_state(
    debounces: Ints, answer: int, doubts: int, result: int, degraded: bool
) -> tuple[int, int, int]:
    """Return the answer, the count of results against it, and the sleep, after a tree's result.

    `debounces` has a `Debounce` for each answer as a row. A fresh mote's answer is `NO_ANSWER`.
    """
    if answer != NO_ANSWER and result != answer:
        recheck, patience = debounces[answer, 1], debounces[answer, 2]
        if doubts + 1 < patience:
            return answer, doubts + 1, recheck
        if degraded and doubts + 1 < debounces[answer, 3]:
            return answer, doubts + 1, (recheck + 1) // 2  # Sooner, or long sleeps would add up.
    return result, 0, debounces[result, 0]


@kernel
def _closed_loop(
    results: Ints,
    costs: Floats,
    degraded: Bools,
    labels: Ints,
    folds: Ints,
    fresh: Bools,
    ends: Ints,
    debounces: Ints,
    seed: int,
    right: Floats,
    paid: Floats,
) -> None:
    """Run `next_state` over the rows. With no answer, a mote tries again in the next round.

    This only ranks thousands of debounces, so it jitters the sleeps and skips the rows in them,
    which the interpreter cannot. Every stated figure comes from the interpreter.
    """
    row = wake = answer = doubts = 0
    chance, answered = seed * 7919, False
    while row < len(results):
        if fresh[row]:
            wake, answer, doubts = row, NO_ANSWER, 0
        if row == wake:
            paid[folds[row]] += costs[row]
            answered, sleep = results[row] != NO_ANSWER, 1
            if answered:
                answer, doubts, sleep = next_state(
                    debounces, answer, doubts, results[row], degraded[row]
                )
            wake = row + sleep
            if seed:  # Park and Miller's generator, since the result must not depend on numba.
                chance = chance * 48271 % 2147483647
                wake += round(sleep * _JITTER * (chance / 2147483647 - 0.5))
        stop = min(wake, ends[row])
        if answered and labels[row] == answer:
            right[folds[row], answer] += stop - row
        row = stop
