"""Motes with a dead input, judged by running their compiled C."""

from dataclasses import replace
from itertools import product
from pathlib import Path

import numpy as np
import pytest

import mdrgen
from mdrgen.backend.table.controller import controller_diagram
from mdrgen.backend.table.encode import encodings
from mdrgen.network.certify import certify
from mdrgen.network.search.controller import restarts
from mdrgen.program.diagram import DiagramBuilder, Node
from mdrgen.project.build import with_solution
from tests.codegen.builds import STRICT, tool
from tests.common.time_models import TimeModel, TimeSensor, random_time_model
from tests.time.oracle import exact_figures, stepper

DEAD = -(2**31)
FRESH = bytes(4)


def sensor(cost, false_alarms, detection, failure=0.0):
    table = np.array([[1 - false_alarms, false_alarms], [1 - detection, detection]])
    return TimeSensor(cost, table, failure)


def failing(model, failure, which=None):
    sensors = [
        replace(each, failure=failure) if which in (None, index) else each
        for index, each in enumerate(model.sensors)
    ]
    return replace(model, sensors=sensors)


LEAK = TimeModel(
    [(1e-6, 0.001)],
    [sensor(20, 0.03, 0.8, 0.001), sensor(4000, 0.01, 0.9, 0.01)],
    {"errors": "{ true = 0.02, false = 1e-5 }", "wake_cost": 30, "change_cost": 50000},
)
MODELS = {
    "leak": LEAK,
    "no failure stated": random_time_model(1),
    "frequent failures": failing(random_time_model(2, sensors=2), 0.15),
    "short sleeps": replace(LEAK, settings=LEAK.settings | {"longest_sleep": 8}),
    "most_silent": replace(failing(LEAK, 0.02), settings=LEAK.settings | {"most_silent": 1}),
}
LARGER = {
    f"random {seed}": failing(random_time_model(seed, seed % 2), 0.01) for seed in range(3, 9)
}


def compiled(deployment):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(restarts, "_MOST_STARTS", 2)
        build = mdrgen.compile_deployment(mdrgen.load_deployment(deployment))
    mdrgen.write_output(build, folder := deployment.parent / "out")
    return build, folder


@pytest.fixture(
    scope="module", params=[*MODELS, *(pytest.param(n, marks=pytest.mark.slow) for n in LARGER)]
)
def mote(request, tmp_path_factory):
    model = (MODELS | LARGER)[request.param]
    build, folder = compiled(model.write(tmp_path_factory.mktemp("dead")))
    step = stepper(folder)
    values = [[*range(each.table.shape[1]), DEAD] for each in model.sensors]
    return model, build.motes[0].solution.certificate, folder, step, memories(step, values)


def memories(step, values):
    """Return every content of the memory that some readings lead to."""
    found = [FRESH]
    for memory in found:
        found += {step(memory, raw)[2] for raw in product(*values)} - {*found}
    return found


def after(step, memory, raw, wakes=16):
    for _ in range(wakes):
        decision, _, memory, _ = step(memory, raw)
    return decision, memory


