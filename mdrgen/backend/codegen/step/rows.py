"""A constant array of structs in flash, with each member in the narrowest type that holds it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from mdrgen.backend.codegen.text import int32


@dataclass(frozen=True)
class IntType:
    bits: int
    signed: bool

    def __str__(self) -> str:
        return f"int{self.bits}_t" if self.signed else f"uint{self.bits}_t"

    def literal(self, number: int) -> str:
        return int32(number) if self.signed else f"{number}u"


def narrowest(numbers: Sequence[int]) -> IntType:
    low, high = min(numbers), max(numbers)
    for bits in (8, 16):
        if low >= 0 and high < 2**bits:
            return IntType(bits, False)
        if -(2 ** (bits - 1)) <= low and high < 2 ** (bits - 1):
            return IntType(bits, True)
    return IntType(32, high < 2**31)


@dataclass(frozen=True, eq=False)
class StructArray:
    """A column that is the same in every row is not stored: the code has its value instead."""

    name: str
    """What C calls the pointer to one row. The type is PREFIX_name, and the array PREFIX_names."""

    columns: Mapping[str, Sequence[int]]

    pairs: Sequence[tuple[str, str]] = ()
    """Columns that share a member if both vary and fit one byte. The first gets the upper bits."""

    @cached_property
    def shared(self) -> dict[str, tuple[str, str, int]]:
        """For each member that holds two columns: those, and how many bits the second takes."""
        found = {}
        for upper, lower in self.pairs:
            if upper in self._varying and lower in self._varying:
                bits = max(self.columns[lower]).bit_length()
                if max(self.columns[upper]) << bits < 256:
                    found[f"{upper}_{lower}"] = upper, lower, bits
        return found

    @cached_property
    def _varying(self) -> dict[str, Sequence[int]]:
        return {name: column for name, column in self.columns.items() if len(set(column)) > 1}

    @cached_property
    def _stored(self) -> dict[str, Sequence[int]]:
        stored = dict(self._varying)
        for name, (upper, lower, bits) in self.shared.items():
            halves = zip(stored.pop(upper), stored.pop(lower), strict=True)
            stored[name] = [high << bits | low for high, low in halves]
        return stored

    @cached_property
    def members(self) -> dict[str, IntType]:
        """The members of the struct, widest first so that no padding lies between them."""
        types = {name: narrowest(column) for name, column in self._stored.items()}
        return dict(sorted(types.items(), key=lambda member: -member[1].bits))

    @property
    def row_bytes(self) -> int:
        sizes = [kind.bits // 8 for kind in self.members.values()]
        return sum(sizes) + -sum(sizes) % max(sizes, default=1)

    @property
    def padded_bytes(self) -> int | None:
        """The power of two to pad a row to where the processor cannot multiply, if it is none."""
        size = sum(kind.bits // 8 for kind in self.members.values())
        return 1 << size.bit_length() if size & size - 1 else None

    @property
    def count(self) -> int:
        return len(next(iter(self.columns.values())))

    @property
    def size(self) -> int:
        return self.row_bytes * self.count if self.members else 0

    @cached_property
    def lines(self) -> list[str]:
        cells = [self._literals(name) for name in self.members]
        return [f"{{ {', '.join(row)} }}," for row in zip(*cells, strict=True)]

    def _literals(self, member: str) -> list[str]:
        if member not in self.shared:
            return list(map(self.members[member].literal, self.columns[member]))
        size = 1 << self.shared[member][2]
        return [f"({both // size}u * {size}u) + {both % size}u" for both in self._stored[member]]

    @cached_property
    def data(self) -> bytes:
        """The stored numbers, row by row, each with its lowest byte first and with no padding."""
        return b"".join(
            self._stored[name][row].to_bytes(kind.bits // 8, "little", signed=kind.signed)
            for row in range(self.count)
            for name, kind in self.members.items()
        )

    def constant(self, column: str) -> int | None:
        """Return the value that a column has in every row, if it has only one."""
        return None if column in self._varying else self.columns[column][0]

    def unsigned(self, column: str) -> str:
        """Return C for a column's value in the current row, as an index or a code."""
        for member, (upper, lower, bits) in self.shared.items():
            if column in (upper, lower):
                part = f">> {bits}" if column == upper else f"& {(1 << bits) - 1}u"
                return f"({self.unsigned(member)} {part})"
        if column not in self.members:
            return f"{self.constant(column)}u"
        wide = self.members[column].bits == 32
        return f"({'uint32_t' if wide else 'unsigned'}){self._load(column)}"

    def signed(self, column: str) -> str:
        """Return the same, for comparing with a raw value."""
        if column not in self.members:
            return int32(self.columns[column][0])
        kind = self.members[column]
        return f"({kind if kind.signed else 'int32_t'}){self._load(column)}"

    def _load(self, column: str) -> str:
        return f"MDR_READ({self.members[column].bits}, &{self.name}->{column})"
