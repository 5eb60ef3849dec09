"""`mdrgen init`, and the first commands that a new user runs."""

import os
import re
import shlex
import subprocess
import sys
from math import prod
from pathlib import Path

import pytest

from mdrgen.network.problem.reference import grid_shape
from mdrgen.project.deployment import load_deployment
from mdrgen.project.scaffold import init_project
from tests.common.posed import problems
from tests.support import ROOT, needs, run


@needs("make", "cc")
@pytest.mark.slow
def test_the_commands_that_it_prints_work_with_no_edits(tmp_path):
    printed = run("init", "my project", cwd=tmp_path).stdout
    move, *commands = [shlex.split(line, True) for line in printed.split("Next:\n")[1].splitlines()]
    assert move == ["cd", "my project"]
    steps = [command[:2][-1] for command in commands]
    assert steps == ["compile", "verify", "simulate", "report", "make"]
    folder = tmp_path / "my project"
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    for command in commands:
        done = subprocess.run(
            command, cwd=folder, env={**os.environ, "PATH": path}, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stderr
    assert "warning" not in done.stderr
    chances = map(float, re.findall(r"\) = ([\d.]+),", done.stdout))
    quiet, fire, next_door, unsure, past_its_rating, no_detector = chances
    assert max(quiet, next_door) < unsure < 0.5 < 0.9 < min(fire, no_detector)
    assert past_its_rating == fire
    assert (folder / "generated/report.html").is_file()


def test_it_is_small_and_names_no_place_on_this_machine(tmp_path):
    for path in init_project(tmp_path):
        assert str(ROOT) not in path.read_text() and str(tmp_path) not in path.read_text()
    posed = problems(load_deployment(tmp_path / "mdrgen.toml"))
    assert max(prod(grid_shape(problem)) for problem in posed) < 1000  # Quick without numba


@pytest.mark.parametrize("name", ["mdrgen.toml", "main.c", "Makefile", "GNUmakefile"])
def test_nothing_is_written_if_a_file_is_in_the_way(tmp_path, name):
    (tmp_path / name).write_text("mine")
    done = run("init", tmp_path)
    assert (done.returncode, name in done.stderr) == (2, True)
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {name: "mine"}


def test_a_dangling_link_or_a_file_for_a_folder_is_in_the_way(tmp_path):
    (tmp_path / "fire.kb").symlink_to("elsewhere")
    (tmp_path / "file").write_text("mine")
    for target in (tmp_path, tmp_path / "file", tmp_path / "file/below"):
        assert run("init", target).returncode == 2
    assert sorted(path.name for path in tmp_path.iterdir()) == ["file", "fire.kb"]


def test_other_files_may_share_the_folder(tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    assert "  cd " not in run("init", ".", cwd=tmp_path).stdout
    assert (tmp_path / "notes.txt").read_text() == "mine"
    assert (tmp_path / "main.c").is_file()
