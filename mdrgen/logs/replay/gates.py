"""The limits that make a replay fail: on rows with no answer, on recall and on cost."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from mdrgen.errors import InputError
from mdrgen.logs.read.column import same_class
from mdrgen.logs.read.header import listed
from mdrgen.logs.replay.scores import QuestionScore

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
