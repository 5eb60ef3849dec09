"""Growing a decision tree that weighs information against the cost of readings, and pruning it."""

import heapq
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import count
from math import log

import numpy as np

from mdrgen.common.arrays import Bools, Floats, Ints
from mdrgen.common.jit import helper, kernel
from mdrgen.learn.fit.features import GAP, LoggedSensor
from mdrgen.learn.fit.sample import Sample
from mdrgen.learn.fit.tree import NO_ANSWER, Split, Tree

MOST_FEATURES = 12
MOST_SPLITS = 64
"""The limits on a usual tree. Validation seldom prefers a larger one, which takes longer."""

_LEAST_GAIN = 0.025
"""A node that loses less accuracy than this, divided by the most splits, is not split."""

_NEW_FEATURE = 0.9
"""The part of its gain that a feature keeps if no node tests it yet, since it takes more flash."""

_MARGIN = 0.05
"""The bonus for a cut with no rows near it. It decides between cuts that are about as good."""

_CALLS = 500
"""Nodes that a small fit examines. It tells whether numba is worth loading."""

_OFTEN_SILENT = 0.005
"""The share of gaps from which a fallback is grown with the tree, and validated with it."""

_SIGNIFICANT = 20
"""The G statistic that a split needs in a fallback, which few held-out rows test. The best of
thousands of cuts through noise seldom reaches it."""


@dataclass(eq=False)
class Grown:
    """A node of a tree that is not pruned yet."""

    answer: int
    error: float
    weight: float
    """Its rows' part of the accuracy."""

    share: float
    """Their part of the mean cost."""

    feature: int = -1
    cut: int = 0
    cost: float = 0.0
    """What its reading adds to the mean cost."""

    children: list["Grown"] = field(default_factory=list)
    """Low, high and, if the log has enough gaps here to validate one, a fallback."""

    blind: bool = False
    """No input has answered on the way here."""

    informative_gaps: bool = False
    """The fallback is grown on the rows with gaps, since those are a sign of some classes."""


def grow(
    sample: Sample,
    rows: Ints,
    allowed: Sequence[int],
    price: float = 0.0,
    most_features: int = MOST_FEATURES,
    most_splits: int = MOST_SPLITS,
    noise: float = 0.0,
    seed: int = 0,
    fallback: bool = False,
) -> Grown:
    """Split the node with the most errors in turn, by information less `price` times cost.

    `noise` scatters the gains by about that part of themselves, so that seeds give other trees.
    A `fallback` gets only significant splits.
    """
    classes, order, most = sample.classes, count(), most_splits
    rng = np.random.default_rng(seed)
    waiting: list[tuple[float, int, Grown, Ints, float, frozenset[LoggedSensor], Ints]] = []
    cuts: dict[int, set[int]] = {}
    averaged: set[LoggedSensor] = set()

    def node(rows: Ints, part: float, read: frozenset[LoggedSensor], usable: Ints) -> Grown:
        weights = part * np.bincount(sample.labels[rows], sample.weights[rows], classes)
        weight, share = float(weights.sum()), part * float(sample.shares[rows].sum())
        answer = int(weights.round(12).argmax())
        made = Grown(answer, weight - float(weights[answer]), weight, share)
        if made.error > _LEAST_GAIN / most_splits:
            heapq.heappush(waiting, (-made.error, next(order), made, rows, part, read, usable))
        return made

    whole, real = 1 / float(sample.weights[rows].sum()), len(sample.rows) / len(sample.labels)
    root = node(rows, whole, frozenset(), np.array(allowed, np.intp))
    root.blind = not fallback
    while waiting and most:
        _, _, parent, rows, part, read, usable = heapq.heappop(waiting)
        if len(cuts) == most_features:
            usable = usable[np.isin(usable, list(cuts))]
        gains, lows, highs = best_cuts(sample, rows, usable)
        if fallback or part < whole:
            gains[2 * real * len(rows) * part * gains < _SIGNIFICANT * parent.weight] = 0
        gains *= part * (1 + _MARGIN * (highs - lows) / GAP)
        if noise:
            gains *= rng.lognormal(-(noise**2) / 2, noise, len(gains))
        share, best, chosen = parent.share, -np.inf, -1
        for index in np.argsort(-gains, kind="stable").tolist():
            if gains[index] <= max(best, 1e-9):
                break
            feature = sample.features[usable[index]]
            cost = sum(
                column.cost * (1 if feature.remembers else share * (column not in read))
                for column in feature.columns
                if column not in averaged
            )
            score = gains[index] * (1 if usable[index] in cuts else _NEW_FEATURE) - price * cost
            if score > best:
                best, chosen, parent.cost = score, index, cost
        if chosen < 0:
            continue
        most -= 1
        parent.feature = int(usable[chosen])
        feature, known = sample.features[parent.feature], cuts.setdefault(parent.feature, set())
        parent.cut = _middle(sample.edges[parent.feature], lows[chosen], highs[chosen], known)
        known.add(parent.cut)
        averaged.update(feature.columns if feature.remembers else ())
        own, now_read = sample.bins[parent.feature, rows], read.union(feature.columns)
        gaps = own == GAP
        sides = [rows[side] for side in (own <= parent.cut, (own > parent.cut) & ~gaps)]
        made = [node(side, part, now_read, usable) for side in sides if len(side)]
        parent.children = [made[0], made[-1]]  # They are one node if only the gaps tell anything.
        parent.informative_gaps = bool(feature.informative_gaps and gaps.any())
        if parent.informative_gaps or gaps.mean() >= _OFTEN_SILENT:
            others = usable[
                [set(feature.columns).isdisjoint(sample.features[s].columns) for s in usable]
            ]
            if parent.informative_gaps:
                parent.children.append(node(rows[gaps], part, now_read, others))
            else:  # Any row could have been a gap, so the fallback learns from all of them.
                parent.children.append(node(rows, part * gaps.mean(), now_read, others))
                parent.children[2].blind = parent.blind
    return root


