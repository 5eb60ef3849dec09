"""Each agent's problem: dropping sensors changes no reference, and renaming changes no shape."""

import random
from dataclasses import replace
from itertools import product

import numpy as np
import pytest

from mdrgen.common.errors import TooLargeError
from mdrgen.network.model.network import Network, Variable
from mdrgen.program.sensors import SensorSpec
from mdrgen.program.settings import Agent, Radio, Settings, Target
from mdrgen.project.deployment import network_deployment
from mdrgen.project.deployment.deployment import Deployment
from mdrgen.project.deployment.fingerprint import fingerprint
from mdrgen.project.deployment.shape import canonical_order
from tests.common.posed import problems
from tests.deployment.sites import DOORS, grid_edits, load_site
from tests.support import random_network

NOISY = np.array([[0.9, 0.1], [0.2, 0.8]])


def flags(**parents):
    """A network in which each variable has the one parent named, or none."""
    return Network.of(
        Variable(name, ("false", "true"), (parent,) * bool(parent), NOISY if parent else NOISY[0])
        for name, parent in parents.items()
    )


def deploy(network, owners, target="x", failing=(), loss=0.0, given=None, peers=None):
    specs = {
        name: SensorSpec(name, owner, name, failure=0.1 * (name in failing))
        for name, owner in owners.items()
    }
    agents = tuple(
        Agent(
            agent,
            (Target(target),) * (agent == "me"),
            tuple(name for name, owner in owners.items() if owner == agent),
            peers,
            Settings(),
        )
        for agent in ("me", "p", "q")
    )
    return Deployment("model", network, given or {}, specs, agents, Radio(loss=loss))


def kept(deployment):
    return [sensor.variable for sensor in next(problems(deployment)).sensors]


@pytest.mark.parametrize(
    ("owners", "options", "sensors"),
    [
        ({"a": "me", "b": "p", "far": "me"}, {}, ["a"]),
        ({"a": "me", "b": "p"}, {"failing": ["a"]}, ["a", "b"]),
        ({"a": "me", "b": "me"}, {}, ["a", "b"]),
        ({"a": "p", "b": "q"}, {"loss": 0.0}, ["a"]),
        ({"a": "p", "b": "q"}, {"loss": 0.1}, ["a", "b"]),
        ({"a": "p", "b": "p"}, {"loss": 0.1}, ["a"]),
        ({"a": "p", "b": "q"}, {"peers": ("q",)}, ["b"]),
        ({"a": "me", "b": "me"}, {"given": {"a": 1}}, []),
    ],
)
def test_which_sensors_stay(owners, options, sensors):
    assert sorted(kept(deploy(flags(x="", a="x", b="a", far=""), owners, **options))) == sensors


def test_separated_sensors_leave_a_large_problem_and_say_so():
    spare = {f"s{i}": "a" for i in range(20)}
    network = flags(x="", a="x", b="x", **spare)
    large = next(problems(network_deployment(network, ["x"], ["a", "b", *spare])))
    small = next(problems(network_deployment(network, ["x"], ["a", "b", "s0"])))
    assert (len(large.sensors), large.trimmed, len(large.network)) == (2, True, 3)
    assert (len(small.sensors), small.trimmed) == (3, False)


def test_the_published_search_gets_every_sensor_in_declaration_order():
    network = flags(far="", b="x", x="", a="x")
    deployment = network_deployment(network, ["x"], ["a", "far", "b"], search="paper")
    assert kept(deployment) == ["far", "b", "a"]
    assert list(next(problems(deployment)).network.names()) == list(network.names())


def brute_force(network, target, given, heard):
    """P(target, heard | given), by multiplying out every table."""
    axis, factors = network.position, []
    for variable in network:
        factors += [variable.table, [axis[name] for name in (*variable.parents, variable.name)]]
    for name, state in given.items():
        factors += [np.eye(len(network[name].states))[state], [axis[name]]]
    factors += [np.eye(len(network[target].states)), [axis[target], 50]]
    joint = np.einsum(*factors, [*(axis[name] for name in heard), 50])
    return joint / joint.sum()


