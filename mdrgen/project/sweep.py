"""Trade-offs in one run: a certified table for each of several values of one setting."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Literal, cast

from mdrgen.backend.table.compiled import Solution
from mdrgen.common.errors import InputError, PromiseError, TooLargeError
from mdrgen.common.progress import Progress, quiet
from mdrgen.network.problem.problem import Problem
from mdrgen.network.problem.requests import PosedProblem
from mdrgen.program.promise import ErrorLimits
from mdrgen.program.settings import Settings
from mdrgen.project.compiler import solve, solve_posed
from mdrgen.project.deployment.deployment import Deployment
from mdrgen.project.deployment.entry import Entry
from mdrgen.project.deployment.problems import posed_fingerprint, posed_problems
from mdrgen.project.deployment.settings import READERS

Key = Literal["bound", "margin", "risk", "errors", "accuracy", "factor"]
"""A setting, or "factor", which multiplies the wrong answers that `errors` and `accuracy` allow."""

DEFAULT_VALUES: dict[Key, tuple[float, ...]] = {
    "bound": (0.01, 0.02, 0.05, 0.1, 0.2),
    "margin": (0.0, 0.01, 0.02, 0.05, 0.1),
    "risk": (0.0, 0.001, 0.01, 0.02, 0.05),
    "factor": (0.25, 0.5, 1.0, 2.0, 4.0),
}
"""`errors` and `accuracy` are tried at those factors of the agent's own limit."""


@dataclass(frozen=True, eq=False)
class Point:
    """What one value gives: the table that `compile` would write, or its refusal."""

    value: float
    solution: Solution | None
    refusal: str | None = None


@dataclass(frozen=True, eq=False)
class Sweep:
    """The points of agents whose problems are equal up to renaming."""

    agents: tuple[str, ...]
    key: Key
    points: tuple[Point, ...]
    states: tuple[str, ...] = ()
    """The states of the first inferred variable, which name each certificate's `error_rates`."""


def default_key(settings: Settings) -> Key:
    """Return what is most worth sweeping: a risk if there is one, else the promise's own limit."""
    promise = settings.promise
    if not isinstance(promise, ErrorLimits):
        return "risk" if promise.risk is not None else cast(Key, promise.tolerance_key)
    if promise.errors is None:
        return "accuracy"
    return "factor" if promise.accuracy or isinstance(promise.errors, tuple) else "errors"


def at_factors(
    settings: Settings, key: Key, factors: Sequence[float] = DEFAULT_VALUES["factor"]
) -> list[float]:
    """Return the values of a key that allow these multiples of the agent's wrong answers."""
    promise = settings.promise
    assert isinstance(promise, ErrorLimits)
    if key == "factor":
        return list(factors)
    if not isinstance(getattr(promise, key), float):
        raise InputError(f"give the values to try, since {key} is not set to a single number")
    return list(dict.fromkeys(getattr(promise.scaled(factor), key) for factor in factors))


def sweep(
    problem: Problem | PosedProblem,
    key: Key,
    values: Sequence[float] = (),
    progress: Progress = quiet,
) -> Iterator[Point]:
    """Solve one problem at each value, with its other settings as they are. Risk 0 is none.

    A `Problem` keeps its requests. Those of a `PosedProblem` are chosen again at each value.
    """
    if reason := why_not(problem.settings, key):
        raise InputError(reason)
    values = values or DEFAULT_VALUES.get(key) or at_factors(problem.settings, key)
    unsplit = problem.unsplit if isinstance(problem, PosedProblem) else problem
    for value, settings in [(value, varied(problem.settings, key, value)) for value in values]:

        def report(step: str, value: float = value) -> None:
            progress(f"{key} {value:g}: {step}")

        try:
            # A fit's limits are near the best there are, so most tighter ones are refused. On a
            # wide model, advice on each refusal would take far longer than the searches.
            if unsplit.rules and not unsplit.peers:
                point = Point(value, solve(unsplit.under(settings), report, advise=False))
            elif isinstance(problem, PosedProblem):
                point = Point(value, solve_posed(problem.under(settings), report))
            else:
                point = Point(value, solve(problem.under(settings), report))
        except (PromiseError, TooLargeError) as error:
            point = Point(value, None, str(error))
        yield point


def sweep_deployment(
    deployment: Deployment,
    key: Key | None = None,
    values: Sequence[float] = (),
    progress: Progress = quiet,
) -> list[Sweep]:
    """Sweep each distinct problem, of the agents whose promise has the setting `key`."""
    if not deployment.has_model:
        raise InputError(
            f"{deployment.model_name} has no model, only rules that were fitted to a log, so it "
            "has no setting to sweep. Run mdrgen fit again with another budget to compare designs"
        )
    alike: dict[str, tuple[PosedProblem, list[str]]] = {}
    for agent, problem in zip(deployment.agents, posed_problems(deployment), strict=True):
        if problem:
            alike.setdefault(posed_fingerprint(problem), (problem, []))[1].append(agent.name)
    if not alike:
        raise InputError("no agent infers anything, so there is nothing to sweep")
    suited = [pair for pair in alike.values() if not (key and why_not(pair[0].settings, key))]
    found = []
    for problem, names in suited or alike.values():

        def report(step: str, name: str = names[0]) -> None:
            progress(f"{name}: {step}")

        swept = key or default_key(problem.settings)
        points = tuple(sweep(problem, swept, values, report))
        found.append(Sweep(tuple(names), swept, points, problem.unsplit.inferred_states))
    return found


def why_not(settings: Settings, key: Key) -> str | None:
    """Return the reason why an agent's promise cannot be swept by this key, if there is one."""
    limits_errors = key in ("errors", "accuracy", "factor")
    if isinstance(settings.promise, ErrorLimits) and not limits_errors:
        return f"errors and accuracy have no {key}; sweep one of them, or a factor on their limits"
    if limits_errors and not isinstance(settings.promise, ErrorLimits):
        return f"a sweep of the {key} needs limits on being wrong; set errors or accuracy"
    if key == "risk" and settings.search:
        return "the published searches promise nothing, so they have no risk to sweep"
    if key == "bound" and settings.promise.tolerance_key != key:
        return "a decision has no bound; sweep its margin or its risk"
    if key == "margin" and settings.promise.tolerance_key != key:
        return "a margin needs a decision; set alarm or most_likely, or sweep the bound"
    return None


def varied(settings: Settings, key: Key, value: float) -> Settings:
    """Return the settings with one changed, after the checks that a deployment file gets."""
    entry = Entry(value, (key,))
    if key == "factor":
        limits = cast(ErrorLimits, settings.promise).scaled(entry.number(1e-6, 1e6))
        return replace(settings, errors=limits.errors, accuracy=limits.accuracy)
    return replace(settings, **{str(key): READERS[key](entry)})
