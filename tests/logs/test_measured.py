"""The figures of a fit come from rows that guided no choice, and later rows bear them out."""

import tomllib
from collections import Counter

import numpy as np
import pytest

import mdrgen
from mdrgen.learn.fit import discover
from mdrgen.program.interpreter import Interpreter
from tests.logs.samples import write_log
from tests.support import run

ROWS = np.arange(800)
TIME = {"time": 60 * ROWS}


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def fit(tmp_path, columns, **options):
    log, time = write_log(tmp_path / "log.csv", columns), "time" if "time" in columns else None
    return mdrgen.fit_logs(log, tmp_path / "fit", infer="label", time=time, **options)


def noisy(rng, signal):
    return (signal + rng.normal(size=len(signal))).round(2)


@pytest.mark.slow
def test_the_figure_for_independent_rows_is_near_the_true_one(tmp_path, rng):
    label = rng.integers(0, 2, 2000)
    found = fit(tmp_path, {"x": noisy(rng, 2 * label), "label": label}).validation
    low, high = found.range
    assert found.method == "other rows"
    assert 0.78 < low < 0.8413 < high < 0.9  # The best threshold is one deviation from each mean.


def test_choosing_among_columns_of_noise_gains_nothing(tmp_path, rng):
    columns = {f"n{n}": rng.normal(size=80).round(2) for n in range(20)}
    found = fit(tmp_path, columns | {"label": rng.integers(0, 2, 80)})
    assert found.validation.range[0] < 0.5
    assert found.validation.balanced_accuracy < max(each.accuracy for each in found.designs) - 0.03


@pytest.mark.slow
@pytest.mark.parametrize("time", [TIME, {}], ids=["with times", "without"])
def test_a_baseline_that_keeps_moving_is_not_interpolated(tmp_path, rng, time):
    label = rng.integers(0, 2, len(ROWS))
    heat = noisy(rng, 10 * label + 30 * (ROWS // 100))
    found = fit(tmp_path, time | {"heat": heat, "label": label}, derived=False).validation
    assert found.method.startswith("later")
    assert found.balanced_accuracy < 0.65  # Shuffled rows give over 0.9, and later ones 0.5.


@pytest.mark.parametrize("time", [TIME, {}], ids=["with times", "without"])
def test_a_class_with_one_spell_is_not_validated(tmp_path, rng, time):
    label = np.where((ROWS >= 500) & (ROWS < 518), "leak", "dry")
    found = fit(tmp_path, time | {"flow": noisy(rng, 30 * (label == "leak")), "label": label})
    leak = found.validation.classes[1]
    assert (leak.rows, leak.spells, leak.recall) == (18, 1, None)
    assert found.validation.range[0] < 0.55 < found.validation.balanced_accuracy < 0.95
    assert "cannot validate 'leak'" in "\n".join(found.notes)


def test_the_range_narrows_with_spells_and_not_with_rows(tmp_path, rng):
    lows = []
    for length in (200, 10):
        label = ROWS // length % 2
        found = fit(tmp_path, {"x": noisy(rng, 30 * label), "label": label}).validation
        assert [own.spells for own in found.classes] == [400 // length] * 2
        lows.append(found.range[0])
    assert lows[0] < 0.85 < 0.97 < lows[1]


def test_groups_are_held_out_whole(tmp_path, rng):
    cow = rng.permutation(ROWS) % 16
    columns = {"gait": noisy(rng, 30 * cow), "label": cow % 2}
    assert fit(tmp_path, columns).validation.balanced_accuracy > 0.95
    found = fit(tmp_path, columns | {"cow": cow}, hold_out_by="cow")
    assert found.validation.method == "other groups"
    assert found.validation.balanced_accuracy < 0.6
    assert tomllib.loads(found.files["mdrgen.toml"])["log"] == {"hold_out_by": "cow"}


def test_a_group_for_each_class_is_learned_but_not_validated(tmp_path, rng):
    label = ROWS // 400
    columns = {"pump": label, "shake": noisy(rng, 30 * label), "label": label}
    found = fit(tmp_path, columns, hold_out_by="pump")
    assert [sensor.name for sensor in found.sensors] == ["shake"]
    assert found.sensors[0].thresholds
    assert [own.recall for own in found.validation.classes] == [None, None]
    assert "in several groups" in "\n".join(found.notes)


@pytest.mark.slow
def test_a_trial_mote_learns_only_whole_spells_from_before_its_rows(tmp_path, monkeypatch, rng):
    label, seen, learn = ROWS // 50 % 2, [], discover._learn

    def spy(data, *rest):
        seen.append(data.columns[0].raw % 8000 // 10)
        return learn(data, *rest)

    monkeypatch.setattr(discover, "_learn", spy)
    marked = 8000 * rng.integers(0, 2, len(ROWS)) + 10 * ROWS + rng.integers(0, 10, len(ROWS))
    found = fit(tmp_path, TIME | {"x": marked, "label": label}, derived=False)
    _, first, *others = seen
    assert len(others) == 2
    assert all((np.diff(rows) > 0).all() and rows.max() < 750 for rows in (first, *others))
    scored = len(ROWS) - found.validation.measured.rounds
    assert scored % 50 == 0
    assert len(first) < scored  # The rows beside the cut are on neither side.


@pytest.mark.slow
def test_the_command_prints_no_score_of_the_choice_as_an_accuracy(tmp_path, rng):
    label = rng.integers(0, 2, 300)
    columns = {"rough": noisy(rng, label), "fine": noisy(rng, 3 * label), "label": label}
    log = write_log(tmp_path / "log.csv", columns)
    output = run("fit", log, "--infer", "label", "--cost", "fine=50", "-o", tmp_path).stdout
    measured = tomllib.loads((tmp_path / "mdrgen.toml").read_text())["agents"][0]["measured"]
    assert "%" not in output.partition("\nclass ")[0]
    assert f"expect a balanced accuracy of {measured['balanced_accuracy']:.1%}" in output


def test_each_answer_counts_the_rows_that_come_to_it(tmp_path, rng):
    label = 1 * (rng.random(len(ROWS)) < 0.25)
    level = np.where(label, rng.choice([0, 20], len(ROWS)), 10) + rng.integers(0, 3, len(ROWS))
    door = np.where(label ^ (rng.random(len(ROWS)) < 0.03), "open", "shut")
    label ^= rng.random(len(ROWS)) < 0.02
    fit(tmp_path, {"level": level, "door": door, "label": label}, costs={"door": 5})
    deployment = mdrgen.load_deployment(tmp_path / "fit/mdrgen.toml", {"bound": 0.05})
    program = deployment.fitted_program(agent := deployment.agents[0])
    doors = np.array([deployment.sensors["door"].states.index(state) for state in door])
    assert [spec.name for spec in program.inputs] == ["level", "door"]
    for levels, leaves in ((level, 3), (np.full(len(ROWS), -(2**31)), 2)):
        raw, fresh = np.column_stack([levels, doors]), np.ones(len(ROWS), bool)
        codes = Interpreter(program).run(raw, fresh)[0].answers[:, 1]
        assert len(set(codes)) == leaves
        for code in set(codes):
            counts = Counter(label[codes == code])
            assert (counts[0], counts[1]) in [rule.rows for rule in agent.rules]
            assert code / 255 == pytest.approx(label[codes == code].mean(), abs=0.01)
