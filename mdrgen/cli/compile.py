"""`mdrgen compile`: a deployment or a network in, certified C out."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import click

from mdrgen.cli.console import progress_on_stderr
from mdrgen.cli.options import PATH, open_deployment, setting_options, source_options
from mdrgen.common.errors import CheckError
from mdrgen.common.text import printable


@click.command("compile")
@click.argument("source", type=PATH)
@click.option("-o", "--output", required=True, metavar="DIR", help="The folder to write.")
@source_options
@setting_options
@click.option("--battery", metavar="2400mAh", help="Estimate the life of a battery this size.")
@click.option("--voltage", metavar="3V", help="Converts between charge and energy.")
@click.option("--cost-unit", metavar="1uJ", help="The energy or charge of a cost of 1.")
@click.option("--sleep-current", metavar="2uA", help="What a mote draws all the time.")
@click.option("--listen-current", metavar="5mA", help="What it draws while its receiver is on.")
@click.option("--listen-cost", type=float, help="Paid in each round in which it listens.")
@click.option("--self-discharge", metavar="1%", help="The capacity that is lost in a year.")
@click.option("--renumber", is_flag=True, help="Let node ids differ from those that DIR has.")
@click.option("--check", is_flag=True, help="Write nothing; exit 1 if DIR is out of date.")
@click.option("--scheduler", metavar="ADDRESS", help="Run the searches on this Dask cluster.")
@click.option("--depfile", type=PATH, help="Write the input files here, as a Make rule.")
@click.option(
    "--depfile-for",
    type=click.Choice(["make", "ninja"]),
    default="make",
    help="Which tool reads the depfile. For CMake, say ninja.",
)
def command(
    source: Path,
    output: str,
    infer: Sequence[str],
    sensors: Sequence[str],
    given: Sequence[str],
    name: str | None,
    renumber: bool,
    check: bool,
    scheduler: str | None,
    depfile: Path | None,
    depfile_for: str,
    **settings: Any,
) -> None:
    """Write each agent's C, and manifest.json.

    SOURCE is a deployment (.toml), or a network with --infer and --sensors. A setting given here
    applies to all agents.
    """
    if not output:  # Most likely a variable that is not set, so do not fill the current folder.
        raise click.UsageError("-o is empty; name a folder, or write . for this one")
    from mdrgen.backend.battery import battery_life
    from mdrgen.cli.summary import battery_summary, summary
    from mdrgen.project.compiler import compile_deployment
    from mdrgen.project.deployment import input_files
    from mdrgen.project.output import check_output, write_output
    from mdrgen.project.output.depfile import write_depfile

    with progress_on_stderr() as progress:
        progress(f"reading {source}")
        deployment = open_deployment(source, infer, sensors, given, name, settings)
        progress("posing each agent's problem")
        build = compile_deployment(deployment, progress, scheduler, reuse=output)
    if check:
        if differences := check_output(build, Path(output)):
            lines = [f"{output} is out of date; compile again without --check", *differences]
            raise CheckError("\n  ".join(map(printable, lines)))
        click.echo(f"{printable(output)} is up to date.")
        return
    if depfile:  # First, so that a failure here leaves the earlier output.
        write_depfile(depfile, Path(output), input_files(source), depfile_for == "make")
    notes = write_output(build, Path(output), renumber)
    parts = [summary(build), battery_summary(battery_life(build))]
    parts += [
        f"{printable(mote.agent.name)} has no measured rates, so the life of its battery is not "
        "known. mdrgen replay gives it for a log."
        for mote in build.motes
        if mote.agent.battery and not mote.activity
    ]
    click.echo(
        "\n\n".join([*filter(None, parts), "\n".join([*notes, f"Wrote {printable(output)}"])])
    )
