"""report.html: one file that needs no network."""

from base64 import b64encode
from collections.abc import Sequence
from functools import partial
from hashlib import sha256
from os import PathLike
from pathlib import Path

from mdrgen.battery.life import battery_life
from mdrgen.battery.words import first_to_die
from mdrgen.build import Build
from mdrgen.errors import InputError
from mdrgen.output import read_output, replace_file
from mdrgen.output.ownership import REPORT, refuse_a_users_page, sealed
from mdrgen.progress import Progress, quiet
from mdrgen.radio.policy import policy
from mdrgen.report.groups import groups_of
from mdrgen.report.markup import asset, fill_markup
from mdrgen.report.overview import battery_table, mote_table, overview_table
from mdrgen.report.radio import radio_view
from mdrgen.report.section import Section, section
from mdrgen.report.tradeoff import MOST_POINTS, all_small, planned_points
from mdrgen.threads import on_cores

MOST_SECTIONS = 32
"""Tables that are described in full. The rest have a row in the overview."""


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


def _page(build: Build, agents: Sequence[str], points: int | None, progress: Progress) -> str:
    deployment, groups = build.deployment, groups_of(build)
    described = groups_of(build, agents) if agents else groups[:MOST_SECTIONS]
    nodes = policy(build) if len(build.motes) > 1 else []
    counts = planned_points(described) if points is None else [points] * len(described)
    lives = battery_life(build)

    def describe(index: int, report: Progress) -> Section:
        group = described[index]
        asks = nodes[group.nodes[0]].asks if nodes else ()

        def step(text: str) -> None:
            report(f"table {index + 1} of {len(described)}, {group.names[0]}: {text}")

        names = set(group.names)
        life = next((life for life in lives if life.agent in names), None)
        return section(build, group, asks, life, len(described), counts[index], step)

    jobs = [partial(describe, index) for index in range(len(described))]
    sections = [job(progress) for job in jobs] if all_small(described) else on_cores(jobs, progress)
    progress("drawing the page")
    # A name leads to its own section, or else to one on its table, or else to the list of motes.
    sections_of = {one.solution: index for index, one in reversed(list(enumerate(described, 1)))}
    anchors = {
        mote.agent.name: f"table-{sections_of[mote.solution]}"
        if mote.solution in sections_of
        else "motes"
        for mote in build.motes
    }
    anchors |= {one.names[0]: f"table-{index}" for index, one in enumerate(described, 1)}
    script = asset("tree.js") + asset("page.js")
    return fill_markup(
        "page.html.j2",
        deployment=deployment,
        anchors=anchors,
        tables=len(groups),
        overview=overview_table(build, groups),
        batteries=battery_table(lives),
        first_to_die=first_to_die(lives) if lives else "",
        motes=mote_table(build, lives),
        sections=sections,
        radio=radio_view(build, nodes, groups) if nodes else None,
        style=asset("figures.css") + asset("page.css"),
        script=script,
        script_hash=b64encode(sha256(script.encode()).digest()).decode(),
    )
