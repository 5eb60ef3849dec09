"""How a mote's answers on a log compare, class by class, with the label and any full model."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from mdrgen.check.replay.rounds import Rounds
from mdrgen.check.verify.runner import Steps
from mdrgen.common.arrays import Bools, Floats, Ints
from mdrgen.learn.read.log import UNKNOWN
from mdrgen.program.evidence import Certificate, Evidence, Measured
from mdrgen.program.interpreter import Decisions, Status
from mdrgen.program.program import Program
from mdrgen.program.promise import TIE
from mdrgen.program.sensors import SILENT
from mdrgen.program.timeline import Spells, Timeline, TimelineTally


@dataclass(frozen=True)
class ClassScore:
    """A share is None where it would be of no rows."""

    name: str
    model_rows: int | None
    """Answered rows that the full model puts in this class. None if there is no model."""

    model_agreement: float | None
    label_rows: int
    label_agreement: float | None
    """The class's recall. A row that got no answer counts as wrong."""

    expected_recall: float | None
    """Under the model, or as `fit` measured it, where the evidence has it."""

    spells: Spells
    """The runs of rounds with this label, and how soon the answer followed."""


@dataclass(frozen=True)
class QuestionScore:
    """For one variable or event. Under a bound, a row's class is its likeliest one."""

    inferred: str
    model_agreement: float | None
    label_rows: int
    label_agreement: float | None
    full_model_label_agreement: float | None
    majority_baseline: float | None
    """The share of the log's commonest label."""

    classes: tuple[ClassScore, ...]
    balanced_accuracy: float | None
    """The mean recall of the classes that the log has."""

    changes: int
    label_changes: int
    measured_accuracy: float | None = None
    measured_range: tuple[float, float] | None = None
    """The balanced accuracy that `fit` measured, and the range that it gave for later logs."""


@dataclass(frozen=True, eq=False)
class Question:
    """Some outputs that are all the states of something, or one output that holds or does not."""

    program: Program
    name: str
    classes: tuple[str, ...]
    outputs: range
    whole: bool

    def beliefs(self, posterior: Floats) -> Floats:
        """Return (rows, classes) of probabilities, from (rows, outputs)."""
        own = posterior[:, self.outputs.start : self.outputs.stop]
        return own if self.whole else np.hstack([1 - own, own])

    def truths(self, labels: Mapping[str, Ints]) -> Ints:
        """Return each row's logged class, `SILENT`, or `UNKNOWN` for one that the mote lacks."""
        events = [self.program.outputs[index] for index in self.outputs]
        holds = [np.logical_and.reduce([labels[v] == s for v, s in event]) for event in events]
        found = np.where(np.any(holds, 0), np.argmax(holds, 0), UNKNOWN) if self.whole else holds[0]
        return np.where(np.any([labels[v] == SILENT for v, _ in events[0]], 0), SILENT, found)

    def answers(self, decisions: Decisions) -> Ints:
        """Return the class that the mote gives in each row, or `SILENT` for no answer."""
        if (promise := self.program.promise).decides:
            decided, first = decisions.answers[:, 0].astype(np.int64), self.outputs.start
            found = decided >> first & 1 if promise.answer == "bits" else decided - first
        else:
            found = self.beliefs(decisions.answers / promise.scale).argmax(1)
        answered = (decisions.status == Status.OK) & (found < len(self.classes))
        return np.where(answered, found, SILENT)

    def expected_recalls(self, evidence: Evidence) -> list[float | None]:
        if isinstance(evidence, Measured):
            recalls = {own.name: own.recall for own in evidence.classes}
            return [recalls.get(name) for name in self.classes]
        if isinstance(evidence, Certificate) and evidence.alarm_rates:
            rates = evidence.alarm_rates[self.outputs.start]
            return [1 - rates.false_alarm, rates.detection]
        errors = evidence.error_rates if isinstance(evidence, Certificate) else ()
        return [1 - rate for rate in errors] or [None] * len(self.classes)

    def full_model(self, answers: Ints, posterior: Floats | None) -> tuple[Ints, Bools]:
        """Return the class that reading every sensor gives, and where the answer is as good."""
        if posterior is None:
            return np.full(len(answers), SILENT), np.zeros(len(answers), bool)
        beliefs, promise = self.beliefs(posterior), self.program.promise
        if promise.answer == "bits":
            model = promise.decided(beliefs)[:, 1].astype(int)
            return model, answers == model
        agrees = beliefs[np.arange(len(answers)), answers] >= beliefs.max(1) - TIE
        return np.where(beliefs.any(1), beliefs.argmax(1), SILENT), agrees


def questions(program: Program) -> Iterator[Question]:
    """Each bit of an alarm is a question of its own."""
    for run in program.summed_outputs:
        events = [dict(program.event(program.outputs[index])) for index in run]
        classes = tuple(", ".join(event.values()) for event in events)
        yield Question(program, ", ".join(events[0]), classes, run, True)
    for index, output in enumerate(program.outputs):
        if not any(index in run for run in program.summed_outputs):
            alone = range(index, index + 1)
            yield Question(program, program.event_name(output), ("no", "yes"), alone, False)


def score(
    question: Question, evidence: Evidence, steps: Steps, rounds: Rounds, posterior: Floats | None
) -> tuple[QuestionScore, Bools]:
    """Return the score, and the rounds in which the answer changed."""
    truths, answers = question.truths(rounds.labels), question.answers(steps)
    tally, of_label = (TimelineTally(len(question.classes)) for _ in range(2))
    (changed,) = tally.add(Timeline(truths, answers, steps.awake, rounds.fresh))
    of_label.add(Timeline(truths, truths, steps.awake, rounds.fresh))
    model, agrees = question.full_model(answers, posterior)
    compared = (answers != SILENT) & (model != SILENT)
    labelled, right, classes = truths != SILENT, answers == truths, []
    for index, expected in enumerate(question.expected_recalls(evidence)):
        model_rows, same = _share(agrees, compared & (model == index))
        compared_rows = model_rows if isinstance(evidence, Certificate) else None
        by_label = *_share(right, truths == index), expected, tally.spells(index)
        classes.append(ClassScore(question.classes[index], compared_rows, same, *by_label))
    rows, agreement = _share(right, labelled)
    recalls = [own.label_agreement for own in classes if own.label_agreement is not None]
    measured = (
        (evidence.balanced_accuracy, evidence.range)
        if isinstance(evidence, Measured)
        else (None, None)
    )
    found = QuestionScore(
        question.name,
        _share(agrees, compared)[1],
        rows,
        agreement,
        None if posterior is None else _share(model == truths, labelled)[1],
        max(own.label_rows for own in classes) / rows if rows else None,
        tuple(classes),
        sum(recalls) / len(recalls) if recalls else None,
        tally.changes,
        of_label.changes,
        *measured,
    )
    return found, changed


def _share(hits: Bools, among: Bools) -> tuple[int, float | None]:
    rows = int(among.sum())
    return rows, int((hits & among).sum()) / rows if rows else None
