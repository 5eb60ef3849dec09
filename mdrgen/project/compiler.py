"""The pipeline: a deployment in, and every agent's certified table out."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from math import inf
from pathlib import Path

from mdrgen.backend.table.compiled import Solution
from mdrgen.backend.table.encode import encodings
from mdrgen.common.errors import (
    CheckError,
    InputError,
    MdrgenError,
    PromiseError,
    TooLargeError,
    UnprovedError,
)
from mdrgen.common.progress import Progress, quiet
from mdrgen.common.threads import on_cores
from mdrgen.network.certify import certify
from mdrgen.network.problem.problem import COST_SLACK, Problem
from mdrgen.network.problem.reference import enumerable
from mdrgen.network.problem.requests import UNSPLIT, PosedProblem
from mdrgen.network.search import search
from mdrgen.network.search.requests import splits
from mdrgen.program.fitted import fitted_evidence
from mdrgen.program.settings import Agent, Settings
from mdrgen.project.build import Build, assembled
from mdrgen.project.deployment.deployment import Deployment
from mdrgen.project.deployment.problems import posed_fingerprint, posed_problems
from mdrgen.project.output.reuse import seal, sealed_solutions

_Task = tuple[str, PosedProblem]
"""A problem, and the first agent that has it."""

_SAME_COST = 1e-9
"""Costs whose ratio is this near to 1 differ only by rounding."""

_SLACK_PER_KB, _MOST_SLACK = 0.1, 0.2
"""Splitting requests about doubles a table, so the larger a table is, the more a split has to save.
Higher values keep fleets' tables smaller, and spend more energy."""


def compile_deployment(
    deployment: Deployment,
    progress: Progress = quiet,
    scheduler: str | None = None,
    reuse: Path | str | None = None,
) -> Build:
    """Find and certify each agent's table. Nothing is written: see `write_output`.

    Agents whose problems are equal up to renaming share one search. Distinct searches run on all
    cores, or on the Dask cluster whose `scheduler` address is given, with the same result.
    `reuse` is an output folder, whose tables are kept for the problems that have not changed.
    """
    if not deployment.has_model:
        fitted = [_encoded(deployment, agent) for agent in deployment.agents]
        return Build(deployment, assembled(deployment, [None] * len(fitted), fitted))
    posed = []
    tasks: dict[str, _Task] = {}
    solutions = {} if reuse is None else sealed_solutions(Path(reuse))
    first = True
    for agent, problem in zip(deployment.agents, posed_problems(deployment), strict=True):
        key = posed_fingerprint(problem) if problem else ""
        posed.append((agent, problem, key))
        if problem and key not in tasks and key not in solutions:
            if scheduler or not first or enumerable(problem.unsplit):
                tasks[key] = agent.name, problem
            else:  # If all are this large, a refusal should not wait until all are posed.
                solutions[key] = _solve_for((agent.name, problem), progress)
            first = False
    if scheduler and tasks:
        solved = list(_on_cluster(list(tasks.values()), scheduler, progress))
    else:
        solved = on_cores([partial(_solve_for, task) for task in tasks.values()], progress)
    solutions.update(zip(tasks, solved, strict=True))
    chosen = [solutions[key] if problem else None for _, problem, key in posed]
    problems = [one.split(solutions[key].requests) if one else None for _, one, key in posed]
    motes = assembled(deployment, problems, chosen)
    keys = dict.fromkeys(key for _, problem, key in posed if problem)
    return Build(deployment, motes, seals={key: seal(key, solutions[key]) for key in keys})


def _encoded(deployment: Deployment, agent: Agent) -> Solution:
    """Return the table of an agent's fitted rules. Nothing is searched for, and nothing proved."""
    program, most = deployment.fitted_program(agent), agent.settings.flash
    tables = encodings(program.diagram, program)
    if most is not None and len(tables[-1].data) > most:
        raise PromiseError(
            f"agent {agent.name}: its rules take {len(tables[-1].data):,} bytes, and `flash` is "
            f"{most:,}; raise that, or fit again with fewer --sensors"
        )
    table = next(each for each in tables if most is None or len(each.data) <= most)
    return Solution(table, fitted_evidence(agent, program), strategy="rules")


