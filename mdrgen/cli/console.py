"""What commands show in a terminal: tables, JSON, notes, and progress on long work."""

import json
import sys
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager

import click

from mdrgen.common.progress import Progress
from mdrgen.common.text import printable

PATIENCE_SECONDS = 1.5
"""Work that ends sooner shows no progress, and does not pay for loading the display."""


def format_table(headers: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """Return aligned columns as plain text, with one unwrapped line for each row.

    A column is aligned to the right if all its cells begin with a digit or "-".
    """
    from rich.cells import cell_len  # Some letters take two columns of a terminal.

    columns = []
    for column in zip(headers, *rows, strict=True):
        header, *cells = (printable(str(cell)) for cell in column)
        pad = str.rjust if all(cell[:1] in "-0123456789" for cell in cells) else str.ljust
        width = max(1, *map(cell_len, [header, *cells]))
        texts = [header, "-" * width, *cells]
        columns.append([pad(text, width + len(text) - cell_len(text)) for text in texts])
    return "\n".join("  ".join(line).rstrip() for line in zip(*columns, strict=True))


def echo_json(value: object) -> None:
    click.echo(json.dumps(value, indent=2))


def echo_notes(notes: Iterable[str]) -> None:
    """Print notes on standard error, so that they stay out of a command's result."""
    for note in notes:
        click.echo(f"mdrgen: note: {printable(note)}", err=True)


@contextmanager
def progress_on_stderr() -> Iterator[Progress]:
    """Show the current step once work turns out long: in place on a terminal, else as lines."""
    current = ""
    done = threading.Event()

    def report(step: str) -> None:
        nonlocal current
        current = printable(step)

    def show() -> None:
        if not done.wait(PATIENCE_SECONDS):
            (_show_in_place if sys.stderr.isatty() else _show_as_lines)(lambda: current, done)

    watcher = threading.Thread(target=show, daemon=True)
    watcher.start()
    try:
        yield report
    finally:
        done.set()
        watcher.join()


def _show_in_place(step: Callable[[], str], done: threading.Event) -> None:
    from rich.console import Console
    from rich.live import Live
    from rich.text import Text

    started, console = time.monotonic() - PATIENCE_SECONDS, Console(stderr=True)
    display = Live(console=console, transient=True, redirect_stdout=False, redirect_stderr=False)
    with display:
        while not done.is_set():
            display.update(Text(f"[{time.monotonic() - started:.0f} s] {step()}"))
            done.wait(0.25)


def _show_as_lines(step: Callable[[], str], done: threading.Event) -> None:
    shown = ""
    while not done.is_set():
        if step() != shown:
            shown = step()
            print(f"mdrgen: {shown}", file=sys.stderr, flush=True)
        done.wait(1.0)
