"""Runs the generated C, and compares it with its program and its evidence."""
