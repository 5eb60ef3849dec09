"""Consecutive rounds, against exact inference on one round and the one before."""

import numpy as np
import pytest

from mdrgen.network.model.inference import posterior
from mdrgen.network.model.network import Count, Network, Variable
from mdrgen.network.model.time import after_any_round, long_run, previous
from mdrgen.network.model.trajectories import Trajectory, relaxation_rounds

TWO, THREE = ("no", "yes"), ("low", "mid", "high")


def drawn_table(rng, *shape):
    return rng.dirichlet(np.ones(shape[-1]), shape[:-1])


@pytest.mark.parametrize("given", [{}, {"sign": 1}, {"echo": 0}])
def test_each_round_follows_from_the_one_before(given):
    rng = np.random.default_rng(1)
    variables = [
        previous("a", THREE),
        previous("b", TWO),
        Variable("wind", TWO, (), np.array([0.6, 0.4])),
        Variable("sign", TWO, ("wind",), np.array([[0.9, 0.1], [0.2, 0.8]])),
        Variable("either", TWO, ("previous b", "previous a"), Count(1, ((1,), (0, 2)))),
        Variable("a", THREE, ("previous a", "wind"), drawn_table(rng, 3, 2, 3)),
        Variable("b", TWO, ("either", "a"), drawn_table(rng, 2, 3, 2)),
        Variable("echo", TWO, ("b",), np.array([[0.8, 0.2], [0.3, 0.7]])),
    ]
    network = long_run(Network.of(variables), given)
    world = Trajectory(network, given, ["a", "b", "wind"], rng)
    blocks = [world.draw(count) for count in (1, 7, 200_000)]
    a, b, wind = (np.concatenate([block[name] for block in blocks]) for name in ("a", "b", "wind"))
    seen = np.zeros((3, 2, 3, 2, 2))
    np.add.at(seen, (a[:-1], b[:-1], a[1:], b[1:], wind[1:]), 1)
    names = ["previous a", "previous b", "a", "b", "wind"]
    exact = posterior(after_any_round(network), names, given).reshape(6, -1)
    due = seen.reshape(6, -1).sum(axis=1, keepdims=True) * exact / exact.sum(axis=1, keepdims=True)
    assert (np.abs(seen.reshape(6, -1) - due) < 5 * np.sqrt(due) + 1).all()


def test_a_world_goes_on_across_blocks_and_knows_its_relaxation_time():
    def network(table):
        return long_run(
            Network.of([previous("x", TWO), Variable("x", TWO, ("previous x",), table)])
        )

    world = Trajectory(network(np.eye(2)[::-1]), {}, ["x"], np.random.default_rng(0))
    assert np.diff(np.concatenate([world.draw(3)["x"] for _ in range(9)])).all()
    slow = network(np.array([[0.999, 0.001], [0.009, 0.991]]))
    assert relaxation_rounds(slow, {}) == pytest.approx(100)
