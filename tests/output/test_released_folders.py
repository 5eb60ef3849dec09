"""Output folders and deployments from mdrgen 0.1 and 0.2 still open whole, with their own C."""

import json
import shutil
from dataclasses import asdict
from pathlib import Path

import pytest

import mdrgen
from tests.support import needs, run

HERE = Path(__file__).parent
OFFICE = "../../release_0.2/sources/office.csv"
FOLDERS = {
    "0.1/bound": ("bound 0.05", "shed.csv"),
    "0.1/alarm": ("alarm 0.5, margin 0.02", "shed.csv"),
    "0.1/risk": ("bound 0.1, risk 0.05", "shed.csv"),
    "0.1/most_likely": ("most likely", "pump.csv"),
    "0.1/fleet": ("bound 0.05", "rooms.csv"),
    "0.1/fitted": ("", OFFICE),
    "0.2/bound": ("bound 0.05", "shed.csv"),
    "0.2/risk": ("bound 0.1, risk 0.05", "shed.csv"),
    "0.2/errors": ("errors", "shed.csv"),
    "0.2/controller": ("errors", "leak.csv"),
    "0.2/fleet": ("bound 0.05", "rooms.csv"),
    "0.2/signals": ("bound 0.05", "signals.csv"),
    "0.2/fitted": ("errors", OFFICE),
    "0.2/fitted_time": ("errors", OFFICE),
    "0.2/inline": ("alarm 0.99", "detectors.csv"),
    "0.2/grouped": ("bound 0.05", "detectors.csv"),
    "0.2/layered": ("bound 0.05", "detectors.csv"),
    "0.2/chained": ("alarm 0.01", "detectors.csv"),
    "0.2/scored": ("bound 0.05", "detectors.csv"),
}
"""How each folder's promise begins, and a log to replay."""

BLIND = {"0.2/fleet", "0.2/fitted_time"}
"""The motes that a dead input leaves blind."""

TRACES = json.loads((HERE / "release_0.2" / "traces.json").read_text())

each_folder = pytest.mark.parametrize("name", FOLDERS)


def released(name, tmp_path):
    """Return a whole copy of a folder, with its release's sources beside it."""
    stored = HERE / f"release_{name}"
    folder = shutil.copytree(stored, tmp_path / stored.name)
    shutil.copytree(stored.with_name("sources"), tmp_path / "sources")
    for file in json.loads((folder / "mdrgen-build.json").read_text())["files"]:
        if not (folder / file).exists():
            shutil.copy(stored.with_name("runtime") / file, folder)
    return folder


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def manifest_of(folder):
    return json.loads((folder / "manifest.json").read_text())


@needs("cc")
@each_folder
def test_verify_and_simulate_run_the_stored_c(name, tmp_path):
    folder = released(name, tmp_path)
    before = contents(folder)
    checked = mdrgen.verify_output(folder)
    assert checked.tables[0].promise.startswith(FOLDERS[name][0])
    assert bool(checked.links) == (folder.name == "fleet")
    verdicts = {each.value for agent in checked.dead_inputs.values() for each in agent.values()}
    assert ("goes blind" in verdicts) == (name in BLIND)
    simulated = mdrgen.simulate_output(folder, rounds=300)
    assert 0 < simulated.decisions <= 300 * simulated.agents
    assert contents(folder) == before


@needs("cc")
@pytest.mark.parametrize("name", ["0.1/fleet", "0.2/fleet"])
def test_the_stored_fleet_image_runs_over_a_faulty_radio(name, tmp_path):
    faults = {"delay": 0.1, "duplicate": 0.1, "loss": 0.2}
    simulated = mdrgen.simulate_output(released(name, tmp_path), rounds=300, fleet=True, **faults)
    assert (simulated.decisions, simulated.no_reading) == (900, 0)


@pytest.mark.slow
@needs("cc")
@each_folder
def test_replay_and_report(name, tmp_path):
    folder = released(name, tmp_path)
    log = (HERE / f"release_{name}").with_name("sources") / FOLDERS[name][1]
    assert mdrgen.replay_log(folder, log).rows == len(log.read_text().splitlines()) - 1
    mdrgen.write_report(folder)
    assert manifest_of(folder)["agents"][0]["name"] in (folder / "report.html").read_text()


@each_folder
def test_tables_keep_their_bytes_and_their_digests(name):
    folder = HERE / f"release_{name}"
    motes = mdrgen.read_output(folder).motes
    for mote, agent in zip(motes, manifest_of(folder)["agents"], strict=True):
        table = mote.solution.table
        assert (table.digest, len(table.data)) == (agent["table"], agent["table_bytes"])


@pytest.mark.parametrize("name", TRACES)
def test_a_trace_from_the_field_is_explained(name):
    due = dict(TRACES[name])
    found = mdrgen.explain_trace(HERE / "release_0.2" / name, due.pop("trace"), due["agent"])
    assert {key: asdict(found)[key] for key in due} == due


@needs("cc")
@pytest.mark.parametrize("name", ["0.1/bound", "0.2/bound"])
def test_an_edited_manifest_is_still_noticed(name, tmp_path):
    manifest = released(name, tmp_path) / "manifest.json"
    manifest.write_text(manifest.read_text().replace('"bound": 0.05', '"bound": 0.01'))
    with pytest.raises(mdrgen.CheckError, match=r"bound is 0\.01"):
        mdrgen.verify_output(manifest.parent)


@each_folder
def test_the_source_still_compiles_and_upgrades_the_folder(name, tmp_path):
    folder = released(name, tmp_path)
    old = shutil.copytree(folder, tmp_path / "old")
    source = tmp_path / "sources" / folder.name
    source = source / "mdrgen.toml" if source.is_dir() else source.with_suffix(".toml")
    build = mdrgen.compile_deployment(mdrgen.load_deployment(source), reuse=folder)
    mdrgen.write_output(build, folder)
    assert mdrgen.check_output(build, folder) == []
    assert mdrgen.read_output(old).format < mdrgen.read_output(folder).format == build.format
    difference = mdrgen.diff_outputs(old, folder)
    assert [*difference.reflash] == [agent["name"] for agent in manifest_of(old)["agents"]]
    assert (difference.added, difference.removed) == ((), ())
    assert bool(difference.broken_links) == (name == "0.1/fleet")


@needs("cc")
@pytest.mark.parametrize("name", ["0.1/bound", "0.2/controller", "0.2/chained"])
def test_a_stored_build_can_be_written_with_new_c(name, tmp_path):
    mdrgen.write_output(mdrgen.read_output(HERE / f"release_{name}"), tmp_path / "new")
    assert mdrgen.verify_output(tmp_path / "new").tables[0].promise.startswith(FOLDERS[name][0])


@needs("cc")
def test_an_earlier_fit_says_that_it_can_go_blind(tmp_path):
    released("0.2/fitted_time", tmp_path)
    compiled = run("compile", tmp_path / "sources/fitted_time/mdrgen.toml", "-o", tmp_path / "new")
    assert "a model that it made up" in " ".join(compiled.stdout.split())
    checked = run("verify", tmp_path / "new")
    assert checked.returncode == 0
    assert "goes blind" in checked.stdout
    assert "fit it again" in " ".join(checked.stdout.split())
