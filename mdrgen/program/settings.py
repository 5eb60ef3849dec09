"""What a deployment says of each mote: its promise, its time, its radio and its battery."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

from mdrgen.program.evidence import Measured
from mdrgen.program.promise import PROMISES, Promise, StateLimits
from mdrgen.program.rules import Rule


@dataclass(frozen=True)
class Settings:
    """An agent's checked settings, under the keys that a deployment file uses.

    Code reads those that state the promise through `promise`, never field by field.
    """

    bound: float = 0.05
    alarm: float | None = None
    most_likely: bool = False
    margin: float = 0.0
    risk: float | None = None
    bits: int = 8

    # How the table is searched for.
    minimize: Literal["cost", "flash", "leaves"] | None = None
    flash: int | None = None
    search: Literal["paper", "random"] | None = None

    joint: bool = False
    most_silent: int | None = None
    """A decision that meets more silent sensors than this ends with no answer."""

    # These two state the promise as well.
    errors: float | StateLimits | None = None
    accuracy: float | None = None

    classifies: bool = False
    """Set where there is no model, unless probabilities or an alarm are asked for."""

    # Time.
    period: float | None = None
    """The length of a round in seconds, which is the same for all agents."""

    wake_cost: float = 0.0
    change_cost: float = 0.0
    longest_sleep: int = 1
    """The most rounds that one sleep may last."""

    @cached_property
    def promise(self) -> Promise:
        return next(promise for kind in PROMISES if (promise := kind.of(self)))

    @property
    def kind(self) -> str:
        """The setting that states the promise, such as "bound"."""
        return self.promise.kind

    @property
    def scale(self) -> int:
        """The code that stands for probability 1."""
        return (1 << self.bits) - 1


@dataclass(frozen=True)
class Target:
    """What is inferred: one state of a variable, or with no state, all of them."""

    variable: str
    state: int | None = None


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
    measured: Measured | None = None
    """What `fit` measured of its rules, which may have been edited since."""
