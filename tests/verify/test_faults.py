"""Faults planted in every place of a kind: whatever brute force finds wrong, the checks do too."""

import json
import re
from collections import Counter
from contextlib import ExitStack
from dataclasses import replace

import numpy as np
import pytest

from mdrgen.backend.codegen.manifest import manifest
from mdrgen.backend.table.arrange import arrangements
from mdrgen.backend.table.decode import decode
from mdrgen.backend.table.encode import packed
from mdrgen.check.verify import verify_output
from mdrgen.check.verify.folder import check_manifest
from mdrgen.check.verify.host import load_output
from mdrgen.check.verify.run import check_on_host
from mdrgen.common.errors import CheckError
from mdrgen.network.certify import certify
from mdrgen.project.compiler import compile_deployment
from mdrgen.project.deployment import load_deployment
from tests.common.oracle import Oracle, WrongError
from tests.common.random_models import random_model, write_deployment
from tests.common.stress import judge
from tests.verify.deployments import compiled, edit, written

RADIO = {"cost": 2, "loss": 0.05}
BACK_DOOR = 30_000
"""A sensor for which `NAME_state` flips one bit of the table, so that one build serves all."""


def with_solution(build, **changes):
    first, *rest = build.motes
    mote = replace(first, solution=replace(first.solution, **changes))
    return replace(build, motes=(mote, *rest))


def laid_out(seed, whole_bytes, folder):
    """Return a random model's oracle, and its build with the cells packed or in whole bytes."""
    model = random_model(seed)
    build = compile_deployment(load_deployment(write_deployment([model], RADIO, folder)))
    mote = build.motes[0]
    options = arrangements(decode(mote.solution.table, mote.problem), mote.problem)
    arranged = next(options)
    bits = arranged.layout.edge_bits
    table = packed(arranged, -(-bits // 8) * 8 if whole_bytes else bits)
    return Oracle(model, RADIO), with_solution(build, table=table)


def passes(check, *arguments):
    try:
        result = check(*arguments)
    except (CheckError, WrongError):
        return False
    return True if result is None else result


def flips(build, parent, bits):
    """Yield each bit, with a function that runs a check on C whose table has it flipped."""
    folder, name = written(build, parent), build.motes[0].agent.name
    source = folder / f"{name}.c"
    # Without MDR_ASSERT fewer flips are caught, and few end in a crash, which costs a new build.
    source.write_text("#undef MDR_ASSERT\n" + source.read_text().replace("static const", "static"))
    door = f"if (sensor == {BACK_DOOR}u) return {name}_table[raw >> 3] ^= 1 << (raw & 7);\n"
    size = len(build.motes[0].solution.table.data)
    edit(source, f"int {name}_state", f"static uint8_t {name}_table[{size}];\nint {name}_state")
    edit(source, "return (sensor <", door + "return (sensor <")
    with ExitStack() as stack:
        runners = stack.enter_context(load_output(folder, build))

        def attempt(check, bit):
            nonlocal runners
            runners[name].states(BACK_DOOR, np.array([bit]))
            outcome = passes(check, runners)
            if passes(runners[name].states, BACK_DOOR, np.array([bit])) is False:  # It crashed.
                runners = stack.enter_context(load_output(folder, build))
            return outcome

        for bit in bits:
            yield bit, lambda check, bit=bit: attempt(check, bit)


def brute_force(oracle, build):
    entry = manifest(build)["agents"][0]
    return lambda runners: judge(oracle, entry, runners[entry["name"]])


def flip_table_bits(oracle, build, folder, step):
    """Return how many flips each check passed, and how many it refused."""
    mote, counts = build.motes[0], Counter()
    table, right = mote.solution.table, brute_force(oracle, build)
    for bit, attempt in flips(build, folder, range(0, 8 * len(table.data), step)):
        data = bytearray(table.data)
        data[bit // 8] ^= 1 << bit % 8
        flipped = replace(table, data=bytes(data))
        if certificate := passes(certify, mote.problem, flipped):
            certified = with_solution(build, table=flipped, evidence=certificate)
            assert attempt(brute_force(oracle, certified)), f"the certifier misses bit {bit}"
        if verified := attempt(lambda runners: check_on_host(build, runners)):
            assert attempt(right), f"verify misses bit {bit}"
        counts["certified", bool(certificate)] += 1
        counts["verified", bool(verified)] += 1
    return counts


@pytest.mark.parametrize(
    ("seed", "whole_bytes"), [(257, False), (131, True), (383, False), (83, True)]
)
def test_a_flipped_bit_of_a_table_is_caught_or_harmless(tmp_path, seed, whole_bytes):
    counts = flip_table_bits(*laid_out(seed, whole_bytes, tmp_path), tmp_path, step=3)
    assert counts["certified", False] > counts["certified", True]
    assert counts["verified", False] > counts["verified", True]


def test_a_load_past_the_table_is_caught_though_it_changes_no_answer(tmp_path):
    _, build = laid_out(83, True, tmp_path)
    folder = written(build, tmp_path)
    edit(folder / "m83.c", "WINDOW_BYTES 1u", "WINDOW_BYTES 4u")
    edit(folder / "mdr_table.h", "return window;", "return window & 255u;")
    with pytest.raises(CheckError, match=r"(?s)crashes.*sizeof"):
        verify_output(folder)


def test_each_threshold_off_by_one_is_caught(tmp_path):
    build = compiled()
    folder = written(build, tmp_path)
    source = (folder / "lab.c").read_text()
    starts = list(re.finditer(r"(?<=[{,] )(-40000|125000|-1850|40000)\b", source))
    for start, step in zip(starts, [1, -1] * 3, strict=True):
        moved = source[: start.start()] + str(int(start[0]) + step) + source[start.end() :]
        (folder / "lab.c").write_text(moved)
        with (
            load_output(folder, build, ["lab"]) as runners,
            pytest.raises(CheckError, match="_state"),
        ):
            check_on_host(replace(build, motes=build.motes[:1]), runners)


def spoiled(value):
    """Yield copies of some JSON, each with one value changed."""
    if isinstance(value, dict):
        yield from (value | {key: new} for key in value for new in spoiled(value[key]))
    elif isinstance(value, list):
        for index, item in enumerate(value):
            yield from ([*value[:index], new, *value[index + 1 :]] for new in spoiled(item))
        yield [*value, 0]
    else:
        yield value + "x" if isinstance(value, str) else (value or 0) + 1


def test_each_value_of_the_manifest_is_checked(tmp_path):
    build = compiled()
    copies = list(spoiled(manifest(build)))
    assert len(copies) > 100
    for copy in copies:
        (tmp_path / "manifest.json").write_text(json.dumps(copy))
        with pytest.raises(CheckError, match="compile again"):
            check_manifest(tmp_path, build)
