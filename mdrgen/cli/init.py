"""`mdrgen init`: a working deployment to start from."""

import shlex
from pathlib import Path

import click

from mdrgen.cli.options import folder_argument
from mdrgen.common.text import printable

_NEXT = {
    "mdrgen compile mdrgen.toml -o generated": "each mote's certified C",
    "mdrgen verify generated": "run that C against exact inference",
    "mdrgen simulate generated": "all motes together, over a lossy radio",
    "mdrgen report generated": "pictures, in generated/report.html",
    "make": "build main.c, and run it",
}


@click.command("init")
@folder_argument
def command(folder: Path) -> None:
    """Write a working deployment to start from.

    It comes with a main.c and a Makefile. No file in DIR is ever overwritten.
    """
    from mdrgen.project.scaffold import init_project

    names = ", ".join(path.name for path in init_project(folder))
    click.echo(f"Wrote {names} in {printable(str(folder))}\n\nNext:")
    if folder.resolve() != Path.cwd():
        path = f"./{folder}" if str(folder).startswith("-") else str(folder)
        click.echo(f"  cd {printable(shlex.quote(path))}")
    width = max(map(len, _NEXT))
    for line, purpose in _NEXT.items():
        click.echo(f"  {line:{width}}  # {purpose}")
