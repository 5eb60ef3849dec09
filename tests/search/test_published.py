"""The published search, against Algorithm 1 written out line by line on the full joint table."""

from dataclasses import replace
from itertools import combinations, product
from math import log, prod

import numpy as np
import pytest

from mdrgen.common.errors import PromiseError
from mdrgen.network.model.independence import d_separated
from mdrgen.network.model.network import Network, Variable
from mdrgen.network.problem.problem import Peer, Problem, Sensor
from mdrgen.network.search import published
from mdrgen.network.search.published import published_tree
from mdrgen.program.diagram import IMPOSSIBLE, answer_index
from mdrgen.program.sensors import SILENT
from mdrgen.program.settings import Settings, Target
from mdrgen.project.compiler import solve
from tests.common.networks import detectors, grid, reference_cases
from tests.support import needs_shared, random_problem

PAPER = Settings(search="paper")
EPSILON = 1e-12


class Algorithm1:
    """Readings are a dict from a sensor's index to its state, or to SILENT."""

    def __init__(self, problem):
        self.problem, self.network = problem, problem.network
        self.names = [sensor.variable for sensor in problem.sensors]
        self.axis = self.network.position
        operands = [
            item
            for one in self.network
            for item in (one.table, [self.axis[name] for name in (*one.parents, one.name)])
        ]
        self.joint = np.einsum(*operands, range(len(self.network)))
        self.numcheck = 0

    def mass(self, events):
        states = dict(events)
        return self.joint[tuple(states.get(name, slice(None)) for name in self.axis)].sum()

    def evidence(self, readings):
        heard = [(self.names[i], state) for i, state in readings.items() if state != SILENT]
        return [*self.problem.given.items(), *heard]

    def outputs(self, readings):
        known = self.evidence(readings)
        masses = [self.mass([*known, *output]) for output in self.problem.outputs]
        return np.array(masses) / self.mass(known)

    def x(self, readings):
        """Every state of X: the outputs, and what is left of each variable, or of their joint."""
        outputs = self.outputs(readings)
        groups = {}
        for output, chance in zip(self.problem.outputs, outputs, strict=True):
            groups.setdefault(tuple(name for name, _ in output), []).append(chance)
        return np.array([*outputs, *(1 - sum(group) for group in groups.values())])

    def possible(self, readings):
        sensors = self.problem.sensors
        for i, state in readings.items():
            if state == SILENT and not sensors[i].failure:
                reply = [s for j, s in readings.items() if sensors[j].peer == sensors[i].peer]
                if not self.problem.loss(i) or set(reply) != {SILENT}:
                    return False
        return self.mass(self.evidence(readings)) > 0

    def values(self, readings, i):
        states = [*range(self.problem.arities[i]), SILENT]
        return [state for state in states if self.possible({**readings, i: state})]

    def separates(self, readings, ys, unread):
        """Whichever of the sensors in Y answer."""
        xs = [target.variable for target in self.problem.targets]
        others = [self.names[i] for i in unread if i not in ys]
        choices = [[[self.names[i]]] + [[]] * (SILENT in self.values(readings, i)) for i in ys]
        known = [name for name, _ in self.evidence(readings)]
        return all(d_separated(self.network, xs, others, sum(c, known)) for c in product(*choices))

    def next_sensor(self, readings):
        bound, here = self.problem.settings.bound, self.x(readings)
        declared = sorted(range(len(self.names)), key=lambda i: self.axis[self.names[i]])
        unread = [i for i in declared if i not in readings and self.values(readings, i) != [SILENT]]
        self.numcheck += 1

        subsets = (ys for size in range(4) for ys in combinations(unread, size))
        ys = next((ys for ys in subsets if self.separates(readings, ys, unread)), None)
        if ys is not None:
            states = [
                [*range(self.problem.arities[i])] + [SILENT] * (SILENT in self.values(readings, i))
                for i in ys
            ]
            self.numcheck += prod(map(len, states)) if ys else 0
            longer = ({**readings, **dict(zip(ys, y, strict=True))} for y in product(*states))
            after = np.array([self.x(one) for one in longer if self.possible(one)])
            if np.abs(after - here).max() <= bound + EPSILON:
                return None

        after = {i: [self.x({**readings, i: k}) for k in self.values(readings, i)] for i in unread}
        self.numcheck += sum(map(len, after.values()))
        maxdiff = max(np.abs(x - here).max() for xs in after.values() for x in xs)
        if maxdiff <= bound / len(unread) + EPSILON:
            return None

        def divergence(x):
            return sum(p * log(p / q) for p, q in zip(x, here, strict=True) if min(p, q) > 1e-15)

        merit = {i: sum(map(divergence, xs)) for i, xs in after.items()}
        return next(i for i in unread if merit[i] >= max(merit.values()) - EPSILON)


