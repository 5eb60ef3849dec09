"""The rows that trees are grown on, and the folds that they are validated on."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from mdrgen.common.arrays import Bools, Floats, Ints
from mdrgen.learn.fit.features import (
    Feature,
    LoggedSensor,
    candidate_thresholds,
    differences,
    fine_bins,
    moving,
)

FOLDS = 5

_MOST_ROWS = 16_000
"""The common classes are thinned to this many rows in all. More only cost time."""

_MOST_CELLS = 2_000_000
"""A wide log is thinned further, to this many rows times columns."""

_FEWEST_ROWS = 5
"""A class with fewer rows weighs less than the others, since it may be a misspelling."""

_ORDERED = 0.2
"""A log with no times is taken for a series if some column correlates this much in neighbouring
rows, beyond chance. Shuffled folds would reward such a column for drifting."""

_SERIES, _SMOOTH = 0.7, 0.95
"""A sorted file needs the first correlation in a quarter of its columns, or the second in any."""

_LONGEST_STEP = 20
"""Past this multiple of the usual step between labels, nobody was watching what happened."""


@dataclass(frozen=True, eq=False)
class Dataset:
    """A log as the learning sees it."""

    agent: str
    label: str
    classes: tuple[str, ...]
    columns: Sequence[LoggedSensor]
    labels: Ints
    """Each row's class, or -1."""

    fresh: Bools
    """The rows in which a mote starts afresh."""

    groups: Ints
    """Each row's person, device or site."""

    series: bool
    """Whether the rows are in order of time, with or without a column that says so."""

    timed: bool = False
    balanced: bool = True
    derived: bool = True
    wake_cost: float = 0.0
    budget: float | None = None
    second_sensor: bool = False
    period: float | None = None
    """The length of a round in seconds."""

    @cached_property
    def class_rows(self) -> list[Ints]:
        return [np.flatnonzero(self.labels == label) for label in range(len(self.sizes))]

    def part(self, kept: Bools) -> "Dataset | None":
        """Return some rows as a log of their own, if they have at least two classes."""
        labels, present = self.labels[kept], np.unique(self.labels[kept])
        if len(present := present[present >= 0]) < 2:
            return None
        return replace(
            self,
            classes=tuple(self.classes[label] for label in present),
            columns=[replace(column, raw=column.raw[kept]) for column in self.columns],
            labels=np.where(labels < 0, -1, np.searchsorted(present, labels)),
            fresh=(self.fresh | ~np.roll(kept, 1))[kept],
            groups=self.groups[kept],
        )

    @cached_property
    def grouped(self) -> bool:
        return bool(np.ptp(self.groups[self.labels >= 0]))

    @cached_property
    def sizes(self) -> Ints:
        return np.bincount(self.labels + 1)[1:]

    @cached_property
    def latest_labelled(self) -> Ints:
        """For each row, the last one up to it that has a label, or else the first that has."""
        labelled = np.flatnonzero(self.labels >= 0)
        return labelled[np.maximum(np.cumsum(self.labels >= 0) - 1, 0)]

    @cached_property
    def standing_labels(self) -> Ints:
        """Each label stands in the rows that follow it with none, unless they go on for long."""
        age = np.arange(len(self.labels)) - self.latest_labelled
        longest = _LONGEST_STEP * np.median(np.diff(np.flatnonzero(self.labels >= 0)))
        return np.where((age >= 0) & (age <= longest), self.labels[self.latest_labelled], -1)

    @cached_property
    def spell_numbers(self) -> Ints:
        """Each row's spell: a run of one class in one recording. Outside a series, each is one."""
        changes = np.diff(self.labels[self.latest_labelled], prepend=-1) != 0
        return np.cumsum(changes | self.fresh | (not self.series))

    @cached_property
    def spells(self) -> Ints:
        return np.array([len(np.unique(self.spell_numbers[rows])) for rows in self.class_rows])

    @cached_property
    def in_changing_recording(self) -> Bools:
        """The rows of the recordings in which the class changes. A fresh start begins each one."""
        recordings, labelled = np.cumsum(self.fresh), self.labels >= 0
        own, labels = recordings[labelled], self.labels[labelled]
        return np.isin(recordings, own[1:][(np.diff(labels) != 0) & (np.diff(own) == 0)])

    @cached_property
    def shows_changes(self) -> bool:
        """Whether every class is in a recording that shows how soon a mote must notice a change."""
        return all(self.in_changing_recording[rows].any() for rows in self.class_rows)

    @cached_property
    def replay_labels(self) -> Ints:
        """The labels that sleeps and debounces are scored on.

        A recording of one class rewards a mote for never looking again. So a class that lies mostly
        in such recordings is scored only in the others.
        """
        changing = self.in_changing_recording
        diluted = np.array([changing[rows].mean() < 0.5 for rows in self.class_rows])
        return np.where(diluted[self.labels] & ~changing & self.shows_changes, -1, self.labels)

    @cached_property
    def durations(self) -> Floats:
        """The mean length of each class's spells, in rounds."""
        return np.bincount(self.standing_labels + 1)[1:] / self.spells

    @cached_property
    def worth(self) -> Floats:
        """What a right answer in one row of each class adds to the accuracy."""
        sizes = self.sizes
        worth = 1 / np.maximum(sizes, _FEWEST_ROWS) if self.balanced else np.ones(len(sizes))
        return worth / (worth @ sizes)


