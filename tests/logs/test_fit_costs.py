"""Costs, budgets, derived signals, sleep and second sensors, through the generated C."""

import numpy as np
import pytest

import mdrgen
from mdrgen.common.errors import InputError, PromiseError
from tests.logs.samples import write_log

ROWS = 3000


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def label():
    return np.arange(ROWS) // 100 % 3 // 2


def built(tmp_path, columns, **options):
    """Fit and compile; return the fit, and a function that replays these or other columns."""
    log = write_log(tmp_path / "log.csv", columns)
    fit = mdrgen.fit_logs(log, tmp_path / "fit", infer="label", **options)
    deployment = mdrgen.load_deployment(tmp_path / "fit/mdrgen.toml")
    mdrgen.write_output(mdrgen.compile_deployment(deployment), tmp_path / "c")

    def replay(**changed):
        return mdrgen.replay_log(tmp_path / "c", write_log(log, columns | changed)).agents[0]

    return fit, replay


def flipped(rng, label, share):
    return label ^ (rng.random(len(label)) < share)


def recall(agent):
    return agent.scores[0].balanced_accuracy


def test_the_cheaper_of_two_like_sensors_is_read_and_the_other_backs_it_up(tmp_path, rng, label):
    columns = {"co2": label, "light": label, "noise": rng.integers(0, 2, ROWS), "label": label}
    fit, replay = built(tmp_path, columns, costs={"*": 2, "co2": 50}, wake_cost=3)
    assert {s.name: s.cost for s in fit.sensors} == {"co2": 50, "light": 2}
    assert (replay().cost, recall(replay())) == (5, 1)
    broken = replay(light=[""] * ROWS)
    assert (broken.cost, recall(broken)) == (55, 1)


def test_a_budget_buys_the_best_design_that_it_can(tmp_path, rng, label):
    columns = {"rough": flipped(rng, label, 0.15), "fine": label, "label": label}
    log, costs = write_log(tmp_path / "a.csv", columns), {"fine": 100}
    for budget, least, most in ((200, 1, 1), (5, 0.82, 0.88)):
        fit = mdrgen.fit_logs(log, infer="label", costs=costs, budget=budget)
        assert least <= fit.validation.balanced_accuracy <= most
        assert fit.validation.expected_cost <= budget
    assert [design.cost for design in fit.designs] == sorted(design.cost for design in fit.designs)
    with pytest.raises(PromiseError, match=r"raise it to 1\.1, or give --time"):
        mdrgen.fit_logs(log, infer="label", costs=costs, budget=0.5)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"costs": {"lihgt": 1}}, "light"),
        ({"costs": {"light": -1}}, "the cost of light must be a number"),
        ({"budget": float("nan")}, "the budget must be a number"),
        ({"time": "label"}, "cannot be the time too"),
        ({"sensors": ["label"]}, "cannot be a sensor too"),
    ],
)
def test_bad_options_are_named(tmp_path, label, options, message):
    log = write_log(tmp_path / "a.csv", {"light": label, "label": label})
    with pytest.raises(InputError, match=message):
        mdrgen.fit_logs(log, infer="label", **options)


@pytest.mark.usefixtures("no_trials")
def test_a_second_sensor_survives_a_changed_habit(tmp_path, rng, label):
    sound = label * (rng.random(ROWS) < 0.7)
    _, replay = built(
        tmp_path, {"light": label, "sound": sound, "label": label}, second_sensor=True
    )
    assert recall(replay()) == 1
    assert recall(replay(light=label * 0)) == pytest.approx(0.85, abs=0.02)


@pytest.mark.usefixtures("no_trials")
def test_the_difference_of_two_probes_is_found_unless_it_is_forbidden(tmp_path, rng, label):
    weather = rng.integers(0, 300, ROWS) / 10
    columns = {"t_in": (weather + 2 * label).round(1), "t_out": weather, "label": label}
    fit, replay = built(tmp_path, columns)
    assert [s.signal.inputs for s in fit.sensors if s.signal] == [("t_in", "t_out")]
    assert "--no-derived" in fit.notes[-1]
    assert recall(replay(t_in=(weather + 50 + 2 * label).round(1), t_out=weather + 50)) == 1
    plain = mdrgen.fit_logs(tmp_path / "log.csv", infer="label", derived=False)
    assert not any(sensor.signal for sensor in plain.sensors)


@pytest.mark.usefixtures("no_trials")
def test_a_deviation_sees_through_drift(tmp_path, rng):
    label = (np.arange(ROWS) % 60 >= 52).astype(int)
    heat = np.cumsum(rng.normal(0.03, 0.05, ROWS)) + 3 * label
    columns = {"time": np.arange(ROWS) * 10, "heat": heat.round(2), "label": label}
    fit, replay = built(tmp_path, columns, time="time")
    assert [s.signal.kind for s in fit.sensors if s.signal] == ["deviation"]
    later = replay(heat=(heat + 500).round(2))
    assert recall(later) > 0.97
    assert later.cost == pytest.approx(later.expected_cost) == 1


@pytest.mark.slow
@pytest.mark.usefixtures("no_trials")
def test_with_time_a_mote_sleeps_and_holds_within_its_budget(tmp_path, rng):
    label = np.arange(8000) // 500 % 2
    pir = label * (rng.random(8000) < 0.6)
    columns = {"time": np.arange(8000) * 30, "pir": pir, "label": label}
    fit, replay = built(tmp_path, columns, time="time", wake_cost=3, budget=1)
    assert 'period = "30s"' in fit.files["mdrgen.toml"]
    agent = replay()
    assert recall(agent) > 0.95  # The sensor alone gives 0.8.
    assert agent.cost <= 1
    assert agent.expected_cost == pytest.approx(agent.cost, rel=0.25)
    assert [d.cost for d in fit.designs if d.chosen] == [pytest.approx(agent.cost)]
    assert mdrgen.verify_output(tmp_path / "c").tables
