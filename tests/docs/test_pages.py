"""Everything that the manual shows works, and every link leads somewhere."""

import re
from urllib.parse import unquote

import pytest

from mdrgen.common.errors import InputError
from tests.docs.pages import PAGES, anchors, blocks, links, page_id
from tests.docs.reader import follow
from tests.docs.shown import shows
from tests.support import ROOT, needs

each_page = pytest.mark.parametrize("page", PAGES, ids=page_id)


@pytest.mark.slow
@needs("bash", "cc", "make")
@each_page
def test_what_a_page_shows_works(page, tmp_path):
    follow(page, tmp_path)


@each_page
def test_links_lead_somewhere(page):
    for link in links(page):
        if "://" not in link:
            file, _, anchor = unquote(link).partition("#")
            target = page.parent / file if file else page
            assert target.exists(), link
            assert not anchor or anchor in anchors(target), link


@each_page
def test_no_example_takes_no_answer_for_no_alarm(page):
    for block in blocks(page):
        if block.language in ("c", "cpp") and re.search(r"_(step|decide|advance)\(", block.text):
            assert re.search(r"MDR_OK[^}]*} else|!= MDR_OK|!answered", block.text), block.line


def test_the_readme_leads_to_every_page():
    assert {page_id(page) for page in ROOT.glob("docs/*.md")} <= set(links(ROOT / "README.md"))


@each_page
def test_the_benchmarks_that_a_page_names_exist(page):
    for name in re.findall(r"-m benchmarks\.(\w+)", page.read_text(encoding="utf-8")):
        assert list((ROOT / "benchmarks").glob(f"{name}*")), name


@pytest.mark.parametrize(
    ("shown", "same"),
    [
        ("name  bytes\n----  -----\nmote1  1,000\nDone.", True),
        ("name bytes\n...\nDone.", True),
        ("...\nmote1 990\n...", True),
        ("name bytes\n...\nmote1 99\nDone.", False),
        ("name bytes\n...\nmote2 990\nDone.", False),
        ("name bytes\n...\nmote1 990", False),
        ("name size\n...", False),
        ("...\nDone.\n...\nname bytes\n...", False),
    ],
)
def test_shown_output_may_differ_only_a_little_and_only_in_its_figures(shown, same):
    assert shows(shown, "name   bytes\n-----  -----\nmote1    990\n\nDone.\n") == same


_COMPILED = "<!-- run: mdrgen compile examples/wet_grass/mdrgen.toml -o out -->\n"


@needs("bash", "cc")
@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("```sh\nmdrgen compyle\necho done\n```", "compyle"),
        ("```sh\necho one\n```\nIt prints:\n```text\ntwo\n```", "it prints"),
        ("```python\nprint(1)\n```\n```text\n2\n```", "it prints"),
        ("```sh\necho pip install mdrgen\n```", "installs"),
        ("```\nmdrgen verify out\n```", "commands go in"),
        ("```console\n$ ls\n```", "cannot run"),
        ("<!-- from: examples/wet_grass/mdrgen.toml -->\n```toml\nbound = 0.06\n```", "is not in"),
        ("<!-- run: cd examples/wet_grass -->\n```toml\n[radio]\nlost = 0\n```", "lost"),
        ("```prolog\np(rain) = 0.2.\n```", "rain"),
        (_COMPILED + '```c\n#include "garden.h"\nvoid f(void) { garden_go(); }\n```', "garden_go"),
    ],
)
def test_a_wrong_page_fails(text, cause, tmp_path):
    page = tmp_path / "page.md"
    page.write_text(text + "\n")
    with pytest.raises((AssertionError, InputError)) as caught:
        follow(page, tmp_path)
    assert cause in str(caught.value)
