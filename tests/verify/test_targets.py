"""The generated C on simulated processors, and what is measured there."""

import random

import numpy as np
import pytest

from mdrgen.backend.table.arrange import arrangements
from mdrgen.backend.table.encode import encodings, packed
from mdrgen.check.verify import verify_output
from mdrgen.check.verify.agents import c_agents
from mdrgen.check.verify.image import DoesNotFitError
from mdrgen.check.verify.measure import MeasuredCall, decide_call, measure
from mdrgen.check.verify.on_target import TargetRunner
from mdrgen.check.verify.targets import TARGETS
from mdrgen.common.errors import CheckError, InputError
from mdrgen.program.diagram import DiagramBuilder, Node
from mdrgen.program.settings import Settings
from tests.codegen.builds import build_of
from tests.support import needs, run
from tests.table.diagrams import counting_case, follow, problem_with, scored_case
from tests.verify.deployments import compiled, edit, wrap_decide, written

AVR = needs("avr-gcc")
TOOLS = {
    "avr": AVR,
    "cortex-m0": needs("arm-none-eabi-gcc"),
    "msp430": needs("clang", "ld.lld", "mspdebug"),
    "riscv32": needs("clang", "ld.lld"),
}
each_target = pytest.mark.parametrize("name", [pytest.param(n, marks=m) for n, m in TOOLS.items()])


@pytest.mark.slow
@each_target
def test_every_path_runs_and_is_measured(tmp_path, name):
    build = compiled()
    done = run("verify", written(build, tmp_path), "--target", name)
    assert done.returncode == 0, done.stderr
    decide, step = (line.split() for line in done.stdout.splitlines() if line.startswith("lab   "))
    assert (decide[1], step[1], decide[-1], step[-1]) == (
        "NAME_decide",
        "NAME_step",
        *["paths"] * 2,
    )
    flash, ram, stack, mean, most = (int(n.replace(",", "")) for n in decide[2:7])
    assert int(step[2].replace(",", "")) > 50
    assert 0 < flash - len(build.motes[0].solution.table.data) < 500
    assert ram == 0
    assert 0 < stack <= (32 if name == "avr" else 96)
    assert 0 < mean < most
    assert "One agent was run for each distinct table" in done.stdout


@each_target
def test_a_call_of_known_cost_is_measured_rightly(name):
    nops = '__asm__ volatile("nop\\n nop\\n nop\\n nop\\n nop\\n nop");'
    found = measure(TARGETS[name], MeasuredCall(nops, 1, 1), np.zeros((2, 1), int))
    assert (found.flash_bytes, found.mean_ticks, found.stack_bytes) == (12, 6, 0)

    hungry = "static volatile char kept[40]; volatile char deep[100]; deep[(int)kept[0]] = 1;"
    found = measure(TARGETS[name], MeasuredCall(hungry, 1, 1), np.zeros((1, 1), int))
    assert found.ram_bytes == 40
    assert 100 <= found.stack_bytes <= 116


@AVR
def test_a_fault_that_shows_only_on_the_target_is_caught(tmp_path):
    folder = written(compiled(), tmp_path)
    edit(folder / "lab.c", "? lab_convert(sensor, raw", "? lab_convert(sensor, (int)raw")
    with pytest.raises(CheckError, match="on avr, lab: lab_state"):
        verify_output(folder, "avr")


@each_target
@pytest.mark.slow
def test_a_hang_on_the_target_names_its_readings(tmp_path, name):
    build = compiled()
    folder = written(build, tmp_path)
    wrap_decide(
        folder, "lab", "static int n; while (n == 1) {} n++; return real(read, user, result);"
    )
    runner = TargetRunner(TARGETS[name], c_agents(folder, build)[0], folder)
    with pytest.raises(CheckError, match=r"does not return\n.*smoke\(lab\)=true"):
        runner.decide(np.array([[0] * 6, [1] * 6, [0] * 6]))


def test_a_missing_toolchain_gets_its_packages(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(InputError, match="apt-get install gcc-avr avr-libc libsimavr-dev"):
        verify_output(tmp_path, "avr")


def agrees_on_avr(tmp_path, problem, diagram, table, rows, options=()):
    build = build_of({"mote": (problem, table)})
    folder = written(build, tmp_path)
    (agent,) = c_agents(folder, build)
    found = TargetRunner(TARGETS["avr"], agent, folder, options).decide(np.array(rows))
    due = [follow(diagram, row) for row in rows]
    assert found.status.tolist() == [status for status, *_ in due]
    assert found.answers.tolist() == [list(answer or [0]) for _, answer, *_ in due]
    return measure(TARGETS["avr"], decide_call(agent, folder, options), np.array(rows))


@AVR
def test_a_table_larger_than_the_ram_stays_in_flash(tmp_path):
    problem, diagram = counting_case(80)
    table = packed(next(arrangements(diagram, problem)), 16)
    assert len(table.data) > 3 * 1024
    rows = np.random.default_rng(0).integers(0, 2, (50, 80)).tolist()
    footprint = agrees_on_avr(tmp_path, problem, diagram, table, rows)
    assert footprint.ram_bytes == 0
    assert footprint.flash_bytes > len(table.data)


@AVR
def test_summed_and_scored_tables_fit_sixteen_bit_arithmetic(tmp_path):
    problem, diagram = counting_case(80)
    summed = encodings(diagram, problem)[0]
    assert summed.layout.summed
    cases = [(problem, diagram, summed), scored_case(5)]
    for problem, diagram, table in cases:
        shape = 50, len(problem.arities)
        rows = np.random.default_rng(0).integers(0, problem.arities, shape).tolist()
        (folder := tmp_path / table.digest).mkdir()
        agrees_on_avr(folder, problem, diagram, table, rows)


@AVR
def test_high_states_and_top_bits_survive_short_enums(tmp_path):
    problem, builder = problem_with([300], Settings(bits=16)), DiagramBuilder()
    codes = random.Random(0).sample(range(0x7F00, 0x10000), 300)
    diagram = builder.finish(builder.node(Node(0, tuple(builder.answer((c,)) for c in codes))))
    rows = [[state] for state in range(-2, 303)]
    table = encodings(diagram, problem)[0]
    agrees_on_avr(tmp_path, problem, diagram, table, rows, ["-fshort-enums"])


@AVR
def test_a_table_too_large_for_the_chip_is_refused_by_name(tmp_path):
    problem, diagram = counting_case(220)
    table = packed(next(arrangements(diagram, problem)), 24)
    with pytest.raises(DoesNotFitError, match=r"ATmega328P.*--flash.*the table of mote has"):
        verify_output(written(build_of({"mote": (problem, table)}), tmp_path), "avr")
