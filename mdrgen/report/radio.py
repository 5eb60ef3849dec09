"""Who asks whom and how often: a grid, a fleet's map, and one mote's round of messages."""

from collections.abc import Iterator, Sequence
from itertools import count
from math import ceil, sqrt
from typing import NamedTuple

import numpy as np

from mdrgen.backend.radio.policy import Link, MoteLinks
from mdrgen.common.text import listing, number_text, percent
from mdrgen.program.wording import Figure
from mdrgen.project.build import Build, SharedTable
from mdrgen.report.markup import Cell, clipped, motes_cell, text_width

_MOST_IN_GRID, _MOST_ON_MAP, _MOST_LINES, _MOST_IN_EXCHANGE = 24, 5000, 20_000, 8

_PITCH, _COLOURS = 12, 6

_SHADES = (0.01, 0.1, 0.5, 1.0)
"""A line is drawn in the first shade that its rate does not pass."""


class FleetMap(NamedTuple):
    width: int
    height: int
    motes: list[tuple[int, int, str, str]]
    """Each one's x, y, colour and name."""

    lines: dict[float, str]
    """Each shade's SVG path, by its highest rate."""

    colours: dict[str, Cell]
    """The largest groups of motes."""


class RadioView(NamedTuple):
    figures: list[Figure]
    """Empty if nothing is sent."""

    owners: list[str]
    askers: dict[str, list[Cell]]
    """For a small fleet: each mote that asks, and how often it needs each of the `owners`."""

    map: FleetMap | None


def radio_view(
    build: Build, nodes: Sequence[MoteLinks], groups: Sequence[SharedTable]
) -> RadioView:
    names = [mote.agent.name for mote in build.motes]
    links = [link for node in nodes for link in node.asks]
    askers, owners = sorted({one.asker for one in links}), sorted({one.owner for one in links})
    pushes = sum(node.pushes for node in nodes)
    requests = sum(node.expected_requests for node in nodes)
    steps = max(node.steps(node.expected_requests) for node in nodes)
    figures = [
        Figure("Pushes", number_text(pushes), "in each round"),
        Figure("Requests", number_text(requests), "in a round, on average"),
        Figure("Links used", number_text(pushes + requests), f"of {len(links):,}, on average"),
        Figure("Packets", number_text(pushes + 2 * requests), "in a round, if none is lost"),
        Figure("Radio steps", number_text(steps), "in a mean round of the busiest mote"),
    ]
    if max(len(askers), len(owners)) > _MOST_IN_GRID:
        drawn = len(nodes) <= _MOST_ON_MAP and len(links) <= 2 * _MOST_LINES
        return RadioView(figures, [], {}, _map(names, links, groups) if drawn else None)
    grid = {names[asker]: [_need(nodes[asker], owner) for owner in owners] for asker in askers}
    return RadioView(figures if links else [], [names[owner] for owner in owners], grid, None)


def _need(asker: MoteLinks, owner: int) -> Cell:
    """List every link from one owner, whose sensors may be asked for apart."""
    links = sorted((link for link in asker.asks if link.owner == owner), key=lambda one: -one.rate)
    text = " + ".join("pushed" if link.pushed else percent(link.rate) for link in links)
    return Cell(text, bar=min(sum(link.rate for link in links), 1))


def _map(names: Sequence[str], links: Sequence[Link], groups: Sequence[SharedTable]) -> FleetMap:
    rates: dict[tuple[int, int], float] = {}
    for link in links:
        pair = min(link.asker, link.owner), max(link.asker, link.owner)
        rates[pair] = max(rates.get(pair, 0.0), min(link.rate, 1.0))
    found = places(len(names), list(rates))
    points = [(round((x + 1) * _PITCH), round((y + 1) * _PITCH)) for x, y in found]
    lines = dict.fromkeys(_SHADES, "")
    for (a, b), rate in rates.items():
        lines[min(s for s in _SHADES if rate <= s)] += "M{} {}L{} {}".format(*points[a], *points[b])
    colours = {f"c{rank}": group.names for rank, group in enumerate(groups[:_COLOURS])}
    colour = {name: each for each, members in colours.items() for name in members}
    motes = [(*at, colour.get(n, f"c{_COLOURS}"), n) for at, n in zip(points, names, strict=True)]
    width, height = (max(axis) + _PITCH for axis in zip(*points, strict=True))
    return FleetMap(width, height, motes, lines, {c: motes_cell(m) for c, m in colours.items()})


