"""Finds the links that do not work while one end has the old firmware and the other the new."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

from mdrgen.backend.radio.policy import Link, wire_format
from mdrgen.backend.radio.wire import link_hash
from mdrgen.common.text import listing
from mdrgen.project.diff.versions import Version


@dataclass(frozen=True)
class BrokenLink:
    """Readings that an asker needs, and that their owner does not send with the other firmware."""

    owner: str
    asker: str
    asker_runs: Literal["old", "new"]
    """The names and the sensors are those of this build."""

    sensors: tuple[str, ...]
    cause: str


def broken_links(old: Version, new: Version, pairs: Mapping[int, int]) -> list[BrokenLink]:
    """An added mote has no old firmware, so its links are not counted. A removed one's are."""
    broken = []
    directions: list[tuple[Literal["old", "new"], Version, Version, Mapping[int, int]]] = [
        ("old", old, new, pairs),
        ("new", new, old, {after: before for before, after in pairs.items()}),
    ]
    for age, own, other, places in directions:
        for link in (link for node in own.nodes for link in node.asks):
            if link.asker not in places or (age == "new" and link.owner not in places):
                continue
            if cause := _cause(link, own, other, places, age):
                owner, asker = own.names[link.owner], own.names[link.asker]
                broken.append(BrokenLink(owner, asker, age, link.sensors, cause))
    return broken


def _cause(
    link: Link, own: Version, other: Version, places: Mapping[int, int], age: str
) -> str | None:
    """Say why the owner does not serve this link when it runs the `other` build."""
    if link.owner not in places:
        return "the owner was removed"
    if wire_format(own.build) != wire_format(other.build):
        return "the wire format changed"
    if any(own.ids[end] != other.ids[places[end]] for end in (link.owner, link.asker)):
        return "a node id changed"
    periods = {version.build.deployment.period for version in (own, other)} - {None}
    if len(periods) > 1:
        return "the period changed, so rounds have other numbers"
    served = [k for k in other.nodes[places[link.asker]].asks if k.owner == places[link.owner]]
    if any(k.hash == link.hash for k in served):
        return None
    before, after = own.build.deployment.sensors, other.build.deployment.sensors
    changed = [
        name
        for name in link.sensors
        if name in after and link_hash([before[name]]) != link_hash([after[name]])
    ]
    if changed:
        return f"the states of {listing(changed, 3)} changed their meaning"
    if any(set(k.sensors) == set(link.sensors) for k in served):
        return "in wire format 1 a link also depends on its owner's other sensors, and on pushing"
    if any(set(k.sensors) & set(link.sensors) for k in served):
        return "other sensors travel together"
    return "only the old asker needs it" if age == "old" else "only the new asker needs it"
