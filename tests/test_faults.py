"""Faults that users of similar tools report, and public files, through the command and the real C.

The parts' own tests hold the finer cases: tests/codegen for widths, links and names, tests/formats
for dialects, tests/output for repeatable bytes, and tests/logs for shifted columns.
"""

import json
import re
from itertools import product
from math import prod

import numpy as np
import pytest

import mdrgen
from mdrgen.check.verify.host import load_output
from mdrgen.program.interpreter import Status
from tests.memory import capped
from tests.support import SHARED, needs_shared, run


def compile_text(folder, text, infer, sensors, *options, **how):
    (folder / "m.kb").write_text(text)
    listed = ",".join(sensors)
    return run(
        "compile",
        "m.kb",
        "--infer",
        infer,
        "--sensors",
        listed,
        *options,
        "-o",
        "c",
        cwd=folder,
        **how,
    )


def detectors(rates):
    """A cause of prior 0.2, and a sensor for each (rate if true, rate if false)."""
    lines = [
        f"variable s{i}. x -> s{i}. p(s{i} | x) = {hit}. p(s{i} | ~x) = {false}."
        for i, (hit, false) in enumerate(rates)
    ]
    return "\n".join(["variable x. p(x) = 0.2.", *lines]), [f"s{i}" for i in range(len(lines))]


def answers(folder, readings):
    """What the folder's only agent answers in C, and its entry in the manifest."""
    (agent,) = json.loads((folder / "manifest.json").read_text())["agents"]
    with load_output(folder, mdrgen.read_output(folder)) as runners:
        decisions = runners[agent["name"]].decide(np.array(readings))
    assert (decisions.status == Status.OK).all()
    return decisions.answers, agent


def test_a_sensor_of_300_states(tmp_path):
    rising = np.arange(1, 301) / np.arange(1, 301).sum()
    text = (
        f"variable x. variable s: {', '.join(map(str, range(300)))}. p(x) = 0.5. x -> s."
        f" p(s | x) = {rising.tolist()}. p(s | ~x) = {rising[::-1].tolist()}."
    )
    assert compile_text(tmp_path, text, "x=true", ["s"], "--bound", 0.002).returncode == 0
    codes, _ = answers(tmp_path / "c", np.arange(300)[:, None])
    assert codes[:, 0] / 255 == pytest.approx(np.arange(1, 301) / 301, abs=0.002)


@pytest.mark.parametrize(("count", "hit", "false"), [(300, 0.9, 0.1), (60, 2e-8, 1e-8)])
def test_300_sensors_and_readings_that_underflow(tmp_path, count, hit, false):
    text, sensors = detectors([(hit, false)] * count)
    assert compile_text(tmp_path, text, "x", sensors, "--alarm", 0.6).returncode == 0
    trues = np.arange(count + 1)
    odds = np.log(0.25) + trues * np.log(hit / false)
    odds += (count - trues) * np.log((1 - hit) / (1 - false))
    bits, _ = answers(tmp_path / "c", (np.arange(count)[::-1] < trues[:, None]).astype(int))
    assert bits[:, 0].tolist() == (odds >= np.log(0.6 / 0.4)).tolist()


def test_states_that_are_numbers_keep_their_meaning(tmp_path):
    text = """variable x: 3, 1, 7. variable s: 7, 3, 1. p(x) = [0.3, 0.3, 0.4]. x -> s.
    p(s | x = 1) = [0.1, 0.1, 0.8]. p(s | x = 3) = [0.1, 0.8, 0.1]. p(s | x = 7) = [0.8, 0.1, 0.1].
    """
    assert compile_text(tmp_path, text, "x", ["s"], "--most-likely").returncode == 0
    chosen, agent = answers(tmp_path / "c", [[0], [1], [2]])
    said = [agent["outputs"][index]["state"] for index in chosen[:, 0]]
    assert said == agent["sensors"][0]["states"] == ["7", "3", "1"]


@pytest.mark.slow
def test_forty_unlike_sensors_fit_in_memory(tmp_path):
    rates = np.array([(0.6 + i / 200, 0.3 - i / 200) for i in range(40)])
    text, sensors = detectors(rates)
    done = compile_text(tmp_path, text, "x=true", sensors, preexec_fn=capped)
    assert done.returncode == 0, done.stderr
    readings = np.random.default_rng(0).integers(2, size=(2000, 40))
    codes, agent = answers(tmp_path / "c", readings)
    own = rates[[sensors.index(sensor["variable"]) for sensor in agent["sensors"]]]
    joint = np.where(readings[..., None], own, 1 - own).prod(1) * [0.2, 0.8]
    assert codes[:, 0] / 255 == pytest.approx(joint[:, 0] / joint.sum(1), abs=0.05)


@needs_shared
def test_a_genie_fault_network_gives_its_causes_from_its_effects(tmp_path):
    model = SHARED / "networks/genie_fmeca_fault_diagnosis.xdsl"
    assert (
        run("compile", model, "--infer", "FC*", "--sensors", "FE*", "-o", tmp_path).returncode == 0
    )
    (agent,) = json.loads((tmp_path / "manifest.json").read_text())["agents"]
    assert len({output["variable"] for output in agent["outputs"]}) == 7
    done = run("verify", tmp_path)
    assert (done.returncode, "combinations of readings" in done.stdout) == (0, True), done.stderr


def fire_in_the_hall(temps, smokes):
    """The example's posterior, summed by hand. Rooms are lab, hall, office; -1 is no reading."""
    mass = [0.0, 0.0]
    for fires in product([0, 1], repeat=3):
        factors = []
        for room, near in enumerate([[1], [0, 2], [1]]):
            prior, heater = (0.05 if room == 0 else 0.02), (1 if room == 2 else 0.3)
            calm = heater * np.array([0.05, 0.7, 0.25]) + (1 - heater) * np.array(
                [0.45, 0.53, 0.02]
            )
            temp = [*([0.02, 0.13, 0.85] if fires[room] else calm), 1]
            smoke = 0.95 if fires[room] else 0.4 if any(fires[other] for other in near) else 0.01
            factors += [[1 - prior, prior][fires[room]], temp[temps[room]]]
            factors.append([1 - smoke, smoke][smokes[room]])
        mass[fires[1]] += prod(factors)
    return mass[1] / sum(mass)


@pytest.mark.slow
@needs_shared
def test_the_published_example_as_it_stands(tmp_path):
    page = (SHARED / "interface.md").read_text(encoding="utf-8")
    for language, name in (("toml", "site.toml"), ("prolog", "fire.kb")):
        (tmp_path / name).write_text(re.search(f"```{language}\n(.*?)```", page, re.S)[1])
    assert run("compile", "site.toml", "-o", "c", cwd=tmp_path).returncode == 0
    folder, rooms = tmp_path / "c", ["lab", "hall", "office"]
    agent = json.loads((folder / "manifest.json").read_text())["agents"][1]
    names = [f"{kind}({room})" for kind in ("temp", "smoke") for room in rooms]
    rows = np.array(list(product(*[[0, 1, 2, -1]] * 3, *[[0, 1]] * 3)))
    order = [names.index(sensor["variable"]) for sensor in agent["sensors"]]
    with load_output(folder, mdrgen.read_output(folder)) as runners:
        codes = runners["mote_hall"].decide(rows[:, order]).answers
    due = [fire_in_the_hall(row[:3], row[3:]) for row in rows]
    assert codes[:, 1] / 255 == pytest.approx(due, abs=0.05)
