"""Deployments on plain networks: the order of states, events, and patterns in names."""

import numpy as np
import pytest

from mdrgen.common.errors import InputError
from mdrgen.network.formats import write_bif
from mdrgen.network.model.inference import posterior
from mdrgen.network.model.network import Count, Network, Variable
from mdrgen.program.settings import Target
from mdrgen.project.deployment import load_deployment, network_deployment
from mdrgen.project.deployment.states import false_first

SEEN = np.array([[0.9, 0.1], [0.3, 0.7]])
NETWORK = Network.of(
    [
        Variable("leak", ("Yes", "No"), (), np.array([0.2, 0.8])),
        Variable("wet_a", ("TRUE", "FALSE"), ("leak",), SEEN),
        Variable("wet_b", ("TRUE", "FALSE"), ("leak",), SEEN),
        Variable("wet_b_spare", ("up", "down"), ("leak",), SEEN),
        Variable("level(a, b)", ("3", "1", "7"), ("leak",), np.array([[0.1, 0.2, 0.7]] * 2)),
        Variable("x=y", ("0", "1"), ("leak",), SEEN),
    ]
)


def test_false_comes_first_and_keeps_its_meaning():
    both = Variable("both", ("false", "true"), ("wet_a", "wet_b_spare"), Count(2, ((0,), (0,))))
    before = Network.of([*NETWORK, both])
    after = false_first(before)
    assert (after["leak"].states, after["wet_a"].states) == (("No", "Yes"), ("FALSE", "TRUE"))
    assert after["level(a, b)"].states == ("3", "1", "7")
    assert after["wet_a"].table is after["wet_b"].table
    names = ["leak", "wet_b", "both", "level(a, b)"]
    assert posterior(after, names) == pytest.approx(posterior(before, names)[::-1, ::-1])


@pytest.mark.parametrize(
    ("infer", "settings", "target"),
    [
        ("leak", {}, Target("leak")),
        ("leak = yes", {}, Target("leak", 1)),
        ("leak", {"alarm": 0.5}, Target("leak", 1)),
        ("x=y", {"alarm": 0.5}, Target("x=y", 1)),
        ("x=y=0", {}, Target("x=y", 0)),
        ("level(a,b)", {"alarm": np.float64(0.5)}, Target("level(a, b)")),
        ("level(A,B)=1", {}, Target("level(a, b)", 1)),
    ],
)
def test_what_is_inferred(infer, settings, target):
    assert network_deployment(NETWORK, [infer], ["wet_a"], **settings).agents[0].targets == (
        target,
    )


@pytest.mark.parametrize(
    ("infer", "options", "cause"),
    [
        ("wet_b_spare", {"alarm": 0.5}, "wet_b_spare=up or wet_b_spare=down"),
        ("Leak", {}, "did you mean 'leak'"),
        ("dry_{R}", {}, "matches no variable"),
        ("leak", {"bond": 0.1}, "did you mean 'bound'"),
        ("leak", {"given": ["wet_b"]}, "wet_b=STATE"),
        ("leak", {"given": ["wet_b=true", "wet_b=false"]}, "impossible"),
    ],
)
def test_mistakes(infer, options, cause):
    with pytest.raises(InputError, match=cause):
        network_deployment(NETWORK, [infer], ["wet_a"], **options)


@pytest.mark.parametrize("settings", [{"joint": True}, {"alarm": 0.5}])
def test_too_many_outputs_are_refused(settings):
    coins = Network.of(Variable(f"c{i}", ("no", "yes"), (), SEEN[0]) for i in range(33))
    with pytest.raises(InputError, match="limit"):
        network_deployment(coins, ["c{I}"], [], **settings)


def test_templates_and_thresholds_on_a_network_file(tmp_path):
    (tmp_path / "2 pipes.bif").write_text(write_bif(NETWORK))
    (tmp_path / "site.toml").write_text("""
        model = "2 pipes.bif"
        individuals.pipe = ["a", "b"]
        given = { "level(a,b)" = 7, "x=y" = true }
        sensors."wet_{P}" = { thresholds = 5, column = "{P}.wet" }
        sensors.wet_a.states = ["true", "false"]
        sensors.wet_b.states = ["false", "true"]
        agents = [{ each = "P in pipe", name = "{P}", infer = "leak", sensors = "wet_{P}" }]
    """)
    site = load_deployment(tmp_path / "site.toml")
    assert site.given == {"level(a, b)": 2, "x=y": 1}
    specs = [(spec.owner, spec.column, spec.conversion.states) for spec in site.sensors.values()]
    assert specs == [("a", "a.wet", (1, 0)), ("b", "b.wet", (0, 1))]
    alone = network_deployment(tmp_path / "2 pipes.bif", ["leak"], ["wet_a"])
    assert (alone.agents[0].name, alone.model_name) == ("mote_2_pipes", "2 pipes.bif")
