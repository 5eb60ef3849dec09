"""How often the answer of a mote with no memory changes, which only its battery life needs."""

import numpy as np

from mdrgen.arrays import divided
from mdrgen.certify.error_rates import answer_chances
from mdrgen.model.time import carried, companions
from mdrgen.problem.problem import Problem
from mdrgen.program.diagram import Diagram
from mdrgen.program.walk import answer_paths

_MOST_PATHS = 2**14
"""Each path takes an inference. A larger table is taken to change its answer in every round."""


def change_rate(problem: Problem, diagram: Diagram) -> float:
    """Return how often a table with no memory gives another answer than in the round before.

    Two answers in a row are independent once the variables that carry over are known. A model with
    no time has none, so its rounds are independent.
    """
    if answer_paths(diagram)[diagram.root] > _MOST_PATHS:
        return 1.0
    asked = [*(each.name for each in companions(problem.network)), *carried(problem.network)]
    if not all(name in problem.network for name in asked):
        asked = []
    chances = answer_chances(problem, diagram, asked)
    joints = np.array([np.ravel(each) for each in chances.values()])
    states = round(joints.shape[1] ** 0.5)
    joints = joints.reshape(-1, states, states)  # (answer, the round before, this round)
    prior = joints.sum(axis=(0, 2))
    following = divided(joints.sum(axis=2), prior)
    return max(0.0, 1 - float((joints.sum(axis=1) * following).sum()))
