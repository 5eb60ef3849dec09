"""What a mote paid for on a log, beside what its evidence expects."""

from collections.abc import Iterator
from dataclasses import dataclass

from mdrgen.program.costs import Activity
from mdrgen.program.program import Program


@dataclass(frozen=True)
class Expense:
    """One thing that a mote pays for. Rates and costs are means over all rounds."""

    kind: str
    """That of an `Item`: "sensor", "group", "request", "wake" or "change"."""

    name: str
    price: float
    """A request's price includes the readings that it brings, whose own price is then 0."""

    rate: float
    expected_rate: float | None
    """Under the model, or as `fit` measured it. None where the evidence does not have it."""

    cost: float
    expected_cost: float | None


def expenses(program: Program, seen: Activity, expected: Activity | None) -> Iterator[Expense]:
    """Yield each item of a mote's account, but waking and changing only if they have a price."""
    items = program.account.items
    brought = [item for item in items if item.kind == "sensor" and item.owner != program.name]
    for item, inputs in items.items():
        price = 0.0 if item in brought else item.price
        if item.kind == "request":
            price += sum(each.price for each in brought if items[each] == inputs)
        if inputs or price:
            rate, due = seen.rates[item], expected.rates.get(item) if expected else None
            costs = price * rate, None if due is None else price * due
            yield Expense(item.kind, item.name, price, rate, due, *costs)
