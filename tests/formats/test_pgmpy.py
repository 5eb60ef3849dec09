"""pgmpy as a source of model objects and of files, and as a reader of ours."""

import numpy as np
import pytest

from mdrgen.common.errors import InputError
from mdrgen.network.formats import as_network, read_network, write_bif
from mdrgen.network.formats.objects import from_pgmpy
from tests.formats.awkward import assert_same_but_for_names, awkward_network
from tests.formats.samples import STATES, WEAR


@pytest.fixture(scope="module")
def pgmpy():
    """Imported here, and not while tests are collected, because it takes seconds."""
    pytest.importorskip("pgmpy.readwrite")
    return pytest.importorskip("pgmpy")


def pump(pgmpy, loads=STATES["load"]):
    cpd = pgmpy.factors.discrete.TabularCPD
    model = pgmpy.models.DiscreteBayesianNetwork([("dust", "wear"), ("load", "wear")])
    states = {name: list(listed) for name, listed in STATES.items()}
    wear = np.reshape(WEAR, (6, 2)).T
    model.add_cpds(
        cpd("dust", 2, [[0.75], [0.25]], state_names={"dust": states["dust"]}),
        cpd("load", 3, [[0.5], [0.3], [0.2]], state_names={"load": list(loads)}),
        cpd("wear", 2, wear, ["dust", "load"], [2, 3], state_names=states),
    )
    return model


def assert_is_the_pump(network):
    assert {variable.name: variable.states for variable in network} == STATES
    assert network["wear"].parents == ("dust", "load")
    np.testing.assert_allclose(network["wear"].table, WEAR)


def test_a_model_object(pgmpy):
    assert_is_the_pump(as_network(pump(pgmpy)))


def test_a_parents_states_are_matched_by_name(pgmpy):
    network = from_pgmpy(pump(pgmpy, ["mid", "high", "low"]))
    np.testing.assert_allclose(network["wear"].table, np.array(WEAR)[:, [1, 2, 0]])
    with pytest.raises(InputError, match="disagree about the states of 'load'"):
        from_pgmpy(pump(pgmpy, ["a", "b", "c"]))


def test_incomplete_and_other_models_are_refused(pgmpy):
    model = pump(pgmpy)
    model.add_edge("dust", "load")
    with pytest.raises(InputError, match="the CPD of 'load' and its arcs"):
        from_pgmpy(model)
    model.remove_cpds("dust")
    with pytest.raises(InputError, match="'dust' has no probability table"):
        from_pgmpy(model)
    gaussian = pgmpy.models.LinearGaussianBayesianNetwork([("x", "y")])
    gaussian.get_random_cpds(inplace=True, seed=0)
    with pytest.raises(InputError, match="'x' is a node of the kind 'continuous'"):
        from_pgmpy(gaussian)
    with pytest.raises(InputError, match="found a DiscreteMarkovNetwork"):
        as_network(pgmpy.models.DiscreteMarkovNetwork())


@pytest.mark.parametrize("kind", ["BIF", "XMLBIF", "NET", "XDSL"])
def test_files_that_it_writes(tmp_path, pgmpy, kind):
    path = tmp_path / f"a.{kind}"
    getattr(pgmpy.readwrite, f"{kind}Writer")(pump(pgmpy)).write(str(path))
    assert_is_the_pump(read_network(path))


def test_it_reads_what_we_write(pgmpy):
    network = awkward_network()
    reader = pgmpy.readwrite.BIFReader(string=write_bif(network))
    assert_same_but_for_names(from_pgmpy(reader.get_model()), network, 1e-12)
