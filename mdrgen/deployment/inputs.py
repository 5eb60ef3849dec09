"""An agent's inputs: the physical sensors that `NAME_step` reads, directly or for a signal."""

from collections.abc import Iterable, Sequence

import numpy as np

from mdrgen.arrays import Ints
from mdrgen.deployment.deployment import Conversion, Deployment, SensorSpec
from mdrgen.deployment.signals import NO_VALUE
from mdrgen.problem.problem import SILENT


def input_spec(deployment: Deployment, name: str) -> SensorSpec:
    """Return a physical sensor, whether the model reads it or only a derived signal does."""
    return deployment.sensors.get(name) or deployment.inputs[name]


def sources_of(sensor: SensorSpec) -> Sequence[str]:
    """Return the inputs that are read to get a sensor's value."""
    return sensor.signal.inputs if sensor.signal else (sensor.variable,)


def inputs_of(deployment: Deployment, sensors: Iterable[str]) -> list[SensorSpec]:
    """Return the inputs behind an agent's sensors, by their index in C.

    An input with a `conversion` is measured, and one without gives a state.
    """
    names = (name for sensor in sensors for name in sources_of(deployment.sensors[sensor]))
    return [input_spec(deployment, name) for name in dict.fromkeys(names)]


def users_of_inputs(sensors: Sequence[SensorSpec]) -> dict[str, list[int]]:
    """Return, for each input behind some sensors, the indices of the sensors that need it."""
    users: dict[str, list[int]] = {}
    for index, sensor in enumerate(sensors):
        for name in sources_of(sensor):
            users.setdefault(name, []).append(index)
    return users


def valid_range(deployment: Deployment, spec: SensorSpec) -> tuple[int, int]:
    """Return the lowest and the highest raw value that is a reading."""
    if spec.conversion is None:
        return 0, len(deployment.network[spec.variable].states) - 1
    low, high = spec.conversion.valid or (NO_VALUE, -NO_VALUE - 1)
    return max(low, NO_VALUE + 1), high


def usable(deployment: Deployment, spec: SensorSpec, raw: Ints) -> Ints:
    """Return an input's raw values as signals take them: `NO_VALUE` for each that is no reading."""
    low, high = valid_range(deployment, spec)
    missing = np.isin(raw, spec.conversion.missing if spec.conversion else ())
    return np.where((raw < low) | (raw > high) | missing, NO_VALUE, raw)


def states_of(deployment: Deployment, spec: SensorSpec, raw: Ints) -> Ints:
    """Return the state for each raw value, or `SILENT`.

    For a sensor that gives a state, any index that is too high becomes the number of its states.
    """
    if spec.conversion is None:
        return np.clip(raw, SILENT, valid_range(deployment, spec)[1] + 1)
    return raw_states(raw, spec.conversion)


def raw_states(raw: Ints, conversion: Conversion) -> Ints:
    """Return the state for each raw value of a measured sensor, or `SILENT`."""
    silent = np.isin(raw, [NO_VALUE, *conversion.missing])
    if conversion.valid is not None:
        silent |= (raw < conversion.valid[0]) | (raw > conversion.valid[1])
    states = np.array(conversion.states)[np.searchsorted(conversion.thresholds, raw, "right")]
    return np.where(silent, SILENT, states)
