"""`fit` on the early rows of labelled logs, scored through the generated C on their late rows.

Run `python -m benchmarks.logs`. The public tasks are read from ../shared/tasks, if that is there.
`--others FOLDER` adds logs to the comparison of stated and later accuracy. Such a folder has
NAME_early.csv.gz, NAME_late.csv.gz, and a tasks.tsv with a `name` for each. Its columns `label`,
`time`, `group` and `period` are optional.
"""

import argparse
import csv
import json
import subprocess
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import geometric_mean, mean
from tempfile import TemporaryDirectory

import numpy as np
from matplotlib.figure import Figure

import mdrgen
from benchmarks import timing
from benchmarks.log_peers import PEERS, peer_scores
from benchmarks.pages import write_plot
from benchmarks.tables import print_table
from mdrgen.check.replay.run import AgentReplay
from tests.common.networks import SHARED

SYNTHETIC = [f"{kind}{n}" for kind in ("steady", "drifting", "idle") for n in range(5)]
BUDGETS = {
    "office": "--cost Light=30,Temperature=5,Humidity=5,CO2=900 --wake-cost 3 --budget 4.2",
    "motion": "--cost *PIR=1,*Sound=60 --wake-cost 3 --budget 0.5",
}


@dataclass(frozen=True)
class Task:
    name: str
    early: Path
    late: Path
    label: str
    time: str = ""
    group: str = ""
    period: str = ""
    tree_bytes: int | None = None
    """What emlearn makes of scikit-learn's tree, where that is recorded."""


@dataclass(frozen=True)
class Result:
    fit: timing.Ran
    early: AgentReplay
    late: AgentReplay
    folder: Path

    @property
    def accuracy(self) -> float:
        return self.late.scores[0].balanced_accuracy or 0.0

    @property
    def figures(self) -> tuple[float, float, float, float]:
        """The stated accuracy, the two ends of its range, and the later accuracy, in percent."""
        score = self.late.scores[0]
        assert score.measured_accuracy is not None and score.measured_range
        stated, (low, high) = score.measured_accuracy, score.measured_range
        return 100 * stated, 100 * low, 100 * high, 100 * self.accuracy


Results = dict[Task, Result]


