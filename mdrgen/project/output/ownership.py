"""Which files in an output folder mdrgen may replace or remove.

The last line of report.html is a hash of the rest. So a page that a user wrote or edited is never
mistaken for one that `report` can simply write again.
"""

import re
from collections.abc import Sequence
from hashlib import sha256
from pathlib import Path

from mdrgen.backend.codegen.files import BANNER, MANIFEST
from mdrgen.common.errors import InputError, Place
from mdrgen.common.text import listing
from mdrgen.project.build import Build
from mdrgen.project.deployment.deployment import Deployment
from mdrgen.project.output.record import read_output
from mdrgen.project.output.sources import recorded_sources

REPORT = "report.html"

_REPORT_SIGNATURE = b'<meta name="generator" content="mdrgen">'
_JSON_SIGNATURE = re.compile(rb'\s*"generator":\s*"mdrgen"')
_CONFLICT = b"<<<<<<< "


def contents(path: Path, most: int = -1) -> bytes | None:
    """Return a file's first bytes, or all of them, or None if no file can be read there."""
    try:
        if path.is_file():
            with path.open("rb") as file:
                return file.read(most)
    except OSError:
        pass
    return None


def is_generated(path: Path) -> bool:
    """Whether a file begins with mdrgen's banner, or is JSON that names mdrgen as its generator."""
    start = (contents(path, 2 * len(BANNER)) or b"").removeprefix(b"\xef\xbb\xbf")
    if start.startswith(b"{"):
        return bool(_JSON_SIGNATURE.match(start, 1))
    return start.startswith(BANNER.strip().encode())


def refuse_a_users_file(path: Path, recorded: bool) -> None:
    """Refuse to replace a file that someone else wrote. `recorded`: mdrgen once wrote that name."""
    if not (path.exists() or path.is_symlink()) or is_generated(path):
        return
    # A generated file may have been emptied by a crash, or caught in a merge.
    start = contents(path, len(_CONFLICT))
    if recorded and start in (b"", _CONFLICT):
        return
    is_bookkeeping = start is not None and path.match("mdrgen-*.json")
    if is_bookkeeping and (recorded or is_generated(path.with_name(MANIFEST))):
        return
    raise InputError(
        "is in the way, and mdrgen did not write it; move it, or choose another output folder",
        Place(str(path)),
    )


def refuse_another_deployment(build: Build, folder: Path, removed: Sequence[str]) -> None:
    """Refuse to remove the files of agents that were compiled from another source."""
    new, recorded = build.deployment, recorded_sources(folder)
    here = new.sources[0].path if new.sources else None
    there = recorded[0].path if recorded and recorded[0].path.is_file() else None
    same_file = bool(here and there and here.is_file() and here.samefile(there))
    if here and same_file and here.suffix.lower() == ".toml":
        return
    old = read_output(folder).deployment
    leaving = _names(old) - _names(new)
    # Without a deployment file, or after a move, only the agents show whether it is the same job.
    same_model = same_file if here and there else old.model_name == new.model_name
    same_job = leaving != _names(old) or _inferred(old) == _inferred(new)
    if leaving and not (same_model and same_job):
        raise InputError(
            f"holds the C of {listing(sorted(leaving))}, from another compile of "
            f"{there.name if there else old.model_name}. Choose another folder, or put all the "
            f"agents in one deployment file, or first delete {listing(removed)}",
            Place(str(folder)),
        )


def _names(deployment: Deployment) -> set[str]:
    return {agent.name for agent in deployment.agents}


def _inferred(deployment: Deployment) -> set[str]:
    return {target.variable for agent in deployment.agents for target in agent.targets}


def sealed(page: str) -> str:
    """Return a report with its hash as the last line."""
    return page + _seal(page.encode()).decode()


def is_report(data: bytes) -> bool:
    return _REPORT_SIGNATURE in data


def refuse_a_users_page(path: Path) -> None:
    if (data := contents(path)) and not is_report(data):
        raise InputError("is in the way, and mdrgen did not write it; move it", Place(str(path)))


def is_untouched(data: bytes) -> bool:
    size = len(_seal(b""))
    return data[-size:] == _seal(data[:-size])


def _seal(page: bytes) -> bytes:
    return f"<!-- sha256 {sha256(page).hexdigest()} -->\n".encode()
