import csv
import json

import numpy as np
import pytest

from mdrgen.check.replay.run import replay_log
from mdrgen.common.errors import InputError
from mdrgen.project.compiler import compile_deployment
from mdrgen.project.deployment import load_deployment
from mdrgen.project.output import write_output
from tests.logs.samples import write_log
from tests.support import ROOT, needs, run

pytestmark = needs("cc")

SCHEMATA = """
variable leak.
variable wet.
variable hiss.
p(leak) = 0.3.
leak -> wet.
p(wet | leak) = 0.99.
p(wet | ~leak) = 0.1.
leak -> hiss.
p(hiss | leak) = 0.995.
p(hiss | ~leak) = 0.97.
"""
"""A leak is most likely exactly when it is wet and it hisses."""

DEPLOYMENT = """
model = "m.kb"
[sensors.leak]
column = "Leaking"
[sensors.wet]
thresholds = [1.01]
scale = 100
[sensors.hiss]
cost = 9
failure = 0.01
[[agents]]
name = "pipe"
infer = ["leak"]
sensors = ["wet", "hiss"]
"""


def compiled(tmp_path, deployment=DEPLOYMENT, schemata=SCHEMATA, **settings):
    (tmp_path / "m.kb").write_text(schemata)
    (tmp_path / "d.toml").write_text(deployment)
    write_output(compile_deployment(load_deployment(tmp_path / "d.toml", settings)), tmp_path / "c")
    return tmp_path / "c"


@pytest.mark.parametrize("settings", [{"most_likely": True}, {"alarm": 0.5}, {"bound": 0.05}])
def test_figures_agree_with_a_count_by_row(tmp_path, settings):
    rows = [
        (1.005, "yes", "yes"),
        (1.004, "yes", "yes"),
        (0, "no", "no"),
        (0, "", "no"),
        (5, "no", "no"),
        (5, "", "no"),
        ("", "yes", "no"),
        (0, "yes", ""),
    ]
    log = write_log(
        tmp_path / "l.csv",
        dict(zip(["wet", "hiss", "leaking"], zip(*rows, strict=True), strict=True)),
    )
    replay = replay_log(compiled(tmp_path, **settings), log)
    (agent,) = replay.agents
    assert (replay.rows, agent.promise_kept, agent.failures, agent.outside_model) == (8, True, 0, 1)
    assert (agent.statuses["MDR_OK"], agent.statuses["MDR_NO_READING"], agent.missing) == (7, 1, 1)
    assert (agent.reads, agent.cost, agent.full_cost) == pytest.approx((11 / 8, 35 / 8, 10))
    wet = 0.3 * 0.99 + 0.7 * 0.1
    assert {e.name: (e.rate, e.expected_rate, e.cost) for e in agent.expenses} == {
        "wet": pytest.approx((1, 1, 1)),
        "hiss": pytest.approx((3 / 8, wet, 27 / 8)),
    }
    assert agent.expected_cost == pytest.approx(1 + 9 * wet)
    assert not replay.passed
    assert "no answer on 1 of 8 rows" in agent.reasons[0]
    assert "l.csv:2: '1.005' in column 'wet' is below the threshold 1.01" in replay.notes[0]
    assert agent.changes == 3
    (score,) = agent.scores
    assert (score.model_agreement, score.label_agreement) == (1, 4 / 7)
    assert (score.majority_baseline, score.balanced_accuracy) == (5 / 7, 0.55)
    assert [(own.model_rows, own.label_rows, own.label_agreement) for own in score.classes] == [
        (5, 5, 3 / 5),
        (2, 2, 1 / 2),
    ]


@pytest.mark.parametrize("settings", [{"most_likely": True}, {"bound": 0.1}])
def test_a_risk_is_tested_in_each_situation(tmp_path, settings):
    folder = compiled(tmp_path, risk=0.02, **settings)
    rng = np.random.default_rng(0)
    leak = rng.random(5000) < 0.3
    wet = 2 * (rng.random(5000) < np.where(leak, 0.99, 0.1))
    hiss = rng.random(5000) < np.where(leak, 0.995, 0.97)
    (agent,) = replay_log(folder, write_log(tmp_path / "l.csv", {"wet": wet, "hiss": hiss})).agents
    assert agent.passed
    assert agent.failures > 0
    assert sum(test.rows for test in agent.situations) == 5000

    hiss[:1000] = False
    done = run(
        "replay", folder, write_log(tmp_path / "l.csv", {"wet": wet, "hiss": hiss}), "--json"
    )
    assert (done.returncode, json.loads(done.stdout)["passed"]) == (1, False)
    assert "l.csv:" in done.stderr


