"""A table as templates/table.c.j2 prints it: its bytes, and the constants that the walker reads."""

from dataclasses import dataclass
from textwrap import wrap
from zlib import crc32

from mdrgen.backend.codegen.text import uint_type, unsigned
from mdrgen.backend.table.decode import Group, directory
from mdrgen.backend.table.layout import TABLE_FORMAT, bytes_for
from mdrgen.backend.table.table import Table
from mdrgen.program.signature import Signature

_MOST_SEARCHED_GROUPS = 32
"""Past this many, the directory as code would take more flash than its speed is worth."""

MOST_NEAR_BYTES = 1024
"""On an AVR with over 64 KB of flash, a larger table gets far loads, which take more cycles."""

_ROW = 16
_LITERALS = [f"0x{byte:02X}," for byte in range(256)]


@dataclass(frozen=True)
class TableSection:
    title: str
    rows: list[str]


@dataclass(frozen=True)
class TableView:
    """It holds no name, so agents that share a table share its view."""

    digest: str
    data: bytes
    sections: list[TableSection]
    constants: list[tuple[str, str]]
    search: list[str]
    """The lines of `MDR_DIRECTORY`, if the table has that."""

    answer_type: str
    sleep_type: str | None
    pointer_type: str
    count_type: str
    """Holds how many more readings a walk may take, plus 1."""

    sensors: int
    """How many it may read. A controller's root reads the memory under this index."""

    @property
    def size(self) -> int:
        return len(self.data)

    @property
    def crc(self) -> str:
        return f"0x{crc32(self.data):08X}UL"

    @property
    def far(self) -> bool:
        return self.size > MOST_NEAR_BYTES


def answer_type(signature: Signature) -> str:
    return uint_type(bytes_for(signature.promise.highest_answer(len(signature.outputs))))


def sleep_type(signature: Signature) -> str | None:
    """Return the type of `result.sleep`, which exists where there is a period or a memory."""
    if signature.settings.period is None and not signature.remembers:
        return None
    return uint_type(bytes_for(signature.settings.longest_sleep))


def table_view(table: Table, signature: Signature, longest_path: int) -> TableView:
    """The walker gives up after `longest_path` nodes, so that a damaged table cannot loop."""
    table = table.current(signature)
    layout = table.layout
    types = {"ANSWER_TYPE": answer_type(signature), "SLEEP_TYPE": sleep_type(signature)}
    parts = [
        (f"directory: the {'size' if layout.summed else 'end'} of each group", 0, layout.tags_at),
        ("directory: the tag of each group", layout.tags_at, layout.cells_at),
        (f"nodes, in cells of {layout.edge_bits} bits", layout.cells_at, layout.pool_at),
        ("answers" if layout.leaves.values else "padding", layout.pool_at, len(table.data)),
    ]
    constants = [
        (name, unsigned(int(value))) for name, value in _constants(table, signature).items()
    ]
    constants.append(("LONGEST_PATH", unsigned(longest_path)))
    if signature.most_silent is not None:
        constants.append(("MOST_SILENT", unsigned(signature.most_silent)))
    groups = directory(table)
    return TableView(
        table.digest,
        table.data,
        [
            TableSection(title, _rows(table.data[start:end]))
            for title, start, end in parts
            if end > start
        ],
        [*constants, *((name, kind) for name, kind in types.items() if kind)],
        wrap(_search(groups), 94) if 0 < len(groups) <= _MOST_SEARCHED_GROUPS else [],
        answer_type(signature),
        sleep_type(signature),
        uint_type(4 if layout.score else layout.pointer_bytes),  # A walk saves its score there too.
        uint_type(bytes_for(longest_path + 1)),
        len(signature.arities),
    )


def _search(groups: list[Group]) -> str:
    """Return a binary search among groups, in the walker's two macros."""
    if len(groups) == 1:
        return f"MDR_ENTRY({unsigned(groups[0].number)}, {unsigned(groups[0].tag)})"
    lower, upper = groups[: len(groups) // 2], groups[len(groups) // 2 :]
    return f"MDR_SPLIT({unsigned(lower[-1].end)}, {_search(lower)}, {_search(upper)})"


def _rows(data: bytes) -> list[str]:
    literals = [_LITERALS[byte] for byte in data]
    return [" ".join(literals[start : start + _ROW]) for start in range(0, len(data), _ROW)]


def _constants(table: Table, signature: Signature) -> dict[str, int]:
    layout, tags, leaves = table.layout, table.layout.tags, table.layout.leaves
    own = {}
    if score := layout.score:
        own = {"SCORE": score.start, "BIN_SHIFT": score.bin_shift, "FIRST_BIN": score.first_bin}
    return {
        "FORMAT": TABLE_FORMAT,
        "TABLE_BYTES": len(table.data),
        "FAR": len(table.data) > MOST_NEAR_BYTES,
        "REMEMBERS": signature.remembers,
        "ROOT": layout.root,
        "FIRST_LEAF": layout.first_leaf,
        "FIRST_ANSWER": layout.first_answer,
        "POINTER_BYTES": layout.pointer_bytes,
        "GROUPS": layout.groups,
        "ENTRY_BYTES": layout.entry_bytes,
        "SUMMED": layout.summed,
        "TAGS_AT": layout.tags_at,
        "TAG_BYTES": layout.tag_bytes,
        "TAG_HAS_SILENCE": tags.silence == "tagged",
        "TAG_HAS_STATES": tags.states_vary,
        "TAG_HAS_SENSOR": tags.has_sensor,
        "SENSOR_SHIFT": tags.sensor_shift,
        "TOP_STATE": tags.top_state,
        "ALL_SILENT": tags.silence == "always",
        "POOL_AT": layout.pool_at,
        "ANSWERS": leaves.answers,
        "BIAS": leaves.bias,
        "VALUES": leaves.values,
        "VALUE_BYTES": leaves.value_bytes,
        "WHOLE": leaves.whole,
        "OUTPUTS": 0 if signature.promise.decides else len(signature.outputs),
        "CELLS_AT": layout.cells_at,
        "EDGE_BITS": layout.edge_bits,
        "WINDOW_BYTES": layout.window_bytes,
        "SHIFT": layout.shift,
        **own,
    }
