"""Compiles a Bayesian network or a labelled log into tiny C for sensor motes.

This is the API that docs/python-api.md describes. __init__.pyi lists its names, and each is
imported when it is first used.
"""

from lazy_loader import attach_stub

__getattr__, __dir__, __all__ = attach_stub(__name__, __file__)
