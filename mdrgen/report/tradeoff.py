"""What a table would cost, and how good it would be, at other values of its main setting."""

import shlex
from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import prod

from mdrgen.build import FORMAT, Build, SharedTable, with_solution
from mdrgen.codegen.error_rates import accuracy_text, percentage
from mdrgen.codegen.timing import how_long
from mdrgen.problem.problem import Problem
from mdrgen.problem.promise import ErrorLimits
from mdrgen.problem.reference import enumerable, grid_shape
from mdrgen.progress import Progress
from mdrgen.report.costs import cost_basis
from mdrgen.report.overview import flash
from mdrgen.report.survey import survey
from mdrgen.report.tables import Cell, HtmlTable, Row, html_table, share_cell
from mdrgen.report.words import event, often
from mdrgen.sweep import DEFAULT_VALUES, Key, Point, at_factors, default_key, sweep
from mdrgen.text import number_text, percent, rounded_up, significant

MOST_POINTS = 4

_WORK = 40
"""The searching that one report may do, where a small table counts 1. More gives more points."""

_LARGE_SEARCH = 50
"""What a search counts for a mote with memory, or one with too many readings to list."""

_SEARCHES_TO_FIT = 4
"""A cap on flash takes more searches, to meet it or to say what would."""

_MOST_RATE_COLUMNS = 3


@dataclass(frozen=True)
class TradeOff:
    table: HtmlTable
    """It has no rows if no other value was tried."""

    notes: list[str]


def planned_points(groups: Sequence[SharedTable]) -> list[int]:
    """Return how many more points each group gets: one at a time, in turn, while work lasts.

    The first group gets a point even past that work. That is not so under `errors` or `accuracy`,
    where one search can take a minute.
    """
    counts, left = [0] * len(groups), float(_WORK)
    for _ in range(MOST_POINTS):
        for index, group in enumerate(groups):
            searches = 1 if group.problem.settings.flash is None else _SEARCHES_TO_FIT
            work = searches * _search_work(group.problem)
            if work <= left or (not any(counts) and group.problem.promise.per_reading):
                counts[index], left = counts[index] + 1, left - work
    return counts


def trade_off(
    build: Build, group: SharedTable, tables: int, count: int, progress: Progress
) -> TradeOff:
    """Set one of this many `tables` beside those at up to `count` other values."""
    problem = group.problem
    key = default_key(problem.settings)
    own = 1.0 if key == "factor" else getattr(problem.settings, key)
    if not (others := _other_values(problem, own)[:count]):
        return TradeOff(html_table("trade-off", []), [])
    points = [Point(own, group.solution), *sweep(problem, key, others, progress)]
    points.sort(key=lambda point: -point.value if key == "accuracy" else point.value)
    highest = max(point.solution.published.expected_cost for point in points if point.solution)
    rows: list[Row] = []
    notes = []
    for point in points:
        option = _option(problem, key, point.value)
        if not point.solution:
            notes.append(f"With {option} there is no table: {point.refusal}.")
            continue
        current = point.solution is group.solution
        other = replace(group, first=with_solution(group.first, point.solution))
        cost, warning = point.solution.published.expected_cost, _warning(other)
        rows.append(
            {
                "Option": Cell(option, "this table", style="code current")
                if current
                else Cell(option, style="code"),
                f"Cost per {cost_basis(problem)}": Cell(
                    number_text(cost),
                    warning,
                    cost / (highest or 1),
                    style="warning" if warning else "",
                ),
                **_quality(other, tables * len(points)),
                "Flash": f"{flash(replace(build, format=FORMAT), other).value} bytes",
            }
        )
    if problem.rules:
        notes.append("An option drops the fitted rules, so check its table with mdrgen replay.")
    if problem.peers:
        notes.append("These keep this table's requests. A compile may divide them in a better way.")
    return TradeOff(html_table("trade-off", rows), notes)


