"""A controller as a diagram: the table of a mote that remembers and sleeps.

Its root reads the state of the memory as if that were one more sensor, and each answer is an
`Action`. A controller with one state of memory has no such root.
"""

from collections.abc import Sequence

from mdrgen.program.diagram import Diagram, DiagramBuilder, Node, Ref
from mdrgen.program.signature import Signature


def controller_diagram(
    signature: Signature, builder: DiagramBuilder, starts: Sequence[Ref]
) -> Diagram:
    """Finish a diagram, given where each state of the memory starts."""
    if len(starts) == 1:
        return builder.finish(starts[0])
    return builder.finish(builder.node(Node(len(signature.arities), tuple(starts))))


def state_diagrams(signature: Signature, diagram: Diagram) -> list[Diagram]:
    """Return an ordinary diagram for each state of the memory. They keep the same numbering."""
    starts = diagram.entries(len(signature.arities))
    if starts == (diagram.root,):
        return [diagram]
    return [Diagram(diagram.nodes[:-1], diagram.answers, start) for start in starts]
