"""Follows motes that remember and sleep through a run, and compares it with their certificate."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from mdrgen.backend.radio.policy import MoteLinks
from mdrgen.check.simulate.audit import Audit
from mdrgen.check.simulate.conditions import Conditions
from mdrgen.check.simulate.engine import Collected
from mdrgen.check.simulate.result import CHANGES, WAKES, Effort, Figure, TableResult
from mdrgen.common.arrays import Floats, Ints
from mdrgen.network.certify.controller import measure_controller
from mdrgen.program.interpreter import Status
from mdrgen.program.significance import exceeds_in_stretches
from mdrgen.program.timeline import NONE, Timeline, TimelineTally, held
from mdrgen.project.build import Build

_FEWEST_STRETCHES, _MOST_STRETCHES = 100, 400
"""With fewer, even a gross excess could be chance. More would add little power."""


class ControllerAudit(Audit):
    """Each wake is compared with the table, and each round's standing answer with the truth."""

    def __init__(
        self,
        build: Build,
        members: Sequence[int],
        as_modelled: bool,
        conditions: Conditions,
        truths: Sequence[str],
    ) -> None:
        super().__init__(build, members, as_modelled, conditions, truths)
        table, rounds, self._round = self._shared, conditions.rounds, 0
        columns = {name: at for at, name in enumerate(truths, len(build.deployment.sensors))}
        self._truths = [columns[build.motes[node].agent.targets[0].variable] for node in members]
        """For each member, the column of a world that holds what it infers."""

        shortest = self._stretch + 4 * max(sleep for _, sleep, _ in table.diagram.answers)
        needed = _FEWEST_STRETCHES * shortest
        self._needed = needed if as_modelled and rounds < needed else None
        self._tested = as_modelled and rounds >= needed
        self._stretch = max(shortest, -(-rounds // _MOST_STRETCHES))
        states, stretches = len(table.problem.outputs), -(-rounds // self._stretch)
        self._timeline, self._standing = TimelineTally(states), np.full(len(members), NONE)
        self._outcomes = np.zeros((stretches, states, 2))
        """Rounds in each stretch, by their true state and by whether the answer was wrong."""

        self._spent = np.zeros((3, stretches))
        """The cost, wakes and changes of answer in each stretch."""

    def add(self, collected: Collected, rows: Ints) -> None:
        records, problem = collected.records[rows], self._problem
        readings, found, due = self._decisions(records)
        answers = np.zeros(len(collected.records) + 1, np.int16)
        answers[rows + 1] = np.where(found.status == Status.OK, found.answers[:, 0], NONE)
        costs = np.zeros(len(answers))
        costs[rows + 1] = self._count(records, readings, found, due)
        trace = np.ascontiguousarray(collected.trace.T[list(self.members)])
        truth, awake = collected.worlds.T[self._truths], trace > 0
        standing = held(answers[trace], awake, self._standing)
        self._standing = standing[:, -1]
        changes = self._timeline.add(Timeline(truth, standing, awake)).sum(axis=0)

        stretch = np.arange(self._round, self._round + trace.shape[1]) // self._stretch
        self._round += trace.shape[1]
        cells = (stretch * self._outcomes.shape[1] + truth) * 2 + (standing != truth)
        self._outcomes.ravel()[:] += np.bincount(cells.ravel(), None, self._outcomes.size)
        cost = costs[trace].sum(axis=0) + problem.settings.change_cost * changes
        for sums, amounts in zip(self._spent, (cost, awake.sum(axis=0), changes), strict=True):
            sums += np.bincount(stretch, amounts, len(sums))

    def check_rates(self, doubt: float) -> None:
        """The test over stretches has its own, smaller, chance of a false failure."""
        errors, trials = self._outcomes[:, :, 1], self._outcomes.sum(axis=2)
        rounds = trials.sum(axis=1)
        sums: list[tuple[Floats, Floats]] = [*zip(errors.T, trials.T, strict=True)]
        sums += [(amounts, rounds) for amounts in (errors.sum(axis=1), *self._spent)]
        for figure, (amounts, counts) in zip(self._figures(), sums, strict=False):
            over = exceeds_in_stretches(amounts, counts, figure.certified or 0.0)
            # If a fresh start can settle into several long runs, the figures are of only one.
            if over and self._tested and self._long_runs() == 1:
                raise self._worse(figure)

    def _long_runs(self) -> int:
        return len(measure_controller(self._shared.problem, self._shared.diagram))

    def _figures(self) -> list[Figure]:
        seen, run = self._timeline, self._certificate.long_run
        assert run
        by_state, rounds = self._outcomes.sum(axis=0), seen.rounds
        figures = [
            *self._error_figures(by_state[:, 1], by_state.sum(axis=1)),
            Figure(WAKES, None, seen.wakes / rounds, run.wakes, rounds),
            Figure(CHANGES, None, seen.changes / rounds, run.changes, rounds),
        ]
        for event in run.events:
            state, spells = self._problem.inferred_states[event.output], seen.spells(event.output)
            found, share = spells.detected, spells.detected / spells.count if spells.count else None
            alarms = spells.false_alarms / rounds
            figures += [
                Figure("false alarms", state, alarms, event.false_alarms, rounds),
                Figure("spells detected", state, share, event.detected, spells.count),
                Figure("mean delay", state, spells.mean_delay, event.mean_delay, found),
                Figure("95th-percentile delay", state, spells.p95_delay, event.p95_delay, found),
            ]
        return figures

    def _cost(self) -> float:
        return float(self._spent[0].sum()) / self._timeline.rounds

    def effort(self, node: MoteLinks) -> Effort:
        each, share = super().effort(node), self._timeline.wakes / self._timeline.rounds
        return Effort(each.reads * share, each.messages * share, each.steps * share, each.cost)

    def result(self) -> TableResult:
        return replace(super().result(), rounds_needed=self._needed)
