"""An agent's `rules` are certified as they stand."""

import pytest

from mdrgen import compile_deployment, load_deployment
from mdrgen.common.errors import InputError, PromiseError

MODEL = """
variable leak. variable wet: yes, no. variable hum.
p(leak) = 0.2.
leak -> wet. p(wet | leak) = [0.9, 0.1]. p(wet | ~leak) = [0.2, 0.8].
leak -> hum. p(hum | leak) = 0.7. p(hum | ~leak) = 0.4.
"""
TOML = """
model = "m.kb"
errors = 0.4
[[agents]]
name = "a"
infer = ["leak"]
sensors = ["hum", "wet"]
reference_sensors = ["wet"]
rules = [
    { step = 1, read = "wet", then = [2, 3] },
    { step = 2, read = "hum", then = [3, 4] },
    { step = 3, answer = false },
    { step = 4, answer = true },
]
"""


def loaded(folder, old="", new="", **overrides):
    assert old in TOML
    (folder / "m.kb").write_text(MODEL)
    (folder / "d.toml").write_text(TOML.replace(old, new))
    return load_deployment(folder / "d.toml", overrides)


def test_rules_get_exact_rates_though_a_cheaper_table_exists(tmp_path):
    solution = compile_deployment(loaded(tmp_path)).motes[0].solution
    assert solution.strategy == "rules"
    assert solution.certificate.error_rates == pytest.approx((0.2 * 0.4, 1 - 0.9 * 0.7))
    assert solution.certificate.expected_cost == pytest.approx(1 + 0.2 * 0.9 + 0.8 * 0.2)


def test_a_step_with_no_branch_for_silence_gives_no_answer_which_counts_as_wrong(tmp_path):
    deployment = loaded(tmp_path, "[[agents]]", "[sensors.hum]\nfailure = 0.04\n[[agents]]")
    rates = compile_deployment(deployment).motes[0].solution.certificate.error_rates
    assert rates == pytest.approx((0.2 * (0.04 + 0.96 * 0.4), 1 - 0.9 * 0.96 * 0.7))


def test_rules_that_miss_the_promise_are_refused(tmp_path):
    with pytest.raises(PromiseError, match=r"`rules` do not keep the promise.* 0\.37"):
        compile_deployment(loaded(tmp_path, "0.4", "0.3"))


@pytest.mark.parametrize(
    ("override", "sensors"), [({"errors": 0.3}, ("hum", "wet")), ({"bound": 0.1}, ("wet",))]
)
def test_another_promise_is_searched_for(tmp_path, override, sensors):
    deployment = loaded(tmp_path, **override)
    assert deployment.agents[0].sensors == sensors
    assert "`rules` are not used" in deployment.notes[0]
    assert compile_deployment(deployment).motes[0].solution.strategy != "rules"


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("[3, 4]", "[3, 5]", "there is no step 5"),
        ("[3, 4]", "[3, 1]", "leads back to itself"),
        ("[3, 4]", "[3]", "each of the 2 states of hum"),
        ('read = "hum"', 'read = "wet"', "reads wet again"),
        ('read = "hum"', 'read = "leak"', "not one of the agent's own sensors"),
        ("step = 4", "step = 3", "there are two steps 3"),
        ("answer = true", "answer = true, sleep = 2", "need a model with time"),
        ('reference_sensors = ["wet"]', 'reference_sensors = ["leak"]', "not one of the agent's"),
    ],
)
def test_broken_rules_are_named(tmp_path, old, new, message):
    with pytest.raises(InputError, match=message):
        loaded(tmp_path, old, new)
