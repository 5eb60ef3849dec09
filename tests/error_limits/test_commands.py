"""`errors` and `accuracy` as users meet them: in files, in options and in what commands print."""

import json
import re

import pytest
from click.testing import CliRunner

import mdrgen
from mdrgen.cli.main import main
from mdrgen.common.text import percentage
from tests.support import run

MODEL = """variable fire.
variable smoke.
variable heat.
variable glow.
variable far.
p(fire) = 0.01.
""" + "".join(
    f"fire -> {name}.\np({name} | fire) = {hit}.\np({name} | ~fire) = {false}.\n"
    for name, hit, false in [
        ("smoke", 0.95, 0.05),
        ("heat", 0.9, 0.02),
        ("glow", 0.8, 0.1),
        ("far", 0.97, 0.01),
    ]
)
SITE = """model = "site.kb"
bound = 0.1
[sensors.smoke]
failure = 0.05
[groups.rail]
sensors = ["heat", "glow"]
cost = 4
[[agents]]
name = "alarm"
infer = ["fire"]
sensors = ["smoke", "heat", "glow"]
{limits}
[[agents]]
name = "tower"
infer = ["fire=true"]
sensors = ["far"]
"""
LIMITS = "errors = { true = 0.03, false = 0.005 }\naccuracy = 0.995\nmost_silent = 1"


def site(folder, limits=LIMITS):
    (folder / "site.kb").write_text(MODEL)
    (folder / "site.toml").write_text(SITE.format(limits=limits))
    return folder / "site.toml"


def printed(*arguments):
    result = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


@pytest.fixture(scope="module")
def compiled(tmp_path_factory):
    folder = tmp_path_factory.mktemp("site")
    summary = printed("compile", site(folder), "-o", folder / "out")
    return folder / "out", summary, json.loads((folder / "out" / "manifest.json").read_text())


def test_an_agent_replaces_the_inherited_bound_and_the_manifest_has_its_rates(compiled):
    alarm, tower = compiled[2]["agents"]
    assert tower["bound"] == 0.1 and "error_rates" not in tower and "bound" not in alarm
    assert alarm["errors"] == {"false": 0.005, "true": 0.03}
    assert 0 < alarm["error_rates"]["true"] <= 0.03 and alarm["error_rates"]["false"] <= 0.005
    assert alarm["expected_accuracy"] >= 0.995 and alarm["expected_messages"] > 0
    assert alarm["cost_floor"] <= alarm["expected_cost"] <= 1.02 * alarm["cost_floor"]


def test_the_summary_the_header_and_the_report_give_the_rates_and_no_reference(compiled):
    folder, summary, manifest = compiled
    missed = percentage(manifest["agents"][0]["error_rates"]["true"])
    header = " ".join((folder / "alarm.h").read_text().replace(" * ", " ").split())
    page = mdrgen.write_report(folder, agents=["alarm"], points=1).read_text()
    for text in (summary, header, page):
        assert f"{missed} when fire=true" in text and "costs less than" in text
    assert "reference" not in header and "every possible combination" not in header + page
    assert "3% when it is true" in page


def test_the_c_verifies_and_simulates(compiled):
    mdrgen.verify_output(compiled[0])
    mdrgen.simulate_output(compiled[0], rounds=2000)


@pytest.mark.slow
def test_a_sweep_trades_cost_against_the_limits(tmp_path):
    source = site(tmp_path, "errors = { true = 0.03, false = 0.005 }")
    (found,) = json.loads(printed("sweep", source, "--factors", "0.01,1,4", "--json"))["sweeps"]
    refused, own, looser = found["points"]
    assert found["agents"] == ["alarm"] and "can be kept" in refused["refusal"]
    assert looser["expected_cost"] < own["expected_cost"]
    assert own["error_rates"]["false"] <= 0.005 < looser["error_rates"]["false"] <= 0.02