def assert_is_algorithm_1(problem):
    tree, oracle = published_tree(problem), Algorithm1(problem)
    settings, waiting, leaves = problem.settings, [({}, tree.diagram.root)], 0
    while waiting:
        readings, ref = waiting.pop()
        assert (ref != IMPOSSIBLE) == oracle.possible(readings)
        if ref == IMPOSSIBLE:
            continue
        sensor = oracle.next_sensor(readings)
        assert (ref < 0) == (sensor is None)
        if ref >= 0:
            node = tree.diagram.nodes[ref]
            assert (node.sensor == sensor) or settings.search == "random"
            assert (node.silent is not None) == oracle.possible({**readings, node.sensor: SILENT})
            states = [*range(len(node.branches)), SILENT]
            for state, child in zip(states, node.children, strict=False):
                waiting.append(({**readings, node.sensor: state}, child))
            continue
        leaves += 1
        answer, exact = tree.diagram.answers[answer_index(ref)], oracle.outputs(readings)
        if settings.alarm is not None:
            assert answer == (sum(1 << i for i, p in enumerate(exact) if p >= settings.alarm),)
        elif settings.most_likely:
            assert exact[answer[0]] == pytest.approx(exact.max())
        else:
            most = 1 if any(len(run) > 2 for run in problem.distributions) else 0.5 + 1e-6
            assert np.abs(answer - exact * settings.scale).max() <= most
    assert tree.numcheck <= oracle.numcheck
    assert tree.numcheck == oracle.numcheck or settings.search == "random"
    certificate = solve(problem).certificate
    assert (certificate.guarantee, certificate.leaves) == ("none", leaves)


@pytest.mark.parametrize("seed", range(20))
def test_random_networks_with_zeros(seed):
    settings = replace(PAPER, bound=(0.05, 0.15)[seed % 2], bits=(8, 8, 16)[seed % 3])
    assert_is_algorithm_1(random_problem(seed, settings, sensors=5))


@pytest.mark.parametrize("seed", range(16))
def test_silence_is_one_more_value(seed):
    assert_is_algorithm_1(random_problem(seed, PAPER, silence=True, peers=seed % 3))


@pytest.mark.parametrize("seed", range(12))
def test_several_targets_and_evidence(seed):
    problem = random_problem(seed, replace(PAPER, joint=seed % 2 == 1), zeros=0)
    targets = (Target("v0"), Target("v1", 1 if seed % 3 == 0 else None))
    unused = {f"v{i}" for i in range(2, 7)} - {sensor.variable for sensor in problem.sensors}
    backwards, given = problem.sensors[::-1], {min(unused): 0}
    assert_is_algorithm_1(replace(problem, targets=targets, sensors=backwards, given=given))


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("decision", [{"alarm": 0.2}, {"most_likely": True}])
def test_a_decision_is_taken_on_the_leaf_probability(seed, decision):
    assert_is_algorithm_1(random_problem(seed, replace(PAPER, **decision), zeros=0))


