"""A round on the radio checks its controller's memory, and ends even if its table is damaged."""

import re

import pytest

from mdrgen import verify_output
from tests.codegen.builds import tool
from tests.codegen.step_cases import CONTROLLER
from tests.codegen.test_damage import FLIPS
from tests.radio.fleets import rooms
from tests.support import needs
from tests.verify.deployments import _CELLAR, LEAK, compiled, written

pytestmark = needs("gcc")

ROUND = """
static int read_own(unsigned sensor, void *user) { return rand() % 2; }
static void rounds(void) {
    static mdr_fleet_mote mote; mdr_fleet_result result; uint8_t packet[MDR_FLEET_MTU]; uint16_t to;
    for (uint16_t node = 0; node < MDR_FLEET_NODES; node++) {
        mdr_fleet_start(&mote, node, 0, read_own, 0);
        for (int waits = 0; mdr_fleet_advance(&mote, &result) == MDR_WAITING; waits++) {
            while (mdr_radio_send(&mote.radio, packet, sizeof packet, &to) > 0) {}
            mdr_radio_timeout(&mote.radio);
            assert(waits < 20);
        }
        damaged += mdr_fleet_advance(&mote, &result) == MDR_DAMAGED;
        mote.radio.unsent = 9;
        for (int sent = 0; mdr_radio_send(&mote.radio, packet, sizeof packet, &to) > 0;)
            assert(++sent < 9);
    }
}
"""


def test_every_round_ends_whichever_bit_of_a_table_has_flipped(tmp_path):
    damaged = 0
    for build in rooms(), rooms('period = "10s"', agents=CONTROLLER):
        folder = written(build, tmp_path)
        names = set(re.findall(r"mdr_table\d+", (folder / "mdr_fleet.c").read_text()))
        calls = "".join(f"flip({n}_table, sizeof {n}_table, rounds);" for n in sorted(names))
        (folder / "program.c").write_text(
            f'#include <stdio.h>\n#include "mdr_fleet.c"\n{FLIPS}{ROUND}'
            f'int main(void) {{ {calls} printf("%u", damaged); }}'
        )
        tool(folder, "gcc", "-O0", "program.c", "mdr_radio.c", "-o", "program")
        damaged += int(tool(folder, "./program"))
    assert damaged > 0


SHARED = """
#include <assert.h>
#include "mdr_radio_cellar.h"
static int32_t raw(unsigned input, void *user) { return 1; }
static int state(unsigned sensor, void *user) { return 1; }
int main(void) {
    static cellar_mote mote; cellar_result result;
    assert(cellar_step(&mote.memory, raw, 0, &result) == MDR_OK);
    cellar_start(&mote, 0, state, 0);
    assert(cellar_advance(&mote, &result) == MDR_OK);
    cellar_start(&mote, 1, state, 0);
    assert(mote.state == mote.memory.state && mote.memory.averages[0].low == 1);
    mote.memory.averages[0].fraction ^= 4;
    cellar_start(&mote, 2, state, 0);
    assert(mote.state == 0 && mote.memory.averages[0].low == 0);
}
"""


@pytest.mark.slow
def test_the_radio_and_the_step_share_one_check_of_a_memory_with_averages(tmp_path):
    signal = 'deviation = "probe"\nrounds = 8\nthresholds = [-1.5, 4]\n[sensors.probe]\nscale = 10'
    other = 'peers = []\n[[agents]]\nname = "meter"\nsensors = ["flow(cellar)"]\n'
    agents = _CELLAR % (["cellar"], signal) + 'sensors = ["damp(R)"]\n' + other
    folder = written(compiled("errors = 0.3", LEAK, re.sub("errors = .*", "", agents)), tmp_path)
    assert verify_output(folder).agents == 2
    (folder / "program.c").write_text(SHARED)
    sources = "program.c", "cellar.c", "mdr_radio_cellar.c", "mdr_radio.c"
    tool(folder, "gcc", *sources, "-o", "program")
    tool(folder, "./program")
