"""Puts a problem in a canonical order, so that agents that differ only in names share a table.

The order comes from colour refinement. Where that leaves nodes alike, one is picked and refinement
goes on. If such nodes are not truly interchangeable, two equal problems may get different orders,
which only costs a second search.
"""

from collections import defaultdict, deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from mdrgen.network.model.network import Count, Network, Variable
from mdrgen.network.problem.problem import Problem
from mdrgen.project.deployment.fingerprint import table_hashes

Edge = tuple[int, int, int]
"""From a node, to a node, with a label from 0 up."""


def canonical(problem: Problem) -> Problem:
    """Reorder variables, combinations' parents and peers, by the problem's structure alone."""
    variables = list(problem.network)
    order = canonical_order(_colours(problem), _edges(problem))
    rank = {variables[node].name: at for at, node in enumerate(order) if node < len(variables)}
    network = Network.of(_parents_first({name: problem.network[name] for name in rank}, rank))
    peers = [node - len(variables) for node in order if node >= len(variables)]
    renumbered = {old: new for new, old in enumerate(peers)}
    sensors = [
        s if s.peer is None else replace(s, peer=renumbered[s.peer]) for s in problem.sensors
    ]
    sensors.sort(key=lambda s: -1 if s.peer is None else s.peer)
    shared = {
        old: new for new, old in enumerate(dict.fromkeys(i for s in sensors for i in s.shared))
    }
    return replace(
        problem,
        network=network,
        given={name: problem.given[name] for name in network.names() if name in problem.given},
        sensors=tuple(replace(s, shared=tuple(map(shared.__getitem__, s.shared))) for s in sensors),
        shared_costs=tuple(problem.shared_costs[old] for old in shared),
        peers=tuple(problem.peers[old] for old in peers),
    )


def _colours(problem: Problem) -> list[bytes]:
    """Return the starting colour of each variable and then each peer, for colour refinement."""
    roles = dict.fromkeys(problem.network.names(), "")
    for name, state in problem.given.items():
        roles[name] += f"given {state};"
    for index, target in enumerate(problem.targets):
        roles[target.variable] += f"target {index};"
    for index, sensor in enumerate(problem.sensors):
        place = index if sensor.peer is None else "peer's"
        roles[sensor.variable] += f"sensor {place} {sensor.cost} {sensor.failure};"
        for shared in sensor.shared:
            roles[sensor.variable] += f"shares {problem.shared_costs[shared].cost};"
    pairs = zip(roles.values(), table_hashes(problem.network), strict=True)
    peers = (f"peer {peer.cost} {peer.loss}".encode() for peer in problem.peers)
    return [*(role.encode() + b"table" + table for role, table in pairs), *peers]


def _edges(problem: Problem) -> Iterator[Edge]:
    position = problem.network.position
    counts = (each.table for each in problem.network if isinstance(each.table, Count))
    kinds = sorted({states for count in counts for states in count.matching})
    for node, variable in enumerate(problem.network):
        table = variable.table
        for axis, parent in enumerate(variable.parents):
            label = kinds.index(table.matching[axis]) if isinstance(table, Count) else axis
            yield position[parent], node, label
    for channel in problem.channels:
        for place, sensor in enumerate(problem.sensors[index] for index in channel):
            if sensor.peer is not None:
                yield position[sensor.variable], len(position) + sensor.peer, place


def _parents_first(variables: dict[str, Variable], rank: dict[str, int]) -> Iterator[Variable]:
    """List each variable after its parents, so that a chain stays in the order of its links."""
    waiting = [(name, False) for name in reversed(variables)]
    opened: dict[str, Variable] = {}
    while waiting:
        name, ready = waiting.pop()
        if ready:
            yield opened[name]
        elif name not in opened:
            opened[name] = _with_sorted_parents(variables[name], rank)
            waiting.append((name, True))
            waiting.extend((parent, False) for parent in reversed(opened[name].parents))


def _with_sorted_parents(variable: Variable, rank: dict[str, int]) -> Variable:
    if not isinstance(variable.table, Count):
        return variable
    matching = dict(zip(variable.parents, variable.table.matching, strict=True))
    parents = tuple(sorted(matching, key=rank.__getitem__))
    count = Count(variable.table.at_least, tuple(matching[parent] for parent in parents))
    return Variable(variable.name, variable.states, parents, count)


def canonical_order(colours: Sequence[bytes], edges: Iterable[Edge]) -> list[int]:
    """Return the nodes in canonical order, in O(edges * log(nodes)) steps."""
    neighbours: list[list[tuple[int, int]]] = [[] for _ in colours]
    for start, end, label in edges:
        neighbours[start].append((end, label))
        neighbours[end].append((start, ~label))
    partition = _Partition(colours)
    for cell in partition.cells:  # The list grows as cells split.
        partition.refine(neighbours)
        while len(cell) > 1:
            partition.add_cell([cell.popitem()[0]])
            partition.refine(neighbours)
    return [node for cell in partition.cells for node in cell]


class _Partition:
    """Cells of nodes that are alike so far, numbered in an order that no name affects."""

    def __init__(self, colours: Sequence[bytes]) -> None:
        self.cells: list[dict[int, None]] = []
        self._cell_of = [0] * len(colours)
        self._waiting: deque[int] = deque()
        alike = defaultdict(list)
        for node, colour in enumerate(colours):
            alike[colour].append(node)
        for colour in sorted(alike):
            self.add_cell(alike[colour])

    def add_cell(self, nodes: list[int]) -> None:
        for node in nodes:
            self._cell_of[node] = len(self.cells)
        self._waiting.append(len(self.cells))
        self.cells.append(dict.fromkeys(nodes))

    def refine(self, neighbours: Sequence[Sequence[tuple[int, int]]]) -> None:
        """Split cells until the nodes of each have the same edges into every other."""
        while self._waiting and len(self.cells) < len(neighbours):
            labels = defaultdict(list)
            for node in self.cells[self._waiting.popleft()]:
                for other, label in neighbours[node]:
                    if len(self.cells[self._cell_of[other]]) > 1:
                        labels[other].append(label)
            groups: dict[int, dict[tuple[int, ...], list[int]]] = defaultdict(dict)
            for node, seen in labels.items():
                groups[self._cell_of[node]].setdefault(tuple(sorted(seen)), []).append(node)
            for index, parts in sorted(groups.items()):
                self._split(self.cells[index], [parts[key] for key in sorted(parts)])

    def _split(self, cell: dict[int, None], parts: list[list[int]]) -> None:
        """The largest part stays in place and is not visited again, as in Hopcroft's algorithm."""
        for part in parts:
            for node in part:
                del cell[node]
        largest = max(parts, key=len)
        if len(largest) > len(cell):
            parts = [part for part in (list(cell), *parts) if part and part is not largest]
            cell.clear()
            cell.update(dict.fromkeys(largest))
        for part in parts:
            self.add_cell(part)
