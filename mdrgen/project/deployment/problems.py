"""Builds each agent's `Problem`, from the sensors that it can reach and that can matter."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from math import prod

import numpy as np

from mdrgen.common import limits
from mdrgen.common.errors import InputError, TooLargeError
from mdrgen.network.model.network import Network
from mdrgen.network.model.time import check_carried, timed
from mdrgen.network.problem.problem import Peer, Problem, Sensor, SharedCost
from mdrgen.network.problem.requests import PosedProblem
from mdrgen.program.costs import Item
from mdrgen.program.sensors import SensorSpec
from mdrgen.program.settings import Agent
from mdrgen.project.deployment.deployment import Deployment
from mdrgen.project.deployment.fingerprint import fingerprint
from mdrgen.project.deployment.relevance import Ancestry, needed_variables
from mdrgen.project.deployment.sensors import LEAST_FAILURE
from mdrgen.project.deployment.shape import canonical

_SMALL = 2**16
"""Up to this many combinations of readings, a sensor is kept just to improve the order of reads."""

_SMALL_WITH_SILENCE = 3**6
"""Past this many combinations of readings and silences, a branch for each takes too much flash."""

_SMALL_WITH_OUTAGE, _MOST_ALIKE = 2**12, 64
"""Past this many combinations of readings, or this many identical sensors, even the branches for
one dead input take tens of kilobytes. Sensors of one cause may have `_SMALL` combinations."""

_MANY_FALLIBLE = 9
"""With more sensors that can fail, a running score is often many times smaller than a diagram."""

_SELDOM = 0.1
"""If many sensors each fail less often, two thirds are hardly ever silent together by chance."""

_FEW_PEERS = 32
"""Up to this many, the network is searched once more for each peer."""


def posed_problems(deployment: Deployment) -> Iterator[PosedProblem | None]:
    """Yield each agent's problem, or None for one that only serves readings."""
    fleet = _Fleet(deployment)
    for agent in deployment.agents:
        problem = _problem(fleet, agent) if agent.targets else None
        if problem and agent.peers is None:
            _check_crowd(fleet, agent, problem)
        if problem and problem.peers and deployment.radio.split and not agent.settings.search:
            yield PosedProblem(problem, _splittable(fleet, agent, problem))
        else:
            yield PosedProblem(problem) if problem else None


def posed_fingerprint(posed: PosedProblem) -> str:
    """Return a hash that is equal for agents that can share both their requests and their table."""
    key = fingerprint(posed.unsplit)
    if posed.splittable is None:
        return key
    return f"{key}+{'' if posed.splittable is posed.unsplit else fingerprint(posed.splittable)}"


def reachable(deployment: Deployment, agent: Agent) -> list[SensorSpec]:
    """Return all that an agent can read, whether or not it matters: its own, then its peers'."""
    asked = None if agent.peers is None else set(agent.peers)
    others = (
        spec
        for spec in deployment.sensors.values()
        if spec.owner != agent.name and (asked is None or spec.owner in asked)
    )
    return [*(deployment.sensors[name] for name in agent.sensors), *others]


@dataclass(frozen=True, eq=False)
class _Fleet:
    """What is worked out once for all agents, so that each costs only its own problem's size."""

    deployment: Deployment

    @cached_property
    def useful(self) -> dict[str, int]:
        """The sensors that can tell something, each with its place in the listing."""
        network, given = self.deployment.network, self.deployment.given
        return {
            name: place
            for place, name in enumerate(self.deployment.sensors)
            if name not in given and len(network[name].states) > 1
        }

    @cached_property
    def agents(self) -> dict[str, Agent]:
        return {agent.name: agent for agent in self.deployment.agents}

    @cached_property
    def companions(self) -> dict[str, str]:
        """For each variable that the next round depends on, its name in the round before."""
        return {v.previous_of: v.name for v in self.deployment.network if v.previous_of}

    @cached_property
    def asked(self) -> set[str]:
        """The agents whose readings another can use, and which therefore do not sleep."""
        return {
            spec.owner
            for agent in self.deployment.agents
            if agent.targets
            for spec in _relevant(self, agent)[0]
            if spec.owner != agent.name
        }

    @cached_property
    def known(self) -> Ancestry:
        return Ancestry.of(self.deployment.network, self.deployment.given)

    @cached_property
    def everything(self) -> Ancestry:
        return Ancestry.of(self.deployment.network, [*self.deployment.given, *self.useful])


