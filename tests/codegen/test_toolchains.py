"""The generated C under each real compiler: warnings, size, RAM, and what it refuses."""

import random
import re
import subprocess

import pytest

from mdrgen.backend.table.encode import encodings
from mdrgen.cli.summary import summary
from mdrgen.program.diagram import Diagram, Node
from mdrgen.program.sensors import Conversion
from tests.codegen.builds import (
    CROSS,
    STRICT,
    best_build,
    build_of,
    numbered_build,
    renamed,
    run_main,
    tool,
    write_sources,
)
from tests.support import needs
from tests.table.diagrams import (
    counting_case,
    every_table,
    problem_with,
    random_case,
    random_diagram,
    scored_case,
)

COMPILERS = {
    "gcc": ["gcc", "-std=c99"],
    "clang": ["clang", "-std=c99"],
    "g++": ["g++", "-xc++", "-std=c++11"],
    "clang++": ["clang", "-xc++", "-std=c++17"],
    **{name: [*command, "-std=c99"] for name, command in CROSS.items()},
    # As without -ffreestanding, where GCC is free to turn a loop into a call.
    "cortex-m0": [*CROSS["cortex-m0"], "-std=c99", "-fbuiltin", "-ftree-loop-distribute-patterns"],
}

SMALL = problem_with([2]), Diagram((Node(0, (-2, -3)),), ((10,), (200,)), 0)


def sections(folder, target, *flags):
    tool(folder, *CROSS[target], "-std=c99", "-Os", *flags, "-c", "all.c")
    listed = re.findall(r"^(\.\S+) +(\d+)", tool(folder, "size", "-A", "all.o"), re.MULTILINE)
    return {name: int(size) for name, size in listed}


@pytest.fixture(scope="module")
def varied(tmp_path_factory):
    """Agents of many layouts, one that reads nothing, one that converts and one that serves."""
    agents = {}
    for seed in range(100, 116):
        problem, diagram = random_case(seed)
        tables = list(every_table(diagram, problem, random.Random(seed)))
        agents[f"a{seed}"] = renamed(problem, f"_{seed}"), random.Random(seed).choice(tables)
    problem, _, scored = scored_case(5)
    agents["scored"] = renamed(problem, "_w"), scored
    problem, constant = problem_with([2, 3]), Diagram((), ((7,),), -2)
    agents["constant"] = problem, encodings(constant, problem)[0]
    many = renamed(problem_with([], targets=[(2, 1)] * 40), "_m")
    agents["many"] = many, encodings(Diagram((), (tuple(range(40)),), -2), many)[0]
    agents["server"] = renamed(problem, "_s"), None
    agents["idle"] = renamed(problem_with([]), "_i"), None
    conversion = Conversion((-(2**31) + 1, 70000), (2, 0, 1))
    folder = tmp_path_factory.mktemp("varied")
    write_sources(build_of(agents, {"v1": conversion, "v1_s": conversion}), folder)
    return folder


@pytest.mark.slow
@pytest.mark.parametrize("name", [pytest.param(n, marks=needs(c[0])) for n, c in COMPILERS.items()])
@pytest.mark.parametrize("level", ["-O0", pytest.param("-O2", marks=pytest.mark.slow), "-Os"])
def test_no_warning_and_no_library(varied, name, level):
    tool(varied, *COMPILERS[name], level, *STRICT, "-c", "all.c", "idle.c", "server.c")
    assert tool(varied, "nm", "--undefined-only", "all.o") == ""


@pytest.mark.slow
@needs("arm-none-eabi-gcc")
def test_the_routine_is_small_and_its_estimate_near(tmp_path):
    cases = [SMALL, counting_case(12), counting_case(100), *map(random_case, range(36))]
    tables = [(problem, encodings(diagram, problem)[0]) for problem, diagram in cases]
    tables += [(problem, table) for problem, _, table in map(scored_case, range(4))]
    write_sources(numbered_build(tables), tmp_path)
    found = sections(tmp_path, "cortex-m0", "-ffunction-sections", "-fdata-sections")
    sizes = [found[f".text.a{i}_decide"] for i in range(len(tables))]
    errors = [
        abs(size - table.routine_bytes) for size, (_, table) in zip(sizes, tables, strict=True)
    ]
    assert sizes[0] <= 56
    assert max(sizes) <= 200
    assert sum(errors) / len(errors) <= 8


