"""The number that stands for each answer in the code, and how it becomes the result's members."""

from collections.abc import Sequence
from dataclasses import dataclass

from mdrgen.backend.codegen.step.rows import StructArray
from mdrgen.program.diagram import Answer, Ref, answer_index


@dataclass(frozen=True)
class Member:
    """Where one number of an answer is written."""

    place: str
    type: str
    column: str
    """Its name in the array of answers."""


@dataclass(frozen=True)
class Answers:
    codes: Sequence[int]
    """What the C variable `answer` holds, for each of the diagram's answers."""

    rows: StructArray
    """Indexed by that variable."""

    assignments: list[str]

    def code(self, ref: Ref) -> int:
        return self.codes[answer_index(ref)]

    @property
    def flash_bytes(self) -> int:
        lookup = self.rows.size + 7 + 2 * len(self.rows.members) if self.rows.members else 0
        return lookup + 3 * (len(self.assignments) - 1)


def answer_codes(answers: Sequence[Answer], members: Sequence[Member], highest: int) -> Answers:
    """Use the first number as the code if it is at most `highest` and the rest follow from it.

    That saves the array of answers, as for a decision, or for two probabilities with a fixed sum.
    """
    columns = list(zip(*answers, strict=True))
    values = [_from_first(columns[0], column) for column in columns]
    if max(columns[0]) <= highest and all(values):
        codes, rows = columns[0], StructArray("outcome", {})
    else:
        codes = tuple(range(len(answers)))
        rows = StructArray("outcome", {m.column: c for m, c in zip(members, columns, strict=True)})
        values = [rows.unsigned(member.column) for member in members]
    assignments = [
        f"{m.place} = {value if str(value).startswith(f'({m.type})') else f'({m.type}){value}'};"
        for m, value in zip(members, values, strict=True)
    ]
    return Answers(codes, rows, assignments)


def _from_first(first: Sequence[int], column: Sequence[int]) -> str | None:
    if column == first:
        return "answer"
    if len(set(column)) == 1:
        return f"{column[0]}u"
    sums = {a + b for a, b in zip(first, column, strict=True)}
    return f"({sums.pop()}u - answer)" if len(sums) == 1 else None
