"""`verify` on the host: right C passes, and each kind of planted fault is caught."""

import json
import re
from dataclasses import replace

import pytest

from mdrgen.backend.table.decode import decode
from mdrgen.backend.table.encode import encodings
from mdrgen.check.verify import verify_output
from mdrgen.common.errors import CheckError, InputError
from tests.support import needs, run
from tests.verify.deployments import compiled, edit, spoil_both_forms, wrap_decide, written


@pytest.fixture
def folder(tmp_path):
    return written(compiled(), tmp_path)


def snapshot(folder):
    return {path.name: (path.stat().st_mtime_ns, path.read_bytes()) for path in folder.iterdir()}


def test_the_command_says_what_it_tried_and_writes_nothing(folder):
    before = snapshot(folder)
    done = run("verify", folder)
    assert done.returncode == 0, done.stderr
    assert f"all {36 * (36 + 1):,} combinations" in done.stdout
    assert "2 agents" in done.stdout
    assert snapshot(folder) == before


def test_the_command_exits_1_with_a_counter_example_in_the_users_names(folder):
    spoil_both_forms(folder, "hall", after="if (!status) result->p[0] = 127, result->p[1] = 128")
    done = run("verify", folder)
    assert done.returncode == 1
    assert "breaks its promise (bound 0.05)" in done.stderr
    assert re.search(r"temp\(\w+\)=(cold|warm|hot)", done.stderr)
    assert re.search(r"inference: .*P\(fire\(\w+\)=true\)", done.stderr)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("settings", "compiler"),
    [
        ("alarm = 0.7\nmargin = 0.05", "gcc"),
        pytest.param("bits = 16", "clang", marks=needs("clang")),
    ],
)
def test_right_c_passes_under_the_sanitizers(tmp_path, monkeypatch, settings, compiler):
    monkeypatch.setenv("CC", compiler)
    result = verify_output(written(compiled(settings), tmp_path), sanitize=True)
    assert [check.agents for check in result.tables] == [("lab", "hall")]
    assert result.raw_values > 0


def test_the_sanitizers_catch_what_changes_no_answer(folder):
    body = "volatile char b[2]; volatile int i = 2; b[i] = 0; return real(read, user, result);"
    wrap_decide(folder, "hall", body)
    with pytest.raises(CheckError, match="out of bounds"):
        verify_output(folder, sanitize=True)


def test_harmless_edits_pass(folder):
    edit(folder / "lab.c", "#include", "/* Reviewed. */\n#include <stdio.h>\n#include")
    wrap_decide(folder, "lab", 'puts("deciding"); return real(read, user, result);')
    assert verify_output(folder).agents == 2


@pytest.mark.parametrize(
    ("before", "after", "message"),
    [
        ("", "if (!status) result->p[1] ^= 1", "do not sum to 255"),
        ("", "if (!status && result->missing) *result = (hall_result){{255, 0}, 1}", "promise"),
        ("", "if (status == 3) *result = (hall_result){{255, 0}, 0}, status = 0", "are impossible"),
        ("reading = reading > 0 ? reading & 255 : reading", "", "MDR_BAD_READING"),
        ("reading = reading < -1 ? 0 : reading", "", "does not follow its table"),
    ],
)
def test_a_fault_in_both_forms_is_caught(folder, before, after, message):
    spoil_both_forms(folder, "hall", before, after)
    with pytest.raises(CheckError, match=f"(?s)^hall: .*{message}"):
        verify_output(folder)


@pytest.mark.parametrize(
    ("file", "old", "new", "message"),
    [
        ("mdr_walker.h", "missing = (uint8_t)", "missing = !", "missing wrongly"),
        ("mdr_convert.h", "<= raw", "< raw", "_state"),
        (
            "hall.c",
            "{ 40000",
            "{ 40001",
            r"40000\) gives temp\(hall\)=warm.* give temp\(hall\)=hot",
        ),
        ("hall.h", "SMOKE_HALL_TRUE 1", "SMOKE_HALL_TRUE 0", "must define hall_STATE_SMOKE_HALL"),
        ("hall.c", "#include", "oops\n#include", "does not build"),
        ("manifest.json", '"hot"', '"boiling"', r'states\[2\] is "boiling"'),
    ],
)
def test_a_planted_fault_is_caught(folder, file, old, new, message):
    edit(folder / file, old, new)
    with pytest.raises(CheckError, match=message):
        verify_output(folder)


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("return *(volatile mdr_status *)8;", "hall: the C crashes.*\n.*flame\\(hall\\)=dark"),
        ("for (;;) {}", "hall: the C does not return"),
        ("read(0, user); read(0, user); return real(read, user, result);", "a sensor twice"),
        ("(void)real; return MDR_IMPOSSIBLE;", "blocking and resumable"),
        ("read(99, user); return real(read, user, result);", "sensor that it does not have"),
        ("extern mdr_status nowhere(void); return nowhere();", "does not load:\n.*nowhere"),
    ],
)
def test_c_that_runs_wild_is_a_failed_check(folder, body, message):
    wrap_decide(folder, "hall", body)
    with pytest.raises(CheckError, match=message):
        verify_output(folder)


def test_a_wrong_table_is_caught_though_the_c_and_the_record_agree(tmp_path):
    """As if the search and the certifier had both gone wrong."""
    build = compiled("most_likely = true")
    mote = build.motes[0]
    diagram = decode(mote.solution.table, mote.problem)
    table = encodings(replace(diagram, answers=diagram.answers[::-1]), mote.problem)[0]
    wrong = replace(mote, solution=replace(mote.solution, table=table))
    with pytest.raises(CheckError, match=r"lab: the C breaks its promise \(most likely\)"):
        verify_output(written(replace(build, motes=(wrong, build.motes[1])), tmp_path))


def test_unguaranteed_output_is_held_to_its_recorded_error(tmp_path):
    build = compiled('search = "paper"')
    folder = written(build, tmp_path)
    recorded = json.loads((folder / "manifest.json").read_text())["agents"][0]["worst_error"]
    assert verify_output(folder).tables[0].host.worst_error == pytest.approx(recorded)

    mote = build.motes[0]
    modest = replace(mote.solution.certificate, worst_error=recorded / 2)
    wrong = replace(mote, solution=replace(mote.solution, evidence=modest))
    with pytest.raises(CheckError, match="recorded worst error"):
        verify_output(written(replace(build, motes=(wrong, build.motes[1])), tmp_path))


def test_a_missing_source_is_named(folder):
    (folder / "hall.c").unlink()
    with pytest.raises(CheckError, match=r"hall\.c: is missing"):
        verify_output(folder)


def test_a_missing_compiler_is_named(folder, monkeypatch):
    monkeypatch.setenv("CC", "no-such-cc -O2")
    with pytest.raises(InputError, match="CC names 'no-such-cc'"):
        verify_output(folder)
    monkeypatch.delenv("CC")
    monkeypatch.setenv("PATH", str(folder))
    with pytest.raises(InputError, match="install gcc or clang"):
        verify_output(folder)
