"""From a problem to a table that keeps its promise: which sensor to read next, and when to stop."""

from mdrgen.network.search.pool import Found, search

__all__ = ["Found", "search"]
