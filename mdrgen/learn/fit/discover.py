"""A whole deployment from a log's columns alone: find designs, choose one, and describe it."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from mdrgen.common.errors import InputError, PromiseError
from mdrgen.common.progress import Progress, quiet
from mdrgen.common.text import significant
from mdrgen.common.threads import one_blas_thread
from mdrgen.learn.fit.columns import check_cost, prepared, read_costs, read_labels, read_sensors
from mdrgen.learn.fit.debounce import with_debounce
from mdrgen.learn.fit.deployment_text import deployment_text, fitted_sensors
from mdrgen.learn.fit.designs import Design, choose, frontier
from mdrgen.learn.fit.fallback import with_fallbacks
from mdrgen.learn.fit.fitted import (
    DEPLOYMENT_FILE,
    Earlier,
    Fit,
    FittedClass,
    FittedDesign,
    Validation,
)
from mdrgen.learn.fit.lowering import FittedMote, lower
from mdrgen.learn.fit.measure import measure
from mdrgen.learn.fit.sample import FOLDS, Dataset, Sample, assign_folds, draw_sample, is_series
from mdrgen.learn.fit.selection import validated_trees
from mdrgen.learn.fit.tree import cuts_by_feature, splits
from mdrgen.learn.read.header import listed
from mdrgen.learn.read.log import Log
from mdrgen.program.evidence import Measured
from mdrgen.program.program import Program

_SHOWN = 8

_GUESS = 0.03
"""A balanced accuracy so little above that of a constant answer is taken for luck."""


@dataclass(frozen=True)
class Request:
    """The options of a fit from columns. `fit_logs` describes them."""

    infer: str
    sensors: Sequence[str] = ()
    time: str | None = None
    costs: Mapping[str, float] = field(default_factory=dict)
    wake_cost: float | None = None
    budget: float | None = None
    balanced: bool = True
    derived: bool = True
    second_sensor: bool = False
    name: str | None = None


@dataclass(frozen=True, eq=False)
class _Learned:
    mote: FittedMote
    chosen: Design
    designs: Sequence[Design]
    """Those that it was chosen from."""

    sample: Sample


@one_blas_thread()
def discover(log: Log, request: Request, earlier: Earlier, progress: Progress) -> Fit:
    notes: list[str] = []
    data = _dataset(log, request, earlier, notes, progress)
    learned = _learn(data, notes, progress)
    mote, chosen = learned.mote, learned.chosen
    _check_budget(chosen, data)

    def trial(part: Dataset) -> Program:
        progress(f"fitting {len(part.labels):,} rows again, to score the fit on other rows")
        return _learn(part, [], quiet).mote.program

    measured, accuracy = measure(mote.program, data, trial)
    classes = [FittedClass(c.name, c.rows, c.spells, c.recall) for c in measured.classes]
    for label, (sleep, recheck, patience, _) in enumerate(chosen.debounces):
        classes[label] = replace(classes[label], sleep=sleep, recheck=recheck, patience=patience)
    majority = float(data.sizes.max() / data.sizes.sum())
    cost = mote.program.measured_activity(measured).cost
    return Fit(
        {DEPLOYMENT_FILE: deployment_text(mote, measured, data, log.options.time, earlier)},
        int(data.sizes.sum()),
        "a decision tree",
        fitted_sensors(mote),
        (*log.notes, *notes, *_warnings(mote, measured, accuracy, data)),
        Validation(accuracy, majority, tuple(classes), cost, measured),
        designs=tuple(_described(learned)),
    )


def _learn(data: Dataset, notes: list[str], progress: Progress) -> _Learned:
    """Make every choice that the labels guide. If no design keeps the budget, take the cheapest."""
    data = prepared(data, notes)
    folds = assign_folds(data)
    sample = draw_sample(data, folds)
    designs = validated_trees(data, sample, progress)
    if data.timed:
        designs = with_debounce(data, sample, folds, designs, progress)
    designs = [design for design in designs if _beats_guessing(design, data)] or designs
    affordable = [design for design in designs if design.fits(data.budget)]
    cheapest = min(designs, key=lambda design: design.cost + design.cost_error)
    chosen = choose(affordable or [cheapest], data.budget, data.series)
    mote = lower(with_fallbacks(chosen, data, sample).tree, chosen.debounces, data, sample)
    return _Learned(mote, chosen, designs, sample)


def _described(learned: _Learned) -> Iterator[FittedDesign]:
    """Yield the chosen design, and those that score above all cheaper ones."""
    best, chosen = 0.0, learned.chosen
    shown = dict.fromkeys([chosen, *frontier(learned.designs, _SHOWN)])
    for design in sorted(shown, key=lambda design: design.cost):
        features = [learned.sample.features[index] for index in cuts_by_feature(design.tree)]
        if design is chosen or design.accuracy > best:
            yield FittedDesign(
                design.accuracy,
                design.cost,
                tuple(dict.fromkeys(column.name for each in features for column in each.columns)),
                len(list(splits(design.tree))),
                any(each.derived for each in features),
                max((each.sleep for each in design.debounces), default=1),
                design is chosen,
            )
        best = max(best, design.accuracy)


def _dataset(
    log: Log, request: Request, earlier: Earlier, notes: list[str], progress: Progress
) -> Dataset:
    label = log.require(request.infer)
    time = None if request.time is None else log.require(request.time)
    if label in (log.require(name) for name in request.sensors if name in log):
        raise InputError(f"{label!r} is what is inferred, so it cannot be a sensor too")
    agent = _agent_name(label, request.name, earlier)
    names = log.matching(request.sensors) if request.sensors else log.names
    wake_cost = earlier.wake_cost if request.wake_cost is None else request.wake_cost
    check_cost("the cost of a wake", wake_cost)
    check_cost("the budget", request.budget or 0)
    costs = read_costs(log, request.costs, earlier)
    classes, labels = read_labels(log, label, earlier)
    if unlabelled := int(np.sum(labels < 0)):
        notes.append(f"left out {unlabelled:,} rows that have no {label!r}")
    if kept := [name for name, cost in earlier.costs.items() if costs[name] == cost != 1]:
        notes.append(f"kept the earlier cost of {listed(kept)}")
    names = [name for name in names if name not in (label, time)]
    columns = read_sensors(log, names, labels, costs, earlier, notes, progress)
    return Dataset(
        agent,
        label,
        classes,
        columns,
        labels,
        log.fresh,
        np.zeros(len(labels), np.intp) if log.groups is None else log.groups,
        bool(time) or len(log.sheets) > 1 or is_series(columns, labels),
        bool(time),
        request.balanced,
        request.derived,
        wake_cost,
        request.budget,
        request.second_sensor,
        log.period and significant(log.period, 6),
    )


def _agent_name(label: str, given: str | None, earlier: Earlier) -> str:
    """Return the name that is given, or that of an earlier fit, or the label's first words."""
    if given is not None and not re.fullmatch("[A-Za-z][A-Za-z0-9_]{0,63}", given):
        raise InputError(
            f"the name {given!r} must be a letter, then up to 63 letters, digits and underscores"
        )
    words = re.sub("[^a-z0-9]+", "_", label.lower()).strip("_")
    short = f"{words}_"[:25].rpartition("_")[0] or words[:24]
    return given or earlier.agents.get(label) or (short if short[:1].isalpha() else "mote")


