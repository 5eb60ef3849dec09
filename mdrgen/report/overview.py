"""The tables about a whole deployment: its decisions, its batteries and its motes."""

from collections.abc import Sequence
from dataclasses import replace

from mdrgen.battery.life import BatteryLife
from mdrgen.battery.words import alike_lives, life_table, life_text
from mdrgen.build import Build, SharedTable
from mdrgen.codegen.step.view import step_of
from mdrgen.deployment.groups import full_cost
from mdrgen.deployment.problems import reachable
from mdrgen.report.costs import cost_basis
from mdrgen.report.promise import question, short_promise
from mdrgen.report.tables import Cell, Fact, HtmlTable, Row, html_table, motes_cell
from mdrgen.text import counted, listing, number_text

MOST_LISTED_MOTES = 1000
"""Each takes about 200 bytes of the page."""


def overview_table(build: Build, groups: Sequence[SharedTable]) -> HtmlTable:
    rows: list[Row] = []
    for group in groups:
        problem, certificate = group.problem, group.solution.published
        promise = Cell(short_promise(problem))
        if certificate.guarantee == "none":
            promise = Cell("UNGUARANTEED", style="warning")
        cost, everything = certificate.expected_cost, cost_of_everything(build, group)
        note = f"per {cost_basis(problem)}, of {number_text(everything)}"
        size = flash(build, group)
        rows.append(
            {
                "Motes": motes_cell(group.names),
                "The first gives": question(problem),
                "Promise": promise,
                "Cost": Cell(number_text(cost), note, min(cost / (everything or 1), 1)),
                size.label: f"{size.value} bytes",
            }
        )
    return html_table("overview", rows)


def cost_of_everything(build: Build, group: SharedTable) -> float:
    """Return what it would cost to wake, and to read every sensor in reach."""
    agent = build.motes[group.nodes[0]].agent
    return full_cost(build.deployment, agent, reachable(build.deployment, agent))


def flash(build: Build, group: SharedTable) -> Fact:
    """The C of mdrgen 0.1 has no step to estimate, so its folders give their table's size."""
    if build.format == 1:
        return Fact("Table", f"{len(group.solution.table.data):,}", "bytes")
    mote = replace(build.motes[group.nodes[0]], solution=group.solution)
    size = step_of(mote).flash_bytes
    return Fact("Flash", f"{size:,}", "bytes or so on a Cortex-M0, code included")


def battery_table(lives: Sequence[BatteryLife]) -> HtmlTable:
    """Return the table that `compile` prints, with links for names."""
    if not lives:
        return html_table("batteries", [])
    (_, *headings), rows = life_table(lives)
    found: list[Row] = []
    for alike, (label, *cells) in zip(alike_lives(lives), rows, strict=False):
        names = [life.agent for life in alike]
        first = motes_cell(names) if label == listing(names, 1) else Cell(label)
        found.append(
            {"Motes": first, **dict(zip(map(str.capitalize, headings), cells, strict=True))}
        )
    return html_table("batteries", found)


def mote_table(build: Build, lives: Sequence[BatteryLife]) -> HtmlTable:
    years = {life.agent: life_text(life.years) for life in lives}
    rows: list[Row] = [
        {
            "Mote": Cell(motes=[mote.agent.name]),
            "Node id": str(node),
            "Table": mote.solution.table.digest if mote.solution else "only serves readings",
            "Has": counted(len(mote.agent.sensors), "sensor"),
            "Battery life": years.get(mote.agent.name, "no battery" if lives else ""),
        }
        for mote, node in zip(
            build.motes[:MOST_LISTED_MOTES], build.deployment.node_ids, strict=False
        )
    ]
    return html_table("motes", rows)
