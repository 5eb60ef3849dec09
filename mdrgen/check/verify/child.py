"""The process in which generated C runs, so that a crash or an endless loop ends only it.

Run as a script, with a library and a file of shared memory. Each byte on standard input asks for
one batch, and each byte on standard output says that one is done.
"""

import mmap
import os
import signal
import sys
from contextlib import suppress
from pathlib import Path

from cffi import FFI

BATCH_SECONDS = 2.0
"""The limit on a batch, in processor time so that load does not matter. Most take far less."""


def serve(library_path: str, memory_path: str) -> None:
    requests, replies = os.dup(0), os.dup(1)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)  # C under test may read or print.
    os.dup2(2, 1)
    with suppress(ImportError):  # Without the module, a crash may leave a core file.
        import resource

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    ffi = FFI()
    ffi.cdef("void mdr_batch(void *memory);")
    try:
        library = ffi.dlopen(library_path, ffi.RTLD_NOW)
    except OSError as error:
        sys.exit(str(error).partition(".  Additionally")[0].rpartition(f"{library_path}: ")[2])
    with Path(memory_path).open("r+b") as file:
        memory = ffi.from_buffer(mmap.mmap(file.fileno(), 0))
    while os.write(replies, b".") and os.read(requests, 1):
        signal.setitimer(signal.ITIMER_PROF, BATCH_SECONDS)
        library.mdr_batch(memory)


if __name__ == "__main__":
    serve(*sys.argv[1:])
