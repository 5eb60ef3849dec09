"""One problem while it is searched: what the strategies share, and what they have found so far."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from math import prod
from typing import TYPE_CHECKING, Any, TypeVar, cast

from mdrgen.common.errors import GaveUpError
from mdrgen.common.progress import Progress, quiet
from mdrgen.network.problem.problem import Problem
from mdrgen.network.problem.reference import Reference, enumerable, grid_shape, tabulate
from mdrgen.network.search.choose import Candidate
from mdrgen.network.search.tree_values import MOST_ASSIGNMENTS, assignments

if TYPE_CHECKING:
    from mdrgen.network.analysis.counts import Counts
    from mdrgen.network.analysis.odds import Odds
    from mdrgen.network.search.strategies import Strategy

T = TypeVar("T")

_FEW_COMBINATIONS = 2**8
"""Up to here, enumeration finds all that an analysis of the model would, and sooner."""


@dataclass(eq=False)
class Task:
    problem: Problem
    progress: Progress = quiet
    advise: bool = True
    """Whether a refusal should say what would work, which takes further searches."""

    found: dict[Candidate, "Strategy"] = field(default_factory=dict)
    """The candidates so far, each with its strategy."""

    attempt: int = 0
    """How often the certifier's rejections have called for more caution."""

    calibrated: bool = False
    """Whether a table that takes a risk must keep each leaf near the posterior of its own path.

    The promise asks that only of each answer, over all of its leaves together, which allows far
    smaller tables. So this is set only when moving a table's answers was not enough.
    """

    _results: dict[tuple[Callable[..., Any], bool], Any] = field(default_factory=dict)

    def once(self, compute: Callable[["Task"], T], variant: bool = False) -> T:
        """Return `compute(self)`, and keep it for other strategies and later attempts."""
        key = compute, variant
        if key not in self._results:
            try:
                self._results[key] = compute(self)
            except GaveUpError as error:
                self._results[key] = error
        if isinstance(self._results[key], GaveUpError):
            raise self._results[key]
        return cast(T, self._results[key])

    def cheapest(self, risky: bool) -> Candidate | None:
        """Return the cheapest candidate so far that takes a risk, or that takes none."""
        matching = (one for one in self.found if one.risky == risky)
        return min(matching, key=lambda one: one.cost, default=None)

    @cached_property
    def combinations(self) -> int:
        return prod(grid_shape(self.problem))

    @cached_property
    def enumerable(self) -> bool:
        """Whether to go through every combination. Under a risk, a few counts are quicker."""
        if self.problem.promise.risk is not None and self.counts:
            many = max(2**17, 1000 * prod(self.counts.final_sizes))
            return enumerable(self.problem) and self.combinations <= many
        return enumerable(self.problem)

    @property
    def exact(self) -> bool:
        """Whether the optimal tree can be found."""
        return assignments(grid_shape(self.problem)) <= MOST_ASSIGNMENTS

    def reference(self) -> Reference:
        """Tabulate the reference. It may take a gigabyte, so it is kept only to be used again."""
        if self.problem.promise.risk is None:
            return _tabulated(self)
        return self.once(_tabulated)

    @cached_property
    def counts(self) -> "Counts | None":
        """The counts of interchangeable sensors, if some are and the counts can be enumerated."""
        if self.combinations <= _FEW_COMBINATIONS and self.problem.promise.risk is None:
            return None
        from mdrgen.network.analysis.counts import counts_of

        counts = counts_of(self.problem)
        return counts if counts and counts.units > len(counts.groups) else None

    @cached_property
    def odds(self) -> "Odds | None":
        """Each sensor's log-odds, if they add up."""
        if self.combinations <= _FEW_COMBINATIONS:
            return None
        from mdrgen.network.analysis.odds import odds_of

        return odds_of(self.problem)


def _tabulated(task: Task) -> Reference:
    return tabulate(task.problem, task.progress)
