"""Builds the C that is in a folder, and runs batches of rows through it on this machine."""

import mmap
import os
import select
import signal
import subprocess
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from mdrgen.backend.codegen.fleet_view import FLEET_HEADER, FLEET_SOURCE
from mdrgen.backend.codegen.radio_view import RADIO_SOURCE
from mdrgen.check.verify.agents import (
    CAgent,
    c_agents,
    deduplicated,
    fleet_nodes,
    require_files,
    trial_sources,
)
from mdrgen.check.verify.compilers import build_library, sanitizer_environment
from mdrgen.check.verify.runner import INTACT, RUN, STEP, Arrays, Runner, Steps, StoppedError
from mdrgen.common.arrays import Bools, Ints
from mdrgen.common.errors import CheckError
from mdrgen.common.files import scratch_folder, shipped
from mdrgen.program.sensors import SILENT
from mdrgen.program.signals import NO_VALUE
from mdrgen.project.build import Build

BATCH_BYTES = 2**21
HEAD_BYTES = 16
"""The `batch` of host/mdr_batch.c."""

_BATCH_READS = 2**24
"""`NAME_resume` starts again for each value, so its work is quadratic in the inputs."""

PATIENCE_SECONDS = 120
"""For C that waits without computing, which the child's own timer cannot see."""


class Child:
    """A process that has loaded the library, and the memory shared with it."""

    def __init__(self, library: Path, size: int, environment: dict[str, str]) -> None:
        self.library = library
        shared, self._log = library.with_name("memory"), library.with_name("log")
        with shared.open("w+b") as file:
            file.write(bytes(size))
            file.flush()
            self._memory = np.frombuffer(mmap.mmap(file.fileno(), 0), np.uint8)
        self._requests, self._replies = os.pipe(), os.pipe()
        with self._log.open("wb") as log:
            self._process = subprocess.Popen(
                [sys.executable, "-P", Path(__file__).with_name("child.py"), library, shared],
                stdin=self._requests[0],
                stdout=self._replies[1],
                stderr=log,
                env=os.environ | environment,
            )
        os.close(self._replies[1])

    def run(self, command: int, agent: int, arrays: Arrays) -> None:
        """Lay arrays of equally many rows end to end, run them as a batch, and update them."""
        self._memory[:HEAD_BYTES].view(np.uint32)[:] = command, agent, len(arrays[0]), 0
        views, start = [], HEAD_BYTES
        for array in arrays:
            view = self._memory[start : start + array.nbytes].view(array.dtype)
            views.append(view.reshape(array.shape))
            views[-1][...] = array
            start += array.nbytes
        os.write(self._requests[1], b".")
        self.wait()
        for array, view in zip(arrays, views, strict=True):
            array[...] = view

    def wait(self) -> None:
        """Wait until the process is ready for a batch."""
        if not select.select([self._replies[0]], [], [], PATIENCE_SECONDS)[0]:
            what = "does not return"
        elif os.read(self._replies[0], 1):
            return
        elif (status := self._process.wait()) == -signal.SIGPROF:
            what = "does not return"
        else:
            what = f"crashes ({signal.strsignal(-status)})" if status < 0 else "ends the program"
        row = int(self._memory[:HEAD_BYTES].view(np.uint32)[-1])
        raise StoppedError(row, what, self._log.read_text(errors="replace"))

    def close(self) -> None:
        with suppress(ProcessLookupError):
            self._process.kill()
        self._process.wait()
        for descriptor in (*self._requests, self._replies[0]):
            os.close(descriptor)


@contextmanager
def running(
    driver: str,
    sources: Callable[[Path], Sequence[Path]],
    folder: Path,
    size: int,
    sanitize: bool = False,
    options: Sequence[str] = (),
    libraries: Sequence[Path] = (),
) -> Iterator[Child]:
    """Build a `driver` from host/ with more C, and yield a process that has loaded it.

    `sources` gets a scratch folder to write in. A batch may take `size` bytes.
    """
    with scratch_folder() as work:
        host = shipped("host")
        files, includes = [*sources(work), host / driver], [host, folder]
        library = build_library(files, includes, work, sanitize, libraries, options)
        environment = sanitizer_environment() if sanitize else {}
        with closing(Child(library, HEAD_BYTES + size, environment)) as child:
            try:
                child.wait()
            except StoppedError as stop:
                raise CheckError(f"the C builds, but does not load:{stop.detail}") from None
            yield child


