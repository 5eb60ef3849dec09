"""Whole programs with the radio: on every processor, under sanitizers, and the example mote."""

import json
from pathlib import Path

import numpy as np
import pytest

from mdrgen.check.verify.compilers import SANITIZERS
from mdrgen.check.verify.host import load_output
from mdrgen.check.verify.image import build_image
from mdrgen.check.verify.simulators import run_jobs
from mdrgen.check.verify.targets import TARGETS
from mdrgen.common.files import shipped
from tests.codegen.builds import CROSS, STRICT, tool
from tests.radio.fleets import (
    HALL,
    MAST,
    MODEL,
    NAMES,
    OTHERS,
    ROOMS,
    WEATHER,
    manifest_of,
    mixed,
    run_program,
)
from tests.support import needs
from tests.verify.deployments import compiled, written

pytestmark = needs("gcc")

HERE = Path(__file__).parent
EXAMPLE = shipped("firmware") / "mote"
COMPILERS = {"c++": ["g++", "-x", "c++"], **{n: [*c, "-std=c99"] for n, c in CROSS.items()}}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return written(mixed(), tmp_path_factory.mktemp("programs"))


@pytest.mark.parametrize("name", [pytest.param(n, marks=needs(c[0])) for n, c in COMPILERS.items()])
def test_the_radio_builds_cleanly_with_no_ram_and_no_library(folder, tmp_path, name):
    radio = manifest_of(mixed())["radio"]
    sources = [*radio["fleet"]["sources"], *radio["nodes"][HALL]["sources"]]
    sources += radio["nodes"][MAST]["sources"]
    (tmp_path / "all.c").write_text("".join(f'#include "{s}"\n' for s in dict.fromkeys(sources)))
    options = [*STRICT, "-Os", "-fno-pic", "-I", folder, "-c"]
    tool(tmp_path, *COMPILERS[name], *options, "all.c")
    tool(tmp_path, *COMPILERS[name], *options, EXAMPLE / "mote.c")
    assert tool(tmp_path, "nm", "-u", "all.o") == ""
    sections = [line.split() for line in tool(tmp_path, "size", "-A", "all.o").splitlines()[2:-3]]
    # An AVR copies .rodata to RAM as well.
    ram = (".data", ".bss", ".sdata", ".sbss", *[".rodata"] * (COMPILERS[name][0] == "avr-gcc"))
    assert [row for row in sections if row[0].startswith(ram) and row[1] != "0"] == []


@pytest.fixture(scope="module")
def on_host(folder):
    seeds = np.random.default_rng(0).integers(2**32, size=12, dtype=np.uint32)
    main = folder.parent / "main.c"
    main.write_text(
        '#include <stdio.h>\n#include "rounds.c"\nint main(void) {'
        + "".join(
            f'mdr_in = {s}u; mdr_job(); printf("%u %u ", mdr_out[0], mdr_out[1]);' for s in seeds
        )
        + "return 0; }"
    )
    return seeds, list(map(int, run_program(folder, [main], "-I", HERE).split()))


@needs("avr-gcc", "arm-none-eabi-gcc", "clang", "ld.lld", "mspdebug")
@pytest.mark.parametrize("target", TARGETS)
def test_every_processor_sends_and_decides_as_the_host_does(folder, on_host, target):
    seeds, expected = on_host
    assert min(expected[1::2]) > 0 and max(expected[1::2]) > 3, "pushes and replies arrive"
    sources = [HERE / "rounds.c", folder / "mdr_fleet.c", folder / "mdr_radio.c"]
    image = build_image(TARGETS[target], sources, [folder])
    outputs = run_jobs(image, seeds.astype("<u4").view(np.uint8).reshape(-1, 4)).outputs
    assert outputs.copy().view("<u2").ravel().tolist() == expected


def test_fuzzing_the_decoder_under_the_sanitizers(folder):
    output = run_program(folder, [HERE / "fuzz.c"], *SANITIZERS, arguments=[1, 3000])
    assert min(map(int, output.split())) > 20, "each verdict comes"


