"""Trees and networks outside the page: as text, as DOT for Graphviz, and as SVG."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from os import PathLike
from pathlib import Path

from mdrgen.backend.codegen.names import agent_names
from mdrgen.common import dot
from mdrgen.common.text import counted, listing, printable
from mdrgen.program.diagram import IMPOSSIBLE, Ref
from mdrgen.program.walk import answer_paths
from mdrgen.project.build import SharedTable
from mdrgen.project.output import read_output
from mdrgen.project.output.atomic import replace_files
from mdrgen.report.markup import asset, fill_markup, text_width
from mdrgen.report.model.network import network_dot
from mdrgen.report.page import groups_of
from mdrgen.report.states import state_picture, states_of
from mdrgen.report.tree import Tree
from mdrgen.report.tree_picture import tree_picture

Folder = str | PathLike[str]

_TIPS = 40
"""Leaves and folded nodes, in a tree that cannot be unfolded further."""

_DOT_LEAVES = 200
"""A larger tree goes to Graphviz as its diagram, in which equal parts stand once."""

_DOT_STYLES: Mapping[str, dot.Attributes] = {
    "own": {"style": "filled", "fillcolor": "#dbe9fb"},
    "peer": {"style": "filled", "fillcolor": "#ece3fa"},
    "unread": {"style": "dashed"},
    "inferred": {"style": "filled,bold", "fillcolor": "#fde6bd", "peripheries": "2"},
    "given": {"style": "filled", "fillcolor": "#dde1e6", "shape": "box"},
    "answer": {"shape": "box"},
    "alarm": {"shape": "box", "style": "filled", "fillcolor": "#fbdedb"},
    "state": {"style": "filled,bold", "fillcolor": "#fde6bd"},
    "impossible": {"shape": "box", "style": "dashed"},
}


def tree_text(folder: Folder, agents: Sequence[str] = ()) -> str:
    """Return each table's tree, or those of `agents`, for a terminal. Large ones are folded.

    A controller has a tree for each state of its memory.
    """
    groups = groups_of(read_output(Path(folder)), agents)
    trees = ["\n".join(map(printable, _lines(group, len(groups)))) for group in groups]
    return "\n\n".join(trees) or "No agent infers anything, so there is no tree."


def write_dot_files(folder: Folder, agents: Sequence[str] = ()) -> list[Path]:
    """Write NAME.tree.dot for each table or each of `agents`, and NAME.network.dot for a model."""
    return _write(folder, agents, _dot_files)


def write_svg_files(folder: Folder, agents: Sequence[str] = ()) -> list[Path]:
    """Write NAME.tree.svg for each table, or for each of `agents`. Large trees are folded."""
    return _write(folder, agents, lambda group: {"tree.svg": _svg(group)})


def _write(
    folder: Folder, agents: Sequence[str], texts: Callable[[SharedTable], Mapping[str, str]]
) -> list[Path]:
    build = read_output(Path(folder))
    names = agent_names([mote.agent.name for mote in build.motes])
    files = {
        f"{names[group.nodes[0]].stem}.{ending}": text.encode()
        for group in groups_of(build, agents)
        for ending, text in texts(group).items()
    }
    replace_files(Path(folder), files)
    return [Path(folder, name) for name in files]


def _heading(group: SharedTable) -> str:
    warning = " (UNGUARANTEED)" if group.solution.evidence.guarantee == "none" else ""
    return f"{group.label}: {group.first.wording.question}{warning}"


def _lines(group: SharedTable, tables: int) -> Iterator[str]:
    yield _heading(group)
    yield from group.first.wording.timing()
    for state in sorted(states_of(group, tables), key=lambda state: state.number):
        if state.title:
            yield from ("", f"{state.title}. {state.belief}".strip())
        yield from _tree_lines(state.tree.likeliest(_TIPS))


def _tree_lines(tree: Tree) -> Iterator[str]:
    paths = answer_paths(tree.diagram)
    waiting = [(0, "", "")]
    while waiting:
        index, lead, indent = waiting.pop()
        (arc, _, share), children = tree.places[index], tree.children.get(index, range(0))
        text = listing(tree.label(arc.to).lines)
        if tree.folded(index):
            text += f"? ... {counted(paths[arc.to], 'path')}"
        if children:
            text += "?"
        elif share:
            text += f"  ({share} of {tree.sample.unit})"
        yield f"{lead}{arc.text} -> {text}" if index else text
        for child in reversed(children):
            fork, rail = ("`- ", "   ") if child == children[-1] else ("|- ", "|  ")
            waiting.append((child, indent + fork, indent + rail))


def _svg(group: SharedTable) -> str:
    """A controller's states come first, and then the tree of each."""
    states, caption = states_of(group, 1), printable(_heading(group))
    machine = state_picture(states) if len(states) > 1 else None
    height, parts = machine.height if machine else 0, []
    for state in states:
        height += 30 if state.title else 0
        picture = tree_picture(state.tree.likeliest(_TIPS), text_width(caption))
        parts.append((state.title, height, picture))
        height += picture.height
    return fill_markup(
        "tree.svg.j2",
        machine=machine,
        parts=parts,
        width=max(machine.width if machine else 0, *(picture.width for _, _, picture in parts)),
        height=height,
        caption=caption,
        style=asset("figures.css"),
    )


def _dot_files(group: SharedTable) -> dict[str, str]:
    """In a controller, each state leads to its tree, and each leaf to the next state."""
    states, label = states_of(group, 1), dot.label
    nodes = [{"label": label(each.title), **_DOT_STYLES["state"]} for each in states if each.title]
    places = {state.number: place for place, state in enumerate(states)}
    edges: list[tuple[int, int, dot.Attributes]] = []
    for state in states:
        tree, first, known = state.tree, len(nodes), dict[Ref, int]()
        refs = [tree.diagram.root]
        shared = answer_paths(tree.diagram)[tree.diagram.root] > _DOT_LEAVES
        if state.title:
            edges.append((places[state.number], first, {}))
        for tail, ref in enumerate(refs, first):  # The list grows as nodes are reached.
            kind, lines, next_state = tree.label(ref)
            nodes.append({"label": label(*lines[:32]), **_DOT_STYLES[kind]})
            if next_state is not None:
                edges.append((tail, places[next_state], {"color": "#b87400"}))
            for arc in tree.arcs(ref):
                if not shared or arc.to == IMPOSSIBLE or arc.to not in known:
                    known[arc.to] = first + len(refs)
                    refs.append(arc.to)
                style = {"style": "dashed"} if arc.silent else {}
                edges.append((tail, known[arc.to], {"label": label(arc.text), **style}))
    files = {"tree.dot": dot.digraph("tree", nodes, edges, _heading(group))}
    if group.first.problem:
        files["network.dot"] = network_dot(group, _DOT_STYLES)
    return files
