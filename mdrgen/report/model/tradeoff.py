"""What a table would cost, and how good it would be, at other values of its main setting."""

import shlex
from dataclasses import replace
from math import prod

from mdrgen.backend.codegen.step.view import step_of
from mdrgen.common.progress import Progress
from mdrgen.common.text import mean_text, significant
from mdrgen.network.problem.problem import Problem
from mdrgen.network.problem.reference import enumerable, grid_shape
from mdrgen.project.build import SharedTable, with_solution
from mdrgen.project.sweep import Key, Point, at_factors, default_key, sweep, varied
from mdrgen.report.markup import Cell, HtmlTable, Row, html_table, share_cell
from mdrgen.report.model.survey import survey

MOST_POINTS = 4

_WORK = 40
"""The searching that one report may do, where a small table counts 1. More gives more points."""


def affordable_points(problem: Problem, tables: int) -> int:
    """Return how many other values one of this many `tables` can try, in its part of the work."""
    least = int(tables == 1 and problem.promise.per_reading)  # Other searches can take a minute.
    if problem.remembers or not enumerable(problem):
        return least
    rows = prod(grid_shape(problem))
    work = 1 if rows < 1000 else 6 + min(rows / 2**13, 16) + rows / 2**17
    work *= 1 if problem.promise.risk is None and problem.promise.per_reading else 3
    work *= 1 if problem.settings.flash is None else 4
    return max(min(round(_WORK / tables / work), MOST_POINTS), least)


def trade_off(group: SharedTable, tables: int, count: int | None, progress: Progress) -> HtmlTable:
    """Set one of this many `tables` beside those at up to `count` other values."""
    problem, key = group.problem, default_key(group.problem.settings)
    own = 1.0 if key == "factor" else getattr(problem.settings, key)
    count = affordable_points(problem, tables) if count is None else count
    if not (others := _other_values(problem, key, own)[:count]):
        return html_table("trade-off", [])
    points = [Point(own, group.solution), *sweep(problem, key, others, progress)]
    points.sort(key=lambda point: -point.value if key == "accuracy" else point.value)
    highest = max(point.solution.published.expected_cost for point in points if point.solution)
    rows: list[Row] = []
    notes = ["To get a row, add its option to mdrgen compile."]
    for point in points:
        option = Cell(_option(problem, key, point.value), style="code")
        if not point.solution:
            notes.append(f"With {option.text} there is no table: {point.refusal}.")
            continue
        if point.solution is group.solution:
            option = Cell(option.text, "this table", style="code current")
        other = replace(group, first=with_solution(group.first, point.solution))
        wording, cost = other.first.wording, point.solution.published.expected_cost
        cell = Cell(mean_text(cost), bar=cost / (highest or 1))
        if len({each[:1] if problem.remembers else each for each in other.diagram.answers}) == 1:
            cell = replace(cell, note="useless: its answer never changes", style="warning")
        row: Row = {"Option": option, f"Cost per {wording.basis}": cell}
        row |= {figure.label: figure.value for figure in wording.figures()}
        if problem.promise.per_reading and not point.solution.published.alarm_rates:
            tally = survey(other, tables * len(points)).tally
            if problem.promise.decides:
                row["Same as reading everything"] = share_cell(tally.agreement)
            else:
                row["Mean error"] = f"{tally.mean_error:.2g}"
        rows.append(row | {"Flash": f"{step_of(other.first).flash_bytes:,} bytes"})
    if problem.rules:
        notes.append("An option drops the fitted rules, so check its table with mdrgen replay.")
    if problem.peers:
        notes.append("These keep this table's requests. A compile may divide them in a better way.")
    return html_table("trade-off", rows, " ".join(notes))


def _option(problem: Problem, key: Key, value: float) -> str:
    """Return what to add to `mdrgen compile`, quoted for a shell."""
    if key != "factor":
        return f"--{key} {value:.10g}"
    limits, words = varied(problem.settings, key, value), []
    if isinstance(limits.errors, tuple):
        words += ["--errors", ",".join(f"{state}={limit:.10g}" for state, limit in limits.errors)]
    elif limits.errors:
        words += ["--errors", f"{limits.errors:.10g}"]
    if limits.accuracy:
        words += ["--accuracy", f"{limits.accuracy:.10g}"]
    return shlex.join(words)


def _other_values(problem: Problem, key: Key, own: float) -> list[float]:
    """The most useful come first. A tighter value can make a large search run long, and fail."""
    if not own:
        return [0.1, 0.02, 0.05, 0.01]
    if not problem.promise.per_reading:
        return [each for each in at_factors(problem.settings, key, (2, 4, 0.5, 1.4)) if each != own]
    factors = (2, 0.4, 4, 0.2) if enumerable(problem) else (2, 4, 0.5, 0.25)
    values = [significant(own * factor, 2) for factor in factors]
    if key != "bound" and enumerable(problem):
        values[1] = 0.0
    return [value for value in values if value <= 0.5]
