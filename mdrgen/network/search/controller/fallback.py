"""Adds the states that keep a controller from going blind when an input or a peer dies.

The search takes each silence as a passing one, so its controller may ask a dead sensor for ever.
Here a run of silences hands over to a debounce on the other sensors, or with none to
MDR_NO_READING. The debounce tries the dead sensor now and then, and hands back once it answers.
"""

from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from itertools import combinations, product

import numpy as np

from mdrgen.backend.table.silence import limited
from mdrgen.common.arrays import Floats
from mdrgen.network.problem.problem import Outage, Problem
from mdrgen.network.search.controller.debounce import Debounce, best_debounce, counting, loss_of
from mdrgen.network.search.controller.evaluation import Controller, Environment
from mdrgen.network.search.controller.plans import (
    Evaluator,
    Plan,
    Plans,
    Read,
    Stop,
    diagram_of,
    given,
    plan_of,
    sensors_of,
    unfolded,
)
from mdrgen.program.blindness import Behaviour, Verdict
from mdrgen.program.diagram import Diagram
from mdrgen.program.sensors import SILENT

_MOST_RETRIES = 7
"""With a debounce's highest count, this stays within the 16 wakes allowed for a dead sensor."""

_SIZE_PRICE = 4e-4
"""The share of the usual cost that a node or a leaf of the retries must save: 1% for 100 bytes."""

_DEBOUNCE_SIZE_PRICE, _TIGHT_SIZE_PRICE = 0.08, 0.25
"""The same for a debounce and the cost while it runs, by default and where flash comes first."""


@dataclass(frozen=True)
class _Patience:
    """How many silences in a row are taken as passing ones, before the next one hands over."""

    retries: int = 0
    exact: bool = False
    """Whether the retries keep the searched states. Keeping only the answer takes less flash."""


@dataclass(frozen=True)
class _Retrying:
    """A state of memory: a searched state, after so many silences of a sensor."""

    state: Hashable
    sensor: int
    silences: int


@dataclass(frozen=True)
class _Debouncing:
    """A state of memory, in which a debounce runs."""

    debounce: Debounce
    answer: int
    count: int = 0


@dataclass(frozen=True, eq=False)
class Guarded:
    """A controller with its fallbacks, and its figures while no sensor is dead."""

    diagram: Diagram
    cost: float
    used: Floats
    """The share of each limit that it uses."""

    debounces: bool = False
    """Whether it may decide from the other sensors, and not just return MDR_NO_READING."""


