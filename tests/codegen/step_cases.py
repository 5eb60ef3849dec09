"""Builds with every form of `NAME_step`, raw values for them, and what each should answer."""

import random
import re
from bisect import bisect_right
from dataclasses import replace
from fractions import Fraction
from math import floor

from mdrgen.backend.codegen import render
from mdrgen.backend.table.decode import decode
from mdrgen.program.sensors import Conversion, SensorSpec
from mdrgen.program.signals import HIGHEST, MOST_THRESHOLD, NO_VALUE, Signal
from tests.codegen.builds import CROSS, tool
from tests.common.raw_trees import build_from, random_thresholds, random_tree
from tests.table.diagrams import OK, PROMISES, follow, problem_with, random_diagram

EXTREMES = [NO_VALUE, NO_VALUE + 1, -65536, -32769, -1, 0, 1, 255, 256, 32767, 65536, HIGHEST]

CONTROLLER = """
lasts = { "fire(lab)=true" = "20min" }
individuals = { room = ["lab"] }
relations = { adjacent = {} }
[[agents]]
name = "lab"
infer = ["fire(lab)"]
sensors = ["smoke(lab)", "temp(lab)"]
errors = 0.1
longest_sleep = "30s"
[[agents]]
name = "mast"
sensors = ["vane"]
"""
"""Agents for the model in tests/radio/fleets.py. The first has memory."""


def odd_conversion(rng, states):
    """Return None for a sensor that gives a state, or thresholds of some width, with oddities."""
    if rng.random() < 0.3:
        return None
    width = rng.choice([range(200), range(-100, 100), range(65000), range(-HIGHEST, HIGHEST)])
    low, *thresholds, high = sorted(rng.sample(width, states + 1))
    order = rng.sample(range(states), states) if rng.random() < 0.3 else range(states)
    valid = rng.choice([None, None, (low, high), (NO_VALUE, high), (low, HIGHEST)])
    missing = sorted({*rng.sample([-127, thresholds[0], high], rng.choice([0, 0, 0, 1, 2]))})
    return Conversion(tuple(thresholds), tuple(order), valid=valid, missing=tuple(missing))


def mixed_build(seed):
    rng = random.Random(seed)
    arities = [rng.choice([2, 2, 3, 5]) for _ in range(rng.choice([1, 2, 3, 5, 9]))]
    settings, targets = PROMISES[seed % (len(PROMISES) - 1)]
    problem = problem_with(arities, replace(settings, period=rng.choice([None, 2.5])), targets)
    shape = rng.choice([1, 3, 30]), rng.choice([0, 0.5, 1]), rng.random() < 0.3, rng.random() < 0.5
    diagram = random_diagram(rng, problem, *shape)
    conversions = {f"v{n}": odd_conversion(rng, states) for n, states in enumerate(arities)}
    return build_from(problem, diagram, conversions if seed % 5 else {}, f"mixed{seed}")


def tree_build(seed, splits):
    problem, diagram = random_tree(seed, splits)
    return build_from(problem, diagram, random_thresholds(seed, problem), f"tree{seed}_{splits}")


def derived_build(seed):
    """Some sensors are signals of the others, or of two inputs that the model does not have."""
    rng, name = random.Random(seed), f"derived{seed}"
    problem, diagram = random_tree(seed, rng.choice([1, 3, 8, 30]))
    conversions = random_thresholds(seed, problem)
    limits = rng.choice([{}, {}, {"valid": (-900, 9900), "missing": (0,)}])
    inputs = {n: SensorSpec(n, name, n, conversion=Conversion((), (0,), **limits)) for n in "ab"}
    names, sensors = list(conversions), {}
    for each in names[::3]:
        kind = rng.choice(["average", "deviation", "difference"]) if seed % 2 else "difference"
        sources = rng.sample(["a", "b", *names[1::3]], 2 if kind == "difference" else 1)
        signal = Signal(kind, tuple(sources), rng.choice([2, 8, 4096]))
        inner = (t * (256 if signal.averages else 1) for t in conversions[each].thresholds[1:-1])
        conversion = replace(
            conversions[each], thresholds=(-MOST_THRESHOLD, *inner, MOST_THRESHOLD)
        )
        sensors[each] = SensorSpec(each, name, each, conversion=conversion, signal=signal)
    return build_from(problem, diagram, conversions, name, sensors=sensors, inputs=inputs)


