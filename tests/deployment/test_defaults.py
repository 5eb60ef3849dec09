"""What a user gets who writes as little as possible: never an inverted or a missing answer."""

import re

import pytest

from mdrgen import InputError, compile_deployment, load_deployment, query_model
from mdrgen.cli.summary import summary
from mdrgen.network.model.inference import posterior
from tests.common.posed import problems

BIF = """
variable fire {{ type discrete [2] {{ yes, no }}; }}
variable s {{ type discrete [2] {{ {0} }}; }}
probability (fire) {{ table 0.2, 0.8; }}
probability (s | fire) {{ (yes) 0.9, 0.1; (no) 0.05, 0.95; }}
"""
KB = """
variable fire. variable s: {0}.
p(fire) = 0.2. fire -> s. p(s | fire) = [0.9, 0.1]. p(s | ~fire) = [0.05, 0.95].
"""
AGENT = '[[agents]]\nname = "a"\ninfer = "fire"\nsensors = "*"\n'


@pytest.fixture
def site(tmp_path):
    def load(states, keys="", kind="bif", entry="s", agents=AGENT):
        (tmp_path / f"m.{kind}").write_text({"bif": BIF, "kb": KB}[kind].format(states))
        (tmp_path / "d.toml").write_text(f'model = "m.{kind}"\n[sensors.{entry}]\n{keys}\n{agents}')
        return load_deployment(tmp_path / "d.toml")

    return load


@pytest.mark.parametrize("kind", ["bif", "kb"])
@pytest.mark.parametrize(("high", "low"), [("yes", "no"), ("high", "low"), ("hot", "normal")])
def test_descending_states_need_the_line_that_the_message_shows(site, kind, high, low):
    line = f'states = ["{low}", "{high}"]'
    with pytest.raises(InputError, match=re.escape(line)):
        site(f"{high}, {low}", "thresholds = [300]", kind)
    deployment = site(f"{high}, {low}", f"thresholds = [300]\n{line}", kind)
    above = deployment.sensors["s"].conversion.states[1]
    assert posterior(deployment.network, ["fire"], {"s": above})[1] == pytest.approx(0.18 / 0.22)
    assert f"s: {low} below 300, {high} from 300" in summary(compile_deployment(deployment))


def test_names_with_no_order_are_trusted_only_in_schemata(site):
    with pytest.raises(InputError, match="needs `states`"):
        site("fresh, stale", "thresholds = [300]")
    assert site("fresh, stale", "thresholds = [300]", "kb").sensors["s"].conversion.states == (0, 1)
    assert site("low, high", "thresholds = [300]").sensors["s"].conversion.states == (0, 1)


def test_states_alone_do_not_pretend_to_renumber(site):
    with pytest.raises(InputError, match="0 for high, 1 for low"):
        site("high, low", 'states = ["low", "high"]')


@pytest.mark.parametrize("states", ["1, 0", "on, off", "T, F", "Y, N", "present, absent"])
def test_a_pins_level_is_its_state(site, states):
    network = site(states).network
    assert posterior(network, ["fire"], {"s": 1})[1] == pytest.approx(0.18 / 0.22)


def test_a_combination_that_is_declared_true_first_keeps_its_meaning(tmp_path):
    (tmp_path / "m.kb").write_text(
        "variable a(x). variable fire: true, false. variable s. p(a(X)) = 0.1.\n"
        "fire = exists X in x: a(X). fire -> s. p(s | fire) = 0.9. p(s | ~fire) = 0.2."
    )
    agent = AGENT.replace("*", "s")
    (tmp_path / "d.toml").write_text(f'model = "m.kb"\nindividuals.x = ["p", "q"]\n{agent}')
    network = load_deployment(tmp_path / "d.toml").network
    assert network["fire"].states == ("false", "true")
    expected = query_model(tmp_path / "d.toml", ["fire"], ["s=true"])["fire"]["true"]
    assert expected == pytest.approx(0.171 / (0.171 + 0.162))
    assert posterior(network, ["fire"], {"s": 1})[1] == pytest.approx(expected)


