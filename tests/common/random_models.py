"""Seeded random agents, each with a network of its own, and the files of a deployment of them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import prod
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import tomlkit

from mdrgen.network.formats import write_bif
from mdrgen.network.model.inference import posterior
from mdrgen.network.model.network import Network, Variable
from tests.common.networks import detectors, grid, pipeline, random_network

T = TypeVar("T")
Keys = dict[str, Any]
"""A table of a deployment file."""

_MOST_COMBINATIONS = 6_000
_FLAGS = [("false", "true"), ("yes", "no"), ("TRUE", "FALSE"), ("No", "Yes"), ("b", "a")]
_COSTS: list[list[float]] = [[1], [1, 2, 3, 5], [0, 1, 4], [0.001, 1, 1e9]]


@dataclass(frozen=True)
class RandomModel:
    """One agent that infers, and up to two peers that only serve it."""

    network: Network
    given: dict[str, str]
    sensors: dict[str, Keys]
    agent: Keys
    peers: list[Keys]


def random_model(seed: int) -> RandomModel:
    """Every fifth has 7 to 10 sensors, so that its diagram merges. Names hold the seed."""
    rng, wide = np.random.default_rng(seed), seed % 5 == 4
    network = _restated(_wide_network(rng) if wide else _small_network(rng), f"m{seed}", rng)
    names = list(network.names())
    if wide:
        read = [name for name in names if not network.children[name]][:10]
    else:
        read = _some(rng, names[_pick(rng, [0, 1, 1, 1, 2, 2]) :], int(rng.integers(2, 7)))
    while prod(len(network[name].states) + (not wide) for name in read) > _MOST_COMBINATIONS:
        read.pop()
    hidden = [name for name in names if name not in read or rng.random() < 0.05] or names
    inferred = _some(rng, hidden, _pick(rng, [1, 1, 1, 2, 3]))

    costs, failing = _pick(rng, _COSTS), _pick(rng, [0, 0, 0.15 if wide else 0.5])
    sensors = {name: _sensor(network[name], costs, failing, rng) for name in read}
    owners = rng.integers(_pick(rng, [1, 1, 2, 3]), size=len(read))
    owned = [[name for name, at in zip(read, owners, strict=True) if at == i] for i in range(3)]
    peers: list[Keys] = [
        {"name": f"m{seed}p{i}", "sensors": own, "peers": []}
        for i, own in enumerate(owned[1:])
        if own
    ]
    agent = {"name": f"m{seed}", "sensors": owned[0], "peers": [peer["name"] for peer in peers]}
    agent |= _promise([network[name] for name in inferred], rng)
    world = _world(network, rng)
    open_names = [name for name in names if name not in inferred or rng.random() < 0.1]
    given = {name: world[name] for name in _some(rng, open_names, _pick(rng, [0, 0, 0, 1, 2]))}
    return RandomModel(network, given, sensors, agent, peers)


def with_error_limits(model: RandomModel, seed: int) -> RandomModel:
    """Replace the promise by limits that lie between guessing and a little past the best."""
    rng, network = np.random.default_rng([seed, 1]), model.network
    inferred = network[model.agent["infer"][0].partition("=")[0]]
    given = {name: network[name].states.index(state) for name, state in model.given.items()}
    read = [name for name in model.sensors if name != inferred.name]
    joint = posterior(network, [inferred.name, *read], given).reshape(len(inferred.states), -1)
    prior, share = joint.sum(axis=1), _pick(rng, [0.3, 0.6, 0.8, 0.9, 0.97, 1.05])

    def between(guessing: float, best: float) -> float:
        return float(f"{np.clip(guessing + share * (best - guessing), 1e-4, 0.9999):.4g}")

    likelihood = joint / np.where(prior > 0, prior, 1)[:, None]
    wrong = likelihood.argmax(axis=0) != np.arange(len(prior))[:, None]
    rates = [between(1 - 1 / len(prior), rate) for rate in (likelihood * wrong).sum(axis=1)]
    accuracy = between(prior.max(), joint.max(axis=0).sum())
    limits = _pick(
        rng,
        [
            {"accuracy": accuracy},
            {"errors": max(rates)},
            {"errors": dict(zip(inferred.states, rates, strict=True))},
            {"errors": between(0.99, max(rates)), "accuracy": round(accuracy * 0.9, 5)},
        ],
    )
    kept = {key: model.agent[key] for key in ("name", "sensors", "peers", "minimize")}
    return replace(model, agent=kept | {"infer": [inferred.name], **limits})


def random_radio(seed: int) -> Keys:
    rng = np.random.default_rng(seed)
    return {"cost": _pick(rng, [0, 2, 10]), "loss": _pick(rng, [0, 0.05, 0.3])}


def write_deployment(models: Sequence[RandomModel], radio: Keys, folder: Path) -> Path:
    """Write one network and one deployment file that hold all of these, and return the latter."""
    network = Network.of(variable for model in models for variable in model.network)
    (folder / "model.bif").write_text(write_bif(network))
    content = {
        "model": "model.bif",
        "radio": radio,
        "given": {name: state for model in models for name, state in model.given.items()},
        "sensors": {name: keys for model in models for name, keys in model.sensors.items()},
        "agents": [agent for model in models for agent in (model.agent, *model.peers)],
    }
    path = folder / "mdrgen.toml"
    path.write_text(tomlkit.dumps(content))
    return path


def _pick(rng: np.random.Generator, choices: Sequence[T]) -> T:
    return choices[int(rng.integers(len(choices)))]


def _some(rng: np.random.Generator, names: list[str], count: int) -> list[str]:
    return [names[index] for index in rng.permutation(len(names))[:count]]


def _small_network(rng: np.random.Generator) -> Network:
    size, states = int(rng.integers(4, 9)), _pick(rng, [2, 2, 3, 3, 4, 6])
    drawn = random_network(rng, size, states, zeros=_pick(rng, [0, 0, 0, 0.2, 0.2, 0.5, 1]))
    # Even priors and sharp effects make sensors matter: else half of all tables read nothing.
    network = Network.of(_raised(each, 2 if each.parents else 0.2) for each in drawn)
    if rng.random() < 0.05:
        first, many = network["v0"].states, _pick(rng, [17, 130, 256, 300])
        table = rng.dirichlet([0.7] * many, len(first))
        return Network.of([*network, Variable("w", tuple(map(str, range(many))), ("v0",), table)])
    return network


def _raised(variable: Variable, power: float) -> Variable:
    table = np.asarray(variable.table) ** power
    return replace(variable, table=table / table.sum(-1, keepdims=True))


def _wide_network(rng: np.random.Generator) -> Network:
    seed, pairs = int(rng.integers(2**31)), int(rng.integers(4, 6))
    family = _pick(rng, [detectors, grid, pipeline])
    return family(int(rng.integers(7, 11)) if family is detectors else pairs, seed)


def _restated(network: Network, prefix: str, rng: np.random.Generator) -> Network:
    """Rename all, and perhaps round to quarters or tenths, which makes exact ties and zeros."""
    parts, variables = _pick(rng, [0, 0, 0, 4, 10]), []
    for variable in network:
        states, table = variable.states, np.asarray(variable.table)
        if len(states) < parts:
            table = np.diff(np.rint(table.cumsum(-1) * parts), prepend=0) / parts
        variables.append(
            replace(
                variable,
                name=f"{prefix}{variable.name}",
                states=_pick(rng, _FLAGS) if len(states) == 2 else states,
                parents=tuple(prefix + parent for parent in variable.parents),
                table=table,
            )
        )
    return Network.of(variables)


def _world(network: Network, rng: np.random.Generator) -> dict[str, str]:
    """Return states that are possible together. Parents are declared before their children."""
    states: dict[str, int] = {}
    for variable in network:
        row = np.asarray(variable.table)[tuple(states[parent] for parent in variable.parents)]
        states[variable.name] = int(rng.choice(np.flatnonzero(row)))
    return {name: network[name].states[state] for name, state in states.items()}


def _sensor(
    variable: Variable, costs: Sequence[float], failing: float, rng: np.random.Generator
) -> Keys:
    keys: Keys = {"cost": _pick(rng, costs)}
    if rng.random() < failing:
        keys["failure"] = _pick(rng, [0.001, 0.1, 0.6])
    if rng.random() < 0.2:
        count, scale = len(variable.states), _pick(rng, [1, 10, 100])
        raws = (rng.integers(1, _pick(rng, [3, 10**5]), count + 1).cumsum() - 500).tolist()
        low, *thresholds, high = (raw / scale for raw in raws)
        keys |= {"scale": scale, "thresholds": thresholds}
        keys |= {"valid": [low, high]} if rng.random() < 0.5 else {}
        states = list(variable.states)
        keys["states"] = _some(rng, states, count) if rng.random() < 0.5 else states
    return keys


def _promise(inferred: Sequence[Variable], rng: np.random.Generator) -> Keys:
    kind = _pick(rng, ["bound", "bound", "alarm", "most_likely"])
    keys: Keys = {"minimize": _pick(rng, ["default", "default", "cost", "leaves", "flash"])}
    if prod(len(variable.states) for variable in inferred) > 64:
        inferred = [min(inferred, key=lambda variable: len(variable.states))]
    whole = [variable.name for variable in inferred]
    events = [f"{variable.name}={_pick(rng, variable.states)}" for variable in inferred]
    if kind == "bound":
        keys["bound"] = _pick(rng, [0.0015, 0.0025, 0.01, 0.02, 0.05, 0.05, 0.05, 0.1, 0.1, 0.25])
        keys["infer"] = [_pick(rng, pair) for pair in zip(whole, events, strict=True)]
        keys["bits"] = _pick(rng, [8, 8, 16])
        if len(whole) > 1 and rng.random() < 0.4:
            keys |= {"joint": True, "infer": whole}
    else:
        keys["margin"] = _pick(rng, [0, 0, 0.02, 0.1])
        if kind == "alarm":
            keys |= {
                "alarm": _pick(rng, [0.1, 0.25, 0.25, 0.4, 0.5, 0.5, 0.5, 0.8, 1]),
                "infer": events,
            }
        else:
            keys |= {"most_likely": True, "infer": whole, "joint": len(whole) > 1}
    return keys | ({"risk": _pick(rng, [0.001, 0.02, 0.2])} if rng.random() < 0.1 else {})
