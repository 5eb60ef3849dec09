"""Battery lives as the commands, the report and the manifest give them."""

from collections.abc import Sequence
from dataclasses import asdict
from math import inf
from typing import Any

from mdrgen.battery.life import BatteryLife
from mdrgen.text import life_text, printable

_WORTH_SAYING = 1.05
"""A range of years is shown if its ends are this far apart."""


def life_rows(lives: Sequence[BatteryLife]) -> list[tuple[list[str], dict[str, str]]]:
    """Return the motes that draw the same and their figures by heading, the shortest life first."""
    alike: dict[tuple[object, ...], list[BatteryLife]] = {}
    for life in lives:
        alike.setdefault((life.years, life.unit, *life.draws.values()), []).append(life)
    drawn = {part for life in lives for part, draw in life.draws.items() if draw}
    rows = []
    for first, *others in alike.values():
        span = life_text(first.years)
        if first.most_years > _WORTH_SAYING * first.years:
            span += f" to {life_text(first.most_years)}"
        row = {"battery life": span, "mean draw": f"{first.draw:,.1f} {first.unit}"}
        for part in filter(drawn.__contains__, first.draws):
            row[part.replace("_", "-")] = f"{first.draws[part] / (first.draw or 1):.0%}"
        rows.append(([first.agent, *(life.agent for life in others)], row))
    return rows


def first_to_die(lives: Sequence[BatteryLife]) -> str:
    first = lives[0]
    if first.years == inf:
        return "No battery runs out, since nothing draws on one."
    if len(lives) == 1:
        return f"The battery of {printable(first.agent)} lasts {life_text(first.years)}."
    return f"The first to die is {printable(first.agent)}, after {life_text(first.years)}."


def life_figures(life: BatteryLife) -> dict[str, Any]:
    """Return a life as JSON can hold it, where no limit is null."""
    return {key: None if value == inf else value for key, value in asdict(life).items()}
