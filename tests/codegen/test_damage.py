"""Damaged RAM is a fresh start, damaged flash cannot loop, and no sleep overflows."""

import random
import re
import subprocess
from dataclasses import replace
from pathlib import Path

import pytest

import mdrgen
from mdrgen.backend.codegen import render
from mdrgen.backend.codegen.step.view import step_of
from mdrgen.backend.table.controller import controller_diagram
from mdrgen.backend.table.encode import encodings
from mdrgen.program.diagram import DiagramBuilder
from mdrgen.project.build import Build, assembled, with_solution
from tests.codegen.builds import CROSS, STRICT, run_main, tool, write_sources
from tests.codegen.step_cases import CONTROLLER, derived_build, mixed_build, tree_build, write_all
from tests.radio.fleets import rooms
from tests.support import ROOT, needs
from tests.verify.deployments import controller, controller_of_a_signal

pytestmark = needs("gcc")

MEMORY = """
#include <assert.h>
#include <stdlib.h>
#include <string.h>
static int32_t give(unsigned input, void *user) { return (int32_t)(input % 2u) * *(int *)user; }
/* Whether a step from these bytes leaves what a step from zeros does. */
static int is_fresh(NAME_memory memory) {
    NAME_memory zeros; NAME_result result; int value = 0;
    memset(&zeros, 0, sizeof zeros);
    assert(NAME_step(&memory, give, &value, &result) == NAME_step(&zeros, give, &value, &result));
    return !memcmp(&memory, &zeros, sizeof zeros);
}
int main(void) {
    NAME_memory used, memory; NAME_result result; unsigned char *bytes = (unsigned char *)&memory;
    memset(&used, 0, sizeof used);
    for (int round = 0; round < 100 && is_fresh(used); round++) NAME_step(&used, high, 0, &result);
    assert(!is_fresh(used));
    for (size_t bit = 0; bit < 8 * sizeof memory; bit++) {
        memory = used; bytes[bit / 8] ^= (unsigned char)(1 << bit % 8);
        assert(is_fresh(memory));
    }
    for (int trial = 0; trial < 200000; trial++) {
        for (size_t i = 0; i < sizeof memory; i++) bytes[i] = trial < 256 ? trial : rand();
        assert(is_fresh(memory));
    }
    if (fread(&memory, sizeof memory, 1, stdin)) assert(is_fresh(memory));
    else fwrite(&used, sizeof used, 1, fopen("left", "wb"));
}
"""


def try_memory(build, folder, high, left=b""):
    """Return a memory in use. `left` must be a fresh start, if it is given."""
    folder.mkdir()
    write_all([build], folder)
    reader = f"static int32_t high(unsigned input, void *user) {{ return {high}; }}"
    body = reader + MEMORY.replace("NAME", build.motes[0].agent.name)
    (folder / "program.c").write_text(f'#include <stdio.h>\n#include "all.c"\n{body}')
    tool(folder, "gcc", "-O1", "program.c", "-o", "program")
    subprocess.run(["./program"], cwd=folder, input=left, check=True)
    return left or (folder / "left").read_bytes()


def redeployed(build, deployment):
    (mote,) = build.motes
    return Build(deployment, assembled(deployment, [mote.problem], [mote.solution]))


@pytest.mark.parametrize("seed", [1, 3, 7])
def test_damaged_averages_are_a_fresh_start(tmp_path, seed):
    build = derived_build(seed)
    left = try_memory(build, tmp_path / "old", 700)
    name, spec = next((n, s) for n, s in build.deployment.sensors.items() if s.signal)
    rescaled = replace(spec, conversion=replace(spec.conversion, scale=spec.conversion.scale * 10))
    deployment = replace(build.deployment, sensors={**build.deployment.sensors, name: rescaled})
    try_memory(redeployed(build, deployment), tmp_path / "new", 700, left)


def counter(build, sleep=1):
    """Give the mote a controller that counts its steps."""
    mote, builder = build.motes[0], DiagramBuilder()
    ends = [builder.answer((state % 2, sleep, (state + 1) % 5)) for state in range(5)]
    table = encodings(controller_diagram(mote.problem, builder, ends), mote.problem)[0]
    return replace(build, motes=(with_solution(mote, replace(mote.solution, table=table)),))


@pytest.mark.parametrize("build", [controller, controller_of_a_signal])
def test_a_damaged_state_is_a_fresh_start(tmp_path, build):
    left = try_memory(counter(build()), tmp_path / "old", 0)
    try_memory(counter(build(), sleep=2), tmp_path / "new", 0, left)


