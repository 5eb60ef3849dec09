"""Weighted sums over decisions: what they read and cost, and how good their answers are."""

from collections.abc import Sequence

import numpy as np

from mdrgen.common.arrays import Bools, Floats, Ints, divided
from mdrgen.network.analysis.situations import Situation, shares
from mdrgen.network.evaluate.answers import alarm_bits, broken
from mdrgen.network.evaluate.batch import Batch
from mdrgen.network.problem.problem import Problem


class Tally:
    """A row's weight is its probability, or how often it was seen. Weights need not sum to 1.

    Sums use `einsum`, which rounds the same way on any number of cores, unlike a matrix product.
    """

    def __init__(self, problem: Problem, situations: Sequence[Situation] = ()) -> None:
        self.problem, self.situations = problem, situations
        self.weight = self.answered = self.failed = 0.0
        self.worst_error = self._error = self._disagreed = 0.0
        self._reads = np.zeros(len(problem.sensors))
        self._paid = np.zeros(len(problem.costs.charges))

        self.outcomes = np.zeros((len(problem.outputs), 2, 2))
        """For each output: weights by whether it is true, and whether it is chosen."""

        self.arising, self.failing = np.zeros((2, len(situations)))
        """The weight of each situation, and of the answers in it that break the promise."""

        self.examples: dict[int, Batch] = {}
        """One failing row for each situation that has any."""

    def add(self, batch: Batch, weights: Floats) -> None:
        decisions, posterior = batch.decisions, batch.reference.posterior
        self.add_reads(weights, decisions.read)
        self.add_answers(weights, decisions.answers, posterior, batch.answered)
        self.failed += _sum(weights, batch.failures)
        if self.problem.promise.decides:
            differing = batch.failures
            if (strict := self.problem.without_margin()).promise != self.problem.promise:
                differing = batch.answered & broken(strict, batch.reference, decisions.answers)
            self._disagreed += _sum(weights, differing)
        else:
            self._error += _sum(weights, batch.errors)
            self.worst_error = max(self.worst_error, float(batch.errors.max(initial=0)))
        if self.situations and len(rows := np.flatnonzero(batch.possible & batch.answered)):
            whole = len(rows) == len(weights)
            self._add_situations(batch if whole else batch.rows(rows), weights[rows])

    def add_reads(self, weights: Floats, read: Bools) -> None:
        """The first half of `add`, for a proof that has no whole rows of readings."""
        by_sensor = np.ascontiguousarray(read.T)
        reads = np.einsum("sr,r->s", by_sensor, weights)
        self._reads += reads
        for index, charge in enumerate(self.problem.costs.charges):
            if len(charge.sensors) == 1:
                self._paid[index] += reads[charge.sensors[0]]
            else:
                self._paid[index] += _sum(weights, np.any(by_sensor[list(charge.sensors)], axis=0))

    def add_answers(
        self, weights: Floats, answers: Ints, posterior: Floats, answered: Bools | None = None
    ) -> None:
        """The second half. A row with no answer chooses no output."""
        kept = weights if answered is None else weights * answered
        self.weight += float(weights.sum())
        self.answered += float(kept.sum())
        if self.problem.promise.decides:
            chosen = np.ascontiguousarray(alarm_bits(self.problem, answers).T)
            chosen &= True if answered is None else answered
            true = np.ascontiguousarray(posterior.T)
            for truth, chance in enumerate((1 - true, true)):
                for choice, rows in enumerate((~chosen, chosen)):
                    self.outcomes[:, truth, choice] += np.einsum("or,or->o", chance * weights, rows)

    def _add_situations(self, batch: Batch, weights: Floats) -> None:
        held = shares(self.problem, self.situations, batch.readings, batch.reference.posterior)
        held = held * weights[:, None]
        failing = held * batch.failures[:, None]
        self.arising += held.sum(axis=0)
        self.failing += failing.sum(axis=0)
        for index in np.flatnonzero(failing.any(axis=0)).tolist():
            if index not in self.examples:
                self.examples[index] = batch.rows(failing[:, index].argmax(0, keepdims=True))

    @property
    def read_rates(self) -> list[float]:
        return (self._reads / self.weight).tolist()

    @property
    def charge_rates(self) -> list[float]:
        """How often each of `problem.costs.charges` is paid."""
        return (self._paid / self.weight).tolist()

    @property
    def cost(self) -> float:
        return self.problem.costs.expected(self.charge_rates)

    @property
    def mean_error(self) -> float:
        return self._error / (self.answered or 1)

    @property
    def agreement(self) -> float:
        """The share of answers that are the reference's own decision, with no margin."""
        return 1 - self._disagreed / (self.answered or 1)

    @property
    def choice_rates(self) -> Floats:
        """(outputs, 2) How often each output is chosen when it is false, and when it is true."""
        return divided(self.outcomes[:, :, 1], self.outcomes.sum(axis=2))

    @property
    def error_rates(self) -> list[float]:
        """How often each output is not the answer when it is true. No answer counts as wrong."""
        return divided(self.outcomes[:, 1, 0], self.outcomes[:, 1].sum(axis=1)).tolist()

    @property
    def failure_rates(self) -> Floats:
        """How often the promise fails in each situation."""
        return divided(self.failing, self.arising)


def _sum(weights: Floats, values: Floats | Bools) -> float:
    return float(np.einsum("r,r->", weights, values))
