"""Networks to and from the files of other tools. A reader is imported only when it is needed.

`grid` reads CSV files and workbooks, for logs and for a deployment's lists.
"""

from importlib import import_module
from os import PathLike
from pathlib import Path

from mdrgen.common.collector import uncollected
from mdrgen.common.errors import InputError, Place
from mdrgen.network.formats.bif_writer import write_bif
from mdrgen.network.formats.objects import from_object
from mdrgen.network.formats.validator import require_tables
from mdrgen.network.model.network import Network

__all__ = [
    "EXTENSIONS",
    "as_network",
    "is_network_file",
    "read_as_written",
    "read_network",
    "require_tables",
    "write_bif",
]

_READERS = {
    ".bif": "bif",
    ".xdsl": "xdsl",
    ".net": "hugin",
    ".oobn": "hugin",
    ".xml": "xmlbif",
    ".bifxml": "xmlbif",
    ".xmlbif": "xmlbif",
    ".dne": "netica",
    ".dnet": "netica",
    ".uai": "uai",
}

EXTENSIONS = tuple(_READERS)


def is_network_file(path: str | PathLike[str]) -> bool:
    """Whether the file's extension, in any letter case, is that of a network format."""
    return Path(path).suffix.lower() in _READERS


def read_network(path: str | PathLike[str]) -> Network:
    """Read a network in the format that the file's extension names."""
    network = read_as_written(path)
    require_tables(network)
    return network


@uncollected()
def read_as_written(path: str | PathLike[str]) -> Network:
    """Read a network whose roots may lack their tables. See `require_tables`."""
    path = Path(path)
    if not is_network_file(path):
        raise InputError(
            f"is not a network file: its name must end in one of {' '.join(EXTENSIONS)}",
            Place(str(path)),
        )
    return import_module(f"{__name__}.{_READERS[path.suffix.lower()]}").read(path)


def as_network(source: object) -> Network:
    """Check a `Network`, or take the path of a network file, or a pgmpy or pyAgrum model."""
    return read_network(source) if isinstance(source, str | PathLike) else from_object(source)
