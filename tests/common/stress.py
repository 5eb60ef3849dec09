"""Runs random models through compile, verify and the real C, and checks them by brute force."""

import json
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

from mdrgen.check.verify.host import HostRunner, load_output
from mdrgen.check.verify.run import check_on_host
from mdrgen.common.arrays import Ints
from mdrgen.common.errors import MdrgenError, PromiseError
from mdrgen.program.interpreter import Decisions
from mdrgen.project.build import Build
from mdrgen.project.compiler import solve
from mdrgen.project.deployment import load_deployment
from mdrgen.project.deployment.deployment import Deployment
from mdrgen.project.output import write_output
from tests.common.by_hand import hand_built
from tests.common.oracle import Oracle, WrongError, require
from tests.common.posed import problems
from tests.common.random_models import (
    Keys,
    RandomModel,
    random_model,
    random_radio,
    with_error_limits,
    write_deployment,
)

BATCH = 50
"""Seeds that share a deployment, and so a radio and a run of the C compiler."""


def outcomes(seeds: range, folder: Path) -> Iterator[tuple[str, str]]:
    """Yield each model's name with "kept", "rightly refused" or its fault, for seeds of a batch."""
    radio, models = random_radio(seeds[0] // BATCH), list(map(_model, seeds))
    deployment = load_deployment(write_deployment(models, radio, folder))
    build, failures = _compile_each(deployment)
    write_output(build, folder / "out")
    manifest = json.loads((folder / "out" / "manifest.json").read_text())
    entries = {entry["name"]: entry for entry in manifest["agents"]}
    motes = {mote.agent.name: mote for mote in build.motes}
    with load_output(folder / "out", build) as runners:
        for model in models:
            oracle, name = Oracle(model, radio), model.agent["name"]
            try:
                if failure := failures.get(name):
                    require(isinstance(failure, PromiseError), repr(failure))
                    require(oracle.must_refuse(), f"a needless refusal: {failure}")
                    yield name, "rightly refused"
                else:
                    judge(oracle, entries[name], runners[name])
                    check_on_host(replace(build, motes=(motes[name],)), runners)
                    yield name, "kept"
            except (WrongError, MdrgenError) as error:
                yield name, f"wrong: {error}"


def _model(seed: int) -> RandomModel:
    """Every fourth has `errors` or `accuracy`."""
    model = random_model(seed)
    return with_error_limits(model, seed) if seed % 4 == 3 else model


def _compile_each(deployment: Deployment) -> tuple[Build, dict[str, Exception]]:
    """An agent that fails is left to serve readings, so that the others' C is still made."""
    motes, failures = [], {}
    for agent, problem in zip(deployment.agents, problems(deployment), strict=True):
        try:
            motes.append((agent, problem, solve(problem) if problem else None))
        except Exception as error:  # A crash is one more finding, and the run goes on.
            failures[agent.name] = error
            motes.append((replace(agent, targets=()), None, None))
    agents = tuple(mote[0] for mote in motes)
    return hand_built(replace(deployment, agents=agents), tuple(motes)), failures


def judge(oracle: Oracle, entry: Keys, runner: HostRunner) -> None:
    """Raise `WrongError` unless an agent's C and its entry in the manifest are as promised."""
    if "alarm" in entry:
        require(not oracle.must_refuse(), "an alarm that no readings raise was not refused")
    oracle.check_decisions(entry, partial(_decide, runner))
    oracle.check_states(entry, runner.states)


def _decide(runner: HostRunner, readings: Ints) -> Decisions:
    """The manifest lists last the sensors that cannot matter, and the runner does not take them."""
    return runner.decide(readings[:, : len(runner.agent.sensors)])
