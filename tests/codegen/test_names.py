"""Users' names as identifiers, file names and comments."""

import json
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mdrgen.backend.codegen.names import agent_names, constant_names
from mdrgen.backend.codegen.text import commented
from mdrgen.backend.codegen.view import agent_views
from mdrgen.backend.table.encode import encodings
from mdrgen.network.model.network import Network
from mdrgen.network.problem.problem import Problem, Sensor
from mdrgen.program.diagram import Diagram, Node
from mdrgen.program.settings import Target
from tests.codegen.builds import CROSS, STRICT, build_of, run_main, tool, write_sources
from tests.support import needs
from tests.table.diagrams import variable

AWKWARD = [
    *["HIGH", "ADC", "switch", "class", "NULL", "n-1", "n_1", "N_1", "t(a_b,c)", "t(a,b_c)"],
    *["mdr", "MDR", "mdr_walker", "Mdr_port", "stdint", "stdio", "con", "main", "manifest"],
    *["a", "a_state", "a_SENSOR", "a_SENSOR_A", "a_result", "word", "table", "decide"],
    *["7up", "_x", "x_", "x__y", "é", "e", "温度", "湿度", "", " ", ".", "..", "../up", "/root"],
    *[
        "*/",
        "/*",
        "??/",
        "a\\",
        "*\\" * 80,
        'say "hi"',
        "line\nbreak",
        "nul\0",
        "\u202eright",
        "{{ x }}",
    ],
    *["x" * 300, "x" * 300 + "y", "<5", ">5", "5", "-5", "5-12"],
]


def awkward_build():
    """Every awkward name as an agent; and in the first agent, as a sensor and as a state."""
    sensors = [variable(name, 2) for name in AWKWARD] + [variable("all", AWKWARD)]
    network = Network.of([*sensors, variable("*/ cause", ["*/", "??/"])])
    diagram = Diagram((Node(0, (-2, -3)),), ((10, 245), (200, 55)), 0)
    agents = {}
    for name in AWKWARD:
        own = tuple(Sensor(sensor.name) for sensor in sensors[: 1 if agents else None])
        problem = Problem(network, {}, (Target("*/ cause"),), own)
        agents[name] = problem, encodings(diagram, problem)[0]
    return build_of(agents)


@needs("gcc")
def test_awkward_names_compile_together_and_keep_their_values(tmp_path):
    build = awkward_build()
    files = write_sources(build, tmp_path)
    assert all(re.fullmatch(r"[A-Za-z]\w*(\.radio)?\.(c|h|json)", name, re.ASCII) for name in files)
    assert len({name.lower() for name in files}) == len(files)
    assert len({view.names.source for view in agent_views(build)} & set(files)) == len(AWKWARD)
    assert [agent["name"] for agent in json.loads(files["manifest.json"])["agents"]] == AWKWARD

    constants = [pair for view in agent_views(build) for pair in view.constants]
    assert len(dict(constants)) == len(constants)
    checks = "".join(f'if ({name} != {value}) puts("{name}");\n' for name, value in constants)
    macros = ["-DHIGH=1", "-DADC=(*(volatile int *)0x78)", "-I."]
    assert run_main(tmp_path, f"int main(void) {{ {checks} return 0; }}", *macros) == ""


@needs("avr-gcc")
def test_awkward_names_pass_avr_headers_and_cplusplus(tmp_path):
    write_sources(awkward_build(), tmp_path)
    flags = ["-xc++", "-std=c++11", "-include", "avr/io.h", "-I.", "-fsyntax-only"]
    tool(tmp_path, *CROSS["avr"], *flags, *STRICT, "all.c")


@pytest.mark.parametrize("name", ["mote_lab", "MoteA", "net8_2", "HIGH"])
def test_a_plain_name_keeps_itself(name):
    (names,) = agent_names([name])
    assert (names.prefix, names.header, names.source) == (name, f"{name}.h", f"{name}.c")


def test_a_prefix_depends_on_no_other_agent_and_nothing_on_their_order():
    together = agent_names(AWKWARD)
    assert [names.prefix for names in together] == [agent_names([n])[0].prefix for n in AWKWARD]
    assert agent_names(AWKWARD[::-1]) == together[::-1]
    assert together[AWKWARD.index("n_1")].header == "n_1.h"


def test_an_agent_cannot_take_the_marked_prefix_of_another():
    (marked,) = agent_names(["n-1"])
    plain, other = agent_names([marked.prefix, "n-1"])
    assert plain == marked
    assert other.prefix != marked.prefix


def test_constants_stay_readable():
    names = [("temp(lab)", "very low"), ("x", "<5"), ("x", ">=5"), ("x", "-5"), ("é", "5-12")]
    assert constant_names(names) == ["TEMP_LAB_VERY_LOW", "X_LT_5", "X_GE_5", "X_MINUS_5", "E_5_12"]


@settings(derandomize=True, max_examples=200, deadline=None, database=None)
@given(st.lists(st.text("aA1_-(é*/?\\\n", max_size=5), unique=True, max_size=12))
def test_any_names_give_distinct_identifiers_and_inert_comments(names):
    agents, words = agent_names(names), constant_names([(name,) for name in names])
    assert len({agent.stem.lower() for agent in agents}) == len(names)
    assert len({agent.prefix for agent in agents}) == len(set(words)) == len(names)
    for agent, word, name in zip(agents, words, names, strict=True):
        assert re.fullmatch(r"[A-Za-z](_?[A-Za-z0-9])*", f"{agent.prefix}_{word}")
        assert not re.search(r"\*/|/\*|//|\?\?|\n", commented(name))
