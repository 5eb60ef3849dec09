"""Expectation-maximisation for shared tables, over the rows of a log that have gaps.

A gap with nothing logged below it says nothing, and is passed over. For the others, belief
propagation gets close in linear time, and exact inference finishes where that is affordable.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from math import prod

import numpy as np

from mdrgen.common.arrays import Bools, Floats, Ints, distinct_rows
from mdrgen.common.errors import TooLargeError
from mdrgen.common.progress import Progress
from mdrgen.network.model.batches import prepare
from mdrgen.network.model.combinations import tabular
from mdrgen.network.model.inference import log_joint_rows
from mdrgen.network.model.network import Count, Network, Variable
from mdrgen.network.model.sampling import parents_first
from mdrgen.project.fit.shared_tables import smoothed, whole_rows
from mdrgen.schemata.grounding import Structure

FLOOR = 1e-30
"""In place of zero, so that a message can be divided out, and a contradictory row does no harm."""


class Messages:
    """What each family last told each of its members, with the rows on the last axis."""

    def __init__(self, network: Network, known: Mapping[str, Ints], rows: int) -> None:
        self._sent: dict[tuple[str, str], Floats] = {}
        self._log_beliefs: dict[str, Floats] = {}
        for variable in network:
            states = known.get(variable.name, np.full(rows, -1))
            allowed = (states < 0) | (states == np.arange(len(variable.states))[:, None])
            self._log_beliefs[variable.name] = np.where(allowed, 0.0, -np.inf)

    def update(self, variable: Variable, table: Floats) -> Floats:
        """Renew a family's messages, and return its joint belief in each row."""
        family = (*variable.parents, variable.name)
        heard, incoming = [], []
        for member in family:
            heard.append(self._log_beliefs[member] - self._sent.get((variable.name, member), 0.0))
            incoming.append(np.exp(np.maximum(heard[-1] - heard[-1].max(0), -230.0)))
        joint = table[..., None]
        axes = range(len(family))
        for axis, message in enumerate(incoming):
            joint = joint * np.expand_dims(message, [other for other in axes if other != axis])
        joint /= joint.sum(tuple(axes))
        for axis, member in enumerate(family):
            margin = joint.sum(tuple(other for other in axes if other != axis))
            sent = np.log(np.maximum(margin / incoming[axis], 1e-300))
            self._sent[variable.name, member] = sent
            self._log_beliefs[member] = heard[axis] + sent
        return joint


_ROUNDS, _SETTLED = 200, 2e-5
"""Iteration ends after this many rounds, or once no probability moves by this much."""

_ROUND_ENTRIES = 4_000_000
"""Table entries times rows in one round. Past it, a weighted sample of the rows stands in."""

_EXACT_ENTRIES = 10**9
"""What all exact rounds together may multiply."""

_STEP_ENTRIES = 15_000
"""What eliminating one variable costs at the least, in those entries."""

Tables = Mapping[int, Floats]
Beliefs = Iterator[tuple[str, Floats]]
"""Variables, each with its family's joint posterior. The rows are on the last axis."""


@dataclass(frozen=True, eq=False)
class _Gaps:
    """The part of a model around a log's gaps, and the rows that have them."""

    factors: Network
    """Parents first, and all in tables."""

    seen: Mapping[str, Ints]
    shared: Mapping[str, tuple[int, Ints]]
    """For each variable whose table is being learned: which that is, and its entries' places."""

    weights: Mapping[str, Floats]
    """For each variable that is counted: how many uncounted cases each row stands for."""

    rows: int

    def table(self, variable: Variable, tables: Tables) -> Floats:
        if variable.name in self.shared:
            index, places = self.shared[variable.name]
            return tables[index].take(places)
        assert not isinstance(variable.table, Count)
        return np.maximum(variable.table, FLOOR)


def estimate_tables(
    structure: Structure,
    known: Mapping[str, Ints],
    counted: Sequence[str],
    counts: Tables,
    written: Sequence[Floats | None],
    progress: Progress,
) -> Tables:
    """Return a table for each of `counts`. All other tables stay as the structure has them."""
    start = {index: smoothed(own, written[index]) for index, own in counts.items()}
    gaps = _find_gaps(structure, known, counted, counts)
    if gaps is None or not gaps.weights:
        return start

    def improved(tables: Tables, believe: Callable[[Tables], Beliefs], rounds: int) -> Tables:
        for _ in range(rounds):
            expected = {index: own.copy() for index, own in counts.items()}
            for name, belief in believe(tables):
                index, places = gaps.shared[name]
                expected[index].reshape(-1)[places] += belief @ gaps.weights[name]
            last, tables = tables, {i: smoothed(own, written[i]) for i, own in expected.items()}
            if all(np.abs(tables[index] - last[index]).max() < _SETTLED for index in tables):
                break
        return tables

    progress("filling in gaps")
    messages = Messages(gaps.factors, gaps.seen, gaps.rows)
    near = improved(start, lambda tables: _propagated(gaps, messages, tables), _ROUNDS)
    return improved(near, lambda tables: _exact(gaps, tables), _exact_rounds(gaps))


