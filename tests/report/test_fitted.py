"""The summary, the header and the report of a mote with no model give only what was measured."""

import json
import re
from dataclasses import replace
from pathlib import Path

import msgspec
import pytest
import tomlkit
from click.testing import CliRunner

import mdrgen
from mdrgen.cli.main import main
from mdrgen.program.evidence import EventFigures, LongRun, Measured, MeasuredClass
from tests.report.sites import parsed, rows, text
from tests.support import ROOT

POWER = 'period = "1min"\nbattery = "1000mAh"\ncost_unit = "10uC"\nsleep_current = "2uA"\n'

RULES = """
sensors.light = { thresholds = [36.6, 42.8, 48.5], scale = 10, cost = 30 }
sensors.door = { thresholds = [1], cost = 2 }

[[agents]]
name = "room"
infer = ["use"]
classes = ["empty", "meeting", "party"]
sensors = ["light", "door"]
rules = [
    { step = 1, read = "light", then = [3, 3, 3, 2], silent = 3 },
    { step = 2, read = "door", then = [4, 5] },
    { step = 3, answer = "empty", rows = [690, 10, 0] },
    { step = 4, answer = "meeting", rows = [10, 240, 0] },
    { step = 5, answer = "party", rows = [0, 32, 18] },
]
"""

ROUNDS = 12 * 24 * 60
CLASSES = (
    MeasuredClass("empty", 700, 9, 0.986),
    MeasuredClass("meeting", 282, 8, 0.851),
    MeasuredClass("party", 18, 1),
)
EVENTS = (
    EventFigures(0, 9 / ROUNDS, 1.0, 0.0, 0),
    EventFigures(1, 3 / ROUNDS, 0.875, 2.0, 5),
    EventFigures(2, 0.0, 0.0),
)
FIGURES = Measured(
    0.9185,
    (0.812, 0.96),
    CLASSES,
    "later blocks of time",
    ROUNDS,
    {"light": 1.0, "door": 0.3},
    LongRun(1, 1.0, 20 / ROUNDS, EVENTS),
)

OF_A_MODEL = re.compile(r"promis|model|exact|probab|times a |a year|_per_(day|year)", re.I)


def command(*words, status=0):
    done = CliRunner().invoke(main, list(map(str, words)), catch_exceptions=False)
    assert done.exit_code == status, done.output
    return done.output


@pytest.fixture
def outputs(tmp_path, monkeypatch):
    """Return a function that compiles and reports, and gives each output's words by its name."""
    monkeypatch.chdir(tmp_path)

    def compiled(*options, source=POWER + RULES, figures=FIGURES, edit=("", "")):
        Path("fit.toml").write_text(source)
        deployment = mdrgen.load_deployment("fit.toml")
        sealed = figures.of(deployment.fitted_program(deployment.agents[0]).digest)
        table = json.loads(
            msgspec.json.encode(sealed),
            object_hook=lambda pairs: {k: v for k, v in pairs.items() if v is not None},
        )
        source += tomlkit.dumps({"agents": {"measured": table}}).replace("[agents]\n", "")
        Path("fit.toml").write_text(source.replace(*edit))
        found = {"summary": command("compile", "fit.toml", "-o", "out", *options)}
        assert "up to date" in command("compile", "fit.toml", "-o", "out", "--check", *options)
        header = Path("out/room.h").read_text().split("#ifndef")[0].replace("\n *", " ")
        found["header"] = " ".join(header.split())
        found["page"] = text(page().find("body/main"))
        found["tree"] = mdrgen.tree_text("out")
        for path in (*mdrgen.write_dot_files("out"), *mdrgen.write_svg_files("out")):
            found[path.name] = path.read_text()
        return found

    return compiled


def page():
    return parsed(mdrgen.write_report("out"))


def agent():
    return json.loads(Path("out/manifest.json").read_text())["agents"][0]


