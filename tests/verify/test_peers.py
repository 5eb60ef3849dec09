"""The benchmarks' baselines keep the bound on the simulated processor, so they are fair ones."""

import numpy as np
import pytest

from mdrgen.check.verify.measure import as_jobs, call_image
from mdrgen.check.verify.simulators import run_jobs
from mdrgen.check.verify.targets import TARGETS
from mdrgen.network.problem.reference import grid_readings, tabulate
from tests.common.baselines import FEATURE_STEP, SETTINGS, Forms
from tests.common.networks import Case, grid
from tests.support import needs

pytestmark = needs("arm-none-eabi-gcc")


def test_each_baseline_keeps_the_bound(tmp_path):
    with np.errstate():  # Importing emlearn makes numpy raise on every underflow.
        pytest.importorskip("emlearn")
    case = Case("net4", grid(4, 0), "h1", "true")
    forms, problem = Forms(case, tmp_path), case.problem(SETTINGS)
    posterior = tabulate(problem).posterior[:, 0]
    readings = grid_readings(problem, np.arange(len(posterior)))

    def outputs(call, features):
        return run_jobs(call_image(TARGETS["cortex-m0"], call), as_jobs(features)).outputs

    for call in (forms.pruned(), forms.flat()):
        assert outputs(call, readings)[:, 0] / 255 == pytest.approx(posterior, abs=0.05)
    for method in ("loadable", "inline"):
        answers = outputs(forms.emlearn(method), FEATURE_STEP * readings).view("<f4")[:, 0]
        assert answers == pytest.approx(posterior, abs=0.05)
