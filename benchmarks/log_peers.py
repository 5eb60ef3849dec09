"""scikit-learn's tree and forest on a log: on its columns, and with fit's derived signals too."""

import warnings
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
from sklearn.ensemble import RandomForestClassifier
from sklearn.metrics import balanced_accuracy_score
from sklearn.model_selection import GridSearchCV, KFold, StratifiedKFold
from sklearn.tree import DecisionTreeClassifier

from mdrgen.common.arrays import Ints
from mdrgen.common.progress import quiet
from mdrgen.learn.fit.columns import read_sensors
from mdrgen.learn.fit.features import Feature, differences, moving
from mdrgen.learn.fit.fitted import Earlier
from mdrgen.learn.read.log import read_log
from mdrgen.learn.read.options import LogOptions

PEERS = ("tree", "forest", "tree, derived", "forest, derived")

_SETTINGS = {"max_depth": [1, 2, 3, 4, 6, 8, 12], "class_weight": [None, "balanced"]}

_MOST_ROWS = 20_000
"""The tree's settings are validated on at most so many rows, evenly spaced."""


def peer_scores(early: Path, late: Path, label: str, time: str) -> list[tuple[float, float]]:
    """Return each peer's balanced accuracy on the late rows, and the columns it reads for one."""
    log = read_log([early, late], [label], LogOptions(time=time or None))
    labels, cut = log.own_states(label)[1], len(log.sheets[0])
    names = [name for name in log.names if name not in (label, time)]
    columns = read_sensors(log, names, labels, {}, Earlier(), [], quiet)
    fresh = log.file_starts | log.fresh
    raw = [Feature((column,)) for column in columns]
    derived = [*raw, *differences(columns, np.arange(cut)), *(moving(columns) if time else ())]
    scores: list[tuple[float, float]] = []
    for features in (raw, derived):
        values = np.column_stack([each.values(fresh, np.arange(len(log))) for each in features])
        scores += _scores(features, values, labels, cut, bool(time))
    return scores


def _scores(
    features: Sequence[Feature], values: Ints, labels: Ints, cut: int, timed: bool
) -> Iterator[tuple[float, float]]:
    folds = KFold(3) if timed else StratifiedKFold(3, shuffle=True, random_state=0)
    tree, some = DecisionTreeClassifier(random_state=0), slice(0, cut, cut // _MOST_ROWS + 1)
    search = GridSearchCV(tree, _SETTINGS, cv=folds, scoring="balanced_accuracy", refit=False)
    with warnings.catch_warnings(action="ignore"):  # Some folds lack a rare class.
        tree.set_params(**search.fit(values[some], labels[some]).best_params_)
    forest = RandomForestClassifier(100, random_state=0)
    columns = list(dict.fromkeys(column for each in features for column in each.columns))
    needs = np.array([[column in each.columns for column in columns] for each in features])
    remembers = np.array([each.remembers for each in features])
    for model in (tree, forest):
        model.fit(values[:cut], labels[:cut])
        read = np.zeros((len(values) - cut, len(columns)), bool)
        for one in getattr(model, "estimators_", [model]):
            tested = one.tree_.feature[:, None] == np.arange(len(features))
            read |= one.decision_path(values[cut:]) @ (tested @ needs).astype(np.int16) > 0
            read |= needs[tested.any(0) & remembers].any(0)  # An average needs every reading.
        right = balanced_accuracy_score(labels[cut:], model.predict(values[cut:]))
        yield float(right), float(read.sum(1).mean())
