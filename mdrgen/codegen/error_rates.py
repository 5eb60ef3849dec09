"""The error rates and the cost floor of an agent under `errors` or `accuracy`, for people."""

from mdrgen.program.signature import Signature
from mdrgen.table.compiled import Solution
from mdrgen.text import rounded_down, rounded_up

_MOST_STATES = 4
"""The most states that a sentence lists. With more, it names those with the highest rates."""


def percentage(rate: float) -> str:
    """Return an error rate to four digits, never understated."""
    return f"{rounded_up(100 * rate, 4):g}%"


def accuracy_text(accuracy: float) -> str:
    """Return an accuracy to four digits, never overstated."""
    return f"{rounded_down(100 * accuracy, 4):g}%"


def rate_sentences(signature: Signature, solution: Solution) -> list[str]:
    """Return none under other promises. They hold users' names, which the caller must escape."""
    certificate = solution.published
    if certificate.accuracy is None:
        return []
    rates = certificate.error_rates
    highest = sorted(range(len(rates)), key=lambda state: -rates[state])[:_MOST_STATES]
    listed = ", ".join(
        f"{percentage(rates[state])} when {signature.event_name(signature.outputs[state])}"
        for state in sorted(highest)
    )
    label = "Its error rates are" if len(highest) == len(rates) else "Its highest error rates are"
    when = "in {} of rounds" if signature.remembers else "{} of the time"
    right = when.format(accuracy_text(certificate.accuracy))
    sentences = [f"The answer is the true state {right}. {label} {listed}."]
    floor, cost = solution.cost_floor, certificate.expected_cost
    if floor and solution.table.nodes:
        above = f"{max(cost / floor - 1, 0):.1%}"
        sentences.append(
            f"No table that keeps these limits costs less than {rounded_down(floor, 4):g}, "
            f"and this one costs {above} more than that."
        )
    return sentences
