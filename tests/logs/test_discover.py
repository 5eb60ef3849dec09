import os
import tomllib

import numpy as np
import pytest

from mdrgen.common.errors import InputError
from mdrgen.project.compiler import compile_deployment
from mdrgen.project.deployment import load_deployment
from mdrgen.project.fit.run import fit_logs
from tests.logs.samples import write_log
from tests.support import ROOT, run


def fit(tmp_path, label, **columns):
    log = write_log(tmp_path / "log.csv", {**columns, "label": label})
    return fit_logs(log, tmp_path / "fit", infer="label", sensors=list(columns))


def episodes(rng, rows, share=0.3):
    return np.repeat(rng.random(rows // 20) < share, 20).astype(int)


def chosen(found):
    return {sensor.name: sensor.thresholds for sensor in found.sensors}


def test_one_sensor_and_a_round_threshold_are_enough(tmp_path):
    rng = np.random.default_rng(0)
    label = episodes(rng, 2000)
    found = fit(
        tmp_path,
        label,
        noise=rng.normal(size=2000),
        weak=label + rng.normal(size=2000),
        light=np.round(rng.uniform(0, 180, 2000) + 400 * label, 2),
    )
    assert chosen(found) == {"light": ("300",)}
    assert found.validation.accuracy > 0.99


def test_sensors_that_only_tell_together_are_found(tmp_path):
    values = np.random.default_rng(0).integers(0, 100, (6, 2000))
    label = ((values[1] >= 40) ^ (values[4] >= 50)).astype(int)
    found = fit(tmp_path, label, **dict(zip("abcdef", values, strict=True)))
    assert chosen(found).keys() == {"b", "e"}
    assert found.validation.accuracy > 0.97


@pytest.mark.usefixtures("no_trials")
def test_a_rare_class_with_one_episode_gets_its_threshold(tmp_path):
    rng = np.random.default_rng(0)
    label = episodes(rng, 40_000)
    label[100:500] = 2
    found = fit(tmp_path, label, heat=np.round(10 * label + rng.random(40_000) * 4, 1))
    assert [float(threshold) // 10 for threshold in chosen(found)["heat"]] == [0, 1]


def test_fifty_faults_in_thirty_thousand_rows_keep_their_column(tmp_path):
    rng = np.random.default_rng(0)
    label = np.zeros(30_000, int)
    label[rng.choice(30_000, 50, replace=False)] = 1
    found = fit(tmp_path, label, noise=rng.integers(0, 9, 30_000), trip=label)
    assert chosen(found).keys() == {"trip"}
    assert [(c.rows, c.recall) for c in found.validation.classes] == [(29_950, 1), (50, 1)]


def test_plain_accuracy_gives_up_a_rare_class_and_says_so(tmp_path):
    rng = np.random.default_rng(0)
    label = (rng.random(3000) < 0.03).astype(int)
    log = write_log(tmp_path / "a.csv", {"hint": label | (rng.random(3000) < 0.2), "y": label})
    assert fit_logs(log, infer="y").validation.balanced_accuracy == pytest.approx(0.9, abs=0.02)
    plain = fit_logs(log, tmp_path, infer="y", balanced=False)
    assert plain.validation.accuracy == plain.validation.majority
    assert "nothing beats guessing" in plain.notes[0]
    assert "'1' of 'y' is never answered" in plain.notes[1]


def test_rows_sorted_by_class_are_shuffled_for_validation(tmp_path):
    label = np.arange(300) // 100
    found = fit(tmp_path, label, x=label * 10 + np.random.default_rng(0).integers(0, 8, 300))
    assert (found.validation.method, found.validation.accuracy) == ("other rows", 1)


def test_noise_gets_no_thresholds_where_the_good_sensor_has_gaps(tmp_path):
    rng = np.random.default_rng(0)
    label = episodes(rng, 200, 0.5)
    temp = np.where(np.arange(200) % 10, 20 + 10 * label + rng.integers(0, 3, 200), -127)
    found = fit(tmp_path, label, temp=temp, rh=rng.integers(30, 70, 200))
    assert [(s.name, s.missing) for s in found.sensors] == [("temp", (-127,))]


@pytest.mark.usefixtures("no_trials")
def test_a_steady_column_beats_a_sharper_one_that_wanders(tmp_path):
    rng, label = np.random.default_rng(0), np.arange(3000) // 50 % 2
    wandering = 10 * label + np.linspace(0, 8, 3000) + rng.normal(0, 0.1, 3000)
    found = fit(tmp_path, label, wandering=wandering, steady=4 * label + rng.normal(size=3000))
    assert tomllib.loads(found.files["mdrgen.toml"])["agents"][0]["rules"][0]["read"] == "steady"


@pytest.mark.slow
def test_a_slow_reading_that_causes_the_label_is_not_taken_for_drift(tmp_path):
    rng = np.random.default_rng(5)
    decay = 0.06 * 0.998 ** np.arange(2000)
    a, b, c = (np.convolve(rng.normal(size=6000), decay, "valid").round(3) for _ in range(3))
    found = fit(tmp_path, 1 * ((a > np.median(a)) & (b < np.quantile(b, 0.7))), a=a, b=b, c=c)
    assert found.validation.balanced_accuracy > 0.98


@pytest.mark.slow
def test_a_tree_outgrows_the_usual_size_where_many_classes_need_it(tmp_path):
    rng = np.random.default_rng(0)
    a, b, c = rng.integers(0, 6, (3, 3000))
    found = fit(tmp_path, rng.integers(0, 40, (6, 6, 6))[a, b, c], a=a, b=b, c=c)
    assert found.validation.balanced_accuracy > 0.98


def test_a_log_of_two_regimes_is_learned(tmp_path):
    rng = np.random.default_rng(0)
    label = np.zeros(3000, int)
    label[700:730] = label[2200:2230] = 1
    damp = 20 * (np.arange(3000) >= 1500) + 10 * label + np.round(4 * rng.random(3000), 1)
    found = fit(tmp_path, label, damp=damp, noise=rng.random(3000))
    assert chosen(found).keys() == {"damp"}
    assert chosen(found)["damp"] == ("7", "17", "27")


@pytest.mark.usefixtures("no_trials")
def test_constant_clock_and_free_text_columns_are_left_out_with_notes(tmp_path):
    rng = np.random.default_rng(0)
    label = np.arange(600) // 300
    found = fit(
        tmp_path,
        label,
        row=np.arange(600),
        same=np.ones(600),
        blank=[""] * 600,
        stamp=[f"T{row}" for row in range(600)],
        real=2 * label + rng.normal(size=600),
    )
    assert chosen(found).keys() == {"real"}
    assert all(any(f"'{n}'" in note for note in found.notes) for n in ("row", "same", "stamp"))


@pytest.mark.parametrize(
    "names", [("Temp (C)", "a=b", "état"), ('x{R} "*/', "p", "1st"), ("t(a,b)", "%\\", "int")]
)
@pytest.mark.usefixtures("no_trials")
def test_any_names_compile_as_they_stand(tmp_path, names):
    rng = np.random.default_rng(0)
    first, second = rng.integers(-50, 50, (2, 300)) / 1e6
    columns = dict(zip(names, [first, second, ((first > 0) & (second < 0)) * 1], strict=True))
    fit_logs(
        write_log(tmp_path / "a log.csv", columns), tmp_path, infer=names[2], sensors=names[:2]
    )
    for settings in ({}, {"bound": 0.05}, {"most_likely": True}, {"alarm": 0.5}):
        build = compile_deployment(load_deployment(tmp_path / "mdrgen.toml", settings))
        program, evidence = build.motes[0].program, build.motes[0].solution.evidence
        assert [spec.column for spec in program.inputs] == [*names[:2]]
        assert evidence.guarantee == ("none" if settings else "measured")


@pytest.mark.parametrize(
    ("label", "message"),
    [
        (["a"] * 100, "has only 'a'"),
        ([""] * 100, "has no values"),
        (np.arange(100) / 7, "has 100 different values"),
    ],
)
def test_a_label_must_have_a_few_states(tmp_path, label, message):
    with pytest.raises(InputError, match=message):
        fit(tmp_path, label, x=np.arange(100) % 7)
    assert not (tmp_path / "fit").exists()


@pytest.mark.slow
def test_tiny_logs_fit_or_say_why(tmp_path):
    rng, fitted = np.random.default_rng(0), 0
    for _ in range(12):
        rows = rng.integers(2, 12)
        label, x, y = (rng.choice(["", "0", "1", "2.5"], rows) for _ in range(3))
        try:
            fit(tmp_path, label, x=x, y=y, z=rng.choice(["", "a", "b"], rows))
        except InputError:
            continue
        (mote,) = compile_deployment(load_deployment(tmp_path / "fit/mdrgen.toml")).motes
        fitted += 1
        assert mote.solution.evidence.guarantee == "measured"
    assert fitted > 5


@pytest.mark.usefixtures("no_trials")
def test_only_a_fits_own_untouched_files_are_overwritten(tmp_path):
    log = write_log(tmp_path / "log.csv", {"x": [0, 1] * 9, "y": [0, 1] * 9})
    arguments = {"infer": "y", "sensors": ["x"]}
    toml = tmp_path / "mdrgen.toml"
    toml.write_text("mine")
    with pytest.raises(InputError, match="was not written by"):
        fit_logs(log, tmp_path, **arguments)
    assert toml.read_text() == "mine"
    fit_logs(log, tmp_path, force=True, **arguments)
    fit_logs(log, tmp_path, **arguments)
    toml.write_text(toml.read_text() + "# tuned\n")
    with pytest.raises(InputError, match=r"mdrgen\.toml: has been edited"):
        fit_logs(log, tmp_path, **arguments)


@pytest.mark.slow
def test_the_command_is_repeatable_and_says_what_it_chose(tmp_path):
    log = ROOT / "examples/occupancy_log/training.csv"
    for seed in "12":
        arguments = ["--infer", "ROOM", "--sensors", "light, s*", "-o", tmp_path / seed]
        done = run("fit", log, *arguments, env=os.environ | {"PYTHONHASHSEED": seed})
        assert done.returncode == 0
    assert (tmp_path / "1/mdrgen.toml").read_bytes() == (tmp_path / "2/mdrgen.toml").read_bytes()
    (agent,) = tomllib.loads((tmp_path / "1/mdrgen.toml").read_text())["agents"]
    assert agent["infer"] == ["room"]
    assert all(word in done.stdout for word in [*agent["sensors"], "Validation"])
