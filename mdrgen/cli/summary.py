"""What `compile` prints: a row for each table, and what its agents should know."""

from collections.abc import Iterator, Sequence

from mdrgen.battery.life import BatteryLife
from mdrgen.battery.words import first_to_die, life_table
from mdrgen.build import Build, SharedTable, shared_tables
from mdrgen.cli.console import format_table
from mdrgen.codegen.error_rates import percentage, rate_sentences
from mdrgen.codegen.prose import paragraphs
from mdrgen.codegen.step.view import step_of
from mdrgen.codegen.timing import timing_sentences
from mdrgen.deployment.deployment import Deployment, SensorSpec
from mdrgen.deployment.groups import full_cost
from mdrgen.deployment.problems import reachable
from mdrgen.model.state_names import out_of_order
from mdrgen.model.time import companions
from mdrgen.text import counted, error_text, listing, mean_text, printable

_HEADERS = (
    "agent",
    "promise",
    "reads",
    "messages",
    "cost",
    "table",
    "flash",
    "worst error",
    "guarantee",
)

_FLASH_NOTE = "Sizes are bytes. Flash is about what NAME_step takes on a Cortex-M0, code included."

_MOST_AVR_ARRAY = 32767

_MOST_MAPPINGS = 40


def summary(build: Build) -> str:
    groups = [
        (group, reachable(build.deployment, build.motes[group.nodes[0]].agent))
        for group in shared_tables(build)
    ]
    rows = [_row(build, group, sensors) for group, sensors in groups]
    shown = [index for index in range(len(_HEADERS)) if any(row[index] != "-" for row in rows)]
    table = format_table([_HEADERS[i] for i in shown], [[row[i] for i in shown] for row in rows])
    notes = [
        f"{group.label}: {note}" for group, sensors in groups for note in _notes(group, sensors)
    ]
    if servers := [mote.agent.name for mote in build.motes if not mote.program]:
        notes.append(f"Only serving readings: {listing(servers)}")
    notes += map(printable, [*_mappings(build.deployment), *build.deployment.notes])
    notes.append(_FLASH_NOTE)
    return "\n\n".join(part for part in (table, "\n".join(notes)) if part)


def _row(build: Build, group: SharedTable, sensors: Sequence[SensorSpec]) -> list[str]:
    """Each expected figure stands against that of reading all the `sensors` in reach."""
    deployment, motes = build.deployment, [build.motes[node] for node in group.nodes]
    if not group.first.problem:
        activity, solution = group.first.activity, group.solution
        everything = full_cost(deployment, motes[0].agent, sensors)
        cost = f"{mean_text(activity.cost)} of {everything:g}" if activity else "-"
        sizes = str(len(solution.table.data)), str(step_of(group.first).flash_bytes)
        guarantee = solution.evidence.guarantee.replace("none", "NONE")
        return [group.label, "-", "-", "-", cost, *sizes, "-", guarantee]
    certificate = group.solution.certificate
    peers = len({spec.owner for spec in sensors} - {motes[0].agent.name})
    everything = full_cost(deployment, motes[0].agent, sensors)
    guarantee = "NONE" if certificate.guarantee == "none" else certificate.guarantee
    if certificate.error_rates:
        guarantee = "exact rates"
    return [
        group.label,
        str(group.problem.promise),
        f"{mean_text(certificate.expected_reads)} of {len(sensors)}",
        _messages(certificate.expected_messages, peers) if peers else "-",
        f"{mean_text(certificate.expected_cost)} of {everything:g}",
        str(len(group.solution.table.data)),
        str(max(step_of(mote).flash_bytes for mote in motes)),
        "-" if certificate.worst_error is None else error_text(certificate.worst_error),
        f"{guarantee}, optimal" if group.solution.optimal else guarantee,
    ]


def _messages(mean: float, peers: int) -> str:
    """A peer whose sensors travel in several requests may be asked more than once."""
    if round(mean, 2) > peers:
        return f"{mean_text(mean)} to {counted(peers, 'peer')}"
    return f"{mean_text(mean)} of {peers}"


