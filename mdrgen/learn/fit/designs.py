"""A design for a mote, with its cross-validated scores, and the choice among designs.

A design is a decision tree and, for a log with times, a debounce for each answer: how long the mote
sleeps, and how many results in a row it takes to change that answer.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from math import inf, log
from typing import NamedTuple

import numpy as np

from mdrgen.common.arrays import Floats
from mdrgen.learn.fit.tree import MOST_COMPARISONS, Tree

_SIZE_PRICE = 0.005
"""The accuracy that a design must gain each time that its flash grows by a factor of e (2.7)."""

_DEBOUNCE_PRICE = 0.0025
"""The accuracy that each further debounce setting must gain, since held-out rows tune them."""

_FIXED_SIZE = 13
"""The code that every mote has, in comparisons."""

_MOST_NOISE = 0.003
"""The most accuracy that the one-standard-error rule may give up for a cheaper design."""

_SLIGHT_DRIFT_LOSS, _STEADINESS_PRICE = 0.01, 0.025
"""If simulated drift costs the best design more than the first number, one that loses under half as
much may score lower by the second. Real drift goes on after the log ends. A much simpler design may
lose as much, if that is within noise."""

_SAME_COST = 1.15
"""Costs within this ratio count as equal, so the most accurate of those designs wins."""


class Debounce(NamedTuple):
    """How a mote treats its tree's result while it gives one answer."""

    sleep: int = 1
    """Rounds to the next wake, when the tree agrees with the answer."""

    recheck: int = 1
    """Rounds to the next wake, when it does not."""

    patience: int = 1
    """How many results in a row must disagree before the answer changes."""

    gap_patience: int = 1
    """The least that `patience` is for a result from a fallback, so a short gap changes nothing."""


@dataclass(frozen=True, eq=False)
class Design:
    tree: Tree
    """Grown on all rows."""

    trials: Sequence[Tree]
    """Grown in the same way without each fold."""

    size: float
    """Its flash, counted in comparisons."""

    columns: int
    """How many it may read."""

    cost: float
    """The mean for a row."""

    recalls: Floats
    """Of each class, on held-out rows."""

    accuracies: Floats
    """Each fold's part of the accuracy."""

    cost_error: float = 0.0
    """The standard error of the cost, over the folds."""

    drift_loss: float = 0.0
    """The accuracy that it loses under simulated drift."""

    debounces: tuple[Debounce, ...] = ()
    """For each answer, where the mote remembers."""

    tree_alone: "Design | None" = None
    """The same tree with no sleep and no debounce."""

    @property
    def accuracy(self) -> float:
        return round(float(self.accuracies.sum()), 9)

    @property
    def merit(self) -> float:
        """The accuracy less the penalties for drift, flash and tuned settings."""
        choices = len({number for each in self.debounces for number in each[:3]} - {1})
        return (
            self.accuracy
            - self.drift_loss
            - size_price(self.size)
            - _DEBOUNCE_PRICE * max(choices - 1, 0)
        )

    def fits(self, budget: float | None) -> bool:
        """Say whether the cost keeps the budget, with room for a log with another mix of rows."""
        return budget is None or self.cost + self.cost_error <= budget * (1 + 1e-9)


def size_price(size: float) -> float:
    if size > MOST_COMPARISONS:
        return inf
    return _SIZE_PRICE * log(1 + size / _FIXED_SIZE)


def standard_error(values: Floats) -> float:
    return float(values.std(ddof=1) / np.sqrt(len(values)))


def frontier(designs: Iterable[Design], most: int) -> list[Design]:
    """Return the Pareto front of merit and cost, thinned to `most` where costs are closest."""
    kept: list[Design] = []
    for design in sorted(designs, key=lambda design: (round(design.cost, 9), -design.merit)):
        if not kept or design.merit > kept[-1].merit:
            kept.append(design)
    while len(kept) > max(most, 2):
        ratios = [kept[i + 1].cost / max(kept[i].cost, 1e-12) for i in range(1, len(kept) - 1)]
        del kept[1 + int(np.argmin(ratios))]
    return kept


def choose(designs: Sequence[Design], budget: float | None, series: bool) -> Design:
    """Return the best design under a budget, and otherwise the cheapest within noise of it."""

    def best_of(some: Iterable[Design]) -> Design:
        return max(some, key=lambda design: (design.merit, -design.cost))

    def is_near(design: Design, other: Design, most: float) -> bool:
        """The one-standard-error rule, paired fold by fold."""
        noise = len(other.accuracies) * standard_error(other.accuracies - design.accuracies)
        return design.merit >= other.merit - min(noise, most)

    best = best_of(designs)
    if best.drift_loss > _SLIGHT_DRIFT_LOSS:
        steadier = [design for design in designs if 2 * design.drift_loss < best.drift_loss]
        if steadier and best_of(steadier).merit >= best.merit - _STEADINESS_PRICE:
            best, designs = best_of(steadier), steadier
    # In a series, a gain that comes from one block of time is seldom repeated in the next.
    top = best
    while series:
        simpler = [design for design in designs if _is_simpler(design, best)]
        if not (near := [design for design in simpler if is_near(design, top, _STEADINESS_PRICE)]):
            break
        best, designs = best_of(near), simpler
    if budget is not None:
        return best
    good = [design for design in designs if is_near(design, best, _MOST_NOISE)]
    dearest = _SAME_COST * min(design.cost for design in good)
    return best_of(design for design in good if design.cost <= dearest)


def _is_simpler(one: Design, other: Design) -> bool:
    """Say whether a design has fewer columns and under half the size, and drifts no worse."""
    sizes = (one.tree_alone or one).size, (other.tree_alone or other).size
    steady = one.drift_loss <= other.drift_loss + _SLIGHT_DRIFT_LOSS
    return steady and one.columns < other.columns and 2 * sizes[0] < sizes[1]
