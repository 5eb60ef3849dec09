"""`replay` in closed loop, on a mote whose rules are simple enough to follow by hand."""

import csv

import numpy as np
import pytest

import mdrgen
from mdrgen.learn.read.period import resampled
from tests.logs.samples import write_log
from tests.support import needs, run

pytestmark = needs("cc")

SCHEMATA = """
variable leak.
variable wet.
previous leak -> leak.
p(leak | previous leak) = 0.99.
p(leak | ~previous leak) = 0.01.
leak -> wet.
p(wet | leak) = 0.99.
p(wet | ~leak) = 0.01.
"""

DEPLOYMENT = """
model = "m.kb"
period = "10s"
time_column = "t"
[sensors.wet]
cost = 2
[[agents]]
name = "pipe"
infer = ["leak"]
sensors = ["wet"]
errors = 0.2
wake_cost = 3
change_cost = 100
rules = [
    { step = "look", read = "wet", then = ["dry", "wet"] },
    { step = "dry", answer = "false", sleep = 4, next = "look" },
    { step = "wet", answer = "true", sleep = 1, next = "look" },
]
"""

LEAK = [0, 0, 0, 0, 0, 1, 1, 1, 1, 1, 0, 0, 1, 1]
WET = [0, 1, 0, 0, 0, 1, 1, 1, 1, 1, 0, 0, 1, 1]
TIMES = [*range(0, 120, 10), 5, 15]
"""The clock steps back while the mote sleeps, so it starts afresh in row 12."""

AWAKE = [0, 4, 8, 9, 10, 12, 13]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    work = tmp_path_factory.mktemp("pipe")
    (work / "m.kb").write_text(SCHEMATA)
    (work / "d.toml").write_text(DEPLOYMENT)
    mdrgen.write_output(mdrgen.compile_deployment(mdrgen.load_deployment(work / "d.toml")), work)
    return work


def test_sleeps_delays_and_changes_are_counted(folder, tmp_path):
    log = write_log(tmp_path / "l.csv", {"t": TIMES, "wet": WET, "leak": LEAK})
    replay = mdrgen.replay_log(folder, log, rows_file=tmp_path / "rows.csv")
    rows = list(csv.DictReader((tmp_path / "rows.csv").read_text().splitlines()))
    assert [n for n, row in enumerate(rows) if row["awake"] == "1"] == AWAKE
    assert [n for n, row in enumerate(rows) if row["answer"] == "true"] == [8, 9, 12, 13]
    (agent,) = replay.agents
    assert (replay.passed, replay.fresh_starts, agent.changes, agent.wakes) == (True, 2, 2, 0.5)
    assert agent.cost == pytest.approx((7 * 5 + 2 * 100) / 14)
    assert sum(float(row["cost"]) for row in rows) == 7 * 5 + 2 * 100
    assert sum(e.expected_cost for e in agent.expenses) == pytest.approx(agent.expected_cost)
    leak = agent.scores[0].classes[1]
    assert (leak.label_agreement, leak.spells.count, leak.spells.mean_delay) == (4 / 7, 2, 1.5)
    printed = run("replay", folder, log).stdout
    assert "mean delay" in printed
    assert "15s" in printed


def test_a_log_with_another_period_is_resampled(folder, tmp_path):
    columns = {"t": range(0, 120, 2), "wet": np.repeat(WET[:12], 5)}
    replay = mdrgen.replay_log(folder, write_log(tmp_path / "l.csv", columns))
    assert (replay.rows, replay.rounds, replay.agents[0].wakes) == (60, 12, 5 / 12)


def test_a_slow_log_holds_each_row_until_the_next():
    seconds, fresh = np.array([0, 25, 50, 1000, 1025.0]), np.array([1, 0, 0, 1, 0], bool)
    rows, starts = resampled(seconds, fresh, 25, 10)
    assert rows.tolist() == [0, 0, 0, 1, 1, 2, 2, 2, 3, 3, 3, 4, 4]
    assert np.flatnonzero(starts).tolist() == [0, 8]
