"""`mdrgen verify`."""

from collections.abc import Iterator
from dataclasses import astuple
from pathlib import Path
from typing import TYPE_CHECKING

import click

from mdrgen.check.verify.targets import TARGETS
from mdrgen.cli.console import format_table, progress_on_stderr
from mdrgen.cli.options import folder_argument
from mdrgen.common.text import counted, error_text, listing

if TYPE_CHECKING:
    from mdrgen.check.verify.run import TableCheck, Verification


@click.command()
@folder_argument
@click.option(
    "--target",
    type=click.Choice(list(TARGETS), case_sensitive=False),
    help="Also run the C on this simulated processor, and measure it there.",
)
@click.option(
    "--sanitize", is_flag=True, help="Use the address and undefined-behaviour sanitizers."
)
@click.option("--seed", type=click.IntRange(min=0), default=0, help="Seeds the sampled readings.")
def command(folder: Path, target: str | None, sanitize: bool, seed: int) -> None:
    """Build the C in DIR, and compare it with its design and any model.

    Uses the compiler in CC, if that is set. Exits 1 with a counter-example if the C is wrong, or
    if a dead input would leave a mote with a period blind.
    """
    from mdrgen.check.verify.run import verify_output

    with progress_on_stderr() as progress:
        result = verify_output(folder, target, sanitize=sanitize, seed=seed, progress=progress)
    dead, verdict = "\n".join(_dead(result)), "\n".join(_verdict(result, sanitize))
    parts = [_host(result), dead, _target(result), verdict]
    click.echo("\n\n".join(filter(None, parts)))


def _dead(result: "Verification") -> Iterator[str]:
    from mdrgen.program.blindness import Verdict

    for agent, verdicts in result.dead_inputs.items():
        for verdict in dict.fromkeys(verdicts.values()):
            names = listing([name for name in verdicts if verdicts[name] is verdict])
            yield f"{agent} {verdict.value} while one of these is dead: {names}."
        if Verdict.BLIND in verdicts.values():
            yield (
                f"WARNING: {agent} then returns MDR_OK with an answer that no reading can change. "
                "An earlier release designed it: compile it again, or fit it again if it came "
                "from a log."
            )
        elif verdicts:
            yield f"With none left, {agent} returns MDR_NO_READING."


def _host(result: "Verification") -> str:
    headers = ["agents", "promise", "seen", "tried on"]
    rows = [
        (listing(check.agents, 1), _promise(check), _seen(check), _tried(check))
        for check in result.tables
    ]
    return format_table(headers, rows) if rows else ""


def _promise(check: "TableCheck") -> str:
    if not check.has_model:
        return "none: it has no model"
    return f"{check.promise}, UNGUARANTEED" if check.guarantee == "none" else check.promise


def _tried(check: "TableCheck") -> str:
    if check.step in (None, check.host.method):
        return check.host.method
    return f"{check.host.method}; NAME_step on {check.step}"


def _seen(check: "TableCheck") -> str:
    if check.error_rates:
        state, rate = max(check.error_rates.items(), key=lambda pair: pair[1])
        return f"worst error rate {rate:.3g} ({state})"
    if rates := check.host.failure_rates:
        return f"worst failure rate {max(rates):.2%}"
    if check.host.worst_error is not None:
        return f"worst error {error_text(check.host.worst_error)}"
    return "follows its table" if check.guarantee in ("none", "measured") else "no wrong decision"


def _target(result: "Verification") -> str:
    if not result.target or not result.on_target:
        return ""
    unit = result.target.unit
    headers = ["agent", "call", "flash", "RAM", "stack", f"mean {unit}", f"most {unit}", "tried on"]
    rows = []
    for check in result.on_target:
        shown = (f"{figure:,.0f}" for figure in astuple(check.footprint))
        rows.append([check.agent, check.call, *shown, check.coverage.method])
    title = f"On the {result.target.chip}, one call (flash is all that it links in):"
    shared = len({row[0] for row in rows}) < sum(len(check.agents) for check in result.tables)
    note = "\nOne agent was run for each distinct table; the host ran all of them."
    return f"{title}\n{format_table(headers, rows)}{note if shared else ''}"


def _verdict(result: "Verification", sanitize: bool) -> Iterator[str]:
    agents = counted(result.agents, "agent")
    unguaranteed = any(check.guarantee == "none" for check in result.tables)
    verb = "does what its manifest records" if unguaranteed else "keeps its promise"
    if not (has_model := all(check.has_model for check in result.tables)):
        verb = "equals its design"
    raw = f", and converts {result.raw_values:,} raw values rightly" if result.raw_values else ""
    how = " under the sanitizers" if sanitize else ""
    if result.links is not None:
        links = counted(result.links, "link")
        yield f"The fleet's image decides as each agent does, and the radio works on {links}."
    yield f"Verified{how}: the C of {agents} {verb}{raw}."
    if not has_model:
        yield "Nothing is promised of how often that design is right: mdrgen replay measures it."
