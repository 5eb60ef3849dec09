"""The limits that make a replay fail: on rows with no answer, accuracy, recall and cost."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean

from mdrgen.check.replay.rounds import Rounds
from mdrgen.check.replay.scores import QuestionScore
from mdrgen.common.arrays import Ints
from mdrgen.common.errors import InputError
from mdrgen.learn.read.column import same_class
from mdrgen.learn.read.header import listed
from mdrgen.program.interpreter import Status
from mdrgen.project.build import Mote

MOST_UNANSWERED = 0.01
"""The share of rows that may get no answer. It allows for a rare gap, but not for a dead sensor."""


@dataclass(frozen=True)
class Gates:
    min_recall: float | Mapping[str, float] | None
    max_cost: float | None

    def __post_init__(self) -> None:
        recalls = self.min_recall
        for recall in recalls.values() if isinstance(recalls, Mapping) else [recalls or 0]:
            if not 0 <= recall <= 1:
                raise InputError(f"--min-recall must be from 0 to 1, not {recall:g}")
        if self.max_cost is not None and not self.max_cost >= 0:
            raise InputError(f"--max-cost must be 0 or more, not {self.max_cost:g}")

    def require_rows(self, scores: Sequence[QuestionScore]) -> None:
        """Refuse a limit on recall that the log cannot test, since it would pass in silence."""
        logged = [own.name for score in scores for own in score.classes if own.label_rows]
        if self.min_recall is not None and not logged:
            inferred = listed([score.inferred for score in scores])
            raise InputError(f"--min-recall needs labels, and the log has none for {inferred}")
        for name in self.min_recall if isinstance(self.min_recall, Mapping) else ():
            if not any(same_class(str(name), known) for known in logged):
                known = listed(list(dict.fromkeys(logged)))
                raise InputError(f"--min-recall names {name!r}, but the log's classes are {known}")

    def exceeded(self, scores: Sequence[QuestionScore], cost: float) -> Iterator[str]:
        """Yield a phrase for each limit that an agent breaks."""
        for score in scores:
            yield from _below_range(score)
            for own in score.classes:
                least, recall = self._least_recall(own.name), own.label_agreement
                if recall is not None and recall < least:
                    yield (
                        f"has a recall of {recall:.2%} for {own.name!r} of {score.inferred}, "
                        f"below the limit of {least:.2%}"
                    )
        if self.max_cost is not None and cost > self.max_cost * (1 + 1e-9):
            yield f"has a mean cost of {cost:.6g}, over the limit of {self.max_cost:g}"

    def _least_recall(self, name: str) -> float:
        if not isinstance(self.min_recall, Mapping):
            return self.min_recall or 0.0
        own = (r for key, r in self.min_recall.items() if same_class(str(key), name))
        return max(own, default=0.0)


def _below_range(score: QuestionScore) -> Iterator[str]:
    """The range is for all classes, so a log that has only the hard ones must not fail for that.

    It fails only if it also falls short with the measured recall of each class that it lacks.
    """
    if score.measured_range and score.balanced_accuracy is not None:
        recalls = [c.label_agreement if c.label_rows else c.expected_recall for c in score.classes]
        completed, low = fmean(r for r in recalls if r is not None), score.measured_range[0]
        if max(score.balanced_accuracy, completed) < low - 1e-9:
            yield (
                f"has a balanced accuracy of {score.balanced_accuracy:.2%}, below the {low:.2%} at "
                "the low end of its measured range; fit it again, with this log among the others"
            )


def unanswered(mote: Mote, status: Ints, rounds: Rounds) -> Iterator[str]:
    """Yield a phrase if too many rounds got no answer, beyond twice a fitted mote's usual gaps."""
    failed, silent = status != Status.OK, status == Status.NO_READING
    measured = mote.agent.measured
    usual = measured.unanswered if measured else sum(spec.failure for spec in mote.specs)
    if mote.agent.rules and silent.mean() <= min(2 * usual, 0.5):
        failed &= ~silent
    if failed.sum() > MOST_UNANSWERED * len(failed):
        advice = "the model holds those readings impossible, so fit it again"
        if silent[failed.argmax()]:
            advice = "a sensor had no reading, so check its column"
            advice += " and its `failure`" if mote.problem else ""
        yield (
            f"gives no answer on {failed.sum():,} of {len(failed):,} rows, which is "
            f"over {MOST_UNANSWERED:.0%}, first at {rounds.first(failed)}; {advice}"
        )
