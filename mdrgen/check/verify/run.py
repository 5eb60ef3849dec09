"""Verifies an output folder: on the host, and then perhaps on a simulated processor."""

from collections.abc import Hashable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from os import PathLike
from pathlib import Path

import numpy as np

from mdrgen.check.verify.agents import CAgent
from mdrgen.check.verify.dead_inputs import check_dead_inputs
from mdrgen.check.verify.decide import Coverage, DecideChecker, check_thresholds
from mdrgen.check.verify.folder import check_manifest
from mdrgen.check.verify.host import load_agents, load_fleet, load_output
from mdrgen.check.verify.image import too_large
from mdrgen.check.verify.links import check_links
from mdrgen.check.verify.measure import Footprint
from mdrgen.check.verify.on_target import TargetRunner
from mdrgen.check.verify.proof.pruning import check_pruning
from mdrgen.check.verify.proof.run import check_proof, likely_readings
from mdrgen.check.verify.readings import uniform
from mdrgen.check.verify.runner import Runner
from mdrgen.check.verify.step_rows import RowMaker
from mdrgen.check.verify.steps import HOST_ROWS, TARGET_ROWS, StepChecker
from mdrgen.check.verify.targets import Processor, installed_target
from mdrgen.common.errors import CheckError
from mdrgen.common.progress import Progress, quiet
from mdrgen.program.blindness import Verdict
from mdrgen.project.build import Build, SharedTable, shared_tables
from mdrgen.project.output import read_output
from mdrgen.project.output.sources import check_sources

TIMED_DECISIONS = 1000
STREAM = int.from_bytes(b"verify")
"""Part of every seed, so that no sample here is one that the search or the certifier saw."""


@dataclass(frozen=True)
class TableCheck:
    """What was shown of the C of all agents that share a table."""

    agents: tuple[str, ...]
    promise: str
    guarantee: str
    """That of the manifest. Nothing is checked of the figures behind "measured"."""

    has_model: bool
    """Without one there is no promise, and the C was compared only with its table."""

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
    """Build the C in `folder`, which is only read, and compare it with its design and any model.

    Wrong C is a `CheckError` with a counter-example. `target` names a processor on which to run
    and measure it as well, and `sanitize` turns on the host's address and undefined-behaviour
    sanitizers.
    """
    folder = Path(folder)
    processor = None if target is None else installed_target(target)
    build = read_output(folder)
    check_sources(folder)
    check_manifest(folder, build)
    for table in shared_tables(build):
        if processor and (size := len(table.solution.table.data)) >= len(processor.flash):
            raise too_large(processor, f"the table of {table.names[0]} has {size:,} bytes")
    if build.deployment.has_model:
        progress("trying the model with every sensor in reach")
        check_pruning(build, _generator(seed))
    progress(f"building the C of {len(build.motes):,} agents")
    with load_output(folder, build, sanitize=sanitize) as runners:
        agents = [runner.agent for runner in runners.values()]
        with load_fleet(folder, build, agents, sanitize) as fleet:
            result = check_on_host(build, runners, seed, progress, fleet)
        _check_plain_comparisons(folder, agents, sanitize, _generator(seed))
        if fleet:
            progress("trying each mote's radio")
            links = check_links(folder, build, runners, sanitize, _generator(seed))
            result = replace(result, links=links)
    result = replace(result, dead_inputs=check_dead_inputs(build))
    if processor is None:
        return result
    with _prefixed(f"on {processor.name}"):
        checks = tuple(_on_target(processor, folder, agents, _generator(seed), progress))
    return replace(result, target=processor, on_target=checks)


