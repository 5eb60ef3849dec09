"""`mdrgen simulate`: its figures, its radio, and the faults that it must catch."""

import json
from dataclasses import asdict, replace

import numpy as np
import pytest

from mdrgen.check.simulate import engine, simulate_output
from mdrgen.common.errors import CheckError, InputError
from mdrgen.program.significance import exceeds
from tests.radio.fleets import MODEL, ROOMS, manifest_of, mixed, rooms
from tests.support import needs, run
from tests.verify.deployments import COURT, WITNESSES, compiled, edit, spoil_both_forms, written

pytestmark = needs("gcc")

ROUGH = {"loss": 0.3, "delay": 0.2, "duplicate": 0.2, "rounds": 3000}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return written(mixed(), tmp_path_factory.mktemp("simulate"))


def test_figures_agree_with_the_certificates(folder):
    found = simulate_output(folder, rounds=60_000)
    manifest = manifest_of(mixed())
    agents = [agent for agent in manifest["agents"] if agent["outputs"]]
    for key in ("reads", "messages", "cost"):
        expected = np.mean([agent[f"expected_{key}"] for agent in agents])
        assert getattr(found.policy, key) == pytest.approx(expected, rel=0.01)
    nodes = manifest["radio"]["nodes"]
    steps = sum(node["expected_steps"] for node in nodes) / 5
    assert found.policy.steps == pytest.approx(steps, rel=0.015)
    # A lost push is asked for. Half of the other losses are of requests, which get no reply.
    packets = sum(1.05 * n["pushes_awaited"] + 1.975 * n["expected_requests"] for n in nodes)
    assert found.traffic.packets / 60_000 == pytest.approx(packets, rel=0.01)
    assert asdict(found.everything) == pytest.approx(
        {"reads": 19 / 5, "messages": 7 / 5, "steps": 1, "cost": (37 + 70) / 5}
    )
    assert (found.decisions, found.no_reading) == (300_000, 0)
    for table in found.tables:
        worst = next(a["worst_error"] for a in agents if a["name"] == table.agents[0])
        assert table.worst_error == (worst and pytest.approx(worst))
        assert table.agreement == (None if worst else 1)


def test_loss_and_delay_are_per_exchange(folder):
    found = simulate_output(folder, loss=0.3, delay=0.2, duplicate=0.1, rounds=20_000)
    weather = next(table for table in found.tables if table.agents == ("weather",))
    assert weather.missing / weather.decisions == pytest.approx(1 - 0.7 * 0.8, abs=0.015)
    assert found.traffic.verdicts["stale"] > 1000 < found.traffic.verdicts["duplicate"]


def test_the_fleets_image_and_small_batches_give_the_same_run(folder, monkeypatch):
    own = simulate_output(folder, dead=["den"], seed=3, **ROUGH)
    monkeypatch.setattr(engine, "_CENSUS_WORDS", 4000)
    fleet = simulate_output(folder, dead=["den"], seed=3, fleet=True, **ROUGH)
    assert (fleet.traffic, fleet.decisions) == (own.traffic, own.decisions)
    assert asdict(fleet.policy) == pytest.approx(asdict(own.policy))
    for ours, theirs in zip(fleet.tables, own.tables, strict=True):
        assert ours.mean_error == pytest.approx(theirs.mean_error)
        assert replace(ours, mean_error=0) == replace(theirs, mean_error=0)


def test_a_dead_neighbour_never_silences_an_alarm(tmp_path):
    """In this world the lab burns, so an alarm is due whenever its own sensors show it."""
    agents = ROOMS.replace("[[agents]]", '[given]\n"heat(lab)" = "true"\n[[agents]]')
    model = MODEL + "variable heat(room).\nfire(R) -> heat(R).\n"
    model += "p(heat(R) | fire(R)) = 0.6.\np(heat(R) | ~fire(R)) = 0.3.\n"
    folder = written(rooms("alarm = 0.5", model, agents), tmp_path)
    found = simulate_output(folder, dead=["hall"], **ROUGH)
    assert [table.agents for table in found.tables] == [("lab",), ("den",)]
    assert [(t.no_reading, t.agreement, t.tested) for t in found.tables] == [(0, 1, True)] * 2
    assert found.tables[0].missing > 300

    spoil_both_forms(folder, "lab", after="if (!status && result->missing) result->decision = 0")
    with pytest.raises(CheckError, match=r"(?s)lab, round \d+: .*\(hall\) silent.* for nothing"):
        simulate_output(folder, dead=["hall"], **ROUGH)


