"""The reference against sums over every world, silence included."""

from dataclasses import replace
from itertools import product

import numpy as np
import pytest

from mdrgen.common.errors import InputError, TooLargeError
from mdrgen.network.model.network import Network, Variable
from mdrgen.network.problem.problem import Peer, Problem, Sensor
from mdrgen.network.problem.reference import (
    channel_outcomes,
    draw,
    enumerable,
    evaluate,
    grid_readings,
    grid_shape,
    tabulate,
)
from mdrgen.program.sensors import SILENT
from mdrgen.program.settings import Settings, Target
from tests.support import random_problem


def every_row(problem):
    return grid_readings(problem, np.arange(np.prod(grid_shape(problem), dtype=int)))


def chance_of_silence(problem, row):
    chance = 1.0
    for channel in problem.channels:
        loss = problem.loss(channel[0])
        failures = [problem.sensors[s].failure for s in channel]
        each = [f if row[s] < 0 else 1 - f for s, f in zip(channel, failures, strict=True)]
        chance *= (1 - loss) * np.prod(each) + loss * all(row[s] < 0 for s in channel)
    return chance


def by_worlds(problem, rows):
    network = problem.network
    worlds = np.array(list(product(*(range(len(v.states)) for v in network))))
    state = dict(zip(network.names(), worlds.T, strict=True))
    weight = np.prod([v.table[tuple(state[n] for n in (*v.parents, v.name))] for v in network], 0)
    for name, known in problem.given.items():
        weight *= state[name] == known
    weight /= weight.sum()
    events = np.array([np.all([state[n] == s for n, s in out], 0) for out in problem.outputs])
    mass, posterior = [], []
    for row in rows:
        fits = weight * chance_of_silence(problem, row)
        for sensor, reading in zip(problem.sensors, row, strict=True):
            fits = fits * ((state[sensor.variable] == reading) | (reading < 0))
        mass.append(fits.sum())
        posterior.append(events @ fits / (fits.sum() or 1))
    return np.array(mass), np.array(posterior)


def assert_exact(problem):
    rows = every_row(problem)
    mass, posterior = by_worlds(problem, rows)
    for found in (tabulate(problem), evaluate(problem, rows)):
        assert np.array_equal(found.mass > 0, mass > 0)
        np.testing.assert_allclose(found.mass, mass, rtol=1e-10)
        np.testing.assert_allclose(found.posterior, posterior, atol=1e-12)
    assert mass.sum() == pytest.approx(1)


def witnesses(count, table, failure=0.0):
    cause = Variable("x", ("no", "yes"), (), np.array([0.7, 0.3]))
    states = tuple(f"s{i}" for i in range(len(table[0])))
    seen = [Variable(f"w{i}", states, ("x",), np.array(table)) for i in range(count)]
    sensors = tuple(Sensor(variable.name, failure=failure) for variable in seen)
    return Problem(Network.of([cause, *seen]), {}, (Target("x", 1),), sensors)


@pytest.mark.parametrize("seed", range(24))
def test_random_problems(seed):
    assert_exact(random_problem(seed, silence=seed % 4 > 0, peers=seed % 3))


@pytest.mark.parametrize("joint", [False, True])
def test_targets_that_are_read_given_or_repeated(joint):
    problem = random_problem(5, Settings(joint=joint), sensors=3, zeros=0, silence=True, peers=1)
    read = problem.sensors[0].variable
    targets = (Target("v0"), Target(read), Target("v1", 1), Target("v0", 0))
    assert_exact(replace(problem, targets=targets))
    assert_exact(replace(problem, targets=targets, given={"v0": 0}))
    assert_exact(replace(problem, targets=targets, given={read: 1}))


def test_no_sensors():
    assert_exact(replace(random_problem(1), sensors=()))


def test_a_lost_reply_comes_last_and_once():
    problem = witnesses(2, [[0.9, 0.1], [0.2, 0.8]])
    for failures, count in (((0, 0), 5), ((0.1, 0), 7), ((0.1, 0.1), 9)):
        sensors = tuple(Sensor(f"w{i}", 1, failure, 0) for i, failure in enumerate(failures))
        asked = replace(problem, sensors=sensors, peers=(Peer("p"),))
        outcomes = channel_outcomes(asked, (0, 1)).tolist()
        assert len(outcomes) == count == outcomes.index([SILENT, SILENT]) + 1
        assert outcomes[:2] == [[0, 0], [0, 1]]
        assert_exact(asked)


def test_silence_that_the_model_forbids_is_impossible():
    found = evaluate(witnesses(2, [[0.9, 0.1], [0.2, 0.8]]), np.array([[SILENT, 1]]))
    assert found.mass[0] == 0 and found.posterior[0, 0] == 0


@pytest.mark.parametrize(("count", "peers"), [(12, 0), (18, 1), (17, 4)])
def test_a_grid_of_many_blocks(count, peers):
    problem = random_problem(count, sensors=count, peers=peers, silence=True)
    problem = replace(
        witnesses(count, [[0.9, 0.1], [0.2, 0.8]]),
        sensors=tuple(
            Sensor(f"w{i}", 1, 0.1 * (not peers or i == 3), i * peers // count if peers else None)
            for i in range(count)
        ),
        peers=problem.peers,
    )
    whole = tabulate(problem)
    rows = np.random.default_rng(0).integers(len(whole.mass), size=3000)
    some = evaluate(problem, grid_readings(problem, rows))
    np.testing.assert_allclose(whole.mass[rows], some.mass, rtol=1e-10)
    np.testing.assert_allclose(whole.posterior[rows], some.posterior, atol=1e-12)
    assert whole.mass.sum() == pytest.approx(1)


def test_tiny_likelihoods_stay_possible():
    problem = witnesses(5, [[1, 1e-100, 0], [1, 2e-100, 0]], failure=0.1)
    rows = every_row(problem)
    odds = 0.3 * 2.0 ** (rows == 1).sum(axis=1)
    possible = ~(rows == 2).any(axis=1)
    for found in (tabulate(problem), evaluate(problem, rows)):
        assert np.array_equal(found.mass > 0, possible)
        np.testing.assert_allclose(found.posterior[:, 0], possible * odds / (odds + 0.7))


def test_too_many_combinations_are_refused():
    problem = witnesses(300, [[0.9, 0.1], [0.2, 0.8]])
    assert not enumerable(problem)
    with pytest.raises(TooLargeError):
        tabulate(problem)
    assert evaluate(problem, np.ones((1, 300), int)).posterior[0, 0] == pytest.approx(1)


@pytest.mark.parametrize("seed", range(4))
def test_draws_follow_the_reference(seed):
    problem = random_problem(seed, sensors=3, silence=True, peers=seed % 2)
    situation = {"v0": int(problem.network["v0"].table.argmax())}
    drawn = draw(problem, 40_000, np.random.default_rng(seed), situation)
    mass = tabulate(replace(problem, given=situation)).mass
    seen = np.array([(drawn == row).all(axis=1).mean() for row in every_row(problem)])
    assert not seen[mass == 0].any()
    np.testing.assert_allclose(seen, mass, atol=0.01)


def test_a_situation_cannot_overrule_what_is_given():
    problem = replace(witnesses(1, [[0.9, 0.1], [0.2, 0.8]]), given={"x": 0})
    with pytest.raises(InputError, match="impossible"):
        draw(problem, 1, np.random.default_rng(0), {"x": 1})
