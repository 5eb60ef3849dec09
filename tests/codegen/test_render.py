"""What the header and the manifest say, and `NAME_state`."""

import json
from dataclasses import replace
from decimal import Decimal

import pytest

from mdrgen.backend.codegen import render
from mdrgen.backend.table.encode import encodings
from mdrgen.network.model.network import Network
from mdrgen.network.problem.problem import Problem, Sensor
from mdrgen.program.diagram import Diagram, Node
from mdrgen.program.evidence import AlarmRates
from mdrgen.program.sensors import Conversion
from mdrgen.program.settings import Settings, Target
from tests.codegen.builds import best_build, build_of, run_main, solution_of, write_sources
from tests.support import needs
from tests.table.diagrams import problem_with, variable

LOWEST, HIGHEST = -(2**31), 2**31 - 1

KEYS = {
    *["name", "prefix", "header", "sources", "sensors", "outputs", "scale", "guarantee"],
    *["worst_error", "optimal", "table", "table_bytes", "nodes", "leaves", "expected_reads"],
    *["expected_messages", "expected_cost"],
}


def rendered(settings, answers, targets=((2, 1),), **certified):
    """Return an agent's header as one line, and its entry in the manifest."""
    problem = problem_with([2], settings, targets)
    solution = solution_of(
        problem, encodings(Diagram((Node(0, (-2, -3)),), answers, 0), problem)[0]
    )
    solution = replace(solution, evidence=replace(solution.certificate, **certified))
    files = render(build_of({"mote": (problem, solution)}))
    return files["mote.h"].replace("\n * ", " "), json.loads(files["manifest.json"])["agents"][0]


def test_a_bound():
    header, entry = rendered(Settings(bound=0.1, bits=16), ((9,), (40000,)))
    assert "each probability is within 0.1 of what" in header and "times 65535" in header
    assert "from model.bif" in header
    assert "uint16_t p[1];" in header
    assert "mote_state" not in header
    assert entry.keys() >= KEYS
    assert (entry["scale"], entry["bound"], entry["nodes"]) == (65535, 0.1, 1)
    assert entry["outputs"] == [{"variable": "x0", "state": "s1"}]


def test_an_alarm_with_a_risk():
    settings, rates = Settings(alarm=0.8, margin=0.02, risk=0.01), (AlarmRates(0.9, 0.1),)
    header, entry = rendered(settings, ((0,), (1,)), guarantee="risk-exact", alarm_rates=rates)
    assert "at least 0.8 (or either way within 0.02 of the threshold)" in header
    assert "RISK" in header
    assert (entry["alarm"], entry["margin"], entry["risk"]) == (0.8, 0.02, 0.01)
    assert entry["alarm_rates"] == [{"detection": 0.9, "false_alarm": 0.1}]


def test_unguaranteed_output_is_marked():
    header, entry = rendered(
        Settings(search="paper"), ((0,), (9,)), guarantee="none", worst_error=0.3
    )
    assert "UNGUARANTEED" in header
    assert "worst error is 0.3" in header
    assert "Promise" not in header
    assert (entry["guarantee"], entry["worst_error"]) == ("none", 0.3)


def test_a_joint_output_lists_its_variables():
    settings = Settings(most_likely=True, joint=True)
    header, entry = rendered(settings, ((0,), (5,)), [(2, None), (3, None)])
    assert "#define mote_OUTPUT_X0_S1_X1_S2 5u" in header
    assert entry["outputs"][5]["variables"] == ["x0", "x1"]
    assert entry["outputs"][5]["states"] == ["s1", "s2"]


def test_the_last_digits_of_a_figure_do_not_reach_the_files():
    one, other = (rendered(Settings(), ((0,), (9,)), expected_cost=c) for c in (0.3, 0.1 + 0.2))
    assert one == other


def test_an_agent_that_only_serves_has_every_key_and_no_walker():
    files = render(build_of({"server": (problem_with([2]), None)}))
    assert json.loads(files["manifest.json"])["agents"][0].keys() >= KEYS
    assert set(files) == {"server.h", "server.c", "mdr.h", "manifest.json"}
    assert "server_decide" not in files["server.h"]


def test_numbers_as_states_keep_their_order():
    network = Network.of([variable("x", 2), variable("dial", ["3", "1", "7"])])
    problem = Problem(network, {}, (Target("x", 1),), (Sensor("dial"),))
    files = render(best_build(problem, Diagram((Node(0, (-2, -3, -4)),), ((1,), (2,), (3,)), 0)))
    assert json.loads(files["manifest.json"])["agents"][0]["sensors"][0]["states"] == list("317")
    for index, state in enumerate("317"):
        assert f"#define mote_STATE_DIAL_{state} {index} " in files["mote.h"]


CONVERSIONS = {
    "v0": Conversion((820, 4000), (2, 0, 1), Decimal(100), (-4000, 12500)),
    "v1": Conversion((LOWEST, HIGHEST), (0, 1, 2)),
    "v2": Conversion((0, 100), (0, 1, 2), Decimal("0.5"), (0, 50)),
    "v4": Conversion(tuple(range(1, 300)), tuple(range(300))),
}


def state_of(sensor, raw):
    conversion = CONVERSIONS.get(f"v{sensor}")
    if not conversion:
        return raw if sensor == 3 and raw in (0, 1) else -1
    low, high = conversion.valid or (LOWEST + 1, HIGHEST)
    passed = sum(raw >= threshold for threshold in conversion.thresholds)
    return conversion.states[passed] if low <= raw <= high else -1


@needs("gcc")
@pytest.mark.parametrize("infers", [True, False])
def test_raw_values_become_states(tmp_path, infers):
    problem = problem_with([3, 3, 3, 2, 300])
    table = encodings(Diagram((), ((7,),), -2), problem)[0] if infers else None
    files = write_sources(build_of({"mote": (problem, table)}, CONVERSIONS), tmp_path)
    edges = [LOWEST + 1, -4000, 0, 1, 50, 100, 134, 299, 820, 4000, 12500, 65536, HIGHEST - 1]
    asked = [(sensor, edge + step) for sensor in range(6) for edge in edges for step in (-1, 0, 1)]
    program = """int main(void) {
        unsigned sensor;
        int raw;
        while (scanf("%u %d", &sensor, &raw) == 2) printf("%d ", mote_state(sensor, raw));
        return 0;
    }"""
    printed = run_main(tmp_path, program, given=" ".join(f"{s} {raw}" for s, raw in asked))
    assert list(map(int, printed.split())) == [state_of(*pair) for pair in asked]
    header = files["mote.h"].replace("\n * ", " ")
    assert "round(v0 * 100). There is no reading if raw is below -4000 or above 12500" in header
    assert "#define mote_SCALE_V0 100L" in header or not infers
    assert "s0, raw 820 to 3999" in files["mote.h"]
    scales = [s["scale"] for s in json.loads(files["manifest.json"])["agents"][0]["sensors"]]
    assert scales == [100, 1, 0.5, 1, 1]
