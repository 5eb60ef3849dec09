"""All that the page says of one table and the motes that share it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from mdrgen.backend.battery import BatteryLife
from mdrgen.backend.codegen.step.view import step_of
from mdrgen.backend.radio.policy import Link
from mdrgen.common.progress import Progress
from mdrgen.common.text import life_text, listing, number_text, percent
from mdrgen.program.costs import Item
from mdrgen.program.evidence import Measured
from mdrgen.program.wording import Figure, measured_text
from mdrgen.project.build import Build, SharedTable
from mdrgen.project.deployment.problems import reachable
from mdrgen.report.markup import Cell, HtmlTable, Row, html_table
from mdrgen.report.model.example_run import TimelinePicture, timeline_picture
from mdrgen.report.model.network import NetworkPicture, network_picture
from mdrgen.report.model.survey import Survey, against_every_sensor
from mdrgen.report.model.tradeoff import trade_off
from mdrgen.report.radio import Exchange, exchange
from mdrgen.report.states import State, StatePicture, state_picture, states_of
from mdrgen.report.tree_picture import TreeFigure, tree_figure


@dataclass(frozen=True, eq=False)
class Section:
    group: SharedTable
    figures: list[Figure]
    trees: list[tuple[State, TreeFigure]]
    states: StatePicture | None
    answers: list[HtmlTable]
    """How good they are."""

    costs: HtmlTable
    sensors: HtmlTable
    exchange: Exchange | None

    # These need a model.
    timeline: TimelinePicture | None
    trade_off: HtmlTable | None
    network: NetworkPicture | None


def section(
    build: Build,
    group: SharedTable,
    asks: Sequence[Link],
    lives: Sequence[BatteryLife],
    tables: int,
    points: int | None,
    progress: Progress,
) -> Section:
    """Describe one of this many `tables`. Given a model, compile it at `points` other settings."""
    progress("following its paths")
    problem, states = group.first.problem, states_of(group, tables)
    tree, several = states[0].tree, len(states) > 1
    answers = list(_answers(group))
    if isinstance(tree.sample, Survey) and group.program.promise.per_reading:
        answers.append(against_every_sensor(group, tree.sample))
    figures = [*group.first.wording.figures(), *spending(build, group), flash(build, group)]
    if life := next((life for life in lives if life.agent in group.names), None):
        shortest = f"for {life.agent}, the shortest" if len(group.names) > 1 else ""
        figures.insert(-1, Figure("Battery life", life_text(life.years), shortest))
    return Section(
        group,
        figures,
        [(state, tree_figure(state.tree, 700 if several else 1000)) for state in states],
        state_picture(states) if several else None,
        answers,
        _costs(group),
        _sensors(build, group),
        exchange(build, asks),
        timeline_picture(group, tree.normal) if problem and problem.remembers else None,
        trade_off(group, tables, points, progress) if problem else None,
        network_picture(group) if problem else None,
    )


def spending(build: Build, group: SharedTable) -> list[Figure]:
    """Return the mean reads, messages and cost, each beside that of reading all in reach."""
    wording, sensors = group.first.wording, reachable(build.deployment, group.first.agent)
    figures = wording.spending(sensors, build.deployment.inputs_of(sensors))
    return [each._replace(label=f"{each.label} per {wording.basis}") for each in figures]


def flash(build: Build, group: SharedTable) -> Figure:
    """The C of mdrgen 0.1 has no step to estimate, so its folders give their table's size."""
    if build.format == 1:
        return Figure("Table", f"{len(group.solution.table.data):,}", "bytes")
    size = step_of(group.first).flash_bytes
    return Figure("Flash", f"{size:,}", "bytes or so on a Cortex-M0, code included")


