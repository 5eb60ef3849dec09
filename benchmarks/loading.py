"""Times the BIF reader beside pgmpy's, and shows how its time grows with a file's size."""

import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from statistics import geometric_mean
from tempfile import TemporaryDirectory

import numpy as np
from pgmpy.readwrite import BIFReader

from benchmarks.tables import print_table
from mdrgen.common.errors import InputError
from mdrgen.network.formats import read_network, write_bif
from mdrgen.network.model.network import Network, Variable
from tests.common.networks import SHARED, detectors, grid, pipeline

_FLAG = ("false", "true")


def _seconds(work: Callable[[], object]) -> float:
    """The least CPU time of three runs, or of as many as start within a second."""
    times: list[float] = []
    while len(times) < 3 and sum(times) < 1:
        start = time.process_time()
        work()
        times.append(time.process_time() - start)
    return min(times)


def _saved(network: Network, path: Path) -> Path:
    path.write_text(write_bif(network))
    return path


def _read_with_pgmpy(path: Path) -> object:
    return BIFReader(str(path)).get_model()


def _beside_pgmpy(folder: Path) -> Iterator[list[object]]:
    generated = {"net8": grid(8, 1), "detectors64": detectors(64, 1), "pipeline31": pipeline(31, 1)}
    paths = [_saved(network, folder / f"{name}.bif") for name, network in generated.items()]
    ratios = []
    for path in [*sorted(SHARED.glob("networks/*.bif")), *paths]:
        try:
            variables = len(read_network(path))
        except InputError:
            continue  # One public file lacks a table.
        ours = _seconds(partial(read_network, path))
        theirs = _seconds(partial(_read_with_pgmpy, path))
        ratios.append(theirs / ours)
        yield [
            path.name,
            variables,
            f"{ours * 1e3:.1f}",
            f"{theirs * 1e3:.0f}",
            f"{ratios[-1]:.0f}",
        ]
    yield ["geometric mean", "", "", "", f"{geometric_mean(ratios):.0f}"]


def _chain(length: int) -> Network:
    step = np.array([[0.9, 0.1], [0.2, 0.8]])
    links = (Variable(f"v{i}", _FLAG, (f"v{i - 1}",), step) for i in range(1, length))
    return Network.of([Variable("v0", _FLAG, (), step[0]), *links])


def _one_table(parents: int) -> Network:
    """A variable of ten states, with parents of ten states."""
    states = tuple(f"s{i}" for i in range(10))
    roots = [Variable(f"v{i}", states, (), np.full(10, 0.1)) for i in range(parents)]
    table = np.random.default_rng(0).dirichlet([1] * 10, [10] * parents)
    return Network.of([*roots, Variable("x", states, tuple(root.name for root in roots), table)])


def _growth(folder: Path) -> Iterator[list[object]]:
    pairs = {
        "a chain of 500, then 5,000": (_chain(500), _chain(5000)),
        "a table of 100,000 entries, then 1,000,000": (_one_table(4), _one_table(5)),
    }
    for name, networks in pairs.items():
        small, large = (
            _seconds(partial(read_network, _saved(network, folder / "sized.bif")))
            for network in networks
        )
        yield [name, f"{small * 1e3:.0f}", f"{large * 1e3:.0f}", f"{large / small:.1f}"]


def main() -> None:
    with TemporaryDirectory() as folder:
        headers = ["File", "Variables", "mdrgen, ms", "pgmpy, ms", "Times faster"]
        print_table(headers, _beside_pgmpy(Path(folder)))
        print_table(["BIF file", "Small, ms", "Ten times, ms", "Ratio"], _growth(Path(folder)))


if __name__ == "__main__":
    main()