def test_the_fleets_image_agrees_with_each_agents_own_c(folder):
    lines = []
    for node, agent in enumerate(manifest_of(mixed())["agents"]):
        name, sensors = agent["prefix"], agent["sensors"]
        lines.append(f'#include "{name}.c"\nstatic void check_{name}(void) {{')
        if any("raw_thresholds" in sensor for sensor in sensors):
            lines.append(
                f"for (unsigned s = 0; s <= {len(sensors)}; s++)"
                " for (int32_t raw = -4100; raw < 12600; raw++)"
                f" assert({name}_state(s, raw) == mdr_fleet_state({node}, s, raw));"
            )
        if agent["outputs"]:
            same = "own.decision == all.decision"
            if "bound" in agent:
                same = " && ".join(
                    f"own.p[{i}] == all.p[{i}]" for i in range(len(agent["outputs"]))
                )
            lines.append(
                "for (uint32_t row = 0; row < 1u << 18; row += 7) {"
                f" {name}_result own; mdr_fleet_result all;"
                f" const mdr_status status = {name}_decide(read_sensor, &row, &own);"
                f" assert(status == mdr_fleet_decide({node}, read_sensor, &row, &all));"
                f" if (status == MDR_OK) {{ assert(own.missing == all.missing && {same}); n++; }}}}"
            )
        lines.append("}")
    calls = "".join(f'n = 0; check_{name}(); printf("%d ", n);' for name in NAMES)
    source = folder.parent / "agree.c"
    source.write_text(
        '#include <assert.h>\n#include <stdio.h>\n#include "mdr_fleet.h"\nstatic int n;\n'
        "static int read_sensor(unsigned sensor, void *row)"
        " { return (int)(*(uint32_t *)row >> 3 * sensor & 7u) - 1; }\n"
        + "\n".join(lines)
        + f"\nint main(void) {{ {calls} return 0; }}\n"
    )
    answered = list(map(int, run_program(folder, [source]).split()))
    assert [count > 0 for count in answered] == [name != "mast" for name in NAMES]


@pytest.mark.parametrize("dead", [-1, HALL, MAST])
def test_the_example_application_decides_as_the_tables_do(folder, dead):
    raws = [1, 2500, 1, 9000, 1, 2000, 3, 0, 0, 0, 0, 0]
    world = {"smoke(lab)": 1, "temp(lab)": 1, "smoke(hall)": 1, "temp(hall)": 2}
    world |= {"smoke(den)": 1, "temp(den)": 1, "vane": 3}
    sources = [EXAMPLE / "mote.c", HERE / "board.c"]
    output = run_program(folder, sources, "-I", EXAMPLE, arguments=[dead, *raws])
    build, expected = mixed(), []
    gone = build.motes[dead].agent.sensors if dead >= 0 else ()
    with load_output(folder, build) as runners:
        for node, mote in enumerate(build.motes):
            if mote.problem and node != dead:
                row = [-1 if name in gone else world[name] for name in mote.sensors]
                due = runners[mote.agent.name].decide(np.array([row]))
                expected += [f"{node} 0 {due.answers[0, 0]} {int(due.missing[0])}"] * 2
    assert sorted(output.splitlines()) == expected
    assert any(line.endswith(" 1") for line in expected) == (dead >= 0)


def test_the_example_application_listens_for_as_long_as_the_manifest_says(tmp_path):
    idle = '[[agents]]\nname = "idle"\n[radio]\nguard = "4ms"\npatience = "12ms"\n'
    folder = written(compiled("", MODEL, ROOMS + OTHERS + idle), tmp_path)
    nodes = json.loads((folder / "manifest.json").read_text())["radio"]["nodes"]

    def listened(*flags):
        sources, flags = [EXAMPLE / "mote.c", HERE / "board.c"], ["-DSHOW_LISTENING", *flags]
        output = run_program(folder, sources, "-I", EXAMPLE, *flags, arguments=[-1, *[1] * 14])
        return [int(line.split()[1]) for line in output.splitlines()[-len(nodes) :]]

    usual, patient = listened(), listened("-DMOTE_PATIENCE_MS=24u")
    assert usual[:WEATHER] == [node["serving_ms"] for node in nodes[:WEATHER]]
    assert patient[:WEATHER] == [8 + 2 * (ms - 8) for ms in usual[:WEATHER]]
    assert 4 <= usual[WEATHER] <= 4 + 12  # It only waits for one push.
    assert usual[-1] == 0


def test_a_fleet_with_no_links_builds(tmp_path):
    agents = ROOMS.replace('infer = ["fire(R)=true"]\n', "")
    lone = agents + '[[agents]]\nname = "idle"\ninfer = ["wind"]\n'
    for text in (lone, ROOMS.replace('"adjacent(R)"', "[]")):
        folder = written(compiled("", MODEL, text), tmp_path)
        tool(folder, "gcc", "-std=c99", *STRICT, "-fsyntax-only", *folder.glob("mdr_*.c"))