@pytest.mark.parametrize(
    ("options", "values"),
    [
        (["--errors", "0.05,0.2"], ["0.05", "0.2"]),
        (["--accuracies", "0.9,0.995"], ["0.9", "0.995"]),
        (["--accuracy", "0.96"], ["0.99", "0.98", "0.96", "0.92", "0.84"]),
    ],
)
def test_a_sweep_takes_a_list_or_varies_the_agents_own_limit(tmp_path, options, values):
    agent = [site(tmp_path).with_suffix(".kb"), "--infer", "fire", "--sensors", "smoke,heat,far"]
    rows = printed("sweep", *agent, *options).splitlines()[3:]
    assert [row.split()[0] for row in rows] == values


@pytest.mark.parametrize(
    ("limits", "words"),
    [
        ("errors = 0", "errors"),
        ("errors = 1.5", "errors"),
        ("errors = nan", "errors"),
        ('errors = "2%"', "errors"),
        ("accuracy = 95", "accuracy"),
        ("errors = {}", "each state"),
        ("errors = { true = 0.02 }", "lacks false"),
        ("errors = { true = 0.02, false = -1 }", "false"),
        ("errors = { true = 0.02, false = 0.1, maybe = 0.1 }", "maybe"),
        ("errors = 0.1\nbound = 0.1", "contradicts"),
        ("errors = 0.1\nrisk = 0.1", "does not go with"),
    ],
)
def test_bad_limits_are_refused_at_their_line(tmp_path, limits, words):
    with pytest.raises(mdrgen.InputError, match=rf"site.toml:1[23]: .*{words}"):
        mdrgen.load_deployment(site(tmp_path, limits))


@pytest.mark.parametrize(
    ("options", "status", "words"),
    [
        (["--infer", "fire", "--errors", "0.01,0.02"], 2, "expected a number"),
        (["--infer", "fire", "--infer", "glow", "--errors", "0.1"], 2, "an agent of its own"),
        (["--infer", "fire=true", "--accuracy", "0.9"], 2, "whole variable"),
        (["--infer", "fire", "--errors", "true=1e-4,false=1e-4"], 1, "can be kept"),
    ],
)
def test_exit_statuses(tmp_path, options, status, words):
    model = site(tmp_path).with_suffix(".kb")
    done = run("compile", model, "--sensors", "smoke,heat", *options, "-o", tmp_path / "out")
    assert done.returncode == status and words in done.stderr
    assert not (tmp_path / "out").exists()


def test_an_alarm_that_cannot_be_raised_is_offered_limits_that_work(tmp_path):
    question = site(tmp_path).with_suffix(".kb"), ["fire"], ["smoke", "heat"]
    with pytest.raises(mdrgen.PromiseError, match="no readings can raise") as refusal:
        mdrgen.compile_deployment(mdrgen.network_deployment(*question, alarm=0.99))
    limit = float(re.search(r"errors = ([\d.]+)", str(refusal.value))[1])
    mdrgen.compile_deployment(mdrgen.network_deployment(*question, errors=limit))


def test_a_state_name_cannot_end_the_headers_comment(tmp_path):
    states = ("a */ b", "c")
    cause = mdrgen.Variable("x", states, (), [0.5, 0.5])
    sensor = mdrgen.Variable("s", ("false", "true"), ("x",), [[0.9, 0.1], [0.2, 0.8]])
    limits = dict.fromkeys(states, 0.25)
    deployment = mdrgen.network_deployment(
        mdrgen.Network.of([cause, sensor]), ["x"], ["s"], "mote", errors=limits
    )
    mdrgen.write_output(mdrgen.compile_deployment(deployment), tmp_path / "out")
    assert states[0] not in (tmp_path / "out" / "mote.h").read_text()


def test_a_stated_rate_is_never_below_the_true_one():
    assert [*map(percentage, (0.02, 0.0199941, 9.99e-6, 0))] == ["2%", "2%", "0.000999%", "0%"]
