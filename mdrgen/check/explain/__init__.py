"""Retraces one step of a mote from the bytes that it logged, and gives its reason."""
