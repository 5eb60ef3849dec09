"""Searches in a directed graph whose nodes are any hashable values."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from graphlib import CycleError, TopologicalSorter
from typing import TypeVar

Key = TypeVar("Key")


def reachable(starts: Iterable[Key], neighbours: Callable[[Key], Iterable[Key]]) -> set[Key]:
    """Return the nodes that can be reached from `starts`, themselves included."""
    found = set(starts)
    waiting = list(found)
    while waiting:
        for node in neighbours(waiting.pop()):
            if node not in found:
                found.add(node)
                waiting.append(node)
    return found


def find_cycle(parents: Mapping[Key, Iterable[Key]]) -> list[Key]:
    """Return a cycle from parent to child, with its first node again at its end; or nothing."""
    try:
        TopologicalSorter(parents).prepare()
    except CycleError as error:
        return list(error.args[1])
    return []


def cycle_text(names: Sequence[str]) -> str:
    """Return a cycle for a message, without the middle of a long one."""
    return " -> ".join(names if len(names) <= 14 else [*names[:10], "...", *names[-2:]])
