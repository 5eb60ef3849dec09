"""Tables stay in flash, and within reach, on processors where that takes care."""

import random
from pathlib import Path

import pytest

from mdrgen.program.sensors import Conversion
from tests.codegen.builds import STRICT, run_main, tool, write_sources
from tests.common.raw_trees import build_from, random_thresholds, random_tree
from tests.support import needs
from tests.table.diagrams import counting_case, problem_with, random_diagram

PROGRAM = """
static int32_t raw(unsigned input, void *seed) {
    *(uint16_t *)seed = (uint16_t)(*(uint16_t *)seed * 25173u + 13849u + input);
    return *(uint16_t *)seed / 8 % TOP;
}
static int state(unsigned sensor, void *seed) { return raw(sensor, seed) / 4 % 2; }
int main(void) {
    for (uint16_t round = 0, seed = 1; round < 40; round++) {
        mote_memory memory = {0};
        mote_result result = {0};
        SHOW(mote_step(&memory, raw, &seed, &result));
        SHOW(*(uint8_t *)&result);
        SHOW(mote_decide(state, &seed, &result));
        SHOW(*(uint8_t *)&result);
        SHOW(mote_state(0, raw(0, &seed)));
        mote_trace trace;
        mote_record(&memory, raw, &seed, &result, &trace);
        for (unsigned i = 0; i < trace.size; i++) SHOW(trace.bytes[i]);
    }
    SHOW(mote_intact());
    END;
}
"""
ON_HOST = '-DSHOW(x)=printf("%d ", (uint8_t)(x))', "-DEND=return 0"


def small_table():
    problem, diagram = counting_case(12)
    return build_from(
        problem, diagram, {f"v{n}": Conversion((n + 4000,), (0, 1)) for n in range(12)}
    )


def large_table():
    problem = problem_with([16] * 9)
    diagram = random_diagram(random.Random(0), problem, 60)
    return build_from(problem, diagram, random_thresholds(0, problem))


def comparisons():
    problem, diagram = random_tree(0, 100)
    return build_from(problem, diagram, random_thresholds(0, problem))


@needs("avr-gcc", "gcc")
@pytest.mark.parametrize("case", [small_table, large_table, comparisons])
def test_an_atmega2560_answers_rightly_behind_72_kb_of_other_data(tmp_path, case):
    write_sources(case(), tmp_path)
    due = run_main(tmp_path, PROGRAM, "-DTOP=8000", *ON_HOST, "-w")
    arrays = "".join(f"const char other{n}[24576] PROGMEM = {{{n + 1}}};\n" for n in range(3))
    (tmp_path / "other.c").write_text(f"#include <avr/pgmspace.h>\n{arrays}")
    (tmp_path / "main.c").write_text(f'#include <avr/io.h>\n#include "mote.h"\n{PROGRAM}')
    avr = "avr-gcc", "-mmcu=atmega2560", "-std=c99", "-Os"
    tool(tmp_path, *avr, *STRICT, "-c", "mote.c")
    on_chip = "-DTOP=8000", "-DSHOW(x)=GPIOR0 = (x)", '-DEND=__asm__("cli\\nsleep")'
    tool(tmp_path, *avr, *on_chip, "other.c", "main.c", "mote.o", "-o", "image.elf")
    tool(tmp_path, "avr-objcopy", "-O", "binary", "image.elf", "image")
    assert (tmp_path / "image").stat().st_size > 72 * 1024
    tool(tmp_path, "gcc", Path(__file__).with_name("mega.c"), "-lsimavr", "-o", "mega")
    assert tool(tmp_path, "./mega", "image") == due
    assert len(set(due.split())) > 3 and due.split()[-1] == "1"


@needs("gcc", "size")
@pytest.mark.parametrize("case", [large_table, comparisons])
def test_the_esp8266_core_keeps_every_array_in_flash(tmp_path, case):
    """The mock of its pgmspace.h stores nothing under the names that the linker puts in RAM."""
    write_sources(case(), tmp_path)
    due = run_main(tmp_path, PROGRAM, "-DTOP=8000", *ON_HOST, "-w")
    (tmp_path / "pgmspace.h").write_text(
        '#define PROGMEM __attribute__((section(".irom.text")))\n'
        "#define pgm_read_byte(at) (*(const uint8_t *)(at))\n"
        "#define pgm_read_word(at) (*(const uint16_t *)(at))\n"
        "#define pgm_read_dword(at) (*(const uint32_t *)(at))\n"
    )
    core = "-DARDUINO_ARCH_ESP8266", "-I."
    assert run_main(tmp_path, PROGRAM, "-DTOP=8000", *ON_HOST, *core, "-w") == due
    tool(tmp_path, "gcc", *core, "-c", "mote.c")
    sections = tool(tmp_path, "size", "-A", "mote.o")
    assert ".irom.text" in sections and ".rodata" not in sections
