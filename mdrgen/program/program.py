"""`Program`: all that one mote does, from its inputs to its answer and its sleep."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from hashlib import sha256

from mdrgen.common.text import printable
from mdrgen.program.costs import Account, Activity, Item, sampling_items
from mdrgen.program.diagram import (
    IMPOSSIBLE,
    Action,
    Add,
    Diagram,
    Exit,
    Graph,
    Node,
    Ref,
    answer_index,
)
from mdrgen.program.evidence import Measured
from mdrgen.program.sensors import SensorSpec, merged_ranges, range_names
from mdrgen.program.settings import Settings, Target
from mdrgen.program.signature import Signature


@dataclass(frozen=True, eq=False)
class Program(Signature):
    """`str` gives it as text. Agents that are alike share one `graph`."""

    name: str
    inputs: tuple[SensorSpec, ...]
    """The physical sensors, by their index in C."""

    sensors: tuple[SensorSpec, ...]
    """By their index in C. The graph may read the first `readable` of them."""

    readable: int
    targets: tuple[Target, ...]
    classes: Mapping[str, tuple[str, ...]]
    """The states of each variable that it infers."""

    settings: Settings
    graph: Graph
    remembers: bool = False
    most_silent: int | None = None
    groups: Mapping[str, float] = field(default_factory=dict)
    """What each group of inputs costs, beside the inputs' own costs."""

    requests: tuple[tuple[int, ...], ...] = ()
    """The sensors that each request to a peer brings. They arrive, or are lost, together."""

    radio_cost: float = 0.0
    standing: frozenset[Item] = frozenset()
    """What motes pay for their moving averages in any case, so that asking for it adds nothing."""

    def states_of(self, variable: str) -> tuple[str, ...]:
        return self.classes[variable]

    @cached_property
    def arities(self) -> tuple[int, ...]:
        return tuple(len(spec.states) for spec in self.sensors[: self.readable])

    @property
    def diagram(self) -> Diagram:
        """The graph with any running score unrolled, so that each node only tests a sensor."""
        return self.graph.unrolled

    @cached_property
    def entries(self) -> tuple[Ref, ...]:
        """Where a step starts in `graph`, for each state of the memory."""
        return self.graph.entries(self.readable)

    @cached_property
    def sensors_read(self) -> list[int]:
        """The sensors that some path reads."""
        read = {node.sensor for node in self.graph.nodes if not isinstance(node, Exit)}
        return sorted(read - {self.readable})

    @cached_property
    def operands(self) -> tuple[tuple[int, ...], ...]:
        """For each sensor, the inputs that its value comes from."""
        index = {spec.variable: number for number, spec in enumerate(self.inputs)}
        return tuple(tuple(index[name] for name in spec.sources) for spec in self.sensors)

    @cached_property
    def averages(self) -> list[tuple[int, int]]:
        """The input of each moving average in the memory, and the logarithm of its length."""
        keys = (self._average_key(sensor) for sensor in range(len(self.sensors)))
        return list(dict.fromkeys(filter(None, keys)))

    def average_of(self, sensor: int) -> int | None:
        """Return the place in `averages` of the one that a sensor uses."""
        key = self._average_key(sensor)
        return None if key is None else self.averages.index(key)

    def _average_key(self, sensor: int) -> tuple[int, int] | None:
        signal = self.sensors[sensor].signal
        return (self.operands[sensor][0], signal.shift) if signal and signal.averages else None

    @cached_property
    def account(self) -> Account:
        """A peer samples all of a request's sensors, so reading one of them pays for them all."""
        together = {sensor: request for request in self.requests for sensor in request}
        items: dict[Item, dict[int, None]] = {}
        averaged = (s for s in range(len(self.sensors)) if self._average_key(s))
        for sensor in (*range(self.readable), *averaged):
            for number in self.operands[sensor]:
                paying = [self.operands[each][0] for each in together.get(sensor, ())] or [number]
                for item in sampling_items([self.inputs[number]], self.groups):
                    if item.owner == self.name or item not in self.standing:
                        items.setdefault(item, {}).update(dict.fromkeys(paying))
        owners = [self.sensors[request[0]].owner for request in self.requests]
        asked = Counter(owners)
        for owner, request in zip(owners, self.requests, strict=True):
            carried = ", ".join(self.sensors[sensor].variable for sensor in request)
            name = owner if asked[owner] == 1 else f"{owner} for {carried}"
            paying = [self.operands[sensor][0] for sensor in request]
            items[Item("request", name, owner, self.radio_cost)] = dict.fromkeys(paying)
        items[Item("wake", "waking", self.name, self.settings.wake_cost)] = {}
        items[Item("change", "changing the answer", self.name, self.settings.change_cost)] = {}
        return Account({item: tuple(inputs) for item, inputs in items.items()})

    def measured_activity(self, measured: Measured) -> Activity:
        """Return the rates of a fit. A group is taken to be paid for with each of its inputs."""
        run, reads = measured.long_run, measured.read_rates
        wakes, changes = (run.wakes, run.changes) if run else (1.0, None)
        rates = {}
        for item, inputs in self.account.items.items():
            if inputs:
                rates[item] = min(wakes, sum(reads.get(self.inputs[n].variable, 0) for n in inputs))
            elif (rate := wakes if item.kind == "wake" else changes) is not None:
                rates[item] = rate
        return Activity(wakes, changes, rates)

    @cached_property
    def digest(self) -> str:
        """Eight hex digits that cover what it does with raw values, but not what that costs.

        Neither the order of the graph's nodes nor the layout of a table changes them.
        """
        graph, hashes = self.diagram, dict[Ref | None, object]()
        for ref in range(IMPOSSIBLE - len(graph.answers), IMPOSSIBLE):
            hashes[ref] = graph.answers[answer_index(ref)]
        for ref, node in enumerate(graph.nodes):
            below = node.sensor, [hashes.get(each) for each in (*node.branches, node.silent)]
            hashes[ref] = sha256(repr(below).encode()).hexdigest()
        sensors = [
            (spec.column, spec.limits, spec.signal and (spec.signal.kind, spec.signal.rounds))
            + ((c.thresholds, float(c.scale), c.missing) if (c := spec.conversion) else spec.states)
            for spec in (*self.inputs, *self.sensors)
        ]
        outputs = [self.event_name(output) for output in self.outputs]
        whole = hashes.get(graph.root), sensors, self.operands, outputs, self.settings.period
        return sha256(repr(whole).encode()).hexdigest()[:8]

    def __str__(self) -> str:
        return "\n".join(map(printable, _lines(self)))


