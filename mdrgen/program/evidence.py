"""Why a program can be trusted: a proof under a model, or a measurement on a log.

The two are separate types, so that no output can pass one off as the other.
"""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from hashlib import sha256
from typing import ClassVar, Literal

import msgspec

Guarantee = Literal["always", "risk-exact", "risk-sampled", "none"]


@dataclass(frozen=True)
class AlarmRates:
    """How one alarm bit does against the true state of its event, under the model."""

    detection: float
    false_alarm: float


@dataclass(frozen=True)
class EventFigures:
    """How a controller does with the spells in which one output is the true state."""

    output: int
    false_alarms: float
    """How often in a round the answer changes to this output while it is not true."""

    detected: float
    """The share of spells in which it becomes the answer before they end."""

    mean_delay: float | None = None
    """The mean delay of those spells, in rounds. One that is detected in its first round has 0."""

    p95_delay: int | None = None


@dataclass(frozen=True)
class LongRun:
    """A controller's figures. Rates are for each round, sleeping rounds included."""

    states: int
    """How many states its memory has."""

    wakes: float
    changes: float
    """How often its answer changes."""

    events: tuple[EventFigures, ...]


@dataclass(frozen=True)
class Certificate:
    """What was proved of a table, from its final bytes, under its model."""

    guarantee: Guarantee
    method: str
    """How it was shown, as a phrase: "on all 65,536 combinations of readings"."""

    worst_error: float | None
    """Under a bound: the largest error, or a proved upper limit on it."""

    leaves: int
    """Root-to-leaf paths that can happen: the paper's tree size."""

    expected_reads: float
    expected_messages: float
    """Peers asked in one decision."""

    expected_cost: float
    read_rates: tuple[float, ...]
    """How often each of the problem's sensors is read."""

    ask_rates: tuple[float, ...]
    """How often each of the problem's peers is asked."""

    alarm_rates: tuple[AlarmRates, ...] = ()
    failure_rates: tuple[float, ...] = ()
    """Under a risk: how often the promise fails in each situation, or an upper limit on that."""

    shared_rates: tuple[float, ...] = ()
    """How often each of the problem's shared costs is paid."""

    worst_cost: float | None = None
    """No decision costs more. Folders from mdrgen 0.1 do not have it."""

    error_rates: tuple[float, ...] = ()
    """Under `errors` or `accuracy`: how often the answer is wrong when each output is true."""

    accuracy: float | None = None
    """Under the same: how often the answer is the true state."""

    long_run: LongRun | None = None
    """For a mote with memory, whose rates and costs above are then for each round."""


@dataclass(frozen=True)
class MeasuredClass:
    name: str
    rows: int
    spells: int
    """How many separate runs of it the log has. Those, and not its rows, are the evidence."""

    recall: float | None = None
    """None if the log has too little of it to hold any out."""


@dataclass(frozen=True)
class Measured:
    """What `fit` measured on held-out rows of a log. No model stands behind these figures."""

    guarantee: ClassVar[str] = "measured"

    balanced_accuracy: float
    range: tuple[float, float]
    """A later log from the same kind of place should score above its low end nine times in ten."""

    classes: tuple[MeasuredClass, ...]
    method: str
    """What was held out, as a phrase: "later blocks of time"."""

    rounds: int
    """How many rounds were held out. They stand behind the accuracy and the events' figures."""

    read_rates: Mapping[str, float]
    """How often each input was read in a round of the whole log, by its name."""

    long_run: LongRun | None = None
    """For a log whose rows were consecutive rounds."""

    checksum: str = ""
    """It covers these figures and the program that they are of, so that an edit of either shows."""

    unanswered: float = 0.0
    """The share of rounds in which gaps in the log left it no answer. `replay` allows for those."""

    def of(self, digest: str) -> "Measured":
        """Return these figures with their checksum for the program that has this digest."""
        figures = msgspec.json.encode(asdict(self) | {"checksum": digest}, order="sorted")
        return replace(self, checksum=sha256(figures).hexdigest()[:8])


@dataclass(frozen=True)
class Unmeasured:
    """There is neither a model nor a measurement, so there are no figures."""

    guarantee: ClassVar[str] = "none"

    reason: str
    """Why, as a clause: "its rules or thresholds were edited after the fit"."""


Evidence = Certificate | Measured | Unmeasured
