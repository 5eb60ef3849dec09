"""A controller's certificate, against the generated C in an exact chain and in a long run."""

import json
from dataclasses import replace

import numpy as np
import pytest

import mdrgen
from mdrgen.backend.table.controller import controller_diagram
from mdrgen.backend.table.decode import decode
from mdrgen.backend.table.encode import encodings
from mdrgen.network.certify import certify
from mdrgen.network.search.controller import restarts
from mdrgen.program.diagram import Action, DiagramBuilder, Node
from mdrgen.project.build import with_solution
from tests.common.time_models import TimeModel, TimeSensor
from tests.time.oracle import exact_figures, simulated_figures, stepper

# A nuisance fools the cheap sensor, which can also fail.
MODEL = TimeModel(
    [(0.004, 0.02), (0.01, 0.05)],
    [
        TimeSensor(2, np.array([[0.95, 0.05], [0.2, 0.8], [0.1, 0.9], [0.1, 0.9]]), 0.05),
        TimeSensor(25, np.array([[0.85, 0.1, 0.05]] * 2 + [[0.05, 0.25, 0.7]] * 2)),
    ],
    {
        "errors": "{ true = 0.12, false = 0.03 }",
        "wake_cost": 3,
        "change_cost": 40,
        "longest_sleep": '"2min"',
    },
)


@pytest.fixture(scope="module")
def compiled(tmp_path_factory):
    folder = tmp_path_factory.mktemp("controller")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(restarts, "_MOST_STARTS", 1)
        build = mdrgen.compile_deployment(mdrgen.load_deployment(MODEL.write(folder)))
    mdrgen.write_output(build, folder / "out")
    (agent,) = json.loads((folder / "out" / "manifest.json").read_text())["agents"]
    return build.motes[0], agent, folder / "out"


def stated(agent):
    event = agent["events"]["true"]
    return agent["error_rates"] | {
        "cost": agent["expected_cost"],
        "wakes": agent["wakes_per_day"] / 8640,
        "changes": agent["changes_per_day"] / 8640,
        "false_alarms": agent["false_alarms_per_year"] / 8640 / 365.25,
        "detected": event["detected"],
        "mean_delay": event["mean_delay_seconds"] / 10,
        "p95_delay": event["p95_delay_seconds"] / 10,
    }


def table_of(problem, *states):
    """Each state is one action, or one for each state of s1."""
    builder, starts = DiagramBuilder(), []
    for actions in states:
        leaves = tuple(builder.answer(tuple(Action(*action))) for action in actions)
        starts.append(builder.node(Node(1, leaves)) if len(leaves) > 1 else leaves[0])
    return encodings(controller_diagram(problem, builder, starts), problem)[0]


def test_figures_equal_those_of_the_c(compiled):
    _, agent, folder = compiled
    exact = exact_figures(MODEL, folder)
    assert exact == pytest.approx({key: stated(agent)[key] for key in exact}, rel=1e-7)
    assert exact["true"] <= 0.12 and exact["false"] <= 0.03
    assert agent["memory_states"] > 2 and exact["wakes"] < 0.7


def test_figures_match_a_long_run_of_the_c(compiled):
    _, agent, folder = compiled
    assert simulated_figures(MODEL, folder, 20_000_000) == pytest.approx(stated(agent), rel=0.025)


def test_both_checks_notice_a_wrong_sleep(compiled):
    mote, agent, folder = compiled
    diagram = decode(mote.solution.table, mote.problem)
    answers = tuple((a, max(sleep - 1, 1), n) for a, sleep, n in diagram.answers)
    table = encodings(replace(diagram, answers=answers), mote.problem)[0]
    build = mdrgen.read_output(folder)
    faulty = with_solution(mote, replace(mote.solution, table=table))
    mdrgen.write_output(replace(build, motes=(faulty,)), other := folder.with_name("faulty"))
    for found in exact_figures(MODEL, other), simulated_figures(MODEL, other, 2_000_000):
        assert found["wakes"] != pytest.approx(stated(agent)["wakes"], rel=0.025)


