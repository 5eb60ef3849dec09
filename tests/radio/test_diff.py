"""`mdrgen diff`, and what it says against fleets that run old and new C side by side."""

import json
import shutil
from itertools import product

import pytest

import mdrgen
from mdrgen.check.verify.compilers import build_library
from tests.output.test_released_folders import HERE
from tests.radio.fleets import MODEL, ROOMS
from tests.radio.test_protocol import ACCEPTED, MALFORMED, OK, WAITING, Mote, ffi
from tests.support import needs, run
from tests.verify.deployments import compiled, written

WATCHER = '[[agents]]\nname = "desk"\ninfer = ["fire(lab)"]\nsensors = []\npeers = ["lab"]\n'


def folder(parent, name, *edits, settings="", agents=ROOMS):
    model = MODEL
    for old, new in edits:
        assert old in model + agents
        model, agents = model.replace(old, new), agents.replace(old, new)
    return written(compiled(settings, model, agents), parent / name)


class Image:
    """One folder's fleet image, built and loaded."""

    def __init__(self, out, work):
        work.mkdir()
        self.c = ffi.dlopen(
            str(build_library([out / "mdr_fleet.c", out / "mdr_radio.c"], [], work))
        )
        self.agents = json.loads((out / "manifest.json").read_text())["agents"]


def play(images, world):
    """Run a round in which node i runs `images[i]`, and nothing is lost.

    Return each mote's decision, the verdicts, and the (owner, asker) whose readings never came.
    """
    motes = [Mote(image, node, world) for node, image in enumerate(images)]
    verdicts, asked, served = set(), set(), set()
    packet, to = ffi.new("uint8_t[102]"), ffi.new("uint16_t *")
    while True:
        waiting, sent = [mote for mote in motes if mote.advance()[0] == WAITING], False
        for node, mote in enumerate(motes):
            while length := mote.c.mdr_radio_send(mote.state, packet, 102, to):
                data, sent = bytes(packet[0:length]), True
                verdict = motes[to[0]].receive(data)
                verdicts.add(verdict)
                if data[0] & 15 == 2:
                    asked.add((to[0], node, data[9:13]))
                elif verdict == ACCEPTED:
                    served.add((node, to[0], data[9:13]))
        if not sent and not waiting:
            return [m.advance() for m in motes], verdicts, {link[:2] for link in asked - served}
        for mote in () if sent else waiting:
            mote.timeout()


def worlds(image):
    states = {s["variable"]: range(len(s["states"])) for a in image.agents for s in a["sensors"]}
    return [dict(zip(states, row, strict=True)) for row in product(*states.values())]


def test_equal_builds_need_nothing(tmp_path):
    old, new = folder(tmp_path, "old"), folder(tmp_path, "new")
    (new / "lab.h").write_text("/* A remark. */\n" + (new / "lab.h").read_text())
    done = run("diff", old, new)
    assert (done.returncode, done.stdout) == (0, "No mote needs new firmware.\n")


def test_a_new_scale_and_order_are_listed_and_cut_no_link(tmp_path):
    edits = ("scale = 100", "scale = 10"), ('"smoke(R)", "temp(R)"', '"temp(R)", "smoke(R)"')
    old, new = folder(tmp_path, "old"), folder(tmp_path, "new", *edits)
    found = mdrgen.diff_outputs(old, new)
    assert (list(found.reflash), found.broken_links) == (["lab", "hall", "den"], ())
    of_lab = {c.what: (c.old, c.new) for c in found.changes if c.agent == "lab"}
    assert of_lab["scale of temp(lab)"] == ("100", "10")
    assert of_lab["index of temp(lab)"] == of_lab["port of temp(lab)"] == ("1", "0")
    assert not [what for what in of_lab if "thresholds" in what]
    done = run("diff", old, new)
    assert done.returncode == 0 and "in any order" in done.stdout


def test_added_removed_and_renumbered_motes(tmp_path):
    three, four = folder(tmp_path, "three"), folder(tmp_path, "four", agents=ROOMS + WATCHER)
    grown, shrunk = mdrgen.diff_outputs(three, four), mdrgen.diff_outputs(four, three)
    assert (grown.added, grown.reflash, grown.broken_links) == (("desk",), {"lab": ("links",)}, ())
    assert (shrunk.removed, shrunk.unchanged) == (("desk",), ("hall", "den"))
    done = run("diff", three, folder(tmp_path, "pinned", settings="nodes.den = 9"), "--json")
    found = json.loads(done.stdout)
    assert done.returncode == 1 and list(found["reflash"]) == ["hall", "den"]
    assert found["changes"] == [{"agent": "den", "what": "node id", "old": "2", "new": "9"}]
    assert {link["cause"] for link in found["broken_links"]} == {"a node id changed"}


