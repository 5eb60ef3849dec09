"""The optimal tree by its definition, from the joint distribution and nothing of the search."""

from functools import cache
from itertools import product
from math import prod

import numpy as np

from mdrgen.program.sensors import SILENT


def worlds(problem):
    """Return each full combination of readings that can happen, with its mass and reference."""
    network, names = problem.network, list(problem.network.variables)
    operands = []
    for variable in network:
        operands += [variable.table, [names.index(n) for n in (*variable.parents, variable.name)]]
    joint = np.einsum(*operands, range(len(names)))
    states = dict(zip(names, np.indices(joint.shape), strict=True))
    events = [np.all([states[v] == s for v, s in output], axis=0) for output in problem.outputs]
    found = {}
    for readings in product(*([*range(arity), SILENT] for arity in problem.arities)):
        weights = joint * prod(_chance(problem, channel, readings) for channel in problem.channels)
        for sensor, reading in zip(problem.sensors, readings, strict=True):
            if reading != SILENT:
                weights = weights * (states[sensor.variable] == reading)
        if (mass := weights.sum()) > 0:
            found[readings] = mass, np.array([weights[event].sum() / mass for event in events])
    return found


def _chance(problem, channel, readings):
    failures = [(problem.sensors[i].failure, readings[i] == SILENT) for i in channel]
    delivered = prod(failure if silent else 1 - failure for failure, silent in failures)
    loss = problem.loss(channel[0])
    return (1 - loss) * delivered + loss * all(silent for _, silent in failures)


def one_answer_serves(problem, references):
    settings, references = problem.settings, np.array(references)
    leeway = max(settings.margin, 1e-9)
    if settings.alarm is not None:
        may_set = (references >= settings.alarm - leeway).all(0)
        return (may_set | (references < settings.alarm + settings.margin - 1e-9).all(0)).all()
    if settings.most_likely:
        return (references >= references.max(1, keepdims=True) - leeway).all(0).any()
    codes = np.arange(settings.scale + 1)
    close = (abs(codes / settings.scale - references[:, :, None]) <= settings.bound).all(0)
    return close.any(1).all() and all(
        sum(codes[close[i]].min() for i in run)
        <= settings.scale
        <= sum(codes[close[i]].max() for i in run)
        for run in problem.distributions
    )


def cost_of(problem, read):
    """Return what a decision pays: its requests, all that is sampled, and what that shares."""
    asked = {problem.sensors[index].peer for index in read} - {None}
    sampled = [s for index, s in enumerate(problem.sensors) if index in read or s.peer in asked]
    shared = [problem.shared_costs[i] for i in {i for sensor in sampled for i in sensor.shared}]
    return sum(each.cost for each in (*(problem.peers[peer] for peer in asked), *sampled, *shared))


def optimum(problem, objective):
    """Return the least expected cost, or the fewest leaves, over all trees."""
    table = worlds(problem)

    @cache
    def best(known):
        rows = [row for row in table if all(row[sensor] == value for sensor, value in known)]
        if one_answer_serves(problem, [table[row][1] for row in rows]):
            return int(objective == "leaves")
        read, options = {sensor for sensor, _ in known}, []
        for channel in problem.channels:
            added = cost_of(problem, read | {*channel}) - cost_of(problem, read)
            price = added * sum(table[row][0] for row in rows) if objective == "cost" else 0
            for sensor in set(channel) - read:
                values = {row[sensor] for row in rows}
                options.append(price + sum(best(known | {(sensor, value)}) for value in values))
        return min(options)

    return best(frozenset())
