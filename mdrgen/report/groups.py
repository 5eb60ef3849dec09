"""Agents that share a table, which the report describes once."""

from collections.abc import Sequence

from mdrgen.build import Build, SharedTable, shared_tables
from mdrgen.errors import InputError, suggest


def groups_of(build: Build, agents: Sequence[str] = ()) -> list[SharedTable]:
    """Gather the agents that infer, the largest group first; or return each of `agents` alone."""
    if agents:
        return [_alone(build, name) for name in dict.fromkeys(agents)]
    return sorted(shared_tables(build), key=lambda table: -len(table.names))


def _alone(build: Build, name: str) -> SharedTable:
    names = [mote.agent.name for mote in build.motes]
    if name not in names:
        raise InputError(f"no agent is called {name!r}{suggest(name, names)}")
    mote = build.motes[node := names.index(name)]
    if not mote.solution:
        raise InputError(f"agent {name!r} only serves readings, so it has no table to show")
    return SharedTable([name], [node], mote)
