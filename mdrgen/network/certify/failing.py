"""Certifies a diagram over sensors that fail, with a case only for those that it reads.

Each path carries the joint table of the sensors that it has not read. A reading takes a slice of
it, and a silence takes the sum. The path's answer must suit all that is left at its end, which
also covers the silence of any unread sensor: see analysis/silence.py.
"""

from collections import defaultdict
from collections.abc import Iterator
from math import prod
from typing import NamedTuple

import numpy as np

from mdrgen.common.arrays import Floats, Ints
from mdrgen.common.errors import CheckError
from mdrgen.common.progress import Progress, quiet
from mdrgen.network.analysis.silence import (
    joint_table,
    lone_silences,
    posterior_of,
    without_lone_silences,
)
from mdrgen.network.certify.certificate import certificate_of
from mdrgen.network.certify.enumeration import checked_blocks
from mdrgen.network.evaluate.answers import broken, errors
from mdrgen.network.evaluate.batch import describe_readings
from mdrgen.network.evaluate.tally import Tally
from mdrgen.network.problem.problem import Problem
from mdrgen.network.problem.reference import Reference, enumerable, grid_readings, grid_shape
from mdrgen.program.diagram import IMPOSSIBLE, Diagram, Ref
from mdrgen.program.evidence import Certificate
from mdrgen.program.interpreter import answer_table
from mdrgen.program.sensors import SILENT
from mdrgen.program.walk import answer_paths

_MOST_NUMBERS = 2**25
"""The most floats over all paths: 256 MB, of which a few copies exist at once."""


class _Paths(NamedTuple):
    """Paths that have read the same sensors. Each outcome of the shared replies is a row too."""

    refs: Ints
    readings: Ints
    """(paths, sensors) An unread sensor stands at state 0."""

    chance: Floats
    """That just these of the sensors read were silent."""

    joint: Floats
    """(paths, combinations of the unread sensors, 1 + outputs)"""

    def only(self, rows: Ints) -> "_Paths":
        return _Paths(self.refs[rows], self.readings[rows], self.chance[rows], self.joint[rows])


def worth_following(problem: Problem, diagram: Diagram) -> bool:
    """Say whether `certify_failing` applies, fits in memory, and saves most of the cases."""
    lone, share = lone_silences(problem), dict[Ref | None, float]()
    answering = without_lone_silences(problem)
    if problem.promise.risk or problem.settings.search or not lone or not enumerable(answering):
        return False
    for ref, node in enumerate(diagram.nodes):
        below = [share.get(child, 1.0) for child in (*node.branches, node.silent)]
        total = sum(below) if node.sensor in lone else len(node.branches) * max(below)
        share[ref] = total / len(node.branches)
    cases = share.get(diagram.root, 1.0) * prod(grid_shape(answering))
    paths = answer_paths(diagram)[diagram.root] * len(problem.sensors) // 4
    numbers = max(cases * (1 + len(problem.outputs)), paths)
    return numbers <= _MOST_NUMBERS and 2 * cases <= prod(grid_shape(problem))


def certify_failing(problem: Problem, diagram: Diagram, progress: Progress = quiet) -> Certificate:
    """Certify a diagram whose structure has been checked, for a promise with no risk."""
    answers, worst, cases, ends = answer_table(problem, diagram), 0.0, 0, []
    for paths, unread in _ended_paths(problem, diagram, progress):
        ends.append((paths.readings, paths.chance, paths.joint.sum(axis=1)))
        paths = paths.only(np.flatnonzero(paths.refs < IMPOSSIBLE))
        joint = paths.joint.reshape(-1, paths.joint.shape[2])
        reference = Reference(joint[:, 0], posterior_of(joint))
        given = answers[paths.refs].repeat(paths.joint.shape[1], axis=0)
        if (wrong := broken(problem, reference, given)).any():
            row = int(wrong.argmax())
            path, cell = divmod(row, paths.joint.shape[1])
            readings = paths.readings[path]
            readings[list(unread)] = np.unravel_index(cell, [problem.arities[s] for s in unread])
            raise CheckError(
                f"the table breaks its promise ({problem.promise}): for "
                f"{describe_readings(problem, enumerate(readings))} it answers "
                f"{given[row].tolist()}, but the reference is {reference.posterior[row].tolist()}"
            )
        worst = max(worst, float(errors(problem, reference, given).max(initial=0)))
        cases += len(joint)

    readings, chance, joint = map(np.concatenate, zip(*ends, strict=True))
    mass = np.maximum(chance * joint[:, 0], 1e-300) * (joint[:, 0] > 0)
    tally, whole = Tally(problem), Reference(mass, posterior_of(joint))
    for batch in checked_blocks(problem, diagram, whole, readings.__getitem__):
        weights, decisions = batch.reference.mass, batch.decisions
        tally.add_reads(weights, decisions.read)
        tally.add_answers(weights, decisions.answers, batch.reference.posterior, batch.answered)
    method = f"on all {cases:,} combinations of readings in which only sensors that are read fail"
    return certificate_of(tally, diagram, "always", method, worst)


