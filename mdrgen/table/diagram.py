"""The decision diagram: a CPT-tree whose equal parts are stored once."""

from dataclasses import dataclass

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


@dataclass(frozen=True)
class Diagram:
    """Every node is reachable and follows its children. No path reads a sensor twice."""

    nodes: tuple[Node, ...]
    answers: tuple[Answer, ...]
    root: Ref

    @property
    def no_answer(self) -> Ref:
        """An extra end, past the last answer, for a silence that has no branch."""
        return answer_ref(len(self.answers))


class DiagramBuilder:
    """Builds a diagram from the leaves up, storing equal nodes and equal answers once."""

    def __init__(self) -> None:
        self._nodes: dict[Node, Ref] = {}
        self._answers: dict[Answer, Ref] = {}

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
