"""`verify` where the readings cannot be listed, under a risk, and at the smallest sizes."""

from dataclasses import replace

import numpy as np
import pytest

from mdrgen.backend.table.decode import decode
from mdrgen.backend.table.encode import encodings
from mdrgen.check.verify import verify_output
from mdrgen.check.verify.proof.checker import allowed_silence, complete
from mdrgen.check.verify.readings import UNREAD, all_paths, edge_paths, path_count
from mdrgen.common.errors import CheckError
from mdrgen.network.model.network import Network, Variable
from mdrgen.network.problem.problem import Problem, Sensor
from mdrgen.network.problem.reference import draw
from mdrgen.program.diagram import DiagramBuilder
from mdrgen.program.settings import Settings, Target
from mdrgen.program.walk import walk
from mdrgen.project.build import with_solution
from mdrgen.project.compiler import solve
from tests.codegen.builds import best_build
from tests.support import needs, random_problem
from tests.verify.deployments import COURT, WITNESSES, compiled, written


def with_diagram(build, diagram):
    """The build, with its certificate kept and its table replaced."""
    solution = build.motes[0].solution
    wrong = replace(solution, table=encodings(diagram, build.motes[0].problem)[0])
    return replace(build, motes=tuple(with_solution(mote, wrong) for mote in build.motes))


@pytest.mark.slow
@needs("arm-none-eabi-gcc")
def test_past_enumeration_it_says_what_it_tried(tmp_path):
    build = compiled("", WITNESSES, COURT)
    result = verify_output(written(build, tmp_path), "cortex-m0")
    host = result.tables[0].host
    assert all(word in host.method for word in ("edges", "samples", "adversarial"))
    assert host.worst_error == pytest.approx(build.motes[0].solution.certificate.worst_error)
    assert "edges and" in result.on_target[0].coverage.method


def test_the_adversary_finds_what_samples_cannot(tmp_path):
    """A table that never alarms is wrong only where all but one of 40 sensors alternate."""
    tables = np.array([[[0.75, 0.25], [0.25, 0.75]], [[0.25, 0.75], [0.75, 0.25]]])
    sensors = [Variable(f"s{i}", ("off", "on"), ("cause",), tables[i % 2]) for i in range(40)]
    network = Network.of([Variable("cause", ("no", "yes"), (), np.array([1, 1e-18])), *sensors])
    readable = tuple(Sensor(sensor.name) for sensor in sensors)
    problem = Problem(network, {}, (Target("cause", 1),), readable, (), Settings(alarm=0.5))
    builder = DiagramBuilder()
    never = best_build(problem, builder.finish(builder.answer((0,))))
    with pytest.raises(CheckError, match=r"breaks its promise \(alarm 0.5\)"):
        verify_output(written(never, tmp_path))


@pytest.mark.slow
@pytest.mark.parametrize("scene", [(), (WITNESSES, COURT)], ids=["listed", "sampled"])
def test_a_risk_is_held_in_each_situation(tmp_path, scene):
    build = compiled("alarm = 0.6\nrisk = 0.02", *scene)
    rates = verify_output(written(build, tmp_path)).tables[0].host.failure_rates
    assert 0 < max(rates) < 0.025
    if not scene:
        assert rates == pytest.approx(build.motes[0].solution.certificate.failure_rates)

    mote = build.motes[0]
    diagram = decode(mote.solution.table, mote.problem)
    never = with_diagram(build, replace(diagram, answers=((0,),) * len(diagram.answers)))
    with pytest.raises(CheckError, match=r"risk 0.02\) .* when the alarm for .* is due"):
        verify_output(written(never, tmp_path))


@needs("avr-gcc")
def test_agents_that_read_nothing_or_infer_nothing(tmp_path):
    agents = """
        [sensors."says(W)"]
        thresholds = [3]
        [individuals]
        witness = ["ann"]
        [[agents]]
        name = "alone"
        infer = ["cause"]
        peers = []
        [[agents]]
        name = "server"
        sensors = ["says(ann)"]
    """
    result = verify_output(written(compiled("", WITNESSES, agents), tmp_path), "avr")
    assert [check.agents for check in result.tables] == [("alone",)]
    assert result.agents == 2
    assert result.raw_values > 0


@pytest.mark.parametrize("seed", range(5))
def test_completed_paths_cover_the_diagram_and_keep_replies_whole(seed):
    problem = random_problem(seed, sensors=5, zeros=0, silence=True, peers=2)
    diagram = decode(solve(problem).table, problem)
    paths = all_paths(diagram, 5)
    assert len(np.unique(paths, axis=0)) == path_count(diagram)
    assert len(edge_paths(diagram, 5)) == sum(len(node.children) for node in diagram.nodes)

    filling = draw(problem, len(paths), np.random.default_rng(seed))
    assert allowed_silence(problem, filling).all()
    readings = complete(problem, paths, filling)
    assert (walk(diagram, readings).read == (paths != UNREAD)).all()
    assert allowed_silence(problem, readings).sum() >= solve(problem).certificate.leaves
