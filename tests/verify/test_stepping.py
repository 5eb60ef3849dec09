"""The driver of `NAME_step` that `verify` and `replay` share."""

import numpy as np
import pytest

from mdrgen.check.verify import host
from mdrgen.check.verify.host import load_output
from mdrgen.check.verify.on_target import TargetRunner
from mdrgen.check.verify.targets import TARGETS
from mdrgen.common.errors import CheckError
from mdrgen.program.signals import NO_VALUE
from tests.support import needs
from tests.verify.deployments import compiled, edit, written


def rows_for(runner, count):
    """Return raw values for all inputs, and the states that they stand for."""
    rng, agent = np.random.default_rng(0), runner.agent
    states = rng.integers(-1, 2, (count, len(agent.inputs)))
    measured = [name.startswith("temp") for name in agent.inputs]
    raw = np.where(states < 0, NO_VALUE, np.where(measured, 3000 * states - 3000, states))
    return raw, states[:, : len(agent.sensors)]


@needs("avr-gcc")
def test_a_step_gives_what_a_decision_on_the_same_states_does(tmp_path):
    folder = written(compiled(), tmp_path)
    with load_output(folder, compiled()) as runners:
        lab = runners["lab"]
        raw, states = rows_for(lab, 200)
        due, on_avr = lab.decide(states), TargetRunner(TARGETS["avr"], lab.agent, folder)
        for found in (lab.step(raw), lab.run(raw), on_avr.step(raw)):
            assert np.array_equal(found.status, due.status)
            assert np.array_equal(found.answers, due.answers)
            assert found.awake.all()


def test_rounds_carry_memory_and_sleep_across_batches(tmp_path, monkeypatch):
    """The planted step counts its calls in its memory, and sleeps for 3 rounds."""
    build = compiled('period = "1s"')
    folder = written(build, tmp_path)
    source = folder / "lab.c"
    source.write_text(
        f"#define lab_step real\n{source.read_text()}\n#undef lab_step\n"
        "mdr_status lab_step(lab_memory *m, mdr_raw_fn read, void *user, lab_result *result)\n"
        "{ result->p[0] = ++m->unused; result->sleep = 3; result->missing = 0; return MDR_OK; }\n"
    )
    monkeypatch.setattr(host, "BATCH_BYTES", 200)
    with load_output(folder, build) as runners:
        found = runners["lab"].run(rows_for(runners["lab"], 11)[0], np.arange(11) == 7)
    assert np.flatnonzero(found.awake).tolist() == [0, 3, 6, 7, 10]
    assert found.answers[:, 0].tolist() == [1, 1, 1, 2, 2, 2, 3, 1, 1, 1, 2]


def test_a_resumable_form_that_differs_is_caught(tmp_path):
    folder = written(compiled(), tmp_path)
    edit(folder / "mdr_resume.h", "[pending->count] = raw;", "[pending->count] = 0;")
    with (
        load_output(folder, compiled()) as runners,
        pytest.raises(CheckError, match=r"lab_step acts differently.*\n  raw values: "),
    ):
        runners["lab"].step(rows_for(runners["lab"], 50)[0])
