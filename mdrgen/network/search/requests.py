"""Lists the ways to split peers' sensors into requests that are worth a search.

One request for all of a peer's sensors pays the radio once, but samples sensors that the table
may not need. One request for each pays the radio many times, and its replies are lost separately.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain, islice, product
from math import prod

from mdrgen.common.errors import PromiseError, TooLargeError
from mdrgen.common.progress import Progress, quiet
from mdrgen.network.problem.problem import Problem
from mdrgen.network.problem.reference import grid_shape
from mdrgen.network.problem.requests import UNSPLIT, PosedProblem, Requests
from mdrgen.network.search.choose import cost_comes_first
from mdrgen.network.search.enumerated.candidates import Job
from mdrgen.network.search.enumerated.cells import cells_of
from mdrgen.network.search.task import Task
from mdrgen.network.search.tree_values import assignments

_MOST_SEARCHED = 5
"""`minimize = "cost"` tries every split if there are no more than this, though each takes a whole
search. That covers one peer with three sensors."""

_MOST_PRICED, _MOST_ASSIGNMENTS = 256, 10**8
"""The same where the optimal tree gives each split's cost: limits on the number of splits, and on
their partial assignments in all. Together they keep that work to a few seconds."""

_LOSSES_THAT_SAVE = 4
"""A lost reply usually costs further reads, but it can also settle an answer early. This many
such replies are allowed for. A higher number searches more splits that cannot win, at up to a
minute each."""


@dataclass(frozen=True)
class RequestSplit:
    requests: Requests
    least_cost: float | None
    """The cost of the optimal tree with these requests, where that is known without a search."""


def splits(posed: PosedProblem, progress: Progress = quiet) -> tuple[list[RequestSplit], bool]:
    """Return the splits to try, and whether they include all that could be the best.

    The first is `UNSPLIT`. The others have the fewest requests first, so that ties go to those.
    """
    problem = posed.splittable
    if problem is None:
        return [RequestSplit(UNSPLIT, None)], True
    may_gain = [_may_gain(problem, sensors) for sensors in posed.by_peer]
    if not any(may_gain) and problem is posed.unsplit:
        return [RequestSplit(UNSPLIT, None)], True
    ways = [
        [_by_price(problem, sensors), tuple((s,) for s in sensors)] if gain else [(sensors,)] * 2
        for sensors, gain in zip(posed.by_peer, may_gain, strict=True)
    ]
    by_price, singly = (tuple(chain(*of_peers)) for of_peers in zip(*ways, strict=True))
    every = _every_split(posed, may_gain, posed.split(singly))
    tried = every if every and problem.settings.minimize == "cost" else [by_price, singly]
    # A split never needs fewer leaves: its tree also serves replies that are lost together.
    complete = problem.settings.minimize == "leaves" or tried is every
    others = [r for r in dict.fromkeys(tried) if r != posed.by_peer or problem is not posed.unsplit]
    progress(f"comparing {len(others) + 1} ways to ask the peers")
    found = [RequestSplit(UNSPLIT, _least_cost(posed.unsplit))]
    for requests in sorted(others, key=len):
        split = posed.split(requests)
        least = _least_cost(split)
        if least is None and _hopeless(split, found[0].least_cost):
            complete = False
        else:
            found.append(RequestSplit(requests, least))
    return found, complete


def _hopeless(split: Problem, unsplit_cost: float | None) -> bool:
    """Say whether a split that is too large to price is far too dear even if nothing is lost."""
    if unsplit_cost is None or not (loss := max(peer.loss for peer in split.peers)):
        return False
    lossless = replace(split, peers=tuple(replace(peer, loss=0.0) for peer in split.peers))
    return (_least_cost(lossless) or 0) * (1 - loss) ** _LOSSES_THAT_SAVE > unsplit_cost


def _may_gain(problem: Problem, sensors: Sequence[int]) -> bool:
    """A split gains nothing if no reply is lost, and all of these cost no more than any one."""
    if len(sensors) == 1:
        return False
    kinds = {frozenset(problem.sensors[index].shared) for index in sensors}
    costs = any(problem.sensors[index].cost for index in sensors)
    return problem.loss(sensors[0]) > 0 or costs or len(kinds) > 1


def _by_price(problem: Problem, sensors: Sequence[int]) -> Requests:
    """Put together the sensors that add less to a request's price than another request would."""
    requests: dict[object, list[int]] = {}
    for index in sensors:
        sensor = problem.sensors[index]
        radio = problem.peers[sensor.peer or 0].cost
        dear = frozenset(i for i in sensor.shared if problem.shared_costs[i].cost > radio)
        overhead = radio + sum(problem.shared_costs[i].cost for i in dear)
        requests.setdefault(dear if sensor.cost <= overhead else index, []).append(index)
    return tuple(map(tuple, requests.values()))


def _every_split(
    posed: PosedProblem, may_gain: Sequence[bool], singly: Problem
) -> list[Requests] | None:
    """Return every split, or None if they are too many to try."""
    most = _MOST_SEARCHED
    if _can_price(Task(singly)):
        largest = assignments(grid_shape(singly))
        most = max(most, min(_MOST_PRICED, _MOST_ASSIGNMENTS // largest))
    ways = []
    for sensors, gain in zip(posed.by_peer, may_gain, strict=True):
        if gain and 2 ** (len(sensors) - 1) > most:  # So many ways cut it in one or two alone.
            return None
        ways.append(list(islice(_partitions(sensors), most + 1)) if gain else [(sensors,)])
    if prod(map(len, ways)) > most:
        return None
    return [tuple(chain(*of_peers)) for of_peers in product(*ways)]


def _partitions(sensors: tuple[int, ...]) -> Iterator[Requests]:
    """Yield every way to divide these sensors among requests."""
    if not sensors:
        yield ()
        return
    last = sensors[-1]
    for others in _partitions(sensors[:-1]):
        for at, request in enumerate(others):
            yield (*others[:at], (*request, last), *others[at + 1 :])
        yield (*others, (last,))


def _can_price(task: Task) -> bool:
    """Say whether the optimal tree can be found, and no table that may be chosen costs less."""
    problem = task.problem
    plain = problem.promise.per_reading and problem.promise.risk is None
    plain = plain and problem.most_silent is None
    return plain and cost_comes_first(problem) and task.exact and task.enumerable


def _least_cost(problem: Problem) -> float | None:
    """Finding the optimal tree is much quicker than shrinking, encoding and certifying it."""
    task = Task(problem)
    if not _can_price(task):
        return None
    try:
        reference = task.reference()
        job = Job.of(cells_of(problem, reference.mass, reference.posterior))
    except (PromiseError, TooLargeError):
        return None  # The search will say why.
    # Nothing is annealed here, so a job is smaller than usual, and more often spared numba.
    job = replace(job, steps=10 * (assignments(job.cells.shape) + len(job.cells.mass)))
    tree, _ = job.best_tree("cost" if problem.settings.minimize else "roughly", quiet)
    return problem.costs.fixed + job.routed(tree).cost if tree else None
