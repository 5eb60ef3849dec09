"""The decision diagram, and the bytes that stand for it in flash."""
