"""A deployment with its patterns expanded and its settings checked."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from itertools import count

from mdrgen.common.files import SourceFile
from mdrgen.learn.read.options import NO_OPTIONS, LogOptions
from mdrgen.network.model.network import Evidence, Network
from mdrgen.program.costs import Item, full_cost, sampling_items
from mdrgen.program.fitted import fitted_program
from mdrgen.program.program import Program
from mdrgen.program.sensors import SensorSpec
from mdrgen.program.settings import Agent, Radio


@dataclass(frozen=True, eq=False)
class Deployment:
    model_name: str
    """The model's file name without its folder, or the deployment's own if it has no model."""

    network: Network
    """The part of the model that the agents need, with states in the order that C uses."""

    given: Evidence
    sensors: Mapping[str, SensorSpec]
    agents: tuple[Agent, ...]
    radio: Radio
    labels: Mapping[str, SensorSpec] = field(default_factory=dict)
    """How logs give the inferred variables, where the file says. They have no owner."""

    notes: tuple[str, ...] = ()
    """What the file says to no effect, for the user to see."""

    time_column: str | None = None
    """The column of logs that holds each row's time."""

    inputs: Mapping[str, SensorSpec] = field(default_factory=dict)
    """The physical sensors that only derived signals read. They have no thresholds."""

    groups: Mapping[str, float] = field(default_factory=dict)
    """What each group of sensors costs, beside its sensors' own costs."""

    retired_nodes: tuple[int, ...] = ()
    """The node ids that no agent may get."""

    log_options: LogOptions = NO_OPTIONS
    """How `fit` read its logs, so that `replay` reads later ones alike."""

    sources: tuple[SourceFile, ...] = field(default=(), metadata={"stored": False})
    """The files that it was read from. Their paths are absolute, so the record leaves them out."""

    @property
    def has_model(self) -> bool:
        """One that `fit` made from a log alone has none, and its `network` is empty."""
        return len(self.network) > 0

    @property
    def fitted_with_model(self) -> bool:
        """Whether an earlier release's `fit` wrote its rules, and a model of their leaves."""
        return "case" in self.network and any(agent.rules for agent in self.agents)

    def fitted_program(self, agent: Agent) -> Program:
        """Return what an agent's rules spell out, in a deployment that has no model."""
        sensors, classes = self.specs(agent.sensors), self.labels[agent.targets[0].variable].states
        return fitted_program(agent, sensors, self.inputs_of(sensors), classes, self.groups)

    @property
    def period(self) -> float | None:
        """The length of a round in seconds."""
        return self.agents[0].settings.period

    def specs(self, names: Iterable[str]) -> tuple[SensorSpec, ...]:
        """Return these sensors, each once."""
        return tuple(self.sensors[name] for name in dict.fromkeys(names))

    def inputs_of(self, sensors: Iterable[SensorSpec]) -> tuple[SensorSpec, ...]:
        """Return the physical sensors that some sensors need, in the order of their first use."""
        names = dict.fromkeys(name for sensor in sensors for name in sensor.sources)
        return tuple(self.sensors.get(name) or self.inputs[name] for name in names)

    def sampling_items(self, sensors: Iterable[SensorSpec]) -> list[Item]:
        """Return all that is paid for in sampling some sensors, each thing once."""
        return sampling_items(self.inputs_of(sensors), self.groups)

    @cached_property
    def standing(self) -> frozenset[Item]:
        """What agents pay for at every wake, to keep their moving averages."""
        averaged = (spec for spec in self.sensors.values() if spec.signal and spec.signal.averages)
        return frozenset(self.sampling_items(averaged))

    def full_cost(self, agent: Agent, sensors: Iterable[SensorSpec]) -> float:
        """Return what a decision costs that reads all these sensors, and asks each owner once."""
        items = self.sampling_items(sensors)
        return agent.settings.wake_cost + full_cost(items, agent.name, self.radio.cost)

    @cached_property
    def node_ids(self) -> tuple[int, ...]:
        """Each agent's id on the radio. Those that are not pinned get the lowest free ones."""
        taken = {*self.retired_nodes, *(agent.node for agent in self.agents)}
        free = (node for node in count() if node not in taken)
        return tuple(next(free) if agent.node is None else agent.node for agent in self.agents)
