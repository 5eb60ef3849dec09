"""Costs that sensors share, in every search and every certifier, against their definition."""

from contextlib import suppress
from dataclasses import replace

import numpy as np
import pytest

from mdrgen.backend.table.decode import decode
from mdrgen.common.errors import PromiseError
from mdrgen.common.progress import quiet
from mdrgen.network.analysis.counts import counts_of
from mdrgen.network.analysis.odds import odds_of
from mdrgen.network.certify.counted import certify_counted
from mdrgen.network.certify.enumeration import certify_enumerated
from mdrgen.network.certify.error_rates import measure_error_rates
from mdrgen.network.certify.large import certify_summed
from mdrgen.network.problem.problem import SharedCost
from mdrgen.network.search.counts.always import counted_candidates
from mdrgen.program.settings import Settings
from mdrgen.program.walk import walk
from mdrgen.project.compiler import compile_deployment, solve
from mdrgen.project.deployment import load_deployment
from tests.common.time_models import TimeModel, TimeSensor
from tests.error_limits.problems import least_possible, small_problem
from tests.large.families import assert_same, detectors, symmetric
from tests.search.brute import cost_of, optimum, worlds
from tests.support import random_problem

PROMISES = [Settings(bound=0.1), Settings(alarm=0.4, margin=0.05), Settings(most_likely=True)]


def sharing(problem, *groups):
    """Each group is a cost, and its sensors."""
    sensors = tuple(
        replace(sensor, shared=tuple(g for g, (_, among) in enumerate(groups) if index in among))
        for index, sensor in enumerate(problem.sensors)
    )
    costs = tuple(SharedCost(f"g{g}", float(cost)) for g, (cost, _) in enumerate(groups))
    return replace(problem, sensors=sensors, shared_costs=costs)


def overlapping(problem, seed):
    rng, count = np.random.default_rng(seed), len(problem.sensors)
    groups = [(rng.integers(1, 30), rng.choice(count, size, replace=False)) for size in (2, 2, 3)]
    return sharing(problem, *groups)


def assert_true_costs(problem, solution):
    table = worlds(problem)
    read = walk(decode(solution.table, problem), np.array(list(table))).read
    costs = np.array([cost_of(problem, set(np.flatnonzero(row))) for row in read])
    mean = costs @ [mass for mass, _ in table.values()]
    assert solution.certificate.expected_cost == pytest.approx(mean)
    assert solution.certificate.worst_cost == pytest.approx(costs.max())


@pytest.mark.parametrize("seed", range(12))
def test_the_least_cost_is_exact(seed):
    settings = replace(PROMISES[seed % 3], minimize="cost")
    shape = {"sensors": 6} if seed % 2 else {"sensors": 4, "silence": True, "peers": seed % 3}
    problem = overlapping(random_problem(seed, settings, **shape), seed)
    with suppress(PromiseError):
        solution = solve(problem)
        assert solution.optimal
        assert solution.certificate.expected_cost == pytest.approx(optimum(problem, "cost"))
        assert_true_costs(problem, solution)


@pytest.mark.parametrize("seed", range(4))
def test_a_merged_table_stays_near_the_least_cost(seed):
    problem = overlapping(detectors(6, Settings(), seed=seed), seed)
    solution = solve(problem)
    assert solution.certificate.expected_cost <= 1.05 * optimum(problem, "cost")
    assert_true_costs(problem, solution)


@pytest.mark.parametrize("seed", range(4))
def test_the_least_cost_under_limits_on_errors_is_exact(seed):
    problem = overlapping(small_problem(seed), seed).with_settings(minimize="cost")
    solution = solve(problem)
    assert solution.certificate.expected_cost == pytest.approx(least_possible(problem))
    assert_true_costs(problem, solution)


@pytest.mark.slow
def test_a_controller_pays_for_a_group_once_in_a_round(tmp_path):
    """Two free sensors on one rail are one sensor of four states, at the rail's cost."""
    weak = np.array([[0.8, 0.2], [0.2, 0.8]])
    both = np.array([np.kron(row, row) for row in weak])
    settings = {"errors": 0.1, "wake_cost": 1, "longest_sleep": 4}
    pair = TimeModel([(0.02, 0.03)], [TimeSensor(0, weak)] * 2, settings).write(tmp_path / "pair")
    pair.write_text(pair.read_text() + '[groups.rail]\nsensors = ["s0", "s1"]\ncost = 20\n')
    one = TimeModel([(0.02, 0.03)], [TimeSensor(20, both)], settings).write(tmp_path / "one")
    shared, merged = (
        compile_deployment(load_deployment(path)).motes[0].solution.certificate
        for path in (pair, one)
    )
    assert shared.worst_cost == merged.worst_cost == 21
    assert shared.expected_cost == pytest.approx(merged.expected_cost, rel=0.03)
    assert sum(shared.read_rates) > 1.2 * shared.shared_rates[0]


def test_a_risk_avoids_a_dear_group():
    plain = detectors(7, Settings(alarm=0.5, risk=0.1, minimize="cost"))
    favourite = int(np.argmax(solve(plain).certificate.read_rates))
    problem = sharing(plain, (1000, [favourite, (favourite + 1) % 7]))
    solution = solve(problem)
    assert solution.certificate.shared_rates[0] < 0.2
    assert_true_costs(problem, solution)


@pytest.mark.parametrize(
    ("kind", "groups"),
    [
        ("classes", [(7, range(4)), (3, range(8))]),
        ("classes", [(7, [0, 1]), (7, [2, 3]), (2, [4, 5, 6, 7])]),
        ("classes", [(5, [i, 7]) for i in range(4)]),
        ("private", [(4, [i, i + 4]) for i in range(4)]),
        ("peers", [(4, range(6))]),
        ("one reply", [(9, [0, 1])]),
    ],
)
def test_counting_alike_sensors_agrees_with_listing(kind, groups):
    problem = sharing(symmetric(kind, 2, Settings(minimize="cost"))[0], *groups)
    counts = counts_of(problem)
    assert len(counts.groups) < len(problem.sensors)
    candidates = counted_candidates(counts, quiet)
    assert candidates
    for candidate in candidates:
        listed = certify_enumerated(problem, candidate.diagram)
        assert_same(certify_counted(counts, candidate.diagram), listed)
        assert listed.expected_cost <= candidate.cost + 1e-9
        if candidate.optimal:
            assert candidate.cost == pytest.approx(solve(problem).certificate.expected_cost)


def test_the_other_certifiers_agree_with_listing():
    problem = overlapping(detectors(7, Settings(most_likely=True), failure=0.1), 1)
    solution = solve(problem)
    diagram, listed = decode(solution.table, problem), solution.certificate
    summed = certify_summed(problem, odds_of(problem), diagram)
    for other in (summed, measure_error_rates(problem, diagram)):
        assert other.shared_rates == pytest.approx(listed.shared_rates)
        assert other.expected_cost == pytest.approx(listed.expected_cost)
