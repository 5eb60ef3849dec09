"""Reads XMLBIF 0.3, as Weka, pgmpy and aGrUM write it, and JavaBayes' version 0.2."""

from functools import partial
from pathlib import Path

from mdrgen.common.errors import InputError
from mdrgen.network.formats.rows import listed_columns, listed_rows
from mdrgen.network.formats.scanner import quoted
from mdrgen.network.formats.validator import (
    DeclaredNode,
    TableDefinition,
    checked_network,
    refuse_kind,
)
from mdrgen.network.formats.xml_tree import Element, read_xml
from mdrgen.network.model.network import Network


def read(path: Path) -> Network:
    root = read_xml(path)
    if root.tag != "bif":
        advice = "; name a GeNIe file .xdsl" if root.tag == "smile" else ""
        raise InputError(f"expected <BIF>, found {quoted(f'<{root.tag}>')}{advice}", root.place)
    root.allow({"network"})
    network = root.one("network")
    network.allow({"name", "property", "variable", "definition", "probability"})
    nodes = [_node(element) for element in network.all("variable")]
    version = root.attributes.get("version", "").strip()
    tables = network.all("definition", "probability")
    return checked_network(nodes, (_definition(table, version) for table in tables), str(path))


def _node(element: Element) -> DeclaredNode:
    name = element.one("name").text
    kinds = [element.attributes.get("type", "nature"), *(e.text for e in element.all("type"))]
    for kind in kinds:
        if kind.lower() not in ("nature", "chance", "discrete"):
            refuse_kind(name, kind.lower(), element.place)
    element.allow({"name", "type", "outcome", "value", "property", "observed"})
    return DeclaredNode(
        name, tuple(state.text for state in element.all("outcome", "value")), element.place
    )


def _definition(element: Element, version: str) -> TableDefinition:
    element.allow({"for", "given", "table", "property"})
    name = element.one("for").text
    table = element.optional("table")
    # Before 0.3, tables were called PROBABILITY and were laid out as in BIF.
    old = version in ("0.1", "0.2") if version else element.tag == "probability"
    fill = partial(listed_columns if old else listed_rows, table.span) if table else None
    return TableDefinition(
        name, tuple(given.text for given in element.all("given")), element.place, fill
    )
