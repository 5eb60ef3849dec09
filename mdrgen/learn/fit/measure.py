"""The figures of a fitted mote, from rows that guided no choice.

The whole fit is repeated on parts of the log, and each of those trial motes is run on other rows.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from mdrgen.common.arrays import Bools, Ints
from mdrgen.common.text import significant
from mdrgen.learn.fit.holdout import holdouts
from mdrgen.learn.fit.sample import Dataset
from mdrgen.program.evidence import EventFigures, LongRun, Measured, MeasuredClass
from mdrgen.program.interpreter import Interpreter, Status
from mdrgen.program.program import Program
from mdrgen.program.timeline import NONE, Timeline, TimelineTally

_DEVIATIONS = 1.5
"""The range reaches this many standard deviations each way. On public logs, nine later logs in ten
scored above its low end."""

_UNSEEN_CHANGE = 0.1
"""A later log also differs in ways that this one does not show, by this part of the error rate."""

_FEW_SPELLS, _NO_SPELLS = 0.15, 1 / 3
"""The variance that a class's recall gains for having few held-out spells: the first number over
the square of one more than their count. With none, any recall is possible."""

_SAME_SPELL = 0.75
"""What a class's gain over guessing counts for, if no other spell has confirmed it."""


class _Scored(NamedTuple):
    """Each entry is one trial mote's answer in one labelled row that was held out from it."""

    rows: Ints
    trials: Ints
    right: Bools


def measure(
    program: Program, data: Dataset, learn: Callable[[Dataset], Program]
) -> tuple[Measured, float]:
    """Return the figures of the program that `learn` made of all the data, and its plain accuracy.

    The label plays no part in a cost, so reads and wakes are this program's own, on the whole log.
    """
    parts, method = holdouts(data)
    answers, trials = np.full((2, len(data.labels)), NONE)  # Of the last mote scored on each row.
    found = [_Scored(np.zeros(0, np.intp), np.zeros(0, np.intp), np.zeros(0, bool))]
    for trial, (learned, scored) in enumerate(parts):
        if (part := data.part(learned)) is not None:
            known = np.array([*map(data.classes.index, part.classes), NONE])
            scored = scored & np.isin(data.labels, known)  # The final mote knows every class.
            answers[scored], trials[scored] = known[_replay(learn(part), data)[0][scored]], trial
            rows = np.flatnonzero(scored & (data.labels >= 0))
            found.append(_Scored(rows, trials[rows], answers[rows] == data.labels[rows]))
    pooled = _Scored(*map(np.concatenate, zip(*found, strict=True)))
    stated, reach, recalls = _estimate(pooled, data)
    own_answers, read, awake = _replay(program, data)
    measured = Measured(
        _rounded(stated),
        (_rounded(max(stated - reach, 0)), _rounded(min(stated + reach, 1))),
        tuple(map(MeasuredClass, data.classes, data.sizes.tolist(), data.spells.tolist(), recalls)),
        method,
        int(np.sum(trials >= 0)),
        {s.name: _rounded(rate) for s, rate in zip(program.inputs, read.mean(0), strict=True)},
        unanswered=_rounded(np.mean(own_answers == NONE)),
    )
    if program.remembers:
        own = Timeline(data.standing_labels, own_answers, awake, data.fresh)
        measured = replace(measured, long_run=_long_run(program, data, own, answers, trials))
    return measured.of(program.digest), float(pooled.right.sum() / max(len(pooled.rows), 1))


def _replay(program: Program, data: Dataset) -> tuple[Ints, Bools, Bools]:
    """Return each round's answer or `NONE`, the inputs that it read, and whether it woke."""
    columns = {column.name: column for column in data.columns}
    raw = np.column_stack([columns[spec.name].passed for spec in program.inputs])
    found, awake = Interpreter(program).run(raw, data.fresh)
    return np.where(found.status == Status.OK, found.answers[:, 0], NONE), found.read, awake


def _estimate(scored: _Scored, data: Dataset) -> tuple[float, float, list[float | None]]:
    """Return the balanced accuracy to expect, how far its range reaches, and each class's recall.

    Rows of one spell, group or trial err together, so the variance is cluster-robust.
    """
    labels, spells = data.labels[scored.rows], data.spell_numbers[scored.rows]
    classes = len(data.classes)
    rows = np.bincount(labels, None, classes)
    recalls = np.bincount(labels, scored.right, classes) / np.maximum(rows, 1)
    validated, chance = (rows > 0) & (data.spells > 1), 1 / classes
    guesses = np.where(rows > 0, recalls, recalls[rows > 0].mean() if rows.any() else chance)
    stated = np.where(validated, recalls, chance + _SAME_SPELL * (guesses - chance)).mean()

    residuals, variance = (scored.right - recalls[labels]) / rows[labels] / classes, 0.0
    for clusters in (spells, data.groups[scored.rows], scored.trials):
        if (count := len(np.unique(clusters))) > 1:
            spread = np.sum(np.bincount(clusters, residuals) ** 2) * count / (count - 1)
            variance = max(variance, float(spread))
    # Spells of unequal length tell less than their number suggests (Kish's effective size).
    lengths = (np.bincount(spells[labels == label]) for label in range(classes))
    effective = np.array([own.sum() ** 2 / max(own @ own, 1) for own in lengths])
    variance += np.where(validated, _FEW_SPELLS / (effective + 1) ** 2, _NO_SPELLS).mean() / classes
    variance += (_UNSEEN_CHANGE * (1 - stated)) ** 2
    shown = [_rounded(each) if ok else None for each, ok in zip(recalls, validated, strict=True)]
    return float(stated), _DEVIATIONS * float(np.sqrt(variance)), shown


def _long_run(
    program: Program, data: Dataset, own: Timeline, answers: Ints, trials: Ints
) -> LongRun:
    """Return the wakes and changes of the program's `own` run, and the trial motes' events.

    The program may sleep longer than they did, so no delay is put below its own.
    """
    final, tally = TimelineTally(len(data.classes)), TimelineTally(len(data.classes))
    final.add(own)
    kept, fresh = trials >= 0, data.fresh | (np.diff(trials, prepend=NONE) != 0)
    tally.add(Timeline(own.truth[kept], answers[kept], kept[kept], fresh[kept]))
    events = []
    for label in np.delete(np.arange(len(data.classes)), data.sizes.argmax()).tolist():
        held, shipped = tally.spells(label), final.spells(label)
        false_alarms = _rounded(held.false_alarms / max(tally.rounds, 1))
        event = EventFigures(label, false_alarms, _rounded(held.detected / max(held.count, 1)))
        if held.mean_delay is not None and held.p95_delay is not None:
            mean = _rounded(max(held.mean_delay, shipped.mean_delay or 0))
            late = max(held.p95_delay, shipped.p95_delay or 0)
            event = replace(event, mean_delay=mean, p95_delay=late)
        events.append(event)
    wakes, changes = (_rounded(count / final.rounds) for count in (final.wakes, final.changes))
    return LongRun(len(program.entries), wakes, changes, tuple(events))


def _rounded(figure: float) -> float:
    """Keep as many digits as a deployment file shows, so that the checksum survives writing."""
    return significant(float(figure), 6)
