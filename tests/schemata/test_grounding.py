"""Grounding is lazy, ordered, and as wide or as deep as the individuals make it."""

from itertools import pairwise

import numpy as np
import pytest

from mdrgen.common import limits
from mdrgen.common.errors import InputError
from mdrgen.network.model.inference import posterior
from tests.schemata.models import ABOVE, PLANT, TANKS, model, whole

ANY = "variable a(t). variable b. p(a(X)) = 0.001. b = exists X in t: a(X)."


def people(count):
    return {"t": [f"i{i}" for i in range(count)]}


def test_a_billion_variables_cost_nothing_until_asked_for():
    grounded = model("variable h(t, t, t). p(h(X, Y, Z)) = 0.5.", people(1000))
    assert "h(i999,i0,i5)" in grounded
    assert list(grounded.part(["h(i999,i0,i5)"]).names()) == ["h(i999,i0,i5)"]
    with pytest.raises(InputError, match="over the limit"):
        next(grounded.names())
    assert [len(domain) for domain in grounded.domains("h")] == [1000] * 3


@pytest.mark.parametrize(
    "name", ["leak", "leak(t4)", "leak(t1,t1)", "leak( t1)", "x", "", "leak(T)"]
)
def test_only_exact_names_are_in_the_model(name):
    grounded = model(PLANT, TANKS, ABOVE)
    assert name not in grounded
    with pytest.raises(InputError, match="the model has no variable"):
        grounded.part([name])


def test_every_part_keeps_the_order_of_the_whole():
    grounded = model(PLANT, TANKS, ABOVE)
    names = list(grounded.names())
    order = list(grounded.part(names[::-1]).names())
    assert [name for name in order if name in grounded] == names
    for name in names:
        part = grounded.part([name])
        assert list(part.names()) == [other for other in order if other in part]


def test_one_schema_has_one_table():
    network = whole(PLANT, TANKS, ABOVE)
    assert network["damp(t1)"].table is network["damp(t3)"].table


@pytest.mark.parametrize("count", [70, 1000])
def test_exists_over_many(count):
    network = model(ANY, people(count)).part(["b"])
    assert len(network) == count + 1
    assert posterior(network, ["b"])[0] == pytest.approx(0.999**count)


def test_a_recursion_3000_deep():
    individuals = people(3000)
    before = {"before": {b: [a] for a, b in pairwise(individuals["t"])}}
    text = """variable a(t). exists Y in before(X): a(Y) -> a(X).
        p(a(X) | exists Y in before(X): a(Y)) = 1.
        p(a(X) | ~exists Y in before(X): a(Y)) = 0.001."""
    network = model(text, individuals, before).part(["a(i2999)"])
    assert posterior(network, ["a(i2999)"])[0] == pytest.approx(0.999**3000)
    before["before"]["i0"] = ["i2999"]
    with pytest.raises(InputError, match=r"cycle: .{100,600}$"):
        model(text, individuals, before).part(["a(i5)"])


def test_thousands_of_named_heads():
    rows = "".join(f"p(h(i{i}, Y)) = {i / 2000}. p(h(i{i}, i0)) = 1.\n" for i in range(2000))
    network = model("variable h(t, t)." + rows, people(2000)).part(["h(i500,i1)", "h(i7,i0)"])
    np.testing.assert_allclose([variable.table[1] for variable in network], [1, 0.25])


@pytest.mark.parametrize("limit", ["GROUND_VARIABLES", "GROUND_ARCS"])
def test_grounding_stops_at_its_limits(limit, monkeypatch):
    monkeypatch.setattr(limits, limit, 50)
    assert len(model(ANY, people(49)).part(["b"])) == 50
    with pytest.raises(InputError, match="over the limit"):
        model(ANY, people(51)).part(["b"])


def test_listing_names_stops_at_the_limit(monkeypatch):
    monkeypatch.setattr(limits, "GROUND_VARIABLES", 50)
    with pytest.raises(InputError, match="over the limit"):
        list(model("variable h(t, t, t).", people(1000)).names())
