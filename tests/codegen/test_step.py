"""`NAME_step` in each of its forms, against plain Python, and its size against real links."""

import json
from statistics import mean

import numpy as np
import pytest

from mdrgen.backend.codegen import render
from mdrgen.backend.codegen.step.view import step_of
from mdrgen.program.signals import HIGHEST, NO_VALUE, Signal
from tests.codegen.builds import CROSS, STRICT, run_main, tool
from tests.codegen.step_cases import (
    CONTROLLER,
    EXTREMES,
    all_builds,
    derived_build,
    expected_lines,
    linked_sizes,
    raw_rows,
    write_all,
)
from tests.radio.fleets import rooms
from tests.support import needs


@pytest.fixture(scope="module")
def builds():
    return all_builds()


@pytest.fixture(scope="module")
def folder(builds, tmp_path_factory):
    path = tmp_path_factory.mktemp("steps")
    write_all(builds, path)
    return path


DRIVER = """
#include <assert.h>
#include <string.h>
static int32_t raw[64];
static int reads[64];
static int32_t give(unsigned input, void *user) {
    assert(user == raw); reads[input]++; return raw[input];
}
#define RUN(NAME, ROWS, PRINT) { \\
    NAME##_memory memory, other; NAME##_pending pending; NAME##_result result, again; \\
    memset(&memory, 0, sizeof memory); memset(&pending, 0, sizeof pending); \\
    for (int row = 0; row < ROWS; row++) { \\
        mdr_status status, resumed; \\
        for (unsigned i = 0; i < NAME##_INPUTS; i++) assert(scanf("%d", &raw[i])); \\
        memset(reads, 0, sizeof reads); \\
        other = memory; memset(&result, 7, sizeof result); memset(&again, 7, sizeof again); \\
        printf("%d", status = NAME##_step(&memory, give, raw, &result)); \\
        for (unsigned i = 0; i < NAME##_INPUTS; i++) printf(" %d", reads[i]); \\
        assert(NAME##_supply(&pending, 0) == MDR_BAD_READING); \\
        while ((resumed = NAME##_resume(&other, &pending, &again)) == MDR_WAITING) { \\
            assert(reads[pending.input]-- == 1); \\
            assert(NAME##_supply(&pending, raw[pending.input]) == MDR_OK); \\
        } \\
        assert(resumed == status && !memcmp(&other, &memory, sizeof other)); \\
        assert(!memcmp(&again, &result, sizeof again)); \\
        if (status == MDR_OK) { printf(" %d", result.missing); PRINT } \\
        else assert(result.missing == 7); \\
        puts(""); \\
    } }
"""


def call(build, rows):
    mote = build.motes[0]
    members = [f"p[{i}]" for i in range(len(mote.problem.outputs))]
    members = ["decision"] if mote.problem.promise.decides else members
    members += ["sleep"] if build.deployment.period else []
    printing = "".join(f'printf(" %lu", (unsigned long)result.{m});' for m in members)
    size = json.loads(render(build)["manifest.json"])["agents"][0]["memory_bytes"]
    name = mote.agent.name
    return f"assert(sizeof({name}_memory) == {size}); RUN({name}, {rows}, {printing})\n"


def test_the_cases_cover_every_form(builds):
    steps = [step_of(build.motes[0]) for build in builds]
    forms = {(bool(s.logic.comparisons), bool(s.logic.converter), bool(s.signals)) for s in steps}
    assert len(forms) >= 5
    lists = [step.logic.comparisons for step in steps if step.logic.comparisons]
    assert {len(each.rows.shared) for each in lists} >= {0, 2}
    assert {bool(step.signals.slots) for step in steps if step.signals} == {True, False}


@needs("gcc")
@pytest.mark.parametrize("in_code", [0, 1])
def test_every_form_follows_the_diagram_at_every_edge(builds, folder, in_code):
    rows = [raw_rows(build, 300) for build in builds]
    body = f"{DRIVER}int main(void) {{ {''.join(call(build, 300) for build in builds)} }}"
    given = " ".join(str(raw) for some in rows for row in some for raw in row)
    flags = [f"-DMDR_STEP_IN_CODE={in_code}", f"-DMDR_PLAIN_ARITHMETIC={in_code}"]
    flags += ["-fsanitize=undefined", "-fno-sanitize-recover=all"]
    printed = iter(run_main(folder, body, *flags, given=given).splitlines())
    for build, some in zip(builds, rows, strict=True):
        for row, due in zip(some, expected_lines(build, some), strict=True):
            assert next(printed) == due, (build.motes[0].agent.name, row)


