"""The one account of what a mote pays for. Replay, battery life and the report all read it."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from mdrgen.common.arrays import Bools
from mdrgen.program.sensors import SensorSpec


class Item(NamedTuple):
    """Something that is paid for at most once in a round."""

    kind: Literal["sensor", "group", "request", "wake", "change"]
    name: str
    owner: str
    """The mote that does the work. For a request, that is the peer, and the two share its price."""

    price: float


@dataclass(frozen=True)
class Activity:
    """How often a mote does each thing. Rates are for one round, sleeping rounds included."""

    wakes: float
    changes: float | None
    """How often its answer changes, if that is known."""

    rates: Mapping[Item, float]
    """How often each item of its account is paid. One whose rate is not known is left out."""

    @property
    def cost(self) -> float:
        return sum((item.price * rate for item, rate in self.rates.items()), 0.0)


@dataclass(frozen=True, eq=False)
class Account:
    """All that one mote can pay for, on its own board or a peer's."""

    items: Mapping[Item, Sequence[int]]
    """An item is paid in a round that reads any of its inputs, whether or not they answer.

    Waking and changing the answer have no inputs.
    """

    def paid(self, read: Bools, awake: Bools, changed: Bools) -> dict[Item, Bools]:
        """Return the rounds in which each item is paid, from (rounds, inputs) of what was read."""
        by_input, paid = np.ascontiguousarray(read.T), {"wake": awake, "change": changed}
        return {
            item: np.logical_or.reduce(by_input[list(inputs)]) if inputs else paid[item.kind]
            for item, inputs in self.items.items()
        }

    def activity(self, read: Bools, awake: Bools, changed: Bools) -> Activity:
        """Return the mean of the rounds that `paid` describes."""
        rates = {item: float(paid.mean()) for item, paid in self.paid(read, awake, changed).items()}
        return Activity(float(awake.mean()), float(changed.mean()), rates)


def sampling_items(inputs: Iterable[SensorSpec], groups: Mapping[str, float]) -> list[Item]:
    """Return all that is paid for in sampling some physical sensors, each thing once."""
    items = []
    for spec in inputs:
        items.append(Item("sensor", spec.variable, spec.owner, spec.cost))
        items += [Item("group", name, spec.owner, groups[name]) for name in spec.groups]
    return list(dict.fromkeys(items))


def full_cost(items: Iterable[Item], mote: str, radio_cost: float) -> float:
    """Return what a mote pays to wake and sample all these items, asking each peer only once."""
    kept = [item for item in items if item.kind in ("sensor", "group", "wake")]
    peers = {item.owner for item in kept} - {mote}
    return sum((item.price for item in kept), 0.0) + radio_cost * len(peers)
