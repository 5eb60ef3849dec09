from decimal import ROUND_HALF_UP, Decimal

import numpy as np
import pytest

from mdrgen.common.errors import InputError
from mdrgen.learn.raw import choose_scale, to_raw, to_states
from mdrgen.learn.read.log import read_log
from mdrgen.program.sensors import Conversion


@pytest.mark.parametrize("scale", ["1", "100", "1000", "0.01", "16", "2.5"])
def test_rounding_is_that_of_decimals(scale):
    scale, rng = Decimal(scale), np.random.default_rng(0)
    halves = [(Decimal(int(n)) + Decimal("0.5")) / scale for n in rng.integers(-9999, 9999, 2000)]
    values = [half + Decimal(step) for half in halves for step in ("-1e-8", "0", "1e-8")]
    exact = [int((value * scale).to_integral_value(ROUND_HALF_UP)) for value in values]
    assert to_raw(np.array(values, float), scale).tolist() == exact


def test_values_beyond_int32_stop_at_its_ends():
    assert to_raw(np.array([-1e90, 3e9]), Decimal(1)).tolist() == [1 - 2**31, 2**31 - 1]


def test_a_value_on_a_threshold_goes_up_and_an_invalid_one_is_silent():
    conversion = Conversion((820,), (1, 0), Decimal(100), valid=(0, 1000))
    values = np.array([8.19, 8.195, 8.2, np.nan, -0.01, 10, 10.01])
    assert to_states(values, conversion).tolist() == [1, 0, 0, -1, -1, 0, -1]


def scale_for(tmp_path, values):
    path = tmp_path / "log.csv"
    path.write_text("\n".join(map(str, ["x", *values])))
    log = read_log([path], ["x"])
    return choose_scale(log, {"x": log.numbers("x")})


@pytest.mark.parametrize(
    ("values", "scale"),
    [
        ([0, 1, 1], "1"),
        ([8.2, 19.25, -3], "100"),
        ([0.00479298817650529, 0.00267412691390407], "1e7"),
        ([1e12, 3e12], "1e-4"),
        ([0, 0], "1"),
    ],
)
def test_a_scale_keeps_useful_decimals_within_int32(tmp_path, values, scale):
    assert scale_for(tmp_path, values) == Decimal(scale)


def test_one_huge_value_does_not_flatten_a_column(tmp_path):
    with pytest.raises(InputError, match=r"log\.csv:102: '4000000000' .* too large"):
        scale_for(tmp_path, [*np.arange(100) / 10, 4 * 10**9])
