"""The [[agents]] blocks, expanded into one agent per individual."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from math import prod

from mdrgen.common import limits
from mdrgen.common.errors import suggest
from mdrgen.common.text import true_index
from mdrgen.network.model.network import Network
from mdrgen.program.promise import ErrorLimits
from mdrgen.program.settings import Agent, Settings, Target
from mdrgen.project.deployment.entry import Entry
from mdrgen.project.deployment.patterns import Binding, Names, filled, filled_name
from mdrgen.project.deployment.settings import with_named_states
from mdrgen.project.deployment.source import Source
from mdrgen.project.deployment.states import state_of
from mdrgen.schemata.names import parse_atom

_EACH = re.compile(r"\s*(\w+)(?:\s+in\s+|\s*∈\s*)(\S.*)", re.DOTALL)


@dataclass(frozen=True)
class Wanted:
    """One variable of an `infer` list."""

    variable: str
    state: str | None
    entry: Entry


@dataclass(frozen=True)
class Draft:
    """An agent with its patterns expanded. Making it needs none of the model's probabilities."""

    name: str
    infer: tuple[Wanted, ...]
    sensors: tuple[str, ...]
    block: int
    entry: Entry
    binding: Binding


def drafts(source: Source, names: Names) -> list[Draft]:
    """Expand each block's `each`, `infer` and `sensors`, and check that a sensor has one owner."""
    found: dict[str, Draft] = {}
    for index, block in enumerate(source.top.get("agents").items()):
        bindings = _bindings(block.get("each"), source)
        if len(found) + len(bindings) > limits.NODES:
            raise block.error(f"there are more than the limit of {limits.NODES:,}")
        for binding in bindings:
            name = _agent_name(block.get("name"), binding, found)
            infer = tuple(wanted(block.get("infer"), names, binding))
            found[name] = Draft(name, infer, (), index, block, binding)
    inferred = {each.variable for agent in found.values() for each in agent.infer}
    owners: dict[str, str] = {}
    for agent in found.values():
        sensors = {}
        for item in agent.entry.get("sensors").items():
            for sensor in _sensors(item, agent, names, inferred):
                if owners.setdefault(sensor, agent.name) != agent.name:
                    raise item.error(
                        f"{sensor} has two owners, {owners[sensor]} and {agent.name}; "
                        "give it to one, and let the other ask as a peer"
                    )
                sensors[sensor] = item
        found[agent.name] = replace(agent, sensors=tuple(sensors))
    return list(found.values())


def _sensors(item: Entry, agent: Draft, names: Names, inferred: set[str]) -> list[str]:
    """A pattern skips what the agent infers. A `*` also skips what the other agents infer."""
    with item.blamed():
        pattern = names.pattern(item.name(), agent.binding)
        matches = list(names.matches(pattern))
    if not pattern.parameters:
        return matches
    skipped = inferred if "*" in item.name() else {each.variable for each in agent.infer}
    if sensors := [name for name in matches if name not in skipped]:
        return sensors
    raise item.error(
        f"{item.name()!r} matches only what is inferred; to read {matches[0]}, give its full name"
    )


def wanted(infer: Entry, names: Names, binding: Binding) -> Iterator[Wanted]:
    """Expand an `infer` list into its variables, each with the state that it names, if any."""
    for item in infer.items():
        text, state = split_state(item.name(), names)
        for variable in names.expand(item, text, binding):
            yield Wanted(variable, state and filled(state, binding), item)


def split_state(text: str, names: Names) -> tuple[str, str | None]:
    """Split `X=s` at the first `=`, unless a variable's own name goes past it."""
    ends = [found.start() for found in re.finditer("=|$", text)]
    end = next((end for end in ends if text[:end].strip() in names.model), ends[0])
    return text[:end], text[end + 1 :] if end < len(text) else None


def _agent_name(entry: Entry, binding: Binding, earlier: Mapping[str, Draft]) -> str:
    name = filled_name(entry, binding)
    if name in earlier:
        first = earlier[name].entry.get("name")
        if first.path == entry.path:
            raise entry.error(f"every agent is named {name!r}; put {{{min(binding)}}} in the name")
        raise entry.error(f"two agents are named {name!r}; the other is at {first.where}")
    return name


def parameters_of(source: Source) -> set[str]:
    """Return the parameters that the blocks' `each` declare."""
    blocks = source.top.get("agents").items()
    return {_each(block.get("each"))[0] for block in blocks if block.get("each")}


def _each(each: Entry) -> tuple[str, str]:
    """Split "R in room" into its parameter and its set."""
    found = _EACH.fullmatch(each.name())
    if not found or not found[1][0].isupper():
        raise each.expected('a capitalised parameter and a type, as in "R in room"')
    return found[1], found[2]


def _bindings(each: Entry, source: Source) -> list[Binding]:
    if not each:
        return [{}]
    parameter, over = _each(each)
    members = _members(over, each, source, {})
    if members is None:
        near = suggest(over, source.individuals)
        raise each.error(f"there is no type {over!r} under [individuals]{near}")
    return [{parameter: member} for member in members]


