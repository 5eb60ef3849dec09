"""Runs a table on readings from its model, to see where they lead and how good its answers are."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import prod

import numpy as np

from mdrgen.common.arrays import Floats, Ints
from mdrgen.common.text import counted, error_text, percent
from mdrgen.network.certify.controller import networks_at_wake
from mdrgen.network.certify.enumeration import possible_blocks
from mdrgen.network.evaluate.batch import Batch
from mdrgen.network.evaluate.tally import Tally
from mdrgen.network.model.inference import posterior
from mdrgen.network.problem.reference import draw, enumerable, evaluate, grid_readings, grid_shape
from mdrgen.program.interpreter import TableDecisions, TableRunner
from mdrgen.project.build import SharedTable
from mdrgen.report.markup import Cell, HtmlTable, Row, html_table, share_cell
from mdrgen.report.tree import Sample

_BINS = 10

_ENUMERATED_ROWS, _SAMPLED_READINGS = 2**25, 2**23
"""The work of one report, which its tables share."""

_ROWS_IN_A_STATE = 4096
"""A state's readings are enumerated up to this many, and past it this many are sampled."""


@dataclass(frozen=True, eq=False)
class Survey(Sample):
    """For a mote with no memory."""

    basis: str
    """Whether it is exact or sampled, as a sentence."""

    tally: Tally
    errors: Floats
    """Under a bound: the share of decisions in each tenth of it, and then the share past it."""


@dataclass(frozen=True, eq=False)
class Wakes(Sample):
    """For one state of a controller's memory."""

    share: float
    """The state's share of all wakes in a long run."""

    chances: Floats
    """The probability of each true state, when the mote wakes in this state of memory."""


def survey(group: SharedTable, tables: int) -> Survey:
    """Survey one of this many `tables`: on every combination if its share of the work allows."""
    problem, rows = group.problem, prod(grid_shape(group.problem))
    if exact := enumerable(problem) and rows <= _ENUMERATED_ROWS // tables:
        basis = f"This is exact, over all {counted(rows, 'combination')} of readings."
        batches = possible_blocks(problem, group.diagram)
    else:
        thousands = _SAMPLED_READINGS // (1000 * tables * len(problem.sensors))
        rows = 1000 * min(max(thousands, 2), 100)
        basis = f"This is estimated from {rows:,} samples of the model."
        drawn = draw(problem, rows, np.random.default_rng(0))
        decisions = TableRunner(problem, group.diagram).decide(drawn)
        batches = iter([Batch(problem, drawn, decisions, evaluate(problem, drawn))])
    tally, histogram = Tally(problem), np.zeros(_BINS + 1)
    kept: list[tuple[Ints, Floats]] = []
    for batch in batches:
        weights = batch.reference.mass if exact else np.full(rows, 1 / rows)
        kept.append(_one_row_for_each_path(batch, weights) if exact else (batch.readings, weights))
        tally.add(batch, weights)
        if not problem.promise.decides:
            used = batch.errors / problem.promise.tolerance
            bins = np.where(used > 1, _BINS, np.minimum(used * _BINS, _BINS - 1)).astype(int)
            histogram += np.bincount(bins, weights, _BINS + 1)
    readings, weights = (np.concatenate(part) for part in zip(*kept, strict=True))
    return Survey(readings, weights, "decisions", basis, tally, histogram)


def _one_row_for_each_path(batch: Batch, weights: Floats) -> tuple[Ints, Floats]:
    assert isinstance(batch.decisions, TableDecisions)
    _, first, path = np.unique(batch.decisions.paths, return_index=True, return_inverse=True)
    return batch.readings[first], np.bincount(path, weights).astype(float)


def wakes_by_state(group: SharedTable, states: Sequence[int]) -> dict[int, Wakes]:
    """Return what a controller meets on waking in each of these states."""
    at_wake, rows = networks_at_wake(group.problem, group.diagram), prod(grid_shape(group.problem))
    total, found = sum(at_wake[state][0] for state in states) or 1, {}
    for state in states:
        rate, network = at_wake[state]
        problem = replace(group.problem, network=network)
        if rows > _ROWS_IN_A_STATE:
            readings = draw(problem, _ROWS_IN_A_STATE, np.random.default_rng(0))
            mass: Floats = np.ones(_ROWS_IN_A_STATE)
        else:
            readings = grid_readings(problem, np.arange(rows))
            mass = evaluate(problem, readings).mass
        truth = posterior(network, problem.inferred, problem.given)
        found[state] = Wakes(
            readings, mass / mass.sum(), "wakes", rate / total, truth / truth.sum()
        )
    return found


def against_every_sensor(group: SharedTable, seen: Survey) -> HtmlTable:
    """Compare a mote's answers with those of reading everything."""
    if group.problem.promise.decides:
        return _decisions(group, seen)
    bound, tally, rows = group.problem.promise.tolerance, seen.tally, list[Row]()
    for step, share in enumerate(seen.errors.tolist()):
        span = Cell(f"{bound * step / _BINS:.3g} to {bound * (step + 1) / _BINS:.3g}")
        if step == _BINS:
            span = Cell(f"over {bound:g}", style="warning")
        if step < _BINS or share:
            bar = Cell(percent(share), bar=share / (seen.errors.max() or 1))
            rows.append({"Error": span, "Share of decisions": bar})
    text = (
        "The error is how far the answer is from what reading every sensor would give. It is "
        f"{tally.mean_error:.2g} on average, and {error_text(tally.worst_error)} at most."
    )
    return html_table("errors", rows, f"{text} {seen.basis}")


def _decisions(group: SharedTable, seen: Survey) -> HtmlTable:
    # The certificate's own rates come from samples that see rare events, which plain ones miss.
    rates = [(each.false_alarm, each.detection) for each in group.solution.published.alarm_rates]
    rows: list[Row] = [
        {
            "Event": group.first.wording.event(output),
            "Detected, when it is true": share_cell(detection),
            "False alarm, when it is not": share_cell(false),
        }
        for output, (false, detection) in enumerate(
            (rates or seen.tally.choice_rates.tolist())[:256]
        )
    ]
    text = (
        f"In {percent(seen.tally.agreement)} of decisions the answer is the one that reading every "
        f"sensor would give. {seen.basis} The table compares the answer with the truth, which even "
        "all the sensors together can miss."
    )
    return html_table("rates", rows, text)