FLIPS = """
#include <assert.h>
#include <setjmp.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>
static unsigned reads, most, damaged;
static sigjmp_buf stray;
static void leave(int number) { siglongjmp(stray, number); }
static int32_t give(unsigned input, void *user) {
    assert(++reads <= most);
    return rand() % 9 ? rand() >> rand() % 32 : MDR_NO_VALUE;
}
#define STEPS(NAME) static void NAME##_try(void) { \\
    static NAME##_memory memory; NAME##_pending pending; NAME##_result result; \\
    most = NAME##_MOST_READS; reads = 0; \\
    damaged += NAME##_step(&memory, give, 0, &result) == MDR_DAMAGED; \\
    memset(&pending, 0, sizeof pending); reads = 0; \\
    while (NAME##_resume(&memory, &pending, &result) == MDR_WAITING) \\
        NAME##_supply(&pending, give(0, 0)); \\
    WALK(NAME) }
static int state(unsigned sensor, void *user) { assert(++reads <= most); return rand() % 2; }
#define WALKS(NAME) NAME##_walk walk; reads = 0; NAME##_decide(state, 0, &result); reads = 0; \\
    for (NAME##_begin(&walk); NAME##_wanted(&walk) != MDR_DONE;) NAME##_feed(&walk, state(0, 0));
/* A load far outside an array may fault on a PC, which also ends the call. */
static void flip(const void *array, size_t size, void (*trial)(void)) {
    volatile uint8_t *bytes = (volatile uint8_t *)(uintptr_t)array;
    mprotect((void *)((uintptr_t)array & ~(uintptr_t)4095), ((uintptr_t)array & 4095) + size, 7);
    signal(SIGSEGV, leave); alarm(100);
    for (volatile size_t bit = 0; bit < 8 * size; bit++) {
        bytes[bit / 8] ^= (uint8_t)(1 << bit % 8);
        if (!sigsetjmp(stray, 1)) for (int run = 0; run < 30; run++) trial();
        bytes[bit / 8] ^= (uint8_t)(1 << bit % 8);
    }
}
"""


@pytest.mark.slow
def test_no_flipped_bit_in_flash_makes_a_call_read_more_than_the_header_says(tmp_path):
    builds = [*map(mixed_build, (0, 2, 9, 10, 27, 30, 33)), *map(derived_build, (0, 5, 8))]
    builds += [tree_build(0, 10), tree_build(0, 100), controller()]
    write_all(builds, tmp_path)
    source = tool(tmp_path, "gcc", "-E", "all.c")
    arrays = re.findall(r"^static const \w+ ((\w+)_[a-z]+)\[", source, re.MULTILINE)
    assert {"table", "rows", "sources"} <= {array.split("_")[-1] for array, _ in arrays}
    lines = ['#include <stdio.h>\n#include "all.c"', FLIPS]
    for build in builds:
        walks = "WALKS(NAME)" if step_of(build.motes[0]).decides else ""
        lines.append(f"#undef WALK\n#define WALK(NAME) {walks}\nSTEPS({build.motes[0].agent.name})")
    calls = "".join(f"flip({array}, sizeof {array}, {name}_try);" for array, name in arrays)
    lines.append(f'int main(void) {{ {calls} printf("%u", damaged); }}')
    (tmp_path / "program.c").write_text("\n".join(lines))
    # Without optimisation, the compiler loads each constant and does not build it into the code.
    tool(tmp_path, "gcc", "-O0", "program.c", "-o", "program")
    assert int(tool(tmp_path, "./program")) > 100


def test_the_most_reads_are_those_of_the_longest_path(tmp_path):
    write_all([tree_build(0, 10)], tmp_path)
    body = """#include <stdlib.h>
    static unsigned reads, most;
    static int32_t give(unsigned input, void *user) {
        (void)input; (void)user; reads++; return rand() % 10000;
    }
    int main(void) {
        tree0_10_memory memory; tree0_10_result result;
        for (int run = 0; run < 9999; run++, most = reads > most ? reads : most, reads = 0)
            if (tree0_10_step(&memory, give, NULL, &result) != MDR_OK) return 1;
        printf("%u %u", most, tree0_10_MOST_READS);
    }"""
    seen, stated = run_main(tmp_path, body).split()
    assert seen == stated


