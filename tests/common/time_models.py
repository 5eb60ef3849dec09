"""Models with time that are kept as plain arrays too, so that an oracle needs none of mdrgen."""

from dataclasses import dataclass, field
from functools import reduce
from itertools import product
from pathlib import Path

import numpy as np

from mdrgen.common.arrays import Floats


@dataclass(frozen=True)
class TimeSensor:
    cost: float
    table: Floats
    """(hidden, states) The hidden states count in binary, with `event` as the highest bit."""

    failure: float = 0.0


@dataclass(frozen=True)
class TimeModel:
    """An `event` to infer, and perhaps nuisances beside it. Each starts and ends by itself."""

    changes: list[tuple[float, float]]
    """For each hidden variable: its chance to start in a round, and its chance to end."""

    sensors: list[TimeSensor]
    settings: dict[str, object] = field(default_factory=dict)
    """The agent's lines in the deployment."""

    @property
    def moves(self) -> Floats:
        each = (np.array([[1 - start, start], [end, 1 - end]]) for start, end in self.changes)
        return reduce(np.kron, each)

    @property
    def truth(self) -> Floats:
        return np.repeat([0, 1], 2 ** (len(self.changes) - 1))

    def write(self, folder: Path) -> Path:
        """Write schemata and a deployment for the agent `mote`, and return the deployment."""
        folder.mkdir(parents=True, exist_ok=True)
        (folder / "model.kb").write_text("\n".join(self._schemata()) + "\n")
        lines = ['model = "model.kb"', 'period = "10s"']
        for index, sensor in enumerate(self.sensors):
            lines += [f"[sensors.s{index}]", f"cost = {sensor.cost}", f"failure = {sensor.failure}"]
        lines += ["[[agents]]", 'name = "mote"', 'infer = ["event"]', 'sensors = ["s*"]']
        lines += [f"{key} = {value}" for key, value in self.settings.items()]
        (folder / "mdrgen.toml").write_text("\n".join(lines) + "\n")
        return folder / "mdrgen.toml"

    def _schemata(self) -> list[str]:
        names, lines = ["event", *(f"nuisance{n}" for n in range(1, len(self.changes)))], []
        for name, (start, end) in zip(names, self.changes, strict=True):
            lines += [f"variable {name}.", f"previous {name} -> {name}."]
            lines.append(f"p({name} | previous {name}) = {1 - end:.12f}.")
            lines.append(f"p({name} | ~previous {name}) = {start:.12f}.")
        for index, sensor in enumerate(self.sensors):
            states = ", ".join(f"v{state}" for state in range(sensor.table.shape[1]))
            lines += [f"variable s{index}: {states}.", f"{', '.join(names)} -> s{index}."]
            signs = product(("~", ""), repeat=len(names))
            for row, chances in zip(signs, sensor.table, strict=True):
                given = ", ".join(sign + name for sign, name in zip(row, names, strict=True))
                lines.append(f"p(s{index} | {given}) = [{', '.join(f'{p:.6f}' for p in chances)}].")
        return lines


def random_time_model(seed: int, nuisances: int = 0, sensors: int = 3) -> TimeModel:
    """Return a rare event that lasts hundreds of rounds. Dearer sensors tend to tell more."""
    rng = np.random.default_rng(seed)
    end = 10 ** rng.uniform(-3, -2.2)
    changes = [(end * 10 ** rng.uniform(-3, -0.5), end)]
    changes += [(10 ** rng.uniform(-3.3, -2.7), 10 ** rng.uniform(-2.2, -1.7))] * nuisances
    made = []
    for index, cost in enumerate(np.geomspace(2, 10 ** rng.uniform(1.8, 3), sensors)):
        levels = np.linspace(-1, 1, rng.integers(2, 4))
        strength = rng.uniform(0.6, 1.2) + rng.uniform(0.3, 1.2) * index / sensors
        rows = np.exp(np.outer([-strength - rng.uniform(0, 1), strength], levels))
        rows = (rows / rows.sum(axis=1, keepdims=True)).round(3)
        rows[:, -1] = 1 - rows[:, :-1].sum(axis=1)
        hidden = np.array(list(product((0, 1), repeat=1 + nuisances)))
        # Nuisance n looks like the event to sensor n - 1.
        fooled = hidden[:, 0] | (hidden[:, index + 1] if index < nuisances else 0)
        made.append(TimeSensor(round(float(cost)), rows[fooled]))
    misses, false_alarms = rng.choice([0.03, 0.05, 0.1]), rng.choice([1e-2, 1e-3, 1e-4])
    errors = f"{{ true = {misses}, false = {false_alarms} }}"
    return TimeModel(changes, made, {"wake_cost": 3, "errors": errors})
