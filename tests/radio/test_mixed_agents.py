"""Fleets in which some agents have memory or derived signals, and others do not."""

import pytest

from mdrgen.common.errors import InputError
from tests.codegen.builds import tool
from tests.verify.deployments import LEAK, PUMP, compiled, written

_GAP = """
[radio]
cost = 0
[sensors.bearing]
scale = 10
[sensors.air]
scale = 10
[sensors.gap]
difference = ["bearing", "air"]
thresholds = [12]
[[agents]]
name = "pump"
infer = ["worn"]
sensors = ["%s"]
%s
[[agents]]
name = "meter"
sensors = ["%s"]
"""


@pytest.mark.parametrize(("own", "remote"), [("gap", "heat"), ("heat", "gap")])
def test_a_derived_signal_in_a_round_on_the_radio_is_refused(tmp_path, own, remote):
    with pytest.raises(
        InputError, match="pump needs both the radio, to ask meter, and the derived"
    ):
        written(compiled("", PUMP, _GAP % (own, "", remote)), tmp_path)
    folder = written(compiled("", PUMP, _GAP % (own, "peers = []", remote)), tmp_path)
    assert (folder / "pump.c").exists()


_NO_PERIOD = """
[individuals]
room = ["cellar", "attic"]
[[agents]]
name = "cellar"
infer = ["leak(cellar)"]
sensors = ["flow(cellar)"]
errors = 0.3
[[agents]]
name = "attic"
infer = ["leak(attic)"]
sensors = ["flow(attic)"]
most_likely = true
"""

_STEP_THE_ATTIC = """
#include <stdio.h>
#include "mdr_fleet.c"
#include "mdr_radio.c"
static int32_t flowing(unsigned input, void *user) { return 1; }
int main(void) {
    mdr_fleet_memory memory = {0};
    mdr_fleet_result result = {.sleep = 77};
    const int status = mdr_fleet_step(1, &memory, flowing, 0, &result);
    printf("%d %d", status, result.sleep);
}
"""


def test_the_fleets_image_gives_a_sleep_to_a_node_with_no_memory(tmp_path):
    """The example application reads `result.sleep` on every node, also where there is no period."""
    folder = written(compiled("", LEAK, _NO_PERIOD), tmp_path)
    (folder / "main.c").write_text(_STEP_THE_ATTIC)
    tool(folder, "gcc", "main.c", "-o", "main")
    assert tool(folder, "./main") == "0 1"
