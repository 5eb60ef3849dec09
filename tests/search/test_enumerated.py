import re
from dataclasses import replace

import numpy as np
import pytest

from mdrgen.backend.table.decode import decode
from mdrgen.common import jit
from mdrgen.common.errors import PromiseError
from mdrgen.network.model.network import Network, Variable
from mdrgen.network.problem.problem import Problem, Sensor
from mdrgen.network.search.accept import acceptable
from mdrgen.network.search.answers import shared_answers
from mdrgen.network.search.enumerated import anneal as polish
from mdrgen.network.search.enumerated import candidates, optimal_tree
from mdrgen.program.settings import Settings, Target
from mdrgen.project.compiler import solve
from tests.common.networks import Case, detectors, grid
from tests.search.brute import optimum, worlds
from tests.support import random_problem

PROMISES = [
    Settings(),
    Settings(bound=0.15),
    Settings(most_likely=True),
    Settings(most_likely=True, margin=0.1),
    Settings(alarm=0.5),
    Settings(alarm=0.5, margin=0.1),
]


def varied(seed, **settings):
    """Every kind of promise, with and without zeros, silence and peers."""
    promise = replace(PROMISES[seed % 6], **settings)
    shape = {"zeros": 0.25 * (seed // 6 % 2), "silence": seed // 12 % 2, "peers": seed // 24 % 3}
    problem = random_problem(seed, promise, **shape)
    if promise.alarm is None:
        return problem
    highest = max(reference[0] for _, reference in worlds(problem).values())
    return replace(problem, settings=replace(promise, alarm=max(0.8 * highest, 1e-10)))


def with_settings(problem, **settings):
    return replace(problem, settings=replace(problem.settings, **settings))


@pytest.mark.parametrize("seed", range(72))
def test_cost_and_leaves_are_the_optimum_and_the_default_is_near_it(seed):
    problem = varied(seed)
    cheapest = solve(with_settings(problem, minimize="cost"))
    if problem.promise.answer == "bits" and problem.promise.margin and not cheapest.optimal:
        # The optimum never changes its alarm, so a narrower margin was used.
        assert optimum(problem, "cost") == 0
        return
    assert cheapest.optimal
    assert cheapest.certificate.expected_cost == pytest.approx(optimum(problem, "cost"), abs=1e-9)
    fewest = solve(with_settings(problem, minimize="leaves"))
    assert fewest.optimal
    assert fewest.certificate.leaves == optimum(problem, "leaves")
    default, smallest = solve(problem), solve(with_settings(problem, minimize="flash"))
    assert not default.optimal
    assert default.certificate.expected_cost <= 1.05 * cheapest.certificate.expected_cost + 1e-12
    assert smallest.table.flash_bytes <= default.table.flash_bytes
    assert len(smallest.table.data) <= len(default.table.data)


@pytest.mark.parametrize("joint", [False, True])
@pytest.mark.parametrize("seed", range(6))
def test_several_inferred_variables(seed, joint):
    problem = random_problem(seed, Settings(bound=0.1, joint=joint, minimize="cost"))
    problem = replace(problem, targets=(Target("v0"), Target("v1")))
    assert solve(problem).certificate.expected_cost == pytest.approx(optimum(problem, "cost"))


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(24))
def test_merged_diagrams_keep_the_promise_with_zeros_silence_and_peers(seed):
    promise = Settings(bound=0.08, minimize="flash" if seed % 4 == 0 else None)
    problem = random_problem(seed, promise, sensors=7, silence=seed % 2, peers=seed % 3)
    assert solve(problem).certificate.worst_error <= 0.08


def test_readings_that_matter_only_together_are_read():
    states = ("false", "true")
    parity = np.eye(2)[np.indices((2, 2, 2)).sum(0) % 2]
    coins = [Variable(name, states, (), np.array([0.5, 0.5])) for name in "abc"]
    network = Network.of([*coins, Variable("odd", states, tuple("abc"), parity)])
    solution = solve(Problem(network, {}, (Target("odd", 1),), tuple(map(Sensor, "abc"))))
    assert solution.certificate.expected_reads == 3
    assert solution.table.nodes == 5


@pytest.mark.slow
def test_merging_makes_a_large_tree_small(monkeypatch):
    monkeypatch.setattr("mdrgen.network.search.scores.always.candidates", lambda task: [])
    case = Case("", detectors(12, 5), "x", "true")
    tree, merged = solve(case.problem(Settings(minimize="leaves"))), solve(case.problem(Settings()))
    assert merged.table.nodes < tree.certificate.leaves / 4


def test_a_table_that_reads_nothing_gives_the_nearest_code():
    problem = Case("", detectors(0, 0), "x", "true").problem(Settings())
    assert decode(solve(problem).table, problem).answers == ((round(0.2 * 255),),)


@pytest.mark.slow
def test_the_greedy_tree_keeps_the_promise_and_is_nearly_optimal(monkeypatch):
    problem = Case("", grid(5, 1), "h1", "true").problem(Settings(minimize="cost"))
    exact = solve(problem)
    monkeypatch.setattr(candidates, "MOST_ASSIGNMENTS", 3**5)
    monkeypatch.setattr(optimal_tree, "MOST_ASSIGNMENTS", 3**5)
    solution = solve(problem)
    assert not solution.optimal
    assert solution.certificate.expected_cost <= 1.1 * exact.certificate.expected_cost


@pytest.mark.parametrize("seed", [0, 7, 38, 67])
def test_compiled_and_interpreted_kernels_give_the_same_bytes(seed, monkeypatch):
    problem = varied(seed)
    monkeypatch.setattr(jit.Kernel, "sized", lambda self, steps: self._function)
    interpreted = solve(problem).table
    monkeypatch.undo()
    monkeypatch.setattr(jit, "WORTH_COMPILING", -1)
    assert solve(problem).table == interpreted


def many_states(inferred, arities, settings):
    rng = np.random.default_rng(0)

    def variable(name, count, parents, rows):
        states = tuple(f"s{i}" for i in range(count))
        return Variable(name, states, parents, rng.dirichlet([0.3] * count, rows))

    sensors = [variable(f"d{i}", arity, ("x",), inferred) for i, arity in enumerate(arities)]
    network = Network.of([variable("x", inferred, (), None), *sensors])
    read = tuple(Sensor(sensor.name) for sensor in sensors)
    return Problem(network, {}, (Target("x"),), read, (), settings)


@pytest.mark.parametrize("settings", [Settings(bound=0.1), Settings(most_likely=True, margin=0.1)])
def test_answers_are_shared_by_first_fit(settings):
    references = np.random.default_rng(0).dirichlet([0.3] * 5, 200)
    accepted = acceptable(many_states(5, [], settings), references, references)
    labels, low, high = shared_answers(accepted.coding, accepted.low, accepted.high)
    assert (accepted.low <= low[labels]).all() and (high[labels] <= accepted.high).all()
    mergeable = accepted.coding.feasible(
        np.maximum(low[:, None], low), np.minimum(high[:, None], high)
    )
    assert np.array_equal(mergeable, np.eye(len(low)))


@pytest.mark.parametrize(("inferred", "arities"), [(3, [100, 2, 2, 2]), (1000, [2] * 7)])
def test_a_sensor_or_an_answer_may_have_many_states(inferred, arities):
    assert solve(many_states(inferred, arities, Settings())).certificate.worst_error <= 0.05


def test_a_plan_too_large_to_polish_is_still_a_table(monkeypatch):
    monkeypatch.setattr(polish, "_MOST_INTERVALS", 10)
    monkeypatch.delattr(polish, "anneal")
    assert solve(many_states(4, [9, 2, 2], Settings())).certificate.worst_error <= 0.05


@pytest.mark.slow
def test_a_cap_on_flash_gives_the_cheapest_table_that_fits():
    problem = Case("", grid(5, 2), "h1", "true").problem(Settings(bound=0.03))
    cheapest = solve(with_settings(problem, minimize="cost"))
    default, smallest = solve(problem), solve(with_settings(problem, minimize="flash"))
    assert len(smallest.table.data) <= len(default.table.data) < len(cheapest.table.data)
    for free in (cheapest, default, smallest):
        capped = solve(with_settings(problem, flash=len(free.table.data)))
        assert len(capped.table.data) <= len(free.table.data)
        assert capped.certificate.expected_cost <= free.certificate.expected_cost + 1e-9


def test_too_little_flash_is_refused_with_a_bound_that_fits():
    problem = Case("", grid(3, 2), "h1", "true").problem(Settings(bound=0.01, flash=16))
    with pytest.raises(PromiseError, match="flash = 16") as refusal:
        solve(problem)
    bound = float(re.search(r"tightest bound found to fit is ([\d.]+)", str(refusal.value))[1])
    assert len(solve(with_settings(problem, bound=bound)).table.data) <= 16


def test_a_bound_finer_than_the_codes_is_refused_with_settings_that_work():
    problem = Case("", grid(3, 2), "h1", "true").problem(Settings(bound=0.001))
    with pytest.raises(PromiseError, match="bits = 16") as refusal:
        solve(problem)
    bound = float(re.search(r"bound = ([\d.]+)", str(refusal.value))[1])
    assert solve(with_settings(problem, bound=bound)).certificate.worst_error <= bound
    assert solve(with_settings(problem, bits=16)).certificate.worst_error <= 0.001


def test_an_alarm_that_cannot_be_raised_is_refused_with_the_highest_posterior():
    problem = Case("", detectors(1, 0), "x", "true").problem(Settings(alarm=0.99))
    highest = max(reference[0] for _, reference in worlds(problem).values())
    with pytest.raises(PromiseError, match=f"x=true.*{highest:.6g}"):
        solve(problem)
