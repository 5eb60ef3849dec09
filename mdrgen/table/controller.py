"""A controller as a diagram: the table of a mote that remembers and sleeps.

Its root reads the state of the memory as if that were one more sensor, and each answer is an
`Action`. A controller with one state of memory has no such root.
"""

from collections.abc import Sequence
from typing import NamedTuple

from mdrgen.problem.problem import Problem
from mdrgen.table.diagram import Diagram, DiagramBuilder, Node, Ref


class Action(NamedTuple):
    decision: int
    sleep: int
    """In rounds, at least 1."""

    state: int
    """What the memory holds next. State 0 is a fresh start."""


def controller_diagram(problem: Problem, builder: DiagramBuilder, starts: Sequence[Ref]) -> Diagram:
    """Finish a diagram, given where each state of the memory starts."""
    if len(starts) == 1:
        return builder.finish(starts[0])
    return builder.finish(builder.node(Node(len(problem.sensors), tuple(starts))))


def state_diagrams(problem: Problem, diagram: Diagram) -> list[Diagram]:
    """Return an ordinary diagram for each state of the memory. They keep the same numbering."""
    nodes = diagram.nodes
    if problem.remembers and nodes and nodes[-1].sensor == len(problem.sensors):
        return [Diagram(nodes[:-1], diagram.answers, start) for start in nodes[-1].branches]
    return [diagram]
