"""Models with time, in which a variable can have a parent in the round before.

Such a model is a dynamic Bayesian network, stored as one slice. Each variable X that the next round
depends on is *carried*, and has a *companion* `previous X`. Once `long_run` has given the
companions their stationary distribution, any query about a single round is plain inference.
"""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from math import prod

import numpy as np

from mdrgen.common import limits
from mdrgen.common.arrays import Floats, Ints
from mdrgen.common.errors import InputError
from mdrgen.common.text import listing
from mdrgen.network.model.chains import closed_classes, stationary
from mdrgen.network.model.graph import reachable
from mdrgen.network.model.inference import log_joint
from mdrgen.network.model.network import NO_EVIDENCE, Count, Evidence, Network, Variable


def previous(name: str, states: tuple[str, ...]) -> Variable:
    """Return the variable `previous NAME`, with a uniform prior."""
    return Variable(f"previous {name}", states, (), np.full(len(states), 1 / len(states)), name)


def companions(network: Network) -> list[Variable]:
    return [variable for variable in network if variable.previous_of]


def carried(network: Network) -> list[str]:
    """Return the variables that the next round depends on, in the order of their companions."""
    return [variable.previous_of for variable in network if variable.previous_of]


def after_any_round(network: Network) -> Network:
    """Return the network with a uniform prior on the previous round, ready to condition on it."""
    return Network.of(
        previous(each.previous_of, each.states) if each.previous_of else each for each in network
    )


def without_time(network: Network) -> Network:
    """Return one round of the long run, as a network in which nothing is carried."""
    return Network.of(replace(each, previous_of=None) for each in network)


def timed(network: Network) -> set[str]:
    """Return the variables that depend on the round before."""
    return reachable((each.name for each in companions(network)), network.children.__getitem__)


def check_carried(variables: Sequence[Variable]) -> int:
    """Return how many joint states these variables have, unless that is over the limit."""
    count = prod(len(variable.states) for variable in variables)
    if count > limits.CARRIED_STATES:
        names = [variable.previous_of or variable.name for variable in variables]
        raise InputError(
            f"{listing(names)} depend on each other from round to round, and together are over "
            f"the limit of {limits.CARRIED_STATES} joint states; give time to fewer of them"
        )
    return count


def transition(network: Network, before: Sequence[Variable], given: Evidence) -> Floats:
    """Return P(carried now | carried before, given) over the joint states of some companions.

    `network` comes from `after_any_round`. A state after which the evidence is impossible gets
    the mean of the other rows.
    """
    count = check_carried(before)
    names = [each.name for each in before] + [str(each.previous_of) for each in before]
    joint = np.exp(log_joint(network, names, given)).reshape(count, count)
    joint[~joint.any(axis=1)] = joint.sum(axis=0)
    return joint / joint.sum(axis=1, keepdims=True)


def long_run(
    network: Network, given: Evidence = NO_EVIDENCE, inferred: Collection[str] = ()
) -> Network:
    """Give the companions their long-run distribution, or refuse a model that has no single one.

    Evidence that does not depend on the round before holds in every round, and so does evidence
    on a variable that never changes. Every state of an `inferred` variable must occur.
    """
    if not companions(network):
        return network
    network = after_any_round(network)
    changing = timed(network)
    network = Network.of(_held(variable, given) for variable in network)
    facts = {name: state for name, state in given.items() if name not in changing}
    settled = dict(network.variables)
    for group in _independent_groups(network, facts):
        before = [network[name] for name in group if network[name].previous_of]
        known = {name: facts[name] for name in group if name in facts}
        matrix = transition(network, before, known)
        first, *others = closed_classes(matrix)
        if others:
            raise InputError(_no_single_long_run(before, first, others[0]))
        settled |= {each.name: each for each in with_joint(before, stationary(matrix, first))}
    network = Network(settled)
    for name in inferred:
        if name in changing and name not in given:
            _check_states_occur(network, name, facts)
    return network


def _held(variable: Variable, given: Evidence) -> Variable:
    """Make a given variable that never changes go to its given state, and stay there."""
    if variable.name not in given or variable.parents != (f"previous {variable.name}",):
        return variable
    same = np.eye(len(variable.states))
    if isinstance(variable.table, Count) or not np.array_equal(variable.table, same):
        return variable
    return replace(variable, table=same[[given[variable.name]] * len(same)])


def _independent_groups(network: Network, facts: Evidence) -> Iterator[list[str]]:
    """Yield each set of carried variables that move together, with all that they depend on."""
    part = network.part([*(each.name for each in companions(network)), *carried(network), *facts])
    links: dict[str, list[str]] = {name: [] for name in part.names()}
    for variable in part:
        for other in (*variable.parents, *filter(None, [variable.previous_of])):
            links[variable.name].append(other)
            links[other].append(variable.name)
    # A known variable ties its parents together, but not its children.
    links |= {name: list(part[name].parents) for name in facts}
    seen: set[str] = set()
    for companion in companions(part):
        if companion.name not in seen:
            group = reachable([companion.name], links.__getitem__)
            seen |= group
            yield sorted(group, key=part.position.__getitem__)


def with_joint(variables: Sequence[Variable], shares: Floats) -> Iterator[Variable]:
    """Give variables a joint distribution by the chain rule: each depends on those before it."""
    joint = shares.reshape([len(variable.states) for variable in variables])
    for index in reversed(range(len(variables))):
        rest = joint.sum(axis=-1, keepdims=True)
        even = np.full(joint.shape, 1 / joint.shape[-1])
        parents = tuple(each.name for each in variables[:index])
        table = np.divide(joint, rest, out=even, where=rest > 0)
        yield replace(variables[index], parents=parents, table=table)
        joint = rest[..., 0]


def _no_single_long_run(before: Sequence[Variable], one: Ints, other: Ints) -> str:
    shape = [len(variable.states) for variable in before]
    here, there = np.unravel_index(one, shape), np.unravel_index(other, shape)
    for variable, inside, outside in zip(before, here, there, strict=True):
        if set(inside) != set(outside):
            name = str(variable.previous_of)
            first, second = (_events(name, variable.states, each) for each in (inside, outside))
            return (
                f"the model has no single long-run distribution: {first} never ends, and neither "
                f"does {second}. Give {name} some chance to change or, if it is known at build "
                "time, put it under [given]"
            )
    names = ", ".join(str(variable.previous_of) for variable in before)
    return (
        f"the model has no single long-run distribution: how {names} stand to each other at the "
        "start never ends. Give one of them some chance to fall out of step"
    )


def _check_states_occur(network: Network, name: str, facts: Evidence) -> None:
    occurs = np.isfinite(log_joint(network, [name], facts))
    if not occurs.all():
        states = network[name].states
        raise InputError(
            f"in the long run {_events(name, states, np.flatnonzero(occurs))} never ends, and "
            f"{_events(name, states, np.flatnonzero(~occurs))} never starts. Every state of what "
            "is inferred needs some chance to start and to end"
        )


def _events(name: str, states: Sequence[str], indices: Iterable[int]) -> str:
    return " or ".join(f"{name}={states[index]}" for index in sorted(set(indices))[:4])
