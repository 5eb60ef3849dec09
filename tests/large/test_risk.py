"""A risk holds in each situation, exactly or on samples."""

import re
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import combinations, product
from math import comb

import numpy as np
import pytest

from mdrgen.backend.table.decode import decode
from mdrgen.common.errors import CheckError, GaveUpError, PromiseError
from mdrgen.network.analysis.ranges import part_of
from mdrgen.network.analysis.situations import samples, shares, situations
from mdrgen.network.certify import certify
from mdrgen.network.certify.enumeration import certify_enumerated
from mdrgen.network.certify.large import certify_large
from mdrgen.network.certify.sampled import certify_sampled
from mdrgen.network.certify.structure import check_structure
from mdrgen.network.model.inference import posterior
from mdrgen.network.model.network import Network
from mdrgen.network.problem.problem import Peer
from mdrgen.network.problem.reference import grid_readings, tabulate
from mdrgen.network.search.extremes import never_failing_costs_more
from mdrgen.network.search.risk import dataset as rows
from mdrgen.network.search.risk.trees import grown_candidates
from mdrgen.network.search.scores.risky import running_scores
from mdrgen.network.search.task import Task
from mdrgen.program.diagram import IMPOSSIBLE, Diagram, Node, answer_ref
from mdrgen.program.settings import Settings, Target
from mdrgen.program.significance import upper_limit
from mdrgen.program.walk import walk
from mdrgen.project.compiler import solve
from tests.large.families import SETTINGS, chain, detectors, failure_rates, flag, posed, witnesses
from tests.support import random_problem


def on_rows(problem, dataset, attempt=0, **state):
    return Task(problem, attempt=attempt, **state, _results={(rows.dataset_of, False): dataset})


@pytest.mark.parametrize(("failures", "trials"), [(0, 1500), (3, 100), (40, 900)])
def test_the_limit_is_where_the_binomial_tail_has_the_doubt_left(failures, trials):
    rate = upper_limit(failures, trials, 1e-7)
    tail = sum(comb(trials, k) * rate**k * (1 - rate) ** (trials - k) for k in range(failures + 1))
    assert tail == pytest.approx(1e-7, rel=1e-6)


def test_exact_rates_are_those_of_a_plain_sum():
    problem = detectors(6, Settings(risk=0.1), prior=0.02)
    solution, names = solve(problem), [f"s{i}" for i in range(6)]
    diagram, joint = decode(solution.table, problem), posterior(problem.network, [*names, "x"])
    failing = np.zeros(2)
    for row in product((0, 1), repeat=6):
        (code,) = diagram.answers[answer_ref(walk(diagram, np.array([row])).ends[0])]
        failing += joint[row] * (abs(code / 255 - joint[row][1] / joint[row].sum()) > 0.05)
    assert failing.any()
    assert solution.certificate.failure_rates == pytest.approx(failing / [0.98, 0.02])


@pytest.mark.parametrize("seed", range(20))
def test_a_risk_never_costs_more_than_none(seed):
    problem = random_problem(seed, SETTINGS[seed % 5], 5, silence=seed % 2, peers=seed % 3)
    try:
        always = solve(problem).certificate
    except PromiseError:
        with pytest.raises(PromiseError, match="highest posterior"):
            solve(replace(problem, settings=replace(problem.settings, risk=0.03)))
        return
    risky = solve(replace(problem, settings=replace(problem.settings, risk=0.03))).certificate
    assert risky.guarantee == "risk-exact" and max(risky.failure_rates) <= 0.03
    assert risky.expected_cost <= always.expected_cost + 1e-9


@pytest.mark.parametrize("seed", range(15))
@pytest.mark.usefixtures("any_answers")
def test_sampled_trees_and_limits_stand_up_to_enumeration(seed):
    """With zeros, silence and peers: branches that no sample reached must be right too."""
    settings = replace(SETTINGS[seed % 5], risk=0.1)
    problem = random_problem(100 + seed, settings, 7, silence=seed % 2, peers=seed % 3)
    with suppress(GaveUpError):
        dataset = rows.sampled_dataset(problem, 0.1, share=0.2)
        diagram = next(grown_candidates(on_rows(problem, replace(dataset, risk=0.07)))).diagram
        check_structure(problem, diagram)
        exact, sampled = certify_enumerated(problem, diagram), certify_sampled(problem, diagram, 0)
        assert (np.array(exact.failure_rates) <= sampled.failure_rates).all()
        assert sampled.expected_cost == pytest.approx(exact.expected_cost, rel=0.03)


