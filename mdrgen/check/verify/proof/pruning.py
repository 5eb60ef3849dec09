"""Checks that the sensors which were left out of an agent's problem cannot change its answer.

The search and the certifier both start from the pruned problem, so neither would notice a sensor
that was wrongly dropped. This check asks the deployment's whole network instead. A false claim of
independence fails on almost any readings, so a few rows are enough.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import islice

import numpy as np

from mdrgen.common.arrays import Bools, Ints
from mdrgen.common.errors import CheckError, TooLargeError
from mdrgen.common.text import listing
from mdrgen.network.analysis.situations import row_work
from mdrgen.network.model.network import Count, Network
from mdrgen.network.model.sampling import sample
from mdrgen.network.problem.problem import Problem, Sensor
from mdrgen.network.problem.reference import evaluate
from mdrgen.program.sensors import SILENT
from mdrgen.program.settings import Settings, Target
from mdrgen.project.build import Build, Mote, shared_tables
from mdrgen.project.deployment.deployment import Deployment

_ROWS = 48
"""Rows that are drawn from the model, and as many again with all states equally likely."""

_TOLERANCE = 1e-6
"""Relative, so that it also shows a change in the probability of a rare event."""

_MORE_AGENTS = 24
"""Besides one agent for each table, this many others are tried. Each costs some milliseconds."""

_SENSORS = 4_000
_FEWEST_SENSORS = 32
"""Left-out sensors that are tried in all, and at least for one agent. The nearest go first."""

_ROW_WORK = 2**20
"""Left-out sensors are tried in smaller sets if inference on one row would take more than this."""


def check_pruning(build: Build, rng: np.random.Generator) -> None:
    """Raise `CheckError` if an agent's problem gives another posterior than the whole model."""
    tables, deployment = shared_tables(build), build.deployment
    others = [node for table in tables for node in table.nodes[1:]]
    nodes = [table.nodes[0] for table in tables] + rng.permutation(others)[:_MORE_AGENTS].tolist()
    most = max(_FEWEST_SENSORS, _SENSORS // max(len(nodes), 1))
    tried = [
        (build.motes[n], [*islice(_left_out(deployment, build.motes[n]), most)]) for n in nodes
    ]
    names = dict.fromkeys(name for mote, extra in tried for name in (*mote.sensors, *extra))
    network = deployment.network.part([*names, *deployment.given])
    try:
        draws = [sample(n, _ROWS, rng, deployment.given, names) for n in (network, _even(network))]
    except TooLargeError:  # The evidence of the whole fleet is too dense, so leave it out.
        draws = [sample(n, _ROWS, rng, names=names) for n in (network, _even(network))]
    worlds = {name: np.concatenate([each[name] for each in draws]) for name in names}
    for mote, extra in tried:
        comparison = _Comparison(deployment, mote, worlds, rng)
        if comparison.change([]):
            what = "the part of the model that was compiled disagrees with the whole model"
        elif culprits := comparison.culprits(extra):
            what = (
                f"its table was compiled without {listing(culprits, 6)}, which it can reach and "
                f"which can change the posterior by {comparison.change(culprits):.3g}"
            )
        else:
            continue
        raise CheckError(
            f"{mote.agent.name}: {what}. The certificate does not hold. This is a fault in "
            "mdrgen, not in your model: please report it"
        )


class _Comparison:
    """One agent's posterior in its own problem, beside that in the whole network."""

    def __init__(
        self,
        deployment: Deployment,
        mote: Mote,
        worlds: Mapping[str, Ints],
        rng: np.random.Generator,
    ) -> None:
        problem = mote.problem
        assert problem
        self._deployment, self._owner, self._worlds = deployment, mote.agent.name, worlds
        self._split = bool(mote.solution and mote.solution.requests)
        self._kept = [sensor.variable for sensor in problem.sensors]
        self._targets = tuple(map(Target, problem.inferred))
        self._settings = Settings(joint=problem.settings.joint)
        # A silent sensor no longer hides those behind it, so silence is made common here.
        self._silence = defaultdict[str, Bools](lambda: rng.random(2 * _ROWS) < 0.3)
        self._own = evaluate(self._problem(problem.network, problem.given, []), self._readings([]))

    def culprits(self, extra: Sequence[str]) -> Sequence[str]:
        """Return a small set of these sensors that changes the posterior, or none."""
        change = self.change(extra) if extra else 0.0
        if change != 0 and len(extra) > 1:
            half = len(extra) // 2
            if fewer := self.culprits(extra[:half]) or self.culprits(extra[half:]):
                return fewer
        return extra if change else []

    def change(self, extra: Sequence[str]) -> float | None:
        """Return how far these sensors move the posterior, or None if that is too much work."""
        whole = self._problem(self._deployment.network, self._deployment.given, extra)
        try:
            if row_work(whole) > _ROW_WORK and len(extra) > 1:
                return None
            found = evaluate(whole, self._readings(extra))
        except TooLargeError:
            return None
        own, full = self._own.posterior[found.mass > 0], found.posterior[found.mass > 0]
        same = np.allclose(own, full, rtol=_TOLERANCE, atol=1e-200)
        return 0.0 if same else float(np.abs(own - full).max())

    def _problem(self, network: Network, given: Mapping[str, int], extra: Sequence[str]) -> Problem:
        sensors = tuple(Sensor(name, failure=0.5) for name in (*self._kept, *extra))
        return Problem(network, given, self._targets, sensors, (), self._settings)

    def _readings(self, extra: Sequence[str]) -> Ints:
        names = [*self._kept, *extra]
        readings = np.empty((2 * _ROWS, len(names)), np.int16)
        for column, name in enumerate(names):
            spec, silent = self._deployment.sensors[name], np.zeros(2 * _ROWS, bool)
            if spec.failure:
                silent |= self._silence[f"sensor {name}"]
            if self._deployment.radio.loss and spec.owner != self._owner:
                silent |= self._silence[f"reply {name if self._split else spec.owner}"]
            readings[:, column] = np.where(silent, SILENT, self._worlds[name])
        return readings


def _left_out(deployment: Deployment, mote: Mote) -> Iterator[str]:
    """Yield the sensors in reach that the problem lacks, nearest to what is inferred first.

    Those with no path at all to what is inferred are skipped.
    """
    problem, agent, network = mote.problem, mote.agent, deployment.network
    if not (problem and problem.promise.per_reading):
        return  # Rates against the truth hold whatever else could have been read.
    kept = {sensor.variable for sensor in problem.sensors}
    owners = None if agent.peers is None else {agent.name, *agent.peers}
    queue, seen = list(problem.inferred), set(problem.inferred)
    for name in queue:  # The list grows as it is read.
        spec = deployment.sensors.get(name)
        if spec and name not in kept and (owners is None or spec.owner in owners):
            yield name
        onward = dict.fromkeys((*network[name].parents, *network.children[name]))
        queue += [other for other in onward if other not in seen]
        seen.update(onward)


def _even(network: Network) -> Network:
    """Return the network in which all that is possible is about equally likely."""
    return Network.of(
        each
        if isinstance(each.table, Count)
        else replace(each, table=(each.table > 0) / (each.table > 0).sum(-1, keepdims=True))
        for each in network
    )
