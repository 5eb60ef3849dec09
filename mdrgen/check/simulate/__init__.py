"""Runs all agents' generated C together, over a faulty radio, and compares it with inference."""

from mdrgen.check.simulate.result import Simulation
from mdrgen.check.simulate.run import simulate_output

__all__ = ["Simulation", "simulate_output"]