@pytest.mark.parametrize("settings", SETTINGS)
def test_the_floor_under_the_cost_of_never_failing_is_below_the_optimum(settings):
    problem = detectors(9, replace(settings, minimize="cost"))
    least, reference = solve(problem).certificate.expected_cost, tabulate(problem)
    assert never_failing_costs_more(problem, reference, 1.5)
    assert not never_failing_costs_more(problem, reference, least)


@pytest.mark.usefixtures("any_answers")
def test_thinned_rows_still_give_a_table_that_is_certified_exactly(monkeypatch):
    monkeypatch.setattr(rows, "_MOST_ROWS", 2**12)
    problem = detectors(14, Settings(risk=0.05))
    dataset = rows.enumerated_dataset(problem, tabulate(problem), 0.05)
    assert len(dataset.fit.mass) < 2**13
    best = next(grown_candidates(on_rows(problem, dataset)))
    assert certify_enumerated(problem, best.diagram).expected_cost == pytest.approx(
        best.cost, rel=0.03
    )


@pytest.mark.parametrize("settings", [Settings(alarm=0.8), Settings(most_likely=True)])
def test_samples_of_a_rare_decision_have_its_exact_distribution(settings):
    problem = detectors(6, settings, prior=0.002)
    reference, readings = tabulate(problem), grid_readings(problem, np.arange(64))
    cases = situations(problem, exact=False)
    weights = shares(problem, cases, readings, reference.posterior) * reference.mass[:, None]
    for case, weight in zip(cases, weights.T, strict=True):
        blocks = samples(problem, case, 20_000, np.random.default_rng(1))
        seen = np.concatenate([block.readings for block in blocks]) @ 2 ** np.arange(5, -1, -1)
        assert len(seen) == 20_000
        assert np.bincount(seen, minlength=64) / 20_000 == pytest.approx(
            weight / weight.sum(), abs=0.012
        )


@pytest.mark.parametrize(
    "make",
    [
        lambda s: detectors(8, s, 0.002),
        lambda s: detectors(40, s, 0.002),
        lambda s: witnesses(50, s, prior=0.002),
    ],
)
@pytest.mark.parametrize("settings", [Settings(alarm=0.8, risk=0.01), Settings(risk=0.01)])
def test_a_rare_fire_cannot_be_written_off(make, settings):
    problem = make(settings)
    with pytest.raises(CheckError, match="x=true"):
        certify_large(problem, Diagram((), ((0,),), answer_ref(0)))
    solution = solve(problem)
    assert max(solution.certificate.failure_rates) <= 0.01
    assert max(failure_rates(problem, decode(solution.table, problem), 20_000)) <= 0.0125


def worst_miscalibration(problem, diagram):
    """Return how far any answer is from the probability given that answer, by a plain sum."""
    names = [sensor.variable for sensor in problem.sensors]
    joint = posterior(problem.network, [*names, "x"]).reshape(-1, 2)
    ends = walk(diagram, np.array(list(product((0, 1), repeat=len(names))))).ends
    return max(
        abs(code / 255 - joint[rows, 1].sum() / joint[rows].sum())
        for index, (code,) in enumerate(diagram.answers)
        if (rows := ends == answer_ref(index)).any()
    )


def rare_fault(alike, prior=0.001):
    """Reading s0 alone fails rarely in either state, but its alarm is right one time in five."""
    rates = [[4 * prior, 0.999], *([0.01 + 0.001 * i * (not alike), 0.99] for i in range(5))]
    sensors = [flag(f"s{i}", ("x",), rate) for i, rate in enumerate(rates)]
    return posed([flag("x", (), prior), *sensors], Settings(risk=0.02))


@pytest.mark.parametrize("alike", [False, True])
def test_each_answer_is_within_the_bound_of_the_probability_given_it(alike):
    problem = rare_fault(alike)
    solution = solve(problem)
    assert worst_miscalibration(problem, decode(solution.table, problem)) <= 0.05
    assert solution.certificate.expected_reads < 1.1


@pytest.mark.parametrize("few_paths", [True, False])
def test_every_proof_rejects_a_confident_answer_that_is_mostly_wrong(few_paths, monkeypatch):
    if not few_paths:
        monkeypatch.setattr("mdrgen.network.certify.sampled.checked_by_inference", lambda *_: False)
    diagram = Diagram((Node(0, (answer_ref(0), answer_ref(1))),), ((0,), (250,)), 0)
    for proof in (certify_enumerated, certify_large, partial(certify_sampled, attempt=0)):
        with pytest.raises(CheckError, match=r"answers 0.98 for x=true, .* probability is 0.[12]"):
            proof(rare_fault(alike=True), diagram)