def plain(model, truth, dead=()):
    """Return the readings that speak most for one truth."""
    told = [each.table[truth * len(each.table) // 2] / each.table.mean(0) for each in model.sensors]
    return [DEAD if index in dead else int(each.argmax()) for index, each in enumerate(told)]


@pytest.mark.slow
def test_the_promise_and_the_certificate_hold_with_the_fallbacks_in_place(mote):
    model, certificate, folder, _, _ = mote
    exact = exact_figures(model, folder)
    assert [exact["false"], exact["true"], exact["cost"]] == pytest.approx(
        [*certificate.error_rates, certificate.expected_cost], rel=1e-5
    )


def test_with_any_input_dead_it_raises_and_clears_within_16_wakes_from_any_state(mote):
    model, _, _, step, states = mote
    for dead, truth, memory in product(range(len(model.sensors)), (0, 1), states):
        assert after(step, memory, plain(model, truth, [dead]))[0] == truth


def test_with_any_input_dead_it_is_mostly_right_and_costs_less_than_reading_everything(mote):
    model, _, folder, _, _ = mote
    everything = sum(each.cost for each in model.sensors) + model.settings["wake_cost"]
    for dead in range(len(model.sensors)):
        exact = exact_figures(failing(failing(model, 0), 1, dead), folder)
        assert exact["true"] < 0.3 and exact["false"] < 0.1 and exact["cost"] < everything / 2


def test_with_no_input_left_it_gives_no_reading(mote):
    model, _, _, step, states = mote
    assert all(after(step, memory, [DEAD] * len(model.sensors))[0] is None for memory in states)


def test_it_goes_back_to_normal_when_the_input_returns(mote):
    model, _, _, step, states = mote
    usual = memories(step, [range(each.table.shape[1]) for each in model.sensors])
    for memory in states:
        for truth in (0, 1, 0):
            decision, memory = after(step, memory, plain(model, truth), 20)
            assert decision == truth
        assert memory in usual


def test_a_mote_that_never_sleeps_still_decides_from_its_other_sensor(tmp_path):
    """It skips reads for longer than 16 wakes, which must not pass for blindness."""
    sensors = [sensor(1, 0.03, 0.9, 0.01), sensor(20, 0.04, 0.88, 0.01)]
    limits = {"errors": "{ true = 0.05, false = 0.0005 }", "longest_sleep": 1}
    step = stepper(compiled(TimeModel([(1e-5, 0.002)], sensors, limits).write(tmp_path))[1])
    memory = FRESH
    for truth in (1, 0, 1):
        decision, memory = after(step, memory, [DEAD, truth])
        assert decision == truth


@pytest.mark.slow
def test_a_lone_sensor_may_pause_but_not_die(tmp_path):
    model = replace(LEAK, sensors=[sensor(20, 0.03, 0.8, 0.05)])
    _, folder = compiled(model.write(tmp_path))
    step = stepper(folder)
    _, calm = after(step, FRESH, [0])
    assert after(step, calm, [DEAD], 1)[0] == 0 and after(step, calm, [DEAD])[0] is None
    assert after(step, after(step, calm, [DEAD])[1], [1])[0] == 1
    exact = exact_figures(model, folder)
    assert exact["false"] <= 1e-5 and exact["true"] <= 0.02


STILL = """variable event. p(event) = 0.05.
variable s0. event -> s0. p(s0 | event) = 0.99. p(s0 | ~event) = 0.005.
variable s1. event -> s1. p(s1 | event) = 0.97. p(s1 | ~event) = 0.01.
"""


def memoryless(folder, promise, failure, model=STILL):
    (folder / "m.kb").write_text(model)
    (folder / "m.toml").write_text(
        f'model = "m.kb"\nperiod = "1s"\n{promise}\n[sensors."s*"]\nfailure = {failure}\n'
        '[sensors.s1]\ncost = 50\n[[agents]]\nname = "mote"\ninfer = ["event"]\nsensors = ["s*"]\n'
    )
    return compiled(folder / "m.toml")[1]


@pytest.mark.parametrize("failure", [0, 0.01])
@pytest.mark.parametrize("promise", ["errors = 0.05", "alarm = 0.5", "bound = 0.05"])
def test_a_table_with_no_memory_decides_from_what_is_left(promise, failure, tmp_path):
    step = stepper(folder := memoryless(tmp_path, promise, failure))
    for low, high in ([DEAD, 0], [DEAD, 1]), ([0, DEAD], [1, DEAD]):
        answers = step(FRESH, low)[0], step(FRESH, high)[0]
        assert None not in answers and answers[0] != answers[1]
    assert step(FRESH, [DEAD, DEAD])[0] is None
    mdrgen.verify_output(folder)
    assert mdrgen.simulate_output(folder, dead=["s0"], rounds=2000).no_reading < 60


def witnesses(count, step):
    return "variable event. p(event) = 0.05.\n" + "".join(
        f"variable s{n}. event -> s{n}. p(s{n} | event) = {0.9 - step * n:.3f}. "
        f"p(s{n} | ~event) = {0.03 + step * n:.3f}.\n"
        for n in range(count)
    )


@pytest.mark.parametrize(
    ("promise", "count", "step"),
    [("alarm = 0.5", 8, 0.01), ("bound = 0.05", 10, 0.01), ("alarm = 0.5", 20, 0)],
)
def test_a_larger_table_outlives_any_sensor_that_has_no_failure(promise, count, step, tmp_path):
    step = stepper(memoryless(tmp_path, promise, 0, witnesses(count, step)))
    for dead in range(count):
        rows = ([DEAD if n == dead else value for n in range(count)] for value in (0, 1))
        answers = [step(FRESH, row)[0] for row in rows]
        assert None not in answers and answers[0] != answers[1]
    assert step(FRESH, [DEAD] * count)[0] is None


@pytest.mark.parametrize("failure", [0, 0.001])
def test_a_risk_is_not_spent_on_the_silence_of_a_sensor(failure, tmp_path):
    """Once it has met a silence, the mote answers as Bayes' rule does from the other four."""
    step = stepper(memoryless(tmp_path, "alarm = 0.5\nrisk = 0.02", failure, witnesses(5, 0)))
    met = 0
    for dead, others in product(range(5), product((0, 1), repeat=4)):
        decision, _, _, read = step(FRESH, [*others[:dead], DEAD, *others[dead:]])
        odds = 0.05 / 0.95 * 30 ** sum(others) * (0.1 / 0.97) ** (4 - sum(others))
        met += dead in read
        assert dead not in read or decision == (odds > 1)
    assert met >= 16


@pytest.mark.slow
def test_many_sensors_that_often_fail_give_an_answer_while_one_is_left(tmp_path):
    step = stepper(memoryless(tmp_path, "bound = 0.05", 0.5, witnesses(10, 0.01)))
    for alive in range(10):
        assert step(FRESH, [1 if n == alive else DEAD for n in range(10)])[0] is not None
    assert step(FRESH, [DEAD] * 10)[0] is None


def test_an_alarm_that_the_other_sensor_could_never_raise_gives_no_reading(tmp_path):
    weak = STILL.replace("0.97", "0.6").replace("0.01.", "0.4.")
    step = stepper(memoryless(tmp_path, "alarm = 0.5", 0.01, weak))
    assert [step(FRESH, [DEAD, value])[0] for value in (0, 1)] == [None, None]


def test_limits_that_leave_no_room_for_a_missing_answer_are_refused_with_the_cause(tmp_path):
    with pytest.raises(mdrgen.PromiseError, match="nothing left to read"):
        memoryless(tmp_path, "errors = { true = 0.3, false = 0.02 }", 0.2)


ROOMS = """variable fire. previous fire -> fire.
p(fire | previous fire) = 0.995. p(fire | ~previous fire) = 0.0001.
""" + "".join(
    f"variable {name}. fire -> {name}. p({name} | fire) = 0.9. p({name} | ~fire) = 0.03.\n"
    for name in ("ab", "ac", "d")
)


@pytest.mark.slow
def test_a_dead_input_silences_all_of_its_signals(tmp_path):
    (tmp_path / "m.kb").write_text(ROOMS)
    (tmp_path / "m.toml").write_text(
        'model = "m.kb"\nperiod = "1s"\nerrors = { true = 0.05, false = 0.001 }\n'
        '[sensors.ab]\ndifference = ["a", "b"]\nthresholds = [5]\n'
        '[sensors.ac]\ndifference = ["a", "c"]\nthresholds = [5]\n'
        "[sensors.a]\nfailure = 0.01\n[sensors.b]\ncost = 1\n[sensors.c]\ncost = 1\n"
        "[sensors.d]\ncost = 50\n"
        '[[agents]]\nname = "mote"\ninfer = ["fire"]\nsensors = ["ab", "ac", "d"]\n'
    )
    step = stepper(compiled(tmp_path / "m.toml")[1])
    states = memories(step, [[0, 9, DEAD], [0, DEAD], [0, DEAD], [0, 1, DEAD]])
    for dead, truth, memory in product(range(4), (0, 1), states):
        raw = [9 * truth, 0, 0, truth]
        raw[dead] = DEAD
        assert after(step, memory, raw)[0] == truth


@pytest.mark.slow
def test_a_controller_outlives_its_peer_and_its_own_sensor(tmp_path):
    (tmp_path / "m.kb").write_text(ROOMS)
    (tmp_path / "m.toml").write_text(
        'model = "m.kb"\nperiod = "1s"\n[sensors.d]\ncost = 50\n'
        '[[agents]]\nname = "peer"\nsensors = ["ab", "ac"]\n[[agents]]\nname = "mote"\n'
        'infer = ["fire"]\nsensors = ["d"]\nerrors = { true = 0.05, false = 0.001 }\n'
    )
    _, folder = compiled(tmp_path / "m.toml")
    mdrgen.verify_output(folder)
    for dead in ("peer", "d", "ab"):
        (table,) = mdrgen.simulate_output(folder, dead=[dead], rounds=200_000).tables
        seen = {(figure.name, figure.state): figure.observed for figure in table.figures}
        assert seen["error rate", "true"] < 0.2 and seen["error rate", "false"] < 0.05
        assert seen["wakes", None] < 0.6


LONE_BOARD = """#include <stdio.h>
#include <stdlib.h>
#include "board.h"
static unsigned long now;
uint16_t board_node(void) { return 0; }
uint32_t board_next_round(void) { if (++now > 2000) exit(0); return now; }
void board_skip_rounds(unsigned long rounds) { now += rounds; }
unsigned board_ms(void) { return 0; }
int board_sample(int port, int32_t *raw) { *raw = 1; return now > 1000; }
void board_transmit(uint16_t to, const uint8_t *packet, unsigned length) {}
unsigned board_receive(uint8_t *packet, unsigned capacity, unsigned until_ms) { return 0; }
void board_decided(mdr_status status, const mdr_fleet_result *result) {
    printf("%lu %d\\n", now, status == MDR_OK);
}
int main(void) { mote_run(); }
"""


def test_the_fleets_application_waits_longer_while_it_gets_no_answer(tmp_path):
    (tmp_path / "m.kb").write_text(ROOMS)
    (tmp_path / "m.toml").write_text(
        'model = "m.kb"\nperiod = "1s"\n[[agents]]\nname = "mote"\ninfer = ["fire"]\n'
        'sensors = ["d"]\npeers = []\nerrors = 0.2\n[[agents]]\nname = "other"\nsensors = ["ab"]\n'
    )
    _, folder = compiled(tmp_path / "m.toml")
    (folder / "board.c").write_text(LONE_BOARD)
    example = Path(__file__).parents[2] / "firmware/mote"
    sources = [example / "mote.c", "board.c", "mdr_fleet.c", "mdr_radio.c"]
    tool(folder, "gcc", "-I.", "-I", example, *STRICT, "-c", sources[0])
    tool(folder, "gcc", "-I.", "-I", example, *sources, "-o", "lone")
    wakes = np.loadtxt(tool(folder, folder / "lone").splitlines(), int)
    failed, answered = wakes[wakes[:, 1] == 0, 0], wakes[wakes[:, 1] == 1, 0]
    assert np.diff(failed[:4]).tolist() == [1, 1, 1] and len(failed) < 50
    assert answered[answered > failed[0]][0] in range(1001, 1033)


def test_verify_and_simulate_refuse_a_mote_that_goes_blind(tmp_path):
    """This mote asks a silent sensor again in the next round, for ever."""
    model = replace(LEAK, settings={"errors": 0.3, "longest_sleep": 2})
    build, folder = compiled(model.write(tmp_path))
    (mote,), builder = build.motes, DiagramBuilder()
    calm, alarm = builder.answer((0, 1, 0)), builder.answer((1, 1, 0))
    root = builder.node(Node(0, (calm, alarm), calm))
    table = encodings(controller_diagram(mote.problem, builder, [root]), mote.problem)[0]
    certificate = certify(mote.problem, table)
    blind = with_solution(mote, replace(mote.solution, table=table, evidence=certificate))
    mdrgen.write_output(replace(build, motes=(blind,)), folder)
    with pytest.raises(mdrgen.CheckError, match="with s0 dead, it goes blind"):
        mdrgen.simulate_output(folder, dead=["s0"], rounds=100)
    with pytest.raises(mdrgen.CheckError, match=r"with s0 dead, it goes blind.*fallback"):
        mdrgen.verify_output(folder)


def test_room_for_a_missing_answer_is_taken_only_from_the_state_that_loses_by_it(tmp_path):
    """Both sensors are silent in 4% of decisions, which leaves little of each limit."""
    step = stepper(memoryless(tmp_path, "errors = 0.055", 0.2))
    assert step(FRESH, [DEAD, DEAD])[0] is None
