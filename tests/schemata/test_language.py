"""What the statements mean, against networks and sums worked out without the grounder."""

import re
from itertools import product

import numpy as np
import pytest

from mdrgen.network.model.network import Count, Network, Variable
from mdrgen.schemata import ground, read_schemata
from tests.schemata.models import ABOVE, PLANT, TANKS, assert_same, brute_force, model, whole
from tests.support import SHARED, needs_shared

FT = ("false", "true")
PAIR = {"t": ["x", "y"]}


def true(p):
    return np.stack([1 - np.array(p), p], axis=-1)


def test_a_part_is_the_network_that_one_would_write_out():
    combination = "exists U in above(t3): leak(U)"
    level = np.array([[0.1, 0.3, 0.6], [0.7, 0.2, 0.1]])
    damp = true([[0.9, 0.9], [0.05, 0.6], [0.05, 0.6]])
    expected = [
        Variable("leak(t1)", FT, (), true(0.3)),
        Variable("leak(t2)", FT, (), true(0.1)),
        Variable("leak(t3)", FT, (), true(0.1)),
        Variable("level(t3)", ("low", "so so", "3"), ("leak(t3)",), level),
        Variable(combination, FT, ("leak(t1)", "leak(t2)"), Count(1, ((1,), (1,)))),
        Variable("damp(t3)", FT, ("level(t3)", combination), damp),
    ]
    assert_same(model(PLANT, TANKS, ABOVE).part(["damp(t3)"]), Network.of(expected))


@needs_shared
def test_the_interface_example():
    text = re.search(r"```prolog\n(.*?)```", (SHARED / "interface.md").read_text("utf-8"), re.S)[1]
    rooms = {"room": ["lab", "hall", "office"]}
    network = whole(text, rooms, {"adjacent": {"hall": ["lab", "office"]}})
    next_door = 1 - 0.95 * 0.98
    smoke = 0.02 * 0.95 + 0.98 * (0.4 * next_door + 0.01 * (1 - next_door))
    assert brute_force(network, "smoke(hall)")[1] == pytest.approx(smoke)
    hot = 0.05 * 0.85 + 0.95 * (0.3 * 0.25 + 0.7 * 0.02)
    assert brute_force(network, "temp(lab)")[2] == pytest.approx(hot)


QUANTIFIERS = {
    "exists": any,
    "forall": all,
    "atleast 0": lambda hits: True,
    "atleast 2": lambda hits: sum(hits) >= 2,
    "atleast 9": lambda hits: False,
}
LITERALS = {"a(X) = u": {0}, "a(X) != v": {0, 2}, "~a(X) = u": {1, 2}}


@pytest.mark.parametrize("quantifier", QUANTIFIERS)
@pytest.mark.parametrize("size", [0, 1, 3])
def test_combinations_agree_with_logic(quantifier, size):
    prior = [0.2, 0.3, 0.5]
    for literal, hits in LITERALS.items():
        combination = f"{quantifier} X in t: {literal}"
        network = whole(
            f"""variable a(t): u, v, w. p(a(X)) = {prior}.
            variable yes. yes = {combination}.
            variable no. no = ~({combination}).
            variable flipped: True, False. flipped = {combination}.
            variable child. {combination} -> child.
            p(child | {combination}) = 1. p(child | ~{combination}) = 0.""",
            {"t": [f"i{i}" for i in range(size)]},
        )
        expected = sum(
            np.prod([prior[state] for state in states])
            for states in product(range(3), repeat=size)
            if QUANTIFIERS[quantifier]([state in hits for state in states])
        )
        for name, state in [("yes", 1), ("no", 0), ("flipped", 0), ("child", 1)]:
            assert brute_force(network, name)[state] == pytest.approx(expected, abs=1e-12)


