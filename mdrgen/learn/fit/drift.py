"""Data augmentation for a series: copies of its rows with simulated sensor drift."""

from dataclasses import replace

import numpy as np

from mdrgen.common.arrays import Floats, Ints
from mdrgen.learn.fit.features import GAP
from mdrgen.learn.fit.sample import Sample
from mdrgen.program.signals import NO_VALUE

_MOST_ROWS = 8000
"""More copies took longer and did no better."""

_BLOCKS, _BLOCK_ROWS = 5, 30
"""Drift is measured between this many blocks of a class. Shorter blocks would show only noise."""

_SLIGHT = 0.3
"""A drift of fewer standard deviations is ignored, since it would only blur sharp thresholds."""


def feature_drifts(sample: Sample) -> Floats:
    """Return how far each feature may drift in each class: at least as far as in the commonest."""
    classes = [sample.labels == label for label in range(sample.classes)]
    found = np.array([[_drift(v[own & (v != NO_VALUE)]) for own in classes] for v in sample.values])
    return np.maximum(found, found[:, [np.bincount(sample.labels, sample.shares).argmax()]])


def drifted(sample: Sample, drifts: Floats) -> Sample:
    """Return a series' rows, followed by copies with simulated drift that weigh as much.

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

    def halved(parts: Floats) -> Floats:
        return np.concatenate([parts / parts.sum(), parts[real] / parts[real].sum()]) / 2

    both = np.concatenate([rows, real])
    return replace(
        sample,
        bins=np.hstack([sample.bins, bins]),
        labels=sample.labels[both],
        folds=sample.folds[both],
        weights=halved(sample.weights),
        shares=halved(sample.shares),
    )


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
