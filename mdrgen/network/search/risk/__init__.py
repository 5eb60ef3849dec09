"""Searches for tables that may break the promise with a small, stated probability."""
