"""Reads `[lasts]`, which turns a root of any network into a Markov chain over rounds."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from mdrgen.common.arrays import Floats, divided
from mdrgen.common.text import duration_text
from mdrgen.network.model.network import Count, Network, Variable
from mdrgen.network.model.time import previous
from mdrgen.project.deployment.agents import split_state
from mdrgen.project.deployment.entry import Entry
from mdrgen.project.deployment.patterns import Names, PatternMatch, most_specific
from mdrgen.project.deployment.states import state_of

_AGREEMENT = 0.01
"""The relative tolerance between a variable's prior and the durations of all of its states."""

_BALANCING_STEPS = 2000
"""Iterations of matrix scaling in `_balanced`. With too few, valid durations would be refused."""


def with_lasts(network: Network, table: Entry, names: Names, period: float | None) -> Network:
    """Return the network in which each root under `[lasts]` depends on its previous state."""
    if not table:
        return network
    rules: dict[str, dict[int, list[PatternMatch]]] = {}
    for key, entry in table.table().items():
        if period is None:
            raise entry.error('needs the length of a round; add period = "10s" at the top')
        entry.seconds()
        text, state = split_state(key, names)
        with entry.blamed():
            pattern = names.pattern(text, {})
            matches = names.matches(pattern)
        for name, binding in matches.items():
            variable = network[name] if name in network else names.model.history([name])[name]
            if variable.parents or isinstance(variable.table, Count):
                raise entry.error(
                    f"{name} has parents, and only a root can be given time here. Name one of "
                    "its causes, or write its table with `previous` in schemata"
                )
            index = state_of(replace(entry, value=True if state is None else state), variable)
            rules.setdefault(name, {}).setdefault(index, []).append(
                PatternMatch(pattern, entry, binding)
            )
    variables = dict(network.variables)
    for name in rules.keys() & variables.keys():
        assert period
        durations = {state: most_specific(each, name).entry for state, each in rules[name].items()}
        before = previous(name, network[name].states)
        if before.name in network and not network[before.name].previous_of:
            raise table.error(f"the model already has a variable named {before.name!r}")
        matrix = _transition(network[name], durations, period)
        variables[name] = replace(network[name], parents=(before.name,), table=matrix)
    added = (previous(each.name, each.states) for each in network if each.name in rules)
    return Network(variables | {each.name: each for each in added})


def _transition(variable: Variable, durations: Mapping[int, Entry], period: float) -> Floats:
    """Return a transition matrix that keeps the prior, and in which states last as stated.

    A state with a duration ends in one that has none, or in any other if all have one. As much
    probability flows back the other way, which is what keeps the prior.
    """
    prior, leaving = np.asarray(variable.table), np.zeros(len(variable.states))
    for state, entry in durations.items():
        if not 0 < prior[state] < 1:
            cause = "never ends" if prior[state] else "never starts"
            raise entry.error(f"{variable.name}={variable.states[state]} {cause} under its prior")
        if entry.seconds() < period:
            raise entry.error(f"is shorter than the period, {duration_text(period)}")
        leaving[state] = prior[state] * period / entry.seconds()
    entry, others = durations[max(durations)], np.where(leaving > 0, 0, prior)
    if others.any():
        flows = np.outer(leaving, others / others.sum())
        flows += flows.T
        if (busiest := leaving.sum() / others.sum()) > 1 + 1e-9:
            raise entry.error(
                f"under the prior of {variable.name}, its other states would then last less than "
                f"one round; make the durations {busiest:.3g} times as long, or the period shorter"
            )
    else:
        flows = _balanced(leaving)
        if not np.allclose(flows.sum(axis=1), leaving, rtol=_AGREEMENT, atol=0):
            raise entry.error(
                f"the durations of all states of {variable.name} contradict its prior; leave out "
                "that of its usual state, which follows from the others"
            )
    matrix = divided(flows, prior[:, None])
    matrix[prior == 0] = prior
    return matrix + np.diag(np.maximum(1 - matrix.sum(axis=1), 0))


def _balanced(leaving: Floats) -> Floats:
    """Return symmetric flows between different states whose rows sum to `leaving`, if any do."""
    weights = np.sqrt(leaving)
    for _ in range(_BALANCING_STEPS):
        weights = np.sqrt(weights * leaving / np.maximum(weights.sum() - weights, 1e-300))
        weights = weights.clip(1e-100, 1e3)
    return np.outer(weights, weights) * (1 - np.eye(len(leaving)))
