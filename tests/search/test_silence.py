"""Sensors that fail: `most_silent`, and the search and proof that never list every silence."""

import json
from contextlib import suppress
from dataclasses import replace

import numpy as np
import pytest

from mdrgen.backend.table.decode import decode
from mdrgen.backend.table.silence import limited
from mdrgen.common.errors import CheckError, PromiseError
from mdrgen.network.analysis.counts import counts_of
from mdrgen.network.analysis.odds import odds_of
from mdrgen.network.certify.counted import certify_counted
from mdrgen.network.certify.enumeration import certify_enumerated
from mdrgen.network.certify.failing import certify_failing
from mdrgen.network.certify.large import certify_summed
from mdrgen.network.certify.structure import check_structure
from mdrgen.network.evaluate.answers import broken
from mdrgen.network.problem.reference import grid_readings, tabulate
from mdrgen.network.search.enumerated import failing
from mdrgen.network.search.task import Task
from mdrgen.program.diagram import answer_ref
from mdrgen.program.interpreter import Status, TableRunner
from mdrgen.program.settings import Settings
from mdrgen.project.compiler import solve
from tests.large.families import SETTINGS, assert_same, chain, detectors, witnesses
from tests.support import ROOT, needs, random_problem, run


def fallible(seed, most_silent, sensors=6, **settings):
    """Most sensors fail often; there are zeros, and for some seeds peers whose replies are lost."""
    promise = replace(SETTINGS[seed % 5], most_silent=most_silent, **settings)
    problem = random_problem(seed, promise, sensors, silence=True, peers=seed % 3)
    often = (replace(s, failure=0.2) if i % 4 else s for i, s in enumerate(problem.sensors))
    return replace(problem, sensors=tuple(often))


def assert_keeps_promise(problem, diagram):
    """On every combination, with unread sensors silent too."""
    reference = tabulate(problem)
    readings = grid_readings(problem, np.arange(len(reference.mass)))
    decided = TableRunner(problem, diagram).decide(readings)
    most = problem.settings.most_silent
    gives_up = (decided.read & (readings < 0)).sum(axis=1) > (99 if most is None else most)
    due = np.where(gives_up, Status.NO_READING, Status.OK)
    assert (decided.status == due)[reference.mass > 0].all()
    assert not (broken(problem, reference, decided.answers) & ~gives_up).any()


@pytest.mark.parametrize("seed", range(15))
def test_a_decision_ends_at_one_silence_too_many_and_is_right_before(seed):
    problem = fallible(seed, seed // 5, sensors=4)
    with suppress(PromiseError):
        assert_keeps_promise(problem, decode(solve(problem).table, problem))


@pytest.mark.parametrize("most_silent", [None, 0, 1, 2])
@pytest.mark.parametrize("seed", range(10))
def test_the_search_and_the_proof_agree_with_listing_every_silence(seed, most_silent, monkeypatch):
    monkeypatch.setattr(failing, "_EXACT_ASSIGNMENTS", 100)
    monkeypatch.setattr(failing, "_WORK", 3e5)
    problem = fallible(seed, most_silent)
    with suppress(PromiseError):
        (found,) = failing.candidates(Task(problem))
        diagram = limited(found.diagram, problem.most_silent)
        check_structure(problem, diagram)
        assert_keeps_promise(problem, diagram)
        assert_same(certify_failing(problem, diagram), certify_enumerated(problem, diagram))


@pytest.mark.parametrize("seed", [0, 1])
def test_a_changed_branch_is_caught_exactly_when_listing_catches_it(seed):
    problem = fallible(seed, None, sensors=4)
    diagram, rng = decode(solve(problem).table, problem), np.random.default_rng(0)
    verdicts = []
    for ref in rng.integers(len(diagram.nodes), size=25):
        nodes, end = list(diagram.nodes), int(rng.integers(answer_ref(len(diagram.answers) - 1), 0))
        if nodes[ref].silent is not None and nodes[ref].silent < 0:
            nodes[ref] = replace(nodes[ref], silent=end)
        for certify in (certify_enumerated, certify_failing):
            try:
                verdicts.append(bool(certify(problem, replace(diagram, nodes=tuple(nodes)))))
            except CheckError:
                verdicts.append(False)
    assert verdicts[::2] == verdicts[1::2] and not all(verdicts)


@pytest.mark.parametrize("settings", SETTINGS[::2])
def test_counts_and_sums_give_the_figures_of_listing(settings):
    problem = witnesses(7, replace(settings, most_silent=1), failure=0.2)
    diagram = decode(solve(problem).table, problem)
    listed = certify_enumerated(problem, diagram)
    assert_same(certify_counted(counts_of(problem), diagram), listed)
    assert_same(certify_summed(problem, odds_of(problem), diagram), listed)


@pytest.mark.parametrize(
    "problem",
    [
        witnesses(60, Settings(most_silent=1), failure=0.02),
        chain(40, Settings(most_silent=1), failure=0.02),
        detectors(30, Settings(most_silent=0, risk=0.05), failure=0.02),
        detectors(5, Settings(most_silent=0, risk=0.05), failure=0.1),
    ],
)
def test_the_limit_goes_with_every_strategy(problem):
    diagram = decode(solve(problem).table, problem)
    nothing = np.full((1, len(problem.sensors)), -1, np.int16)
    decided = TableRunner(problem, diagram).decide(nothing)
    assert decided.status == Status.NO_READING
    assert decided.read.sum() == problem.most_silent + 1


@needs("cc")
@pytest.mark.parametrize(
    ("promise", "own", "asked", "measured"),
    [
        ("bound = 0.03", 7, 0, False),
        ("bound = 0.05", 4, 0, True),
        ("alarm = 0.5", 3, 0, True),
        ("accuracy = 0.8", 2, 3, False),
    ],
)
def test_the_c_counts_silent_sensors(tmp_path, promise, own, asked, measured):
    """In the walker, in the forms of NAME_step that compare raw values, and over the radio."""
    names = [f"s{i}" for i in range(own + asked)]
    rules = "".join(
        f"variable {s}. x -> {s}. p({s} | x) = 0.{70 + 3 * i}. p({s} | ~x) = 0.{30 - i}.\n"
        for i, s in enumerate(names)
    )
    (tmp_path / "m.kb").write_text("variable x. p(x) = 0.4.\n" + rules)
    spec = "failure = 0.05\n" + "thresholds = [10]\n" * measured
    (tmp_path / "m.toml").write_text(
        f'model = "m.kb"\n{promise}\nmost_silent = 1\n'
        + "".join(f"[sensors.{name}]\n{spec}" for name in names)
        + f'[[agents]]\nname = "a"\ninfer = ["x"]\nsensors = {names[:own]}\n'
        + f'[[agents]]\nname = "b"\nsensors = {names[own:]}\n' * bool(asked)
    )
    done = run("compile", tmp_path / "m.toml", "-o", tmp_path / "out")
    assert done.returncode == 0, done.stderr
    agent = json.loads((tmp_path / "out" / "manifest.json").read_text())["agents"][0]
    assert agent["most_silent"] == 1 and agent["strategy"]
    for command in ("verify", "simulate")[: 1 + bool(asked)]:
        done = run(command, tmp_path / "out")
        assert done.returncode == 0, done.stderr


def test_a_negative_limit_is_refused(tmp_path):
    example = ROOT / "examples" / "fire_alarm" / "mdrgen.toml"
    done = run("compile", example, "--most-silent", -1, "-o", tmp_path)
    assert done.returncode == 2 and "0 to 255" in done.stderr
