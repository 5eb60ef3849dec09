"""Finds out what a mote does once some of its sensors are dead, from its graph alone.

No model is needed, since the question is only what can happen and never how likely it is. A mote
is *blind* if it goes on returning an answer that no reading can change.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from enum import Enum
from functools import cached_property

from mdrgen.program.diagram import IMPOSSIBLE, Answer, Diagram, Ref, answer_index

MOST_WAKES = 16
"""How many steps a mote may take to notice that a sensor is dead, from one that reads anything."""

Outcome = tuple[Answer | None, int]
"""How a wake ends: its answer, or None for MDR_NO_READING, and the next state of the memory."""


class Verdict(Enum):
    DECIDES = "decides from the other inputs"
    NO_READING = "may return MDR_NO_READING"
    BLIND = "goes blind"


@dataclass(frozen=True, eq=False)
class Behaviour:
    """All that a mote can do, whatever it reads. A table with no memory has one state."""

    diagram: Diagram
    memory: int | None = None
    """For a controller, the number under which its root tests the memory: that of its sensors."""

    @cached_property
    def sensors(self) -> frozenset[int]:
        """Those that it may read."""
        return frozenset(n.sensor for n in self.diagram.nodes if n.sensor != self.memory)

    def verdict(self, dead: Collection[int]) -> Verdict:
        """Return the worst that the mote does, from any state, while these sensors are silent.

        It has `MOST_WAKES`, beyond the further wakes that a change of answer takes in any case.
        With no sensor left it has just `MOST_WAKES` to return MDR_NO_READING.
        """
        none_left = self.sensors <= set(dead)
        if not self.sensors or not (self._usual_wakes or none_left):
            return Verdict.DECIDES  # Its answer depends on no reading, so it has none to lose.
        most = MOST_WAKES if none_left else MOST_WAKES + self._usual_wakes - 1
        moves = self._moves(dead)
        reading = (state for state, root in enumerate(self._roots) if root >= 0)
        verdicts = {_follow(moves, state, most)[0] for state in reading}
        return next(each for each in reversed(Verdict) if each in verdicts)

    def first_answer(self, dead: Collection[int]) -> Answer:
        """Return the one answer of a fresh start, in a mote that these dead sensors leave blind."""
        ((answer, _),) = self._moves(dead)[0]
        assert answer is not None
        return answer

    @cached_property
    def _roots(self) -> Sequence[Ref]:
        """Where a wake begins in each state of the memory."""
        nodes = self.diagram.nodes
        remembers = nodes and nodes[-1].sensor == self.memory
        return nodes[-1].branches if remembers else [self.diagram.root]

    @cached_property
    def _usual_wakes(self) -> int:
        """The most wakes before readings can change the answer, with no sensor dead; 0 if never."""
        moves = self._moves(())
        runs = [_follow(moves, state, len(moves) + 1) for state in range(len(moves))]
        return max((wakes for verdict, wakes in runs if verdict is Verdict.DECIDES), default=0)

    def _moves(self, dead: Collection[int]) -> list[set[Outcome]]:
        """Return how a wake can end in each state, if the dead sensors alone are silent."""
        moves = []
        for state, root in enumerate(self._roots):
            reached, seen, ends = [root], {root}, set[Outcome]()
            for ref in reached:  # The list grows as nodes are reached.
                if ref < IMPOSSIBLE:
                    answer = self.diagram.answers[answer_index(ref)]
                    ends.add((answer, 0) if self.memory is None else (answer[:1], answer[-1]))
                if ref < 0:
                    continue
                node = self.diagram.nodes[ref]
                if node.sensor not in dead:
                    onward = set(node.branches)
                elif node.silent is not None:
                    onward = {node.silent}
                else:
                    ends.add((None, state))
                    continue
                reached += onward - seen
                seen |= onward
            moves.append(ends)
        return moves


def _follow(moves: Sequence[set[Outcome]], start: int, most_wakes: int) -> tuple[Verdict, int]:
    """Look for the first wake that can end with no answer, or with one that readings decide."""
    states = {start}
    for wake in range(1, most_wakes + 1):
        ends = set[Outcome]().union(*(moves[state] for state in states))
        answers = {answer for answer, _ in ends}
        if None in answers or len(answers) > 1:
            return Verdict.NO_READING if None in answers else Verdict.DECIDES, wake
        states = {state for _, state in ends}
    return Verdict.BLIND, most_wakes
