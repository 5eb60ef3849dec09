"""Tables that add up the log-odds on the mote."""

from dataclasses import replace

import pytest

from mdrgen.backend.table.decode import decode
from mdrgen.network.analysis.odds import odds_of
from mdrgen.network.certify.enumeration import certify_enumerated
from mdrgen.network.certify.large import certify_summed
from mdrgen.network.search.scores.always import scored_candidates
from mdrgen.program.settings import Settings
from mdrgen.project.compiler import solve
from tests.large.families import assert_same, detectors, failure_rates


@pytest.mark.parametrize("failure", [0, 0.1])
@pytest.mark.parametrize(
    "settings",
    [
        Settings(),
        Settings(bound=0.02, bits=16),
        Settings(alarm=0.9, margin=0.02),
        Settings(most_likely=True, margin=0.1),
    ],
)
def test_a_score_keeps_the_promise_for_all_readings(settings, failure):
    problem = detectors(8 if failure else 12, settings, failure=failure)
    odds = odds_of(problem)
    (found,) = scored_candidates(problem, odds)
    diagram = decode(found.table, problem)
    listed = certify_enumerated(problem, diagram)
    assert listed.expected_cost == pytest.approx(found.cost)
    assert_same(certify_summed(problem, odds, diagram), listed)


def test_a_score_wins_only_within_five_percent_of_the_least_cost():
    problem = detectors(11, Settings())
    least = solve(replace(problem, settings=Settings(minimize="cost"))).certificate.expected_cost
    solution = solve(problem)
    assert solution.strategy == "scores"
    assert solution.certificate.expected_cost <= 1.05 * least
    assert not scored_candidates(problem, odds_of(problem), 0.9 * least)


def test_the_usual_answer_for_a_rare_event_is_well_inside_the_bound():
    problem = detectors(12, Settings())
    (found,) = scored_candidates(problem, odds_of(problem))
    assert min(found.diagram.answers)[0] / 255 < 0.025


def test_the_table_grows_with_the_sensors_and_not_with_their_combinations():
    problem = detectors(26, Settings())
    table = solve(problem).table
    assert len(table.data) < 4 * 26 + 64
    assert failure_rates(problem, decode(table, problem), 5000) == [0, 0]
