"""Verifies an output folder: on the host, and then perhaps on a simulated processor."""

from collections.abc import Hashable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from os import PathLike
from pathlib import Path

import numpy as np

from mdrgen.build import Build, Mote, SharedTable, shared_tables
from mdrgen.certify.certificate import Guarantee
from mdrgen.deployment.deployment import Conversion
from mdrgen.errors import CheckError
from mdrgen.output import read_output
from mdrgen.output.sources import check_sources
from mdrgen.problem.problem import Problem
from mdrgen.problem.reference import draw
from mdrgen.program.blindness import Verdict
from mdrgen.progress import Progress, quiet
from mdrgen.verify.agents import CAgent
from mdrgen.verify.checker import Checker
from mdrgen.verify.coverage import Coverage, cover_on_host, cover_on_target
from mdrgen.verify.dead_inputs import check_dead_inputs
from mdrgen.verify.fleet import check_nodes, load_fleet
from mdrgen.verify.folder import check_manifest
from mdrgen.verify.host import HostRunner, load_agents, load_output
from mdrgen.verify.image import too_large
from mdrgen.verify.links import check_links
from mdrgen.verify.measure import Footprint, decide_call, measure, step_call
from mdrgen.verify.on_target import TargetRunner
from mdrgen.verify.pruning import check_pruning
from mdrgen.verify.recorded import check_answers, recertify
from mdrgen.verify.runner import Decider, Runner, TableInPython, deciding, stepping
from mdrgen.verify.steps import HOST_ROWS, TARGET_ROWS, StepChecker
from mdrgen.verify.targets import Processor, installed_target
from mdrgen.verify.thresholds import check_thresholds

TIMED_DECISIONS = 1000
STREAM = int.from_bytes(b"verify")
"""Part of every seed, so that no sample here is one that the search or the certifier saw."""


@dataclass(frozen=True)
class TableCheck:
    """What was shown of the C of all agents that share a table."""

    agents: tuple[str, ...]
    promise: str
    guarantee: Guarantee
    host: Coverage
    step: str | None = None
    """What `NAME_step` was tried on. The C of mdrgen 0.1 has no such call."""

    error_rates: Mapping[str, float] | None = None
    """Under `errors` or `accuracy`: by true state, as worked out anew from the table."""


@dataclass(frozen=True)
class TargetCheck:
    """One agent's C on the processor. It stands for all agents that share its table."""

    agent: str
    coverage: Coverage
    footprint: Footprint
    call: str = "NAME_decide"
    """The call that was tried and measured. An agent has a check for each of its two calls."""


@dataclass(frozen=True)
class Verification:
    """All that was checked, and held."""

    agents: int
    tables: tuple[TableCheck, ...]
    raw_values: int
    """How many raw values were put through `NAME_state`."""

    target: Processor | None
    on_target: tuple[TargetCheck, ...]
    links: int | None = None
    """How many radio links were tried, in both forms of the C. None for a lone agent."""

    dead_inputs: Mapping[str, Mapping[str, Verdict]] = field(default_factory=dict)
    """For one agent of each table, if there is a `period`: what it does without each input."""


def verify_output(
    folder: str | PathLike[str],
    target: str | None = None,
    *,
    sanitize: bool = False,
    seed: int = 0,
    progress: Progress = quiet,
) -> Verification:
    """Build the C in `folder`, which is only read, and compare it with exact inference.

    Wrong C is a `CheckError` with a counter-example. `target` names a processor on which to run
    and measure it as well, and `sanitize` turns on the host's address and undefined-behaviour
    sanitizers.
    """
    folder = Path(folder)
    processor = None if target is None else installed_target(target)
    build = read_output(folder)
    check_sources(folder)
    check_manifest(folder, build)
    if processor:
        _check_room(processor, build)

    progress("trying the model with every sensor in reach")
    check_pruning(build, _generator(seed))
    progress(f"building the C of {len(build.motes):,} agents")
    with load_output(folder, build, sanitize=sanitize) as runners:
        agents = [runner.agent for runner in runners.values()]
        with load_fleet(folder, build, agents, sanitize) as fleet:
            on_host = check_on_host(build, runners, seed, progress, fleet)
        _check_plain_comparisons(folder, build, agents, sanitize, _generator(seed))
        if fleet:
            progress("trying each mote's radio")
            links = check_links(folder, build, runners, sanitize, _generator(seed))
            on_host = replace(on_host, links=links)
    on_host = replace(on_host, dead_inputs=check_dead_inputs(build))
    if processor is None:
        return on_host
    checks = _on_target(processor, folder, build, runners, _generator(seed), progress)
    return replace(on_host, target=processor, on_target=tuple(checks))


def check_on_host(
    build: Build,
    runners: Mapping[str, Runner],
    seed: int = 0,
    progress: Progress = quiet,
    fleet: Mapping[str, Runner] | None = None,
) -> Verification:
    """Compare C that is already loaded with its thresholds and with inference.

    `fleet` runs the same agents in the fleet's image.
    """
    rng = _generator(seed)
    raw_values = sum(
        check_thresholds(build.deployment, mote, runners[mote.agent.name]) for mote in build.motes
    )
    if fleet:
        for mote in build.motes:
            check_thresholds(build.deployment, mote, fleet[mote.agent.name])
    tables = tuple(
        _check_table(build, table, runners, fleet, rng, progress) for table in shared_tables(build)
    )
    return Verification(len(build.motes), tables, raw_values, None, ())


def _generator(seed: int) -> np.random.Generator:
    return np.random.default_rng([STREAM, seed])


