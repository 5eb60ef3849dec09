"""Inference, d-separation and sampling against pyAgrum and closed forms."""

import tracemalloc
from dataclasses import replace
from itertools import product
from math import comb, log

import numpy as np
import pyagrum
import pytest

from mdrgen.common.errors import InputError, TooLargeError
from mdrgen.network.formats import read_network
from mdrgen.network.model.combinations import tabular
from mdrgen.network.model.independence import d_separated
from mdrgen.network.model.inference import log_joint, log_joint_rows, marginals, posterior
from mdrgen.network.model.network import Count, Network, Variable
from mdrgen.network.model.sampling import sample
from tests.common.agrum import to_pyagrum
from tests.support import SHARED, needs_shared, random_network

FLAG = ("false", "true")


def flag(name, parents, true):
    true = np.array(true)
    return Variable(name, FLAG, tuple(parents), np.stack([1 - true, true], axis=-1))


def at_least(name, needed, parents):
    return Variable(name, FLAG, tuple(parents), Count(needed, ((1,),) * len(parents)))


def whole_joint(network):
    made = to_pyagrum(network)
    joint = pyagrum.Tensor()
    for name in network.names():
        joint = joint * made.cpt(name)
    return joint.reorganize(list(network.names())[::-1]).toarray()


def possible_evidence(network, rng, count):
    names = rng.choice(list(network.names()), count, replace=False).tolist()
    return {name: int(states[0]) for name, states in sample(network, 1, rng, names=names).items()}


@pytest.mark.parametrize("seed", range(20))
def test_posteriors_agree_with_pyagrum(seed):
    rng = np.random.default_rng(seed)
    network = random_network(rng, 22, most_states=4, zeros=0.25)
    given = possible_evidence(network, rng, seed % 6)
    engine = pyagrum.LazyPropagation(to_pyagrum(network))
    engine.setEvidence(given)
    shuffled = Network.of(network[name] for name in rng.permutation(list(network.names())).tolist())
    for name, found in marginals(shuffled, network.names(), given).items():
        expected = engine.posterior(name).toarray()
        assert np.array_equal(found > 0, expected > 0)
        np.testing.assert_allclose(found, expected, atol=1e-12)
        np.testing.assert_allclose(posterior(shuffled, [name], given), expected, atol=1e-12)


@pytest.mark.parametrize("seed", range(30))
def test_rows_with_names_that_repeat_or_are_given(seed):
    rng = np.random.default_rng(seed)
    network = random_network(rng, 6, zeros=0.2)
    names, joint = list(network.names()), whole_joint(network)
    state = dict(zip(names, np.indices(joint.shape), strict=True))
    given = possible_evidence(network, rng, seed % 3)
    for name, known in given.items():
        joint = joint * (state[name] == known)
    asked, observed = rng.choice(names, seed % 4).tolist(), rng.choice(names, 4).tolist()
    sizes = [len(network[name].states) for name in observed]
    rows = rng.integers(rng.integers(-1, 1, 4), sizes, (20, 4))
    found = np.exp(log_joint_rows(network, asked, observed, rows, given))
    for row, table in zip(rows, found, strict=True):
        for index in np.ndindex(table.shape):
            pairs = zip([*asked, *observed], [*index, *row], strict=True)
            fits = np.all([(state[name] == s) | (s < 0) for name, s in pairs], axis=0)
            assert table[index] == pytest.approx(joint[fits].sum() / joint.sum(), rel=1e-10, abs=0)


def test_d_separation_agrees_with_pyagrum():
    rng = np.random.default_rng(1)
    verdicts = []
    for _ in range(30):
        network = random_network(rng, 12)
        made = to_pyagrum(network)
        for _ in range(20):
            x, y, *zs = rng.permutation(list(network.names()))[: rng.integers(2, 9)].tolist()
            verdicts.append(d_separated(network, [x], [y], zs))
            assert verdicts[-1] == made.isIndependent([x], [y], zs)
    assert 50 < sum(verdicts) < 550


@pytest.mark.parametrize("seed", range(8))
def test_samples_follow_the_posterior(seed):
    rng = np.random.default_rng(seed)
    network = random_network(rng, 5, most_states=2 + seed % 4, zeros=0.3)
    given = possible_evidence(network, rng, seed % 3)
    expected = posterior(network, list(network.names()), given)
    seen = np.zeros(expected.shape)
    np.add.at(seen, tuple(sample(network, 50_000, rng, given).values()), 1 / 50_000)
    assert not seen[expected == 0].any()
    np.testing.assert_allclose(seen, expected, atol=0.01)


