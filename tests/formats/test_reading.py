"""Each format and dialect gives the network that its file describes."""

import itertools
import json
import subprocess
import sys

import numpy as np
import pytest

from mdrgen.common.errors import InputError
from mdrgen.network.formats import as_network, is_network_file, read_network
from mdrgen.network.model.inference import marginals
from tests.formats.samples import BIF, SAMPLES, STATES, WEAR, XDSL, assert_same, edited, load
from tests.support import SHARED, needs_shared

SAVED = {
    "plain": lambda text: text,
    "windows": lambda text: "\ufeff" + text.replace("\n", "\r\n"),
    "old mac": lambda text: text.replace("\n", "\r").rstrip(),
    "spaced": lambda text: text.replace("\n", " \t\n"),
}


@pytest.mark.parametrize("saved", SAVED)
@pytest.mark.parametrize("name", SAMPLES)
def test_every_dialect_gives_the_same_network(tmp_path, name, saved):
    text = SAVED[saved](SAMPLES[name])
    network = load(tmp_path, f"é {name.upper()}", text)
    dust, weight, wear = network
    if name.endswith(".uai"):
        assert {v.name: v.states for v in network} == {
            "0": ("0", "1"),
            "1": ("0", "1", "2"),
            "2": ("0", "1"),
        }
    else:
        assert {v.name: v.states for v in network} == STATES
    assert wear.parents == (dust.name, weight.name)
    np.testing.assert_allclose(dust.table, [0.75, 0.25])
    np.testing.assert_allclose(weight.table, [0.5, 0.3, 0.2])
    np.testing.assert_allclose(wear.table, WEAR)


@pytest.mark.parametrize(
    "states",
    [
        ("<5", "5-12", "a/b"),
        ("very low", "é", ">=7.5"),
        ("3", "1", "7"),
        ("table", "default", "property"),
        ("(0,5]", "(5,10)", "[10,20)"),
        ("(0_5]", "weak(off)", "on(ish)ly"),
        ('"a, b"', '"c;)"', '"// d"'),
    ],
)
def test_bif_states_keep_their_text_and_order(tmp_path, states):
    text = BIF
    for old, new in zip(STATES["load"], states, strict=True):
        text = text.replace(f" {old}", f" \0{new}")
    network = load(tmp_path, "a.bif", text.replace("\0", ""))
    assert network["load"].states == tuple(state.strip('"') for state in states)
    np.testing.assert_allclose(network["wear"].table, WEAR)


@pytest.mark.parametrize("name", ["dust level", '"dust, (fine)"', "poussière", "variable"])
def test_bif_variables_keep_their_names(tmp_path, name):
    network = load(tmp_path, "a.bif", BIF.replace("dust", name))
    assert network["wear"].parents == (name.strip('"'), "load")


@pytest.mark.parametrize("third", ["0.333", "0.33", "0.3366"])
def test_rounded_rows_are_normalised(tmp_path, third):
    text = edited("bnlearn.bif", "0.5, 0.3, 0.2", ", ".join([third] * 3))
    np.testing.assert_allclose(load(tmp_path, "a.bif", text)["load"].table, 1 / 3, rtol=1e-15)


@pytest.mark.parametrize("encoding", ["ISO-8859-1", "UTF-8", "UTF-16", "windows-1252"])
def test_xml_is_read_in_its_declared_encoding(tmp_path, encoding):
    text = XDSL.replace("ISO-8859-1", encoding).replace("worn", "usé")
    assert load(tmp_path, "a.xdsl", text.encode(encoding))["wear"].states == ("ok", "usé")


def with_xdsl_node(folder, kind, body):
    states = '<state id="bad"/><state id="fair"/><state id="good"/>'
    node = f'<{kind} id="x">{states}<parents>dust load</parents>{body}</{kind}></nodes>'
    return load(folder, "a.xdsl", edited("genie.xdsl", "</nodes>", node))["x"].table


def test_xdsl_deterministic_node(tmp_path):
    body = "<resultingstates>good good fair fair bad good</resultingstates>"
    table = with_xdsl_node(tmp_path, "deterministic", body)
    np.testing.assert_array_equal(table, np.eye(3)[[[2, 2, 1], [1, 0, 2]]])


@pytest.mark.parametrize("strengths", [None, (0, 1, 0, 1, 2), (1, 0, 2, 0, 1), (1, 0, 1, 2, 0)])
def test_xdsl_noisy_max_is_the_strongest_of_independent_effects(tmp_path, strengths):
    rows = [[0.5, 0.3, 0.2], [0, 0, 1], [0.7, 0, 0.3], [0.1, 0.4, 0.5], [0, 0, 1]]
    leak = [1e-20, 0.1, 0.9]
    body = f"<parameters>{' '.join(map(str, itertools.chain(*rows, leak)))}</parameters>"
    if strengths:
        body += f"<strengths>{' '.join(map(str, strengths))}</strengths>"
    order = strengths or (0, 1, 0, 1, 2)
    expected = np.zeros((2, 3, 3))
    for i, j, a, b, c in itertools.product((0, 1), (2, 3, 4), range(3), range(3), range(3)):
        expected[order[i], order[j], min(a, b, c)] += rows[i][a] * rows[j][b] * leak[c]
    np.testing.assert_allclose(with_xdsl_node(tmp_path, "noisymax", body), expected, rtol=1e-12)


