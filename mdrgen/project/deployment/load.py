"""From a deployment file, or from a network and a few names, to a `Deployment`."""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from math import ceil
from os import PathLike
from pathlib import Path

from mdrgen import schemata
from mdrgen.common.collector import uncollected
from mdrgen.common.errors import InputError, Place
from mdrgen.common.files import source_file
from mdrgen.common.text import printable
from mdrgen.network import formats
from mdrgen.network.model.inference import log_joint
from mdrgen.network.model.network import Evidence, Network
from mdrgen.network.model.time import companions, long_run
from mdrgen.program.settings import Radio
from mdrgen.project.deployment.agents import drafts, finished, parameters_of, split_state
from mdrgen.project.deployment.deployment import Deployment
from mdrgen.project.deployment.entry import Entry
from mdrgen.project.deployment.fitted import declarations, with_measurements
from mdrgen.project.deployment.groups import with_groups
from mdrgen.project.deployment.lasts import with_lasts
from mdrgen.project.deployment.log_options import read_log_options
from mdrgen.project.deployment.nodes import with_node_ids
from mdrgen.project.deployment.patterns import Model, Names, most_specific, rules_by_variable
from mdrgen.project.deployment.power import POWER_KEYS, with_batteries
from mdrgen.project.deployment.rules import (
    with_moved_thresholds_noted,
    with_reference_sensors,
    with_rules,
)
from mdrgen.project.deployment.sensors import SensorRules, read_cost, read_rate
from mdrgen.project.deployment.settings import SETTING_KEYS, level_of, resolve
from mdrgen.project.deployment.source import Source, read_source
from mdrgen.project.deployment.states import false_first, state_of, states_in_c
from mdrgen.schemata import GroundModel

_LONGEST_WAIT_SECONDS = 60
"""In milliseconds this still fits the 16-bit `unsigned` of a small processor."""

Given = Mapping[str, object] | Sequence[str]
"""Known states: {"A": "a"}, or ["A=a"]."""


@dataclass(frozen=True, eq=False)
class Opened:
    """A model, with what the deployment file says about it, if there is one."""

    source: Source
    names: Names

    def history(self, variables: Iterable[str], given: Collection[str] = ()) -> Network:
        """Return some variables and all they depend on. Only a given root may lack its table."""
        model, wanted = self.names.model, [*variables, *given]
        if isinstance(model, Network):
            formats.require_tables(model, given)
            return model.history(wanted)
        return model.history(wanted, given)


@uncollected()
def load_deployment(
    path: str | PathLike[str], overrides: Mapping[str, object] | None = None, given: Given = ()
) -> Deployment:
    """Read a deployment file. `overrides` are settings for all agents, by their TOML keys."""
    source = read_source(Path(path))
    if not source.top.get("agents").items():
        raise source.top.error("has no agents; add an [[agents]] block")
    if source.top.get("model"):
        return _deployment(_opened(source), overrides or {}, given)
    names = Names(declarations(source.top, {**(overrides or {}), "given": given or None}), {})
    return _deployment(Opened(source, names), overrides or {}, given, has_model=False)


@uncollected()
def network_deployment(
    network: object,
    infer: Sequence[str],
    sensors: Sequence[str],
    name: str | None = None,
    given: Given = (),
    **settings: object,
) -> Deployment:
    """Deploy one agent on a `Network`, a network file, or a pgmpy or pyAgrum model."""
    opened = open_any(network)
    if name is None:
        name = "_".join(re.findall("[A-Za-z0-9]+", opened.source.model_path.stem))
        name = name if name[:1].isalpha() else f"mote_{name}".rstrip("_")
    lists = {"infer": infer, "sensors": sensors}
    block = {key: [value] if isinstance(value, str) else [*value] for key, value in lists.items()}
    top = opened.source.top
    if top.file:
        raise top.error("is a deployment file, whose [[agents]] say what to infer and to read")
    source = replace(opened.source, top=Entry({"agents": {"name": name, **block}}))
    return _deployment(replace(opened, source=source), settings, given)


@uncollected()
def load_model(model: object) -> tuple[Model, Evidence]:
    """Return the model of any file, and its `[given]` with states in the model's own order."""
    opened = open_any(model)
    known = read_given(opened.source, opened.names)
    return opened.names.model, evidence(known, long_run(opened.history((), known)))


def is_deployment_file(path: str | PathLike[str]) -> bool:
    return Path(path).suffix.lower() == ".toml"


def input_files(path: str | PathLike[str]) -> tuple[Path, ...]:
    """Return every file that loading `path` reads."""
    return read_source(Path(path)).files if is_deployment_file(path) else (Path(path),)


def open_any(model: object) -> Opened:
    """Open a deployment file, schemata, a network file, or a network object."""
    if not isinstance(model, str | PathLike):
        source = Source(Entry({}), Path("network"), {}, {}, ())
        return Opened(source, Names(formats.as_network(model), {}))
    path = Path(model)
    if is_deployment_file(path):
        return _opened(read_source(path))
    return _opened(Source(Entry({}), path, {}, {}, (path,)))


def _opened(source: Source) -> Opened:
    return Opened(source, Names(open_model(source), source.individuals, parameters_of(source)))


