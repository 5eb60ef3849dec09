"""Which answers keep a promise, given the reference."""

import numpy as np

from mdrgen.common.arrays import Bools, Floats, Ints
from mdrgen.network.problem.problem import Problem
from mdrgen.network.problem.reference import Reference
from mdrgen.program.promise import TIE, Alarm, Bound, MostLikely


def broken(problem: Problem, reference: Reference, answers: Ints) -> Bools:
    """Say for each row whether its answer breaks the promise. No impossible row does.

    `answers` is (rows, outputs) of codes under a bound, and (rows, 1) for a decision.
    """
    promise, posterior = problem.promise, reference.posterior
    wrong = _by_row(np.logical_or, (answers < 0) | (answers > problem.highest_answer))
    if isinstance(promise, Bound):
        wrong |= ~(errors(problem, reference, answers) <= promise.bound)
        for run in problem.distributions:
            codes = answers[:, run.start : run.stop].astype(np.int64)
            wrong |= _by_row(np.add, codes) != promise.scale
    elif isinstance(promise, Alarm):
        may_raise = posterior >= promise.threshold - max(promise.margin, TIE)
        may_clear = posterior < promise.threshold - TIE
        if promise.margin:
            may_clear |= posterior <= promise.threshold + promise.margin
        allowed = np.where(alarm_bits(problem, answers), may_raise, may_clear)
        wrong |= _by_row(np.logical_or, ~allowed)
    elif isinstance(promise, MostLikely):
        index = np.clip(answers[:, :1].astype(np.intp), 0, posterior.shape[1] - 1)
        chosen = np.take_along_axis(posterior, index, axis=1)[:, 0]
        wrong |= chosen < _by_row(np.maximum, posterior) - max(promise.margin, TIE)
    else:  # No one answer can break a promise that is about rates.
        assert not promise.per_reading
    return wrong & (reference.mass > 0)


def errors(problem: Problem, reference: Reference, answers: Ints) -> Floats:
    """Return each row's largest error, rounding included: 0 for a decision or an impossible row."""
    if problem.promise.decides:
        return np.zeros(len(answers))
    distances = np.abs(answers / problem.promise.scale - reference.posterior)
    return np.where(reference.mass > 0, _by_row(np.maximum, distances), 0.0)


def alarm_bits(problem: Problem, answers: Ints) -> Bools:
    """Return (rows, outputs): whether a decision raises each output's alarm, or names it."""
    return problem.promise.codes(answers, len(problem.outputs)).astype(bool)


def _by_row(operation: np.ufunc, values: Floats | Ints | Bools) -> np.ndarray:
    """Reduce each row. Numpy is many times slower at that along a short last axis."""
    return operation.reduce(np.ascontiguousarray(values.T), axis=0)
