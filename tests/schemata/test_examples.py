"""The examples load, and show what their comments say."""

from itertools import product

import numpy as np
import pytest

from mdrgen.project.deployment import load_deployment
from tests.schemata.models import brute_force
from tests.support import ROOT


def example(name):
    return load_deployment(ROOT / "examples" / name / "mdrgen.toml")


def test_burglary_trusts_watson_less():
    network = example("burglary").network
    watson, gibbons = (
        brute_force(network, "burglary", {f"testimony({who})": 1})[1]
        for who in ("watson", "gibbons")
    )
    assert 0.01 < watson < gibbons


def test_fire_alarm_is_the_papers_figure():
    network = example("fire_alarm").network
    (anyone,) = network["alarm_sounds"].parents
    assert network[anyone].parents == ("sets_off_alarm(john)", "sets_off_alarm(mary)")
    nobody = (1 - 0.75 * 0.7 - 0.25 * 0.002) ** 2
    sounds = brute_force(network, "alarm_sounds", {"fire": 1})[1]
    assert sounds == pytest.approx(0.98 * (1 - nobody) + 0.005 * nobody)


def test_board_meeting_needs_everyone():
    network = example("board_meeting").network
    given = {
        f"{fact}({who})": state
        for who in ("ada", "bertil", "chidi", "dagny")
        for fact, state in [("sick", 0), ("reliable", 1)]
    }
    assert brute_force(network, "meeting", given)[1] == pytest.approx(0.96 * 0.99**4)


def test_building_has_a_mote_per_room_that_asks_next_door():
    deployment = example("building")
    assert len(deployment.agents) == 6
    assert deployment.agents[1].peers == ("mote_reception", "mote_office2")
    assert deployment.sensors["noise(meeting)"].conversion.thresholds == (425,)


def test_wet_grass_needs_what_kim_and_lesser_say():
    network, sensors = example("wet_grass").network, ("WetGrass", "WeatherForecast", "Humidity")
    rain = np.reshape(
        [
            brute_force(network, "Rain", dict(zip(sensors, readings, strict=True)))[1]
            for readings in product(range(2), repeat=3)
        ],
        (2, 2, 2),
    )
    assert rain[0].max() < 0.05
    assert np.ptp(rain[1]) > 0.1
    assert np.ptp(rain, axis=2).max() < 0.09
