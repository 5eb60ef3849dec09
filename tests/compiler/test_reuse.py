"""A recompile keeps the tables of unchanged problems, and trusts nothing else in the folder."""

import json
from dataclasses import fields, make_dataclass, replace
from hashlib import sha256

import pytest

from mdrgen import check_output, compile_deployment, read_output, write_output
from mdrgen.network.model.network import Network
from mdrgen.network.problem.problem import Problem
from mdrgen.program.settings import Settings
from mdrgen.project import compiler
from mdrgen.project.deployment.fingerprint import fingerprint
from mdrgen.project.output import reuse
from mdrgen.project.output.record import RECORD
from tests.deployment.sites import load_site
from tests.output.test_folder import contents
from tests.support import random_problem

ALONE = ('peers = "adjacent(R)"', "peers = []")


@pytest.fixture
def recompile(tmp_path, monkeypatch):
    """Compile once. Return a function that compiles again, and counts its searches."""
    write_output(compile_deployment(load_site(tmp_path, ALONE)), tmp_path / "out")
    solve, solved = compiler.solve_posed, []
    monkeypatch.setattr(compiler, "solve_posed", lambda *job: solved.append(job) or solve(*job))

    def again(*edits):
        deployment = load_site(tmp_path, ALONE, *edits)
        write_output(compile_deployment(deployment, reuse=tmp_path / "out"), tmp_path / "out")
        searches = len(solved)
        write_output(compile_deployment(deployment), tmp_path / "fresh")
        assert contents(tmp_path / "out") == contents(tmp_path / "fresh")
        return searches

    return again


def test_nothing_changed(recompile):
    assert recompile() == 0


def test_names_and_thresholds_need_no_search(recompile):
    assert recompile(("mote_{R}", "node_{R}"), ("8.2", "9")) == 0


def test_only_the_changed_problem_is_searched(recompile):
    assert recompile(("[radio]", '[sensors."smoke(hall)"]\ncost = 90\n[radio]')) == 1


@pytest.mark.parametrize(
    ("edit", "searches"),
    [
        (lambda found: found[0]["table"].update(found[1]["table"]), 1),
        (lambda found: found[0]["certificate"].update(worst_error=0.001), 1),
        (lambda found: found[0].update(optimal=not found[0]["optimal"]), 1),
        (lambda found: found.reverse(), 2),
        (lambda found: found[0].clear(), 3),
    ],
)
def test_an_edited_record_with_a_mended_checksum_is_not_trusted(
    tmp_path, recompile, edit, searches
):
    path = tmp_path / "out" / RECORD
    record = json.loads(path.read_text())
    edit(record["build"]["solutions"])
    body = json.dumps(record["build"], separators=(",", ":"))
    path.write_text(json.dumps(record | {"checksum": sha256(body.encode()).hexdigest()}))
    assert recompile() == searches


def test_the_tables_of_other_code_are_not_trusted(tmp_path, recompile, monkeypatch):
    monkeypatch.setattr(reuse, "_code_hash", lambda: b"another version")
    assert check_output(compile_deployment(load_site(tmp_path, ALONE)), tmp_path / "out") == []
    assert recompile() == 3 + 3  # The check above searched too.


def test_writing_a_record_again_does_not_seal_it(tmp_path, recompile):
    write_output(read_output(tmp_path / "out"), tmp_path / "out")
    assert recompile() == 3


def test_a_new_field_of_the_problem_counts():
    wider = make_dataclass("Wider", [("more", object, None)], bases=(Problem,), frozen=True)
    old = {field.name: getattr(random_problem(1), field.name) for field in fields(Problem)}
    values = [None, 1, (1, 2), {"v2": 1}, {"v3": 1}, "text"]
    assert len({fingerprint(wider(**old, more=value)) for value in values}) == len(values)
    with pytest.raises(TypeError):
        fingerprint(wider(**old, more=object()))


def test_names_count_only_where_they_tie_things_together():
    problem = random_problem(1, peers=2)

    def asking(*names):
        peers = [replace(peer, name=name) for peer, name in zip(problem.peers, names, strict=True)]
        return fingerprint(replace(problem, peers=tuple(peers)))

    assert asking("a", "b") == asking("v1", "c") != asking("a", "a")

    def with_states(settings, *first):
        network = Network.of(replace(v, states=(*first, *v.states[2:])) for v in problem.network)
        return fingerprint(replace(problem, network=network, settings=settings))

    assert with_states(Settings(), "cost", "x") == with_states(Settings(), "x", "cost")
    naming = Settings(minimize="cost")
    assert with_states(naming, "cost", "x") != with_states(naming, "x", "cost")
