"""What report.html says, against the manifest and against sums over the joint distribution."""

import json
import os
import re
from itertools import product

import numpy as np
import pytest

from mdrgen.common.text import percent
from mdrgen.network.model.network import Network, Variable
from mdrgen.program.diagram import answer_index
from mdrgen.project.deployment import load_deployment
from mdrgen.report import page, write_report
from mdrgen.report.model import survey
from mdrgen.report.model.tradeoff import affordable_points
from mdrgen.report.page import groups_of
from mdrgen.report.tree import Tree
from tests.report.sites import ROOMS, compiled, from_network, from_text, parsed, rooms, text
from tests.report.sites import rows as table_rows
from tests.support import ROOT, run

PRIOR = np.array([0.7, 0.3])
FIRING = np.array([(0.1, 0.8), (0.3, 0.6), (0.2, 0.9), (0.4, 0.55), (0.25, 0.7)])
LIKELIHOODS = np.stack([1 - FIRING, FIRING], axis=-1)
STATES = ("false", "true")
DETECTORS = Network.of(
    [Variable("x", STATES, (), PRIOR)]
    + [Variable(f"s{i}", STATES, ("x",), table) for i, table in enumerate(LIKELIHOODS)]
)


def outcomes(group):
    """Yield P(x, readings), the refs on their path and the answer, for every combination."""
    order = [int(sensor.variable[1]) for sensor in group.problem.sensors]
    for readings in product((0, 1), repeat=len(order)):
        joint = PRIOR * LIKELIHOODS[order, :, readings].prod(axis=0)
        ref, path = group.diagram.root, ()
        while ref >= 0:
            node = group.diagram.nodes[ref]
            path, ref = (*path, readings[node.sensor]), node.branches[readings[node.sensor]]
        yield joint, path, group.diagram.answers[answer_index(ref)][0]


@pytest.mark.parametrize("exact", [True, False])
def test_errors_and_shares_of_paths_are_those_of_the_model(tmp_path, monkeypatch, exact):
    (group,) = groups_of(from_network(tmp_path, DETECTORS, ["x=true"], bound=0.1))
    if not exact:
        monkeypatch.setattr(survey, "_ENUMERATED_ROWS", 1)
    seen, tolerance = survey.survey(group, 1), 1e-8 if exact else 0.006
    cases = list(outcomes(group))
    mass = [joint.sum() for joint, _, _ in cases]
    errors = [abs(answer / 255 - joint[1] / joint.sum()) for joint, _, answer in cases]
    assert ("is exact" in seen.basis) == exact
    assert seen.tally.mean_error == pytest.approx(np.dot(mass, errors), abs=tolerance)
    wanted, _ = np.histogram(errors, 11, (0, 0.11), weights=mass)
    assert seen.errors == pytest.approx(wanted, abs=tolerance)

    tree = Tree(group.program, group.diagram, seen).unfolded(1000)
    paths = {0: ()}
    for place, children in tree.children.items():
        paths |= {child: paths[place] + tree.places[child].arc.readings for child in children}
    assert tree.whole
    for place, start in paths.items():
        through = sum(joint.sum() for joint, path, _ in cases if path[: len(start)] == start)
        assert tree.places[place].share == pytest.approx(through, abs=tolerance)


@pytest.mark.parametrize("setting", [{"alarm": 0.5}, {"most_likely": True}])
def test_decisions_have_their_rates_and_agreement(tmp_path, setting):
    (group,) = groups_of(from_network(tmp_path, DETECTORS, ["x"], margin=0.45, **setting))
    raised = sum(joint * answer for joint, _, answer in outcomes(group)) / PRIOR
    agreement = sum(j.sum() for j, _, answer in outcomes(group) if answer == (j[1] >= j[0]))
    report = parsed(write_report(tmp_path))
    assert agreement < 0.99
    assert table_rows(report, "rates")[-1] == ["x=true", percent(raised[1]), percent(raised[0])]
    assert f"In {percent(agreement)} of decisions the answer is the one" in text(report)
    *_, own = table_rows(report, "trade-off")
    assert own[0] == "--margin 0.45 this table"
    assert own[2] == percent(raised[1] if "alarm" in setting else agreement)


