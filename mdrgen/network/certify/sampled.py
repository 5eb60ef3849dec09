"""Certifies a risk on fresh samples, where the readings are too many to list."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from mdrgen.common.arrays import Ints
from mdrgen.common.errors import CheckError, TooLargeError
from mdrgen.network.analysis.partial import possible, prior_reference, tied_sensors
from mdrgen.network.analysis.ranges import ruled_out
from mdrgen.network.analysis.situations import (
    Situation,
    log_chance,
    sample_size,
    samples,
    situations,
)
from mdrgen.network.certify.calibration import AnswerMeans, checked_by_inference, must_calibrate
from mdrgen.network.certify.certificate import certificate_of, charges_ahead, within_risk
from mdrgen.network.evaluate.batch import Batch, describe_readings
from mdrgen.network.evaluate.tally import Tally
from mdrgen.network.problem.problem import Problem
from mdrgen.network.problem.reference import draw, evaluate
from mdrgen.program.diagram import IMPOSSIBLE, Diagram
from mdrgen.program.evidence import Certificate
from mdrgen.program.interpreter import Decisions, Status, TableRunner
from mdrgen.program.sensors import SILENT
from mdrgen.program.significance import DOUBT, upper_limit

_SEED = 0xCE27
"""It differs from the search's seed, so that these samples are fresh."""

_STATISTICS_ROWS = 100_000
"""Samples for the expected reads and cost, which then have two or three good digits."""

_MOST_PATHS = 2**19
"""The most paths that are checked for being possible. Each takes an inference."""


_Path = tuple[tuple[int, int], ...]
"""Readings, as (sensor, state or `SILENT`)."""


def certify_sampled(problem: Problem, diagram: Diagram, attempt: int) -> Certificate:
    """Sample each situation by itself. Attempt a has 1 / ((a + 1)(a + 2)) of `DOUBT` to spend."""
    risk, cases = problem.promise.risk, situations(problem, exact=False)
    assert risk is not None
    _check_impossible(problem, diagram)
    runner, means = TableRunner(problem, diagram), means_to_sample(problem, diagram)
    alpha = DOUBT / ((attempt + 1) * (attempt + 2) * len(cases))
    limits, total = np.zeros(len(cases)), 0
    for index, case in enumerate(cases):
        if ruled_out(problem, case):
            continue
        rng = np.random.default_rng([_SEED, attempt, index])
        count = sample_size(problem, risk)
        failures, trials, _ = sample_failures(problem, case, count, rng, runner.decide, means)
        limits[index], total = upper_limit(failures, trials, alpha), total + trials
    rates = within_risk(problem, cases, limits)
    if means:
        means.check(sampled=True)
    certificate = certificate_of(
        _statistics(problem, runner),
        diagram,
        "risk-sampled",
        f"on {total:,} fresh samples, at confidence 1 - {DOUBT:g}",
        _largest_conceivable_error(problem, diagram),
    )
    return replace(certificate, failure_rates=rates)


def means_to_sample(problem: Problem, diagram: Diagram) -> AnswerMeans | None:
    """Check the answers against the probabilities given them, or return the sums to do it by."""
    if must_calibrate(problem) and not checked_by_inference(problem, diagram):
        return AnswerMeans(problem)
    return None


def sample_failures(
    problem: Problem,
    case: Situation,
    count: int,
    rng: np.random.Generator,
    decide: Callable[[Ints], Decisions],
    means: AnswerMeans | None = None,
) -> tuple[int, int, Batch | None]:
    """Decide on samples of a situation. Return the failures, the trials, and a batch with one."""
    failures, trials, example = 0, 0, None
    for sample in samples(problem, case, count, rng):
        batch = Batch(problem, sample.readings, decide(sample.readings), sample.reference)
        failures, trials = failures + int(batch.failures.sum()), trials + int(batch.answered.sum())
        example = batch if batch.failures.any() else example
        if means:
            weights = np.exp(log_chance(problem, case.truth)) * batch.answered
            means.add(batch.decisions.answers, weights, sample.reference.posterior)
    return failures, trials, example


def _statistics(problem: Problem, runner: TableRunner) -> Tally:
    """Estimate costs on plain draws, and alarm rates on draws with each event true as well."""
    tally, rng = Tally(problem), np.random.default_rng(_SEED)
    events = problem.outputs if problem.promise.answer == "bits" else ()
    priors = prior_reference(problem)
    rare = [index for index in range(len(events)) if 0 < priors[index] < 0.1]
    count = min(_STATISTICS_ROWS, 2**24 // len(problem.sensors)) // (1 + len(rare))
    unknown = np.zeros((count, len(problem.outputs)))
    for situation in [{}, *(dict(events[index]) for index in rare)]:
        readings = draw(problem, count, rng, situation)
        decisions = runner.decide(readings)
        posterior = evaluate(problem, readings).posterior if events else unknown
        weights = 1 / (1 + (posterior[:, rare] / priors[rare]).sum(axis=1))
        tally.add_reads(weights, decisions.read)
        tally.add_answers(weights, decisions.answers, posterior, decisions.status == Status.OK)
    return tally


def _largest_conceivable_error(problem: Problem, diagram: Diagram) -> float | None:
    """Samples prove no limit on the error, beyond that a probability is from 0 to 1."""
    if problem.promise.decides:
        return None
    answers = np.array(diagram.answers) / problem.promise.scale
    return float(np.maximum(answers, 1 - answers).max())


def _check_impossible(problem: Problem, diagram: Diagram) -> None:
    """Check that just the impossible paths say so.

    Paths differ only by their tied readings, and by those of a reply that can be lost, for as long
    as more of it may be read.
    """
    tied = tied_sensors(problem)
    reply = {s: n for n, c in enumerate(problem.channels) for s in c if c[1:] and problem.loss(s)}
    ahead = charges_ahead(problem, diagram)  # A reply's number is also that of its charge.

    def remembered(path: _Path, at: int) -> _Path:
        heard = {reply[s] for s, state in path if s in reply and state != SILENT}
        for sensor, state in path:
            lost = state == SILENT and not problem.sensors[sensor].failure
            if lost and reply.get(sensor) in heard:
                return path
        return tuple((s, state) for s, state in path if s in tied or reply[s] in ahead[at])

    arriving: dict[int, dict[_Path, None]] = {diagram.root: {(): None}}
    work = 0
    for ref in range(diagram.root, -1, -1):
        node, paths = diagram.nodes[ref], arriving.pop(ref, {})
        work += (len(paths) - 1) * len(node.children)
        if work > _MOST_PATHS:
            raise TooLargeError("the table has too many paths to check which are possible")
        for branch, child in enumerate(node.children):
            state = branch if branch < len(node.branches) else SILENT
            taken = ((node.sensor, state),) * (node.sensor in tied or node.sensor in reply)
            longer = (remembered(path + taken, child) for path in paths)
            arriving.setdefault(child, {}).update(dict.fromkeys(longer))
    ends = [(path, end != IMPOSSIBLE) for end, paths in arriving.items() for path in paths]
    for (path, answers), allowed in zip(ends, possible(problem, [e[0] for e in ends]), strict=True):
        if answers != allowed:
            said = "answers for" if answers else "refuses"
            raise CheckError(
                f"the table {said} a path with {describe_readings(problem, path)}, which the "
                f"model makes {'impossible' if answers else 'possible'}"
            )