def _members(text: str, entry: Entry, source: Source, binding: Binding) -> Sequence[str] | None:
    """Return the individuals of a type or of `relation(R)`; None for any other text."""
    functor, arguments = parse_atom(text)
    if not arguments:
        return source.individuals.get(functor)
    if functor not in source.relations or len(arguments) > 1:
        return None
    ((name, is_parameter),) = arguments
    if is_parameter and name in binding:
        name = binding[name]
    elif not any(name in group for group in source.individuals.values()):
        raise entry.error(f"in {text}, {name} is neither an individual nor a parameter of `each`")
    return source.relations[functor].get(name, ())


def finished(
    agents: Sequence[Draft], source: Source, network: Network, settings: Sequence[Settings]
) -> tuple[Agent, ...]:
    """Resolve states and peers. `settings` holds those of each block."""
    peers = _peers(agents, source)
    return tuple(
        Agent(
            agent.name,
            _targets(agent, network, settings[agent.block]),
            agent.sensors,
            peers[agent.name],
            _settings(agent, source, network, settings[agent.block]),
        )
        for agent in agents
    )


def _settings(agent: Draft, source: Source, network: Network, settings: Settings) -> Settings:
    """Check the agent's limits on errors against the one variable that it must infer."""
    if not (agent.infer and isinstance(settings.promise, ErrorLimits)):
        return settings
    written = [agent.entry.get("errors"), source.top.get("errors")]
    return with_named_states(settings, network[agent.infer[0].variable], written)


def _peers(agents: Sequence[Draft], source: Source) -> dict[str, tuple[str, ...] | None]:
    names = dict.fromkeys(agent.name for agent in agents)
    made_for: dict[str, list[str]] = {}
    for agent in agents:
        for individual in agent.binding.values() or [agent.name]:
            made_for.setdefault(individual, []).append(agent.name)

    def asked(item: Entry, binding: Binding) -> list[str]:
        text = filled(item.name(), binding)
        if text in names:
            return [text]
        members = _members(text, item, source, binding)
        if members is None:
            known = [*names, *(f"{r}({min(binding, default='R')})" for r in source.relations)]
            raise item.error(f"{text!r} is neither an agent nor a relation{suggest(text, known)}")
        if members and not any(member in made_for for member in members):
            kinds = [group for group in source.individuals.values() if members[0] in group]
            if not any(other in made_for for group in kinds for other in group):
                raise item.error(f"no `each` makes agents for the individuals of {text}")
        return [name for member in members for name in made_for.get(member, ())]

    def peers_of(agent: Draft) -> tuple[str, ...] | None:
        entry = agent.entry.get("peers")
        if not entry or (entry.value == "all" and "all" not in names):
            return None
        listed = (name for item in entry.items() for name in asked(item, agent.binding))
        return tuple(dict.fromkeys(name for name in listed if name != agent.name))

    return {agent.name: peers_of(agent) for agent in agents}


def _targets(agent: Draft, network: Network, settings: Settings) -> tuple[Target, ...]:
    targets = tuple(dict.fromkeys(_target(each, network, settings) for each in agent.infer))
    sizes = [len(network[each.variable].states) if each.state is None else 1 for each in targets]
    infer = agent.entry.get("infer")
    if isinstance(settings.promise, ErrorLimits) and len({t.variable for t in targets}) > 1:
        raise infer.error("errors and accuracy take one variable; give each an agent of its own")
    if settings.promise.answer == "index" and len(targets) > 1 and not settings.joint:
        raise infer.error(
            f"{settings.kind} takes one variable; set joint to decide on a combination"
        )
    outputs = prod(sizes) if settings.joint else sum(sizes)
    if settings.joint and outputs > limits.JOINT_STATES:
        raise infer.error(
            f"has more joint states than the limit of {limits.JOINT_STATES:,}; "
            "infer fewer variables, or infer each on its own, without joint"
        )
    if settings.promise.answer == "bits" and outputs > limits.ALARM_BITS:
        raise infer.error(f"has {outputs} events, over an alarm's limit of {limits.ALARM_BITS}")
    return targets


def _target(wanted: Wanted, network: Network, settings: Settings) -> Target:
    variable, entry = network[wanted.variable], wanted.entry
    if wanted.state is not None and isinstance(settings.promise, ErrorLimits):
        raise entry.error(
            f"errors and accuracy take a whole variable, not the single event {entry.name()}; "
            f"infer {variable.name}"
        )
    if wanted.state is not None:
        state = state_of(replace(entry, value=wanted.state), variable)
        if settings.joint or settings.promise.answer == "index":
            kind = "a fitted decision" if settings.classifies else settings.kind
            raise entry.error(
                f"{'joint' if settings.joint else kind} takes whole variables, "
                f"not the single event {entry.name()}; infer {variable.name}"
            )
        return Target(variable.name, state)
    if settings.promise.answer != "bits" or settings.joint or len(variable.states) != 2:
        return Target(variable.name)
    if (true := true_index(variable.states)) is None:
        events = " or ".join(f"{variable.name}={state}" for state in variable.states)
        raise entry.error(f"say which state raises the alarm: {events}")
    return Target(variable.name, true)
