"""Under a risk, `verify` checks each answer against the probability given that answer."""

from dataclasses import replace

import pytest

from mdrgen import CheckError, verify_output
from mdrgen.backend.table.encode import encodings
from mdrgen.network.certify import certify
from mdrgen.program.diagram import Diagram, Node, answer_ref
from tests.codegen.builds import build_of, solution_of
from tests.large.test_risk import rare_fault
from tests.verify.deployments import written


@pytest.mark.parametrize("few_paths", [True, False])
def test_a_confident_answer_that_is_mostly_wrong_is_found(tmp_path, monkeypatch, few_paths):
    """The table keeps its risk, so only the check of each answer can refuse it."""
    problem = rare_fault(alike=True)
    diagram = Diagram((Node(0, (answer_ref(0), answer_ref(1))),), ((0,), (250,)), 0)
    table = encodings(diagram, problem)[0]
    with monkeypatch.context() as unchecked:
        unchecked.setattr("mdrgen.network.certify.calibration._check", lambda *_: None)
        solution = replace(solution_of(problem, table), evidence=certify(problem, table))
    if not few_paths:
        monkeypatch.setattr("mdrgen.network.certify.sampled.checked_by_inference", lambda *_: False)
    with pytest.raises(CheckError, match=r"answers 0.98 for x=true, .* probability is 0.[12]"):
        verify_output(written(build_of({"a": (problem, solution)}), tmp_path))
