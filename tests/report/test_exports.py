"""Trees and networks as text, as SVG, and as DOT that Graphviz itself reads."""

import subprocess
from xml.etree import ElementTree

import pytest

from mdrgen.common.text import printable
from mdrgen.project.deployment import load_deployment
from mdrgen.report import tree_text, write_dot_files, write_svg_files
from tests.report.sites import HOSTILE, compiled, hostile, rooms, witnesses
from tests.support import ROOT, needs, run


@pytest.fixture
def garden(tmp_path):
    compiled(load_deployment(ROOT / "examples/wet_grass/mdrgen.toml"), tmp_path)
    return tmp_path


def graphviz(path):
    """Return each node's text, and each edge's ends and text, as Graphviz draws them."""
    done = subprocess.run(["dot", "-Tsvg", path], capture_output=True, check=True)
    assert not done.stderr
    parts = {"node": {}, "edge": []}
    for group in ElementTree.fromstring(done.stdout).iterfind(".//{*}g[@class]"):
        name, words = group.find("{*}title").text, [t.text for t in group.findall("{*}text")]
        if group.get("class") == "node":
            parts["node"][name] = "\n".join(words)
        elif group.get("class") == "edge":
            parts["edge"].append((*name.split("->"), "".join(words)))
    nodes = parts["node"]
    return list(nodes.values()), {(nodes[a], nodes[b], words) for a, b, words in parts["edge"]}


def test_the_manual_shows_the_tree_as_it_is_printed(garden):
    printed = run("report", garden, "--tree").stdout
    assert printed.count("of decisions") == 3
    assert printed in (ROOT / "docs/checks.md").read_text()
    assert not (garden / "report.html").exists()


def test_the_picture_in_the_readme_is_current(garden):
    (path,) = write_svg_files(garden)
    advice = "compile examples/wet_grass, and copy what `mdrgen report DIR --svg` writes"
    assert path.read_text() == (ROOT / "docs/img/tree.svg").read_text(), advice


def test_a_huge_tree_prints_folded(tmp_path):
    witnesses(tmp_path, 60)
    lines = tree_text(tmp_path).splitlines()
    assert len(lines) < 100
    assert any("? ... about " in line for line in lines)


@needs("dot")
def test_graphviz_reads_the_tree_and_the_network(garden):
    assert "garden.tree.dot" in run("report", garden, "--dot").stdout
    _, edges = graphviz(garden / "garden.tree.dot")
    assert {(tail, state) for tail, _, state in edges} == {
        ("WetGrass", "false"),
        ("WetGrass", "true"),
        ("WeatherForecast", "dry"),
        ("WeatherForecast", "showers"),
    }
    nodes, edges = graphviz(garden / "garden.network.dot")
    assert (len(nodes), len(edges)) == (6, 6)
    assert ("Rain", "WetGrass", "") in edges


@needs("dot")
def test_a_large_tree_goes_to_graphviz_with_equal_parts_once(tmp_path):
    solution = witnesses(tmp_path, 14).motes[0].solution
    nodes, _ = graphviz(write_dot_files(tmp_path)[0])
    sensors = [node for node in nodes if node.startswith("says")]
    assert len(sensors) == solution.table.nodes < solution.certificate.leaves / 10


@needs("dot")
def test_export_writes_the_ground_network_with_its_combinations(tmp_path):
    rooms(tmp_path, 2, 1)
    assert run("export", tmp_path / "mdrgen.toml", "-o", tmp_path / "net.dot").returncode == 0
    nodes, edges = graphviz(tmp_path / "net.dot")
    assert (len(nodes), len(edges)) == (6, 6)
    assert ("fire(r1_0)", "exists S in adjacent(r0_0): fire(S)", "") in edges


@needs("dot")
def test_hostile_names_stay_text_and_inside_the_folder(tmp_path):
    hostile(tmp_path)
    paths = write_dot_files(tmp_path) + write_svg_files(tmp_path)
    assert all(path.resolve().parent == tmp_path.resolve() for path in paths)
    nodes, edges = graphviz(paths[0])
    assert HOSTILE[0] in nodes
    assert set(map(printable, HOSTILE)) <= {state for _, _, state in edges}
    svg = ElementTree.parse(paths[2]).getroot()
    assert HOSTILE[2] in [one.text for one in svg.iterfind(".//{*}text")]
    assert svg.find(".//{*}script") is None
    printed = tree_text(tmp_path)
    assert "\x1b" not in printed and "\\x1b[2J\\nnext" in printed