def _middle(edges: Ints, low: int, high: int, known: set[int]) -> int:
    """Of cuts that part the rows alike, return one in use, or the one with most room for drift."""
    cuts = [cut for cut in sorted(known) if low <= cut <= high] or range(low, high + 1)
    return min(cuts, key=lambda cut: abs(2 * edges[cut] - edges[low] - edges[high]))


def prune(node: Grown, split_price: float, cost_price: float) -> tuple[Tree, float]:
    """Return the subtree with the least sum of errors, priced splits and priced cost, and that."""
    if node.children:
        pruned = {
            child: prune(child, split_price, cost_price) for child in dict.fromkeys(node.children)
        }
        loss = sum(own for _, own in pruned.values()) + split_price + cost_price * node.cost
        if loss < node.error:
            low, high, *silent = (pruned[child][0] for child in node.children)
            learned = (tree for tree in silent if isinstance(tree, Split) or node.informative_gaps)
            fallback = next(learned, NO_ANSWER if node.blind else None)
            below, above = (child.weight + child.share for child in node.children[:2])
            sides = low, high, above > below, fallback
            return Split(node.feature, node.cut, *sides, node.informative_gaps), loss
    return node.answer, node.error


def best_cuts(sample: Sample, rows: Ints, features: Ints) -> tuple[Floats, Ints, Ints]:
    """Return each feature's greatest information gain, and the first and last cut that give it."""
    steps = _CALLS * len(features) * (len(rows) + GAP)
    scan = _scan.sized(steps)
    return scan(
        sample.bins,
        rows,
        sample.labels,
        sample.weights,
        features,
        sample.informative_gaps,
        sample.classes,
    )


@helper
def _x_log_x(x: float) -> float:
    return x * log(x) if x > 1e-15 else 0.0


@kernel
def _scan(
    bins: Ints,
    rows: Ints,
    labels: Ints,
    weights: Floats,
    features: Ints,
    informative_gaps: Bools,
    classes: int,
) -> tuple[Floats, Ints, Ints]:
    gains = np.zeros(len(features))
    lows, highs = np.zeros(len(features), np.intp), np.zeros(len(features), np.intp)
    own_labels, own_weights = labels[rows], weights[rows]
    counts, filled = np.zeros((GAP + 1, classes)), np.zeros(GAP + 1, np.bool_)
    below, above, terms = np.zeros(classes), np.zeros(classes), np.zeros(classes)
    for index in range(len(features)):
        column = bins[features[index]]
        above[:], counts[GAP] = 0, 0
        for row in range(len(rows)):
            fine_bin = column[rows[row]]
            counts[fine_bin, own_labels[row]] += own_weights[row]
            filled[fine_bin] = True
        for fine_bin in range(GAP):
            if filled[fine_bin]:
                for label in range(classes):
                    above[label] += counts[fine_bin, label]
        total, left, last = above.sum(), 0.0, -1
        for label in range(classes):
            below[label], terms[label] = 0.0, _x_log_x(above[label])
        entropy, from_gaps = _x_log_x(total) - terms.sum(), 0.0
        if informative_gaps[features[index]]:
            silent = counts[GAP].sum()
            from_gaps = _x_log_x(total + silent) - _x_log_x(silent) - entropy
            for label in range(classes):
                from_gaps += _x_log_x(counts[GAP, label]) - _x_log_x(
                    counts[GAP, label] + above[label]
                )
        for fine_bin in range(GAP):
            if not filled[fine_bin]:
                continue
            gain = entropy - _x_log_x(left) - _x_log_x(total - left) + terms.sum()
            if last >= 0 and gain > gains[index] + 1e-12:
                gains[index], lows[index], highs[index] = gain, last, fine_bin - 1
            for label in range(classes):
                moved = counts[fine_bin, label]
                if moved:
                    below[label] += moved
                    above[label] -= moved
                    terms[label] = _x_log_x(below[label]) + _x_log_x(above[label])
                    left += moved
                    counts[fine_bin, label] = 0.0
            filled[fine_bin], last = False, fine_bin
        gains[index] += from_gaps
    return gains, lows, highs
