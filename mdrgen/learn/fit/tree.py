"""Decision trees over features in fine bins, and what they answer and cost."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from mdrgen.common.arrays import Bools, Floats, Ints
from mdrgen.learn.fit.features import GAP, Feature, LoggedSensor

MOST_COMPARISONS = 8000
"""About 60 KB of flash. A diagram with more is never chosen, so it is not counted to the end."""


NO_ANSWER = -1
"""The leaf at which a mote returns MDR_NO_READING."""


class Split(NamedTuple):
    """Goes `high` where the feature's fine bin is above `cut`, and otherwise `low`."""

    feature: int
    cut: int
    low: "Tree"
    high: "Tree"
    default_high: bool = False
    fallback: "Tree | None" = None
    informative_gaps: bool = False
    """The fallback was learned from the log's own gaps, so it is as good as a reading."""

    @property
    def silent(self) -> "Tree":
        """Where no reading leads: to the fallback, or else to the default side."""
        if self.fallback is not None:
            return self.fallback
        return self.high if self.default_high else self.low


Tree = Split | int
"""A leaf is the index of a class, or `NO_ANSWER`."""

Bins = Mapping[int, Ints] | Ints
"""Each row's fine bin, by feature."""


class Leaf(NamedTuple):
    """The rows that take one path through a tree."""

    answer: int
    rows: Ints
    path: tuple[int, ...]
    """The features that were read."""

    degraded: bool
    """Whether the path had to do without a reading."""


def splits(tree: Tree | None) -> Iterator[Split]:
    if isinstance(tree, Split):
        yield tree
        for child in (tree.low, tree.high, tree.fallback):
            yield from splits(child)


def cuts_by_feature(tree: Tree) -> dict[int, list[int]]:
    """Return the ascending cuts of each feature that is tested, in the order of first use."""
    cuts: dict[int, set[int]] = {}
    for split in splits(tree):
        cuts.setdefault(split.feature, set()).add(split.cut)
    return {feature: sorted(own) for feature, own in cuts.items()}


def given(tree: Tree, feature: int, fine_bin: int) -> Tree:
    """Return what is left of a tree once a feature is known."""
    if not isinstance(tree, Split):
        return tree
    if tree.feature == feature:
        side = tree.high if fine_bin > tree.cut else tree.low
        return given(tree.silent if fine_bin == GAP else side, feature, fine_bin)
    low, high = given(tree.low, feature, fine_bin), given(tree.high, feature, fine_bin)
    if low == high and tree.fallback is None:
        return low
    fallback = None if tree.fallback is None else given(tree.fallback, feature, fine_bin)
    return Split(*tree[:2], low, high, tree.default_high, fallback, tree.informative_gaps)


def branches(tree: Split, cuts: Sequence[int]) -> list[Tree]:
    """Return what follows the first reading: for each range between its cuts, then for silence."""
    return [given(tree, tree.feature, fine_bin) for fine_bin in (*cuts, GAP - 1, GAP)]


def comparisons(tree: Tree) -> int:
    """Return how many thresholds the tree tests as a diagram, which reads each feature once."""
    seen: set[Tree] = set()
    waiting, count = [tree], 0
    while waiting and count <= MOST_COMPARISONS:
        if isinstance(node := waiting.pop(), Split) and node not in seen:
            seen.add(node)
            following = branches(node, cuts_by_feature(node)[node.feature])
            count += sum(one != other for one, other in pairwise(following[:-1]))
            waiting += following
    return count


def leaves(
    tree: Tree, bins: Bins, rows: Ints, path: tuple[int, ...] = (), degraded: bool = False
) -> Iterator[Leaf]:
    """Yield each leaf that some of these rows reach."""
    if not len(rows):
        return
    if not isinstance(tree, Split):
        yield Leaf(tree, rows, path, degraded)
        return
    own, path = bins[tree.feature][rows], (*path, tree.feature)
    yield from leaves(tree.low, bins, rows[own <= tree.cut], path, degraded)
    yield from leaves(tree.high, bins, rows[(own > tree.cut) & (own != GAP)], path, degraded)
    degraded |= not tree.informative_gaps
    yield from leaves(tree.silent, bins, rows[own == GAP], path, degraded)


def averaged_columns(tree: Tree, features: Sequence[Feature]) -> set[LoggedSensor]:
    """Return the columns that are read in every round, to keep their moving averages."""
    return {features[s].columns[0] for s in cuts_by_feature(tree) if features[s].remembers}


class Results(NamedTuple):
    """What trees do in each row."""

    answers: Ints
    costs: Floats
    degraded: Bools


def run_trees(
    trees: Sequence[Tree], features: Sequence[Feature], bins: Bins, folds: Ints
) -> Results:
    """Run each row through the tree that has the number of its fold."""
    count = len(folds)
    found = Results(np.zeros(count, np.intp), np.zeros(count), np.zeros(count, bool))
    for fold, tree in enumerate(trees):
        always = averaged_columns(tree, features)
        for answer, rows, path, degraded in leaves(tree, bins, np.flatnonzero(folds == fold)):
            read = always.union(*(features[feature].columns for feature in path))
            found.answers[rows], found.degraded[rows] = answer, degraded
            found.costs[rows] = np.sum(sorted(column.cost for column in read))
    return found
