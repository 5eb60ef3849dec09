"""Plain `verify` on the fleet's image and the radio, and on agents whose C is built only once."""

import re
from itertools import pairwise

import pytest

from mdrgen.check.simulate import simulate_output
from mdrgen.check.verify import verify_output
from mdrgen.check.verify.agents import c_agents, deduplicated
from mdrgen.common.errors import CheckError
from tests.radio.fleets import MODEL, ROOMS, manifest_of, mixed, rooms
from tests.support import needs
from tests.verify.deployments import compiled, edit, spoil_both_forms, written

pytestmark = needs("gcc")


def corridor():
    """More rooms in a row than are built one by one."""
    names = [f"r{i}" for i in range(54)]
    walls = "".join(f'{a} = ["{b}"]\n' for a, b in pairwise(names))
    site = f"[individuals]\nroom = {names}\n[relations.adjacent]\nsymmetric = true\n{walls}"
    return compiled("bound = 0.2", MODEL, site + ROOMS[ROOMS.index("[sensors") :])


def change_word(path, array, index, change):
    """Change one number of a generated array."""
    text = path.read_text()
    start = text.index("{", re.search(rf"\b{array}\[\d+\]", text).end())
    word = list(re.finditer(r"0x[0-9A-F]+|\d+", text[start : text.index("}", start)]))[index]
    changed = str(change(int(word[0], 0)))
    path.write_text(text[: start + word.start()] + changed + text[start + word.end() :])


@pytest.mark.slow
def test_every_link_is_tried(tmp_path):
    radio = manifest_of(mixed())["radio"]
    found = verify_output(written(mixed(), tmp_path), sanitize=True)
    assert found.links == len(radio["pushes"]) + len(radio["requests"]) == 7


@pytest.mark.slow
@pytest.mark.parametrize(
    ("file", "old", "new", "message"),
    [
        ("mdr_fleet.c", "= own->p[i];", "= own->p[i] / 2;", "mdr_fleet.c as .* breaks its promise"),
        ("mdr_fleet.c", "{ 1850,", "{ 1851,", r"mdr_fleet.c as lab: mdr_fleet_state\(1, 1850\)"),
        ("mdr_fleet.c", "-1 : (int)port", "-1 : 0", r"temp\(lab\) has port 0, not 1"),
        (
            "mdr_fleet.c",
            "place_of = mdr_fleet_place",
            "place_of = 0",
            "mdr_fleet.c as .* other packets",
        ),
        ("mdr_fleet.h", "PORT_TEMP 1", "PORT_TEMP 0", "must define MDR_FLEET_PORT_TEMP as 1"),
        ("mdr_fleet.h", "MTU 14u", "MTU 13u", "mdr_fleet.c as lab: the radio"),
        ("mdr_radio_den.h", "NODE 2u", "NODE 3u", "^den: the radio sends other packets"),
        ("mdr_radio_den.c", "den_begin(&mote->walk);", "oops", "does not build"),
        ("mdr_radio.c", "flags |= MDR_LINK_SILENT;", "", r"^lab: the radio has smoke\(hall\)="),
        ("mdr_radio.c", "ahead != 0u", "ahead == 0u", "^lab: the radio"),
        ("mdr_radio.c", "radio->round = round;", "*(volatile int *)0 = 1;", "radio crashes"),
        ("mdr_advance.h", "&mote->walk, reading", "&mote->walk, 0", "does not end in the decision"),
    ],
)
def test_a_damaged_image_or_radio_fails(tmp_path, file, old, new, message):
    folder = written(rooms(), tmp_path)
    edit(folder / file, old, new)
    with pytest.raises(CheckError, match=message):
        verify_output(folder)


@pytest.mark.slow
def test_awkward_agents_with_unlike_promises(tmp_path, monkeypatch):
    promises = {"va": "bits = 16", "n-1": "alarm = 0.5", "N_1": "most_likely = true", "n_1": ""}
    agents = ROOMS[: ROOMS.index("[[agents]]")]
    agents += '[[agents]]\nname = "mdr_fleet"\nsensors = ["smoke(R)", "temp(lab)"]\n'
    for name, promise in promises.items():
        agents += f'[[agents]]\nname = "{name}"\ninfer = ["fire(lab)"]\n{promise}\n'
    folder = written(compiled("", MODEL, agents), tmp_path)
    monkeypatch.setenv("CC", "gcc -include stdarg.h")
    assert verify_output(folder).links == 4
    assert simulate_output(folder, rounds=500, loss=0.3).no_reading == 0


@pytest.mark.slow
def test_one_node_with_the_wrong_role_or_hash_is_named(tmp_path):
    for array in ("mdr_fleet_nodes", "mdr_fleet_hashes"):
        folder = written(corridor(), tmp_path)
        change_word(folder / "mdr_fleet.c", array, 30, lambda _: 0)
        with pytest.raises(CheckError, match=r"^mdr_fleet\.c as r(29|30): "):
            verify_output(folder)


@pytest.mark.slow
def test_only_the_same_program_is_built_once(tmp_path):
    build = corridor()
    folder = written(build, tmp_path)

    def originals():
        agents = deduplicated(c_agents(folder, build), folder)
        return [agent.name for agent in agents if not agent.original]

    firsts = originals()
    assert len(firsts) == len({mote.solution for mote in build.motes}) < 5
    assert verify_output(folder).agents == 54
    own, fleet = (simulate_output(folder, rounds=200, fleet=form) for form in (False, True))
    assert own.traffic == fleet.traffic

    edit(folder / "r20.c", "#include", "/* A remark changes nothing. */\n#include")
    edit(folder / "r30.c", "{ 1850u", "{ 1851u")
    change_word(folder / "r40.c", r"MDR_NAME\(table\)", -1, lambda byte: byte ^ 1)
    spoil_both_forms(folder, "r52", after="if (!status) result->missing = 0")
    edit(folder / "r45.c", "raw >= 1850", "raw > 1850")  # Only an AVR would run this.
    assert set(originals()) - set(firsts) == {"r30", "r40", "r45", "r52"}
    with pytest.raises(CheckError, match=r"^r30: r30_state"):
        verify_output(folder)
    with pytest.raises(CheckError, match=r"^r(40|52), round"):
        simulate_output(folder, rounds=2000)


def test_the_header_of_a_duplicate_is_checked_too(tmp_path):
    folder = written(corridor(), tmp_path)
    edit(folder / "r30.h", "r30_SCALE 255", "r30_SCALE 256")
    with pytest.raises(CheckError, match="must define r30_SCALE"):
        verify_output(folder)
