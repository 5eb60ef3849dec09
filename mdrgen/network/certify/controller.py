"""Computes a controller's exact long-run error rates and cost from its diagram.

The state of the memory and the world's carried variables together form a Markov chain from one
wake to the next. Each figure is an average under that chain's long-run distribution.

A wake that ends with MDR_NO_READING leaves the memory as it was. Its round counts as wrong, and
the mote is taken to wake again in the next round.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from mdrgen.backend.table.controller import state_diagrams
from mdrgen.common.arrays import Floats, divided
from mdrgen.common.errors import CheckError, TooLargeError
from mdrgen.common.text import true_index
from mdrgen.network.certify.delays import Outcome, detection
from mdrgen.network.certify.error_rates import (
    answer_chances,
    check_error_limits,
    measure_error_rates,
)
from mdrgen.network.model.chains import closed_classes, reachable, stationary
from mdrgen.network.model.inference import posterior
from mdrgen.network.model.network import Network
from mdrgen.network.model.time import (
    after_any_round,
    carried,
    check_carried,
    companions,
    with_joint,
)
from mdrgen.network.problem.problem import Problem
from mdrgen.program.diagram import Action, Diagram
from mdrgen.program.evidence import Certificate, EventFigures, LongRun

_MOST_CHAIN_STATES = 8192
"""States of the memory times those of the world: half a gigabyte, and about a minute."""


def certify_controller(problem: Problem, diagram: Diagram) -> Certificate:
    """Return the certificate of a controller of sound structure, if it keeps its limits.

    Where a fresh start can settle into several long runs, each must keep the limits, and the
    figures are those of the dearest.
    """
    certificates = measure_controller(problem, diagram)
    for certificate in certificates:
        check_error_limits(problem, certificate)
    return max(certificates, key=lambda each: each.expected_cost)


def measure_controller(problem: Problem, diagram: Diagram) -> list[Certificate]:
    """Return the figures of each long run that a fresh start can settle into, limits aside."""
    chain = _WakeChain(problem, diagram)
    return [chain.certificate(shares) for shares in chain.long_runs()]


def networks_at_wake(problem: Problem, diagram: Diagram) -> list[tuple[float, Network]]:
    """Return, for each state of the memory, its share of all wakes and the model of such a round.

    A state that only follows a fresh start says nothing of the world, so it gets the plain model.
    """
    chain = _WakeChain(problem, diagram)
    return [
        (float(before.sum()), chain.network_after(before) if before.any() else problem.network)
        for before in np.mean(chain.long_runs(), axis=0).reshape(-1, len(chain.step))
    ]


class _WakeChain:
    """A state of the chain is (memory, the carried variables in the round before the wake)."""

    def __init__(self, problem: Problem, diagram: Diagram) -> None:
        self._problem, self._diagrams = problem, state_diagrams(problem, diagram)
        self._network = after_any_round(problem.network)
        self._before = companions(self._network)
        count = check_carried(self._before)
        names = [*(each.name for each in self._before), *carried(self._network), *problem.inferred]
        joint = posterior(self._network, names, problem.given).reshape(count, count, -1)
        self._evidence = joint.sum(axis=(1, 2))
        """The likelihood of `given` after each state of the round before, up to a constant."""
        moves = joint.sum(axis=2)
        moves[self._evidence == 0] = moves.sum(axis=0)
        self._occurring = closed_classes(moves)[0]
        if len(self._diagrams) * len(self._occurring) > _MOST_CHAIN_STATES:
            raise TooLargeError("the controller has too many states to compute its error rates")

        def conditional(chances: Floats) -> Floats:
            kept = chances.reshape(joint.shape)[np.ix_(self._occurring, self._occurring)]
            return kept / self._evidence[self._occurring, None, None]

        self.step = conditional(joint)
        """(carried before, carried now, true state) The world's transition probabilities."""
        asking = replace(problem, network=self._network)
        self._outcomes: list[Outcome] = []
        for state, part in enumerate(self._diagrams):
            unanswered = Action(len(problem.outputs), 1, state)
            for answer, chances in answer_chances(asking, part, names, unanswered).items():
                self._outcomes.append(Outcome(state, Action(*answer), conditional(chances)))
        lengths = {outcome.action.sleep for outcome in self._outcomes}
        self._sleeps = {sleep: self._sleep(sleep) for sleep in lengths}
        self.moves = self._transitions()

    def _sleep(self, rounds: int) -> tuple[Floats, Floats]:
        """Return the world's move over the rounds between two wakes, and their true states."""
        moves, truth = self.step.sum(axis=2), self.step.sum(axis=1)
        block = np.block([[moves, truth], [np.zeros(truth.T.shape), np.eye(truth.shape[1])]])
        power = np.linalg.matrix_power(block, rounds - 1)[: len(moves)]
        return power[:, : len(moves)], power[:, len(moves) :]

    def _transitions(self) -> Floats:
        states, world = len(self._diagrams), len(self.step)
        moves = np.zeros((states, world, states, world))
        for outcome in self._outcomes:
            asleep, _ = self._sleeps[outcome.action.sleep]
            moves[outcome.state, :, outcome.action.state] += outcome.chances.sum(axis=2) @ asleep
        if not np.allclose(moves.sum(axis=(2, 3)), 1, rtol=1e-9, atol=0):
            raise CheckError("the controller gives no answer to some readings that can occur")
        return moves.reshape(states * world, -1)

    def long_runs(self) -> list[Floats]:
        """Return each long-run distribution of the chain that a fresh start can settle into."""
        fresh = reachable(self.moves > 0, list(range(len(self.step))))
        runs = [members for members in closed_classes(self.moves) if fresh[members[0]]]
        return [stationary(self.moves, members) for members in runs]

    def network_after(self, weights: Floats) -> Network:
        """Return the model with these weights for the world's states in the round before."""
        shares = np.zeros(len(self._evidence))
        shares[self._occurring] = (weights if weights.any() else 1) / self._evidence[
            self._occurring
        ]
        before = {each.name: each for each in with_joint(self._before, shares / shares.sum())}
        return Network({**self._network.variables, **before})

    def certificate(self, shares: Floats) -> Certificate:
        """Return the figures for one long-run distribution of the chain."""
        problem, wakes = self._problem, shares.reshape(len(self._diagrams), -1)
        ends = [np.tensordot(wakes[each.state], each.chances, 1) for each in self._outcomes]
        rounds = sum(
            end.sum() * o.action.sleep for o, end in zip(self._outcomes, ends, strict=True)
        )
        outputs = len(problem.outputs)
        # The last decision in these arrays stands for no answer.
        standing = np.zeros((*wakes.shape, outputs + 1))
        confusion = np.zeros((outputs + 1, outputs))
        for outcome, end in zip(self._outcomes, ends, strict=True):
            decision, sleep, state = outcome.action
            asleep, truth = self._sleeps[sleep]
            confusion[decision] += (end.sum(axis=0) + end.sum(axis=1) @ truth) / rounds
            standing[state, :, decision] += end.sum(axis=1) @ asleep / rounds
        changes = self._changes(standing[:, :, :outputs])

        wakes, mistaken, prior = (
            wakes / rounds,
            1 - np.eye(outputs + 1, outputs),
            confusion.sum(axis=0),
        )
        events = tuple(
            EventFigures(
                event,
                float(changes[event] @ mistaken[event]),
                *detection(self._outcomes, wakes, self.step, event),
            )
            for event in _events(problem.inferred_states, prior)
        )
        wrong = (confusion * mistaken).sum(axis=0)
        effort = self._effort(wakes)
        return replace(
            effort,
            method="from the exact long-run distribution of the mote's memory and the world",
            expected_cost=effort.expected_cost + problem.settings.change_cost * changes.sum(),
            error_rates=tuple((divided(wrong, prior)).tolist()),
            accuracy=1 - float(wrong.sum()),
            long_run=LongRun(len(wakes), float(wakes.sum()), float(changes.sum()), events),
        )

    def _changes(self, standing: Floats) -> Floats:
        """Return how often in a round the answer changes, by the new answer and the true state.

        `standing` is (memory, carried before, answer): the wakes that follow each answer. An
        answer is compared with the last one that was given, even across wakes that gave none.
        """
        outputs = standing.shape[2]
        for outcome in self._outcomes:
            if outcome.action.decision == outputs:
                system = np.eye(len(self.step)) - outcome.chances.sum(axis=2).T
                standing[outcome.state] = np.linalg.lstsq(system, standing[outcome.state])[0]
        changes = np.zeros((outputs, outputs))
        for outcome in self._outcomes:
            if (decision := outcome.action.decision) < outputs:
                others = np.delete(standing[outcome.state], decision, axis=1).sum(axis=1)
                changes[decision] += others @ outcome.chances.sum(axis=1)
        return changes

    def _effort(self, wakes: Floats) -> Certificate:
        """Add up the reads, messages and costs of each state's diagram, as often as it is used."""
        parts = []
        for diagram, row in zip(self._diagrams, wakes, strict=True):
            network = self.network_after(row)
            parts.append(measure_error_rates(replace(self._problem, network=network), diagram))

        def total(figure: str) -> Floats:
            return wakes.sum(axis=1) @ np.array([getattr(part, figure) for part in parts])

        return replace(
            parts[0],
            leaves=sum(part.leaves for part in parts),
            expected_reads=float(total("expected_reads")),
            expected_messages=float(total("expected_messages")),
            expected_cost=float(total("expected_cost")),
            read_rates=tuple(total("read_rates").tolist()),
            ask_rates=tuple(total("ask_rates").tolist()),
            shared_rates=tuple(total("shared_rates").tolist()),
        )


def _events(states: Sequence[str], prior: Floats) -> list[int]:
    """Return the states that count as alarms: true, or else all but the commonest."""
    if (true := true_index(states)) is not None:
        return [true]
    return [state for state in range(len(states)) if state != prior.argmax()]
