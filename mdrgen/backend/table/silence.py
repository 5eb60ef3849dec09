"""`most_silent` in a diagram.

The C walker counts the silent sensors of a decision, so a table can share a node between paths
that have met different numbers of them. Everything else works on the `limited` diagram.
"""

from dataclasses import replace

from mdrgen.program.diagram import Diagram, DiagramBuilder, Node, Ref


def limited(diagram: Diagram, most_silent: int | None) -> Diagram:
    """Return the diagram in which no path has a branch for one silence more than this."""
    if most_silent is None or diagram.root < 0:
        return diagram
    # The most silences that a walk can meet from each node on. A larger allowance changes nothing.
    deepest: dict[Ref, int] = {}
    for ref, node in enumerate(diagram.nodes):
        after_silence = 0 if node.silent is None else 1 + deepest.get(node.silent, 0)
        deepest[ref] = max(after_silence, *(deepest.get(child, 0) for child in node.branches))

    def onward(ref: Ref, allowance: int) -> list[tuple[Ref, int]]:
        node = diagram.nodes[ref]
        steps = [(child, allowance) for child in node.branches]
        if node.silent is not None and allowance:
            steps.append((node.silent, allowance - 1))
        return [(child, min(left, deepest.get(child, 0))) for child, left in steps]

    start = diagram.root, min(most_silent, deepest[diagram.root])
    reached, steps = [start], {start: onward(*start)}
    for place in reached:
        for step in steps[place]:
            if step[0] >= 0 and step not in steps:
                reached.append(step)
                steps[step] = onward(*step)
    builder, refs = _builder_with_answers(diagram), dict[tuple[Ref, int], Ref]()
    for place in sorted(reached):
        node, children = diagram.nodes[place[0]], [refs.get(step, step[0]) for step in steps[place]]
        states = len(node.branches)
        refs[place] = builder.node(Node(node.sensor, (*children[:states],), *children[states:]))
    return builder.finish(refs[start])


def fewest_silences(diagram: Diagram) -> dict[Ref, int]:
    """Return, for each node, the fewest silent sensors on any path to it."""
    fewest = {diagram.root: 0}
    for ref in range(diagram.root, -1, -1):
        node = diagram.nodes[ref]
        for branch, child in enumerate(node.children if ref in fewest else ()):
            count = fewest[ref] + (branch == len(node.branches))
            fewest[child] = min(fewest.get(child, count), count)
    return fewest


def trimmed(diagram: Diagram, most_silent: int) -> Diagram:
    """Leave out the branches for silence that the walker's count never lets it take."""
    builder, fewest, refs = (
        _builder_with_answers(diagram),
        fewest_silences(diagram),
        dict[Ref, Ref](),
    )
    for ref, node in enumerate(diagram.nodes):
        silent = node.silent if fewest[ref] < most_silent else None
        branches = tuple(refs.get(child, child) for child in node.branches)
        silent = None if silent is None else refs.get(silent, silent)
        refs[ref] = builder.node(replace(node, branches=branches, silent=silent))
    return builder.finish(refs.get(diagram.root, diagram.root))


def _builder_with_answers(diagram: Diagram) -> DiagramBuilder:
    builder = DiagramBuilder()
    for answer in diagram.answers:
        builder.answer(answer)
    return builder