def _check_crowd(fleet: _Fleet, agent: Agent, problem: Problem) -> None:
    """Refuse early if many agents all depend on each other, which takes quadratic memory."""
    peers = (fleet.agents[peer.name] for peer in problem.peers)
    alike = sum(
        peer.peers is None and any(target.variable in problem.network for target in peer.targets)
        for peer in peers
    )
    if alike * len(problem.network) > limits.CROWD_VARIABLES:
        raise TooLargeError(
            f"{agent.name} and {alike:,} more agents may ask everyone, and each depends on about "
            f"{len(problem.network):,} variables: over the limit of {limits.CROWD_VARIABLES:,} "
            'in all. Give them fewer peers, as in peers = "adjacent(R)"'
        )


def _problem(fleet: _Fleet, agent: Agent) -> Problem:
    deployment, position = fleet.deployment, fleet.deployment.network.position
    if agent.settings.search:
        specs = [spec for spec in reachable(deployment, agent) if spec.variable in fleet.useful]
        return _posed(fleet, agent, sorted(specs, key=lambda spec: position[spec.variable]), False)
    specs, trimmed = _relevant(fleet, agent)
    if not agent.rules:  # Rules find their sensors by their places in the agent's list.
        specs.sort(key=lambda spec: fleet.useful[spec.variable])
    problem = canonical(replace(_posed(fleet, agent, specs, trimmed), rules=agent.rules))
    if problem.remembers:
        _check_given(agent, problem)
        _check_sensors(deployment.network, agent, problem)
    # A moving average takes one reading a round. Only written rules can have allowed for sleeps.
    averages = bool(_standing(deployment, agent)) and not agent.rules
    if not problem.remembers or agent.name in fleet.asked or averages:
        return problem.with_settings(longest_sleep=1)
    if agent.rules or not deployment.period:
        return problem
    fitting = max(1, int(limits.LONGEST_SLEEP_SECONDS / deployment.period))
    return problem.with_settings(longest_sleep=min(agent.settings.longest_sleep, fitting))


def _check_given(agent: Agent, problem: Problem) -> None:
    """Refuse to hold a variable in one state for ever while what it depends on keeps changing."""
    network, changing = problem.network, timed(problem.network)
    for name in problem.given:
        for parent in network[name].parents:
            cause = network[parent].previous_of or parent
            if parent in changing and cause not in problem.given:
                raise InputError(
                    f"agent {agent.name}: {name} is given, so it holds in every round, but it "
                    f"depends on {cause}, which changes with time. Make {name} a sensor"
                )


def _check_sensors(network: Network, agent: Agent, problem: Problem) -> None:
    for name in (sensor.variable for sensor in problem.sensors):
        if network[name].terminal:
            raise InputError(
                f"agent {agent.name}: {name} is a terminal node, which has a value only after the "
                "last round, so a mote with time cannot read it. Move it into the plate, or take "
                "it out of `sensors`"
            )


def _splittable(fleet: _Fleet, agent: Agent, problem: Problem) -> Problem:
    """Put back the sensors of a problem's peers that can matter in requests of their own."""
    deployment, kept = fleet.deployment, {sensor.variable for sensor in problem.sensors}
    asked = {agent.name, *(peer.name for peer in problem.peers)}
    if all(name in kept for peer in problem.peers for name in fleet.agents[peer.name].sensors):
        return problem
    targets = _of_interest(fleet, agent)
    if not any(_can_separate(deployment.network, name, targets) for name in kept):
        return problem
    readable, ancestry = _within_reach(fleet, agent, targets)
    reached, _ = ancestry.spread(targets, deployment.given)
    specs = [deployment.sensors[name] for name in reached if name in readable]
    specs = [s for s in specs if s.variable in kept or (s.owner in asked and s.owner != agent.name)]
    if _combinations(deployment, agent, specs) > _SMALL:
        spare = _separated(deployment, agent, targets, ancestry, specs, split=True) - kept
        specs = [spec for spec in specs if spec.variable not in spare]
    if len(specs) <= len(kept):
        return problem
    specs.sort(key=lambda spec: fleet.useful[spec.variable])
    fuller = canonical(_posed(fleet, agent, specs, problem.trimmed))
    return fuller.with_settings(longest_sleep=problem.settings.longest_sleep)


def _can_separate(network: Network, name: str, targets: Sequence[str]) -> bool:
    return name in targets or bool(network.children[name])


