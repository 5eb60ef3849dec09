"""The decision tree that a program stands for: its labels, and its likeliest paths unfolded."""

from dataclasses import dataclass, field, replace
from heapq import heappop, heappush
from typing import Literal, NamedTuple

import numpy as np

from mdrgen.common.arrays import Bools, Floats, Ints
from mdrgen.common.text import counted, listing, percent, rounds_text, significant
from mdrgen.program.diagram import IMPOSSIBLE, Action, Diagram, Ref, answer_index
from mdrgen.program.program import Program
from mdrgen.program.sensors import SILENT, merged_ranges


@dataclass(frozen=True, eq=False)
class Sample:
    """Rows of readings, whose weights give each path of a tree its share."""

    readings: Ints
    weights: Floats
    """They sum to 1. A row may stand for others that take the same path."""

    unit: str
    """What the shares are of, such as "decisions"."""

    guessed: Bools | None = field(default=None, kw_only=True)
    """The rows whose weight is a guess. It shapes the picture, but no figure is given for it."""


class Label(NamedTuple):
    """What a node or a leaf says."""

    kind: Literal["own", "peer", "answer", "alarm", "impossible"]
    lines: tuple[str, ...]
    next_state: int | None = None


class Arc(NamedTuple):
    text: str
    readings: tuple[int, ...]
    to: Ref

    @property
    def silent(self) -> bool:
        return self.readings == (SILENT,)


class Place(NamedTuple):
    """A node or a leaf of the tree, which is one path to a part of the diagram."""

    arc: Arc
    share: float
    """The share of the sample that passes through it."""

    note: str = ""
    """That share in words, if it is known. A path that no row took may still happen."""


@dataclass(frozen=True, eq=False)
class Tree:
    """A tree can have 2^100 paths, so it holds only the places that have been unfolded."""

    program: Program
    diagram: Diagram
    """For a controller, its root is where one state of the memory starts."""

    sample: Sample
    normal: int | None = None
    """For a controller, the one answer that is not drawn as an alarm."""

    has_states: bool = False
    """Whether leaves say which state comes next."""

    places: list[Place] = field(default_factory=list)
    """The root comes first, and children come after their parent."""

    children: dict[int, range] = field(default_factory=dict)
    """The children of each unfolded place, with the likeliest place first."""

    def unfolded(self, most: int) -> "Tree":
        """Follow the likeliest folded node down to a leaf, until there are about `most` places."""
        readings, weights = self.sample.readings, self.sample.weights
        guessed, root = self.sample.guessed, Place(Arc("", (), self.diagram.root), 1.0)
        tree, rows = replace(self, places=[root], children={}), {0: np.arange(len(weights))}
        waiting: list[tuple[float, int]] = []
        place = 0
        while (waiting or tree.folded(place)) and len(tree.places) < most:
            if not tree.folded(place):
                _, place = heappop(waiting)
                continue
            ref, here, first = tree.places[place].arc.to, rows.pop(place), len(tree.places)
            states = readings[here, self.diagram.nodes[ref].sensor]
            for arc in self.arcs(ref):
                taken = here[np.isin(states, arc.readings)]
                # The last digits vary by processor, and must not settle a tie.
                share = significant(weights[taken].sum(), 9)
                if arc.to >= 0:
                    rows[len(tree.places)] = taken
                    heappush(waiting, (-share, len(tree.places)))
                known = share and (guessed is None or not guessed[taken].any())
                tree.places.append(Place(arc, share, percent(share) if known else ""))
            tree.children[place] = range(first, len(tree.places))
            place = max(tree.children[place], key=lambda child: tree.places[child].share)
        return tree

    def likeliest(self, tips: int) -> "Tree":
        """Return as much as has at most this many leaves and folded nodes, or else one level."""
        children: dict[int, range] = {}
        size = 1
        for place, run in self.children.items():
            if children and run.stop - len(children) - 1 > tips:
                break
            children[place], size = run, run.stop
        return replace(self, places=self.places[:size], children=children)

    def folded(self, place: int) -> bool:
        return self.places[place].arc.to >= 0 and place not in self.children

    @property
    def whole(self) -> bool:
        return not any(map(self.folded, range(len(self.places))))

    def arcs(self, ref: Ref) -> list[Arc]:
        """Return one arc for all the states that lead to the same place, and one for silence."""
        if ref < 0:
            return []
        node = self.diagram.nodes[ref]
        pairs = merged_ranges(self.program.sensors[node.sensor].states, node.branches)
        found = [
            Arc(
                listing([name for name, end in pairs if end == to], 3),
                tuple(state for state, end in enumerate(node.branches) if end == to),
                to,
            )
            for to in dict.fromkeys(node.branches)
        ]
        return found if node.silent is None else [*found, Arc("no reading", (SILENT,), node.silent)]

    def label(self, ref: Ref) -> Label:
        program, promise = self.program, self.program.promise
        if ref == IMPOSSIBLE:
            return Label("impossible", ("impossible",))
        if ref >= 0:
            spec = program.sensors[self.diagram.nodes[ref].sensor]
            return Label("own" if spec.owner == program.name else "peer", (spec.variable,))
        answer, outputs = self.diagram.answers[answer_index(ref)], range(len(program.outputs))
        if program.remembers:
            decision, sleep, state = Action(*answer)
            lines = f"answer {self._output(decision)}", sleep_text(program, sleep)
            leaf = Label("answer" if self.normal in (None, decision) else "alarm", lines)
            then = (*lines, f"go to state {state}")
            return Label(leaf.kind, then, state) if self.has_states else leaf
        if promise.answer == "index":
            return Label("answer", (self._output(answer[0]),))
        if promise.answer == "bits":
            if not (raised := [f"alarm: {self._output(o)}" for o in outputs if answer[0] >> o & 1]):
                return Label("answer", ("no alarm",))
            return Label("alarm", tuple(raised) if len(outputs) > 1 else ("alarm",))
        values = [f"{code / promise.scale:.{3 if promise.scale < 256 else 5}f}" for code in answer]
        if len(values) > 1:
            values = [f"{self._output(output)}: {values[output]}" for output in outputs]
        return Label("answer", tuple(values))

    def _output(self, index: int) -> str:
        """States alone will do, where all outputs are of the same variables."""
        program, output = self.program, self.program.outputs[index]
        if program.settings.joint or len(program.inferred) == 1:
            return ", ".join(state for _, state in program.event(output))
        return program.event_name(output)


def reached(diagram: Diagram) -> list[Ref]:
    """Return the nodes and answers that the root leads to, each once and the root first."""
    refs, seen = [diagram.root], {diagram.root}
    for ref in refs:  # The list grows as nodes are reached.
        if ref >= 0:
            refs += dict.fromkeys(each for each in diagram.nodes[ref].children if each not in seen)
            seen.update(diagram.nodes[ref].children)
    return refs


def sleep_text(program: Program, rounds: int) -> str:
    if period := program.settings.period:
        return f"sleep {rounds_text(rounds, period)}"
    return f"wait {counted(rounds, 'round')}"