def test_one_agent_has_its_promise_pictures_and_trade_off(tmp_path):
    compiled(load_deployment(ROOT / "examples/wet_grass/mdrgen.toml"), tmp_path)
    assert run("report", tmp_path).stdout == f"Wrote {tmp_path / 'report.html'}\n"
    report = parsed(tmp_path / "report.html")
    assert text(report.find(".//p[@class='lead always']")) == (
        "Promise, for every possible combination of readings: each probability is within 0.05 of "
        "what reading every sensor would give."
    )
    marks = report.findall(".//figure[@class='network']/div//g")
    assert {text(mark): mark.get("class") for mark in marks} == {
        "Cloudy": "hidden",
        "Sprinkler": "hidden",
        "Rain": "inferred",
        "WetGrass": "own",
        "WeatherForecast": "own",
        "Humidity": "unread",
    }
    assert table_rows(report, "sensors") == [
        ["WetGrass", "in 100% of decisions"],
        ["WeatherForecast", "in 58% of decisions"],
    ]
    costs = {row[0]: row[1] for row in table_rows(report, "trade-off")}
    bounds = ["0.01", "0.02", "0.05 this table", "0.1", "0.2"]
    assert list(costs) == [f"--bound {bound}" for bound in bounds]
    tight = tmp_path / "tight"
    run("compile", ROOT / "examples/wet_grass/mdrgen.toml", "--bound", 0.01, "-o", tight)
    (agent,) = json.loads((tight / "manifest.json").read_text())["agents"]
    assert costs["--bound 0.01"] == f"{agent['expected_cost']:.2f}" != costs["--bound 0.2"]


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"search": "paper"}, "UNGUARANTEED"),
        ({"risk": 0.1}, "The promise fails at most"),
        ({"bound": 0.6}, "The answer is always the same"),
        ({"bound": 0.002}, "With --bound 0.0008 there is no table: "),
        ({"bits": 16, "joint": True}, "each probability is within 0.05"),
    ],
)
def test_unusual_tables_say_what_they_are(tmp_path, settings, words):
    from_network(tmp_path, DETECTORS, ["x"], **settings)
    assert words in text(parsed(write_report(tmp_path, points=2)).find("body/main"))


def test_silent_and_impossible_branches_and_given_variables_are_drawn(tmp_path):
    model = """
        variable x. variable known. variable s: low, high, never.
        p(x) = 0.5. p(known) = 0.5. x, known -> s.
        p(s | x) = [0.1, 0.9, 0]. p(s | ~x, known) = [0.8, 0.2, 0]. p(s | ~x, ~known) = [0, 0, 1].
    """
    deployment = """
        given = { known = "true" }
        sensors.s.failure = 0.1
        agents = [{ name = "a", infer = ["x=true"], sensors = ["s"] }]
    """
    from_text(tmp_path, model, deployment)
    report = parsed(write_report(tmp_path, points=0))
    tree = report.find(".//svg[@aria-label='The decision tree']")
    leaves = {text(leaf[0]): [one.text for one in leaf.findall("text")] for leaf in tree[5:]}
    assert leaves["never"] == ["impossible"]
    assert float(leaves["no reading"][0]) == pytest.approx(0.5, abs=0.05)
    assert leaves["no reading"][1] == "10%"
    assert text(report.find(".//g[@class='given']")) == "known=true"


@pytest.mark.parametrize(
    ("key", "words"), [("infer", "The answer is always the same"), ("sensors", "0 tables")]
)
def test_a_deployment_that_reads_nothing_has_a_report(tmp_path, key, words):
    agents = f'agents = [{{ name = "a", {key} = ["x"] }}, {{ name = "b", sensors = ["s"] }}]'
    from_text(tmp_path, "variable x. variable s. p(x) = 0.3. p(s) = 0.5.", agents)
    report = text(parsed(write_report(tmp_path)).find("body/main"))
    assert words in report and "nothing is sent" in report
    assert run("report", tmp_path, "--tree", "--dot", "--svg").returncode == 0


def test_who_asks_whom_and_what_is_pushed(tmp_path):
    deployment = """
        individuals.room = ["a", "b", "c"]
        relations.adjacent = { a = ["b"], b = ["a", "c"], c = ["b"] }
        agents = [
            { name = "blind", infer = ["fire(a)=true"], peers = ["near"] },
            { name = "near", infer = ["fire(a)=true"], sensors = ["smoke(a)"] },
            { name = "far", sensors = ["smoke(b)"] },
        ]
    """
    build = from_text(tmp_path, ROOMS, deployment)
    rate = percent(build.motes[1].solution.certificate.ask_rates[0])
    report = parsed(write_report(tmp_path, points=0))
    assert table_rows(report, "grid") == [["blind", "pushed", ""], ["near", "", rate]]
    rounds = [text(svg) for svg in report.findall(".//svg[@class='exchange']")]
    assert rounds[0] == "blind near push: smoke(a)"
    assert rounds[1] == f"near far request, in {rate} reply: smoke(b)"
    assert table_rows(report, "motes")[-1] == ["far", "2", "only serves readings", "1 sensor"]
    assert "only serves readings" in run("report", tmp_path, "--agent", "far").stderr


