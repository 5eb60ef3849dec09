"""Where each part of a tree is drawn, and the data from which the page's script draws more."""

from itertools import accumulate
from math import ceil, sqrt
from typing import NamedTuple

from mdrgen.common.text import listing
from mdrgen.report.markup import clipped, text_width
from mdrgen.report.tree import Arc, Label, Tree, reached

_TIPS = (24, 18, 14, 10, 7)
"""The numbers of leaves and folded nodes to try, until a tree fits."""

_MOST_LINES = 8

_SPACING = _GAP, _MARGIN, _LEAST_WIDTH, _BETWEEN_LEVELS = 10, 12, 52, 62
"""In pixels. Between two levels are a share, a bend and the label of an arc."""

Outline = list[tuple[float, float]]
"""A subtree's left and right edge at each level, from the middle of its root."""


class Box(NamedTuple):
    kind: str
    lines: tuple[str, ...]
    title: str
    """The whole text, if the lines are cut short."""

    width: int
    height: int
    next_state: int | None


class Tag(NamedTuple):
    """The label on an arc."""

    text: str
    silent: bool
    width: int


class Drawn(NamedTuple):
    """A place, by the middle of its top edge."""

    x: int
    y: int
    box: Box
    tag: Tag
    parent: "Drawn | None"
    thickness: float
    note: str


class TreePicture(NamedTuple):
    width: int
    height: int
    places: list[Drawn]


class TreeFigure(NamedTuple):
    picture: TreePicture
    kinds: set[str]
    """The kinds of node, leaf and arc that the whole tree has, for the legend."""

    data: dict[str, object]
    """The diagram with each distinct label once, and the likeliest way to unfold it."""


def tree_figure(tree: Tree, width: int) -> TreeFigure:
    """Return a tree for the page. It starts with as much unfolded as fits a width in pixels."""
    for tips in _TIPS:
        shown = tree.likeliest(tips)
        picture = tree_picture(shown)
        if picture.width <= width and (shown.whole or len(shown.places) <= 30):
            break
    labels: dict[Label, int] = {}
    tags: dict[Tag, int] = {}
    nodes = {}
    for ref in reached(tree.diagram):
        nodes[ref] = [labels.setdefault(tree.label(ref), len(labels))]
        for arc in tree.arcs(ref):
            nodes[ref] += [tags.setdefault(_tag(arc), len(tags)), arc.to]
    kinds = {label.kind for label in labels} | {"silent" for tag in tags if tag.silent}
    data = {
        "root": tree.diagram.root,
        "nodes": nodes,
        "boxes": list(map(_box, labels)),
        "tags": list(tags),
        "likeliest": list(tree.children),
        "shown": len(shown.children),
        "weights": [_thickness(place.share) for place in tree.places],
        "notes": [place.note for place in tree.places],
        "unit": tree.sample.unit,
        "spacing": _SPACING,
    }
    return TreeFigure(picture, kinds | {"shares" for place in tree.places if place.note}, data)


def tree_picture(tree: Tree, least_width: float = 0) -> TreePicture:
    """Lay a tree out from the top down. templates/report/tree.js does the same as it unfolds."""
    boxes = [_box(tree.label(place.arc.to)) for place in tree.places]
    tags = [_tag(place.arc) for place in tree.places]
    widths = [max(box.width, tag.width, _LEAST_WIDTH) for box, tag in zip(boxes, tags, strict=True)]
    xs, outline = _pack(tree, widths)
    left, right = min(edge for edge, _ in outline), max(edge for _, edge in outline)
    width = ceil(max(right - left, least_width)) + 2 * _MARGIN
    parents = {child: parent for parent, run in tree.children.items() for child in run}
    xs[0], levels, tallest = (width - left - right) / 2, [0] * len(boxes), [0] * len(outline)
    for child, parent in parents.items():
        xs[child], levels[child] = xs[parent] + xs[child], levels[parent] + 1
    for box, level in zip(boxes, levels, strict=True):
        tallest[level] = max(tallest[level], box.height)
    tops = list(accumulate((height + _BETWEEN_LEVELS for height in tallest), initial=_MARGIN))
    drawn: list[Drawn] = []
    for at, (_, share, words) in enumerate(tree.places):
        note = "" if at in tree.children else f"{'+' * tree.folded(at)} {words}".strip()
        x, y, above = int(xs[at]), tops[levels[at]], drawn[parents[at]] if at else None
        drawn.append(Drawn(x, y, boxes[at], tags[at], above, _thickness(share), note))
    return TreePicture(width, tops[-1] - _BETWEEN_LEVELS + 2 * _MARGIN, drawn)


def _pack(tree: Tree, widths: list[int]) -> tuple[list[float], Outline]:
    """Push siblings together until their outlines meet. Offsets are from each one's parent."""
    offsets = [0.0] * len(widths)
    outlines: dict[int, Outline] = {}
    for place in reversed(range(len(widths))):
        below: Outline = []
        run = tree.children.get(place, range(0))
        for child in run:
            outline = outlines.pop(child)
            facing = zip(below, outline, strict=False)
            offsets[child] = shift = max((a[1] + _GAP - b[0] for a, b in facing), default=0.0)
            below = [
                (below[level][0] if level < len(below) else left + shift, right + shift)
                for level, (left, right) in enumerate(outline)
            ] + below[len(outline) :]
        middle = offsets[run[-1]] / 2 if run else 0.0
        for child in run:
            offsets[child] -= middle
        own = (-widths[place] / 2, widths[place] / 2)
        outlines[place] = [own, *((left - middle, right - middle) for left, right in below)]
    return offsets, outlines[0]


def _box(label: Label) -> Box:
    lines = list(map(clipped, label.lines[:_MOST_LINES]))
    if len(label.lines) > _MOST_LINES:
        lines[-1] = f"and {len(label.lines) - _MOST_LINES + 1:,} more"
    width = text_width(*lines) + (22 if label.kind in ("own", "peer") else 12)
    title = "" if tuple(lines) == label.lines else listing(label.lines, 64)
    return Box(label.kind, tuple(lines), title, width, 10 + 15 * len(lines), label.next_state)


def _tag(arc: Arc) -> Tag:
    return Tag(clipped(arc.text), arc.silent, text_width(clipped(arc.text)) + 4)


def _thickness(share: float) -> float:
    return round(1 + 3.5 * sqrt(share), 1)
