"""A small working deployment to start from."""

import os
from os import PathLike
from pathlib import Path

from mdrgen.common.errors import InputError, Place
from mdrgen.common.files import read_text, shipped
from mdrgen.common.text import listing
from mdrgen.project.output.atomic import replace_files

_FILES = ("mdrgen.toml", "fire.kb", "main.c", "Makefile")


def init_project(folder: str | PathLike[str]) -> list[Path]:
    """Write a deployment, its model, a main.c and a Makefile, and return their paths.

    The folder may hold other files. If any of these is there already, nothing is written.
    """
    folder = Path(folder)
    if os.path.lexists(folder) and not folder.is_dir():
        raise InputError("is not a folder; name a folder, or a new one", Place(str(folder)))
    # Make would read a makefile of these other spellings in place of ours.
    names = (*_FILES, "makefile", "GNUmakefile")
    if taken := [name for name in names if os.path.lexists(folder / name)]:
        raise InputError(
            f"already holds {listing(taken)}, so nothing was written; "
            "choose another folder, or move what is in the way",
            Place(str(folder)),
        )
    source = shipped("templates") / "init"
    replace_files(folder, {name: read_text(source / name).encode() for name in _FILES})
    return [folder / name for name in _FILES]
