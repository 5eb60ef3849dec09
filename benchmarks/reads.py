"""Errors, reads and leaves: the default search, the exact optima, and the published search.

Every figure is the certifier's, on all combinations of readings. Exits 1 if one misses its goal.
"""

import sys
from collections.abc import Iterator
from dataclasses import dataclass, replace

from benchmarks.cores import on_all_cores
from benchmarks.peers import case_groups, parser
from benchmarks.tables import print_table
from mdrgen.backend.table.compiled import Solution
from mdrgen.common.errors import PromiseError
from mdrgen.network.problem.problem import COST_SLACK, Problem
from mdrgen.program.settings import Settings, Target
from mdrgen.project.compiler import solve
from tests.common.networks import Case

BOUND = Settings().bound

SEARCHES = {
    "default": Settings(),
    "cost": Settings(minimize="cost"),
    "leaves": Settings(minimize="leaves"),
    "paper": Settings(search="paper"),
    "alarm": Settings(alarm=0.5, minimize="cost"),
    "most likely": Settings(most_likely=True, minimize="cost"),
}

LEAST_ALARM_READS = {"alarm LVFAILURE": "1.11"}
"""Known from an independent search."""


@dataclass(frozen=True)
class Figures:
    error: float
    reads: float
    leaves: int
    optimal: bool

    @classmethod
    def of(cls, solution: Solution) -> "Figures":
        shown = solution.certificate
        return cls(shown.worst_error or 0.0, shown.expected_reads, shown.leaves, solution.optimal)


Results = dict[str, Figures]
"""By search. An alarm that no readings can raise is left out."""


def measure(problem: Problem) -> Results:
    results = {}
    for name, settings in SEARCHES.items():
        whole = (Target(problem.targets[0].variable),)
        targets = whole if settings.most_likely else problem.targets
        try:
            results[name] = Figures.of(solve(replace(problem, settings=settings, targets=targets)))
        except PromiseError:
            if settings.alarm is None:
                raise
    return results


def misses(case: Case, results: Results) -> Iterator[str]:
    default, cost, leaves, paper = (results[key] for key in ("default", "cost", "leaves", "paper"))
    if max(default.error, cost.error, leaves.error) > BOUND:
        yield "the bound is broken"
    if default.reads > cost.reads * (1 + COST_SLACK):
        yield f"the default reads over {COST_SLACK:.0%} more than the optimum"
    for name, figures in results.items():
        if SEARCHES[name].minimize and not figures.optimal:
            yield f"{name}: the optimum was not proved"
    listed = {**case.figures, "alarm_reads": LEAST_ALARM_READS.get(case.name)}
    measured = {
        "least_reads": round(cost.reads, 3),
        "least_leaves": leaves.leaves,
        "paper_leaves": paper.leaves,
        "paper_reads": round(paper.reads, 3),
        "alarm_reads": round(results["alarm"].reads, 2) if "alarm" in results else None,
    }
    for column, value in measured.items():
        if (goal := listed.get(column)) and value != float(goal):
            yield f"{column} is {goal}, and {value} was found"


def beside(value: str, case: Case, column: str) -> str:
    return f"{value} ({case.figures[column]})" if case.figures else value


def search_row(case: Case, results: Results) -> list[object]:
    default, cost, leaves, paper = (results[key] for key in ("default", "cost", "leaves", "paper"))
    return [
        case.name,
        f"{default.error:.4f}",
        f"{paper.error:.4f}",
        f"{default.reads:.3f} (+{max(default.reads / cost.reads - 1, 0) if cost.reads else 0:.1%})",
        beside(f"{cost.reads:.3f}", case, "least_reads"),
        beside(f"{paper.reads:.3f}", case, "paper_reads"),
        beside(str(leaves.leaves), case, "least_leaves"),
        beside(str(paper.leaves), case, "paper_leaves"),
    ]


def decision_row(case: Case, results: Results) -> list[object]:
    probability = results["cost"].reads
    row: list[object] = [case.name, len(case.sensors), f"{probability:.2f}"]
    for figures in (results.get("alarm"), results["most likely"]):
        change = figures.reads / probability - 1 if figures and probability else 0
        row.append(f"{figures.reads:.2f} ({change:+.0%})" if figures else "never raised")
    return row


def print_group(title: str, measured: list[tuple[Case, Results]]) -> None:
    listed = "; listed figures in parentheses" if measured[0][0].figures else ""
    print(f"### {title}: one event at bound {BOUND}{listed}\n")
    headers = ["case", "error: default", "published", "reads: default", "minimize=cost"]
    headers += ["published", "leaves: minimize=leaves", "published"]
    print_table(headers, (search_row(*pair) for pair in measured))
    default, paper = (
        sum(results[key].error > BOUND + allowed for _, results in measured)
        for key, allowed in (("default", 0), ("paper", 0.5 / Settings().scale))
    )
    print(
        f"Over the bound: the default in {default} of {len(measured)} cases, and the published "
        f"search, by more than rounding explains, in {paper}.\n"
    )
    print(f"### {title}: the fewest reads for a probability and for a decision\n")
    headers = ["case", "sensors", "probability", "alarm at 0.5", "most likely state"]
    print_table(headers, (decision_row(*pair) for pair in measured))


def main() -> None:
    missed = []
    for title, cases in case_groups(parser(__doc__).parse_args()):
        results = on_all_cores(measure, (case.problem(Settings()) for case in cases))
        measured = list(zip(cases, results.values(), strict=True))
        print_group(title, measured)
        missed += [f"{case.name}: {miss}" for case, one in measured for miss in misses(case, one)]
    sys.exit("\n".join(missed) or None)


if __name__ == "__main__":
    main()
