"""Writes graphs in Graphviz's DOT. Nodes are numbered, so users' text stands only in labels."""

from collections.abc import Iterable, Mapping

from mdrgen.common.text import printable

Attributes = Mapping[str, str]

_LONGEST_LINE = 200

# In a label, Graphviz gives a meaning to backslashes, as in \N, and to HTML's entities.
_ESCAPES = str.maketrans({"\\": "\\\\", '"': '\\"', "&": "&amp;", "\n": "\\n"})


def label(*lines: str) -> str:
    """Return the value of a label that shows these lines."""
    return "\n".join(
        line if len(line) <= _LONGEST_LINE else f"{line[:_LONGEST_LINE]}..."
        for line in map(printable, lines)
    )


def digraph(
    name: str,
    nodes: Iterable[Attributes],
    edges: Iterable[tuple[int, int, Attributes]],
    caption: str = "",
) -> str:
    """Return a graph whose edges join nodes by their places in `nodes`."""
    font = _listed({"fontname": "Helvetica"})
    lines = [f"digraph {name} {{", f"    node{font};", f"    edge{font};"]
    if caption:
        lines.append(f"    graph{_listed({'label': label(caption), 'fontname': 'Helvetica'})};")
    lines += [f"    n{index}{_listed(node)};" for index, node in enumerate(nodes)]
    lines += [f"    n{tail} -> n{head}{_listed(edge)};" for tail, head, edge in edges]
    return "\n".join([*lines, "}", ""])


def _listed(attributes: Attributes) -> str:
    pairs = ", ".join(f'{key}="{value.translate(_ESCAPES)}"' for key, value in attributes.items())
    return f" [{pairs}]" if pairs else ""
