"""A mote as a state machine, with a tree for each state. One with no memory has a single state."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import sqrt
from typing import NamedTuple

import numpy as np

from mdrgen.backend.table.controller import state_diagrams
from mdrgen.common.text import listing, percent
from mdrgen.program.diagram import IMPOSSIBLE, Action, Diagram, answer_index
from mdrgen.program.rules import Rule
from mdrgen.program.walk import walk
from mdrgen.project.build import SharedTable
from mdrgen.report.markup import clipped, text_width
from mdrgen.report.model.survey import Wakes, survey, wakes_by_state
from mdrgen.report.tree import Sample, Tree, reached, sleep_text

_PLACES, _PLACES_IN_A_STATE = 400, 160
"""So many nodes and leaves of a tree show their share. More make the page larger."""

_MOST_PATHS = 20_000
"""A fitted tree with more paths shows no shares."""

_HEIGHT, _PITCH, _SIDE = 38, 48, 62
"""In pixels: a state's box, the step from one to the next, and the room for arrows at each side."""


@dataclass(frozen=True, eq=False)
class State:
    number: int
    """As the mote's memory holds it. State 0 is a fresh start."""

    tree: Tree
    actions: dict[Action, float]
    """A controller's, each with the share of this state's sample that ends in it."""

    title: str = ""
    """It is empty for a mote that has only one state."""

    belief: str = ""
    """How likely an event is when the mote wakes in this state, if there is a model to say."""

    @property
    def usual(self) -> Action:
        return max(self.actions, key=self.actions.__getitem__)


def states_of(group: SharedTable, tables: int) -> list[State]:
    """Return the states of one of this many `tables`, the calmest first.

    A state that only counts down a long sleep is left out, and its rounds are added to that sleep.
    """
    program, modelled = group.program, group.first.problem is not None
    if not program.remembers:
        sample = survey(group, tables) if modelled else _logged_rows(group, group.first.agent.rules)
        return [State(0, Tree(program, program.diagram, sample).unfolded(_PLACES), {})]
    parts = state_diagrams(program, program.diagram)
    actions = _with_whole_sleeps(parts)
    kept, ends = [0], {}
    for number in kept:  # The list grows as states are reached.
        ends[number] = [ref for ref in reached(parts[number]) if ref < IMPOSSIBLE]
        kept += sorted({actions[answer_index(ref)].state for ref in ends[number]} - {*kept})
    run, wakes = group.first.wording.run, wakes_by_state(group, kept) if modelled else {}
    events = {event.output for event in run.events} if run else set()
    normal = min({*range(len(program.outputs))} - events, default=0) if events else None
    states = []
    for number in kept:
        diagram = replace(parts[number], answers=actions)
        sample = wakes.get(number) or _logged_rows(group, () if number else group.first.agent.rules)
        walked = walk(diagram, sample.readings).ends
        shares = {actions[answer_index(ref)]: 0.0 for ref in ends[number]}
        for ref in ends[number]:
            shares[actions[answer_index(ref)]] += round(sample.weights[walked == ref].sum(), 9)
        tree = Tree(program, diagram, sample, normal, len(kept) > 1).unfolded(_PLACES_IN_A_STATE)
        states.append(State(number, tree, shares, *_captions(group, number, tree)))

    def alarm(state: State) -> tuple[bool, int, float, int]:
        answer, calm = state.usual.decision, wakes[state.number].chances[normal or 0]
        return answer != normal, answer, -round(calm, 10), state.number

    return sorted(states, key=alarm if modelled else lambda state: state.number)


def _captions(group: SharedTable, number: int, tree: Tree) -> tuple[str, str]:
    """Return a state's title and its belief."""
    if not tree.has_states:
        return "", ""
    name, wakes = f"State {number}{'' if number else ' (start)'}", tree.sample
    if not isinstance(wakes, Wakes):
        return name, ""
    event = int(np.where(np.arange(len(wakes.chances)) == tree.normal, -1, wakes.chances).argmax())
    return (
        f"{name}: {f'{percent(wakes.share)} of wakes' if wakes.share else 'only after a start'}",
        f"On waking here, the chance of {group.first.wording.event(event)} is "
        f"{percent(wakes.chances[event])}.",
    )


