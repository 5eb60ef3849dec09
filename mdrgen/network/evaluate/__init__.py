"""Compares a mote's decisions with exact inference, and adds up how it did.

The certifier, `verify`, `simulate`, `replay` and `report` all use this package, each on its own
rows of readings. The search does not, so that it is checked by code that it does not share.
"""
