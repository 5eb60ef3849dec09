"""Limits on what unread sensors can change."""

from dataclasses import replace

import numpy as np
import pytest

from mdrgen.backend.table.decode import decode
from mdrgen.common.errors import CheckError, TooLargeError
from mdrgen.network.analysis.ranges import ranges_of
from mdrgen.network.certify.crosscheck import check_ranges
from mdrgen.network.certify.large import certify_bounded
from mdrgen.network.problem.reference import grid_readings, tabulate
from mdrgen.network.search.bounded import by_swing
from mdrgen.program.settings import Settings
from mdrgen.project.compiler import solve
from tests.large.families import chain, detectors, failure_rates, flag, posed
from tests.support import random_problem


def limits_and_truth(problem, near):
    reference, ranges = tabulate(problem), ranges_of(problem, near)
    possible = np.flatnonzero(reference.mass)
    readings = grid_readings(problem, possible)[:, list(ranges.sensors)]
    return (*ranges.limits(readings), reference.posterior[possible])


@pytest.mark.parametrize("seed", range(40))
def test_limits_hold_every_reference(seed):
    problem = random_problem(seed, sensors=6, silence=seed % 2, peers=seed % 3)
    if seed % 4 == 0:
        hidden = {v.name for v in problem.network} - {s.variable for s in problem.sensors}
        state = int(problem.network["v0"].table.argmax())
        problem = replace(problem, given={"v0": state} if "v0" in hidden else {})
    low, high, truth = limits_and_truth(problem, range(seed % 4))
    assert (low <= truth).all() and (truth <= high).all()


def test_limits_are_reached_along_a_chain():
    low, high, truth = limits_and_truth(chain(9, Settings(), (0.1, 0.8), failure=0.1), [3, 4])
    assert (low.min(), high.max()) == pytest.approx((truth.min(), truth.max()), abs=1e-9)


@pytest.mark.parametrize(
    "problem",
    [
        detectors(8, Settings(), weak=60),
        detectors(4, Settings(alarm=0.5, margin=0.05), weak=60, failure=0.1),
        chain(200, Settings()),
        chain(60, Settings(most_likely=True, margin=0.02)),
    ],
)
def test_weak_far_sensors_are_left_unread(problem):
    solution = solve(problem)
    assert solution.certificate.guarantee == "always"
    assert np.count_nonzero(solution.certificate.read_rates) <= 12
    assert failure_rates(problem, decode(solution.table, problem), 2000) == [0, 0]


def test_a_table_that_ignores_the_far_sensors_is_refused():
    strong = detectors(5, Settings())
    diagram = decode(solve(strong).table, strong)
    assert certify_bounded(strong, diagram).worst_error <= 0.05
    with pytest.raises(CheckError, match="the other sensors can move the reference"):
        certify_bounded(detectors(5, Settings(), weak=200), diagram)


def test_limits_that_are_too_narrow_do_not_pass():
    problem = chain(9, Settings())
    ranges = ranges_of(problem, [4])
    check_ranges(problem, ranges)
    with pytest.raises(CheckError, match="inference disagrees"):
        check_ranges(problem, replace(ranges, likelihoods=ranges.likelihoods / 2))


def test_limits_are_given_up_once_they_take_too_much_work(monkeypatch):
    monkeypatch.setattr("mdrgen.network.analysis.ranges._MOST_WORK", 100)
    monkeypatch.setattr("mdrgen.network.analysis.ranges._ALLOWANCE", 0)
    with pytest.raises(TooLargeError):
        ranges_of(chain(30, Settings()), [15])


def test_of_sensors_that_say_nothing_alone_the_nearest_comes_first():
    causes = [flag(name, (), 0.3) for name in "xabc"]
    either = [[0.1, 0.8], [0.8, 0.9]]
    sensors = [flag(f"s{pair}", (*pair,), either) for pair in ("bc", "ab", "xa")]
    assert by_swing(posed(causes + sensors, Settings())) == [2, 1, 0]