def _posed(fleet: _Fleet, agent: Agent, specs: Sequence[SensorSpec], trimmed: bool) -> Problem:
    given, radio = fleet.deployment.given, fleet.deployment.radio
    by_owner: dict[str, list[SensorSpec]] = {agent.name: []}
    for spec in specs:
        by_owner.setdefault(spec.owner, []).append(spec)
    specs = [spec for owned in by_owner.values() for spec in owned]
    peers = {owner: index for index, owner in enumerate(list(by_owner)[1:])}
    sensors, shared = _priced(fleet, specs, peers)
    names = [*_of_interest(fleet, agent), *(each.variable for each in sensors)]
    network = Network.of(needed_variables(fleet.known, names, given))
    problem = Problem(
        network,
        {name: given[name] for name in network.names() if name in given},
        agent.targets,
        sensors,
        tuple(Peer(owner, radio.cost, radio.loss) for owner in peers),
        agent.settings,
        trimmed,
        shared,
        sum((item.price for item in _standing(fleet.deployment, agent)), 0.0),
        inputs=_inputs(by_owner[agent.name]),
    )
    return _ready_for_dead_sensors(problem)


def _ready_for_dead_sensors(problem: Problem) -> Problem:
    """Make a promise about each reading cover dead sensors, in a mote with a `period`.

    Every sensor may then fail, even if none is said to. A larger table provides for just one dead
    input beside the stated failures. Other promises get their fallbacks after the search.
    """
    if not (problem.falls_back and problem.promise.per_reading) or problem.settings.search:
        return problem
    fallible, most = problem.fallible_sensors, None
    steady = {index for index in range(len(problem.sensors)) if not problem.may_be_silent(index)}
    if prod(arity + 1 for arity in problem.arities) > _SMALL_WITH_SILENCE:
        if steady and _has_room_for_an_outage(problem):
            most = fallible + max(len(outage & steady) for outage in problem.outages)
        else:
            steady = set()
    if fallible > _MANY_FALLIBLE and not problem.peers:
        # A running score has no path of its own for total silence, so the walker has to count.
        seldom = all(sensor.failure <= _SELDOM for sensor in problem.sensors)
        most = 2 * fallible // 3 if seldom else fallible - 1
    sensors = (
        replace(sensor, failure=LEAST_FAILURE) if index in steady else sensor
        for index, sensor in enumerate(problem.sensors)
    )
    problem = replace(problem, sensors=tuple(sensors))
    return problem.with_settings(most_silent=problem.settings.most_silent or most)


def _has_room_for_an_outage(problem: Problem) -> bool:
    """Under a `risk`, the fallback is a table that takes none, so that one has to be small."""
    if problem.promise.risk is not None:
        return prod(problem.arities) <= limits.FALLBACK_UNDER_A_RISK
    variables = [problem.network[sensor.variable] for sensor in problem.sensors]
    tables = [np.asarray(each.table) for each in variables]
    one_cause = all(each.parents == variables[0].parents for each in variables)
    alike = one_cause and all(np.array_equal(tables[0], table) for table in tables)
    small = prod(problem.arities) <= (_SMALL if one_cause else _SMALL_WITH_OUTAGE)
    return small or (alike and len(variables) <= _MOST_ALIKE)


def _inputs(own: Sequence[SensorSpec]) -> tuple[tuple[int, ...], ...]:
    """Return the sensors that need each input, if there is any derived signal."""
    users: dict[str, list[int]] = {}
    for index, spec in enumerate(own if any(spec.signal for spec in own) else ()):
        for name in spec.sources:
            users.setdefault(name, []).append(index)
    return tuple(map(tuple, users.values()))


def _standing(deployment: Deployment, agent: Agent) -> list[Item]:
    items = deployment.sampling_items(deployment.specs(agent.sensors))
    return [item for item in items if item in deployment.standing]


def _priced(
    fleet: _Fleet, specs: Sequence[SensorSpec], peers: Mapping[str, int]
) -> tuple[tuple[Sensor, ...], tuple[SharedCost, ...]]:
    """What only one sensor needs is part of its own cost. What its owner pays anyway is free."""
    needs = [
        [i for i in fleet.deployment.sampling_items([spec]) if i not in fleet.deployment.standing]
        for spec in specs
    ]
    uses = Counter(item for items in needs for item in items)
    shared = {item: n for n, item in enumerate(i for i in uses if uses[i] > 1 and i.price)}
    sensors = tuple(
        Sensor(
            spec.variable,
            sum((item.price for item in items if item not in shared), 0.0),
            spec.failure,
            peers.get(spec.owner),
            tuple(shared[item] for item in items if item in shared),
        )
        for spec, items in zip(specs, needs, strict=True)
    )
    return sensors, tuple(SharedCost(item.name, item.price) for item in shared)


