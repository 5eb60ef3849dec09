"""D-separation, and the independence relations of Kim and Lesser (2008), Definitions 1 to 4.

Each definition compares P(x | y, z) with P(x | z), for all joint states x, y and z of three
disjoint sets of variables in which (y, z) is possible. A set is a sequence of names, or one name. A
context gives other variables' states, by name or by index; in an impossible one every relation
holds.
"""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from math import prod

import numpy as np

from mdrgen.common.arrays import Floats
from mdrgen.common.errors import InputError
from mdrgen.network.model.graph import reachable
from mdrgen.network.model.inference import log_joint_rows
from mdrgen.network.model.network import Network, Variable

Names = str | Sequence[str]
Context = Mapping[str, str | int]

_ROUNDING = 1e-12
"""What floating point may add to a difference that is exactly at its bound."""


def contextually_independent(
    network: Network, xs: Names, ys: Names, zs: Names = (), *, context: Context
) -> bool:
    """Definition 1, context-specific independence: P(x | y, z, c) = P(x | z, c)."""
    return contextually_pseudo_independent(network, xs, ys, zs, context=context, bound=0.0)


def pseudo_independent(
    network: Network, xs: Names, ys: Names, zs: Names = (), *, bound: float
) -> bool:
    """Definition 2: |P(x | y, z) - P(x | z)| <= bound."""
    return contextually_pseudo_independent(network, xs, ys, zs, context={}, bound=bound)


def pseudo_independent_by_ratio(
    network: Network, xs: Names, ys: Names, zs: Names = (), *, bound: float
) -> bool:
    """Definition 3: P(x | y, z) / P(x | z) <= bound, so no bound below 1 holds."""
    knowing, ignoring = _log_posteriors(network, xs, ys, zs, {})
    defined = ignoring > -np.inf
    with np.errstate(over="ignore"):
        ratios = np.exp(knowing[defined] - ignoring[defined])
    return bool(np.all(ratios <= bound * (1 + _ROUNDING)))


def contextually_pseudo_independent(
    network: Network, xs: Names, ys: Names, zs: Names = (), *, context: Context, bound: float
) -> bool:
    """Definition 4, CSPI: |P(x | y, z, c) - P(x | z, c)| <= bound."""
    knowing, ignoring = _log_posteriors(network, xs, ys, zs, context)
    return bool(np.all(np.abs(np.exp(knowing) - np.exp(ignoring)) <= bound + _ROUNDING))


def _log_posteriors(
    network: Network, xs: Names, ys: Names, zs: Names, context: Context
) -> tuple[Floats, Floats]:
    """Return log P(x | y, z, c) and log P(x | z, c), with a row for each possible (y, z)."""
    sets = [[names] if isinstance(names, str) else list(names) for names in (zs, ys, xs)]
    variables = [name for names in sets for name in names]
    for name, uses in Counter([*variables, *context]).items():
        if uses > 1:
            raise InputError(f"{name} is named twice; the sets and the context must be disjoint")
    row = np.array([[_state(network[name], state) for name, state in context.items()]], int)
    shape = [prod(len(network[name].states) for name in names) for names in sets]
    zyx = log_joint_rows(network, variables, list(context), row).reshape(shape)
    zy, zx = np.logaddexp.reduce(zyx, axis=2), np.logaddexp.reduce(zyx, axis=1)
    z, y = np.nonzero(zy > -np.inf)
    return zyx[z, y] - zy[z, y, None], zx[z] - np.logaddexp.reduce(zx, axis=1)[z, None]


def _state(variable: Variable, state: str | int) -> int:
    if isinstance(state, str):
        return variable.state_index(state)
    if not 0 <= state < len(variable.states):
        raise InputError(f"{variable.name} has {len(variable.states)} states, so none is {state}")
    return state


def connected(network: Network, xs: Iterable[str], zs: Iterable[str]) -> set[str]:
    """Return the variables that an active path joins to any of `xs`, given `zs`.

    The result has `xs` in it, and none of `zs`.
    """
    known = {network[name].name for name in zs}

    def onward(step: tuple[str, bool]) -> Iterator[tuple[str, bool]]:
        """Follow the Bayes-ball rules from a variable, reached from a child or from a parent."""
        name, from_child = step
        if name not in known:
            yield from ((child, False) for child in network.children[name])
        if from_child != (name in known):
            yield from ((parent, True) for parent in network[name].parents)

    return {name for name, _ in reachable([(network[x].name, True) for x in xs], onward)} - known


def d_separated(network: Network, xs: Iterable[str], ys: Iterable[str], zs: Iterable[str]) -> bool:
    """Say whether `zs` blocks every path between `xs` and `ys`."""
    return connected(network, xs, zs).isdisjoint([network[name].name for name in ys])
