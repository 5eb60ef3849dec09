"""The ground network of an agent's problem, drawn from left to right."""

from collections.abc import Mapping
from graphlib import TopologicalSorter
from itertools import pairwise
from typing import NamedTuple

from mdrgen.common.dot import Attributes
from mdrgen.network.formats.dot_writer import write_dot
from mdrgen.network.model.network import Count
from mdrgen.project.build import SharedTable
from mdrgen.report.markup import clipped, text_width

_MOST_DRAWN = 60

_SWEEPS = 12
"""How often the columns are sorted, from each side in turn. More leave fewer crossings."""

_ROW, _BEND, _GAP, _MARGIN = 34, 10, 56, 10
"""In pixels: the room for a variable, for an arc that passes it, and between two columns."""


class Mark(NamedTuple):
    """A variable, by its middle."""

    role: str
    text: str
    title: str
    x: int
    y: int
    width: int


class NetworkPicture(NamedTuple):
    width: int
    height: int
    marks: list[Mark]
    arcs: list[str]
    """SVG paths."""


def roles(group: SharedTable) -> dict[str, str]:
    """Return the variables that are not just hidden, each with its part in the problem."""
    problem, read = group.problem, set(group.sensors_read)
    found = {
        sensor.variable: "unread" if index not in read else "own" if sensor.peer is None else "peer"
        for index, sensor in enumerate(problem.sensors)
    }
    found |= dict.fromkeys(problem.given, "given")
    return found | dict.fromkeys(problem.inferred, "inferred")


def network_picture(group: SharedTable) -> NetworkPicture:
    """Draw the variables nearest to what is inferred, each in a column after its parents."""
    network, given, parts = group.problem.network, group.problem.given, roles(group)
    names = list(group.problem.inferred)
    for name in names:  # The list grows, breadth first.
        near = (*network[name].parents, *network.children[name])
        names += [other for other in near if other not in names][: max(_MOST_DRAWN - len(names), 0)]
    names.sort(key=network.position.__getitem__)
    columns, routes = _layered(
        [[names.index(p) for p in network[n].parents if p in names] for n in names]
    )
    titles = [f"{n}={network[n].states[given[n]]}" if n in given else n for n in names]
    widths = {at: text_width(clipped(title)) + 18 for at, title in enumerate(titles)}
    height = max(sum(_ROW if point in widths else _BEND for point in each) for each in columns)
    xs, ys, halves, left = {}, {}, {}, _MARGIN
    for column in columns:
        half = max(widths.get(point, 0) for point in column) // 2
        rooms = [_ROW if point in widths else _BEND for point in column]
        for row, point in enumerate(column):
            xs[point], halves[point] = left + half, half
            ys[point] = round((sum(rooms[:row]) + rooms[row] / 2) * height / sum(rooms))
        left += 2 * half + _GAP
    arcs = []
    for route in routes:
        path = f"M{xs[route[0]] + widths[route[0]] // 2} {ys[route[0]]}"
        for tail, head in pairwise(route):
            start, end = xs[tail] + halves[tail], xs[head] - halves[head] - 8
            middle = (start + end) // 2
            path += f"H{start}C{middle} {ys[tail]} {middle} {ys[head]} {end} {ys[head]}"
        arcs.append(f"{path}H{xs[route[-1]] - widths[route[-1]] // 2 - 1}")
    marks = []
    for at, (name, title) in enumerate(zip(names, titles, strict=True)):
        role = parts.get(
            name, "combination" if isinstance(network[name].table, Count) else "hidden"
        )
        text = clipped(title)
        marks.append(Mark(role, text, "" if text == title else title, xs[at], ys[at], widths[at]))
    return NetworkPicture(left - _GAP + _MARGIN, height, marks, arcs)


def _layered(parents: list[list[int]]) -> tuple[list[list[int]], list[list[int]]]:
    """Return the points in each column, and those of each arc, by Sugiyama's method.

    Points are the variables, and after them a bend wherever an arc crosses a column.
    """
    depths = [0] * len(parents)
    order = list(TopologicalSorter(dict(enumerate(parents))).static_order())
    for node in order:
        depths[node] = max((depths[parent] + 1 for parent in parents[node]), default=0)
    for node in order:  # A root moves up to its first child, which shortens its arcs.
        if not parents[node]:
            later = [depths[child] for child in order if node in parents[child]]
            depths[node] = min(later, default=1) - 1
    routes = []
    for child, tails in enumerate(parents):
        for tail in tails:
            crossed = range(depths[tail] + 1, depths[child])
            routes.append([tail, *range(len(depths), len(depths) + len(crossed)), child])
            depths += crossed
    columns = [[p for p, each in enumerate(depths) if each == d] for d in range(max(depths) + 1)]
    sides: list[list[list[int]]] = [[[] for _ in depths] for _ in range(2)]
    for tail, head in (pair for route in routes for pair in pairwise(route)):
        sides[0][head].append(tail)
        sides[1][tail].append(head)
    rank = {point: (row + 0.5) / len(each) for each in columns for row, point in enumerate(each)}
    for sweep in range(_SWEEPS + 1):
        for column in columns[:: -1 if sweep % 2 else 1]:
            near = {
                point: [rank[q] for q in sides[sweep % 2][point] or [point]] for point in column
            }
            column.sort(key={point: sum(r) / len(r) for point, r in near.items()}.__getitem__)
            rank |= {point: (row + 0.5) / len(column) for row, point in enumerate(column)}
    return columns, routes


def network_dot(group: SharedTable, styles: Mapping[str, Attributes]) -> str:
    """Return the whole network for Graphviz, with each variable in the style of its role."""
    marks = {name: styles[role] for name, role in roles(group).items()}
    return write_dot(group.problem.network, marks)
