"""Chooses among candidate diagrams by their cost and encoded bytes, as the settings ask."""

from collections.abc import Collection
from dataclasses import dataclass, field
from functools import cached_property
from math import inf

from mdrgen.backend.table.encode import encodings
from mdrgen.backend.table.silence import trimmed
from mdrgen.backend.table.table import Table
from mdrgen.common.errors import PromiseError
from mdrgen.network.problem.problem import COST_SLACK, Problem
from mdrgen.program.diagram import Diagram
from mdrgen.program.walk import answer_paths

_SAME_COST = 1e-11
"""Costs whose ratio is this near to 1 differ only by rounding."""

_WIDEST_SPREAD = 8
"""The densest encoding fits about this many times more branches in a byte than the loosest. A
diagram with more branches than that, beside the smallest, is not worth the time to encode."""

_FEW_BRANCHES = 300
"""A smaller diagram is also encoded with the branches that `most_silent` makes needless, since
nodes that are all alike need less code."""


@dataclass(frozen=True, eq=False)
class Candidate:
    """A diagram that keeps the promise, and its expected cost."""

    diagram: Diagram
    cost: float
    optimal: bool = False
    """Whether it is proved to be the optimum of `minimize`."""

    risky: bool = False
    """Whether it uses the promise's `risk`."""

    floor: float | None = None
    """What every table that keeps the promise is proved to cost at least, if that is known."""

    cheapest_seen: float = inf
    """The least cost that its search met, where that gave up some cost for a smaller diagram."""

    table: Table | None = None
    """Its table, where the search made that and decoded the diagram from it."""

    unchecked: bool = False
    """Whether it was changed after its search, so that only the certifier knows its error rates."""

    _tables: list[Table] = field(default_factory=list, init=False, repr=False)

    def tables(self, problem: Problem) -> list[Table]:
        """Return the diagram's encodings, the least flash first. They are made only once."""
        if self.table:
            return [self.table]
        if not self._tables:
            forms = [self.diagram]
            if problem.most_silent is not None:
                forms = forms if self.branches < _FEW_BRANCHES else []
                forms.append(trimmed(self.diagram, problem.most_silent))
            tables = (table for form in forms for table in encodings(form, problem))
            self._tables.extend(sorted(tables, key=lambda table: table.flash_bytes))
        return self._tables

    def fits(self, problem: Problem) -> bool:
        """Say whether the `flash` setting has room for it."""
        most = problem.settings.flash
        return most is None or any(len(table.data) <= most for table in self.tables(problem))

    @property
    def least_cost(self) -> float:
        return min(self.cost, self.cheapest_seen)

    @cached_property
    def branches(self) -> int:
        return sum(len(node.children) for node in self.diagram.nodes)


class OverFlashError(PromiseError):
    """No table that was found fits in `flash`."""


def cost_comes_first(problem: Problem) -> bool:
    """Say whether only tables near the least cost can be chosen."""
    return problem.settings.minimize in (None, "cost") and problem.settings.flash is None


def choose(problem: Problem, candidates: Collection[Candidate]) -> tuple[Candidate, Table]:
    """Return the best candidate and its table. Sizes include the routine that a layout needs."""
    minimize, flash = problem.settings.minimize, problem.settings.flash
    left = [one for one in candidates if one.fits(problem)]
    if not left:
        smallest = min(len(table.data) for one in candidates for table in one.tables(problem))
        raise OverFlashError(f"no table fits in flash = {flash}; the smallest has {smallest} bytes")
    if cost_comes_first(problem) and (safe := [one.cost for one in left if not one.risky]):
        left = [one for one in left if not one.risky or one.cost <= min(safe)]
    if minimize == "leaves":
        paths = {one: answer_paths(one.diagram)[one.diagram.root] for one in left}
        left = [one for one in left if paths[one] == min(paths.values())]
    if minimize != "flash":
        slack = COST_SLACK if minimize is None and flash is None else _SAME_COST
        limit = min(one.cost for one in left) * (1 + slack)
        left = [one for one in left if one.cost <= limit]
    most_branches = _WIDEST_SPREAD * min(one.branches for one in left) + 1000
    options = [
        (one, table)
        for one in left
        if one.branches <= most_branches or one.table
        for table in one.tables(problem)
        if flash is None or len(table.data) <= flash
    ]
    return min(options, key=lambda option: (option[1].flash_bytes, option[0].cost))
