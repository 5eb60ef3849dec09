"""The `mdrgen` command: finds the subcommand, and turns errors into exit statuses."""

import io
import os
import signal
import socket
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from typing import Any

import click

from mdrgen.common.errors import InputError, MdrgenError
from mdrgen.common.files import shipped
from mdrgen.common.text import printable

COMMANDS = (
    "init",
    "compile",
    "verify",
    "simulate",
    "report",
    "diff",
    "sweep",
    "query",
    "export",
    "fit",
    "replay",
    "explain",
)

_INTERRUPTED = 128 + signal.SIGINT

_SECONDS_TO_UNWIND = 0.3
"""How long a command has after Ctrl-C to end by itself, and so to delete its scratch files."""


class Commands(click.Group):
    """Imports only the subcommand that runs: the `command` of the module of its name."""

    def main(self, *arguments: Any, **options: Any) -> Any:
        # On Windows click would expand `*` as file names, and ours are patterns of sensors.
        options["windows_expand_args"] = False
        return super().main(*arguments, **options)

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return import_module(f"mdrgen.cli.{cmd_name}").command if cmd_name in COMMANDS else None

    def invoke(self, ctx: click.Context) -> None:
        try:
            with _ended_by_ctrl_c():
                super().invoke(ctx)
        except BrokenPipeError:
            raise
        except KeyboardInterrupt:
            # Click would exit 1, which says that a check failed.
            _fail("interrupted", _INTERRUPTED)
        except MdrgenError as error:
            _fail(str(error), error.exit_status)
        except OSError as error:
            place = f"{error.filename}: " if error.filename else ""
            _fail(f"{place}{error.strerror or error}", InputError.exit_status)
        except MemoryError:
            _fail("this job needs more memory than the machine has", MdrgenError.exit_status)


@contextmanager
def _ended_by_ctrl_c() -> Iterator[None]:
    """End the process soon after Ctrl-C, whatever it is doing.

    Python raises `KeyboardInterrupt` only between the main thread's bytecodes. That is too late for
    a compiled loop, a library's solver, or a wait for other threads. But it also writes each signal
    to a socket at once, and a thread can watch that.
    """
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    watched, written = socket.socketpair()
    written.setblocking(False)
    unwound = threading.Event()

    def watch() -> None:
        if bytes([signal.SIGINT]) not in iter(lambda: watched.recv(1), b""):
            watched.close()
            return
        time.sleep(_SECONDS_TO_UNWIND)
        # While files are being replaced another handler is set, and the roll-back must finish.
        while signal.getsignal(signal.SIGINT) is not signal.default_int_handler:
            time.sleep(_SECONDS_TO_UNWIND)
        if not unwound.is_set():
            show_cursor = b"\x1b[?25h\n" if os.isatty(2) else b""  # The progress display hides it.
            os.write(2, show_cursor + b"mdrgen: error: interrupted\n")
        os._exit(_INTERRUPTED)

    threading.Thread(target=watch, daemon=True).start()
    earlier = signal.set_wakeup_fd(written.fileno())
    try:
        yield
    finally:
        unwound.set()
        signal.set_wakeup_fd(earlier)
        written.close()


def _fail(message: str, status: int) -> None:
    lines = "\n".join(map(printable, message.split("\n")))
    click.echo(f"mdrgen: error: {lines}", err=True)
    sys.exit(status)


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="mdrgen")
@click.version_option(
    "",
    "--firmware-dir",
    message=str(shipped("firmware")).replace("%", "%%"),
    help="Show where the CMake and Make glue is, and exit.",
)
def main() -> None:
    """Compile a Bayesian network or a labelled log into tiny C for sensor motes.

    Exit status: 0 done; 1 a check failed or the promise cannot be met; 2 bad input or usage.
    """
    # OpenBLAS reserves address space for each core as it loads; searches have their own threads.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # Not every terminal has every letter.