SLOW_MODEL = """variable x: ok, bad.  p(x) = [0.99, 0.01].
variable s: low, high.  x -> s.  p(s | x=ok) = [0.99, 0.01].  p(s | x=bad) = [0.05, 0.95].
"""


def product_is_right(folder, name, compiler, milliseconds):
    """Return the longest sleep, and whether its milliseconds also fit 32 bits."""
    header = (folder / f"{name}.h").read_text()
    longest = int(re.search(r"_LONGEST_SLEEP (\d+)u", header)[1])
    product = f"(uint16_t){longest}u * {name}_MILLISECONDS"
    check = f"typedef char right[{product} == {longest * milliseconds}ULL ? 1 : -1];"
    (folder / "product.c").write_text(f'#include "{name}.h"\n{check}\n')
    tool(folder, *CROSS[compiler], "-std=c99", *STRICT, "-c", "product.c")
    return longest, longest * milliseconds < 2**32


@pytest.mark.slow
@needs("avr-gcc")
@pytest.mark.parametrize(
    ("days", "setting", "due"),
    [(1, "", (49, True)), (2, "longest_sleep = 99", (24, True)), (60, "", (1, False))],
)
def test_no_sleep_overflows_its_milliseconds(tmp_path, days, setting, due):
    (tmp_path / "m.kb").write_text(SLOW_MODEL)
    (tmp_path / "m.toml").write_text(
        f'model = "m.kb"\nperiod = "{days}d"\nwake_cost = 1\n{setting}\n'
        f'lasts = {{ "x=bad" = "{3000 * days}d" }}\n'
        '[[agents]]\nname = "a"\ninfer = "x"\nsensors = "s"\nerrors = { ok = 0.01, bad = 0.05 }\n'
    )
    write_sources(mdrgen.compile_deployment(mdrgen.load_deployment(tmp_path / "m.toml")), tmp_path)
    assert product_is_right(tmp_path, "a", "avr", days * 86_400_000) == due


@needs("avr-gcc")
def test_a_longer_sleep_by_hand_gets_a_wider_product(tmp_path):
    build = counter(controller(), sleep=8)
    (agent,) = build.deployment.agents
    slow = replace(agent, settings=replace(agent.settings, period=864_000.0))
    write_sources(redeployed(build, replace(build.deployment, agents=(slow,))), tmp_path)
    assert product_is_right(tmp_path, "cellar", "avr", 864_000_000) == (8, False)


@needs("g++")
@pytest.mark.parametrize("language", [("gcc", "-std=c99"), ("g++", "-xc++", "-std=c++11")])
def test_every_header_compiles_alone_and_in_any_order(tmp_path, language):
    files = render(rooms('period = "10s"', agents=CONTROLLER)) | render(derived_build(1))
    files |= {path.name: path.read_text() for path in (ROOT / "firmware").glob("*.h")}
    headers = sorted(name for name in files if name.endswith(".h"))
    orders = [[name] for name in headers] + [headers, headers[::-1] * 2]
    orders += [random.Random(seed).sample(headers, len(headers)) for seed in range(4)]
    for number, order in enumerate(orders):
        files[f"order{number}.c"] = "".join(f'#include "{name}"\n' for name in order)
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    tool(tmp_path, *language, *STRICT, "-c", *(name for name in files if name.startswith("order")))


@needs("avr-g++")
def test_the_sketch_sleeps_within_three_cycles_of_turning_off_brown_out_detection(tmp_path):
    sketch = Path(ROOT, "examples/occupancy_log/mote/mote.ino").read_text()
    includes = "".join(re.findall(r"#include <.*\n", sketch))
    (function,) = re.findall(r"static (void power_down.*?\n}\n)", sketch, re.DOTALL)
    (tmp_path / "sleep.cpp").write_text(includes + function)
    tool(tmp_path, "avr-g++", "-mmcu=atmega328p", "-Os", "-c", "sleep.cpp")
    listing = tool(tmp_path, "avr-objdump", "-d", "sleep.o")
    code = "; ".join(" ".join(line.split("\t")[2:4]).strip() for line in listing.splitlines())
    # MCUCR is at 0x35. Its bits BODS and BODSE are 0x40 and 0x20.
    timed = r"ori (r\d+), 0x60; out 0x35, \1; andi \1, 0xDF; out 0x35, \1; sei; sleep"
    assert len(re.findall(timed, code)) == code.count("; sleep") == 1
