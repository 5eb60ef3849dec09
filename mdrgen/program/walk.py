"""Follows a graph for many rows of readings at once, as a mote does for one."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import accumulate

import numpy as np

from mdrgen.common.arrays import Bools, Ints
from mdrgen.program.diagram import IMPOSSIBLE, Add, Exit, Graph, Ref

_ROWS_AT_ONCE = 2**14

_HIGHEST_PATH = 2**40
"""Path numbers are exact below this. The cap keeps their sums from wrapping."""


@dataclass(frozen=True, eq=False)
class Walked:
    """Where each row of readings went."""

    ends: Ints
    """(rows,) An answer's `Ref` or `IMPOSSIBLE`; for a stuck row, the node where it stopped."""

    read: Bools
    """(rows, sensors) Whether the sensor was asked for, answered or not."""

    missing: Bools
    """(rows,) Whether a branch for silence was taken."""

    stuck: Bools
    """(rows,) Whether a sensor was silent at a node with no branch for that."""

    paths: Ints
    """(rows,) For a row that ends in an answer: how many paths to answers come before its own."""


def answer_paths(graph: Graph) -> dict[Ref, int]:
    """Return how many paths lead to an answer from each node, answer and `IMPOSSIBLE`."""
    counts = dict.fromkeys(range(IMPOSSIBLE - len(graph.answers), IMPOSSIBLE), 1)
    counts[IMPOSSIBLE] = 0
    for ref, node in enumerate(graph.nodes):
        counts[ref] = sum([counts[child] for child in node.children])
    return counts


class Walker:
    """A graph laid out as arrays, to be walked many times."""

    def __init__(self, graph: Graph) -> None:
        counts = answer_paths(graph)
        targets: list[Ref] = []
        earlier, state_0, sensors, deaf = [], [], [], []
        weights: dict[int, int] = {}
        self._cuts: dict[Ref, Ints] = {}
        # A node's edge for silence stands just before that of state 0, so a reading is an offset.
        for ref, node in enumerate(graph.nodes):
            state_0.append(len(targets) + 1)
            sensors.append(-1 if isinstance(node, Exit) else node.sensor)
            deaf.append(isinstance(node, Exit) or node.silent is None)
            *branches, silent = (*node.children, ref) if deaf[-1] else node.children
            if isinstance(node, Add):
                weights |= dict(enumerate((node.silent or 0, *node.weights), len(targets)))
            elif isinstance(node, Exit):
                self._cuts[ref] = np.array(node.cuts)
            targets += [silent, *branches]
            *before, answered = accumulate([counts[child] for child in branches], initial=0)
            earlier += [min(count, _HIGHEST_PATH) for count in (answered, *before)]
        self._weights = np.zeros(len(targets), np.int64)
        self._weights[list(weights)] = list(weights.values())
        self._root = graph.root
        self._sensors = np.array(sensors, np.intp)
        self._deaf = np.array(deaf, bool)
        self._state_0 = np.array(state_0, np.intp)
        self._targets = np.array(targets, np.intp)
        self._earlier = np.array(earlier, np.int64)

    def walk(self, readings: Ints, visit: Callable[[Ref], None] | None = None) -> Walked:
        """Walk (rows, sensors) of readings, each a state of its sensor or negative for silence.

        With one row, `visit` is called on reaching each node, and may still fill in its reading.
        """
        rows = len(readings)
        walked = Walked(
            np.full(rows, self._root, np.intp),
            np.zeros(readings.shape, bool),
            np.zeros(rows, bool),
            np.zeros(rows, bool),
            np.zeros(rows, np.int64),
        )
        readings = np.ascontiguousarray(readings)
        for start in range(0, rows if self._root >= 0 else 0, _ROWS_AT_ONCE):
            self._follow(
                readings, np.arange(start, min(start + _ROWS_AT_ONCE, rows)), walked, visit
            )
        return walked

    def _follow(
        self, readings: Ints, rows: Ints, walked: Walked, visit: Callable[[Ref], None] | None
    ) -> None:
        read = walked.read.ravel()
        at, path = walked.ends[rows], walked.paths[rows]
        scores = np.zeros(len(readings) if self._cuts else 0, np.int64)
        while len(rows):
            if visit:
                visit(int(at[0]))
            sensors = self._sensors.take(at)
            cell = rows * readings.shape[1] + sensors
            state = readings.take(cell)
            if self._cuts:  # An `Exit` reads nothing: its branch comes from the score.
                state, cell = state.astype(np.intp), cell[sensors >= 0]
                for ref in np.unique(at[sensors < 0]).tolist():
                    here = at == ref
                    state[here] = self._cuts[ref].searchsorted(scores[rows[here]], "right")
            read[cell] = True
            silent = np.flatnonzero(state < 0)
            if len(silent):
                state[silent] = -1
            edge = self._state_0.take(at) + state
            deaf = self._deaf.take(at[silent])
            walked.missing[rows[silent[~deaf]]] = True
            walked.stuck[rows[silent[deaf]]] = True
            at = self._targets.take(edge)
            path += self._earlier.take(edge)
            if self._cuts:
                scores[rows] += self._weights.take(edge)
            done = at < 0
            done[silent[deaf]] = True
            if len(ended := np.flatnonzero(done)):
                finished, going = rows.take(ended), np.flatnonzero(~done)
                walked.ends[finished], walked.paths[finished] = at.take(ended), path.take(ended)
                rows, at, path = rows.take(going), at.take(going), path.take(going)


def walk(graph: Graph, readings: Ints) -> Walked:
    """Walk (rows, sensors) of readings, each a state of its sensor or negative for silence."""
    return Walker(graph).walk(readings)