def test_a_folder_that_is_not_whole_is_bad_input(tmp_path):
    old, new = folder(tmp_path, "old"), folder(tmp_path, "new")
    (new / "den.c").unlink()
    for other, name in ((tmp_path, "mdrgen-build.json"), (new, "den.c")):
        done = run("diff", old, other)
        assert done.returncode == 2 and name in done.stderr


HALL_THRESHOLD = (
    '[sensors."smoke(R)"]',
    '[sensors."temp(hall)"]\nthresholds = [18.5, 45]\n[sensors."smoke(R)"]',
)


@needs("gcc")
@pytest.mark.parametrize(
    ("edit", "breaks"),
    [
        (("p(fire(R)) = 0.2.", "p(fire(R)) = 0.22."), False),
        (HALL_THRESHOLD, True),
        (("cost = 3", "cost = 900"), True),
    ],
    ids=["a new table", "a new threshold", "other requests"],
)
def test_a_mixed_fleet_loses_exactly_the_links_that_are_listed(tmp_path, edit, breaks):
    folders = folder(tmp_path, "old"), folder(tmp_path, "new", edit)
    images = [Image(out, out.with_name("work")) for out in folders]
    found, names = mdrgen.diff_outputs(*folders), ["lab", "hall", "den"]
    assert bool(found.broken_links) == breaks
    for ages in ((0, 1, 0), (1, 0, 1)):
        lost = set()
        for world in worlds(images[0]):
            decisions, _, unserved = play([images[age] for age in ages], world)
            assert {status for status, _ in decisions} == {OK}
            lost |= {(names[owner], names[asker]) for owner, asker in unserved}
        assert lost == {
            (link.owner, link.asker)
            for link in found.broken_links
            if link.asker_runs == ("old", "new")[ages[names.index(link.asker)]]
        }


@needs("gcc")
def test_a_push_that_becomes_a_request_works_in_both_mixes(tmp_path):
    """With a sensor of its own, the desk needs the lab only some of the time."""
    flame = "variable flame.\nfire(lab) -> flame.\np(flame | fire(lab)) = 0.999.\n"
    flame = ("variable wind:", f"{flame}p(flame | ~fire(lab)) = 0.3.\nvariable wind:")
    old = folder(tmp_path, "old", flame, agents=ROOMS + WATCHER)
    new = folder(tmp_path, "new", flame, ("[]", '["flame"]'), agents=ROOMS + WATCHER)
    for out, kind in ((old, "pushes"), (new, "requests")):
        radio = json.loads((out / "manifest.json").read_text())["radio"]
        assert "desk" in [link["to"] for link in radio[kind]]
    assert run("diff", old, new).returncode == 0
    images = [Image(out, out.with_name("work")) for out in (old, new)]
    for world in worlds(images[1])[::7]:
        for lab, desk in (images, images[::-1]):
            decisions, _, unserved = play([lab, desk, lab, desk], world)
            assert (decisions[3], unserved) == (play([desk] * 4, world)[0][3], set())


@needs("gcc")
def test_the_releases_motes_and_todays_refuse_each_others_packets(tmp_path):
    old = shutil.copytree(HERE / "release_0.1/fleet", tmp_path / "old")
    deployment = mdrgen.load_deployment(HERE / "release_0.1/sources/fleet.toml")
    new = written(mdrgen.compile_deployment(deployment), tmp_path)
    done = run("diff", old, new)
    assert done.returncode == 1 and "the wire format changed" in done.stdout
    assert "gateway" in done.stdout and run("diff", old, old).returncode == 0
    images = [Image(old, tmp_path / "a"), Image(new, tmp_path / "b")]
    for owner, others in (images, images[::-1]):
        seen = set()
        for world in worlds(owner):
            # The lab is at one end of every link.
            decisions, verdicts, _ = play([owner, others, others], world)
            seen |= verdicts
            assert {status for status, _ in decisions} == {OK}
        assert seen == {MALFORMED}
