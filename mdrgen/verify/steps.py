"""Compares `NAME_step` with the certified table: on its paths, its thresholds and any memory."""

from dataclasses import replace

import numpy as np

from mdrgen.arrays import Ints
from mdrgen.build import Mote, SharedTable
from mdrgen.deployment.deployment import Deployment
from mdrgen.errors import CheckError
from mdrgen.evaluate.decisions import Decisions, Status, TableRunner
from mdrgen.table.controller import state_diagrams
from mdrgen.text import counted
from mdrgen.verify.checker import beside_table
from mdrgen.verify.host import HostRunner
from mdrgen.verify.readings import all_paths, edge_paths, path_count
from mdrgen.verify.runner import Runner
from mdrgen.verify.step_model import OFFSET, StepModel
from mdrgen.verify.step_rows import RowMaker, StepRows

HOST_ROWS, TARGET_ROWS = 50_000, 3_000
"""The most rows of each kind. A simulated processor takes up to a millisecond for one."""

_MOST_VALUES = 2**21
"""The most raw values in one batch, so that there are fewer rows with hundreds of sensors."""

_ROWS_FOR_SIGNALS = 8
"""Each path is tried this often where derived signals can make a row miss it."""


class StepChecker:
    """Tries the `NAME_step` of agents that share a table. Wrong C is a `CheckError`."""

    def __init__(
        self, deployment: Deployment, table: SharedTable, rng: np.random.Generator
    ) -> None:
        self._deployment, self._rng, self._diagram = deployment, rng, table.diagram
        self._table = TableRunner(table.problem, table.diagram)
        self._states = len(state_diagrams(table.problem, table.diagram))
        self._width = len(table.problem.sensors) + table.problem.remembers

    def check(self, mote: Mote, runner: Runner, most_rows: int) -> str:
        """Return what was tried, as a phrase."""
        model, diagram, rng = self._model(mote, runner), self._diagram, self._rng
        maker = RowMaker(model, rng)
        most = min(most_rows, _MOST_VALUES // max(self._width, len(model.inputs), 1))
        if (count := path_count(diagram)) <= most:
            paths = all_paths(diagram, self._width)
            tried = f"all {count:,} paths" if count > 1 else "its one path"
        else:
            edges = edge_paths(diagram, self._width)
            paths = edges[rng.permutation(len(edges))[:most]]
            tried = f"{'all ' if len(paths) == len(edges) else ''}{len(paths):,} edges"
        derived = any(source.spec.signal for source in model.sources)
        tries = min(_ROWS_FOR_SIGNALS, most // len(paths)) if derived else 1
        batches = [maker.along(paths.repeat(tries, axis=0))]
        if diagram.nodes:
            batches += [maker.at_thresholds(diagram, most // tries) for _ in range(tries)]
        if derived:
            batches.append(maker.extremes(most // 4))
            tried = f"{sum(len(rows.raw) for rows in batches):,} rows at the edges of its signals"
        for rows in batches:
            _compare(model, runner, rows)
        if model.state_bytes:
            tried = f"{tried} from {counted(self._states, 'state')}"
        if model.layout.check_bytes:
            rows = self._damaged(model, batches[0], most // 4)
            _compare(model, runner, rows)
            tried = f"{tried}, and {len(rows.raw):,} damaged memories"
        if isinstance(runner, HostRunner):
            runner.check_intact()
        return tried

    def check_edges(self, mote: Mote, runner: Runner) -> None:
        """Show more quickly that C which was checked for another agent has this one's table."""
        model, diagram = self._model(mote, runner), self._diagram
        paths = (edge_paths if diagram.nodes else all_paths)(diagram, self._width)
        _compare(model, runner, RowMaker(model, self._rng).along(paths))

    def raw_values(self, mote: Mote, runner: Runner, readings: Ints) -> Ints:
        """Return (rows, inputs) of raw values for some readings."""
        model = self._model(mote, runner)
        paths = np.pad(readings, [(0, 0), (0, self._width - readings.shape[1])])
        return RowMaker(model, self._rng).along(paths).raw

    def _model(self, mote: Mote, runner: Runner) -> StepModel:
        assert runner.agent.memory
        return StepModel(self._deployment, mote, self._table, self._states, runner.agent.memory)

    def _damaged(self, model: StepModel, rows: StepRows, count: int) -> StepRows:
        """Return rows whose memories must act as a fresh start, as after a brown-out.

        A third have one flipped bit, and a third are random bytes. The rest have the right check
        for a state that is out of range.
        """
        rng, size = self._rng, model.layout.size
        rows = rows.at(rng.integers(len(rows.raw), size=count))
        flipped, noise, beyond = np.array_split(rows.memory, 3)
        bits = np.arange(len(flipped)) % (8 * size)
        flipped[np.arange(len(flipped)), bits // 8] ^= (1 << bits % 8).astype(np.uint8)
        noise[:] = rng.integers(256, size=noise.shape)
        steps = rng.integers(2**16, size=len(beyond)) >> rng.integers(17, size=len(beyond))
        averages = rng.integers(2 * OFFSET, size=(len(beyond), len(model.averages)))
        beyond[:] = model.memory(model.states + steps, averages)
        return rows


def _compare(model: StepModel, runner: Runner, rows: StepRows) -> None:
    agent, due = runner.agent, model.expected(rows.raw, rows.memory)
    steps, table = runner.step(rows.raw, rows.memory), due.decisions
    answers, wrong = steps.answers, (steps.memory != due.memory).any(axis=1)
    if model.state_bytes:
        answers = np.column_stack([answers, steps.sleep, model.stored_states(steps.memory)])
        answers[steps.status != Status.OK] = 0
    else:
        wrong |= steps.sleep != 1
    found = Decisions(steps.status, answers, steps.missing, steps.read)
    wrong |= found.differ_from(replace(table, read=due.inputs_read))
    if not wrong.any():
        return
    row, sensors = int(wrong.argmax()), len(model.sources)
    read = [name for name, was in zip(agent.inputs, steps.read[row], strict=True) if was]
    leaves, right = (memory[row].tobytes().hex(" ") for memory in (steps.memory, due.memory))
    taken = np.array([steps.read[:, source.inputs].all(axis=1) for source in model.sources], bool)
    found = replace(found, answers=answers, read=taken.reshape(sensors, len(wrong)).T)
    raise CheckError(
        f"{agent.name}: {agent.prefix}_step does not follow the certified table"
        f"{agent.show_step(rows.raw[row], rows.memory[row])}"
        f"\n  it leaves:   {leaves}{'' if leaves == right else f', not {right}'}"
        f"\n  it asks for: {', '.join(read) or 'no input'}"
        f"{beside_table(model.problem, due.readings, found, table, row)}"
    )
