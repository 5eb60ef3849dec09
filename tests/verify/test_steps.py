"""`verify` finds faults in `NAME_step`: at thresholds, in derived signals, and in error rates."""

import pytest

from mdrgen.check.verify import verify_output
from mdrgen.check.verify.proof import coverage
from mdrgen.common.errors import CheckError
from tests.support import needs
from tests.verify.deployments import (
    PLAIN,
    PUMP,
    SIGNALS,
    compiled,
    edit,
    recorded_as,
    wrap_step,
    written,
)

HEAT = "input == pump_INPUT_HEAT"


@pytest.mark.parametrize(
    ("value", "message"),
    [
        (f"raw -= {HEAT} && raw == 600", "heat=600"),
        (f"raw -= {HEAT} && raw == 1251", "heat=1251"),
        (f"raw += {HEAT} && raw == 850", "heat=850"),
        (f"if (!({HEAT}) && raw == 256) raw = 0", "MDR_BAD_READING"),
        ("given(input, user)", "reads a sensor twice"),
    ],
    ids=["a threshold", "valid", "missing", "a state out of range", "read twice"],
)
def test_one_wrong_raw_value_is_found(tmp_path, value, message):
    folder = written(compiled("", PUMP, PLAIN), tmp_path)
    wrap_step(folder, "pump", value=value)
    with pytest.raises(CheckError, match=f"(?s)pump_step .*{message}"):
        verify_output(folder)


def test_the_form_that_only_an_avr_gets_is_tried_on_the_host_too(tmp_path):
    folder = written(compiled(), tmp_path)
    wrap_step(folder, "hall", after="result->missing ^= MDR_STEP_IN_CODE && !status")
    with pytest.raises(CheckError, match=r"^with MDR_STEP_IN_CODE, hall: hall_step"):
        verify_output(folder)


@pytest.mark.parametrize(
    "fault",
    [
        {"after": "memory->averages[0].fraction &= 0xFFFEu"},
        {"before": "if (memory->averages[0].high == 0xFFFFu) memory->averages[0].high = 0u"},
        {"value": "if (input == pump_INPUT_AIR && raw < -2147483000) raw = 0"},
    ],
    ids=["the last bit of an average", "the highest average", "the lowest input"],
)
def test_wrong_arithmetic_of_a_signal_is_found(tmp_path, fault):
    folder = written(compiled("", PUMP, SIGNALS), tmp_path)
    wrap_step(folder, "pump", **fault)
    with pytest.raises(CheckError, match="pump_step does not follow its table"):
        verify_output(folder)


@pytest.mark.parametrize("threshold", ["3200", "128000", "120"])
def test_each_signal_is_taken_to_the_edge_of_its_threshold(tmp_path, threshold):
    folder = written(compiled("", PUMP, SIGNALS), tmp_path)
    source = folder / "pump.c"
    edit(source, threshold, threshold)
    source.write_text(source.read_text().replace(threshold, str(int(threshold) + 1)))
    # NAME_state has the same thresholds, and would give the fault away first.
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("mdrgen.check.verify.run.check_thresholds", lambda *_: 0)
        with pytest.raises(CheckError, match="pump_step does not follow"):
            verify_output(folder)


@pytest.mark.slow
@needs("avr-gcc")
def test_signals_are_right_where_an_int_has_16_bits(tmp_path):
    (check,) = verify_output(written(compiled("", PUMP, SIGNALS), tmp_path), "avr").on_target
    assert (check.call, check.footprint.ram_bytes) == ("NAME_step", 12)


@pytest.mark.parametrize(("work", "message"), [(10**9, "not the recorded"), (0, "of 50,001 samp")])
def test_an_error_rate_that_is_recorded_too_low_is_found(tmp_path, monkeypatch, work, message):
    monkeypatch.setattr(coverage, "_LISTING_WORK", work)
    build = compiled("accuracy = 0.84", PUMP, PLAIN)
    false, true = verify_output(written(build, tmp_path)).tables[0].error_rates.values()
    with pytest.raises(CheckError, match=f"worn=true.*{message}"):
        verify_output(written(recorded_as(build, error_rates=(false, 0.9 * true)), tmp_path))
