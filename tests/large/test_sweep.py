"""`mdrgen sweep`, as users run it."""

import json

import pytest

from mdrgen.common.errors import InputError
from mdrgen.network.formats import write_bif
from mdrgen.program.settings import Settings
from mdrgen.project.sweep import sweep
from tests.large.families import detectors
from tests.support import run


@pytest.fixture
def source(tmp_path):
    (tmp_path / "net.bif").write_text(write_bif(detectors(5, Settings()).network))
    return [tmp_path / "net.bif", "--infer", "x=true", "--sensors", "s0,s1,s2,s3,s4"]


def test_each_point_is_what_compile_gives(source, tmp_path):
    done = run("sweep", *source, "--bounds", "0.0001,0.1", "--json")
    ((refused, point),) = (one["points"] for one in json.loads(done.stdout)["sweeps"])
    assert done.returncode == 0 and "16" in refused["refusal"]
    run("compile", *source, "--bound", 0.1, "-o", tmp_path / "out")
    (agent,) = json.loads((tmp_path / "out" / "manifest.json").read_text())["agents"]
    assert point.pop("value") == 0.1
    assert point == pytest.approx({key: agent[key] for key in point}, abs=1e-3)


def test_the_table_has_a_row_for_each_usual_value(source):
    name, header, _, *rows = run("sweep", *source, "--alarm", 0.5).stdout.splitlines()
    assert name == "net"
    assert header.split() == ["margin", "bytes", "nodes", "reads", "cost", "guarantee"]
    assert [row.split()[0] for row in rows] == ["0", "0.01", "0.02", "0.05", "0.1"]


@pytest.mark.parametrize(
    ("options", "status", "words"),
    [
        (["--bounds", "0.1,wide"], 2, "expected numbers"),
        (["--bounds", "0.1", "--risks", "0.1"], 2, "only one of"),
        (["--bounds", "0.0001"], 1, "no value gave a table"),
    ],
)
def test_failures_name_their_cause(source, options, status, words):
    done = run("sweep", *source, *options)
    assert done.returncode == status and words in done.stderr


def test_more_risk_costs_less():
    points = list(sweep(detectors(7, Settings()), "risk", [0, 0.01, 0.1]))
    always, some, more = (point.solution.certificate for point in points)
    assert (always.guarantee, some.guarantee) == ("always", "risk-exact")
    assert always.expected_cost > some.expected_cost > more.expected_cost


@pytest.mark.parametrize(("key", "value"), [("margin", 0.1), ("risk", 1), ("bound", float("nan"))])
def test_a_value_that_makes_no_sense_is_refused(key, value):
    with pytest.raises(InputError, match=key):
        list(sweep(detectors(3, Settings()), key, [value]))
