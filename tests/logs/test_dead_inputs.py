"""A fitted mote with a silent input decides from the others, or says that it cannot."""

import csv

import numpy as np
import pytest

import mdrgen
from tests.logs.samples import write_log
from tests.support import needs

pytestmark = [needs("cc"), pytest.mark.usefixtures("no_trials")]

ROWS = 2400
LABEL = np.arange(ROWS) // 100 % 3 // 2
TIME = {"time": np.arange(ROWS) * 10}


class Mote:
    """The C that `fit` and `compile` make of some columns."""

    def __init__(self, folder, columns, **options):
        self.folder, self.columns = folder, columns
        log, time = write_log(folder / "log.csv", columns), "time" if "time" in columns else None
        self.fit = mdrgen.fit_logs(log, folder, infer="label", time=time, **options)
        build = mdrgen.compile_deployment(mdrgen.load_deployment(folder / "mdrgen.toml"))
        mdrgen.write_output(build, folder / "c")

    def run(self, *silent, rows=slice(None)):
        """Replay with these cells empty. Return the figures, and each row's answer or status."""
        columns = {name: np.array(column, object) for name, column in self.columns.items()}
        for name in silent:
            columns[name][rows] = ""
        log, answers = write_log(self.folder / "later.csv", columns), self.folder / "rows.csv"
        (agent,) = mdrgen.replay_log(self.folder / "c", log, rows_file=answers).agents
        lines = csv.DictReader(answers.read_text().splitlines())
        return agent, [
            row["answer"] if row["status"] == "MDR_OK" else row["status"] for row in lines
        ]

    def accuracy(self, *silent, rows=slice(None)):
        return self.run(*silent, rows=rows)[0].scores[0].balanced_accuracy


def noisy(rng, signal):
    return (signal + rng.normal(size=ROWS)).round(2)


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture(scope="module")
def leak(tmp_path_factory):
    rng = np.random.default_rng(1)
    columns = {"strip": noisy(rng, 20 * LABEL), "sound": noisy(rng, 3 * LABEL)}
    columns |= {"draught": noisy(rng, 0), "label": LABEL}
    return Mote(tmp_path_factory.mktemp("leak"), TIME | columns)


@pytest.mark.parametrize("start", [0, 150, 201, 250])
def test_a_mote_decides_from_its_other_input_whenever_the_first_dies(leak, start):
    agent, answers = leak.run("strip", rows=slice(start, None))
    assert agent.scores[0].balanced_accuracy > 0.9
    assert set(answers) == {"0", "1"}
    assert agent.cost <= 2


def test_with_no_input_left_there_is_no_answer(leak):
    assert [sensor.name for sensor in leak.fit.sensors] == ["strip", "sound"]
    assert set(leak.run("strip", "sound")[1]) == {"MDR_NO_READING"}
    assert set(leak.run("strip", "sound", rows=slice(230, None))[1][260:]) == {"MDR_NO_READING"}
    assert mdrgen.verify_output(leak.folder / "c").tables


def test_short_gaps_change_no_answer_although_the_fallback_is_noisy(leak):
    gaps = (np.arange(ROWS) % 5 < 2) & (np.arange(ROWS) % 100 >= 30)
    agent, _ = leak.run("strip", rows=gaps)
    assert agent.missing > 100
    assert agent.changes == leak.run()[0].changes == 15


@pytest.mark.parametrize("time", [TIME, {}], ids=["with a period", "without"])
def test_a_lone_sensor_is_not_backed_up_by_noise_or_by_the_usual_class(tmp_path, rng, time):
    wandering = rng.normal(size=ROWS).cumsum().round(1)
    columns = {"strip": noisy(rng, 20 * LABEL), "noise": noisy(rng, 0), "wandering": wandering}
    mote = Mote(tmp_path, time | columns | {"label": LABEL})
    assert set(mote.run("strip")[1]) == {"MDR_NO_READING"}
    assert mdrgen.verify_output(tmp_path / "c").tables


@pytest.mark.slow
def test_every_input_of_a_tree_has_a_fallback(tmp_path, rng):
    warm, wet = np.arange(ROWS) // 100 % 2, np.arange(ROWS) // 150 % 2
    columns = {"temp": noisy(rng, 20 * warm), "rh": noisy(rng, 20 * wet), "label": 2 * warm + wet}
    columns |= {"fan": noisy(rng, 4 * warm), "drip": noisy(rng, 4 * wet)}
    mote = Mote(tmp_path, TIME | columns)
    assert all(mote.accuracy(name) > 0.9 for name in ("temp", "rh", "fan", "drip"))
    assert set(mote.run("temp", "rh", "fan", "drip")[1]) == {"MDR_NO_READING"}