def _within_reach(
    fleet: _Fleet, agent: Agent, targets: Sequence[str]
) -> tuple[dict[str, int], Ancestry]:
    """Return the sensors that an agent can read, and their ancestors with those of `targets`."""
    network = fleet.deployment.network
    if agent.peers is None:
        return fleet.useful, Ancestry.of(network, targets, fleet.everything)
    owners = (agent, *(fleet.agents[peer] for peer in agent.peers))
    owned = (name for owner in owners for name in owner.sensors)
    readable = {name: fleet.useful[name] for name in owned if name in fleet.useful}
    return readable, Ancestry.of(network, [*targets, *readable], fleet.known)


def _of_interest(fleet: _Fleet, agent: Agent) -> list[str]:
    """Return what an agent infers and, if it can remember, the carried variables that bear on it.

    A reading that tells nothing about this round may still tell of the next.
    """
    network, given = fleet.deployment.network, fleet.deployment.given
    wanted = dict.fromkeys(target.variable for target in agent.targets)
    while fleet.companions and not agent.settings.promise.per_reading:
        reached, _ = _within_reach(fleet, agent, list(wanted))[1].spread(wanted, given)
        carried = {
            now: fleet.companions[now]
            for name in reached
            if name not in given and (now := network[name].previous_of or name) in fleet.companions
        }
        check_carried([network[name] for name in carried])
        if {*carried, *carried.values()} <= wanted.keys():
            break
        wanted |= dict.fromkeys([*carried, *carried.values()])
    return list(wanted)


def _relevant(fleet: _Fleet, agent: Agent) -> tuple[list[SensorSpec], bool]:
    """Return the sensors to keep, and whether one that might have saved reads was left out."""
    deployment, targets = fleet.deployment, _of_interest(fleet, agent)
    if agent.rules:
        return [deployment.sensors[name] for name in agent.sensors], False
    readable, ancestry = _within_reach(fleet, agent, targets)
    reached, _ = ancestry.spread(targets, deployment.given)
    dependent = [deployment.sensors[name] for name in reached if name in readable]
    separated = _separated(deployment, agent, targets, ancestry, dependent)
    needed = [spec for spec in dependent if spec.variable not in separated]
    spare = [spec for spec in dependent if spec.variable in separated]
    own = [spec for spec in spare if spec.owner == agent.name]
    if own and _combinations(deployment, agent, needed + own) <= _SMALL:
        return needed + own, _might_pay(
            deployment, agent, needed, [s for s in spare if s not in own]
        )
    return needed, _might_pay(deployment, agent, needed, spare)


def _separated(
    deployment: Deployment,
    agent: Agent,
    targets: Sequence[str],
    ancestry: Ancestry,
    sensors: Sequence[SensorSpec],
    split: bool = False,
) -> set[str]:
    """Return the sensors that say nothing more, once those that are sure to answer are known.

    `split` says that a peer's sensors may be in different replies.
    """

    def hidden(owner: str | None) -> set[str]:
        # Whenever one of a peer's sensors is heard, so are its others that never fail.
        heard = {
            spec.variable
            for spec in sensors
            if not spec.failure and (not deployment.radio.loss or spec.owner in (agent.name, owner))
        }
        reached, _ = ancestry.spread(targets, deployment.given, heard)
        tested = (spec.variable for spec in sensors if owner in (None, spec.owner))
        return {name for name in tested if name not in reached}

    # Only a sensor that is inferred, or has children, can stand between others and the targets.
    blockers = dict.fromkeys(
        spec.owner
        for spec in sensors
        if spec.variable in targets or any(ancestry.children_of(spec.variable))
    )
    if not blockers:
        return set()
    peers = [owner for owner in blockers if owner != agent.name and not split]
    return hidden(None).union(*map(hidden, peers if len(peers) <= _FEW_PEERS else ()))


def _combinations(deployment: Deployment, agent: Agent, sensors: Sequence[SensorSpec]) -> int:
    lossy = deployment.radio.loss > 0
    return prod(
        len(deployment.network[spec.variable].states)
        + (spec.failure > 0 or (lossy and spec.owner != agent.name))
        for spec in sensors
    )


def _might_pay(
    deployment: Deployment, agent: Agent, needed: Sequence[SensorSpec], spare: Sequence[SensorSpec]
) -> bool:
    """Whether a spare sensor could be in a best tree: not if it costs more than all the needed."""
    if agent.settings.minimize == "leaves":
        return bool(spare)
    radio, everything = deployment.radio.cost, deployment.full_cost(agent, needed)
    return any(spec.cost + radio * (spec.owner != agent.name) < everything for spec in spare)
