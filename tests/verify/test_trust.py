"""What `verify` must not take on trust: the sources, the pruning of sensors, and the platform."""

import os
import shutil
import signal

import numpy as np
import pytest
from click.testing import CliRunner

from mdrgen.check.simulate import simulate_output
from mdrgen.check.verify import verify_output
from mdrgen.check.verify.proof.pruning import check_pruning
from mdrgen.cli.main import main
from mdrgen.common.errors import CheckError, InputError
from mdrgen.project.compiler import compile_deployment
from mdrgen.project.deployment import load_deployment, problems
from mdrgen.project.output import check_output, write_output
from tests.support import run
from tests.verify.deployments import FIRE, ROOMS, compiled, edit, written


@pytest.fixture
def site(tmp_path):
    site = tmp_path / "site"
    (site / "models").mkdir(parents=True)
    (site / "models/fire.kb").write_text(FIRE)
    (site / "mdrgen.toml").write_text(f'model = "models/fire.kb"\n{ROOMS}')
    write_output(compile_deployment(load_deployment(site / "mdrgen.toml")), site / "build/c")
    return site


@pytest.mark.parametrize("check", [verify_output, simulate_output])
@pytest.mark.parametrize(
    ("file", "old", "new"), [("models/fire.kb", "= 0.1.", "= 0.3."), ("mdrgen.toml", "400]", "40]")]
)
def test_an_edited_source_fails_also_in_a_moved_project(site, check, file, old, new):
    moved = site.rename(site.with_name("moved"))
    edit(moved / file, old, new)
    with pytest.raises(CheckError, match=f"{file}: has changed since"):
        check(moved / "build/c")


@pytest.mark.slow
def test_new_line_ends_are_no_edit_and_a_folder_opens_alone(site, tmp_path):
    (site / "models/fire.kb").write_text(FIRE, encoding="utf-8-sig", newline="\r\n")
    assert simulate_output(site / "build/c", rounds=9).decisions == 18
    alone = shutil.copytree(site / "build/c", tmp_path / "alone")
    assert not any(tmp_path.name.encode() in path.read_bytes() for path in alone.iterdir())
    assert not check_output(compile_deployment(load_deployment(site / "mdrgen.toml")), alone)
    edit(site / "mdrgen.toml", "400]", "40]")
    assert verify_output(alone).agents == 2


CHAIN = """
variable cause.
variable near.
variable far.
variable other.
p(cause) = 0.000001.
cause -> near.
p(near | cause) = 0.9.
p(near | ~cause) = 0.
near -> far.
p(far | near) = 0.8.
p(far | ~near) = 0.1.
cause -> other.
p(other | cause) = 0.7.
p(other | ~cause) = 0.2.
"""
WATCH = '[[agents]]\nname = "watch"\ninfer = ["cause"]\nsensors = ["near", "far", "other"]'


@pytest.mark.parametrize(
    ("scene", "dropped"),
    [
        (("",), "smoke(hall)"),
        (("", CHAIN, WATCH), "other"),
        (("[sensors.near]\nfailure = 1e-9", CHAIN, WATCH), "far"),
    ],
    ids=["a peer's", "of a rare event", "behind one that can fail"],
)
def test_a_witness_that_was_wrongly_dropped_is_named(tmp_path, monkeypatch, scene, dropped):
    check_pruning(compiled(*scene), np.random.default_rng(0))
    relevant = problems._relevant

    def forgetful(*arguments):
        specs, trimmed = relevant(*arguments)
        return [spec for spec in specs if spec.variable != dropped], trimmed

    monkeypatch.setattr(problems, "_relevant", forgetful)
    with pytest.raises(CheckError, match="a fault in mdrgen") as caught:
        verify_output(written(compiled.__wrapped__(*scene), tmp_path))
    assert f"without {dropped}, which" in str(caught.value)


def test_verify_needs_no_resource_module(tmp_path):
    (tmp_path / "sitecustomize.py").write_text("import sys\nsys.modules['resource'] = None\n")
    path = os.pathsep.join([str(tmp_path), os.environ.get("PYTHONPATH", "")])
    done = run("verify", written(compiled(), tmp_path), env=os.environ | {"PYTHONPATH": path})
    assert done.returncode == 0, done.stderr


def test_without_posix_timers_the_system_is_blamed_and_not_the_c(tmp_path, monkeypatch):
    monkeypatch.delattr(signal, "setitimer")
    with pytest.raises(InputError, match="WSL"):
        verify_output(written(compiled(), tmp_path))


def test_click_is_told_not_to_expand_patterns(monkeypatch):
    seen = {}
    monkeypatch.setattr("click.Group.main", lambda *_, **options: seen.update(options))
    CliRunner().invoke(main, ["--help"])
    assert seen["windows_expand_args"] is False
