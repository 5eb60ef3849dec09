"""Writing, checking and reading an output folder."""

import errno
import json
import os
import subprocess
import sys
from dataclasses import fields, replace
from decimal import Decimal
from itertools import count
from pathlib import Path
from types import MappingProxyType

import numpy as np
import pytest

from mdrgen.backend.codegen import render
from mdrgen.backend.table.encode import encodings
from mdrgen.common.errors import InputError
from mdrgen.network.model.network import Count, Network, Variable
from mdrgen.network.problem.problem import Peer, Problem
from mdrgen.program.diagram import Diagram, Node
from mdrgen.program.program import Program
from mdrgen.program.sensors import Conversion
from mdrgen.program.settings import Settings
from mdrgen.project.build import Build, Mote
from mdrgen.project.deployment.deployment import Deployment
from mdrgen.project.output import check_output, read_output, replace_file, write_output
from mdrgen.project.output.record import RECORD
from tests.codegen.builds import build_of, solution_of
from tests.support import ROOT, random_problem
from tests.table.diagrams import problem_with


def fleet(*names, code=200):
    problem = problem_with([2])
    table = encodings(Diagram((Node(0, (-2, -3)),), ((10,), (code,)), 0), problem)[0]
    return build_of(dict.fromkeys(names, (problem, solution_of(problem, table))))


def contents(folder):
    return {path.name: path.is_file() and path.read_bytes() for path in folder.iterdir()}


def rich_build():
    """A build with a count, evidence, a conversion, a peer, a shared table and a server."""
    problem = random_problem(1, Settings(alarm=0.5, risk=0.01, flash=99), silence=True, peers=1)
    counted = Variable("any", ("false", "true"), ("v0", "v1"), Count(1, ((1,), (0, 1))))
    network = Network.of([*problem.network, counted])
    problem = replace(problem, network=network, given={"any": np.int64(1)}, trimmed=True)
    solution = solution_of(problem, encodings(Diagram((), ((1,),), -2), problem)[0])
    turned = replace(
        problem, network=Network.of(list(network)[::-1]), peers=(Peer("one", 3.0, 0.5),)
    )
    conversion = Conversion((820,), (1, 0), Decimal("0.10"), (-5, 900))
    agents = {"one": (problem, solution), "two": (turned, solution), "three": (problem, None)}
    build = build_of(agents, {problem.sensors[0].variable: conversion})
    return Build(replace(build.deployment, given=MappingProxyType(problem.given)), build.motes)


def plain(value):
    """Return a value that compares by content, the order of variables included."""
    if isinstance(value, Network):
        return [plain(variable) for variable in value]
    if isinstance(value, Deployment | Problem | Variable | Mote | Program):
        names = [field.name for field in fields(value) if field.name != "solution"]
        return [plain(getattr(value, name)) for name in names]
    return value.tolist() if isinstance(value, np.ndarray) else value


def test_the_folder_gives_back_the_whole_build(tmp_path):
    build = rich_build()
    write_output(build, tmp_path)
    found = read_output(tmp_path)
    assert plain(found.deployment) == plain(build.deployment)
    assert list(map(plain, found.motes)) == list(map(plain, build.motes))
    one, two, three = (mote.solution for mote in found.motes)
    assert one is two
    assert three is None
    assert (one.table, one.certificate) == (
        build.motes[0].solution.table,
        build.motes[0].solution.certificate,
    )
    assert check_output(found, tmp_path) == []


def test_the_bytes_depend_on_no_hash_seed_or_folder(tmp_path):
    write_output(rich_build(), tmp_path / "here")
    script = "from tests.output.test_folder import *; write_output(rich_build(), sys.argv[1])"
    there = tmp_path / "far away" / "é"
    environment = {**os.environ, "PYTHONHASHSEED": "7"}
    subprocess.run([sys.executable, "-c", script, there], cwd=ROOT, env=environment, check=True)
    assert contents(there) == contents(tmp_path / "here")


def test_an_agent_is_the_same_alone_and_in_a_fleet():
    alone, together = render(fleet("a")), render(fleet("b", "a"))
    assert (alone["a.c"], alone["a.h"]) == (together["a.c"], together["a.h"])


def test_only_what_changed_is_touched_and_only_our_files_are_removed(tmp_path):
    own = {"main.c": b"int main;", "b.txt": b"notes", "report.html": b"<p>", "mdrgen.toml": b""}
    for name, data in own.items():
        (tmp_path / name).write_bytes(data)
    write_output(fleet("a", "b"), tmp_path)
    for path in tmp_path.iterdir():
        os.utime(path, (1, 1))
    write_output(fleet("a", code=201), tmp_path)
    assert contents(tmp_path).items() >= own.items()
    assert not {"b.c", "b.h"} & contents(tmp_path).keys()
    assert (tmp_path / "mdr_walker.h").stat().st_mtime == 1
    assert (tmp_path / "a.c").stat().st_mtime > 1
    assert check_output(fleet("a", code=201), tmp_path) == []


@pytest.mark.parametrize("name", ["a.c", "mdr.h", "manifest.json", RECORD])
@pytest.mark.parametrize(
    "make", [lambda p: p.write_text("{}"), Path.mkdir, lambda p: p.symlink_to("x")]
)
def test_a_users_file_is_never_overwritten(tmp_path, name, make):
    make(tmp_path / name)
    before = contents(tmp_path)
    with pytest.raises(InputError, match=f"{name}: is in the way"):
        write_output(fleet("a"), tmp_path)
    assert contents(tmp_path) == before


