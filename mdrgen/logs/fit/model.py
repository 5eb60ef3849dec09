"""A tree as a Bayesian network: the label causes a hidden case, and the case the readings.

Each case is one leaf of the tree. Its readings lie within the leaf's ranges, so the readings
together tell the case, and the label's posterior is that of the leaf's rows.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal
from itertools import count
from math import floor

import numpy as np

from mdrgen.arrays import Bools, Floats, Ints
from mdrgen.deployment.rules import range_names
from mdrgen.logs.fit.features import GAP, Feature, fine_bins
from mdrgen.logs.fit.sample import Sample
from mdrgen.logs.fit.shared_tables import PSEUDO_COUNT, normalised
from mdrgen.logs.fit.tree import Split, Tree, cuts_by_feature
from mdrgen.logs.raw import in_units
from mdrgen.model.network import Network, Variable


@dataclass(frozen=True, eq=False)
class Tested:
    """A feature that the tree tests, as a variable of the model."""

    feature: Feature
    name: str
    states: tuple[str, ...]
    thresholds: tuple[str, ...]
    bins: Ints
    """The highest fine bin of each state."""


def tested_features(tree: Tree, sample: Sample, taken: set[str]) -> dict[int, Tested]:
    """Name the features in the order of the columns. An agent needs one, even if it reads none."""
    cuts = cuts_by_feature(tree) or {0: [len(sample.edges[0]) // 2]}
    found = {}
    for index, own in sorted(cuts.items()):
        feature, edges = sample.features[index], sample.edges[index]
        first = feature.columns[0]
        if first.states:
            bins = fine_bins(np.array(first.ranks), edges)
            found[index] = Tested(feature, first.name, first.states, (), bins)
            continue
        name = unique_name(_signal_name(feature), taken) if feature.derived else first.name
        thresholds = tuple(_threshold(feature, int(edges[cut])) for cut in own)
        states = range_names(thresholds)
        found[index] = Tested(feature, name, states, thresholds, np.array([*own, GAP - 1]))
    return found


def unique_name(name: str, taken: set[str]) -> str:
    while name in taken:
        name += "_"
    taken.add(name)
    return name


def _signal_name(feature: Feature) -> str:
    names = [column.name for column in feature.columns]
    if feature.remembers:
        return f"{names[0]}_{feature.derived}_{feature.rounds}"
    return "_minus_".join(names)


def _threshold(feature: Feature, raw: int) -> str:
    """Return the shortest decimal, in the log's units, that a deployment turns into `raw`."""
    scale = feature.columns[0].scale
    if not (feature.signal and feature.remembers):
        return in_units(raw, scale)
    scale = feature.signal.scale(scale)
    below = (floor(raw / scale * 10**digits) / Decimal(10**digits) for digits in count())
    return format(next(value for value in below if value * scale > raw - 1), "f")


def tree_network(
    tree: Tree,
    sample: Sample,
    tested: Mapping[int, Tested],
    label: Variable,
    case: str,
    recalls: Floats,
) -> Network:
    """Count the tables, then make each class's errors as frequent as they were on held-out rows."""
    states = {index: _states(sample, index, each) for index, each in tested.items()}
    everything = {index: np.ones(len(each.states), bool) for index, each in tested.items()}
    answers, boxes = zip(*_boxes(tree, tested, everything), strict=True)
    if len(boxes) == 1:  # A variable needs two states.
        answers, boxes = answers * 2, boxes * 2
    members = [np.all([box[i][own] for i, own in states.items()], 0) for box in boxes]
    counts = np.array([np.bincount(sample.labels[m], None, len(recalls)) for m in members]).T
    table = np.array([
        _calibrated(own, counts.sum(0), np.equal(answers, index), recalls[index])
        for index, own in enumerate(counts)
    ])  # fmt: skip
    cases = tuple(f"c{number + 1}" for number in range(len(boxes)))
    variables = [label, Variable(case, cases, (label.name,), table)]
    weights = sample.shares / sample.shares.min()
    for index, each in tested.items():
        rows = [
            box[index]
            * (np.bincount(states[index][m], weights[m], len(each.states)) + PSEUDO_COUNT)
            for box, m in zip(boxes, members, strict=True)
        ]
        variables.append(Variable(each.name, each.states, (case,), normalised(np.array(rows))))
    return Network.of(variables)


def _states(sample: Sample, index: int, tested: Tested) -> Ints:
    """Return each row's state. A gap takes the reading of another row of its class."""
    bins, rng = sample.bins[index].copy(), np.random.default_rng(index)
    present = bins != GAP
    for label in np.unique(sample.labels[~present]):
        own = sample.labels == label
        donors = bins[own & present] if (own & present).any() else bins[present]
        bins[own & ~present] = rng.choice(donors, np.sum(own & ~present))
    order = np.argsort(tested.bins, kind="stable")
    return order[np.searchsorted(tested.bins[order], bins)]


def _boxes(
    tree: Tree, tested: Mapping[int, Tested], box: Mapping[int, Bools]
) -> Iterator[tuple[int, Mapping[int, Bools]]]:
    """Yield each leaf that needs no silence: its answer, and the states that lead there."""
    if not isinstance(tree, Split):
        yield tree, box
        return
    high = tested[tree.feature].bins > tree.cut
    for child, side in ((tree.low, ~high), (tree.high, high)):
        if (states := box[tree.feature] & side).any():
            yield from _boxes(child, tested, {**box, tree.feature: states})


def _calibrated(counts: Floats, everyone: Floats, right: Bools, recall: float) -> Floats:
    """Return P(case | one class). A tree looks too good on its own rows, so errors weigh more."""
    smoothed = normalised(counts + PSEUDO_COUNT * normalised(everyone + 1.0))
    wrong = float(smoothed[~right].sum())
    if right.all() or not right.any() or wrong >= 1 - recall:
        return smoothed
    wanted = min(1 - recall, (1 + wrong) / 2)
    return smoothed * np.where(right, (1 - wanted) / (1 - wrong), wanted / wrong)


def mean_durations(rounds: Floats, prior: Floats) -> dict[int, float]:
    """Return durations near `rounds` that the model can have, for each state but the commonest."""
    usual = int(prior.argmax())
    # In the model each state ends in the commonest, which must last at least one round itself.
    busiest = np.delete(prior / rounds, usual).sum() / prior[usual]
    rounds = rounds * (1.01 * max(busiest, 1) if busiest > 0.99 else 1)
    return {state: max(float(each), 1.01) for state, each in enumerate(rounds) if state != usual}


def class_prior(name: str, classes: Sequence[str], sizes: Ints) -> Variable:
    return Variable(name, tuple(classes), (), normalised(sizes + PSEUDO_COUNT))
