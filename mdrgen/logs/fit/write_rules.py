"""A tree and its debounces as the `rules` of a deployment."""

from collections.abc import Mapping, Sequence
from functools import cache

import numpy as np

from mdrgen.logs.fit.debounce import next_state
from mdrgen.logs.fit.designs import Debounce
from mdrgen.logs.fit.features import GAP
from mdrgen.logs.fit.model import Tested
from mdrgen.logs.fit.tree import NO_ANSWER, Split, Tree, given
from mdrgen.table.diagram import DiagramBuilder, Node, Ref, answer_index


def rule_steps(
    tree: Tree,
    debounces: Sequence[Debounce],
    tested: Mapping[int, Tested],
    classes: Sequence[str],
) -> list[dict[str, object]]:
    """Return the steps: a copy of the tree's diagram for each state of memory that is reached."""
    debounces = debounces or [Debounce()] * len(classes)
    builder, roots, table = DiagramBuilder(), [], np.array(debounces)
    states = [(NO_ANSWER, 0)]

    @cache
    def step(tree: Tree, memory: tuple[int, int], degraded: bool) -> Ref:
        if isinstance(tree, Split):
            bins = tested[tree.feature].bins.tolist()
            branches = tuple(step(given(tree, tree.feature, b), memory, degraded) for b in bins)
            fallback, silent = given(tree, tree.feature, GAP), None
            if fallback != NO_ANSWER:
                silent = step(fallback, memory, degraded or not tree.informative_gaps)
            return builder.useful_node(Node(tree.feature, branches, silent))
        answer, doubts, sleep = next_state(table, *memory, tree, degraded)
        # A state in which any other result changes the answer behaves like a fresh start.
        following = states[0] if doubts + 1 >= max(debounces[answer][2:]) else (answer, doubts)
        if following not in states:
            states.append(following)
        return builder.answer((answer, int(sleep), states.index(following)))

    for memory in states:  # The list grows as states are reached.
        roots.append(step(tree, memory, False))
    diagram = builder.finish(builder.node(Node(-1, tuple(roots))))
    roots = list(diagram.nodes[diagram.root].branches)
    order = [*range(diagram.root - 1, -1, -1), *range(-2, -2 - len(diagram.answers), -1)]
    number = {ref: index + 1 for index, ref in enumerate(dict.fromkeys([roots[0], *order]))}

    def fields(ref: Ref) -> dict[str, object]:
        if ref >= 0:
            node = diagram.nodes[ref]
            then = [number[branch] for branch in node.branches]
            read: dict[str, object] = {"read": tested[node.sensor].name, "then": then}
            return read if node.silent is None else read | {"silent": number[node.silent]}
        answer, sleep, following = diagram.answers[answer_index(ref)]
        timing = {"sleep": sleep, "next": number[roots[following]]}
        return {"answer": classes[answer]} | {k: n for k, n in timing.items() if n != 1}

    return [{"step": number[ref]} | fields(ref) for ref in number]
