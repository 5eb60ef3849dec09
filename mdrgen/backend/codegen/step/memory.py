"""The layout of `NAME_memory`, and the check that tells an intact memory from any other bytes."""

from dataclasses import dataclass

from mdrgen.backend.codegen.text import uint_type
from mdrgen.backend.table.layout import bytes_for

AVERAGE_BYTES = 6
"""The size of `mdr_average`."""

_FORMAT_2_KEYS = [byte for byte in range(256) if byte.bit_count() > 1]


@dataclass(frozen=True)
class Memory:
    """The members are the moving averages, a controller's state, any filler, and the check.

    The check is the CRC-32 of all the bytes before it, or else the state XOR the key.
    """

    averages: int
    states: int
    """How many states a controller has; 0 for any other agent."""

    state_bytes: int
    has_crc: bool
    key: int
    """It depends on the build, so that a memory which other firmware has left fails the check."""

    @classmethod
    def of(cls, averages: int, states: int, identity: str) -> "Memory":
        """`identity` is eight hex digits that stand for the build."""
        key = int(identity, 16)
        # With the key's top bit set, no state passes whose check is zero or is the same bytes.
        key = key if averages else key >> 16 | 0x8000
        return cls(averages, states, 2 if states else 0, bool(averages), key)

    @classmethod
    def of_format_2(cls, averages: int, states: int, table_digest: str) -> "Memory":
        """Return the memory in a folder of mdrgen 0.2, whose C `verify` and `simulate` can run."""
        key = _FORMAT_2_KEYS[int(table_digest, 16) % len(_FORMAT_2_KEYS)]
        return cls(averages, states, bytes_for(states - 1) if states else 0, False, key)

    @property
    def state_at(self) -> int:
        return AVERAGE_BYTES * self.averages

    @property
    def filler_bytes(self) -> int:
        """A member takes the place of padding, which C need not preserve."""
        return -(self.state_at + self.state_bytes) % 4 if self.has_crc else 0

    @property
    def check_at(self) -> int:
        return self.state_at + self.state_bytes + self.filler_bytes

    @property
    def check_bytes(self) -> int:
        return 4 if self.has_crc else self.state_bytes

    @property
    def size(self) -> int:
        return max(1, self.check_at + self.check_bytes)

    @property
    def state_type(self) -> str:
        return uint_type(self.state_bytes)

    @property
    def key_literal(self) -> str:
        return f"0x{self.key:08X}UL" if self.has_crc else f"0x{self.key:04X}u"
