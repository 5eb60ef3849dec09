"""HiGHS does bounded work, shares a process with a caller's own solves, and its failures show."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import mdrgen
from mdrgen.common.errors import MdrgenError
from mdrgen.network.search.lagrangian import program
from mdrgen.network.search.lagrangian.program import LinearProgram

BESIDE_A_CALLER = """
import highspy
from mdrgen.network.search.lagrangian.program import LinearProgram

def theirs():
    highs = highspy.Highs()
    highs.silent()
    highs.setOptionValue("threads", 4)
    highs.minimize(highs.addIntegral(lb=1.5))
    print(highs.getObjectiveValue())

def ours():
    program = LinearProgram([2.5], [9])
    program.add(1.0, {0: 1.0}, most=9)
    print(program.solve().objective)
"""


@pytest.mark.parametrize(
    ("calls", "due"),
    [("theirs(); ours(); theirs()", "2.0 3.0 2.0"), ("ours(); theirs()", "3.0 2.0")],
)
def test_a_caller_may_use_highs_on_four_threads(calls, due):
    printed = subprocess.check_output([sys.executable, "-c", BESIDE_A_CALLER + calls], text=True)
    assert printed.split() == due.split()


def market_split(**options):
    """Equal sums of 40 random weights in each of 5 rows, which branching takes hours to settle."""
    weights = np.random.default_rng(0).integers(100, size=(5, 40))
    halves = (weights.sum(axis=1) // 2).tolist()
    found = LinearProgram(halves, halves, **options)
    for column in weights.T:
        found.add(0.0, dict(enumerate(column)), most=1)
    for row in range(5):
        found.add(1.0, {row: 1.0})
    return found


def test_a_hard_program_ends_after_the_same_work_each_time(monkeypatch):
    monkeypatch.setattr(program, "_MOST_CHECKS", 300)
    first, second = market_split().solve(), market_split().solve()
    assert first.objective > 0 and first.values.tolist() == second.values.tolist()


def test_a_failure_is_not_taken_for_no_solution():
    with pytest.raises(MdrgenError, match=r"HiGHS failed \(Time limit"):
        market_split(time_limit=0.0).solve()


@pytest.mark.slow
def test_costs_twelve_orders_of_magnitude_apart_compile():
    build = mdrgen.compile_deployment(
        mdrgen.load_deployment(Path(__file__).parent / "wide_costs/mdrgen.toml")
    )
    certificate = build.motes[0].solution.certificate
    assert max(certificate.error_rates) <= 0.2759 and certificate.accuracy >= 0.78318
