"""A hash of a problem that ignores its names. Problems with one hash can share one table."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import fields, is_dataclass
from decimal import Decimal
from functools import cache
from hashlib import sha256
from typing import Any, cast

import numpy as np

from mdrgen.common.text import true_index
from mdrgen.network.model.network import Count, Network, Variable
from mdrgen.network.problem.problem import Problem
from mdrgen.program.settings import Settings


def fingerprint(problem: Problem) -> str:
    """Return a hash that is equal for problems that differ in their names alone.

    It walks the fields of `Problem`, so a field that is added later counts too.
    """
    network = problem.network
    others: dict[tuple[type, str], int] = {}

    def unnamed(value: Any) -> object:
        if isinstance(value, str):
            return ("variable", network.position[value]) if value in network else value
        if isinstance(value, Settings):
            return _settings(value)
        if isinstance(value, Network):
            return [unnamed(variable) for variable in value], [*table_hashes(value)]
        if isinstance(value, Variable):
            # The table's hash has the number of states, and their names mean nothing.
            matching = value.table.matching if isinstance(value.table, Count) else None
            return matching, _fields(value, unnamed, skipped=("name", "states", "table"))
        if is_dataclass(value) and "name" in _field_names(cast(Any, type(value))):
            # Of a name such as a peer's, all that matters is which other entries have it too.
            number = others.setdefault((type(value), vars(value)["name"]), len(others))
            return number, _fields(value, unnamed, skipped=("name",))
        return _plain(value, unnamed)

    # A setting may name the states of what is inferred, as `errors` does. Then their order counts.
    settings = repr(_settings(problem.settings)).lower()
    named = [
        [state if repr(state.lower()) in settings else None for state in network[name].states]
        for name in problem.inferred
    ]
    # The names also say which state is true, and a certificate counts that one as the alarm.
    true = [true_index(network[name].states) for name in problem.inferred]
    return sha256(repr((unnamed(problem), named, true)).encode()).hexdigest()


def table_hashes(network: Network) -> Iterator[bytes]:
    """Yield a hash of each variable's table. That of a combination ignores its parents' order."""
    hashes: dict[int, bytes] = {}
    for variable in network:
        table = variable.table
        if id(table) not in hashes:
            if isinstance(table, Count):
                hashes[id(table)] = sha256(f"at least {table.at_least}".encode()).digest()
            else:
                hashes[id(table)] = _array_hash(table)
        yield hashes[id(table)]


def _array_hash(array: Any) -> bytes:
    return sha256(repr(array.shape).encode() + np.asarray(array, "<f8").tobytes()).digest()


def _settings(value: object) -> object:
    """Text in the settings is kept as it is, even where a variable happens to have that name."""
    return _plain(value, _settings)


def _plain(value: Any, inner: Callable[[Any], object]) -> object:
    """Return a value whose `repr` shows all of it, with `inner` applied to its members."""
    if value is None or isinstance(value, int | str | bytes | Decimal):
        return value
    if isinstance(value, float):
        return float(value)
    if isinstance(value, tuple | list | range):
        return [inner(member) for member in value]
    if isinstance(value, Mapping):
        return [(inner(key), inner(member)) for key, member in value.items()]
    if isinstance(value, frozenset | set):
        return sorted(repr(inner(member)) for member in value)
    if isinstance(value, np.generic):
        return value.item()
    if isinstance(value, np.ndarray):
        return _array_hash(value)
    return type(value).__name__, _fields(value, inner)


def _fields(record: Any, inner: Callable[[Any], object], skipped: tuple[str, ...] = ()) -> object:
    names = _field_names(cast(Any, type(record)))
    return [inner(getattr(record, name)) for name in names if name not in skipped]


@cache
def _field_names(kind: Any) -> tuple[str, ...]:
    """Raises `TypeError` for anything but a dataclass, so that nothing is left out unnoticed."""
    return tuple(field.name for field in fields(kind))