def test_every_output_gives_the_measured_figures_and_nothing_of_a_model(outputs):
    found = outputs()
    assert [name for name in found if "." in name] == ["room.tree.dot", "room.tree.svg"]
    for name, words in (found | {"manifest": json.dumps(agent()["measured"])}).items():
        assert not OF_A_MODEL.search(words), name
    for name in ("summary", "header", "page"):
        for words in (
            "balanced accuracy is 91.8%, in a range of 81.2% to 96.0%",
            "85.1%",
            "could not be validated",
            "88% of the spells of use=meeting, after a mean delay of 2min",
            "False alarms: 3 in 12 days. Whether it detects use=party is not known. "
            "False alarms: none in 12 days.",
            "on 12 days that guided no choice",
        ):
            assert words in found[name].replace("\nroom:", ""), name
    assert re.search(r"room +1.30 of 2 +30.60 of 32 +\d+ +\d+ +measured\n", found["summary"])
    measured = agent()["measured"]
    assert (measured["false_alarms"], measured["events"]["party"]["false_alarms"]) == (3, 0)
    assert measured["classes"][2] == {"name": "party", "rows": 18, "spells": 1, "recall": None}


def test_the_page_leads_with_the_measurement_and_splits_its_cost(outputs):
    words = outputs()["page"]
    assert words.index("Measured on a log") < words.index("Recall") < words.index("How it decides")
    assert rows(page(), "classes")[1] == ["meeting", "282", "8", "85.1%"]
    assert [(row[0], row[-1]) for row in rows(page(), "costs")] == [
        ("Reading light", "30"),
        ("Reading door", "0.6"),
    ]
    assert text(page().find(".//h1")) == "room" and "tate 0" not in words


def test_the_tree_merges_ranges_and_has_the_share_of_rows_at_each_leaf(outputs):
    found = outputs(source=RULES, figures=replace(FIGURES, long_run=None, rounds=1000))
    assert found["tree"].splitlines() == [
        "room: the state of use",
        "light?",
        "|- below 48.5 -> empty  (70% of rows)",
        "|- from 48.5 -> door?",
        "|  |- below 1 -> meeting  (25% of rows)",
        "|  `- from 1 -> party  (5.0% of rows)",
        "`- no reading -> empty",
    ]
    assert "the whole log (1,000 rows with labels)" in found["header"]


def test_rows_that_two_paths_share_are_given_to_neither(outputs):
    tree = outputs(
        source=RULES.replace("[3, 3, 3, 2]", "[3, 3, 4, 2]"),
        figures=replace(FIGURES, long_run=None),
    )["tree"]
    assert [line.count("%") for line in tree.splitlines() if "meeting" in line] == [0, 0]
    assert "empty  (70% of rows)" in tree and "party  (5.0% of rows)" in tree


def test_a_fitted_controller_has_a_tree_for_each_state(outputs):
    source = RULES.replace('answer = "party",', 'answer = "party", sleep = 5, next = 2,')
    found = outputs(source=POWER + source)
    start, held = found["tree"].split("\n\n")[1:]
    assert "answer party, sleep 5min, go to state 1  (5.0% of rows)" in start
    assert held.startswith("State 1.\ndoor?") and "%" not in held
    assert not OF_A_MODEL.search(found["page"]) and "answers meeting, party" in found["page"]


@pytest.mark.parametrize(
    "options, edit, reason",
    [
        ((), ("48.5", "49"), "changed after the fit"),
        (("--bound", 0.05), ("", ""), "share of the log's rows"),
        (("--alarm", 0.3), ("", ""), "share of the log's rows"),
        (("--most-likely",), ("", ""), "share of the log's rows"),
    ],
)
def test_what_was_not_measured_has_no_figures(outputs, options, edit, reason):
    found = outputs(*options, edit=edit)
    assert (agent()["guarantee"], agent()["measured"]) == ("none", None)
    for name, words in found.items():
        assert "UNGUARANTEED" in words, name
        assert not re.search(r"(?i)promis|model|91\.8|recall|battery life|12 days", words), name
    assert all(reason in found[name] for name in ("summary", "header", "page"))


def test_sweep_says_that_it_needs_a_model(outputs):
    outputs()
    with pytest.raises(mdrgen.InputError, match="has no model"):
        mdrgen.sweep_deployment(mdrgen.load_deployment("fit.toml"))


@pytest.mark.slow
def test_a_real_fit_is_reported_with_the_figures_of_its_manifest(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    log = (ROOT / "examples/occupancy_log/training.csv").read_text().splitlines()
    Path("log.csv").write_text("\n".join(log[:300]))
    command("fit", "log.csv", "--infer", "room", "--time", "time", "-o", "fit")
    summary = command("compile", "fit/mdrgen.toml", "-o", "out")
    words = text(page().find("body/main"))
    assert not OF_A_MODEL.search(summary + words + mdrgen.tree_text("out"))
    for each in (summary, words):
        assert f"balanced accuracy is {agent()['measured']['balanced_accuracy']:.1%}" in each
