"""Checks that each answer is within the bound of the probability given that answer.

A table that never breaks its bound has this property already. One that takes a risk may not: it
could answer 0.95 whenever a rare fault is likeliest, and be right only one time in five.
"""

from collections import defaultdict
from dataclasses import replace

import numpy as np

from mdrgen.common.arrays import Floats, Ints, distinct_rows
from mdrgen.common.errors import MiscalibratedError
from mdrgen.network.certify.error_rates import answer_chances, sums_over_causes
from mdrgen.network.problem.problem import Problem
from mdrgen.program.diagram import Answer, Diagram
from mdrgen.program.promise import TIE, Bound
from mdrgen.program.settings import Target
from mdrgen.program.walk import answer_paths

_MOST_PATHS = 2**15
"""Up to here, one inference for each path takes a second or two."""

_DEVIATIONS = 4
"""A sampled probability must be this many standard errors outside the bound to reject a table."""


def must_calibrate(problem: Problem) -> bool:
    return isinstance(problem.promise, Bound) and problem.promise.risk is not None


class AnswerMeans:
    """The weighted mean of the reference over the rows that get each answer."""

    def __init__(self, problem: Problem) -> None:
        self._problem = problem
        self._sums: dict[Answer, Floats] = defaultdict(lambda: np.zeros((5, len(problem.outputs))))

    def add(self, answers: Ints, weights: Floats, posterior: Floats) -> None:
        """Add rows. One that got no answer must have weight 0."""
        if not must_calibrate(self._problem):
            return
        firsts, labels = distinct_rows(answers.T, len(answers))
        once = np.broadcast_to(weights, posterior.T.shape)
        twice = once * once
        terms = [once, once * posterior.T, twice, twice * posterior.T, twice * posterior.T**2]
        sums = np.array([[np.bincount(labels, column) for column in term] for term in terms])
        for answer, part in zip(answers[firsts].tolist(), np.moveaxis(sums, 2, 0), strict=True):
            self._sums[tuple(answer)] += part

    def check(self, sampled: bool = False) -> None:
        means = {}
        for answer, (weight, total, squares, crossed, squared) in self._sums.items():
            if weight[0] > 0:
                mean = total / weight
                spread = np.maximum(squared - 2 * mean * crossed + mean**2 * squares, 0)
                means[answer] = mean, sampled * _DEVIATIONS * np.sqrt(spread) / weight
        _check(self._problem, means)


def checked_by_inference(problem: Problem, diagram: Diagram) -> bool:
    """Check the answers exactly, or return False if the diagram has too many paths for that."""
    asked = [problem.inferred] if problem.settings.joint else [(n,) for n in problem.inferred]
    wholes = [replace(problem, targets=tuple(map(Target, names))) for names in asked]
    few_paths = answer_paths(diagram)[diagram.root] <= _MOST_PATHS
    if not few_paths and not all(sums_over_causes(each, each.inferred) for each in wholes):
        return False
    given: dict[Answer, dict[object, float]] = defaultdict(dict)
    for whole in wholes:
        for answer, chances in answer_chances(whole, diagram, whole.inferred).items():
            if total := chances.sum():
                given[answer].update(zip(whole.outputs, chances.ravel() / total, strict=True))
    # Under `joint`, an output can name a variable twice.
    outputs = [tuple(dict.fromkeys(output)) for output in problem.outputs]
    means = {
        answer: np.array([each.get(o, 0.0) for o in outputs]) for answer, each in given.items()
    }
    _check(problem, {answer: (mean, 0 * mean) for answer, mean in means.items()})
    return True


def _check(problem: Problem, means: dict[Answer, tuple[Floats, Floats]]) -> None:
    """`means` has, for each answer, the probabilities given it and how far they may be off."""
    scale, wrong = problem.promise.scale, {}
    for answer, (mean, noise) in means.items():
        excess = np.abs(np.array(answer) / scale - mean) - noise - problem.promise.tolerance
        if excess[output := int(excess.argmax())] > TIE:
            wrong[answer] = mean.tolist()
            message = (
                f"the table answers {answer[output] / scale:.3g} for "
                f"{problem.event_name(problem.outputs[output])}, but when it does, the "
                f"probability is {mean[output]:.3g}"
            )
    if wrong:
        error = MiscalibratedError(message)
        error.probabilities = wrong
        raise error
