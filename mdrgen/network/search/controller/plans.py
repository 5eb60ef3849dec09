"""Controllers as plain nested trees, which are easy to edit, to evaluate and to make diagrams of.

The search's own trees can hold only the readings that it listed. A plan can read any sensor, treat
any silence, and end with no answer.
"""

from collections.abc import Callable, Collection, Hashable, Iterator, Mapping
from dataclasses import dataclass, replace
from math import inf

import numpy as np

from mdrgen.backend.table.controller import controller_diagram
from mdrgen.common.arrays import Floats
from mdrgen.network.problem.problem import Problem
from mdrgen.network.search.controller.evaluation import Controller, Environment, Tree
from mdrgen.network.search.controller.readings import likelihoods_of
from mdrgen.program.diagram import IMPOSSIBLE, Action, Diagram, DiagramBuilder, Node, Ref
from mdrgen.program.sensors import SILENT, UNREAD


@dataclass(frozen=True)
class Stop:
    answer: int
    sleep: int
    """An index into `World.sleeps`, so 0 is one round."""

    state: Hashable


@dataclass(frozen=True)
class Read:
    sensor: int
    branches: tuple["Plan", ...]
    """None where the readings are impossible."""

    silent: "Plan"
    """None for MDR_NO_READING."""


Plan = Stop | Read | None
Plans = Mapping[Hashable, Plan]
"""What to do in each state of the memory. The first state is the fresh start."""

_Path = tuple[tuple[int, int], ...]
"""The sensors that were read, each with its state or `SILENT`."""


def plan_of(problem: Problem, tree: Tree) -> Plan:
    plans: dict[int, Plan] = {row: Stop(*stop) for row, *stop in tree.leaves.tolist()}
    for row, (sensor, children) in reversed(list(tree.reads.items())):
        onward, states = [plans.get(child) for child in children], problem.arities[sensor]
        read = Read(sensor, tuple(onward[:states]), onward[states] if onward[states:] else None)
        plans[row] = onward[0] if len({*read.branches, read.silent or onward[0]}) == 1 else read
    return plans[0]


def parts(plan: Plan) -> Iterator[Stop | Read]:
    """Yield all of a plan's reads and stops."""
    if plan:
        yield plan
    if isinstance(plan, Read):
        for child in (*plan.branches, plan.silent):
            yield from parts(child)


def sensors_of(*plans: Plan) -> set[int]:
    return {part.sensor for plan in plans for part in parts(plan) if isinstance(part, Read)}


def given(plan: Plan, readings: Mapping[int, int]) -> Plan:
    """Return what is left of a plan once these sensors are known to have a state, or `SILENT`."""
    if not isinstance(plan, Read):
        return plan
    if plan.sensor in readings:
        state = readings[plan.sensor]
        return given(plan.silent if state == SILENT else plan.branches[state], readings)
    branches = tuple(given(branch, readings) for branch in plan.branches)
    return Read(plan.sensor, branches, given(plan.silent, readings))


def unfolded(start: Hashable, plan_for: Callable[[Hashable], Plan]) -> Plans:
    """Return the plans of all the states that can follow a start."""
    plans, states = dict[Hashable, Plan](), [start]
    for state in states:  # The list grows as states are reached.
        if state not in plans:
            plans[state] = plan_for(state)
            states += [part.state for part in parts(plans[state]) if isinstance(part, Stop)]
    return plans


class Evaluator:
    """Gives the exact long-run figures of plans, with some sensors dead or with none.

    Its controllers have one answer more than the world, which stands for MDR_NO_READING.
    """

    def __init__(self, problem: Problem, env: Environment, dead: Collection[int] = ()) -> None:
        self._problem = problem.without(frozenset(dead))
        self._most_silent = inf if problem.most_silent is None else problem.most_silent
        world = replace(env.world, spent=np.pad(env.world.spent, [(0, 0), (0, 0), (0, 1)]))
        self._env = replace(env, world=world)
        self._known: dict[_Path, tuple[Floats, float]] = {}
        """For each path: its probability in each hidden state, and the cost of its reads."""

    def __call__(self, plans: Plans) -> Controller:
        """States are numbered in the order of `plans`. Those that never occur are left out."""
        numbers = {state: number for number, state in enumerate(plans)}
        ends = [list(self._ends(plan, ())) for plan in plans.values()]
        self._learn([path for each in ends for path, _ in each if path not in self._known])
        trees, rows, no_answer = {}, list[Floats](), self._env.world.answers - 1
        for number, each in enumerate(ends):
            leaves, cost = [], np.zeros(len(self._env.world.shares))
            for path, stop in each:
                chances, price = self._known[path]
                if chances.any():
                    end = (stop.answer, stop.sleep, numbers[stop.state]) if stop else None
                    leaves.append((len(rows), *(end or (no_answer, 0, number))))
                    rows.append(chances)
                    cost += price * chances
            trees[number] = Tree({}, np.array(leaves), cost)
        readings = replace(self._env.readings, likelihoods=np.array(rows))
        return Controller(replace(self._env, readings=readings), trees, 0)

    def _ends(self, plan: Plan, path: _Path) -> Iterator[tuple[_Path, Stop | None]]:
        if not isinstance(plan, Read):
            yield path, plan
            return
        for state, branch in enumerate(plan.branches):
            yield from self._ends(branch, (*path, (plan.sensor, state)))
        allowed = sum(state == SILENT for _, state in path) < self._most_silent
        yield from self._ends(plan.silent if allowed else None, (*path, (plan.sensor, SILENT)))

    def _learn(self, paths: list[_Path]) -> None:
        if paths := list(dict.fromkeys(paths)):
            rows = np.full((len(paths), len(self._problem.sensors)), UNREAD)
            for row, path in zip(rows, paths, strict=True):
                row[[sensor for sensor, _ in path]] = [state for _, state in path]
            chances = likelihoods_of(self._problem, self._env.world, rows)
            prices = self._problem.costs.of_rows(rows != UNREAD).tolist()
            self._known.update(zip(paths, zip(chances, prices, strict=True), strict=True))


def table_of(plan: Plan) -> Diagram:
    """Return the table with no memory that gives a plan's answers."""
    builder = DiagramBuilder()
    return builder.finish(_built(builder, plan, lambda stop: builder.answer((stop.answer,))))


def diagram_of(problem: Problem, env: Environment, plans: Plans) -> Diagram:
    builder, sleeps = DiagramBuilder(), env.world.sleeps.tolist()
    numbers = {state: number for number, state in enumerate(plans)}
    longest, idle_states = problem.settings.longest_sleep, dict[Ref, int]()

    def leaf(stop: Stop) -> Ref:
        sleep, state = sleeps[stop.sleep], numbers[stop.state]
        while sleep > longest:  # The sleep goes on in states that read nothing.
            last = builder.answer(tuple(Action(stop.answer, longest, state)))
            state = idle_states.setdefault(last, len(numbers) + len(idle_states))
            sleep -= longest
        return builder.answer(tuple(Action(stop.answer, sleep, state)))

    starts = [_built(builder, plan, leaf) for plan in plans.values()]
    return controller_diagram(problem, builder, [*starts, *idle_states])


def _built(builder: DiagramBuilder, plan: Plan, leaf: Callable[[Stop], Ref]) -> Ref:
    if not isinstance(plan, Read):
        return leaf(plan) if plan else IMPOSSIBLE
    branches = tuple(_built(builder, branch, leaf) for branch in plan.branches)
    silent = _built(builder, plan.silent, leaf) if plan.silent else None
    return builder.node(Node(plan.sensor, branches, silent))
