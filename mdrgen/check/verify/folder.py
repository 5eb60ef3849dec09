"""Compares a folder's manifest with the certified tables beside it."""

import json
from pathlib import Path
from typing import Any

from mdrgen.backend.codegen.files import MANIFEST
from mdrgen.backend.codegen.manifest import manifest
from mdrgen.backend.table.compiled import FORMAT
from mdrgen.check.verify.agents import require_files
from mdrgen.common.errors import CheckError, Place
from mdrgen.common.files import read_text
from mdrgen.project.build import Build


def check_manifest(folder: Path, build: Build) -> None:
    """Raise `CheckError` at the first value that is not true of the build."""
    path = folder / MANIFEST
    require_files([path])
    try:
        found = json.loads(read_text(path))
    except (ValueError, RecursionError) as error:
        raise CheckError(f"is not JSON ({error}); compile again", Place(str(path))) from None
    due = json.loads(json.dumps(manifest(build)))
    if difference := _difference("", found, due, complete=build.format == FORMAT):
        raise CheckError(f"{difference}; compile again", Place(str(path)))


def _difference(where: str, found: Any, due: Any, complete: bool) -> str | None:
    """An earlier release's manifest is not `complete`: it lacks the keys that came later.

    Its estimate of flash is for its own C, and so differs from this release's.
    """
    if found == due:
        return None
    if isinstance(found, dict) and isinstance(due, dict):
        keys = [key for key in due if complete or (key in found and key != "flash_bytes")]
        parts = [(f"{where}.{key}".lstrip("."), found.get(key), due[key]) for key in keys]
    elif isinstance(found, list) and isinstance(due, list) and len(found) == len(due):
        parts = [(f"{where}[{i}]", *pair) for i, pair in enumerate(zip(found, due, strict=True))]
    else:
        shown = f"{json.dumps(found):.80}, but the compiled tables have {json.dumps(due):.80}"
        return f"{where or 'its content'} is {shown}"
    return next(filter(None, (_difference(*part, complete) for part in parts)), None)
