"""The certifier on diagrams built here, without the search, and on faults planted in them."""

from dataclasses import replace
from itertools import product
from math import prod

import numpy as np
import pytest

from mdrgen.backend.table.decode import decode
from mdrgen.backend.table.encode import encodings
from mdrgen.common.errors import CheckError
from mdrgen.network.certify import certify
from mdrgen.network.certify.enumeration import certify_enumerated
from mdrgen.network.certify.structure import check_structure
from mdrgen.network.evaluate.answers import broken
from mdrgen.network.model.network import Network, Variable
from mdrgen.network.problem.problem import Peer, Problem, Sensor
from mdrgen.network.problem.reference import Reference, grid_readings, grid_shape, tabulate
from mdrgen.program.diagram import (
    IMPOSSIBLE,
    Diagram,
    DiagramBuilder,
    Node,
    answer_index,
    answer_ref,
)
from mdrgen.program.sensors import SILENT
from mdrgen.program.settings import Settings, Target
from mdrgen.program.walk import walk
from tests.support import random_problem

KINDS = [Settings(bound=0.02), Settings(alarm=0.3), Settings(most_likely=True)]


def grid(problem):
    return grid_readings(problem, np.arange(prod(grid_shape(problem)))), tabulate(problem)


def ideal_answer(problem, posterior):
    if problem.settings.kind == "alarm":
        return (int(posterior[0] >= problem.settings.alarm),)
    if problem.settings.most_likely:
        return (int(posterior.argmax()),)
    return tuple(np.diff(np.rint(posterior.cumsum() * 255), prepend=0).astype(int).tolist())


def honest(problem):
    """Read in order, until one answer suits every possible combination that is left."""
    (readings, reference), builder = grid(problem), DiagramBuilder()

    def grow(rows, sensor):
        answers = {ideal_answer(problem, reference.posterior[r]) for r in rows if reference.mass[r]}
        if len(answers) < 2:
            return builder.answer(*answers) if answers else IMPOSSIBLE
        column = readings[rows, sensor]
        branches = [grow(rows[column == s], sensor + 1) for s in range(problem.arities[sensor])]
        silent = grow(rows[column < 0], sensor + 1) if (column < 0).any() else None
        return builder.node(Node(sensor, tuple(branches), silent))

    return builder.finish(grow(np.arange(len(readings)), 0))


def follow(diagram, row):
    """Return the readings taken and the end, which is None where silence has no branch."""
    at, taken = diagram.root, []
    while at is not None and at >= 0:
        node = diagram.nodes[at]
        taken.append((node.sensor, int(row[node.sensor])))
        at = node.silent if row[node.sensor] < 0 else node.branches[row[node.sensor]]
    return tuple(taken), at


def is_sound(problem, diagram):
    """The promise, word for word, over every row that a driver could deliver."""
    readings, reference = grid(problem)
    possible = {follow(diagram, row)[0] for row in readings[reference.mass > 0]}
    for row in product(*(range(SILENT, arity) for arity in problem.arities)):
        taken, end = follow(diagram, row)
        if len(dict(taken)) < len(taken) or (taken in possible) != (end not in (None, IMPOSSIBLE)):
            return False
    for row, mass, posterior in zip(readings, reference.mass, reference.posterior, strict=True):
        if mass:
            answer = diagram.answers[answer_index(follow(diagram, row)[1])]
            if problem.settings.kind != "bound":
                if answer != ideal_answer(problem, posterior):
                    return False
            elif abs(np.array(answer) / 255 - posterior).max() > problem.settings.bound:
                return False
    return True


def check(problem, diagram):
    check_structure(problem, diagram)
    return certify_enumerated(problem, diagram)


def with_node(diagram, ref, **changes):
    nodes = list(diagram.nodes)
    nodes[ref] = replace(nodes[ref], **changes)
    return replace(diagram, nodes=tuple(nodes))