def _lines(program: Program) -> Iterator[str]:
    """Yield the inputs and signals, then each node after all that lead to it, then the answers."""
    graph = program.graph
    yield f"program {program.name}"
    for spec in program.inputs:
        form = f"scale {spec.conversion.scale:f}" if spec.conversion else "gives a state"
        yield f"  input {spec.variable}: {form}, cost {spec.cost:g}"
    for spec in program.sensors:
        if spec.signal:
            yield f"  signal {spec.variable}: {spec.signal.meaning}"
    for state, entry in enumerate(program.entries):
        yield f"  start at {_label(entry)}" + (f" in state {state}" if program.remembers else "")
    for ref in reversed(range(len(graph.nodes) - (len(program.entries) > 1))):
        yield f"  {_label(ref)}: {_node_text(program, graph.nodes[ref])}"
    events = [program.event_name(output) for output in program.outputs]
    for index, answer in enumerate(graph.answers):
        action = Action(*answer) if program.remembers else None
        text = program.promise.describe(answer[:1] if action else answer, events)
        then = f"; sleep {action.sleep}; go to state {action.state}" if action else ""
        yield f"  a{index}: return {text}{then}"


def _node_text(program: Program, node: Node | Add | Exit) -> str:
    if isinstance(node, Exit):
        ranges = range_names([*map(str, node.cuts)]) if node.cuts else ["any"]
        cases = zip(ranges, map(_label, node.children), strict=True)
        return "on the score: " + "; ".join(f"{case} -> {label}" for case, label in cases)
    spec = program.sensors[node.sensor]
    names = (*spec.states, "no reading")
    if isinstance(node, Add):
        weights = zip(names, (*node.weights, node.silent), strict=True)
        terms = (f"{name} {weight:+}" for name, weight in weights if weight is not None)
        return f"add for {spec.variable}: {'; '.join(terms)} -> {_label(node.next)}"
    merged: dict[Ref, list[str]] = {}
    silence = [] if node.silent is None else [("no reading", node.silent)]
    for name, child in merged_ranges(spec.states, node.branches) + silence:
        merged.setdefault(child, []).append(name)
    branches = (f"{' or '.join(alike)} -> {_label(child)}" for child, alike in merged.items())
    return f"test {spec.variable}: {'; '.join(branches)}"


def _label(ref: Ref) -> str:
    if ref == IMPOSSIBLE:
        return "impossible"
    return f"n{ref}" if ref >= 0 else f"a{answer_index(ref)}"
