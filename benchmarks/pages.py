"""Writing results and plots into the manual, the same bytes for the same results."""

import re
import sys
from collections.abc import Callable, Mapping
from io import StringIO
from pathlib import Path
from typing import Any

import matplotlib
from matplotlib.figure import Figure

from mdrgen.project.output import replace_file

DOCS = Path(__file__).resolve().parents[1] / "docs"

_STYLE: dict[Any, Any] = {
    "svg.fonttype": "none",
    "svg.hashsalt": "mdrgen",
    "font.size": 9,
    "font.sans-serif": ["DejaVu Sans", "Verdana"],
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titlesize": 10,
    "legend.frameon": False,
    "lines.markersize": 4,
}


def rewrite(path: Path, texts: Mapping[str, str]) -> None:
    """Put each text between its `<!-- NAME -->` and the next `<!-- end -->`."""
    page = path.read_text("utf-8")
    for name, text in texts.items():
        marked = re.search(rf"<!-- {re.escape(name)} -->\n(.*?)<!-- end -->", page, re.DOTALL)
        if not marked:
            sys.exit(f"{path.name} has lost its marks: <!-- {name} --> and <!-- end -->")
        page = f"{page[: marked.start(1)]}\n{text}{page[marked.end(1) :]}"
    replace_file(path, page)


def write_plot(name: str, draw: Callable[[Figure], None]) -> None:
    """Draw `docs/img/NAME.svg`."""
    with matplotlib.rc_context(_STYLE):
        figure, text = Figure((8.4, 3.4), layout="constrained"), StringIO()
        draw(figure)
        blank = dict.fromkeys(("Creator", "Date", "Format", "Type"))
        figure.savefig(text, format="svg", metadata=blank)
    replace_file(DOCS / "img" / f"{name}.svg", text.getvalue())
