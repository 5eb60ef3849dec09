"""`verify`, `replay`, `explain`, `diff` and `simulate` on a mote that has no model."""

import json
from dataclasses import replace

import msgspec
import pytest
import tomlkit

import mdrgen
from tests.codegen.test_explain import traces
from tests.deployment.test_fitted import FIGURES, TEXT
from tests.logs.samples import write_log
from tests.support import needs, run
from tests.verify.deployments import wrap_step

pytestmark = needs("gcc")


def compiled(folder, text=TEXT, figures=FIGURES, **settings):
    path = folder.with_suffix(".toml")
    path.write_text(text)
    deployment = mdrgen.load_deployment(path)
    if figures:
        figures = figures.of(deployment.fitted_program(deployment.agents[0]).digest)
        table = {key: value for key, value in msgspec.to_builtins(figures).items() if value}
        path.write_text(text + tomlkit.dumps({"agents": {"measured": table}}))
    mdrgen.write_output(mdrgen.compile_deployment(mdrgen.load_deployment(path, settings)), folder)
    return folder


@pytest.fixture(scope="module")
def room(tmp_path_factory):
    return compiled(tmp_path_factory.mktemp("fitted") / "room")


def log_of(folder, *spells):
    """Each spell is (light, label, a number of blocks of 8 rows), so no sleep outlasts it."""
    rows = [(light, "", label) for light, label, blocks in spells for _ in range(8 * blocks)]
    columns = dict(zip(["light", "door", "busy"], zip(*rows, strict=True), strict=True))
    return write_log(folder / "l.csv", columns)


def test_verify_claims_no_promise(room):
    done = run("verify", room)
    assert done.returncode == 0, done.stderr
    assert "equals its design" in done.stdout
    assert "decides from the other inputs while one of these is dead: light" in done.stdout
    assert not any(word in done.stdout for word in ("keeps", "no wrong", "certified", "inference"))


@needs("arm-none-eabi-gcc")
def test_both_calls_run_on_a_processor_and_wrong_c_is_found(tmp_path):
    folder = compiled(tmp_path / "room", bound=0.05)
    result = mdrgen.verify_output(folder, "cortex-m0")
    assert [check.call for check in result.on_target] == ["NAME_decide", "NAME_step"]
    assert (result.tables[0].guarantee, result.tables[0].host.worst_error) == ("none", None)
    wrap_step(folder, "room", value="raw -= raw == 3000")
    with pytest.raises(mdrgen.CheckError, match=r"(?s)does not follow its table.*light=3000"):
        mdrgen.verify_output(folder)


def test_replay_stands_beside_the_measured_figures(room, tmp_path):
    log = log_of(tmp_path, (0, "no", 3), (400, "yes", 1))
    (agent,) = json.loads(run("replay", room, log, "--json").stdout)["agents"]
    (score,) = agent["scores"]
    from_a_model = [agent[key] for key in ("promise_kept", "failures", "outside_model")]
    from_a_model += [score["model_agreement"], score["classes"][0]["model_rows"]]
    assert (agent["passed"], agent["guarantee"], set(from_a_model)) == (True, "measured", {None})
    assert (agent["cost"], agent["expected_cost"]) == (33 * 7 / 32, 10.5)
    assert [own["expected_recall"] for own in score["classes"]] == [0.92, 0.88]
    assert (score["balanced_accuracy"], score["measured_range"]) == (1, [0.8, 0.95])
    printed = run("replay", room, log).stdout
    assert "in a range of 80.00% to 95.00%" in printed
    assert not any(word in printed for word in ("predicted", "model", "promise"))


@pytest.mark.parametrize(
    ("spells", "passes"),
    [
        ([(0, "no", 1), (400, "yes", 3), (0, "yes", 2)], True),
        ([(0, "no", 1), (400, "yes", 1), (0, "yes", 1)], False),
        ([(400, "yes", 3), (0, "yes", 1)], True),
        ([(400, "yes", 1), (0, "yes", 1)], False),
        ([(0, "", 2)], True),
    ],
    ids=["at the low end", "below it", "one class, fair", "one class, poor", "no labels"],
)
def test_a_log_below_the_range_fails(room, tmp_path, spells, passes):
    (agent,) = mdrgen.replay_log(room, log_of(tmp_path, *spells)).agents
    assert agent.passed == passes
    assert passes or "below the 80.00%" in agent.reasons[0]


def test_usual_gaps_are_excused_and_a_mote_with_no_figures_expects_nothing(room, tmp_path):
    log = log_of(tmp_path, (0, "no", 9), ("", "no", 1))
    assert "no answer on 8 of 80 rows" in mdrgen.replay_log(room, log).agents[0].reasons[0]
    gappy = compiled(tmp_path / "gappy", figures=replace(FIGURES, unanswered=0.06))
    assert mdrgen.replay_log(gappy, log).passed
    done = run("replay", compiled(tmp_path / "bare", figures=None), log_of(tmp_path, (0, "yes", 1)))
    assert done.returncode == 0
    assert not any(word in done.stdout for word in ("predicted", "measured"))


def test_explain_gives_reasons_and_no_probabilities(room, tmp_path):
    (trace,) = traces(tmp_path, [(mdrgen.read_output(room), [(-(2**31), 0)])])
    printed = run("explain", room, trace).stdout
    assert "answered busy=yes" in printed
    assert "light gave no reading; door is open." in printed
    assert "P(" not in printed
    assert "test door: open -> " in run("explain", room).stdout


def test_diff_lists_a_threshold_and_simulate_points_to_replay(room, tmp_path):
    moved = compiled(tmp_path / "moved", TEXT.replace("300]", "301]"))
    difference = mdrgen.diff_outputs(room, moved)
    assert "room" in difference.reflash
    assert "thresholds of light" in [change.what for change in difference.changes]
    done = run("simulate", room)
    assert (done.returncode, "mdrgen replay" in done.stderr) == (2, True)
