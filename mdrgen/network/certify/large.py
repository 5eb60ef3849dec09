"""Proofs for readings that are too many to enumerate: the choice of one, and two short ones."""

from contextlib import suppress
from dataclasses import replace
from math import prod

import numpy as np

from mdrgen.common.errors import CheckError, MiscalibratedError, TooLargeError, UnprovedError
from mdrgen.network.analysis.counts import counts_of
from mdrgen.network.analysis.odds import Odds, odds_of
from mdrgen.network.analysis.ranges import ranges_of
from mdrgen.network.certify.certificate import certificate_of
from mdrgen.network.certify.counted import certify_counted
from mdrgen.network.certify.crosscheck import check_odds, check_ranges
from mdrgen.network.certify.enumeration import possible_blocks
from mdrgen.network.certify.sampled import certify_sampled
from mdrgen.network.evaluate.answers import broken, errors
from mdrgen.network.evaluate.batch import describe_readings
from mdrgen.network.evaluate.tally import Tally
from mdrgen.network.problem.problem import Problem
from mdrgen.network.problem.reference import Reference, grid_shape
from mdrgen.program.diagram import IMPOSSIBLE, Diagram, Node, Ref
from mdrgen.program.evidence import Certificate
from mdrgen.program.interpreter import answer_table

_MOST_WORK = 8e8
"""More than the search allows itself: the sensors that it leaves unread can widen the separator."""

_ROUNDING = 1e-10
"""Added to each range of sums, for the error of adding in another order."""


def certify_large(problem: Problem, diagram: Diagram, attempt: int = 0) -> Certificate:
    """Return the certificate of the first proof that succeeds, for a diagram of sound structure."""
    if counts := counts_of(problem):
        with suppress(TooLargeError):
            return certify_counted(counts, diagram)
    # Unlike counting, each of the other proofs can fail on a table that another accepts.
    refuted: CheckError | None = None
    if odds := odds_of(problem):
        try:
            return certify_summed(problem, odds, diagram)
        except CheckError as error:
            refuted = error
    if problem.promise.risk is not None:
        try:
            return certify_sampled(problem, diagram, attempt)
        except MiscalibratedError:
            raise
        except (CheckError, TooLargeError) as error:
            refuted = UnprovedError(error.message)
    try:
        return certify_bounded(problem, diagram)
    except (CheckError, TooLargeError) as error:
        raise refuted or UnprovedError(error.message) from None


def certify_bounded(problem: Problem, diagram: Diagram) -> Certificate:
    """Enumerate the sensors that a diagram reads, and bound what all of the others can change.

    Raises `TooLargeError` if it reads too many sensors, or the rest have no limits.
    """
    ranges = ranges_of(problem, sorted({node.sensor for node in diagram.nodes}))
    if ranges.work() > _MOST_WORK:
        raise TooLargeError("the table reads too many sensors to list them")
    check_ranges(problem, ranges)
    near, place = ranges.near, {sensor: index for index, sensor in enumerate(ranges.sensors)}
    nodes = tuple(replace(node, sensor=place[node.sensor]) for node in diagram.nodes)
    tally, worst = Tally(problem), 0.0
    for block in possible_blocks(near, replace(diagram, nodes=nodes)):
        mass, answers = block.reference.mass, block.decisions.answers
        low, high = ranges.limits(block.readings)
        extremes = [low, high]
        if problem.promise.answer == "index":
            extremes = [np.where(np.arange(low.shape[1]) == answers, low, high)]
        for extreme in extremes:
            answered = Reference(mass * block.answered, extreme)
            if (wrong := broken(near, answered, answers)).any():
                row = wrong.argmax()
                limits = zip(low[row], high[row], strict=True)
                raise CheckError(
                    f"the table may break its promise: for "
                    f"{describe_readings(near, enumerate(block.readings[row]))} it answers "
                    f"{answers[row].tolist()}, but the other sensors can move the reference over "
                    + ", ".join(f"[{least:.6g}, {most:.6g}]" for least, most in limits)
                )
            worst = max(worst, float(errors(near, answered, answers).max()))
        read = np.zeros((len(mass), len(problem.sensors)), bool)
        read[:, ranges.sensors] = block.decisions.read
        tally.add_reads(mass, read)
        tally.add_answers(mass, answers, block.reference.posterior, block.answered)
    method = (
        f"on all {prod(grid_shape(near)):,} combinations of {len(place)} sensors, with limits on "
        f"what the other {len(problem.sensors) - len(place)} can change"
    )
    return certificate_of(tally, diagram, "always", method, worst)