@dataclass(frozen=True, eq=False)
class Sample:
    """Some labelled rows, with each feature in fine bins."""

    features: Sequence[Feature]
    edges: Sequence[Ints]
    """For each feature, the raw value from which each fine bin but the first begins."""

    values: Sequence[Ints]
    """Each feature's raw values."""

    bins: Ints
    """(features, rows)"""

    rows: Ints
    """Their places in the log."""

    labels: Ints
    weights: Floats
    """Each row's part of the accuracy."""

    shares: Floats
    """Each row's part of the mean cost."""

    folds: Ints
    classes: int

    @cached_property
    def informative_gaps(self) -> Bools:
        return np.array([feature.informative_gaps for feature in self.features])


def draw_sample(data: Dataset, folds: Ints) -> Sample:
    sizes, rng = data.sizes, np.random.default_rng(0)
    most = int(sizes.max())
    room = min(_MOST_ROWS, _MOST_CELLS // len(data.columns))
    while np.minimum(sizes, most).sum() > room:
        most = most * 9 // 10
    # The rows are drawn at random, since every nth row could fall in step with a cycle.
    drawn = [rng.choice(own, min(most, len(own)), False) for own in data.class_rows]
    rows = np.sort(np.concatenate(drawn))
    labels = data.labels[rows]
    stands_for = (sizes / np.minimum(sizes, most))[labels]

    features = [Feature((column,)) for column in data.columns]
    if data.derived:
        features += differences(data.columns, rows[:: len(rows) // 2000 + 1])
        if data.timed and data.shows_changes:
            features += moving(data.columns)
    values = [feature.values(data.fresh, rows) for feature in features]
    edges = [candidate_thresholds(each, labels) for each in values]
    for index, feature in enumerate(features):
        if feature.informative_gaps and not len(edges[index]):  # A test needs some threshold.
            edges[index] = np.zeros(1, np.int64)
    bins = np.array(list(map(fine_bins, values, edges)))
    weights, shares = stands_for * data.worth[labels], stands_for / sizes.sum()
    return Sample(
        features, edges, values, bins, rows, labels, weights, shares, folds[rows], len(sizes)
    )


def group_folds(data: Dataset, count: int) -> Ints:
    """Return each row's fold. The longest group that is left goes to the shortest fold."""
    lengths = np.bincount(data.groups, data.labels >= 0)
    sizes, dealt = np.zeros(count), np.zeros(len(lengths), np.intp)
    for group in np.argsort(-lengths, kind="stable"):
        dealt[group] = sizes.argmin()
        sizes[dealt[group]] += lengths[group]
    return dealt[data.groups]


def assign_folds(data: Dataset, count: int = FOLDS) -> Ints:
    """Return each row's fold.

    A group's rows are held out together, and so are neighbours in a series. A class that lies
    mostly in one such fold is cut by itself, or no fold could both learn and test it.
    """
    in_turn = np.arange(len(data.labels)) * count // len(data.labels)
    folds = group_folds(data, count) if data.grouped else in_turn
    series, rng = data.series, np.random.default_rng(0)
    for label, rows in enumerate(data.class_rows):
        if not (data.timed or data.grouped) or np.bincount(folds[rows]).max() > 0.8 * len(rows):
            blocks: Ints = (
                np.arange(len(rows)) * count // len(rows) + label * (not series)
            ) % count
            folds[rows] = blocks if series else rng.permutation(blocks)
    return folds


def is_series(columns: Sequence[LoggedSensor], labels: Ints) -> bool:
    """Say whether the rows of a log with no times seem to be in order of time."""
    classes = [np.flatnonzero(labels == label) for label in range(labels.max() + 1)]
    found = [_neighbours_correlation(column, classes) for column in columns]
    known = labels[labels >= 0]
    changes = np.count_nonzero(np.diff(known))
    by_chance = len(known) - np.sum(np.bincount(known) ** 2) / len(known)
    if changes < len(classes) or any((np.diff(c.raw[~c.gaps]) >= 0).all() for c in columns):
        return bool(np.quantile(found, 0.75) > _SERIES or max(found) > _SMOOTH)
    return bool(changes < by_chance / 2 or max(found) > _ORDERED + 4 / np.sqrt(len(known)))


def _neighbours_correlation(column: LoggedSensor, classes: Sequence[Ints]) -> float:
    """Return how a row's rank follows the one before, or 0 if the file is sorted by the column."""
    steps = spread = 0.0
    for rows in classes:
        raw = column.raw[rows[:2000]][~column.gaps[rows[:2000]]]
        ranks = np.searchsorted(np.sort(raw), raw) / max(len(raw), 1)
        if (np.diff(ranks) > 0).any() and (np.diff(ranks) < 0).any():
            steps += float(np.sum(np.diff(ranks) ** 2))
            spread += 2 * float(ranks.var()) * (len(raw) - 1)
    return 1 - steps / spread if spread else 0.0
