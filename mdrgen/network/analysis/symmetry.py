"""Finds the sensors that are interchangeable: swapping them changes no probability or price."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from math import prod

import numpy as np

from mdrgen.common.arrays import Ints
from mdrgen.network.model.graph import reachable
from mdrgen.network.model.network import Count
from mdrgen.network.problem.problem import Problem
from mdrgen.network.problem.reference import channel_outcomes
from mdrgen.program.sensors import SILENT

_MOST_OUTCOMES = 27
"""The most outcomes of a unit of several sensors. A larger one is searched for symmetry within."""

_ROUNDS = 6
"""How many arcs deep two parts are compared. More would find deeper symmetry, slowly."""


@dataclass(frozen=True, eq=False)
class AlikeUnits:
    """Units that can be swapped for each other, so that only counts of their outcomes matter."""

    units: tuple[tuple[int, ...], ...]
    """The sensors of each, in corresponding order. A unit is one sensor, or whole channels."""

    outcomes: Ints
    """(outcomes, sensors of a unit) States, or `SILENT`."""


@dataclass(frozen=True)
class _Vertex:
    """A variable; or a peer or a shared cost, which counts as a parent of its sensors."""

    label: Hashable
    parents: tuple[tuple[Hashable, int], ...]
    """Each with its role, which is the same for parents whose order means nothing."""

    sensor: int | None = None


def groups_of(problem: Problem) -> list[AlikeUnits]:
    """Return groups that hold each sensor once. One that is like no other is a group of its own.

    Colour refinement only proposes the parts of the network to compare. Parts are interchangeable
    when they have equal tables and are joined to the rest in the same way, which proves it.
    """
    vertices = _vertices(problem)
    links: list[list[tuple[Hashable, int]]] = [[] for _ in vertices]
    for index, vertex in enumerate(vertices):
        for role, parent in vertex.parents:
            links[index].append((("from", role), parent))
            links[parent].append((("to", role), index))
    colours = _colours(vertices, links)
    groups = []
    regions = [list(range(len(vertices)))]
    for _ in range(_ROUNDS):
        alike = defaultdict(list)
        for region in regions:
            for part in _parts(_without_rarest(region, colours), links):
                part.sort(key=lambda index: (colours[index], index))
                alike[_signature(part, vertices, links)].append(part)
        regions = []
        for parts in alike.values():
            units = [_sensors(part, vertices) for part in parts]
            if len(parts) > 1 and units[0] and _is_unit(problem, units):
                groups.append(_group(problem, sorted(units)))
            else:
                regions += parts
    grouped = {sensor for group in groups for unit in group.units for sensor in unit}
    groups += [_group(problem, [(s,)]) for s in range(len(problem.sensors)) if s not in grouped]
    return sorted(groups, key=lambda group: group.units[0])


def _vertices(problem: Problem) -> list[_Vertex]:
    network = problem.network
    sensor_of = {sensor.variable: index for index, sensor in enumerate(problem.sensors)}
    inferred = set(problem.inferred)
    contents: dict[Hashable, int] = {}
    tables: dict[int, int] = {}
    vertices = []
    for index, variable in enumerate(network):
        table = variable.table
        roles: Iterable[Hashable]
        if isinstance(table, Count):
            kind, roles = -1 - table.at_least, table.matching
        else:
            if id(table) not in tables:
                content = (table.shape, table.tobytes())
                tables[id(table)] = contents.setdefault(content, len(contents))
            kind, roles = tables[id(table)], range(len(variable.parents))
        parents = list(zip(roles, map(network.position.__getitem__, variable.parents), strict=True))
        label: Hashable = (kind, problem.given.get(variable.name))
        if (number := sensor_of.get(variable.name)) is not None:
            sensor = problem.sensors[number]
            label = (label, sensor.cost, sensor.failure)
            if sensor.peer is not None:
                parents.append(("owner", len(network) + sensor.peer))
            parents += [("shares", len(network) + len(problem.peers) + i) for i in sensor.shared]
        vertices.append(_Vertex(index if variable.name in inferred else label, (*parents,), number))
    vertices += [_Vertex(("peer", peer.cost, peer.loss), ()) for peer in problem.peers]
    return vertices + [_Vertex(("shared", shared.cost), ()) for shared in problem.shared_costs]


_Links = Sequence[Sequence[tuple[Hashable, int]]]


def _colours(vertices: Sequence[_Vertex], links: _Links) -> list[int]:
    """Number the vertices so that those with unlike surroundings differ."""
    colours = _numbered(vertex.label for vertex in vertices)
    for _ in range(_ROUNDS):
        colours = _numbered(
            (colour, _bag((role, colours[other]) for role, other in around))
            for colour, around in zip(colours, links, strict=True)
        )
    return colours


def _numbered(labels: Iterable[Hashable]) -> list[int]:
    numbers: dict[Hashable, int] = {}
    return [numbers.setdefault(label, len(numbers)) for label in labels]


def _bag(items: Iterable[Hashable]) -> Hashable:
    return frozenset(Counter(items).items())


def _without_rarest(region: Sequence[int], colours: Sequence[int]) -> list[int]:
    """Leave out the hubs, so that what hangs on them falls apart."""
    times = Counter(colours[index] for index in region)
    rarest = min(times.values())
    return [index for index in region if times[colours[index]] > rarest]


def _parts(region: Sequence[int], links: _Links) -> Iterator[list[int]]:
    left = set(region)
    for start in region:
        if start in left:
            part = reachable([start], lambda index: (to for _, to in links[index] if to in left))
            left.difference_update(part)
            yield list(part)


def _signature(part: Sequence[int], vertices: Sequence[_Vertex], links: _Links) -> Hashable:
    inside = {index: -1 - place for place, index in enumerate(part)}
    return tuple(
        (vertices[index].label, _bag((role, inside.get(to, to)) for role, to in links[index]))
        for index in part
    )


def _sensors(part: Sequence[int], vertices: Sequence[_Vertex]) -> tuple[int, ...]:
    return tuple(sensor for index in part if (sensor := vertices[index].sensor) is not None)


def _channels(problem: Problem, unit: Sequence[int]) -> list[tuple[int, ...]]:
    return [channel for channel in problem.channels if channel[0] in unit or channel[-1] in unit]


def _is_unit(problem: Problem, units: Sequence[tuple[int, ...]]) -> bool:
    """Say whether these are single sensors, or a few whole channels each."""
    unit = units[0]
    if len(unit) == 1:
        return True
    outcomes = prod(problem.arities[s] + (problem.sensors[s].failure > 0) for s in unit)
    held = sorted(sensor for channel in _channels(problem, unit) for sensor in channel)
    return outcomes <= _MOST_OUTCOMES and held == sorted(unit)


def _group(problem: Problem, units: Sequence[tuple[int, ...]]) -> AlikeUnits:
    unit = units[0]
    if len(unit) == 1:
        states = [*range(problem.arities[unit[0]]), *[SILENT] * problem.may_be_silent(unit[0])]
        return AlikeUnits(tuple(units), np.array(states, np.int16)[:, None])
    outcomes = np.zeros((1, len(unit)), np.int16)
    for channel in _channels(problem, unit):
        delivered = channel_outcomes(problem, channel)
        before = len(outcomes)
        outcomes = np.repeat(outcomes, len(delivered), axis=0)
        outcomes[:, [unit.index(sensor) for sensor in channel]] = np.tile(delivered, (before, 1))
    return AlikeUnits(tuple(units), outcomes)
