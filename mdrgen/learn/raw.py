"""From a log's values to the firmware's raw int32, exactly, and choosing the scale for that."""

from decimal import Decimal
from math import ceil, floor, log10

import numpy as np

from mdrgen.common.arrays import Floats, Ints
from mdrgen.common.text import decimal_text
from mdrgen.learn.read.log import Log
from mdrgen.program.sensors import Conversion
from mdrgen.program.signals import HIGHEST, NO_VALUE

_STEPS = 10_000
"""A scale need not cut the usual range of a column into more steps than this."""


def to_raw(values: Floats, scale: Decimal) -> Ints:
    """Return round(value * scale) as decimals would: halves go away from zero, as in C's `lround`.

    A value beyond int32 gives its nearest end, and NaN gives 0.
    """
    top, bottom = map(float, scale.as_integer_ratio())
    size = np.abs(np.nan_to_num(values))
    guess = np.minimum(np.floor(size * (top / bottom) + 0.5), HIGHEST + 2)
    # The product may fall on the wrong side of a half (1.005 * 100 < 100.5). One division of whole
    # numbers rounds just as reading the half's decimals does, so these comparisons are exact.
    guess += size >= (2 * guess + 1) * bottom / (2 * top)
    guess -= size < (2 * guess - 1) * bottom / (2 * top)
    return np.clip(np.where(values < 0, -guess, guess), -HIGHEST, HIGHEST).astype(np.int32)


def to_inputs(values: Floats, scale: Decimal) -> Ints:
    """Return what firmware passes to `NAME_step`: each raw value, or `NO_VALUE` for NaN."""
    return np.where(np.isnan(values), np.int32(NO_VALUE), to_raw(values, scale))


def to_states(values: Floats, conversion: Conversion) -> Ints:
    """Return what `NAME_state` gives for each value: a state, or `SILENT`."""
    return conversion.states_of(to_inputs(values, conversion.scale))


def in_units(raw: int, scale: Decimal) -> str:
    """Return a raw threshold as a plain decimal in the log's units."""
    return decimal_text(raw / scale)


def choose_scale(log: Log, columns: dict[str, Floats]) -> Decimal:
    """Return the power of ten that keeps these columns' useful decimals, and fits them in int32."""
    values = np.concatenate(list(columns.values()))
    values = values[~np.isnan(values)]
    largest = float(np.abs(values).max(initial=0))
    if largest < 1e-100:
        return Decimal(1)
    sample = values[:: len(values) // 50_000 + 1]
    usual = float(np.ptp(np.quantile(sample, [0.05, 0.95], method="nearest")))
    finest = ceil(log10(_STEPS) - log10(max(usual or float(np.ptp(values)) or largest, 1e-100)))
    power = next((p for p in range(max(finest, 0)) if _whole(values * 10.0**p)), max(finest, 0))
    fitting = floor(log10((HIGHEST - 1) / largest))
    if fitting < power and 0 < usual * 10.0**fitting < 10:
        name = max(columns, key=lambda name: np.abs(np.nan_to_num(columns[name])).max())
        raise log.error(
            name,
            int(np.nanargmax(np.abs(columns[name]))),
            "is too large for an int32 that tells the column's usual values apart; empty the cell "
            "if it stands for no reading, or subtract the column's offset",
        )
    return Decimal(10) ** min(power, fitting)


def _whole(values: Floats) -> bool:
    return all(
        np.allclose(part, np.rint(part), rtol=1e-12, atol=0) for part in (values[:1000], values)
    )
