"""How the readings of one step moved the model's probabilities."""

from collections.abc import Mapping

import numpy as np

from mdrgen.network.certify.controller import networks_at_wake
from mdrgen.network.model.inference import log_joint_rows
from mdrgen.network.problem.problem import Problem
from mdrgen.program.diagram import Diagram
from mdrgen.program.sensors import SILENT


def chances(
    problem: Problem, diagram: Diagram, memory_state: int, readings: Mapping[str, str | None]
) -> dict[str, list[float]]:
    """Return each output's probability, given none of the readings, the first, and so on."""
    network, names = problem.network, list(readings)
    if problem.remembers:
        _, network = networks_at_wake(problem, diagram)[memory_state]
    states = [SILENT if s is None else network[name].state_index(s) for name, s in readings.items()]
    rows = np.where(np.tri(len(names) + 1, len(names), -1, bool), np.array(states, int), SILENT)
    joints, found = {}, {}
    for output in problem.outputs:
        variables, event = zip(*output, strict=True)
        if variables not in joints:
            logs = log_joint_rows(network, variables, names, rows, problem.given)
            totals = np.logaddexp.reduce(logs.reshape(len(logs), -1), axis=1)
            joints[variables] = np.moveaxis(logs, 0, -1), totals, np.isfinite(totals)
        logs, totals, possible = joints[variables]
        found[problem.event_name(output)] = np.exp(
            logs[event][possible] - totals[possible]
        ).tolist()
    return found
