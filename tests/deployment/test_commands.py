"""`mdrgen compile`, `query` and `export`, as users run them."""

import json
import os
import threading

import pytest
from click.testing import CliRunner

from mdrgen.cli import console
from mdrgen.cli.main import main
from mdrgen.cli.options import split_names
from mdrgen.project.query import query_model
from tests.deployment.sites import grid_edits, write_site
from tests.support import SHARED, needs_shared, run

ALONE = ('peers = "adjacent(R)"', "peers = []")


def mdrgen(*arguments, status=0):
    done = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
    assert done.exit_code == status, done.output
    return done.output


@pytest.fixture
def network(tmp_path):
    mdrgen("export", write_site(tmp_path), "-o", tmp_path / "site.bif")
    return tmp_path / "site.bif"


def test_compile_a_network(network, tmp_path):
    sensors = "temp(lab), smoke(lab),echo(lab,hall)"
    options = ["--alarm", 0.5, "--given", "heater(lab)=true", "--name", "lab", "-o", tmp_path / "c"]
    done = run("compile", network, "--infer", "fire(lab)", "--sensors", sensors, *options)
    assert done.returncode == 0, done.stderr
    assert "fire(lab)=true has a detection rate of 81.00%" in done.stdout
    assert "sensors never needed: echo(lab,hall)" in done.stdout
    (agent,) = json.loads((tmp_path / "c/manifest.json").read_text())["agents"]
    assert (agent["name"], agent["outputs"]) == (
        "lab",
        [{"variable": "fire(lab)", "state": "true"}],
    )
    assert f"{agent['expected_reads']:.2f} of 3" in done.stdout


@pytest.mark.parametrize(
    ("options", "status", "text"),
    [
        (["--sensors", "heater(hall)"], 0, "no sensor matters"),
        (["--sensors", "temp(lab)", "--search", "paper"], 0, "UNGUARANTEED"),
        (["--sensors", "temp(lab)", "--infer", "heater(lab)", "--joint"], 0, "always"),
        (["--sensors", "temp(lab)", "--bound", "0.1", "--most-likely"], 2, "contradicts"),
        (["--sensors", "temp(lab)", "--bound", "nan"], 2, "finite"),
        (["--sensors", "temp(lab)", "--bound", "0.00001"], 1, "bound"),
        (["--sensors", "temp(lab)", "--name", "caf\udce9"], 2, "not UTF-8"),
        ([], 2, "--sensors"),
    ],
)
def test_what_compile_says(network, tmp_path, options, status, text):
    out = tmp_path / "c"
    assert text in mdrgen(
        "compile", network, "--infer=fire(lab)", *options, "-o", out, status=status
    )
    assert out.exists() == (status == 0)


def test_a_fleet_is_summed_up_by_table(tmp_path):
    site = write_site(tmp_path, ALONE, *grid_edits(tmp_path, 4, 3))
    lines = mdrgen("compile", site, "-o", tmp_path / "c").split("\n\n")[0].splitlines()
    assert [line.split("  ")[0] for line in lines[2:]] == [
        "mote_r0_0 and 3 more",
        "mote_r1_0 and 5 more",
        "mote_r1_1 and 1 more",
    ]


def test_check_lists_differences_and_writes_nothing(tmp_path):
    site, out = write_site(tmp_path, ALONE), tmp_path / "c"
    assert "manifest.json is missing" in mdrgen("compile", site, "-o", out, "--check", status=1)
    assert not out.exists()
    mdrgen("compile", site, "-o", out)
    assert "up to date" in mdrgen("compile", site, "-o", out, "--check")
    assert "stale" in mdrgen("compile", site, "-o", out, "--check", "--bound", 0.2, status=1)
    write_site(tmp_path, ALONE, ("mote_{R}", "node_{R}"))
    assert "mote_lab.c is left over" in mdrgen("compile", site, "-o", out, "--check", status=1)


def test_the_depfile_names_every_input(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "a b").mkdir()
    write_site(tmp_path / "a b", ALONE, *grid_edits(tmp_path / "a b", 3, 1))
    mdrgen("compile", "a b/site.toml", "-o", "./c", "--depfile", "c.d")
    rule, *empty = (tmp_path / "c.d").read_text().split("\n\n")
    assert rule == r"c/manifest.json: a\ b/site.toml a\ b/fire.kb a\ b/doors.csv"
    assert empty[0] == r"a\ b/site.toml:"


