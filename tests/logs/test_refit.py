"""What a fit keeps of an earlier one, and what it adds to a deployment that is given."""

import shutil
import tomllib

import pytest

from mdrgen import fit_logs, load_deployment
from mdrgen.common.errors import InputError
from tests.logs.samples import write_log
from tests.support import ROOT

MODEL = "variable rain.\nvariable wet: low, high.\nrain -> wet.\n"
AGENT = '[[agents]]\nname = "a"\ninfer = ["rain"]\nsensors = ["wet"]\n'


def test_a_refit_keeps_scales_costs_and_the_order_of_classes(tmp_path):
    first = {"lux": [20, 420] * 20, "gas": [1, 1, 2, 2] * 10, "room": ["free", "busy"] * 20}
    log = write_log(tmp_path / "a.csv", first)
    fit_logs(log, tmp_path, infer="room", costs={"lux": 30, "gas": 900}, wake_cost=3, name="hall")
    write_log(log, first | {"lux": [420.5, 20.5] * 20, "room": ["busy", "free"] * 20})
    notes = fit_logs(log, tmp_path, infer="room").notes
    deployment = load_deployment(tmp_path / "mdrgen.toml")
    lux = deployment.sensors["lux"]
    assert (lux.conversion.scale, lux.cost, deployment.agents[0].settings.wake_cost) == (1, 30, 3)
    assert deployment.agents[0].name == "hall"
    assert deployment.labels["room"].states == ("free", "busy")
    assert any("kept scale 1 for 'lux'" in note for note in notes)

    write_log(log, first | {"lux": [1, 1, 2, 2] * 10, "gas": [20, 420] * 20})
    fit_logs(log, tmp_path, infer="room")
    assert load_deployment(tmp_path / "mdrgen.toml").sensors["gas"].cost == 900


def fit_given(folder, settings, wet):
    (folder / "m.kb").write_text(MODEL)
    (folder / "d.toml").write_text(f'model = "m.kb"\n{settings}\n{AGENT}')
    log = write_log(folder / "a.csv", {"wet": wet, "rain": [0, 1] * 20})
    return fit_logs(log, folder / "out", deployment=folder / "d.toml")


def test_given_thresholds_get_a_scale_that_keeps_the_decimals(tmp_path):
    fit_given(tmp_path, "[sensors.wet]\nthresholds = [4]", [3.7, 4.2] * 20)
    deployment = load_deployment(tmp_path / "out/mdrgen.toml")
    assert deployment.sensors["wet"].conversion.thresholds == (40,)
    assert deployment.network["wet"].table.diagonal().min() > 0.95


@pytest.mark.parametrize(
    "settings",
    [
        "bound = 0.1\n[sensors.wet]\ncost = 2",
        "sensors.wet.cost = 2\nbound = 0.1",
        "sensors = { wet = { cost = 2 } }\nbound = 0.1",
        "bound = 0.1\n[sensors]\nwet = { cost = 2 }",
        "bound = 0.1\n[sensors]\nwet.cost = 2",
    ],
)
def test_every_way_to_write_a_table_gives_the_same_deployment(tmp_path, settings):
    fit = fit_given(tmp_path, settings, ["", "", *[1.5, 8.5] * 19])
    written = tomllib.loads(fit.files["mdrgen.toml"])
    assert written["bound"] == 0.1
    assert written["sensors"] == {
        "wet": {"cost": 2, "scale": 10, "thresholds": [5], "failure": 0.05}
    }
    assert [sensor.failure for sensor in fit.sensors] == [0.05]


@pytest.fixture
def released(tmp_path):
    """A folder that 0.2 fitted, beside a later log."""
    busy = [1, 0, 0, 1, 1] * 40
    columns = {"light": [400 * each for each in busy], "co2": [400, 700, 500, 900, 600] * 40}
    write_log(tmp_path / "later.csv", columns | {"busy": busy})
    return shutil.copytree(ROOT / "tests/output/release_0.2/sources/fitted", tmp_path / "old")


@pytest.mark.parametrize("edit", ["", "% tuned\n"])
def test_a_refit_of_an_old_folder_removes_its_model_unless_that_was_edited(released, edit):
    before, model = load_deployment(released / "mdrgen.toml"), released / "model.kb"
    model.write_text(model.read_text() + edit)
    fit_logs(released.parent / "later.csv", released, infer="busy")
    after = load_deployment(released / "mdrgen.toml")
    assert model.exists() == bool(edit)
    assert after.agents[0].name == before.agents[0].name
    assert after.labels["busy"].states == before.network["busy"].states


def test_an_old_fit_learns_new_numbers_as_a_given_structure(released, tmp_path):
    found = fit_logs(tmp_path / "later.csv", tmp_path / "new", deployment=released / "mdrgen.toml")
    assert all(table.learned for table in found.tables)
    assert load_deployment(tmp_path / "new/mdrgen.toml").agents[0].rules


def test_a_threshold_that_was_moved_in_an_old_fit_is_used_and_noted(released):
    path = released / "mdrgen.toml"
    assert not any("was fitted with" in note for note in load_deployment(path).notes)
    path.write_text(path.read_text().replace("thresholds = [", "thresholds = [-", 1))
    assert sum("was fitted with" in note for note in load_deployment(path).notes) == 1


def test_a_new_fit_has_no_model_to_learn_numbers_for(tmp_path):
    log = write_log(tmp_path / "a.csv", {"lux": [20, 420] * 20, "label": [0, 1] * 20})
    assert [*fit_logs(log, tmp_path / "fit", infer="label").files] == ["mdrgen.toml"]
    with pytest.raises(InputError, match="fit again with --infer"):
        fit_logs(log, deployment=tmp_path / "fit/mdrgen.toml")
