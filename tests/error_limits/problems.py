"""Small random problems with limits on errors, and their exact figures by brute force."""

from dataclasses import replace

import numpy as np

from mdrgen.network.problem.problem import SharedCost
from mdrgen.program.diagram import answer_index
from mdrgen.program.settings import Target
from tests.common.least_cost import least_cost, limit_rows
from tests.search.brute import cost_of, worlds
from tests.support import random_problem


def small_problem(seed, sensors=4):
    """By its seed it has failures, a peer, a shared cost, and one of the three kinds of limit."""
    problem = random_problem(seed, None, sensors, silence=seed % 2 == 1, peers=int(seed % 4 == 3))
    problem = replace(problem, targets=(Target(problem.targets[0].variable),))
    if seed % 5 == 2:
        sharing = [replace(sensor, shared=(0,)) for sensor in problem.sensors[:2]]
        shared = (SharedCost("rail", 3.0),)
        problem = replace(problem, sensors=(*sharing, *problem.sensors[2:]), shared_costs=shared)
    joint = np.array(list(joint_of(problem).values()))
    prior, share = joint.sum(axis=0), (0.5, 0.8, 0.95)[seed // 3 % 3]
    wrong = (joint / np.maximum(prior, 1e-300)).argmax(axis=1)[:, None] != np.arange(len(prior))
    best = (joint * wrong).sum(axis=0) / np.maximum(prior, 1e-300)
    rates = share * best + (1 - share) * np.maximum(best, 0.7) + 1e-6
    accuracy = share * joint.max(axis=1).sum() + (1 - share) * prior.max() - 1e-6
    limits = [
        {"accuracy": float(accuracy)},
        {"errors": tuple(zip(problem.inferred_states, rates.tolist(), strict=True))},
        {"errors": min(float(rates.max()), 0.99), "accuracy": 0.3},
    ]
    return problem.with_settings(**limits[seed % 3])


def joint_of(problem):
    return {readings: mass * shares for readings, (mass, shares) in worlds(problem).items()}


def least_possible(problem):
    """Return the least cost of any tree that keeps the limits, or None if none does."""
    joint, settings = joint_of(problem), problem.settings
    prior = sum(joint.values())
    rows = limit_rows(settings.errors, settings.accuracy, problem.inferred_states, prior)
    return least_cost(joint, rows, lambda read: cost_of(problem, read), settings.most_silent)


def walked(problem, diagram):
    """Return the error rates and the cost, from a walk of each combination of readings."""
    joint = joint_of(problem)
    prior = sum(joint.values())
    wrong, cost = 0 * prior, 0.0
    for readings, masses in joint.items():
        ref, read = diagram.root, set()
        while ref is not None and ref >= 0:
            node = diagram.nodes[ref]
            read.add(node.sensor)
            ref = node.silent if readings[node.sensor] < 0 else node.branches[readings[node.sensor]]
        answer = -1 if ref is None else diagram.answers[answer_index(ref)][0]
        wrong = wrong + masses * (np.arange(len(prior)) != answer)
        cost += masses.sum() * cost_of(problem, read)
    return wrong / np.where(prior > 0, prior, 1), cost
