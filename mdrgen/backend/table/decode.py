"""From a table back to a diagram, by the same steps as the walker in firmware/."""

from bisect import bisect_right
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from operator import attrgetter
from typing import NamedTuple

from mdrgen.backend.table.layout import BINS, WEIGHT_BIAS, Score
from mdrgen.backend.table.silence import limited
from mdrgen.backend.table.table import Table
from mdrgen.common.errors import CheckError
from mdrgen.program.diagram import (
    IMPOSSIBLE,
    Add,
    Answer,
    Diagram,
    DiagramBuilder,
    Exit,
    Graph,
    Node,
    Ref,
    answer_ref,
)
from mdrgen.program.signature import Signature


@dataclass(frozen=True, slots=True)
class _Stored:
    """A node as the table has it. Its pointers are its states', then perhaps one for silence."""

    sensor: int
    states: int
    pointers: list[int]

    def node(self, children: list[Ref]) -> Node:
        return Node(self.sensor, tuple(children[: self.states]), *children[self.states :])


class Place(NamedTuple):
    """What the walker finds at a node's pointer."""

    group: int
    tag: int
    pointer: Callable[[int], int]
    """Gives where each branch leads."""


class Group(NamedTuple):
    """An entry of the directory: the nodes from the end of the one before, up to `end`."""

    number: int
    end: int
    tag: int


def decode(table: Table, signature: Signature) -> Diagram:
    """Return `decode_graph`, with any running score unrolled."""
    return decode_graph(table, signature).unrolled


def decode_graph(table: Table, signature: Signature) -> Graph:
    """Return the graph that the C walks. Bytes that it could not walk are a `CheckError`."""
    table, most = table.current(signature), signature.most_silent
    if table.layout.score:
        graph = _scored(table, signature, table.layout.score)
        return graph if most is None else limited(graph.unrolled, most)
    find = partial(_grouped, table, directory(table))
    return limited(linked_diagram(table, signature, find), most)


def linked_diagram(table: Table, signature: Signature, find: Callable[[int], Place]) -> Diagram:
    """Follow the pointers from a table's root. `find` says what is at a node's pointer."""
    layout, builder = table.layout, DiagramBuilder()
    refs: dict[int, Ref] = {}
    on_path: dict[int, _Stored] = {}
    waiting = [layout.root]
    while waiting:
        at = waiting[-1]
        if at in refs:
            waiting.pop()
        elif at > layout.last_leaf:
            raise _malformed(f"pointer {at} is past its last answer")
        elif at >= layout.first_answer:
            refs[at] = builder.answer(_answer(table, signature, at - layout.first_answer))
        elif at >= layout.first_leaf:
            refs[at] = IMPOSSIBLE
        elif at in on_path:
            stored = on_path.pop(at)
            children = [refs[pointer] for pointer in stored.pointers]
            refs[at] = builder.node(stored.node(children))
        else:
            on_path[at] = stored = _node(table, signature, at, find(at))
            if any(pointer in on_path for pointer in stored.pointers):
                raise _malformed(f"node {at} is on a cycle")
            waiting += reversed(stored.pointers)
    return builder.finish(refs[layout.root])


def _malformed(cause: str) -> CheckError:
    return CheckError(f"the table is malformed: {cause}")


def number_at(table: Table, start: int, stride: int, size: int) -> int:
    """Return a number of `size` bytes, the lowest first, that lie `stride` apart."""
    loaded = table.data[start : start + stride * size : stride]
    if start < 0 or len(loaded) != size:
        raise _malformed(f"it has {len(table.data)} bytes, and the walker would read past them")
    return int.from_bytes(loaded, "little")


def cell_at(table: Table, cell: int) -> int:
    layout = table.layout
    byte, bit = divmod(cell * layout.edge_bits, 8)
    window = number_at(table, layout.cells_at + byte, 1, layout.window_bytes)
    return window >> bit & (1 << layout.edge_bits) - 1


def directory(table: Table) -> list[Group]:
    """Return the groups at which a scan can stop, in its order, which is that of their ends."""
    layout, groups, reached = table.layout, [], 0
    for group in reversed(range(layout.groups)):
        end = reached * layout.summed + number_at(table, group, layout.groups, layout.entry_bytes)
        if end > reached:
            tag = number_at(table, layout.tags_at + group, layout.groups, layout.tag_bytes)
            groups.append(Group(group, reached := end, tag))
    if reached > layout.first_leaf:
        raise _malformed("its groups reach past its nodes")
    return groups