@pytest.fixture(scope="module")
def fleet(tmp_path_factory):
    folder = tmp_path_factory.mktemp("fleet")
    return folder, rooms(folder, 40, 25)


@pytest.mark.slow
def test_a_fleet_is_grouped_by_table_in_a_modest_file(fleet):
    folder, build = fleet
    path = write_report(folder, points=0)
    report, names = parsed(path), [mote.agent.name for mote in build.motes]
    sections = [one for one in report.iter("section") if one.get("id").startswith("table")]
    assert len(sections) == len({mote.solution for mote in build.motes}) < 10
    listed = [
        name
        for one in sections
        for name in text(one.find("details[@class='sharing']/p")).split(", ")
    ]
    assert sorted(listed) == sorted(names)
    assert [text(dot) for dot in report.find(".//svg[@class='map']").iter("circle")] == names
    assert path.stat().st_size < 700_000


@pytest.mark.slow
def test_tables_past_the_limit_are_listed_and_any_agent_can_be_asked_for(fleet, monkeypatch):
    folder, _ = fleet
    monkeypatch.setattr(page, "MOST_SECTIONS", 2)
    assert "describes 2 tables in full" in text(parsed(write_report(folder, points=0)))
    report = parsed(write_report(folder, ["mote_r7_9"], points=0))
    assert text(report.find(".//g[@class='inferred']")) == "fire(r7_9)"


def test_the_work_of_trade_offs_is_bounded(fleet):
    problem = groups_of(fleet[1])[0].problem
    assert [affordable_points(problem, tables) for tables in (1, 10, 30, 100)] == [4, 4, 1, 0]


@pytest.mark.slow
def test_the_bytes_do_not_depend_on_the_hash_seed_or_the_folder(tmp_path):
    pages = []
    for seed in "12":
        (folder := tmp_path / seed).mkdir()
        rooms(folder, 6, 5)
        run("report", folder, "--points", 1, env={**os.environ, "PYTHONHASHSEED": seed})
        pages.append((folder / "report.html").read_text())
    assert pages[0] == pages[1]
    assert not re.search(r"https?:|\bsrc=|@import", pages[0])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [(["--agent", "mot"], "did you mean 'mote'"), (["--points", "9"], "from 0 to 4")],
)
def test_a_refusal_leaves_the_earlier_report(tmp_path, arguments, message):
    from_network(tmp_path, DETECTORS, ["x"])
    (tmp_path / "report.html").write_text("earlier")
    done = run("report", tmp_path, *arguments)
    assert (done.returncode, message in done.stderr) == (2, True)
    assert (tmp_path / "report.html").read_text() == "earlier"


def test_a_users_own_page_is_neither_replaced_nor_removed(tmp_path):
    (tmp_path / "report.html").write_text("mine")
    from_network(tmp_path, DETECTORS, ["x"])
    done = run("report", tmp_path, "--points", 0)
    assert (done.returncode, "mdrgen did not write it" in done.stderr) == (2, True)
    assert (tmp_path / "report.html").read_text() == "mine"


def test_a_compile_that_changes_anything_removes_the_page_unless_it_was_edited(tmp_path):
    def compile_at(bound, *more):
        site = ROOT / "examples/wet_grass/mdrgen.toml"
        done = run("compile", site, "-o", tmp_path, "--bound", bound, *more)
        assert done.returncode == 0
        return done.stdout

    compile_at(0.1)
    path = write_report(tmp_path, points=0)
    assert "report" not in compile_at(0.1, "--check") + compile_at(0.1).replace(str(tmp_path), "")
    assert path.exists()
    assert "it was removed" in compile_at(0.2)
    assert not path.exists()

    edited = write_report(tmp_path, points=0).read_text().replace("<h1>", "<h1>Our ")
    path.write_text(edited)
    assert "it is out of date" in compile_at(0.1)
    assert path.read_text() == edited


def test_a_folder_that_was_not_compiled_is_refused(tmp_path):
    done = run("report", tmp_path)
    assert (done.returncode, "mdrgen compile" in done.stderr) == (2, True)
    assert not any(tmp_path.iterdir())
