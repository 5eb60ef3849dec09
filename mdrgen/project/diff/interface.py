"""Lists what changes for the code around a mote's C: drivers, and whatever reads its answers."""

from collections.abc import Iterator
from dataclasses import dataclass

from mdrgen.common.text import decimal_text
from mdrgen.program.sensors import SensorSpec
from mdrgen.project.diff.versions import Version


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
    if program := mote.program:
        promise = program.promise
        yield "form of the answer", promise.answer
        yield "promise", str(promise)
        if not promise.decides:
            yield "scale of the answer", str(promise.scale)
        for index, output in enumerate(program.outputs):
            yield f"output {program.event_name(output)}", str(index)
    for index, spec in enumerate(mote.specs):
        yield f"index of {spec.variable}", str(index)
        yield f"states of {spec.variable}", ", ".join(spec.states)
        if spec.signal:
            yield f"signal {spec.variable}", spec.signal.meaning
        yield from _measurement(spec)
    for port, name in enumerate(mote.agent.sensors if len(version.names) > 1 else ()):
        yield f"port of {name}", str(port)
    inputs = deployment.inputs_of(mote.specs)
    for index, spec in enumerate(inputs):
        if any(each.signal for each in mote.specs):
            yield f"index of the input {spec.variable}", str(index)  # Else it is the sensor's.
        yield from _measurement(spec)


def _measurement(spec: SensorSpec) -> Iterator[tuple[str, str]]:
    """Values are in the log's units, so a new scale is one change and not several."""
    name, found = spec.variable, spec.conversion
    yield f"scale of {name}", decimal_text(found.scale) if found else "none (a state's index)"
    if found is None:
        return

    def values(raws: tuple[int, ...], between: str = ", ") -> str:
        return between.join(f"{found.value(raw):.12g}" for raw in raws) or "none"

    yield f"valid range of {name}", values(found.valid or (), " to ")
    yield f"missing values of {name}", values(found.missing)
    if states := spec.states:
        yield f"thresholds of {name}", values(found.thresholds)
        yield f"states of {name} from low to high", ", ".join(states[s] for s in found.states)
