"""Reading a million rows beside pandas, and the `fit` and `replay` commands on the same files.

Run `python -m benchmarks.log_reading`.
"""

from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from benchmarks import timing
from benchmarks.tables import print_table

ROWS, SENSORS = 1_000_000, 14

_OURS = """
import sys, pathlib
from mdrgen.learn.read.log import read_log
log = read_log([pathlib.Path(sys.argv[1])], ["label"])
log.own_states("label"), [log.numbers(name) for name in log.names if name.startswith("s")]
"""
_PANDAS = """
import sys, pandas
log = pandas.read_csv(sys.argv[1], low_memory=False)
if "entity_id" in log:
    log = log.pivot(index="time", columns="entity_id", values="state").ffill()
log["label"].factorize(), log.filter(regex="^s").astype(float)
"""


def write_logs(work: Path) -> Iterator[tuple[str, Path]]:
    """Write a time, noisy sensors and a label: a row for each time, and a row for each reading."""
    rng = np.random.default_rng(0)
    label = np.repeat(rng.integers(3, size=ROWS // 250), 250)
    times = pd.date_range("2026-01-01", periods=ROWS, freq="10s")
    sensors = {f"s{n}": (n % 3 * label + rng.normal(20, 1, ROWS)).round(3) for n in range(SENSORS)}
    wide = pd.DataFrame({"time": times, **sensors, "label": np.array(["a", "b", "c"])[label]})
    wide.to_csv(work / "wide.csv", index=False)
    yield "16 columns", work / "wide.csv"
    long = wide[: ROWS // (SENSORS + 1)].melt("time", var_name="entity_id", value_name="state")
    long.to_csv(work / "long.csv", index=False)
    yield "one reading to a row", work / "long.csv"


def measure(name: str, log: Path) -> list[object]:
    fitted = log.with_suffix("")
    reading = [timing.python("-c", script, log) for script in (_OURS, _PANDAS)]
    fit = timing.mdrgen("fit", log, "--infer", "label", "-o", fitted)
    timing.mdrgen("compile", fitted / "mdrgen.toml", "-o", fitted / "c")
    return [name, *reading, fit, timing.mdrgen("replay", fitted / "c", log)]


def main() -> None:
    with TemporaryDirectory() as work:
        print_table(
            ["A million rows of", "Reading", "Reading with pandas", "`fit`", "`replay`"],
            (measure(name, log) for name, log in write_logs(Path(work))),
        )


if __name__ == "__main__":
    main()