def solve_posed(posed: PosedProblem, progress: Progress = quiet) -> Solution:
    """Choose how to split the peers' sensors into requests, and return the best split's table.

    A split whose least cost is known is searched only if it could win. One request for each peer
    comes first, and is kept if it costs little more than the least that any split could.
    """
    settings, (choices, complete) = posed.settings, splits(posed, progress)
    least = min((one.least_cost for one in choices if one.least_cost is not None), default=inf)
    solutions: list[Solution] = []
    refusal: MdrgenError | None = None
    for choice in choices:
        unsplit = choice.requests == UNSPLIT
        if choice.least_cost is not None and (
            choice.least_cost > least * (1 + (_slack(settings, inf) if unsplit else _SAME_COST))
            or any(
                one.certificate.expected_cost <= least * (1 + _slack(settings, len(one.table.data)))
                for one in solutions
            )
        ):
            continue
        try:
            solution = solve(posed.split(choice.requests), progress, advise=unsplit)
            solutions.append(replace(solution, requests=choice.requests))
        except (PromiseError, TooLargeError) as error:
            refusal = error if unsplit else refusal
    if not solutions:
        if refusal:
            raise refusal
        return replace(solve(posed.unsplit, progress), optimal=False)  # It had been passed over.
    best = min(solutions, key=lambda one: _rank(settings, one))
    return replace(best, optimal=complete and all(one.optimal for one in solutions))


def _slack(settings: Settings, table_bytes: float) -> float:
    """Return how far over the least cost a table may be, before further splits are searched."""
    if settings.minimize is not None:
        return _SAME_COST
    return min(max(_SLACK_PER_KB * table_bytes / 1024, COST_SLACK), _MOST_SLACK)


def _rank(settings: Settings, solution: Solution) -> tuple[int, float]:
    """Return what `minimize` asks for, and then the cost."""
    certificate = solution.published
    sizes = {"flash": solution.table.flash_bytes, "leaves": certificate.leaves}
    return sizes.get(settings.minimize or "cost", 0), certificate.expected_cost


def solve(problem: Problem, progress: Progress = quiet, advise: bool = True) -> Solution:
    """Return the first table of the search whose final bytes the certifier accepts."""
    for attempt, found in enumerate(search(problem, progress, advise)):
        progress("certifying the table")
        try:
            certificate = certify(
                problem, found.table, attempt, lambda step: progress(f"certifying: {step}")
            )
        except CheckError as error:
            if problem.rules:
                raise PromiseError(
                    f"its `rules` do not keep the promise: {error.message}. Loosen the promise, "
                    "or delete the rules to have a table searched for"
                ) from None
            if found.may_be_rejected or isinstance(error, UnprovedError):
                found.rejections.append(error)
                continue
            raise CheckError(
                f"this is a fault in mdrgen, not in the model or the settings; please report it. "
                f"The {found.strategy!r} search claimed that its table keeps the promise, and "
                f"the certifier rejected it: {error.message}"
            ) from None
        return Solution(found.table, certificate, found.optimal, found.strategy, found.floor)
    raise AssertionError("a search ends by raising its refusal")


def _solve_for(task: _Task, progress: Progress = quiet) -> Solution:
    agent, problem = task
    try:
        solution = solve_posed(problem, lambda step: progress(f"{agent}: {step}"))
        # Rounded as a record holds it, so that a reused solution is equal to a new one.
        return replace(solution, evidence=solution.published)
    except MdrgenError as error:
        raise type(error)(f"agent {agent}: {error.message}", error.place) from None


def _on_cluster(tasks: Sequence[_Task], address: str, progress: Progress) -> Iterator[Solution]:
    try:
        from distributed import Client
    except ImportError:
        raise InputError("a scheduler needs Dask: install mdrgen with its `dask` extra") from None
    try:
        client = Client(address, timeout=10, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"cannot reach a Dask scheduler at {address}: {error}") from None
    with client:
        progress(f"sending {len(tasks)} searches to the cluster, and waiting for its workers")
        futures = [client.submit(_solve_for, task, pure=False) for task in tasks]
        for number, future in enumerate(futures, 1):
            yield future.result()
            progress(f"the cluster has finished search {number} of {len(tasks)}")