def test_two_combinations_and_a_relation_of_a_constant():
    one, other = "exists X in r(x): ~a(X)", "forall X in t: b(X, y)"
    network = whole(
        f"""variable a(t). variable b(t, t). variable c. p(a(X)) = 0.2. p(b(X, Y)) = 0.5.
        {one}, {other} -> c.
        p(c | {one}, {other}) = 1. p(c | {one}, ~{other}) = 0. p(c | ~{one}) = 0.""",
        PAIR,
        {"r": {"x": ["y", "y"]}},
    )
    assert network["c"].parents == (one, other)
    assert network[one].parents == ("a(y)",)
    assert brute_force(network, "c")[1] == pytest.approx(0.8 * 0.25)


def test_equal_combinations_are_one_unlisted_variable():
    grounded = model(
        """variable a(t). variable b(t). variable c.
        exists X in t: a(X) -> b(X). atleast 1 Y in t: a(Y) -> c.""",
        PAIR,
    )
    for asked in (["c"], ["b(x)", "b(y)", "c"]):
        network = grounded.structure(asked).network
        assert {network[name].parents for name in asked} == {("exists X in t: a(X)",)}
    assert list(grounded.names()) == ["a(x)", "a(y)", "b(x)", "b(y)", "c"]


def test_parents_that_are_one_variable_take_the_diagonal():
    network = whole(
        """variable a(t). variable z. variable h(t, t). p(a(X)) = 0.5. p(z) = 0.5.
        a(X), z, a(Y) -> h(X, Y).
        p(h(X, Y) | a(X), a(Y), z) = 0.9. p(h(X, Y) | a(X), a(Y), ~z) = 0.8.
        p(h(X, Y) | ~a(X), a(Y)) = 0.5.
        p(h(X, Y) | ~a(Y), z) = 0.2. p(h(X, Y) | ~a(Y), ~z) = 0.1.""",
        PAIR,
    )
    assert network["h(x,y)"].parents == ("a(x)", "z", "a(y)")
    assert network["h(x,x)"].parents == ("a(x)", "z")
    np.testing.assert_allclose(network["h(x,x)"].table, true([[0.1, 0.2], [0.8, 0.9]]))
    assert network["h(x,x)"].table is network["h(y,y)"].table


def test_the_most_specific_head_wins_in_any_order():
    heads = {"X, Y": 0.1, "X, X": 0.2, "x, Y": 0.3, "x, x": 0.4, "x, z": 0.5}
    rows = [f"p(h({head})) = {p}." for head, p in heads.items()]
    expected = {"y,x": 0.1, "y,y": 0.2, "x,y": 0.3, "x,x": 0.4, "x,z": 0.5}
    for order in (rows, rows[::-1]):
        network = whole(" ".join(order) + " variable h(t, t).", {"t": ["x", "y", "z"]})
        assert {key: network[f"h({key})"].table[1] for key in expected} == expected


def test_a_specific_head_has_its_own_arrow_or_uses_the_general_one():
    network = whole(
        """variable a(t). variable z. variable b(t). p(a(X)) = 0.5. p(z) = 0.5.
        a(X), z -> b(X). p(b(Other) | a(Other)) = 0.9. p(b(X) | ~a(X)) = 0.1.
        p(b(x) | a(x)) = 0.7. p(b(x) | ~a(x)) = 0.2.
        a(x) -> b(y). p(b(y) | a(x)) = 0.6. p(b(y) | ~a(x)) = 0.3.""",
        {"t": ["x", "y", "w"]},
    )
    assert network["b(w)"].parents == ("a(w)", "z")
    assert network["b(x)"].parents == network["b(y)"].parents == ("a(x)",)
    np.testing.assert_allclose(network["b(x)"].table, true([0.2, 0.7]))
    np.testing.assert_allclose(network["b(y)"].table, true([0.3, 0.6]))


