"""Chooses the readings on which a table's C is tried, and says which they were."""

from collections.abc import Iterator
from dataclasses import dataclass
from math import isclose, prod

import numpy as np

from mdrgen.analysis.situations import Situation, row_work, sample_size, situations
from mdrgen.arrays import Ints
from mdrgen.errors import CheckError
from mdrgen.evaluate.batch import Batch
from mdrgen.evaluate.decisions import Status
from mdrgen.evaluate.significance import sample_failures
from mdrgen.evaluate.tally import Tally
from mdrgen.model.inference import posterior
from mdrgen.problem.problem import Problem
from mdrgen.problem.promise import TIE
from mdrgen.problem.reference import (
    Reference,
    draw,
    enumerable,
    grid_readings,
    grid_shape,
    tabulate,
)
from mdrgen.program.significance import DOUBT, exceeds, lower_limit
from mdrgen.verify.adversary import climb, climbers
from mdrgen.verify.checker import Checker
from mdrgen.verify.readings import (
    all_paths,
    complete,
    edge_paths,
    odd_rows,
    path_count,
    uniform,
)
from mdrgen.verify.recorded import check_recorded

BLOCK_ROWS = 2**17
"""Rows that go through the C at once. More take more memory."""

SAMPLES = 100_000
"""Where readings are too many to list. More would find rarer faults, and take longer."""

SAMPLED_READINGS = 2**23
"""With hundreds of sensors, there are fewer samples."""

_LISTING_WORK = 3 * 10**9
"""Error rates are also certified anew, so listing all readings is worth only a few seconds."""

MOST_TARGET_PATHS = 30_000
TARGET_SAMPLES = 5_000
MOST_ODD_TARGET_ROWS = 10_000
"""A simulated processor takes up to a millisecond for a row, so it gets at most this many paths,
samples, and rows with a bad reading."""


@dataclass(frozen=True)
class Coverage:
    method: str
    """What was tried, as a phrase: "all 65,536 combinations of readings"."""

    worst_error: float | None
    """Under a bound: the largest error that was seen."""

    failure_rates: tuple[float, ...] = ()
    """Under a risk: how often the promise failed in each situation."""


def cover_on_host(checker: Checker, rng: np.random.Generator) -> Coverage:
    problem = checker.problem
    if not (problem.promise.per_reading or _quick_to_list(problem)):
        coverage = _against_truth(checker, rng)
    else:
        coverage = _every_combination(checker) if enumerable(problem) else _sampled(checker, rng)
    for readings in odd_rows(checker.problem, checker.diagram):
        checker.against_table(readings)
    return coverage


def cover_on_target(checker: Checker, rng: np.random.Generator) -> Coverage:
    """A simulator is slow, and one row shows all that the C does on a path."""
    problem, diagram, sensors = checker.problem, checker.diagram, len(checker.problem.sensors)
    if (count := path_count(diagram)) <= MOST_TARGET_PATHS:
        paths = all_paths(diagram, sensors)
        samples, method = paths[:0], f"all {count:,} paths" if count > 1 else "its one path"
    else:
        paths, samples = edge_paths(diagram, sensors), _samples(problem, TARGET_SAMPLES, rng)
        method = f"all {len(paths):,} edges and {len(samples):,} samples"
    rows = np.concatenate([complete(problem, paths, draw(problem, len(paths), rng)), samples])
    errors = [0.0]
    if problem.promise.per_reading:
        errors.append(checker.against_inference(rows).errors.max(initial=0))
    else:
        checker.against_table(rows)
    odd = np.concatenate(list(odd_rows(problem, diagram)))
    checker.against_table(odd[rng.permutation(len(odd))[:MOST_ODD_TARGET_ROWS]])
    return Coverage(method, _worst(problem, errors))


def _quick_to_list(problem: Problem) -> bool:
    return enumerable(problem) and prod(grid_shape(problem)) * row_work(problem) <= _LISTING_WORK


