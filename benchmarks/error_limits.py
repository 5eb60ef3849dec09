"""`errors` and `accuracy`: reads beside scikit-learn, the gap to the floor, and every network.

Each agent reads the childless nodes. mdrgen's figures are exact, and scikit-learn's are measured on
samples that its tree was not fitted to.
"""

import time
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from sklearn.metrics import mutual_info_score
from sklearn.tree import DecisionTreeClassifier

from benchmarks import timing
from benchmarks.peers import parser
from benchmarks.tables import print_table
from mdrgen import MdrgenError, compile_deployment, network_deployment, read_network, read_output
from mdrgen.check.verify import verify_output
from mdrgen.network.analysis.situations import row_work
from mdrgen.network.formats import write_bif
from mdrgen.network.model.network import Network, Variable
from mdrgen.network.model.sampling import sample
from mdrgen.network.problem.problem import Problem, Sensor
from mdrgen.network.problem.reference import draw, evaluate
from mdrgen.program.settings import Settings, Target
from mdrgen.project.compiler import solve
from mdrgen.project.output import write_output
from tests.common.networks import SHARED, detectors, generated_cases, pipeline

GOALS = (
    ("genie_pathfinder.xdsl", "Fault", 0.95),
    ("genie_pathfinder.xdsl", "Fault", 0.975),
    ("hepar2.bif", "PBC", 0.885),
    ("hailfinder.bif", "Scenario", 0.8),
)
TRAINING_ROWS, TEST_ROWS, MOST_LEAVES = 200_000, 50_000, 4096
INFERENCE_WORK = 1e9
"""Table entries for one estimate of the accuracy of reading everything: a few seconds."""


def diagnosis(faults: int, tests: int, seed: int) -> Network:
    """One fault of many, and three-state tests that each respond to a fifth of them."""
    rng = np.random.default_rng([faults, tests, seed])
    names = tuple(f"f{i}" for i in range(faults))
    variables = [Variable("fault", names, (), rng.dirichlet([1.0] * faults))]
    for test in range(tests):
        table = rng.dirichlet([30, 1, 1], faults)
        responding = rng.random(faults) < 0.2
        table[responding] = rng.dirichlet([0.5, 2, 2], responding.sum())
        variables.append(Variable(f"t{test}", ("normal", "low", "high"), ("fault",), table))
    return Network.of(variables)


def childless(network: Network, inferred: str) -> list[str]:
    return [name for name, below in network.children.items() if not below and name != inferred]


def problem_of(network: Network, inferred: str) -> Problem:
    sensors = tuple(map(Sensor, childless(network, inferred)))
    return Problem(network, {}, (Target(inferred),), sensors)


def reading_everything(problem: Problem) -> tuple[float, float]:
    """Estimate the accuracy with all sensors, and that of always giving the commonest answer."""
    rows = int(np.clip(INFERENCE_WORK / row_work(problem), 1000, 20_000))
    posterior = evaluate(problem, draw(problem, rows, np.random.default_rng(0))).posterior
    return float(posterior.max(axis=1).mean()), float(posterior.mean(axis=0).max())


def tree_reads(network: Network, inferred: str, accuracy: float) -> str:
    """Return the fewest distinct sensors that a best-first scikit-learn tree needs on average."""
    names = childless(network, inferred)
    rows = sample(
        network, TRAINING_ROWS + TEST_ROWS, np.random.default_rng(1), {}, [inferred, *names]
    )
    columns = [
        (sensor, state)
        for sensor, name in enumerate(names)
        for state in range(len(network[name].states) == 2, len(network[name].states))
    ]
    one_hot = np.array([rows[names[sensor]] == state for sensor, state in columns], np.float32).T
    test, truth = one_hot[TRAINING_ROWS:], rows[inferred][TRAINING_ROWS:]
    fitted = DecisionTreeClassifier(criterion="entropy", max_leaf_nodes=MOST_LEAVES, random_state=0)
    tree = fitted.fit(one_hot[:TRAINING_ROWS], rows[inferred][:TRAINING_ROWS]).tree_
    visits = fitted.decision_path(test).tocsc()
    reaching = np.split(visits.indices, visits.indptr[1:-1])
    answers = fitted.classes_[tree.value[:, 0].argmax(axis=1)]
    right = [
        np.count_nonzero(truth[at] == each) for at, each in zip(reaching, answers, strict=True)
    ]
    # A best-first tree numbers children as it splits their parents, so this replays its growth.
    inner: list[int] = np.flatnonzero(tree.children_left > 0).tolist()
    splits = sorted(inner, key=tree.children_left.__getitem__)
    read_above, reads, correct, best = {0: frozenset[int]()}, 0, right[0], right[0]
    for node in splits:
        if correct >= accuracy * TEST_ROWS:
            break
        sensor = columns[tree.feature[node]][0]
        reads += len(reaching[node]) * (sensor not in read_above[node])
        correct -= right[node]
        for child in (tree.children_left[node], tree.children_right[node]):
            read_above[child] = read_above[node] | {sensor}
            correct += right[child]
        best = max(best, correct)
    if correct < accuracy * TEST_ROWS:
        return f"reaches only {best / TEST_ROWS:.3f}"
    return f"{reads / TEST_ROWS:.2f}"


