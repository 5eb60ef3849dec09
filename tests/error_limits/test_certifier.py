"""The certifier of error rates on diagrams drawn here, and on faults planted in the search's."""

from dataclasses import replace

import numpy as np
import pytest

from mdrgen.backend.table.decode import decode
from mdrgen.backend.table.encode import encodings
from mdrgen.backend.table.silence import limited
from mdrgen.common.errors import CheckError
from mdrgen.network.certify import certify
from mdrgen.network.certify.error_rates import certify_error_rates, measure_error_rates
from mdrgen.network.search.lagrangian import candidates
from mdrgen.program.diagram import IMPOSSIBLE, Diagram, DiagramBuilder, Node
from mdrgen.project.compiler import solve
from tests.error_limits.problems import joint_of, small_problem, walked


def random_diagram(problem, rng):
    """Read in a random order, with two nodes for each sensor, so that many paths merge."""
    builder = DiagramBuilder()
    below = [builder.answer((state,)) for state in range(len(problem.outputs))]
    for sensor in rng.permutation(len(problem.sensors)).tolist():
        arity, silent = problem.arities[sensor], problem.may_be_silent(sensor)
        children = rng.choice(below[-4:], (2, arity + silent)).tolist()
        below += [builder.node(Node(sensor, tuple(c[:arity]), *c[arity:])) for c in children]
    return limited(builder.finish(below[-1]), problem.most_silent)


@pytest.mark.parametrize("by_path", [False, True], ids=["common causes", "by path"])
@pytest.mark.parametrize("seed", range(1, 16, 2))
def test_rates_and_cost_are_those_of_brute_force(seed, by_path, monkeypatch):
    if by_path:
        monkeypatch.setattr("mdrgen.network.certify.error_rates.common_causes", lambda *_: None)
    problem = small_problem(seed).with_settings(most_silent=[None, 0, 1][seed % 3])
    for diagram in (random_diagram(problem, np.random.default_rng(n)) for n in range(3)):
        certificate, (rates, cost) = measure_error_rates(problem, diagram), walked(problem, diagram)
        assert certificate.error_rates == pytest.approx(rates, abs=1e-12)
        assert certificate.expected_cost == pytest.approx(cost)


def redirected(diagram):
    """Yield the diagram with each branch in turn led to each answer that it did not give."""
    ends = {child for node in diagram.nodes for child in node.children if child < IMPOSSIBLE}
    for ref, node in enumerate(diagram.nodes):
        for state, child in enumerate(node.branches):
            for end in ends - {child}:
                branches = (*node.branches[:state], end, *node.branches[state + 1 :])
                nodes = list(diagram.nodes)
                nodes[ref] = replace(node, branches=branches)
                yield replace(diagram, nodes=tuple(nodes))


@pytest.mark.parametrize("seed", [4, 9])
def test_a_changed_branch_is_rejected_exactly_when_it_breaks_a_limit(seed):
    problem = small_problem(seed)
    prior = sum(joint_of(problem).values())
    limits = problem.promise.state_limits(problem.inferred_states)
    rejected = 0
    for faulty in redirected(decode(solve(problem).table, problem)):
        rates = walked(problem, faulty)[0]
        if (rates <= limits).all() and 1 - rates @ prior >= (problem.promise.accuracy or 0):
            certify_error_rates(problem, faulty)
        else:
            rejected += 1
            with pytest.raises(CheckError, match=r"over the limit|accuracy is"):
                certify_error_rates(problem, faulty)
    assert rejected > 3


def test_a_limit_is_held_to_within_a_millionth():
    problem = small_problem(4)
    solution = solve(problem)
    rate, accuracy = max(solution.certificate.error_rates), solution.certificate.accuracy
    certify(problem.with_settings(errors=rate, accuracy=accuracy), solution.table)
    for tighter in ({"errors": rate * (1 - 1e-6)}, {"accuracy": accuracy * (1 + 1e-6)}):
        with pytest.raises(CheckError):
            certify(problem.with_settings(**tighter), solution.table)


def test_possible_readings_may_not_be_called_impossible():
    problem = small_problem(2).with_settings(errors=None, accuracy=1e-6)
    branches = (IMPOSSIBLE, *[-2] * (problem.arities[0] - 1))
    table = encodings(Diagram((Node(0, branches),), ((0,),), 0), problem)[0]
    with pytest.raises(CheckError, match="impossible"):
        certify(problem, table)


def test_a_search_that_spends_more_than_its_limits_is_caught(monkeypatch):
    honest = candidates.LagrangianSearch.limits
    monkeypatch.setattr(
        candidates.LagrangianSearch,
        "limits",
        lambda search, promise: honest(search, promise.scaled(1.5)),
    )
    with pytest.raises(CheckError, match="a fault in mdrgen"):
        solve(small_problem(4))
