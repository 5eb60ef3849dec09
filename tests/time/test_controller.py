"""The search for a controller, against brute force and on worlds that are awkward for it."""

import re
from dataclasses import replace

import numpy as np
import pytest

import mdrgen
from mdrgen.network.search.controller import offers
from tests.common.posed import problems
from tests.common.time_models import TimeModel, TimeSensor
from tests.time.oracle import exact_figures, least_cost_of_two_states


def sensor(cost, right, failure=0.0):
    return TimeSensor(cost, np.array([[right, 1 - right], [1 - right, right]]), failure)


def certificate(model, folder):
    build = mdrgen.compile_deployment(mdrgen.load_deployment(model.write(folder)))
    mdrgen.write_output(build, folder / "out")
    return build.motes[0].solution.certificate


def tiny(seed):
    rng = np.random.default_rng(seed)
    changes, limit = [tuple(rng.uniform(0.01, 0.04, 2))], round(rng.uniform(0.13, 0.2), 3)
    settings = {"errors": limit, "wake_cost": int(rng.integers(1, 5)), "longest_sleep": 4}
    model = TimeModel(changes, [sensor(5, round(rng.uniform(0.88, 0.93), 3))], settings)
    return model, least_cost_of_two_states(model, limit, 4)


@pytest.mark.parametrize("seed", range(3))
def test_no_controller_of_two_states_is_cheaper(seed, tmp_path):
    model, least = tiny(seed)
    assert certificate(model, tmp_path).expected_cost <= least


def test_brute_force_notices_a_search_that_never_sleeps(tmp_path, monkeypatch):
    outlook_of = offers.outlook_of

    def faulty(*arguments):
        outlook = outlook_of(*arguments)
        outlook.sleeping[:, 1:] += 1e9
        return outlook

    monkeypatch.setattr(offers, "outlook_of", faulty)
    model, least = tiny(0)
    assert certificate(model, tmp_path).expected_cost > least


@pytest.mark.slow
@pytest.mark.parametrize("changes", [(0.3, 0.4), (1, 1)], ids=["quick", "periodic"])
def test_a_world_that_changes_quickly(changes, tmp_path):
    sensors = [sensor(1, 0.88), sensor(2, 0.9), sensor(3, 0.9)]
    model = TimeModel([changes], sensors, {"errors": 0.06, "longest_sleep": 5})
    assert certificate(model, tmp_path).expected_cost < 4
    exact = exact_figures(model, tmp_path / "out")
    assert max(exact["true"], exact["false"]) <= 0.06


@pytest.mark.slow
def test_weak_sensors_are_read_though_no_single_reading_settles_anything(tmp_path):
    settings = {"errors": "{ false = 0.001, true = 0.3 }", "wake_cost": 3}
    model = TimeModel([(0.0001, 0.001)], [sensor(1, 0.65)], settings)
    false_alarms, misses = certificate(model, tmp_path).error_rates
    assert false_alarms <= 0.001 and misses <= 0.3


@pytest.mark.slow
def test_a_controller_is_made_smaller_to_fit_in_flash(tmp_path):
    model = TimeModel([(0.01, 0.02)], [sensor(1, 0.75)], {"errors": 0.15, "longest_sleep": 4})
    roomy = mdrgen.compile_deployment(mdrgen.load_deployment(model.write(tmp_path)))
    room = len(roomy.motes[0].solution.table.data) * 2 // 3
    tight = mdrgen.compile_deployment(
        mdrgen.load_deployment(model.write(tmp_path), {"flash": room})
    )
    assert len(tight.motes[0].solution.table.data) <= room
    assert max(tight.motes[0].solution.certificate.error_rates) <= 0.15


@pytest.mark.slow
def test_a_refusal_names_limits_that_compile(tmp_path):
    model = TimeModel([(0.1, 0.2)], [sensor(1, 0.8)], {"errors": 0.01, "longest_sleep": 2})
    with pytest.raises(mdrgen.PromiseError) as refusal:
        certificate(model, tmp_path)
    limit = float(re.search(r"errors = ([\d.]+)", str(refusal.value))[1])
    easier = replace(model, settings=model.settings | {"errors": limit})
    assert max(certificate(easier, tmp_path).error_rates) <= limit < 0.3


@pytest.mark.slow
def test_a_controller_stops_before_one_silence_too_many(tmp_path):
    settings = {"accuracy": 0.93, "most_silent": 1, "longest_sleep": 2}
    model = TimeModel([(0.02, 0.05)], [sensor(1, 0.85, 0.2), sensor(1, 0.85, 0.2)], settings)
    found = certificate(model, tmp_path)
    assert exact_figures(model, tmp_path / "out")["cost"] == pytest.approx(found.expected_cost)


ROOMS = """
variable fire(room). variable smoke(room). variable heat(room).
previous fire(R) -> fire(R).
p(fire(R) | previous fire(R)) = 0.99. p(fire(R) | ~previous fire(R)) = 0.001.
fire(R) -> smoke(R). p(smoke(R) | fire(R)) = 0.9. p(smoke(R) | ~fire(R)) = 0.05.
fire(R) -> heat(R). p(heat(R) | fire(R)) = 0.8. p(heat(R) | ~fire(R)) = 0.1.
"""


def rooms(folder, agents):
    (folder / "rooms.kb").write_text(ROOMS)
    top = 'model = "rooms.kb"\nperiod = "1s"\nindividuals.room = ["lab", "hall", "den"]\n'
    (folder / "rooms.toml").write_text(top + agents)
    return mdrgen.load_deployment(folder / "rooms.toml")


@pytest.mark.slow
def test_alike_agents_share_one_controller(tmp_path):
    agents = """[[agents]]
    name = "mote_{R}"
    each = "R in room"
    infer = ["fire(R)"]
    sensors = ["smoke(R)"]
    errors = 0.1
    """
    first, *others = mdrgen.compile_deployment(rooms(tmp_path, agents)).motes
    assert len(others) == 2 and all(each.solution is first.solution for each in others)
    assert first.solution.certificate.long_run.wakes < 0.2


def test_an_agent_that_serves_readings_does_not_sleep(tmp_path):
    agents = """errors = 0.1
    [[agents]]
    name = "server"
    infer = ["fire(lab)"]
    sensors = ["smoke(lab)"]
    peers = []
    [[agents]]
    name = "asker"
    infer = ["fire(lab)"]
    sensors = ["heat(lab)"]
    """
    server, asker = problems(rooms(tmp_path, agents))
    assert (server.settings.longest_sleep, asker.settings.longest_sleep) == (1, 255)
    assert server.remembers and [peer.name for peer in asker.peers] == ["server"]
