"""Pictures stay readable for networks, trees and fleets of any shape."""

from itertools import combinations
from math import dist
from types import SimpleNamespace

import numpy as np
import pytest

from mdrgen.common.text import counted, percent
from mdrgen.network.model.network import Network, Variable
from mdrgen.network.problem.problem import Problem
from mdrgen.program.settings import Target
from mdrgen.report.model.network import network_picture
from mdrgen.report.page import groups_of
from mdrgen.report.radio import places
from mdrgen.report.states import states_of
from mdrgen.report.tree_picture import tree_picture
from tests.report.sites import from_network
from tests.support import random_network


def drawn(network):
    problem = Problem(network, {}, (Target("v0"),), ())
    return network_picture(SimpleNamespace(problem=problem, sensors_read=()))


def shaped(size, parents):
    return Network.of(Variable(f"v{i}", ("a", "b"), parents(i), None) for i in range(size))


def assert_apart_and_inside(picture, boxes):
    left, top, width, height = np.array(boxes).T
    right, bottom = left + width, top + height
    overlap = (left[:, None] < right) & (right[:, None] > left)
    overlap &= (top[:, None] < bottom) & (bottom[:, None] > top)
    assert overlap.sum() == len(boxes)
    assert min(left.min(), top.min()) >= 0
    assert right.max() <= picture.width and bottom.max() <= picture.height


@pytest.mark.parametrize(
    "network",
    [
        *(random_network(np.random.default_rng(n), n) for n in (1, 2, 12, 40, 100, 1000)),
        shaped(60, lambda i: ("v0",) * (i > 0)),
        shaped(1000, lambda i: ("v0",) * (i > 0)),
        shaped(3000, lambda i: (f"v{i - 1}",) * (i > 0)),
        shaped(1000, lambda i: () if i else tuple(f"v{j}" for j in range(1, 1000))),
    ],
    ids=len,
)
def test_variables_never_overlap(network):
    picture = drawn(network)
    marks = picture.marks
    assert_apart_and_inside(picture, [(m.x - m.width // 2, m.y - 12, m.width, 24) for m in marks])
    assert len(marks) <= min(len(network), 60)
    at = {mark.text: mark.x for mark in marks}
    assert "v0" in at
    assert all(at[p] < at[name] for name in at for p in network[name].parents if p in at)


@pytest.mark.parametrize("seed", range(4))
def test_the_parts_of_a_tree_never_overlap(tmp_path, seed):
    network = random_network(np.random.default_rng(seed), 9, zeros=0.2)
    (group,) = groups_of(from_network(tmp_path, network, ["v0"], bound=0.01))
    tree = states_of(group, 1)[0].tree
    assert len(tree.likeliest(7).places) - len(tree.likeliest(7).children) <= 7
    picture = tree_picture(tree)
    boxes = [(p.x - p.box.width // 2, p.y, p.box.width, p.box.height) for p in picture.places]
    boxes += [(p.x - p.tag.width // 2, p.y - 23, p.tag.width, 16) for p in picture.places[1:]]
    assert_apart_and_inside(picture, boxes)


def test_the_states_of_a_wide_sensor_share_arcs(tmp_path):
    rising = np.repeat([1.0, 9.0], 150) / 1500
    sensor = Variable("s", tuple(map(str, range(300))), ("x",), np.array([rising, rising[::-1]]))
    network = Network.of([Variable("x", ("a", "b"), (), np.array([0.5, 0.5])), sensor])
    (group,) = groups_of(from_network(tmp_path, network, ["x"]))
    found = [arc.text for arc in states_of(group, 1)[0].tree.arcs(group.diagram.root)]
    assert found == ["0, 1, 2 and 147 more", "150, 151, 152 and 147 more"]


def test_a_grid_of_motes_is_drawn_as_a_grid():
    pairs = [(i, i + 1) for i in range(300) if i % 20 < 19] + [(i, i + 20) for i in range(280)]
    found = places(300, pairs)
    lengths = [dist(found[a], found[b]) for a, b in pairs]
    assert max(lengths) < 2.2 * min(lengths)
    at = np.array(found).reshape(15, 20, 2)
    assert all(len(np.unique(np.sign(np.diff(at[..., 1 - k], axis=k)))) == 1 for k in (0, 1))


@pytest.mark.parametrize(
    "pairs",
    [
        [(0, i) for i in range(1, 60)],
        [(i, i + 1) for i in range(59)],
        [(i, (i + 1) % 60) for i in range(60)],
        [(i, i + 1) for i in range(0, 60, 2)],
        list(combinations(range(60), 2)),
    ],
    ids=["star", "line", "ring", "couples", "all"],
)
def test_every_mote_has_a_place_of_its_own(pairs):
    found = places(60, pairs)
    assert len(set(found)) == 60
    assert 0 <= np.min(found) <= np.max(found) < 50


def test_rounding_never_says_never_or_always():
    shares = [0, 1e-9, 0.0012, 0.034, 0.5, 0.9991, 1 - 1e-9, 1]
    words = ["0%", "<0.01%", "0.12%", "3.4%", "50%", "99.91%", ">99.99%", "100%"]
    assert list(map(percent, shares)) == words
    assert counted(2**100, "path") == "about 1.2e30 paths"
