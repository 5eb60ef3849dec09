"""Exact inference: joint and marginal posteriors.

Impossible `given` evidence is an `InputError`. A query that is too wide for memory is a
`TooLargeError`, raised before anything large is allocated.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence

import numpy as np

from mdrgen.common.arrays import Floats, Ints
from mdrgen.common.errors import TooLargeError
from mdrgen.network.model.batches import has_gaps, prepare
from mdrgen.network.model.elimination import Factored, conditionals, factored, full_order
from mdrgen.network.model.factors import Scope, aligned
from mdrgen.network.model.network import NO_EVIDENCE, Evidence, Network
from mdrgen.network.model.ordering import Elimination, work

_QUERY_OVERHEAD = 20_000
"""The fixed cost of a query, in table entries. `marginals` never splits a group of variables whose
shared pass costs less than this for each of them."""


def log_joint(network: Network, variables: Sequence[str], given: Evidence = NO_EVIDENCE) -> Floats:
    """Return log P(variables | given), with an axis per name. Names may repeat, or be given."""
    return log_joint_rows(network, variables, (), np.zeros((1, 0), int), given)[0, ...]


def posterior(network: Network, variables: Sequence[str], given: Evidence = NO_EVIDENCE) -> Floats:
    """Return P(variables | given), with an axis per name. Names may repeat, or be given."""
    batch = prepare(network, variables, (), (), given)
    ((_, joint),) = batch.blocks(np.zeros((1, 0), int))
    return joint.shares(len(variables))[0][..., 0]


def log_joint_rows(
    network: Network,
    variables: Sequence[str],
    observed: Sequence[str],
    rows: Ints,
    given: Evidence = NO_EVIDENCE,
) -> Floats:
    """Return log P(variables, row | given) as (rows, *states); -inf is exactly the impossible.

    A row holds a state for each observed name, or -1 where it was not observed.
    """
    batch = prepare(network, variables, observed, has_gaps(rows), given)
    logs = np.empty((len(rows), *(len(network[name].states) for name in variables)))
    for run, joint in batch.blocks(rows):
        logs[run] = np.moveaxis(joint.logs(), -1, 0)
    return logs


def marginals(
    network: Network, names: Iterable[str], given: Evidence = NO_EVIDENCE
) -> dict[str, Floats]:
    """Return each variable's own posterior.

    Variables are answered together, in two passes. Where their ancestors together are much wider
    than each one's own, as in a grid of rooms, they are split into smaller groups.
    """
    asked = [network[name].name for name in names]
    found: dict[str, Floats] = {}
    groups = [sorted(set(asked), key=network.position.__getitem__)]
    while groups:
        group = groups.pop()
        model = factored(network, group, given)
        steps = full_order(model) if len(group) < 2 else _shared_order(model, group, given)
        if steps is None:
            groups += [group[: len(group) // 2], group[len(group) // 2 :]]
        else:
            beliefs = _beliefs(model, steps, given)
            found |= {name: beliefs[model.network.position[name]] for name in group}
    return {name: found[name] for name in asked}


def _shared_order(model: Factored, group: list[str], given: Evidence) -> list[Elimination] | None:
    """Return an order for a whole group, unless asking one by one looks cheaper."""
    try:
        steps = full_order(model)
    except TooLargeError:
        steps = None
    each = np.inf if steps is None else work(steps) / len(group)
    if each <= _QUERY_OVERHEAD:
        return steps
    # If even one variable is too wide with this evidence, the refusal comes from here, at once.
    alone = work(full_order(factored(model.network, group[-1:], given)))
    return steps if each <= alone else None


def _beliefs(model: Factored, steps: list[Elimination], given: Evidence) -> dict[int, Floats]:
    """Return every marginal, by passing joint posteriors down the elimination tree."""
    beliefs = {
        variable: (np.arange(model.sizes[variable]) == state).astype(float)
        for variable, state in model.known.items()
    }
    turn = {step.variable: index for index, step in enumerate(steps)}
    below: dict[int, list[Elimination]] = defaultdict(list)
    for step in steps:
        if step.rest:
            below[min(step.rest, key=turn.__getitem__)].append(step)
    above: dict[int, tuple[Floats, Scope]] = {}
    for scope, joint in conditionals(model, steps, given):
        variable = scope[0]
        if len(scope) > 1:
            joint = joint * aligned(*above.pop(variable), scope)
        belief = joint.reshape(len(joint), -1).sum(axis=1)
        beliefs[variable] = belief / belief.sum()
        for step in below[variable]:
            others = tuple(index for index, axis in enumerate(scope) if axis not in step.rest)
            rest = tuple(axis for axis in scope if axis in step.rest)
            above[step.variable] = (joint.sum(others), rest)
    return beliefs
