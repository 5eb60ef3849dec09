"""A recompile into a folder that holds certified tables, beside a compile into an empty one."""

from collections.abc import Callable
from pathlib import Path
from shutil import rmtree
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks.tables import print_table
from benchmarks.timing import mdrgen
from mdrgen.network.formats import write_bif
from tests.common.networks import grid

_ROOMS = 200
_SENSORS = 8

_Job = tuple[list[object], Callable[[], object]]
"""The arguments of a compile, and the edit to make before it runs again."""


def _sixteen_sensors(folder: Path) -> _Job:
    network, model = grid(8, 101), folder / "model.bif"
    model.write_text(write_bif(network))
    sensors = ",".join(name for name in network.names() if not network.children[name])
    return [model, "--infer", "h5=true", "--sensors", sensors], lambda: None


def _unlike_rooms(folder: Path) -> _Job:
    """Each room has its own prior, so no two share a table. The edit changes one prior."""
    rng, rooms = np.random.default_rng(101), range(1, _ROOMS + 1)
    lines = ["variable fire(room).", "p(fire(R)) = 0.1."]
    for index in range(_SENSORS):
        hit, false = rng.uniform(0.6, 0.9), rng.uniform(0.05, 0.3)
        lines += [
            f"variable s{index}(room). fire(R) -> s{index}(R).",
            f"p(s{index}(R) | fire(R)) = {hit:.3f}. p(s{index}(R) | ~fire(R)) = {false:.3f}.",
        ]
    lines += [f"p(fire(r{room})) = {0.05 + room / 1000:.3f}." for room in rooms]
    model, site, text = folder / "rooms.kb", folder / "site.toml", "\n".join(lines)
    model.write_text(text)
    site.write_text(
        f'model = "rooms.kb"\nindividuals.room = {{ count = {_ROOMS}, prefix = "r" }}\n'
        '[[agents]]\neach = "R in room"\nname = "mote_{R}"\ninfer = "fire(R)=true"\npeers = []\n'
        f"sensors = {[f's{index}(R)' for index in range(_SENSORS)]}\n"
    )
    return [site], lambda: model.write_text(text.replace("r7)) = 0.057", "r7)) = 0.3"))


def _row(name: str, job: Callable[[Path], _Job]) -> list[object]:
    with TemporaryDirectory() as scratch:
        (arguments, edit), output = job(Path(scratch)), Path(scratch, "out")
        mdrgen("compile", *arguments, "-o", output)  # This also fills numba's cache.
        edit()
        again = mdrgen("compile", *arguments, "-o", output)
        reused = {path.name: path.read_bytes() for path in output.iterdir()}
        rmtree(output)
        fresh = mdrgen("compile", *arguments, "-o", output)
        same = reused == {path.name: path.read_bytes() for path in output.iterdir()}
    return [name, fresh, again, f"{again.cpu_seconds / fresh.cpu_seconds:.2f}", same]


def main() -> None:
    jobs = {
        "16 sensors, nothing changed": _sixteen_sensors,
        f"{_ROOMS} unlike rooms, one changed": _unlike_rooms,
    }
    print_table(
        ["", "empty folder", "recompile", "share of CPU time", "same bytes"],
        (_row(name, job) for name, job in jobs.items()),
    )


if __name__ == "__main__":
    main()
