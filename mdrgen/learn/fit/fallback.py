"""Fallback trees for when an input is silent, and a second opinion for when it misleads."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from math import fsum

import numpy as np

from mdrgen.common.arrays import Ints
from mdrgen.learn.fit.designs import Design
from mdrgen.learn.fit.drift import drifted, feature_drifts
from mdrgen.learn.fit.features import GAP, LoggedSensor
from mdrgen.learn.fit.growth import grow, prune
from mdrgen.learn.fit.sample import FOLDS, Dataset, Sample
from mdrgen.learn.fit.tree import NO_ANSWER, Split, Tree, cuts_by_feature, leaves, splits

_SPLIT_PRICE, _CLASS_PART = 0.015, 0.1
"""The accuracy that each split of a fallback must gain while the input is dead. Among many classes,
the second number's part of one class is enough."""

_INPUT_PRICE = 0.1
"""The accuracy that it must gain for an input that the mote would not otherwise need."""

_SPLITS_PER_CLASS, _MOST_FEATURES = 4, 4
"""The limits on one fallback, which is seldom used and should take little flash."""

_DEAREST = 100
"""A further input may cost this many times what all of the tree's own inputs cost together."""

_LEAST_SKILL = 0.25
"""The part of its gain over guessing that a mote must keep with an input dead. With less, no answer
serves the user better."""

_FALSE_SIGNS = 0.003
"""The part of the commonest class's rows in which a second opinion may overrule it."""

_LEAST_SIGNS = 0.1
"""A second opinion must catch this part of another class's rows, to be worth its reads."""

Columns = frozenset[LoggedSensor]


def with_fallbacks(design: Design, data: Dataset, sample: Sample) -> Design:
    """Give each split of a design's tree the best way to go on without its reading."""
    if not isinstance(design.tree, Split):
        return design
    spare = np.inf
    if data.budget is not None and design.cost:
        spare = (data.budget / design.cost - 1) * (design.tree_alone or design).cost
    training = drifted(sample, feature_drifts(sample)) if data.series else sample
    return replace(design, tree=_Fallbacks(design.tree, training, spare).added())