@pytest.mark.slow
@pytest.mark.parametrize("name", [pytest.param(n, marks=needs(c[0])) for n, c in CROSS.items()])
def test_no_warning_and_no_library(builds, tmp_path, name):
    write_all(builds[:-12:4] + builds[-6:], tmp_path)
    for level in ("-O0", "-Os"):
        tool(tmp_path, *CROSS[name], "-std=c99", level, *STRICT, "-c", "all.c")
        assert tool(tmp_path, "nm", "--undefined-only", "all.o") == ""


@needs("g++")
def test_every_form_is_also_cplusplus(folder):
    tool(
        folder,
        "g++",
        "-xc++",
        "-std=c++11",
        *STRICT,
        "-DMDR_STEP_IN_CODE=1",
        "-fsyntax-only",
        "all.c",
    )
    tool(folder, "g++", "-xc++", "-std=c++11", *STRICT, "-fsyntax-only", "all.c")


@pytest.mark.slow
@needs("arm-none-eabi-gcc")
def test_the_reported_flash_is_near_what_links(builds, folder):
    linked = list(linked_sizes(builds, folder))
    reported = [step_of(build.motes[0]).flash_bytes for build in builds]
    errors = [
        abs(one - other) / max(other, 60) for one, other in zip(reported, linked, strict=True)
    ]
    assert mean(errors) < 0.06
    assert max(errors) < 0.25
    sizes = {build.motes[0].agent.name: size for build, size in zip(builds, linked, strict=True)}
    assert sizes["tree0_1"] <= 52
    assert sizes["tree0_10"] <= 144
    assert sizes["tree0_100"] <= 688


@needs("arm-none-eabi-gcc")
def test_a_controllers_reported_flash_is_near_what_links(tmp_path):
    build = rooms('period = "10s"', agents=CONTROLLER)
    write_all([build], tmp_path)
    step = step_of(build.motes[0])
    assert step.logic.states > 1
    assert step.flash_bytes == pytest.approx(next(linked_sizes([build], tmp_path)), rel=0.12)


@needs("gcc")
def test_signals_in_c_equal_those_that_fit_and_replay_use(tmp_path):
    write_all([derived_build(1)], tmp_path)
    rng = np.random.default_rng(0)
    raw = rng.integers(NO_VALUE, HIGHEST, 3000) >> np.repeat(rng.integers(0, 31, 30), 100)
    raw = np.where(rng.random(3000) < 0.02, rng.choice(EXTREMES, 3000), raw)
    fresh = np.arange(3000) % 100 == 0
    body = """int main(void) {
        mdr_average a[13];
        int fresh, raw, before = 0;
        for (; scanf("%d %d", &fresh, &raw) == 2; before = raw) {
            printf("%d ", mdr_difference_of(raw, before));
            for (unsigned k = 1; k < 13; k++) {
                if (fresh) a[k].high = a[k].low = a[k].fraction = 0;
                mdr_update(&a[k], raw, k);
                printf("%d %d ", mdr_average_of(&a[k], raw), mdr_deviation_of(&a[k], raw));
            }
        }
    }"""
    given = " ".join(f"{int(f)} {r}" for f, r in zip(fresh, raw, strict=True))
    flags = "-fsanitize=undefined", "-fno-sanitize-recover=all"
    printed = np.array(run_main(tmp_path, body, *flags, given=given).split(), int).reshape(3000, -1)
    columns = [Signal("difference", ("a", "b")).values([raw, np.append(0, raw[:-1])])]
    for shift in range(1, 13):
        signals = (Signal(kind, ("a",), 2**shift) for kind in ("average", "deviation"))
        columns += [signal.values([raw], fresh) for signal in signals]
    assert (printed == np.column_stack(columns)).all()
