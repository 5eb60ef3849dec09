"""What the report says of controllers, limits on errors, shared costs and batteries."""

import json
import shlex
from xml.etree import ElementTree

import numpy as np
import pytest

from mdrgen.common.text import life_text, percent
from mdrgen.report import tree_text, write_dot_files, write_report, write_svg_files
from mdrgen.report.page import groups_of
from mdrgen.report.states import states_of
from tests.report.sites import building, from_text, parsed, rows, sleeper, text
from tests.report.test_exports import graphviz
from tests.support import needs, run


@pytest.fixture(scope="module")
def sink(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sink")
    build = sleeper(folder)
    return folder, build, parsed(write_report(folder))


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("site")
    build = building(folder)
    return folder, build, parsed(write_report(folder, points=1))


def manifest(folder):
    return json.loads((folder / "manifest.json").read_text())


def facts(report):
    return {text(fact[0]): text(fact[1]) for fact in report.find(".//dl[@class='facts']")}


def test_the_states_have_the_shares_and_beliefs_of_their_markov_chain(sink):
    world, wet = np.array([[0.998, 0.002], [0.02, 0.98]]), np.array([0.05, 0.9])
    # From each state: the chance of a reading in each world, the whole sleep and the next state.
    moves = [[(1 - wet, 7, 0), (wet, 1, 1)], [(1 - wet, 7, 0), (wet, 2, 1)]]
    chain = np.zeros((2, 2, 2, 2))
    for state, each in enumerate(moves):
        for chance, sleep, then in each:
            chain[state, :, then] += chance[:, None] * np.linalg.matrix_power(world, sleep)
    wakes = np.linalg.matrix_power(chain.reshape(4, 4), 2**14)[0].reshape(2, 2)

    states = states_of(groups_of(sink[1])[0], 1)
    assert len(states) == 2 == sink[1].motes[0].solution.certificate.long_run.states - 1
    for state, wanted, each in zip(states, wakes, moves, strict=True):
        belief = wanted / wanted.sum()
        assert state.tree.sample.share == pytest.approx(wanted.sum())
        assert state.tree.sample.chances == pytest.approx(belief)
        shares = {action.sleep: share for action, share in state.actions.items()}
        assert shares == pytest.approx({sleep: chance @ belief for chance, sleep, _ in each})


def test_a_state_that_reads_nothing_but_changes_the_answer_is_not_folded(tmp_path):
    assert len(states_of(groups_of(sleeper(tmp_path, answer="true"))[0], 1)) == 3


def test_a_controller_has_the_figures_of_its_manifest_and_runs_no_search(sink):
    folder, _, report = sink
    (agent,) = manifest(folder)["agents"]
    shown, event = facts(report), agent["events"]["true"]
    assert shown["Wakes"] == f"{agent['wakes_per_day']:.0f} times a day"
    assert shown["False alarms"] == f"{agent['false_alarms_per_year']:.0f} times a year"
    assert (
        f"It detects {percent(event['detected'])} of the spells of leak=true, after a mean delay "
        f"of {event['mean_delay_seconds'] / 60:.3g}min "
        f"(95th percentile {event['p95_delay_seconds'] / 60:.3g}min)."
    ) in text(report)
    assert "No other promise was tried" in text(report)


def test_the_timeline_has_an_event_and_reads_only_while_awake(sink):
    figure = sink[2].find(".//figure[@class='timeline']")
    lanes = {svg.get("aria-label").split(",")[0]: svg for svg in figure.findall("svg")}

    def rounds(lane):
        parts = (path.get("d")[1:].replace("h", " ").replace("V", " ").split() for path in lane)
        return {int(part[0]) + step for part in parts for step in range(int(part[2]))}

    assert list(lanes) == ["Truth", "Answer", "Awake", "Reads wet"]
    assert [text(path) for path in lanes["Truth"]][:2] == ["leak=false", "leak=true"]
    assert set() < rounds(lanes["Reads wet"]) < rounds(lanes["Awake"]) < rounds(lanes["Answer"])
    assert rounds(lanes["Answer"]) == rounds(lanes["Truth"])


def test_a_controller_as_text_and_svg(sink):
    assert "|- false -> answer false, sleep 7min, go to state 0" in tree_text(sink[0])
    svg = ElementTree.parse(write_svg_files(sink[0])[0]).getroot()
    words = [one.text for one in svg.iterfind(".//{*}text")]
    assert {"mostly false, sleep 7min", "answer true", "go to state 0"} <= set(words)


@needs("dot")
def test_a_controller_goes_to_graphviz_as_a_loop(sink):
    _, edges = graphviz(write_dot_files(sink[0])[0])
    leaf, start = (
        "answer false\nsleep 7min\ngo to state 0",
        tree_text(sink[0]).split("\n\n")[1].split(". ")[0],
    )
    assert {(start, "wet", ""), ("wet", leaf, "false"), (leaf, start, "")} <= edges


def test_the_parts_of_a_cost_add_up_to_the_certificate(sink, site):
    for _, build, report in (sink, site):
        tables = report.findall(".//table[@class='costs']/tbody")
        for group, table in zip(groups_of(build), tables, strict=True):
            due = group.solution.certificate.expected_cost
            assert group.first.activity.cost == pytest.approx(due)
            assert sum(float(text(row[-1])) for row in table) == pytest.approx(due, rel=0.005)


def test_groups_split_requests_and_node_ids(site):
    _, build, report = site
    payers = {row[0].split(",")[0]: row[1] for row in rows(report, "costs")}
    assert payers["Reading co2(hall)"] == "hall_sensors"
    assert payers["sht4x(laboratory_on_the_second_floor)"] == "this mote"
    replies = text(report.find(".//svg[@class='exchange']")).split("reply: ")[1:]
    assert [reply.split()[0] for reply in replies] == ["motion(hall)", "co2(hall)"]
    rates = sorted(build.motes[0].solution.certificate.ask_rates, reverse=True)
    assert rows(report, "grid")[0][1] == " + ".join(map(percent, rates))
    assert [row[1] for row in rows(report, "motes")] == ["17", "0", "40"]
    assert "no answer once it has tried more than 1 sensor that gave no reading" in text(report)


def test_batteries_are_those_of_the_manifest(site):
    folder, _, report = site
    lives = [[life["agent"], life_text(life["years"])] for life in manifest(folder)["batteries"]]
    assert [row[:2] for row in rows(report, "batteries")] == lives
    assert f"The first to die is {manifest(folder)['first_to_die']}" in text(report)


def test_an_option_of_the_trade_off_gives_its_row(tmp_path):
    model = """
        variable x: "it's on", off. variable a. variable b. variable c. p(x) = [0.3, 0.7].
        x -> a. p(a | x = off) = 0.2. p(a | x = "it's on") = 0.8.
        x -> b. p(b | x = off) = 0.1. p(b | x = "it's on") = 0.9.
        x -> c. p(c | x = off) = 0.2. p(c | x = "it's on") = 0.7.
    """
    deployment = """
        sensors.b.cost = 9
        [[agents]]
        name = "m"
        infer = ["x"]
        sensors = ["a", "b", "c"]
        errors = { "it's on" = 0.15, off = 0.12 }
        accuracy = 0.86
    """
    from_text(tmp_path, model, deployment)
    report = parsed(write_report(tmp_path, points=1))
    assert "is at most 15% when it is it's on, 12% when it is off, and the" in text(report)
    assert "No table that keeps these limits costs less than" in text(report)
    own, (option, cost, _, worst, *_) = rows(report, "trade-off")
    done = run("compile", tmp_path / "mdrgen.toml", "-o", tmp_path / "other", *shlex.split(option))
    assert done.returncode == 0, done.stderr
    (agent,) = manifest(tmp_path / "other")["agents"]
    assert cost == f"{agent['expected_cost']:.2f}" != own[1]
    assert float(worst[:-1]) == pytest.approx(100 * max(agent["error_rates"].values()), rel=1e-3)


def test_a_derived_signal_says_what_it_is_and_what_its_average_costs(tmp_path):
    model = """
        variable worn. variable jolt: calm, sharp. p(worn) = 0.4. worn -> jolt.
        p(jolt | worn) = [0.2, 0.8]. p(jolt | ~worn) = [0.9, 0.1].
    """
    deployment = """
        agents = [{ name = "pump", infer = ["worn"], sensors = ["jolt"] }]
        sensors.vibration = { scale = 1000, cost = 7 }
        [sensors.jolt]
        deviation = "vibration"
        rounds = 64
        thresholds = [0.25]
        states = ["calm", "sharp"]
    """
    from_text(tmp_path, model, deployment)
    report = parsed(write_report(tmp_path, points=0))
    assert rows(report, "sensors")[0][:2] == [
        "jolt vibration minus its moving average over 64 rounds",
        "calm below 0.25, sharp from 0.25",
    ]
    assert rows(report, "costs") == [
        ["Reading vibration", "this mote", "7", "in 100% of decisions", "7"]
    ]