def test_a_sampled_tree_is_calibrated_where_no_sample_shows_a_false_alarm():
    problem = rare_fault(alike=False, prior=1e-8)
    dataset = rows.sampled_dataset(problem, 0.05, share=0.2)
    diagram = next(grown_candidates(on_rows(problem, dataset, calibrated=True))).diagram
    assert worst_miscalibration(problem, diagram) <= 0.05


def test_many_weak_sensors_get_a_scored_table():
    rng = np.random.default_rng(0)
    rates = [[rng.uniform(0.3, 0.4), rng.uniform(0.6, 0.7)] for _ in range(25)]
    sensors = [flag(f"s{i}", ("x",), rate) for i, rate in enumerate(rates)]
    problem = posed([flag("x", (), 0.3), *sensors], Settings(risk=0.03), failure=0.05)
    dataset, prices = rows.sampled_dataset(problem, 0.03, share=0.5), np.full(2, 1000.0)
    score = next(running_scores(problem, dataset, prices))
    best = score.pruned(1e-5, prices)
    table = score.candidate(best.plan).table
    assert len(table.data) < 5 * 25 + 128
    diagram = decode(table, problem)
    check_structure(problem, diagram)
    assert failure_rates(problem, diagram, 20_000) == pytest.approx(best.rates, abs=0.01)
    assert best.rates.max() < 0.05


@pytest.mark.parametrize("settings", SETTINGS)
@pytest.mark.usefixtures("any_answers")
def test_a_scored_table_fails_as_often_as_its_search_says(settings):
    problem = detectors(8, replace(settings, risk=0.2), failure=0.1)
    dataset, prices = rows.enumerated_dataset(problem, tabulate(problem), 0.2), np.full(2, 300.0)
    scores = list(running_scores(problem, dataset, prices))
    assert scores
    for score in scores:
        best = score.pruned(1e-5, prices)
        found = score.candidate(best.plan)
        exact = certify(problem, found.table)
        assert exact.failure_rates == pytest.approx(best.rates, abs=1e-9)
        assert exact.expected_cost == pytest.approx(found.cost)


