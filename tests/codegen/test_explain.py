"""`mdrgen explain` on traces that the generated C wrote."""

import json
import random

import pytest

from mdrgen import (
    CheckError,
    InputError,
    compile_deployment,
    explain_trace,
    load_deployment,
    posterior,
    write_output,
)
from mdrgen.program.signals import NO_VALUE
from tests.codegen.builds import run_main, write_sources
from tests.codegen.step_cases import (
    CONTROLLER,
    derived_build,
    expected_lines,
    mixed_build,
    raw_rows,
    tree_build,
    write_all,
)
from tests.radio.fleets import LAB, rooms, run_program
from tests.support import needs, run

pytestmark = needs("gcc")

STATUSES = ["MDR_OK", "MDR_NO_READING", "MDR_BAD_READING", "MDR_IMPOSSIBLE"]

RECORDER = """
#include <string.h>
static int32_t raw[64];
static int32_t give(unsigned input, void *user) { (void)user; return raw[input]; }
#define RECORD(NAME, ROWS) { \\
    NAME##_memory memory; NAME##_result result; NAME##_trace trace; \\
    memset(&memory, 0, sizeof memory); \\
    for (int row = 0; row < ROWS; row++) { \\
        for (unsigned i = 0; i < NAME##_INPUTS; i++) if (!scanf("%d", &raw[i])) return 1; \\
        NAME##_record(&memory, give, NULL, &result, &trace); \\
        for (unsigned i = 0; i < trace.size; i++) printf("%02x", trace.bytes[i]); \\
        puts(""); \\
    } }
"""

MODEL = """
variable fire.
variable temp: normal, hot.
variable smoke.
fire -> temp.
fire -> smoke.
p(temp | fire) = [0.2, 0.8].
p(temp | ~fire) = [0.95, 0.05].
p(smoke | fire) = 0.9.
p(smoke | ~fire) = 0.05.
p(fire) = 0.1.
"""

SITE = """
model = "fire.kb"
{top}
[sensors.temp]
thresholds = [{hot}]
states = ["normal", "hot"]
scale = 10
[sensors.smoke]
cost = 5
[[agents]]
name = "mote"
infer = ["fire"]
sensors = ["temp", "smoke"]
{more}
"""


def traces(folder, cases):
    """Return the traces of (build, rows of raw values) pairs, in one list."""
    write_all([build for build, _ in cases], folder)
    calls = (f"RECORD({build.motes[0].agent.name}, {len(rows)})" for build, rows in cases)
    given = " ".join(str(raw) for _, rows in cases for row in rows for raw in row)
    body = f"{RECORDER}int main(void) {{ {' '.join(calls)} }}"
    flags = "-fsanitize=undefined", "-fno-sanitize-recover=all"
    return run_main(folder, body, *flags, given=given).split()


def site(folder, hot=55, top="most_likely = true", more=""):
    (folder / "fire.kb").write_text(MODEL)
    (folder / "site.toml").write_text(SITE.format(hot=hot, top=top, more=more))
    return compile_deployment(load_deployment(folder / "site.toml"))


def test_every_form_gives_back_its_readings_and_its_answer(tmp_path):
    builds = [*map(mixed_build, range(10)), tree_build(0, 3), tree_build(0, 30)]
    cases = [(build, raw_rows(build, 12)) for build in [*builds, *map(derived_build, range(6))]]
    logged, seen = iter(traces(tmp_path, cases)), set()
    for build, rows in cases:
        inputs = build.motes[0].program.inputs
        for row, due in zip(rows, expected_lines(build, rows), strict=True):
            found = explain_trace(build, next(logged))
            status, *numbers = map(int, due.split())
            assert found.status == STATUSES[status]
            assert found.inputs == {
                spec.variable: None if raw == NO_VALUE else raw
                for spec, raw, read in zip(inputs, row, numbers, strict=False)
                if read
            }
            answer = numbers[len(inputs) + 1 :]
            assert found.result == (answer[:-1] if build.deployment.period else answer)
            seen.add(found.status)
    assert seen == set(STATUSES)


def test_the_command_prints_the_readings_and_the_reason(tmp_path):
    build = site(tmp_path)
    alarm, quiet, broken = traces(tmp_path, [(build, [(720, 1), (215, 1), (720, NO_VALUE)])])
    assert len(bytes.fromhex(alarm)) <= 5
    write_output(build, tmp_path / "out")
    printed = run("explain", tmp_path / "out", alarm).stdout
    assert "answered fire=true" in printed
    assert "Reason: temp is at least 55; smoke is true." in printed
    spaced = [f"{byte:X}" for byte in bytes.fromhex(alarm)]
    found = json.loads(run("explain", tmp_path / "out", *spaced, "--json").stdout)
    assert found["inputs"] == {"temp": 72, "smoke": 1}
    assert found["chances"]["fire=true"] == pytest.approx([0.1, 0.64, 0.576 / 0.594])
    assert explain_trace(build, quiet).unread == ["smoke"]
    assert explain_trace(build, bytes.fromhex(broken)).status == "MDR_NO_READING"


