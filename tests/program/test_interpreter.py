"""The interpreter, against plain loops that take one value at a time."""

import random
from fractions import Fraction
from math import floor

import numpy as np
import pytest

from mdrgen.program.diagram import IMPOSSIBLE, Add, Exit, Graph, Node, answer_ref
from mdrgen.program.interpreter import Interpreter, Memory
from mdrgen.program.program import Program
from mdrgen.program.sensors import Conversion, SensorSpec
from mdrgen.program.settings import Settings, Target
from mdrgen.program.signals import NO_VALUE, NOT_BEGUN, Signal

STATES = ("low", "middle", "high")


def measured(name, thresholds, signal=None, **limits):
    conversion = Conversion(thresholds, (0, 1, 2), **limits)
    return SensorSpec(name, "m", name, conversion=conversion, signal=signal, states=STATES)


A = measured("a", (-3, 4), valid=(-9, 9), missing=(7,))
B = measured("b", (0, 1))
DOOR = SensorSpec("door", "m", "door", states=STATES)
GAP = measured("gap", (-2, 5), Signal("difference", ("a", "b")))
JUMP = measured("jump", (-300, 300), Signal("deviation", ("b",), 4))
LEVEL = measured("level", (-256, 100), Signal("average", ("b",), 4))


def random_program(seed, sensors, states):
    """Each node reads another sensor than those below it. With `states`, it is a controller."""
    rng, nodes = random.Random(seed), []
    answers = [(code,) for code in range(3)]
    if states:
        answers = [(code % 3, rng.randint(1, 4), rng.randrange(states)) for code in range(6)]
    refs = [IMPOSSIBLE, *map(answer_ref, range(len(answers)))]
    for sensor in range(len(sensors)):
        below = refs[-6:]
        nodes.append(Exit((-2, 3), tuple(rng.choices(below, k=3))))
        weights = tuple(rng.choices(range(-4, 5), k=3))
        nodes.append(Add(sensor, weights, rng.choice([None, 2]), len(nodes) - 1))
        nodes.append(Node(sensor, tuple(rng.choices(below, k=3)), rng.choice([None, *below])))
        refs += [len(nodes) - 2, len(nodes) - 1]
    if states:
        nodes.append(Node(len(sensors), tuple(rng.choices(refs[-4:], k=states))))
    graph = Graph(tuple(nodes), tuple(answers), len(nodes) - 1 if states else rng.choice(refs[-2:]))
    described = (Target("x"),), {"x": STATES}, Settings(most_likely=True)
    return Program("m", (A, B, DOOR), sensors, len(sensors), *described, graph, bool(states))


def by_hand(program, raw, state, average):
    """Return the status, answer, `missing`, inputs read, and the average after one step."""
    a, b, door = (None if value == NO_VALUE else value for value in raw)
    a = None if a is None or abs(a) > 9 or a == 7 else a
    read, values = set(), {"a": a, "b": b, "gap": None if None in (a, b) else a - b}
    if JUMP in program.sensors:
        read.add("b")
        if b is not None:
            average = b * 65536 if average is None else average + b * 16384 - average // 4
            values["level"] = floor(Fraction(average, 256))
            values["jump"] = b * 256 - values["level"]
    graph, ref, score, missing = program.graph, program.entries[state], 0, False
    while ref >= 0:
        node = graph.nodes[ref]
        if isinstance(node, Exit):
            ref = node.children[sum(score >= cut for cut in node.cuts)]
            continue
        spec = program.sensors[node.sensor]
        read.update(spec.sources)
        if spec is DOOR:
            found = None if door is None or door < 0 else door
        elif (found := values.get(spec.variable)) is not None:
            found = sum(found >= threshold for threshold in spec.conversion.thresholds)
        if found is None and node.silent is None:
            return 1, None, False, read, average
        if found is not None and found > 2:
            return 2, None, False, None, average
        missing |= found is None
        if isinstance(node, Add):
            ref, score = node.next, score + (node.silent if found is None else node.weights[found])
        else:
            ref = node.silent if found is None else node.branches[found]
    if ref == IMPOSSIBLE:
        return 3, None, False, read, average
    return 0, graph.answers[-2 - ref], missing, read, average


def random_rows(seed, count):
    rng = np.random.default_rng(seed)
    raw = rng.integers([-11, -4, -1], [12, 5, 3], (count, 3))
    raw[rng.random(count) < 0.03, 2] = 3
    return np.where(rng.random(raw.shape) < 0.05, NO_VALUE, raw)


def assert_row(decisions, inputs_read, row, due):
    status, answer, missing, read = due
    assert (decisions.status[row], decisions.missing[row]) == (status, missing)
    assert answer is None or tuple(decisions.answers[row]) == answer
    assert read is None or set(np.array(["a", "b", "door"])[inputs_read[row]]) == read


@pytest.mark.parametrize("seed", range(12))
def test_a_step_is_as_by_hand(seed):
    program = random_program(seed, (A, JUMP, DOOR, GAP, LEVEL, B), states=seed % 2 * 3)
    rng, raw = np.random.default_rng(seed), random_rows(seed, 200)
    states = rng.integers(len(program.entries), size=200)
    averages = np.where(rng.random(200) < 0.2, NOT_BEGUN, rng.integers(-200_000, 200_000, 200))
    step = Interpreter(program).step(raw, Memory(states, averages[:, None]))
    for row, (state, before) in enumerate(zip(states, averages.tolist(), strict=True)):
        *due, after = by_hand(
            program, raw[row].tolist(), state, None if before == NOT_BEGUN else before
        )
        assert_row(step.decisions, step.inputs_read, row, due)
        assert step.memory.averages[row, 0] == (NOT_BEGUN if after is None else after)
        assert step.memory.states[row] == (due[1][2] if due[1] and program.remembers else state)


@pytest.mark.parametrize("seed", range(12))
def test_a_run_is_as_a_loop_over_its_rounds(seed):
    """Odd seeds give a controller that sleeps, and even ones a mote with a moving average."""
    sensors, states = ((A, DOOR, GAP, B), 3) if seed % 2 else ((A, JUMP, DOOR, LEVEL), 0)
    program, raw = random_program(seed, sensors, states), random_rows(seed, 300)
    fresh = np.random.default_rng(seed).random(300) < 0.04
    decisions, awake = Interpreter(program).run(raw, fresh)
    for now, row in enumerate(raw.tolist()):
        if now == 0 or fresh[now]:
            state, average, next_wake = 0, None, now
        assert awake[now] == (now == next_wake)
        if now == next_wake:
            *due, average = by_hand(program, row, state, average)
            _, sleep, state = due[1] if due[1] and states else (0, 1, state)
            next_wake += sleep
        assert_row(decisions, decisions.read, now, due if awake[now] else (*due[:3], set()))


def test_the_text_has_every_kind_of_node():
    nodes = Exit((1,), (-2, -3)), Add(1, (-1, 0, 2), 0, 0), Node(0, (-2, 1, 1), IMPOSSIBLE)
    described = (Target("x"),), {"x": STATES}, Settings(most_likely=True)
    graph = Graph(nodes, ((0,), (2,)), 2)
    assert str(Program("m", (A, B), (A, GAP), 2, *described, graph)).splitlines()[3:] == [
        "  signal gap: a minus b",
        "  start at n2",
        "  n2: test a: low -> a0; middle or high -> n1; no reading -> impossible",
        "  n1: add for gap: low -1; middle +0; high +2; no reading +0 -> n0",
        "  n0: on the score: below 1 -> a0; from 1 -> a1",
        "  a0: return x=low (decision = 0)",
        "  a1: return x=high (decision = 2)",
    ]
