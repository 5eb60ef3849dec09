"""`mdrgen sweep`: bytes, reads and cost at several values of one setting."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from mdrgen.cli.console import echo_json, format_table, progress_on_stderr
from mdrgen.cli.options import PATH, json_option, open_deployment, setting_options, source_options
from mdrgen.common.errors import PromiseError
from mdrgen.common.text import listing, mean_text, printable

if TYPE_CHECKING:
    from mdrgen.project.sweep import Key, Point, Sweep

_COLUMNS: dict[str, tuple[str, Callable[[Any], str]]] = {
    "table_bytes": ("bytes", "{:,}".format),
    "nodes": ("nodes", "{:,}".format),
    "expected_reads": ("reads", mean_text),
    "expected_messages": ("messages", mean_text),
    "expected_cost": ("cost", mean_text),
    "cost_floor": ("floor", mean_text),
    "wakes_per_round": ("wakes", "{:.3g}".format),
    "expected_accuracy": ("right", "{:.6g}".format),
    "worst_error_rate": ("worst rate", "{:.3g}".format),
    "guarantee": ("guarantee", "{}".format),
}
_ALWAYS_SHOWN = ("table_bytes", "nodes", "expected_reads", "expected_cost", "guarantee")


def _numbers(_: click.Context, __: click.Parameter, text: str | None) -> list[float] | None:
    if text is None:
        return None
    try:
        return [float(word) for word in text.replace(",", " ").split() or [text]]
    except ValueError:
        raise click.BadParameter(f"expected numbers such as 0.01,0.05, found {text!r}") from None


@click.command("sweep")
@click.argument("source", type=PATH)
@click.option("--bounds", callback=_numbers, metavar="B,B,...", help="The bounds to try.")
@click.option("--margins", callback=_numbers, metavar="M,M,...", help="The margins to try.")
@click.option("--risks", callback=_numbers, metavar="R,R,...", help="The risks to try; 0 is none.")
@click.option("--accuracies", callback=_numbers, metavar="A,A,...", help="The accuracies to try.")
@click.option(
    "--factors",
    callback=_numbers,
    metavar="F,F,...",
    help="Allow these multiples of the wrong answers that errors and accuracy allow.",
)
@source_options
@setting_options
@json_option
def command(
    source: Path,
    bounds: list[float] | None,
    margins: list[float] | None,
    risks: list[float] | None,
    accuracies: list[float] | None,
    factors: list[float] | None,
    infer: Sequence[str],
    sensors: Sequence[str],
    given: Sequence[str],
    name: str | None,
    as_json: bool,
    **settings: Any,
) -> None:
    """Compare the tables for several bounds, margins, risks or limits on being wrong.

    SOURCE and the settings are as for compile, but nothing is written. Here --errors also takes a
    list, such as 0.01,0.05. With no list, five values are tried: of the risk if one is set, else
    of the promise's own limit.
    """
    from mdrgen.project.sweep import sweep_deployment, why_not

    lists: dict[Key, list[float] | None] = {
        "bound": bounds,
        "margin": margins,
        "risk": risks,
        "errors": settings.pop("errors") if isinstance(settings["errors"], list) else None,
        "accuracy": accuracies,
        "factor": factors,
    }
    chosen = [(key, values) for key, values in lists.items() if values]
    if len(chosen) > 1:
        raise click.UsageError("give only one of the lists, such as --bounds or --risks")
    key, values = chosen[0] if chosen else (None, [])
    if key and settings.get(key) is not None:
        raise click.UsageError(f"give --{key} or a list of values for it, not both")
    with progress_on_stderr() as progress:
        progress(f"reading {source}")
        deployment = open_deployment(source, infer, sensors, given, name, settings)
        if key in ("errors", "accuracy") and not any(
            agent.targets and not why_not(agent.settings, key) for agent in deployment.agents
        ):
            settings[key] = values[0]  # It replaces the agents' promises, as it does in compile.
            deployment = open_deployment(source, infer, sensors, given, name, settings)
        sweeps = sweep_deployment(deployment, key, values, progress)
    if as_json:
        points = ([_figures(point, one.states) for point in one.points] for one in sweeps)
        records = [{"agents": s.agents, "setting": s.key, "points": next(points)} for s in sweeps]
        echo_json({"sweeps": records})
    else:
        click.echo("\n\n".join(map(_text, sweeps)))
    if stuck := [one.agents[0] for one in sweeps if not any(p.solution for p in one.points)]:
        raise PromiseError(f"no value gave a table for {listing(stuck)}")


def _figures(point: "Point", states: Sequence[str]) -> dict[str, Any]:
    """Return a point's figures under the names that the manifest has for them."""
    if point.solution is None:
        return {"value": point.value, "refusal": point.refusal}
    table, certificate = point.solution.table, point.solution.published
    figures: dict[str, Any] = {
        "value": point.value,
        "table_bytes": len(table.data),
        "nodes": table.nodes,
        "expected_reads": certificate.expected_reads,
        "expected_messages": certificate.expected_messages,
        "expected_cost": certificate.expected_cost,
        "guarantee": certificate.guarantee,
    }
    if certificate.error_rates:
        figures["error_rates"] = dict(zip(states, certificate.error_rates, strict=True))
        figures["expected_accuracy"] = certificate.accuracy
        figures["cost_floor"] = point.solution.cost_floor
    if certificate.long_run:
        figures["wakes_per_round"] = certificate.long_run.wakes
    return figures


def _text(one: "Sweep") -> str:
    points = [{"guarantee": "refused", **_figures(point, one.states)} for point in one.points]
    for point in points:
        if "error_rates" in point:
            point["guarantee"] = "exact rates"
        point["worst_error_rate"] = max(point.get("error_rates", {}).values(), default=None)
    keys = [k for k in _COLUMNS if k in _ALWAYS_SHOWN or any(point.get(k) for point in points)]
    rows = [
        [
            f"{point['value']:.10g}",
            *("-" if point.get(k) is None else _COLUMNS[k][1](point[k]) for k in keys),
        ]
        for point in points
    ]
    table = format_table([one.key, *(_COLUMNS[key][0] for key in keys)], rows)
    refusals = (f"{one.key} {p.value:g}: {p.refusal}" for p in one.points if p.refusal)
    notes = "\n".join(printable(line) for text in refusals for line in text.split("\n"))
    return "\n\n".join(filter(None, [f"{listing(one.agents, most=3)}\n{table}", notes]))