class Fallbacks:
    """Adds fallbacks to the controllers of one problem. Each debounce is designed only once."""

    def __init__(self, problem: Problem, env: Environment, usage: Floats) -> None:
        self._problem, self._env, self._usage = problem, env, usage
        settings = problem.settings
        tight = settings.flash is not None or settings.minimize in ("flash", "leaves")
        self._price = price = _TIGHT_SIZE_PRICE if tight else _DEBOUNCE_SIZE_PRICE
        self._debounce = cache(lambda dead: best_debounce(problem, env, usage, dead, price))
        self._evaluator = cache(lambda dead=(): Evaluator(problem, env, dead))

    def bare(self, controller: Controller) -> Guarded:
        """Return a controller as it was searched, with no fallback."""
        plans = _Wiring(self._problem, controller, {}, {}).plans
        diagram = diagram_of(self._problem, self._env, plans)
        return Guarded(diagram, controller.cost, self._usage @ controller.errors)

    def variants(self, controller: Controller) -> Iterator[Guarded]:
        """Yield a controller with fallbacks that take ever more flash to add ever fewer errors."""
        problem = self._problem
        bare = _Wiring(problem, controller, {}, {})
        outages = [each for each in problem.outages if bare.sensors & each]
        if not problem.falls_back or not outages:
            yield self.bare(controller)
            return
        debounces = self._shared(outages)
        # Where silences are so frequent that no debounce will do, MDR_NO_READING still may.
        for taking_over, weight in product((debounces, dict.fromkeys(outages)), (1, 30, 1000)):
            wiring = replace(bare, debounces=taking_over)
            # An outage that the searched states cope with gets a fallback only if it must.
            for outage in sorted(outages, key=lambda each: self._copes(bare, each)):
                if not (self._copes(bare, outage) and self._is_sighted(wiring)):
                    patience = self._patience(replace(wiring, patience={}), outage, weight)
                    wiring = replace(wiring, patience={**wiring.patience, outage: patience})
            if self._is_sighted(wiring):
                figures = self._evaluator()(wiring.plans)
                diagram = diagram_of(problem, self._env, wiring.plans)
                used = self._usage @ figures.errors[:-1]
                yield Guarded(diagram, figures.cost, used, taking_over is debounces)

    def _shared(self, outages: Sequence[Outage]) -> dict[Outage, Debounce | None]:
        """Let one debounce serve several outages, where that saves more than it loses."""
        chosen: dict[Outage, Debounce | None] = {}
        own = {outage: self._debounce(outage) for outage in outages}
        for outage in sorted(own, key=lambda each: getattr(own[each], "loss", np.inf)):
            usable = [each for each in chosen.values() if each and not each.sensors & outage]
            other, chosen[outage] = min(usable, key=lambda d: d.loss, default=None), own[outage]
            if (best := own[outage]) and other and other.loss < best.loss + self._price * best.size:
                chosen[outage] = other
        return {outage: chosen[outage] for outage in outages}

    def _copes(self, bare: "_Wiring", outage: Outage) -> bool:
        """Say whether the searched states do about as well in an outage as a debounce would."""
        debounce = self._debounce(outage)
        if not debounce or not all(map(self._problem.may_be_silent, outage)):
            return False
        loss = loss_of(self._evaluator(outage)(bare.plans), self._usage)
        return loss <= debounce.loss + self._price * debounce.size

    def _is_sighted(self, wiring: "_Wiring") -> bool:
        problem = self._problem
        diagram = limited(diagram_of(problem, self._env, wiring.plans), problem.most_silent)
        mote = Behaviour(diagram, len(problem.sensors))
        outages = [each for each in problem.outages if each & mote.sensors]
        pairs = [one | other for one, other in combinations(outages, 2)]
        return Verdict.BLIND not in map(mote.verdict, [*outages, mote.sensors, *pairs])

    def _patience(self, bare: "_Wiring", outage: Outage, weight: float) -> _Patience:
        """Choose the retries for one outage, by what they add while no sensor is dead."""
        if not any(map(self._problem.may_be_silent, outage)):
            return _Patience()
        before, scores = bare.controller, dict[_Patience, float]()
        for exact in (False, True):
            for retries in range(exact, _MOST_RETRIES + 1):
                plans = replace(bare, patience={outage: _Patience(retries, exact)}).plans
                # A state has about three nodes and leaves.
                score = 3 * _SIZE_PRICE * len(plans)
                if scores and (score > min(scores.values()) or len(plans) > self._most_states):
                    break
                after = self._evaluator()(plans)
                added = (self._usage @ (after.errors[:-1] - before.errors)).clip(0).sum()
                score += after.cost / (before.cost or 1) - 1 + weight * added
                scores[_Patience(retries, exact)] = score
        return min(scores, key=scores.__getitem__)

    @property
    def _most_states(self) -> int:
        return 4 * self._env.most_states


