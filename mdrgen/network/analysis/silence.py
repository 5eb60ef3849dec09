"""Sensors that fail, without a case for each way in which they can.

A posterior given fewer readings is an average of posteriors given more, and every promise accepts
an average of references that it accepts. So an answer that suits each value of an unread sensor
also suits its silence, and only the sensors that were read and silent need a case of their own.
"""

from dataclasses import replace

import numpy as np

from mdrgen.common.arrays import Floats, divided
from mdrgen.common.errors import TooLargeError
from mdrgen.common.progress import Progress
from mdrgen.network.problem.problem import Problem
from mdrgen.network.problem.reference import tabulate

_LEAST_MASS = 1e-250
"""Below this, a probability times its posterior may underflow, and an average would be wrong."""


def lone_silences(problem: Problem) -> dict[int, float]:
    """Return how often each sensor is silent, for those that can be and share no reply."""
    lone = (channel[0] for channel in problem.channels if len(channel) == 1)
    return {
        sensor: problem.loss(sensor) + (1 - problem.loss(sensor)) * problem.sensors[sensor].failure
        for sensor in lone
        if problem.may_be_silent(sensor)
    }


def without_lone_silences(problem: Problem) -> Problem:
    """Return the problem in which those sensors always answer."""
    lone = lone_silences(problem)
    sensors = [replace(s, failure=0.0) if i in lone else s for i, s in enumerate(problem.sensors)]
    owners = {problem.sensors[sensor].peer for sensor in lone}
    peers = [replace(p, loss=0.0) if i in owners else p for i, p in enumerate(problem.peers)]
    return replace(problem, sensors=tuple(sensors), peers=tuple(peers))


def joint_table(problem: Problem, progress: Progress) -> Floats:
    """Return (combinations, 1 + outputs): the readings' probability, alone and with each output.

    The table for a silent sensor is the sum of this one over the sensor's states.
    """
    reference = tabulate(problem, progress)
    if reference.mass.min(where=reference.mass > 0, initial=1) < _LEAST_MASS:
        raise TooLargeError("some readings are too unlikely to average over failing sensors")
    return np.column_stack([reference.mass, reference.mass[:, None] * reference.posterior])


def posterior_of(joint: Floats) -> Floats:
    """Turn rows of `joint_table` into the reference. An impossible row gives zeros."""
    return divided(joint[..., 1:], joint[..., :1])