def _notes(group: SharedTable, sensors: Sequence[SensorSpec]) -> Iterator[str]:
    if not group.first.problem:
        yield from paragraphs(group.program, group.solution, step_of(group.first))
        return
    problem, certificate = group.problem, group.solution.certificate
    if certificate.guarantee == "none":
        yield f"UNGUARANTEED: the {problem.settings.search} search may break the bound"
    for output, rates in zip(problem.outputs, certificate.alarm_rates, strict=False):
        event = problem.event_name(output)
        yield (
            f"the alarm for {printable(event)} has a detection rate of {rates.detection:.2%} "
            f"and a false-alarm rate of {rates.false_alarm:.2%}"
        )
    if certificate.failure_rates:
        yield (
            f"the promise fails at most {percentage(max(certificate.failure_rates))} of the time "
            f"in any situation, shown {certificate.method}"
        )
    yield from map(printable, rate_sentences(problem, group.solution))
    if certificate.long_run:
        yield from map(printable, timing_sentences(problem, certificate.long_run))
    elif problem.promise.per_reading and (
        problem.settings.change_cost or companions(problem.network)
    ):
        yield (
            f"under {problem.settings.kind} the mote remembers nothing, so it neither sleeps nor "
            "avoids changing its answer; a model with time does both under errors or accuracy"
        )
    elif problem.settings.change_cost:
        yield (
            "change_cost is left out of the cost, since only a mote with memory knows how often "
            "its answer changes. That needs errors or accuracy, and a model with time"
        )
    if (size := len(group.solution.table.data)) > _MOST_AVR_ARRAY:
        yield (
            f"the table has {size:,} bytes, so it cannot go on an AVR. A 32-bit processor can hold "
            f"it, and `flash = {_MOST_AVR_ARRAY}` asks for one that an AVR can"
        )
    read = {sensor.variable for sensor in problem.sensors}
    if not all(certificate.read_rates):  # A sampled rate of 0 proves nothing, so ask the table.
        read = {problem.sensors[index].variable for index in group.sensors_read}
    if not read and certificate.error_rates and problem.sensors:
        yield "a constant answer keeps these limits, so nothing is read; tighten them"
    elif not read:
        from mdrgen.search.extremes import why_constant

        yield printable(why_constant(problem))
    elif unread := [spec.variable for spec in sensors if spec.variable not in read]:
        yield f"sensors never needed: {listing(unread, most=16)}"


def _mappings(deployment: Deployment) -> list[str]:
    """Show which values give which state, once for all the sensors that share a mapping."""
    alike: dict[str, list[str]] = {}
    for name, spec in deployment.sensors.items():
        if spec.conversion:
            alike.setdefault(spec.mapping, []).append(name)
    lines = [f"{listing(names, most=3)}: {key}" for key, names in alike.items()]
    lines += _descending(deployment)
    if more := lines[_MOST_MAPPINGS:]:
        lines[_MOST_MAPPINGS:] = [f"manifest.json has the states of {len(more):,} more."]
    return lines


def _descending(deployment: Deployment) -> Iterator[str]:
    """Number states such as `high, low`, which firmware could take for the levels of a pin."""
    alike: dict[tuple[str, ...], list[str]] = {}
    for name, spec in deployment.sensors.items():
        if not spec.conversion:
            alike.setdefault(spec.states, []).append(name)
    for states, names in alike.items():
        if out_of_order(states):
            numbers = listing([f"{index} for {state}" for index, state in enumerate(states)])
            yield f"{listing(names, most=3)}: the firmware gives {numbers}, in the model's order"


def battery_summary(lives: Sequence[BatteryLife]) -> str:
    """Return a table of the lives and a sentence on the shortest, or nothing if there are none."""
    return f"{format_table(*life_table(lives))}\n{first_to_die(lives)}" if lives else ""