def test_a_users_file_under_a_former_name_is_kept(tmp_path):
    write_output(fleet("a", "b"), tmp_path)
    (tmp_path / "b.c").write_text("int mine;")
    write_output(fleet("a"), tmp_path)
    assert (tmp_path / "b.c").read_text() == "int mine;"


def test_recorded_names_cannot_reach_a_users_files(tmp_path):
    out = tmp_path / "out"
    write_output(fleet("a"), out)
    outside = tmp_path / "outside.c"
    outside.write_bytes((out / "a.c").read_bytes())
    (out / "main.c").write_text("int main;")
    record = json.loads((out / RECORD).read_text())
    record["files"] += ["../outside.c", str(outside), "main.c", "", "."]
    (out / RECORD).write_text(json.dumps(record))
    write_output(fleet("b"), out)
    assert outside.exists()
    assert (out / "main.c").exists()
    assert not (out / "a.c").exists()


@pytest.mark.parametrize("name", ["a.c", "manifest.json", RECORD])
def test_a_compile_mends_a_damaged_file(tmp_path, name):
    write_output(fleet("a"), tmp_path)
    (tmp_path / name).write_text("<<<<<<< ours")
    assert check_output(fleet("a"), tmp_path) == [f"{name} is stale"]
    write_output(fleet("a"), tmp_path)
    assert check_output(fleet("a"), tmp_path) == []


def test_check_finds_stale_missing_and_left_over_files(tmp_path):
    assert "a.c is missing" in check_output(fleet("a"), tmp_path / "none")
    write_output(fleet("a", "b"), tmp_path)
    (tmp_path / "a.h").unlink()
    (tmp_path / "old.c").write_bytes((tmp_path / "b.c").read_bytes())
    (tmp_path / "main.c").write_text("int main;")
    before = contents(tmp_path)
    differences = check_output(fleet("a", code=9), tmp_path)
    assert [line for line in differences if "radio" not in line and "mdr_" not in line] == [
        "a.h is missing",
        "a.c is stale",
        "manifest.json is stale",
        f"{RECORD} is stale",
        "b.c is left over",
        "b.h is left over",
        "old.c is left over from another compile: delete it",
    ]
    assert contents(tmp_path) == before


def test_a_checkout_with_windows_line_ends_is_up_to_date(tmp_path):
    write_output(fleet("a"), tmp_path)
    for path in tmp_path.iterdir():
        path.write_bytes(path.read_bytes().replace(b"\n", b"\r\n"))
    assert check_output(read_output(tmp_path), tmp_path) == []


@pytest.mark.parametrize("failure", [OSError(errno.ENOSPC, "No space left"), KeyboardInterrupt()])
@pytest.mark.parametrize("method", ["write_bytes", "replace", "mkdir"])
@pytest.mark.parametrize("late", [False, True])
def test_a_failure_at_any_step_leaves_the_earlier_output(
    tmp_path, monkeypatch, failure, method, late
):
    write_output(fleet("a", "b"), tmp_path)
    before, real, build = contents(tmp_path), getattr(Path, method), fleet("a", "c", code=9)

    def fail_at(step):
        calls = count()

        def failing(*arguments, **options):
            if next(calls) != step:
                return real(*arguments, **options)
            if late:
                real(*arguments, **options)
            raise failure

        monkeypatch.setattr(Path, method, failing)

    for step in count():
        fail_at(step)
        try:
            write_output(build, tmp_path)
            break
        except (InputError, KeyboardInterrupt):
            assert contents(tmp_path) == before
    assert step > 1
    assert check_output(build, tmp_path) == []


def test_a_failure_leaves_no_new_folder(tmp_path, monkeypatch):
    def full(*_):
        raise OSError(errno.ENOSPC, "No space left")

    monkeypatch.setattr(Path, "write_bytes", full)
    with pytest.raises(InputError, match="No space left"):
        write_output(fleet("a"), tmp_path / "new" / "out")
    assert contents(tmp_path) == {}


def test_a_file_is_no_output_folder(tmp_path):
    (tmp_path / "file").write_text("mine")
    for step in (write_output, check_output, lambda _, folder: read_output(folder)):
        with pytest.raises(InputError, match="file: "):
            step(fleet("a"), tmp_path / "file")


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda text: text[:200], "damaged"),
        (lambda text: "[]", "damaged"),
        (lambda text: '{"generator": "mdrgen", "format": 1}', "damaged"),
        (lambda text: text.replace('"root":0', '"root":1'), "checksum"),
        (lambda text: '{"generator": "mdrgen", "format":99, "more": 1}', "upgrade mdrgen"),
    ],
)
def test_a_bad_record_is_bad_input(tmp_path, damage, message):
    with pytest.raises(InputError, match=f"holds no {RECORD}"):
        read_output(tmp_path)
    write_output(fleet("a"), tmp_path)
    (tmp_path / RECORD).write_text(damage((tmp_path / RECORD).read_text()))
    with pytest.raises(InputError, match=message):
        read_output(tmp_path)


def test_one_file_is_replaced_through_a_link_and_keeps_its_mode(tmp_path):
    real, link = tmp_path / "sub" / "model.bif", tmp_path / "link.bif"
    replace_file(real, "old")
    real.chmod(0o640)
    link.symlink_to(real)
    replace_file(link, "né\n")
    assert link.is_symlink()
    assert contents(real.parent) == {"model.bif": "né\n".encode()}
    assert real.stat().st_mode & 0o777 == 0o640
    with pytest.raises(InputError, match="cannot be written"):
        replace_file(real.parent, "text")