def goal_cases(folder: Path, seeds: Sequence[int]) -> Iterator[tuple[Path, str, float]]:
    for name, inferred, accuracy in GOALS:
        if (path := SHARED / "networks" / name).exists():
            yield path, inferred, accuracy
    for seed in seeds:
        for name, network, inferred in (
            ("diagnosis20x40", diagnosis(20, 40, seed), "fault"),
            ("detectors64", detectors(64, seed), "x"),
            ("pipeline31", pipeline(31, seed), "leak15"),
        ):
            path = folder / f"{name}_{seed}.bif"
            path.write_text(write_bif(network))
            best, guessing = reading_everything(problem_of(network, inferred))
            yield path, inferred, round(best - (best - guessing) / 20, 3)


def compiled(folder: Path, path: Path, inferred: str, accuracy: float) -> list[object]:
    network, output = read_network(path), folder / f"{path.stem}_{accuracy}"
    sensors = childless(network, inferred)
    question = ["--infer", inferred, "--sensors", ",".join(sensors), "--accuracy", accuracy]
    ran = timing.mdrgen("compile", path, *question, "-o", output)
    solution = read_output(output).motes[0].solution
    assert solution
    reads = f"{solution.certificate.expected_reads:.2f} of {len(sensors)}"
    return [f"{path.name}, {inferred}", accuracy, reads, len(solution.table.data), ran]


def gaps_to_floor(seeds: Sequence[int], match: str) -> Iterator[list[object]]:
    """Sensors cost from 1 to 5. The limits give up a tenth of what reading everything gains."""
    for seed in seeds:
        for case in (case for case in generated_cases(seed) if match in case.name):
            problem, rng = problem_of(case.network, case.variable), np.random.default_rng(seed)
            sensors = (replace(s, cost=float(rng.integers(1, 6))) for s in problem.sensors)
            problem = replace(problem, sensors=tuple(sensors))
            posterior = evaluate(problem, draw(problem, 20_000, rng)).posterior
            prior, best = posterior.mean(axis=0), posterior.max(axis=1).mean()
            said = (posterior / prior).argmax(axis=1)
            rates = [posterior[said != at, at].sum() / posterior[:, at].sum() for at in (0, 1)]
            limits = [float(f"{rate + (0.5 - rate) / 10:.3g}") for rate in rates]
            row: list[object] = [case.name]
            for settings in (
                Settings(accuracy=round(best - (best - prior.max()) / 10 - 0.003, 3)),
                Settings(errors=(("false", limits[0]), ("true", limits[1]))),
            ):
                start = time.process_time()
                solution = solve(replace(problem, settings=settings))
                cost, floor = solution.certificate.expected_cost, solution.cost_floor
                gap = f"{cost / floor - 1:.1%}" if floor else "-"
                row += [f"{cost:.3f}", gap, f"{time.process_time() - start:.1f}"]
            yield row


def most_telling_root(network: Network) -> str:
    """Return the root whose mutual information with the sensors, one at a time, is greatest."""
    rows = sample(network, 20_000, np.random.default_rng(0))

    def information(root: str) -> float:
        return sum(mutual_info_score(rows[root], rows[name]) for name in childless(network, root))

    roots = (each.name for each in network if not each.parents and network.children[each.name])
    return max(roots, key=information)


def two_points_below(folder: Path, path: Path) -> list[object]:
    try:
        network = read_network(path)
        root = most_telling_root(network)
        accuracy = round(reading_everything(problem_of(network, root))[0] - 0.02, 3)
        sensors, start = childless(network, root), time.process_time()
        build = compile_deployment(network_deployment(path, [root], sensors, accuracy=accuracy))
        seconds = time.process_time() - start
        write_output(build, folder / path.name)
        verify_output(folder / path.name)
    except MdrgenError as error:
        return [path.name, "-", "-", "-", "-", "-", error.message]
    solution = build.motes[0].solution
    assert solution
    reads = f"{solution.certificate.expected_reads:.2f} of {len(sensors)}"
    return [
        path.name,
        root,
        accuracy,
        reads,
        len(solution.table.data),
        f"{seconds:.1f}",
        "verified",
    ]


def main() -> None:
    options = parser(__doc__)
    parts = ("peer", "floor", "networks")
    options.add_argument("--parts", nargs="+", choices=parts, default=parts, help="which to run")
    chosen = options.parse_args()
    with TemporaryDirectory() as name:
        folder = Path(name)
        if "peer" in chosen.parts:
            print("### Reads at an accuracy, beside scikit-learn\n")
            cases = [c for c in goal_cases(folder, chosen.seeds) if chosen.match in c[0].name]
            # All compiles come first, since a child process inherits its parent's peak memory.
            ours = [compiled(folder, *case) for case in cases]
            theirs = (tree_reads(read_network(case[0]), *case[1:]) for case in cases)
            print_table(
                ("network, inferred", "accuracy", "reads", "bytes", "compile", "scikit-learn"),
                ([*row, reads] for row, reads in zip(ours, theirs, strict=True)),
            )
        if "floor" in chosen.parts:
            print("### Cost above the floor\n")
            figures = ("above the floor", "CPU s")
            headers = ("case", "cost, accuracy", *figures, "cost, errors", *figures)
            print_table(headers, gaps_to_floor(chosen.seeds, chosen.match))
        paths = sorted(path for path in SHARED.glob("networks/*") if path.suffix != ".json")
        if "networks" in chosen.parts and paths:
            print("### Public networks, 2 points below the accuracy of reading everything\n")
            print_table(
                ("network", "inferred", "accuracy", "reads", "bytes", "CPU s", "outcome"),
                (two_points_below(folder, path) for path in paths if chosen.match in path.name),
            )


if __name__ == "__main__":
    main()