@needs("avr-gcc")
def test_a_large_table_takes_no_ram_on_avr(tmp_path):
    problem, diagram = counting_case(130)
    build = best_build(problem, diagram, conversions={"v0": Conversion((820,), (0, 1))})
    assert len(build.motes[0].solution.table.data) > 3000
    write_sources(build, tmp_path)
    found = sections(tmp_path, "avr", "-fstack-usage")
    assert not any(size for name, size in found.items() if re.match(r"\.(data|bss|rodata)", name))
    assert found[".progmem.data"] > 3000
    assert max(map(int, re.findall(r"\t(\d+)\t", (tmp_path / "all.su").read_text()))) <= 28


def refusal(folder, *command):
    done = subprocess.run([*command, "-c", "all.c"], cwd=folder, capture_output=True, text=True)
    assert done.returncode
    return done.stderr


@needs("avr-gcc")
def test_a_table_too_large_for_avr_names_the_limit(tmp_path):
    problem = problem_with([64] * 12)
    build = best_build(problem, random_diagram(random.Random(0), problem, 120))
    write_sources(build, tmp_path)
    assert "at most 32,767 bytes" in refusal(tmp_path, *CROSS["avr"])
    assert re.search("cannot go on an AVR.*`flash = 32767`", summary(build))
    assert "AVR" not in summary(best_build(*SMALL))


@needs("gcc")
@pytest.mark.parametrize(
    ("constant", "value", "message"),
    [
        ("FORMAT", "2u", "different versions"),
        ("EDGE_BITS", "9u", "edges do not fit"),
        ("ANSWERS", "300u", "pointers do not fit"),
    ],
)
def test_a_table_that_the_walker_cannot_read_stops_the_compile(tmp_path, constant, value, message):
    text = write_sources(best_build(*SMALL), tmp_path)["mote.c"]
    (tmp_path / "mote.c").write_text(re.sub(rf"(?<=MDR_{constant} )\w+", value, text))
    assert message in refusal(tmp_path, "gcc")


@needs("gcc", "g++")
def test_two_agents_link_with_a_c_and_a_cplusplus_caller(tmp_path):
    problem, diagram = SMALL
    table = encodings(diagram, problem)[0]
    write_sources(numbered_build([(problem, table)] * 2), tmp_path)
    headers = '#include "a0.h"\n#include "a1.h"\n#include "a0.h"\n'
    (tmp_path / "sensor.c").write_text(
        headers + "int high(unsigned s, void *u) { (void)s; (void)u; return a0_STATE_V0_0_S1; }\n"
    )
    (tmp_path / "main.cpp").write_text(
        headers
        + """extern "C" int high(unsigned, void *);
        int main() {
            a0_result one;
            a1_result two;
            mdr_status status = a0_decide(high, nullptr, &one) | a1_decide(high, nullptr, &two);
            return status != MDR_OK || one.p[0] != 200 || two.p[0] != 200;
        }\n"""
    )
    tool(tmp_path, "gcc", "-std=c99", *STRICT, "-c", "a0.c", "a1.c", "sensor.c")
    tool(tmp_path, "g++", *STRICT, "main.cpp", "a0.o", "a1.o", "sensor.o", "-o", "program")
    tool(tmp_path, "./program")


@needs("gcc", "size")
def test_tables_can_be_kept_in_other_memory(tmp_path):
    write_sources(best_build(*SMALL), tmp_path)
    (tmp_path / "memory.h").write_text(
        "static int loads;\n"
        "static unsigned fetch(const unsigned char *at) { loads++; return *at; }\n"
        '#define MDR_FLASH __attribute__((section(".far")))\n'
        "#define MDR_READ(bits, address) fetch(address)\n"
    )
    program = """
    static int low(unsigned s, void *u) { (void)s; (void)u; return 0; }
    int main(void) {
        mote_result result;
        mote_decide(low, NULL, &result);
        return printf("%d %d", result.p[0], loads > 0) < 0;
    }"""
    assert run_main(tmp_path, program, "-include", "memory.h") == "10 1"
    assert ".far" in tool(tmp_path, "size", "-A", "program")