def _option(problem: Problem, key: Key, value: float) -> str:
    """Return what to add to `mdrgen compile`, quoted for a shell."""
    promise = problem.promise
    if key != "factor" or not isinstance(promise, ErrorLimits):
        return f"--{key} {value:.10g}"
    limits, words = promise.scaled(value), []
    if isinstance(limits.errors, tuple):
        words += ["--errors", ",".join(f"{state}={limit:.10g}" for state, limit in limits.errors)]
    elif limits.errors:
        words += ["--errors", f"{limits.errors:.10g}"]
    if limits.accuracy:
        words += ["--accuracy", f"{limits.accuracy:.10g}"]
    return shlex.join(words)


def _warning(group: SharedTable) -> str:
    """Say so if a table is cheap only because it tells nothing."""
    answers = group.diagram.answers
    distinct = {answer[:1] if group.problem.remembers else answer for answer in answers}
    return "useless: its answer never changes" if len(distinct) == 1 else ""


def _quality(group: SharedTable, surveys: int) -> Row:
    """Return the figures that a lower cost is paid for with. It may be one of many `surveys`."""
    problem, certificate = group.problem, group.solution.published
    if certificate.accuracy is not None:
        rates = dict(zip(problem.outputs, certificate.error_rates, strict=True))
        row = {f"Wrong when {event(problem, o)}": percentage(rate) for o, rate in rates.items()}
        if len(row) > _MOST_RATE_COLUMNS:
            row = {"Highest error rate": percentage(max(rates.values()))}
        if not (run := certificate.long_run):
            return row | {"Right": accuracy_text(certificate.accuracy)}
        delays = [each.mean_delay for each in run.events if each.mean_delay is not None]
        label = "Mean delay" if len(run.events) == 1 else "Longest mean delay"
        return row | {
            label: how_long(problem, max(delays)) if delays else "",
            "False alarms": often(problem, sum(e.false_alarms for e in run.events), "year"),
        }
    if alarms := certificate.alarm_rates:
        one = len(alarms) == 1
        return {
            "Detected" if one else "Lowest detection": share_cell(min(r.detection for r in alarms)),
            "False alarms" if one else "Most false alarms": percent(
                max(r.false_alarm for r in alarms)
            ),
        }
    seen = survey(group, surveys)
    tally, basis = seen.tally, "" if seen.exact else "in samples"
    if not problem.promise.decides:
        worst = Cell(f"{rounded_up(tally.worst_error, 3):g}", basis)
        return {"Mean error": f"{tally.mean_error:.2g}", "Worst error": worst}
    occurring = tally.outcomes[:, 1].sum(axis=1) > 0
    return {
        "Lowest detection": share_cell(float(tally.choice_rates[occurring, 1].min())),
        "Same as reading everything": share_cell(tally.agreement),
    }


def all_small(groups: Sequence[SharedTable]) -> bool:
    """Say whether every search is interpreted, so that threads would only wait for each other."""
    return all(_search_work(group.problem) == 1 for group in groups)


def _other_values(problem: Problem, own: float) -> list[float]:
    """The most useful come first. A tighter value can make a large search run long, and fail."""
    if not own:
        usual = [value for value in DEFAULT_VALUES["margin"] if value]
        return usual[::-2] + usual[-2::-2]
    factors = (2, 0.4, 4, 0.2) if enumerable(problem) else (2, 4, 0.5, 0.25)
    if not problem.promise.per_reading:
        nearby = at_factors(problem.settings, default_key(problem.settings), (2, 4, 0.5, 1.4))
        return [value for value in nearby if value != own]
    values = [significant(own * factor, 2) for factor in factors]
    if default_key(problem.settings) != "bound" and enumerable(problem):
        values[1] = 0.0
    return [value for value in values if value <= 0.5]


def _search_work(problem: Problem) -> float:
    if problem.remembers or not enumerable(problem):
        return _LARGE_SEARCH
    rows = prod(grid_shape(problem))
    work = 1 if rows < 1000 else 6 + min(rows / 2**13, 16) + rows / 2**17
    return work if problem.promise.risk is None and problem.promise.per_reading else 3 * work
