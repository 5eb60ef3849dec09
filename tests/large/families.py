"""Small and large problems with a known structure, and an oracle for a table's failures."""

from dataclasses import replace

import numpy as np
import pytest

from mdrgen.network.evaluate.answers import broken
from mdrgen.network.model.network import Count, Network, Variable
from mdrgen.network.problem.problem import Peer, Problem, Sensor
from mdrgen.network.problem.reference import draw, evaluate
from mdrgen.program.interpreter import answer_table
from mdrgen.program.settings import Settings, Target
from mdrgen.program.walk import walk

SETTINGS = [
    Settings(),
    Settings(bound=0.12, bits=16),
    Settings(alarm=0.3),
    Settings(alarm=0.3, margin=0.1),
    Settings(most_likely=True),
]


def flag(name, parents, true):
    true = np.array(true, float)
    return Variable(name, ("false", "true"), parents, np.stack([1 - true, true], axis=-1))


def posed(variables, settings, target="x", **sensor):
    """Infer one variable from all those whose names begin with s."""
    sensors = tuple(Sensor(v.name, **sensor) for v in variables if v.name.startswith("s"))
    state = None if settings.most_likely else 1
    return Problem(Network.of(variables), {}, (Target(target, state),), sensors, (), settings)


def witnesses(count, settings=SETTINGS[0], rates=(0.2, 0.7), prior=0.1, **sensor):
    sensors = [flag(f"s{i}", ("x",), rates) for i in range(count)]
    return posed([flag("x", (), prior), *sensors], settings, **sensor)


def detectors(count, settings, prior=0.2, weak=0, seed=0, **sensor):
    rng = np.random.default_rng(seed)
    rates = [[rng.uniform(0.02, 0.3), rng.uniform(0.6, 0.98)] for _ in range(count)]
    rates += [rng.uniform(0.3, 0.7) + np.array([0, rng.uniform(2e-4, 8e-4)]) for _ in range(weak)]
    sensors = [flag(f"s{i}", ("x",), rate) for i, rate in enumerate(rates)]
    return posed([flag("x", (), prior), *sensors], settings, **sensor)


def chain(length, settings, stay=(0.4, 0.6), **sensor):
    rng, variables = np.random.default_rng(length), []
    for i in range(length):
        variables.append(flag(f"h{i}", (f"h{i - 1}",), stay) if i else flag("h0", (), 0.3))
        variables.append(flag(f"s{i}", (f"h{i}",), [rng.uniform(0.05, 0.3), rng.uniform(0.7, 0.9)]))
    return posed(variables, settings, f"h{length // 2}", **sensor)


def symmetric(kind, seed, settings):
    """Return a small problem with interchangeable sensors, and the sizes of its groups."""
    rng = np.random.default_rng(seed)
    states = 2 + seed % 2

    def alike(prefix, parents, shape, count, arity=2):
        table = rng.dirichlet([1.0] * arity, shape)
        if seed % 3 == 0 and arity > 2:
            table[0], table[1] = [0.7, 0.3, 0], [0, 0.4, 0.6]
        names = tuple(f"v{i}" for i in range(arity))
        return [
            Variable(f"{prefix}{i}", names, tuple(p.format(i) for p in parents), table)
            for i in range(count)
        ]

    cause = [Variable("x", tuple("abc"[:states]), (), rng.dirichlet([5] * states))]
    direct = ["x"], [states]
    if kind == "classes":
        parts = alike("sa", *direct, 4) + alike("sb", *direct, 3, 3) + alike("sc", *direct, 1)
        return posed(cause + parts, settings), [4, 3, 1]
    if kind == "failing":
        return posed(cause + alike("s", *direct, 5, 3), settings, failure=0.1, cost=2), [5]
    if kind == "private":
        hidden = alike("h", *direct, 4)
        parts = alike("sa", ["h{}"], [2], 4) + alike("sb", ["h{}", "x"], [2, states], 4)
        return posed(cause + hidden + parts, settings), [4]
    if kind == "combined":
        members = alike("h", *direct, 5) + alike("sa", ["h{}"], [2], 5)
        enough = Count(2, ((1,),) * 5)
        count = Variable("many", ("false", "true"), tuple(f"sa{i}" for i in range(5)), enough)
        return posed([*cause, *members, count, *alike("sb", ["many"], [2], 3)], settings), [5, 3]
    if kind == "peers":
        problem = posed(cause + alike("sa", *direct, 3) + alike("sb", *direct, 3), settings)
        sensors = [
            Sensor(f"s{k}{i}", 1, 0.1 * (k == "ab"[seed % 2]), i) for i in range(3) for k in "ab"
        ]
        peers = tuple(Peer(f"p{i}", 10, 0.2) for i in range(3))
        return replace(problem, sensors=tuple(sensors), peers=peers), [3]
    assert kind == "one reply"
    problem = posed(cause + alike("sa", *direct, 2) + alike("sb", *direct, 5), settings)
    sensors = [
        s if i < 2 else replace(s, peer=0, failure=seed % 2 / 10)
        for i, s in enumerate(problem.sensors)
    ]
    return replace(problem, sensors=tuple(sensors), peers=(Peer("p", 3, 0.2),)), [2, 5]


def failure_rates(problem, diagram, count=40_000):
    """Estimate, on draws of its own, how often a table for one event fails in each situation."""
    rng, target = np.random.default_rng(99), problem.targets[0].variable
    prior = evaluate(replace(problem, sensors=(), peers=()), np.zeros((1, 0), int)).posterior[0, -1]
    readings = np.concatenate([draw(problem, count, rng, {target: state}) for state in (0, 1)])
    reference = evaluate(problem, readings)
    answers = answer_table(problem, diagram)[walk(diagram, readings).ends]
    wrong, weights = broken(problem, reference, answers), np.repeat([1 - prior, prior], count)
    situation = np.repeat([False, True], count)
    if problem.settings.kind != "bound":
        situation = reference.posterior[:, -1] >= (problem.settings.alarm or 0.5)
    return [np.average(wrong[situation == s], weights=weights[situation == s]) for s in (0, 1)]


def assert_same(counted, listed):
    assert (counted.guarantee, counted.leaves) == (listed.guarantee, listed.leaves)
    for field in ("worst_error", "expected_cost", "read_rates", "ask_rates", "failure_rates"):
        assert getattr(counted, field) == pytest.approx(getattr(listed, field), abs=1e-9), field
    for one, other in zip(counted.alarm_rates, listed.alarm_rates, strict=True):
        assert vars(one) == pytest.approx(vars(other))
