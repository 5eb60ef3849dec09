"""pyAgrum as a source of model objects and of files, and as a reader of ours."""

import itertools

import numpy as np
import pytest

from mdrgen.common.errors import InputError
from mdrgen.network.formats import as_network, read_network, write_bif
from mdrgen.network.formats.objects import from_pyagrum
from mdrgen.network.model.network import Network, Variable
from tests.formats.awkward import assert_same_but_for_names, awkward_network

gum = pytest.importorskip("pyagrum")


@pytest.fixture
def model():
    gum.initRandom(1)
    return gum.fastBN("a{x|y}->d{p|q|r}<-b[4];c[2,4]->d->e")


def assert_agrees(network, model, tolerance):
    assert set(network.names()) == model.names()
    for variable in network:
        family = [*variable.parents, variable.name]
        assert set(family) == set(model.cpt(variable.name).names)
        assert variable.states == model.variable(variable.name).labels()
        for index in itertools.product(*map(range, variable.table.shape)):
            theirs = model.cpt(variable.name)[dict(zip(family, index, strict=True))]
            assert variable.table[index] == pytest.approx(theirs, abs=tolerance)


def test_a_model_object(model):
    gate = model.addOR(gum.LabelizedVariable("gate", "", 2))
    model.addArc(model.idFromName("a"), gate)
    model.addArc(model.idFromName("e"), gate)
    noisy = model.addNoisyOR(gum.LabelizedVariable("noisy", "", 2), 0.1)
    model.addWeightedArc(gate, noisy, 0.7)
    model.addWeightedArc(model.idFromName("a"), noisy, 0.4)
    assert_agrees(as_network(model), model, 1e-12)


@pytest.mark.parametrize("extension", ["bif", "net", "bifxml"])
def test_files_that_it_writes(tmp_path, model, extension):
    path = tmp_path / f"a.{extension}"
    gum.saveBN(model, str(path))
    assert_agrees(read_network(path), model, 1e-5)


@pytest.mark.parametrize("extension", ["xdsl", "uai"])
def test_files_that_it_writes_with_parents_reversed_are_refused(tmp_path, model, extension):
    path = tmp_path / f"a.{extension}"
    gum.saveBN(model, str(path))
    with pytest.raises(InputError, match="save BIF instead"):
        read_network(path)


def test_other_models_are_refused():
    with pytest.raises(InputError, match=r"'d' is a node of the kind 'decision'"):
        from_pyagrum(gum.fastID("a->*d->$u"))
    with pytest.raises(InputError, match="found a MarkovRandomField"):
        as_network(gum.fastMRF("a--b"))


def exported(folder, network):
    (folder / "a.bif").write_text(write_bif(network))
    return from_pyagrum(gum.loadBN(str(folder / "a.bif")))


def test_it_reads_what_we_write(tmp_path):
    network = awkward_network()
    # pyAgrum parses BIF in single precision.
    assert_same_but_for_names(exported(tmp_path, network), network, 1e-6)


def test_it_reads_a_variable_with_one_state(tmp_path):
    only = Variable("only", ("on",), (), np.array([1.0]))
    child = Variable("child", ("a", "b"), ("only",), np.array([[0.25, 0.75]]))
    network = exported(tmp_path, Network.of([only, child]))
    assert network["only"].table @ network["child"].table == pytest.approx([0.25, 0.75])
