"""The callback through which a slow job reports its progress."""

from collections.abc import Callable

Progress = Callable[[str], None]
"""Called with a short phrase each time that a step begins."""


def quiet(step: str) -> None:
    """Show no progress."""
