"""Drives host/mdr_simulate.c: describes the motes to it, feeds it worlds, collects decisions."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mdrgen.backend.radio.policy import MoteLinks
from mdrgen.check.simulate.conditions import Conditions
from mdrgen.check.verify.host import Child
from mdrgen.check.verify.motes import Gives
from mdrgen.check.verify.runner import StoppedError
from mdrgen.common.arrays import Ints
from mdrgen.common.errors import CheckError
from mdrgen.project.build import Build, Mote

_SET_UP, _RUN, _COLLECT = range(3)
_RECORDS, _FAULT, _FAULT_ROUND, _FAULT_MOTE, _PACKETS, _BYTES, _SAMPLES, _VERDICTS = range(8)

COUNT, ROUND, MOTE, GROUP, STATUS, REQUESTS, MISSING, ANSWER = range(8)
"""The words of a record of equal decisions. After the answer come the readings that were due, and
for a controller the state that it began in."""

_VERDICT_NAMES = (
    "accepted",
    "malformed",
    "misaddressed",
    "foreign",
    "stale",
    "early",
    "duplicate",
    "unasked",
)

_NO_MEMORY = 1
_FAULTS = {
    2: "reads a sensor that is not its own",
    3: "reads one of its sensors twice",
    4: "sends a packet that the policy does not have, or sends one twice",
    5: "rejects a packet that came whole and in time",
    6: "accepts a packet that is late or a duplicate",
    7: "is left waiting for a peer that could answer",
    8: "goes on waiting after all of its peers have answered or timed out",
}

_CENSUS_WORDS = 2**22
"""Room for the records of distinct decisions: 16 MB. With less, they are collected more often."""

_BATCH_WORK = 2**23
"""The work in one batch of rounds, which must end well within the child's timer."""


@dataclass(frozen=True)
class Traffic:
    """What all motes did together, in the whole run."""

    packets: int
    bytes: int
    samples: int
    """Calls of `read`: a sensor is sampled once in a round, however many motes need it."""

    verdicts: dict[str, int]
    """What became of the packets that arrived."""


@dataclass(frozen=True, eq=False)
class Collected:
    """What has happened since the last collection."""

    records: Ints
    worlds: Ints
    trace: Ints
    """(rounds, motes) The number of each decision's record, plus 1; 0 for a mote that sleeps.

    It and `worlds` cover all of those rounds only if the engine has `truths`.
    """