@pytest.mark.parametrize(
    "keys", ["valid = [0, 9]", "valid = [0, 9]\nfailure = 0", "missing = -127"]
)
def test_values_that_are_no_reading_get_a_branch_for_silence(site, keys):
    (problem,) = problems(site("low, high", f"thresholds = [5]\n{keys}"))
    assert problem.may_be_silent(0)


def test_a_pattern_skips_what_is_inferred(site):
    deployment = site("low, high", "thresholds = [5]", entry='"*"')
    assert (list(deployment.sensors), deployment.labels) == (["s"], {})
    apart = '[[agents]]\nname = "b"\nsensors = "*"\n' + AGENT.replace('"*"', "[]")
    assert list(site("low, high", agents=apart).sensors) == ["s"]
    assert list(site("low, high", agents=AGENT.replace("*", "fire")).sensors) == ["fire"]
    with pytest.raises(InputError, match="matches only what is inferred"):
        site("low, high", agents=AGENT.replace("*", "f*"))


ROOMS = "variable fire(room). p(fire(R)) = 0.1.\n"
EACH = '[[agents]]\neach = "R in room"\nname = "{R}"\ninfer = "fire(R)"\n'


def rooms(folder, individuals, model=ROOMS):
    (folder / "m.kb").write_text(model)
    (folder / "d.toml").write_text(f'model = "m.kb"\n[individuals]\n{individuals}\n{EACH}')
    return [agent.name for agent in load_deployment(folder / "d.toml").agents]


@pytest.mark.parametrize("first", ["Room Name", "room_id", "RoomIDs", "room 1", "idle"])
def test_a_lists_heading_is_no_individual(tmp_path, first):
    (tmp_path / "rooms.csv").write_text(f"{first}\nlab\n")
    kept = [first] if first in ("room 1", "idle") else []
    assert rooms(tmp_path, 'room = "rooms.csv"') == [*kept, "lab"]


@pytest.mark.parametrize(("individual", "written"), [("Lab", "'Lab'"), ("lab", "lab")])
def test_a_table_for_one_individual_does_not_go_to_all(tmp_path, individual, written):
    model = ROOMS + "variable near(room, room). p(near(R, S)) = 0.1.\np(near(hall, Lab)) = 0.9."
    with pytest.raises(InputError, match=f"m.kb:3: Lab .* every room.* write {written},"):
        rooms(tmp_path, f'room = ["hall", "{individual}"]', model)
    assert rooms(tmp_path, 'room = ["R", "room"]', ROOMS + "variable a(room). p(a(Room)) = 0.5.")


def test_the_summary_numbers_states_that_descend(site):
    assert "s: the firmware gives 0 for high, 1 for low" in summary(
        compile_deployment(site("high, low"))
    )
    assert "the firmware gives" not in summary(compile_deployment(site("low, high")))


@pytest.mark.parametrize("line", ["flash = 200", 'period = "10s"', 'battery = "1Ah"', "bits = 16"])
def test_a_setting_below_a_table_is_not_taken_for_individuals(tmp_path, line):
    with pytest.raises(InputError, match=r"d.toml:4: .* is a setting; move it above"):
        rooms(tmp_path, f'room = ["lab"]\n{line}')
    assert rooms(tmp_path, 'room = ["lab"]\nbattery = ["b1"]') == ["lab"]


@pytest.mark.parametrize(("word", "fire"), [("true", 0.18 / 0.22), ("0", 0.02 / 0.78)])
def test_any_false_or_true_word_names_a_state_of_such_a_pair(tmp_path, word, fire):
    (tmp_path / "m.bif").write_text(BIF.format("on, off"))
    answer = query_model(tmp_path / "m.bif", ["fire"], [f"s={word}"])
    assert answer["fire"]["yes"] == pytest.approx(fire)
