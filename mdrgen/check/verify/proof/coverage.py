"""Chooses the readings on which a table's C is tried, and says which they were."""

from math import prod

import numpy as np

from mdrgen.check.verify.decide import Coverage
from mdrgen.check.verify.proof.adversary import climb, climbers
from mdrgen.check.verify.proof.checker import Checker, check_recorded, complete
from mdrgen.check.verify.readings import edge_paths, odd_rows, uniform
from mdrgen.common.errors import CheckError
from mdrgen.network.analysis.situations import Situation, row_work, sample_size, situations
from mdrgen.network.certify.sampled import sample_failures
from mdrgen.network.evaluate.batch import Batch
from mdrgen.network.evaluate.tally import Tally
from mdrgen.network.model.inference import posterior
from mdrgen.network.problem.problem import Problem
from mdrgen.network.problem.reference import (
    Reference,
    draw,
    enumerable,
    grid_readings,
    grid_shape,
    tabulate,
)
from mdrgen.program.interpreter import Status
from mdrgen.program.promise import TIE
from mdrgen.program.significance import DOUBT, exceeds, lower_limit

BLOCK_ROWS = 2**17
"""Rows that go through the C at once. More take more memory."""

SAMPLES = 100_000
"""Where readings are too many to list. More would find rarer faults, and take longer."""

SAMPLED_READINGS = 2**23
"""With hundreds of sensors, there are fewer samples."""

_LISTING_WORK = 3 * 10**9
"""Error rates are also certified anew, so listing all readings is worth only a few seconds."""


def cover(checker: Checker, rng: np.random.Generator) -> Coverage:
    problem = checker.problem
    quick = enumerable(problem) and prod(grid_shape(problem)) * row_work(problem) <= _LISTING_WORK
    if not (problem.promise.per_reading or quick):
        coverage = _against_truth(checker, rng)
    else:
        coverage = _every_combination(checker) if enumerable(problem) else _sampled(checker, rng)
    for readings in odd_rows(checker.problem, checker.diagram):
        checker.against_table(readings)
    return coverage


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
    return Coverage(f"all {len(edges):,} edges and {count * len(states):,} samples")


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
    if exact:
        check_recorded(
            checker.name, "mean number of reads", certificate.expected_reads, sum(tally.read_rates)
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
        failures, drawn, batch = sample_failures(problem, case, count, rng, checker.against_table)
        if batch and lower_limit(failures, drawn, DOUBT / len(cases)) > risk:
            _over_risk(checker, batch, case, f"on {failures:,} of {drawn:,} samples")
        rates.append(failures / max(drawn, 1))
        total += drawn
    return tuple(rates), total


def _over_risk(checker: Checker, batch: Batch, case: Situation, how_often: str) -> None:
    what = f"breaks its promise ({checker.problem.promise}) {how_often} when {case.label}"
    batch.refuse(batch.failures, f"{checker.name}: the C {what}")


def _sampled(checker: Checker, rng: np.random.Generator) -> Coverage:
    problem, count = checker.problem, min(SAMPLES, SAMPLED_READINGS // len(checker.problem.sensors))
    edges = edge_paths(checker.diagram, len(problem.sensors))
    batches = [
        np.concatenate([draw(problem, count - count // 4, rng), uniform(problem, count // 4, rng)])
    ]
    if len(edges):  # What a path leaves unread is likely, arbitrary, all lowest or all highest.
        fillings = [draw(problem, len(edges), rng), uniform(problem, len(edges), rng)]
        fillings += [np.zeros_like(edges), np.zeros_like(edges) + problem.arities - 1]
        batches += [complete(problem, edges, filling) for filling in fillings]
    errors, starts = [], []
    for batch in map(checker.against_inference, batches):
        errors.append(batch.errors.max(initial=0))
        possible = rng.permutation(np.flatnonzero(batch.possible))
        starts.append(batch.readings[possible[: climbers(problem) // len(batches) + 1]])
    tried = f"all {len(edges):,} edges, {count:,} samples"
    if checker.certificate.guarantee.startswith("risk"):
        rates, drawn = _sampled_risk(checker, rng)
        method = f"{tried}, and {drawn:,} more drawn by situation"
        return Coverage(method, _worst(problem, errors), rates)
    batch = checker.against_inference(np.concatenate(starts))
    batch = checker.against_inference(climb(problem, batch.readings, batch.decisions, rng))
    method = f"{tried}, and {len(batch.readings):,} adversarial readings"
    return Coverage(method, _worst(problem, [*errors, batch.errors.max(initial=0)]))


def _worst(problem: Problem, errors: list[float]) -> float | None:
    return None if problem.promise.decides else float(max(errors))
