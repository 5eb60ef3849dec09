"""Builds made by hand from diagrams, and the real compilers that turn them into programs."""

import json
import subprocess
from dataclasses import replace

from mdrgen.backend.codegen import render
from mdrgen.backend.table.compiled import Solution
from mdrgen.backend.table.encode import encodings
from mdrgen.network.model.network import Network
from mdrgen.network.problem.problem import Problem
from mdrgen.program.evidence import Certificate
from mdrgen.program.sensors import SensorSpec
from mdrgen.program.settings import Agent, Radio
from mdrgen.project.deployment.deployment import Deployment
from tests.common.by_hand import hand_built

STRICT = ["-pedantic", "-Wall", "-Wextra", "-Wconversion", "-Wshadow", "-Wundef", "-Werror"]

CROSS = {
    "avr": ["avr-gcc", "-mmcu=atmega328p"],
    "attiny": ["avr-gcc", "-mmcu=attiny85"],
    "cortex-m0": ["arm-none-eabi-gcc", "-mcpu=cortex-m0", "-mthumb", "-ffreestanding"],
    "msp430": ["clang", "--target=msp430", "-ffreestanding"],
    "riscv32": ["clang", "--target=riscv32", "-march=rv32i", "-ffreestanding"],
}


def solution_of(problem, table):
    rates = (0.5,) * len(problem.sensors)
    return Solution(
        table, Certificate("always", "by hand", 0.04, 3, 2.0, 0.0, 2.0, rates, ()), False
    )


def renamed(problem, suffix):
    variables = [replace(variable, name=variable.name + suffix) for variable in problem.network]
    return Problem(
        Network.of(variables),
        {},
        tuple(replace(target, variable=target.variable + suffix) for target in problem.targets),
        tuple(replace(sensor, variable=sensor.variable + suffix) for sensor in problem.sensors),
        settings=problem.settings,
    )


def build_of(agents, conversions=None):
    """A build from {name: (problem, table or solution)}. Sensors of one name are one sensor."""
    motes, variables, specs = [], {}, {}
    for name, (problem, table) in agents.items():
        own = tuple(sensor.variable for sensor in problem.sensors)
        variables |= problem.network.variables
        specs |= {s: SensorSpec(s, name, s, conversion=(conversions or {}).get(s)) for s in own}
        agent = Agent(name, problem.targets if table else (), own, None, problem.settings)
        solution = (
            table if not table or isinstance(table, Solution) else solution_of(problem, table)
        )
        motes.append((agent, problem if table else None, solution))
    agents = tuple(mote[0] for mote in motes)
    return hand_built(
        Deployment("model.bif", Network(variables), {}, specs, agents, Radio()), tuple(motes)
    )


def best_build(problem, diagram, name="mote", conversions=None):
    return build_of({name: (problem, encodings(diagram, problem)[0])}, conversions)


def numbered_build(cases):
    """Agents a0, a1, ... from (problem, table) pairs."""
    return build_of({f"a{i}": (renamed(p, f"_{i}"), table) for i, (p, table) in enumerate(cases)})


def write_sources(build, folder):
    """Write the C, and `all.c`, which includes every agent's source."""
    files = render(build)
    sources = [agent["sources"][0] for agent in json.loads(files["manifest.json"])["agents"]]
    files["all.c"] = "".join(f'#include "{name}"\n' for name in sources)
    for name, text in files.items():
        (folder / name).write_text(text, encoding="utf-8")
    return files


def tool(folder, *command, **options):
    done = subprocess.run(
        command, cwd=folder, capture_output=True, text=True, check=False, **options
    )
    assert done.returncode == 0, done.stderr[:3000]
    return done.stdout


def run_main(folder, body, *flags, given=""):
    """Build and run a program that has all agents' code and this body of `main`."""
    program = f'#include <stdio.h>\n#include "all.c"\n{body}\n'
    (folder / "program.c").write_text(program)
    tool(folder, "gcc", "-std=c99", *STRICT, *flags, "program.c", "-o", "program")
    return tool(folder, "./program", input=given)
