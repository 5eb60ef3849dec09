"""A short run of a controller, as lanes along one axis of time: truth, answer, wakes and reads."""

from itertools import groupby
from typing import NamedTuple

import numpy as np

from mdrgen.common.arrays import Bools
from mdrgen.network.model.trajectories import Trajectory
from mdrgen.network.problem.reference import with_silence
from mdrgen.program.interpreter import Status, TableRunner
from mdrgen.program.timeline import NONE, Timeline
from mdrgen.project.build import SharedTable

_ROUNDS = (120, 480)
"""The least and the most. A longer run would draw a round thinner than a pixel of a phone."""

_BLOCK_ROUNDS, _MOST_BLOCKS = 2**16, 64
"""The search for a change of the truth ends after about four million rounds: a second or so."""

_MOST_SENSORS = 12
_COLOURS = ("c4", "c1", "c2", "c3", "c5", "c0")


class TimelinePicture(NamedTuple):
    rounds: int
    lanes: dict[str, list[tuple[int, int, str, str]]]
    """Each lane's stretches: their first round, length, colour and title."""

    legend: list[tuple[str, str]]
    """The colour and the name of each state that occurs."""

    eventful: bool


def timeline_picture(group: SharedTable, normal: int | None) -> TimelinePicture:
    """The run is long enough to show a few sleeps before an event, and its detection."""
    wording, run = group.first.wording, group.solution.published.long_run
    assert run
    delay = max((event.p95_delay or 0 for event in run.events), default=0)
    rounds = 60 * round(np.clip(max(3 * delay, 12 / run.wakes), *_ROUNDS) / 60)
    timeline, read = example_run(group, rounds)
    occurring = sorted({*timeline.truth.tolist(), *timeline.answers.tolist()} - {NONE})
    events = [state for state in occurring if state != normal]
    colours = {state: _COLOURS[at % len(_COLOURS)] for at, state in enumerate(events)}
    looks = {state: (colours.get(state, "normal"), wording.event(state)) for state in occurring}
    lanes = {
        "Truth": _stretches(timeline.truth.tolist(), looks),
        "Answer": _stretches(timeline.answers.tolist(), looks),
        "Awake": _stretches(timeline.awake.tolist(), {True: ("awake", "")}),
    }
    for index in np.flatnonzero(read.any(axis=0))[:_MOST_SENSORS].tolist():
        name = f"Reads {group.program.sensors[index].variable}"
        lanes[name] = _stretches(read[:, index].tolist(), {True: ("read", "")})
    return TimelinePicture(rounds, lanes, list(looks.values()), bool(np.ptp(timeline.truth)))


def example_run(group: SharedTable, rounds: int) -> tuple[Timeline, Bools]:
    """Return consecutive rounds from a fresh start, and (rounds, sensors) of what was read.

    Events are rare, so the rounds are chosen to have the truth change a quarter of the way in.
    """
    problem, rng, inferred = group.problem, np.random.default_rng(0), group.program.inferred[0]
    names = [inferred, *(sensor.variable for sensor in problem.sensors)]
    world, lead = Trajectory(problem.network, problem.given, names, rng), rounds // 4
    for _ in range(_MOST_BLOCKS):
        states = world.draw(_BLOCK_ROUNDS + rounds)
        truth = states[inferred][lead : lead + _BLOCK_ROUNDS]
        begins = np.diff(truth, prepend=truth[0]).astype(bool)
        if (begins := begins & (truth != np.bincount(truth).argmax())).any():
            break
    first = int(begins.argmax())
    states = {name: column[first : first + rounds] for name, column in states.items()}
    readings = with_silence(problem, states, rounds, rng)
    found, awake = TableRunner(problem, group.diagram).follow(readings, np.zeros(rounds, bool))
    answers = np.where(found.status == Status.OK, found.answers[:, 0], NONE)
    return Timeline(states[inferred], answers, awake), found.read


def _stretches(
    values: list[int], looks: dict[int, tuple[str, str]]
) -> list[tuple[int, int, str, str]]:
    """Return each run of equal values, for the values that have a colour and a title."""
    runs = ((value, [*rounds]) for value, rounds in groupby(range(len(values)), values.__getitem__))
    return [(rounds[0], len(rounds), *looks[value]) for value, rounds in runs if value in looks]
