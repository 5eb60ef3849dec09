"""What follows from the readings of only some of the sensors."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from math import prod

import numpy as np

from mdrgen.common.arrays import Bools, Floats, Ints
from mdrgen.network.model.graph import reachable
from mdrgen.network.model.inference import log_joint_rows
from mdrgen.network.model.network import Count
from mdrgen.network.problem.problem import Problem, Sensor
from mdrgen.network.problem.reference import evaluate
from mdrgen.program.sensors import SILENT, UNREAD

Taken = Iterable[tuple[int, int]]
"""Readings as (sensor, state or `SILENT`)."""


def tied_sensors(problem: Problem) -> set[int]:
    """Return the sensors whose readings can be part of an impossible combination.

    Any other sensor has no zero in its table, and a change in its state can be followed down the
    network without touching a known state, so each of its readings goes with all possible ones.
    """
    network = problem.network
    known = {*problem.given, *(sensor.variable for sensor in problem.sensors)}
    strict = {v.name for v in network if isinstance(v.table, Count) or not v.table.all()}
    tied = reachable(strict & known, lambda name: network[name].parents if name in strict else ())
    tied.update(problem.given)
    return {i for i, s in enumerate(problem.sensors) if s.variable in tied}


def possible(problem: Problem, paths: Sequence[Taken]) -> Bools:
    """Say for each set of readings whether its probability is above zero."""
    rows = as_rows(problem, paths)
    allowed = np.ones(len(rows), bool)
    for channel in problem.channels:
        reliable = [sensor for sensor in channel if not problem.sensors[sensor].failure]
        lost = (rows[:, reliable] == SILENT).any(axis=1)
        allowed &= ~lost | ((rows[:, channel] < 0).all(axis=1) & (problem.loss(channel[0]) > 0))
    return allowed & (log_joint_with(problem, rows, ()) > -np.inf)


def log_joint_with(problem: Problem, rows: Ints, asked: Sequence[str]) -> Floats:
    """Return the log probability of each row's readings with each state of some variables."""
    read = np.flatnonzero((rows >= 0).any(axis=0))
    names = [problem.sensors[sensor].variable for sensor in read]
    return log_joint_rows(problem.network, asked, names, rows[:, read].clip(SILENT), problem.given)


def posterior_given(problem: Problem, paths: Sequence[Taken]) -> Floats:
    """Return (paths, outputs): the posterior given only each path's readings."""
    rows = as_rows(problem, paths)
    read = np.flatnonzero((rows >= 0).any(axis=0))
    # To inference, a sensor that was not read is one that failed.
    sensors = tuple(Sensor(problem.sensors[sensor].variable, failure=0.5) for sensor in read)
    fewer = replace(problem, sensors=sensors, peers=(), shared_costs=())
    return evaluate(fewer, rows[:, read].clip(SILENT)).posterior


def as_rows(problem: Problem, paths: Sequence[Taken]) -> Ints:
    """Return (paths, sensors) of readings, with `UNREAD` for the sensors that a path lacks."""
    rows = np.full((len(paths), len(problem.sensors)), UNREAD, np.int16)
    for row, path in zip(rows, paths, strict=True):
        for sensor, state in path:
            row[sensor] = state
    return rows


def prior_reference(problem: Problem) -> Floats:
    """Return each output's probability before any reading."""
    unread = replace(problem, sensors=(), peers=())
    return evaluate(unread, np.zeros((1, 0), np.int16)).posterior[0]


def common_causes(problem: Problem, most_states: int, first: Sequence[str]) -> list[str] | None:
    """Return the variables in `first` and the sensors' causes, if they have few joint states.

    A sensor that has children is listed itself. Every other sensor depends on its parents alone.
    """
    network = problem.network
    causes = dict.fromkeys(first)
    for name in (sensor.variable for sensor in problem.sensors):
        needed = [name] if network.children[name] else network[name].parents
        causes |= dict.fromkeys(each for each in needed if each not in problem.given)
    states = prod(len(network[name].states) for name in causes)
    return list(causes) if states <= most_states else None