@pytest.mark.parametrize(("states", "dtype"), [(1, "int8"), (128, "int8"), (300, "int16")])
def test_few_and_many_states(states, dtype):
    labels = tuple(map(str, range(states)))
    first = Variable("a", labels, (), np.full(states, 1 / states))
    network = Network.of([first, Variable("b", labels, ("a",), np.eye(states)[::-1])])
    drawn = sample(network, 9000, np.random.default_rng(0))
    assert drawn["a"].dtype == dtype
    assert set(drawn["a"].tolist()) == set(range(states))
    assert np.array_equal(drawn["b"], states - 1 - drawn["a"])
    assert posterior(network, ["a"], {"b": 0})[-1] == 1


@pytest.mark.parametrize("needed", range(6))
def test_a_combination_counts_its_matches(needed):
    members = [Variable(f"m{i}", ("a", "b", "c"), (), np.full(3, 1 / 3)) for i in range(4)]
    names, matching = [member.name for member in members], ((0,), (1, 2), (2,), (0, 2))
    taken = flag("enough_count1", (), 0.25)
    enough = Variable("enough", FLAG, tuple(names), Count(needed, matching))
    network = Network.of([enough, *members, taken])
    truth = np.zeros([3] * 4, bool)
    for states in product(range(3), repeat=4):
        truth[states] = sum(s in m for s, m in zip(states, matching, strict=True)) >= needed
    assert np.array_equal(posterior(network, [*names, "enough"])[..., 1] > 0, truth)
    assert tabular(network)[taken.name] is taken
    drawn = sample(network, 500, np.random.default_rng(0))
    assert np.array_equal(drawn["enough"], truth[tuple(drawn[name] for name in names)])


@pytest.mark.parametrize(("count", "needed"), [(70, 1), (1000, 1), (1000, 4), (1000, 1000)])
def test_many_members_with_a_common_cause(count, needed):
    rates = (0.999, 0.9999) if needed == count else (0.001, 0.004)
    members = [flag(f"m{i}", ["cause"], rates) for i in range(count)]
    enough = at_least("enough", needed, [member.name for member in members])
    network = Network.of([flag("cause", (), 0.5), *members, enough])

    def tails(n, k):
        return np.array(
            [1 - sum(comb(n, j) * p**j * (1 - p) ** (n - j) for j in range(k)) for p in rates]
        )

    found, total = marginals(network, network.names(), {"enough": 1}), tails(count, needed)
    np.testing.assert_allclose(found["cause"], total / total.sum())
    each = rates @ tails(count - 1, needed - 1) / total.sum()
    np.testing.assert_allclose([found[member.name][1] for member in members], each)
    tables = {id(variable.table): variable.table.size for variable in tabular(network)}
    assert sum(tables.values()) < 5 * count
    drawn = sample(network, 200, np.random.default_rng(0), {"enough": 1})
    assert (sum(drawn[member.name].astype(int) for member in members) >= needed).all()


@pytest.mark.parametrize("needed", [64, 65, 72, 81, 100, 120])
def test_counts_of_two_digits(needed):
    members = [flag(f"m{i}", (), 0.45) for i in range(200)]
    network = Network.of([*members, at_least("enough", needed, [m.name for m in members])])
    tail = sum(comb(200, j) * 0.45**j * 0.55 ** (200 - j) for j in range(needed, 201))
    assert posterior(network, ["enough"])[1] == pytest.approx(tail, rel=1e-10)


def test_a_long_chain():
    links = [flag(f"c{i}", [f"c{i - 1}"], [0.0001, 0.9999]) for i in range(1, 3000)]
    network = Network.of([flag("c0", (), 0.5), *links])
    found = [belief[1] for belief in marginals(network, network.names(), {"c2999": 1}).values()]
    np.testing.assert_allclose(found, 0.5 + 0.5 * 0.9998 ** np.arange(2999, -1, -1))
    assert posterior(network, ["c0"], {"c2999": 1})[1] == pytest.approx(found[0])
    assert d_separated(network, ["c0"], ["c2999"], ["c1500"])


def test_sixty_unlikely_readings():
    readings = [flag(f"r{i}", ["x"], [1e-8, 1.02e-8]) for i in range(60)]
    network = Network.of([flag("x", (), 0.5), *readings])
    given = {reading.name: 1 for reading in readings}
    expected = 1.02**60 / (1 + 1.02**60)
    assert posterior(network, ["x"], given)[1] == pytest.approx(expected, abs=1e-12)
    assert marginals(network, ["x"], given)["x"][1] == pytest.approx(expected, abs=1e-12)
    logs = log_joint_rows(network, ["x"], list(given), np.ones((1, 60), int))
    assert logs[0, 0] == pytest.approx(log(0.5) + 60 * log(1e-8))