def all_builds():
    trees = [tree_build(seed, splits) for seed in (0, 1) for splits in (0, 1, 2, 3, 10, 100, 300)]
    return [*map(mixed_build, range(44)), *trees, *map(derived_build, range(12))]


def write_all(builds, folder):
    for build in builds:
        for name, text in render(build).items():
            (folder / name).write_text(text)
    names = [build.motes[0].agent.name for build in builds]
    (folder / "all.c").write_text("".join(f'#include "{name}.c"\n' for name in names))


def is_reading(spec, raw):
    low, high = spec.conversion.valid or (NO_VALUE, HIGHEST)
    return raw != NO_VALUE and low <= raw <= high and raw not in spec.conversion.missing


def expected_lines(build, rows):
    """Follow the diagram on unbounded numbers, in which nothing can overflow or saturate."""
    deployment, mote = build.deployment, build.motes[0]
    inputs, diagram = mote.program.inputs, decode(mote.solution.table, mote.problem)
    specs, averages = [deployment.sensors[name] for name in mote.sensors], {}
    for row in rows:
        raw = {spec.variable: value for spec, value in zip(inputs, row, strict=True)}
        heard = {
            s.variable: raw[s.variable]
            for s in inputs
            if s.conversion and is_reading(s, raw[s.variable])
        }
        states, always = [], set()
        for spec in specs:
            signal, value = spec.signal, heard.get(spec.variable)
            if signal and signal.averages:
                always.add(signal.inputs[0])
            if signal and all(name in heard for name in signal.inputs):
                first = heard[signal.inputs[0]]
                if signal.averages:
                    old = averages.get(spec.variable, Fraction(first))
                    lost = Fraction(floor(old / signal.rounds * 65536), 65536)
                    averages[spec.variable] = old - lost + Fraction(first, signal.rounds)
                    value = floor(averages[spec.variable] * 256)
                    value = value if signal.kind == "average" else 256 * first - value
                else:
                    value = first - heard[signal.inputs[1]]
            if conversion := spec.conversion:
                place = bisect_right(conversion.thresholds, value or 0)
                states.append(-1 if value is None else conversion.states[place])
            else:
                states.append(raw[spec.variable])
        status, answer, missing, read = follow(diagram, states)
        for spec in map(specs.__getitem__, read):
            always.update(spec.signal.inputs if spec.signal else [spec.variable])
        numbers = [status, *(int(spec.variable in always) for spec in inputs)]
        if status == OK:
            numbers += [int(missing), *answer, *([1] if deployment.period else [])]
        yield " ".join(map(str, numbers))


def raw_rows(build, count):
    rng, columns = random.Random(0), []
    for spec in build.motes[0].program.inputs:
        if conversion := spec.conversion:
            edges = [*conversion.thresholds, *(conversion.valid or ()), *conversion.missing]
            usual = [min(max(e + d, NO_VALUE), HIGHEST) for e in edges for d in (-1, 0, 1)]
            usual = usual if conversion.thresholds else [*usual, *range(-500, 9000, 400)]
        else:
            states = len(build.deployment.network[spec.variable].states)
            usual = [*range(states)] * 6 + [states]
        # The earlier rows have no extremes, so that averages stay among their thresholds.
        pools = (EXTREMES if rng.random() < 0.1 and n > count / 2 else usual for n in range(count))
        columns.append([rng.choice(pool) for pool in pools])
    return list(zip(*columns, strict=True))


def linked_sizes(builds, folder):
    """Return the flash of an image whose entry point is each agent's step."""
    sections = "-Os", "-ffunction-sections", "-fdata-sections"
    tool(folder, *CROSS["cortex-m0"], "-std=c99", *sections, "-c", "all.c")
    for build in builds:
        entry = f"{build.motes[0].agent.name}_step"
        tool(folder, "arm-none-eabi-ld", "--gc-sections", "-e", entry, "all.o", "-o", "image")
        yield int(re.search(r"\n\s*(\d+)", tool(folder, "size", "image"))[1])
