"""Compares `NAME_decide` and `NAME_state` with the program that they were made from."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from mdrgen.check.verify.agents import CAgent
from mdrgen.check.verify.readings import covering_paths, edge_values, odd_rows, uniform
from mdrgen.check.verify.runner import Runner
from mdrgen.common.arrays import Ints
from mdrgen.common.errors import CheckError
from mdrgen.program.counterexample import beside_table, describe_reading
from mdrgen.program.interpreter import Decisions, TableRunner
from mdrgen.program.program import Program
from mdrgen.program.sensors import SILENT, UNREAD

_MOST_PATHS, _SAMPLES, _MOST_ODD_ROWS = 30_000, 5_000, 10_000
"""A simulated processor takes up to a millisecond for a row, so it gets at most this many paths,
samples, and rows with a bad reading."""


@dataclass(frozen=True)
class Coverage:
    method: str
    """What was tried, as a phrase: "all 65,536 combinations of readings"."""

    worst_error: float | None = None
    """Under a bound, on the host: the largest error that was seen."""

    failure_rates: tuple[float, ...] = ()
    """Under a risk: how often the promise failed in each situation."""


class DecideChecker:
    """Tries the `NAME_decide` of agents that share a table. Wrong C is a `CheckError`."""

    def __init__(self, program: Program, runners: Sequence[Runner]) -> None:
        self.program, self._table = program, TableRunner(program, program.graph)
        self._runners: dict[CAgent, Runner] = {}
        for runner in runners:  # Agents whose C is the same program are run once.
            if runner.agent.decides:
                self._runners.setdefault(runner.agent.original or runner.agent, runner)

    def check(
        self, readings: Ints, diagnose: Callable[[CAgent, Decisions], None] | None = None
    ) -> Decisions:
        """Return the decisions on some readings. `diagnose` may raise a more telling error."""
        expected = self._table.decide(readings)
        for runner in self._runners.values():
            agent, found = runner.agent, runner.decide(readings)
            if (differs := found.differ_from(expected)).any():
                if diagnose:
                    diagnose(agent, found)
                lines = beside_table(
                    agent.program, readings, found, expected, int(differs.argmax())
                )
                raise CheckError(f"{agent.name}: the C does not follow its table{lines}")
        return expected

    def check_paths(self, rng: np.random.Generator, most: int = _MOST_PATHS) -> str:
        """Take every path or, past `most`, every edge. Return a phrase for what was tried."""
        program = self.program
        paths, tried = covering_paths(program.diagram, program.readable, most)
        self.check(np.where(paths == UNREAD, uniform(program, len(paths), rng), paths))
        return tried

    def check_all(self, rng: np.random.Generator) -> str:
        """One row shows all that the C does on a path, so few rows are needed."""
        program, tried = self.program, self.check_paths(rng)
        if tried.endswith("edges"):
            self.check(uniform(program, _SAMPLES, rng))
            tried = f"{tried} and {_SAMPLES:,} samples"
        odd = np.concatenate(list(odd_rows(program, program.diagram)))
        self.check(odd[rng.permutation(len(odd))[:_MOST_ODD_ROWS]])
        return tried


def check_thresholds(runner: Runner) -> int:
    """Try `NAME_state` on both sides of every edge, and return how many raw values that took."""
    if not runner.agent.converts:
        return 0
    specs = runner.agent.mote.specs
    cases = [np.array([(sensor, 0, SILENT) for sensor in (len(specs), len(specs) + 256, 32767)])]
    for sensor, spec in enumerate(specs):
        values = edge_values(spec)[1:]  # The C of mdrgen 0.1 takes MDR_NO_VALUE for a reading.
        states = spec.states_of(values)
        states[states == len(spec.states)] = SILENT
        cases.append(np.column_stack([np.full(len(values), sensor), values, states]))
    sensors, raw, expected = np.concatenate(cases).T
    found = runner.states(sensors, raw)
    for row in np.flatnonzero(np.maximum(found, SILENT) != expected):
        call = runner.named(f"NAME_state({sensors[row]}, {raw[row]})")
        if sensors[row] >= len(specs):
            raise CheckError(f"{call} gives {found[row]}, but there is no such sensor")
        given, due = (describe_reading(specs[sensors[row]], int(s[row])) for s in (found, expected))
        raise CheckError(f"{call} gives {given}, but the thresholds give {due} for that raw value")
    return len(raw)
