"""A deployment's problems as the search gets them before any request is split."""

from collections.abc import Iterator

from mdrgen.network.problem.problem import Problem
from mdrgen.project.deployment.deployment import Deployment
from mdrgen.project.deployment.problems import posed_problems


def problems(deployment: Deployment) -> Iterator[Problem | None]:
    """Yield each agent's problem, or None for one that only serves readings."""
    return (posed.unsplit if posed else None for posed in posed_problems(deployment))
