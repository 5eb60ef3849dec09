"""A whole deployment from a log's columns alone: find designs, choose one, and describe it."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from mdrgen.errors import InputError, PromiseError
from mdrgen.logs.fit.columns import (
    check_cost,
    read_costs,
    read_labels,
    read_sensors,
    without_trends,
)
from mdrgen.logs.fit.debounce import with_debounce
from mdrgen.logs.fit.designs import Design, choose, frontier
from mdrgen.logs.fit.draft import ASSUMED_FAILURE, Drafted, Subject, draft
from mdrgen.logs.fit.earlier import Earlier
from mdrgen.logs.fit.fallback import with_fallbacks
from mdrgen.logs.fit.fitted import Fit, FittedClass, FittedDesign, Validation
from mdrgen.logs.fit.sample import FOLDS, Dataset, Sample, assign_folds, draw_sample
from mdrgen.logs.fit.selection import validated_trees
from mdrgen.logs.fit.tree import Tree, cuts_by_feature, splits
from mdrgen.logs.read.log import Log, listed
from mdrgen.progress import Progress
from mdrgen.text import significant

_COST_AGREEMENT = 1.2
"""A design whose cost under its model is further than this ratio from its replay is passed over."""

_DRAFTS = 8
"""After so many are passed over, only designs with even sleeps are tried, whose costs agree."""

_SHOWN = 8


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


def discover(log: Log, request: Request, earlier: Earlier, progress: Progress) -> Fit:
    notes: list[str] = []
    data, subject = _posed(log, request, earlier, notes, progress)
    folds, method = assign_folds(data)
    sample = draw_sample(data, folds)
    designs = validated_trees(data, sample, progress)
    if data.timed:
        designs = with_debounce(data, sample, folds, designs, progress)
    progress("writing the model")
    chosen, tree, drafted = _chosen(designs, data, sample, subject)

    def described(design: Design) -> FittedDesign:
        features = [sample.features[index] for index in cuts_by_feature(design.tree)]
        return FittedDesign(
            design.accuracy,
            design.cost,
            tuple(dict.fromkeys(column.name for each in features for column in each.columns)),
            len(list(splits(design.tree))),
            any(each.derived for each in features),
            max((each.sleep for each in design.debounces), default=1),
            design is chosen,
        )

    useful = [design for design in designs if _beats_guessing(design, data)]
    shown = sorted({chosen: 0} | dict.fromkeys(frontier(useful, _SHOWN)), key=lambda d: d.cost)
    records = np.maximum.accumulate([design.accuracy for design in shown])
    shown = [d for d, best in zip(shown, records, strict=True) if d is chosen or d.accuracy == best]
    classes = list(map(FittedClass, subject.classes, data.sizes.tolist(), chosen.recalls.tolist()))
    for label, (sleep, recheck, patience, _) in enumerate(chosen.debounces):
        classes[label] = replace(classes[label], sleep=sleep, recheck=recheck, patience=patience)
    shares = data.sizes / data.sizes.sum()
    validation = Validation(
        float(chosen.recalls @ shares),
        float(shares.max()),
        float(chosen.recalls.mean()),
        tuple(classes),
        method,
        drafted.cost,
    )
    notes += _warnings(chosen, drafted, data, subject)
    notes += _gap_notes(tree, sample)
    affordable = (d for d in shown if d.cost <= chosen.cost or d.fits(data.budget or 0))
    if any(design.accuracy > chosen.accuracy for design in affordable):
        notes.append(
            "a design that scores higher and can be afforded was passed over: its gain is within "
            "noise, would be lost to drift, or is too small for the flash that it takes"
        )
    return Fit(
        drafted.files,
        int(data.sizes.sum()),
        "a decision tree",
        drafted.sensors,
        (*log.notes, *notes),
        validation,
        designs=tuple(map(described, shown)),
    )


def _posed(
    log: Log, request: Request, earlier: Earlier, notes: list[str], progress: Progress
) -> tuple[Dataset, Subject]:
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
    sensors = without_trends(columns, labels, bool(time), notes)
    period, fresh = log.period, log.fresh
    data = Dataset(
        sensors, labels, fresh, bool(time), request.balanced, request.derived, period=period
    )
    data = replace(
        data, wake_cost=wake_cost, budget=request.budget, second_sensor=request.second_sensor
    )
    return data, Subject(label, classes, agent, earlier, time, period)


def _agent_name(label: str, given: str | None, earlier: Earlier) -> str:
    """Return the name that is given, or that of an earlier fit, or the label's first words."""
    if given is not None and not re.fullmatch("[A-Za-z][A-Za-z0-9_]{0,63}", given):
        raise InputError(
            f"the name {given!r} must be a letter, then up to 63 letters, digits and underscores"
        )
    words = re.sub("[^a-z0-9]+", "_", label.lower()).strip("_")
    short = f"{words}_"[:25].rpartition("_")[0] or words[:24]
    return given or earlier.agents.get(label) or (short if short[:1].isalpha() else "mote")


