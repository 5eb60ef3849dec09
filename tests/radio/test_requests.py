"""The compiler's choice of requests, against brute force and in the generated C."""

from contextlib import suppress
from itertools import product
from math import inf

import numpy as np
import pytest

import mdrgen
from mdrgen.backend.table.decode import decode
from mdrgen.cli.summary import summary
from mdrgen.network.search.controller import restarts
from mdrgen.program.walk import walk
from mdrgen.project.build import shared_tables
from mdrgen.project.compiler import solve
from mdrgen.project.deployment.problems import posed_problems
from tests.common.peers import PROMISES, drawn_peers, office
from tests.radio.fleets import ROOMS, manifest_of, rooms
from tests.search.brute import cost_of, optimum, worlds
from tests.support import needs
from tests.verify.deployments import compiled, written


def links(build):
    radio = manifest_of(build)["radio"]
    return sorted(link["sensors"] for link in radio["pushes"] + radio["requests"])


def cost(build):
    return build.motes[0].solution.certificate.expected_cost


def every_split(sensors):
    """Give each sensor a label, in every way. Sensors with one label travel together."""
    labellings = product(range(len(sensors)), repeat=len(sensors))
    return {
        frozenset(tuple(np.compress(np.equal(labels, label), sensors).tolist()) for label in labels)
        for labels in labellings
    }


@pytest.mark.parametrize("promise", PROMISES)
def test_asking_for_motion_does_not_fire_the_co2_sensor(tmp_path, monkeypatch, promise):
    monkeypatch.setattr(restarts, "_MOST_STARTS", 1)
    build = mdrgen.compile_deployment(office(tmp_path, PROMISES[promise], loss=0))
    assert links(build) == [["pir"]]
    assert cost(build) <= 1.05 * (120 + 65)


@needs("gcc")
@pytest.mark.parametrize("fleet", [False, True])
def test_the_peer_samples_only_what_is_asked_for(tmp_path, fleet):
    build = mdrgen.compile_deployment(office(tmp_path, "bound = 0.05", loss=0.05))
    assert links(build) == [["co2"], ["pir"]]
    assert "1.05 to 1 peer" in summary(build)
    folder = written(build, tmp_path)
    assert mdrgen.simulate_output(folder, rounds=200, loss=0, fleet=fleet).traffic.samples == 200
    faults = {"loss": 0.4, "delay": 0.1, "duplicate": 0.1}
    run = mdrgen.simulate_output(folder, rounds=2000, fleet=fleet, **faults)
    assert run.no_reading == 0 and run.worst_error <= 0.05
    if not fleet:
        assert mdrgen.verify_output(folder).links == 2


@pytest.mark.parametrize("seed", range(6))
def test_the_least_cost_is_that_of_the_best_split(tmp_path, seed):
    promise = ["bound = 0.1", "alarm = 0.6", "most_likely = true"][seed % 3]
    deployment = drawn_peers(tmp_path, f'{promise}\nminimize = "cost"', seed, most_sensors=4)
    posed, least = next(posed_problems(deployment)), inf
    for of_peers in product(*map(every_split, posed.by_peer)):
        requests = tuple(request for split in of_peers for request in sorted(split))
        least = min(least, optimum(posed.split(requests), "cost"))
    mote = mdrgen.compile_deployment(deployment).motes[0]
    assert mote.solution.optimal
    assert mote.solution.certificate.expected_cost == pytest.approx(least)


@pytest.mark.parametrize(
    ("promise", "seed"), [*product(["bound", "risk"], range(3)), ("errors", 0)]
)
def test_no_simple_split_is_over_5_percent_cheaper(tmp_path, promise, seed):
    deployment = drawn_peers(tmp_path, PROMISES[promise], 10 + seed, most_sensors=4)
    posed, build = next(posed_problems(deployment)), mdrgen.compile_deployment(deployment)
    singly = tuple((sensor,) for sensors in posed.by_peer for sensor in sensors)
    costs = []
    for problem in (posed.unsplit, posed.split(singly)):
        with suppress(mdrgen.PromiseError):
            exact = problem.with_settings(minimize="cost") if promise == "bound" else problem
            costs.append(solve(exact, advise=False).certificate.expected_cost)
    assert cost(build) <= 1.05 * min(costs)
    problem, table = build.motes[0].problem, worlds(build.motes[0].problem)
    read = walk(decode(build.motes[0].solution.table, problem), np.array(list(table))).read
    paid = [cost_of(problem, set(np.flatnonzero(row))) for row in read]
    assert cost(build) == pytest.approx(np.dot(paid, [mass for mass, _ in table.values()]))


CHAIN = """
variable leak.
variable flow.
variable hum.
p(leak) = 0.3.
leak -> flow.
p(flow | leak) = 0.95.
p(flow | ~leak) = 0.05.
flow -> hum.
p(hum | flow) = 0.97.
p(hum | ~flow) = 0.02.
"""

PIPE = """
[sensors]
flow.cost = 5000
[[agents]]
name = "valve"
infer = ["leak"]
[[agents]]
name = "pipe"
sensors = ["flow", "hum"]
"""


def test_a_cheap_sensor_that_a_dear_one_makes_needless_can_be_asked_for_alone():
    build = compiled("errors = 0.15", CHAIN, PIPE)
    assert (links(build), cost(build)) == ([["hum"]], pytest.approx(11))


def test_splitting_can_be_turned_off():
    build = compiled("errors = 0.15\nradio.split = false", CHAIN, PIPE)
    assert (links(build), cost(build)) == ([["flow"]], pytest.approx(5010))


def test_limits_that_one_lossy_reply_cannot_keep_are_kept_by_two():
    """One reply is lost 20% of the time, and then the answer is wrong in one state or the other."""
    build = compiled("errors = { true = 0.15, false = 0.1 }\nradio.loss = 0.2", CHAIN, PIPE)
    assert links(build) == [["flow"], ["hum"]]


def test_a_peer_with_too_many_sensors_for_one_reply_is_asked_for_each():
    chances = np.random.default_rng(1).uniform([0.6, 0.05], [0.95, 0.3], (25, 2))
    model = "variable leak.\np(leak) = 0.3.\n" + "".join(
        f"variable s{i}.\nleak -> s{i}.\np(s{i} | leak) = {a:.3f}.\np(s{i} | ~leak) = {b:.3f}.\n"
        for i, (a, b) in enumerate(chances)
    )
    agents = PIPE.replace('"flow", "hum"', '"s*"').replace("flow.cost = 5000", "")
    build = compiled("alarm = 0.5\nmargin = 0.3", model, agents)
    assert {len(sensors) for sensors in links(build)} == {1}


def test_alike_agents_share_their_split_and_a_recompile_keeps_it(tmp_path):
    build = rooms(agents=ROOMS.replace("cost = 3", "cost = 900"))
    assert [table.names for table in shared_tables(build)] == [["lab", "den"], ["hall"]]
    assert [len(sensors) for sensors in links(build)].count(1) >= 2
    folder, steps = written(build, tmp_path), []
    again = mdrgen.compile_deployment(build.deployment, steps.append, reuse=folder)
    assert (steps, mdrgen.check_output(again, folder)) == ([], [])
    (swept, _) = mdrgen.sweep_deployment(build.deployment, "bound", [0.05])
    assert swept.points[0].solution.table == build.motes[0].solution.table
