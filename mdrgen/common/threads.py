"""Runs searches side by side. Threads will do: their inner loops release the interpreter lock."""

import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from threading import Event, Lock
from typing import TypeVar

from mdrgen.common.progress import Progress

T = TypeVar("T")

_MOST_THREADS = 16
"""Each search may hold a gigabyte."""


def usable_cores() -> int:
    """Return how many cores this process may run on, which `taskset` can limit."""
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def on_cores(jobs: Sequence[Callable[[Progress], T]], progress: Progress) -> list[T]:
    """Return each job's result. After an error or an interrupt, the rest end at their next step."""
    if len(jobs) < 2:
        return [job(progress) for job in jobs]
    abandoned = Event()

    def report(step: str) -> None:
        if abandoned.is_set():
            raise CancelledError
        progress(step)

    with ThreadPoolExecutor(min(usable_cores(), _MOST_THREADS)) as pool:
        try:
            return list(pool.map(lambda job: job(report), jobs))
        finally:
            abandoned.set()


_blas_lock, _blas_limit, _blas_users = Lock(), ExitStack(), list[None]()


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """Make numpy's linear algebra round alike on any number of cores.

    The setting belongs to the whole process, so the last thread to leave restores it.
    """
    from threadpoolctl import threadpool_limits

    with _blas_lock:
        if not _blas_users:
            _blas_limit.enter_context(threadpool_limits(1, "blas"))
        _blas_users.append(None)
    try:
        yield
    finally:
        with _blas_lock:
            _blas_users.pop()
            if not _blas_users:
                _blas_limit.close()
