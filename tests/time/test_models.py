"""Models with time: `previous` in schemata, `[lasts]`, and GeNIe's temporal plates."""

from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest

import mdrgen
from mdrgen.network.model.chains import closed_classes, stationary
from mdrgen.project.deployment.fingerprint import fingerprint
from tests.common.posed import problems
from tests.common.time_models import random_time_model
from tests.support import run

FIRE = """
variable fire. previous fire -> fire.
p(fire | previous fire) = {stay}. p(fire | ~previous fire) = {start}.
variable smoke. fire -> smoke. p(smoke | fire) = 0.9. p(smoke | ~fire) = 0.1.
"""

LEAK = """
variable leak: none, drip, burst. p(leak) = [0.9, 0.08, 0.02].
variable wet. leak -> wet.
p(wet | leak=none) = 0.1. p(wet | leak=drip) = 0.6. p(wet | leak=burst) = 0.9.
"""


def deployment(folder, model, infer="fire", top="", agent="errors = 0.2", sensors="smoke"):
    (folder / "model.kb").write_text(model)
    block = f'[[agents]]\nname = "mote"\ninfer = ["{infer}"]\nsensors = ["{sensors}"]\n{agent}\n'
    (folder / "site.toml").write_text(f'model = "model.kb"\n{top}\n{block}')
    return mdrgen.load_deployment(folder / "site.toml")


def test_a_query_uses_the_long_run(tmp_path):
    (tmp_path / "fire.kb").write_text(FIRE.format(stay=0.96, start=0.01))
    assert "0.2000" in run("query", tmp_path / "fire.kb", "--infer", "fire").stdout
    assert (
        "0.6923"
        in run("query", tmp_path / "fire.kb", "--infer", "fire", "--given", "smoke=true").stdout
    )


def test_a_temporal_plate_is_a_model_with_time():
    assert (
        "0.2000" in run("query", Path(__file__).with_name("plate.xdsl"), "--infer", "worn").stdout
    )


def test_a_plate_node_with_no_id_is_refused_at_its_line(tmp_path):
    plate = Path(__file__).with_name("plate.xdsl").read_text()
    (tmp_path / "bad.xdsl").write_text(plate.replace('id="noise"', ""))
    with pytest.raises(mdrgen.InputError, match=r"bad.xdsl:\d"):
        mdrgen.read_network(tmp_path / "bad.xdsl")


def test_other_promises_remember_nothing(tmp_path):
    site = deployment(tmp_path, FIRE.format(stay=0.96, start=0.01), agent="bound = 0.01")
    (mote,) = mdrgen.compile_deployment(site).motes
    assert mote.solution.certificate.long_run is None
    assert mote.solution.certificate.expected_reads == 1


def test_a_variable_called_previous_keeps_working(tmp_path):
    model = FIRE.split("variable smoke.")[1].replace("fire", "previous")
    site = deployment(tmp_path, f"variable previous. p(previous) = 0.3. variable smoke. {model}",
                      "previous")  # fmt: skip
    assert mdrgen.posterior(site.network, ["smoke"])[1] == pytest.approx(0.34)
    assert not next(problems(site)).remembers


@pytest.mark.parametrize(
    ("stay", "start", "cause"),
    [
        (1, 0, "no single long-run distribution: fire=false never ends"),
        (1, 0.1, "fire=true never ends, and fire=false never starts"),
        (0.9, 0, "fire=true never starts"),
    ],
)
def test_a_model_with_no_long_run_is_refused(tmp_path, stay, start, cause):
    with pytest.raises(mdrgen.InputError, match=cause):
        deployment(tmp_path, FIRE.format(stay=stay, start=start))


def test_lasts_keeps_the_prior_and_gives_the_durations(tmp_path):
    top = 'period = "10s"\n[lasts]\n"leak=drip" = "1h"\n"leak=burst" = "20min"'
    network = deployment(tmp_path, LEAK, "leak", top, sensors="wet").network
    moves = np.asarray(network["leak"].table)
    assert np.array([0.9, 0.08, 0.02]) @ moves == pytest.approx([0.9, 0.08, 0.02])
    assert 10 / (1 - moves.diagonal()[1:]) == pytest.approx([3600, 1200])


@pytest.mark.parametrize(
    ("top", "agent", "cause"),
    [
        ('[lasts]\n"leak=drip" = "1h"', "", "needs the length of a round"),
        ('period = "10s"\n[lasts]\n"leak=drip" = "5s"', "", "shorter than the period"),
        ('period = "10s"\n[lasts]\n"wet=true" = "1h"', "", "only a root"),
        ('period = "10s"\n[lasts]\n"leak=flood" = "1h"', "", "flood"),
        ('period = "10s"\n[lasts]\n"leak=none" = "20s"', "", "less than one round"),
        ('period = "ten"', "", "period"),
        ('period = "10s"', 'longest_sleep = "1s"', "shorter than the period"),
        ('period = "1ms"', 'longest_sleep = "1d"', "over the limit"),
        ("", 'longest_sleep = "1h"', "needs the length of a round"),
    ],
)
def test_bad_times_are_refused(tmp_path, top, agent, cause):
    with pytest.raises(mdrgen.InputError, match=cause) as error:
        deployment(tmp_path, LEAK, "leak", top, f"accuracy = 0.9\n{agent}", "wet")
    assert "site.toml" in str(error.value)


def test_too_many_joint_states_are_refused_before_any_search(tmp_path):
    names = [f"cause{index}" for index in range(30)]
    model = "".join(FIRE.split("variable smoke")[0].replace("fire", name) for name in names)
    model = model.format(stay=0.9, start=0.01)
    for index, (one, other) in enumerate(pairwise(names)):
        model += f"variable s{index}. {one}, {other} -> s{index}. p(s{index} | {one}) = 0.9. "
        model += f"p(s{index} | ~{one}, {other}) = 0.8. p(s{index} | ~{one}, ~{other}) = 0.1.\n"
    with pytest.raises(mdrgen.InputError, match="limit of 256 joint states"):
        list(problems(deployment(tmp_path, model, "cause0", sensors="s*")))


def test_models_that_differ_only_in_time_do_not_share_a_table(tmp_path):
    prints = {
        fingerprint(next(problems(deployment(tmp_path, FIRE.format(stay=stay, start=start)))))
        for stay, start in [(0.96, 0.01), (0.6, 0.1)]
    }
    assert len(prints) == 2


def test_the_long_run_keeps_its_digits_for_rare_states():
    moves = np.kron(random_time_model(0, 2).moves, [[1 - 1e-13, 1e-13], [0.5, 0.5]])
    (members,) = closed_classes(moves)
    assert stationary(moves, members)[1::2].sum() == pytest.approx(2e-13, rel=1e-9, abs=0)


def test_a_given_effect_of_something_that_changes_is_refused(tmp_path):
    model = FIRE.format(stay=0.9, start=0.01)
    model += "variable hot. fire -> hot. p(hot | fire) = 0.8. p(hot | ~fire) = 0.3."
    with pytest.raises(mdrgen.InputError, match=r"hot is given.*depends on fire, which changes"):
        list(problems(deployment(tmp_path, model, top="[given]\nhot = true")))