def test_loss_that_was_not_compiled_for_is_counted_and_explained(tmp_path):
    folder = written(rooms("[radio]\nloss = 0"), tmp_path)
    assert simulate_output(folder, rounds=2000).no_reading == 0
    done = run("simulate", folder, "--loss", 0.3, "--rounds", 2000)
    assert done.returncode == 0
    assert "ended in MDR_NO_READING, rightly" in done.stdout


@pytest.mark.slow
@pytest.mark.parametrize(
    ("file", "old", "new", "message"),
    [
        ("mdr_radio.c", "if (ahead != 0u)", "if (0)", "accepts a packet that is late"),
        ("mdr_radio.c", "return MDR_PACKET_DUPLICATE;", "", "accepts a packet that is late"),
        ("mdr_radio.c", "? reading : states;", "? 0 : states;", "breaks its promise"),
        ("mdr_radio.c", "radio->readings[sensor] == MDR_RADIO_PENDING", "1", "sensors twice"),
        ("mdr_radio.c", "& MDR_SENSOR_OWN) != 0u", "& MDR_SENSOR_OWN) != 1u", "not its own"),
        ("mdr_radio.c", "radio->unsent++;\n    return MDR", "return MDR", "could answer"),
        (
            "mdr_radio.c",
            "mdr_radio_settle(radio, slot, MDR_LINK_SILENT);",
            "",
            "late|goes on waiting",
        ),
        ("mdr_radio.c", "^= MDR_LINK_TO_REPLY | MDR_LINK_REPLIED", "|= 0", "sends one twice"),
        ("mdr_radio_lab.c", "hashes = hashes", "hashes = hashes + 1", "rejects a packet"),
        (
            "mdr_advance.h",
            "    return MDR_NAME(finish)",
            "return 1; MDR_NAME(finish)",
            "without an",
        ),
        (
            "mdr_advance.h",
            "    return MDR_NAME(finish)",
            "return 4; MDR_NAME(finish)",
            "goes on wait",
        ),
        ("mdr_radio.c", "radio->round = round;", "*(volatile int *)0 = 1;", "round 1: .* crashes"),
        ("mdr_radio.c", "radio->round = round;", "for (;;) {}", "does not return"),
        ("mdr_radio.c", "radio->round = round;", "oops", "does not build"),
    ],
)
def test_planted_faults_are_caught(tmp_path, file, old, new, message):
    folder = written(rooms(), tmp_path)
    edit(folder / file, old, new)
    with pytest.raises(CheckError, match=message):
        simulate_output(folder, **ROUGH)


def test_a_fault_in_one_of_the_motes_that_share_a_table_is_named(tmp_path):
    folder = written(rooms(), tmp_path)
    spoil_both_forms(folder, "den", after="if (!status) result->missing = 0")
    done = run("simulate", folder, "--json")
    assert (done.returncode, done.stdout) == (1, "")
    assert "error: den, round " in done.stderr
    assert "does not follow its table" in done.stderr
    assert "smoke(den)" in done.stderr
    assert simulate_output(folder, fleet=True, rounds=500).decisions == 1500
    (folder / "mdr_radio_den.c").unlink()
    with pytest.raises(CheckError, match=r"mdr_radio_den\.c: is missing"):
        simulate_output(folder)


def test_a_lone_agent_with_too_many_sensors_to_list(tmp_path):
    build = compiled("", WITNESSES, COURT)
    found = simulate_output(written(build, tmp_path), rounds=4000, fleet=True)
    assert (found.traffic.packets, found.policy.steps, found.everything.reads) == (0, 0, 30)
    assert found.traffic.samples / 4000 == pytest.approx(found.policy.reads)
    assert 0 < found.worst_error <= 0.05