def certify_summed(problem: Problem, odds: Odds, diagram: Diagram) -> Certificate:
    """Find the extreme sums of log-odds that can reach each answer, and check the answer on both.

    No path reads a sensor twice, so a reading only narrows that sensor's share of the range.
    An answer that suits both ends of a range of sums suits all that lies between them.
    """
    check_odds(problem, odds)
    places = len(diagram.nodes) + len(diagram.answers) + 2
    low, high = [np.inf] * places, [-np.inf] * places
    flows, reads = np.zeros((places, 2)), np.zeros(len(problem.sensors))
    low[diagram.root] = sum(term.min() for term in odds.terms) - _ROUNDING
    high[diagram.root] = sum(term.max() for term in odds.terms) + _ROUNDING
    flows[diagram.root] = odds.prior
    shifts = [
        [*zip((t - t.min()).tolist(), (t - t.max()).tolist(), strict=True)] for t in odds.terms
    ]
    for ref in range(diagram.root, -1, -1):
        node = diagram.nodes[ref]
        reads[node.sensor] += flows[ref].sum()
        onward = odds.chances[node.sensor].T * flows[ref]
        children = _children(odds, diagram, node)
        for child, (up, down), flow in zip(children, shifts[node.sensor], onward, strict=True):
            low[child] = min(low[child], low[ref] + up)
            high[child] = max(high[child], high[ref] + down)
            flows[child] += flow
    if low[IMPOSSIBLE] < np.inf:
        raise CheckError("the table takes some readings to be impossible, but the model allows all")
    ends = np.array([end for end in range(-len(diagram.answers) - 1, -1) if low[end] < np.inf])
    answers, worst = answer_table(problem, diagram)[ends], 0.0
    for sums in (low, high):
        reference = Reference(np.ones(len(ends)), odds.reference(np.array(sums)[ends]))
        if (wrong := broken(problem, reference, answers)).any():
            raise CheckError(
                f"the table breaks its promise: it answers {answers[wrong][0].tolist()} for some "
                f"readings whose reference is {reference.posterior[wrong][0].round(6).tolist()}"
            )
        worst = max(worst, float(errors(problem, reference, answers).max()))
    tally = Tally(problem)
    for flow, outputs in zip(flows[ends].T, odds.outputs, strict=True):
        tally.add_answers(flow, answers, np.tile(outputs, (len(ends), 1)))
    unanswered = flows[diagram.no_answer]
    tally.add_answers(unanswered, answers[[0, 0]], odds.outputs, np.zeros(2, bool))
    charges = [charge.sensors for charge in problem.costs.charges]
    paid = [reads[s[0]] if len(s) == 1 else _reads_any(odds, diagram, set(s)) for s in charges]
    method = f"on the extreme sums of {len(reads)} sensors' log-odds at each answer"
    spent = reads.tolist(), list(map(float, paid))
    return certificate_of(tally, diagram, "always", method, worst, spent)


def _children(odds: Odds, diagram: Diagram, node: Node) -> list[Ref]:
    """A silence past `most_silent` leads to a place of its own, after the last answer."""
    silent = diagram.no_answer if node.silent is None else node.silent
    return [*node.branches, silent][: len(odds.terms[node.sensor])]


def _reads_any(odds: Odds, diagram: Diagram, sensors: set[int]) -> float:
    """Return how often a walk reads any of some sensors."""
    chances = np.zeros((len(diagram.nodes) + len(diagram.answers) + 2, 2))
    for ref, node in enumerate(diagram.nodes):
        onward = (odds.chances[node.sensor].T * chances[_children(odds, diagram, node)]).sum(axis=0)
        chances[ref] = 1 if node.sensor in sensors else onward
    return float((chances[diagram.root] * odds.prior).sum())