def sample_problem(seed):
    return random_problem(seed, KINDS[seed % 3], 3, 0.25, silence=seed % 2, peers=seed // 6 % 3)


@pytest.mark.parametrize("seed", range(36))
def test_the_figures_of_a_sound_table(seed):
    problem = sample_problem(seed)
    diagram, (readings, reference) = honest(problem), grid(problem)
    found = certify(problem, encodings(diagram, problem)[0])
    walks = [follow(diagram, row) for row in readings]
    read = np.array([[s in dict(taken) for s in range(3)] for taken, _ in walks])
    touched = {c: reference.mass @ read[:, c].any(axis=1) for c in problem.channels}
    asks = [rate for c, rate in touched.items() if problem.sensors[c[0]].peer is not None]
    assert found.guarantee == "always"
    assert found.leaves == len({w for w, mass in zip(walks, reference.mass, strict=True) if mass})
    assert found.read_rates == pytest.approx(tuple(reference.mass @ read))
    assert found.expected_reads == pytest.approx(reference.mass @ read.sum(axis=1))
    assert found.ask_rates == pytest.approx(tuple(asks))
    assert found.expected_messages == pytest.approx(sum(asks))
    assert found.expected_cost == pytest.approx(
        sum(problem.costs.of(c) * touched[c] for c in touched)
    )


@pytest.mark.parametrize("seed", range(36))
def test_a_changed_edge_is_refused_exactly_when_it_matters(seed):
    problem, rng = sample_problem(seed), np.random.default_rng(seed)
    diagram = honest(problem)
    for ref in rng.integers(len(diagram.nodes), size=20).tolist() if diagram.nodes else ():
        children = list(diagram.nodes[ref].children)
        children[rng.integers(len(children))] = int(rng.integers(-1 - len(diagram.answers), ref))
        states = len(diagram.nodes[ref].branches)
        silent = children[states] if len(children) > states else None
        changed = with_node(diagram, ref, branches=tuple(children[:states]), silent=silent)
        if is_sound(problem, changed):
            check(problem, changed)
        else:
            with pytest.raises(CheckError):
                check(problem, changed)


@pytest.mark.parametrize("seed", range(6))
def test_walking_many_rows_is_walking_each(seed):
    problem = sample_problem(seed)
    diagram = honest(problem)
    rows = np.array(list(product(*(range(-2, arity) for arity in problem.arities))))
    walked = walk(diagram, rows)
    for index, (taken, end) in enumerate(follow(diagram, row) for row in rows):
        assert walked.stuck[index] == (end is None)
        assert end is None or walked.ends[index] == end
        assert set(np.flatnonzero(walked.read[index])) == set(dict(taken))
        assert walked.missing[index] == (sum(s < 0 for _, s in taken) > (end is None))


# `a` sees the event x, and `b` copies `a` when that is false. The references are 0.1 and 0.8.
TWO = Problem(
    Network.of(
        [
            Variable("a", ("no", "yes"), (), np.array([0.75, 0.25])),
            Variable("b", ("no", "yes"), ("a",), np.array([[1, 0], [0.5, 0.5]])),
            Variable("x", ("no", "yes"), ("a",), np.array([[0.9, 0.1], [0.2, 0.8]])),
        ]
    ),
    {},
    (Target("x", 1),),
    (Sensor("a"), Sensor("b")),
)
LOW, HIGH = answer_ref(0), answer_ref(1)
READ_BOTH = Diagram(
    (Node(1, (LOW, IMPOSSIBLE)), Node(1, (HIGH, HIGH)), Node(0, (0, 1))), ((26,), (204,)), 2
)


@pytest.mark.parametrize(
    ("diagram", "cause"),
    [
        (replace(READ_BOTH, answers=((39,), (204,))), "(?s)a=no, b=no.* = 0.1529 .* = 0.1000$"),
        (replace(READ_BOTH, answers=((26,), (256,))), "from 0 to 255"),
        (with_node(READ_BOTH, 1, branches=(HIGH, LOW)), "breaks its promise .*\n.* a=yes, b=yes"),
        (with_node(READ_BOTH, 1, sensor=0), "reads a twice"),
        (with_node(READ_BOTH, 0, branches=(LOW, LOW)), "answers for a=no, b=yes"),
        (with_node(READ_BOTH, 1, branches=(IMPOSSIBLE, HIGH)), "a=yes, b=no to be impossible"),
        (with_node(READ_BOTH, 1, branches=(HIGH, 2)), "leads back"),
        (with_node(READ_BOTH, 1, branches=(HIGH,)), "1 branches for the 2 states"),
        (with_node(READ_BOTH, 1, sensor=2), "reads sensor 2"),
        (with_node(READ_BOTH, 1, silent=HIGH), "never fails"),
        (replace(READ_BOTH, root=3), "root"),
    ],
)
def test_planted_faults(diagram, cause):
    assert check(TWO, READ_BOTH).leaves == 3
    with pytest.raises(CheckError, match=cause):
        check(TWO, diagram)


def test_an_impossible_combination_may_share_a_possible_path():
    found = check(TWO, Diagram((Node(0, (LOW, HIGH)),), READ_BOTH.answers, 0))
    assert (found.leaves, found.expected_reads) == (2, pytest.approx(1))
    assert found.worst_error == pytest.approx(26 / 255 - 0.1)


def test_silence_needs_a_branch_until_its_peer_has_answered():
    with pytest.raises(CheckError, match="b can be silent"):
        check(replace(TWO, sensors=(Sensor("a"), Sensor("b", failure=0.1))), READ_BOTH)
    asked = replace(TWO, sensors=(Sensor("a", peer=0), Sensor("b", peer=0)), peers=(Peer("p"),))
    with pytest.raises(CheckError, match="a can be silent"):
        check(asked, READ_BOTH)
    with_prior = replace(READ_BOTH, answers=(*READ_BOTH.answers, (70,)))
    sound = with_node(with_prior, 2, silent=answer_ref(2))
    assert check(asked, sound).expected_cost == pytest.approx(12)
    with pytest.raises(CheckError, match="answers for a=yes, b silent"):
        check(asked, with_node(sound, 1, silent=HIGH))


def test_a_flipped_bit_is_refused_unless_the_table_is_still_sound():
    table, refused = encodings(READ_BOTH, TWO)[0], 0
    for index, bit in product(range(len(table.data)), range(8)):
        data = bytearray(table.data)
        data[index] ^= 1 << bit
        changed = replace(table, data=bytes(data))
        try:
            certify(TWO, changed)
        except CheckError:
            refused += 1
        else:
            assert is_sound(TWO, decode(changed, TWO))
    assert refused > 4 * len(table.data)


def test_alarm_rates_are_against_the_true_state():
    problem = replace(TWO, targets=(Target("x", 1), Target("a", 0)), settings=Settings(alarm=0.8))
    first, second = check(problem, replace(READ_BOTH, answers=((0b10,), (0b01,)))).alarm_rates
    assert (first.detection, first.false_alarm) == pytest.approx((0.2 / 0.275, 0.05 / 0.725))
    assert (second.detection, second.false_alarm) == (1, 0)


def test_a_published_search_is_measured_and_not_refused():
    problem = replace(TWO, settings=Settings(search="paper"))
    found = certify(problem, encodings(Diagram((), ((0,),), LOW), problem)[0])
    assert (found.guarantee, found.worst_error) == ("none", pytest.approx(0.8))


@pytest.mark.parametrize(
    ("settings", "reference", "allowed"),
    [
        (Settings(alarm=0.5), 0.5 - 0.9e-9, {1}),
        (Settings(alarm=0.5), 0.5 - 1.1e-9, {0}),
        (Settings(alarm=0.5, margin=0.02), 0.481, {0, 1}),
        (Settings(alarm=0.5, margin=0.02), 0.519, {0, 1}),
        (Settings(alarm=0.5, margin=0.02), 0.479, {0}),
        (Settings(alarm=0.5, margin=0.02), 0.521, {1}),
        (Settings(most_likely=True), 0.5 + 0.4e-9, {0, 1}),
        (Settings(most_likely=True), 0.5 + 0.6e-9, {1}),
        (Settings(most_likely=True, margin=0.02), 0.509, {0, 1}),
        (Settings(most_likely=True, margin=0.02), 0.489, {0}),
        (Settings(bound=0.2), 0.0, set(range(52))),
        (Settings(bound=0.2 - 1e-15), 0.0, set(range(51))),
        (Settings(bound=0.001, bits=16), 0.0, set(range(66))),
    ],
)
def test_the_edges_of_the_promise(settings, reference, allowed):
    whole = settings.most_likely
    problem = replace(TWO, targets=(Target("x", None if whole else 1),), settings=settings)
    answers = np.arange(-1, 99)[:, None]
    posterior = np.tile([1 - reference, reference] if whole else [reference], (100, 1))
    wrong = broken(problem, Reference(np.ones(100), posterior), answers)
    assert set(answers[~wrong, 0]) == allowed
    assert not broken(problem, Reference(np.zeros(100), posterior), answers).any()


def test_a_whole_variable_sums_to_the_scale():
    reference = Reference(np.ones(2), np.full((2, 2), 0.5))
    answers = np.array([[128, 127], [128, 128]], np.uint8)
    wrong = broken(replace(TWO, targets=(Target("x"),)), reference, answers)
    assert wrong.tolist() == [False, True]
