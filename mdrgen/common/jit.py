"""Inner loops that are compiled by numba only when the work repays loading it."""

import atexit
import os
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from threading import Lock
from time import thread_time
from typing import TYPE_CHECKING, Any, Generic, ParamSpec, TypeVar
from zlib import crc32

if TYPE_CHECKING:
    from subprocess import Popen

P = ParamSpec("P")
R = TypeVar("R")

WORTH_COMPILING = 150_000
"""Steps of an inner loop that take the interpreter about as long as loading numba takes."""

_PATIENCE_SECONDS = 1.5
"""Once small jobs have been interpreted for this long, the rest are compiled too."""

_registered: dict[Callable[..., Any], bool] = {}
"""Every helper, and whether numba knows of it yet."""

_lock = Lock()


def helper(function: Callable[P, R]) -> Callable[P, R]:
    """Let kernels call this function."""
    _registered[function] = False
    return function


class Kernel(Generic[P, R]):
    """A function in numba's subset of Python, which must give the same result run either way.

    Each numpy function in a kernel is compiled too, and a sort takes a second. So what a caller can
    do with numpy is best left to the caller.
    """

    interpreted_seconds = 0.0

    def __init__(self, function: Callable[P, R]) -> None:
        self._function = function
        self._compiled: Any = None
        self._compiler: Popen[bytes] | None = None

    def sized(self, steps: float) -> Callable[P, R]:
        """Return the form to call for a job of about this many steps."""
        if steps > WORTH_COMPILING or Kernel.interpreted_seconds > _PATIENCE_SECONDS:
            with _lock:
                self._compiled = self._compiled or _compile(self._function)
        if self._compiler:
            self._compiler.wait()
        return self._run if self._compiled else self._interpret

    def compile_ahead(self, module: str, argument: str) -> None:
        """If numba's cache lacks this kernel, fill it from another process while this one works.

        Running `module` with `argument` must call the kernel with the types that this process will
        use. If that fails, nothing is lost: the kernel is compiled on its first call, as usual.
        """
        with _lock:
            if self._compiled:
                return
            self._compiled = _compile(self._function)
            stats = getattr(self._compiled, "stats", None)  # NUMBA_DISABLE_JIT leaves none.
            folder = stats and stats.cache_path
            if not folder or any(Path(folder).glob(f"*.{self._function.__qualname__}-*.nbc")):
                return
            from subprocess import DEVNULL, Popen

            with suppress(OSError):
                self._compiler = Popen(
                    [sys.executable, "-P", "-m", module, argument],
                    env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)},
                    stdin=DEVNULL,
                    stdout=DEVNULL,
                    stderr=DEVNULL,
                )
                atexit.register(self._compiler.wait)
                atexit.register(self._compiler.terminate)

    def _run(self, *args: P.args, **kwargs: P.kwargs) -> R:
        try:
            return self._compiled(*args, **kwargs)
        except SystemError as error:
            # Ctrl-C takes effect while numba wraps an array to return, and is buried in its errors.
            cause: BaseException | None = error
            while isinstance(cause, SystemError):
                cause = cause.__cause__
            raise cause or error from None

    def _interpret(self, *args: P.args, **kwargs: P.kwargs) -> R:
        start = thread_time()
        result = self._function(*args, **kwargs)
        Kernel.interpreted_seconds += thread_time() - start
        return result


kernel = Kernel


def _compile(function: Callable[P, R]) -> Callable[P, R]:
    import numba
    from numba.extending import register_jitable

    if numba.config.DISABLE_JIT:  # type: ignore[attr-defined]
        return function
    callers, files = [function], set()
    for caller in callers:
        for called in map(caller.__globals__.get, caller.__code__.co_names):
            if callable(called) and called in _registered and called not in callers:
                callers.append(called)
                files.add(called.__code__.co_filename)
                if not _registered[called]:
                    # Helpers allocate nothing, and counting references would dominate their time.
                    register_jitable(_nrt=False, forceinline=True)(called)
                    _registered[called] = True
    # numba's cache notices edits only to a kernel's own file, so its helpers' go into its name.
    stamp = crc32(b"".join(Path(file).read_bytes() for file in sorted(files)))
    function.__qualname__ += f"_{stamp:08x}"
    # The wrapper for callers in C would compile the whole kernel a second time.
    options: dict[str, Any] = {"nogil": True, "no_cfunc_wrapper": True}
    compiled: Any = numba.njit(**options)(function)
    with suppress(RuntimeError):  # With no folder to write in, each process compiles for itself.
        compiled.enable_caching()
    return compiled
