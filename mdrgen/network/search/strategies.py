"""The table of strategies: which searches there are, and when each one runs.

To add one, write a function from a `Task` to candidates, and give it a row in `STRATEGIES`.
Strategies run from top to bottom, so `applies` can look at the candidates found so far.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pkgutil import resolve_name

from mdrgen.network.problem.problem import COST_SLACK
from mdrgen.network.search.choose import Candidate, cost_comes_first
from mdrgen.network.search.task import Task
from mdrgen.program.rules import rules_diagram

_QUICK_TO_ENUMERATE = 2**17
"""Combinations up to which enumeration takes a second or two, so that it can run twice."""

_MANY_SILENCES = 2**20
"""Combinations past which silence is no longer enumerated. That merges better, but slowly."""


@dataclass(frozen=True)
class Strategy:
    name: str
    """What the manifest says when this strategy wins. Several rows may share a name."""

    function: str
    """Its "module:function" in this package. Importing it late keeps small compiles quick."""

    applies: Callable[[Task], object]
    may_be_rejected: bool = False
    """Whether its candidates rest on estimates. After a rejection it is then asked again, with a
    higher `task.attempt`. The rejection of any other strategy's table is a fault in mdrgen."""

    def candidates(self, task: Task) -> Iterable[Candidate]:
        """May raise `GaveUpError`. Any other `PromiseError` ends the whole search."""
        return resolve_name(f"mdrgen.network.search.{self.function}")(task)


def written_rules(task: Task) -> list[Candidate]:
    """Return the diagram that the deployment spells out. It has no rival, so it needs no cost."""
    problem = task.problem
    answer = None if problem.remembers else lambda rule: (rule.answer,)
    diagram = rules_diagram(problem.rules, len(problem.sensors), answer, skip_idle_reads=True)
    return [Candidate(diagram, 0.0)]


def _usual(task: Task) -> bool:
    """Say whether the promise is a bound, an alarm or a most likely state, with no baseline."""
    return task.problem.promise.per_reading and not task.problem.settings.search


def _risky(task: Task) -> bool:
    problem = task.problem
    return _usual(task) and problem.promise.risk is not None and bool(problem.sensors)


def _controller_applies(task: Task) -> bool:
    return task.problem.remembers and not task.found


def _lagrangian_applies(task: Task) -> bool:
    """Say whether the promise limits errors, with no memory and no table from another strategy."""
    problem = task.problem
    return not problem.promise.per_reading and not problem.remembers and not task.found


def _mostly_alike(task: Task) -> bool:
    return task.counts is not None and task.counts.units >= 3 * len(task.counts.groups)


def _counts_apply(task: Task) -> bool:
    """Enumeration merges nodes better, but counting is quicker and goes further."""
    return _usual(task) and bool(task.counts) and (_mostly_alike(task) or not task.exact)


def _failing_applies(task: Task) -> bool:
    """Say whether failing sensors make the readings too many, and they would be few without."""
    problem = task.problem
    if not _usual(task) or task.combinations <= _MANY_SILENCES or task.cheapest(risky=False):
        return False
    if min(problem.arities) < 2 or (task.exact and problem.settings.minimize in ("cost", "leaves")):
        return False
    from mdrgen.network.analysis.silence import without_lone_silences

    answering = Task(without_lone_silences(problem))
    return (
        answering.exact and answering.enumerable and 8 * answering.combinations < task.combinations
    )


def _enumeration_applies(task: Task) -> bool:
    """It adds little to a table from a search that was made for such a large problem."""
    if not _usual(task) or not task.enumerable:
        return False
    if task.cheapest(risky=False) and (not task.counts or (_mostly_alike(task) and not task.exact)):
        return False
    risky = task.cheapest(risky=True)
    if not risky or task.combinations <= _QUICK_TO_ENUMERATE or not cost_comes_first(task.problem):
        return True
    from mdrgen.network.search.extremes import never_failing_costs_more

    return not never_failing_costs_more(
        task.problem, task.reference(), risky.cost * (1 + COST_SLACK)
    )


def _bounds_apply(task: Task) -> bool:
    return _usual(task) and not task.enumerable and not task.cheapest(risky=False)


def _scores_apply(task: Task) -> bool:
    return _usual(task) and not any(one.optimal for one in task.found) and bool(task.odds)


def _risky_counts_apply(task: Task) -> bool:
    return _risky(task) and bool(task.counts)


def _trees_apply(task: Task) -> bool:
    """Sampling is slow, and gains little beside a table whose rates of failure are exact."""
    exact = any(one.risky and not by.may_be_rejected for one, by in task.found.items())
    return _risky(task) and (task.enumerable or not exact)


def _dont_care_applies(task: Task) -> bool:
    return _risky(task) and task.enumerable and task.combinations <= _QUICK_TO_ENUMERATE


STRATEGIES = (
    Strategy("rules", "strategies:written_rules", lambda t: t.problem.rules),
    Strategy("published", "published:candidates", lambda t: t.problem.settings.search),
    Strategy("controller", "controller.candidates:candidates", _controller_applies),
    Strategy("lagrangian", "dead_inputs:within_limits", _lagrangian_applies),
    Strategy("counts", "counts.always:candidates", _counts_apply),
    Strategy("counts", "counts.risky:candidates", _risky_counts_apply),
    Strategy("pruned", "risk.trees:grown_candidates", _trees_apply, may_be_rejected=True),
    Strategy("scores", "risk.trees:score_candidates", _trees_apply, may_be_rejected=True),
    Strategy("failing", "enumerated.failing:candidates", _failing_applies),
    Strategy("enumerated", "enumerated.candidates:candidates", _enumeration_applies),
    Strategy("bounded", "bounded:candidates", _bounds_apply, may_be_rejected=True),
    Strategy("scores", "scores.always:candidates", _scores_apply),
    Strategy("pruned", "risk.trees:pruned_candidates", _trees_apply, may_be_rejected=True),
    Strategy("enumerated", "risk.refine:candidates", _dont_care_applies),
)
