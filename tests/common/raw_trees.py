"""Builds whose diagrams look like fitted trees: measured sensors, and a branch for silence."""

import random
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from mdrgen.backend.table.compiled import Solution
from mdrgen.backend.table.encode import encodings
from mdrgen.network.model.network import Network, Variable
from mdrgen.network.problem.problem import Problem, Sensor
from mdrgen.program.diagram import Diagram, DiagramBuilder, Node, Ref
from mdrgen.program.evidence import Certificate
from mdrgen.program.sensors import Conversion, SensorSpec
from mdrgen.program.settings import Agent, Radio, Settings, Target
from mdrgen.project.build import Build
from mdrgen.project.deployment.deployment import Deployment
from tests.common.by_hand import hand_built

STATES = 8


def _variable(name: str, states: int) -> Variable:
    return Variable(name, tuple(f"s{n}" for n in range(states)), (), np.full(states, 1 / states))


def classifier_problem(arities: Sequence[int], classes: int) -> Problem:
    sensors = [_variable(f"v{n}", states) for n, states in enumerate(arities)]
    return Problem(
        Network.of([_variable("label", classes), *sensors]),
        {},
        (Target("label"),),
        tuple(Sensor(sensor.name, failure=0.01) for sensor in sensors),
        settings=Settings(most_likely=True),
    )


def random_tree(seed: int, splits: int, classes: int = 3) -> tuple[Problem, Diagram]:
    """Return a tree with about this many thresholds. A silent sensor mostly ends the decision."""
    rng, builder = random.Random(seed), DiagramBuilder()
    problem = classifier_problem([STATES] * min(2 + splits, 12), classes)

    def grown(left: int, unread: Sequence[int], sibling: int) -> Ref:
        if not left or not unread:
            return builder.answer((sibling % classes,))
        sensor, count = rng.choice(unread), min(left, rng.choice([1, 1, 1, 2, 3]))
        cuts = sorted(rng.sample(range(1, STATES), count))
        owners = [rng.randrange(count + 1) for _ in range(left - count)]
        rest, first = [other for other in unread if other != sensor], rng.randrange(classes)
        children = [grown(owners.count(n), rest, first + n) for n in range(count + 1)]
        branches = tuple(children[sum(state >= cut for cut in cuts)] for state in range(STATES))
        guess = builder.answer((rng.randrange(classes),))
        return builder.node(Node(sensor, branches, rng.choice([guess, guess, children[0]])))

    return problem, builder.finish(grown(splits, range(len(problem.sensors)), 0))


def random_thresholds(seed: int, problem: Problem) -> dict[str, Conversion]:
    """Return ascending int16 thresholds for each sensor."""
    rng = random.Random(seed)
    return {
        sensor.variable: Conversion(
            tuple(sorted(rng.sample(range(-500, 9000), states - 1))), tuple(range(states))
        )
        for sensor, states in zip(problem.sensors, problem.arities, strict=True)
    }


def build_from(
    problem: Problem,
    diagram: Diagram,
    conversions: Mapping[str, Conversion],
    name: str = "mote",
    **more: Mapping[str, SensorSpec],
) -> Build:
    """Return one agent with this diagram. `sensors` replaces some specs, and `inputs` adds some."""
    names = tuple(sensor.variable for sensor in problem.sensors)
    specs = {each: SensorSpec(each, name, each, conversion=conversions.get(each)) for each in names}
    agent = Agent(name, problem.targets, names, None, problem.settings)
    deployment = Deployment("model.bif", problem.network, {}, specs, (agent,), Radio())
    deployment = replace(
        deployment, sensors={**specs, **more.get("sensors", {})}, inputs=more.get("inputs", {})
    )
    certificate = Certificate("none", "by hand", None, 1, 1.0, 0.0, 1.0, (0.5,) * len(names), ())
    solution = Solution(encodings(diagram, problem)[0], certificate, False)
    return hand_built(deployment, ((agent, problem, solution),))
