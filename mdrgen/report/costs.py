"""What a mote reads and asks for, what that costs, and whose battery pays."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from mdrgen.build import Build, SharedTable
from mdrgen.deployment.deployment import Agent, Deployment
from mdrgen.deployment.states import state_ranges
from mdrgen.problem.problem import Problem
from mdrgen.radio.policy import Link
from mdrgen.report.tables import Cell, HtmlTable, Row, html_table, share_cell
from mdrgen.report.words import often
from mdrgen.text import counted, listing, number_text, percent


class CostPart(NamedTuple):
    what: str
    payer: Cell
    price: float
    rate: float
    """How often it is paid in a decision, or for a mote with memory, in a round."""


def cost_basis(problem: Problem) -> str:
    """Return what one mean is taken over. A mote with memory sleeps through some rounds."""
    return "round" if problem.remembers else "decision"


def cost_unit(agent: Agent) -> str:
    if not agent.battery:
        return "It is in the unit of the deployment's own prices, which is usually energy."
    micro = number_text(agent.battery.cost_unit * 1e6)
    return f"A cost of 1 takes {micro} µ{agent.battery.unit} from this mote's battery."


def cost_table(deployment: Deployment, group: SharedTable) -> HtmlTable:
    """Split the expected cost into its parts, the largest first."""
    problem, total = group.problem, group.solution.published.expected_cost
    paid = [each for each in expenses(deployment, group) if each.price and each.rate]
    rows: list[Row] = [
        {
            "For": what,
            "Paid by": payer,
            "Price": f"{price:,.10g}",
            "How often": _rate(problem, rate),
            f"Cost per {cost_basis(problem)}": Cell(
                number_text(price * rate), bar=price * rate / total
            ),
        }
        for what, payer, price, rate in sorted(paid, key=lambda each: -each.price * each.rate)
    ]
    return html_table("costs", rows)


def expenses(deployment: Deployment, group: SharedTable) -> Iterator[CostPart]:
    """Yield the parts of a table's expected cost. They add up to it."""
    problem, certificate = group.problem, group.solution.published

    def owner(sensor: int) -> Cell:
        name = deployment.sensors[problem.sensors[sensor].variable].owner
        return Cell("this mote") if name == group.names[0] else Cell(motes=[name])

    itself, run = Cell("this mote"), certificate.long_run
    wakes = run.wakes if run else 1.0
    yield CostPart("Waking", itself, problem.settings.wake_cost, wakes)
    yield CostPart("Readings for moving averages", itself, problem.standing_cost, wakes)
    if run:
        yield CostPart("Changing the answer", itself, problem.settings.change_cost, run.changes)
    for channel in problem.channels:
        sensors = [problem.sensors[index] for index in channel]
        peer = sensors[0].peer
        yield CostPart(
            f"Reading {listing([sensor.variable for sensor in sensors], 4)}",
            owner(channel[0]),
            sum(sensor.cost for sensor in sensors),
            certificate.read_rates[channel[0]] if peer is None else certificate.ask_rates[peer],
        )
    charges = problem.costs.charges[len(problem.channels) :]
    for cost, charge, rate in zip(
        problem.shared_costs, charges, certificate.shared_rates, strict=True
    ):
        if charge.sensors:
            names = listing([problem.sensors[index].variable for index in charge.sensors], 4)
            what = f"{cost.name}, shared by {names}"
            yield CostPart(what, owner(charge.sensors[0]), cost.cost, rate)
    both = Cell("this mote and the peer, half each")
    yield CostPart("Radio exchanges", both, deployment.radio.cost, certificate.expected_messages)


def sensor_table(deployment: Deployment, group: SharedTable, read: Sequence[int]) -> HtmlTable:
    """Describe the sensors in `read`, the most used first."""
    problem, rates = group.problem, group.solution.published.read_rates
    rows: list[Row] = []
    for index in sorted(read, key=lambda index: -rates[index]):
        sensor, rate = problem.sensors[index], rates[index]
        spec, loss = deployment.sensors[sensor.variable], problem.loss(index)
        silent = 1 - (1 - sensor.failure) * (1 - loss)
        why = f"{percent(loss)} of replies are lost" if loss else ""
        states = problem.network[sensor.variable].states
        rows.append(
            {
                "Sensor": Cell(sensor.variable, spec.signal.meaning if spec.signal else ""),
                "Its states": state_ranges(spec.conversion, states) if spec.conversion else "",
                "Used": Cell(_rate(problem, rate), bar=None if problem.remembers else rate),
                "Belongs to": Cell(motes=[spec.owner]) if problem.peers else "",
                "Gives no reading": Cell(percent(silent) if silent else "never", why),
            }
        )
    return html_table("sensors", rows)


def message_table(build: Build, problem: Problem, asks: Sequence[Link]) -> HtmlTable:
    """One row for each link. A peer has several if its sensors are asked for apart."""
    rows: list[Row] = [
        {
            "From": Cell(motes=[build.motes[link.owner].agent.name]),
            "Carries": listing(link.sensors),
            "Needed": _rate(problem, link.rate) if problem.remembers else share_cell(link.rate),
            "Sent": "in every round, unasked" if link.pushed else "on request",
            "Packet": counted(link.size, "byte"),
        }
        for link in sorted(asks, key=lambda link: -link.rate)
    ]
    return html_table("replies", rows)


def _rate(problem: Problem, rate: float) -> str:
    if problem.remembers:
        return often(problem, rate)
    return f"{rate:.3g} times a decision" if rate > 1 + 1e-9 else f"in {percent(rate)} of decisions"
