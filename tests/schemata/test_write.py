"""What fitting needs: structure without numbers, and text that reads back."""

import numpy as np
import pytest

from mdrgen.network.model.network import Network, Variable
from mdrgen.schemata import ground, parse_schemata
from mdrgen.schemata.write import network_schemata, write_schemata
from tests.schemata.models import ABOVE, PLANT, TANKS, assert_same, whole
from tests.support import random_network

PAIR = {"t": ["x", "Y 1"]}
BARE = """\
variable a(t).
variable h(t, t): u, v, w.

-> a('Y 1').

a(X), a(Y) -> h(X, Y).
"""


def test_schemata_read_back():
    text = write_schemata(parse_schemata(PLANT), "two\nlines")
    assert text.startswith("% two\n% lines\n\nvariable leak(tank).\n")
    assert "\nleak(T) -> level(T).\np(level(T) | ~leak(T)) = [0.1, 0.3, 0.6].\n" in text
    assert_same(whole(text, TANKS, ABOVE), whole(PLANT, TANKS, ABOVE))


def test_structure_needs_no_numbers_and_traces_each_table():
    kb = parse_schemata(BARE)
    assert write_schemata(kb) == BARE
    structure = ground(kb, PAIR).structure(["h(x,x)", "h(Y 1,x)"])
    uses = {name: (str(kb.schemata[u.schema]), u.parents) for name, u in structure.uses.items()}
    assert uses == {
        "a(x)": ("a(X1)", ()),
        "a(Y 1)": ("a('Y 1')", ()),
        "h(x,x)": ("h(X, Y)", ("a(x)", "a(x)")),
        "h(Y 1,x)": ("h(X, Y)", ("a(Y 1)", "a(x)")),
    }
    np.testing.assert_allclose(structure.network["h(x,x)"].table, np.full((2, 3), 1 / 3))


def test_new_tables_are_written():
    kb, rng = parse_schemata(BARE), np.random.default_rng(0)
    tables = {i: rng.dirichlet([1] * s.shape[-1], s.shape[:-1]) for i, s in enumerate(kb.schemata)}
    network = whole(write_schemata(kb.with_tables(tables)), PAIR)
    np.testing.assert_allclose(network["h(x,Y 1)"].table, tables[1], rtol=1e-4)
    np.testing.assert_allclose(network["a(Y 1)"].table, tables[0], rtol=1e-4)
    with pytest.raises(ValueError, match="shape"):
        kb.with_tables({1: tables[0]})


def test_a_members_name_does_not_capture_a_parameter():
    text = """variable h(t, t). variable b(t, t). p(h(X, Y)) = 0.5.
        exists S in t: h(S, Y) -> b(X, Y). p(b(X, Y)) = 0.5.
        p(b(x, S) | exists T in t: h(T, S)) = 1. p(b(x, S) | ~exists T in t: h(T, S)) = 0."""
    assert_same(whole(write_schemata(parse_schemata(text)), PAIR), whole(text, PAIR))


def test_any_names_and_states_stay_text():
    names = ["Temp (°C)", "p", "exists", "a.\nb % c", 'it\'s "x" \\', " 1.", "t(a,b)", "-1.5", "\r"]
    states = [("<5", "", "a, b"), ("TRUE", "False", "x"), ("1", "1.", "01"), ("a", "A", "∃")]
    plain = random_network(np.random.default_rng(1), len(names))
    renamed = dict(zip(plain.names(), names, strict=True))
    network = Network.of(
        Variable(
            renamed[v.name],
            states[index % 4][: len(v.states)],
            tuple(renamed[parent] for parent in v.parents),
            v.table,
        )
        for index, v in enumerate(plain)
    )
    assert_same(whole(write_schemata(network_schemata(network))), network, 1e-4)


def test_the_rare_is_not_rounded_to_impossible():
    rare = Variable("a", ("false", "true"), (), np.array([1e-9, 1 - 1e-9]))
    network = Network.of([rare])
    assert_same(whole(write_schemata(network_schemata(network))), network, 1e-6)
