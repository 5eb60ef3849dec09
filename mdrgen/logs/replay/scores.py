"""How a mote's answers on a log compare, class by class, with the full model and the label."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from mdrgen.arrays import Bools, Floats, Ints
from mdrgen.certify.certificate import Certificate
from mdrgen.evaluate.decisions import Decisions, Status
from mdrgen.logs.read.log import UNKNOWN
from mdrgen.logs.replay.rounds import Rounds
from mdrgen.problem.problem import SILENT, TIE, Problem
from mdrgen.program.timeline import Spells, Timeline, TimelineTally
from mdrgen.verify.runner import Steps


@dataclass(frozen=True)
class ClassScore:
    """A share is None where it would be of no rows."""

    name: str
    model_rows: int
    """Answered rows that the full model puts in this class."""

    model_agreement: float | None
    label_rows: int
    label_agreement: float | None
    """The class's recall. A row that got no answer counts as wrong."""

    expected_recall: float | None
    """Under the model, where the certificate has it."""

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


@dataclass(frozen=True, eq=False)
class Question:
    """Some outputs that are all the states of something, or one output that holds or does not."""

    name: str
    classes: tuple[str, ...]
    outputs: range
    whole: bool

    def beliefs(self, posterior: Floats) -> Floats:
        """Return (rows, classes) of probabilities, from (rows, outputs)."""
        own = posterior[:, self.outputs.start : self.outputs.stop]
        return own if self.whole else np.hstack([1 - own, own])

    def truths(self, problem: Problem, labels: Mapping[str, Ints]) -> Ints:
        """Return each row's logged class, `SILENT`, or `UNKNOWN` for a state the model lacks."""
        events = [problem.outputs[index] for index in self.outputs]
        holds = [np.logical_and.reduce([labels[v] == s for v, s in event]) for event in events]
        found = np.where(np.any(holds, 0), np.argmax(holds, 0), UNKNOWN) if self.whole else holds[0]
        return np.where(np.any([labels[v] == SILENT for v, _ in events[0]], 0), SILENT, found)

    def answers(self, problem: Problem, decisions: Decisions) -> Ints:
        """Return the class that the mote gives in each row, or `SILENT` for no answer."""
        if problem.promise.decides:
            decided, first = decisions.answers[:, 0].astype(np.int64), self.outputs.start
            found = decided >> first & 1 if problem.promise.answer == "bits" else decided - first
        else:
            found = self.beliefs(decisions.answers / problem.promise.scale).argmax(1)
        answered = (decisions.status == Status.OK) & (found < len(self.classes))
        return np.where(answered, found, SILENT)

    def expected_recalls(self, certificate: Certificate) -> list[float | None]:
        if certificate.alarm_rates:
            rates = certificate.alarm_rates[self.outputs.start]
            return [1 - rates.false_alarm, rates.detection]
        return [1 - rate for rate in certificate.error_rates] or [None] * len(self.classes)


def questions(problem: Problem) -> Iterator[Question]:
    # Each bit of an alarm is a decision of its own.
    wholes = problem.summed_outputs
    for run in wholes:
        outputs = [problem.outputs[index] for index in run]
        states = (", ".join(problem.network[v].states[s] for v, s in o) for o in outputs)
        yield Question(", ".join(v for v, _ in outputs[0]), tuple(states), run, True)
    for index, output in enumerate(problem.outputs):
        if not any(index in run for run in wholes):
            yield Question(
                problem.event_name(output), ("no", "yes"), range(index, index + 1), False
            )


def score(
    problem: Problem,
    certificate: Certificate,
    question: Question,
    steps: Steps,
    rounds: Rounds,
    posterior: Floats | None,
) -> tuple[QuestionScore, Bools]:
    """Return the score, and the rounds in which the answer changed."""
    truths, answers = question.truths(problem, rounds.labels), question.answers(problem, steps)
    tally, of_label = (TimelineTally(len(question.classes)) for _ in range(2))
    (changed,) = tally.add(Timeline(truths, answers, steps.awake, rounds.fresh))
    of_label.add(Timeline(truths, truths, steps.awake, rounds.fresh))
    model, agrees = _full_model(problem, question, answers, posterior)
    compared = (answers != SILENT) & (model != SILENT)
    labelled, right = truths != SILENT, answers == truths
    classes = tuple(
        ClassScore(
            name,
            *_share(agrees, compared & (model == index)),
            *_share(right, truths == index),
            question.expected_recalls(certificate)[index],
            tally.spells(index),
        )
        for index, name in enumerate(question.classes)
    )
    rows, agreement = _share(right, labelled)
    recalls = [own.label_agreement for own in classes if own.label_agreement is not None]
    found = QuestionScore(
        question.name,
        _share(agrees, compared)[1],
        rows,
        agreement,
        None if posterior is None else _share(model == truths, labelled)[1],
        max(own.label_rows for own in classes) / rows if rows else None,
        classes,
        sum(recalls) / len(recalls) if recalls else None,
        tally.changes,
        of_label.changes,
    )
    return found, changed


def _full_model(
    problem: Problem, question: Question, answers: Ints, posterior: Floats | None
) -> tuple[Ints, Bools]:
    """Return the class that reading every sensor would give, and where the answer is as good."""
    if posterior is None:
        return np.full(len(answers), SILENT), np.zeros(len(answers), bool)
    beliefs = question.beliefs(posterior)
    if problem.promise.answer == "bits":
        model = problem.promise.decided(beliefs)[:, 1].astype(int)
        return model, answers == model
    agrees = beliefs[np.arange(len(answers)), answers] >= beliefs.max(1) - TIE
    return np.where(beliefs.any(1), beliefs.argmax(1), SILENT), agrees


def _share(hits: Bools, among: Bools) -> tuple[int, float | None]:
    rows = int(among.sum())
    return rows, int((hits & among).sum()) / rows if rows else None
