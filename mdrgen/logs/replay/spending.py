"""What a mote paid for on a log, beside what its model predicts."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from mdrgen.arrays import Bools, Floats
from mdrgen.build import Mote
from mdrgen.certify.certificate import Certificate
from mdrgen.deployment.deployment import Deployment
from mdrgen.deployment.groups import Item, full_cost, items_of, standing_items
from mdrgen.deployment.inputs import inputs_of, sources_of
from mdrgen.problem.problem import Problem
from mdrgen.verify.runner import Steps

Kind = Literal["sensor", "group", "request", "wake", "change"]


@dataclass(frozen=True)
class Expense:
    """One thing that a mote pays for. Rates and costs are means over all rounds."""

    kind: Kind
    name: str
    price: float
    """A request's price includes the readings that it brings, whose own price is then 0."""

    rate: float
    expected_rate: float | None
    """Under the model. None where the certificate does not have it."""

    cost: float
    expected_cost: float | None


@dataclass(frozen=True, eq=False)
class Payments:
    kind: Kind
    name: str
    price: float
    paid: Bools
    """In which rounds."""

    expected_rate: float | None

    def expense(self) -> Expense:
        rate, expected = float(self.paid.mean()), self.expected_rate
        costs = self.price * rate, None if expected is None else self.price * expected
        return Expense(self.kind, self.name, self.price, rate, expected, *costs)


def payments(deployment: Deployment, mote: Mote, steps: Steps, changed: Bools) -> list[Payments]:
    """Return all that a mote can pay for, from the inputs that its C read in each round."""
    assert mote.problem
    assert mote.solution
    problem, certificate = mote.problem, mote.solution.published
    inputs = inputs_of(deployment, mote.sensors)
    read = dict(zip((s.variable for s in inputs), np.ascontiguousarray(steps.read.T), strict=True))
    wakes = certificate.long_run.wakes if certificate.long_run else 1.0
    specs = [deployment.sensors[sensor.variable] for sensor in problem.sensors]

    def any_read(names: Sequence[str]) -> Bools:
        return np.any([read[name] for name in names], axis=0)

    standing = standing_items(deployment, mote.agent)
    users: dict[Item, list[int]] = {}
    for index, spec in enumerate(specs):
        for item in items_of(deployment, [spec]):
            users.setdefault(item, []).append(index)
    found = []
    for item in dict.fromkeys([*users, *standing]):
        expected = wakes if item in standing else _expected(problem, certificate, item, users[item])
        own = item.owner == mote.agent.name
        if not item.is_group:
            found.append(Payments("sensor", item.name, item.cost * own, read[item.name], expected))
        elif own:
            names = [s.variable for s in inputs if s.owner == item.owner and item.name in s.groups]
            found.append(Payments("group", item.name, item.cost, any_read(names), expected))
    for kind, name, charge, expected in _peer_charges(problem, certificate):
        price, sensors = problem.costs.charges[charge].price, problem.costs.charges[charge].sensors
        names = [source for sensor in sensors for source in sources_of(specs[sensor])]
        found.append(Payments(kind, name, price, any_read(names), expected))
    if price := problem.settings.wake_cost:
        found.append(Payments("wake", "waking", price, steps.awake, wakes))
    if price := problem.settings.change_cost:
        changes = certificate.long_run.changes if certificate.long_run else None
        found.append(Payments("change", "changing the answer", price, changed, changes))
    return found


def cost_of_all_inputs(deployment: Deployment, mote: Mote) -> float:
    """Return what a round costs that reads all that can matter, and asks each peer only once."""
    assert mote.problem
    used = {sensor.variable for sensor in mote.problem.sensors}
    specs = (deployment.sensors[name] for name in mote.sensors)
    needed = [s for s in specs if s.variable in used or (s.signal and s.signal.averages)]
    return full_cost(deployment, mote.agent, needed)


def round_costs(paid: Sequence[Payments], rounds: int) -> Floats:
    return sum((each.price * each.paid for each in paid), np.zeros(rounds))


def _expected(
    problem: Problem, certificate: Certificate, item: Item, sensors: Sequence[int]
) -> float | None:
    """Return how often the model says that any of these sensors, which need the item, is read."""
    if len(sensors) == 1:
        return certificate.read_rates[sensors[0]]
    shared = problem.sensors[sensors[0]].shared
    rates = (
        certificate.shared_rates[i] for i in shared if problem.shared_costs[i].name == item.name
    )
    return next(rates, None)


def _peer_charges(
    problem: Problem, certificate: Certificate
) -> Iterator[tuple[Kind, str, int, float]]:
    """Yield each request, and each cost that a peer's sensors share, with its charge and rate."""
    for peer, charge, rate in zip(
        problem.peers, problem.requests, certificate.ask_rates, strict=True
    ):
        name = peer.name
        if sum(other.name == name for other in problem.peers) > 1:
            asked = (problem.sensors[index].variable for index in problem.channels[charge])
            name += f" for {', '.join(asked)}"
        yield "request", name, charge, rate
    for index, shared in enumerate(problem.shared_costs):
        charge = len(problem.channels) + index
        if problem.sensors[problem.costs.charges[charge].sensors[0]].peer is not None:
            yield "group", shared.name, charge, certificate.shared_rates[index]