def in_replies(problem, size, failing=0):
    """Give the sensors to peers, and let those of every `failing` fail as well."""
    sensors = [
        replace(sensor, peer=i // size, failure=0.2 * bool(failing and i % failing == 0))
        for i, sensor in enumerate(problem.sensors)
    ]
    peers = tuple(Peer(f"p{i}", 3, 0.1) for i in range(len(sensors) // size))
    return replace(problem, sensors=tuple(sensors), peers=peers)


@pytest.mark.parametrize("failing", [0, 1, 2])
@pytest.mark.usefixtures("any_answers")
def test_a_running_score_reads_on_through_replies_that_can_be_lost(failing):
    problem = in_replies(detectors(9, Settings(risk=0.2)), 3, failing)
    score = next(running_scores(problem, rows.sampled_dataset(problem, 0.2), np.full(2, 1000.0)))
    best = score.pruned(1e-5, np.full(2, 1000.0))
    found = score.candidate(best.plan)
    check_structure(problem, found.diagram)
    exact = certify_enumerated(problem, found.diagram)
    assert exact.failure_rates == pytest.approx(best.rates, abs=0.02)
    assert exact.expected_cost == pytest.approx(found.cost, rel=0.05)
    certify_sampled(problem, found.diagram, 0)


@pytest.mark.usefixtures("any_answers")
def test_a_reply_cannot_be_both_lost_and_heard():
    problem = in_replies(detectors(4, Settings(risk=0.999)), 2)
    low, high = answer_ref(0), answer_ref(1)

    def certify(after_loss):
        nodes = (Node(2, (low, high), low), Node(1, after_loss, 0), Node(0, (0, high), 1))
        return certify_sampled(problem, Diagram(nodes, ((0,), (255,)), 2), 0)

    certify((IMPOSSIBLE, IMPOSSIBLE))
    with pytest.raises(CheckError, match="answers for a path"):
        certify((IMPOSSIBLE, 0))


@pytest.mark.slow
def test_a_running_score_is_found_where_every_reference_is_all_but_certain():
    problem = in_replies(witnesses(100, Settings(risk=0.02), (0.2, 0.8)), 2)
    assert solve(problem).certificate.expected_reads < 15


def test_several_targets_hold_in_each_combination_of_true_states():
    for joint in (False, True):
        problem = chain(26, Settings(bound=0.15, risk=0.1, joint=joint))
        problem = replace(problem, targets=(Target("h10"), Target("h11")))
        certificate = solve(problem).certificate
        assert certificate.guarantee == "risk-sampled"
        assert len(certificate.failure_rates) == 4


@pytest.mark.usefixtures("any_answers")
def test_sampling_does_not_excuse_a_wrong_word_on_what_is_impossible():
    problem = detectors(30, Settings(risk=0.999))
    exclusive = {"s0": flag("s0", ("x",), [0, 1e-9]), "s1": flag("s1", ("x",), [1e-9, 0])}
    problem = replace(problem, network=Network({**problem.network.variables, **exclusive}))
    low, high = answer_ref(0), answer_ref(1)

    def certify(second):
        nodes = (Node(2, (low, high)), Node(1, second), Node(0, (0, 1)))
        return certify_sampled(problem, Diagram(nodes, ((0,), (255,)), 2), 0)

    certify((high, IMPOSSIBLE))
    with pytest.raises(CheckError, match="answers for a path with s0=true, s1=true"):
        certify((high, high))
    with pytest.raises(CheckError, match="refuses a path with s0=true, s1=false"):
        certify((IMPOSSIBLE, IMPOSSIBLE))


def test_more_caution_than_a_tree_can_give_still_gets_its_most_cautious_cut():
    problem = chain(12, Settings(risk=0.2), stay=(0.1, 0.7))
    dataset = rows.sampled_dataset(problem, 0.2, share=0.2)
    usual, cautious = (next(grown_candidates(on_rows(problem, dataset, n))) for n in (0, 60))
    assert cautious.cost > usual.cost


def test_each_attempt_has_fresh_samples():
    problem = detectors(30, Settings(risk=0.1))
    diagram = decode(solve(problem).table, problem)
    looser = replace(problem, settings=Settings(risk=0.2))
    first, again, second = (certify_sampled(looser, diagram, a).failure_rates for a in (0, 0, 1))
    assert first == again != second


@pytest.mark.parametrize("risk", [None, 0.01])
def test_an_alarm_out_of_reach_is_refused_with_the_highest_posterior(risk):
    problem = detectors(1, Settings(alarm=0.9, risk=risk), prior=0.01, weak=50)
    odds = np.prod([(v.table[1] / v.table[0]).max() for v in problem.network if v.parents]) / 99
    with pytest.raises(PromiseError, match=f"can be reached is {odds / (1 + odds):.6g}"):
        solve(problem)


def test_a_decision_too_rare_to_sample_is_not_taken_to_be_impossible():
    problem = detectors(0, Settings(alarm=0.508, risk=0.01), prior=0.5, weak=40)
    with pytest.raises(PromiseError, match="cannot be ruled out"):
        solve(problem)


@pytest.mark.slow
def test_each_setting_that_a_refusal_names_works():
    problem = chain(26, Settings(alarm=0.5), stay=(0.1, 0.7))
    with pytest.raises(PromiseError, match="would work") as refusal:
        solve(problem)
    *ways, fewer, _ = refusal.value.message.split("\n  ")[1:]
    assert ways
    for way in ways:
        changes = {key: float(value) for key, value in re.findall(r"(\w+) = ([\d.]+)", way)}
        solve(replace(problem, settings=replace(problem.settings, **changes)))
    solve(part_of(problem, [int(number) for number in re.findall(r"s(\d+)", fewer)]))


@pytest.mark.parametrize("settings", [Settings(), Settings(alarm=0.05), Settings(most_likely=True)])
def test_with_no_sensors_the_answer_is_the_prior(settings):
    certificate = solve(witnesses(0, replace(settings, risk=0.01))).certificate
    assert (certificate.expected_reads, max(certificate.failure_rates)) == (0, 0)


def test_a_risk_is_neither_tried_nor_named_where_inference_is_too_slow_for_it(monkeypatch):
    monkeypatch.setattr("mdrgen.network.analysis.situations._MOST_WORK", 1e4)
    with pytest.raises(PromiseError, match="too many samples") as refusal:
        solve(chain(30, Settings(risk=0.01), stay=(0.02, 0.95)))
    assert "risk =" not in refusal.value.message


def test_a_model_too_dense_for_inference_is_refused_with_sensors_that_work():
    causes = [flag(f"h{i}", (), 0.3) for i in range(28)]
    either = [[0.1, 0.8], [0.8, 0.9]]
    pairs = combinations([cause.name for cause in causes], 2)
    sensors = [flag(f"s{i}", pair, either) for i, pair in enumerate(pairs)]
    with pytest.raises(PromiseError, match=r"(?s)densely connected.*only the sensors"):
        solve(posed(causes + sensors, Settings(risk=0.05), "h0"))