@pytest.mark.parametrize(
    ("fields", "states"),
    [
        ('states = ("" "" ""); subtype = number; state_values = (3 1.5 7);', ("3", "1.5", "7")),
        (
            'states = ("" "" ""); subtype = interval; state_values = (0 1 5 infinity);',
            ("0 to 1", "1 to 5", "5 to infinity"),
        ),
        ('states = ("" "" "");', ("0", "1", "2")),
        ('states = ("5%" "a \\"b\\"" "(c);");', ("5%", 'a "b"', "(c);")),
        ("states = ([0;1[ [1;2[ [2;3] );", ("[0;1[", "[1;2[", "[2;3]")),
    ],
)
def test_hugin_state_names(tmp_path, fields, states):
    text = edited("hugin.net", 'states = ( "low" "mid" "high" );', fields)
    assert load(tmp_path, "a.net", text)["load"].states == states


@pytest.mark.parametrize(
    ("fields", "results", "states"),
    [
        ("states = (a, b, c);", "c, a, b", ("a", "b", "c")),
        ("numstates = 3;", "#2, #0, #1", ("0", "1", "2")),
        ('statetitles = ("A 1", "B", "C");', "#2, #0, #1", ("A 1", "B", "C")),
        ("discrete = TRUE; levels = (3, 1, 7);", "7, 3.0, 1", ("3", "1", "7")),
        ("discrete = FALSE; levels = (0, 1, 2, 3);", "3, 0.5, 1", ("0 to 1", "1 to 2", "2 to 3")),
        ("discrete = FALSE; levels = (3, 2, 1, 0);", "0, 2, 1.5", ("3 to 2", "2 to 1", "1 to 0")),
        ("discrete = FALSE; levels = (0, 0, 2, 3);", "2, 0, 1", ("0 to 0", "0 to 2", "2 to 3")),
    ],
)
def test_netica_function_tables(tmp_path, fields, results, states):
    node = f"node x {{ {fields} parents = (load); functable = ({results}); }};\nElimOrder"
    variable = load(tmp_path, "a.dne", edited("netica.dne", "ElimOrder", node))["x"]
    assert variable.states == states
    np.testing.assert_array_equal(variable.table, np.eye(3)[[2, 0, 1]])


def test_as_network_takes_paths_and_networks(tmp_path):
    network = load(tmp_path, "a.bif", BIF)
    assert_same(as_network(network), network, tolerance=0)
    assert_same(as_network(str(tmp_path / "a.bif")), network)
    assert is_network_file("a.BifXML") and not is_network_file("a.kb")
    for source, message in [(3, "found a int"), ("a.txt", r"\.xdsl"), ("no.bif", "cannot be read")]:
        with pytest.raises(InputError, match=message):
            as_network(source)


def test_reading_bif_imports_no_other_reader_or_library(tmp_path):
    load(tmp_path, "a.bif", BIF)
    code = "import sys, mdrgen.network.formats as f; f.as_network(sys.argv[1]); print(*sys.modules)"
    command = [sys.executable, "-c", code, tmp_path / "a.bif"]
    imported = set(subprocess.check_output(command, text=True).split())
    assert "mdrgen.network.formats.bif" in imported
    assert not imported & {
        "mdrgen.network.formats.xdsl",
        "pyexpat",
        "lark",
        "pgmpy",
        "pyagrum",
        "numba",
    }


@needs_shared
def test_public_networks_have_their_expected_marginals():
    expected = json.loads((SHARED / "networks" / "expected.json").read_text())
    for file, variables in expected.items():
        network = read_network(SHARED / "networks" / file)
        found = marginals(network, list(variables))
        for name, states in variables.items():
            ours = dict(zip(network[name].states, found[name], strict=True))
            assert ours == pytest.approx(states, abs=1e-6), (file, name)


@needs_shared
def test_netica_agrees_with_the_beliefs_that_it_saved():
    network = read_network(SHARED / "networks" / "netica_langass.dne")
    found = marginals(network, ["TaskB", "TaskC"])
    assert found["TaskB"] == pytest.approx([0.2125, 0.209375, 0.203125, 0.375], abs=1e-6)
    assert found["TaskC"] == pytest.approx([0.228906, 0.239063, 0.249219, 0.282813], abs=1e-6)


@needs_shared
@pytest.mark.parametrize(
    ("file", "cause"),
    [("agrum_carpo.bif", "495: 'N117' has no prob"), ("hugin_amidst_IS.net", "'E'.*continuous")],
)
def test_public_files_that_are_no_discrete_network(file, cause):
    with pytest.raises(InputError, match=cause):
        read_network(SHARED / "networks" / file)
