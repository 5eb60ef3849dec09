"""Seeded families of networks, and the cases that tests and benchmarks run on."""

import csv
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from mdrgen.common.arrays import Floats
from mdrgen.network.model.network import Network, Variable
from mdrgen.network.problem.problem import Problem, Sensor
from mdrgen.program.settings import Settings, Target

SHARED = Path(__file__).resolve().parents[3] / "shared"
"""Public networks and logs, beside the checkout. Benchmarks run on their own where it is absent."""


def _flag(name: str, parents: tuple[str, ...], true: Floats | list[float] | float) -> Variable:
    chance = np.round(true, 3)
    return Variable(name, ("false", "true"), parents, np.stack([1 - chance, chance], axis=-1))


def grid(causes: int, seed: int) -> Network:
    """Kim and Lesser's netN, rebuilt from their text.

    Causes stand in rows of four. Each has two sensors, which also see the previous cause in the
    row and the one above.
    """
    rng = np.random.default_rng([causes, seed])
    variables = [_flag(f"h{i}", (), rng.uniform(0.05, 0.95)) for i in range(causes)]
    for i in range(causes):
        seen = [i] + [i - 1] * (i % 4 > 0) + [i - 4] * (i >= 4)
        parents = tuple(f"h{j}" for j in seen)
        for sensor in (2 * i, 2 * i + 1):
            variables.append(_flag(f"o{sensor}", parents, rng.uniform(0.02, 0.98, [2] * len(seen))))
    return Network.of(variables)


def detectors(count: int, seed: int) -> Network:
    """One cause, x, and unlike sensors of it."""
    rng = np.random.default_rng([count, seed])
    sensors = (
        _flag(f"s{i}", ("x",), [rng.uniform(0.02, 0.3), rng.uniform(0.6, 0.98)])
        for i in range(count)
    )
    return Network.of([_flag("x", (), 0.2), *sensors])


def pipeline(sections: int, seed: int) -> Network:
    """A leak that spreads downstream, with a flow and a sound sensor in each section."""
    rng = np.random.default_rng([sections, seed])
    variables = []
    for i in range(sections):
        leak = f"leak{i}"
        variables.append(
            _flag(leak, (f"leak{i - 1}",), [0.03, 0.55]) if i else _flag(leak, (), 0.05)
        )
        for kind in ("flow", "sound"):
            rates = [rng.uniform(0.02, 0.1), rng.uniform(0.75, 0.95)]
            variables.append(_flag(f"{kind}{i}", (leak,), rates))
    return Network.of(variables)


def random_network(
    rng: np.random.Generator, size: int, most_states: int = 3, zeros: float = 0.0
) -> Network:
    """Variables v0, v1, ... with up to three earlier parents, and some entries exactly zero."""
    variables: list[Variable] = []
    for index in range(size):
        count = int(rng.integers(min(index, 1), min(index, 3) + 1))
        parents = [variables[i] for i in rng.choice(index, count, replace=False)] if count else []
        states = tuple(f"s{i}" for i in range(rng.integers(2, most_states + 1)))
        table = rng.dirichlet([0.7] * len(states), [len(parent.states) for parent in parents])
        table[(rng.random(table.shape) < zeros) & (table < table.max(-1, keepdims=True))] = 0
        table /= table.sum(-1, keepdims=True)
        variables.append(Variable(f"v{index}", states, tuple(p.name for p in parents), table))
    return Network.of(variables)


@dataclass(frozen=True)
class Case:
    """One event, inferred from all childless nodes, each at cost 1."""

    name: str
    network: Network
    variable: str
    state: str
    figures: dict[str, str] = field(default_factory=dict)
    """The case's row of cases.tsv, if it has one."""

    @property
    def sensors(self) -> list[str]:
        childless = (name for name, children in self.network.children.items() if not children)
        return [name for name in childless if name != self.variable]

    def problem(self, settings: Settings) -> Problem:
        target = Target(self.variable, self.network[self.variable].state_index(self.state))
        sensors = tuple(Sensor(name) for name in self.sensors)
        return Problem(self.network, {}, (target,), sensors, (), settings)


def reference_cases() -> Iterator[Case]:
    """The cases of shared/benchmarks/cases.tsv, if that file is there."""
    from mdrgen.network.formats import read_network

    listing = SHARED / "benchmarks" / "cases.tsv"
    if listing.exists():
        for row in csv.DictReader(listing.read_text().splitlines(), delimiter="\t"):
            path = SHARED / row["network"]
            variable, state = row["infer"].split("=")
            yield Case(f"{path.stem} {variable}", read_network(path), variable, state, row)


def generated_cases(seed: int) -> Iterator[Case]:
    """Fresh draws from the same families as the reference cases."""
    for causes, cause in ((3, 1), (4, 1), (4, 2), (6, 1), (8, 1), (8, 5)):
        yield Case(f"net{causes}/{seed} h{cause}", grid(causes, seed), f"h{cause}", "true")
    for count in (10, 12, 14):
        yield Case(f"detectors{count}/{seed}", detectors(count, seed), "x", "true")
    for sections in (5, 7):
        leak = f"leak{sections // 2}"
        yield Case(f"pipeline{sections}/{seed}", pipeline(sections, seed), leak, "true")
