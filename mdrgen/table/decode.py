"""From a table back to a diagram, by the same steps as the walker in firmware/."""

from bisect import bisect_right
from dataclasses import dataclass
from operator import attrgetter
from typing import NamedTuple

from mdrgen.errors import CheckError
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
from mdrgen.table.layout import BINS, WEIGHT_BIAS, Score
from mdrgen.table.silence import limited
from mdrgen.table.table import Table


@dataclass(frozen=True, slots=True)
class _Stored:
    """A node as the table has it. Its pointers are its states', then perhaps one for silence."""

    sensor: int
    states: int
    pointers: list[int]

    def node(self, children: list[Ref]) -> Node:
        return Node(self.sensor, tuple(children[: self.states]), *children[self.states :])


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
    layout, builder = table.layout, DiagramBuilder()
    if layout.score:
        graph, most = _scored(table, signature, layout.score), signature.most_silent
        return graph if most is None else limited(graph.unrolled, most)
    groups = directory(table)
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
            on_path[at] = stored = _node(table, signature, groups, at)
            if any(pointer in on_path for pointer in stored.pointers):
                raise _malformed(f"node {at} is on a cycle")
            waiting += reversed(stored.pointers)
    return limited(builder.finish(refs[layout.root]), signature.most_silent)


def _malformed(cause: str) -> CheckError:
    return CheckError(f"the table is malformed: {cause}")


def _load(table: Table, start: int, stride: int, size: int) -> bytes:
    loaded = table.data[start : start + stride * size : stride]
    if start < 0 or len(loaded) != size:
        raise _malformed(f"it has {len(table.data)} bytes, and the walker would read past them")
    return loaded


def _number(table: Table, start: int, stride: int, size: int) -> int:
    return int.from_bytes(_load(table, start, stride, size), "little")


def _cell(table: Table, cell: int) -> int:
    layout = table.layout
    byte, bit = divmod(cell * layout.edge_bits, 8)
    window = _number(table, layout.cells_at + byte, 1, layout.window_bytes)
    return window >> bit & (1 << layout.edge_bits) - 1


def directory(table: Table) -> list[Group]:
    """Return the groups at which a scan can stop, in its order, which is that of their ends."""
    layout, groups, reached = table.layout, [], 0
    for group in range(layout.groups)[:: 1 if layout.lookup == "layered" else -1]:
        end = reached * layout.summed + _number(table, group, layout.groups, layout.entry_bytes)
        if end > reached:
            tag = _number(table, layout.tags_at + group, layout.groups, layout.tag_bytes)
            groups.append(Group(group, reached := end, tag))
    if reached > layout.first_leaf:
        raise _malformed("its groups reach past its nodes")
    return groups


def _node(table: Table, signature: Signature, groups: list[Group], at: int) -> _Stored:
    layout, tags = table.layout, table.layout.tags
    first, found = at << layout.shift, bisect_right(groups, at, key=attrgetter("end"))
    if layout.lookup in ("inline", "scored"):
        group, tag, first = 0, _cell(table, first), first + (2 if layout.score else 1)
    elif layout.lookup == "chained":
        group, tag = 0, _cell(table, at) & (1 << layout.sensor_bits) - 1
    elif found == len(groups):
        raise _malformed(f"node {at} is in no group")
    else:
        group, _, tag = groups[found]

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

    if layout.lookup == "chained":
        return _Stored(sensor, states, _chained_pointers(table, at))
    pointers = [_cell(table, cell) for cell in range(first, first + states + silent)]
    if layout.lookup == "layered":
        leaves, end = layout.leaves.count, groups[found].end
        pointers = [
            edge + (layout.first_leaf if edge < leaves else end - leaves) for edge in pointers
        ]
    return _Stored(sensor, states, pointers)


def _chained_pointers(table: Table, at: int) -> list[int]:
    layout, cell = table.layout, _cell(table, at)
    other, next_state = divmod(cell >> layout.sensor_bits, 2)
    if cell >= layout.first_jump or at + 1 == layout.first_leaf:
        raise _malformed(f"cell {at} is not a node with a cell after it")
    pointers = [other, at + 1] if next_state else [at + 1, other]
    jumps = [_cell(table, pointer) - layout.first_jump for pointer in pointers]
    return [pointer if jump < 0 else jump for pointer, jump in zip(pointers, jumps, strict=True)]


def _scored(table: Table, signature: Signature, score: Score) -> Graph:
    """Return an `Add` and an `Exit` for each stage that some score reaches."""
    layout, shift = table.layout, score.bin_shift
    stages: list[tuple[_Stored, list[int], list[int], range]] = []
    at, scores = layout.root, [0]
    while scores:
        if at >= layout.first_leaf:
            raise _malformed("a walk goes on past its last stage")
        stored, margin = _node(table, signature, [], at), _cell(table, at + 1)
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
        _number(table, start + index * step, leaves.answers, leaves.value_bytes)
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
