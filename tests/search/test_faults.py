"""Wrong answers, misleading advice and long waits that the first release had."""

import os
import re
from dataclasses import replace

import numpy as np
import pytest

from mdrgen.backend.table.decode import decode
from mdrgen.common.errors import CheckError, PromiseError
from mdrgen.common.progress import quiet
from mdrgen.common.text import percent, rounded_down, rounded_up
from mdrgen.common.threads import usable_cores
from mdrgen.network.model.network import Count, Variable
from mdrgen.network.problem.reference import enumerable, tabulate
from mdrgen.network.search.enumerated.candidates import Job
from mdrgen.network.search.enumerated.cells import cells_of
from mdrgen.network.search.scores.intervals import summed_candidates
from mdrgen.network.search.task import Task
from mdrgen.program.settings import Settings, Target
from mdrgen.project import compiler
from mdrgen.project.compiler import solve
from tests.large.families import detectors, flag, posed, witnesses
from tests.support import run


def test_an_alarm_with_a_margin_can_still_be_raised():
    """The highest posterior is 0.089, so never raising it would keep the promise."""
    problem = witnesses(1, Settings(alarm=0.08, margin=0.02), (0.01, 0.976), prior=0.001)
    assert set(decode(solve(problem).table, problem).answers) == {(0,), (1,)}


def test_a_constant_answer_is_blamed_on_the_bound_and_the_advice_works(tmp_path):
    model = tmp_path / "m.kb"
    model.write_text(
        "variable x. variable s. x -> s. p(x) = 0.001. p(s | x) = 0.976. p(s | ~x) = 0.01."
    )
    question = ("compile", model, "--infer", "x=true", "--sensors", "s", "-o", tmp_path / "out")
    summary = run(*question).stdout
    assert "the bound 0.05 is too wide" in summary and "no sensor matters" not in summary
    for key, value in (ways := re.findall(r"(bound|alarm) = ([\d.]*\d)", summary)):
        assert "1.00 of 1" in run(*question, f"--{key}", value).stdout
    assert len(ways) == 2


def test_a_rejected_table_that_claimed_always_is_our_own_fault(monkeypatch):
    def reject(*_):
        raise CheckError("the table breaks its promise")

    monkeypatch.setattr(compiler, "certify", reject)
    with pytest.raises(CheckError, match="a fault in mdrgen") as raised:
        solve(witnesses(30))
    assert "risk" not in raised.value.message


def test_a_cap_on_flash_is_met_if_any_strategy_meets_it():
    rates = [(0.2, 0.7), (0.3, 0.6), (0.1, 0.5)]
    sensors = [flag(f"s{i}", ("x",), rates[i % 3]) for i in range(27)]
    problem = posed([flag("x", (), 0.3), *sensors], Settings())
    tables = (
        t for one in summed_candidates(problem, Task(problem).odds) for t in one.tables(problem)
    )
    smallest = min(len(table.data) for table in tables)
    assert len(solve(problem.with_settings(flash=smallest)).table.data) <= smallest


@pytest.mark.parametrize("seed", range(2))
def test_annealing_never_gives_more_flash_than_it_started_from(seed):
    problem = detectors(11, Settings(), seed=seed)
    reference = tabulate(problem)
    job = Job.of(cells_of(problem, reference.mass, reference.posterior))
    tree = job.routed(job.best_tree("roughly", quiet)[0])
    starts = [one for one in [tree, *job.layered_starts(tree)] if one.cost <= 1.049 * tree.cost]
    least = min(job.candidate(one).tables(problem)[0].flash_bytes for one in starts)
    assert len(starts) > 1 and solve(problem).table.flash_bytes <= least


def test_an_alarm_that_one_state_cannot_reach_names_the_others():
    cause = Variable("x", ("a", "b", "c"), (), np.array([0.5, 0.49, 0.01]))
    problem = posed([cause, flag("s", ("x",), [0.1, 0.9, 0.5])], Settings(alarm=0.6))
    with pytest.raises(PromiseError, match="as in x=a or x=b"):
        solve(replace(problem, targets=(Target("x"),)))


def test_stated_limits_round_outward():
    assert (rounded_up(0.0499626, 4), rounded_up(0.05 + 1e-17, 4)) == (0.04997, 0.05)
    assert rounded_down(0.99999, 4) == 0.9999
    assert (percent(0.9996), percent(1.0)) == ("99.96%", "100%")


@pytest.mark.skipif(not hasattr(os, "sched_setaffinity"), reason="needs a choice of cores")
def test_only_the_allowed_cores_count():
    allowed = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {min(allowed)})
    try:
        assert usable_cores() == 1
    finally:
        os.sched_setaffinity(0, allowed)


def wide_sensors():
    table, states = np.random.default_rng(0).dirichlet([1] * 4096, 2), (*map(str, range(4096)),)
    sensors = [Variable(name, states, ("x",), table) for name in ("s0", "s1")]
    return posed([flag("x", (), 0.3), *sensors], Settings())


def half_of_4000():
    members = [flag(f"s{i}", (), 0.5) for i in range(4000)]
    names, enough = tuple(member.name for member in members), Count(2000, ((1,),) * 4000)
    return posed([*members, Variable("x", ("false", "true"), names, enough)], Settings())


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (wide_sensors, "s0 has 4,096"),
        (half_of_4000, "2,000 of 4,000"),
        (lambda: witnesses(20_000), "20,000 sensors"),
    ],
)
def test_an_oversize_problem_is_refused_before_any_search(make, cause):
    steps = []
    with pytest.raises(PromiseError, match=cause):
        solve(make(), steps.append)
    assert not steps


def test_readings_are_not_listed_where_inference_would_take_minutes():
    causes = [flag(f"h{i}", (), 0.3) for i in range(20)]
    rng, either = np.random.default_rng(0), np.linspace(0.1, 0.9, 2**8).reshape([2] * 8)
    parents = [tuple(f"h{i}" for i in rng.permutation(20)[:8]) for _ in range(22)]
    sensors = [flag(f"s{i}", names, either) for i, names in enumerate(parents)]
    assert not enumerable(posed(causes + sensors, Settings(), "h0"))
    assert enumerable(detectors(24, Settings()))
