"""Lists what changes for the code around a mote's C: drivers, and whatever reads its answers."""

from collections.abc import Iterator
from dataclasses import dataclass

from mdrgen.deployment.deployment import Deployment, SensorSpec
from mdrgen.deployment.inputs import inputs_of
from mdrgen.diff.pairs import Version
from mdrgen.text import decimal_text


@dataclass(frozen=True)
class Change:
    agent: str
    what: str
    """Such as "scale of temp(lab)"."""

    old: str | None
    new: str | None
    """None where that build has no such thing."""


def changes(old: Version, new: Version, before: int, after: int) -> list[Change]:
    """Compare one mote, given its place in each build.

    A sensor or an output that only one build has is listed once, by its index.
    """
    was, now = dict(_facts(old, before)), dict(_facts(new, after))
    return [
        Change(new.names[after], what, was.get(what), now.get(what))
        for what in was | now
        if was.get(what) != now.get(what)
        and ((what in was and what in now) or what.startswith(("index of", "output")))
    ]


def _facts(version: Version, place: int) -> Iterator[tuple[str, str]]:
    mote, deployment = version.build.motes[place], version.build.deployment
    yield "name", mote.agent.name
    yield "node id", str(version.ids[place])
    if deployment.period:
        yield "period in seconds", f"{deployment.period:g}"
    if problem := mote.problem:
        promise = problem.promise
        yield "form of the answer", promise.answer
        yield "promise", str(promise)
        if not promise.decides:
            yield "scale of the answer", str(promise.scale)
        for index, output in enumerate(problem.outputs):
            yield f"output {problem.event_name(output)}", str(index)
    for index, name in enumerate(mote.sensors):
        yield f"index of {name}", str(index)
        yield f"states of {name}", ", ".join(deployment.network[name].states)
        if signal := deployment.sensors[name].signal:
            rounds = f" over {signal.rounds} rounds" if signal.averages else ""
            yield f"signal {name}", f"{signal.kind} of {', '.join(signal.inputs)}{rounds}"
        yield from _measurement(deployment, deployment.sensors[name])
    for port, name in enumerate(mote.agent.sensors if len(version.names) > 1 else ()):
        yield f"port of {name}", str(port)
    inputs = inputs_of(deployment, mote.sensors)
    for index, spec in enumerate(inputs):
        if any(deployment.sensors[name].signal for name in mote.sensors):
            yield f"index of the input {spec.variable}", str(index)  # Else it is the sensor's.
        yield from _measurement(deployment, spec)


def _measurement(deployment: Deployment, spec: SensorSpec) -> Iterator[tuple[str, str]]:
    """Values are in the log's units, so a new scale is one change and not several."""
    name, found = spec.variable, spec.conversion
    yield f"scale of {name}", decimal_text(found.scale) if found else "none (a state's index)"
    if found is None:
        return

    def values(raws: tuple[int, ...], between: str = ", ") -> str:
        return between.join(f"{found.value(raw):.12g}" for raw in raws) or "none"

    yield f"valid range of {name}", values(found.valid or (), " to ")
    yield f"missing values of {name}", values(found.missing)
    if name in deployment.sensors:
        states = deployment.network[name].states
        yield f"thresholds of {name}", values(found.thresholds)
        yield f"states of {name} from low to high", ", ".join(states[s] for s in found.states)
