"""From a tree and its debounces to a mote's sensors, its rules and its `Program`."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from functools import cache
from itertools import count, groupby
from math import floor

import numpy as np

from mdrgen.common.arrays import Bools, Ints
from mdrgen.learn.fit.debounce import next_state
from mdrgen.learn.fit.designs import Debounce
from mdrgen.learn.fit.features import GAP, Feature, LoggedSensor, fine_bins
from mdrgen.learn.fit.sample import Dataset, Sample
from mdrgen.learn.fit.tree import NO_ANSWER, Split, Tree, cuts_by_feature, given
from mdrgen.learn.raw import in_units
from mdrgen.program.diagram import Diagram, DiagramBuilder, Node, Ref, answer_index
from mdrgen.program.fitted import fitted_program
from mdrgen.program.program import Program
from mdrgen.program.rules import Rule
from mdrgen.program.sensors import Conversion, SensorSpec, range_names
from mdrgen.program.settings import Agent, Settings, Target


@dataclass(frozen=True, eq=False)
class Tested:
    """A feature that the tree tests, as a sensor of the mote."""

    feature: Feature
    spec: SensorSpec
    thresholds: tuple[str, ...]
    """Plain decimals, in the log's units."""

    edges: Ints
    bins: Ints
    """The highest fine bin of each state."""


@dataclass(frozen=True, eq=False)
class FittedMote:
    tested: tuple[Tested, ...]
    rules: tuple[Rule, ...]
    program: Program


