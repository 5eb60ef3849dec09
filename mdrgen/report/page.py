"""report.html: one file that needs no network."""

from base64 import b64encode
from collections.abc import Sequence
from functools import partial
from hashlib import sha256
from os import PathLike
from pathlib import Path

from mdrgen.backend.battery import BatteryLife, battery_life, first_to_die, life_rows
from mdrgen.backend.radio.policy import policy
from mdrgen.common.errors import InputError, suggest
from mdrgen.common.progress import Progress, quiet
from mdrgen.common.text import counted, life_text
from mdrgen.common.threads import on_cores
from mdrgen.project.build import Build, SharedTable, shared_tables
from mdrgen.project.output import read_output, replace_file
from mdrgen.project.output.ownership import REPORT, refuse_a_users_page, sealed
from mdrgen.report.markup import Cell, HtmlTable, Row, asset, fill_markup, html_table, motes_cell
from mdrgen.report.model.tradeoff import MOST_POINTS
from mdrgen.report.radio import radio_view
from mdrgen.report.section import Section, flash, section, spending

MOST_SECTIONS = 32
"""Tables that are described in full. The rest have a row in the overview."""

_MOST_LISTED_MOTES = 1000
"""Each takes about 200 bytes of the page."""


def write_report(
    folder: str | PathLike[str],
    agents: Sequence[str] = (),
    points: int | None = None,
    progress: Progress = quiet,
) -> Path:
    """Write report.html into a folder that `compile` wrote, and return its path.

    `agents` are described in full, in place of one agent for each table. Each trade-off tries
    `points` other settings; by default, as many as a fixed amount of work allows.
    """
    if points is not None and not 0 <= points <= MOST_POINTS:
        raise InputError(f"points must be from 0 to {MOST_POINTS}, but is {points}")
    progress(f"reading {folder}")
    build, path = read_output(Path(folder)), Path(folder, REPORT)
    text = sealed(_page(build, agents, points, progress))
    refuse_a_users_page(path)
    replace_file(path, text)
    return path


def groups_of(build: Build, agents: Sequence[str] = ()) -> list[SharedTable]:
    """Gather the agents that infer, the largest group first; or return each of `agents` alone."""
    nodes, groups = {mote.agent.name: node for node, mote in enumerate(build.motes)}, []
    for name in dict.fromkeys(agents):
        if name not in nodes:
            raise InputError(f"no agent is called {name!r}{suggest(name, list(nodes))}")
        if not build.motes[nodes[name]].solution:
            raise InputError(f"agent {name!r} only serves readings, so it has no table to show")
        groups.append(SharedTable([name], [nodes[name]], build.motes[nodes[name]]))
    return groups or sorted(shared_tables(build), key=lambda table: -len(table.names))


def _page(build: Build, agents: Sequence[str], points: int | None, progress: Progress) -> str:
    groups, lives = groups_of(build), battery_life(build)
    described = groups_of(build, agents) if agents else groups[:MOST_SECTIONS]
    nodes = policy(build)

    def describe(number: int, group: SharedTable, report: Progress) -> Section:
        def step(text: str) -> None:
            report(f"table {number} of {len(described)}, {group.names[0]}: {text}")

        asks = nodes[group.nodes[0]].asks
        return section(build, group, asks, lives, len(described), points, step)

    numbered = list(enumerate(described, 1))
    sections = on_cores([partial(describe, *pair) for pair in numbered], progress)
    progress("drawing the page")
    # A name leads to its own section, or else to one on its table, or else to the list of motes.
    by_table: dict[object, str] = {one.solution: f"table-{n}" for n, one in reversed(numbered)}
    anchors = {mote.agent.name: by_table.get(mote.solution, "motes") for mote in build.motes}
    anchors |= {one.names[0]: f"table-{number}" for number, one in numbered}
    batteries: list[Row] = [
        {"Motes": motes_cell(names), **{key.capitalize(): text for key, text in row.items()}}
        for names, row in life_rows(lives)[:_MOST_LISTED_MOTES]
    ]
    script = asset("tree.js") + asset("page.js")
    return fill_markup(
        "page.html.j2",
        deployment=build.deployment,
        anchors=anchors,
        overview=_overview(build, groups),
        batteries=html_table("batteries", batteries),
        first_to_die=first_to_die(lives) if lives else "",
        motes=_motes(build, lives),
        sections=sections,
        radio=radio_view(build, nodes, groups) if len(nodes) > 1 else None,
        style=asset("figures.css") + asset("page.css"),
        script=script,
        script_hash=b64encode(sha256(script.encode()).digest()).decode(),
    )


def _overview(build: Build, groups: Sequence[SharedTable]) -> HtmlTable:
    """Return a row for each table, the dearest first, with all bars on one scale."""
    costs = {one: means.cost if (means := one.first.wording.means) else 0.0 for one in groups}
    rows = []
    for group in sorted(groups, key=lambda group: -costs[group]):
        wording, size = group.first.wording, flash(build, group)
        row: Row = {"Motes": motes_cell(group.names), "The first gives": wording.question}
        if group.first.problem:
            row["Promise"] = str(group.program.promise)
        if group.solution.evidence.guarantee == "none":
            row["Guarantee"] = Cell("UNGUARANTEED", style="warning")
        for _, value, note in spending(build, group)[-1:]:
            bar = costs[group] / (max(costs.values()) or 1)
            row["Cost"] = Cell(value, f"per {wording.basis}, {note}", bar)
        rows.append(row | {size.label: f"{size.value} bytes"})
    return html_table("overview", rows)


def _motes(build: Build, lives: Sequence[BatteryLife]) -> HtmlTable:
    years = {life.agent: life_text(life.years) for life in lives}
    rows: list[Row] = [
        {
            "Mote": Cell(motes=[mote.agent.name]),
            "Node id": str(mote.node),
            "Table": mote.solution.table.digest if mote.solution else "only serves readings",
            "Has": counted(len(mote.agent.sensors), "sensor"),
            "Battery life": years.get(mote.agent.name, ""),
        }
        for mote in build.motes[:_MOST_LISTED_MOTES]
    ]
    return html_table("motes", rows)