def test_a_named_individual_can_be_the_base_of_a_recursion():
    text = """variable a(t). p(a(y)) = 0.5.
        a(y) -> a(X). p(a(X) | a(y)) = 0.8. p(a(X) | ~a(y)) = 0."""
    assert brute_force(whole(text, PAIR), "a(x)")[1] == pytest.approx(0.4)


def test_overlapping_types_share_their_individuals():
    network = whole(
        "variable a(all). variable b. p(a(X)) = 0.5. b = forall X in some: a(X).",
        {"all": ["x", "y", "z"], "some": ["z", "x"]},
    )
    assert network["b"].parents == ("a(z)", "a(x)")


def test_quoted_names_and_states_keep_their_text_and_order():
    network = whole(
        """variable "my var"(t): '<5', 5-12, "a/b", 'very low', é. variable n: 3, 1, 7.
        p("my var"(X)) = [0.2, 0.2, 0.2, 0.2, 0.2]. p('my var'('Lab 1')) = [1., 0, 0, .0, 0e0].
        'my var'("a,b") -> n. p(n | 'my var'('a,b') = 5-12) = [0, 0, 1].
        p(n | 'my var'('a,b') != 5-12) = [0, 1, 0].""",
        {"t": ["Lab 1", "a,b"]},
    )
    assert list(network.names()) == ["my var(Lab 1)", "my var('a,b')", "n"]
    assert network["my var(Lab 1)"].states == ("<5", "5-12", "a/b", "very low", "é")
    assert network["my var(Lab 1)"].table[0] == 1
    assert network["n"].states == ("3", "1", "7")
    np.testing.assert_allclose(brute_force(network, "n"), [0, 0.8, 0.2])


def test_no_word_is_reserved():
    network = whole(
        """variable p(t). variable exists. variable variable. variable P.
        p(p(X)) = 0.5. p(x) -> exists. p(exists | p(x)) = 1. p(exists | ~p(x)) = 0.
        variable = forall X in t: p(X). P(P) = 0.25.""",
        PAIR,
    )
    assert [brute_force(network, n)[1] for n in ("exists", "variable", "P")] == [0.5, 0.25, 0.25]


def test_one_number_goes_to_the_state_that_is_named():
    network = whole(
        """variable a: true, false. variable b. variable c: on, off.
        p(a) = 0.9. p(~b) = 0.1. p(c = on) = 0.9."""
    )
    np.testing.assert_allclose([v.table for v in network], [[0.9, 0.1], [0.1, 0.9], [0.9, 0.1]])


def test_rounded_rows_are_normalised():
    for row in ("0.333, 0.333, 0.333", "0.33, 0.33, 0.33"):
        np.testing.assert_allclose(whole(f"variable a: x, y, z. p(a) = [{row}].")["a"].table, 1 / 3)


def papers_signs(text):
    for plain, sign in [("->", "⟶"), ("~", "¬"), ("exists ", "∃"), ("forall ", "∀"), (" in ", "∈")]:
        text = text.replace(plain, sign)
    return text.replace("): le", ")·le").replace("⟶", "→", 1)


@pytest.mark.parametrize(
    "retype",
    [
        papers_signs,
        lambda text: "\ufeff" + text.replace("\n", "\r\n"),
        lambda text: text.replace("\n", "\r").rstrip(),
        lambda text: text.replace(" ", "\u00a0\t").replace("'so\u00a0\tso'", '"so so"'),
        lambda text: (
            text.replace("variable", "Variable").replace("\np(", "\nP (").replace("= low", "= LOW")
        ),
        lambda text: "\n".join(sorted(text.splitlines()[6:])) + "\n".join(text.splitlines()[:6]),
    ],
)
def test_a_file_typed_another_way_means_the_same(retype, tmp_path):
    path = tmp_path / "a plant.kb"
    path.write_bytes(retype(PLANT).encode())
    grounded = ground(read_schemata(path), TANKS, ABOVE)
    assert_same(grounded.part(grounded.names()), whole(PLANT, TANKS, ABOVE))
