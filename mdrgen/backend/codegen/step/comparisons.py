"""`NAME_step` as an array with a row for each threshold of each node, and a loop that follows it.

A target is the number of a row. The numbers after the last row are answers, and those after the
last answer are failures. Row 0 is no node's child, so 0 means that the next row tests the same
value again.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate

from mdrgen.backend.codegen.step.answers import Answers
from mdrgen.backend.codegen.step.raw_nodes import LimitChecks, RawLimits, RawNode
from mdrgen.backend.codegen.step.rows import StructArray
from mdrgen.program.diagram import IMPOSSIBLE, Ref
from mdrgen.program.interpreter import Status

_PAIRINGS = (
    [("sensor", "silent"), ("below", "otherwise")],
    [("sensor", "silent")],
    [("sensor", "below")],
)
"""Columns that may share a byte. That makes a small diagram's rows shorter, and the loop longer."""


@dataclass(frozen=True)
class Comparisons:
    rows: StructArray
    roots: StructArray
    """Where a round starts, for each state of the memory."""

    checks: LimitChecks
    answers: Answers
    last_answer: int
    fails: bool
    """Whether some target is a failure."""

    chained: bool
    """Whether some node has more than one row."""

    @property
    def always_answers(self) -> bool:
        """If so, the loop may write to the result as it goes, which saves a register."""
        return "silent" in self.rows.columns and not self.fails and not self.checks.bad

    @property
    def arrays(self) -> list[StructArray]:
        return [self.rows, self.roots, self.checks.rows, self.answers.rows]

    @property
    def flash_bytes(self) -> int:
        rows, extras = self.rows, self.checks.flash_bytes + self.answers.flash_bytes
        starting = self.roots.size + 8 if self.roots.members else 0
        loop = 56 + 5 * len(rows.members) + 8 * len(rows.shared) + 8 * self.chained + 8 * self.fails
        return rows.size + loop + starting + extras + 10 * ("silent" in rows.columns)


def row_count(node: RawNode) -> int:
    return max(1, len(node.thresholds))


def highest_code(nodes: Sequence[RawNode], answers: int) -> int:
    """Return the highest code of an answer that would not make targets wider."""
    used = sum(map(row_count, nodes)) + Status.IMPOSSIBLE
    return (255 if used + answers <= 256 else 65535) - used


def comparisons(
    nodes: Sequence[RawNode],
    roots: Sequence[Ref],
    limits: Mapping[int, RawLimits],
    answers: Answers,
) -> Comparisons:
    *firsts, count = accumulate(map(row_count, reversed(nodes)), initial=0)
    last_answer = count + max(answers.codes)

    def target(ref: Ref | None) -> int:
        if ref is None or ref == IMPOSSIBLE:
            return last_answer + (Status.NO_READING if ref is None else Status.IMPOSSIBLE)
        return firsts[-1 - ref] if ref >= 0 else count + answers.code(ref)

    # A node whose states all lead to one place still needs a row, in which any threshold will do.
    spare = next((node.thresholds[:1] for node in nodes if node.thresholds), (0,))
    columns: dict[str, list[int]] = {
        name: [] for name in ("threshold", "sensor", "below", "otherwise", "silent")
    }
    for node in reversed(nodes):
        size = row_count(node)
        columns["threshold"] += node.thresholds or spare
        columns["sensor"] += [node.sensor] * size
        columns["below"] += map(target, node.targets[:size])
        columns["otherwise"] += [0] * (size - 1) + [target(node.targets[-1])]
        columns["silent"] += [target(node.silent)] * size
    if all(node.silent is None for node in nodes):
        del columns["silent"]
    starts = list(map(target, roots))
    ends = (columns.get(name, ()) for name in ("below", "otherwise", "silent"))
    plain = Comparisons(
        StructArray("row", columns),
        StructArray("root", {"row": starts}),
        LimitChecks.of("limit", limits),
        answers,
        last_answer,
        any(end > last_answer for column in (*ends, starts) for end in column),
        count > len(nodes),
    )
    forms = (replace(plain, rows=StructArray("row", columns, pairs)) for pairs in _PAIRINGS)
    return min(plain, *forms, key=lambda form: form.flash_bytes)
