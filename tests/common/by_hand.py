"""Builds that a test puts together from its own problems and tables."""

from dataclasses import replace

from mdrgen.project.build import Build, assembled


def hand_built(deployment, parts):
    """`parts` has each agent with its problem and its solution, or with None for both."""
    agents, problems, solutions = zip(*parts, strict=True)
    sensors = {
        name: replace(spec, states=deployment.network[name].states)
        for name, spec in deployment.sensors.items()
    }
    deployment = replace(deployment, agents=agents, sensors=sensors)
    return Build(deployment, assembled(deployment, problems, solutions))
