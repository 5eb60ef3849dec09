"""From what each mote does in a mean round to the years that its battery lasts."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from math import inf
from typing import Any

from mdrgen.backend.radio.policy import policy
from mdrgen.backend.radio.timing import listening_ms, serving_turns
from mdrgen.backend.table.compiled import Fleet
from mdrgen.common.text import YEAR_SECONDS, life_text, printable, significant
from mdrgen.program.costs import Activity, Item
from mdrgen.program.settings import Battery

_DRAW_UNITS = {"C": "uA", "J": "uW"}


@dataclass(frozen=True)
class BatteryLife:
    agent: str
    years: float
    """It is infinite for a mote that draws nothing."""

    most_years: float
    """The life if all who need a sensor of this mote need it in the same rounds. `years` takes it
    that they never do, so the true life is between the two."""

    unit: str
    """The unit of `draws`: "uA" for a battery in mAh, and "uW" for one in Wh."""

    draws: Mapping[str, float]
    """The mean draw of sleep, waking, sampling, messages, listening, changes and self_discharge."""

    @property
    def draw(self) -> float:
        return sum(self.draws.values())


def battery_life(build: Fleet, measured: Mapping[str, Activity] | None = None) -> list[BatteryLife]:
    """Return the life of each mote that has a battery, beginning with the first to die.

    `measured` has what agents did on a log, by name. The others act as their evidence expects, and
    one that has no evidence gets no life. Each mote pays for the work that it does for its askers.
    """
    motes, period = build.motes, build.motes[0].agent.settings.period
    if not period or not any(mote.agent.battery for mote in motes):
        return []
    nodes, radio = policy(build), motes[0].radio
    activities = [(measured or {}).get(mote.agent.name) or mote.activity for mote in motes]
    needs: dict[str, dict[Item, list[float]]] = defaultdict(lambda: defaultdict(list))
    exchanges, requests = [0.0] * len(nodes), [0.0] * len(nodes)
    for node, activity in zip(nodes, activities, strict=True):
        rates = activity.rates if activity else {}
        for item, rate in rates.items():
            if item.kind in ("sensor", "group"):
                needs[item.owner][item].append(rate)
        for link in node.asks:
            # A push is sent in every round, and asked for if it is lost.
            asked = radio.loss if link.pushed else rates[link.item]
            requests[link.asker] += asked
            exchanges[link.asker] += link.pushed + asked
            exchanges[link.owner] += link.pushed + asked

    lives = []
    parts = motes, nodes, activities, exchanges, requests, serving_turns(build, nodes)
    for mote, node, activity, exchanged, asked, turns in zip(*parts, strict=True):
        agent, items = mote.agent, needs[mote.agent.name].items()
        if not ((battery := agent.battery) and activity):
            continue
        wakes, per_cost = activity.wakes, battery.cost_unit / period
        changes = 1.0 if activity.changes is None else activity.changes
        listens = wakes if node.asks or node.serves else 0.0
        seconds = wakes * listening_ms(radio, node, turns, asked / (wakes or 1)) / 1000
        draws = {
            "sleep": battery.sleep_current,
            "waking": per_cost * wakes * agent.settings.wake_cost,
            # A sensor is sampled once in a round, however many motes need it.
            "sampling": per_cost * sum(item.price * min(1.0, sum(each)) for item, each in items),
            "messages": per_cost * exchanged * radio.cost / 2,
            "listening": per_cost * listens * battery.listen_cost
            + battery.listen_current * min(1.0, seconds / period),
            "changes": per_cost * changes * agent.settings.change_cost,
            "self_discharge": battery.capacity * battery.self_discharge / YEAR_SECONDS,
        }
        least = {"sampling": per_cost * sum(item.price * max(each) for item, each in items)}
        years = _years(battery, draws), _years(battery, draws | least)
        micro = {part: _rounded(draw * 1e6) for part, draw in draws.items()}
        lives.append(BatteryLife(agent.name, *years, _DRAW_UNITS[battery.unit], micro))
    return sorted(lives, key=lambda life: life.years)


def _years(battery: Battery, draws: Mapping[str, float]) -> float:
    total = sum(draws.values())
    return _rounded(battery.capacity / total / YEAR_SECONDS) if total else inf


def _rounded(value: float) -> float:
    """The last digits vary by processor, and the manifest must not."""
    return significant(value, 6)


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
