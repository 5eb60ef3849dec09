"""The CMake function, the Make include and the Arduino sketch, each in a real build."""

import os
import shutil
import subprocess
import sysconfig
from pathlib import Path

import pytest

from mdrgen.common.files import shipped
from tests.codegen.builds import tool
from tests.support import needs, run
from tests.verify.deployments import edit

SKETCH = shipped("firmware") / "arduino" / "watering"

MAIN = """
#include <stdio.h>
#include "plant.h"
static int32_t high(unsigned input, void *user) { return 900; }
int main(void) {
    plant_result result;
    plant_memory memory = {0};
    return plant_step(&memory, high, NULL, &result) || !printf("%d", result.decision);
}
"""

MAKEFILE = """
MDRGEN_SOURCE = mdrgen.toml
MDRGEN_AGENTS = plant
include $(shell mdrgen --firmware-dir)/mdrgen.mk

build/app: main.o $(MDRGEN_C:.c=.o)
\tmkdir -p build && $(CC) $^ -o $@
main.o: $(MDRGEN_H)
CPPFLAGS += -I$(MDRGEN_DIR)
"""

CMAKELISTS = """
cmake_minimum_required(VERSION 3.20)
project(app C)
execute_process(COMMAND mdrgen --firmware-dir
                OUTPUT_VARIABLE MDRGEN_FIRMWARE OUTPUT_STRIP_TRAILING_WHITESPACE)
include("${MDRGEN_FIRMWARE}/mdrgen.cmake")
mdrgen_add_library(tables SOURCE mdrgen.toml AGENTS plant)
add_executable(app main.c)
target_link_libraries(app PRIVATE tables)
"""


@pytest.fixture
def project(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", sysconfig.get_path("scripts"), prepend=os.pathsep)
    monkeypatch.delenv("MAKEFLAGS", raising=False)
    folder = Path(shutil.copytree(SKETCH, tmp_path / "watering"))
    assert not (folder / "src").exists()
    return folder


def follows_the_model(project, *build):
    (project / "main.c").write_text(MAIN)
    app = project / "build" / "app"
    tool(project, *build)
    assert tool(project, app) == "0"
    built = app.stat().st_mtime_ns
    assert "mdrgen" not in tool(project, *build)
    assert app.stat().st_mtime_ns == built

    # Only the depfile tells the build of this file.
    edit(project / "watering.kb", "air = hot) = 0.4", "air = hot) = 0.95")
    tool(project, *build)
    assert tool(project, app) == "1"


@pytest.mark.slow
@needs("make")
def test_make_regenerates_on_a_change_and_only_then(project):
    (project / "Makefile").write_text(MAKEFILE)
    follows_the_model(project, "make", "-j2")
    tool(project, "make", "MDRGEN_OPTIONS=--alarm 0.99")
    assert tool(project, "build/app") == "0"


@needs("make")
def test_make_follows_paths_with_signs_of_its_own_syntax(project):
    project = project.rename(project.with_name("label=linux"))
    paths = "MDRGEN_SOURCE = $(CURDIR)/mdrgen.toml\nMDRGEN_DIR = $(CURDIR)/made"
    (project / "Makefile").write_text(MAKEFILE.replace("MDRGEN_SOURCE = mdrgen.toml", paths))
    (project / "main.c").write_text(MAIN)
    model = (project / "watering.kb").rename(project / "a=b #1 [50%].kb")
    edit(project / "mdrgen.toml", "watering.kb", model.name)
    tool(project, "make")
    assert "mdrgen" not in tool(project, "make")
    edit(model, "air = hot) = 0.4", "air = hot) = 0.95")
    tool(project, "make")
    assert tool(project, "build/app") == "1"


@needs("make")
@pytest.mark.parametrize("sign", " ;|")
def test_make_refuses_a_path_that_it_cannot_follow(project, sign):
    (project / "Makefile").write_text(MAKEFILE)
    command = ["make", f"MDRGEN_DIR=a{sign}b"]
    done = subprocess.run(command, cwd=project, capture_output=True, text=True)
    assert done.returncode and "must each be one path" in done.stderr


@pytest.mark.parametrize("sign", ";|")
def test_a_depfile_refuses_a_path_that_it_cannot_spell(project, sign):
    (project / "watering.kb").rename(project / f"a{sign}b.kb")
    edit(project / "mdrgen.toml", "watering.kb", f"a{sign}b.kb")
    done = run("compile", "mdrgen.toml", "-o", "made", "--depfile", "made.d", cwd=project)
    assert (done.returncode, f"has '{sign}'" in done.stderr) == (2, True)
    assert not (project / "made").exists()


@pytest.mark.slow
@pytest.mark.parametrize(
    "generator",
    [
        pytest.param("Ninja", marks=needs("cmake", "ninja")),
        pytest.param("Unix Makefiles", marks=needs("cmake", "make")),
    ],
)
def test_cmake_regenerates_on_a_change_and_only_then(project, generator):
    project = project.rename(project.with_name("a=b c"))
    (project / "CMakeLists.txt").write_text(CMAKELISTS)
    (project / "main.c").write_text(MAIN)
    tool(project, "cmake", "-G", generator, "-B", "build")
    follows_the_model(project, "cmake", "--build", "build")
    # CMake 3.20 to 3.22 ignore a depfile that has any rule without prerequisites.
    assert len((project / "build" / "tables.d").read_text().splitlines()) == 1


@pytest.mark.slow
@needs("arduino-builder", "avr-gcc")
def test_the_sketch_runs_on_an_uno(project, tmp_path):
    assert run("compile", "mdrgen.toml", "-o", "src", cwd=project).returncode == 0
    (tmp_path / "build").mkdir()
    tool(
        project,
        "arduino-builder",
        *("-hardware", "/usr/share/arduino/hardware", "-hardware", "/usr/share/arduino-builder"),
        *("-tools", "/usr/bin", "-fqbn", "arduino:avr:uno", "-build-path", tmp_path / "build"),
        # Debian's core uses a macro that its avr-gcc does not define for C++.
        *("-prefs", "compiler.cpp.extra_flags=-DDECIMAL_DIG=__DECIMAL_DIG__"),
        "watering.ino",
    )
    tool(tmp_path, "avr-objcopy", "-O", "binary", "build/watering.ino.elf", "image")
    tool(tmp_path, "cc", Path(__file__).with_name("uno.c"), "-lsimavr", "-o", "uno")

    def says(probe, air, pot):
        return tool(tmp_path, "./uno", "image", *map(str, (probe, air, pot))).splitlines()[-1]

    assert says(1000, 1000, 4000) == "fine; sensors read: 1"
    assert says(4500, 4000, 500).startswith("thirsty; ")
    assert says(0, 4000, 500).startswith("thirsty, with a sensor silent; ")
