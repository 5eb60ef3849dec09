"""The folder of a fit: what an earlier fit left there, and replacing only its unedited files."""

import hashlib
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path

from mdrgen.common.errors import InputError, Place
from mdrgen.common.files import read_text
from mdrgen.learn.fit.fitted import DEPLOYMENT_FILE, Earlier
from mdrgen.project.deployment.entry import read_toml
from mdrgen.project.deployment.load import load_deployment
from mdrgen.project.deployment.sensors import read_cost
from mdrgen.project.output.atomic import refuse_inputs, replace_files

_COMMENT_SIGNS = {".toml": "#", ".kb": "%", ".bif": "//"}
_OLD_MODEL = "model.kb"
_STAMP = "Written by `mdrgen fit`, which will not overwrite it once it is edited. Checksum"


def _stamped(name: str, text: str) -> str:
    first, _, rest = text.partition("\n")
    text = rest if _STAMP in first else text
    checksum = hashlib.sha256(text.encode()).hexdigest()[:8]
    return f"{_COMMENT_SIGNS[Path(name).suffix]} {_STAMP} {checksum}\n{text}"


def write_files(
    folder: Path, files: Mapping[str, str], force: bool, inputs: Iterable[Path]
) -> None:
    """Write all files or none. Without `force`, each must be absent or just as a fit left it."""
    refuse_inputs((folder / name for name in files), inputs)
    for path in () if force else (folder / name for name in files):
        if path.exists() and not _is_unedited(path):
            ours = _STAMP in read_text(path)
            why = "has been edited" if ours else "was not written by `mdrgen fit`"
            raise InputError(
                f"{why}; choose another folder, or pass --force to overwrite it", Place(str(path))
            )
    stamped = {name: _stamped(name, text).encode() for name, text in files.items()}
    replace_files(folder, stamped, _left_over_model(folder) if len(files) == 1 else ())


def _is_unedited(path: Path) -> bool:
    return _stamped(path.name, text := read_text(path)) == text


def _left_over_model(folder: Path) -> list[str]:
    """Return the model that `fit --infer` of 0.1 and 0.2 wrote, unless it is edited or in use."""
    with suppress(InputError):
        users = [p.name for p in folder.glob("*.toml") if _OLD_MODEL in read_text(p)]
        if users == [DEPLOYMENT_FILE] and _is_unedited(folder / _OLD_MODEL):
            return [_OLD_MODEL]
    return []


def read_earlier(folder: Path | None) -> Earlier:
    """Return as much as can be read: a broken file is about to be replaced anyway."""
    earlier = Earlier()
    if folder is None or not (path := folder / DEPLOYMENT_FILE).is_file():
        return earlier
    with suppress(InputError):
        top = read_toml(path)
        for name, entry in (top.get("unused").table() | top.get("sensors").table()).items():
            if entry.get("scale") and entry.get("scale").decimal() > 0:
                earlier.scales[name] = entry.get("scale").decimal()
            if entry.get("cost"):
                earlier.costs[name] = read_cost(entry.get("cost"))
        for block in (top, *top.get("agents").items()):
            if block.get("wake_cost"):
                earlier.wake_cost = read_cost(block.get("wake_cost"))
        deployment = load_deployment(path)  # It resolves patterns, and scales that are implied.
        for name, spec in {**deployment.sensors, **deployment.inputs}.items():
            if spec.conversion and not spec.signal:
                earlier.scales[name] = spec.conversion.scale
        earlier.agents = {t.variable: a.name for a in deployment.agents for t in a.targets}
        specs = {**deployment.sensors, **deployment.labels}
        earlier.states = {name: spec.states for name, spec in specs.items()}
    return earlier