def _check_budget(cheapest: Design, data: Dataset) -> None:
    if (budget := data.budget) is None or cheapest.fits(budget):
        return
    least = (cheapest.cost + cheapest.cost_error) * 1.11
    needed = "log changes of class" if data.timed else "give --time"
    sleeping = (
        "" if data.timed and data.shows_changes else f", or {needed} so that the mote can sleep"
    )
    raise PromiseError(
        f"no design that beats guessing keeps a budget of {budget:g}; "
        f"raise it to {significant(least, 2):g}{sleeping}"
    )


def _beats_guessing(design: Design, data: Dataset) -> bool:
    """Say whether it beats any constant answer by more than the luckiest design might."""
    parts = data.worth * data.sizes
    error = np.sqrt(np.sum(parts**2 * design.recalls * (1 - design.recalls) / data.sizes))
    return bool(design.accuracy > parts.max() + 3 * error + 1e-9)


def _warnings(
    mote: FittedMote, measured: Measured, accuracy: float, data: Dataset
) -> Iterator[str]:
    label, classes = data.label, data.classes
    if data.balanced:
        guessing = measured.balanced_accuracy <= 1 / len(classes) + _GUESS
    else:
        guessing = accuracy <= data.sizes.max() / data.sizes.sum()
    if guessing and any(each.recall is not None for each in measured.classes):
        yield f"nothing beats guessing: no sensors tell {label!r} better than a constant answer"
    answered = {rule.answer for rule in mote.rules if rule.sensor is None}
    if never := [name for index, name in enumerate(classes) if index not in answered]:
        yield f"the class {listed(never)} of {label!r} is never answered"
    if rare := [name for name, size in zip(classes, data.sizes, strict=True) if size < FOLDS]:
        yield f"{label!r} has too few rows of {listed(rare)} to validate; misspelt?"
    if unknown := [each.name for each in measured.classes if each.recall is None]:
        occasions = "in several groups" if data.grouped else "several times, on separate occasions"
        yield (
            f"cannot validate {listed(unknown)}: a class needs one spell to learn from, and "
            f"another to hold out, so the range is wide; record each class {occasions}"
        )
    if not data.series and np.count_nonzero(np.diff(data.labels[data.labels >= 0])) < len(classes):
        yield (
            "the rows are sorted by class, and each was taken for a separate case; if they are "
            "consecutive readings, the figures are too high, so give --time"
        )
    if data.timed and not data.shows_changes:
        yield (
            "the mote does not sleep, debounce or average, since the log does not show how soon "
            f"{label!r} changes; add a recording in which each class begins or ends"
        )
    if derived := [spec.name for spec in mote.program.sensors if spec.signal]:
        yield (
            f"the design uses derived signals ({listed(derived)}), so firmware must call "
            "NAME_step, and there is no NAME_decide; --no-derived leaves them out"
        )
    columns = (column for each in mote.tested for column in each.feature.columns)
    if telling := list(dict.fromkeys(c.name for c in columns if c.informative_gaps)):
        yield (
            f"only some classes have gaps in {listed(telling)}, so the mote takes no reading there "
            "as a sign of them, and sets result.missing"
        )
