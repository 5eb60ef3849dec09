"""Deployments whose first agent asks peers with sensors of very different costs."""

from pathlib import Path

import numpy as np

from mdrgen.project.deployment import load_deployment
from mdrgen.project.deployment.deployment import Deployment

PROMISES = {
    "bound": "bound = 0.05",
    "alarm": "alarm = 0.6",
    "most likely": "most_likely = true",
    "risk": "bound = 0.05\nrisk = 0.02",
    "errors": "errors = 0.1",
    "controller": 'errors = 0.05\nperiod = "1min"\n[lasts]\n"occupied=true" = "1h"',
}

_OFFICE = """
variable occupied.
variable light.
variable pir.
variable co2.
p(occupied) = 0.3.
occupied -> light.
p(light | occupied) = 0.8.
p(light | ~occupied) = 0.25.
occupied -> pir.
p(pir | occupied) = 0.9995.
p(pir | ~occupied) = 0.0005.
occupied -> co2.
p(co2 | occupied) = 0.7.
p(co2 | ~occupied) = 0.2.
"""

_OFFICE_COSTS = """
[sensors]
light.cost = 2
pir.cost = 65
co2.cost = 238_300
"""


def office(folder: Path, promise: str, loss: float, one_node: bool = False) -> Deployment:
    """A desk with a light sensor asks the ceiling, which has a motion sensor and a CO2 sensor."""
    agents = '[[agents]]\nname = "desk"\ninfer = ["occupied"]\nsensors = ["light"'
    agents += ", " if one_node else ']\n[[agents]]\nname = "ceiling"\nsensors = ['
    radio = f"[radio]\ncost = 120\nloss = {loss}\n"
    return _loaded(folder, _OFFICE, f'{promise}{_OFFICE_COSTS}{radio}{agents}"pir", "co2"]\n')


def drawn_peers(folder: Path, promise: str, seed: int, most_sensors: int = 6) -> Deployment:
    """One cause, with one sensor at the asker and two or three at each of its peers."""
    rng = np.random.default_rng(seed)
    counts = [int(count) for count in rng.integers(2, 4, rng.integers(1, 4))]
    while sum(counts) > most_sensors:
        counts.pop()
    model = "variable occupied.\np(occupied) = 0.3.\n"
    text = f"{promise}\n[radio]\ncost = {rng.choice([3, 30, 120])}\n"
    text += f"loss = {rng.choice([0, 0.05, 0.2])}\n"
    for agent, count in enumerate([1, *counts]):
        names = [f"s{agent}_{i}" for i in range(count)]
        for name in names:
            model += f"variable {name}.\noccupied -> {name}.\n"
            model += f"p({name} | occupied) = {rng.uniform(0.75, 0.99):.3f}.\n"
            model += f"p({name} | ~occupied) = {rng.uniform(0.01, 0.2):.3f}.\n"
            text += f"[sensors.{name}]\ncost = {10 ** rng.uniform(0, 3):.0f}\n"
        if agent and rng.random() < 0.4:
            text += f"[groups.rail{agent}]\nsensors = {names[:2]}\ncost = {rng.choice([20, 400])}\n"
        text += f'[[agents]]\nname = "mote{agent}"\nsensors = {names}\n'
        text += "" if agent else 'infer = ["occupied"]\n'
    return _loaded(folder, model, text)


def _loaded(folder: Path, model: str, text: str) -> Deployment:
    (folder / "model.kb").write_text(model)
    (folder / "mdrgen.toml").write_text(f'model = "model.kb"\n{text}')
    return load_deployment(folder / "mdrgen.toml")
