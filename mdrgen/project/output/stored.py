"""Converts between a `Build` and its `records`."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from mdrgen.backend.table.compiled import Solution
from mdrgen.common.arrays import Floats
from mdrgen.network.model.network import Count, Network, Variable
from mdrgen.program.evidence import Certificate
from mdrgen.project.build import Build, assembled
from mdrgen.project.output import records

_FLOAT = np.dtype("<f8")
_CLASSES: dict[type, type] = {record: kind for kind, record in records.RECORDS.items()}


def stored(build: Build) -> records.Build:
    pools = _Pools()
    solutions: dict[Solution, int] = {}
    deployment = to_record(build.deployment, pools.network)
    motes = [
        records.Mote(
            to_record(mote.problem, pools.network),
            solutions.setdefault(mote.solution, len(solutions)),
            None if mote.problem else to_record(mote.solution.evidence),
        )
        if mote.solution
        else None
        for mote in build.motes
    ]
    return records.Build(
        list(pools.arrays),
        list(pools.variables),
        list(pools.networks),
        deployment,
        [to_record(replace(each, evidence=_certificate(each))) for each in solutions],
        motes,
    )


def _certificate(solution: Solution) -> Any:
    return solution.published if isinstance(solution.evidence, Certificate) else None


def restored(build: records.Build) -> Build:
    arrays = [np.frombuffer(array.data, _FLOAT).reshape(array.shape) for array in build.arrays]
    variables = []
    for each in build.variables:
        table = arrays[each.table] if isinstance(each.table, int) else from_record(each.table)
        variables.append(Variable(each.name, each.states, each.parents, table, each.previous_of))
    networks = [Network.of(map(variables.__getitem__, members)) for members in build.networks]
    deployment = from_record(build.deployment, networks)
    solutions = [from_record(solution) for solution in build.solutions]
    problems = [from_record(mote.problem, networks) if mote else None for mote in build.motes]
    chosen = [solutions[mote.solution] if mote else None for mote in build.motes]
    for place, mote in enumerate(build.motes):
        if mote and mote.evidence:
            chosen[place] = replace(solutions[mote.solution], evidence=from_record(mote.evidence))
    return Build(deployment, assembled(deployment, problems, chosen))


def to_record(value: Any, index_of: Callable[[Network], int] | None = None) -> Any:
    """Return a value with every object in it replaced by its record, or a network by its index."""
    if value is None or type(value) in (str, int, float, bool):
        return value
    if record := records.RECORDS.get(type(value)):
        return record(
            *[to_record(getattr(value, key), index_of) for key in record.__struct_fields__]
        )
    if isinstance(value, tuple):
        return tuple([to_record(item, index_of) for item in value])
    if isinstance(value, Network) and index_of:
        return index_of(value)
    if isinstance(value, Mapping):
        return {key: to_record(item, index_of) for key, item in value.items()}
    return value.item() if isinstance(value, np.generic) else value


def from_record(value: Any, networks: Sequence[Network] = ()) -> Any:
    """Undo `to_record`."""
    if kind := _CLASSES.get(type(value)):
        fields = {
            key: from_record(getattr(value, key), networks) for key in value.__struct_fields__
        }
        if fields.get("network") is not None:
            fields["network"] = networks[fields["network"]]
        return kind(**fields)
    if isinstance(value, tuple):
        return tuple([from_record(item, networks) for item in value])
    if isinstance(value, dict):
        return {key: from_record(item, networks) for key, item in value.items()}
    return value


class _Pools:
    """Gives equal arrays, variables and networks one index. A lookup by identity comes first."""

    def __init__(self) -> None:
        self.arrays: dict[records.Array, int] = {}
        self.variables: dict[records.Variable, int] = {}
        self.networks: dict[tuple[int, ...], int] = {}
        self._seen_arrays: dict[int, int] = {}
        self._seen_variables: dict[Variable, int] = {}

    def network(self, network: Network) -> int:
        members = tuple(map(self._variable, network))
        return self.networks.setdefault(members, len(self.networks))

    def _variable(self, each: Variable) -> int:
        if each not in self._seen_variables:
            table = (
                to_record(each.table) if isinstance(each.table, Count) else self._array(each.table)
            )
            record = records.Variable(each.name, each.states, each.parents, table, each.previous_of)
            self._seen_variables[each] = self.variables.setdefault(record, len(self.variables))
        return self._seen_variables[each]

    def _array(self, array: Floats) -> int:
        if id(array) not in self._seen_arrays:
            record = records.Array(array.shape, np.asarray(array, _FLOAT).tobytes())
            self._seen_arrays[id(array)] = self.arrays.setdefault(record, len(self.arrays))
        return self._seen_arrays[id(array)]