def write_synthetic(path: Path, rows: int, classes: int, seed: int) -> Path:
    """Write 16 columns: a label in episodes, and sensors that are noisy, drift, or only wander."""
    rng = np.random.default_rng(seed)
    episodes = rng.choice(classes, rows // 50, p=[0.6, *[0.4 / (classes - 1)] * (classes - 1)])
    label = np.repeat(episodes, rng.integers(50, 400, len(episodes)))[:rows]
    steady = rng.normal(0, 1.2, (5, classes))[:, label] + rng.normal(size=(5, rows))
    wander = np.cumsum(rng.normal(0, 0.05, (10, rows)), 1)
    columns = np.vstack([steady, label + wander[:5], wander[5:], label]).T
    header = ",".join([*SYNTHETIC, "label"])
    np.savetxt(path, columns, ["%.3f"] * 15 + ["%d"], ",", header=header, comments="")
    return path


def public_tasks(folder: Path) -> Iterator[Task]:
    if (folder / "tasks.tsv").is_file():
        for row in csv.DictReader((folder / "tasks.tsv").read_text().splitlines(), delimiter="\t"):
            name, size = row.get("task") or row["name"], row.get("tree_bytes")
            early, late = (folder / f"{name}_{part}.csv.gz" for part in ("early", "late"))
            time, group, period = (row.get(key, "") for key in ("time", "group", "period"))
            label = row.get("label", "label")
            yield Task(name, early, late, label, time, group, period, int(size) if size else None)


def generated_tasks(work: Path) -> Iterator[Task]:
    for classes in (2, 4):
        log = write_synthetic(work / "drift.csv", 12_000, classes, 100 + classes)
        header, *rows = log.read_text().splitlines()
        parts = work / f"early{classes}.csv", work / f"late{classes}.csv"
        for path, seconds in zip(parts, (range(7000), range(7000, len(rows))), strict=True):
            path.write_text("\n".join([f"time,{header}", *(f"{s},{rows[s]}" for s in seconds)]))
        yield Task(f"drift, {classes} classes", *parts, "label", "time")


def measured(task: Task, folder: Path, options: Sequence[str] = ()) -> Result:
    """Fit with the command, compile with no options, and replay both parts of the log."""
    reading = {"--time": task.time, "--hold-out-by": task.group, "--period": task.period}
    options = [*options, *(f"{key}={value}" for key, value in reading.items() if value)]
    fit = timing.mdrgen("fit", task.early, "--infer", task.label, *options, "-o", folder)
    build = mdrgen.compile_deployment(mdrgen.load_deployment(folder / "mdrgen.toml"))
    mdrgen.write_output(build, folder / "c")
    early, late = (mdrgen.replay_log(folder / "c", log) for log in (task.early, task.late))
    return Result(fit, early.agents[0], late.agents[0], folder / "c")


def step_bytes(result: Result) -> int:
    """Return the flash of a Cortex-M0 image that holds `NAME_step` and all that it calls."""
    image = result.folder.parent / "step.elf"
    options = "-mcpu=cortex-m0", "-mthumb", "-Os", "-ffunction-sections", "-fdata-sections"
    (agent,) = json.loads((result.folder / "manifest.json").read_text())["agents"]
    linking = f"-Wl,--gc-sections,-e,{agent['prefix']}_step", "-nostdlib", "-lgcc", "-o", str(image)
    sources = map(str, result.folder.glob("*.c"))
    subprocess.run(["arm-none-eabi-gcc", *options, *sources, *linking], check=True)
    return int(subprocess.check_output(["arm-none-eabi-size", image]).splitlines()[1].split()[0])


def accuracy_rows(results: Results, alone: bool) -> Iterator[list[str]]:
    figures = []
    for task, result in results.items():
        peers = [] if alone else peer_scores(task.early, task.late, task.label, task.time)
        figures.append([(result.accuracy, result.late.reads), *peers])
        yield [task.name, *(f"{right:.1%} ({reads:.2f})" for right, reads in figures[-1])]
    yield ["mean", *(f"{right:.1%} ({reads:.2f})" for right, reads in np.mean(figures, 0))]


def effort_rows(results: Results, work: Path) -> Iterator[list[object]]:
    ratios, accuracies = [], []
    for task, result in results.items():
        untimed = replace(task, time="")
        plain = measured(untimed, work / f"{task.name} untimed") if task.time else result
        size, costs = step_bytes(plain), (result.early.expected_cost, result.early.cost)
        ratios += [size / task.tree_bytes] if task.tree_bytes else []
        accuracies.append(plain.accuracy)
        row = [task.name, result.fit, *(f"{cost:.3g}" for cost in costs), step_bytes(result)]
        yield [*row, f"{plain.accuracy:.1%}", size, task.tree_bytes or "-"]
    ratio = f"{geometric_mean(ratios):.2f} of the tree's" if ratios else ""
    yield ["mean", "", "", "", "", f"{mean(accuracies):.1%}", ratio, ""]


def budget_rows(tasks: Sequence[Task], work: Path) -> Iterator[list[str]]:
    for task in tasks:
        options = BUDGETS[task.name].split()
        result = measured(task, work / f"{task.name} budget", options)
        costs = result.early.expected_cost, result.early.cost, result.late.cost
        yield [task.name, options[-1], f"{result.accuracy:.1%}", *(f"{c:.3g}" for c in costs)]


def stated_rows(results: Results) -> Iterator[list[str]]:
    for task, result in results.items():
        stated, low, high, later = (f"{figure:.1f}%" for figure in result.figures)
        yield [task.name, stated, f"{low} to {high}", later, f"{result.fit.cpu_seconds:.0f}"]


def report_stated(groups: dict[str, Results]) -> None:
    """Print and plot what `fit` stated against what the late rows gave."""
    for title, results in groups.items():
        print(f"### {title}: stated and later accuracy\n")
        headers = ["log", "stated", "range", "later", "fit, processor seconds"]
        print_table(headers, stated_rows(results))
        stated, low, _, later = np.transpose([result.figures for result in results.values()])
        print(
            f"In the median, the stated figure is {np.median(abs(stated - later)):.1f} points from "
            f"the later one, and {np.median(stated - low):.1f} above its low end. "
            f"{np.sum(later >= low)} of {len(results)} logs score above that end.\n"
        )

    def draw(figure: Figure) -> None:
        panels = figure.subplots(1, len(groups), squeeze=False)[0]
        for axes, (title, results) in zip(panels, groups.items(), strict=True):
            stated, low, high, later = np.transpose([each.figures for each in results.values()])
            axes.axline((50, 50), slope=1, color="0.7", linewidth=1)
            axes.errorbar(later, stated, [stated - low, high - stated], fmt="o", elinewidth=0.8)
            axes.set(title=title, xlim=(20, 102), ylim=(0, 102))
            axes.set(xlabel="later balanced accuracy (%)", ylabel="stated, with its range (%)")

    write_plot("stated", draw)


def report(title: str, results: Results, work: Path, alone: bool) -> None:
    print(f"### {title}: balanced accuracy on the late rows (reads for a row)\n")
    print_table(["task", "mdrgen", *([] if alone else PEERS)], accuracy_rows(results, alone))
    headers = ["task", "fit", "stated cost", "replayed", "bytes", "without --time", "bytes"]
    print_table([*headers, "tree's bytes"], effort_rows(results, work))
    if priced := [task for task in results if task.name in BUDGETS]:
        headers = ["task", "budget", "balanced accuracy", "stated cost", "early rows", "late"]
        print_table(headers, budget_rows(priced, work))


def main() -> None:
    options = argparse.ArgumentParser(description=__doc__)
    options.add_argument("--tasks", type=Path, default=SHARED / "tasks", help="holds tasks.tsv")
    options.add_argument("--others", type=Path, help="a further folder with a tasks.tsv")
    options.add_argument("--match", default="", help="run only tasks with this in their name")
    options.add_argument("--alone", action="store_true", help="run no peer")
    chosen = options.parse_args()
    with TemporaryDirectory() as temporary:
        work = Path(temporary)

        def run(tasks: Iterable[Task]) -> Results:
            return {t: measured(t, work / t.name) for t in tasks if chosen.match in t.name}

        public = run(public_tasks(chosen.tasks))
        others = run(public_tasks(chosen.others)) if chosen.others else {}
        groups = {"New logs": others, "Public tasks": public}
        if groups := {title: results for title, results in groups.items() if results}:
            report_stated(groups)
        for title, results in (("Public", public), ("Generated", run(generated_tasks(work)))):
            if results:
                report(f"{title} tasks", results, work, chosen.alone)


if __name__ == "__main__":
    main()
