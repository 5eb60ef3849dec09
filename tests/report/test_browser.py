"""The report in headless Chromium."""

import json
import os
import re
import shutil

import pytest
from selenium import webdriver
from selenium.webdriver.common.keys import Keys

from mdrgen.report import write_report
from mdrgen.report.page import groups_of
from mdrgen.report.states import states_of
from tests.report.sites import HOSTILE, building, hostile, rooms, sleeper, timid, witnesses
from tests.support import needs

pytestmark = needs("chromium", "chromedriver")

FLAGS = (
    "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking "
    "--disable-component-update --disable-sync"
)
TREE = "figure.tree .frame svg"
SHAPES = """
    return [...document.querySelectorAll(arguments[0] + " *")].map((element) => [
        element.tagName,
        element.children.length ? "" : element.textContent,
        ..."class d transform x y width height rx stroke-width".split(" ").map(
            (name) => element.getAttribute(name)),
    ].join("|")).sort();
"""


@pytest.fixture(scope="module")
def browser():
    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium")
    as_root = hasattr(os, "geteuid") and os.geteuid() == 0
    for flag in FLAGS.split() + ["--no-sandbox"] * as_root:
        options.add_argument(flag)
    options.set_capability("goog:loggingPrefs", {"browser": "ALL", "performance": "ALL"})
    service = webdriver.ChromeService(shutil.which("chromedriver"))
    with webdriver.Chrome(options, service) as driver:
        yield driver


@pytest.fixture
def visit(browser):
    """Open a page. Afterwards, the console must be empty and nothing else have been fetched."""
    browser.get("about:blank")
    browser.get_log("performance")
    visited = set()

    def visit(path, width=1200, scheme="light", scripts=True):
        screen = {"width": width, "height": 900, "deviceScaleFactor": 1, "mobile": False}
        media = {"features": [{"name": "prefers-color-scheme", "value": scheme}]}
        browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", screen)
        browser.execute_cdp_cmd("Emulation.setEmulatedMedia", media)
        browser.execute_cdp_cmd("Emulation.setScriptExecutionDisabled", {"value": not scripts})
        visited.add(path.as_uri())
        browser.get(path.as_uri())

    yield visit
    assert browser.get_log("browser") == []
    events = [json.loads(entry["message"])["message"] for entry in browser.get_log("performance")]
    sent = [event["params"] for event in events if event["method"] == "Network.requestWillBeSent"]
    assert {one["request"]["url"] for one in sent} - {"data:,"} == visited


@pytest.fixture(scope="module")
def jury(tmp_path_factory):
    folder = tmp_path_factory.mktemp("jury")
    (group,) = groups_of(witnesses(folder, 100))
    return write_report(folder, points=0), group


@pytest.fixture(scope="module")
def floor(tmp_path_factory):
    folder = tmp_path_factory.mktemp("floor")
    rooms(folder, 6, 5)
    return write_report(folder, points=1)


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("site")
    building(folder)
    return write_report(folder, points=1)


