"""A compiled mote, as the back end sees it: its program, its table, and its evidence."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields, is_dataclass, replace
from functools import cached_property
from typing import Any, Protocol, cast

from mdrgen.backend.table.table import Table
from mdrgen.common.text import significant
from mdrgen.program.costs import Activity
from mdrgen.program.evidence import Certificate, Evidence, Measured
from mdrgen.program.program import Program
from mdrgen.program.sensors import SensorSpec
from mdrgen.program.settings import Agent, Radio
from mdrgen.program.wording import MeasuredWording, ProvedWording, Wording

FORMAT = 3
"""The format of an output folder. Raise it when the record, the tables or the C's calls change.

Format 1 is from mdrgen 0.1: its C has no `NAME_step`, and its radio speaks wire format 1.
Format 2 is from mdrgen 0.2: its `NAME_memory` has a shorter check, and none on moving averages.
"""


@dataclass(frozen=True, eq=False)
class Solution:
    """A table with its evidence. Agents that are equal up to renaming share one object."""

    table: Table
    evidence: Evidence
    optimal: bool = False
    """Whether the optimum of `cost` or `leaves` was proved."""

    strategy: str = ""
    """The name of the search strategy that found the table."""

    cost_floor: float | None = None
    """No table that keeps the promise with the same requests costs less. None if not known."""

    requests: tuple[tuple[int, ...], ...] = ()
    """How the compiler split the peers' sensors, if it did."""

    @property
    def certificate(self) -> Certificate:
        """The evidence of a table that was made from a model."""
        return cast(Certificate, self.evidence)

    @cached_property
    def published(self) -> Certificate:
        """The certificate as files give it: to 12 digits, for the last ones vary by processor."""
        assert isinstance(self.evidence, Certificate), "only a model gives a certificate"
        return cast(Certificate, _rounded(self.certificate))


@dataclass(frozen=True, eq=False)
class CompiledAgent:
    """One that only serves readings has no program and no solution."""

    agent: Agent
    node: int
    """Its id on the radio."""

    specs: tuple[SensorSpec, ...]
    """Its sensors by their index in C: those that its table may read, then the rest of its own."""

    program: Program | None
    solution: Solution | None
    radio: Radio
    groups: Mapping[str, float]
    """What each group of sensors costs."""

    source: str
    """The name of the file that it was made from, without its folder."""

    @cached_property
    def sensors(self) -> tuple[str, ...]:
        """The names of `specs`."""
        return tuple(spec.variable for spec in self.specs)

    @cached_property
    def activity(self) -> Activity | None:
        """How often it is expected to pay for each thing, if its evidence says."""
        if not (self.program and self.solution):
            return Activity(1.0, 0.0, {})
        evidence = self.solution.evidence
        return self.program.measured_activity(evidence) if isinstance(evidence, Measured) else None

    @property
    def wording(self) -> Wording:
        """What the summary, the header and the report say of a mote that has a program."""
        program, solution = self.program, self.solution
        assert program and solution
        if isinstance(evidence := solution.evidence, Certificate):
            return ProvedWording(program, solution.published, solution.cost_floor)
        if isinstance(evidence, Measured):
            return MeasuredWording(program, evidence)
        return Wording(program, evidence)


class Fleet(Protocol):
    """All the motes of one output folder."""

    @property
    def motes(self) -> Sequence[CompiledAgent]: ...

    @property
    def format(self) -> int: ...


def _rounded(value: Any) -> Any:
    if isinstance(value, float):
        return significant(value, 12)
    if isinstance(value, tuple):
        return tuple(map(_rounded, value))
    if is_dataclass(value) and not isinstance(value, type):
        return replace(value, **{f.name: _rounded(getattr(value, f.name)) for f in fields(value)})
    return value
