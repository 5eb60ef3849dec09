"""Variable elimination: a network's tables as factors, and the passes that sum them out."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from mdrgen.common.arrays import Floats
from mdrgen.common.errors import InputError
from mdrgen.network.model.combinations import tabular
from mdrgen.network.model.factors import Factor, Layout, Scope, multiply
from mdrgen.network.model.network import Evidence, Network
from mdrgen.network.model.ordering import MOST_ENTRIES, Elimination, elimination_order, too_wide


@dataclass(frozen=True, eq=False)
class Factored:
    """The factors of a query's ancestors, restricted to its evidence. Axes are their positions."""

    network: Network
    sizes: list[int]
    known: dict[int, int]
    """The given variables, and those of only one state. No factor has an axis for them."""

    factors: list[Factor]
    """One for each variable."""


def factored(network: Network, names: Iterable[str], given: Evidence) -> Factored:
    part = tabular(network.part([*names, *given]))
    sizes = [len(variable.states) for variable in part]
    known = {number: 0 for number, size in enumerate(sizes) if size == 1}
    known |= {part.position[name]: state for name, state in given.items()}
    factors = []
    for variable in part:
        scope = tuple([part.position[name] for name in (*variable.parents, variable.name)])
        factors.append(restricted(scope, np.asarray(variable.table, float), known))
    return Factored(part, sizes, known, factors)


def restricted(scope: Scope, table: Floats, known: dict[int, int]) -> Factor:
    if known.keys().isdisjoint(scope):
        return Factor(scope, table)
    values = np.asarray(table[tuple(known.get(axis, slice(None)) for axis in scope)])
    return Factor(tuple(axis for axis in scope if axis not in known), values)


def layout_of(steps: Sequence[Elimination]) -> dict[int, int]:
    """Rank variables by when they are summed out; 0 and up is left for those that are kept."""
    return {step.variable: index - len(steps) for index, step in enumerate(steps)}


def eliminate(
    factors: Iterable[Factor],
    steps: Sequence[Elimination],
    layout: Layout,
    used: list[list[Factor]] | None = None,
) -> list[Factor]:
    """Return what is left of some factors after these steps, which may be part of an order.

    If `used` is given, the factors that each step multiplies are appended to it.
    """
    buckets: dict[int, list[Factor]] = {step.variable: [] for step in steps}
    left: list[Factor] = []

    def place(factor: Factor) -> None:
        first = min(factor.scope, key=layout.__getitem__, default=-1)
        buckets.get(first, left).append(factor)

    for factor in factors:
        place(factor)
    for step in steps:
        if used is not None:
            used.append(buckets[step.variable])
        place(multiply(buckets.pop(step.variable), layout, sum_first=True))
    return left


def log_evidence(
    model: Factored,
    steps: Sequence[Elimination],
    given: Evidence,
    used: list[list[Factor]] | None = None,
) -> float:
    """Sum out every variable and return log P(given). Refuse evidence that is impossible."""
    total = sum(float(f.logs()) for f in eliminate(model.factors, steps, layout_of(steps), used))
    if total > -np.inf:
        return total
    network = model.network
    shown = [f"{name}={network[name].states[state]}" for name, state in list(given.items())[:12]]
    more = f" and {len(given) - len(shown):,} more" if len(given) > len(shown) else ""
    raise InputError(
        f"the evidence {', '.join(shown)}{more} is impossible: it has probability zero under the "
        "model; correct or remove part of it"
    )


def full_order(model: Factored) -> list[Elimination]:
    """Return an order for all variables, whose sums all fit in memory at once."""
    steps = elimination_order([factor.scope for factor in model.factors], model.sizes, ())
    if sum(step.entries // model.sizes[step.variable] for step in steps) > MOST_ENTRIES:
        raise too_wide()
    return steps


def conditionals(
    model: Factored, steps: Sequence[Elimination], given: Evidence
) -> Iterator[tuple[Scope, Floats]]:
    """Yield the posterior by the chain rule: each table is P(first variable | the others).

    The others were yielded earlier, and are all in the scope of the second variable's table.
    Products are recomputed on this backward pass, since they are far larger than their sums.
    """
    layout = layout_of(steps)
    buckets: list[list[Factor]] = []
    log_evidence(model, steps, given, buckets)
    while buckets:
        product = multiply(buckets.pop(), layout)
        yield product.scope, product.shares(1)[0]
