from itertools import product

import pytest

from mdrgen.schemata.names import Argument, ground_name, normal_name, parse_atom

AWKWARD = [
    "a",
    "a_b",
    "a,b",
    "Lab",
    "n-1",
    "7",
    "é",
    "a b",
    " a",
    "",
    "'a'",
    "o'b",
    "f(x)",
    "\\",
    "\n,",
]


@pytest.mark.parametrize(
    ("typed", "name"),
    [
        ("hears( ann , lab )", "hears(ann,lab)"),
        ('temp("Room 1")', "temp(Room 1)"),
        (" temp ('lab') ", "temp(lab)"),
        ('temp("a,b")', "temp('a,b')"),
        ("fire", "fire"),
        ("fire(", "fire("),
        ("f(a)(b)", "f(a)(b)"),
    ],
)
def test_typed_names_are_normalised(typed, name):
    assert normal_name(typed) == name


def test_only_unquoted_capitals_are_parameters():
    assert parse_atom("f(X, 'X', x, É, _x, 1)")[1] == (
        Argument("X", True),
        Argument("X", False),
        Argument("x", False),
        Argument("É", True),
        Argument("_x", False),
        Argument("1", False),
    )


def test_ground_names_read_back_so_none_collide():
    for functor, *individuals in product(AWKWARD, repeat=3):
        found, arguments = parse_atom(ground_name(functor, individuals))
        assert [found, *(name for name, _ in arguments)] == [functor, *individuals]