def _propagated(gaps: _Gaps, messages: Messages, tables: Tables) -> Beliefs:
    """Pass messages up from the sensors and down again, starting from those of the last round."""
    variables = list(gaps.factors)
    for variable in reversed(variables):
        messages.update(variable, gaps.table(variable, tables))
    for variable in variables:
        belief = messages.update(variable, gaps.table(variable, tables))
        if variable.name in gaps.weights:
            yield variable.name, belief


def _exact(gaps: _Gaps, tables: Tables) -> Beliefs:
    network = Network.of(replace(v, table=gaps.table(v, tables)) for v in gaps.factors)
    rows = np.column_stack(list(gaps.seen.values()))
    for name in gaps.weights:
        logs = log_joint_rows(network, (*network[name].parents, name), list(gaps.seen), rows)
        family = tuple(range(1, logs.ndim))
        joint = np.exp(logs - logs.max(family, keepdims=True))
        yield name, np.moveaxis(joint / joint.sum(family, keepdims=True), 0, -1)


def _exact_rounds(gaps: _Gaps) -> int:
    """Return how many exact rounds the work allowed pays for."""
    rounds = _EXACT_ENTRIES / (len(gaps.weights) * len(gaps.factors))
    if rounds < _STEP_ENTRIES:
        return 0
    silent = [bool((states < 0).any()) for states in gaps.seen.values()]
    families = ((*gaps.factors[name].parents, name) for name in gaps.weights)
    try:
        widest = max(prepare(gaps.factors, f, list(gaps.seen), silent, {}).widest for f in families)
    except TooLargeError:
        return 0
    return min(int(rounds / (_STEP_ENTRIES + widest * gaps.rows)), _ROUNDS)


def _find_gaps(
    structure: Structure, known: Mapping[str, Ints], counted: Sequence[str], learned: Tables
) -> _Gaps | None:
    network = structure.network
    informative = _informative(network, known)
    hidden = {n: gap for n in network.names() if (gap := informative[n] & (known[n] < 0)).any()}
    if not hidden:
        return None
    touched = [v for v in network if not hidden.keys().isdisjoint((v.name, *v.parents))]
    factors = _factors(network, touched)
    members = [name for name in factors.names() if name in known]
    gapped = np.flatnonzero(np.logical_or.reduce(list(hidden.values())))
    rows, cases = _representatives(factors, [known[name][gapped] for name in members], gapped)
    seen = {name: known[name][rows] for name in members}
    shared = {
        v.name: (use.schema, _places(structure, v.name))
        for v in touched
        if (use := structure.uses.get(v.name)) and use.schema in learned
    }
    weights = {
        name: cases * (informative[name][rows] & ~whole_rows(seen, (name, *network[name].parents)))
        for name in counted
        if name in shared
    }
    return _Gaps(factors, seen, shared, weights, len(rows))


def _informative(network: Network, known: Mapping[str, Ints]) -> dict[str, Bools]:
    """Say for each variable in which rows it, or something below it, is known."""
    informative = {name: known[name] >= 0 for name in network.names()}
    for variable in reversed(list(parents_first(network))):
        for parent in variable.parents:
            informative[parent] |= informative[variable.name]
    return informative


def _factors(network: Network, touched: Sequence[Variable]) -> Network:
    """Return these variables in tables, parents first, with their other parents as bare roots."""
    own = {variable.name: variable for variable in touched}
    for parent in (network[name] for variable in touched for name in variable.parents):
        even = np.full(len(parent.states), 1 / len(parent.states))
        own.setdefault(parent.name, Variable(parent.name, parent.states, (), even))
    return Network.of(parents_first(tabular(Network(own))))


def _representatives(factors: Network, columns: list[Ints], rows: Ints) -> tuple[Ints, Floats]:
    """Return one of each kind of row with its count, or a seeded sample if they are too many."""
    examples, kinds = distinct_rows(columns, len(rows))
    entries = sum(v.table.size for v in factors if not isinstance(v.table, Count))
    most = max(_ROUND_ENTRIES // entries, 200)
    if len(examples) > most:
        kinds = np.random.default_rng(0).choice(kinds, most, replace=False)
    counts = np.bincount(kinds, minlength=len(examples))
    return rows[examples[counts > 0]], counts[counts > 0] * (len(rows) / len(kinds))


def _places(structure: Structure, name: str) -> Ints:
    """Return where each entry of a variable's table lies in the shared one, flattened."""
    variable, axes = structure.network[name], (*structure.uses[name].parents, name)
    shape = [len(structure.network[axis].states) for axis in axes]
    family = [*variable.parents, name]
    every = np.arange(prod(shape)).reshape(shape)
    return np.einsum(every, [family.index(axis) for axis in axes], list(range(len(family))))