def lower(tree: Tree, debounces: Sequence[Debounce], data: Dataset, sample: Sample) -> FittedMote:
    """Return the mote that runs a tree. An agent needs one sensor, even if it reads none."""
    taken = {data.label, *(column.name for column in data.columns)}
    cuts = cuts_by_feature(tree) or {0: [len(sample.edges[0]) // 2]}
    tested = {
        index: _tested(sample.features[index], sample.edges[index], own, data.agent, taken)
        for index, own in sorted(cuts.items())
    }
    diagram = _diagram(tree, debounces or [Debounce()] * len(data.classes), tested)
    rules = _rules(diagram, list(tested.values()), data)
    sensors = {each.spec.name: each.spec for each in tested.values()}
    columns = dict.fromkeys(c for each in tested.values() for c in each.feature.columns)
    inputs = [sensors.get(column.name) or _input(column, data.agent) for column in columns]
    settings = Settings(
        classifies=True,
        period=data.period,
        wake_cost=data.wake_cost,
        longest_sleep=max(rule.sleep for rule in rules),
    )
    agent = Agent(data.agent, (Target(data.label),), tuple(sensors), (), settings, rules)
    program = fitted_program(agent, list(sensors.values()), inputs, data.classes, {})
    return FittedMote(tuple(tested.values()), rules, program)


def _input(column: LoggedSensor, owner: str) -> SensorSpec:
    conversion = None if column.states else Conversion((), (0,), column.scale, None, column.missing)
    name, states = column.name, column.states
    return SensorSpec(name, owner, name, column.cost, conversion=conversion, states=states)


def _tested(
    feature: Feature, edges: Ints, cuts: Sequence[int], owner: str, taken: set[str]
) -> Tested:
    spec = _input(feature.columns[0], owner)
    if spec.conversion is None:
        ranks = np.array(feature.columns[0].ranks)
        return Tested(feature, spec, (), edges, fine_bins(ranks, edges))
    if signal := feature.signal:
        name = "_minus_".join(signal.inputs)
        name += f"_{signal.kind}_{signal.rounds}" if signal.averages else ""
        while name in taken:
            name += "_"
        taken.add(name)
        conversion = Conversion((), (0,), signal.scale(spec.conversion.scale))
        spec = SensorSpec(name, owner, name, 0.0, conversion=conversion, signal=signal)
    assert spec.conversion
    raws = tuple(int(edges[cut]) if len(edges) else 0 for cut in cuts)
    written = _shortest if feature.remembers else in_units
    thresholds = tuple(written(raw, spec.conversion.scale) for raw in raws)
    conversion = replace(spec.conversion, thresholds=raws, states=tuple(range(len(raws) + 1)))
    spec = replace(spec, conversion=conversion, states=range_names(thresholds))
    return Tested(feature, spec, thresholds, edges, np.array([*cuts, GAP - 1]))


def _shortest(raw: int, scale: Decimal) -> str:
    """Return the shortest decimal that a deployment rounds up to a signal's raw threshold."""
    below = (floor(raw / scale * 10**digits) / Decimal(10**digits) for digits in count())
    return format(next(value for value in below if value * scale > raw - 1), "f")


def _diagram(tree: Tree, debounces: Sequence[Debounce], tested: Mapping[int, Tested]) -> Diagram:
    """Return a copy of the tree for each state of memory, under a root that tests the state."""
    builder, table, states = DiagramBuilder(), np.array(debounces), [(NO_ANSWER, 0)]
    sensors = {feature: sensor for sensor, feature in enumerate(tested)}

    @cache
    def step(tree: Tree, memory: tuple[int, int], degraded: bool) -> Ref:
        if isinstance(tree, Split):
            bins = tested[tree.feature].bins.tolist()
            branches = tuple(step(given(tree, tree.feature, b), memory, degraded) for b in bins)
            fallback, silent = given(tree, tree.feature, GAP), None
            if fallback != NO_ANSWER:
                silent = step(fallback, memory, degraded or not tree.informative_gaps)
            return builder.useful_node(Node(sensors[tree.feature], branches, silent))
        answer, doubts, sleep = next_state(table, *memory, tree, degraded)
        # A state in which any other result changes the answer behaves like a fresh start.
        following = states[0] if doubts + 1 >= max(debounces[answer][2:]) else (answer, doubts)
        if following not in states:
            states.append(following)
        return builder.answer((answer, int(sleep), states.index(following)))

    roots = tuple(step(tree, memory, False) for memory in states)  # The list grows meanwhile.
    return builder.finish(builder.node(Node(len(tested), roots)))


def _rules(diagram: Diagram, tested: Sequence[Tested], data: Dataset) -> tuple[Rule, ...]:
    """Return the steps of a fresh mote, whose ends count the log's rows, and then all others."""
    first, *roots = diagram.nodes[diagram.root].branches
    fresh = _fresh_steps(diagram, first, tested, data)
    later = list(dict.fromkeys(roots))
    place: dict[object, int] = {key: index for index, key in enumerate([*fresh, *later])}
    for ref in later:  # The list grows as steps are reached.
        for child in diagram.nodes[ref].children if ref >= 0 else ():
            if child not in place:
                place[child] = len(place)
                later.append(child)
    starts = [0, *(place[root] for root in roots)]

    def rule(ref: Ref, children: Sequence[object], rows: tuple[int, ...] = ()) -> Rule:
        if ref < 0:
            answer, sleep, state = diagram.answers[answer_index(ref)]
            return Rule(answer=answer, sleep=sleep, next=starts[state], rows=rows)
        steps, node = [place[child] for child in children], diagram.nodes[ref]
        silent = None if node.silent is None else steps.pop()
        return Rule(node.sensor, tuple(steps), silent)

    return (
        *(rule(ref, *step) for (ref, *_), step in fresh.items()),
        *(rule(ref, diagram.nodes[ref].children if ref >= 0 else ()) for ref in later),
    )


_Step = tuple[Ref, bool, int]
"""A node or an answer, whether an input was silent on the way, and a number for each end."""


def _fresh_steps(
    diagram: Diagram, root: Ref, tested: Sequence[Tested], data: Dataset
) -> dict[_Step, tuple[list[_Step], tuple[int, ...]]]:
    """Return each step's children or, for an answer, how many rows of each class come to it.

    Any row could have had a gap, so all of a step's rows count in its branch for no reading,
    unless gaps are a sign of some classes. Sets of rows are the bits of an integer.
    """
    rows, ends = np.flatnonzero(data.labels >= 0), count(1)

    def bits(chosen: Bools) -> int:
        return int.from_bytes(np.packbits(chosen).tobytes())

    in_state = []
    for each in tested:
        bins = fine_bins(each.feature.values(data.fresh, rows), each.edges)
        if each.thresholds:
            bins = np.where(bins == GAP, GAP, each.bins[np.searchsorted(each.bins[:-1], bins)])
        gaps = (bins == GAP) | (not (each.feature.informative_gaps and (bins == GAP).any()))
        in_state.append([*(bits(bins == own) for own in each.bins), bits(gaps)])
    classes = [bits(data.labels[rows] == label) for label in range(len(data.classes))]
    waiting = defaultdict(int, {(root, False, 0): bits(np.ones(len(rows), bool))})
    steps = {}
    while waiting:
        step = ref, degraded, _ = max(waiting)  # A node's number is above those of its children.
        reached, children = waiting.pop(step), dict[int, _Step]()
        if ref < 0:
            steps[step] = list[_Step](), tuple((reached & own).bit_count() for own in classes)
            continue
        node = diagram.nodes[ref]
        order = np.argsort(tested[node.sensor].bins, kind="stable").tolist()
        for child, alike in groupby(order, node.branches.__getitem__):
            children |= dict.fromkeys(alike, (child, degraded, next(ends) if child < 0 else 0))
        if node.silent is not None:
            children[len(order)] = node.silent, True, next(ends) if node.silent < 0 else 0
        for state, following in children.items():
            waiting[following] |= reached & in_state[node.sensor][state]
        steps[step] = [children[state] for state in sorted(children)], ()
    return steps