def places(size: int, pairs: Sequence[tuple[int, int]]) -> list[tuple[float, float]]:
    """Put linked motes near each other, from (0, 0) up, with no two in the same unit square.

    This is multidimensional scaling of the hops to a few far-apart pivots. Motes that form a line,
    or several separate parts, are set out in rows.
    """
    graph: list[list[int]] = [[] for _ in range(size)]
    for a, b in pairs:
        graph[a].append(b)
        graph[b].append(a)
    hops = [_hops(graph, 0)]
    while len(hops) < 24:
        hops.append(_hops(graph, int(np.min(hops, axis=0).argmax())))
    squares = np.square(hops, dtype=float)
    squares -= squares.mean(axis=0)
    axes, strengths, _ = np.linalg.svd((squares - squares.mean(axis=1)[:, None]).T, False)
    if np.min(hops) < 0 or strengths[1] < 0.01 * strengths[0]:
        columns = ceil(sqrt(2 * size))
        rows = (divmod(mote, columns) for mote in range(size))
        return [(2.0 * (columns - 1 - x if y % 2 else x), 2.0 * y) for y, x in rows]
    found = axes[:, :2] * np.sqrt(strengths[:2]) * np.where(axes[0, :2] > 0, -1, 1)
    found *= sqrt(4 * size / np.ptp(found, axis=0).prod())  # Leave room for the links.
    taken: dict[tuple[int, int], tuple[float, float]] = {}
    searches: dict[tuple[int, int], Iterator[tuple[int, int]]] = {}
    for x, y in np.round(found, 3).tolist():
        rings = ((a, s * (r - abs(a))) for r in count() for a in range(-r, r + 1) for s in (-1, 1))
        steps = searches.setdefault((round(x), round(y)), rings)
        a, b = next((a, b) for a, b in steps if (round(x) + a, round(y) + b) not in taken)
        taken[round(x) + a, round(y) + b] = x + a, y + b
    left, top = map(min, zip(*taken.values(), strict=True))
    return [(x - left, y - top) for x, y in taken.values()]


def _hops(graph: Sequence[Sequence[int]], start: int) -> list[int]:
    """Return each mote's distance from `start`, or -1 if no path leads there."""
    hops, order = [-1] * len(graph), [start]
    hops[start] = 0
    for mote in order:  # The list grows, breadth first.
        for other in graph[mote]:
            if hops[other] < 0:
                hops[other] = hops[mote] + 1
                order.append(other)
    return hops


class Exchange(NamedTuple):
    """One agent's round as a sequence diagram, after Kim and Lesser's Figure 9."""

    width: int
    height: int
    pitch: int
    lanes: list[tuple[int, str, str]]
    """Each mote's x, name and label. The asker's comes first."""

    messages: list[tuple[int, int, int, str, bool]]
    """Each one's first x, last x, y and text, and whether it is always sent."""


def exchange(build: Build, asks: Sequence[Link]) -> Exchange | None:
    """Pushes come first, then requests from the likeliest. The rest are left out."""
    if not asks:
        return None
    links = sorted(asks, key=lambda link: (not link.pushed, -link.rate))[:_MOST_IN_EXCHANGE]
    motes = [links[0].asker, *dict.fromkeys(link.owner for link in links)]
    names = [build.motes[mote].agent.name for mote in motes]
    carried = [
        clipped(f"{'push' if k.pushed else 'reply'}: {listing(k.sensors, 1)}") for k in links
    ]
    pitch = max(text_width(*map(clipped, names), *carried) + 30, 130)
    xs = {mote: pitch // 2 + pitch * lane for lane, mote in enumerate(motes)}
    messages, y = [], 58
    for link, text in zip(links, carried, strict=True):
        asker, owner = xs[link.asker], xs[link.owner]
        if not link.pushed:
            messages.append((asker, owner, y, f"request, in {percent(link.rate)}", False))
            y += 20
        messages.append((owner, asker, y, text, link.pushed))
        y += 30
    lanes = [(x, name, clipped(name)) for x, name in zip(xs.values(), names, strict=True)]
    return Exchange(pitch * len(motes), y - 14, pitch, lanes, messages)
