"""Readings that cover a diagram, and raw values that cover a sensor's thresholds."""

from collections.abc import Iterator

import numpy as np

from mdrgen.common.arrays import Ints
from mdrgen.program.diagram import Diagram, Node, Ref
from mdrgen.program.sensors import SILENT, UNREAD, SensorSpec
from mdrgen.program.signals import HIGHEST, NO_VALUE
from mdrgen.program.signature import Signature

ODD_READINGS = (SILENT, -2, -128, -256, -32768, 128, 255, 256, 257, 32767)
"""Beside the first state out of range, those that a narrow or signed type would get wrong."""

LANDMARKS = (NO_VALUE, -65536, -32768, -256, 0, 256, 32768, 65536, HIGHEST)
"""Raw values at which a comparison in too narrow a type, or an unsigned one, goes wrong."""


def _edges(node: Node) -> Iterator[tuple[int, Ref]]:
    yield from enumerate(node.branches)
    if node.silent is not None:
        yield SILENT, node.silent


def path_count(diagram: Diagram) -> int:
    counts: list[int] = []
    for node in diagram.nodes:
        counts.append(sum(counts[child] if child >= 0 else 1 for child in node.children))
    return counts[diagram.root] if diagram.nodes else 1


def all_paths(diagram: Diagram, sensors: int) -> Ints:
    """Return a row for each path from the root to an end."""
    ended: list[Ints] = []
    arriving: dict[Ref, list[Ints]] = {}
    start = np.full((1, sensors), UNREAD, np.int16)
    (arriving.setdefault(diagram.root, []) if diagram.nodes else ended).append(start)
    for ref in range(len(diagram.nodes) - 1, -1, -1):
        node, paths = diagram.nodes[ref], np.concatenate(arriving.pop(ref))
        for reading, child in _edges(node):
            paths[:, node.sensor] = reading
            (arriving.setdefault(child, []) if child >= 0 else ended).append(paths.copy())
    return np.concatenate(ended)


def node_paths(diagram: Diagram, sensors: int) -> Ints:
    """Return, for each node, one path that reaches it."""
    paths = np.full((len(diagram.nodes), sensors), UNREAD, np.int16)
    for ref in range(len(diagram.nodes) - 1, -1, -1):
        node = diagram.nodes[ref]
        for reading, child in _edges(node):
            if child >= 0:
                paths[child] = paths[ref]
                paths[child, node.sensor] = reading
    return paths


def edge_paths(diagram: Diagram, sensors: int) -> Ints:
    """Return, for each edge, one path that ends with it."""
    edges = [
        (ref, node.sensor, reading)
        for ref, node in enumerate(diagram.nodes)
        for reading, _ in _edges(node)
    ]
    refs, read, readings = np.array(edges, np.intp).reshape(-1, 3).T
    paths = node_paths(diagram, sensors)[refs]
    paths[np.arange(len(paths)), read] = readings
    return paths


def covering_paths(diagram: Diagram, sensors: int, most: int) -> tuple[Ints, str]:
    """Return all paths or, if there are over `most`, one for each edge; and a phrase for them."""
    if (count := path_count(diagram)) <= most:
        return all_paths(diagram, sensors), f"all {count:,} paths" if count > 1 else "its one path"
    paths = edge_paths(diagram, sensors)
    return paths, f"all {len(paths):,} edges"


def uniform(signature: Signature, count: int, rng: np.random.Generator) -> Ints:
    """Return readings with every state equally likely, so that rare ones are seen too."""
    return rng.integers(0, signature.arities, (count, len(signature.arities))).astype(np.int16)


def odd_rows(signature: Signature, diagram: Diagram) -> Iterator[Ints]:
    """Yield rows that reach each node, and there give no reading or a state out of range."""
    readings = node_paths(diagram, len(signature.arities))
    readings[readings == UNREAD] = 0
    sensors = np.array([node.sensor for node in diagram.nodes], np.intp)
    for odd in (np.array(signature.arities)[sensors], *ODD_READINGS):
        readings[np.arange(len(sensors)), sensors] = odd
        yield readings.copy()


def edge_values(spec: SensorSpec) -> Ints:
    """Return the raw values at and beside each place where a sensor's state may change."""
    (low, high), conversion = spec.limits, spec.conversion
    inner = (*conversion.thresholds, *conversion.missing) if conversion else range(high)
    near = {edge + step for edge in {low, high, *inner, *LANDMARKS} for step in (-1, 0, 1)}
    return np.array(sorted(raw for raw in near if NO_VALUE <= raw <= HIGHEST), np.int64)
