"""`NAME_step` as nested `if` statements: the fastest form, and the smallest for a few nodes."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from mdrgen.backend.codegen.step.answers import Answers
from mdrgen.backend.codegen.step.raw_nodes import LimitChecks, RawLimits, RawNode
from mdrgen.backend.codegen.text import int32
from mdrgen.program.diagram import IMPOSSIBLE, Ref
from mdrgen.program.signals import HIGHEST, NO_VALUE

MOST_COMPARISONS = 64
"""Past this many, the code is over a kilobyte on an AVR, where it is chosen for its speed."""


@dataclass(frozen=True)
class Block:
    """Some statements, and then perhaps a read followed by a chain of `if` and `else`."""

    statements: list[str] = field(default_factory=list)
    sensor: int | None = None
    arms: list[tuple[str, "Block"]] = field(default_factory=list)
    """Each condition and what it leads to. The last is the `else`."""


@dataclass(frozen=True)
class Branches:
    first: Block
    labelled: list[tuple[str, Block]]
    """The nodes that several branches lead to. Every `goto` jumps forward."""

    answers: Answers
    answer_type: str
    flash_bytes: int


def branches(
    nodes: Sequence[RawNode], root: Ref, limits: Mapping[int, RawLimits], answers: Answers
) -> Branches:
    uses = Counter(child for node in nodes for child in node.children)
    shared = sorted((ref for ref, count in uses.items() if ref >= 0 and count > 1), reverse=True)
    labels = {ref: f"shared{number}" for number, ref in enumerate(shared, 1)}

    def going_to(ref: Ref) -> Block:
        if ref == IMPOSSIBLE:
            return Block(["return MDR_IMPOSSIBLE;"])
        if ref < 0:
            return Block([f"answer = {answers.code(ref)}u;"])
        return Block([f"goto {labels[ref]};"]) if ref in labels else reading(nodes[ref])

    def reading(node: RawNode) -> Block:
        silent = Block(["return MDR_NO_READING;"])
        if node.silent is not None:
            silent = going_to(node.silent)
            silent = replace(silent, statements=["missing = 1u;", *silent.statements])
        targets = list(map(going_to, node.targets))
        arms = _state_arms if limits[node.sensor].gives_state else _measured_arms
        return Block([], node.sensor, arms(node, limits[node.sensor], targets, silent))

    return Branches(
        going_to(root),
        [(labels[ref], reading(nodes[ref])) for ref in shared],
        answers,
        "uint_fast8_t" if max(answers.codes) < 256 else "unsigned",
        _flash_bytes(nodes, limits) + answers.flash_bytes + 5 * len(answers.codes),
    )


def _state_arms(
    node: RawNode, limits: RawLimits, targets: list[Block], silent: Block
) -> list[tuple[str, Block]]:
    """Readings come first, so that they do not pay for the tests of what is no reading."""
    ends = (*node.thresholds, limits.high + 1)
    # A longer chain of `==` would become a jump table, which can need the runtime library.
    tests = ["raw == 0", "raw == 1"] if ends == (1, 2) else [f"(uint32_t)raw < {e}u" for e in ends]
    bad = "raw >= 0", Block(["return MDR_BAD_READING;"])
    return [*zip(tests, targets, strict=True), bad, ("", silent)]


def _measured_arms(
    node: RawNode, limits: RawLimits, targets: list[Block], silent: Block
) -> list[tuple[str, Block]]:
    """Test from the top down: MDR_NO_VALUE is the lowest value, so only one range checks for it."""
    tests = [f"raw >= {int32(threshold)}" for threshold in reversed(node.thresholds)]
    if limits.missing or limits.high < HIGHEST:
        outside = " || ".join(f"({test})" for test in LimitChecks.of("", {0: limits}).silent)
        return [(outside, silent), *zip([*tests, ""], reversed(targets), strict=True)]
    tests.append("raw != MDR_NO_VALUE" if limits.low == NO_VALUE + 1 else f"raw >= {limits.low}")
    return [*zip(tests, reversed(targets), strict=True), ("", silent)]


def _flash_bytes(nodes: Sequence[RawNode], limits: Mapping[int, RawLimits]) -> int:
    if not nodes:
        return 4
    size = 18 + 6 * (len(nodes) > 1)
    for node in nodes:
        own = limits[node.sensor]
        numbers = [*node.thresholds, *own.missing]
        numbers += [n for n in (own.low, own.high) if abs(n) < HIGHEST and not own.gives_state]
        size += 10 + sum(3 if 0 <= number < 256 else 8 for number in numbers)
        size += 4 * (node.silent is not None) + 3 * own.gives_state
    return size
