"""`mdrgen explain`: the readings behind one answer of a mote, and the reason for it."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

import click

from mdrgen.cli.console import echo_json, format_table
from mdrgen.cli.options import folder_argument, json_option
from mdrgen.common.text import counted, listing, printable

if TYPE_CHECKING:
    from mdrgen.check.explain.run import Explanation

_MOST_OUTPUTS = 3
"""More columns of probabilities than this would not fit a terminal; --json has them all."""


@click.command("explain")
@folder_argument
@click.argument("trace", nargs=-1)
@click.option("--agent", metavar="NAME", help="Who logged it. Needed only if agents are alike.")
@json_option
def command(folder: Path, trace: Sequence[str], agent: str | None, as_json: bool) -> None:
    """Print the readings and the reason for a logged answer.

    TRACE is the bytes that NAME_record or NAME_summarize wrote, in hexadecimal. DIR is the folder
    that the mote's firmware was built from. With no TRACE, it prints each mote's whole program.
    """
    from mdrgen.check.explain.run import explain_trace, inferring
    from mdrgen.project.output import read_output

    if not trace:
        texts = {
            mote.agent.name: str(mote.program) for mote in inferring(read_output(folder), agent)
        }
        echo_json(texts) if as_json else click.echo("\n\n".join(texts.values()))
        return
    found = explain_trace(folder, " ".join(trace), agent)
    if as_json:
        echo_json(asdict(found))
        return
    ending = f"answered {found.answer}" if found.answer else f"gave no answer: {found.status}"
    title = printable(f"{found.agent}, with table {found.table}, {ending}.")
    click.echo("\n\n".join([title, _table(found), "\n".join(map(printable, _reasons(found)))]))


def _table(found: "Explanation") -> str:
    """Show how each reading moved the probabilities of the answer and the likeliest outputs."""
    chances, answer = found.chances, found.answer or ""
    events = sorted(chances, key=lambda e: (not answer.startswith(f"{e} ("), -chances[e][-1]))
    events = events[:_MOST_OUTPUTS]
    start = "before" if found.memory_state is None else "memory"
    rows = [[start, "-", "-" if found.memory_state is None else f"state {found.memory_state}"]]
    rows += [[each.sensor, _number(each.value), each.state or "-"] for each in found.readings]
    if not events and found.memory_state is None:
        del rows[0]
    for place, row in enumerate(rows):
        row += [f"{chances[e][place]:.4g}" if place < len(chances[e]) else "-" for e in events]
    return format_table(["read", "value", "state", *(f"P({event})" for event in events)], rows)


def _reasons(found: "Explanation") -> Iterator[str]:
    conditions = [f"{reading.sensor} {reading.condition}" for reading in found.readings]
    if found.memory_state is not None:
        conditions.insert(0, f"it woke in state {found.memory_state} of its memory")
    yield f"Reason: {'; '.join(conditions) or 'the answer is always the same'}."
    if found.status == "MDR_IMPOSSIBLE":
        yield "The model gives these readings probability zero."
    elif found.status == "MDR_NO_READING":
        yield "The table has no branch for that silence" + (
            ": see `failure` and `most_silent`." if found.chances else "."
        )
    sensors = {reading.sensor for reading in found.readings}
    if others := [f"{n} = {_number(v)}" for n, v in found.inputs.items() if n not in sensors]:
        yield f"Read for derived signals: {', '.join(others)}."
    if found.answer and found.unread:
        yield f"Not needed: {listing(found.unread)}."
    if found.sleep:
        yield f"The answer stands for {counted(found.sleep, 'round')}."


def _number(value: float | None) -> str:
    return "-" if value is None else f"{value:.10g}"
