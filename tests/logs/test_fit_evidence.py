"""`fit` concludes only what a log's recordings, spells and labels can show."""

import numpy as np
import pytest

from mdrgen import fit_logs
from mdrgen.common.errors import InputError, PromiseError
from tests.logs.samples import write_log

ROWS = np.arange(1000)


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def fit(tmp_path, columns, **options):
    log = write_log(tmp_path / "log.csv", columns)
    return fit_logs(log, infer="label", time="time" if "time" in columns else None, **options)


def inputs(found):
    return {sensor.name for sensor in found.sensors if not sensor.signal}


def recordings(rng, label, length=120):
    """Columns in which the clock jumps by hours after every `length` rows."""
    rows = np.arange(len(label))
    hum = (4 * label + rng.normal(size=len(label))).round(2)
    return {"time": 10 * rows + 7200 * (rows // length), "hum": hum, "label": label}


def test_recordings_of_one_class_each_give_no_sleep_debounce_or_average(tmp_path, rng):
    columns = recordings(rng, np.arange(1200) // 120 % 2)
    found = fit(tmp_path, columns)
    assert {(c.sleep, c.patience) for c in found.validation.classes} == {(1, 1)}
    assert not any(sensor.signal for sensor in found.sensors)
    assert found.validation.balanced_accuracy == pytest.approx(0.977, abs=0.01)  # Two deviations.
    assert "does not sleep" in "\n".join(found.notes)
    with pytest.raises(PromiseError, match="or log changes of class"):
        fit(tmp_path, columns, budget=0.5)


@pytest.mark.usefixtures("no_trials")
def test_only_the_recordings_with_changes_set_the_sleep(tmp_path, rng):
    label = np.append(np.arange(12_000) // 120 % 2, np.arange(120) // 15 % 2)
    columns = recordings(rng, label)
    found = fit(tmp_path, columns | {"hum": columns["hum"] + 10 * label})
    assert max(own.sleep for own in found.validation.classes) <= 3


@pytest.mark.parametrize("time", [{"time": 600 * ROWS}, {}], ids=["with times", "without"])
@pytest.mark.parametrize("spell", [(750, 1000), (0, 100), (400, 600)])
@pytest.mark.usefixtures("no_trials")
def test_a_falling_battery_is_not_believed_on_one_spell(tmp_path, rng, time, spell):
    label = ((spell[0] <= ROWS) & (spell[1] > ROWS)).astype(int)
    battery = 3.2 - 0.2 * ROWS / 1000 - 0.1 * (ROWS / 1000) ** 3 + rng.normal(0, 0.003, 1000)
    columns = {"battery": battery.round(3), "shake": (2 * label + rng.normal(size=1000)).round(2)}
    found = fit(tmp_path, time | columns | {"label": label})
    assert inputs(found) == {"shake"}
    assert "left out 'battery': a steady trend" in "\n".join(found.notes)


@pytest.mark.parametrize(
    "signal",
    [ROWS / 250 + 4 * (ROWS >= 750), ROWS / 500 + np.maximum(ROWS - 750, 0) / 5],
    ids=["a jump", "a far steeper rise"],
)
def test_a_trending_column_that_answers_to_the_spell_is_believed(tmp_path, rng, signal):
    columns = {"heat": (signal + rng.normal(0, 0.1, 1000)).round(2), "noise": rng.random(1000)}
    found = fit(tmp_path, columns | {"label": 1 * (ROWS >= 750)})
    assert "heat" in inputs(found)
    assert found.validation.accuracy > 0.9


@pytest.mark.parametrize("pattern", ["even", "random"])
def test_spells_stay_whole_when_few_rows_have_a_label(tmp_path, rng, pattern):
    rows = np.arange(20_000)
    label = rows // 240 % 4 // 3
    labelled = rows % 50 == 0 if pattern == "even" else rng.random(len(rows)) < 0.02
    columns = {"time": 60 * rows, "flow": 9 * label + rng.integers(0, 3, len(rows))}
    found = fit(tmp_path, columns | {"label": np.where(labelled, label, "")})
    assert [own.spells for own in found.validation.classes] == pytest.approx([21, 20], abs=1)
    assert all(event.detected == 1 for event in found.validation.measured.long_run.events)


def test_a_measured_label_is_refused_with_the_way_to_make_classes(tmp_path):
    with pytest.raises(InputError, match=r"needs classes.* add a column .* 'low' below 24\.95"):
        fit(tmp_path, {"x": ROWS % 7, "label": ROWS % 500 / 10})
