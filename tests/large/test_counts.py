"""Interchangeable sensors: counting agrees with listing every combination."""

from contextlib import suppress
from dataclasses import replace

import numpy as np
import pytest

from mdrgen.common.errors import CheckError, PromiseError
from mdrgen.common.progress import quiet
from mdrgen.network.analysis.counts import Counts, counts_of
from mdrgen.network.analysis.symmetry import groups_of
from mdrgen.network.certify.counted import certify_counted
from mdrgen.network.certify.enumeration import certify_enumerated
from mdrgen.network.certify.structure import check_structure
from mdrgen.network.model.network import Network
from mdrgen.network.problem.reference import tabulate
from mdrgen.network.search.counts import risky
from mdrgen.network.search.counts.always import counted_candidates
from mdrgen.network.search.enumerated.candidates import diagrams
from mdrgen.network.search.enumerated.cells import cells_of
from mdrgen.network.search.task import Task
from mdrgen.program.diagram import IMPOSSIBLE, answer_ref
from mdrgen.program.settings import Settings, Target
from mdrgen.project.compiler import solve
from tests.large.families import SETTINGS, assert_same, detectors, flag, posed, symmetric, witnesses

KINDS = ["classes", "failing", "private", "combined", "peers", "one reply"]


def sizes(problem):
    return [len(group.units) for group in groups_of(problem)]


@pytest.mark.parametrize("kind", KINDS)
def test_counted_diagrams_pass_full_enumeration_with_the_same_figures(kind):
    checked = 0
    for seed in range(10):
        problem, expected = symmetric(kind, seed, SETTINGS[seed % 5])
        assert sizes(problem) == expected
        with suppress(PromiseError):
            for candidate in counted_candidates(counts_of(problem), quiet):
                check_structure(problem, candidate.diagram)
                listed = certify_enumerated(problem, candidate.diagram)
                assert_same(certify_counted(counts_of(problem), candidate.diagram), listed)
                assert listed.expected_cost <= candidate.cost + 1e-9
                checked += 1
    assert checked >= 8


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.usefixtures("any_answers")
def test_a_risk_over_counts_is_the_risk_over_all_combinations(kind):
    for seed in (0, 2, 4, 5):
        problem, _ = symmetric(kind, seed, replace(SETTINGS[seed % 5], risk=0.05))
        found = list(risky.candidates(Task(problem)))
        assert found
        for candidate in found:
            check_structure(problem, candidate.diagram)
            counted = certify_counted(counts_of(problem), candidate.diagram)
            assert_same(counted, certify_enumerated(problem, candidate.diagram))


@pytest.mark.parametrize("kind", ["classes", "failing", "combined", "one reply"])
def test_the_cost_is_the_optimum_over_all_trees(kind):
    problem, _ = symmetric(kind, 2, Settings(minimize="cost"))
    reference = tabulate(problem)
    best = diagrams(problem, cells_of(problem, reference.mass, reference.posterior), quiet)[0]
    counted = counted_candidates(counts_of(problem), quiet)[0]
    assert counted.optimal and best.optimal
    assert counted.cost == pytest.approx(best.cost)


@pytest.mark.parametrize("kind", ["classes", "failing", "private", "one reply"])
def test_a_changed_branch_is_caught_exactly_when_enumeration_catches_it(kind):
    problem, _ = symmetric(kind, 6, Settings())
    diagram, rng = (
        counted_candidates(counts_of(problem), quiet)[0].diagram,
        np.random.default_rng(0),
    )
    caught = 0
    for _ in range(25):
        nodes, ref = list(diagram.nodes), int(rng.integers(len(diagram.nodes)))
        branches = list(nodes[ref].branches)
        ends = [b for b, child in enumerate(branches) if child < 0]
        if not ends:
            continue
        branches[rng.choice(ends)] = int(rng.integers(answer_ref(len(diagram.answers) - 1), 0))
        nodes[ref] = replace(nodes[ref], branches=tuple(branches))
        changed = replace(diagram, nodes=tuple(nodes))
        try:
            certify_enumerated(problem, changed)
        except CheckError:
            caught += 1
            with pytest.raises(CheckError):
                certify_counted(counts_of(problem), changed)
        else:
            certify_counted(counts_of(problem), changed)
    assert caught


def test_any_difference_ends_the_likeness():
    problem = witnesses(4)
    first, *others = problem.sensors
    for change in ({"cost": 2}, {"failure": 0.1}):
        assert sizes(replace(problem, sensors=(replace(first, **change), *others))) == [1, 3]
    assert sizes(replace(problem, given={"s0": 1})) == [1, 3]
    assert sizes(replace(problem, targets=(Target("s0"),))) == [1, 3]
    variables = dict(problem.network.variables)
    nudged = variables | {"s0": flag("s0", ("x",), [0.2, 0.7 + 1e-12])}
    assert sizes(replace(problem, network=Network(nudged))) == [1, 3]
    ordered = variables | {"y": flag("y", ("s0", "s1"), [[0.1, 0.2], [0.3, 0.4]])}
    assert sizes(replace(problem, network=Network(ordered), given={"y": 1})) == [1, 1, 2]


def test_alike_rooms_each_have_their_own_alike_witnesses():
    rooms = [flag(room, ("x",), [0.1, 0.8]) for room in "ab"]
    sensors = [flag(f"s{r}{i}", (r,), [0.2, 0.7]) for r in "ab" for i in range(20)]
    problem = posed([flag("x", (), 0.2), *rooms, *sensors], Settings())
    assert sizes(problem) == [20, 20]
    assert solve(problem).certificate.guarantee == "always"


@pytest.mark.parametrize("rates", [(0.2, 0.7), (0.49, 0.51), (0.01, 0.99), (0.0, 0.3)])
def test_a_hundred_witnesses_fit_in_8_kib(rates):
    solution = solve(witnesses(100, rates=rates, prior=0.5))
    assert solution.table.flash_bytes <= 8192
    assert solution.certificate.guarantee == "always"
    assert solution.certificate.worst_error <= 0.05


def test_readings_too_unlikely_for_a_float_are_still_possible():
    problem = witnesses(60, Settings(alarm=0.5), rates=(1e-9, 1e-8), prior=1e-20)
    diagram = counted_candidates(counts_of(problem), quiet)[0].diagram
    assert all(IMPOSSIBLE not in node.children for node in diagram.nodes)
    assert len(diagram.answers) == 2
    assert certify_counted(counts_of(problem), diagram).expected_reads == pytest.approx(40, abs=1)


def test_a_false_likeness_that_the_search_shares_does_not_pass():
    problem = detectors(12, Settings())
    wrong = Counts(problem, tuple(groups_of(witnesses(12))))
    with pytest.raises(CheckError, match="inference disagrees"):
        certify_counted(wrong, counted_candidates(wrong, quiet)[0].diagram)
