"""The [nodes] table, which pins the ids that motes have on the radio."""

from collections.abc import Sequence
from dataclasses import replace

from mdrgen.common import limits
from mdrgen.common.errors import suggest
from mdrgen.common.text import toml_key
from mdrgen.project.deployment.deployment import Deployment
from mdrgen.project.deployment.entry import Entry

RETIRED = "retired"
"""The key of the ids that no agent may get. Its value is a list, so an agent can have this name."""


def with_node_ids(deployment: Deployment, table: Entry) -> Deployment:
    """Record the ids that the table pins and retires."""
    names = dict.fromkeys(agent.name for agent in deployment.agents)
    pinned: dict[str, int] = {}
    retired: list[int] = []
    taken: dict[int, Entry] = {}
    for name, entry in table.table().items():
        if name == RETIRED and (name not in names or isinstance(entry.value, list)):
            retired = [_take(item, taken) for item in entry.items()]
        elif name in names:
            pinned[name] = _take(entry, taken)
        else:
            raise entry.error(
                f"there is no agent {name!r}{suggest(name, names) or '.'} If it has left, put "
                f"its id in the list {RETIRED} = [...], so that no other agent gets it"
            )
    if not taken:
        return deployment
    if len(names) + len(retired) > limits.NODES:
        raise table.error(f"leaves too few of the {limits.NODES:,} node ids for the agents")
    agents = (replace(agent, node=pinned.get(agent.name)) for agent in deployment.agents)
    return replace(deployment, agents=tuple(agents), retired_nodes=tuple(sorted(retired)))


def nodes_table(ids: Sequence[tuple[str, int]], retired: Sequence[int]) -> str:
    """Return the TOML that pins these ids."""
    lines = [f"{toml_key(name)} = {node}" for name, node in ids]
    if retired and all(name != RETIRED for name, _ in ids):
        lines.append(f"{RETIRED} = {sorted(retired)}")
    return "\n".join(["[nodes]", *lines])


def _take(entry: Entry, taken: dict[int, Entry]) -> int:
    node = entry.integer(0, limits.NODES - 1)
    if taken.setdefault(node, entry) is not entry:
        raise entry.error(f"id {node} is also under {taken[node].where}; each needs its own")
    return node
