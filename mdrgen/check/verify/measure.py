"""What one call costs on a processor: an image with the call, less the same image without it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

import numpy as np

from mdrgen.check.verify.agents import CAgent, write_harness
from mdrgen.check.verify.image import Image, build_image
from mdrgen.check.verify.simulators import run_jobs
from mdrgen.check.verify.targets import Processor
from mdrgen.common.arrays import Ints
from mdrgen.common.files import scratch_folder


@dataclass(frozen=True)
class MeasuredCall:
    """A C statement that decides on `int16_t mdr_in[inputs]`, into `uint32_t mdr_out[outputs]`."""

    statement: str
    inputs: int
    outputs: int
    header: Path | None = None
    sources: tuple[Path, ...] = ()
    options: tuple[str, ...] = ()
    raw: bool = False
    """Whether `mdr_in` holds raw values instead, as `int32_t`."""


@dataclass(frozen=True)
class Footprint:
    flash_bytes: int
    """Table, routine, the compiler's helpers and the call itself."""

    ram_bytes: int
    stack_bytes: int
    """The most that any of the measured decisions used, return addresses included."""

    mean_ticks: float
    """Cycles or instructions in one decision, with a sensor callback that reads an array."""

    most_ticks: int


def decide_call(agent: CAgent, folder: Path, options: Sequence[str] = ()) -> MeasuredCall:
    """Return the call of an agent's `NAME_decide`."""
    result = f"({agent.prefix}_result *)(void *)(mdr_out + 1)"
    return MeasuredCall(
        f"*(uint8_t *)mdr_out = (uint8_t){agent.prefix}_decide(mdr_reading, 0, {result});",
        len(agent.sensors),
        4 + agent.columns // 2,
        folder / agent.header,
        agent.sources,
        tuple(options),
    )


def step_call(agent: CAgent, folder: Path) -> MeasuredCall:
    """Return the call of an agent's `NAME_step`. A memory that it uses counts as RAM."""
    prefix = agent.prefix
    memory = f"{'static ' if agent.memory_bytes > 1 else ''}{prefix}_memory memory;"
    call = f"{prefix}_step(&memory, mdr_reading, 0, ({prefix}_result *)(void *)(mdr_out + 1))"
    statement = f"{memory} *(uint8_t *)mdr_out = (uint8_t){call};"
    return replace(
        decide_call(agent, folder), statement=statement, inputs=len(agent.inputs), raw=True
    )


def call_image(target: Processor, call: MeasuredCall) -> Image:
    with scratch_folder() as work:
        job = write_harness(work, "call.c", call=call)
        includes = [call.header.parent] if call.header else []
        return build_image(target, [job, *call.sources], includes, call.options)


_empty_image = cache(call_image)


def _images(target: Processor, call: MeasuredCall) -> tuple[Image, Image]:
    nothing = replace(call, statement="", header=None, sources=())
    return call_image(target, call), _empty_image(target, nothing)


def flash_bytes(target: Processor, call: MeasuredCall) -> int:
    image, empty = _images(target, call)
    return image.flash_bytes - empty.flash_bytes


def as_jobs(readings: Ints, raw: bool = False) -> Ints:
    """Return rows of readings as the bytes of `mdr_in`. Every target is little-endian."""
    return np.ascontiguousarray(readings, "<i4" if raw else "<i2").view(np.uint8)


def measure(target: Processor, call: MeasuredCall, readings: Ints) -> Footprint:
    """Build both images, and run the call on each row of readings."""
    image, empty = _images(target, call)
    run = run_jobs(image, as_jobs(readings, call.raw), timed=True)
    idle = run_jobs(empty, as_jobs(readings[:1], call.raw), timed=True)
    ticks = run.ticks - idle.ticks[0]
    return Footprint(
        image.flash_bytes - empty.flash_bytes,
        image.ram_bytes - empty.ram_bytes,
        run.stack_bytes - idle.stack_bytes,
        float(ticks.mean()),
        int(ticks.max()),
    )