def check_on_host(
    build: Build,
    runners: Mapping[str, Runner],
    seed: int = 0,
    progress: Progress = quiet,
    fleet: Mapping[str, Runner] | None = None,
) -> Verification:
    """Check C that is already loaded. `fleet` runs the same agents in the fleet's image."""
    rng, tables = _generator(seed), []
    raw_values = sum(check_thresholds(runners[mote.agent.name]) for mote in build.motes)
    for runner in fleet.values() if fleet else ():
        check_thresholds(runner)
    for table in shared_tables(build):
        progress(f"checking the table of {table.names[0]}")
        # The image holds a table once, so only one of its nodes is tried as fully as the agents.
        nodes = [fleet[name] for name in table.names] if fleet else []
        own = [runners[name] for name in table.names]
        tables.append(_check_table(build, table, [*own, *nodes[:1]], rng))
        if any(runner.agent.decides for runner in nodes[1:]):
            DecideChecker(table.program, nodes[1:]).check_paths(rng, most=1)
        for runner in nodes[1:]:
            if runner.agent.memory and not runner.agent.decides:
                StepChecker(runner, rng).check_edges()
    return Verification(len(build.motes), tuple(tables), raw_values, None, ())


def _generator(seed: int) -> np.random.Generator:
    return np.random.default_rng([STREAM, seed])


def _check_table(
    build: Build, table: SharedTable, runners: Sequence[Runner], rng: np.random.Generator
) -> TableCheck:
    checker, has_model = DecideChecker(table.program, runners), bool(table.first.problem)
    coverage, rates = None, None
    if has_model:
        coverage, rates = check_proof(build, table, checker, rng)
    elif runners[0].agent.decides:
        coverage = Coverage(checker.check_all(rng))
    tried = _check_steps(runners, rng)
    facts = str(table.program.promise), table.solution.evidence.guarantee, has_model
    return TableCheck(tuple(table.names), *facts, coverage or Coverage(tried or ""), tried, rates)


def _check_steps(runners: Sequence[Runner], rng: np.random.Generator) -> str | None:
    """Try each distinct `NAME_step`, and return what the first was tried on."""
    tried: dict[Hashable, str] = {}
    seen = set()
    for runner in runners:
        agent = runner.agent
        if agent.memory and (key := (agent.original or agent, _conversions(agent))) not in tried:
            most = TARGET_ROWS if agent.mote.solution in seen else HOST_ROWS
            tried[key] = StepChecker(runner, rng).check_all(most)
            seen.add(agent.mote.solution)
    return next(iter(tried.values()), None)


def _check_plain_comparisons(
    folder: Path, agents: Sequence[CAgent], sanitize: bool, rng: np.random.Generator
) -> None:
    """Build again for the form of `NAME_step` that an AVR gets, where that is another."""
    agents = [replace(a, decides=False) for a in agents if a.has_two_forms and not a.original]
    if agents:
        with (
            load_agents(agents, folder, sanitize, options=["-DMDR_STEP_IN_CODE=1"]) as runners,
            _prefixed("with MDR_STEP_IN_CODE"),
        ):
            _check_steps([*runners.values()], rng)


@contextmanager
def _prefixed(where: str) -> Iterator[None]:
    try:
        yield
    except CheckError as error:
        raise type(error)(f"{where}, {error.message}", error.place) from None


def _on_target(
    target: Processor,
    folder: Path,
    agents: Sequence[CAgent],
    rng: np.random.Generator,
    progress: Progress,
) -> Iterator[TargetCheck]:
    """Run one agent for each table and, of those with none, for each set of thresholds."""
    chosen: dict[Hashable, CAgent] = {}
    for agent in agents:
        chosen.setdefault(agent.mote.solution or _conversions(agent), agent)
    for agent in chosen.values():
        progress(f"running {agent.name} on the {target.chip}")
        runner, problem = TargetRunner(target, agent, folder), agent.mote.problem
        check_thresholds(runner)
        if not (program := agent.mote.program):
            continue
        readings = uniform(program, TIMED_DECISIONS, rng)
        if problem:
            readings = likely_readings(problem, TIMED_DECISIONS, rng)
        if agent.decides:
            tried = DecideChecker(program, [runner]).check_all(rng)
            yield TargetCheck(agent.name, Coverage(tried), runner.measure_decide(readings))
        if agent.memory:
            tried = StepChecker(runner, rng).check_all(TARGET_ROWS)
            raw, _ = RowMaker(program, rng).along(np.pad(readings, [(0, 0), (0, 1)]))
            yield TargetCheck(agent.name, Coverage(tried), runner.measure_step(raw), "NAME_step")


def _conversions(agent: CAgent) -> Hashable:
    return tuple(spec.conversion for spec in agent.mote.specs)