@dataclass(frozen=True)
class HostRunner(Runner):
    agent: CAgent
    index: int
    child: Child

    def run(self, raw: Ints, fresh: Bools | None = None) -> Steps:
        """Run `NAME_step` on consecutive rounds, keeping its memory and sleeping as it asks.

        The first row is a fresh start, and so is each row that `fresh` marks.
        """
        if not self.agent.memory:
            return self._run_without_step(raw)
        # Row 0 stands for the round before the first.
        starts = np.zeros((len(raw) + 1, 1), np.uint8)
        starts[1:, 0] = False if fresh is None else fresh
        steps = self._steps(RUN, np.concatenate([raw[:1], raw]), None, starts)
        awake = (steps.sleep[:-1] <= 1) | (starts[1:, 0] != 0)
        return replace(Steps(*(field[1:] for field in vars(steps).values())), awake=awake)

    def check_intact(self) -> None:
        """`NAME_intact` must accept the constants as they were built."""
        verdict, call = np.zeros((1, 1), np.int32), "NAME_intact"
        with self.reporting(call, lambda _: ""):
            self._call(INTACT, [verdict])
        if verdict.item() != 1:
            raise CheckError(
                f"{self.named(call)} finds that the constants do not match their checksum"
            )

    def _run_without_step(self, raw: Ints) -> Steps:
        """The C of mdrgen 0.1 has only `NAME_state` and `NAME_decide`."""
        rows, used = len(raw), len(self.agent.sensors)
        readings = np.clip(raw[:, :used], SILENT, 2**15 - 1)
        for sensor in range(used if self.agent.converts else 0):
            readings[:, sensor] = self.states(sensor, raw[:, sensor])
        found = self.decide(np.where(raw[:, :used] == NO_VALUE, SILENT, readings))
        read = np.pad(found.read, [(0, 0), (0, raw.shape[1] - used)])
        sleep, memory = np.ones(rows, np.uint32), np.zeros((rows, 0), np.uint8)
        return Steps(found.status, found.answers, found.missing, read, sleep, memory, sleep == 1)

    def _call(self, command: int, arrays: Arrays) -> None:
        size = BATCH_BYTES // sum(array.itemsize * array.shape[1] for array in arrays)
        if command == STEP:
            size = min(size, _BATCH_READS // (1 + len(self.agent.inputs)) ** 2)
        overlap = int(command == RUN)
        size = max(size, 1 + overlap)
        for start in range(0, len(arrays[0]) - overlap, size - overlap):
            batch = [array[start : start + size] for array in arrays]
            try:
                self.child.run(command, self.index | self.agent.mote.node << 16, batch)
            except StoppedError as stop:
                stop.row = start + min(stop.row, len(batch[0]) - 1)
                raise


@contextmanager
def load_agents(
    agents: Sequence[CAgent],
    folder: Path,
    sanitize: bool,
    more: Sequence[Path] = (),
    options: Sequence[str] = (),
) -> Iterator[dict[str, HostRunner]]:
    """Build these agents, with `more` sources and compiler `options`, and yield their runners."""
    widest = max(
        24 + 4 * a.columns + 5 * len(a.inputs + a.sensors) + a.memory_bytes for a in agents
    )

    def sources(work: Path) -> list[Path]:
        return [*more, *trial_sources(agents, work)]

    size = max(BATCH_BYTES, 2 * widest)
    with running("mdr_batch.c", sources, folder, size, sanitize, options) as child:
        yield {a.mote.agent.name: HostRunner(a, index, child) for index, a in enumerate(agents)}


@contextmanager
def load_output(
    folder: Path, build: Build, names: Sequence[str] | None = None, sanitize: bool = False
) -> Iterator[dict[str, HostRunner]]:
    """Build the folder's C, for all agents or the named ones, and yield a runner for each name."""
    agents = [agent for agent in c_agents(folder, build) if names is None or agent.name in names]
    with load_agents(deduplicated(agents, folder), folder, sanitize) as runners:
        yield runners


@contextmanager
def load_fleet(
    folder: Path, build: Build, agents: Sequence[CAgent], sanitize: bool
) -> Iterator[dict[str, HostRunner]]:
    """Yield a runner of mdr_fleet.c for each agent's name. A lone agent has no fleet."""
    if len(agents) == 1:
        yield {}
        return
    sources = [folder / FLEET_SOURCE, folder / RADIO_SOURCE]
    require_files([folder / FLEET_HEADER, *sources])
    with load_agents(fleet_nodes(build, agents), folder, sanitize, sources) as runners:
        # Nodes share only the harness that calls them, so none stands for another.
        yield {
            name: replace(r, agent=replace(r.agent, original=None)) for name, r in runners.items()
        }
