"""What `compile` prints: a row for each table, and what its agents should know."""

from collections.abc import Iterator, Sequence

from mdrgen.backend.battery import BatteryLife, first_to_die, life_rows
from mdrgen.backend.codegen.step.view import step_of
from mdrgen.cli.console import format_table
from mdrgen.common.state_names import out_of_order
from mdrgen.common.text import error_text, listing, printable
from mdrgen.network.model.time import companions
from mdrgen.program.sensors import SensorSpec
from mdrgen.project.build import Build, SharedTable, shared_tables
from mdrgen.project.deployment.deployment import Deployment
from mdrgen.project.deployment.problems import reachable

_COLUMNS = "agent, promise, reads, messages, cost, table, flash, worst error, guarantee"

_FLASH_NOTE = "Sizes are bytes. Flash is about what NAME_step takes on a Cortex-M0, code included."

_MOST_AVR_ARRAY = 32767

_MOST_MAPPINGS, _MOST_LIVES = 40, 12
"""The most lines of each kind. The manifest has them all."""


def summary(build: Build) -> str:
    rows, notes = [], []
    for group in shared_tables(build):
        sensors = reachable(build.deployment, group.first.agent)
        rows.append(_row(build, group, sensors))
        notes += [f"{group.label}: {note}" for note in _notes(group, sensors)]
    shown = [column for column in _COLUMNS.split(", ") if any(column in row for row in rows)]
    table = format_table(shown, [[row.get(column, "-") for column in shown] for row in rows])
    if servers := [mote.agent.name for mote in build.motes if not mote.program]:
        notes.append(f"Only serving readings: {listing(servers)}")
    notes += [*_mappings(build.deployment), *build.deployment.notes, _FLASH_NOTE]
    return "\n\n".join(filter(None, [table, "\n".join(map(printable, notes))]))


def _row(build: Build, group: SharedTable, sensors: Sequence[SensorSpec]) -> dict[str, str]:
    """Each expected figure stands against that of reading all the `sensors` in reach."""
    wording, solution = group.first.wording, group.solution
    spending = wording.spending(sensors, build.deployment.inputs_of(sensors))
    row = {
        "agent": group.label,
        **{label.lower(): f"{value} {note}" for label, value, note in spending},
        "table": str(len(solution.table.data)),
        "flash": str(max(step_of(build.motes[node]).flash_bytes for node in group.nodes)),
        "guarantee": wording.guarantee + ", optimal" * solution.optimal,
    }
    if group.first.problem:
        row["promise"] = str(group.program.promise)
        if (error := solution.certificate.worst_error) is not None:
            row["worst error"] = error_text(error)
    return row


def _notes(group: SharedTable, sensors: Sequence[SensorSpec]) -> Iterator[str]:
    yield from group.first.wording.notes()
    if group.first.problem:
        yield from _advice(group)
    if (size := len(group.solution.table.data)) > _MOST_AVR_ARRAY:
        yield (
            f"the table has {size:,} bytes, so it cannot go on an AVR. A 32-bit processor can hold "
            f"it, and `flash = {_MOST_AVR_ARRAY}` asks for one that an AVR can"
        )
    read = {group.program.sensors[index].variable for index in group.sensors_read}
    if read and (unread := [spec.variable for spec in sensors if spec.variable not in read]):
        yield f"sensors never needed: {listing(unread, most=16)}"


def _advice(group: SharedTable) -> Iterator[str]:
    """Point out the settings that had no effect on a search, and why a table reads nothing."""
    problem, settings = group.problem, group.problem.settings
    if problem.promise.per_reading and (settings.change_cost or companions(problem.network)):
        yield (
            f"under {settings.kind} the mote remembers nothing, so it neither sleeps nor "
            "avoids changing its answer; a model with time does both under errors or accuracy"
        )
    elif settings.change_cost and not problem.remembers:
        yield (
            "change_cost is left out of the cost, since only a mote with memory knows how often "
            "its answer changes. That needs errors or accuracy, and a model with time"
        )
    if group.sensors_read:
        return
    if problem.sensors and not problem.promise.per_reading:
        yield "a constant answer keeps these limits, so nothing is read; tighten them"
    else:
        from mdrgen.network.search.extremes import why_constant

        yield why_constant(problem)


def _mappings(deployment: Deployment) -> list[str]:
    """Show which values give which state, once for all the sensors that share a mapping."""
    alike: dict[str, list[str]] = {}
    for name, spec in deployment.sensors.items():
        if spec.conversion:
            alike.setdefault(spec.mapping, []).append(name)
        elif out_of_order(spec.states):  # Firmware could take `high, low` for the levels of a pin.
            numbers = listing([f"{index} for {state}" for index, state in enumerate(spec.states)])
            alike.setdefault(f"the firmware gives {numbers}, in that order", []).append(name)
    lines = [f"{listing(names, most=3)}: {mapping}" for mapping, names in alike.items()]
    if more := lines[_MOST_MAPPINGS:]:
        lines[_MOST_MAPPINGS:] = [f"manifest.json has the states of {len(more):,} more."]
    return lines


def battery_summary(lives: Sequence[BatteryLife]) -> str:
    """Return a table of the lives and a sentence on the shortest, or nothing if there are none."""
    if not (found := life_rows(lives)):
        return ""
    rows = [[listing(names, most=1), *row.values()] for names, row in found[:_MOST_LIVES]]
    if more := sum(len(names) for names, _ in found[_MOST_LIVES:]):
        rows.append([f"{more:,} more", *"-" * (len(rows[0]) - 1)])
    return f"{format_table(['agent', *found[0][1]], rows)}\n{first_to_die(lives)}"
