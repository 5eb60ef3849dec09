"""No command deletes or overwrites a file that is not its own to replace."""

import shutil
from concurrent.futures import ThreadPoolExecutor, wait

import pytest
from click.testing import CliRunner

from mdrgen.cli.main import main
from mdrgen.project.output import check_output, write_output
from mdrgen.project.output.atomic import locked
from tests.output.test_folder import contents, fleet

MODEL = """
variable fire. variable leak. variable smoke.
p(fire) = 0.1. p(leak) = 0.2.
fire, leak -> smoke.
p(smoke | fire) = 0.9. p(smoke | ~fire, leak) = 0.5. p(smoke | ~fire, ~leak) = 0.1.
"""


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("a.kb", "b.kb"):
        (tmp_path / name).write_text(MODEL)


def mdrgen(line):
    return CliRunner().invoke(main, line.split(), catch_exceptions=False)


def compiled(model, infer, name, more=""):
    return mdrgen(f"compile {model} --infer {infer} --sensors smoke --name {name} -o src {more}")


def deployed(path, *names):
    blocks = "".join(f'[[agents]]\nname = "{name}"\ninfer = "fire"\n' for name in names)
    path.write_text(f'model = "a.kb"\n{blocks}')
    return mdrgen(f"compile {path.name} -o src")


@pytest.mark.parametrize(("model", "infer"), [("b.kb", "fire"), ("b.kb", "leak"), ("a.kb", "leak")])
@pytest.mark.parametrize("recorded", [True, False])
def test_another_job_may_not_take_over_a_folder(tmp_path, model, infer, recorded):
    compiled("a.kb", "fire", "fire")
    if not recorded:  # As in a folder of release 0.1.
        (tmp_path / "src/mdrgen-sources.json").unlink()
    before = contents(tmp_path / "src")
    done = compiled(model, infer, "other")
    assert done.exit_code == 2 and "fire.c, fire.h" in done.stderr
    assert contents(tmp_path / "src") == before
    for name in done.stderr.split("first delete ")[1].strip().split(", "):
        (tmp_path / "src" / name).unlink()
    assert compiled(model, infer, "other").exit_code == 0


def test_another_deployment_of_one_model_may_not_either(tmp_path):
    deployed(tmp_path / "one.toml", "x", "y")
    assert deployed(tmp_path / "two.toml", "x").exit_code == 2


def test_agents_that_leave_are_removed_and_listed(tmp_path):
    deployed(tmp_path / "one.toml", "x", "y")
    done = deployed(tmp_path / "one.toml", "z")
    assert done.exit_code == 0 and "y.c" in done.stdout
    assert not (tmp_path / "src/y.c").exists()
    shutil.rmtree(tmp_path / "src")
    compiled("a.kb", "fire", "old")
    assert "old.c, old.h" in compiled("a.kb", "fire", "new").stdout


@pytest.mark.parametrize("name", ["fire.c", "mdr.h", "manifest.json"])
def test_a_hand_written_file_at_a_generated_name_is_kept(tmp_path, name):
    compiled("a.kb", "fire", "fire")
    (tmp_path / "src" / name).write_text("/* mine */")
    assert compiled("a.kb", "fire", "fire").exit_code == 2
    assert (tmp_path / "src" / name).read_text() == "/* mine */"


@pytest.mark.parametrize("path", ["a.bif", "none/../a.bif", "link.bif"])
def test_no_input_is_overwritten(tmp_path, path):
    mdrgen("export a.kb -o a.bif")
    (tmp_path / "link.bif").symlink_to("a.bif")
    before = contents(tmp_path)
    assert compiled("a.bif", "fire", "fire", f"--depfile {path}").exit_code == 2
    assert mdrgen(f"export a.bif -o {path}").exit_code == 2
    assert contents(tmp_path) == before


def test_a_second_writer_waits_for_the_first(tmp_path):
    with ThreadPoolExecutor() as pool:
        with locked(tmp_path / "src"):
            second = pool.submit(write_output, fleet("a"), tmp_path / "src")
            assert not wait([second], timeout=0.5).done
            assert contents(tmp_path / "src") == {}
        second.result()
    assert check_output(fleet("a"), tmp_path / "src") == []
