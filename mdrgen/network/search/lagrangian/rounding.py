"""Turns a random mixture of policies into one diagram that keeps the limits.

The best policy at any prices either breaks a limit or leaves some of it unspent. An integer program
closes that gap, by choosing among the options and answers that are nearly best at those prices.
It has a variable for each such choice, a flow constraint for each node, and a row for each limit.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from mdrgen.common.arrays import Floats
from mdrgen.network.search.lagrangian.graph import NOWHERE, ROOT, ReadingGraph
from mdrgen.network.search.lagrangian.policy import (
    NO_ANSWER,
    STOP,
    Policy,
    Prefix,
    Solver,
    rates_of,
)
from mdrgen.network.search.lagrangian.prices import LimitRows, Mixture
from mdrgen.network.search.lagrangian.program import LinearProgram
from mdrgen.program.diagram import IMPOSSIBLE, Diagram, DiagramBuilder, Node, Ref
from mdrgen.program.promise import TIE

_SOLVER = {
    "mip_rel_gap": 0.002,
    "mip_max_nodes": 400,
    "mip_allow_restart": False,
    "mip_feasibility_tolerance": 1e-8,
}
"""Options of HiGHS. More nodes find slightly cheaper diagrams, at a few milliseconds each."""

_MERGED_SOLVER = _SOLVER | {
    "mip_heuristic_run_rins": False,
    "mip_heuristic_run_rens": False,
    "mip_heuristic_run_root_reduced_cost": False,
}
"""With merged nodes the variables count paths, and these heuristics take most of the time. On 100
alike sensors they made the search four times as slow, for the same table."""

_WIDEST_DEPTH, _DEEPEST = 8, 24
"""Below the first depth ever fewer choices are offered, and from the second none. Deep choices
seldom matter, and each one slows the integer program."""


@dataclass(frozen=True, eq=False)
class RatedDiagram:
    """A diagram, with its expected cost and its error rate by true state."""

    diagram: Diagram
    cost: float
    rates: Floats

    # A search for a smaller diagram starts from the prices of errors that gave this one, the
    # choices that branch and bound had fixed, and the number of paths that reach each node.
    prices: Floats
    prefix: Prefix
    visits: Floats


@dataclass(eq=False)
class _Place:
    """A node of the graph, as some paths reach it.

    Where the graph has merged nodes, `ratio` scales the node's probabilities to those of these
    paths. `regret` is the least total regret of the choices on any of them.
    """

    node: int
    ratio: Floats
    regret: float
    choices: list["_Choice"] = field(default_factory=list)


@dataclass(eq=False)
class _Choice:
    """Read by `option`, or give `answer`, or with neither follow the policy from here on."""

    spent: float
    """Its expected cost, plus the price of the leaves that it adds."""

    cost: float
    rates: Floats
    option: int | None = None
    answer: int | None = None
    children: Sequence[_Place | None] = ()
    times: int = 0
    """How many paths of the solution take it."""


class Rounding:
    """The integer program over all choices whose regret, from the root on, is within `allowance`.

    A diagram that keeps the limits costs at least the dual value plus its choices' regrets. At most
    `width` choices are offered at each depth.
    """

    def __init__(self, solver: Solver, mixture: Mixture, allowance: float, width: int) -> None:
        self._solver, self._graph, self._prices = solver, solver.graph, mixture.prices
        self._policy = solver.solve(mixture.policy.weights)
        self._spent, self._paid, self._wrong = solver.outcomes_below(self._policy)
        self._places: list[_Place] = []
        self._waiting: dict[int, dict[tuple[int, bytes], _Place]] = defaultdict(dict)
        self._place(ROOT, np.ones(self._graph.columns), 0.0)
        while self._waiting:
            depth = min(self._waiting)
            level = list(self._waiting.pop(depth).values())
            self._places += level
            offered = width * _WIDEST_DEPTH // max(depth, _WIDEST_DEPTH) if depth < _DEEPEST else 0
            self._unfold(level, allowance, offered)

    def solve(self, limits: LimitRows, penalty: float | None = None) -> RatedDiagram | None:
        """Return the best diagram found. With a `penalty`, limits may be exceeded at that price."""
        unit = float(self._policy.value[ROOT]) or 1.0
        choices = [
            (at, choice) for at, place in enumerate(self._places) for choice in place.choices
        ]
        row_of = {place: at for at, place in enumerate(self._places)}
        flows, count = [1.0] + [0.0] * (len(row_of) - 1), len(limits.rows)
        options = _MERGED_SOLVER if self._graph.resolution else _SOLVER
        # The solver's tolerance may let a limit slip, so a second try keeps clear of it.
        for target in (1 + TIE / 4, 1 - 1e-5):
            program = LinearProgram(flows + [-np.inf] * count, flows + [target] * count, **options)
            for at, choice in choices:
                used = (limits.rows * choice.rates).sum(axis=1)
                column = {at: 1.0} | {len(flows) + int(i): used[i] for i in np.flatnonzero(used)}
                for child in filter(None, choice.children):
                    column[row_of[child]] = column.get(row_of[child], 0) - 1
                program.add(choice.spent / unit, column, 2**24 if self._graph.resolution else 1)
            if penalty:
                program.add(penalty / unit, dict(enumerate(-limits.slack, len(flows))))
            if not (solved := program.solve()):
                break
            for (_, choice), times in zip(choices, solved.values, strict=False):
                choice.times = round(times)
            cost = sum(choice.cost * choice.times for _, choice in choices)
            rates = np.sum([choice.rates * choice.times for _, choice in choices], axis=0)
            if penalty or not limits.excess(rates):
                builder = _Builder(self._graph, self._policy)
                diagram = builder.finish(builder.chosen(self._places[0]))
                visits = self._solver.visits(self._policy)
                return RatedDiagram(diagram, cost, rates, self._prices, self._solver.prefix, visits)
        return None

    def _place(self, node: int, ratio: Floats, regret: float) -> _Place:
        key = node, np.round(np.log(np.maximum(ratio, 1e-300)) + 1e3, 11).tobytes()
        level = self._waiting[int(self._graph.depth[node])]
        place = level.setdefault(key, _Place(node, ratio, regret))
        place.regret = min(place.regret, regret)
        return place

    def _unfold(self, level: list[_Place], allowance: float, width: int) -> None:
        """Give the places of one depth the `width` choices with the least relative regret.

        A place whose policy's own read is not among those can follow the policy to its end.
        """
        graph, policy = self._graph, self._policy
        nodes = np.array([place.node for place in level])
        ratio = np.array([place.ratio for place in level])
        joint, options = graph.joint[nodes] * ratio, graph.option_of[nodes]
        losses = graph.by_state(graph.joint[nodes]) * policy.weights
        answering = (losses > 0) & (policy.answer[nodes] != NO_ANSWER)[:, None]
        stops = policy.stop_value[nodes, None] + losses.max(axis=1, keepdims=True) - losses
        reads = np.append(policy.option_value, np.inf)[options]
        # A row for each place, with a column for each sensor and then one for each answer.
        values = np.hstack([reads, np.where(answering, stops, np.inf)])
        scale = (joint.sum(axis=1) / graph.joint[nodes].sum(axis=1))[:, None]
        best = policy.value[nodes, None]
        regrets = np.array([[place.regret] for place in level]) + (values - best) * scale
        at, which = np.nonzero((regrets <= allowance) & (regrets < np.inf))
        answer = which - options.shape[1]  # Negative for a read.
        choice = policy.choice[nodes[at]]
        own_stop = (answer >= 0) & (choice == STOP) & (answer == policy.answer[nodes[at]])
        regret, worth = regrets[at, which], np.maximum(best * scale, 1e-200)[at, 0]
        priority = (regret + 1e-3 * policy.value[ROOT]) / worth
        ranked = [i for i in np.argsort(priority, kind="stable") if not own_stop[i]]
        unfolded = set()
        for i in ranked[:width]:
            row, place = at[i], level[at[i]]
            if answer[i] < 0:
                option = options[row, which[i]]
                place.choices.append(self._read(place, option, regret[i]))
                unfolded |= {row} if option == choice[i] else set()
            else:
                rates = rates_of(graph, joint[[row]], answer[[i]])[0]
                place.choices.append(_Choice(0.0, 0.0, rates, answer=int(answer[i])))

        below = rates_of(graph, self._wrong[nodes] * ratio, np.full(len(nodes), NO_ANSWER))
        spent, paid = ((each[nodes] * ratio).sum(axis=1) for each in (self._spent, self._paid))
        for row in set(range(len(level))) - unfolded:
            level[row].choices.append(_Choice(float(spent[row]), float(paid[row]), below[row]))

    def _read(self, place: _Place, option: int, regret: float) -> _Choice:
        graph = self._graph
        children = [
            None if child == NOWHERE else self._place(int(child), place.ratio * ratio, regret)
            for child, ratio in zip(graph.children[option], graph.ratio[option], strict=True)
        ]
        spent = float((self._solver.spent[option] * place.ratio).sum())
        paid = float((self._solver.paid[option] * place.ratio).sum())
        return _Choice(spent, paid, np.zeros(graph.states), option, None, children)


def diagram_of(graph: ReadingGraph, single: Mixture) -> RatedDiagram:
    """Return the diagram that follows one policy, which may date from a smaller graph."""
    added = (0, graph.nodes - len(single.policy.choice))
    choice = np.pad(single.policy.choice, added, constant_values=STOP)
    policy = replace(single.policy, choice=choice, answer=np.pad(single.policy.answer, added))
    builder, solver = _Builder(graph, policy), Solver(graph)
    diagram = builder.finish(builder.followed(ROOT))
    return RatedDiagram(
        diagram, *solver.outcome(policy), single.prices, Prefix(), solver.visits(policy)
    )


class _Builder(DiagramBuilder):
    """Writes choices as a diagram. A silence that ends the decision gets no branch."""

    def __init__(self, graph: ReadingGraph, policy: Policy) -> None:
        super().__init__()
        self._graph, self._policy = graph, policy
        self._followed: dict[int, Ref] = {NOWHERE: IMPOSSIBLE}

    def followed(self, node: int) -> Ref:
        if node not in self._followed:
            option, answer = int(self._policy.choice[node]), int(self._policy.answer[node])
            if option != STOP:
                children = self._graph.children[option].tolist()
                self._followed[node] = self._read(option, list(map(self.followed, children)))
            else:
                self._followed[node] = IMPOSSIBLE if answer == NO_ANSWER else self.answer((answer,))
        return self._followed[node]

    def chosen(self, place: _Place | None) -> Ref:
        if place is None:
            return IMPOSSIBLE
        choice = next(choice for choice in place.choices if choice.times)
        choice.times -= 1
        if choice.option is not None:
            return self._read(choice.option, list(map(self.chosen, choice.children)))
        return self.followed(place.node) if choice.answer is None else self.answer((choice.answer,))

    def _read(self, option: int, children: list[Ref]) -> Ref:
        sensor = int(self._graph.sensor[option])
        branches = tuple(children[: self._graph.problem.arities[sensor]])
        after_silence = self._graph.children[option, -1:]
        has_branch = after_silence[0] != NOWHERE and not self._graph.given_up(after_silence)[0]
        silent = children[-1] if has_branch else None
        return self.useful_node(Node(sensor, branches, silent))