def _against_truth(checker: Checker, rng: np.random.Generator) -> Coverage:
    """Test error rates on readings that are drawn for each true state, which needs no inference."""
    problem, inferred = checker.problem, checker.problem.inferred[0]
    edges = edge_paths(checker.diagram, len(problem.sensors))
    checker.against_table(complete(problem, edges, uniform(problem, len(edges), rng)))
    states = np.flatnonzero(posterior(problem.network, [inferred], problem.given)).tolist()
    count = min(SAMPLES, SAMPLED_READINGS // max(len(problem.sensors), 1)) // len(states) + 1
    for state in states:
        found = checker.against_table(draw(problem, count, rng, {inferred: state}))
        errors = int(np.sum((found.status != Status.OK) | (found.answers[:, 0] != state)))
        recorded = checker.certificate.error_rates[state]
        if exceeds(errors, count, recorded, 1, DOUBT / len(states)):
            raise CheckError(
                f"{checker.name}: when {problem.event_name(problem.outputs[state])}, the C is "
                f"wrong on {errors:,} of {count:,} samples, which is over the recorded rate "
                f"{recorded:.4g}"
            )
    return Coverage(f"all {len(edges):,} edges and {count * len(states):,} samples", None)


def _every_combination(checker: Checker) -> Coverage:
    problem, certificate = checker.problem, checker.certificate
    whole, risky = tabulate(problem), certificate.guarantee.startswith("risk")
    count, exact = len(whole.mass), certificate.guarantee != "risk-sampled"
    tally = Tally(problem, situations(problem, exact) if risky else ())
    for start in range(0, count, BLOCK_ROWS):
        block = slice(start, min(start + BLOCK_ROWS, count))
        readings = grid_readings(problem, np.arange(block.start, block.stop))
        reference = Reference(whole.mass[block], whole.posterior[block])
        tally.add(checker.against_reference(readings, reference), reference.mass)
    rates = tally.failure_rates
    if risky and rates[worst := int(rates.argmax())] > (problem.promise.risk or 0) * (1 + TIE):
        how_often = f"{rates[worst]:.3%} of the time"
        _over_risk(checker, tally.examples[worst], tally.situations[worst], how_often)
    reads = sum(tally.read_rates)
    if exact and not isclose(reads, certificate.expected_reads, rel_tol=1e-6, abs_tol=1e-9):
        raise CheckError(
            f"{checker.name}: the C reads {reads:.4f} sensors on average, "
            f"not the recorded {certificate.expected_reads:.4f}"
        )
    if not problem.promise.per_reading:
        wrong = zip(tally.error_rates, certificate.error_rates, problem.outputs, strict=False)
        for rate, recorded, output in wrong:
            check_recorded(
                checker.name, f"error rate when {problem.event_name(output)}", recorded, rate
            )
        check_recorded(checker.name, "mean cost", certificate.expected_cost, tally.cost)
    method = f"all {count:,} combinations of readings" if count > 1 else "its one answer"
    return Coverage(method, _worst(problem, [tally.worst_error]), tuple(rates.tolist()))


def _sampled_risk(checker: Checker, rng: np.random.Generator) -> tuple[tuple[float, ...], int]:
    """Return each situation's rate of failure on fresh samples, and how many there were in all."""
    problem, risk = checker.problem, checker.problem.promise.risk or 0.0
    cases, count = situations(problem, exact=False), sample_size(problem, risk) // 2
    rates, total = [], 0
    for case in cases:
        failures, drawn, batch = sample_failures(
            problem, case, count, rng, checker.against_reference
        )
        if batch and lower_limit(failures, drawn, DOUBT / len(cases)) > risk:
            _over_risk(checker, batch, case, f"on {failures:,} of {drawn:,} samples")
        rates.append(failures / max(drawn, 1))
        total += drawn
    return tuple(rates), total


def _over_risk(checker: Checker, batch: Batch, case: Situation, how_often: str) -> None:
    what = f"breaks its promise ({checker.problem.promise}) {how_often} when {case.label}"
    batch.refuse(batch.failures, f"{checker.name}: the C {what}")


def _sampled(checker: Checker, rng: np.random.Generator) -> Coverage:
    problem, guarantee = checker.problem, checker.certificate.guarantee
    edges = edge_paths(checker.diagram, len(problem.sensors))
    samples = _samples(problem, min(SAMPLES, SAMPLED_READINGS // len(problem.sensors)), rng)
    batches = [
        samples,
        *(complete(problem, edges, rows) for rows in _fillings(problem, edges, rng)),
    ]
    errors, starts = [], []
    for readings in batches if len(edges) else batches[:1]:
        batch = checker.against_inference(readings)
        errors.append(batch.errors.max(initial=0))
        starts.append(_possible_rows(batch, climbers(problem) // len(batches) + 1, rng))
    tried = f"all {len(edges):,} edges, {len(samples):,} samples"
    if guarantee.startswith("risk"):
        rates, drawn = _sampled_risk(checker, rng)
        method = f"{tried}, and {drawn:,} more drawn by situation"
        return Coverage(method, _worst(problem, errors), rates)
    batch = checker.against_inference(np.concatenate(starts))
    batch = checker.against_inference(climb(problem, batch.readings, batch.decisions, rng))
    method = f"{tried}, and {len(batch.readings):,} adversarial readings"
    return Coverage(method, _worst(problem, [*errors, batch.errors.max(initial=0)]))


def _samples(problem: Problem, count: int, rng: np.random.Generator) -> Ints:
    return np.concatenate(
        [draw(problem, count - count // 4, rng), uniform(problem, count // 4, rng)]
    )


def _fillings(problem: Problem, paths: Ints, rng: np.random.Generator) -> Iterator[Ints]:
    """Yield states for what paths leave unread: likely, arbitrary, all lowest and all highest."""
    yield draw(problem, len(paths), rng)
    yield uniform(problem, len(paths), rng)
    yield np.zeros_like(paths)
    yield np.zeros_like(paths) + np.array(problem.arities) - 1


def _possible_rows(batch: Batch, count: int, rng: np.random.Generator) -> Ints:
    return batch.readings[rng.permutation(np.flatnonzero(batch.possible))[:count]]


def _worst(problem: Problem, errors: list[float]) -> float | None:
    return None if problem.promise.decides else float(max(errors))
