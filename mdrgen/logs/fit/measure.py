"""The figures of a fitted mote, from rows that guided no choice.

The whole fit is repeated on parts of the log, and each of those trial motes is run on other rows.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from mdrgen.arrays import Bools, Floats, Ints
from mdrgen.logs.fit.holdout import holdouts
from mdrgen.logs.fit.sample import Dataset
from mdrgen.program.evidence import EventFigures, LongRun, Measured, MeasuredClass
from mdrgen.program.interpreter import Interpreter, Status
from mdrgen.program.program import Program
from mdrgen.program.timeline import NONE, Timeline, TimelineTally
from mdrgen.text import significant


def measure(
    program: Program, data: Dataset, learn: Callable[[Dataset], Program]
) -> tuple[Measured, float]:
    """Return the figures of the program that `learn` made of all the data, and its plain accuracy.

    The label plays no part in a cost, so reads and wakes are this program's own, on the whole log.
    """
    classes, (parts, method) = len(data.classes), holdouts(data)
    answers, blocks = np.full((2, len(data.labels)), NONE)
    for block, (learned, scored) in enumerate(parts):
        if (part := data.part(learned)) is not None:
            known = np.array([*map(data.classes.index, part.classes), NONE])
            scored = scored & np.isin(data.labels, known)  # The final mote knows every class.
            answers[scored] = known[_replay(learn(part), data)[0][scored]]
            blocks[scored] = block
    held_out = (blocks >= 0) & (data.labels >= 0)
    cells = (blocks * classes + data.labels)[held_out], (answers == data.labels)[held_out]
    rows, right = (
        np.bincount(cells[0], weights, len(parts) * classes).reshape(-1, classes)
        for weights in (None, cells[1])
    )
    stated, low, high = _estimate(right, rows, data.effective_spells(held_out), data.spells > 1)
    recalls = [
        _rounded(own / count) if count and spells > 1 else None
        for own, count, spells in zip(right.sum(0), rows.sum(0), data.spells, strict=True)
    ]
    own_answers, read, awake = _replay(program, data)
    measured = Measured(
        _rounded(stated),
        (_rounded(low), _rounded(high)),
        tuple(map(MeasuredClass, data.classes, data.sizes.tolist(), data.spells.tolist(), recalls)),
        method,
        int(np.sum(blocks >= 0)),
        {s.name: _rounded(rate) for s, rate in zip(program.inputs, read.mean(0), strict=True)},
        unanswered=_rounded(np.mean(own_answers == NONE)),
    )
    if program.remembers:
        run = _long_run(program, data, answers, blocks, Timeline(data.labels, own_answers, awake))
        measured = replace(measured, long_run=run)
    return measured.of(program.digest), float(right.sum() / max(rows.sum(), 1))


def _replay(program: Program, data: Dataset) -> tuple[Ints, Bools, Bools]:
    """Return each round's answer or `NONE`, the inputs that it read, and whether it woke."""
    columns = {column.name: column for column in data.columns}
    raw = np.column_stack([columns[spec.name].passed for spec in program.inputs])
    found, awake = Interpreter(program).run(raw, data.fresh)
    return np.where(found.status == Status.OK, found.answers[:, 0], NONE), found.read, awake


def _estimate(right: Ints, rows: Ints, spells: Floats, validated: Bools) -> Sequence[float]:
    """Return the balanced accuracy to expect, and the ends of its range.

    `right` and `rows` are (blocks, classes), and `spells` counts those that were held out.
    """
    blocks, classes = rows.shape
    totals = np.maximum(rows.sum(0), 1)
    recalls = right.sum(0) / totals
    deviations = ((right - recalls * rows) / totals).mean(1)
    between = np.sum(deviations**2) * blocks / max(blocks - 1, 1)
    smoothed = (recalls * spells + 0.5) / (spells + 1)
    within = np.mean(smoothed * (1 - smoothed) / (spells + 1)) / classes
    stated = float(np.where(validated, recalls, smoothed).mean())
    reach = 2 * np.sqrt(max(between, within))
    low = np.where(validated, recalls, 0).mean() - reach
    return stated, max(low, 0), min(stated + reach, 1)


def _long_run(
    program: Program, data: Dataset, answers: Ints, blocks: Ints, own: Timeline
) -> LongRun:
    """Return the wakes and changes of the program's `own` run, and the held-out events."""
    shipped, tally = TimelineTally(len(data.classes)), TimelineTally(len(data.classes))
    shipped.add(replace(own, truth=data.standing_labels, fresh=data.fresh))
    held_out, fresh = blocks >= 0, data.fresh | (np.diff(blocks, prepend=-1) != 0)
    truth = data.standing_labels[held_out]
    tally.add(Timeline(truth, answers[held_out], held_out[held_out], fresh[held_out]))
    events = []
    for label in range(len(data.classes)):
        if (spells := tally.spells(label)).count:
            delay = None if spells.mean_delay is None else _rounded(spells.mean_delay)
            false_alarms = _rounded(spells.false_alarms / tally.rounds)
            detected = _rounded(spells.detected / spells.count)
            events.append(EventFigures(label, false_alarms, detected, delay, spells.p95_delay))
    rates = shipped.wakes / shipped.rounds, shipped.changes / shipped.rounds
    return LongRun(len(program.entries), _rounded(rates[0]), _rounded(rates[1]), tuple(events))


def _rounded(figure: float) -> float:
    """Keep as many digits as a deployment file shows, so that the checksum survives writing."""
    return significant(float(figure), 6)
