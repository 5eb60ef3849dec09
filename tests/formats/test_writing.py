"""What `write_bif` writes comes back as the same network."""

import numpy as np
import pytest

from mdrgen.network.formats import bif_writer, write_bif
from mdrgen.network.model.inference import posterior
from mdrgen.network.model.network import Count, Network, Variable
from tests.common.networks import pipeline
from tests.formats.awkward import awkward_network
from tests.formats.samples import assert_same, load
from tests.support import random_network


@pytest.mark.parametrize("seed", range(5))
def test_random_networks_come_back(tmp_path, seed):
    network = random_network(np.random.default_rng(seed), 12, most_states=4, zeros=0.3)
    text = write_bif(network)
    assert "property" not in text
    assert_same(load(tmp_path, "a.bif", text), network)


def test_awkward_names_come_back_from_ascii(tmp_path):
    network = awkward_network()
    assert_same(load(tmp_path, "a.bif", write_bif(network).encode("ascii")), network)


def test_a_chain_of_thousands_comes_back(tmp_path):
    network = pipeline(1200, 0)
    assert_same(load(tmp_path, "a.bif", write_bif(network)), network)


def test_identifiers_are_readable_and_valid_names_keep_theirs():
    names = ["t(a_b,c)", "t(a,b_c)", "t_a_b_c", "t_a_b_c_2", "T_a_b_c"]
    expected = ["t_a_b_c_4", "t_a_b_c_5", "t_a_b_c", "t_a_b_c_2", "T_a_b_c_3"]
    assert bif_writer.variable_identifiers(names) == expected
    states = ["<5", "5-12", "12+", "very low", "é", "7"]
    assert bif_writer.state_identifiers(states) == [
        "lt_5",
        "_5-12",
        "12_plus",
        "very_low",
        "e",
        "7",
    ]


def test_a_combination_becomes_small_tables(tmp_path):
    flags = [Variable(f"f({i})", ("false", "true"), (), np.array([0.99, 0.01])) for i in range(70)]
    any_flag = Variable(
        "any", ("false", "true"), tuple(f.name for f in flags), Count(1, ((1,),) * 70)
    )
    network = load(tmp_path, "a.bif", write_bif(Network.of([*flags, any_flag])))
    assert posterior(network, ["any"])[0] == pytest.approx(0.99**70)
