"""Makes the summary and the plots of docs/benchmarks.md, and the README's figures.

It reads that page's tables and runs no benchmark. Run it after you change one of them.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import redirect_stdout
from dataclasses import dataclass
from functools import partial
from io import StringIO
from math import nan

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import StrMethodFormatter

from benchmarks.pages import DOCS, rewrite, write_plot
from benchmarks.tables import print_table
from mdrgen.common.arrays import Floats

PAGE = DOCS / "benchmarks.md"
_MARKS = (("#0072b2", "o"), ("#d55e00", "s"), ("#666666", "x"), ("#009e73", "^"), ("#cc79a7", "+"))


@dataclass(frozen=True)
class PageTable:
    headers: list[str]
    rows: list[list[str]]

    @property
    def names(self) -> list[str]:
        return [row[0] for row in self.rows]

    def column(self, header: str, number: int = 0) -> Floats:
        """Return the first or a later number of each cell, or NaN where there is none."""
        at = len(self.headers) - 1 - self.headers[::-1].index(header)  # The last of that name.
        cells = (re.findall(r"\d[\d,]*\.?\d*", row[at])[number:] for row in self.rows)
        return np.array([float(found[0].replace(",", "")) if found else nan for found in cells])


def table_with(page: str, *headers: str) -> PageTable:
    """Return the first table that has these columns, down to any row of means."""
    for text in re.findall(r"(?:^\|.*\n)+", page, re.MULTILINE):
        lines = text.splitlines()
        top, _, *rows = ([cell.strip() for cell in line.split("|")[1:-1]] for line in lines)
        if set(headers) <= set(top):
            means = [i for i, row in enumerate(rows) if "mean" in row[0]]
            return PageTable(top, rows[: min(means, default=len(rows))])
    raise SystemExit(f"{PAGE.name} has no table with the columns {', '.join(headers)}")


def _geometric_mean(ratios: Floats) -> float:
    return float(np.exp(np.nanmean(np.log(ratios))))


def _energy(table: PageTable) -> list[str]:
    ratios = table.column("Hand-tuned") / table.column("Cost")
    return [
        f"Energy of a sleeping mote, on {np.isfinite(ratios).sum()} models",
        f"{_geometric_mean(ratios):.1f} times less, and at least {np.nanmin(ratios):.1f}",
        "The best hand-tuned period and debounce",
        f"Up to {np.nanmax(table.column('Floor', 1))}% above the least possible, where that is "
        "known. Costs are the model's, not a meter's",
    ]


def _accuracy(table: PageTable) -> list[str]:
    ours, peers = table.column("mdrgen"), table.headers[2:]
    best = max(peers, key=lambda peer: table.column(peer).mean())
    gaps = np.max([table.column(peer) for peer in peers], axis=0) - ours

    def score(header: str) -> str:
        return f"{table.column(header).mean():.1f}%, {table.column(header, 1).mean():.1f} reads"

    return [
        f"Balanced accuracy, on {len(ours)} real logs",
        f"{score('mdrgen')} a row",
        f"scikit-learn's {best.replace(', derived', ' with our derived signals')}: {score(best)}",
        f"One of {len(peers)} peers is ahead on {(gaps > 0).sum()} logs, "
        f"by up to {gaps.max():.1f} points",
    ]


def _network_flash(table: PageTable) -> list[str]:
    ours = table.column("mdrgen")
    emlearn, pruned = (table.column(peer) / ours for peer in ("emlearn", "pruned tree"))
    return [
        f"Cortex-M0 flash with the call, on {len(ours)} networks",
        f"{ours.min():,.0f} to {ours.max():,.0f} bytes",
        f"emlearn takes {_geometric_mean(emlearn):.0f} times as much, and a tree pruned to the "
        f"same bound {_geometric_mean(pruned):.1f} times",
        f"The smallest gains are {np.nanmin(emlearn):.1f} and {pruned.min():.1f} times. A flat "
        f"table that reads every sensor is smaller on {(table.column('flat table') < ours).sum()}",
    ]


def _log_flash(table: PageTable) -> list[str]:
    ours = table.column("bytes")
    ratios = table.column("tree's bytes") / ours
    return [
        "The whole step's flash on those logs, without time",
        f"{ours.min():,.0f} to {ours.max():,.0f} bytes",
        f"emlearn's bare tree takes {_geometric_mean(ratios):.1f} times as much",
        f"That tree is smaller on {(ratios < 1).sum()} logs",
    ]


def _cycles(table: PageTable) -> list[str]:
    ours, theirs = table.column("cycles"), table.column("emlearn")
    bare = ours / [float(row[table.headers.index("bare tree")]) for row in table.rows]
    return [
        "AVR cycles of a small step",
        f"{ours.min():.0f} to {ours.max():.0f}",
        f"emlearn's inline `predict`: {theirs.min():.0f} to {theirs.max():.0f}",
        f"Its bare tree is {bare.min():.0f} to {bare.max():.0f} times faster",
    ]


def _rows(page: str) -> Iterator[list[str]]:
    yield _energy(table_with(page, "Hand-tuned"))
    yield _network_flash(table_with(page, "pruned tree"))
    yield _accuracy(table_with(page, "forest"))
    yield _log_flash(table_with(page, "tree's bytes"))
    yield _cycles(table_with(page, "bare tree"))


def _dots(
    figure: Figure, names: Sequence[str], series: Mapping[str, Floats], label: str, log: bool
) -> None:
    axes = figure.subplots()
    for (name, values), (colour, marker) in zip(series.items(), _MARKS, strict=False):
        ours = name == "mdrgen"
        axes.plot(values, names, marker, color=colour, label=name, markersize=8 if ours else 5)
    axes.set(xlabel=label, xscale="log" if log else "linear", ylim=(len(names) - 0.5, -0.5))
    axes.xaxis.set_major_formatter(StrMethodFormatter("{x:,.10g}"))
    axes.grid(axis="y", color="#eeeeee")
    axes.tick_params(which="minor", bottom=False)
    figure.legend(loc="outside right upper")


def _plot(name: str, table: PageTable, headers: Sequence[str], label: str, log: bool) -> None:
    """Plot the columns with these headers, of which the first is mdrgen's."""
    legend = ["mdrgen", *map(str.lower, headers[1:])]
    series = dict(zip(legend, map(table.column, headers), strict=True))
    write_plot(name, partial(_dots, names=table.names, series=series, label=label, log=log))


def main() -> None:
    page = PAGE.read_text("utf-8")
    with redirect_stdout(StringIO()) as text:
        print_table(["Measure", "mdrgen", "Best peer", "Where it loses"], _rows(page))
    for path in (PAGE, DOCS.parent / "README.md"):
        rewrite(path, {"Summary": text.getvalue()})
    costs, logs, sizes = (table_with(page, one) for one in ("Hand-tuned", "forest", "pruned tree"))
    _plot("energy", costs, ["Cost", "Hand-tuned", "Floor"], "mean cost of a round", log=True)
    _plot("accuracy", logs, logs.headers[1:], "balanced accuracy on later rows, %", log=False)
    forms = ["mdrgen", "emlearn", "pruned tree", "flat table"]
    _plot("flash", sizes, forms, "bytes of Cortex-M0 flash, with the call", log=True)


if __name__ == "__main__":
    main()
