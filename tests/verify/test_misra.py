"""cppcheck's MISRA C:2012 addon finds only the deviations that docs/c-api.md explains."""

import json
import random
import re
import subprocess
import sys
from pathlib import Path

import pytest

from mdrgen.program.sensors import Conversion
from tests.codegen.builds import build_of, renamed, tool, write_sources
from tests.codegen.step_cases import derived_build, mixed_build, tree_build, write_all
from tests.support import ROOT, needs
from tests.table.diagrams import PROMISES, every_table, random_case, scored_case


def broken_rules(folder, sources):
    """`--addon=misra` drops findings, so the addon is run by itself on cppcheck's dumps."""
    roots = [Path("/usr/lib"), Path("/usr/share"), Path("/usr/local/share")]
    patterns = ["[Cc]ppcheck/addons/misra.py", "*/cppcheck/addons/misra.py"]
    addon = next(path for root in roots for pattern in patterns for path in root.glob(pattern))
    # With a -D, cppcheck checks the one configuration that a compiler would see.
    options = ["--std=c99", "--platform=unix32", "-DMDR_DIRECTORY_IN_CODE=1"]
    tool(folder, "cppcheck", "-q", "--dump", *options, *sources)
    command = [sys.executable, addon, "--cli", *(f"{source}.dump" for source in sources)]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
    assert "Traceback" not in done.stderr, done.stderr
    findings = [json.loads(line) for line in done.stdout.splitlines() if '"errorId"' in line]
    return {f["errorId"].removeprefix("c2012-"): f"{f['file']}:{f['linenr']}" for f in findings}


@pytest.mark.slow
@needs("cppcheck")
def test_every_layout_keeps_to_the_listed_deviations(tmp_path):
    cases = {}
    for seed in range(len(PROMISES)):
        problem, diagram = random_case(seed)
        for table in every_table(diagram, problem, random.Random(seed)):
            cases.setdefault(seed, (problem, table))
            cases.setdefault(
                (table.layout.summed, table.layout.edge_bits % 8 == 0), (problem, table)
            )
    problem, _, table = scored_case(5)
    cases["scored"] = problem, table
    assert len(cases) == len(PROMISES) + 5, "each promise; each directory and width"
    agents = {f"a{i}": (renamed(p, f"_{i}"), table) for i, (p, table) in enumerate(cases.values())}
    write_sources(build_of(agents, {"v0_0": Conversion((5,), (0, 1), valid=(-3, 99))}), tmp_path)

    steps = [tree_build(0, 3), tree_build(0, 10), mixed_build(1), *map(derived_build, (0, 1, 3))]
    write_all(steps, tmp_path)
    names = [*agents, *(build.motes[0].agent.name for build in steps)]

    page = (ROOT / "docs" / "c-api.md").read_text()
    listed = set(re.findall(r"^\| (\d+\.\d+) \|", page, re.MULTILINE))
    found = broken_rules(tmp_path, [f"{name}.c" for name in names])
    assert {rule: place for rule, place in found.items() if rule not in listed} == {}
    assert listed <= set(found), "the page lists a deviation that is gone"
