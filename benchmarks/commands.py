"""Every command, by command line and Python API, on a usual input and a tenfold one."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter

import mdrgen
from benchmarks import timing
from benchmarks.fleet import write_grid
from benchmarks.logs import write_synthetic
from benchmarks.tables import print_table
from mdrgen.network.formats import write_bif
from tests.common.networks import detectors, pipeline


@dataclass(frozen=True)
class Job:
    """One piece of work, as a command and as a call."""

    arguments: list[object]
    call: Callable[[], object]


def _compile(source: Path, out: Path, **settings: object) -> None:
    mdrgen.write_output(mdrgen.compile_deployment(mdrgen.load_deployment(source, settings)), out)


def _chain(work: Path, scale: int) -> Iterator[tuple[str, Job]]:
    links, model, copy = 500 * scale, work / "chain.bif", work / "copy.bif"
    causes = (variable for variable in pipeline(links, 41) if variable.name.startswith("leak"))
    model.write_text(write_bif(mdrgen.Network.of(causes)))
    last, size = f"leak{links - 1}", "a chain of 500 variables"
    yield (
        f"`query`, all of {size}",
        Job(
            ["query", model, "--given", f"{last}=true"],
            lambda: mdrgen.query_model(model, given={last: "true"}),
        ),
    )
    yield (
        f"`export`, {size}",
        Job(["export", model, "-o", copy], lambda: mdrgen.export_model(model, copy)),
    )
    yield (
        f"`compile`, {size}",
        Job(
            ["compile", model, "--infer", "leak0", "--sensors", f"leak2,{last}", "-o", work / "c"],
            lambda: mdrgen.compile_deployment(
                mdrgen.network_deployment(model, ["leak0"], ["leak2", last])
            ),
        ),
    )


def _sensors(work: Path, scale: int) -> Iterator[tuple[str, Job]]:
    count, model = 10 + scale // 3, work / "detectors.bif"  # three more give 8 times the readings
    model.write_text(write_bif(detectors(count, 41)))
    sensors = [f"s{i}" for i in range(count)]
    yield (
        "`sweep`, 10 sensors (13)",
        Job(
            ["sweep", model, "--infer", "x", "--sensors", ",".join(sensors)],
            lambda: mdrgen.sweep_deployment(mdrgen.network_deployment(model, ["x"], sensors)),
        ),
    )


def _fleet(work: Path, scale: int) -> Iterator[tuple[str, Job]]:
    source, out, size = write_grid(work / "grid", 6, 5 * scale), work / "fleet", "30 motes"
    yield f"`compile`, {size}", Job(["compile", source, "-o", out], lambda: _compile(source, out))
    yield f"`verify`, {size}", Job(["verify", out], lambda: mdrgen.verify_output(out))
    yield f"`simulate`, {size}", Job(["simulate", out], lambda: mdrgen.simulate_output(out))
    yield f"`report`, {size}", Job(["report", out], lambda: mdrgen.write_report(out))


def _log(work: Path, scale: int) -> Iterator[tuple[str, Job]]:
    log, fitted = write_synthetic(work / "log.csv", 100_000 * scale, 3, 41), work / "fitted"
    with log.open() as file:
        *sensors, label = file.readline().strip().split(",")
    size, source, out = "100,000 rows", fitted / "mdrgen.toml", work / "replayed"
    yield (
        f"`fit`, {size}",
        Job(
            ["fit", log, "--infer", label, "--sensors", ",".join(sensors), "-o", fitted],
            lambda: mdrgen.fit_logs([log], fitted, infer=label, sensors=sensors),
        ),
    )
    timing.mdrgen("compile", source, "--most-likely", "-o", out)
    yield f"`replay`, {size}", Job(["replay", out, log], lambda: mdrgen.replay_log(out, log))


def _seconds(call: Callable[[], object]) -> float:
    """The fastest of three runs where they are short, so that imports are left out."""
    times: list[float] = []
    while not times or (len(times) < 3 and min(times) < 2):
        start = perf_counter()
        call()
        times.append(perf_counter() - start)
    return min(times)


def _rows(work: Path) -> Iterator[list[str]]:
    for jobs in (_chain, _sensors, _fleet, _log):
        folders = {scale: work / f"{jobs.__name__}{scale}" for scale in (1, 10)}
        for folder in folders.values():
            folder.mkdir()
        for (name, small), (_, large) in zip(
            *(jobs(f, s) for s, f in folders.items()), strict=True
        ):
            commands = [_seconds(partial(timing.mdrgen, *job.arguments)) for job in (small, large)]
            calls = [_seconds(job.call) for job in (small, large)]
            yield [
                name,
                *(f"{one:.2f}, {ten:.2f} ({ten / one:.1f})" for one, ten in (commands, calls)),
            ]


def main() -> None:
    with TemporaryDirectory() as folder:
        work = Path(folder)
        start = timing.mdrgen("init", work / "first")
        source = work / "first" / "mdrgen.toml"
        quick = {
            "`--help`": timing.fastest(5, "-m", "mdrgen", "--help"),
            "`init`": start,
            "`query`, its deployment": timing.fastest(5, "-m", "mdrgen", "query", source),
            "`compile`, its deployment": timing.fastest(
                3, "-m", "mdrgen", "compile", source, "-o", work / "out"
            ),
        }
        print_table(
            ["Command", "Seconds"], ([name, f"{ran.seconds:.2f}"] for name, ran in quick.items())
        )
        print_table(["Job", "Command: seconds, tenfold (ratio)", "API: the same"], _rows(work))


if __name__ == "__main__":
    main()
