"""One agent's problem: what it infers, what it can read at what price, and what it promises."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from mdrgen.network.model.network import Evidence, Network
from mdrgen.network.problem.costs import Charge, Costs
from mdrgen.program.rules import Rule
from mdrgen.program.settings import Settings, Target
from mdrgen.program.signature import Signature

COST_SLACK = 0.05
"""By default a table may cost this much more than the cheapest, if it is smaller."""


@dataclass(frozen=True)
class Sensor:
    """A variable that the agent can read: its own, or one that `peers[peer]` replies with."""

    variable: str
    cost: float = 1.0
    failure: float = 0.0
    peer: int | None = None
    shared: tuple[int, ...] = ()
    """The `shared_costs` that sampling it incurs, beside its own cost."""


@dataclass(frozen=True)
class SharedCost:
    """A transaction, a power rail or a warm-up: paid once in a decision that needs it."""

    name: str
    cost: float


@dataclass(frozen=True)
class Peer:
    """One request to the agent `name`. The reply carries all of the request's sensors, or is lost.

    An agent whose sensors are split among several requests is in `Problem.peers` once for each.
    """

    name: str
    cost: float = 10.0
    loss: float = 0.05


Outage = frozenset[int]
"""The sensors that are silent while one input or one peer is dead."""


@dataclass(frozen=True, eq=False)
class Problem(Signature):
    """All that the search, the certifier and `verify` know of an agent.

    States are in the order that C uses. The agent's own sensors come first, then each peer's
    together, in the order of `peers`. A sensor's index here is its index in C.
    """

    network: Network
    given: Evidence
    targets: tuple[Target, ...]
    sensors: tuple[Sensor, ...]
    peers: tuple[Peer, ...] = ()
    settings: Settings = field(default_factory=Settings)
    trimmed: bool = False
    """Whether sensors were left out that might have improved the order of reads."""

    shared_costs: tuple[SharedCost, ...] = ()
    standing_cost: float = 0.0
    """The cost of the readings that every decision takes, to keep its moving averages."""

    rules: tuple[Rule, ...] = ()
    """A decision that is spelt out. It is certified as it stands, and nothing is searched for."""

    inputs: tuple[tuple[int, ...], ...] = ()
    """For each of the agent's own inputs, the sensors that need it. Empty if none is derived."""

    def states_of(self, variable: str) -> tuple[str, ...]:
        return self.network[variable].states

    @cached_property
    def remembers(self) -> bool:
        """Whether the agent gets a controller: a table that also reads and writes a memory."""
        return not self.promise.per_reading and any(each.previous_of for each in self.network)

    @cached_property
    def arities(self) -> tuple[int, ...]:
        """How many states each sensor has."""
        return tuple(len(self.network[sensor.variable].states) for sensor in self.sensors)

    @cached_property
    def channels(self) -> tuple[tuple[int, ...], ...]:
        """The sensors that arrive, or are lost, together: each own sensor, then each reply."""
        own: list[tuple[int, ...]] = []
        replies: list[list[int]] = [[] for _ in self.peers]
        for index, sensor in enumerate(self.sensors):
            if sensor.peer is None:
                own.append((index,))
            else:
                replies[sensor.peer].append(index)
        return (*own, *(tuple(reply) for reply in replies if reply))

    @cached_property
    def outages(self) -> tuple[Outage, ...]:
        """What can die: each of the agent's own inputs, and each peer with all its requests."""
        own = [(index,) for index, sensor in enumerate(self.sensors) if sensor.peer is None]
        peers: dict[str, list[int]] = {}
        for peer, request in zip(self.peers, self.requests, strict=True):
            peers.setdefault(peer.name, []).extend(self.channels[request])
        return tuple(dict.fromkeys(map(frozenset, [*(self.inputs or own), *peers.values()])))

    @property
    def falls_back(self) -> bool:
        """Whether the mote must bear a dead input. `most_silent = 0` asks for no answer then."""
        return self.settings.period is not None and self.settings.most_silent != 0

    @cached_property
    def costs(self) -> Costs:
        """A request samples all of its sensors, so it pays for them all and for what they share."""
        charges = []
        sharing: list[list[int]] = [[] for _ in self.shared_costs]
        for channel in self.channels:
            sensors = [self.sensors[index] for index in channel]
            asking = 0.0 if sensors[0].peer is None else self.peers[sensors[0].peer].cost
            charges.append(Charge(asking + sum(sensor.cost for sensor in sensors), channel))
            for shared in {shared for sensor in sensors for shared in sensor.shared}:
                sharing[shared] += channel
        for cost, members in zip(self.shared_costs, sharing, strict=True):
            charges.append(Charge(cost.cost, tuple(members)))
        return Costs(
            tuple(charges), len(self.sensors), self.standing_cost + self.settings.wake_cost
        )

    @cached_property
    def requests(self) -> tuple[int, ...]:
        """For each of `peers`, the index of its channel, which is also that of its charge."""
        return tuple(range(len(self.channels) - len(self.peers), len(self.channels)))

    def under(self, settings: Settings) -> "Problem":
        """Return the problem with other settings. Fitted rules only suit those they came with."""
        return self if settings == self.settings else replace(self, settings=settings, rules=())

    def with_settings(self, **changes: Any) -> "Problem":
        return replace(self, settings=replace(self.settings, **changes))

    def with_tolerance(self, value: float) -> "Problem":
        """Return the problem with another bound or margin, whichever its promise has."""
        return self.with_settings(**{self.promise.tolerance_key: value})

    def without_margin(self) -> "Problem":
        """Return the problem whose only right decision is the reference's own."""
        return self.with_settings(margin=0.0)

    def with_any_silence(self) -> "Problem":
        """Return the problem in which every sensor can fail. No posterior depends on how often."""
        return replace(self, sensors=tuple(replace(each, failure=0.5) for each in self.sensors))

    def without(self, dead: Outage) -> "Problem":
        """Return the problem in which these sensors are always silent."""
        sensors = (replace(s, failure=1.0) if i in dead else s for i, s in enumerate(self.sensors))
        return replace(self, sensors=tuple(sensors))

    def loss(self, sensor: int) -> float:
        """How often the reply that carries a sensor is lost; 0 for the agent's own."""
        peer = self.sensors[sensor].peer
        return 0.0 if peer is None else self.peers[peer].loss

    @cached_property
    def most_silent(self) -> int | None:
        """The setting of that name, or None if too few sensors can be silent for it to matter."""
        most = self.settings.most_silent
        return most if most is not None and most < self.fallible_sensors else None

    @property
    def fallible_sensors(self) -> int:
        """How many sensors can be silent."""
        return sum(map(self.may_be_silent, range(len(self.sensors))))

    def may_be_silent(self, sensor: int) -> bool:
        return self.sensors[sensor].failure > 0 or self.loss(sensor) > 0
