"""Counts the failures of a promise on samples of a situation."""

from collections.abc import Callable

import numpy as np

from mdrgen.analysis.situations import Situation, samples
from mdrgen.arrays import Ints
from mdrgen.evaluate.batch import Batch
from mdrgen.problem.problem import Problem
from mdrgen.problem.reference import Reference
from mdrgen.program.significance import DOUBT as DOUBT
from mdrgen.program.significance import upper_limit as upper_limit


def sample_failures(
    problem: Problem,
    situation: Situation,
    count: int,
    rng: np.random.Generator,
    run: Callable[[Ints, Reference], Batch],
) -> tuple[int, int, Batch | None]:
    """Run samples of a situation. Return the failures, the trials, and a batch with a failure."""
    failures, trials, example = 0, 0, None
    for sample in samples(problem, situation, count, rng):
        batch = run(sample.readings, sample.reference)
        failures += int(batch.failures.sum())
        trials += int(batch.answered.sum())
        example = batch if batch.failures.any() else example
    return failures, trials, example