@pytest.mark.parametrize("seed", range(6))
def test_the_baseline_stops_by_the_same_rules(seed):
    settings = Settings(search="random")
    assert_is_algorithm_1(random_problem(seed, settings, silence=seed > 3, peers=seed % 2))


def childless_problem(network, target, settings=PAPER):
    sensors = tuple(Sensor(name) for name, children in network.children.items() if not children)
    return Problem(network, {}, (Target(target, 1),), sensors, (), settings)


def test_the_baseline_is_repeatable_and_follows_its_seed():
    problem = childless_problem(grid(3, 0), "h1", Settings(search="random"))
    trees = [published_tree(problem, seed=seed).diagram for seed in (0, *range(8))]
    assert trees[0] == trees[1]
    assert len({tree.nodes[tree.root].sensor for tree in trees}) > 2


def test_a_level_may_be_grown_in_parts(monkeypatch):
    problem = childless_problem(grid(4, 0), "h1")
    whole = published_tree(problem)
    monkeypatch.setattr(published, "_MOST_FORESEEN", 64)
    parts = published_tree(problem)
    assert len(whole.diagram.nodes) > 10
    assert (parts.diagram, parts.numcheck) == (whole.diagram, whole.numcheck)


def flag(name, parents, true):
    return Variable(name, ("false", "true"), parents, np.stack([1 - np.array(true), true], -1))


def test_it_stops_where_only_two_readings_together_matter():
    parity = flag("x", ("a", "b"), [[0.0, 1.0], [1.0, 0.0]])
    network = Network.of([flag("a", (), 0.5), flag("b", (), 0.5), parity])
    problem = Problem(network, {}, (Target("x"),), (Sensor("a"), Sensor("b")), (), PAPER)
    certificate = solve(problem).certificate
    assert certificate.leaves == 1
    assert certificate.worst_error == pytest.approx(0.5, abs=0.002)


def test_a_sensor_that_can_be_lost_blocks_no_path():
    chain = [flag("x", (), 0.5), flag("a", ("x",), [0.1, 0.9]), flag("b", ("a",), [0.1, 0.9])]
    sensors = (Sensor("b"), Sensor("a", peer=0))
    problem = Problem(Network.of(chain), {}, (Target("x"),), sensors, (Peer("next"),), PAPER)
    assert_is_algorithm_1(problem)
    assert solve(problem).certificate.leaves == 4


def test_no_sensors_give_the_prior():
    problem = Problem(Network.of([flag("x", (), 0.2)]), {}, (Target("x"),), (), (), PAPER)
    assert published_tree(problem).diagram.answers == ((204, 51),)


@pytest.mark.parametrize(
    ("sensors", "settings", "message"),
    [
        (40, PAPER, "every combination of readings, and 40 sensors have too many"),
        (10, replace(PAPER, flash=500), "no table fits in flash = 500.*tightest bound"),
        (1, replace(PAPER, alarm=0.999), "no readings can raise the alarm"),
    ],
)
def test_refusals(sensors, settings, message):
    with pytest.raises(PromiseError, match=message):
        solve(childless_problem(detectors(sensors, 0), "x", settings))


def test_a_huge_tree_is_refused(monkeypatch):
    monkeypatch.setattr(published, "_MOST_NODES", 100)
    with pytest.raises(PromiseError, match="allow a wider bound"):
        published_tree(childless_problem(detectors(10, 0), "x"))


@pytest.mark.slow
@needs_shared
def test_the_reference_figures():
    cases = list(reference_cases())
    assert cases
    for case in cases:
        certificate, figures = solve(case.problem(PAPER)).certificate, case.figures
        assert certificate.leaves == int(figures["paper_leaves"])
        assert certificate.expected_reads == pytest.approx(float(figures["paper_reads"]), abs=5e-4)
        # The listed error is from before answers are rounded to 8 bits.
        listed = float(figures["paper_error"])
        assert certificate.worst_error == pytest.approx(listed, abs=0.5 / 255 + 5e-4)
