"""Unlike sensors whose log-odds add up."""

from dataclasses import replace

import pytest

from mdrgen.backend.table.decode import decode
from mdrgen.common.errors import CheckError
from mdrgen.common.progress import quiet
from mdrgen.network.analysis.counts import counts_of
from mdrgen.network.analysis.odds import odds_of
from mdrgen.network.certify import certify
from mdrgen.network.certify.enumeration import certify_enumerated
from mdrgen.network.certify.large import certify_summed
from mdrgen.network.certify.structure import check_structure
from mdrgen.network.model.network import Network
from mdrgen.network.problem.problem import Peer
from mdrgen.network.search.counts.always import counted_candidates
from mdrgen.network.search.scores.intervals import summed_candidates
from mdrgen.program.settings import Settings, Target
from mdrgen.project.compiler import solve
from tests.large.families import (
    SETTINGS,
    assert_same,
    chain,
    detectors,
    failure_rates,
    flag,
    witnesses,
)


@pytest.mark.parametrize("settings", SETTINGS)
@pytest.mark.parametrize("failure", [0, 0.1])
def test_extreme_sums_give_the_figures_of_full_enumeration(settings, failure):
    problem = detectors(9 if failure else 14, settings, failure=failure)
    if failure:
        upstream = {"y": flag("y", (), 0.4), "x": flag("x", ("y",), [0.1, 0.8])}
        problem = replace(
            problem,
            network=Network({**problem.network.variables, **upstream}),
            targets=(Target("y", problem.targets[0].state),),
            sensors=(*problem.sensors[:-1], replace(problem.sensors[-1], peer=0)),
            peers=(Peer("p"),),
        )
    odds = odds_of(problem)
    found = summed_candidates(problem, odds)
    assert found
    for one in found:
        check_structure(problem, one.diagram)
        listed = certify_enumerated(problem, one.diagram)
        assert_same(certify_summed(problem, odds, one.diagram), listed)


def test_an_answer_that_is_one_code_too_far_is_caught():
    problem = detectors(12, Settings())
    odds = odds_of(problem)
    diagram = summed_candidates(problem, odds)[0].diagram
    worst = certify_summed(problem, odds, diagram).worst_error
    with pytest.raises(CheckError, match="breaks its promise"):
        certify_summed(replace(problem, settings=Settings(bound=worst - 1e-6)), odds, diagram)


def test_sensors_that_share_another_cause_do_not_add_up():
    assert odds_of(chain(5, Settings())) is None
    problem = detectors(4, Settings())
    linked = {"s1": flag("s1", ("x", "s0"), [[0.1, 0.2], [0.6, 0.9]])}
    assert (
        odds_of(replace(problem, network=Network({**problem.network.variables, **linked}))) is None
    )


def test_more_unlike_sensors_than_can_be_listed_get_a_table():
    problem = detectors(26, Settings(bound=0.1))
    solution = solve(problem)
    assert solution.certificate.guarantee == "always"
    assert failure_rates(problem, decode(solution.table, problem), 5000) == [0, 0]


def test_a_fault_in_the_terms_that_the_search_shares_does_not_pass():
    problem = detectors(12, Settings())
    odds = odds_of(problem)
    wrong = replace(odds, terms=[*odds.terms[:-1], 1.001 * odds.terms[-1]])
    with pytest.raises(CheckError, match="inference disagrees"):
        certify_summed(problem, wrong, summed_candidates(problem, wrong)[0].diagram)


def test_a_table_that_never_fails_is_known_as_such_under_a_risk():
    problem = detectors(26, Settings(bound=0.2))
    risky = replace(problem, settings=Settings(bound=0.2, risk=0.01))
    assert certify(risky, solve(problem).table).guarantee == "always"


def test_witnesses_that_can_fail_take_fewer_nodes_than_their_counts():
    problem = witnesses(50, failure=0.02)
    solution = solve(problem)
    assert solution.certificate.guarantee == "always"
    counted = counted_candidates(counts_of(problem), quiet)
    assert solution.table.nodes < min(len(one.diagram.nodes) for one in counted)
