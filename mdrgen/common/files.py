"""Reading users' files, finding the files that ship with the package, and scratch folders."""

import codecs
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from mdrgen.common import limits
from mdrgen.common.errors import InputError, Place


def read_bytes(path: Path, limit: int = limits.NETWORK_FILE_BYTES) -> bytes:
    """Return a file's bytes, refusing a file of more than `limit`."""
    try:
        with path.open("rb") as file:
            # `read` reserves all that it is asked for. A pipe has no size, so it gets the limit.
            size = os.fstat(file.fileno()).st_size
            data = b"" if size > limit else file.read((size or limit) + 1)
    except OSError as error:
        raise InputError(f"cannot be read: {error.strerror}", Place(str(path))) from None
    if max(size, len(data)) > limit:
        raise InputError(f"is over the limit of {limit // 2**20} MiB", Place(str(path)))
    return data


def read_text(path: Path, limit: int = limits.NETWORK_FILE_BYTES) -> str:
    """Return a UTF-8 file's text, without a byte-order mark and with line ends as newlines."""
    data = read_bytes(path, limit)
    try:
        text = data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        place = Place(str(path), data.count(b"\n", 0, error.start) + 1)
        raise InputError("is not UTF-8 text; save the file as UTF-8", place) from None
    return text.replace("\r\n", "\n").replace("\r", "\n")


@dataclass(frozen=True)
class SourceFile:
    """An input file, as it was when it was read."""

    path: Path
    """Absolute."""

    digest: str
    """The SHA-256 of its bytes, less a byte-order mark and carriage returns before newlines."""


def source_file(path: Path) -> SourceFile | None:
    """Return a file's present state, or None if no regular file can be read there."""
    from hashlib import sha256

    try:
        if not path.is_file():
            return None
        data = read_bytes(path).removeprefix(codecs.BOM_UTF8).replace(b"\r\n", b"\n")
    except (InputError, OSError):
        return None
    return SourceFile(path.parent.resolve() / path.name, sha256(data).hexdigest())


def shipped(folder: str) -> Path:
    """Return `templates`, `firmware` or `host`: inside a wheel, or else beside the package."""
    package = Path(__file__).parents[1]
    inside = package / "_data" / folder
    return inside if inside.is_dir() else package.parent / folder


@contextmanager
def scratch_folder() -> Iterator[Path]:
    """Yield an empty folder, which is deleted afterwards."""
    from tempfile import TemporaryDirectory

    with TemporaryDirectory(prefix="mdrgen-") as folder:
        yield Path(folder)
