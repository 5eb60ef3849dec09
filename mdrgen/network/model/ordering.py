"""Chooses the order in which variables are summed out, from the shapes of the tables alone."""

import heapq
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from math import prod

from mdrgen.common.errors import TooLargeError
from mdrgen.network.model.factors import Scope

MOST_ENTRIES = 2**26
"""The most entries in one product of tables, and in all the sums that are kept for a second
pass. At eight bytes each that is 512 MB; more would answer denser models, with more memory."""

_WORTH_A_SECOND_TRY = 2**20
"""An order with more work than this takes longer to run than a second heuristic takes to try."""


@dataclass(frozen=True, slots=True)
class Elimination:
    """One step of variable elimination: multiply the tables that have a variable, and sum it out.

    A table over `rest` remains.
    """

    variable: int
    rest: frozenset[int]
    entries: int
    """The size of the product."""


def too_wide() -> TooLargeError:
    return TooLargeError(
        f"exact inference needs a table of more than {MOST_ENTRIES:,} entries, because the model "
        "is too densely connected; ask about fewer variables, or use fewer sensors or less evidence"
    )


def work(steps: Iterable[Elimination]) -> int:
    return sum(step.entries for step in steps)


def elimination_order(
    scopes: Sequence[Scope], sizes: Sequence[int], kept: Collection[int]
) -> list[Elimination]:
    """Return steps that sum out all but `kept`: by min-fill, or by min-size if that is better.

    Ties go to the variable of lowest number.
    """
    if prod(sizes[variable] for variable in kept) > MOST_ENTRIES:
        raise too_wide()
    best = _greedy(scopes, sizes, frozenset(kept), by_fill=True)
    if best is None or work(best) > _WORTH_A_SECOND_TRY:
        other = _greedy(scopes, sizes, frozenset(kept), by_fill=False)
        if best is None or (other is not None and work(other) < work(best)):
            best = other
    if best is None:
        raise too_wide()
    return best


def _greedy(
    scopes: Sequence[Scope], sizes: Sequence[int], kept: frozenset[int], by_fill: bool
) -> list[Elimination] | None:
    # Kept variables end in one table anyway, so an edge between two of them is no fill.
    neighbours = {variable: set(kept) for variable in kept}
    for scope in scopes:
        for variable in scope:
            neighbours.setdefault(variable, set()).update(scope)
    for variable, near in neighbours.items():
        near.discard(variable)
    scores: dict[int, tuple[int, int, int]] = {}
    heap: list[tuple[int, int, int]] = []

    def score(variable: int) -> None:
        scores.pop(variable, None)
        near = neighbours[variable]
        # A hub is passed over at once; scoring it after every step would take quadratic time.
        if variable in kept or len(near) > MOST_ENTRIES.bit_length():
            return
        size = prod([sizes[other] for other in near])
        if size * sizes[variable] <= MOST_ENTRIES:
            fill = sum([len(near - neighbours[other]) - 1 for other in near]) if by_fill else 0
            scores[variable] = (fill, size, variable)
            heapq.heappush(heap, scores[variable])

    for variable in neighbours:
        score(variable)
    steps = []
    while heap:
        _, size, variable = entry = heapq.heappop(heap)
        if scores.get(variable) != entry:
            continue
        del scores[variable]
        near = neighbours.pop(variable)
        steps.append(Elimination(variable, frozenset(near), size * sizes[variable]))
        changed = set(near)
        for one in near:
            neighbours[one].discard(variable)
        for one in near:
            for other in near - neighbours[one] - {one}:
                if by_fill:
                    changed |= neighbours[one] & neighbours[other]
                neighbours[one].add(other)
                neighbours[other].add(one)
        for other in changed:
            score(other)
    return steps if len(neighbours) == len(kept) else None
