"""The trees to choose from: grown on several sets of features, at several prices, and validated."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache
from itertools import combinations

import numpy as np

from mdrgen.common.progress import Progress
from mdrgen.learn.fit.designs import Design, standard_error
from mdrgen.learn.fit.drift import drifted, feature_drifts
from mdrgen.learn.fit.fallback import with_second_opinion
from mdrgen.learn.fit.growth import MOST_FEATURES, MOST_SPLITS, best_cuts, grow, prune
from mdrgen.learn.fit.sample import FOLDS, Dataset, Sample
from mdrgen.learn.fit.tree import Tree, comparisons, cuts_by_feature, run_trees, splits

_SPLIT_PRICES = (0.0004, 0.001, 0.0025, 0.006, 0.015, 0.04)
"""The accuracy that a split must gain to survive pruning. Validation picks one."""

_READ_PRICES = (0.005, 0.03, 0.1)
"""The information, in nats, that reading the dearest column in every row must give."""

_ERRORS_PER_NAT = 1 / 8
"""Turns those prices into accuracy, for pruning."""

_RESTARTS = 4
_RESTART_NOISE = 0.3
"""Greedy growth misses orders of reading that save up to half the cost; restarts find them."""

_WIDEST = 96
"""Features that one tree chooses from. Past that, those that tell least alone are left out."""

_MOST_TIERS = 4
_LONG_LOG, _HEAVY = 200_000, 30_000_000
"""A log of more rows takes time to read, and a sample of more rows times features times classes
takes time to grow trees on. Either gets a shorter search."""

_PLENTY = 12_000
"""A sample this large gets fewer restarts, since each is slow."""

_LARGER = (5, 20)
"""While the best tree is near its most splits or features, it is allowed this many times the usual
splits. A still larger tree would take too much flash to be chosen."""

_MANY_SPELLS = 2 * FOLDS
_DRIFT_DOUBTS, _DRIFT_PER_ERROR = (0.25, 0.05), 2
"""Cap the penalty from simulated drift, as a constant plus a multiple of the held-out error. The
second constant is for many spells of every class, where the folds test drift themselves. Without
the cap, a slow reading that causes the label would be penalised as drift."""

_SIGNALS_SIZE, _SIGNAL_SIZE = 22, 8
"""The flash of having any derived signals, and of each one, in comparisons."""


@dataclass(frozen=True)
class _Recipe:
    """The hyperparameters with which one set of trees is grown."""

    features: tuple[int, ...]
    price: float = _READ_PRICES[0]
    most_features: int = MOST_FEATURES
    restarts: int = 1
    enlarged: int = 1
    real_rows_only: bool = False
    """Otherwise a series is augmented with simulated drift."""


def validated_trees(data: Dataset, sample: Sample, progress: Progress) -> list[Design]:
    """Try each family of features once, and spend the further work on the best few."""
    found: dict[_Recipe, list[Design]] = {}
    drifts = feature_drifts(sample) if data.series else np.zeros((len(sample.features), 1))
    training = drifted(sample, drifts)
    size = cache(lambda tree: _size(sample, tree))

    def best(recipes: Sequence[_Recipe], count: int) -> list[_Recipe]:
        for recipe in recipes:
            if recipe not in found:
                progress(f"growing and validating trees, set {len(found) + 1}")
                found[recipe] = [
                    _validated(data, sample, training, trees, size(trees[-1]))
                    for trees in _grown(data, sample if recipe.real_rows_only else training, recipe)
                ]
        # With time, a tree that costs too much may keep the budget by sleeping.
        budget = None if data.timed else data.budget
        merits = {r: max((d.fits(budget), d.merit) for d in found[r]) for r in recipes}
        return sorted(merits, key=merits.__getitem__, reverse=True)[:count]

    thorough = len(data.labels) <= _LONG_LOG and sample.bins.size * sample.classes <= _HEAVY
    scarce = len(sample.labels) < _PLENTY
    families = [_Recipe(_strongest(sample, family)) for family in _families(sample)]
    if drifts.any() and (steady := np.flatnonzero(~drifts.any(1)).tolist()):
        families.append(_Recipe(_strongest(sample, steady)))
    if drifts.any():
        families.append(replace(families[0], real_rows_only=True))
    tiers = [_Recipe(_strongest(sample, tier)) for tier in _cost_tiers(sample)]
    leaders = best(families + tiers, 2 if thorough else 1)
    for recipe in dict.fromkeys([*leaders, *families[: 1 if thorough else 0], *tiers]):
        restarts = (_RESTARTS if scarce and recipe in leaders else 2) if thorough else 1
        best([replace(recipe, price=price, restarts=restarts) for price in _READ_PRICES], 0)
        best([replace(recipe, most_features=1, restarts=min(restarts, 2))], 0)
    (recipe,) = best(list(found), 1)
    leader = max(found[recipe], key=lambda design: design.merit)
    for enlarged in _LARGER:
        if _cramped(leader.tree, recipe):
            larger = _Recipe(recipe.features, most_features=3 * MOST_FEATURES, enlarged=enlarged)
            recipe = replace(larger, real_rows_only=recipe.real_rows_only)
            best([recipe], 0)
            leader = max(found[recipe], key=lambda design: design.merit)
    return [design for designs in found.values() for design in designs]


def _cramped(tree: Tree, recipe: _Recipe) -> bool:
    """Say whether a tree came so near its limits that a larger one may do better."""
    all_features = len(cuts_by_feature(tree)) == MOST_FEATURES == recipe.most_features
    return all_features or len(list(splits(tree))) > MOST_SPLITS * recipe.enlarged / 2


def _families(sample: Sample) -> Iterator[Sequence[int]]:
    """Yield the columns; them with their differences; each kind of moving average; and mixes.

    A column that only drifts along with the label looks good to a growing tree, and is found out
    by validation alone. So the kinds of feature are offered apart as well as together.
    """
    kinds: dict[tuple[str | None, int], list[int]] = {}
    for index, feature in enumerate(sample.features):
        kinds.setdefault((feature.derived, feature.rounds), []).append(index)
    values = kinds.pop((None, 1))
    yield values
    yield values + kinds.pop(("difference", 1), [])
    if kinds:
        yield from kinds.values()
        yield [index for (kind, _), own in kinds.items() if kind == "deviation" for index in own]
        yield values + [index for own in kinds.values() for index in own]
    if len(values) > 2:
        yield _best_pair(sample, values[:48])


def _best_pair(sample: Sample, features: Sequence[int]) -> tuple[int, int]:
    """Return the two columns whose quarters tell most together, which greedy growth can miss."""
    quarters = {}
    for feature in features:
        bins = sample.bins[feature]
        quarters[feature] = np.searchsorted(np.quantile(bins, [0.25, 0.5, 0.75]), bins)
    classes = sample.classes

    def purity(pair: tuple[int, int]) -> float:
        cells = (quarters[pair[0]] * 4 + quarters[pair[1]]) * classes + sample.labels
        counts = np.bincount(cells, sample.weights, 16 * classes).reshape(16, classes)
        return round(float(np.sum(counts**2 / (counts.sum(1, keepdims=True) + 1e-12))), 9)

    return max(combinations(features, 2), key=purity)


def _cost_tiers(sample: Sample) -> Iterator[Sequence[int]]:
    """Yield the columns that are left as the dearest are dropped, at the widest steps in cost."""
    costs = {i: s.columns[0].cost for i, s in enumerate(sample.features) if not s.derived}
    levels = np.unique(list(costs.values()))
    for level in levels[np.argsort(levels[:-1] / levels[1:], kind="stable")[:_MOST_TIERS]]:
        yield [feature for feature, cost in costs.items() if cost <= level]


def _strongest(sample: Sample, features: Sequence[int]) -> tuple[int, ...]:
    if len(features) > _WIDEST:
        gains = best_cuts(sample, np.arange(len(sample.labels)), np.array(features))[0]
        features = sorted(features[index] for index in np.argsort(-gains, kind="stable")[:_WIDEST])
    return tuple(features)


def _grown(data: Dataset, sample: Sample, recipe: _Recipe) -> list[tuple[Tree, ...]]:
    """Return, for each price of a split, a tree without each fold and then one of all rows."""
    dearest = max(c.cost for feature in recipe.features for c in sample.features[feature].columns)
    price, by_fold = recipe.price / (dearest or 1), []
    for fold in range(FOLDS + 1):
        rows = np.flatnonzero(sample.folds != fold)
        noises = [0.0] + [_RESTART_NOISE] * (recipe.restarts - 1)
        most = MOST_SPLITS * recipe.enlarged
        roots = [
            grow(sample, rows, recipe.features, price, recipe.most_features, most, noise, seed)
            for seed, noise in enumerate(noises)
        ]
        pruned = (
            [prune(root, each / recipe.enlarged, price * _ERRORS_PER_NAT) for root in roots]
            for each in _SPLIT_PRICES
        )
        trees = [min(rivals, key=lambda tree: round(tree[1], 9))[0] for rivals in pruned]
        if data.second_sensor:
            trees = [with_second_opinion(tree, sample, rows) for tree in trees]
        by_fold.append(trees)
    return list(dict.fromkeys(zip(*by_fold, strict=True)))


def _size(sample: Sample, tree: Tree) -> float:
    derived = sum(bool(sample.features[feature].derived) for feature in cuts_by_feature(tree))
    return comparisons(tree) + _SIGNALS_SIZE * bool(derived) + _SIGNAL_SIZE * derived


def _validated(
    data: Dataset, sample: Sample, training: Sample, trees: Sequence[Tree], size: float
) -> Design:
    """`training` has the sample's rows, followed by any with simulated drift."""
    *trials, tree = trees
    answers = run_trees(trials, sample.features, training.bins, training.folds).answers
    right, real = answers == training.labels, slice(len(sample.labels))
    recalls = np.bincount(sample.labels, right[real]) / np.bincount(sample.labels)
    accuracies = np.bincount(sample.folds, right[real] * sample.weights, FOLDS).astype(float)
    drift_loss, weights = 0.0, training.weights[real.stop :]
    if len(weights):
        drift_loss = max(float(accuracies.sum() - right[real.stop :] @ weights / weights.sum()), 0)
    doubt = _DRIFT_DOUBTS[bool(data.spells.min() >= _MANY_SPELLS)]
    drift_loss = min(drift_loss, doubt + _DRIFT_PER_ERROR * (1 - accuracies.sum()))
    costs = run_trees([tree], sample.features, sample.bins, np.zeros_like(sample.folds)).costs
    cost = float(costs @ sample.shares)
    deviations = np.bincount(sample.folds, (costs - cost) * sample.shares, FOLDS)
    error = FOLDS * standard_error(deviations.astype(float))
    columns = len({c for index in cuts_by_feature(tree) for c in sample.features[index].columns})
    cost += data.wake_cost
    return Design(tree, trials, size, columns, cost, recalls, accuracies, error, drift_loss)
