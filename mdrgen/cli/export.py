"""`mdrgen export`: the ground network, for other tools."""

from pathlib import Path

import click

from mdrgen.cli.options import PATH
from mdrgen.common.text import printable


@click.command("export")
@click.argument("model", type=PATH)
@click.option("-o", "--output", required=True, type=PATH, metavar="NETWORK.bif")
def command(model: Path, output: Path) -> None:
    """Write the ground network as BIF, or for Graphviz if the name ends in .dot.

    MODEL is a network or a deployment.
    """
    from mdrgen.project.query import export_model

    network = export_model(model, output)
    click.echo(f"Wrote {len(network):,} variables to {printable(str(output))}")
