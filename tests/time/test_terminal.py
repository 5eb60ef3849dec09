"""GeNIe's terminal nodes have a value once, after the last round."""

import pytest

import mdrgen

STATES = '<state id="true"/><state id="false"/>'
PLATE = f"""<smile version="1.0" id="n"><nodes>
<cpt id="rain" dynamic="plate">{STATES}<probabilities>0.3 0.7</probabilities></cpt>
<cpt id="umbrella" dynamic="plate">{STATES}<parents>rain</parents>
  <probabilities>0.9 0.1 0.1 0.9</probabilities></cpt>
<cpt id="harvest" dynamic="terminal">{STATES}<parents>rain</parents>
  <probabilities>0.99 0.01 0.01 0.99</probabilities></cpt>
</nodes><dynamic numslices="5">
<cpt id="rain" order="1"><parents>rain</parents><probabilities>0.7 0.3 0.1 0.9</probabilities></cpt>
</dynamic></smile>
"""
MOTE = '[[agents]]\nname = "a"\ninfer = "rain"\n'
PEER = '[[agents]]\nname = "b"\nsensors = "harvest"\n'


def compiled(folder, agents):
    (folder / "m.xdsl").write_text(PLATE)
    (folder / "m.toml").write_text(f'model = "m.xdsl"\n{agents}')
    return mdrgen.compile_deployment(mdrgen.load_deployment(folder / "m.toml"))


@pytest.mark.parametrize(
    "rest", ['sensors = ["umbrella", "harvest"]', f'sensors = "umbrella"\n{PEER}']
)
def test_a_mote_with_time_cannot_read_one(tmp_path, rest):
    with pytest.raises(mdrgen.InputError, match="agent a: harvest is a terminal node"):
        compiled(tmp_path, f"{MOTE}errors = 0.2\n{rest}")


def test_a_single_decision_can_read_one(tmp_path):
    build = compiled(tmp_path, f'{MOTE}bound = 0.05\nsensors = "harvest"')
    mdrgen.write_output(build, tmp_path / "out")
    assert mdrgen.verify_output(tmp_path / "out").agents == 1
    assert build.motes[0].solution.certificate.expected_reads == pytest.approx(1)
