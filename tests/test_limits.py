"""The stated limits: the page lists them, and each refuses within a cap on memory."""

import gc
import re

import pytest

from mdrgen import load_deployment, query_model
from mdrgen.common import limits
from mdrgen.common.errors import InputError
from tests.memory import capped
from tests.support import ROOT, run

ONE = "variable a(t). p(a(X)) = 0.1."


def test_the_page_gives_every_limit_its_value():
    text = (ROOT / "docs/commands.md").read_text(encoding="utf-8")
    stated = {
        name: float(number.replace(",", "")) * (2**20 if unit else 1)
        for name, number, unit in re.findall(r"^\| `(\w+)` \| ([\d,.]+)( MiB)? \|", text, re.M)
    }
    assert stated == {name: value for name, value in vars(limits).items() if name.isupper()}


@pytest.mark.parametrize(
    ("name", "command", "limit"),
    [
        ("a.bif", ["query"], "64 MiB"),
        ("a.kb", ["query"], "8 MiB"),
        ("a.toml", ["query"], "8 MiB"),
        ("a.csv", ["fit", "--infer", "a", "--sensors", "b", "-o", "out"], "1024 MiB"),
    ],
)
def test_a_huge_file_is_refused_unread(tmp_path, name, command, limit):
    with (tmp_path / name).open("wb") as file:
        file.truncate(3 * 2**30)
    done = run(*command, name, cwd=tmp_path, preexec_fn=capped)
    assert (done.returncode, f"limit of {limit}" in done.stderr) == (2, True), done.stderr


@pytest.mark.parametrize("name", ["a.net", "a.dne", "a.bif", "a.uai"])
def test_millions_of_statements_are_refused_unparsed(tmp_path, name):
    (tmp_path / name).write_text("net {" + "a=1;" * limits.NETWORK_SIGNS + "}")
    with pytest.raises(InputError, match="limit of 4,000,000 lines, statements"):
        query_model(tmp_path / name)


@pytest.mark.parametrize(
    ("individuals", "lines", "cause"),
    [
        ('"t.csv"', limits.LIST_LINES + 1, "limit of 500,000 lines"),
        ('"t.csv"', limits.INDIVIDUALS + 1, "limit of 100,000 individuals"),
        (f"{{ count = {limits.NODES + 1} }}", 0, "agents: .* limit of 65,534"),
    ],
)
def test_too_many_individuals_or_agents(tmp_path, individuals, lines, cause):
    (tmp_path / "a.kb").write_text(ONE)
    (tmp_path / "t.csv").write_text("".join(f"i{line}\n" for line in range(lines)))
    agents = '[[agents]]\neach = "X in t"\nname = "m{X}"'
    (tmp_path / "a.toml").write_text(f'model = "a.kb"\nindividuals.t = {individuals}\n{agents}')
    with pytest.raises(InputError, match=cause):
        load_deployment(tmp_path / "a.toml")


def test_the_collector_makes_no_pass_over_a_growing_model(tmp_path):
    (tmp_path / "a.kb").write_text(ONE)
    (tmp_path / "a.toml").write_text('model = "a.kb"\nindividuals.t = { count = 3000 }')
    query_model(tmp_path / "a.toml", "a(1)")
    before = gc.get_stats()[0]["collections"]
    assert len(query_model(tmp_path / "a.toml")) == 3000
    assert gc.get_stats()[0]["collections"] - before <= 2
    assert gc.isenabled()


def test_too_many_joint_states(tmp_path):
    (tmp_path / "a.kb").write_text(ONE)
    agents = '[[agents]]\nname = "m"\ninfer = "a(X)"\njoint = true'
    (tmp_path / "a.toml").write_text(f'model = "a.kb"\nindividuals.t.count = 11\n{agents}')
    with pytest.raises(InputError, match="joint states than the limit of 1,024"):
        load_deployment(tmp_path / "a.toml")