class Engine:
    """The state of a run. C that crashes, hangs or breaks the protocol is a `CheckError`."""

    def __init__(
        self,
        build: Build,
        nodes: Sequence[MoteLinks],
        groups: Mapping[int, int],
        conditions: Conditions,
        truths: int,
    ) -> None:
        """`groups` has each live mote's audit. `truths` counts what controllers infer."""
        motes = build.motes
        self._names = [mote.agent.name for mote in motes]
        self._columns = len(build.deployment.sensors) + truths
        self._traced = len(motes) if truths else 0
        self._width = ANSWER + 1 + max(answer_columns(mote) + len(mote.sensors) for mote in motes)
        self._capacity = max(_CENSUS_WORDS // self._width, 2 * len(motes))
        self._totals = np.zeros(_VERDICTS + len(_VERDICT_NAMES), np.uint64)
        self._rounds = self._collected = 0
        self._last_round = conditions.rounds
        work = 0
        for mote, node in zip(motes, nodes, strict=True):
            degree = len(mote.program.requests if mote.program else ()) + len(node.serves)
            work += (8 + len(mote.sensors) + answer_columns(mote) + degree) * (1 + degree)
        self._batch = max(1, min(_BATCH_WORK // work, self._capacity // 2 // len(motes)))
        chances = (conditions.loss, conditions.delay, conditions.duplicate)
        words = [len(motes), self._columns, self._width, self._capacity]
        words += [round(chance * 2**31) for chance in chances]
        words += np.random.SeedSequence([conditions.seed, 2]).generate_state(2).tolist()
        words.append(self._traced)
        words += _descriptions(build, nodes, groups, conditions.dead)
        self._set_up = np.array(words + [0] * (len(words) % 2), np.uint32).reshape(-1, 2)
        sizes = (
            self._set_up.nbytes,
            self._batch * (2 * self._columns + 4 * self._traced),
            4 * self._capacity * self._width,
        )
        self.shared_bytes = max(sizes) + self._totals.nbytes

    def run(self, child: Child, blocks: Iterator[Ints]) -> Iterator[Collected]:
        """Run a round for each row of each block of worlds, and yield records as they pile up."""
        self._command(child, _SET_UP, self._set_up)
        for worlds in blocks:
            for start in range(0, len(worlds), self._batch):
                batch = worlds[start : start + self._batch]
                trace = np.zeros((len(batch), self._traced), np.uint32)
                self._command(child, _RUN, trace, batch)
                self._rounds += len(batch)
                may_wrap = (self._rounds - self._collected) * len(self._names) > 2**31
                full = self._totals[_RECORDS] > self._capacity // 2 or may_wrap
                if full or self._traced or self._rounds == self._last_round:
                    yield Collected(self._collect(child), batch, trace)

    @property
    def traffic(self) -> Traffic:
        totals = self._totals.tolist()
        verdicts = dict(zip(_VERDICT_NAMES, totals[_VERDICTS:], strict=True))
        return Traffic(totals[_PACKETS], totals[_BYTES], totals[_SAMPLES], verdicts)

    def _collect(self, child: Child) -> Ints:
        records = np.zeros((int(self._totals[_RECORDS]), self._width), np.uint32)
        self._command(child, _COLLECT, records)
        self._collected = self._rounds
        return records

    def _command(self, child: Child, command: int, *rows: NDArray[Any]) -> None:
        try:
            child.run(False, command, [*rows, self._totals])
        except StoppedError as stop:
            passed, node = divmod(stop.row, len(self._names))
            raise self._failure(node, self._rounds + passed, stop.what + stop.detail) from None
        fault, at, node = self._totals[[_FAULT, _FAULT_ROUND, _FAULT_MOTE]].tolist()
        if fault == _NO_MEMORY:
            raise MemoryError
        if fault:
            raise self._failure(node, at, _FAULTS.get(fault, "writes over memory"))

    def _failure(self, node: int, at: int, what: str) -> CheckError:
        return CheckError(f"{self._names[node % len(self._names)]}, round {at + 1:,}: the C {what}")


def answer_columns(mote: Mote) -> int:
    """Return how many numbers an answer has; 0 for a mote that only serves."""
    return mote.program.answer_columns if mote.program else 0


def _descriptions(
    build: Build, nodes: Sequence[MoteLinks], groups: Mapping[int, int], dead: Sequence[str]
) -> list[int]:
    """Return each mote's `description`. Owners come from the programs, not from the policy."""
    places = {mote.agent.name: node for node, mote in enumerate(build.motes)}
    columns = {name: column for column, name in enumerate(build.deployment.sensors)}
    words, gone = [], set(dead)
    for place, (mote, node) in enumerate(zip(build.motes, nodes, strict=True)):
        used, requests = (mote.program.readable, mote.program.requests) if mote.program else (0, ())
        words += [mote.node, groups.get(place, 0), mote.agent.name in gone, Gives.of(mote)]
        words += [answer_columns(mote), len(mote.sensors), used, len(requests)]
        words += [columns[name] for name in mote.sensors]
        carried = {sensor: n for n, request in enumerate(requests, 1) for sensor in request}
        words += [carried.get(sensor, 0) for sensor in range(len(mote.sensors))]
        links = {link.request: (link.hash, link.pushed) for link in node.asks}
        for request, (sensor, *_) in enumerate(requests):
            words += [places[mote.specs[sensor].owner], *links.get(request, (0, False))]
    return words