def _with_whole_sleeps(parts: Sequence[Diagram]) -> tuple[Action, ...]:
    """Extend each action through the states that read nothing and keep its answer."""
    actions = [Action(*answer) for answer in parts[0].answers]
    idle = {n: actions[answer_index(p.root)] for n, p in enumerate(parts) if p.root < IMPOSSIBLE}

    def extended(action: Action) -> Action:
        passed = {0}
        while action.state not in passed and (then := idle.get(action.state)):
            if then.decision != action.decision or then.state == action.state:
                break
            passed.add(action.state)
            action = Action(action.decision, action.sleep + then.sleep, then.state)
        return action

    return tuple(map(extended, actions))


def _logged_rows(group: SharedTable, rules: Sequence[Rule]) -> Sample:
    """Return readings that lead to each answer of a fresh mote, weighted by the log's rows there.

    Where several paths lead to one step, its rows are divided equally among them, as a guess.
    """
    paths = [(0, np.zeros(group.program.readable, np.int32))] if rules else []
    for step, readings in paths:  # The list grows as steps are reached.
        if len(paths) > _MOST_PATHS:
            return _logged_rows(group, ())
        for child in dict.fromkeys(rules[step].branches):
            paths.append((child, readings.copy()))
            paths[-1][1][rules[step].sensor] = rules[step].branches.index(child)
    ends = [(step, readings) for step, readings in paths if any(rules[step].rows)]
    ways = Counter(step for step, _ in ends)
    rows = np.array([sum(rules[step].rows) / ways[step] for step, _ in ends])
    table = np.array([each for _, each in ends], np.int32).reshape(
        len(ends), group.program.readable
    )
    shared = np.array([ways[step] > 1 for step, _ in ends], bool)
    return Sample(table, rows / rows.sum(), "rows", guessed=shared)


class StatePicture(NamedTuple):
    width: int
    height: int
    boxes: list[tuple[int, str, int, tuple[str, str]]]
    """Each state's number, kind, top edge and text."""

    moves: list[tuple[int, str, float]]
    """Each arrow's first state, SVG path and thickness."""

    left: int = _SIDE
    box_height: int = _HEIGHT


def state_picture(states: Sequence[State]) -> StatePicture:
    """Put the states in a column. Arrows down it pass on the right, and those up it on the left."""
    boxes, moves = [], []
    for row, state in enumerate(states):
        program, usual = state.tree.program, state.usual
        names = sorted({program.inferred_states[action.decision] for action in state.actions})
        text = clipped(f"answers {listing(names, 3)}")
        if state.belief:
            name = clipped(program.inferred_states[usual.decision])
            text = f"mostly {name}, {sleep_text(program, usual.sleep)}"
        calm = not state.belief or usual.decision == state.tree.normal
        top = _PITCH * row + (_PITCH - _HEIGHT) // 2
        boxes.append((state.number, "answer" if calm else "alarm", top, (state.title, text)))
    width = text_width(*(line for box in boxes for line in box[-1])) + 12
    rows = {state.number: row for row, state in enumerate(states)}
    for state in states:
        for target in dict.fromkeys(action.state for action in state.actions):
            share = sum(each for action, each in state.actions.items() if action.state == target)
            path = _arrow(rows[state.number], rows[target], len(rows), width)
            moves.append((state.number, path, round(1 + 1.5 * sqrt(share), 1)))
    return StatePicture(width + 2 * _SIDE, _PITCH * len(boxes), boxes, moves)


def _arrow(source: int, target: int, rows: int, width: int) -> str:
    start, end = (_PITCH * row + _PITCH // 2 for row in (source, target))
    if source == target:
        return f"M{_SIDE + width} {start + 4}c26 10 26 -18 2 -8"
    side, edge = (1, _SIDE + width) if target > source else (-1, _SIDE)
    # A curve reaches three quarters of the way to its control points.
    bend = edge + side * round(18 + (_SIDE - 2) * sqrt((abs(target - source) - 1) / rows))
    start, end = start + 12 * side, end - 12 * side
    return f"M{edge} {start}C{bend} {start} {bend} {end} {edge + 2 * side} {end}"
