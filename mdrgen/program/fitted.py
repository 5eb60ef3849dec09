"""The program of a mote that has no model, and only the rules that `fit` found on a log."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from mdrgen.program.diagram import IMPOSSIBLE, Answer, Diagram
from mdrgen.program.evidence import Measured, Unmeasured
from mdrgen.program.program import Program
from mdrgen.program.rules import Rule, rules_diagram
from mdrgen.program.sensors import SensorSpec
from mdrgen.program.settings import Agent


def fitted_program(
    agent: Agent,
    sensors: Sequence[SensorSpec],
    inputs: Sequence[SensorSpec],
    classes: tuple[str, ...],
    groups: Mapping[str, float],
) -> Program:
    """Return what an agent's rules do with its own `sensors`, which need these `inputs`.

    Asked for probabilities or an alarm, it takes the steps of a fresh mote in every round, and
    answers from the counts of rows at their ends.
    """
    settings, rules, (target, *_) = agent.settings, agent.rules, agent.targets
    remembers = settings.classifies and bool(settings.period or any(rule.next for rule in rules))
    if not remembers:
        settings = replace(settings, longest_sleep=1)
    program = Program(
        agent.name,
        tuple(inputs),
        tuple(sensors),
        len(sensors),
        agent.targets,
        {target.variable: classes},
        settings,
        Diagram((), (), IMPOSSIBLE),
        remembers,
        groups=groups,
    )

    def answer(rule: Rule) -> Answer:
        return (rule.answer,) if settings.classifies else _from_counts(program, rule.rows)

    return replace(program, graph=rules_diagram(rules, len(sensors), None if remembers else answer))


def _from_counts(program: Program, rows: Sequence[int]) -> Answer:
    """The counts get additive smoothing, so that a few rows never give a probability of 1."""
    shares = (np.array(rows) + 1 / len(rows)) / (sum(rows) + 1)
    promise, states = program.promise, [output[0][1] for output in program.outputs]
    if promise.decides:
        return promise.pack(promise.decided(shares[None, states])[0].astype(int).tolist())
    # Rounding the running total keeps the codes' sum at the scale.
    codes = np.diff(np.rint(promise.ideal(shares).cumsum()), prepend=0)
    return promise.pack(codes[states].astype(int).tolist())


def fitted_evidence(agent: Agent, program: Program) -> Measured | Unmeasured:
    """Return the agent's measured figures, if they are of this very program."""
    if not agent.settings.classifies:
        return Unmeasured(
            "it answers from the counts of a log's rows, and fit scored no such answer"
        )
    if agent.measured is None:
        return Unmeasured("its rules have neither a model nor measured figures")
    alike = [program]
    if not (agent.measured.long_run or any(rule.next or rule.sleep > 1 for rule in agent.rules)):
        # A fit with no time decides each row alone, so a period changes none of its answers.
        graph = rules_diagram(agent.rules, program.readable, lambda rule: (rule.answer,))
        settings = replace(program.settings, period=None)
        alike.append(replace(program, settings=settings, graph=graph, remembers=False))
    if all(agent.measured != agent.measured.of(each.digest) for each in alike):
        return Unmeasured("its rules, sensors, period, sleep or figures were changed after the fit")
    return agent.measured