def test_corrupted_memory_is_a_fresh_start(compiled):
    _, agent, folder = compiled
    step = stepper(folder)
    later = step(step(bytes(4), (1, 2))[2], (1, 2))[2]
    assert step(later, (0, 0)) != step(bytes(4), (0, 0)) and agent["memory_bytes"] <= 4
    for bit in range(8 * agent["memory_bytes"]):
        flipped = (int.from_bytes(later, "little") ^ 1 << bit).to_bytes(4, "little")
        assert step(flipped, (0, 0)) == step(bytes(4), (0, 0))


def test_memory_that_other_firmware_left_is_a_fresh_start(compiled):
    mote, _, folder = compiled
    states = [[(0, 1, 1)], [(1, 7, 1)]]
    table = table_of(mote.problem, *states)
    build, other = mdrgen.read_output(folder), folder.with_name("updated")
    updated = with_solution(mote, replace(mote.solution, table=table))
    mdrgen.write_output(replace(build, motes=(updated,)), other)
    old, new = stepper(other), stepper(folder)
    left = old(bytes(4), (0, 0))[2]
    assert old(left, (0, 0))[:2] == (1, 7)
    for raw in (0, 0), (1, 2):
        assert new(left, raw) == new(bytes(4), raw)


def test_the_header_has_the_figures(compiled):
    _, agent, folder = compiled
    header = " ".join((folder / "mote.h").read_text().replace("\n *", "").split())
    assert f"wakes {agent['wakes_per_day']:,.0f} times a day" in header
    assert f"{agent['false_alarms_per_year']:,.0f} times a year" in header
    assert "95th percentile" in header and "mote_decide" not in header


def test_a_controller_that_sleeps_too_long_is_rejected(compiled):
    mote, _, _ = compiled
    loose = mote.problem.with_settings(errors=0.45)
    assert certify(loose, table_of(loose, [(0, 12, 0), (1, 12, 0), (1, 12, 0)])).long_run
    with pytest.raises(mdrgen.CheckError, match="sleep"):
        certify(loose, table_of(loose, [(0, 13, 0), (1, 12, 0), (1, 12, 0)]))
    with pytest.raises(mdrgen.CheckError, match="over the limit"):
        certify(mote.problem, table_of(loose, [(0, 12, 0), (1, 12, 0), (1, 12, 0)]))


def test_a_bad_long_run_that_a_fresh_start_can_reach_is_rejected(compiled):
    mote, _, _ = compiled
    loose, good = mote.problem.with_settings(errors=0.45), [(0, 1, 1), (1, 1, 1), (1, 1, 1)]
    assert certify(loose, table_of(loose, [(0, 1, 1)], good)).error_rates == pytest.approx(
        (0.15, 0.05)
    )
    stuck = table_of(loose, [(0, 1, 1), (0, 1, 1), (0, 1, 2)], good, [(0, 1, 2)])
    with pytest.raises(mdrgen.CheckError, match="wrong with probability 1"):
        certify(loose, stuck)


def test_a_silence_with_no_branch_is_certified_as_no_answer(compiled):
    mote, _, folder = compiled
    loose, builder = mote.problem.with_settings(errors=0.6), DiagramBuilder()
    actions = [(0, 5, 0), (0, 1, 1), (1, 3, 1)]
    calm, doubt, alarm = (builder.answer(action) for action in actions)
    starts = [builder.node(Node(0, branches)) for branches in [(calm, doubt), (calm, alarm)]]
    table = encodings(controller_diagram(loose, builder, starts), loose)[0]
    found = certify(loose, table)
    written = with_solution(mote, replace(mote.solution, table=table))
    other = folder.with_name("unanswered")
    mdrgen.write_output(replace(mdrgen.read_output(folder), motes=(written,)), other)
    exact, run = exact_figures(MODEL, other), found.long_run
    assert [*found.error_rates, found.expected_cost, run.wakes, run.changes] == pytest.approx(
        [exact[key] for key in ("false", "true", "cost", "wakes", "changes")], rel=1e-7
    )
    assert run.events[0].false_alarms == pytest.approx(exact["false_alarms"], rel=1e-7)