def test_c_that_breaks_the_promise_fails(tmp_path):
    folder = compiled(tmp_path, most_likely=True)
    other = tmp_path / "other"
    other.mkdir()
    (other / "m.kb").write_text(SCHEMATA.replace("0.97", "0.99"))
    (other / "d.toml").write_text(DEPLOYMENT)
    write_output(
        compile_deployment(load_deployment(other / "d.toml", {"most_likely": True})), other
    )
    for path in other.glob("*.[ch]"):
        (folder / path.name).write_bytes(path.read_bytes())
    replay = replay_log(folder, write_log(tmp_path / "l.csv", {"wet": [5, 5], "hiss": [1, 0]}))
    assert (replay.passed, replay.agents[0].failures) == (False, 1)
    assert replay.agents[0].first_failure.endswith("l.csv:3")


def test_a_sensor_needs_its_column(tmp_path):
    log = write_log(tmp_path / "l.csv", {"wet": [5], "his": [1]})
    with pytest.raises(InputError, match=r"l\.csv:1: .* no column 'hiss'.* did you mean 'his'"):
        replay_log(compiled(tmp_path), log)


@pytest.mark.slow
def test_the_example_from_log_to_replay(tmp_path):
    example, sensors = ROOT / "examples/occupancy_log", "light,sound,co2,temperature,motion"
    run("fit", example / "training.csv", "--infer", "room", "--sensors", sensors, "-o", tmp_path)
    run("compile", tmp_path / "mdrgen.toml", "--most-likely", "-o", tmp_path / "c")
    done = run("replay", tmp_path / "c", example / "later.csv")
    assert done.returncode == 0
    assert all(words in done.stdout for words in ("288 MDR_OK", "one person", "majority baseline"))
    (score,) = replay_log(tmp_path / "c", example / "later.csv").agents[0].scores
    assert score.label_agreement > 0.93 > 0.7 > score.majority_baseline


@pytest.fixture(scope="module")
def pipe(tmp_path_factory):
    return compiled(tmp_path_factory.mktemp("pipe"), most_likely=True)


def test_one_row_in_a_hundred_may_go_unanswered(pipe, tmp_path):
    logs = [
        write_log(
            tmp_path / f"{gaps}.csv", {"wet": [""] * gaps + [0] * 99, "hiss": [1] * (gaps + 99)}
        )
        for gaps in (1, 2)
    ]
    assert replay_log(pipe, logs[0]).passed
    done = run("replay", pipe, *logs)
    assert done.returncode == 1
    assert "no answer on 3 of 201 rows" in done.stderr


def test_limits_on_recall_and_cost(pipe, tmp_path):
    columns = {"wet": [5, 5, 0, 0], "hiss": [1, 0, 1, 1], "leaking": [1, 1, 0, 0]}
    log = write_log(tmp_path / "l.csv", columns)
    assert replay_log(pipe, log, min_recall={"no": 1, "yes": 0.5}, max_cost=5.5).passed
    done = run("replay", pipe, log, "--min-recall", "0.6", "--max-cost", "5.4")
    assert done.returncode == 1
    assert "recall of 50.00% for 'true'" in done.stderr
    assert "mean cost of 5.5," in done.stderr
    with pytest.raises(InputError, match="names 'ture', but the log's classes are"):
        replay_log(pipe, log, min_recall={"ture": 0.5})
    with pytest.raises(InputError, match="needs labels"):
        replay_log(pipe, write_log(log, {"wet": [5], "hiss": [1]}), min_recall=0.5)


