"""Random and hand-made diagrams with problems that fit them, and a plain way to follow one."""

import random
from dataclasses import replace

import numpy as np

from mdrgen.backend.table.arrange import arrangements
from mdrgen.backend.table.decode import decode
from mdrgen.backend.table.encode import Stage, packed, scored_table
from mdrgen.backend.table.layout import Score
from mdrgen.network.model.network import Network, Variable
from mdrgen.network.problem.problem import Problem, Sensor
from mdrgen.program.diagram import IMPOSSIBLE, DiagramBuilder, Node, answer_index
from mdrgen.program.settings import Settings, Target

OK, NO_READING, BAD_READING, NOT_POSSIBLE = range(4)


def variable(name, states):
    states = tuple(f"s{i}" for i in range(states)) if isinstance(states, int) else tuple(states)
    return Variable(name, states, (), np.full(len(states), 1 / len(states)))


def problem_with(arities, settings=None, targets=((2, 1),)):
    """Sensors of these arities, and targets given as (states, the state inferred or None)."""
    sensors = [variable(f"v{i}", states) for i, states in enumerate(arities)]
    causes = [variable(f"x{i}", states) for i, (states, _) in enumerate(targets)]
    return Problem(
        Network.of(causes + sensors),
        {},
        tuple(Target(f"x{i}", state) for i, (_, state) in enumerate(targets)),
        tuple(Sensor(sensor.name) for sensor in sensors),
        settings=settings or Settings(),
    )


PROMISES = [
    (Settings(), [(2, 1)]),
    (Settings(), [(2, None)]),
    (Settings(), [(4, None)]),
    (Settings(), [(3, None), (3, None)]),
    (Settings(), [(2, None), (3, 1), (3, None)]),
    (Settings(bits=16), [(2, 1)]),
    (Settings(bits=16), [(3, None)]),
    (Settings(alarm=0.5), [(2, 1)]),
    (Settings(alarm=0.5), [(2, 1)] * 12),
    (Settings(alarm=0.5), [(2, 1)] * 32),
    (Settings(most_likely=True), [(3, None)]),
    (Settings(most_likely=True), [(3000, None)]),
]


def random_answer(rng, problem):
    settings, outputs = problem.settings, len(problem.outputs)
    if settings.kind != "bound":
        return (rng.randrange(2**outputs if settings.kind == "alarm" else outputs),)
    codes = [rng.randint(0, settings.scale) for _ in range(outputs)]
    for run in problem.distributions:
        cuts = sorted(codes[run.start : run.stop - 1])
        codes[run.start : run.stop] = np.diff([0, *cuts, settings.scale]).tolist()
    return tuple(codes)


def random_diagram(rng, problem, width, silence=0.0, impossible=False, ordered=True, answers=9):
    """Up to `width` nodes on each of as many levels as there are sensors."""
    builder = DiagramBuilder()
    leaves = [builder.answer(random_answer(rng, problem)) for _ in range(answers)]
    leaves += [IMPOSSIBLE] * impossible
    order = list(range(len(problem.sensors)))[:: rng.choice([1, -1])]
    below, reads = list(leaves), dict.fromkeys(leaves, frozenset())
    for level, sensor in enumerate(order):
        made = []
        for _ in range(min(width, 2 ** min(len(order) - 1 - level, 20))):
            read = sensor if ordered or level == len(order) - 1 else rng.choice(order[:-1])
            free = below if ordered else [ref for ref in below if read not in reads[ref]] or leaves
            states, silent = problem.arities[read], rng.random() < silence
            refs = [
                rng.choice(free if rng.random() < 0.9 else leaves) for _ in range(states + silent)
            ]
            made.append(builder.node(Node(read, tuple(refs[:states]), *refs[states:])))
            reads[made[-1]] = frozenset([read]).union(*(reads[ref] for ref in refs))
        below = made
    return builder.finish(below[0])


def random_case(seed):
    rng = random.Random(seed)
    states = rng.choice([[2], [2], [3], [2, 3, 5]])
    arities = [rng.choice(states) for _ in range(rng.randint(1, 12))]
    problem = problem_with(arities, *PROMISES[seed % len(PROMISES)])
    silence, width = rng.choice([0, 0, 0.5, 1]), rng.choice([2, 5, 20, 90])
    return problem, random_diagram(
        rng, problem, width, silence, rng.random() < 0.4, rng.random() < 0.6
    )


def random_scoring(seed):
    """Return a problem, and the stages, score and answers of a table that adds up weights."""
    rng = random.Random(seed)
    states, silence = rng.choice([[2], [2, 3, 5]]), rng.choice([0, 0.5, 1])
    arities = [rng.choice(states) for _ in range(rng.randint(2, 7))]
    problem = problem_with(arities, *PROMISES[seed % len(PROMISES)])
    stages = []
    for left, sensor in reversed(list(enumerate(rng.sample(range(len(arities)), len(arities))))):
        branches = arities[sensor] + (rng.random() < silence)
        weights = [rng.choice([-128, 127, *range(-40, 40)]) for _ in range(branches)]
        stages.append(Stage(sensor, weights, rng.randint(100, 124) if left else 128))
    answers = [random_answer(rng, problem) for _ in range(rng.choice([1, 30, 250]))]
    shift = rng.randint(2, 4)
    return problem, stages, Score(128 << shift, shift, 128 - len(answers) // 2), answers


def scored_case(seed):
    problem, *parts = random_scoring(seed)
    table = scored_table(*parts, problem)
    diagram = decode(table, problem)
    return problem, diagram, replace(table, nodes=len(diagram.nodes))


def counting_case(sensors):
    """Whether half of some binary sensors are on, stopping as soon as that is known."""
    builder, need = DiagramBuilder(), sensors // 2
    no, yes = builder.answer((5,)), builder.answer((250,))
    row = [yes if count >= need else no for count in range(sensors + 1)]
    for sensor in reversed(range(sensors)):
        row = [builder.useful_node(Node(sensor, (row[i], row[i + 1]))) for i in range(sensor + 1)]
    return problem_with([2] * sensors), builder.finish(row[0])


def every_table(diagram, problem, rng):
    """Each arrangement at its least width, at whole bytes, and at some other width."""
    for arranged in arrangements(diagram, problem):
        least = arranged.layout.edge_bits
        for bits in sorted({least, -(-least // 8) * 8, rng.randint(least, 24)}):
            yield packed(arranged, bits)


def follow(diagram, readings):
    """Return the status, the answer, whether silence was met, and the sensors that were read."""
    ref, missing, read = diagram.root, False, []
    while ref >= 0:
        node = diagram.nodes[ref]
        reading = readings[node.sensor]
        read.append(node.sensor)
        if reading >= len(node.branches):
            return BAD_READING, None, None, read
        if reading < 0 and node.silent is None:
            return NO_READING, None, None, read
        missing |= reading < 0
        ref = node.silent if reading < 0 else node.branches[reading]
    if ref == IMPOSSIBLE:
        return NOT_POSSIBLE, None, None, read
    return OK, diagram.answers[answer_index(ref)], missing, read
