"""Reads what `fit` writes for an agent: `rules`, a decision step by step, and related keys."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from decimal import Decimal
from graphlib import CycleError, TopologicalSorter
from itertools import pairwise

from mdrgen.deployment.agents import Draft
from mdrgen.deployment.deployment import Agent, Deployment
from mdrgen.deployment.entry import Entry
from mdrgen.deployment.patterns import Names
from mdrgen.deployment.sensors import SensorRules
from mdrgen.deployment.states import state_of
from mdrgen.errors import suggest
from mdrgen.model.network import Network
from mdrgen.model.time import companions
from mdrgen.problem.problem import Settings
from mdrgen.problem.promise import PROMISES
from mdrgen.problem.rules import Rule
from mdrgen.text import listing

_SEARCH_KEYS = {"minimize", "search", "joint", "longest_sleep"}
_HINT = "; correct the rules, or delete them to have a table searched for"


def range_names(thresholds: Sequence[str]) -> tuple[str, ...]:
    """Return the names that `fit` gives to the states of a sensor with these thresholds."""
    between = (f"{low} to {high}" for low, high in pairwise(thresholds))
    return (f"below {thresholds[0]}", *between, f"from {thresholds[-1]}")


def with_moved_thresholds_noted(deployment: Deployment, sensors: SensorRules) -> Deployment:
    """Add a note for each sensor whose thresholds are not those in the names of its states."""
    notes = []
    for name in deployment.sensors:
        states = deployment.network[name].states
        named = [found[0] for each in states[:-1] if (found := re.search(r"-?\d+(\.\d+)?$", each))]
        if not named or range_names(named) != tuple(states):
            continue
        entry = sensors.options(name).get("thresholds")
        if entry and [item.decimal() for item in entry.items()] != list(map(Decimal, named)):
            notes.append(
                f"the model was fitted with {name} cut at {listing(named)}. The C uses your "
                "`thresholds`, but the states' names, the error rates and the cost are still those "
                "of the fit, so check them with mdrgen replay"
            )
    return replace(deployment, notes=(*deployment.notes, *notes))


def with_reference_sensors(draft: Draft, settings: Settings, names: Names) -> Draft:
    """Leave an agent only its `reference_sensors`, under a promise about every reading."""
    kept = set()
    for item in draft.entry.get("reference_sensors").items():
        for name in names.expand(item, item.name(), draft.binding):
            if name not in draft.sensors:
                raise item.error(f"{name} is not one of the agent's `sensors`")
            kept.add(name)
    if not kept or not settings.promise.per_reading:
        return draft
    return replace(draft, sensors=tuple(name for name in draft.sensors if name in kept))


def with_rules(
    deployment: Deployment,
    drafts: Sequence[Draft],
    names: Names,
    written: Network,
    overrides: Mapping[str, object],
) -> Deployment:
    """Give agents their rules, unless the command line or the promise asks for another table.

    `written` has each variable's states in the model's order, which the branches follow.
    """
    keys = _SEARCH_KEYS.union(*(promise.keys for promise in PROMISES))
    overridden = any(overrides.get(key) is not None for key in keys)
    agents = []
    notes: dict[str, None] = {}
    for agent, draft in zip(deployment.agents, drafts, strict=True):
        entry = draft.entry.get("rules")
        if entry and (overridden or agent.settings.promise.per_reading):
            notes["`rules` are not used, since these settings ask for another table"] = None
        elif entry:
            agent = replace(agent, rules=_Reader(deployment, agent, draft, names, written).rules())
        agents.append(agent)
    return replace(deployment, agents=tuple(agents), notes=(*deployment.notes, *notes))


class _Reader:
    def __init__(
        self, deployment: Deployment, agent: Agent, draft: Draft, names: Names, written: Network
    ) -> None:
        self._deployment, self._agent, self._draft = deployment, agent, draft
        self._names, self._written = names, written
        self._places: dict[str, int] = {}

    def rules(self) -> tuple[Rule, ...]:
        entry = self._draft.entry.get("rules")
        if not (steps := entry.items()):
            raise entry.error(f"has no steps{_HINT}")
        if len(self._agent.targets) != 1:
            raise entry.error("need an agent that infers one variable")
        if known := [name for name in self._agent.sensors if name in self._deployment.given]:
            raise entry.error(f"cannot go with {known[0]}, a sensor that is given{_HINT}")
        for index, step in enumerate(steps):
            if self._places.setdefault(step.get("step").name(), index) != index:
                raise step.get("step").error(f"there are two steps {step.get('step').name()}")
        rules = tuple(
            self._read(step) if step.get("read") else self._answer(step) for step in steps
        )
        try:
            order = list(
                TopologicalSorter(dict(enumerate(r.children for r in rules))).static_order()
            )
        except CycleError as error:
            raise steps[error.args[1][0]].error(f"this step leads back to itself{_HINT}") from None
        below: dict[int, int] = {}
        for index in order:
            sensor, later = rules[index].sensor, 0
            for child in rules[index].children:
                later |= below[child]
            if sensor is not None and later >> sensor & 1:
                name = self._agent.sensors[sensor]
                raise steps[index].error(f"a later step reads {name} again{_HINT}")
            below[index] = later if sensor is None else later | 1 << sensor
        return rules

    def _place(self, entry: Entry) -> int:
        if entry.name() not in self._places:
            raise entry.error(f"there is no step {entry.name()}")
        return self._places[entry.name()]

    def _read(self, step: Entry) -> Rule:
        step.table(("step", "read", "then", "silent"))
        read, then, silent = step.get("read"), step.get("then"), step.get("silent")
        own = self._agent.sensors
        name, *others = self._names.expand(read, read.name(), self._draft.binding)
        if others or name not in own:
            hint = suggest(read.name(), own) or _HINT
            raise read.error(f"{read.name()} is not one of the agent's own sensors{hint}")
        states = self._written[name].states
        if len(then.items()) != len(states):
            raise then.error(f"needs a step for each of the {len(states)} states of {name}{_HINT}")
        places = dict(zip(states, map(self._place, then.items()), strict=True))
        fails = silent and self._deployment.sensors[name].failure > 0
        branches = tuple(places[state] for state in self._deployment.network[name].states)
        return Rule(own.index(name), branches, self._place(silent) if fails else None)

    def _answer(self, step: Entry) -> Rule:
        step.table(("step", "answer", "sleep", "next", "read"))
        answer, sleep, following = step.get("answer"), step.get("sleep"), step.get("next")
        if not answer:
            raise step.error("a step needs `read` or `answer`")
        if (sleep or following) and not companions(self._deployment.network):
            raise step.error(f"`sleep` and `next` need a model with time{_HINT}")
        return Rule(
            answer=state_of(answer, self._deployment.network[self._agent.targets[0].variable]),
            sleep=sleep.integer(1, self._agent.settings.longest_sleep) if sleep else 1,
            next=self._place(following) if following else 0,
        )
