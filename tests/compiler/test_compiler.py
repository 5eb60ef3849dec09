import os
from dataclasses import replace

import pytest

from mdrgen import compile_deployment, load_deployment
from mdrgen.backend.codegen import render
from mdrgen.common.errors import CheckError, PromiseError
from mdrgen.network.search import Found, search
from mdrgen.program.settings import Settings, Target
from mdrgen.project import compiler
from tests.support import ROOT, random_problem, run

BUILDING = ROOT / "examples" / "building" / "mdrgen.toml"


def corridor(folder, rooms, agents='each = "R in room"\nname = "mote_{R}"', extra=""):
    (folder / "m.kb").write_text(
        "variable fire(room). variable smoke(room).\n"
        "p(fire(R)) = 0.1.\n"
        "fire(R), exists S in next(R): fire(S) -> smoke(R).\n"
        "p(smoke(R) | fire(R)) = 0.9.\n"
        "p(smoke(R) | ~fire(R), exists S in next(R): fire(S)) = 0.3.\n"
        "p(smoke(R) | ~fire(R), ~exists S in next(R): fire(S)) = 0.02.\n"
    )
    names = [f"r{i}" for i in range(rooms)]
    pairs = "".join(
        f"r{i} = {names[max(i - 1, 0) : i] + names[i + 1 : i + 2]}\n" for i in range(rooms)
    )
    path = folder / "mdrgen.toml"
    path.write_text(
        f'model = "m.kb"\n{extra}\n[individuals]\nroom = {names}\n[relations.next]\n{pairs}'
        f'[[agents]]\n{agents}\ninfer = ["fire(R)"]\nsensors = ["smoke(R)"]\npeers = "next(R)"\n'
    )
    return path


def test_agents_that_are_equal_up_to_renaming_are_searched_once(tmp_path, monkeypatch):
    searched = []
    monkeypatch.setattr(compiler, "search", lambda *job: searched.append(job) or search(*job))
    build = compile_deployment(load_deployment(corridor(tmp_path, 30)))
    assert len(searched) == 3  # at an end, next to an end, and in the middle
    assert build.motes[0].solution is build.motes[-1].solution


def test_an_agents_source_does_not_depend_on_the_size_of_its_fleet(tmp_path):
    small, large = (
        render(compile_deployment(load_deployment(corridor(tmp_path, rooms)))) for rooms in (5, 9)
    )
    assert small["mote_r2.c"] == large["mote_r2.c"]


def test_a_refusal_names_the_first_agent_that_it_concerns(tmp_path):
    with pytest.raises(PromiseError, match=r"^agent mote_r0: no readings can raise"):
        compile_deployment(load_deployment(corridor(tmp_path, 6, extra="alarm = 0.999")))


def test_a_table_that_does_not_certify_is_never_returned(monkeypatch):
    problem = random_problem(1, zeros=0)
    loose = next(search(random_problem(1, Settings(bound=0.6), zeros=0)))
    monkeypatch.setattr(compiler, "search", lambda *_: iter([Found(loose.table)]))
    with pytest.raises(CheckError):
        compiler.solve(problem)


@pytest.mark.parametrize("risk", [None, 0.01])
def test_the_search_and_the_certifier_both_show_the_share_of_the_reference_that_is_done(risk):
    steps = []
    problem = random_problem(1, Settings(risk=risk), zeros=0)
    compiler.solve(replace(problem, targets=(Target("v0"), Target("v1"))), steps.append)
    for stage in ("", "certifying: "):
        half, whole = (f"{stage}computing the reference: {share}%" for share in (50, 100))
        assert steps.index(half) < steps.index(whole)


@pytest.mark.slow
def test_a_dask_cluster_gives_the_same_bytes_and_the_same_refusals(tmp_path):
    distributed = pytest.importorskip("distributed")
    deployment = load_deployment(corridor(tmp_path, 6))
    hopeless = load_deployment(corridor(tmp_path, 6, extra="alarm = 0.999"))
    options = {"n_workers": 2, "threads_per_worker": 1, "dashboard_address": None}
    with distributed.LocalCluster(host="127.0.0.1", **options) as cluster:
        there = compile_deployment(deployment, scheduler=cluster.scheduler_address)
        with pytest.raises(PromiseError, match="agent mote_r0"):
            compile_deployment(hopeless, scheduler=cluster.scheduler_address)
    assert render(there) == render(compile_deployment(deployment))


@pytest.mark.slow
@pytest.mark.skipif(not hasattr(os, "sched_setaffinity"), reason="needs a choice of cores")
def test_output_is_the_same_on_one_core_with_another_hash_seed_in_another_folder(tmp_path):
    assert run("compile", BUILDING, "-o", tmp_path).returncode == 0
    core = min(os.sched_getaffinity(0))
    again = run(
        *("compile", BUILDING, "-o", ".", "--check"),
        cwd=tmp_path,
        env=os.environ | {"PYTHONHASHSEED": "77"},
        preexec_fn=lambda: os.sched_setaffinity(0, {core}),
    )
    assert again.returncode == 0, again.stdout
