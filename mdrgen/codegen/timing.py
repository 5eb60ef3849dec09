"""A controller's figures in the units of a product: days, years and seconds."""

from typing import Any

from mdrgen.program.evidence import EventFigures, LongRun
from mdrgen.program.signature import Signature
from mdrgen.text import (
    SECONDS,
    YEAR_SECONDS,
    number_text,
    rounds_text,
    significant,
)

_DAY = SECONDS["d"]


def timing_figures(signature: Signature, run: LongRun) -> dict[str, Any]:
    """Return the manifest's figures. Those in real time are None where there is no `period`."""
    period = signature.settings.period

    def every(seconds: float, rate: float) -> float | None:
        return period and significant(rate * seconds / period, 12)

    def lasting(rounds: float | None) -> float | None:
        return None if rounds is None else period and significant(rounds * period, 12)

    return {
        "memory_states": run.states,
        "longest_sleep": signature.settings.longest_sleep,
        "wakes_per_round": run.wakes,
        "wakes_per_day": every(_DAY, run.wakes),
        "changes_per_round": run.changes,
        "changes_per_day": every(_DAY, run.changes),
        "false_alarms_per_year": every(
            YEAR_SECONDS, sum(event.false_alarms for event in run.events)
        ),
        "events": {
            signature.inferred_states[event.output]: {
                "false_alarms_per_round": event.false_alarms,
                "false_alarms_per_year": every(YEAR_SECONDS, event.false_alarms),
                "detected": event.detected,
                "mean_delay_rounds": event.mean_delay,
                "mean_delay_seconds": lasting(event.mean_delay),
                "p95_delay_rounds": event.p95_delay,
                "p95_delay_seconds": lasting(event.p95_delay),
            }
            for event in run.events
        },
    }


def timing_sentences(signature: Signature, run: LongRun, most_events: int = 6) -> list[str]:
    """Return the same figures in words. They hold users' names, which the caller must escape."""
    memory = f"has {run.states:,} states of memory" if run.states > 1 else "remembers nothing"
    sentences = [
        f"The mote {memory}. It wakes "
        f"{how_often(signature, run.wakes, 'day')}, and changes its answer "
        f"{how_often(signature, run.changes, 'day')}."
    ]
    sentences += [_event_sentence(signature, event) for event in run.events[:most_events]]
    if len(run.events) > most_events:
        sentences.append("manifest.json has the figures of the other states.")
    return sentences


def _event_sentence(signature: Signature, event: EventFigures) -> str:
    name = signature.event_name(signature.outputs[event.output])
    alarms = f"It raises a false alarm {how_often(signature, event.false_alarms, 'year')}."
    if event.mean_delay is None:
        return f"It never detects {name}. {alarms}"
    delays = f"after a mean delay of {how_long(signature, event.mean_delay)}"
    if event.p95_delay == 0:
        delays += " (at least 95% of them in the round in which they start)"
    elif event.p95_delay is not None:
        delays += f" (95th percentile {how_long(signature, event.p95_delay)})"
    return f"It detects {100 * event.detected:.3g}% of the spells of {name}, {delays}. {alarms}"


def how_often(signature: Signature, rate: float, unit: str) -> str:
    """Return a rate for each round as "12 times a day". The unit is "day" or "year"."""
    period = signature.settings.period
    count = rate * ({"day": _DAY, "year": YEAR_SECONDS}[unit] / period if period else 1000)
    shown = number_text(count)
    return f"{shown} times a {unit}" if period else f"{shown} times in 1,000 rounds"


def how_long(signature: Signature, rounds: float) -> str:
    return rounds_text(rounds, signature.settings.period)
