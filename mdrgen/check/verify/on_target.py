"""Runs rows through one agent's C on a simulated processor."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path

import numpy as np

from mdrgen.check.verify.agents import CAgent, trial_sources, write_harness
from mdrgen.check.verify.image import Image, build_image
from mdrgen.check.verify.measure import Footprint, decide_call, measure, step_call
from mdrgen.check.verify.runner import CONVERT, DECIDE, Arrays, Runner
from mdrgen.check.verify.simulators import run_jobs
from mdrgen.check.verify.targets import Processor
from mdrgen.common.arrays import Ints
from mdrgen.common.files import scratch_folder

_MOST_RESUMED_INPUTS = 32
"""With more, `NAME_resume` is tried only on the host: its RAM and time outgrow a small chip."""


@dataclass(frozen=True)
class TargetRunner(Runner):
    """Cross-compiles an agent's C with the trial harness. `options` go to the compiler.

    `NAME_step` gets an image of its own, since a mote links only the calls that it makes.
    """

    target: Processor
    agent: CAgent
    folder: Path
    options: Sequence[str] = ()

    def measure_decide(self, readings: Ints) -> Footprint:
        with self.reporting("the C", partial(self.show_readings, readings)):
            return measure(self.target, decide_call(self.agent, self.folder), readings)

    def measure_step(self, raw: Ints) -> Footprint:
        with self.reporting("NAME_step", partial(self.show_step, raw, raw[:, :0])):
            return measure(self.target, step_call(self.agent, self.folder), raw)

    def _call(self, command: int, arrays: Arrays) -> None:
        """Rows have the layout of `mdr_in` and `mdr_out` in the image's job."""
        if command == CONVERT:
            image, given, taken = self._image, [arrays[0][:, :2]], [arrays[0][:, 2:]]
        elif command == DECIDE:
            words, readings, flags = arrays
            no_sensor = np.full((len(words), 2), -1, np.int32)
            image, given, taken = self._image, [no_sensor, readings], [words, flags]
        else:
            words, raw, memory, flags = arrays
            raw = raw if raw.shape[1] else np.zeros((len(raw), 1), np.int32)
            image, given, taken = self._step_image, [raw, memory], [words, memory, flags]
        jobs = np.hstack(
            [array.astype(array.dtype.newbyteorder("<"), "C").view(np.uint8) for array in given]
        )
        outputs = run_jobs(image, jobs).outputs
        for array in taken:
            own, outputs = np.hsplit(outputs, [array.itemsize * array.shape[1]])
            array[:] = own.copy().view(array.dtype.newbyteorder("<"))

    @cached_property
    def _image(self) -> Image:
        return self._build("job.c", replace(self.agent, memory=None))

    @cached_property
    def _step_image(self) -> Image:
        resumes = len(self.agent.inputs) <= _MOST_RESUMED_INPUTS
        return self._build(
            "step_job.c", replace(self.agent, decides=False, converts=False, resumes=resumes)
        )

    def _build(self, job: str, agent: CAgent) -> Image:
        with scratch_folder() as work:
            sources = trial_sources([replace(agent, original=None)], work)
            job_source = write_harness(work, job, agent=agent)
            return build_image(self.target, [job_source, *sources], [self.folder], self.options)
