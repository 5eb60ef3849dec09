"""What the names of states say about their meaning and their order."""

import pytest

from mdrgen.common.state_names import low_to_high, out_of_order
from mdrgen.common.text import true_index


@pytest.mark.parametrize(
    "pair", ["1,0", "on,off", "T,F", "Y,N", "Present,absent", "YES,no", "motion,no_motion"]
)
def test_the_true_state_is_found_in_either_place(pair):
    states = pair.split(",")
    assert (true_index(states), true_index(states[::-1])) == (0, 1)


@pytest.mark.parametrize("states", ["ok,not_ok", "up,down", "yes,true", "1,-0", "no,yes,maybe"])
def test_other_states_are_not_false_and_true(states):
    assert true_index(states.split(",")) is None


@pytest.mark.parametrize(
    "ascending",
    [
        "no,yes",
        "zero,VeryLow,low,normal,high,very_high",
        "cold,warm,hot,too hot",
        "dark,light",
        "none,light,heavy",
        "<5,5-12,12+",
        "<7.5,>=7.5",
        "below -5,-5 to 2.5,2.5 to 10,from 10",
        "'(-inf-20.5]','(20.5-100]','(100-inf)'",
        "minus10,minus5,0",
        "less_than_2mb,greater_than_2_mb",
        "5_mg_l,10_mg_l",
    ],
)
def test_names_that_settle_the_order(ascending):
    states = tuple(ascending.split(","))
    assert low_to_high(states[::-1]) == low_to_high(states) == states
    assert out_of_order(states[::-1]) and not out_of_order(states)


@pytest.mark.parametrize("states", ["fresh,used,stale", "500ms,2s", "ok,broken", "normal,ok"])
def test_names_that_do_not(states):
    assert low_to_high(states.split(",")) is None
    assert not out_of_order(states.split(","))


def test_two_known_names_show_a_wrong_order():
    assert out_of_order(["hot", "so_so", "cold"])
