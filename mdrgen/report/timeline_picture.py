"""A short run of a controller, as rows along one axis of time: truth, answer, wakes and reads."""

from dataclasses import dataclass

import numpy as np

from mdrgen.arrays import Bools, Ints
from mdrgen.build import SharedTable
from mdrgen.codegen.timing import how_long
from mdrgen.evaluate.example_run import example_run
from mdrgen.program.timeline import NONE
from mdrgen.report.words import event

_ROUNDS = (120, 480)
"""The least and the most. A longer run would draw a round thinner than a pixel of a phone."""

_MOST_SENSORS = 12
_COLOURS = ("c4", "c1", "c2", "c3", "c5", "c0")
"""For the states of the truth that are not the normal one."""


@dataclass(frozen=True)
class Stretch:
    """Consecutive rounds with one value."""

    start: int
    rounds: int
    kind: str
    title: str = ""


@dataclass(frozen=True)
class TimelinePicture:
    rounds: int
    lanes: list[tuple[str, list[Stretch]]]
    ticks: list[str]
    """Evenly spaced times, from the start to the end."""

    legend: list[tuple[str, str]]
    """Each state that occurs, by its colour."""

    eventful: bool


def timeline_picture(group: SharedTable, normal: int) -> TimelinePicture:
    """The run is long enough to show a few sleeps before an event, and its detection."""
    problem, run = group.problem, group.solution.published.long_run
    assert run
    delay = max((figures.p95_delay or 0 for figures in run.events), default=0)
    rounds = 60 * round(np.clip(max(3 * delay, 12 / run.wakes), *_ROUNDS) / 60)
    timeline, read = example_run(problem, group.diagram, rounds)
    occurring = np.union1d(timeline.truth, timeline.answers).tolist()
    events = [state for state in occurring if state not in (normal, NONE)]
    colours = {normal: "normal"} | {s: _COLOURS[n % len(_COLOURS)] for n, s in enumerate(events)}
    names = {state: event(problem, problem.outputs[state]) for state in colours}

    def states(values: Ints) -> list[Stretch]:
        return [
            Stretch(start, length, colours[state], names[state])
            for start, length, state in _runs(values)
            if state != NONE
        ]

    def marks(values: Bools, kind: str) -> list[Stretch]:
        return [Stretch(start, length, kind) for start, length, on in _runs(values) if on]

    lanes = [
        ("Truth", states(timeline.truth)),
        ("Answer", states(timeline.answers)),
        ("Awake", marks(timeline.awake, "awake")),
    ]
    for index in np.flatnonzero(read.any(axis=0))[:_MOST_SENSORS].tolist():
        lanes.append((f"Reads {problem.sensors[index].variable}", marks(read[:, index], "read")))
    return TimelinePicture(
        rounds,
        lanes,
        ["0", how_long(problem, rounds / 2), how_long(problem, rounds)],
        [(colours[state], names[state]) for state in colours],
        bool(np.ptp(timeline.truth)),
    )


def _runs(values: Ints | Bools) -> list[tuple[int, int, int]]:
    """Return the start, the length and the value of each run of equal values."""
    starts = np.flatnonzero(np.append(True, values[1:] != values[:-1]))
    lengths = np.diff(starts, append=len(values))
    return list(zip(starts.tolist(), lengths.tolist(), values[starts].tolist(), strict=True))
