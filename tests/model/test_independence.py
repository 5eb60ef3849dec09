"""Kim and Lesser's four relations, on a network small enough to work by hand."""

import numpy as np
import pytest

from mdrgen.common.errors import InputError
from mdrgen.network.model.independence import (
    contextually_independent,
    contextually_pseudo_independent,
    d_separated,
    pseudo_independent,
    pseudo_independent_by_ratio,
)
from mdrgen.network.model.network import Network, Variable
from tests.support import random_network

# With the mode off, y does not move x from 0.3. With it on, y moves x from 0.5 to 0.4 or 0.6.
X = np.array([[0.3, 0.3], [0.4, 0.6], [0.0, 1.0]])
NETWORK = Network.of(
    [
        Variable("mode", ("off", "on", "never"), (), np.array([0.5, 0.5, 0.0])),
        Variable("y", ("no", "yes"), (), np.array([0.5, 0.5])),
        Variable("x", ("no", "yes"), ("mode", "y"), np.stack([1 - X, X], axis=-1)),
    ]
)


@pytest.mark.parametrize(("mode", "holds"), [("off", True), (1, False), ("never", True)])
def test_independence_in_a_context(mode, holds):
    assert contextually_independent(NETWORK, "x", "y", context={"mode": mode}) == holds


@pytest.mark.parametrize(("zs", "gap"), [((), 0.05), (["mode"], 0.1)])
def test_the_difference_is_bounded_over_possible_states(zs, gap):
    assert pseudo_independent(NETWORK, ["x"], ["y"], zs, bound=gap)
    assert not pseudo_independent(NETWORK, ["x"], ["y"], zs, bound=gap - 1e-9)


def test_the_ratio_is_bounded():
    assert pseudo_independent_by_ratio(NETWORK, "x", "y", "mode", bound=1.2)
    assert not pseudo_independent_by_ratio(NETWORK, "x", "y", "mode", bound=1.19)
    assert pseudo_independent_by_ratio(NETWORK, "mode", "y", bound=1)


def test_pseudo_independence_in_a_context():
    assert contextually_pseudo_independent(NETWORK, "x", "y", context={"mode": "on"}, bound=0.1)
    assert not contextually_pseudo_independent(NETWORK, "x", "y", context={"mode": 1}, bound=0.09)


def test_d_separation_is_independence_for_random_numbers():
    rng = np.random.default_rng(0)
    for _ in range(40):
        network = random_network(rng, 6)
        x, y, *zs = rng.permutation(list(network.names()))[: rng.integers(2, 6)].tolist()
        found = contextually_independent(network, x, y, zs, context={})
        assert found == d_separated(network, [x], [y], zs)


@pytest.mark.parametrize(
    ("context", "cause"), [({"y": 0}, "twice"), ({"mode": 3}, "3 states"), ({"mod": 0}, "'mode'")]
)
def test_bad_arguments(context, cause):
    with pytest.raises(InputError, match=cause):
        contextually_independent(NETWORK, "x", "y", context=context)
