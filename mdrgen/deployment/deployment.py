"""A deployment with its patterns expanded and its settings checked."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from decimal import Decimal
from functools import cached_property
from itertools import count
from typing import Literal

from mdrgen.deployment.log_options import NO_OPTIONS, LogOptions
from mdrgen.deployment.signals import Signal
from mdrgen.files import SourceFile
from mdrgen.model.network import Evidence, Network
from mdrgen.problem.problem import Settings, Target
from mdrgen.problem.rules import Rule


@dataclass(frozen=True)
class Conversion:
    """From a sensor's raw int32, round(value * scale), to its state."""

    thresholds: tuple[int, ...]
    """Raw and ascending. A value equal to one goes up."""

    states: tuple[int, ...]
    """The state below the first threshold, then the state from each threshold up."""

    scale: Decimal = Decimal(1)
    valid: tuple[int, int] | None = None
    """Raw and inclusive. Outside it there is no reading."""

    missing: tuple[int, ...] = ()
    """Raw and ascending. Each means no reading, as -127 does for an unplugged probe."""

    def value(self, raw: int) -> float:
        """Return a raw value in the units of a log."""
        return float(raw / self.scale)


@dataclass(frozen=True)
class SensorSpec:
    variable: str
    owner: str
    column: str
    """Its column in logs."""

    cost: float = 1.0
    failure: float = 0.0
    conversion: Conversion | None = None
    signal: Signal | None = None
    """For a derived signal. Its inputs have the costs, and its own is 0."""

    groups: tuple[str, ...] = ()
    """The groups that it is in. Each is paid for once in a decision, for each owner."""


@dataclass(frozen=True)
class Radio:
    cost: float = 10.0
    loss: float = 0.05
    guard_ms: int = 5
    """Nobody sends for this long, so that a neighbour whose clock is behind has begun the round."""

    patience_ms: int = 40
    """How long a mote has to sample its sensors and to answer a request."""

    split: bool = True
    """Whether the compiler may divide a peer's sensors among several requests."""


@dataclass(frozen=True)
class Battery:
    """A mote's battery and what it draws, all as charge or all as energy."""

    unit: Literal["C", "J"]
    """Coulombs or joules. The currents are in this unit for each second: amperes or watts."""

    capacity: float
    cost_unit: float
    """What a cost of 1 takes from the battery."""

    sleep_current: float
    listen_current: float = 0.0
    listen_cost: float = 0.0
    """A cost, paid in each round in which the receiver is turned on."""

    self_discharge: float = 0.0
    """The share of the capacity that is lost in a year."""


@dataclass(frozen=True)
class Agent:
    """One mote. With no targets it only serves readings."""

    name: str
    targets: tuple[Target, ...]
    sensors: tuple[str, ...]
    """Its own."""

    peers: tuple[str, ...] | None
    """The agents that it can ask; None for all of them."""

    settings: Settings
    rules: tuple[Rule, ...] = ()
    """Its decision, where the deployment spells that out."""

    node: int | None = None
    """The id that [nodes] pins it to. `Deployment.node_ids` has every agent's."""

    battery: Battery | None = None


@dataclass(frozen=True, eq=False)
class Deployment:
    model_name: str
    """The model's file name, without its folder."""

    network: Network
    """The part of the model that the agents need, with states in the order that C uses."""

    given: Evidence
    sensors: Mapping[str, SensorSpec]
    agents: tuple[Agent, ...]
    radio: Radio
    labels: Mapping[str, SensorSpec] = field(default_factory=dict)
    """How logs give the inferred variables that a [sensors] entry matches. They have no owner."""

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
    def period(self) -> float | None:
        """The length of a round in seconds."""
        return self.agents[0].settings.period

    @cached_property
    def node_ids(self) -> tuple[int, ...]:
        """Each agent's id on the radio. Those that are not pinned get the lowest free ones."""
        taken = {*self.retired_nodes, *(agent.node for agent in self.agents)}
        free = (node for node in count() if node not in taken)
        return tuple(next(free) if agent.node is None else agent.node for agent in self.agents)
