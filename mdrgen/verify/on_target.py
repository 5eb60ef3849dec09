"""Runs rows through one agent's C on a simulated processor."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np

from mdrgen.arrays import Ints
from mdrgen.evaluate.decisions import Decisions
from mdrgen.files import scratch_folder
from mdrgen.verify.agents import CAgent, trial_sources, write_harness
from mdrgen.verify.image import Image, build_image
from mdrgen.verify.measure import as_jobs
from mdrgen.verify.runner import (
    ANSWER,
    Steps,
    converting,
    deciding,
    decisions_of,
    stepping,
    steps_of,
)
from mdrgen.verify.simulators import run_jobs
from mdrgen.verify.targets import Processor

DECIDE = -1
"""In place of a sensor, in the `mdr_in` of templates/verify/job.c.j2."""


_MOST_RESUMED_INPUTS = 32
"""With more, `NAME_resume` is tried only on the host: its RAM and time outgrow a small chip."""


@dataclass(frozen=True)
class TargetRunner:
    """Cross-compiles an agent's C with the trial harness. `options` go to the compiler.

    `NAME_step` gets an image of its own, since a mote links only the calls that it makes.
    """

    target: Processor
    agent: CAgent
    folder: Path
    options: Sequence[str] = ()

    def decide(self, readings: Ints) -> Decisions:
        jobs = np.hstack([_heads(DECIDE, np.zeros(len(readings), int)), as_jobs(readings)])
        split = 4 * (ANSWER + self.agent.columns)
        with deciding(self.agent, readings):
            outputs = run_jobs(self.image, jobs).outputs
            words = outputs[:, :split].copy().view("<u4")
            return decisions_of(words, outputs[:, split : split + len(self.agent.sensors)])

    def states(self, sensors: Ints | int, raw: Ints) -> Ints:
        with converting(self.agent, sensors, raw):
            outputs = run_jobs(self.image, _heads(sensors, raw)).outputs
        return outputs[:, :4].copy().view("<i4")[:, 0]

    def step(self, raw: Ints, memory: Ints | None = None) -> Steps:
        agent, size = self.agent, self.agent.memory_bytes
        before = np.zeros((len(raw), size), np.uint8) if memory is None else memory.astype(np.uint8)
        with stepping(agent, raw, before):
            outputs = run_jobs(self._step_image, _step_jobs(raw, before)).outputs
            words, after, flags = np.split(
                outputs, np.cumsum([4 * (ANSWER + agent.columns + 1), size]), 1
            )
            return steps_of(words.copy().view("<u4"), flags[:, : len(agent.inputs)], after)

    @cached_property
    def image(self) -> Image:
        sizes = {"sensors": max(len(self.agent.sensors), 1), "words": ANSWER + self.agent.columns}
        return self._build(replace(self.agent, memory=None), "job.c.j2", sizes)

    @cached_property
    def _step_image(self) -> Image:
        agent, inputs = self.agent, len(self.agent.inputs)
        sizes = {"inputs": max(inputs, 1), "memory": agent.memory_bytes}
        resumes = inputs <= _MOST_RESUMED_INPUTS
        stepper = replace(agent, decides=False, converts=False, resumes=resumes)
        return self._build(stepper, "step_job.c.j2", sizes | {"words": ANSWER + agent.columns + 1})

    def _build(self, agent: CAgent, job: str, sizes: Mapping[str, int]) -> Image:
        with scratch_folder() as work:
            agents = [replace(agent, original=None)]
            sources = [
                write_harness(work / "job.c", job, agent=agent, **sizes),
                *trial_sources(agents, work),
            ]
            return build_image(self.target, sources, [self.folder], self.options)


def _step_jobs(raw: Ints, memory: Ints) -> Ints:
    """Return rows of the `mdr_in` of templates/verify/step_job.c.j2."""
    values = np.zeros((len(raw), max(raw.shape[1], 1)), "<i4")
    values[:, : raw.shape[1]] = raw
    return np.hstack([values.view(np.uint8), memory])


def _heads(sensors: Ints | int, raw: Ints) -> Ints:
    return np.stack(np.broadcast_arrays(sensors, raw), axis=1).astype("<i4").view(np.uint8)
