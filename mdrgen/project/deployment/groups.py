"""The [groups] tables: costs that several sensors share."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import replace

from mdrgen.project.deployment.deployment import Deployment
from mdrgen.project.deployment.entry import Entry
from mdrgen.project.deployment.patterns import Names, PatternMatch, rules_by_variable
from mdrgen.project.deployment.sensors import read_cost
from mdrgen.schemata.names import ground_name


def with_groups(deployment: Deployment, table: Entry, names: Names) -> Deployment:
    """Put each physical sensor in the groups that list it."""
    specs = {**deployment.sensors, **deployment.inputs}
    costs = {}
    for group, entry in table.table().items():
        keys = entry.table(("sensors", "cost"))
        if "cost" not in keys or not entry.get("sensors").items():
            raise entry.error('needs its sensors and its cost: sensors = ["a", "b"] and cost = 15')
        cost, members = read_cost(keys["cost"]), _members(group, keys["sensors"], names, deployment)
        for sensor, name in members.items():
            specs[sensor] = replace(specs[sensor], groups=(*specs[sensor].groups, name))
            costs[name] = cost
    return replace(
        deployment,
        sensors={name: specs[name] for name in deployment.sensors},
        inputs={name: specs[name] for name in deployment.inputs},
        groups=costs,
    )


def _members(group: str, listed: Entry, names: Names, deployment: Deployment) -> dict[str, str]:
    """Return the name of the group that each listed sensor is in.

    A parameter that several patterns use makes a group for each individual, such as `sht4x(lab)`.
    """
    matches: list[Mapping[str, list[PatternMatch]]] = []
    for item in listed.items():
        pattern = replace(item, value={item.name(): True}, path=listed.path)
        matches.append(rules_by_variable(pattern, names, deployment.inputs))
    uses = Counter(p for found in matches for p in next(iter(found.values()))[0].binding)
    common = [p for p, count in uses.items() if count == len(matches) > 1 and p.isidentifier()]
    members = {}
    for item, found in zip(listed.items(), matches, strict=True):
        owned = [name for name in found if name in deployment.sensors or name in deployment.inputs]
        if not owned:
            raise item.error(f"no agent has {item.name()} among its sensors")
        physical = [
            name
            for name in owned
            if name in deployment.inputs or not deployment.sensors[name].signal
        ]
        if not physical:
            raise item.error(f"{owned[0]} is a derived signal; list the sensors that it reads")
        for name in physical:
            members[name] = ground_name(group, [found[name][0].binding[p] for p in common])
    return members
