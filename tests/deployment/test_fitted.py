"""Deployments with no model: their rules compile, and an edit takes their figures away."""

import json
import re
from dataclasses import replace

import msgspec
import numpy as np
import pytest
import tomlkit

import mdrgen
from mdrgen.check.verify.host import load_output
from mdrgen.program.evidence import Measured, MeasuredClass
from mdrgen.program.signals import NO_VALUE
from tests.support import run

TEXT = """period = "10s"
battery = "1000mAh"
cost_unit = "10uC"
sleep_current = "2uA"

[sensors.light]
thresholds = [-1.5, 300]
scale = 10
cost = 30

[sensors.door]
states = ["open", "shut"]

[[agents]]
name = "room"
infer = ["busy"]
classes = ["yes", "no"]
sensors = ["light", "door"]
wake_cost = 3
rules = [
    { step = 1, read = "light", then = [3, 3, 4], silent = 2 },
    { step = 2, read = "door", then = [5, 3] },
    { step = 3, answer = "no", sleep = 8, rows = [1, 98] },
    { step = 4, answer = "yes", sleep = 2, rows = [89, 10] },
    { step = 5, answer = "yes", rows = [3, 6] },
]
"""

FIGURES = Measured(
    0.9,
    (0.8, 0.95),
    (MeasuredClass("no", 114, 5, 0.92), MeasuredClass("yes", 93, 4, 0.88)),
    "later blocks of time",
    207,
    {"light": 0.25, "door": 0.0},
)


@pytest.fixture
def fitted(tmp_path):
    """Return a function that compiles the file with its figures, after some edit."""
    path = tmp_path / "mdrgen.toml"
    path.write_text(TEXT)
    deployment = mdrgen.load_deployment(path)
    figures = FIGURES.of(deployment.fitted_program(deployment.agents[0]).digest)
    table = {key: value for key, value in msgspec.to_builtins(figures).items() if value}
    text = TEXT + tomlkit.dumps({"agents": {"measured": table}})

    def compiled(old="", new="", **settings):
        path.write_text(text.replace(old, new))
        build = mdrgen.compile_deployment(mdrgen.load_deployment(path, settings))
        mdrgen.write_output(build, tmp_path / "out")
        return json.loads((tmp_path / "out/manifest.json").read_text())

    return compiled


def stepped(folder, rows):
    with load_output(folder, mdrgen.read_output(folder)) as runners:
        return runners["room"].step(np.array(rows))


def test_the_c_follows_the_rules(fitted, tmp_path):
    assert [output["state"] for output in fitted()["agents"][0]["outputs"]] == ["no", "yes"]
    rows = [[2999, 0], [3000, 1], [NO_VALUE, 0], [NO_VALUE, 1], [NO_VALUE, NO_VALUE]]
    steps = stepped(tmp_path / "out", rows)
    assert steps.status.tolist() == [0, 0, 0, 0, 1]
    assert steps.answers[:4, 0].tolist() == [0, 1, 1, 0]
    assert steps.sleep[:4].tolist() == [8, 2, 1, 8]


def test_the_figures_are_the_measured_ones(fitted, tmp_path):
    (agent,) = fitted()["agents"]
    assert agent["guarantee"] == "measured"
    assert agent["measured"]["range"] == [0.8, 0.95]
    assert agent["expected_cost"] == 3 + 0.25 * 30
    assert "error_rates" not in agent
    (mote,) = mdrgen.read_output(tmp_path / "out").motes
    assert replace(mote.solution.evidence, checksum="") == FIGURES


def test_another_cost_keeps_the_figures(fitted):
    manifest = fitted("cost = 30", "cost = 44")
    assert manifest["agents"][0]["expected_cost"] == 14
    assert manifest["batteries"][0]["years"] == pytest.approx(1e6 / 16 / 8766, rel=1e-5)


@pytest.mark.parametrize(
    "old, new",
    [("300]", "301]"), ("sleep = 8", "sleep = 9"), ("[5, 3]", "[3, 5]"), ("0.95", "0.99")],
)
def test_an_edit_takes_the_figures_away(fitted, old, new):
    manifest = fitted(old, new)
    (agent,) = manifest["agents"]
    assert (agent["guarantee"], agent["measured"], agent["expected_cost"]) == ("none", None, None)
    assert "batteries" not in manifest


@pytest.mark.parametrize(
    "settings, due",
    [
        ({"bound": 0.05}, [[251, 4], [27, 228], [166, 89]]),
        ({"alarm": 0.3}, [[0], [1], [1]]),
        ({"most_likely": True}, [[0], [1], [0]]),
    ],
)
def test_probabilities_come_from_the_counts(fitted, tmp_path, settings, due):
    assert fitted(**settings)["agents"][0]["guarantee"] == "none"
    assert stepped(tmp_path / "out", [[0, 0], [3000, 0], [NO_VALUE, 0]]).answers.tolist() == due


def test_what_needs_a_model_is_refused(fitted, tmp_path):
    with pytest.raises(mdrgen.InputError, match="needs a model"):
        fitted(accuracy=0.9)
    with pytest.raises(mdrgen.InputError, match="has no model"):
        mdrgen.query_model(tmp_path / "mdrgen.toml")
    with pytest.raises(mdrgen.InputError, match="needs `rows`"):
        fitted(", rows = [3, 6]", "", bound=0.1)


@pytest.mark.parametrize(
    "old, new, cause",
    [
        (TEXT[TEXT.index("rules = [") :], "", "each agent needs `rules`"),
        ('read = "door"', 'read = "dor"', "dor is not one of the agent's own sensors.*'door'"),
        ('["busy"]', '["busy=yes"]', "a fitted decision takes whole variables"),
    ],
)
def test_a_mistake_is_not_blamed_on_a_model(fitted, old, new, cause):
    with pytest.raises(mdrgen.InputError, match=cause):
        fitted(old, new)


def test_a_period_keeps_the_figures_of_a_fit_with_no_time(tmp_path):
    path = tmp_path / "mdrgen.toml"
    untimed = re.sub(r" sleep = \d,", "", TEXT[TEXT.index("[sensors") :])
    path.write_text(untimed)
    deployment = mdrgen.load_deployment(path)
    figures = FIGURES.of(deployment.fitted_program(deployment.agents[0]).digest)
    table = {key: value for key, value in msgspec.to_builtins(figures).items() if value}
    timed = TEXT[: TEXT.index("[sensors")] + untimed
    timed += tomlkit.dumps({"agents": {"measured": table}})

    path.write_text(timed)
    build = mdrgen.compile_deployment(mdrgen.load_deployment(path))
    assert build.motes[0].solution.evidence == figures
    assert "on 207 rows that guided no choice" in " ".join(build.motes[0].wording.notes())
    # 2 uA asleep, and a cost of 10.5 at 10 uC every 10 s.
    assert mdrgen.battery_life(build)[0].draw == pytest.approx(12.5)

    path.write_text(timed.replace('answer = "no",', 'answer = "no", sleep = 8,'))
    build = mdrgen.compile_deployment(mdrgen.load_deployment(path))
    assert build.motes[0].solution.evidence.guarantee == "none"


def test_a_battery_with_no_figures_is_not_passed_over(tmp_path):
    (tmp_path / "mdrgen.toml").write_text(TEXT)
    done = run("compile", "mdrgen.toml", "-o", "out", cwd=tmp_path)
    assert "room has no measured rates, so the life of its battery is not known" in done.stdout
