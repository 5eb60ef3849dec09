"""`mdrgen diff`."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

import click

from mdrgen.cli.console import echo_json, format_table
from mdrgen.cli.options import PATH, json_option
from mdrgen.common.errors import CheckError
from mdrgen.common.text import counted, listing

if TYPE_CHECKING:
    from mdrgen.project.diff.run import Difference

_MOST_SHOWN = 40
"""Rows of a table, or names in a list. More would scroll the verdict's reasons off the screen."""

_UPDATED_FIRST = {"new": "asker", "old": "owner"}


@click.command()
@click.argument("old", type=PATH)
@click.argument("new", type=PATH)
@json_option
def command(old: Path, new: Path, as_json: bool) -> None:
    """Compare the output folders OLD and NEW before a roll-out.

    Says which motes need new firmware, and which scales, states and indexes changed. Exits 1 if a
    fleet that is partly updated would lose links.
    """
    from mdrgen.project.diff.run import diff_outputs

    found = diff_outputs(old, new)
    if as_json:
        echo_json(asdict(found))
    else:
        click.echo("\n\n".join(_parts(found)))
    if found.broken_links:
        pairs = {(link.owner, link.asker) for link in found.broken_links}
        raise CheckError(
            f"a mixed fleet would lose links between {counted(len(pairs), 'pair')} of motes; "
            "update both ends of each together"
        )


def _parts(found: "Difference") -> Iterator[str]:
    yield "\n".join(_motes(found))
    alike: dict[tuple[str, str, str], list[str]] = {}
    for change in found.changes:
        key = change.what, change.old or "none", change.new or "none"
        alike.setdefault(key, []).append(change.agent)
    if alike:
        rows = [(listing(agents, 3), *key) for key, agents in alike.items()]
        title = "Check your drivers, and whatever reads the answers, against these changes:"
        yield _table(title, ("motes", "what", "old", "new"), rows)
    links = [
        (k.owner, k.asker, listing(k.sensors, 3), _UPDATED_FIRST[k.asker_runs], k.cause)
        for k in found.broken_links
    ]
    if links:
        title = "These links break between old and new. The asker then takes its peer for silent:"
        yield _table(
            title, ("owner", "asker", "sensors", "if only this end is new", "cause"), links
        )
    elif found.reflash:
        yield "No link breaks, so the motes can be updated in any order."


def _motes(found: "Difference") -> Iterator[str]:
    by_reasons: dict[tuple[str, ...], list[str]] = {}
    for name, reasons in found.reflash.items():
        by_reasons.setdefault(reasons, []).append(name)
    for reasons, names in by_reasons.items():
        yield f"Need new firmware ({', '.join(reasons)}): {listing(names, _MOST_SHOWN)}"
    if not found.reflash:
        yield "No mote needs new firmware."
    elif found.unchanged:
        yield f"{counted(len(found.unchanged), 'mote')} can stay as before."
    if found.added:
        yield f"Added: {listing(found.added, _MOST_SHOWN)}"
        yield "An added mote's links work once it is installed and its neighbours are updated."
    if found.removed:
        yield f"Removed: {listing(found.removed, _MOST_SHOWN)}"


def _table(title: str, headers: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    text = f"{title}\n{format_table(headers, rows[:_MOST_SHOWN])}"
    more = len(rows) - _MOST_SHOWN
    return f"{text}\n--json lists {more:,} more." if more > 0 else text
