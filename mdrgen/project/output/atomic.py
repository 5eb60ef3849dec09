"""Replacing files so that a failure, an interrupt or a full disk leaves the earlier ones whole."""

import errno
import os
import shutil
import signal
import sys
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from tempfile import mkdtemp

from mdrgen.common.errors import InputError, Place

_STOPS = [stop for stop in signal.Signals if stop.name in ("SIGINT", "SIGTERM", "SIGHUP")]


def refuse_inputs(paths: Iterable[Path], inputs: Iterable[Path]) -> None:
    """Refuse to write a file that the command has read, by whatever path or link it is named."""
    read = [f for each in map(Path, inputs) for f in (each, *each.rglob("*")) if f.is_file()]
    for path in paths if read else ():
        real = Path(os.path.realpath(path))
        if real.is_file() and any(map(real.samefile, read)):
            raise InputError("is one of the input files; write to another", Place(str(path)))


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Keep other writers out of a folder. The lock ends with the process, and leaves no file."""
    with _writing(folder), _created(folder), ExitStack() as stack:
        if sys.platform == "win32":
            try:
                flags = os.O_CREAT | os.O_EXCL | os.O_TEMPORARY
                stack.callback(os.close, os.open(folder / ".mdrgen-lock", flags))
            except FileExistsError:
                raise InputError("is being written by another mdrgen", Place(str(folder))) from None
        else:
            import fcntl

            handle = os.open(folder, os.O_RDONLY)
            stack.callback(os.close, handle)
            with suppress(OSError):  # Some network file systems cannot lock a folder.
                fcntl.flock(handle, fcntl.LOCK_EX)
        yield


def replace_file(path: Path, text: str) -> None:
    """Write one UTF-8 file, and any folders above it: all of it, or nothing."""
    with _writing(path):
        if path.exists() and not path.is_file():
            # A rename would put a file in the place of a pipe or a device, such as /dev/stdout.
            path.write_bytes(text.encode())
            return
        real = path.resolve()
        with _signals_held() as stop_if_asked, _staging(real.parent) as stage:
            _stage(stage / "new", text.encode(), real)
            stop_if_asked()
            (stage / "new").replace(real)


def replace_files(folder: Path, files: Mapping[str, bytes], removed: Sequence[str] = ()) -> None:
    """Write some of a folder's files and remove others: all of that, or nothing."""
    with _writing(folder), _signals_held() as stop_if_asked, _staging(folder) as stage:
        new, old = stage / "new", stage / "old"
        new.mkdir()
        old.mkdir()
        for name, data in files.items():
            _stage(new / name, data, folder / name)
            stop_if_asked()
        try:
            # Removals come first: where case is ignored, a new name may be a removed file's.
            for name in [*removed, *files]:
                if os.path.lexists(folder / name):
                    (folder / name).replace(old / name)
                if name in files:
                    (new / name).replace(folder / name)
                stop_if_asked()
        except BaseException:
            _roll_back(folder, [name for name in files if not (new / name).exists()], old)
            raise


def _stage(path: Path, data: bytes, replaced: Path) -> None:
    path.write_bytes(data)
    if replaced.is_file():
        # Some file systems, such as a memory card's, have no modes to keep.
        with suppress(OSError):
            shutil.copymode(replaced, path)


def _roll_back(folder: Path, placed: list[str], old: Path) -> None:
    """Restore the earlier files, going by what is on disk, as any step may have been cut short."""
    for name in placed:
        (folder / name).unlink()
    for path in list(old.iterdir()):
        path.replace(folder / path.name)


@contextmanager
def _signals_held() -> Iterator[Callable[[], None]]:
    """Hold back signals until the folder is consistent. Yield a check that raises if one came."""
    received: list[int] = []

    def stop_if_asked() -> None:
        if received:
            raise InterruptedError(errno.EINTR, os.strerror(errno.EINTR))

    # Only the main thread may set handlers, and one that C code set could not be put back.
    stops = _STOPS if threading.current_thread() is threading.main_thread() else []
    handlers = {
        stop: signal.signal(stop, lambda number, _: received.append(number))
        for stop in stops
        if signal.getsignal(stop) not in (None, signal.SIG_IGN)
    }
    try:
        yield stop_if_asked
    finally:
        for stop, handler in handlers.items():
            signal.signal(stop, handler)
        if received:
            signal.raise_signal(received[0])


@contextmanager
def _writing(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"cannot be written: {error.strerror}", Place(str(path))) from None


@contextmanager
def _created(folder: Path) -> Iterator[None]:
    """Make a folder and those above it. After a failure, remove the new ones again."""
    created = [path for path in (folder, *folder.parents) if not path.exists()]
    if folder.is_file():
        raise InputError("is a file, where a folder is needed", Place(str(folder)))
    try:
        folder.mkdir(parents=True, exist_ok=True)
        yield
    except BaseException:
        with suppress(OSError):
            for path in created:
                path.rmdir()
        raise


@contextmanager
def _staging(folder: Path) -> Iterator[Path]:
    """Yield a scratch folder inside `folder`, since a rename cannot cross file systems."""
    with _created(folder):
        stage = Path(mkdtemp(prefix=".mdrgen-", dir=folder))
        try:
            yield stage
        except BaseException:
            # If even the roll-back failed, the earlier files are in there.
            if not any(stage.glob("old/*")):
                shutil.rmtree(stage, ignore_errors=True)
            raise
        shutil.rmtree(stage, ignore_errors=True)
