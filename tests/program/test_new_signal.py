"""A new kind of derived signal takes one class and one C kernel, and no other change."""

import numpy as np
import pytest

import mdrgen
from mdrgen.program.signals import HIGHEST, KINDS, SignalKind
from mdrgen.project.deployment.sensors import SENSOR_KEYS
from tests.codegen.builds import run_main
from tests.codegen.test_explain import RECORDER
from tests.logs.samples import write_log
from tests.support import needs
from tests.verify.deployments import edit

KERNEL = """
static inline int32_t mdr_sum_of(int32_t a, int32_t b)
{
    return (b == MDR_NO_VALUE) ? b : mdr_difference_of(a, -b);
}
"""

DEPLOYMENT = """
[sensors.load]
sum = ["left", "right"]
thresholds = [123.4]
[sensors.left]
scale = 10
[sensors.right]
scale = 10
[[agents]]
name = "shelf"
infer = ["full"]
classes = ["no", "yes"]
sensors = ["load"]
rules = [
    { step = 1, read = "load", then = [2, 3] },
    { step = 2, answer = "no" },
    { step = 3, answer = "yes" },
]
"""


@pytest.fixture
def compiled(tmp_path, monkeypatch):
    class Sum(SignalKind):
        meaning = "{0} plus {1}"
        operands = 2

        def compute(self, raw, average):
            return np.clip(raw[0] + raw[1], -HIGHEST, HIGHEST)

    # This list is made from KINDS on import, and so has a class that is written in signals.py.
    monkeypatch.setattr("mdrgen.project.deployment.sensors.SENSOR_KEYS", (*SENSOR_KEYS, *KINDS))

    def compiled(name, text=DEPLOYMENT):
        (tmp_path / "d.toml").write_text(text)
        build = mdrgen.compile_deployment(mdrgen.load_deployment(tmp_path / "d.toml"))
        mdrgen.write_output(build, tmp_path / name)
        edit(tmp_path / name / "mdr_signal.h", "#endif", f"{KERNEL}#endif")
        return tmp_path / name

    yield compiled
    del KINDS["sum"]


@needs("gcc")
def test_a_sum_is_compiled_verified_replayed_explained_and_compared(compiled, tmp_path):
    folder = compiled("out")
    assert "edges of its signals" in mdrgen.verify_output(folder).tables[0].step

    columns = {"left": [100, 100, -5], "right": [23.3, 23.4, 200], "full": ["no", "yes", "yes"]}
    (agent,) = mdrgen.replay_log(folder, write_log(tmp_path / "l.csv", columns)).agents
    assert (agent.scores[0].label_agreement, agent.reads) == (1, 2)

    (folder / "all.c").write_text('#include "shelf.c"\n')
    main = f"{RECORDER}int main(void) {{ RECORD(shelf, 1) }}"
    found = mdrgen.explain_trace(folder, run_main(folder, main, given="1000 250"))
    assert [(r.sensor, r.value, r.condition) for r in found.readings] == [
        ("load", 125, "is at least 123.4")
    ]

    other = compiled("other", DEPLOYMENT.replace("sum =", "difference ="))
    changes = {(change.old, change.new) for change in mdrgen.diff_outputs(folder, other).changes}
    assert changes == {("left plus right", "left minus right")}


@needs("gcc")
def test_verify_takes_a_sum_to_the_edge_of_its_threshold(compiled):
    folder = compiled("out")
    wrong = "(a / 2 + b / 2 == 617 && a + b == 1234) ? 1233 : mdr_difference_of(a, -b)"
    edit(folder / "mdr_signal.h", "mdr_difference_of(a, -b)", wrong)
    with pytest.raises(mdrgen.CheckError, match="shelf_step does not follow"):
        mdrgen.verify_output(folder)
