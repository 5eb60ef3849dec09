"""Writes a network's structure in Graphviz's DOT."""

from collections.abc import Mapping
from types import MappingProxyType

from mdrgen.common.dot import Attributes, digraph, label
from mdrgen.network.model.network import Count, Network


def write_dot(network: Network, marks: Mapping[str, Attributes] = MappingProxyType({})) -> str:
    """Return a network's structure, with more attributes for the variables in `marks`."""
    nodes = [
        {
            "label": label(variable.name),
            **({"shape": "hexagon"} if isinstance(variable.table, Count) else {}),
            **marks.get(variable.name, {}),
        }
        for variable in network
    ]
    position = network.position
    return digraph(
        "network", nodes, ((position[p], position[v.name], {}) for v in network for p in v.parents)
    )
