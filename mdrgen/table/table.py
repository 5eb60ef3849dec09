"""A table: the bytes that go to flash, and the layout that gives them their meaning."""

from dataclasses import astuple, dataclass
from functools import cached_property
from hashlib import sha256

from mdrgen.program.signature import Signature
from mdrgen.table.layout import Layout
from mdrgen.table.routine import routine_bytes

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
