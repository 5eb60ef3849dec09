"""Battery lives, against hand calculations and against the C on a simulated radio and on a log."""

import json
import re

import pytest

import mdrgen
from mdrgen import InputError, battery_life
from mdrgen.common.text import life_text
from tests.radio.fleets import MODEL, ROOMS, manifest_of
from tests.support import run
from tests.verify.deployments import compiled, written

HOURS = 365.25 * 24

LEAK = """
variable leak.
variable wet.
variable drip.
p(leak) = 0.2.
leak -> wet.
p(wet | leak) = 0.9.
p(wet | ~leak) = 0.1.
leak -> drip.
p(drip | leak) = 0.9.
p(drip | ~leak) = 0.1.
"""
"""An alarm at 0.9 needs both sensors, and reads `drip` only after `wet`: 26% of the time."""

POWER = """
period = "10s"
battery = "1000mAh"
cost_unit = "10uC"
sleep_current = "2uA"
"""
"""A cost of 1 in each round is 1 uA."""

ALONE = """
alarm = 0.9
[sensors.drip]
cost = 50
[[agents]]
name = "sink"
infer = ["leak"]
sensors = ["wet", "drip"]
"""

PAIR = ALONE.replace('"wet", "drip"', '"wet"') + '[[agents]]\nname = "probe"\nsensors = ["drip"]\n'


def lives(settings, agents=ALONE, model=LEAK):
    return {life.agent: life for life in battery_life(compiled(settings, model, agents))}


def test_a_lone_mote_by_hand():
    life = lives(POWER + 'wake_cost = 3\nchange_cost = 100\nself_discharge = "2%"')["sink"]
    alarm = 0.2 * 0.81 + 0.8 * 0.01
    draws = {"sleep": 2, "waking": 3, "sampling": 1 + 0.26 * 50, "messages": 0, "listening": 0}
    draws |= {"changes": 100 * 2 * alarm * (1 - alarm), "self_discharge": 20_000 / HOURS}
    assert life.draws == pytest.approx(draws, rel=1e-5)
    assert life.years == life.most_years == pytest.approx(1e6 / sum(draws.values()) / HOURS, 1e-5)


@pytest.mark.parametrize(
    "power",
    [
        'battery = "3Wh"\ncost_unit = "30uJ"\nsleep_current = "6 µW"',
        'battery = "1Ah"\nvoltage = "3V"\ncost_unit = "0.03mJ"\nsleep_current = "6uW"',
        'battery = "10.8kJ"\nvoltage = "3000mV"\ncost_unit = "10uAs"\nsleep_current = "2000nA"',
        'battery = "1000 mah"\ncost_unit = "1e-5C"\nsleep_current = "2uA"',
    ],
)
def test_all_units_give_the_same_life(power):
    assert lives(f'period = "10s"\n{power}')["sink"].years == pytest.approx(1e6 / 16 / HOURS, 1e-5)


def test_a_peer_pays_for_its_sampling_its_replies_and_its_listening():
    radio = '[radio]\ncost = 20\nloss = 0\nguard = "2ms"\npatience = "30ms"\n'
    build = compiled(POWER + 'listen_current = "5mA"\nlisten_cost = 4', LEAK, PAIR + radio)
    probe, sink = battery_life(build)
    assert (probe.agent, probe.draws["sampling"], sink.draws["sampling"]) == ("probe", 13, 1)
    assert probe.draws["messages"] == sink.draws["messages"] == pytest.approx(0.26 * 10)
    # 1 ms in each 10 s at 5 mA is 0.5 uA. The probe waits out the sink's sensor and its request.
    assert probe.draws["listening"] == pytest.approx(4 + 0.5 * (2 + 2 * 30 + 2))
    assert sink.draws["listening"] == pytest.approx(4 + 0.5 * (2 + 0.26 * 30))
    manifest = manifest_of(build)
    assert (manifest["first_to_die"], manifest["batteries"][0]["years"]) == ("probe", probe.years)
    assert [node["serving_ms"] for node in manifest["radio"]["nodes"]] == [0, 64]


def test_the_fleet_samples_and_sends_what_its_batteries_are_charged_for(tmp_path):
    agents = ROOMS.replace("cost = 3", "cost = 1") + "[radio]\ncost = 2\nloss = 0\n"
    build = compiled(POWER + "listen_cost = 0", MODEL, agents)
    found = battery_life(build)
    traffic = mdrgen.simulate_output(written(build, tmp_path), rounds=40_000).traffic
    most = sum(life.draws["sampling"] for life in found)
    spare = sum(life.draw * (1 - life.years / life.most_years) for life in found)
    assert most - spare - 0.02 <= traffic.samples / 40_000 <= most + 0.02
    # A request and its reply are two packets, and cost 2. A push is one, and is charged the same.
    pushes = len(manifest_of(build)["radio"]["pushes"])
    messages = sum(life.draws["messages"] for life in found)
    assert traffic.packets / 40_000 + pushes == pytest.approx(messages, rel=0.02)


def test_a_group_is_charged_once_to_its_owner():
    group = '[groups.rail]\nsensors = ["wet", "drip"]\ncost = 7\n'
    assert lives(POWER, ALONE + group)["sink"].draws["sampling"] == pytest.approx(14 + 7)
    gateway = '[[agents]]\nname = "gateway"\ninfer = ["leak"]\nmains = true\n'
    agents = ALONE.replace('infer = ["leak"]\n', "") + gateway + group + "[radio]\nloss = 0\n"
    build = compiled(POWER + "listen_cost = 0", LEAK, agents)
    (sink,), asker = battery_life(build), manifest_of(build)["agents"][1]
    paid = asker["expected_cost"] - 10 * asker["expected_messages"]
    assert (sink.agent, sink.draws["sampling"]) == ("sink", pytest.approx(paid))


