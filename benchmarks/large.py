"""Past enumeration: alike witnesses, risk on many unlike sensors, growth, and what a risk saves.

Times and memory are of a whole `mdrgen compile`. Failure rates are measured afresh, on samples
that neither the search nor the certifier saw, with the table that was written.
"""

import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp

import numpy as np

from benchmarks.flash import size
from benchmarks.peers import case_groups, parser
from benchmarks.tables import print_table
from mdrgen.backend.table.decode import decode
from mdrgen.check.verify.agents import c_agents
from mdrgen.check.verify.measure import decide_call
from mdrgen.network.evaluate.answers import broken
from mdrgen.network.formats import read_network, write_bif
from mdrgen.network.problem.problem import Problem
from mdrgen.network.problem.reference import draw, evaluate
from mdrgen.program.diagram import Diagram
from mdrgen.program.interpreter import answer_table
from mdrgen.program.settings import Settings
from mdrgen.program.walk import walk
from mdrgen.project.output import read_output
from mdrgen.project.sweep import sweep
from tests.common.networks import SHARED, Case, detectors, pipeline

HEADERS = ("case", "seconds", "MB", "M0 bytes", "reads", "guarantee", "failures in fresh samples")
FRESH_ROWS = 100_000

LAUNCH = """import resource, subprocess, sys
done = subprocess.run(sys.argv[1:], capture_output=True)
print(done.returncode, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""
"""Starts the command from a small process, since a child inherits its parent's peak memory."""

WITNESSES = """variable cause.
variable says(witness).
p(cause) = 0.3.
cause -> says(W).
p(says(W) | cause) = {hit}.
p(says(W) | ~cause) = {false}.
"""


@dataclass(frozen=True)
class Job:
    name: str
    arguments: Sequence[str]


def witnesses(folder: Path, count: int, hit: float = 0.7, false: float = 0.2) -> Job:
    (folder / "witnesses.kb").write_text(WITNESSES.format(hit=hit, false=false))
    (folder / "witnesses.toml").write_text(
        f'model = "witnesses.kb"\n[individuals]\nwitness = {[f"w{i}" for i in range(count)]}\n'
        '[[agents]]\nname = "judge"\ninfer = ["cause"]\nsensors = ["says(W)"]\n'
    )
    return Job(f"{count} witnesses, {hit}/{false}", [str(folder / "witnesses.toml")])


def on_network(folder: Path, case: Case, setting: str, value: float) -> Job:
    (folder / "network.bif").write_text(write_bif(case.network))
    question = ["--infer", f"{case.variable}={case.state}", "--sensors", ",".join(case.sensors)]
    arguments = [str(folder / "network.bif"), *question, f"--{setting}", str(value)]
    return Job(f"{case.name}, {setting} {value}", arguments)


def fresh_failures(problem: Problem, diagram: Diagram) -> str:
    """Return the share of broken promises given each true state."""
    rng, target, rates = np.random.default_rng(6), problem.targets[0].variable, []
    for state in range(len(problem.network[target].states)):
        readings = draw(problem, FRESH_ROWS, rng, {target: state})
        answers = answer_table(problem, diagram)[walk(diagram, readings).ends]
        rates.append(broken(problem, evaluate(problem, readings), answers).mean())
    return ", ".join(f"{rate:.2%}" for rate in rates)


def measured(folder: Path, job: Job) -> list[object]:
    output, start = Path(mkdtemp(dir=folder)), time.perf_counter()
    command = [sys.executable, "-m", "mdrgen", "compile", *job.arguments, "-o", str(output)]
    status, peak = map(
        int, subprocess.check_output([sys.executable, "-c", LAUNCH, *command]).split()
    )
    row: list[object] = [job.name, f"{time.perf_counter() - start:.1f}", peak // 1024]
    if status:
        return [*row, "-", "-", f"exit {status}", "-"]
    build = read_output(output)
    problem, solution = build.motes[0].problem, build.motes[0].solution
    assert problem and solution
    flash, certificate = size(decide_call(c_agents(output, build)[0], output)), solution.certificate
    return [
        *row,
        f"{flash:,}" if flash else "too large",
        f"{certificate.expected_reads:.2f} of {len(problem.sensors)}",
        certificate.guarantee,
        fresh_failures(problem, decode(solution.table, problem)),
    ]


def goals(folder: Path, seeds: Sequence[int]) -> Iterator[Job]:
    for hit, false in ((0.7, 0.2), (0.95, 0.05), (0.6, 0.4), (0.51, 0.49)):
        yield witnesses(folder, 100, hit, false)
    families = (
        ("detectors", detectors, 64, "x", 0.01),
        ("pipeline", pipeline, 31, "leak15", 0.02),
    )
    for family, generate, count, target, risk in families:
        networks = {f"{family}{count}/{seed}": generate(count, seed) for seed in seeds}
        if (path := SHARED / "benchmarks" / f"{family}{count}.bif").exists():
            networks = {path.stem: read_network(path)} | networks
        for name, network in networks.items():
            yield on_network(folder, Case(name, network, target, "true"), "risk", risk)
    yield on_network(folder, Case("detectors40", detectors(40, 1), "x", "true"), "bound", 0.05)
    if (path := SHARED / "networks" / "hepar2.bif").exists():
        yield on_network(
            folder, Case("hepar2", read_network(path), "PBC", "present"), "bound", 0.01
        )


def growth(folder: Path) -> Iterator[Job]:
    counts = (10, 20, 50, 100, 200)
    for count in counts:
        yield witnesses(folder, count)
    for count in counts:
        case = Case(f"detectors{count}", detectors(count, 1), "x", "true")
        yield on_network(folder, case, "risk", 0.01)
    for count in counts:
        case = Case(f"pipeline{count // 2}", pipeline(count // 2, 1), f"leak{count // 4}", "true")
        yield on_network(folder, case, "risk", 0.02)


def saving(case: Case) -> list[object]:
    always, risky = (point.solution for point in sweep(case.problem(Settings()), "risk", [0, 0.01]))
    assert always and risky
    before, after = always.certificate.expected_reads, risky.certificate.expected_reads
    sizes = (f"{len(solution.table.data):,}" for solution in (always, risky))
    return [case.name, f"{before:.2f}", f"{after:.2f}", f"{1 - after / before:.0%}", *sizes]


def main() -> None:
    options = parser(__doc__)
    options.set_defaults(seeds=[7, 8, 9])
    chosen = options.parse_args()
    with TemporaryDirectory() as name:
        folder = Path(name)
        for title, jobs in (("Goals", goals(folder, chosen.seeds)), ("Growth", growth(folder))):
            print(f"### {title}\n")
            print_table(HEADERS, (measured(folder, j) for j in jobs if chosen.match in j.name))
    chosen.seeds = chosen.seeds[:1]
    for title, cases in case_groups(chosen):
        print(f"### {title}: what risk 0.01 saves\n")
        headers = ("case", "reads", "with risk", "saved", "table bytes", "with risk")
        print_table(headers, map(saving, cases))


if __name__ == "__main__":
    main()