def _ended_paths(
    problem: Problem, diagram: Diagram, progress: Progress
) -> Iterator[tuple[_Paths, tuple[int, ...]]]:
    """Yield paths with the sensors left unread. One that gets no answer ends as IMPOSSIBLE does."""
    silences = lone_silences(problem)
    sensors = np.array([node.sensor for node in diagram.nodes], np.intp)
    firsts = np.cumsum([0, *(1 + len(node.branches) for node in diagram.nodes)]) + 1
    # A node's branch for silence stands just before that of state 0, so a reading is an offset.
    targets = np.array(
        [
            IMPOSSIBLE if child is None else child
            for node in diagram.nodes
            for child in (node.silent, *node.branches)
        ]
    )
    level = _start(problem, diagram.root, progress)
    while level:
        later = defaultdict(list)
        while level:
            unread, parts = level.popitem()
            paths = _Paths(*map(np.concatenate, zip(*parts, strict=True)))
            reading = np.append(sensors, -1)[paths.refs.clip(-1)]
            for sensor in np.unique(reading).tolist():
                some = paths.only(np.flatnonzero(reading == sensor))
                if sensor < 0:
                    yield some, unread
                    continue
                children = [some]
                if sensor in unread:
                    before = prod(problem.arities[s] for s in unread[: unread.index(sensor)])
                    children = _split(some, sensor, before, problem.arities[sensor], silences)
                for child in children:
                    refs = targets[firsts[child.refs] + child.readings[:, sensor]]
                    later[tuple(s for s in unread if s != sensor)].append(child._replace(refs=refs))
        level = later


def _start(problem: Problem, root: Ref, progress: Progress) -> dict[tuple[int, ...], list[_Paths]]:
    answering = without_lone_silences(problem)
    shape, channels = grid_shape(answering), problem.channels
    order = sorted(range(len(channels)), key=lambda channel: len(channels[channel]) == 1)
    lone = tuple(channel[0] for channel in channels if len(channel) == 1)
    rows = np.arange(prod(shape)).reshape(shape).transpose(order)
    rows = rows.reshape(-1, prod(problem.arities[sensor] for sensor in lone))
    readings, joint = grid_readings(answering, rows[:, 0]), joint_table(answering, progress)[rows]
    return {lone: [_Paths(np.full(len(rows), root), readings, np.ones(len(rows)), joint)]}


def _split(
    paths: _Paths, sensor: int, before: int, states: int, silences: dict[int, float]
) -> list[_Paths]:
    """Return the paths after each reading. `before` is the size of the axes before the sensor's."""
    count, silence = len(paths.refs), silences.get(sensor, 0.0)
    joint = paths.joint.reshape(count, before, states, -1)
    outcomes = [(state, 1 - silence, joint[:, :, state]) for state in range(states)]
    if sensor in silences:
        outcomes.append((SILENT, silence, joint.sum(axis=2)))
    children = []
    for state, chance, table in outcomes:
        readings = paths.readings.copy()
        readings[:, sensor] = state
        table = table.reshape(count, -1, paths.joint.shape[2])
        children.append(_Paths(paths.refs, readings, paths.chance * chance, table))
    return children