def test_query_adds_to_the_files_evidence(tmp_path):
    site = write_site(tmp_path)
    options = ["--infer", "fire(office)=TRUE", "--given", "temp( office )=hot"]
    fire = 0.03 * 0.9 / (0.03 * 0.9 + 0.97 * 0.2)
    answer = json.loads(mdrgen("query", site, *options, "--json"))
    assert answer == {"fire(office)": {"true": pytest.approx(fire)}}
    row = mdrgen("query", site, *options).splitlines()[-1]
    assert row.split() == ["fire(office)", "true", f"{fire:.6f}"]
    assert "impossible" in mdrgen("query", site, "--given", "heater(office)=false", status=2)


def test_the_export_gives_the_same_posteriors(network, tmp_path):
    grounded = query_model(tmp_path / "site.toml", given={"smoke(hall)": True})
    exported = query_model(network, given=["smoke(hall)=true", "heater(office)=true"])
    assert len(grounded) == 4 * 3 + 9
    for name, states in grounded.items():
        assert exported[name] == pytest.approx(states)
    assert "input files" in mdrgen("export", network, "-o", network, status=2)


@needs_shared
def test_impossible_evidence_is_an_error():
    given = ["--given=either=yes", "--given=lung=no", "--given=tub=no"]
    assert "impossible" in mdrgen("query", SHARED / "networks/asia.bif", *given, status=2)


def test_keys_that_need_thresholds_are_noted_without_them(tmp_path):
    site = write_site(tmp_path, ALONE, ("thresholds = [8.2, 40]", ""))
    said = mdrgen("compile", site, "-o", tmp_path / "c")
    assert "`valid` has no effect without thresholds" in said
    assert "_state(" not in (tmp_path / "c/mote_lab.h").read_text()


def test_an_empty_output_name_does_not_mean_here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert "-o is empty" in mdrgen("compile", write_site(tmp_path, ALONE), "-o", "", status=2)
    assert not (tmp_path / "manifest.json").exists()


def test_a_depfile_that_cannot_be_written_leaves_no_output(tmp_path):
    site = write_site(tmp_path, ALONE)
    said = mdrgen("compile", site, "-o", tmp_path / "c", "--depfile", site / "d", status=2)
    assert "is a file, where a folder is needed" in said
    assert not (tmp_path / "c").exists()


def test_a_terminal_and_a_file_name_need_not_be_utf8(tmp_path):
    model = tmp_path / "caf\udce9.kb"
    model.write_text("variable 火. variable s. p(火) = 0.1. p(s) = 0.5.", encoding="utf-8")
    options = ["--infer", "s", "--sensors", "火", "-o", tmp_path / "c"]
    done = run("compile", model, *options, env=os.environ | {"PYTHONIOENCODING": "latin-1"})
    assert done.returncode == 0, done.stderr
    done = run("query", model, env=os.environ | {"PYTHONIOENCODING": "latin-1"})
    assert "\\u706b" in done.stdout


def test_sensors_split_outside_parentheses():
    assert split_names(["a, f(b,c),", "d)e,g"]) == ["a", "f(b,c)", "d)e", "g"]


def test_names_cannot_steer_the_terminal():
    table = console.format_table(["name", "n"], [["a\x1b[2J\n", 1], ["é", 20]])
    assert table.splitlines()[2:] == [r"a\x1b[2J\n   1", "é           20"]


def test_a_table_keeps_markup_as_text_and_each_row_on_one_line(monkeypatch):
    monkeypatch.setenv("COLUMNS", "20")
    monkeypatch.setenv("FORCE_COLOR", "1")
    name = "[bold]x[/] :fire: " + "long " * 40 + "end"
    lines = console.format_table(["name", "n"], [[name, 1], ["温度", 2]]).splitlines()
    assert lines[2:] == [f"{name}  1", "温度" + " " * (len(name) - 4) + "  2"]


def test_only_long_work_shows_progress(monkeypatch):
    shown = threading.Event()
    monkeypatch.setattr(console, "print", lambda *_, **__: shown.set(), raising=False)
    for patience in (600, 0):
        monkeypatch.setattr(console, "PATIENCE_SECONDS", patience)
        with console.progress_on_stderr() as progress:
            progress("working")
            assert shown.wait(0 if patience else 60) == (not patience)
