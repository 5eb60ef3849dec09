"""Who pushes and who asks, and what the manifest and the folder say of it."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest

from mdrgen.backend.codegen import render
from mdrgen.backend.radio.policy import needed_requests, policy
from mdrgen.backend.table.encode import encodings
from mdrgen.common import limits
from mdrgen.common.errors import InputError
from mdrgen.network.model.network import Network, Variable
from mdrgen.network.problem.problem import Peer, Problem, Sensor
from mdrgen.program.diagram import IMPOSSIBLE, Diagram, DiagramBuilder, Node, answer_ref
from mdrgen.program.sensors import SensorSpec
from mdrgen.program.settings import Agent, Radio, Settings, Target
from mdrgen.project.deployment.deployment import Deployment
from mdrgen.project.output import write_output
from tests.codegen.builds import solution_of
from tests.common.by_hand import hand_built
from tests.radio.fleets import MODEL, NAMES, OTHERS, ROOMS, manifest_of, mixed, rooms


def paths(diagram, ref):
    """Yield the sensors on each path to an answer."""
    if ref < IMPOSSIBLE:
        yield set()
    for child in diagram.nodes[ref].children if ref >= 0 else ():
        yield from (path | {diagram.nodes[ref].sensor} for path in paths(diagram, child))


def needed(diagram, requests):
    return needed_requests(SimpleNamespace(diagram=diagram, requests=requests, remembers=False))


def test_a_peer_is_pushed_exactly_if_every_path_needs_it():
    rng, seen, owners = np.random.default_rng(0), set(), [None, 0, 0, 1, 2, 2]
    for _ in range(300):
        builder = DiagramBuilder()
        refs = [builder.answer((0,)), builder.answer((9,))]
        for sensor in rng.permutation(6).tolist():
            first, second, silent = rng.choice(refs[-3:], 3).tolist()
            refs.append(builder.node(Node(sensor, (first, second), rng.choice([None, silent]))))
        diagram = builder.finish(refs[-1])
        asked = [{owners[s] for s in path} - {None} for path in paths(diagram, diagram.root)]
        due = {peer: peer in set.intersection(*asked) for peer in set.union(*asked)}
        assert needed(diagram, [[1, 2], [3], [4, 5]]) == due
        seen |= {due.get(peer) for peer in range(3)}
    assert seen == {True, False, None}


def test_a_path_of_impossible_readings_does_not_stop_a_push():
    ask = Node(1, (answer_ref(0), answer_ref(1)))
    for other, pushed in ((IMPOSSIBLE, True), (answer_ref(0), False)):
        diagram = Diagram((ask, Node(0, (0, other))), ((0,), (9,)), 1)
        assert needed(diagram, [[1]]) == {0: pushed}


def test_the_manifest_has_the_policy():
    manifest = manifest_of(mixed())
    radio = manifest["radio"]
    assert [(node["node"], node["name"]) for node in radio["nodes"]] == list(enumerate(NAMES))
    assert {(link["from"], link["to"]) for link in radio["pushes"]} == {
        ("mast", "weather"),
        ("lab", "desk"),
        ("den", "desk"),
    }
    assert {link["to"] for link in radio["requests"]} == {"lab", "hall", "den"}
    for agent, node in zip(manifest["agents"], radio["nodes"], strict=True):
        links = [k for k in radio["pushes"] + radio["requests"] if k["to"] == agent["name"]]
        for link in links:
            owned = [s["variable"] for s in agent["sensors"] if s["owner"] == link["from"]]
            assert set(link["sensors"]) <= set(owned)
            assert link["sensors"] == sorted(link["sensors"])
        messages = node["pushes_awaited"] + node["expected_requests"]
        assert messages == pytest.approx(agent["expected_messages"])
        assert agent["sources"] == [f"{agent['name']}.c"]
    steps = {node["name"]: (node["expected_steps"], node["most_steps"]) for node in radio["nodes"]}
    assert steps["mast"] == (0, 0)
    assert steps["desk"] == (1, 1)
    assert steps["hall"] == (pytest.approx(2 * manifest["agents"][1]["expected_messages"]), 4)


def hashes(settings="", change=("", "")):
    build = rooms(settings, MODEL.replace(*change), ROOMS.replace(*change))
    return {(k["from"], k["to"]): k["hash"] for k in manifest_of(build)["radio"]["requests"]}


@pytest.mark.parametrize(
    "change",
    [
        ("[18.5, 40]", "[18.5, 41]"),
        (
            "thresholds = [18.5, 40]\nscale = 100",
            "thresholds = [185, 400]\nscale = 10",
        ),
        ("scale = 100", 'scale = 100\nstates = ["hot", "warm", "cold"]'),
        ("cold, warm, hot", "cool, warm, hot"),
        ("smoke", "fumes"),
    ],
)
def test_the_hash_changes_with_what_states_mean(change):
    before, after = hashes(), hashes(change=change)
    assert before.keys() & after.keys()
    assert not set(before.values()) & set(after.values())


@pytest.mark.parametrize(
    "change",
    [
        ("= 0.2.", "= 0.22."),
        ('peers = "adj', 'bound = 0.04\npeers = "adj'),
        ("scale = 100", "scale = 100\nvalid = [-40, 120]"),
        ("scale = 100", "scale = 10"),
        ('"smoke(R)", "temp(R)"', '"temp(R)", "smoke(R)"'),
    ],
)
def test_the_hash_outlasts_what_does_not_change_the_readings(change):
    assert hashes() == hashes(change=change)


def test_an_agents_own_files_do_not_change_with_the_fleet():
    few, more = render(rooms()), render(mixed())
    assert all(few[name] == more[name] for name in ("hall.c", "hall.h", "lab.c", "lab.h"))
    assert "radio" not in few["hall.c"] + few["hall.h"]


def test_a_lone_agent_has_no_radio():
    lone = '[individuals]\nroom = ["a"]\n[relations.adjacent]\n[[agents]]\nname = "one"\n'
    files = render(rooms(agents=lone + 'infer = ["wind"]\nsensors = ["vane"]'))
    assert not [name for name, text in files.items() if "radio" in name or "fleet" in text]
    assert '"radio"' not in files["manifest.json"]


def test_a_fleet_holds_each_table_once():
    build = rooms(agents=ROOMS + OTHERS)
    digests = [mote.solution.table.digest for mote in build.motes if mote.solution]
    assert len(set(digests)) < len(digests)
    source = render(build)["mdr_fleet.c"]
    assert [source.count(f"Table {digest}") for digest in digests] == [1] * len(digests)


def crowd(count):
    """An asker, and a peer whose reply has this many binary sensors, at two bits each."""
    names = [f"s{i}" for i in range(count)]
    network = Network.of(Variable(n, ("no", "yes"), (), np.full(2, 0.5)) for n in ["x", *names])
    sensors = tuple(Sensor(name, peer=0) for name in names)
    problem = Problem(network, {}, (Target("x", 1),), sensors, (Peer("hub", loss=0),))
    diagram = Diagram((Node(0, (answer_ref(0), answer_ref(1))),), ((0,), (9,)), 0)
    solution = solution_of(problem, encodings(diagram, problem)[0])
    solution = replace(solution, evidence=replace(solution.certificate, ask_rates=(1.0,)))
    asker = Agent("asker", problem.targets, (), None, Settings())
    hub = Agent("hub", (), tuple(names), None, Settings())
    specs = {name: SensorSpec(name, "hub", name) for name in names}
    deployment = Deployment("model.bif", network, {}, specs, (asker, hub), Radio(loss=0))
    return hand_built(deployment, ((asker, problem, solution), (hub, None, None)))


def test_a_reply_that_fills_a_frame_passes_and_a_longer_one_is_refused(tmp_path):
    assert policy(crowd(356))[0].asks[0].size == limits.PACKET_BYTES == 102
    with pytest.raises(InputError, match=r"asker needs 357 sensors of hub.* 103 bytes.*802\.15\.4"):
        write_output(crowd(357), tmp_path / "out")
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(("limit", "message"), [("NODES", "node ids"), ("RADIO_WORDS", "words")])
def test_a_fleet_past_a_limit_is_refused(monkeypatch, limit, message):
    monkeypatch.setattr(limits, limit, 5)
    with pytest.raises(InputError, match=message):
        render(mixed())
