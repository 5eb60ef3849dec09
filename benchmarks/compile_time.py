"""A whole `mdrgen compile`, beside pyAgrum tabulating the same posteriors, and `import numpy`."""

import argparse
import os
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter
from unittest.mock import patch

import pyagrum

from benchmarks.tables import print_table
from benchmarks.timing import Ran, fastest
from mdrgen.network.formats import write_bif
from tests.common.agrum import to_pyagrum
from tests.common.networks import Case, grid, reference_cases


def _compile(case: Case, times: int = 3) -> Ran:
    with TemporaryDirectory() as folder:
        model = Path(folder, "model.bif")
        model.write_text(write_bif(case.network))
        event, sensors = f"{case.variable}={case.state}", ",".join(case.sensors)
        arguments = ["compile", model, "--infer", event, "--sensors", sensors]
        return fastest(times, "-m", "mdrgen", *arguments, "-o", Path(folder, "out"))


def _beside_pyagrum(case: Case) -> list[object]:
    ours = _compile(case)
    engine = pyagrum.LazyPropagation(to_pyagrum(case.network))
    start = perf_counter()
    engine.evidenceImpact(case.variable, case.sensors)
    theirs = perf_counter() - start
    return [case.name, ours, f"{theirs:.1f} s", f"{theirs / ours.seconds:.1f}"]


def _after_an_install(case: Case) -> list[object]:
    with TemporaryDirectory() as cache, patch.dict(os.environ, NUMBA_CACHE_DIR=cache):
        first, usual = _compile(case, times=1), _compile(case)
    return [case.name, first, usual, f"{first.seconds / usual.seconds:.1f}"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=101, help="of the generated networks")
    seed = parser.parse_args().seed
    cases = list(reference_cases())
    cases += [
        Case(f"net{n}/{seed} {x}", grid(n, seed), x, "true") for n, x in ((3, "h1"), (8, "h5"))
    ]
    print_table(
        ["16 sensors", "`compile`", "`evidenceImpact`", "times faster"],
        (_beside_pyagrum(case) for case in cases if case.name.startswith("net8")),
    )
    print_table(["empty cache", "first", "usual", "times as long"], [_after_an_install(cases[-1])])
    numpy = fastest(9, "-c", "import numpy").seconds
    small = ((case.name, _compile(case).seconds) for case in cases if len(case.sensors) == 6)
    print_table(
        ["6 sensors", "compile, s", "import numpy, s", "times as long"],
        ([name, f"{ours:.2f}", f"{numpy:.3f}", f"{ours / numpy:.1f}"] for name, ours in small),
    )


if __name__ == "__main__":
    main()
