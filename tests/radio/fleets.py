"""Small fleets that between them have every kind of agent and link, and ways to build their C."""

import json

from mdrgen.backend.codegen import render
from tests.codegen.builds import STRICT, tool
from tests.verify.deployments import compiled

MODEL = """
variable fire(room).
variable temp(room): cold, warm, hot.
variable smoke(room).
variable wind: calm, breeze, gale, storm, hurricane.
variable vane: north, east, south, west, spinning.
p(fire(R)) = 0.2.
fire(R) -> temp(R).
p(temp(R) | fire(R)) = [0.005, 0.195, 0.8].
p(temp(R) | ~fire(R)) = [0.5, 0.47, 0.03].
fire(R), exists S in adjacent(R): fire(S) -> smoke(R).
p(smoke(R) | fire(R)) = 0.9.
p(smoke(R) | ~fire(R), exists S in adjacent(R): fire(S)) = 0.3.
p(smoke(R) | ~fire(R), ~exists S in adjacent(R): fire(S)) = 0.08.
p(wind) = [0.4, 0.3, 0.15, 0.1, 0.05].
wind -> vane.
p(vane | wind = calm) = [0.7, 0.1, 0.1, 0.09, 0.01].
p(vane | wind = breeze) = [0.1, 0.7, 0.1, 0.09, 0.01].
p(vane | wind = gale) = [0.05, 0.05, 0.8, 0.05, 0.05].
p(vane | wind = storm) = [0.02, 0.03, 0.05, 0.8, 0.1].
p(vane | wind = hurricane) = [0.01, 0.01, 0.01, 0.07, 0.9].
"""

ROOMS = """
[individuals]
room = ["lab", "hall", "den"]
[relations.adjacent]
lab = ["hall"]
hall = ["lab", "den"]
den = ["hall"]
[sensors."temp(R)"]
cost = 3
thresholds = [18.5, 40]
scale = 100
[sensors."smoke(R)"]
failure = 0.05
[[agents]]
each = "R in room"
name = "{R}"
infer = ["fire(R)=true"]
sensors = ["smoke(R)", "temp(R)"]
peers = "adjacent(R)"
"""

OTHERS = """
[[agents]]
name = "mast"
sensors = ["vane"]
[[agents]]
name = "weather"
infer = ["wind"]
most_likely = true
peers = ["mast"]
[[agents]]
name = "desk"
infer = ["fire(lab)", "fire(den)"]
bits = 16
bound = 0.1
peers = ["lab", "den"]
"""
"""The mast only serves. The other two have no sensors, so they wait for pushes."""

NAMES = ["lab", "hall", "den", "mast", "weather", "desk"]
LAB, HALL, DEN, MAST, WEATHER, DESK = range(6)


def mixed():
    return compiled("", MODEL, ROOMS + OTHERS)


def rooms(settings="", model=MODEL, agents=ROOMS):
    return compiled(settings, model, agents)


def manifest_of(build):
    return json.loads(render(build)["manifest.json"])


def run_program(folder, sources, *flags, arguments=()):
    """Build these sources with the folder's fleet and radio, run them, and return the output."""
    program = folder.parent / "program"
    radio = ["mdr_fleet.c", "mdr_radio.c"]
    tool(folder, "gcc", "-std=c99", *STRICT, "-I.", *flags, *sources, *radio, "-o", program)
    return tool(folder, program, *map(str, arguments))
