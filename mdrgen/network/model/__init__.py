"""Discrete Bayesian networks, and exact reasoning in them."""