@pytest.fixture(scope="module")
def sink(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sink")
    sleeper(folder)
    return write_report(folder)


def press(browser, *keys):
    """Return the element that has the focus afterwards."""
    for key in keys:
        browser.switch_to.active_element.send_keys(key)
    return browser.switch_to.active_element


def page_text(browser):
    """Open every part, and return all that can be read."""
    return browser.execute_script(
        """
        for (const part of document.querySelectorAll("details")) part.open = true;
        return document.body.innerText;
        """
    )


def find(browser, selector):
    return browser.find_elements("css selector", selector)


@pytest.mark.slow
def test_the_script_draws_what_shows_without_it(browser, visit, jury, floor):
    for path in (jury[0], floor):
        visit(path, scripts=False)
        still = browser.execute_script(SHAPES, TREE)
        assert len(still) > 100
        assert not find(browser, ".controls")[0].is_displayed()
        visit(path)
        assert find(browser, f"{TREE} [aria-expanded]")
        assert browser.execute_script(SHAPES, TREE) == still


def test_folding_and_unfolding(browser, visit, jury):
    def places():
        return len(find(browser, f"{TREE} > g"))

    visit(jury[0])
    first = places()
    find(browser, "[data-action=more]")[0].click()
    assert places() == first + 12
    find(browser, "[data-action=fold]")[0].click()
    assert places() == 1
    find(browser, f"{TREE} [aria-expanded]")[0].click()
    assert places() == 3
    browser.switch_to.active_element.send_keys(Keys.ENTER)
    assert places() == 1
    find(browser, "[data-action=reset]")[0].click()
    assert places() == first


@pytest.mark.slow
def test_any_one_of_2_to_the_100_paths_unfolds_to_its_answer(browser, visit, jury):
    path, group = jury
    ref, wanted, tree = group.diagram.root, [], states_of(group, 32)[0].tree
    while ref >= 0:
        wanted.append(tree.label(ref).lines[0])
        ref = group.diagram.nodes[ref].branches[len(wanted) % 2]
    visit(path)
    find(browser, "[data-action=fold]")[0].click()
    seen = browser.execute_script(
        """
        const seen = [];
        for (let back = 1; ; back = seen.length % 2 ? 1 : 2) {
            const place = [...document.querySelectorAll(arguments[0] + " > g")].at(-back);
            seen.push(place.querySelector(":scope > text").textContent);
            if (!place.hasAttribute("aria-expanded")) return seen;
            place.dispatchEvent(new MouseEvent("click"));
        }
        """,
        TREE,
    )
    assert len(wanted) > 90
    assert seen == [*wanted, tree.label(ref).lines[0]]


def test_it_fits_a_phone_in_light_and_dark(browser, visit, floor):
    colours = set()
    for scheme in ("light", "dark"):
        visit(floor, 360, scheme)
        assert browser.execute_script("return document.documentElement.scrollWidth") <= 360
        assert all(svg.size["height"] > 50 for svg in find(browser, ".tree .frame > svg"))
        colours.add(find(browser, "body")[0].value_of_css_property("background-color"))
    assert len(colours) == 2


def test_on_a_phone_every_figure_is_in_view_with_its_names(browser, visit, site, sink, floor):
    for path in (site, sink, floor):
        visit(path, 390)
        page_text(browser)
        count, hidden, unnamed = browser.execute_script(
            """
            const shown = (one) => one.checkVisibility() && one.textContent.trim();
            const cells = [...document.querySelectorAll("tbody th, td, dd, nav a")].filter(shown);
            const outside = [...cells, ...document.querySelectorAll(".bar, .timeline > *")].filter(
                (one) => one.getBoundingClientRect().right > 390 || one.scrollWidth > 390);
            const unnamed = cells.filter((one) => one.tagName === "TD"
                && !one.closest("table").tHead.checkVisibility()
                && !/"./.test(getComputedStyle(one, "::before").content));
            return [cells.length, ...[outside, unnamed].map((all) => all.map((x) => x.outerHTML))];
            """
        )
        assert count > 20 and hidden == [] and unnamed == []
        assert browser.execute_script("return document.documentElement.scrollWidth") <= 390


def test_the_page_speaks_no_c_and_explains_its_terms(browser, visit, site, sink):
    for path in (sink, site):
        visit(path)
        words = page_text(browser)
        assert not re.search(r"p\[i\]|/ 255|MDR_|result\.|reference|posterior|\bbit\b|CPT", words)
        assert "On average a" in words and "Paid by" in words
    assert "is within 0.1 of what reading every sensor would give" in words
    assert find(browser, ".tree .legend .silent")
    assert "no reading: the sensor failed, or the reply was lost" in words


def test_a_peers_sensor_gives_no_reading_when_the_reply_is_lost(browser, visit, site):
    visit(site)
    page_text(browser)
    rows = (row.text.split() for row in find(browser, "#table-1 .sensors tbody tr"))
    silent = {row[0]: " ".join(row[-6:]) for row in rows}
    assert silent["motion(hall)"] == "5.0% 5.0% of replies are lost"
    assert silent["co2(hall)"] == "6.9% 5.0% of replies are lost"


def test_an_alarm_that_never_fires_is_not_shown_as_a_saving(browser, visit, tmp_path):
    timid(tmp_path)
    visit(write_report(tmp_path, points=1))
    own, other = (" ".join(row.text.split()) for row in find(browser, ".trade-off tbody tr"))
    assert "Highest error rate" in find(browser, ".trade-off thead")[0].text
    assert own.startswith("--accuracy 0.91 this table 1.00 91.8% 10% ")
    assert other.startswith("--accuracy 0.82 0.00 useless: its answer never changes 90% 100% ")
    assert len(find(browser, ".trade-off .warning")) == 1


@pytest.mark.parametrize("width", [390, 1200])
def test_names_are_links_and_the_overview_is_always_a_click_away(browser, visit, site, width):
    def top(selector):
        return browser.execute_script(
            "return document.querySelector(arguments[0]).getBoundingClientRect().top", selector
        )

    visit(site, width)
    broken, plain = browser.execute_script(
        """
        const links = [...document.querySelectorAll("a")].map((a) => a.getAttribute("href"));
        const cells = [...document.querySelectorAll("th, td")];
        const names = cells.filter((cell) => /hall_s|gateway|mote_lab/.test(cell.textContent));
        return [links.filter((href) => !document.querySelector(href)),
            names.filter((cell) => !cell.querySelector("a")).length];
        """
    )
    assert (broken, plain) == ([], 0)
    browser.find_element("link text", "gateway").click()
    assert 40 < top("#table-2") < 100 and top("#overview") < -2000
    assert top("nav") == 0
    browser.find_element("link text", "Overview").click()
    assert 40 < top("#overview") < 100


@pytest.mark.parametrize("width", [390, 1200])
def test_a_clicked_node_stays_under_the_pointer(browser, visit, jury, width):
    visit(jury[0], width)
    moves = browser.execute_script(
        """
        const moves = [];
        for (let turn = 0; turn < 40; turn += 1) {
            const nodes = document.querySelectorAll(arguments[0] + " [aria-expanded]");
            const node = nodes[turn % 4 ? (turn * 7) % nodes.length : nodes.length - 1];
            node.scrollIntoView({ block: "nearest", inline: "nearest" });
            const before = node.querySelector(":scope > rect").getBoundingClientRect();
            const open = node.ariaExpanded;
            node.dispatchEvent(new MouseEvent("click"));
            const now = document.activeElement;
            const after = now.querySelector(":scope > rect").getBoundingClientRect();
            if (now.ariaExpanded === open) return [Infinity];
            moves.push(Math.hypot(after.x - before.x, after.y - before.y));
        }
        return moves;
        """,
        TREE,
    )
    assert len(moves) == 40 and max(moves) < 1.5


def test_arrow_keys_move_through_the_tree_and_leaves_take_the_focus(browser, visit, site):
    visit(site)
    find(browser, "[data-action=fold]")[0].click()
    root = press(browser, Keys.TAB, Keys.TAB)
    assert root.get_attribute("aria-expanded") == "false"
    first = press(browser, Keys.DOWN)
    assert first.text.startswith("false") and press(browser, Keys.LEFT) == first
    assert press(browser, Keys.RIGHT).text.startswith("true")
    leaf = press(browser, Keys.LEFT, *[Keys.DOWN] * 5)
    assert (leaf.get_attribute("role"), leaf.get_attribute("aria-expanded")) == ("treeitem", None)
    assert re.fullmatch(
        r"If motion\S+ = false, .*: 0\.\d+\. .*% of decisions\.", find(browser, ".path")[0].text
    )
    level = int(leaf.get_attribute("aria-level"))
    assert int(press(browser, Keys.UP).get_attribute("aria-level")) == level - 1
    assert press(browser, Keys.HOME).get_attribute("aria-level") == "1"
    assert len(find(browser, f"#table-1 {TREE} [tabindex='0']")) == 1


def test_a_controller_can_be_followed_from_state_to_state(browser, visit, sink):
    def shown():
        return [one.text.split(":")[0] for one in find(browser, "article h4") if one.is_displayed()]

    visit(sink, scripts=False)
    start, doubt = shown()
    visit(sink, 390)
    assert shown() == [start] == ["State 0 (start)"]
    find(browser, "article:not([hidden]) [data-next]")[1].click()
    assert shown() == [doubt]
    assert find(browser, ".states a[aria-current=true]")[0].text.startswith(doubt)
    press(browser, Keys.DOWN, Keys.ENTER)
    assert shown() == [start]
    find(browser, ".states a")[1].click()
    assert shown() == [doubt]
    press(browser, Keys.UP)
    assert shown() == [start]


def test_hostile_names_stay_text(browser, visit, tmp_path):
    hostile(tmp_path)
    path = write_report(tmp_path, points=0)
    for scripts in (False, True):
        visit(path, scripts=scripts)
        assert browser.title.startswith("<i>&.bif")
        assert find(browser, "#table-1 h2")[0].text == f"../{HOSTILE[1]}"
        words = find(browser, TREE)[0].get_property("textContent")
        assert HOSTILE[0] in words and HOSTILE[2] in words
        assert (len(find(browser, "script")), find(browser, "img, b")) == (2, [])
    assert browser.execute_script("return window.hurt") is None
