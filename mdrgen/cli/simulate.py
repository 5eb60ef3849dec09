"""`mdrgen simulate`."""

from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from mdrgen.cli.console import echo_json, format_table, progress_on_stderr
from mdrgen.cli.options import folder_argument, json_option
from mdrgen.common.text import counted, error_text, listing, printable

if TYPE_CHECKING:
    from mdrgen.check.simulate.result import Simulation, TableResult

_MOST_TABLES, _MOST_STATES = 6, 8
"""The most tables and states whose figures are printed. `--json` has them all."""


@click.command()
@folder_argument
@click.option(
    "--rounds", type=int, help="How many to run.  [default: 10000, or more for motes with memory]"
)
@click.option(
    "--loss", type=float, help="How often a peer does not answer.  [default: the deployment's]"
)
@click.option(
    "--delay", type=float, default=0.0, help="How often an exchange that is not lost is too late."
)
@click.option("--duplicate", type=float, default=0.0, help="How often a packet arrives twice.")
@click.option(
    "--dead",
    metavar="NAME|N",
    multiple=True,
    help="A mote or a sensor that is dead, or how many motes to draw at random. Repeats.",
)
@click.option("--fleet", is_flag=True, help="Run the fleet's one image, not each agent's own C.")
@click.option("--seed", type=int, default=0, help="Seeds the world, the radio and --dead.")
@json_option
def command(folder: Path, as_json: bool, **options: Any) -> None:
    """Run all agents' C in DIR together, over a lossy radio.

    Uses the compiler in CC, if that is set. Exits 1 if a promise breaks, or if a mote goes blind.
    """
    from mdrgen.check.simulate import simulate_output

    with progress_on_stderr() as progress:
        result = simulate_output(folder, progress=progress, **options)
    if as_json:
        echo_json(asdict(result))
    else:
        parts = [_heading(result), _effort(result), _tables(result)]
        parts += [_figures(table) for table in result.tables if table.figures][:_MOST_TABLES]
        click.echo("\n\n".join([*parts, "\n".join(_notes(result))]))


def _heading(result: "Simulation") -> str:
    given = result.conditions
    text = f"{counted(given.rounds, 'round')} of {counted(result.agents, 'mote')}"
    if result.agents > 1:
        text += " on the fleet's image" if given.fleet else ""
        text += f", at loss {given.loss:g}, delay {given.delay:g}, duplicate {given.duplicate:g}"
    dead = [*given.dead, *given.dead_sensors]
    return f"{text}; dead: {listing(dead, 4)}." if dead else f"{text}."


def _effort(result: "Simulation") -> str:
    ours, everything = asdict(result.policy), asdict(result.everything)
    rows = [(name, f"{ours[name]:,.3f}", f"{everything[name]:,.3f}") for name in ours]
    if result.worst_error is not None:
        rows.append(("worst error", error_text(result.worst_error), "0"))
    return format_table(
        [
            "per round" if any(_sleeps(table) for table in result.tables) else "per decision",
            "these tables",
            "everyone sends everything",
        ],
        rows,
    )


def _tables(result: "Simulation") -> str:
    headers = ["agents", "promise", "decisions", "with silence", "against exact inference"]
    rows = [
        (
            listing(table.agents, 1),
            f"{table.promise}, UNGUARANTEED" if table.guarantee == "none" else table.promise,
            f"{table.decisions:,}",
            f"{table.missing / table.decisions:.1%}",
            _seen(table),
        )
        for table in result.tables
    ]
    return format_table(headers, rows)


def _sleeps(table: "TableResult") -> bool:
    return any(figure.name == "wakes" for figure in table.figures)


def _figures(table: "TableResult") -> str:
    states = dict.fromkeys(f.state for f in sorted(table.figures, key=lambda f: -f.count))
    shown = [None, *[state for state in states if state is not None][:_MOST_STATES]]
    rows = [
        (
            figure.name if figure.state is None else f"{figure.name} ({figure.state})",
            *("-" if x is None else f"{x:.4g}" for x in (figure.observed, figure.certified)),
            f"{figure.count:,.0f}",
        )
        for figure in table.figures
        if figure.state in shown
    ]
    title = listing(table.agents, 1) + (", per round" if _sleeps(table) else "")
    return format_table([title, "observed", "certified", "out of"], rows)


def _seen(table: "TableResult") -> str:
    if table.figures:
        return "follows its table"
    if table.worst_error is not None:
        worst = error_text(table.worst_error)
        text = f"error {table.mean_error:.4f} on average, {worst} at worst"
    elif table.agreement is not None:
        text = f"agrees in {table.agreement:.3%}"
    else:
        return "no answer"
    outside = table.outside_promise
    return f"{text}; {outside:,} outside the promise" if outside else text


def _notes(result: "Simulation") -> Iterator[str]:
    traffic = result.traffic
    if traffic.packets:
        verdicts = ", ".join(f"{n:,} {verdict}" for verdict, n in traffic.verdicts.items() if n)
        sent = f"{counted(traffic.packets, 'packet')} of {traffic.bytes:,} bytes in all"
        yield f"The motes sent {sent}. Arrivals: {verdicts or 'none'}."
    for table in result.tables:
        for seen in table.situations:
            if seen.decisions >= 1:
                yield (
                    f"{listing(table.agents, 1)}: when {printable(seen.situation)}, the promise "
                    f"fails in {seen.failures / seen.decisions:.2%} of {seen.decisions:,.0f}."
                )
    if result.no_reading:
        yield (
            f"{counted(result.no_reading, 'decision')} ended in MDR_NO_READING, rightly: "
            "no sensor was left to decide from, more were silent than most_silent allows, or one "
            "was silent that the deployment says never fails."
        )
    measured = [table for table in result.tables if not table.tested]
    if needed := max((table.rounds_needed or 0 for table in measured), default=0):
        yield (
            "The world changes too slowly for a run this short to test long-run rates, so they "
            f"were only measured. --rounds {needed} would test them."
        )
    if any(table.guarantee != "none" and not table.rounds_needed for table in measured):
        yield (
            "A risk or an error rate holds at the deployment's loss, with no delay and no dead "
            "peer or sensor. Elsewhere it was only measured."
        )
    if any(table.guarantee == "none" for table in measured):
        yield "Unguaranteed tables were only measured."
    tested = len(measured) < len(result.tables)
    yield "No promise broke." if tested else "The C followed its tables."
