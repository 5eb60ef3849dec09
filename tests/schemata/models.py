"""Schemata that several tests share, and inference by brute force."""

from itertools import product

import numpy as np

from mdrgen.network.model.network import Count
from mdrgen.schemata import ground, parse_schemata

PLANT = """\
% Most of the language, on tanks that drain into each other.
variable leak(tank).
variable level(tank): low, 'so so', 3.
variable damp(tank).
variable near(tank).
variable crisis.

p(leak(T)) = 0.1.
p(leak(t1)) = 0.3.

leak(T) -> level(T).
p(level(T) | leak(T)) = [0.7, 0.2, 0.1].
p(level(T) | ~leak(T)) = [0.1, 0.3, 0.6].

level(T), exists U in above(T): leak(U) -> damp(T).
p(damp(T) | level(T) = low) = 0.9.
p(damp(T) | level(T) != low, exists U in above(T): leak(U)) = 0.6.
p(damp(T) | ~level(T) = low, ~exists V in above(T): leak(V)) = 0.05.

near(T) = ~forall U in above(T): level(U) = 3.
crisis = atleast 2 T in tank: damp(T).
"""
TANKS = {"tank": ["t1", "t2", "t3"]}
ABOVE = {"above": {"t2": ["t1"], "t3": ["t1", "t2"]}}


def model(text, individuals=None, relations=None):
    return ground(parse_schemata(text, "m.kb"), individuals, relations)


def whole(text, individuals=None, relations=None):
    grounded = model(text, individuals, relations)
    return grounded.part(grounded.names())


def chance(variable, world):
    """P(variable's state | its parents' states), all as `world` has them."""
    parents = tuple(world[parent] for parent in variable.parents)
    if isinstance(variable.table, Count):
        count = variable.table
        matches = sum(s in states for s, states in zip(parents, count.matching, strict=True))
        return float(world[variable.name] == (matches >= count.at_least))
    return variable.table[(*parents, world[variable.name])]


def brute_force(network, name, given=None):
    given = given or {}
    network = network.part([name, *given])
    choices = [[given[v.name]] if v.name in given else range(len(v.states)) for v in network]
    mass = np.zeros(len(network[name].states))
    for states in product(*choices):
        world = dict(zip(network.names(), states, strict=True))
        mass[world[name]] += np.prod([chance(variable, world) for variable in network])
    return mass / mass.sum()


def assert_same(one, other, tolerance=1e-12):
    assert list(one.names()) == list(other.names())
    for a, b in zip(one, other, strict=True):
        assert (a.states, a.parents) == (b.states, b.parents)
        if isinstance(a.table, Count):
            assert a.table == b.table
        else:
            np.testing.assert_allclose(a.table, b.table, rtol=tolerance, atol=1e-15)