def test_a_trace_that_does_not_belong_is_refused(tmp_path):
    build = site(tmp_path)
    (trace,) = traces(tmp_path, [(build, [(720, 1)])])
    moved = site(tmp_path, hot=60)
    assert moved.motes[0].solution.table == build.motes[0].solution.table
    for source, text, agent, cause in [
        (moved, trace, None, "folder that it was built from"),
        (build, trace, "other", "no agent called 'other'"),
        (build, "fire", None, "hexadecimal"),
        (build, trace[:4], None, "cut short"),
    ]:
        with pytest.raises(InputError, match=cause):
            explain_trace(source, text, agent)
    for damaged in (trace[:-2], trace + "11", trace[:-1] + "1"):
        with pytest.raises(CheckError, match="NAME_intact"):
            explain_trace(build, damaged)


@pytest.mark.slow
def test_a_controller_is_explained_with_what_it_remembered(tmp_path):
    top = 'period = "10s"\nerrors = 0.05\n[lasts]\n"fire=true" = "20min"'
    build, rng = site(tmp_path, top=top, more='longest_sleep = "1min"'), random.Random(0)
    rows = [(215, 0)] * 8 + [(720, 1)] * 8 + [(rng.choice([215, 720]), 0) for _ in range(8)]
    found = [explain_trace(build, trace) for trace in traces(tmp_path, [(build, rows)])]
    assert found[0].memory_state == 0
    calm, burning = found[7], found[15]
    assert (calm.result, burning.result) == ([0], [1])
    assert calm.memory_state != burning.memory_state and calm.sleep >= 1
    prior = posterior(build.motes[0].problem.network, ["fire"])[1]
    assert calm.chances["fire=true"][0] < prior < 0.5 < burning.chances["fire=true"][0]


ROUND = """
#include <stdio.h>
#include "mdr_fleet.h"
#include "mdr_radio_lab.h"
static int warm_and_smoky(unsigned sensor, void *user) {
    (void)user;
    return sensor == lab_SENSOR_TEMP_LAB ? lab_STATE_TEMP_LAB_WARM : lab_STATE_SMOKE_LAB_TRUE;
}
#define DECIDE(NAME, ...) { \\
    static NAME##_mote mote; NAME##_result result; NAME##_summary trace; mdr_status status; \\
    NAME##_start(&mote, __VA_ARGS__, warm_and_smoky, NULL); \\
    while ((status = NAME##_advance(&mote, &result)) == MDR_WAITING) { \\
        mdr_radio_timeout(&mote.radio); \\
    } \\
    NAME##_summarize(&mote, status, &result, &trace); \\
    for (unsigned i = 0; i < trace.size; i++) printf("%02x", trace.bytes[i]); \\
    puts(""); }
int main(void) {
    DECIDE(lab, 1) DECIDE(mdr_fleet, lab_NODE, 1)
    return !(mdr_fleet_intact() && INTACT());
}
"""


def explained_round(build, folder, intact):
    folder.mkdir()
    write_sources(build, folder)
    (folder / "round.c").write_text(ROUND)
    sources = ["round.c", "lab.c", "mdr_radio_lab.c"]
    own, in_fleet = run_program(folder, sources, f"-DINTACT={intact}").split()
    assert own == in_fleet and len(bytes.fromhex(own)) <= 8
    return explain_trace(build, own)


def test_a_controllers_round_is_explained(tmp_path):
    build = rooms('period = "10s"', agents=CONTROLLER)
    found = explained_round(build, tmp_path / "out", "mdr_radio_lab_intact")
    assert (found.status, found.memory_state) == ("MDR_OK", 0) and found.sleep >= 1


def test_a_round_over_the_radio_is_explained_with_no_name_given(tmp_path):
    build = rooms()
    found = explained_round(build, tmp_path / "out", "lab_intact")
    assert (found.agent, found.status) == (build.motes[LAB].agent.name, "MDR_OK")
    states = {reading.sensor: reading.state for reading in found.readings}
    assert states.pop("temp(lab)") == "warm" and states.pop("smoke(lab)") == "true"
    assert set(states.values()) == {None}, "the hall was asked, and did not answer"
    assert found.result[0] / 255 == pytest.approx(found.chances["fire(lab)=true"][-1], abs=0.05)
