"""A compiled deployment: every agent with its program, and any model that stands behind it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from weakref import WeakKeyDictionary

from mdrgen.backend.table.compiled import FORMAT, CompiledAgent, Solution
from mdrgen.backend.table.decode import decode_graph
from mdrgen.common.text import listing
from mdrgen.network.problem.problem import Problem
from mdrgen.program.costs import Activity
from mdrgen.program.diagram import Diagram, Graph
from mdrgen.program.program import Program
from mdrgen.program.settings import Agent
from mdrgen.project.deployment.deployment import Deployment

_change_rates: WeakKeyDictionary[Solution, float] = WeakKeyDictionary()


@dataclass(frozen=True, eq=False)
class Mote(CompiledAgent):
    problem: Problem | None
    """What its certificate is about. A mote that has no model has none."""

    @cached_property
    def activity(self) -> Activity | None:
        """A certificate has a rate for each set of sensors whose reading has a price."""
        problem, program, solution = self.problem, self.program, self.solution
        if not (problem and program and solution):
            return super().activity
        proof, run = solution.published, solution.published.long_run
        own = problem.channels[: len(problem.channels) - len(problem.peers)]
        paid = *(proof.read_rates[sensor] for (sensor,) in own), *proof.ask_rates
        pairs = zip(problem.costs.charges, (*paid, *proof.shared_rates), strict=True)
        known = {frozenset(charge.sensors): rate for charge, rate in pairs}
        users: dict[int, list[int]] = {}
        for sensor in range(program.readable):
            for number in program.operands[sensor]:
                users.setdefault(number, []).append(sensor)
        wakes, changes = (run.wakes, run.changes) if run else (1.0, None)
        averaged, rates = {number for number, _ in program.averages}, {}
        for item, inputs in program.account.items.items():
            if item.kind == "change":
                rate = changes
            elif item.kind == "wake" or averaged.intersection(inputs):
                rate = wakes
            else:
                rate = known.get(frozenset(sensor for n in inputs for sensor in users[n]))
            if rate is not None:
                rates[item] = rate
        if run or not (self.agent.battery and problem.settings.change_cost):
            return Activity(wakes, changes, rates)
        if solution not in _change_rates:
            from mdrgen.network.certify.error_rates import change_rate

            _change_rates[solution] = change_rate(problem, program.diagram)
        return Activity(wakes, _change_rates[solution], rates)


@dataclass(frozen=True, eq=False)
class Build:
    deployment: Deployment
    motes: tuple[Mote, ...]
    format: int = FORMAT
    """The format of the folder that it was read from, which says what C is in that folder."""

    seals: Mapping[str, str] = field(default_factory=dict)
    """What lets a later compile reuse each solution: see `output.reuse`."""


def assembled(
    deployment: Deployment,
    problems: Sequence[Problem | None],
    solutions: Sequence[Solution | None],
) -> tuple[Mote, ...]:
    """Return a mote for each agent. Its program is decoded from the bytes that go to flash."""
    graphs: dict[Solution, Graph] = {}
    motes = []
    parts = deployment.agents, deployment.node_ids, problems, solutions
    for agent, node, problem, solution in zip(*parts, strict=True):
        program = None
        if problem and solution:
            if solution not in graphs:
                graphs[solution] = decode_graph(solution.table, problem)
            program = _program(deployment, agent, problem, graphs[solution])
        elif solution:
            program = deployment.fitted_program(agent)
            program = replace(program, graph=decode_graph(solution.table, program))
        specs = program.sensors if program else deployment.specs(agent.sensors)
        common = deployment.radio, deployment.groups, deployment.model_name
        motes.append(Mote(agent, node, specs, program, solution, *common, problem))
    return tuple(motes)


def with_solution(mote: Mote, solution: Solution) -> Mote:
    """Return a mote with another table for the same sensors and outputs."""
    assert mote.program
    program = replace(mote.program, graph=decode_graph(solution.table, mote.program))
    return replace(mote, program=program, solution=solution)


def _program(deployment: Deployment, agent: Agent, problem: Problem, graph: Graph) -> Program:
    sensors = deployment.specs([*(each.variable for each in problem.sensors), *agent.sensors])
    return Program(
        agent.name,
        deployment.inputs_of(sensors),
        sensors,
        len(problem.sensors),
        problem.targets,
        {name: problem.states_of(name) for name in problem.inferred},
        problem.settings,
        graph,
        problem.remembers,
        problem.most_silent,
        deployment.groups,
        tuple(problem.channels[channel] for channel in problem.requests),
        deployment.radio.cost,
        deployment.standing,
    )


@dataclass(frozen=True, eq=False)
class SharedTable:
    """Agents whose problems are equal up to renaming, and the one table that they all run."""

    names: list[str]
    nodes: list[int]
    """Their places among the build's motes."""

    first: Mote

    @property
    def label(self) -> str:
        return listing(self.names, 1)

    @property
    def program(self) -> Program:
        """The first agent's, with its names."""
        assert self.first.program
        return self.first.program

    @property
    def solution(self) -> Solution:
        assert self.first.solution
        return self.first.solution

    @property
    def problem(self) -> Problem:
        """The first agent's. Only for a table that was made from a model."""
        assert self.first.problem
        return self.first.problem

    @property
    def diagram(self) -> Diagram:
        return self.program.diagram

    @property
    def sensors_read(self) -> list[int]:
        return self.program.sensors_read


def shared_tables(build: Build) -> list[SharedTable]:
    """Group the agents that infer by their table, in the order of the deployment."""
    tables: dict[Solution, SharedTable] = {}
    for node, mote in enumerate(build.motes):
        if mote.solution:
            table = tables.setdefault(mote.solution, SharedTable([], [], mote))
            table.names.append(mote.agent.name)
            table.nodes.append(node)
    return list(tables.values())
