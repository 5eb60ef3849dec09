"""Compares `NAME_step` with the interpreter: on its paths, its thresholds and any memory."""

from dataclasses import replace

import numpy as np

from mdrgen.check.verify.host import HostRunner
from mdrgen.check.verify.memory import packed, recalled, stored_states
from mdrgen.check.verify.readings import covering_paths
from mdrgen.check.verify.runner import Runner
from mdrgen.check.verify.step_rows import RowMaker, StepRows
from mdrgen.common.arrays import Ints
from mdrgen.common.errors import CheckError
from mdrgen.common.text import counted
from mdrgen.program.counterexample import beside_table
from mdrgen.program.interpreter import Decisions, Interpreter, Memory, Status
from mdrgen.program.signals import NOT_BEGUN

HOST_ROWS, TARGET_ROWS = 50_000, 3_000
"""The most rows of each kind. A simulated processor takes up to a millisecond for one."""

_MOST_VALUES = 2**21
"""The most raw values in one batch, so that there are fewer rows with hundreds of sensors."""

_ROWS_FOR_SIGNALS = 8
"""Each path is tried this often where derived signals can make a row miss it."""


class StepChecker:
    """Tries one agent's `NAME_step`. Wrong C is a `CheckError`."""

    def __init__(self, runner: Runner, rng: np.random.Generator) -> None:
        assert runner.agent.memory
        self._runner, self._rng, self._layout = runner, rng, runner.agent.memory
        self._program = program = runner.agent.program
        self._interpreter, self._maker = Interpreter(program), RowMaker(program, rng)
        self._width = program.readable + program.remembers

    def check_all(self, most_rows: int) -> str:
        """Return what was tried, as a phrase."""
        program, maker = self._program, self._maker
        most = min(most_rows, _MOST_VALUES // max(self._width, len(program.inputs), 1))
        paths, tried = covering_paths(program.diagram, self._width, most)
        if len(paths) > most:
            paths, tried = self._rng.permutation(paths)[:most], f"{most:,} edges"
        derived = any(spec.signal for spec in program.sensors[: program.readable])
        tries = min(_ROWS_FOR_SIGNALS, most // len(paths)) if derived else 1
        batches = [maker.along(paths.repeat(tries, axis=0))]
        if program.diagram.nodes:
            batches.append(maker.at_thresholds(most, tries))
        if derived:
            batches.append(maker.extremes(most // 4))
            tried = f"{sum(len(raw) for raw, _ in batches):,} rows at the edges of its signals"
        for raw, memory in batches:
            self._compare(raw, packed(self._layout, memory))
        if program.remembers:
            tried = f"{tried} from {counted(len(program.entries), 'state')}"
        if self._layout.check_bytes:
            self._compare(*self._damaged(batches[0], most // 4))
            tried = f"{tried}, and {most // 4:,} damaged memories"
        if isinstance(self._runner, HostRunner):
            self._runner.check_intact()
        return tried

    def check_edges(self) -> None:
        """Show more quickly that C which was checked for another agent has this one's table."""
        raw, memory = self._maker.along(covering_paths(self._program.diagram, self._width, 1)[0])
        self._compare(raw, packed(self._layout, memory))

    def _damaged(self, rows: StepRows, count: int) -> tuple[Ints, Ints]:
        """Return raw values with memories that must act as a fresh start, as after a brown-out.

        A third have one flipped bit, and a third are random bytes. The rest have the right check
        for a state that is out of range.
        """
        rng, layout, (raw, memory) = self._rng, self._layout, rows
        picks = rng.integers(len(raw), size=count)
        data = packed(layout, memory)[picks]
        flipped, noise, beyond = np.array_split(data, 3)
        bits = np.arange(len(flipped)) % (8 * layout.size)
        flipped[np.arange(len(flipped)), bits // 8] ^= (1 << bits % 8).astype(np.uint8)
        noise[:] = rng.integers(256, size=noise.shape)
        excess = rng.integers(2**16, size=len(beyond)) >> rng.integers(17, size=len(beyond))
        averages = rng.integers(NOT_BEGUN, -NOT_BEGUN, (len(beyond), layout.averages))
        beyond[:] = packed(layout, Memory(len(self._program.entries) + excess, averages))
        return raw[picks], data

    def _compare(self, raw: Ints, before: Ints) -> None:
        runner, program, layout = self._runner, self._program, self._layout
        due = self._interpreter.step(raw, recalled(layout, before))
        steps, after = runner.step(raw, before), packed(layout, due.memory)
        if not layout.has_crc:  # A step that gives no answer then leaves the state's bytes alone.
            failed = due.decisions.status != Status.OK
            after[failed, layout.state_at :] = before[failed, layout.state_at :]
        answers, wrong = steps.answers, (steps.memory != after).any(axis=1)
        if program.remembers:
            answers = np.column_stack([answers, steps.sleep, stored_states(layout, steps.memory)])
            answers[steps.status != Status.OK] = 0
        else:
            wrong |= steps.sleep != 1
        found = Decisions(steps.status, answers, steps.missing, steps.read)
        wrong |= found.differ_from(replace(due.decisions, read=due.inputs_read))
        for row in np.flatnonzero(wrong)[:1].tolist():
            asked = [runner.agent.inputs[number] for number in np.flatnonzero(steps.read[row])]
            leaves, right = (memory[row].tobytes().hex(" ") for memory in (steps.memory, after))
            read = np.zeros_like(due.decisions.read)
            for sensor in range(program.readable):
                read[row, sensor] = steps.read[row, program.operands[sensor]].all()
            table = beside_table(
                program, due.readings, replace(found, read=read), due.decisions, row
            )
            raise CheckError(
                f"{runner.named('NAME_step')} does not follow its table"
                f"{runner.show_step(raw, before, row)}"
                f"\n  it leaves:   {leaves}{'' if leaves == right else f', not {right}'}"
                f"\n  it asks for: {', '.join(asked) or 'no input'}{table}"
            )