@dataclass(frozen=True, eq=False)
class _Wiring:
    """A searched controller, and how it is joined to its fallbacks."""

    problem: Problem
    controller: Controller
    debounces: Mapping[Outage, Debounce | None]
    """What takes over in each outage. With None, the mote returns MDR_NO_READING."""

    patience: Mapping[Outage, _Patience]
    """For the outages that have a fallback. The searched states deal with the others."""

    @cached_property
    def plans(self) -> Plans:
        return unfolded(self.controller.states[0], self._plan)

    @cached_property
    def sensors(self) -> set[int]:
        return sensors_of(*self._searched.values())

    @cached_property
    def _searched(self) -> Plans:
        return {state: plan_of(self.problem, tree) for state, tree in self.controller.trees.items()}

    @cached_property
    def _standing(self) -> Floats:
        """(states, answers) How often the mote wakes in each state after each answer."""
        return self.controller.standing().sum(axis=2) + 1e-200 * self.controller.env.world.prior

    def _usual_state(self, answer: int) -> int:
        """Return the state that most often reads anything while this answer stands."""
        reading = [isinstance(plan, Read) for plan in self._searched.values()]
        return self.controller.states[(self._standing[:, answer] * reading).argmax()]

    def _outage(self, sensor: int) -> Outage | None:
        return next((each for each in self.patience if sensor in each), None)

    def _plan(self, state: Hashable) -> Plan:
        if isinstance(state, _Debouncing):
            return self._debouncing(state)
        searched = state.state if isinstance(state, _Retrying) else state
        plan = self._searched[searched]
        answer = int(self._standing[list(self._searched).index(searched)].argmax())
        if not isinstance(state, _Retrying):
            return self._guarded(plan, answer)
        # The suspect is read first. Once it answers, the searched plan goes on from that reading.
        sensor, states = state.sensor, range(self.problem.arities[state.sensor])
        branches = tuple(self._guarded(given(plan, {sensor: each}), answer) for each in states)
        return Read(sensor, branches, self._after_silence(plan, answer, sensor, state.silences))

    def _guarded(self, plan: Plan, answer: int, run: tuple[int, int] | None = None) -> Plan:
        """Redirect a searched plan's silences. `run` is a sensor and its silences so far."""
        if isinstance(plan, Stop) and run:
            # Each wake during a longer sleep would count among the 16.
            sleep = min(plan.sleep, self.controller.env.world.longest)
            return Stop(plan.answer, sleep, _Retrying(plan.state, *run))
        if not isinstance(plan, Read):
            return plan
        branches = tuple(self._guarded(branch, answer, run) for branch in plan.branches)
        if self._outage(plan.sensor) and not (run and plan.silent):
            silent = self._after_silence(plan.silent, answer, plan.sensor, 0)
        else:
            silent = self._guarded(plan.silent, answer, run)
        return Read(plan.sensor, branches, silent)

    def _after_silence(self, plan: Plan, answer: int, sensor: int, earlier: int) -> Plan:
        outage = self._outage(sensor)
        assert outage
        patience, debounce = self.patience[outage], self.debounces[outage]
        if earlier >= patience.retries:
            return _entering(debounce, answer)
        plan = given(plan, dict.fromkeys(outage, SILENT)) if patience.exact else None
        plan = plan or Stop(answer, 0, self._usual_state(answer))
        return self._guarded(plan, answer, (sensor, earlier + 1))

    def _debouncing(self, state: _Debouncing) -> Plan:
        debounce, answer, problem = state.debounce, state.answer, self.problem
        served = [each for each in self.patience if self.debounces[each] is debounce]
        suspects = sorted(self.sensors & frozenset().union(*served), key=problem.costs.next_read)
        # The suspects are tried at the lowest count at which that at most doubles the cost.
        budget = max(debounce.figures.cost, self.controller.cost)
        limit = debounce.counters[answer].limit
        costs = [wakes * problem.costs.of(suspects) for wakes in debounce.wakes(answer)]
        trying = next((count for count, cost in enumerate(costs) if cost <= budget), limit)

        def stop(usual: Stop, count: int, step: int) -> Plan:
            assert isinstance(usual.state, tuple)
            going_on = replace(usual, state=_Debouncing(debounce, *usual.state))
            if count != trying or step < 0:
                return going_on
            plan: Plan = Stop(answer, 0, self._usual_state(answer))
            for sensor in reversed(suspects):
                plan = Read(sensor, (plan,) * problem.arities[sensor], going_on)
            return plan

        def on_silence(silent: int) -> Plan:
            """Hand over if the suspects are alive. A second dead input gives MDR_NO_READING."""
            plan = self._handed_on(debounce, silent, answer)
            related = frozenset().union(*(each for each in problem.outages if silent in each))
            for sensor in reversed(suspects):
                if plan and sensor not in related:
                    plan = Read(sensor, (plan,) * problem.arities[sensor], None)
            return plan

        return counting(debounce.counters, answer, state.count, stop, on_silence)

    def _handed_on(self, debounce: Debounce, silent: int, answer: int) -> Plan:
        """Return where to go when one of a debounce's own sensors is silent.

        Any of a derived signal's inputs may have died, so their debounces are tried in turn.
        """
        outages = [each for each in self.patience if silent in each]
        if not outages:
            return Stop(answer, 0, self._usual_state(answer))
        order = list(dict.fromkeys(self.debounces.values()))
        at, suited = order.index(debounce), [self.debounces[each] for each in outages]
        following = (each for each in order[at:] + order[:at] if each and each in suited)
        return _entering(next(following, None), answer)


def _entering(debounce: Debounce | None, answer: int) -> Plan:
    return Stop(answer, 0, _Debouncing(debounce, answer)) if debounce else None
