"""The strategies that grow a diagram on weighted rows, and then prune it to the risk."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice
from typing import Any, Protocol

import numpy as np

from mdrgen.common.arrays import Floats
from mdrgen.network.problem.problem import Problem
from mdrgen.network.search.choose import Candidate
from mdrgen.network.search.risk.dataset import RiskDataset, dataset_of
from mdrgen.network.search.risk.growth import grown
from mdrgen.network.search.risk.pruning import (
    GrownTree,
    Relaxation,
    first_prices,
    node_charges,
    tuned,
)
from mdrgen.network.search.scores.risky import must_unroll, running_scores
from mdrgen.network.search.task import Task

_MOST_NODES = 24_000
"""The most nodes and leaves in a tree. Larger ones keep smaller risks, and take longer to grow."""

_SMALL_TREE = 400
"""Fit a running score only if the best tree has more nodes than this, since it takes as long."""

_ROUNDS = 4
"""How often a tree is grown, each time with better prices for failures. Each takes as long."""

_CAUTION = 0.8
"""After each rejection by the certifier, aim at this share of the failures aimed at before."""

_HEADROOM = 1.5
"""A risk is suggested this far above the rates that were seen, for the certifier's margin."""


class Prunable(Protocol):
    """A large diagram, which can be cut back to suit any prices of failure."""

    def pruned(self, charge: float, prices: Floats) -> Relaxation[Any]: ...

    def candidate(self, plan: Any, /) -> Candidate: ...


@dataclass(frozen=True, eq=False)
class _Forest:
    trees: list[tuple[GrownTree, Floats]]
    """Those that kept the risk, each with the prices that suited it."""

    prices: Floats
    fewest_nodes: float


def grown_candidates(task: Task) -> Iterator[Candidate]:
    """Greedy trees, for many sensors of which a few decide most cases."""
    for tree, prices in _forest(task).trees:
        yield from _pruned(task, tree, prices)


def score_candidates(task: Task) -> Iterator[Candidate]:
    """Running scores, for many sensors that each say little."""
    if _forest(task).fewest_nodes > _SMALL_TREE:
        task.progress("fitting a running score")
        dataset = _dataset(task)
        prices = first_prices(task.problem, dataset.risk, len(dataset.noise))
        for score in running_scores(task.problem, dataset, prices):
            # Stopping sooner makes a scored table no smaller, so one size of it is enough.
            sizes = None if must_unroll(task.problem) else 1
            yield from islice(_pruned(task, score, prices), sizes)


def pruned_candidates(task: Task) -> Iterator[Candidate]:
    """The cheapest table that never fails, less the reads that are not worth their cost."""
    if (safe := task.cheapest(risky=False)) and safe.diagram.nodes:
        task.progress("pruning the table that never fails")
        dataset, prices = _dataset(task), _forest(task).prices
        charge = node_charges(task.problem)[0]
        nodes = grown(task.problem, dataset, prices, charge, _MOST_NODES, guide=safe.diagram)
        yield from _pruned(task, GrownTree.of(dataset, nodes), prices)


def _pruned(task: Task, unpruned: Prunable, prices: Floats) -> Iterator[Candidate]:
    """Prune to a few sizes. Accept any cut within the risk, even if it misses the aim."""
    task.progress("pruning to the risk")
    allowed = task.once(dataset_of).allowed()
    aim = _CAUTION**task.attempt * allowed
    for charge in node_charges(task.problem):
        best = tuned(partial(unpruned.pruned, charge), prices, aim)
        if (best.rates <= allowed).all():
            yield unpruned.candidate(best.plan)
        if (best.rates > aim).any():
            return
        prices = best.prices


def _dataset(task: Task) -> RiskDataset:
    return replace(task.once(dataset_of), calibrated=task.calibrated)


def _forest(task: Task) -> _Forest:
    return task.once(_grown_forest, task.calibrated)


def _grown_forest(task: Task) -> _Forest:
    """Grow a tree, learn from its pruning what failures should cost, and grow again."""
    problem, dataset = task.problem, _dataset(task)
    allowed, charge = dataset.allowed(), node_charges(problem)[0]
    prices = first_prices(problem, dataset.risk, len(allowed))
    trees: list[tuple[GrownTree, Floats]] = []
    decides, work, sizes = problem.promise.decides, 0, []
    for turn in range(_ROUNDS):
        task.progress(f"growing tree {turn + 1} on {len(dataset.fit.mass):,} rows of readings")
        by_decision = decides and turn % 2 == 1
        tree = GrownTree.of(
            dataset, grown(problem, dataset, prices, charge, _MOST_NODES, by_decision)
        )
        best = tuned(partial(tree.pruned, charge), prices, allowed)
        if (over := best.rates > allowed).any():
            prices = prices * np.where(over, 30, 3)
        else:
            # A situation that cost nothing to satisfy in one tree may still need rows in the next.
            prices = np.clip(best.prices, prices / 30, prices * 100)
            sizes.append(len(tree.candidate(best.plan).diagram.nodes))
            trees.append((tree, prices))
        work += len(tree.nodes)
        if work >= _MOST_NODES * (1.5 if trees else 1) or len(trees) == (3 if decides else 2):
            break
    return _Forest(trees, prices, min(sizes, default=np.inf))


def reachable_risk(problem: Problem, dataset: RiskDataset) -> float:
    """Return a risk that a small search keeps, with room for error, and at least the dataset's."""
    dataset = dataset.under(problem)
    prices = first_prices(problem, dataset.risk / 5, len(dataset.noise))
    charge = node_charges(problem)[0]

    def risk_of(one: Prunable) -> float:
        rates = one.pruned(charge, 10 * prices).rates
        return _HEADROOM * float(rates.max()) + 10 * len(rates) / len(dataset.check.mass)

    risk = risk_of(GrownTree.of(dataset, grown(problem, dataset, prices, charge, _MOST_NODES // 3)))
    if risk > dataset.risk and (score := next(running_scores(problem, dataset, prices), None)):
        risk = min(risk, risk_of(score))
    return max(risk, dataset.risk)
