"""Judges an agent's C by brute force on its whole network, with none of mdrgen's inference.

It sees what a user sees: the model, the deployment's keys, the manifest and the C's decisions.
"""

from collections.abc import Callable
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property
from itertools import product
from typing import Any

import numpy as np

from mdrgen.common.arrays import Bools, Floats, Ints
from mdrgen.program.interpreter import Decisions, Status
from tests.common.least_cost import can_be_kept, limit_rows
from tests.common.random_models import Keys, RandomModel

TIE = 1e-9
ROUNDING = 1e-12
"""How far two ways to compute one posterior may differ."""


class WrongError(Exception):
    """The C, the manifest or a refusal is not as promised."""


def require(holds: Any, what: str) -> None:
    if not np.all(holds):
        raise WrongError(what)


@dataclass(frozen=True, eq=False)
class Oracle:
    """Rows run through every reachable sensor's states, and then its silence, which is -1."""

    model: RandomModel
    radio: Keys

    @cached_property
    def _inferred(self) -> list[str]:
        return [text.split("=")[0] for text in self.model.agent["infer"]]

    @cached_property
    def joint(self) -> Floats:
        """P(what is inferred, the sensors that answer | given), with an axis for each of them."""
        network, asked = self.model.network, [*self._inferred, *self.model.sensors]
        axes = {name: axis for axis, name in enumerate(network.names())}
        factors: list[Any] = []
        for name in axes:
            variable = network[name]
            table = np.asarray(variable.table)
            if name in self.model.given:
                table = table * (np.array(variable.states) == self.model.given[name])
            factors += [table, [axes[each] for each in (*variable.parents, name)]]
        copies = range(len(axes), len(axes) + len(asked))
        for place, name in enumerate(asked):
            count = len(network[name].states)
            silence = np.ones((count, int(place >= len(self._inferred))))
            factors += [np.hstack([np.eye(count), silence]), [axes[name], copies[place]]]
        joint: Floats = np.einsum(*factors, list(copies), optimize=("greedy", 2**26))
        all_silent = (slice(None),) * len(self._inferred) + (-1,) * len(self.model.sensors)
        return joint / float(joint[all_silent].sum())

    @cached_property
    def chances(self) -> Floats:
        """The probability of the readings that are not silent, with an axis for each sensor."""
        return np.asarray(self.joint.sum(tuple(range(len(self._inferred)))))

    @cached_property
    def _silences(self) -> tuple[Ints, Floats]:
        """The rows whose silences the deployment allows, and the probability of those silences."""
        shape, names = np.array(self.chances.shape), list(self.model.sensors)
        rows = np.indices(self.chances.shape).reshape(len(shape), -1).T
        silent, weights = rows == shape - 1, np.ones(len(rows))
        failures = np.array(list(map(_failure, self.model.sensors.values())))
        each = np.where(silent, failures, 1 - failures)
        for owner in (self.model.agent, *self.model.peers):
            own = [names.index(name) for name in owner["sensors"]]
            loss = self.radio["loss"] * (owner is not self.model.agent)
            weights *= (1 - loss) * each[:, own].prod(1) + loss * silent[:, own].all(1)
        return np.where(silent, -1, rows)[weights > 0], weights[weights > 0]

    @property
    def rows(self) -> Ints:
        return self._silences[0]

    @cached_property
    def mass(self) -> Floats:
        return np.asarray(self._silences[1] * self.chances[tuple(self.rows.T)])

    def reference(self, event: dict[str, str]) -> Floats:
        """Return the posterior of some inferred states in each row; 0 where that is impossible."""
        network, rows = self.model.network, tuple(self.rows.T)
        states = tuple(
            network[name].states.index(event[name]) if name in event else slice(None)
            for name in self._inferred
        )
        both = self.joint[states].reshape(-1, *self.chances.shape).sum(0)[rows]
        return np.asarray(both / np.where(self.mass > 0, self.chances[rows], 1))

    @cached_property
    def groups(self) -> list[tuple[list[dict[str, str]], bool]]:
        """The events that are asked for, in groups, and whether each group's sum to 1."""
        groups = []
        for name, _, state in (text.partition("=") for text in self.model.agent["infer"]):
            states = [state] if state else self.model.network[name].states
            groups.append(([{name: each} for each in states], not state))
        if not self.model.agent.get("joint"):
            return groups
        parts = product(*(events for events, _ in groups))
        return [([dict(item for event in part for item in event.items()) for part in parts], True)]

    @property
    def _limits_errors(self) -> bool:
        return "errors" in self.model.agent or "accuracy" in self.model.agent

    @cached_property
    def _truths(self) -> Floats:
        """The probability of each row together with each state of what is inferred."""
        return self.mass[:, None] * np.array([*map(self.reference, self.groups[0][0])]).T

    @property
    def _limit_rows(self) -> Floats:
        keys, states = self.model.agent, self.model.network[self._inferred[0]].states
        return limit_rows(keys.get("errors"), keys.get("accuracy"), states, self._truths.sum(0))

    def must_refuse(self) -> bool:
        """Say whether no answers keep the promise, or an alarm can never be raised."""
        keys, possible = self.model.agent, self.mass > 0
        if self._limits_errors:
            return not can_be_kept(self._truths[possible], self._limit_rows)
        for events, whole in self.groups:
            references = np.array([self.reference(event)[possible] for event in events])
            if "alarm" in keys and references.max() < keys["alarm"] - TIE:
                return True
            if "bound" in keys:
                scale, bound = 2 ** keys["bits"] - 1, keys["bound"] - ROUNDING
                low = np.ceil((references - bound) * scale).clip(0)
                high = np.floor((references + bound) * scale).clip(None, scale)
                short = whole & ((low.sum(0) > scale) | (high.sum(0) < scale))
                if (low > high).any() or short.any():
                    return True
        return False

    def check_decisions(self, entry: Keys, decide: Callable[[Ints], Decisions]) -> None:
        """Hold an agent's C, and its entry in the manifest, to every combination of readings."""
        names = list(self.model.sensors)
        columns = [names.index(sensor["variable"]) for sensor in entry["sensors"]]
        readings = np.zeros((len(self.rows), len(columns)), np.int64)
        for index, sensor in enumerate(entry["sensors"]):
            states = self.model.network[sensor["variable"]].states
            require(tuple(sensor["states"]) == _in_c_order(states), "the order of states")
            in_c = np.array([*map(sensor["states"].index, states), -1])
            readings[:, index] = in_c[self.rows[:, columns[index]]]
        found, read = decide(readings), np.zeros(self.rows.shape, bool)
        read[:, columns[: found.read.shape[1]]] = found.read

        answered = self.chances[tuple(np.where(read, self.rows, -1).T)] > 0
        require(found.status == np.where(answered, Status.OK, Status.IMPOSSIBLE), "a status")
        require((found.missing == (read & (self.rows < 0)).any(1))[answered], "result.missing")
        paths = np.unique(np.where(read, self.rows, -2)[answered], axis=0)
        require(entry["leaves"] == len(paths), f"leaves: the C has {len(paths)}")
        check = self._check_error_rates if self._limits_errors else self._check_answers
        check(entry, found.answers.astype(np.int64))
        self._check_costs(entry, read)

    def _check_error_rates(self, entry: Keys, answers: Ints) -> None:
        states, prior = self.model.network[self._inferred[0]].states, self._truths.sum(0)
        said = np.array([states.index(output["state"]) for output in entry["outputs"]])[answers]
        wrong = (self._truths * (said != np.arange(len(states)))).sum(0)
        require(self._limit_rows @ wrong <= 1 + 2 * TIE, f"the limits, by {wrong} of {prior}")
        stated = [entry["error_rates"][state] for state in states]
        require(np.isclose(stated * prior, wrong, 1e-8, 1e-14), f"error_rates: {wrong} of {prior}")
        require(np.isclose(entry["expected_accuracy"], 1 - wrong.sum()), "expected_accuracy")
        if (floor := entry.get("cost_floor")) is not None:
            require(floor <= entry["expected_cost"] * (1 + TIE), "a floor above the cost")

    def _check_answers(self, entry: Keys, answers: Ints) -> None:
        keys, possible = self.model.agent, self.mass > 0
        events = [
            dict(zip(output["variable"].split(","), output["state"].split(","), strict=True))
            for output in entry["outputs"]
        ]
        asked = [event for group, _ in self.groups for event in group]
        require(len(events) == len(asked) and all(event in events for event in asked), "outputs")
        references = np.array([self.reference(event) for event in events]).T
        margin = keys.get("margin", 0) + ROUNDING
        if "bound" in keys:
            require(entry["scale"] == 2 ** keys["bits"] - 1, "scale")
            for group in (group for group, whole in self.groups if whole):
                total = answers[possible][:, [events.index(event) for event in group]].sum(1)
                require(total == entry["scale"], "the states' sum")
            errors = np.abs(answers / entry["scale"] - references).max(1)
            broken, worst = errors > keys["bound"] + ROUNDING, errors[possible].max()
            require(worst <= entry["worst_error"] + TIE, f"worst_error: the C has {worst}")
            situations = references if keys.get("joint") else self._true_states()
        elif "alarm" in keys:
            raised, due = answers >> np.arange(len(events)) & 1, references >= keys["alarm"] - TIE
            broken = ((raised != due) & (np.abs(references - keys["alarm"]) > margin)).any(1)
            situations = np.hstack([due, ~due]) if len(events) == 1 else np.ones((len(due), 1))
        else:
            least = references.max(1) - max(margin, TIE)
            broken = np.take_along_axis(references, answers, 1)[:, 0] < least
            situations = references >= references.max(1, keepdims=True) - TIE
            situations = np.eye(len(events))[situations.argmax(1)]
        self._check_promise(entry, broken & possible, situations)

    def _true_states(self) -> Floats:
        references = [self.reference(event) for group, _ in self.groups for event in group]
        rest = [1 - self.reference(group[0]) for group, whole in self.groups if not whole]
        return np.where((shares := np.array(references + rest).T) > ROUNDING, shares, 0)

    def _check_promise(self, entry: Keys, broken: Bools, situations: Floats) -> None:
        if entry["guarantee"] == "always":
            require(~broken, f"the promise, on {broken.sum()} combinations of readings")
        else:
            risk = self.model.agent.get("risk", 0) + TIE
            require(risk > TIE, "a weaker guarantee than was asked for")
            require(
                (self.mass * broken) @ situations <= risk * (self.mass @ situations), "the risk"
            )

    def _check_costs(self, entry: Keys, read: Bools) -> None:
        sensors, names = self.model.sensors, list(self.model.sensors)
        listed = [sensor["variable"] for sensor in entry["sensors"]]
        own = [name for name in names if name in self.model.agent["sensors"]]
        cost = sum(sensors[name]["cost"] * self.mass @ read[:, names.index(name)] for name in own)
        messages = 0.0
        for peer in self.model.peers:
            reply = [name for name in peer["sensors"] if name in listed]
            asked = float(self.mass @ read[:, [names.index(name) for name in reply]].any(1))
            messages += asked
            cost += asked * (self.radio["cost"] + sum(sensors[name]["cost"] for name in reply))
        figures = {"reads": self.mass @ read.sum(1), "messages": messages, "cost": cost}
        for key, due in figures.items():
            require(np.isclose(entry[f"expected_{key}"], due, 1e-8), f"expected_{key}: {due}")

    def check_states(self, entry: Keys, states: Callable[[int, Ints], Ints]) -> None:
        """Hold `NAME_state` to the deployment's thresholds, on both sides of each."""
        for index, sensor in enumerate(entry["sensors"]):
            keys = self.model.sensors[sensor["variable"]]
            if "thresholds" not in keys:
                continue
            edges, valid = (
                [int(Decimal(str(value)) * keys["scale"]) for value in keys.get(key, ())]
                for key in ("thresholds", "valid")
            )
            raws = np.add.outer([*edges, *valid, 1 - 2**31, 2**31 - 2], [-1, 0, 1]).ravel()
            order = keys.get("states", self.model.network[sensor["variable"]].states)
            due = np.array([*map(sensor["states"].index, order)])[(raws >= np.c_[edges]).sum(0)]
            due[raws == -(2**31)] = -1  # This is MDR_NO_VALUE.
            if valid:
                due[(raws < valid[0]) | (raws > valid[1])] = -1
            require(np.maximum(states(index, raws), -1) == due, f"states of {sensor['variable']}")


def _failure(keys: Keys) -> float:
    """A sensor with a valid range can always be silent."""
    return keys.get("failure", 1e-06 if "valid" in keys else 0)


def _in_c_order(states: tuple[str, ...]) -> tuple[str, ...]:
    flipped = [state.lower() for state in states] in (["true", "false"], ["yes", "no"])
    return states[::-1] if flipped else states