def _grouped(table: Table, groups: list[Group], at: int) -> Place:
    found, first = bisect_right(groups, at, key=attrgetter("end")), at << table.layout.shift
    if found == len(groups):
        raise _malformed(f"node {at} is in no group")
    return Place(groups[found].number, groups[found].tag, lambda way: cell_at(table, first + way))


def _stage(table: Table, at: int) -> Place:
    """A stage is a tag, a margin, and then a weight in place of each pointer."""
    return Place(0, cell_at(table, at), lambda way: cell_at(table, at + 2 + way))


def _node(table: Table, signature: Signature, at: int, place: Place) -> _Stored:
    layout, tags, (group, tag, pointer) = table.layout, table.layout.tags, place
    sensor = tag >> tags.sensor_shift if tags.has_sensor else group
    fields = tag & (1 << tags.sensor_shift) - 1 if tags.has_sensor else tag
    states = 1 + (fields >> tags.state_shift if tags.states_vary else tags.top_state)
    silent = tag & 1 if tags.silence == "tagged" else tags.silence == "always"
    memory = signature.remembers and sensor == len(signature.arities) and at == layout.root
    if memory and silent:
        raise _malformed("its memory has a branch for silence")
    if sensor >= len(signature.arities) and not memory:
        raise _malformed(f"node {at} reads sensor {sensor}, of {len(signature.arities)}")
    if not memory and states != signature.arities[sensor]:
        raise _malformed(f"node {at} gives sensor {sensor} {states} states")
    return _Stored(sensor, states, [pointer(way) for way in range(states + silent)])


def _scored(table: Table, signature: Signature, score: Score) -> Graph:
    """Return an `Add` and an `Exit` for each stage that some score reaches."""
    layout, shift = table.layout, score.bin_shift
    stages: list[tuple[_Stored, list[int], list[int], range]] = []
    at, scores = layout.root, [0]
    while scores:
        if at >= layout.first_leaf:
            raise _malformed("a walk goes on past its last stage")
        stored, margin = _node(table, signature, at, _stage(table, at)), cell_at(table, at + 1)
        weights = [cell - WEIGHT_BIAS + score.start * (not stages) for cell in stored.pointers]
        reached = sorted({before + weight for before in scores for weight in weights})
        if not 0 <= reached[0] <= reached[-1] < 2**16:
            raise _malformed(f"the score overflows at stage {at}")
        onward = range(margin, BINS - margin)
        stages.append((stored, weights, sorted({each >> shift for each in reached}), onward))
        scores = [after for after in reached if after >> shift in onward]
        at += 2 + len(weights)

    answers: dict[Answer, Ref] = {}
    nodes: list[Add | Exit] = []
    for stored, weights, bins, onward in reversed(stages):
        starts: list[tuple[int, Ref]] = []
        for each in bins:
            target = len(nodes) - 1
            if each not in onward:
                index = min(max(each - score.first_bin, 0), layout.leaves.answers - 1)
                target = answers.setdefault(
                    _answer(table, signature, index), answer_ref(len(answers))
                )
            if not starts or starts[-1][1] != target:
                starts.append((each << shift, target))
        cuts, targets = zip(*starts, strict=True)
        nodes.append(Exit(cuts[1:], targets))
        silent = weights.pop() if len(weights) > stored.states else None
        nodes.append(Add(stored.sensor, tuple(weights), silent, len(nodes) - 1))
    return Graph(tuple(nodes), tuple(answers), len(nodes) - 1)


def _answer(table: Table, signature: Signature, answer: int) -> Answer:
    leaves, settings, outputs = table.layout.leaves, signature.settings, len(signature.outputs)
    start, step = table.layout.pool_at + answer, leaves.answers * leaves.value_bytes
    values = [
        number_at(table, start + index * step, leaves.answers, leaves.value_bytes)
        for index in range(leaves.values)
    ] or [(answer + leaves.bias) % 256**leaves.value_bytes]
    if settings.promise.decides:
        decision = values[0]
        if decision > signature.highest_answer:
            raise _malformed(f"answer {answer} is decision {decision}, with {outputs} outputs")
        return tuple(values) if signature.remembers else (decision,)
    if leaves.whole:
        kept = leaves.whole - 1
        runs = [values[index : index + kept] for index in range(0, len(values), kept)]
        values = [code for run in runs for code in (*run, settings.scale - sum(run))]
    if len(values) != outputs or not all(0 <= code <= settings.scale for code in values):
        raise _malformed(f"answer {answer} is not {outputs} codes from 0 to {settings.scale}")
    return tuple(values)
