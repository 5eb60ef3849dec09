"""Data augmentation: synthetic rows that a forest labels, or that simulate sensor drift."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from mdrgen.arrays import Floats, Ints
from mdrgen.logs.fit.features import GAP
from mdrgen.logs.fit.growth import grow, prune
from mdrgen.logs.fit.sample import Sample
from mdrgen.logs.fit.tree import leaves
from mdrgen.program.signals import NO_VALUE

_TREES = 20
_MOST_ROWS = 8000
_ROWS_FOR_EACH = 12
"""More trees, or more synthetic rows in all or for each real one, took longer and did no better."""

_NOISE = 0.8
"""The random scatter on each split's gain, which stands in for random subsets of the columns."""

_FROM_FOREST, _FROM_DRIFT = 0.7, 0.5
"""The share of the total weight that the synthetic rows get."""

_MIX = 0.3
"""How far a synthetic row is moved, as a fraction of the distance between two rows of its class."""

_BLOCKS, _BLOCK_ROWS = 5, 30
"""Drift is measured between this many blocks of a class. Shorter blocks would show only noise."""

_SLIGHT = 0.3
"""A drift of fewer standard deviations is ignored, since it would only blur sharp thresholds."""


def distilled(sample: Sample, rows: Ints, allowed: Sequence[int]) -> Sample:
    """Return these rows, and rows near them with the labels that a forest of them gives."""
    rng, count = np.random.default_rng(0), min(_MOST_ROWS, _ROWS_FOR_EACH * len(rows))
    labels, weights = sample.labels[rows], sample.weights[rows] / sample.weights[rows].sum()
    real, mates = rng.choice(rows, count, p=weights), np.zeros((2, count), np.intp)
    for label in np.unique(labels):
        own = sample.labels[real] == label
        mates[:, own] = rng.choice(rows[labels == label], (2, own.sum()))
    bins, half = sample.bins.take(real, 1), np.arange(count) % 2 == 0
    for feature in allowed:
        start, one, other = sample.bins[feature, np.stack([real, *mates])].astype(float)
        # Half of the rows move a little in every feature, and half borrow a few features whole.
        moved = np.clip(np.rint(start + _MIX * (one - other)), 0, len(sample.edges[feature]))
        made = np.where(half, moved, np.where(rng.random(count) < _MIX, one, start))
        bins[feature] = np.where(np.max([start, one, other], 0) == GAP, start, made)
    votes = np.zeros((count, sample.classes + 1))  # The last column is for NO_ANSWER.
    for seed in range(_TREES):
        drawn = rng.choice(rows, min(len(rows), _MOST_ROWS // 2))
        root = grow(sample, drawn, allowed, 0, len(allowed), noise=_NOISE, seed=seed)
        tree, _ = prune(root, 1e-9, 0)
        for leaf in leaves(tree, bins, np.arange(count)):
            votes[leaf.rows, leaf.answer] += 1
    voted = np.where(votes[:, :-1].any(1), votes[:, :-1].argmax(1), sample.labels[real])
    return _extended(sample, rows, real, bins, voted, np.ones(count), _FROM_FOREST)


def feature_drifts(sample: Sample) -> Floats:
    """Return how far each feature may drift in each class: at least as far as in the commonest."""
    classes = [sample.labels == label for label in range(sample.classes)]
    found = np.array([[_drift(v[own & (v != NO_VALUE)]) for own in classes] for v in sample.values])
    return np.maximum(found, found[:, [np.bincount(sample.labels, sample.shares).argmax()]])


def drifted(sample: Sample, drifts: Floats) -> Sample:
    """Return a series' rows, followed by copies with simulated drift added.

    That penalises a column that only happened to drift along with the label, and a threshold with
    little margin.
    """
    if not drifts.any():
        return sample
    rng, rows = np.random.default_rng(0), np.arange(len(sample.labels))
    real = rows[:: len(rows) // _MOST_ROWS + 1]
    bins, labels = sample.bins.take(real, 1), sample.labels[real]
    for feature in np.flatnonzero(drifts.any(1)).tolist():
        moved = sample.values[feature][real] + np.rint(rng.normal(0, drifts[feature, labels]))
        present = bins[feature] != GAP
        bins[feature, present] = np.searchsorted(sample.edges[feature], moved[present], "right")
    return _extended(sample, rows, real, bins, labels, sample.weights[real], _FROM_DRIFT)


def _drift(values: Ints) -> float:
    """Return how far the medians of blocks of readings lie apart, beyond the spread in a block.

    That serves as the standard deviation of the drift to come. It overstates a random walk a
    little, which offsets the bias of choosing the columns that happened to drift least.
    """
    if (count := min(len(values) // _BLOCK_ROWS, _BLOCKS)) < 2:
        return 0.0
    blocks = values[len(values) % count :].reshape(count, -1).astype(float)
    low, middle, high = np.quantile(blocks, [0.25, 0.5, 0.75], axis=1)
    # One step of the raw value is no drift, and nor is the flicker of a sensor with two states.
    spread = float(np.median(high - low)) + 1
    drift = float(np.sqrt(max(np.ptp(middle) ** 2 - spread**2, 0)))
    return drift if drift > _SLIGHT * blocks.std() else 0.0


def _extended(
    sample: Sample, rows: Ints, real: Ints, bins: Ints, labels: Ints, weights: Floats, part: float
) -> Sample:
    """Return `rows`, followed by the synthetic rows, which come from `real` and weigh `part`."""

    def mixed(first: Floats, second: Floats) -> Floats:
        return np.concatenate([first * (1 - part) / first.sum(), second * part / second.sum()])

    return replace(
        sample,
        bins=np.hstack([sample.bins.take(rows, 1), bins]),
        labels=np.concatenate([sample.labels[rows], labels]),
        folds=sample.folds[np.concatenate([rows, real])],
        weights=mixed(sample.weights[rows], weights),
        shares=mixed(sample.shares[rows], weights * sample.shares[real] / sample.weights[real]),
    )
