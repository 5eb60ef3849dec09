"""Prints the trees of the WetGrass example, which are the paper's Figure 2(b)."""

from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.paper.runs import LABELS
from mdrgen.project.compiler import compile_deployment
from mdrgen.project.deployment import load_deployment
from mdrgen.project.output import write_output
from mdrgen.report import tree_text

EXAMPLE = Path(__file__).resolve().parents[2] / "examples" / "wet_grass" / "mdrgen.toml"


def print_wet_grass() -> None:
    for search, overrides in (("paper", {"search": "paper"}), ("default", {})):
        build = compile_deployment(load_deployment(EXAMPLE, overrides))
        solution = build.motes[0].solution
        assert solution
        shown = solution.certificate
        print(
            f"The {LABELS[search]}: {shown.leaves} leaves, {shown.expected_reads:.2f} reads on "
            f"average, worst error {shown.worst_error:.3f}.\n"
        )
        with TemporaryDirectory() as folder:
            write_output(build, Path(folder))
            print(f"```text\n{tree_text(folder)}\n```\n")
