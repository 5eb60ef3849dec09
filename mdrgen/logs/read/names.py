"""Take a label from the names of files or of their folders."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from mdrgen.logs.read.as_csv import quoted
from mdrgen.logs.read.column import same_class
from mdrgen.logs.read.header import fold, listed
from mdrgen.logs.read.sheet import Sheet
from mdrgen.text import printable

STACKED = "; several files are stacked, not joined by time, so each needs that column"

_CLASS = r"([^\W\d_]+\d{0,3}(?:[-_ ]+[^\W\d_]+\d{0,3})*)"
"""Words, with no date and no number that stands apart."""


def labelled_by_name(
    sheets: list[Sheet], label: str, classes: Sequence[str], notes: list[str]
) -> list[Sheet]:
    """Add a label from names such as on.01.csv, on.csv or on/01.csv.

    With a model's `classes`, the log may do without one.
    """

    def found(form: str, names: list[str]) -> list[str]:
        texts = [match[1] for name in names if (match := re.fullmatch(form, name))]
        known = all(any(same_class(text, each) for each in classes) for text in texts)
        is_label = known if classes else len({*texts}) > 1 and fold(label) not in map(fold, texts)
        return texts if is_label and len(texts) == len(names) else []

    paths = [Path(sheet.place.file.removesuffix(".gz")).absolute() for sheet in sheets]
    stems = [path.stem for path in paths]
    files = found(rf"(?=\D\D+$|.*\.){_CLASS}(\..+)?", stems)
    folders = found(_CLASS, [path.parent.name for path in paths])
    if files and folders and files != folders and not all("." in stem for stem in stems):
        files = folders = []  # Either could be the classes.
    if labels := files or folders:
        notes.append(f"took {label!r} from the files' names: {listed(sorted(set(labels)))}")
        cells = (quoted(printable(text)) for text in labels)
        return [
            replace(s, columns=(*s.columns, replace(s.columns[0], name=label, cell=cell)))
            for s, cell in zip(sheets, cells, strict=True)
        ]
    if classes:
        return sheets
    forms = ", unless names give its classes in one clear way: on.csv, on.01.csv or on/01.csv"
    raise sheets[0].lacks(label, (STACKED + forms) * (len(sheets) > 1))