@pytest.mark.parametrize("seed", range(60))
def test_the_reference_is_that_of_every_reachable_sensor(seed):
    rng = random.Random(seed)
    network = random_network(np.random.default_rng(seed), 9, most_states=2)
    if seed % 2:
        network = flags(**{f"v{i}": f"v{rng.randrange(i)}" if i else "" for i in range(9)})
    names = list(network.names())
    owners = {name: rng.choice(["me", "p", "q"]) for name in rng.sample(names, 5)}
    given = dict.fromkeys(rng.sample(names, rng.randrange(3)), 1)
    target, failing, loss = rng.choice(names), rng.sample(list(owners), 1), rng.choice([0, 0.1])
    peers = rng.choice([None, ("p", "q")])
    problem = next(problems(deploy(network, owners, target, failing, loss, given, peers)))
    used = [sensor.variable for sensor in problem.sensors]
    for failed, lost in product([[], failing], ["", "p", "q", "pq"] if loss else [""]):
        heard = [name for name in owners if name not in failed and owners[name] not in [*lost]]
        whole = brute_force(network, target, given, heard)
        part = brute_force(problem.network, target, problem.given, [n for n in heard if n in used])
        dropped = tuple(axis for axis, name in enumerate(heard) if name not in used)
        assert part == pytest.approx(whole.sum(dropped))
        part = np.expand_dims(part, dropped)
        assert whole * part.sum(-1, keepdims=True) == pytest.approx(
            part * whole.sum(-1, keepdims=True)
        )


def test_a_grid_of_rooms_has_six_shapes(tmp_path):
    site = load_site(tmp_path, *grid_edits(tmp_path, 12, 9))
    assert len(set(map(fingerprint, problems(site)))) == 6


def test_the_order_of_listings_changes_no_shape(tmp_path):
    other = 'office = "hall"\nhall = ["office", "lab"]\nlab = "hall"'
    usual = list(map(fingerprint, problems(load_site(tmp_path))))
    assert list(map(fingerprint, problems(load_site(tmp_path, (DOORS, other))))) == usual
    assert len(set(usual)) == 3


def test_an_agent_alone_has_the_problem_that_it_has_in_a_fleet(tmp_path):
    fleet = load_site(tmp_path, *grid_edits(tmp_path, 6, 6))
    agent = fleet.agents[14]
    servers = [replace(other, targets=()) for other in fleet.agents if other.name in agent.peers]
    specs = {name: fleet.sensors[name] for each in (*servers, agent) for name in each.sensors}
    network = fleet.network.part(specs)
    alone = replace(fleet, agents=(*servers, agent), sensors=specs, network=network)
    assert fingerprint(list(problems(alone))[-1]) == fingerprint(list(problems(fleet))[14])


def test_the_fingerprint_sees_everything_but_names(tmp_path):
    problem = list(problems(load_site(tmp_path)))[1]
    first, *others = problem.network
    changes = [
        {},
        {"network": Network.of([replace(first, table=first.table * 0.999), *others])},
        {"given": {"heater(office)": 0}},
        {"targets": (Target("fire(lab)"),)},
        {"targets": (Target("fire(hall)", 1),)},
        {"sensors": (replace(problem.sensors[0], failure=0.1), *problem.sensors[1:])},
        {"sensors": (problem.sensors[1], problem.sensors[0], *problem.sensors[2:])},
        {"peers": (replace(problem.peers[0], loss=0.2), problem.peers[1])},
        {"settings": Settings(bits=16)},
        {"trimmed": True},
    ]
    assert len({fingerprint(replace(problem, **change)) for change in changes}) == len(changes)


def test_unrelated_agents_that_may_ask_anyone_stay_small(tmp_path):
    site = load_site(
        tmp_path,
        ('["lab", "hall", "office"]', '{ count = 200, prefix = "r" }'),
        (DOORS, ""),
        ('"heater(office)"', '"heater(R)"'),
        ('peers = "adjacent(R)"', ""),
    )
    posed = list(problems(site))
    assert {(len(each.sensors), len(each.peers), len(each.given)) for each in posed} == {(2, 0, 1)}
    assert len(set(map(fingerprint, posed))) == 1


@pytest.mark.slow
def test_a_thousand_agents_that_all_depend_on_each_other_are_refused_at_once(tmp_path):
    site = load_site(tmp_path, *grid_edits(tmp_path, 40, 25), ('peers = "adjacent(R)"', ""))
    with pytest.raises(TooLargeError, match="fewer peers"):
        next(problems(site))


def test_a_long_chain_stays_in_order():
    links = {f"v{i}": f"v{i - 1}" if i else "" for i in range(3000)}
    problem = next(problems(network_deployment(flags(**links), ["v0"], ["v2999"])))
    assert list(problem.network.names()) == list(links)


@pytest.mark.parametrize("seed", range(30))
def test_renumbering_a_tree_changes_no_canonical_form(seed):
    rng, forms = random.Random(seed), []
    tree = [(rng.randrange(max(1, node // 2)), node, seed % 2 * node % 2) for node in range(1, 40)]
    for _ in range(2):
        new = rng.sample(range(40), 40)
        edges = [(new[a], new[b], label) for a, b, label in rng.sample(tree, len(tree))]
        order = canonical_order([b""] * 40, edges)
        forms.append({(order.index(a), order.index(b), label) for a, b, label in edges})
    assert forms[0] == forms[1]
