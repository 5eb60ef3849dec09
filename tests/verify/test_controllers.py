"""`verify` on motes that remember: every memory, every processor, the radio and the certificate."""

import re
from dataclasses import replace

import numpy as np
import pytest

from mdrgen.backend.table.controller import controller_diagram
from mdrgen.backend.table.encode import encodings
from mdrgen.check.verify import verify_output
from mdrgen.check.verify.host import load_output
from mdrgen.check.verify.on_target import TargetRunner
from mdrgen.check.verify.steps import StepChecker
from mdrgen.check.verify.targets import TARGETS
from mdrgen.common.errors import CheckError
from mdrgen.program.diagram import DiagramBuilder, Node
from mdrgen.project.build import with_solution
from tests.verify.deployments import (
    controller,
    controller_of_a_signal,
    controller_with_no_period,
    controllers_with_peers,
    edit,
    recorded_as,
    wrap_step,
    written,
)
from tests.verify.test_targets import TOOLS

_ACCEPT_ANY_STATE = (
    "for (memory->check = 0x8000u; memory->state && memory->state < 8 && memory->check"
    " && !cellar_recalled(memory);) memory->check++"
)


@pytest.mark.slow
@pytest.mark.parametrize(
    "build", [controller_with_no_period, controller_of_a_signal, controllers_with_peers]
)
def test_sound_controllers_pass(tmp_path, build):
    (check,) = verify_output(written(build(), tmp_path)).tables
    assert check.step.endswith("damaged memories")
    assert check.error_rates["true"] <= 0.15


@pytest.mark.parametrize(
    "fault",
    [
        {"before": _ACCEPT_ANY_STATE},
        {"before": "if (memory->state >> 8 == 77) return MDR_IMPOSSIBLE"},
        {"after": "if (!status && result->decision) result->sleep++"},
        {"after": "if (status) memory->state = memory->check = 0"},
    ],
    ids=["no check", "one corrupted memory", "a longer sleep", "memory lost on a bad reading"],
)
def test_a_planted_fault_is_found(tmp_path, fault):
    folder = written(controller(), tmp_path)
    wrap_step(folder, "cellar", **fault)
    with pytest.raises(CheckError, match=r"(?s)cellar_step does not follow.*memory: .*from state"):
        verify_output(folder)


def test_a_state_out_of_range_must_not_reach_the_table(tmp_path):
    folder = written(controller(), tmp_path)
    source = folder / "cellar.c"
    source.write_text(re.sub(r"\(state < \d+u\) &&", "", source.read_text()))
    with pytest.raises(CheckError, match="cellar_step"):
        verify_output(folder)


@pytest.mark.parametrize(
    "target", [pytest.param(name, marks=marks) for name, marks in TOOLS.items()]
)
def test_a_processor_runs_damaged_memories(tmp_path, target):
    """The fault shows only off the host."""
    folder = written(controller(), tmp_path)
    one = "sizeof(void *) < 8 && memory->state >> 8 == 128"
    wrap_step(folder, "cellar", before=f"if ({one}) return MDR_IMPOSSIBLE")
    with pytest.raises(CheckError, match=f"(?s)^on {target}, .*memory: +.. 80"):
        verify_output(folder, target)


@pytest.mark.parametrize("file", ["mdr_radio_attic.c", "mdr_fleet.c"])
def test_the_radios_own_copy_of_the_controller_is_tried(tmp_path, file):
    folder = written(controllers_with_peers(), tmp_path)
    edit(folder / file, "known.state = (*state <", "known.state = (*state + 1u <")
    with pytest.raises(CheckError, match=r"(attic|cellar): .*its table"):
        verify_output(folder)


@pytest.mark.parametrize("file", ["attic.c", "mdr_fleet.c"])
def test_a_checksum_that_rejects_sound_constants_is_found(tmp_path, file):
    folder = written(controllers_with_peers(), tmp_path)
    edit(folder / file, "crc = 0u;", "crc = 1u;")
    with pytest.raises(CheckError, match="_intact finds that the constants do not match"):
        verify_output(folder)


def test_the_certificate_is_worked_out_anew(tmp_path):
    run = controller().motes[0].solution.certificate.long_run
    hopeful = replace(run, events=(replace(run.events[0], p95_delay=1),))
    with pytest.raises(CheckError, match=r"p95 delay is \d+, not the recorded 1$"):
        verify_output(written(recorded_as(controller(), long_run=hopeful), tmp_path))


@TOOLS["avr"]
def test_a_state_of_two_bytes_is_tried(tmp_path):
    """A counter of 300 states, which has no certificate: only its C is compared with it."""
    build = controller()
    (mote,) = build.motes
    problem, builder = mote.problem, DiagramBuilder()
    ends = [builder.answer((state % 2, 1, state)) for state in range(300)]
    flow = problem.arities.index(2)
    starts = [builder.node(Node(flow, (ends[state - 1], ends[state]))) for state in range(300)]
    table = encodings(controller_diagram(problem, builder, starts), problem)[0]
    mote = with_solution(mote, replace(mote.solution, table=table))
    build = replace(build, motes=(mote,))
    folder = written(build, tmp_path)
    rng = np.random.default_rng(0)
    with load_output(folder, build) as runners:
        assert "from 300 states" in StepChecker(runners["cellar"], rng).check_all(1000)
    wrap_step(folder, "cellar", before=_ACCEPT_ANY_STATE)
    with pytest.raises(CheckError, match="cellar_step does not follow"):
        StepChecker(TargetRunner(TARGETS["avr"], runners["cellar"].agent, folder), rng).check_all(
            1000
        )