def _check_room(target: Processor, build: Build) -> None:
    for mote in build.motes:
        if mote.solution and (size := len(mote.solution.table.data)) >= len(target.flash):
            raise too_large(target, f"the table of {mote.agent.name} has {size:,} bytes")


def _check_table(
    build: Build,
    table: SharedTable,
    runners: Mapping[str, Runner],
    fleet: Mapping[str, Runner] | None,
    rng: np.random.Generator,
    progress: Progress,
) -> TableCheck:
    """The image holds a table once, so only one of its nodes is tried as fully as the agents."""
    problem, certificate = table.problem, table.solution.certificate
    motes = [build.motes[node] for node in table.nodes]
    own = [(mote, runners[mote.agent.name]) for mote in motes]
    nodes = [(mote, fleet[mote.agent.name]) for mote in motes] if fleet else []
    progress(f"comparing {table.names[0]} with inference")
    coverage, rates = None, None
    if members := _deciding([*own, *nodes[:1]]):
        coverage = cover_on_host(Checker(table, members), rng)
    elif not problem.remembers:
        coverage = cover_on_host(
            Checker(table, [(problem, TableInPython(table, own[0][1].agent))]), rng
        )
    if members := _deciding(nodes[1:]):
        check_nodes(Checker(table, members), rng)
    if build.format > 1:  # mdrgen 0.1 did not promise this.
        check_answers(table, rng)
    if not problem.promise.per_reading:
        recertify(table)
        rates = dict(zip(problem.inferred_states, certificate.error_rates, strict=True))

    steps = StepChecker(build.deployment, table, rng)
    tried = _check_steps(build, steps, [*own, *nodes[:1]])
    for mote, runner in nodes[1:]:
        if runner.agent.memory_bytes and not runner.agent.decides:
            steps.check_edges(mote, runner)
    coverage = coverage or Coverage(tried or "", None)
    promise = str(problem.promise)
    return TableCheck(tuple(table.names), promise, certificate.guarantee, coverage, tried, rates)


def _deciding(members: Sequence[tuple[Mote, Runner]]) -> list[tuple[Problem, Decider]]:
    return [(m.problem, runner) for m, runner in members if m.problem and runner.agent.decides]


def _check_steps(
    build: Build, steps: StepChecker, members: Sequence[tuple[Mote, Runner]]
) -> str | None:
    """Try each distinct program with its thresholds, and return what the first was tried on."""
    tried: dict[Hashable, str] = {}
    for mote, runner in members:
        key = runner.agent.original or runner.agent, _conversions(build, mote)
        if runner.agent.memory_bytes and key not in tried:
            tried[key] = steps.check(mote, runner, TARGET_ROWS if tried else HOST_ROWS)
    return next(iter(tried.values()), None)


def _check_plain_comparisons(
    folder: Path, build: Build, agents: Sequence[CAgent], sanitize: bool, rng: np.random.Generator
) -> None:
    """Build again for the form of `NAME_step` that an AVR gets, where that is another."""
    if not (agents := [agent for agent in agents if agent.has_two_forms and not agent.original]):
        return
    agents = [replace(agent, decides=False) for agent in agents]
    with load_agents(agents, folder, sanitize, options=["-DMDR_STEP_IN_CODE=1"]) as runners:
        for table in shared_tables(build):
            motes = (build.motes[node] for node in table.nodes)
            members = [(m, runners[m.agent.name]) for m in motes if m.agent.name in runners]
            with _prefixed("with MDR_STEP_IN_CODE"):
                _check_steps(build, StepChecker(build.deployment, table, rng), members)


@contextmanager
def _prefixed(where: str) -> Iterator[None]:
    try:
        yield
    except CheckError as error:
        raise type(error)(f"{where}, {error.message}", error.place) from None


def _on_target(
    target: Processor,
    folder: Path,
    build: Build,
    on_host: Mapping[str, HostRunner],
    rng: np.random.Generator,
    progress: Progress,
) -> Iterator[TargetCheck]:
    for mote in _one_of_each(build):
        agent = on_host[mote.agent.name].agent
        progress(f"running {agent.name} on the {target.chip}")
        with _prefixed(f"on {target.name}"):
            runner = TargetRunner(target, agent, folder)
            check_thresholds(build.deployment, mote, runner)
            if not (mote.problem and mote.solution):
                continue
            table = SharedTable([agent.name], [], mote)
            readings = draw(mote.problem, TIMED_DECISIONS, rng)
            if agent.decides:
                coverage = cover_on_target(Checker(table, [(mote.problem, runner)]), rng)
                with deciding(agent, readings):
                    footprint = measure(target, decide_call(agent, folder), readings)
                yield TargetCheck(agent.name, coverage, footprint)
            if agent.memory_bytes:
                steps = StepChecker(build.deployment, table, rng)
                coverage = Coverage(steps.check(mote, runner, TARGET_ROWS), None)
                raw = steps.raw_values(mote, runner, readings)
                with stepping(agent, raw, np.zeros((len(raw), 0), np.uint8)):
                    footprint = measure(target, step_call(agent, folder), raw)
                yield TargetCheck(agent.name, coverage, footprint, "NAME_step")


def _conversions(build: Build, mote: Mote) -> tuple[Conversion | None, ...]:
    return tuple(build.deployment.sensors[name].conversion for name in mote.sensors)


def _one_of_each(build: Build) -> list[Mote]:
    """Return a mote for each table and, of those with none, for each set of thresholds."""
    chosen: dict[Hashable, Mote] = {}
    for mote in build.motes:
        conversions = _conversions(build, mote)
        if mote.solution or any(conversions):
            chosen.setdefault(mote.solution or conversions, mote)
    return list(chosen.values())