def test_an_input_that_tells_nothing_alone_gives_no_answer(tmp_path, rng):
    one, other = rng.integers(0, 2, (2, ROWS))
    label = one ^ other
    mote = Mote(tmp_path, {"one": one, "other": other, "label": label})
    assert mote.accuracy() == 1
    assert {*mote.run("one")[1], *mote.run("other")[1]} == {"MDR_NO_READING"}


def test_the_input_of_a_moving_average_may_die(tmp_path, rng):
    label = (np.arange(ROWS) % 60 >= 40).astype(int)
    heat = (np.cumsum(rng.normal(0.03, 0.05, ROWS)) + 6 * label).round(2)
    columns = {"heat": heat, "hum": noisy(rng, 2 * label), "label": label}
    mote = Mote(tmp_path, TIME | columns)
    assert any(sensor.signal and sensor.signal.inputs == ("heat",) for sensor in mote.fit.sensors)
    assert mote.accuracy("heat") > 0.75
    assert mote.accuracy("heat", rows=slice(45, None)) > 0.75
    assert set(mote.run("heat", "hum")[1]) == {"MDR_NO_READING"}


def test_either_input_of_a_difference_may_die(tmp_path, rng):
    weather = (rng.uniform(-50, 50, ROWS) * (rng.random(ROWS) < 0.5)).round(1)
    columns = {"t_in": (weather + 2 * LABEL).round(1), "t_out": (weather - 2 * LABEL).round(1)}
    mote = Mote(tmp_path, columns | {"label": LABEL})
    assert any(sensor.signal for sensor in mote.fit.sensors)
    assert min(mote.accuracy("t_in"), mote.accuracy("t_out")) > 0.7  # Half of the rows are a guess.
    assert set(mote.run("t_in", "t_out")[1]) == {"MDR_NO_READING"}


@pytest.mark.parametrize("time", [TIME, {}], ids=["with a period", "without"])
@pytest.mark.parametrize("silent_class", [0, 1])
def test_gaps_in_one_class_are_a_sign_of_it(tmp_path, rng, time, silent_class):
    gaps = (silent_class == LABEL) & (rng.random(ROWS) < 0.5)
    distance = np.where(gaps, "", noisy(rng, 20 * LABEL))
    mote = Mote(tmp_path, time | {"distance": distance, "label": LABEL})
    agent, _ = mote.run()
    assert agent.scores[0].balanced_accuracy > 0.98
    assert "only some classes have gaps in 'distance'" in "\n".join(mote.fit.notes)


@pytest.mark.parametrize("spread", [0, 1])
def test_gaps_may_be_all_that_tells_a_rare_class(tmp_path, rng, spread):
    label = (np.arange(ROWS) >= ROWS - 10).astype(int)
    echo = np.where(label, "", (5 + spread * rng.normal(size=ROWS)).round(1))
    assert Mote(tmp_path, {"echo": echo, "noise": noisy(rng, 0), "label": label}).accuracy() == 1


def test_one_outage_is_no_sign_of_the_class_that_it_fell_in(tmp_path, rng):
    strip = np.where(np.arange(ROWS) // 150 == 2, "", noisy(rng, 20 * LABEL))
    columns = {"strip": strip, "sound": noisy(rng, 3 * LABEL), "label": LABEL}
    assert Mote(tmp_path, TIME | columns).accuracy("strip") > 0.9


def test_replay_accepts_the_gaps_that_fit_saw_in_a_lone_sensor_but_not_its_death(tmp_path, rng):
    strip = np.where(rng.random(ROWS) < 0.1, "", noisy(rng, 20 * LABEL))
    mote = Mote(tmp_path, {"strip": strip, "label": LABEL})
    agent, answers = mote.run()
    assert agent.passed
    assert answers == np.where(strip == "", "MDR_NO_READING", LABEL.astype(str)).tolist()
    assert not mote.run("strip")[0].passed


def test_fallbacks_grow_with_the_number_of_classes(tmp_path, rng):
    label = rng.integers(0, 16, ROWS)
    columns = {"fine": noisy(rng, 20 * label), "rough": noisy(rng, 5 * rng.permutation(16)[label])}
    assert Mote(tmp_path, columns | {"label": label}).accuracy("fine") > 0.95