class _Fallbacks:
    """Chooses the fallbacks of one tree by their errors plus the price of their flash."""

    def __init__(self, tree: Split, sample: Sample, spare: float) -> None:
        """`spare` is the most that the log's own gaps may add to the mean cost of a wake."""
        self._tree, self._sample, self._spare = tree, sample, spare
        self._rows = np.arange(len(sample.labels))
        self._columns = [feature.columns for feature in sample.features]
        self._tested, self._inputs = set(cuts_by_feature(tree)), self._inputs_of(tree)
        self._dearest = _DEAREST * fsum(column.cost for column in self._inputs)
        self._split_price = min(_SPLIT_PRICE, _CLASS_PART / sample.classes)
        self._shared: dict[Columns, list[Tree]] = {}
        guess = min(self._error(answer, self._rows) for answer in range(sample.classes))
        self._most_error = guess - _LEAST_SKILL * max(guess - self._error(tree, self._rows), 0)

    def added(self) -> Tree:
        tree = complete = self._completed(self._tree, self._rows, frozenset())
        for column in self._inputs_of(self._tree).difference(self._columns[self._tree.feature]):
            useless = self._error(complete, self._rows, frozenset([column])) >= self._most_error
            if useless and not column.informative_gaps:
                tree = self._redirected(tree, column, NO_ANSWER)
        return tree

    def _completed(self, tree: Tree, rows: Ints, answered: Columns) -> Tree:
        """Return a subtree with fallbacks, given its rows and the inputs that have answered."""
        if not isinstance(tree, Split) or not len(rows):
            return tree
        unread = [column for column in self._columns[tree.feature] if column not in answered]
        bins, known = self._sample.bins[tree.feature, rows], answered.union(unread)
        low = self._completed(tree.low, rows[bins <= tree.cut], known)
        high = self._completed(tree.high, rows[(bins > tree.cut) & (bins != GAP)], known)
        tree = tree._replace(low=low, high=high)
        if tree.informative_gaps or not unread:
            return tree
        best, *others = (self._best(tree, rows, frozenset([c]), not answered) for c in unread)
        for other in others:  # Either input of a difference may be the silent one.
            best = other if best == NO_ANSWER else self._redirected(best, unread[1], other)
        if best in (low, high):
            return tree._replace(default_high=best == high, fallback=None)
        return tree._replace(fallback=best)

    def _best(self, split: Split, rows: Ints, dead: Columns, blind: bool) -> Tree:
        """Return the fallback for these rows. A `blind` one has had no reading, so it needs one."""
        sample, shared = self._sample, self._shared.setdefault(dead, [])
        usual = int(np.bincount(sample.labels[rows], sample.weights[rows]).argmax())
        free = [split.silent, split.low, split.high, usual, *shared]
        if blind:  # With two inputs dead, those trees would be further copies.
            resolved = (self._resolved(tree, dead) for tree in free if len(dead) == 1)
            free = [tree for tree in resolved if isinstance(tree, Split)]
        options = [(self._error(tree, rows, dead), tree) for tree in free]
        if min((loss for loss, _ in options), default=1) > self._split_price:
            options += self._new_trees(rows, dead)
        if blind:
            options = [(loss, tree) for loss, tree in options if loss < self._most_error]
        _, best = min(options, key=lambda option: round(option[0], 9), default=(0, NO_ANSWER))
        if not isinstance(best, Split):
            return best
        if best not in free:
            shared.append(best)
        self._inputs |= self._inputs_of(best)
        if blind and not best.informative_gaps:
            more = dead.union(self._columns[best.feature])
            return best._replace(fallback=self._best(best, rows, more, blind))
        return best

    def _new_trees(self, rows: Ints, dead: Columns) -> Iterator[tuple[float, Tree]]:
        """Yield small trees without the dead inputs, each after its held-out error plus price.

        One reads only the mote's own inputs. While just one is dead, another may read any column.
        """
        sample, failure = self._sample, max(column.gaps.mean() for column in dead)
        usable = [
            index
            for index, columns in enumerate(self._columns)
            if (index in self._tested or not sample.features[index].derived)
            and dead.isdisjoint(columns)
            and failure * sum(column.cost for column in columns) <= self._spare
        ]
        own = [index for index in usable if self._inputs.issuperset(self._columns[index])]
        new = [i for i in usable if i not in own and self._columns[i][0].cost <= self._dearest]
        # A second dead input is rarer, so its fallback must gain more for its flash.
        split_price, folds = self._split_price * len(dead) ** 2, sample.folds[rows]
        for allowed in filter(None, [own, own + new] if new and len(dead) == 1 else [own]):
            grown = partial(self._grown, allowed, split_price / sample.weights[rows].sum())
            if isinstance(tree := grown(rows), Split) and np.ptp(folds):
                trials = ((grown(rows[folds != n]), rows[folds == n]) for n in range(FOLDS))
                error = sum(self._error(*trial) for trial in trials)
                inputs = len(self._inputs_of(tree) - self._inputs)
                yield error + split_price * len(list(splits(tree))) + _INPUT_PRICE * inputs, tree

    def _grown(self, allowed: Sequence[int], split_price: float, rows: Ints) -> Tree:
        # A token price for readings makes the cheaper of two like columns win.
        price = 0.001 / (max(self._columns[index][0].cost for index in allowed) or 1)
        most = _SPLITS_PER_CLASS * self._sample.classes
        root = grow(self._sample, rows, allowed, price, _MOST_FEATURES, most, fallback=True)
        return prune(root, split_price, 0)[0]

    def _error(self, tree: Tree, rows: Ints, dead: Columns = frozenset()) -> float:
        """Return the accuracy that is lost in these rows."""
        sample, gaps = self._sample, np.full(len(self._rows), GAP, np.uint8)
        bins = {
            index: sample.bins[index] if dead.isdisjoint(self._columns[index]) else gaps
            for index in cuts_by_feature(tree)
        }
        return sum(
            float(sample.weights[leaf.rows] @ (sample.labels[leaf.rows] != leaf.answer))
            for leaf in leaves(tree, bins, rows)
        )

    def _inputs_of(self, tree: Tree) -> Columns:
        return frozenset(c for index in cuts_by_feature(tree) for c in self._columns[index])

    def _resolved(self, tree: Tree, dead: Columns) -> Tree:
        """Return the first part of a tree that does not read a dead input."""
        while isinstance(tree, Split) and dead.intersection(self._columns[tree.feature]):
            tree = tree.silent
        return tree

    def _redirected(self, tree: Tree, column: LoggedSensor, fallback: Tree) -> Tree:
        """Return a tree in which each first read of a column has this fallback."""
        if not isinstance(tree, Split):
            return tree
        if column in self._columns[tree.feature]:
            return tree._replace(fallback=fallback)
        low, high = (self._redirected(side, column, fallback) for side in (tree.low, tree.high))
        return tree._replace(low=low, high=high)


def with_second_opinion(tree: Tree, sample: Sample, rows: Ints) -> Tree:
    """Before the tree gives the commonest answer, look for a sure sign of another in one column.

    People who begin to work with the lights off are then still found by their noise.
    """
    if not isinstance(tree, Split):
        return tree
    first, labels = sample.features[tree.feature].columns, sample.labels[rows]
    usual = int(np.bincount(sample.labels, sample.shares).argmax())
    sizes = np.maximum(np.bincount(labels, minlength=sample.classes), 1)
    signs = []
    for index, feature in enumerate(sample.features):
        if feature.derived or feature.columns[0] in first or not len(sample.edges[index]):
            continue
        counts = np.zeros((GAP + 1, sample.classes))
        np.add.at(counts, (sample.bins[index, rows], labels), 1 / sizes[labels])
        below = counts[: len(sample.edges[index])].cumsum(0)
        for high, caught in enumerate((below, counts[:GAP].sum(0) - below)):
            caught[caught[:, usual] > _FALSE_SIGNS] = 0
            cut, label = divmod(int(caught.argmax()), sample.classes)
            if (part := float(caught[cut, label])) >= _LEAST_SIGNS:
                sides = (usual, label) if high else (label, usual)
                worth = part / (feature.columns[0].cost + first[0].cost or 1)
                signs.append((worth, Split(index, cut, *sides, default_high=not high)))
    return _replaced(tree, usual, max(signs, key=lambda sign: sign[0])[1]) if signs else tree


def _replaced(tree: Tree, leaf: int, subtree: Split) -> Tree:
    if not isinstance(tree, Split):
        return subtree if tree == leaf else tree
    low, high = _replaced(tree.low, leaf, subtree), _replaced(tree.high, leaf, subtree)
    return tree._replace(low=low, high=high)