def open_model(source: Source) -> "Network | GroundModel":
    """Read the model. Schemata are not yet grounded, so they may still lack their numbers."""
    path = source.model_path
    if source.top.file and not source.top.get("model"):
        raise source.top.error("has no model, only rules that were fitted to a log")
    if path.suffix.lower() == ".kb":
        return schemata.ground(schemata.read_schemata(path), source.individuals, source.relations)
    if formats.is_network_file(path):
        return formats.read_as_written(path)
    kinds = f"schemata (.kb) or a network ({' '.join(formats.EXTENSIONS)})"
    if source.top.file:
        raise source.top.get("model").expected(kinds)
    raise InputError(f"must be a deployment (.toml), {kinds}", Place(str(path)))


def read_given(source: Source, names: Names, more: Given = ()) -> dict[str, list[Entry]]:
    """Return where each known variable's state is written: under `[given]`, then in `more`."""
    rules = rules_by_variable(source.top.get("given"), names)
    known = {name: [most_specific(each, name).entry] for name, each in rules.items()}
    if isinstance(more, Mapping):
        pairs = [(str(name), state) for name, state in more.items()]
    else:
        pairs = [split_state(text, names) for text in ([more] if isinstance(more, str) else more)]
    for text, state in pairs:
        entry = Entry(state, ("given",))
        if not entry:
            raise entry.error(f"{text!r} has no state; write {text}=STATE")
        for name in names.expand(entry, text, {}):
            known.setdefault(name, []).append(entry)
    return known


def evidence(known: Mapping[str, Sequence[Entry]], network: Network) -> Evidence:
    """Return the index of each known state, refusing evidence that cannot happen."""
    given: dict[str, int] = {}
    for name, entries in known.items():
        for entry in entries:
            state = state_of(entry, network[name])
            if given.setdefault(name, state) != state:
                states = network[name].states
                raise entry.error(
                    f"impossible evidence: {name} is given as {states[state]}, "
                    f"and as {states[given[name]]} by {entries[0].where}"
                )
    if given:
        first = next(iter(given))
        with replace(known[first][0], path=("given",)).blamed():
            log_joint(network, [first], given)
    return given


def in_the_long_run(
    source: Source,
    network: Network,
    known: Mapping[str, Sequence[Entry]],
    inferred: Collection[str],
) -> tuple[Network, Evidence]:
    """Return a network with its long-run distribution if it has time, and the known states."""
    given = evidence(known, network)
    if not companions(network):
        return network, given
    try:
        network = long_run(network, given, inferred)
    except InputError as error:
        raise InputError(error.message, Place(str(source.model_path))) from None
    return network, evidence(known, network)


def _deployment(
    opened: Opened, overrides: Mapping[str, object], more: Given, has_model: bool = True
) -> Deployment:
    source, names, top = opened.source, opened.names, opened.source.top
    blocks = [level_of(block) for block in top.get("agents").items()]
    Entry(overrides).table((*SETTING_KEYS, *POWER_KEYS))
    settings = resolve(level_of(top), blocks, level_of(Entry(overrides)), has_model)
    if not (agents := drafts(source, names)):
        raise top.get("agents").error("there are none, since no `each` has any individuals")
    agents = [with_reference_sensors(each, settings[each.block], names) for each in agents]
    known = read_given(source, names, more)
    owners = {sensor: agent.name for agent in agents for sensor in agent.sensors}
    inferred = dict.fromkeys(each.variable for agent in agents for each in agent.infer)
    rules = SensorRules(top.get("sensors"), names, inferred.keys() - owners, has_model)
    if has_model:
        written = opened.history([*inferred, *owners], known)
        network = false_first(with_lasts(written, top.get("lasts"), names, settings[0].period))
        network, given = in_the_long_run(source, network, known, inferred)
    else:
        written, given = names.model.part([*inferred, *owners]), {}
        network = Network.of(replace(each, states=states_in_c(each)) for each in written)
    sensors, inputs = rules.specs(owners, written)
    deployment = Deployment(
        printable(source.model_path.name),
        network,
        given,
        sensors,
        finished(agents, source, network, settings),
        _radio(top.get("radio")),
        {n: rules.spec(written[n], "") for n in inferred if n in rules or not has_model},
        rules.idle(owners) if has_model else (),
        time_column=read_log_options(top).time,
        log_options=read_log_options(top),
        inputs=inputs,
        sources=tuple(filter(None, map(source_file, source.files))),
    )
    deployment = with_rules(deployment, agents, names, written, overrides, has_model)
    if has_model:
        deployment = with_moved_thresholds_noted(deployment, rules)
    else:
        deployment = with_measurements(deployment, [each.entry for each in agents])
    deployment = with_node_ids(deployment, top.get("nodes"))
    deployment = with_batteries(deployment, top, [each.entry for each in agents], Entry(overrides))
    return with_groups(deployment, top.get("groups"), names)


def _radio(table: Entry) -> Radio:
    cost, loss, guard, patience = map(table.get, ("cost", "loss", "guard", "patience"))
    usual = Radio()
    return Radio(
        read_cost(cost) if cost else usual.cost,
        read_rate(loss) if loss else usual.loss,
        _milliseconds(guard) if guard else usual.guard_ms,
        _milliseconds(patience) if patience else usual.patience_ms,
        split.flag() if (split := table.get("split")) else usual.split,
    )


def _milliseconds(entry: Entry) -> int:
    """Round up, since a mote's clock counts whole milliseconds."""
    if entry.seconds() > _LONGEST_WAIT_SECONDS:
        raise entry.expected(f"at most {_LONGEST_WAIT_SECONDS}s")
    return ceil(Decimal(str(entry.seconds())) * 1000)
