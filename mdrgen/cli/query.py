"""`mdrgen query`: exact posteriors from a model."""

from collections.abc import Sequence
from pathlib import Path

import click

from mdrgen.cli.console import echo_json, format_table
from mdrgen.cli.options import PATH, given_option


@click.command("query")
@click.argument("model", type=PATH)
@click.option("--infer", multiple=True, metavar="X[=s]", help="Repeats.  [default: every variable]")
@given_option
@click.option("--json", "as_json", is_flag=True, help='Print {"X": {"state": probability}}.')
def command(model: Path, infer: Sequence[str], given: Sequence[str], as_json: bool) -> None:
    """Print exact posteriors.

    MODEL is a network, or a deployment, whose [given] applies too.
    """
    from mdrgen.project.query import query_model

    answer = query_model(model, infer, given)
    if as_json:
        echo_json(answer)
        return
    rows = (
        (name, state, f"{chance:.6f}" if chance >= 1e-4 or not chance else f"{chance:.2e}")
        for name, states in answer.items()
        for state, chance in states.items()
    )
    click.echo(format_table(("variable", "state", "probability"), rows))