def test_a_controller_draws_its_cost_for_each_round():
    settings = POWER + "errors = 0.1\nwake_cost = 3\nchange_cost = 40\nlongest_sleep = 8\n"
    agents = ALONE.replace("alarm = 0.9", '[lasts]\n"leak=true" = "1h"')
    build = compiled(settings, LEAK, agents)
    (life,), (agent,) = battery_life(build), manifest_of(build)["agents"]
    assert life.draws["waking"] == pytest.approx(3 * agent["wakes_per_round"], 1e-5)
    assert agent["wakes_per_round"] < 1
    assert life.draw == pytest.approx(2 + agent["expected_cost"], 1e-5)


def test_a_world_that_lasts_changes_the_answer_less_often():
    agents = ALONE + '[lasts]\n"leak=true" = "100s"\n'
    ends, begins = 0.1, 0.1 * 0.2 / 0.8
    twice = 0.2 * 0.81 * ((1 - ends) * 0.81 + ends * 0.01)
    twice += 0.8 * 0.01 * (begins * 0.81 + (1 - begins) * 0.01)
    changes = lives(POWER + "change_cost = 1", agents)["sink"].draws["changes"]
    assert changes == pytest.approx(2 * (0.17 - twice), 1e-4)


def test_the_later_place_wins_and_mains_has_no_life():
    named = (
        '[power.den]\nbattery = "4Ah"\n[power."*"]\nbattery = "2Ah"\n[power.hall]\nmains = true\n'
    )
    found = lives(POWER + "listen_cost = 0", ROOMS + 'sleep_current = "9uA"\n' + named, MODEL)
    capacities = {name: life.years * HOURS * life.draw / 1e6 for name, life in found.items()}
    assert capacities == pytest.approx({"lab": 2, "den": 4}, 1e-4)
    assert found["den"].draws["sleep"] == 9


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"1000mAh"', "1000", "battery: must be a capacity"),
        ("1000mAh", "1000mA", "battery: must be a capacity"),
        ("1000mAh", "1000MAh", "battery: must be a capacity"),
        ("1000mAh", "0mAh", "battery: must be a capacity above 0"),
        ("10uC", "10uJ", "cost_unit: cannot be compared .* add voltage"),
        ('period = "10s"', "", "also needs the time from one decision"),
        ('sleep_current = "2uA"', "", "also needs what the mote draws while it sleeps"),
        ("listen_cost = 0", "", "also needs what the radio takes to listen"),
        ("listen_cost = 0", "self_discharge = 1", 'such as "1%"'),
        ("listen_cost = 0", 'self_discharge = "nan%"', 'such as "1%"'),
        ("listen_cost = 0", "power.prob.mains = true", "did you mean 'probe'"),
        ("listen_cost = 0", "power.mains = true", "belongs at the top"),
        ("listen_cost = 0", 'radio.patience = "2min"', "at most 60s"),
    ],
)
def test_bad_settings_name_their_line(old, new, message):
    with pytest.raises(InputError, match=r"mdrgen.toml:\d+: .*" + message):
        compiled((POWER + "listen_cost = 0\n").replace(old, new), LEAK, PAIR)


def test_a_mote_that_draws_nothing_has_no_limit():
    free = ALONE.replace("cost = 50", "cost = 0\n[sensors.wet]\ncost = 0")
    build = compiled(POWER.replace("2uA", "0uA"), LEAK, free)
    assert manifest_of(build)["batteries"][0]["years"] is None


def test_lives_are_rounded_down():
    shown = [life_text(years) for years in (2.4199, 0.1, 1234.5, 3.0, float("inf"))]
    assert shown == ["2.41 years", "36.5 days", "1,230 years", "3 years", "no limit"]


def test_a_bare_network_and_its_log_from_the_command_line(tmp_path):
    (tmp_path / "leak.kb").write_text(LEAK)
    rows = ["true,true", "true,false", "true,false", "false,true"] * 25
    (tmp_path / "log.csv").write_text("\n".join(["wet,drip", *rows]))
    options = re.sub(r'(\w+) = "(.*)"', r"--\1 \2", POWER).replace("_", "-").split()
    options += ["--infer", "leak", "--sensors", "wet,drip", "--alarm", "0.9", "--change-cost", "10"]
    done = run("compile", "leak.kb", "-o", "out", *options, cwd=tmp_path)
    years = 1e6 / (2 + 1.26 + 10 * 2 * 0.17 * 0.83) / HOURS
    assert f"The battery of leak lasts {life_text(years)}." in done.stdout
    replay = json.loads(run("replay", "out", "log.csv", "--json", cwd=tmp_path).stdout)
    (agent,), (life,) = replay["agents"], replay["batteries"]
    assert agent["changes"] == 49
    assert life["years"] == pytest.approx(1e6 / (2 + agent["reads"] + 4.9) / HOURS, 1e-5)


def test_a_log_charges_the_peer_for_what_it_was_asked(tmp_path):
    build = compiled(POWER + "listen_cost = 0", LEAK, PAIR + "[radio]\nloss = 0\n")
    (tmp_path / "log.csv").write_text("wet,drip\n" + "true,true\n" * 3 + "false,true\n")
    probe, sink = mdrgen.replay_log(written(build, tmp_path), tmp_path / "log.csv").batteries
    assert (probe.draws["sampling"], probe.draws["messages"]) == (0.75 * 50, 0.75 * 5)
    assert sink.draws["sampling"] == 1
