"""The two look-up pages list exactly the names and options that the product has."""

import ast
import dataclasses
import inspect
import re
import subprocess
import sys
from pathlib import Path

import click

import mdrgen
from mdrgen.cli.main import main
from tests.support import ROOT


def rows(page, heading):
    """The cells of all tables whose first column has this heading."""
    text = (ROOT / "docs" / page).read_text(encoding="utf-8")
    tables = re.findall(rf"^\| {heading} \|.*\n.*\n((?:\|.*\n)+)", text, re.M)
    return [line.strip("| ").split(" | ") for table in tables for line in table.splitlines()]


def code(text):
    return re.findall("`([^`]+)`", text)


def test_the_api_page_lists_every_export():
    cells = [
        row[0] for kind in ("Function", "Type", "Error") for row in rows("python-api.md", kind)
    ]
    listed = [name.partition("(")[0] for cell in cells for name in code(cell)]
    assert sorted(listed) == mdrgen.__all__ == dir(mdrgen)


def test_the_api_page_gives_each_function_its_parameters():
    for row in rows("python-api.md", "Function"):
        for name, listed in re.findall(r"`(\w+)\((.*?)\)`", row[0]):
            real = inspect.signature(getattr(mdrgen, name)).parameters
            assert listed.replace("*", "").split(", ") == list(real), name


def test_the_api_page_names_only_fields_that_exist():
    for name, has in rows("python-api.md", "Type"):
        kind = getattr(mdrgen, name.strip("`"))
        real = {*dir(kind), *(field.name for field in dataclasses.fields(kind))}
        assert {word for word in code(has) if word.isidentifier()} <= real, name


def test_type_checkers_see_every_export_where_it_really_is():
    imports = ast.parse(Path(mdrgen.__file__).with_suffix(".pyi").read_text(encoding="utf-8")).body
    seen = {}
    exec(compile(ast.Module(imports, []), "imports", "exec"), {"__package__": "mdrgen"}, seen)
    assert seen == {name: getattr(mdrgen, name) for name in mdrgen.__all__}
    assert all(alias.asname == alias.name for line in imports for alias in line.names)


def test_importing_the_package_loads_nothing_else():
    script = "import sys, mdrgen; dir(mdrgen); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert not [name for name in loaded if name.startswith(("mdrgen.", "numpy"))]


def test_the_commands_page_lists_every_command_and_option():
    groups = {word: meaning for word, meaning in rows("commands.md", "Word") if word[0] == "*"}
    listed = {}
    for usage, _, *rest in rows("commands.md", "Command"):
        options = re.sub(r"\*\w+\*", lambda word: groups[word[0]], "".join(rest[:1]))
        listed[code(usage)[0].split()[0]] = set(code(options))
    context = click.Context(main)
    real = {
        name: {p.opts[0] for p in main.get_command(context, name).params if p.opts[0][0] == "-"}
        for name in main.list_commands(context)
    }
    assert listed == real
