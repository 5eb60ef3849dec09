"""`NAME_step` against emlearn's inline form, from raw values: AVR cycles and Cortex-M0 flash.

Both get the same int16 values in an array. Ours pays for a callback on each value that it reads,
and tests each for silence; emlearn is handed them all. Its bare tree is the function under
`predict`, without the votes or the mean that it works out even for a single tree.
"""

from bisect import bisect_left
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from statistics import geometric_mean
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from benchmarks.cycles import DECISIONS, in_c_order
from benchmarks.peers import case_groups, parser
from benchmarks.tables import print_table
from mdrgen.backend.codegen import render
from mdrgen.backend.codegen.step.view import step_of
from mdrgen.check.verify.measure import MeasuredCall, flash_bytes, measure
from mdrgen.check.verify.targets import installed_target
from mdrgen.common.arrays import Ints
from mdrgen.network.problem.reference import draw
from mdrgen.program.diagram import DiagramBuilder, Node, Ref
from mdrgen.program.sensors import Conversion
from mdrgen.project.build import Build
from mdrgen.project.output import read_output
from tests.common.baselines import FEATURE_STEP, SETTINGS, emlearn_call, forms_of
from tests.common.networks import Case
from tests.common.raw_trees import build_from, classifier_problem

SMALL_LEAVES = 64
"""A reference case counts as small if its least tree has no more leaves than this."""

Pair = tuple[str, Build, Ints, MeasuredCall, Ints]
"""A name, our build and its rows of raw values, and emlearn's call and its rows."""


def step_call(build: Build, inputs: int, folder: Path) -> MeasuredCall:
    name = build.motes[0].agent.name
    for file, text in render(build).items():
        (folder / file).write_text(text)
    header = folder / "caller.h"
    header.write_text(
        f'#include "{name}.h"\nextern int16_t mdr_in[];\nstatic {name}_memory memory;\n'
        "static int32_t give(unsigned input, void *user) { (void)user; return mdr_in[input]; }\n"
    )
    result = f"({name}_result *)(void *)(mdr_out + 1)"
    statement = f"*(uint8_t *)mdr_out = (uint8_t){name}_step(&memory, give, 0, {result});"
    return MeasuredCall(statement, inputs, 3, header, (folder / f"{name}.c",))


def network_pairs(cases: list[Case]) -> Iterator[Pair]:
    """Each tool keeps the default bound in its own way. A state's raw value is twice its index."""
    for case in cases:
        if int(case.figures.get("least_leaves") or SMALL_LEAVES + 1) > SMALL_LEAVES:
            continue
        readings = draw(case.problem(SETTINGS), DECISIONS, np.random.default_rng(0))
        with forms_of(case) as forms:
            problem, theirs = forms.ours()[0].problem, forms.emlearn("inline")
            assert problem and theirs
            build = read_output(forms.folder / "ours")
            sensors = {}
            for name, spec in build.deployment.sensors.items():
                states = range(len(build.deployment.network[name].states))
                thresholds = tuple(FEATURE_STEP * state for state in states[1:])
                sensors[name] = replace(spec, conversion=Conversion(thresholds, tuple(states)))
            build = replace(build, deployment=replace(build.deployment, sensors=sensors))
            ours = in_c_order(case, readings, problem)
            yield case.name, build, FEATURE_STEP * ours, theirs, FEATURE_STEP * readings


def tree_pairs(seed: int) -> Iterator[Pair]:
    """Both run the same scikit-learn classifier, and ours also answers when a sensor is silent."""
    from sklearn.datasets import make_classification
    from sklearn.tree import DecisionTreeClassifier

    features, labels = make_classification(
        DECISIONS, 8, n_informative=6, n_classes=3, random_state=seed
    )
    raw = 2 * np.rint(500 * features + 2000).astype(int)  # Even, so thresholds are whole.
    for splits in (1, 3, 7, 15, 31):
        model = DecisionTreeClassifier(max_leaf_nodes=splits + 1, random_state=0).fit(raw, labels)
        with TemporaryDirectory(prefix="mdrgen-") as folder:
            theirs = emlearn_call(model, "inline", Path(folder))
            yield f"tree of {splits}", tree_build(model.tree_), raw, theirs, raw


def tree_build(tree: Any) -> Build:
    """A diagram reads a sensor once, so all of its thresholds below a node move up to that node."""
    starts = [
        sorted({int(t) + 1 for t in tree.threshold[tree.feature == sensor]}) or [0]
        for sensor in range(tree.n_features)
    ]
    builder = DiagramBuilder()

    def built(node: int, known: Mapping[int, int]) -> Ref:
        sensor = int(tree.feature[node])
        likeliest = builder.answer((int(tree.value[node].argmax()),))
        if sensor < 0:
            return likeliest
        if sensor in known:
            above = known[sensor] > bisect_left(starts[sensor], tree.threshold[node])
            return built((tree.children_right if above else tree.children_left)[node], known)
        states = range(len(starts[sensor]) + 1)
        branches = tuple(built(node, {**known, sensor: state}) for state in states)
        return builder.useful_node(Node(sensor, branches, likeliest))

    diagram = builder.finish(built(0, {}))
    problem = classifier_problem([len(own) + 1 for own in starts], int(tree.n_classes[0]))
    conversions = {
        sensor.variable: Conversion(tuple(own), tuple(range(len(own) + 1)))
        for sensor, own in zip(problem.sensors, starts, strict=True)
    }
    return build_from(problem, diagram, conversions)


def rows(pairs: Iterator[Pair]) -> Iterator[list[object]]:
    avr, cortex, ratios = installed_target("avr"), installed_target("cortex-m0"), []
    for name, build, raw, theirs, features in pairs:
        with TemporaryDirectory(prefix="mdrgen-") as folder:
            ours = step_call(build, raw.shape[1], Path(folder))
            cycles = measure(avr, ours, raw).mean_ticks, measure(avr, theirs, features).mean_ticks
            bare = replace(theirs, statement=theirs.statement.replace("_predict(", "_tree_0("))
            sizes = flash_bytes(cortex, ours), flash_bytes(cortex, bare)
            fastest = measure(avr, bare, features).mean_ticks
        ratios.append((cycles[0] / cycles[1], sizes[0] / sizes[1]))
        reported = step_of(build.motes[0]).flash_bytes
        slower, larger = (f"{ratio:.2f}" for ratio in ratios[-1])
        yield [name, *map(round, cycles), slower, round(fastest), reported, *sizes, larger]
    if ratios:
        slower, larger = (f"{geometric_mean(each):.2f}" for each in zip(*ratios, strict=True))
        yield ["geometric mean", "", "", slower, "", "", "", "", larger]


def main() -> None:
    options = parser(__doc__).parse_args()
    headers = ["case", "cycles", "emlearn", "ratio", "bare tree"]
    headers += ["bytes reported", "linked, with the call", "bare tree", "ratio"]
    for title, cases in case_groups(options):
        if title == "Reference cases":
            print_table(headers, rows(network_pairs(cases)))
    for seed in options.seeds:
        print_table(headers, rows(tree_pairs(seed)))


if __name__ == "__main__":
    main()
