"""An estimate of the walker's size for a layout, by which layouts are compared.

The terms are fitted to what arm-none-eabi-gcc 12 makes of firmware/mdr_walker.h, and
tests/codegen/test_toolchains.py keeps them near it.
"""

from mdrgen.table.layout import Layout

MOST_ROUTINE_BYTES = 185
"""A layout that needs more is a last resort. With the estimate's error, that keeps to 200."""


def routine_bytes(layout: Layout) -> int:
    """Return about how many bytes `NAME_decide` takes on a Cortex-M0, at -Os."""
    tags, leaves = layout.tags, layout.leaves
    answering = (
        7 * leaves.impossible
        + 2 * (leaves.values > 0)
        + 12 * (leaves.values > 1)
        + 8 * (leaves.value_bytes - 1) * (leaves.values > 0)
        + 6 * (leaves.whole > 0)
        + 7 * (leaves.whole > 2)
    )
    if not layout.first_leaf:
        return 12 + answering
    loading = 15 * (layout.edge_bits % 8 != 0) + 10 * (layout.window_bytes - 1) + 2 * layout.shift
    finding = 38
    if not layout.score:
        finding = 8 + 4 * (layout.groups > 1) + 12 * layout.summed
        finding += 6 * layout.tag_bytes + 12 * (layout.entry_bytes - 1)
    checking = (
        4 * tags.states_vary
        + 5 * (tags.has_sensor and tags.sensor_shift > 0)
        + {"never": 0, "always": 17, "tagged": 28}[tags.silence]
    )
    counting = 14 * (layout.groups != 1)  # With one sensor, there is no loop to bound.
    return 52 + counting + loading + finding + checking + answering