def _answers(group: SharedTable) -> Iterator[HtmlTable]:
    """Yield what the evidence itself says of each true state, and of delays and false alarms."""
    wording, rows = group.first.wording, list[Row]()
    if isinstance(wording.evidence, Measured):
        for each in wording.evidence.classes:
            recall = Cell("could not be validated", "record more spells of it", style="warning")
            if each.recall is not None:
                recall = Cell(measured_text(each.recall), bar=each.recall)
            counts = {"Rows": f"{each.rows:,}", "Spells": f"{each.spells:,}"}
            rows.append({"Class": each.name, **counts, "Recall": recall})
        text = (
            "Recall is the share of a class's held-out rows that got the right answer. A spell is "
            "an unbroken run of one class. Its rows are much alike, so spells are the evidence."
        )
        yield html_table("classes", rows, text)
    elif results := wording.results():
        yield html_table("results", [], " ".join(results))
    if timing := wording.timing():
        terms = (
            "A spell is detected if it becomes the answer before it ends, and a false alarm is a "
            "change of the answer to an event that is not true."
        )
        yield html_table("timing", [], " ".join([*timing, terms]))


def _costs(group: SharedTable) -> HtmlTable:
    """Split the mean cost into its parts, the largest first. With no evidence, list the prices."""
    mote, wording, rows = group.first, group.first.wording, list[Row]()
    rates = mote.activity.rates if mote.activity else {}
    total = mote.activity.cost if mote.activity else 0.0
    paid = [item for item in group.program.account.items if item.price * rates.get(item, not rates)]
    for item in sorted(paid, key=lambda item: -item.price * rates.get(item, 1)):
        payer = Cell("this mote") if item.owner == mote.agent.name else Cell(motes=[item.owner])
        if item.kind == "request":
            payer = Cell("and this mote, half each", motes=[item.owner])
        row: Row = {"For": _purpose(group, item), "Paid by": payer, "Price": f"{item.price:,.10g}"}
        if rate := rates.get(item):
            cost = Cell(number_text(item.price * rate), bar=item.price * rate / total)
            row |= {"How often": wording.often(rate), f"Cost per {wording.basis}": cost}
        rows.append(row)
    unit = "Cost is in the unit of the deployment's own prices, which is usually energy."
    if battery := mote.agent.battery:
        unit = f"A cost of 1 takes {number_text(battery.cost_unit * 1e6)} µ{battery.unit}."
    return html_table("costs", rows, " ".join([*wording.effort(), unit]))


def _purpose(group: SharedTable, item: Item) -> Cell:
    if item.kind == "sensor":
        return Cell(f"Reading {item.name}")
    if item.kind == "group":
        members = [spec.variable for spec in group.program.inputs if item.name in spec.groups]
        return Cell(f"{item.name}, shared by {listing(members, 4)}")
    if item.kind == "request":
        return Cell("by radio", item.name.removeprefix(item.owner).strip(), motes=[item.owner])
    return Cell(item.name.capitalize())


def _sensors(build: Build, group: SharedTable) -> HtmlTable:
    """Describe the sensors that some path reads, the most used first, and name the others."""
    program, wording, rows = group.program, group.first.wording, list[Row]()
    for index in sorted(group.sensors_read, key=lambda index: -(wording.read_rate(index) or 0)):
        spec, rate = program.sensors[index], wording.read_rate(index)
        loss = build.deployment.radio.loss if spec.owner != program.name else 0.0
        silent = 1 - (1 - spec.failure) * (1 - loss)
        why = f"{percent(loss)} of replies are lost" if loss else ""
        rows.append(
            {
                "Sensor": Cell(spec.variable, spec.signal.meaning if spec.signal else ""),
                "Its states": spec.mapping,
                "Used": "" if rate is None else wording.often(rate),
                "Belongs to": Cell(motes=[spec.owner]) if program.requests else "",
                "Gives no reading": Cell(percent(silent), why) if silent else "",
            }
        )
    read = {program.sensors[index].variable for index in group.sensors_read}
    in_reach = (spec.variable for spec in reachable(build.deployment, group.first.agent))
    unread = listing([name for name in in_reach if name not in read], 24)
    return html_table("sensors", rows, unread and f"In reach, and never needed: {unread}.")