def test_each_row_is_written_as_text_and_never_over_an_input(pipe, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    log, out = tmp_path / "=1+1.csv", tmp_path / "rows.csv"
    log.write_text("5,1,yes\n\n0,1,\nx,1,no\n")
    replay_log(pipe, log.name, columns=["wet", "hiss", "leaking"], missing=["x"], rows_file=out)
    assert list(csv.reader(out.read_text().splitlines())) == [
        ["file", "line", "status", "answer", "label", "reads", "sensors", "cost"],
        ["'=1+1.csv", "1", "MDR_OK", "true", "true", "2", "wet | hiss", "10.0"],
        ["'=1+1.csv", "3", "MDR_OK", "false", "", "1", "wet", "1.0"],
        ["'=1+1.csv", "4", "MDR_NO_READING", "", "false", "1", "wet", "1.0"],
    ]
    for path in (log, pipe / "pipe.c", pipe.parent / "m.kb"):
        with pytest.raises(InputError, match="one of the input files"):
            replay_log(pipe, log, rows_file=path)


def test_a_marker_that_the_c_does_not_know_is_pointed_out(pipe, tmp_path):
    log = write_log(tmp_path / "l.csv", {"wet": [0, 5, -127], "hiss": [1, 1, 1]})
    replay = replay_log(pipe, log)
    assert replay.agents[0].statuses["MDR_NO_READING"] == 1
    assert "add `missing = [-127]`" in replay.notes[-1]


def test_limits_on_errors_give_predicted_recalls_and_do_not_fail(tmp_path):
    log = write_log(tmp_path / "l.csv", {"wet": [0, 5], "hiss": [1, 1], "leaking": [1, 0]})
    (agent,) = replay_log(compiled(tmp_path, errors=0.11), log).agents
    assert (agent.passed, agent.promise_kept) == (True, None)
    for own in agent.scores[0].classes:
        assert own.label_agreement == 0
        assert own.expected_recall >= 0.89


def test_a_peer_is_paid_for_each_request(tmp_path):
    deployment = DEPLOYMENT.replace('["wet", "hiss"]', '["wet"]') + (
        '[[agents]]\nname = "ear"\nsensors = ["hiss"]\n[radio]\ncost = 20\nloss = 0\n'
    )
    folder, out = compiled(tmp_path, deployment, most_likely=True), tmp_path / "rows.csv"
    log = write_log(tmp_path / "l.csv", {"wet": [0, 0, 0, 5], "hiss": [1, 1, 1, 1]})
    (agent,) = replay_log(folder, log, rows_file=out).agents
    assert [(e.kind, e.name, e.price, e.rate) for e in agent.expenses] == [
        ("sensor", "wet", 1, 1),
        ("sensor", "hiss", 0, 0.25),
        ("request", "ear", 29, 0.25),
    ]
    assert sum(e.expected_cost for e in agent.expenses) == pytest.approx(agent.expected_cost)
    assert out.read_text().endswith(",30.0\n")


def test_reading_everything_asks_a_peer_once_however_its_requests_are_split(tmp_path):
    deployment = DEPLOYMENT.replace('sensors = ["wet", "hiss"]', "") + (
        '[[agents]]\nname = "ear"\nsensors = ["wet", "hiss"]\n[radio]\ncost = 2\nloss = 0\n'
    )
    folder = compiled(tmp_path, deployment, most_likely=True)
    log = write_log(tmp_path / "l.csv", {"wet": [0, 5], "hiss": [1, 1]})
    (agent,) = replay_log(folder, log).agents
    assert [e.price for e in agent.expenses if e.kind == "request"] == [2 + 1, 2 + 9]
    assert agent.full_cost == 2 + 1 + 9


def test_derived_signals_pay_for_their_inputs_once_and_restart_at_gaps(tmp_path):
    deployment = """
model = "m.kb"
[sensors.wet]
deviation = "a"
rounds = 4
thresholds = [2]
[sensors.hiss]
difference = ["a", "b"]
thresholds = [0]
[sensors.a]
cost = 2
[sensors.b]
cost = 30
[groups.rail]
sensors = ["a", "b"]
cost = 100
[[agents]]
name = "pipe"
infer = ["leak"]
sensors = ["wet", "hiss"]
"""
    folder = compiled(tmp_path, deployment, most_likely=True)
    columns = {"t": [0, 1, 2, 3, 100, 101], "a": [0, 0, 8, 0, 50, 50], "b": [1] * 6}
    log = write_log(tmp_path / "l.csv", columns)
    replay = replay_log(folder, log, time="t")
    (agent,) = replay.agents
    assert (replay.passed, replay.fresh_starts, agent.changes) == (True, 2, 2)
    assert {e.name: e.rate for e in agent.expenses} == {"a": 1, "rail": 1, "b": 1 / 6}
    assert agent.cost == pytest.approx(102 + 30 / 6)
    assert sum(e.expected_cost for e in agent.expenses) == pytest.approx(agent.expected_cost)
    assert replay_log(folder, log).agents[0].cost == pytest.approx(102 + 30 * 3 / 6)


def test_asking_for_what_a_peer_samples_in_any_case_costs_only_the_request(tmp_path):
    schemata = SCHEMATA + "variable rising.\np(rising) = 0.5.\n"
    deployment = DEPLOYMENT.replace('["wet", "hiss"]', '["hiss"]') + (
        '[[agents]]\nname = "ear"\nsensors = ["wet", "rising"]\n[radio]\ncost = 20\nloss = 0\n'
        '[sensors.rising]\ndeviation = "wet"\nrounds = 4\nthresholds = [1]\n'
    )
    folder = compiled(tmp_path, deployment, schemata, most_likely=True)
    log = write_log(tmp_path / "l.csv", {"wet": [0, 5], "hiss": [1, 1]})
    (agent,) = replay_log(folder, log).agents
    assert [e.price for e in agent.expenses if e.kind == "request"] == [20]
    assert sum(e.expected_cost for e in agent.expenses) == pytest.approx(agent.expected_cost)
