"""Reads what `fit` writes for an agent: `rules`, a decision step by step, and related keys."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from decimal import Decimal
from graphlib import CycleError, TopologicalSorter

from mdrgen.common import limits
from mdrgen.common.errors import suggest
from mdrgen.common.text import listing
from mdrgen.network.model.graph import reachable
from mdrgen.network.model.network import Network
from mdrgen.network.model.time import companions
from mdrgen.program.promise import PROMISES
from mdrgen.program.rules import Rule
from mdrgen.program.sensors import range_names
from mdrgen.program.settings import Agent, Settings
from mdrgen.project.deployment.agents import Draft
from mdrgen.project.deployment.deployment import Deployment
from mdrgen.project.deployment.entry import Entry
from mdrgen.project.deployment.patterns import Names
from mdrgen.project.deployment.sensors import SensorRules
from mdrgen.project.deployment.states import state_of

_SEARCH_KEYS = {"minimize", "search", "joint", "longest_sleep"}


def with_moved_thresholds_noted(deployment: Deployment, sensors: SensorRules) -> Deployment:
    """Note an earlier release's fit, and each threshold that differs from its states' names."""
    notes = []
    if deployment.fitted_with_model:
        notes.append(
            "an earlier release fitted these rules. Their figures are those of a model that it "
            "made up, and a dead sensor can leave the mote blind. Fit again, for measured figures "
            "and fallbacks"
        )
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
    has_model: bool,
) -> Deployment:
    """Give agents their rules, unless there is a model and the settings ask for a search of it.

    `written` has each variable's states in the model's order, which the branches follow.
    """
    keys = _SEARCH_KEYS.union(*(promise.keys for promise in PROMISES))
    overridden = any(overrides.get(key) is not None for key in keys)
    agents = []
    notes: dict[str, None] = {}
    for agent, draft in zip(deployment.agents, drafts, strict=True):
        entry = draft.entry.get("rules")
        if entry and has_model and (overridden or agent.settings.promise.per_reading):
            notes["`rules` are not used, since these settings ask for another table"] = None
        elif entry:
            reader = _Reader(deployment, agent, draft, names, written, has_model)
            agent = replace(agent, rules=reader.rules())
        agents.append(agent)
    return replace(deployment, agents=tuple(agents), notes=(*deployment.notes, *notes))


class _Reader:
    def __init__(
        self,
        deployment: Deployment,
        agent: Agent,
        draft: Draft,
        names: Names,
        written: Network,
        has_model: bool,
    ) -> None:
        self._deployment, self._agent, self._draft = deployment, agent, draft
        self._names, self._written, self._has_model = names, written, has_model
        self._places: dict[str, int] = {}

    def rules(self) -> tuple[Rule, ...]:
        entry = self._draft.entry.get("rules")
        if not (steps := entry.items()):
            raise entry.error("has no steps")
        if len(self._agent.targets) != 1:
            raise entry.error("need an agent that infers one variable")
        if known := [name for name in self._agent.sensors if name in self._deployment.given]:
            raise entry.error(f"cannot go with {known[0]}, a sensor that is given")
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
            raise steps[error.args[1][0]].error("this step leads back to itself") from None
        below: dict[int, int] = {}
        for index in order:
            sensor, later = rules[index].sensor, 0
            for child in rules[index].children:
                later |= below[child]
            if sensor is not None and later >> sensor & 1:
                name = self._agent.sensors[sensor]
                raise steps[index].error(f"a later step reads {name} again")
            below[index] = later if sensor is None else later | 1 << sensor
        if not (self._has_model or self._agent.settings.classifies):
            for index in reachable([0], lambda index: rules[index].children):
                if rules[index].sensor is None and not rules[index].rows:
                    raise steps[index].error(
                        "needs `rows`, its count of each class, for probabilities"
                    )
        return rules

    def _place(self, entry: Entry) -> int:
        if entry.name() not in self._places:
            raise entry.error(f"there is no step {entry.name()}")
        return self._places[entry.name()]

    def _read(self, step: Entry) -> Rule:
        step.table(("step", "read", "then", "silent"))
        read, then, silent = step.get("read"), step.get("then"), step.get("silent")
        own = self._agent.sensors
        name, *others = (
            self._names.expand(read, read.name(), self._draft.binding)
            if self._has_model
            else [read.name()]
        )
        if others or name not in own:
            hint = suggest(read.name(), own)
            raise read.error(f"{read.name()} is not one of the agent's own sensors{hint}")
        states = self._written[name].states
        if len(then.items()) != len(states):
            raise then.error(f"needs a step for each of the {len(states)} states of {name}")
        places = dict(zip(states, map(self._place, then.items()), strict=True))
        fails = silent and (self._deployment.sensors[name].failure > 0 or not self._has_model)
        branches = tuple(places[state] for state in self._deployment.network[name].states)
        return Rule(own.index(name), branches, self._place(silent) if fails else None)

    def _answer(self, step: Entry) -> Rule:
        step.table(("step", "answer", "sleep", "next", "rows", "read"))
        answer, sleep, following = step.get("answer"), step.get("sleep"), step.get("next")
        if not answer:
            raise step.error("a step needs `read` or `answer`")
        settings, label = self._agent.settings, self._agent.targets[0].variable
        if self._has_model and (sleep or following) and not companions(self._deployment.network):
            raise step.error("`sleep` and `next` need a model with time")
        if sleep and not (self._has_model or settings.period):
            raise sleep.error('needs the length of a round; add period = "10s" at the top')
        rounds = sleep.integer(1, limits.LONGEST_SLEEP) if sleep else 1
        rows = [item.integer(0, 2**53) for item in step.get("rows").items()]
        states, written = self._deployment.network[label].states, self._written[label].states
        if rows and len(rows) != len(states):
            raise step.get("rows").expected(f"a count for each of the {len(states)} classes")
        return Rule(
            answer=state_of(answer, self._deployment.network[label]),
            sleep=min(rounds, settings.longest_sleep),
            next=self._place(following) if following else 0,
            rows=tuple(rows[written.index(state)] for state in states if rows),
        )
