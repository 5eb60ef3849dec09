"""A decision that a deployment spells out step by step, as `fit` writes it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from graphlib import TopologicalSorter

from mdrgen.program.diagram import Answer, Diagram, DiagramBuilder, Node, Ref


@dataclass(frozen=True)
class Rule:
    """One step, which reads a sensor or answers. Steps are found by index, and the first starts."""

    sensor: int | None = None
    """An index into the agent's own sensors; None for an answer."""

    branches: tuple[int, ...] = ()
    """The step that follows each state, in the order of C."""

    silent: int | None = None
    answer: int = 0
    sleep: int = 1
    next: int = 0
    """The step at which the mote starts when it wakes again."""

    rows: tuple[int, ...] = ()
    """For an answer of a fresh mote: how many of the log's rows of each class came to it."""

    @property
    def children(self) -> tuple[int, ...]:
        return self.branches if self.silent is None else (*self.branches, self.silent)


def rules_diagram(
    rules: Sequence[Rule],
    sensors: int,
    answer: Callable[[Rule], Answer] | None = None,
    skip_idle_reads: bool = False,
) -> Diagram:
    """Return the diagram of an agent that has this many `sensors`.

    By default it is a controller, with a state of memory for each step that the mote can wake at.
    For a mote with no memory, `answer` gives the answer of each step that ends a decision.
    With `skip_idle_reads`, a sensor is never read where all of its branches lead to one place.
    """
    reached, seen, starts = [0], {0}, {0: 0}
    for index in reached:  # The list grows as steps are reached.
        rule = rules[index]
        if rule.sensor is None and not answer:
            starts.setdefault(rule.next, len(starts))
        reached += sorted({*rule.children, *starts} - seen)
        seen.update(rule.children, starts)
    builder, refs = DiagramBuilder(), dict[int, Ref]()
    for index in TopologicalSorter({i: rules[i].children for i in reached}).static_order():
        rule = rules[index]
        if rule.sensor is not None:
            silent = None if rule.silent is None else refs[rule.silent]
            node = Node(rule.sensor, tuple(refs[branch] for branch in rule.branches), silent)
            # With no branch for silence, even a reading that changes no answer shows a dead sensor.
            kept = silent is None and not skip_idle_reads
            refs[index] = builder.node(node) if kept else builder.useful_node(node)
        elif answer:
            refs[index] = builder.answer(answer(rule))
        else:
            refs[index] = builder.answer((rule.answer, rule.sleep, starts[rule.next]))
    roots = tuple(refs[start] for start in starts)
    return builder.finish(builder.node(Node(sensors, roots)) if len(roots) > 1 else roots[0])
