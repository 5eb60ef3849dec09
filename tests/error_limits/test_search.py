"""The priced search against an integer program over all trees, and past what can be listed."""

import tomllib
from dataclasses import replace

import numpy as np
import pytest

from mdrgen.backend.table.decode import decode
from mdrgen.common.errors import PromiseError
from mdrgen.common.progress import quiet
from mdrgen.network.model.inference import posterior
from mdrgen.network.model.sampling import sample
from mdrgen.network.problem.problem import Sensor
from mdrgen.network.search import advice
from mdrgen.network.search.lagrangian.prediction import Predictor
from mdrgen.program.diagram import answer_index
from mdrgen.program.settings import Settings, Target
from mdrgen.program.walk import walk
from mdrgen.project.compiler import solve
from tests.common.stress import outcomes
from tests.error_limits.problems import least_possible, small_problem, walked
from tests.large.families import chain, detectors, flag, posed
from tests.support import random_problem


def whole(problem):
    return replace(problem, targets=(Target(problem.targets[0].variable),))


def offered(error):
    """Return the settings in each line of a refusal that offers limits."""
    offers = []
    for line in str(error).splitlines()[1:]:
        if line.strip().startswith(("errors", "accuracy")):
            keys = tomllib.loads(line.partition(", which")[0].replace(" with ", "\n"))
            errors = keys.get("errors")
            errors = tuple(errors.items()) if isinstance(errors, dict) else errors
            offers.append(Settings(errors=errors, accuracy=keys.get("accuracy")))
    assert offers, error
    return offers


@pytest.mark.parametrize(
    ("seed", "most_silent"),
    [*((seed, None) for seed in (2, 3, 4, 7, 9, 12, 14, 16, 19, 20, 32, 37)), (13, 0), (15, 1)],
)
def test_the_cost_is_within_two_percent_of_the_least_and_the_floor_is_below_it(seed, most_silent):
    problem = small_problem(seed).with_settings(most_silent=most_silent)
    solution, least = solve(problem), least_possible(problem)
    rates, cost = walked(problem, decode(solution.table, problem))
    assert solution.certificate.error_rates == pytest.approx(rates, abs=1e-12)
    assert solution.certificate.expected_cost == pytest.approx(cost)
    assert solution.cost_floor <= least * 1.0002 and least <= cost * 1.0002
    assert cost <= 1.02 * solution.cost_floor


@pytest.mark.parametrize("seed", [2, 3, 9])
def test_limits_that_no_tree_keeps_are_refused_with_limits_that_compile(seed):
    problem = small_problem(seed)
    tight = problem.promise.scaled(0.01)
    problem = problem.with_settings(errors=tight.errors, accuracy=tight.accuracy)
    assert least_possible(problem) is None
    with pytest.raises(PromiseError, match="no table can keep") as caught:
        solve(problem)
    for settings in offered(caught.value):
        solve(replace(problem, settings=settings))


def test_limits_that_only_a_coin_could_keep_are_refused():
    blind = whole(detectors(0, Settings(errors=(("false", 0.05), ("true", 0.95)))))
    with pytest.raises(PromiseError, match="no sensor tells of x") as caught:
        solve(blind)
    for settings in offered(caught.value):
        solve(replace(blind, settings=settings))


def test_a_refusal_of_a_bound_offers_limits_that_compile(monkeypatch):
    for slow in ("_risks", "_wider", "_fewer_sensors"):
        monkeypatch.setattr(advice, slow, lambda _: ())
    problem = detectors(3, Settings(bound=0.01))
    error = advice.refusal(problem, [], quiet)
    (settings,) = offered(error)
    assert "inferring all of x" in str(error) and settings.errors < 0.3
    solve(replace(whole(problem), settings=settings))


@pytest.mark.parametrize(
    "problem",
    [
        detectors(20, Settings(errors=(("false", 0.002), ("true", 0.02)), minimize="cost")),
        chain(20, Settings(accuracy=0.85, minimize="cost"), stay=(0.1, 0.9)),
    ],
    ids=["merged nodes", "junction tree"],
)
def test_past_listing_the_certified_rates_are_those_of_sampled_worlds(problem):
    problem, count = whole(problem), 200_000
    solution = solve(problem)
    assert solution.cost_floor is None and solution.certificate.expected_reads < 6
    diagram = decode(solution.table, problem)
    world = sample(problem.network, count, np.random.default_rng(0))
    readings = np.column_stack([world[sensor.variable] for sensor in problem.sensors])
    answers = np.ravel(diagram.answers)[answer_index(walk(diagram, readings).ends)]
    for state, rate in enumerate(solution.certificate.error_rates):
        wrong = answers[world[problem.inferred[0]] == state] != state
        assert wrong.mean() == pytest.approx(rate, abs=4.5 * np.sqrt(rate / len(wrong)))


@pytest.mark.parametrize("seed", range(4))
def test_the_junction_tree_predicts_each_sensor_as_plain_inference_does(seed, monkeypatch):
    monkeypatch.setattr(
        "mdrgen.network.search.lagrangian.prediction.common_causes", lambda *_: None
    )
    problem = whole(random_problem(seed, sensors=6, zeros=0.0))
    names, predictor = [sensor.variable for sensor in problem.sensors], Predictor(problem)
    readings, known = np.array([[1, -2, -1, 0, -2, -2]]), {names[0]: 1, names[3]: 0}
    mass = posterior(problem.network, problem.inferred, known)
    expected = [posterior(problem.network, [*problem.inferred, name], known) for name in names]
    assert predictor.joint(readings, mass[None])[0] == pytest.approx(np.hstack(expected))


@pytest.mark.slow
def test_flash_settings_trade_cost_for_bytes_and_keep_the_limits():
    cheap = [flag(f"s{i}", ("x",), [0.1 + i / 50, 0.85]) for i in range(3)]
    variables = [flag("x", (), 0.3), *cheap, flag("sharp", ("x",), [0.01, 0.99])]
    problem = whole(posed(variables, Settings(errors=0.07)))
    problem = replace(problem, sensors=(*problem.sensors[:3], Sensor("sharp", cost=20)))
    cheapest = solve(problem.with_settings(minimize="cost"))
    smallest = solve(problem.with_settings(minimize="flash"))
    assert len(smallest.table.data) < len(cheapest.table.data)
    assert smallest.certificate.expected_cost > cheapest.certificate.expected_cost
    room = len(cheapest.table.data) - 1
    assert len(solve(problem.with_settings(flash=room)).table.data) <= room
    problem = replace(problem, sensors=problem.sensors[:3])
    with pytest.raises(PromiseError, match="found to fit: errors = ") as caught:
        solve(problem.with_settings(flash=2))
    looser = float(str(caught.value).rpartition(" ")[2])
    assert len(solve(problem.with_settings(flash=2, errors=looser)).table.data) <= 2


def test_a_table_that_must_pay_for_everything_is_found(tmp_path):
    """All of this model's sensors come in one reply, so every reading after the first is free."""
    assert dict(outcomes(range(20087, 20088), tmp_path)) == {"m20087": "kept"}
