"""A table: the bytes that go to flash, their layout, and the size of the C that walks them."""

from dataclasses import astuple, dataclass
from functools import cached_property
from hashlib import sha256

from mdrgen.backend.table.layout import Layout
from mdrgen.program.signature import Signature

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


_FORMAT_1_FIELDS = 11
"""How many fields a `Layout` had in release 0.1."""


@dataclass(frozen=True)
class Table:
    data: bytes
    layout: Layout
    nodes: int
    """How many decision nodes its diagram has."""

    @cached_property
    def digest(self) -> str:
        """Eight hex digits that cover the bytes and the layout.

        Motes in the field know their table by it, so the hashed text stays as it was released.
        """
        version = 2 if self.layout.lookup in ("chained", "scored") else 1
        fields = astuple(self.layout)
        described = repr((version, fields[:_FORMAT_1_FIELDS] if version == 1 else fields))
        return sha256(described.encode() + self.data).hexdigest()[:8]

    def current(self, signature: Signature) -> "Table":
        """Return the table for today's walker. Only an earlier release's can need another."""
        return self

    @property
    def routine_bytes(self) -> int:
        """An estimate of the size of `NAME_decide` on a Cortex-M0."""
        return routine_bytes(self.layout)

    @property
    def flash_bytes(self) -> int:
        """The table and its routine together."""
        return len(self.data) + self.routine_bytes
