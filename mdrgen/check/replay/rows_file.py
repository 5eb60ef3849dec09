"""Each round's answer and reads, as CSV."""

import csv
import io
import re
from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from mdrgen.check.replay.rounds import Rounds
from mdrgen.check.replay.scores import questions
from mdrgen.check.verify.runner import Steps
from mdrgen.common.arrays import Bools, Floats, Ints, distinct_rows
from mdrgen.common.text import printable
from mdrgen.program.interpreter import Status
from mdrgen.program.program import Program

Cells = tuple[str, Sequence[str] | None, Ints]
"""A column: its heading, its different texts, and each round's index into those. With no texts,
it has each round's whole number."""

_FORMULA = re.compile(r"\s*(?![-+]?[\d.]+$)[-+=@]")


def place_columns(rounds: Rounds) -> Iterator[Cells]:
    files, file_of_row, lines = rounds.log.row_lines()
    yield "file", files, file_of_row[rounds.rows]
    yield "line", None, lines[rounds.rows]
    if time := rounds.log.options.time:
        texts, codes = rounds.log.texts(time)
        yield "time", texts, codes[rounds.rows]


def agent_columns(
    program: Program, steps: Steps, changed: Bools, labels: Mapping[str, Ints]
) -> Iterator[Cells]:
    statuses = [status.in_c for status in Status]
    yield "status", statuses, np.minimum(steps.status, Status.UNKNOWN)
    asked = list(questions(program))
    for question in asked:
        # Index -1 is no answer or no label, and -2 a label that the mote does not know.
        texts, of = [*question.classes, "(other)", ""], f" {question.name}" if asked[1:] else ""
        yield f"answer{of}", texts, question.answers(steps)
        yield f"label{of}", texts, question.truths(labels)
    for index, output in enumerate(() if program.promise.decides else program.outputs):
        texts, codes = _decimals(steps.answers[:, index] / program.promise.scale)
        codes[steps.status != Status.OK] = -1
        yield f"P({program.event_name(output)})", [*texts, ""], codes
    if program.remembers:
        yield "awake", None, steps.awake.astype(int)
    yield "reads", None, steps.read.sum(axis=1)
    examples, kinds = distinct_rows(steps.read.T, len(changed))
    names = np.array([spec.variable for spec in program.inputs], object)
    yield "sensors", [" | ".join(names[row]) for row in steps.read[examples]], kinds
    paid = program.account.paid(steps.read, steps.awake, changed)
    yield "cost", *_decimals(sum((i.price * paid[i] for i in paid), np.zeros(len(changed))))


def csv_text(columns: Sequence[Cells]) -> str:
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(_as_text(heading) for heading, _, _ in columns)
    cells = (
        (codes if texts is None else np.array(list(map(_as_text, texts)), object)[codes]).tolist()
        for _, texts, codes in columns
    )
    writer.writerows(zip(*cells, strict=True))
    return text.getvalue()


def _decimals(values: Floats) -> tuple[list[str], Ints]:
    different, codes = np.unique(values, return_inverse=True)
    return [str(round(value, 6)) for value in different.tolist()], codes


def _as_text(cell: str) -> str:
    """Put an apostrophe before text that a spreadsheet would run as a formula."""
    return "'" + printable(cell) if _FORMULA.match(cell) else printable(cell)
