"""The nodes of a program, and the decision diagram: a tree whose equal parts are stored once.

A controller's root tests the state of its memory, as if that were one more sensor, and each of its
answers is an `Action`. A controller with one state of memory has no such root.
"""

from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

Ref = int
"""Where a branch leads: a node's index from 0 up, `IMPOSSIBLE`, or `answer_ref(index)`."""

IMPOSSIBLE: Ref = -1
"""Ends exactly the paths whose readings have probability zero."""

Answer = tuple[int, ...]
"""A code per output under a bound; else one number, the alarm's bits or the likeliest output."""


def answer_ref(index: int) -> Ref:
    return -2 - index


def answer_index(ref: Ref) -> int:
    return -2 - ref


@dataclass(frozen=True, slots=True)
class Node:
    """Read a sensor, and follow the branch of its state.

    `silent` is the branch for no reading. Without one, a silence ends the decision with
    MDR_NO_READING, and a controller's memory stays as it was.
    """

    sensor: int
    branches: tuple[Ref, ...]
    silent: Ref | None = None

    @property
    def children(self) -> tuple[Ref, ...]:
        return self.branches if self.silent is None else (*self.branches, self.silent)


@dataclass(frozen=True, slots=True)
class Add:
    """Read a sensor, add the weight of its state to the score, and go on. The score starts at 0."""

    sensor: int
    weights: tuple[int, ...]
    silent: int | None
    """The weight of no reading. Without one, a silence ends the decision, as at a `Node`."""

    next: Ref

    @property
    def children(self) -> tuple[Ref, ...]:
        return (self.next,) * (len(self.weights) + (self.silent is not None))


@dataclass(frozen=True, slots=True)
class Exit:
    """Branch on the score: to the first child below the first cut, and so on upwards."""

    cuts: tuple[int, ...]
    children: tuple[Ref, ...]


class Action(NamedTuple):
    decision: int
    sleep: int
    """In rounds, at least 1."""

    state: int
    """What the memory holds next. State 0 is a fresh start."""


@dataclass(frozen=True)
class Graph:
    """Every node is reachable and follows its children. No path reads a sensor twice."""

    nodes: tuple[Node | Add | Exit, ...]
    answers: tuple[Answer, ...]
    root: Ref

    def entries(self, sensors: int) -> tuple[Ref, ...]:
        """Return where each state of the memory starts, for a mote with this many sensors."""
        last = self.nodes[-1] if self.nodes else None
        return last.branches if isinstance(last, Node) and last.sensor == sensors else (self.root,)

    @cached_property
    def unrolled(self) -> "Diagram":
        """The same decision, with a `Node` for each score with which a walk can reach a reading."""
        if isinstance(self, Diagram):
            return self

        def settled(ref: Ref, score: int) -> tuple[Ref, int]:
            while ref >= 0 and isinstance(node := self.nodes[ref], Exit):
                ref = node.children[bisect_right(node.cuts, score)]
            return ref, score

        reached, steps = [settled(self.root, 0)], {}
        for ref, score in reached:  # The list grows as places are reached.
            if ref >= 0 and (ref, score) not in steps:
                node = self.nodes[ref]
                weights = [0] * len(node.children)
                if isinstance(node, Add):
                    weights = [*node.weights, node.silent or 0]
                pairs = zip(node.children, weights, strict=False)
                steps[ref, score] = [settled(child, score + weight) for child, weight in pairs]
                reached += steps[ref, score]
        builder, refs = DiagramBuilder(self.answers), dict[tuple[Ref, int], Ref]()
        for place in sorted(steps):
            node = self.nodes[place[0]]
            assert not isinstance(node, Exit)
            children = [refs.get(step, step[0]) for step in steps[place]]
            silent = None if node.silent is None else children.pop()
            refs[place] = builder.node(Node(node.sensor, tuple(children), silent))
        return builder.finish(refs.get(reached[0], reached[0][0]))


@dataclass(frozen=True)
class Diagram(Graph):
    """A graph with no running score. This is what the searches build and the certifier judges."""

    nodes: tuple[Node, ...]

    @property
    def no_answer(self) -> Ref:
        """An extra end, past the last answer, for a silence that has no branch."""
        return answer_ref(len(self.answers))


class DiagramBuilder:
    """Builds a diagram from the leaves up, storing equal nodes and equal answers once."""

    def __init__(self, answers: Sequence[Answer] = ()) -> None:
        """Any `answers`, which must be distinct, keep their numbers."""
        self._nodes: dict[Node, Ref] = {}
        self._answers = {answer: answer_ref(index) for index, answer in enumerate(answers)}

    def answer(self, answer: Answer) -> Ref:
        return self._answers.setdefault(answer, answer_ref(len(self._answers)))

    def node(self, node: Node) -> Ref:
        return self._nodes.setdefault(node, len(self._nodes))

    def useful_node(self, node: Node) -> Ref:
        """Like `node`, but skip the reading if all of its branches lead to one place."""
        return node.branches[0] if len(set(node.children)) == 1 else self.node(node)

    def finish(self, root: Ref) -> Diagram:
        """Return the diagram of all that `root` reaches."""
        nodes, reached = list(self._nodes), {root}
        for ref in range(root, -1, -1):
            if ref in reached:
                reached.update(nodes[ref].children)
        kept = sorted(ref for ref in reached if ref >= 0)
        answers = {answer: ref for answer, ref in self._answers.items() if ref in reached}
        new = {ref: index for index, ref in enumerate(kept)} | {IMPOSSIBLE: IMPOSSIBLE}
        new |= {ref: answer_ref(index) for index, ref in enumerate(answers.values())}
        renumbered = (
            Node(
                node.sensor,
                tuple(new[branch] for branch in node.branches),
                None if node.silent is None else new[node.silent],
            )
            for node in map(nodes.__getitem__, kept)
        )
        return Diagram(tuple(renumbered), tuple(answers), new[root])
