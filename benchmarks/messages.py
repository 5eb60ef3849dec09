"""Peers asked per agent on the paper's networks: the optimum, the published search, and everyone.

Agent i owns the two sensors of cause i and infers that cause at the default bound. It can ask all
others, no reply is lost, and readings are free, so that its cost is its messages.
"""

import argparse
from collections.abc import Mapping
from dataclasses import dataclass
from statistics import fmean

from benchmarks.cores import on_all_cores
from benchmarks.tables import print_table
from mdrgen.network.problem.problem import Peer, Problem, Sensor
from mdrgen.program.settings import Settings, Target
from mdrgen.project.compiler import solve
from tests.common.networks import grid

SIZES = (3, 4, 8)
DRAWS = 24


@dataclass(frozen=True)
class Asked:
    """Peers asked in one decision: exact expectations under the model, averaged over agents."""

    optimum: float
    published: float
    broken: float
    """The share of agents for which the published search breaks the bound."""


def agent_problem(causes: int, draw: int, agent: int, settings: Settings) -> Problem:
    others = [other for other in range(causes) if other != agent]
    sensors = tuple(
        Sensor(f"o{2 * owner + i}", cost=0, peer=None if owner == agent else others.index(owner))
        for owner in (agent, *others)
        for i in range(2)
    )
    peers = tuple(Peer(f"agent{other}", cost=1, loss=0) for other in others)
    return Problem(grid(causes, draw), {}, (Target(f"h{agent}"),), sensors, peers, settings)


def _one_agent(job: tuple[int, int, int]) -> Asked:
    best = solve(agent_problem(*job, Settings(minimize="cost")))
    if not best.optimal:
        raise RuntimeError(f"the optimum was not proved for (causes, draw, agent) = {job}")
    # With 16 bits, no break of the bound is due to our rounding.
    settings = Settings(search="paper", bits=16)
    paper = solve(agent_problem(*job, settings)).certificate
    broken = (paper.worst_error or 0) > settings.bound
    return Asked(best.certificate.expected_messages, paper.expected_messages, broken)


def peers_asked(draws: int) -> dict[int, Asked]:
    """Return the averages for each size of network."""
    jobs = [(n, draw, agent) for n in SIZES for draw in range(draws) for agent in range(n)]
    results = on_all_cores(_one_agent, jobs)
    averages = {}
    for causes in SIZES:
        agents = [asked for job, asked in results.items() if job[0] == causes]
        averages[causes] = Asked(
            fmean(one.optimum for one in agents),
            fmean(one.published for one in agents),
            fmean(one.broken for one in agents),
        )
    return averages


def message_rows(asked: Mapping[int, Asked]) -> list[list[object]]:
    """Return rows with a column for each of `SIZES`."""
    columns = [asked[causes] for causes in SIZES]
    return [
        ["asking everyone", *(causes - 1 for causes in SIZES)],
        ['`search = "paper"`', *(f"{one.published:.2f}" for one in columns)],
        ["... agents over the bound", *(f"{one.broken:.0%}" for one in columns)],
        ['`minimize = "cost"`, within the bound', *(f"{one.optimum:.2f}" for one in columns)],
    ]


def draws_parser(description: str | None) -> argparse.ArgumentParser:
    options = argparse.ArgumentParser(description=description)
    counts = range(1, 1001)
    options.add_argument(
        "--draws", type=int, choices=counts, default=DRAWS, metavar="N", help="of each network"
    )
    return options


def main() -> None:
    draws = draws_parser(__doc__).parse_args().draws
    print(f"### Peers asked per agent, over {draws} draws\n")
    print_table(["", *(f"net{causes}" for causes in SIZES)], message_rows(peers_asked(draws)))


if __name__ == "__main__":
    main()
