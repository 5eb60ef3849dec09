"""`mdrgen fit`: a deployment from logs."""

import shlex
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from mdrgen.cli.console import echo_notes, format_table, progress_on_stderr
from mdrgen.cli.options import PATH, log_options, split_names
from mdrgen.common.text import duration_text, listing, printable

if TYPE_CHECKING:
    from mdrgen.learn.fit.fitted import Fit, FittedDesign, FittedSensor, Validation


def _costs(_: click.Context, __: click.Parameter, texts: tuple[str, ...]) -> dict[str, float]:
    costs = {}
    for text in split_names(texts):
        name, _sign, number = text.rpartition("=")
        try:
            costs[name.strip()] = float(number)
        except ValueError:
            name = ""
        if not name.strip():
            raise click.BadParameter(f"{text!r} must be NAME=NUMBER, as in co2=900")
    return costs


@click.command("fit")
@click.argument("logs", metavar="LOG.csv...", nargs=-1, required=True, type=PATH)
@click.option("--infer", metavar="COLUMN", multiple=True, help="The column of labels.")
@click.option("--sensors", metavar="A,B,C", multiple=True, help="Names or patterns; default: all.")
@click.option("--deployment", type=PATH, help="Keep this deployment's structure instead.")
@click.option("--time", metavar="COLUMN", help="Rows are consecutive rounds, with these times.")
@click.option(
    "--cost",
    "costs",
    metavar="NAME=N",
    multiple=True,
    callback=_costs,
    help="A reading's cost [1].",
)
@click.option("--wake-cost", metavar="N", type=float, help="Paid at each wake [0].")
@click.option("--budget", metavar="N", type=float, help="The most that a row may cost on average.")
@click.option("--plain-accuracy", is_flag=True, help="Count every row equally, not every class.")
@click.option("--no-derived", is_flag=True, help="Use no moving averages and no differences.")
@click.option("--second-sensor", is_flag=True, help="Have another column check the usual answer.")
@click.option("--name", help="The agent's name; default: from the label.")
@log_options
@click.option("--blank", multiple=True, metavar="COLUMN=STATE", help="What an empty cell means.")
@click.option("-o", "--output", metavar="DIR", required=True, type=PATH, help="Where to write.")
@click.option("--force", is_flag=True, help="Overwrite files that are edited, or not from fit.")
def command(
    logs: tuple[Path, ...],
    infer: tuple[str, ...],
    sensors: tuple[str, ...],
    plain_accuracy: bool,
    no_derived: bool,
    output: Path,
    **options: Any,
) -> None:
    """Learn DIR/mdrgen.toml from logs.

    With --infer, chooses the sensors, their thresholds and a decision, and measures them on rows
    that guided no choice. With --deployment, learns the numbers of the given model.
    """
    from mdrgen.project.fit.run import fit_logs

    if len(infer) > 1:
        raise click.UsageError("--infer takes one column; for several, give a --deployment")
    with progress_on_stderr() as progress:
        fit = fit_logs(
            logs,
            output,
            infer=infer[0] if infer else None,
            sensors=split_names(sensors),
            balanced=not plain_accuracy,
            derived=not no_derived,
            progress=progress,
            **options,
        )
    echo_notes(fit.notes)
    click.echo("\n\n".join(_blocks(fit, output)))


def _blocks(fit: "Fit", folder: Path) -> Iterator[str]:
    period = f", with a period of {duration_text(fit.period)}" if fit.period else ""
    yield f"Fitted {fit.structure} to {fit.rows:,} rows{period}."
    if fit.designs:
        best = max(design.accuracy for design in fit.designs)
        headers = ["design", "score", "cost", "splits", "longest sleep", "columns"]
        table = format_table(headers, (_design_row(design, best) for design in fit.designs))
        hint = (
            "\nScores are points of accuracy behind the best design. Costs are means for a row, "
            "and sleeps are in rows.\n--budget takes another design."
        )
        yield table + (hint if len(fit.designs) > 1 else "")
    if fit.sensors:
        headers = ["sensor", "thresholds or states", "scale", "cost", "failure"]
        headers = headers[:-1] if fit.validation else headers
        yield format_table(headers, (_sensor_row(each)[: len(headers)] for each in fit.sensors))
    if fit.tables:
        yield format_table(
            ["table", "variables", "whole cases", "numbers"],
            (
                [t.head, f"{t.variables:,}", f"{t.cases:,}", "learned" if t.learned else "kept"]
                for t in fit.tables
            ),
        )
    if fit.validation:
        yield from _validation(fit.validation)
    paths = [printable(str(folder / name)) for name in reversed([*fit.files])]
    yield f"Wrote {' and '.join(paths)}. Next: mdrgen compile {shlex.quote(paths[0])} -o DIR"


def _design_row(design: "FittedDesign", best: float) -> list[str]:
    columns = listing(design.columns, 5) + (" (derived signals)" if design.derived else "")
    score = "best" if design.accuracy == best else f"{100 * (design.accuracy - best):.1f}"
    figures = score, f"{design.cost:.3g}", design.splits, design.longest_sleep
    return ["chosen" if design.chosen else "", *map(str, figures), columns]


def _sensor_row(sensor: "FittedSensor") -> list[str]:
    row = [sensor.name, listing(sensor.thresholds or sensor.states) or "-"]
    if sensor.signal:
        return [*row, "-", "-", "-"]
    return [*row, sensor.scale or "-", f"{sensor.cost:g}", f"{sensor.failure:g}"]


def _validation(validation: "Validation") -> Iterator[str]:
    headers = ["class", "rows", "spells", "recall"]
    if validation.classes[0].sleep:
        headers += ["sleep", "sleep in doubt", "wakes to change"]
    rows = []
    for own in validation.classes:
        recall = "unknown" if own.recall is None else f"{own.recall:.1%}"
        timing = map(str, (own.sleep, own.recheck, own.patience))
        rows.append([own.name, f"{own.rows:,}", f"{own.spells:,}", recall, *timing][: len(headers)])
    yield format_table(headers, rows)
    low, high = validation.range
    yield (
        f"Validation on {validation.method}, which guided no choice: expect a balanced accuracy of "
        f"{validation.balanced_accuracy:.1%} ({low:.1%} to {high:.1%}).\n"
        f"{validation.accuracy:.2%} of those rows were right (majority baseline "
        f"{validation.majority:.2%}). "
        f"On this log a row costs {validation.expected_cost:.3g} on average."
    )
