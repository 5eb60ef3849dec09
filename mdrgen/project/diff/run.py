"""Compares two output folders."""

from dataclasses import dataclass
from pathlib import Path

from mdrgen.project.diff.interface import Change, changes
from mdrgen.project.diff.links import BrokenLink, broken_links
from mdrgen.project.diff.versions import Version, same_motes
from mdrgen.project.output import read_output


@dataclass(frozen=True)
class Difference:
    """Agents go by their new names, unless they were removed."""

    reflash: dict[str, tuple[str, ...]]
    """The motes that need new firmware, each with what differs in its C."""

    unchanged: tuple[str, ...]
    added: tuple[str, ...]
    removed: tuple[str, ...]
    broken_links: tuple[BrokenLink, ...]
    """If there are none, the motes can be updated one at a time, in any order."""

    changes: tuple[Change, ...]


def diff_outputs(old: Path | str, new: Path | str) -> Difference:
    """Say what it takes to move a fleet from the C in one folder to that in another.

    The folders are only read, and their sources are not needed.
    """
    was, now = (Version(Path(folder), read_output(folder)) for folder in (old, new))
    pairs, reflash, unchanged, changed = same_motes(was, now), {}, [], []
    for before, after in sorted(pairs.items(), key=lambda pair: pair[1]):
        found = changes(was, now, before, after)
        changed += found
        if was.code(before) == now.code(after):
            unchanged.append(now.names[after])
        else:
            differs = {
                "table": _table(was, before) != _table(now, after),
                "links": _links(was, before) != _links(now, after),
                "interface": any(change.what != "promise" for change in found),
            }
            reflash[now.names[after]] = tuple(filter(differs.get, differs)) or ("generated code",)
    kept = set(pairs.values())
    return Difference(
        reflash,
        tuple(unchanged),
        tuple(name for place, name in enumerate(now.names) if place not in kept),
        tuple(name for place, name in enumerate(was.names) if place not in pairs),
        tuple(broken_links(was, now, pairs)),
        tuple(changed),
    )


def _table(version: Version, place: int) -> bytes | None:
    solution = version.build.motes[place].solution
    return solution.table.data if solution else None


def _links(version: Version, place: int) -> set[tuple[int, int, int, bool]]:
    node, ids = version.nodes[place], version.ids
    return {(ids[k.owner], ids[k.asker], k.hash, k.pushed) for k in (*node.asks, *node.serves)}