def test_unguaranteed_tables_are_only_measured(tmp_path):
    build = rooms('search = "random"\n[radio]\nloss = 0', agents=ROOMS.replace("0.05", "0"))
    strict = tuple(
        replace(m, problem=replace(m.problem, settings=replace(m.problem.settings, bound=1e-4)))
        for m in build.motes
    )
    found = simulate_output(written(replace(build, motes=strict), tmp_path), rounds=500)
    assert all(table.outside_promise and not table.tested for table in found.tables)


@pytest.mark.parametrize("promise", ["bound = 0.05", "alarm = 0.5"])
@pytest.mark.slow
def test_a_risk_is_tested_at_the_models_own_loss(tmp_path, promise):
    build = rooms(f"{promise}\nrisk = 0.1")
    found = simulate_output(written(build, tmp_path), rounds=40_000)
    for table in found.tables:
        rates = next(m for m in build.motes if m.agent.name == table.agents[0]).solution.certificate
        seen = [case.failures / case.decisions for case in table.situations]
        assert table.tested
        assert seen == pytest.approx(rates.failure_rates, abs=0.01)

    claimed = tuple(
        replace(m, problem=replace(m.problem, settings=replace(m.problem.settings, risk=0.005)))
        for m in build.motes
    )
    folder = written(replace(build, motes=claimed), tmp_path)
    with pytest.raises(CheckError, match=r"over the risk 0\.005; for example\n  it reads"):
        simulate_output(folder)
    assert not any(table.tested for table in simulate_output(folder, loss=0.2, rounds=99).tables)


def test_the_risk_test_is_sound_for_motes_that_fail_together():
    rng = np.random.default_rng(0)
    failures = rng.binomial(2000, 0.05, 2000)
    assert np.mean([exceeds(50 * k, 50 * 2000, 0.05, 50, 0.05) for k in failures]) <= 0.05
    assert exceeds(50 * 180, 50 * 2000, 0.05, 50, 1e-6)


def test_the_command_is_seeded_and_prints_json(folder):
    options = ["--rounds", 300, "--loss", 0.3, "--dead", 1, "--dead", "mast", "--json"]
    first, again, other = (run("simulate", folder, *options, "--seed", s).stdout for s in (1, 1, 2))
    assert first == again != other
    found = json.loads(first)
    assert len(found["conditions"]["dead"]) == 2
    assert found["decisions"] == 4 * 300


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"loss": 30}, "--loss is 30; give a probability"),
        ({"delay": float("nan")}, "--delay is nan"),
        ({"duplicate": -0.1}, "--duplicate"),
        ({"rounds": 0}, "--rounds"),
        ({"rounds": 10**12}, "--rounds"),
        ({"seed": -1}, "--seed"),
        ({"dead": ["halls"]}, "did you mean 'hall'"),
        ({"dead": -1}, "neither"),
        ({"dead": 6}, "nothing to simulate"),
    ],
)
def test_bad_conditions_are_refused(folder, options, message):
    with pytest.raises(InputError, match=message):
        simulate_output(folder, **options)


WIDE = f"""
variable cause.
variable says: {", ".join(f"s{i}" for i in range(300))}.
p(cause) = 0.5.
cause -> says.
p(says | cause) = {[1 / 260] * 260 + [0] * 40}.
p(says | ~cause) = {[0] * 20 + [1 / 280] * 280}.
"""


@pytest.mark.parametrize(
    ("model", "agents", "size"),
    [
        (WIDE, '[[agents]]\nname = "judge"\ninfer = ["cause"]\nsensors = ["says"]', 15),
        (WITNESSES, COURT, 21),
    ],
    ids=["300 states", "30 sensors"],
)
def test_fields_cross_bytes(tmp_path, model, agents, size):
    build = compiled("", model, agents.replace("sensors =", '[[agents]]\nname = "box"\nsensors ='))
    found = simulate_output(written(build, tmp_path), **ROUGH)
    requests = found.traffic.packets - 3000  # One follows each push that did not come.
    assert found.traffic.bytes == 3000 * size + requests * 13
    assert found.worst_error <= 0.05
