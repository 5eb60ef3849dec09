"""Where few sensors matter: enumerates their readings, and bounds what the others can change."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from mdrgen.common.arrays import Floats
from mdrgen.common.errors import TooLargeError
from mdrgen.common.progress import Progress
from mdrgen.network.analysis.ranges import Ranges, ranges_of
from mdrgen.network.model.inference import marginals
from mdrgen.network.problem.problem import Problem
from mdrgen.network.problem.reference import Reference, grid_readings, grid_shape, tabulate
from mdrgen.network.search.accept import acceptable
from mdrgen.network.search.choose import Candidate
from mdrgen.network.search.enumerated.candidates import diagrams
from mdrgen.network.search.enumerated.cells import cells_of
from mdrgen.network.search.task import Task

_SIZES = (2**12, 2**16, 2**20)
"""The combinations of near readings in each try. More leave less to bound, and take longer."""

_MOST_WORK = 2e8
"""Entries of tables in bounding one set of near sensors: a second or two."""

_PROBE_ROWS = 2**10
"""Bound this many rows first, to drop a hopeless set of near sensors early."""


@dataclass(frozen=True, eq=False)
class Bounded:
    """Limits on the reference, for some possible combinations of the near readings."""

    ranges: Ranges
    low: Floats
    high: Floats

    def answerable(self, problem: Problem) -> bool:
        accepted = acceptable(problem, self.low, self.high)
        return bool(accepted.answerable().all())


def candidates(task: Task) -> list[Candidate]:
    """Use the fewest near sensors that leave room to answer, and more after each rejection."""
    return next(task.once(_with_more_sensors), [])


def _with_more_sensors(task: Task) -> Iterator[list[Candidate]]:
    problem, progress = task.problem, task.progress
    for bounded, reference in bounded_parts(problem, progress, _SIZES):
        if bounded.answerable(problem):
            low, high = np.zeros_like(reference.posterior), np.zeros_like(reference.posterior)
            low[reference.mass > 0], high[reference.mass > 0] = bounded.low, bounded.high
            near, sensors = bounded.ranges.near, bounded.ranges.sensors
            cells = cells_of(near, reference.mass, reference.posterior, low, high)
            yield [_renumbered(one, sensors) for one in diagrams(near, cells, progress)]


def bounded_parts(
    problem: Problem, progress: Progress, sizes: tuple[int, ...], skip_hopeless: bool = True
) -> Iterator[tuple[Bounded, Reference]]:
    """Yield ever larger sets of near sensors. A set is hopeless if a few rows have no answer."""
    tried = []
    swinging = by_swing(problem)
    rankings = [swinging, _by_distance(problem, swinging)]
    for size in sizes:
        for ranking in rankings:
            sensors = leading(problem, ranking, size)
            if sensors in tried:
                continue
            tried.append(sensors)
            progress(f"bounding what all but {len(sensors)} sensors can change")
            try:
                ranges = ranges_of(problem, sensors)
                if ranges.work() > _MOST_WORK:
                    continue
                reference = tabulate(ranges.near)
                possible = np.flatnonzero(reference.mass)
                probe = possible[:: max(len(possible) // _PROBE_ROWS, 1) | 1]
                few = Bounded(ranges, *ranges.limits(grid_readings(ranges.near, probe)))
                if not skip_hopeless or few.answerable(problem):
                    limits = ranges.limits(grid_readings(ranges.near, possible))
                    yield Bounded(ranges, *limits), reference
            except TooLargeError:
                continue


def leading(problem: Problem, channels: list[int], most_rows: int) -> list[int]:
    """Return the sensors of the first channels that have no more combinations than this."""
    shape, rows = grid_shape(problem), 1
    sensors: list[int] = []
    for channel in channels:
        if rows * shape[channel] <= most_rows:
            rows *= shape[channel]
            sensors += problem.channels[channel]
    return sorted(sensors)


def by_swing(problem: Problem) -> list[int]:
    """Order the channels by how far their readings alone can move the targets' log-odds.

    Of those that tie, as all do that only explain others away, the nearest comes first.
    """
    names = [sensor.variable for sensor in problem.sensors]
    swings = np.zeros(len(names))
    for name, prior in marginals(problem.network, problem.inferred, problem.given).items():
        states = np.flatnonzero(prior)[:16].tolist()
        given = [marginals(problem.network, names, {**problem.given, name: s}) for s in states]
        for index, sensor in enumerate(names):
            logs = np.log(np.array([one[sensor] for one in given]) + 1e-12)
            swings[index] += np.ptp(logs - logs.mean(axis=0), axis=1).max()
    totals = [-round(swings[list(channel)].sum(), 9) for channel in problem.channels]
    return sorted(_by_distance(problem, [*range(len(totals))]), key=totals.__getitem__)


def _by_distance(problem: Problem, channels: list[int]) -> list[int]:
    """A sensor that only explains another away has no swing alone, but it is near."""
    network = problem.network
    distance = {target.variable: 0 for target in problem.targets}
    waiting = list(distance)
    for name in waiting:
        for other in (*network[name].parents, *network.children[name]):
            if other not in distance:
                distance[other] = distance[name] + 1
                waiting.append(other)
    far = len(network)
    steps = [distance.get(sensor.variable, far) for sensor in problem.sensors]
    return sorted(channels, key=lambda c: min(steps[s] for s in problem.channels[c]))


def _renumbered(candidate: Candidate, sensors: tuple[int, ...]) -> Candidate:
    nodes = tuple(replace(node, sensor=sensors[node.sensor]) for node in candidate.diagram.nodes)
    diagram = replace(candidate.diagram, nodes=nodes)
    return Candidate(diagram, candidate.cost, cheapest_seen=candidate.cheapest_seen)
