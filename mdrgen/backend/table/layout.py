"""The constants that say how to read a table's bytes. docs/architecture.md gives the format."""

from dataclasses import dataclass
from math import gcd
from typing import Literal

TABLE_FORMAT = 3
"""A table does not compile with the walker of another format."""

MOST_EDGE_BITS = 24
"""With its offset inside a byte, an edge has to fit in 32 bits."""

BINS = 256
"""The bins of a score in which a walk can go on."""

WEIGHT_BIAS = 128
"""A scored table stores each weight plus this, so that no cell is negative."""

Silence = Literal["never", "always", "tagged"]


def bytes_for(number: int) -> int:
    """Return how many bytes a number needs: at least one."""
    return max(1, (number.bit_length() + 7) // 8)


@dataclass(frozen=True)
class Leaves:
    """What the pointers that end a walk stand for."""

    answers: int
    impossible: bool
    """Whether a pointer before the first answer's stands for impossible readings."""

    values: int
    """Numbers in the pool for each answer."""

    value_bytes: int
    whole: int = 0
    """Unless 0, outputs come in runs of this many, and the last of each is left out of the pool."""

    bias: int = 0
    """With no pool, answer i is the number `i + bias`, cut to `value_bytes`."""

    @property
    def count(self) -> int:
        return self.answers + self.impossible

    @property
    def pool_bytes(self) -> int:
        return self.answers * self.values * self.value_bytes


@dataclass(frozen=True)
class Tags:
    """What a tag holds, from its low bits up: a flag for silence, the top state, the sensor.

    What is the same for all nodes is a constant here instead.
    """

    silence: Silence
    top_state: int
    """The highest state of any sensor that is read."""

    states_vary: bool
    has_sensor: bool
    """If not, a node's sensor is the number of its group."""

    @property
    def state_shift(self) -> int:
        return int(self.silence == "tagged")

    @property
    def sensor_shift(self) -> int:
        return self.state_shift + self.top_state.bit_length() * self.states_vary


@dataclass(frozen=True)
class Score:
    """How a scored table keeps the sum of its weights."""

    start: int
    bin_shift: int
    """A score is in bin `score >> bin_shift`."""

    first_bin: int
    """The bin of the first answer. A bin that has no answer takes the nearest."""


@dataclass(frozen=True)
class Layout:
    """A table is a directory, cells of `edge_bits` each, and a pool of answers, in that order."""

    lookup: str
    """Either "grouped" or "scored". `output.older` reads the others of earlier releases."""

    leaves: Leaves
    tags: Tags
    root: int
    first_leaf: int
    """The pointers below this are nodes."""

    cells: int
    edge_bits: int
    shift: int = 0
    """A node starts at cell `pointer << shift`."""

    groups: int = 0
    entry_bytes: int = 0
    """The bytes that each group's end or size takes in the directory."""

    tag_bytes: int = 0
    """The bytes that each group's tag takes in the directory."""

    sensor_bits: int = 0
    """Only the chained tables of release 0.2 have this, but every digest of format 2 covers it."""

    score: Score | None = None
    """Only a scored table has this, and it has no directory."""

    @property
    def first_answer(self) -> int:
        return self.first_leaf + self.leaves.impossible

    @property
    def last_leaf(self) -> int:
        return self.first_leaf + self.leaves.count - 1

    @property
    def pointer_bytes(self) -> int:
        return bytes_for(self.last_leaf)

    @property
    def summed(self) -> bool:
        """Whether the directory has each group's size, which is narrower, in place of its end."""
        return self.first_leaf > 255

    @property
    def window_bytes(self) -> int:
        """How many bytes the walker loads for one cell: enough, wherever in a byte it starts."""
        return (self.edge_bits + 8 - gcd(self.edge_bits, 8) + 7) // 8

    @property
    def tags_at(self) -> int:
        return self.groups * self.entry_bytes

    @property
    def cells_at(self) -> int:
        return self.tags_at + self.groups * self.tag_bytes

    @property
    def pool_at(self) -> int:
        return self.cells_at + (self.cells * self.edge_bits + 7) // 8

    @property
    def size(self) -> int:
        """The table's bytes: all that the walker may load, and one at least, as C requires."""
        last_window = self.cells_at + (self.cells - 1) * self.edge_bits // 8 + self.window_bytes
        return max(1, self.pool_at + self.leaves.pool_bytes, last_window if self.cells else 0)
