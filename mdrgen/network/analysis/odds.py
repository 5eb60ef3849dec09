"""Sensors that are independent given one two-state variable: their log-odds add up."""

from dataclasses import dataclass, replace

import numpy as np

from mdrgen.common.arrays import Floats
from mdrgen.network.analysis.partial import prior_reference
from mdrgen.network.model.independence import connected
from mdrgen.network.model.inference import marginals
from mdrgen.network.problem.problem import Problem

_MOST_SENSORS = 1000
"""The test of independence takes quadratic time, and more sensors would give too large a table."""


@dataclass(frozen=True, eq=False)
class Odds:
    """The reference depends only on the sum of a term per sensor, and moves one way with it."""

    prior: Floats
    """(2,) The probability of each state of the common cause."""

    outputs: Floats
    """(2, outputs) The reference if the cause's state were known."""

    chances: list[Floats]
    """For each sensor, (2, branches): each state's probability, then that of silence if any."""

    terms: list[Floats]
    """For each sensor, (branches,): the log of the ratio of those."""

    def reference(self, sums: Floats) -> Floats:
        """Return (rows, outputs) for sums of all sensors' terms."""
        odds = sums + np.log(self.prior[1]) - np.log(self.prior[0])
        cause = np.exp(-np.logaddexp(0, np.stack([odds, -odds])))
        return np.einsum("hr,ho->ro", cause, self.outputs)


def odds_of(problem: Problem) -> Odds | None:
    """Return None unless there is such a cause, no reading rules it out, and no reply is shared."""
    network, names = problem.network, [sensor.variable for sensor in problem.sensors]
    if not 0 < len(problem.channels) == len(names) <= _MOST_SENSORS:
        return None
    inferred = set(problem.inferred)
    ancestors = network.part(names[:1]).names()
    causes = [name for name in ancestors if len(network[name].states) == 2 and name not in names]
    for cause in sorted(causes, key=lambda name: -len(network.children[name]))[:2]:
        known = [cause, *problem.given]
        others = {*names, *inferred} - {*known}
        if all(connected(network, [name], known) & others <= {name} for name in names):
            return None if inferred & {*names} else _through(problem, cause)
    return None


def _through(problem: Problem, cause: str) -> Odds | None:
    prior = marginals(problem.network, [cause], problem.given)[cause]
    if not prior.all():
        return None
    names = [sensor.variable for sensor in problem.sensors]
    givens = [{**problem.given, cause: state} for state in (0, 1)]
    likelihoods = [marginals(problem.network, names, given) for given in givens]
    chances = []
    for index, sensor in enumerate(problem.sensors):
        answers = (1 - sensor.failure) * (1 - problem.loss(index))
        states = answers * np.array([one[sensor.variable] for one in likelihoods])
        silence = np.full((2, int(problem.may_be_silent(index))), max(1 - answers, 1e-300))
        chances.append(np.hstack([states, silence]))
    if not all(chance.all() for chance in chances):
        return None
    outputs = np.array([prior_reference(replace(problem, given=given)) for given in givens])
    return Odds(prior, outputs, chances, [np.log(c[1]) - np.log(c[0]) for c in chances])
