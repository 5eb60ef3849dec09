"""Reads a deployment that has no model, as `fit` writes it: classes, rules and measured figures."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

import msgspec
import numpy as np

from mdrgen.network.model.network import Network, Variable
from mdrgen.program.evidence import Measured
from mdrgen.program.sensors import range_names
from mdrgen.project.deployment.deployment import Deployment
from mdrgen.project.deployment.entry import Entry

_NEED_A_MODEL = ("errors", "accuracy", "risk", "search", "joint", "most_silent", "given", "lasts")


def declarations(top: Entry, overrides: Mapping[str, object]) -> Network:
    """Return the names and states that the file declares, for its patterns to match.

    They have no probabilities, and are not kept.
    """
    blocks = top.get("agents").items()
    for table in (Entry(overrides), top, *blocks):
        for entry in filter(None, map(table.get, _NEED_A_MODEL)):
            raise entry.error(
                "needs a model, and this deployment has only rules that were fitted to a log. "
                "Fit again for another design, and hold it to limits with mdrgen replay"
            )
    declared = dict(pair for block in blocks for pair in _declared(top, block))
    return Network.of(Variable(name, each, (), np.zeros(0)) for name, each in declared.items())


def _declared(top: Entry, block: Entry) -> Iterator[tuple[str, tuple[str, ...]]]:
    for item in block.get("sensors").items():
        keys = top.get("sensors").get(item.name())
        thresholds = [f"{each.decimal():f}" for each in keys.get("thresholds").items()]
        states = dict.fromkeys(each.name() for each in keys.get("states").items())
        if not (states or thresholds):
            raise item.error(f"{item.name()} needs `thresholds` or `states` under [sensors]")
        yield item.name(), tuple(states) or range_names(thresholds)
    classes = [item.name() for item in block.get("classes").items()]
    if len(block.get("infer").items()) != 1 or len(set(classes)) < max(len(classes), 2):
        raise block.error("with no model, an agent infers one label and lists its `classes`")
    name = block.get("infer").items()[0].name()
    label, _, state = name.rpartition("=")
    yield label if state in classes else name, tuple(classes)


def with_measurements(deployment: Deployment, blocks: list[Entry]) -> Deployment:
    """Give each agent its block's figures. The declarations go, since they are no model."""
    agents = []
    for agent, block in zip(deployment.agents, blocks, strict=True):
        if entry := block.get("measured"):
            try:
                agent = replace(agent, measured=msgspec.convert(entry.value, Measured))
            except msgspec.ValidationError as error:
                raise entry.error(f"is not as fit wrote it ({error}); delete it") from None
        agents.append(replace(agent, peers=()))
    sensors, inputs = (
        {name: replace(spec, failure=0.0) for name, spec in specs.items()}
        for specs in (deployment.sensors, deployment.inputs)
    )
    return replace(
        deployment, network=Network({}), agents=tuple(agents), sensors=sensors, inputs=inputs
    )
