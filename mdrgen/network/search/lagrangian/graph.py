"""The part of the search space that has been explored: an AND/OR graph over partial readings.

A node stands for the readings taken so far. An option reads one more sensor there, and leads to a
child for each outcome. Choosing an option or an answer at each node gives a decision diagram.
"""

from typing import TypeVar

import numpy as np

from mdrgen.common.arrays import Bools, Floats, Ints
from mdrgen.network.problem.problem import Problem
from mdrgen.network.search.lagrangian.prediction import Predictor
from mdrgen.program.sensors import SILENT, UNREAD

NOWHERE, ROOT = 0, 1
"""Node 0 has probability zero: it is the child for an outcome that cannot happen."""

_MOST_ENTRIES = 2**24
"""Readings and probabilities over all nodes. This holds memory to a few hundred MB."""

_MOST_NODES = 400_000
"""More would find slightly cheaper trees, but each tuning of the prices would take seconds."""

_DEEPEST = 400
"""Reads on one path. Deeper paths would underflow, or pass Python's limit on recursion."""

_LEAST_PRICE = 1e-6
"""A free sensor is given this share of a typical price, so that it is read only where it helps."""

_Array = TypeVar("_Array", Floats, Ints)


class ReadingGraph:
    """Arrays by node and by option. They have spare room past `nodes` and `options`.

    With a `resolution`, and sensors that are independent given the causes, readings whose
    log-likelihoods agree to within it share one node. The node keeps the first such readings, and
    `ratio` scales their probabilities to those of each way in, so every rate stays exact.
    """

    def __init__(self, problem: Problem, predictor: Predictor, resolution: float = 0.0) -> None:
        self.problem, self.predictor = problem, predictor
        self.resolution = resolution if predictor.independent else 0.0
        sensors, causes = len(problem.sensors), len(predictor.prior)
        self.states, self.fan = len(problem.outputs), max(problem.arities, default=0) + 1
        self.prior = predictor.prior.reshape(self.states, -1).sum(axis=1)
        self.columns = causes if self.resolution else 1
        """How many numbers a ratio needs."""

        prices = problem.costs.next_reads()
        self.typical_price = float(np.median(prices[prices > 0])) if prices.any() else 1.0
        self.least_price = _LEAST_PRICE * self.typical_price
        self.shared_charges = [charge for charge in problem.costs.charges if charge.sensors[1:]]
        self._own_prices = np.zeros(sensors)
        for charge in problem.costs.charges:
            if len(charge.sensors) == 1:
                self._own_prices[charge.sensors[0]] += charge.price
        self._loss = np.array([problem.loss(sensor) for sensor in range(sensors)])
        self._failure = np.array([sensor.failure for sensor in problem.sensors])
        self._replies = [list(channel) for channel in problem.channels if channel[1:]]
        self._most_silent = problem.most_silent
        self._room = min(_MOST_NODES, _MOST_ENTRIES // (sensors // 2 + causes * 2 + self.fan))
        self._index: dict[bytes, int] = {}

        self.nodes, self.options = 2, 0
        self.readings: Ints = np.full((2, sensors), UNREAD, np.int16)
        self.joint: Floats = np.array([0 * predictor.prior, predictor.prior])
        """The probability of a node's readings together with each joint state of the causes."""

        self.silences: Ints = np.zeros(2, np.int32)
        self.depth: Ints = np.zeros(2, np.int32)
        self.option_of: Ints = np.full((2, sensors), -1, np.int32)
        self.parent: Ints = np.zeros(0, np.intp)
        self.sensor: Ints = np.zeros(0, np.intp)
        self.price: Floats = np.zeros(0)
        self.children: Ints = np.zeros((0, self.fan), np.intp)
        """By the sensor's state. The last column is for silence."""

        self.ratio: Floats = np.zeros((0, self.fan, self.columns))

    @property
    def full(self) -> bool:
        return max(self.nodes, self.options) >= self._room

    def by_state(self, joint: Floats) -> Floats:
        """Sum out the causes other than the inferred variable."""
        return joint.reshape(*joint.shape[:-1], self.states, joint.shape[-1] // self.states).sum(-1)

    def given_up(self, nodes: Ints) -> Bools:
        """Say which nodes have met more than `most_silent` silences, and so give no answer."""
        return self.silences[nodes] > (np.inf if self._most_silent is None else self._most_silent)

    def may_read(self, nodes: Ints) -> Bools:
        """Return (nodes, sensors): the reads that are open, whether or not they are options yet."""
        going = ~self.given_up(nodes) & (self.depth[nodes] < _DEEPEST)
        return (self.readings[nodes] == UNREAD) & going[:, None]

    def prices(self, nodes: Ints) -> Floats:
        """Return (nodes, sensors): what each read would cost next."""
        unread = self.readings[nodes] == UNREAD
        prices = unread * self._own_prices
        for charge in self.shared_charges:
            members = list(charge.sensors)
            prices[:, members] += charge.price * unread[:, members].all(axis=1, keepdims=True)
        return np.maximum(prices, self.least_price)

    def silence(self, nodes: Ints) -> Floats:
        """Return (nodes, sensors): the chance that each read would give no reading."""
        lost = np.tile(self._loss, (len(nodes), 1))
        for reply in self._replies:
            taken, loss = self.readings[nodes][:, reply], self.problem.loss(reply[0])
            failed = np.where(taken == SILENT, self._failure[reply], taken == UNREAD).prod(axis=1)
            chance = loss / np.maximum(loss + (1 - loss) * failed, 1e-300)
            lost[:, reply] = (chance * (taken < 0).all(axis=1))[:, None]
        return lost + (1 - lost) * self._failure

    def blocks(self, nodes: Ints) -> list[slice]:
        """Cut nodes into runs whose predictions take a few tens of MB."""
        each = len(self.predictor.prior) * max(self.predictor.starts[-1], 2 * self.fan)
        length = max(2**20 // int(each), 1)
        return [slice(start, start + length) for start in range(0, len(nodes), length)]

    def predict(self, nodes: Ints) -> Floats:
        return self.predictor.joint(self.readings[nodes], self.joint[nodes])

    def add(self, nodes: Ints, wanted: Bools, predicted: Floats) -> None:
        """Add the options that (nodes, sensors) asks for, given `predict(nodes)`."""
        at, sensor = np.nonzero(wanted & self.may_read(nodes) & (self.option_of[nodes] < 0))
        parent, starts = nodes[at], self.predictor.starts
        silence = self.silence(nodes)[at, sensor]
        outcome = starts[sensor, None] + np.arange(self.fan)
        exists = outcome < starts[sensor + 1, None]
        joint = predicted[at[:, None], :, np.where(exists, outcome, 0)]
        joint *= (exists * (1 - silence[:, None]))[:, :, None]
        joint[:, -1] = self.joint[parent] * silence[:, None]

        option, branch = np.nonzero(joint.any(axis=2))
        silent = branch == self.fan - 1
        readings = self.readings[parent[option]]
        readings[np.arange(len(option)), sensor[option]] = np.where(silent, SILENT, branch)
        children = np.full((len(at), self.fan), NOWHERE)
        silences = self.silences[parent[option]] + silent
        children[option, branch] = self._find(readings, joint[option, branch], silences)
        ratio = np.ones((len(at), self.fan, 1))
        if self.resolution:
            ratio = joint / np.where(joint > 0, self.joint[children], 1)

        first, self.options = self.options, self.options + len(at)
        self.option_of[parent, sensor] = np.arange(first, self.options)
        self.parent = _put(self.parent, first, parent)
        self.sensor = _put(self.sensor, first, sensor)
        self.price = _put(self.price, first, self.prices(nodes)[at, sensor])
        self.children = _put(self.children, first, children)
        self.ratio = _put(self.ratio, first, ratio)

    def _find(self, readings: Ints, joint: Floats, silences: Ints) -> Ints:
        """Return the node for each row of readings, adding those that are new."""
        for reply in self._replies:  # Only a lost reply silences a sensor that never fails.
            reliable = [sensor for sensor in reply if not self._failure[sensor]]
            readings[np.ix_((readings[:, reliable] == SILENT).any(axis=1), reply)] = SILENT
        keys = self._merged(readings, joint) if self.resolution else readings
        if self._most_silent is not None:
            keys = np.column_stack([keys, silences.astype(keys.dtype)])
        index, first = self._index, self.nodes
        found = np.array([index.setdefault(key.tobytes(), len(index) + 2) for key in keys], np.intp)
        numbers, rows = np.unique(found, return_index=True)
        new = rows[numbers >= first]
        self.nodes += len(new)
        self.readings = _put(self.readings, first, readings[new])
        self.joint = _put(self.joint, first, joint[new])
        self.silences = _put(self.silences, first, silences[new])
        self.depth = _put(self.depth, first, (readings[new] != UNREAD).sum(axis=1))
        self.option_of = _put(self.option_of, first, np.full(readings[new].shape, -1))
        return found

    def _merged(self, readings: Ints, joint: Floats) -> Ints:
        """Return what must be equal for readings to share a node."""
        pattern = (readings != UNREAD).astype(np.int16)
        for reply in self._replies:  # Silence in a reply bears on the rest of it.
            unfinished = (readings[:, reply] == UNREAD).any(axis=1, keepdims=True)
            pattern[:, reply] += unfinished & (readings[:, reply] == SILENT)
        likelihood = joint / np.where(joint > 0, self.predictor.prior, 1)
        logs = -np.log(np.maximum(likelihood / likelihood.max(axis=1, keepdims=True), 1e-12))
        bins = np.where(joint > 0, np.rint(logs / self.resolution), -1)
        return np.hstack([pattern, bins.astype(np.int16)])


def _put(array: _Array, start: int, rows: np.ndarray) -> _Array:
    """Write rows into an array, which is first copied to a longer one if they need room."""
    if start + len(rows) > len(array):
        longer = np.empty((start + len(rows) + start // 2, *array.shape[1:]), array.dtype)
        longer[:start] = array[:start]
        array = longer
    array[start : start + len(rows)] = rows
    return array
