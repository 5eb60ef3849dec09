"""A whole `mdrgen compile` with sensors that can all fail, beside the same that cannot."""

import json
from collections.abc import Iterator, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.peers import parser
from benchmarks.tables import print_table
from benchmarks.timing import mdrgen
from mdrgen.network.formats import read_network, write_bif
from mdrgen.network.model.network import Network
from tests.common.networks import SHARED, detectors, grid, reference_cases

FAILURE = 0.01
HEADERS = ("case", "sensors", "none fail", "`most_silent`", "all fail", "times", "table bytes")

_Job = tuple[str, Network, Sequence[str], int | None]
"""A name, a network, what to infer from its childless nodes, and `most_silent`."""


def jobs(seed: int) -> Iterator[_Job]:
    yield f"net8/{seed} h1", grid(8, seed), ["h1=true"], 2
    yield f"detectors16/{seed}", detectors(16, seed), ["x=true"], 2
    for case in reference_cases():
        if len(case.sensors) == 16:
            yield case.name, case.network, [f"{case.variable}={case.state}"], 2
        if case.name.startswith("win95pts"):
            yield case.name, case.network, [f"{case.variable}={case.state}"], None
    if (path := SHARED / "networks" / "genie_fmeca_fault_diagnosis.xdsl").exists():
        network = read_network(path)
        causes = [variable.name for variable in network if not variable.parents]
        yield "FMECA FC04", network, [name for name in causes if "FC04" in name], None
        yield "FMECA, all 7 causes", network, causes, None


def measured(job: _Job) -> list[object]:
    name, network, infer, most_silent = job
    sensors = [name for name, children in network.children.items() if not children]
    limit = "" if most_silent is None else f"most_silent = {most_silent}\n"
    runs = []
    for failure in (0, FAILURE):
        with TemporaryDirectory() as folder:
            Path(folder, "model.bif").write_text(write_bif(network))
            Path(folder, "site.toml").write_text(
                f'model = "model.bif"\n{limit}'
                + "".join(f"[sensors.{sensor}]\nfailure = {failure}\n" for sensor in sensors)
                + f'[[agents]]\nname = "mote"\ninfer = {list(infer)}\nsensors = {sensors}\n'
            )
            runs.append(mdrgen("compile", Path(folder, "site.toml"), "-o", Path(folder, "out")))
            (agent,) = json.loads(Path(folder, "out", "manifest.json").read_text())["agents"]
    never, failing = runs
    ratio = f"{failing.cpu_seconds / never.cpu_seconds:.1f}"
    return [
        name,
        len(sensors),
        never,
        most_silent or "-",
        failing,
        ratio,
        f"{agent['table_bytes']:,}",
    ]


def main() -> None:
    chosen = parser(__doc__).parse_args()
    print_table(HEADERS, (measured(job) for job in jobs(chosen.seeds[0]) if chosen.match in job[0]))


if __name__ == "__main__":
    main()
