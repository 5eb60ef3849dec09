"""`mdrgen report`: pictures of what was compiled."""

from collections.abc import Sequence
from pathlib import Path

import click

from mdrgen.cli.console import progress_on_stderr
from mdrgen.cli.options import folder_argument
from mdrgen.common.text import listing


@click.command("report")
@folder_argument
@click.option(
    "--agent",
    "agents",
    multiple=True,
    metavar="NAME",
    help="Describe this agent, in place of one for each table. May repeat.",
)
@click.option(
    "--points",
    type=int,
    metavar="N",
    help="Compile each table at N other settings for its trade-off, from 0 to 4. "
    "By default, as many as are quick.",
)
@click.option("--tree", is_flag=True, help="Print the trees, and the states of controllers.")
@click.option("--dot", is_flag=True, help="Write the trees and networks for Graphviz.")
@click.option("--svg", is_flag=True, help="Write the trees as SVG.")
def command(
    folder: Path, agents: Sequence[str], points: int | None, tree: bool, dot: bool, svg: bool
) -> None:
    """Write DIR/report.html, with pictures.

    It is one file that needs no network. --tree, --dot and --svg take its place.
    """
    from mdrgen.report import tree_text, write_dot_files, write_report, write_svg_files

    with progress_on_stderr() as progress:
        progress("drawing the trees")
        text = tree_text(folder, agents) if tree else ""
        written = write_dot_files(folder, agents) if dot else []
        written += write_svg_files(folder, agents) if svg else []
        if not (tree or dot or svg):
            written.append(write_report(folder, agents, points, progress))
    if text:
        click.echo(text)
    if written:
        click.echo(f"Wrote {listing(list(map(str, written)), 4)}")
    elif not tree:
        click.echo("No agent infers anything, so there is nothing to draw.")
