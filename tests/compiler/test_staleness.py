"""A folder is never taken for fresh when it is not, and `--check` and `verify` agree on that."""

import pytest

from mdrgen import (
    CheckError,
    check_output,
    compile_deployment,
    load_deployment,
    verify_output,
    write_output,
)


def site(folder, rare, usual):
    (folder / "m.kb").write_text(
        f"variable power: {rare}, {usual}.\np(power) = [0.1, 0.9].\nvariable s.\npower -> s.\n"
        f"p(s | power={rare}) = 0.02.\np(s | power={usual}) = 0.98.\n"
    )
    (folder / "m.toml").write_text(
        f'model = "m.kb"\nperiod = "1min"\nlongest_sleep = 1\nerrors = 0.1\n'
        f'lasts = {{ "power={rare}" = "20min" }}\n'
        '[[agents]]\nname = "a"\ninfer = "power"\nsensors = "s"\n'
    )
    return load_deployment(folder / "m.toml")


@pytest.mark.slow
def test_new_names_that_change_the_alarm_state_give_the_files_of_a_fresh_compile(tmp_path):
    out = tmp_path / "out"
    write_output(compile_deployment(site(tmp_path, "lost", "good")), out)
    renamed = site(tmp_path, "no", "yes")
    write_output(compile_deployment(renamed, reuse=out), out)
    assert check_output(compile_deployment(renamed), out) == []
    assert "spells of power=yes" in " ".join((out / "a.h").read_text().replace("*", "").split())


@pytest.mark.parametrize(("file", "comment"), [("m.toml", "# a note\n"), ("m.kb", "\n\n")])
def test_check_and_verify_agree_after_an_edit_that_changes_no_c(tmp_path, file, comment):
    out = tmp_path / "out"
    write_output(compile_deployment(site(tmp_path, "lost", "good")), out)
    (tmp_path / file).write_text((tmp_path / file).read_text() + comment)
    build = compile_deployment(load_deployment(tmp_path / "m.toml"), reuse=out)
    assert check_output(build, out) == [f"{tmp_path / file} has changed since the compile"]
    with pytest.raises(CheckError, match=f"{file}: has changed since"):
        verify_output(out)
    write_output(build, out)
    assert check_output(build, out) == [] and verify_output(out).agents == 1