def test_thousands_of_readings_that_pull_opposite_ways():
    """Each half alone makes a state too rare for a float, and they meet only through a link."""
    up = [flag(f"u{i}", ["a"], [0.01, 0.9]) for i in range(1000)]
    down = [flag(f"d{i}", ["b"], [0.9, 0.01]) for i in range(1000)]
    network = Network.of([flag("a", (), 0.3), flag("b", ["a"], [0, 1]), *up, *down])
    given = {reading.name: 1 for reading in [*up, *down]}
    for belief in marginals(network, ["a", "b"], given).values():
        assert belief[1] == pytest.approx(0.3, abs=1e-9)
    assert np.array_equal(log_joint(network, ["a", "b"], given) > -np.inf, np.eye(2))
    drawn = sample(network, 20_000, np.random.default_rng(0), given, ["b"])
    assert drawn["b"].mean() == pytest.approx(0.3, abs=0.02)
    half = {reading.name: 1 for reading in up}
    assert log_joint(network, ["b"], half)[0] == pytest.approx(log(7 / 3) - 1000 * log(90))
    assert posterior(network, ["a"], half | {"b": 0})[0] == 1


@pytest.mark.parametrize(
    "ask",
    [
        lambda network, given: posterior(network, ["other"], given),
        lambda network, given: marginals(network, ["other"], given),
        lambda network, given: marginals(network, [], given),
        lambda network, given: sample(network, 1, np.random.default_rng(0), given),
    ],
)
def test_impossible_evidence_is_named(ask):
    causes = [flag("lung", (), 0.1), flag("tub", (), 0.1), flag("other", (), 0.5)]
    network = Network.of([*causes, flag("either", ["lung", "tub"], [[0, 1], [1, 1]])])
    with pytest.raises(InputError, match="either=true, lung=false, tub=false is impossible"):
        ask(network, {"either": 1, "lung": 0, "tub": 0})


def rooms(width, height):
    places = list(product(range(width), range(height)))
    variables = [flag(f"fire{place}", (), 0.02) for place in places]
    for x, y in places:
        near = [(x, y), (x - 1, y), (x + 1, y), (x, y - 1), (x, y + 1)]
        fires = [f"fire{(a, b)}" for a, b in near if 0 <= a < width and 0 <= b < height]
        variables.append(at_least(f"smoke{(x, y)}", 1, fires))
    return Network.of(variables)


def test_a_grid_too_wide_as_a_whole_is_answered_in_parts():
    network = rooms(24, 20)
    found = marginals(network, network.names(), {"smoke(0, 0)": 1})
    assert found["smoke(9, 9)"][0] == pytest.approx(0.98**5)
    assert found["fire(0, 1)"][1] == pytest.approx(0.02 / (1 - 0.98**3))


def test_too_wide_is_refused_before_allocating():
    network = rooms(24, 20)
    given = {name: 1 for name in network.names() if name.startswith("smoke")}
    tracemalloc.start()
    try:
        with pytest.raises(TooLargeError, match="densely connected"):
            posterior(network, ["fire(3, 3)"], given)
        with pytest.raises(TooLargeError):
            posterior(network, list(network.names())[:40])
        assert tracemalloc.get_traced_memory()[1] < 50e6
    finally:
        tracemalloc.stop()


def test_names_change_no_bit():
    network = random_network(np.random.default_rng(3), 25)
    new = {name: f"n{99 - index}" for index, name in enumerate(network.names())}
    renamed = Network.of(
        replace(variable, name=new[variable.name], parents=tuple(map(new.get, variable.parents)))
        for variable in network
    )
    expected = posterior(network, ["v2", "v20"], {"v24": 1})
    assert np.array_equal(posterior(renamed, [new["v2"], new["v20"]], {new["v24"]: 1}), expected)


@needs_shared
@pytest.mark.parametrize("name", ["andes.bif", "water.bif", "hepar2.bif"])
def test_public_networks_under_evidence(name):
    network = read_network(SHARED / "networks" / name)
    given = possible_evidence(network, np.random.default_rng(0), 12)
    engine = pyagrum.LazyPropagation(to_pyagrum(network))
    engine.setEvidence(given)
    for variable, found in marginals(network, network.names(), given).items():
        np.testing.assert_allclose(found, engine.posterior(variable).toarray(), atol=1e-10)
