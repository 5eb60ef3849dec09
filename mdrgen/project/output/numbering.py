"""Keeps a recompile from changing the node ids of motes that may already be in the field."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import reduce
from itertools import chain
from operator import getitem
from pathlib import Path

import msgspec

from mdrgen.backend.codegen.files import MANIFEST
from mdrgen.common import limits
from mdrgen.common.errors import InputError, Place
from mdrgen.common.text import listing
from mdrgen.project.deployment.deployment import Deployment
from mdrgen.project.deployment.nodes import RETIRED, nodes_table
from mdrgen.project.output.record import RECORD

_MOTE_LISTS = {RECORD: ("build", "deployment", "agents"), MANIFEST: ("radio", "nodes")}
"""Where each file lists the motes. That is the same in every release's format."""


class _NumberedMote(msgspec.Struct, frozen=True):
    """An agent in the record, or a node in the manifest, which calls its sensors ports."""

    name: str
    node: int | None = None
    sensors: tuple[str, ...] = ()
    ports: tuple[str, ...] = ()


def check_node_ids(deployment: Deployment, folder: Path) -> list[str]:
    """Refuse a deployment that changes what an id of the folder's earlier build stands for.

    Return a note for the user if ids have become free. A lone agent has no radio, and so no id.
    """
    earlier = _earlier(folder)
    if len(earlier) < 2 or len(deployment.agents) < 2:
        return []
    ids = dict(zip((agent.name for agent in deployment.agents), deployment.node_ids, strict=True))
    kept = _kept_ids(deployment, earlier)
    changes = [
        f"{name} from {kept[name]} to {ids[name]}" for name in kept if ids[name] != kept[name]
    ]
    staying = set(kept.values())
    left = {node: mote.name for node, mote in earlier.items() if node not in staying}
    changes += [
        f"{agent.name} onto {node}, which was {left[node]}'s"
        for agent, node in zip(deployment.agents, deployment.node_ids, strict=True)
        if node in left and agent.name not in kept and agent.node is None
    ]
    if changes:
        raise InputError(
            f"this compile would move node ids: {listing(changes, most=5)}. A mote that keeps its "
            "id would run another's table, so nothing was written. To keep the ids, put this table "
            "at the end of the deployment file, in place of any [nodes] there. If no mote has "
            f"been given an id yet, compile with --renumber.\n\n{_table(deployment, kept, left)}",
            Place(str(folder)),
        )
    if free := sorted(left.keys() - ids.values() - set(deployment.retired_nodes)):
        return [
            f"No agent has the node id of {listing([left[node] for node in free])} now. To keep "
            f"a later agent from getting it, add {free} to `{RETIRED}` under [nodes]."
        ]
    return []


def _kept_ids(deployment: Deployment, earlier: dict[int, _NumberedMote]) -> dict[str, int]:
    """Return the earlier id of each agent that stays. One that was renamed has the same sensors."""
    by_name = {mote.name: node for node, mote in earlier.items()}
    names = {agent.name for agent in deployment.agents}
    by_sensors = {
        frozenset(mote.sensors or mote.ports): node
        for node, mote in earlier.items()
        if mote.name not in names and (mote.sensors or mote.ports)
    }
    found = (
        (agent.name, by_name.get(agent.name, by_sensors.get(frozenset(agent.sensors))))
        for agent in deployment.agents
    )
    return {name: node for name, node in found if node is not None}


def _table(deployment: Deployment, kept: dict[str, int], left: dict[int, str]) -> str:
    """Pin every agent. A new one keeps an id that the user gave it, or gets one never used."""
    ids, staying = dict(kept), set(kept.values())
    for agent, node in zip(deployment.agents, deployment.node_ids, strict=True):
        if agent.node is not None and node not in staying:
            ids.setdefault(agent.name, node)
    retired = {*left, *deployment.retired_nodes}.difference(ids.values())
    unused = _unused([*ids.values(), *retired])
    pins = [(a.name, ids[a.name] if a.name in ids else next(unused, 0)) for a in deployment.agents]
    return nodes_table(pins, list(retired))


def _unused(used: Sequence[int]) -> Iterator[int]:
    """Begin above the highest id, since a gap below it may be that of a mote that left before."""
    taken, highest = set(used), max(used)
    order = chain(range(highest + 1, limits.NODES), range(highest + 1))
    return (node for node in order if node not in taken)


def _earlier(folder: Path) -> dict[int, _NumberedMote]:
    """Return a folder's motes by id. The manifest stands in for a record that is lost."""
    for file, keys in _MOTE_LISTS.items():
        with suppress(OSError, ValueError, RecursionError, LookupError, TypeError):
            listed = reduce(getitem, keys, msgspec.json.decode((folder / file).read_bytes()))
            if motes := msgspec.convert(listed, list[_NumberedMote]):
                return {at if m.node is None else m.node: m for at, m in enumerate(motes)}
    return {}