def _chosen(
    designs: Sequence[Design], data: Dataset, sample: Sample, subject: Subject
) -> tuple[Design, Tree, Drafted]:
    """Return the best design whose cost under its own model is near its replay, and in budget."""
    useful = [design for design in designs if _beats_guessing(design, data)]
    budget, passed_over = data.budget, 0
    left = [design for design in useful or designs if design.fits(budget)]
    while left:
        design = choose(left, budget, data.series)
        complete = with_fallbacks(design, data, sample)
        for calibrated in (True, False):  # Calibration can move rows onto dearer paths.
            drafted = draft(complete, data, sample, subject, calibrated)
            low, high = sorted((design.cost, drafted.cost))
            agrees = high <= _COST_AGREEMENT * low or not (calibrated or _sleeps_unevenly(design))
            # The budget is for the log's rows, so failures that it never shows do not count.
            assumed = ASSUMED_FAILURE * sum(sensor.cost for sensor in drafted.sensors)
            if agrees and (budget is None or drafted.cost <= budget + assumed):
                return design, complete.tree, drafted
        passed_over += 1
        left = [
            other
            for other in left
            if other is not design and not (passed_over >= _DRAFTS and _sleeps_unevenly(other))
        ]
    assert budget is not None
    least = max(min(d.cost + d.cost_error for d in useful or designs), budget) * 1.11
    needed = "log changes of class" if data.timed else "give --time"
    sleeping = (
        "" if data.timed and data.shows_changes else f", or {needed} so that the mote can sleep"
    )
    raise PromiseError(
        f"no design that beats guessing keeps a budget of {budget:g}; "
        f"raise it to {significant(least, 2):g}{sleeping}"
    )


def _sleeps_unevenly(design: Design) -> bool:
    return len({rounds for each in design.debounces for rounds in (each.sleep, each.recheck)}) > 1


def _beats_guessing(design: Design, data: Dataset) -> bool:
    """Say whether it beats any constant answer by more than the luckiest design might."""
    parts = data.worth * data.sizes
    error = np.sqrt(np.sum(parts**2 * design.recalls * (1 - design.recalls) / data.sizes))
    return bool(design.accuracy > parts.max() + 3 * error + 1e-9)


def _gap_notes(tree: Tree, sample: Sample) -> Iterator[str]:
    columns = (
        c for s in splits(tree) if s.informative_gaps for c in sample.features[s.feature].columns
    )
    if names := list(dict.fromkeys(c.name for c in columns if c.informative_gaps)):
        yield (
            f"only some classes have gaps in {listed(names)}, so the mote takes no reading there "
            "as a sign of them, and sets result.missing"
        )


def _warnings(design: Design, drafted: Drafted, data: Dataset, subject: Subject) -> Iterator[str]:
    label, classes = subject.label, subject.classes
    if not _beats_guessing(design, data):
        yield f"nothing beats guessing: no sensors tell {label!r} better than a constant answer"
    children = (child for s in splits(design.tree) for child in (s.low, s.high, s.silent))
    answered = {design.tree, *children}
    if never := [name for index, name in enumerate(classes) if index not in answered]:
        yield f"the class {listed(never)} of {label!r} is never answered"
    if rare := [name for name, size in zip(classes, data.sizes, strict=True) if size < FOLDS]:
        yield f"{label!r} has too few rows of {listed(rare)} to validate; misspelt?"
    if data.timed and not data.shows_changes:
        yield (
            "the mote does not sleep, debounce or average, since the log does not show how soon "
            f"{label!r} changes; add a recording in which each class begins or ends"
        )
    if derived := [sensor.name for sensor in drafted.sensors if sensor.signal]:
        yield (
            f"the design uses derived signals ({listed(derived)}), so firmware must call "
            "NAME_step, and there is no NAME_decide; --no-derived leaves them out"
        )
